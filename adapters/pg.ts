import type { Database } from "../src/base/database.ts";
import { fence, notCommitted } from "./fence.ts";
import { adaptClient, type PgClient, type PgQueryable, queryOn, rethrowWithCode } from "./pg-client.ts";
import { listenOnOwnConnection, type PgListeningClient } from "./pg-listen.ts";

/** What pgtopic uses of a node-postgres pool. */
export interface PgPool<Client extends PgClient = PgClient> extends PgQueryable {
  connect(): Promise<Client>;
  // `Client` is inferred by pairing overloads, and node-postgres declares its callback form last.
  connect(callback: never): void;
  on?(event: "error", listener: () => void): unknown;
  listenerCount?(event: "error"): number;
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
  if ("escapeIdentifier" in pool) {
    throw new TypeError("pgtopic was given a single node-postgres client, which callers cannot share. Give it a Pool.");
  }
  // The pool replaces an idle connection that dies, but also emits "error", which ends the process if nobody listens.
  if (pool.listenerCount?.("error") === 0) pool.on?.("error", () => {});

  const database: Database<Client> = {
    query: queryOn(pool),

    async transaction(fn) {
      const client = await pool.connect().catch(rethrowWithCode);
      let open = true;
      let broken = false;
      // The pool takes its own "error" listener off a client for as long as it is checked out.
      const markBroken = (): void => void (broken = true);
      client.on("error", markBroken);
      try {
        await client.query("BEGIN").catch(rethrowWithCode);
        const result = await fn(adaptClient(fence(client, () => open)));
        open = false;
        const { command } = await client.query("COMMIT").catch(rethrowWithCode);
        if (command === "ROLLBACK") throw notCommitted();
        return result;
      } catch (error) {
        open = false;
        // Also after a failed COMMIT: only an answer shows that the connection is fit for the next caller.
        await client.query("ROLLBACK").catch(markBroken);
        throw error;
      } finally {
        client.release(broken);
        client.removeListener("error", markBroken);
      }
    },
  };

  if (typeof pool.Client === "function" && pool.options) {
    const Client = pool.Client as new (options?: object) => PgListeningClient;
    // The options go as they are: a copy would lose the password, which is not enumerable.
    database.listen = (channel, onNotify) => listenOnOwnConnection(() => new Client(pool.options), channel, onNotify);
  }
  return database;
}

export type { PgClient };
