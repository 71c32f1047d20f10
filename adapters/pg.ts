import type { CallOptions, Database } from "../src/model/database.ts";
import { onAbort } from "../src/util/timers.ts";
import { expectMethods, expectVersion } from "./expect.ts";
import { fence, notCommitted } from "./fence.ts";
import { cancelStatement } from "./pg-cancel.ts";
import { adaptClient, type PgClient, type PgQueryable, queryOn, rethrowWithCode } from "./pg-client.ts";
import { listenOnOwnConnection, type PgListeningClient } from "./pg-listen.ts";
import { poolOf } from "./pool.ts";

// deno-lint-ignore no-explicit-any
type PoolListener = (subject: any) => void;

/** What pgtopic uses of a node-postgres pool. */
export interface PgPool<Client extends PgClient = PgClient> extends PgQueryable {
  connect(): Promise<Client>;
  // `Client` is inferred by pairing overloads, and node-postgres declares its callback form last.
  connect(callback: never): void;
  on?(event: "error" | "acquire", listener: PoolListener): unknown;
  removeListener?(event: "error" | "acquire", listener: PoolListener): unknown;
  /** With `Client`, what a connection outside the pool is made from. A pool without them gives no `listen`. */
  readonly options?: object;
  readonly Client?: unknown;
}

/**
 * Adapts a node-postgres pool, or a pool shaped like one. Statements are unnamed, so they pass through any pooler.
 *
 * A client inside a transaction needs no adapter: give it to a `tx` option as it is.
 */
export function pgAdapter<Client extends PgClient>(pool: PgPool<Client>): Database<Client> {
  expectMethods(pool, ["query", "connect"], "pgAdapter takes a node-postgres Pool");
  if ("escapeIdentifier" in pool) {
    throw new TypeError("pgtopic was given a single node-postgres client, which callers cannot share. Give it a Pool.");
  }
  expectVersion(
    !("totalCount" in pool && pool.Client) || "maxUses" in Object(pool.options),
    "pgAdapter",
    "node-postgres 8",
  );
  // The pool replaces an idle connection that dies, but also emits "error", which ends the process if nobody listens.
  listenOnce(pool, "error", ignore);
  // So does a client that dies as it is handed over, before the borrower can attach a listener.
  listenOnce(pool, "acquire", guardClient);

  const { Client: OwnClient, options: settings } = pool;
  // The options are passed unchanged: a copy would lose the password, which is not enumerable.
  const newClient = typeof OwnClient === "function" && settings
    ? () => new (OwnClient as new (options: object) => PgListeningClient)(settings)
    : undefined;

  /** `work` calls `discard` if the connection cannot be reused. An abort closes it at once. */
  async function borrow<Result>(
    signal: AbortSignal | undefined,
    work: (client: Client, discard: () => void) => Promise<Result>,
  ): Promise<Result> {
    const client = await pool.connect().catch(rethrowWithCode);
    if (signal?.aborted) {
      client.release();
      throw signal.reason;
    }
    let broken = false;
    const discard = (): void => void (broken = true);
    // The pool takes its own "error" listener off a client for as long as it is checked out.
    client.on("error", discard);
    const forget = onAbort(signal, () => {
      client.release(true);
      if (newClient) cancelStatement(newClient(), client);
    });
    try {
      return await work(client, discard);
    } finally {
      forget();
      if (!signal?.aborted) client.release(broken);
      client.removeListener("error", discard);
    }
  }

  return {
    capabilities: { listen: newClient !== undefined, embedded: false, inTransaction: false },
    pool: poolOf(pool, Object(settings).max),
    query<Row>(text: string, params?: unknown[], options?: CallOptions): Promise<{ rows: Row[] }> {
      if (!options?.signal) return queryOn(pool)(text, params);
      return borrow(options.signal, (client, discard) =>
        queryOn(client)<Row>(text, params).catch((error: unknown) => {
          discard();
          throw error;
        }));
    },

    transaction: (fn, options) =>
      borrow(options?.signal, async (client, discard) => {
        let open = true;
        // Why the server ended an idle connection is only in this event. A later statement gets "not queryable".
        let onLost!: (error?: unknown) => void;
        const lost = new Promise<never>((_, reject) => onLost = reject).catch(rethrowWithCode);
        // A lost client refuses statements by itself, with the better error.
        let isLost = false;
        lost.catch(() => isLost = true);
        client.on("error", onLost);
        try {
          await client.query("BEGIN").catch(rethrowWithCode);
          const result = await Promise.race([lost, fn(adaptClient(fence(client, () => open || isLost)))]);
          open = false;
          const { command } = await client.query("COMMIT").catch(rethrowWithCode);
          if (command === "ROLLBACK") throw notCommitted();
          return result;
        } catch (error) {
          open = false;
          // Also after a failed COMMIT: only a reply shows that the connection can be reused.
          await client.query("ROLLBACK").catch(discard);
          throw error;
        } finally {
          client.removeListener("error", onLost);
        }
      }),

    ...(newClient && { listen: (...args) => listenOnOwnConnection(newClient, ...args) }),
  };
}

function ignore(): void {}

function guardClient(client: PgClient): void {
  client.removeListener("error", ignore);
  client.on("error", ignore);
}

/** One pool may be adapted many times, such as once per request. */
function listenOnce(pool: PgPool, event: "error" | "acquire", listener: PoolListener): void {
  pool.removeListener?.(event, listener);
  pool.on?.(event, listener);
}

export type { PgClient };
