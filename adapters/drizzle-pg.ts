/** What Drizzle's transactions on node-postgres need to outlast a lost connection. */
import { onAbort } from "../src/util/timers.ts";
import type { PgPool } from "./pg.ts";
import { cancelStatement } from "./pg-cancel.ts";
import type { PgClient } from "./pg-client.ts";

interface PooledClient extends PgClient {
  once(event: "end", listener: () => void): unknown;
}

/**
 * Runs `begin`, which calls `entered` with the transaction's client once BEGIN has succeeded. An abort closes that client.
 *
 * Before 1.0, Drizzle never releases a client on which BEGIN failed, and a failover would empty the pool for good. It does
 * not say which client that was, so those are evicted that were checked out meanwhile, and end without being released.
 */
export async function watchCheckout(
  pool: PgPool,
  signal: AbortSignal | undefined,
  begin: (entered: (client: unknown) => void) => Promise<unknown>,
): Promise<void> {
  const watch = watchOf(pool);
  const suspects = new Set<Checkout>();
  const cleanups: (() => unknown)[] = [];
  watch.add(suspects);
  try {
    await new Promise((resolve, reject) => {
      begin((given) => {
        const client = given as PooledClient;
        watch.delete(suspects);
        suspects.clear();
        // Only this event says why the server ended an idle transaction.
        const lose = (error?: unknown): void => {
          evict(client);
          reject(error);
        };
        client.on("error", lose);
        cleanups.push(
          () => client.removeListener("error", lose),
          onAbort(signal, () => {
            lose(signal!.reason);
            if (pool.Client) cancelStatement(Reflect.construct(pool.Client as () => object, [pool.options]), client);
          }),
        );
      }).then(resolve, reject);
    });
  } finally {
    for (const cleanup of cleanups) cleanup();
    watch.delete(suspects);
    for (const { client, release, ended } of suspects) {
      void ended.then(async () => client.release === await release && evict(client));
    }
  }
}

interface Checkout {
  client: PooledClient;
  /** The pool gives a client a new one at each checkout. */
  release: Promise<PgClient["release"]>;
  ended: Promise<void>;
}

const watches = new WeakMap<PgPool, Set<Set<Checkout>>>();
const endings = new WeakMap<PooledClient, Promise<void>>();

/** The checkouts that each transaction has seen while it waited for its BEGIN. One listener serves them all. */
function watchOf(pool: PgPool): Set<Set<Checkout>> {
  if (!watches.has(pool)) {
    const waiting = new Set<Set<Checkout>>();
    watches.set(pool, waiting);
    pool.on?.("acquire", (client: PooledClient) => {
      if (waiting.size === 0) return;
      if (!endings.has(client)) endings.set(client, new Promise((resolve) => client.once("end", resolve)));
      const checkout = { client, release: Promise.resolve().then(() => client.release), ended: endings.get(client)! };
      for (const suspects of waiting) suspects.add(checkout);
    });
  }
  return watches.get(pool)!;
}

function evict(client: PooledClient): void {
  try {
    client.release(true);
  } catch {
    // Its borrower has released it.
  }
  // Or it may still do so, and a second release throws.
  client.release = () => {};
}
