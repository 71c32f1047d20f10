import type { PGliteInterface, Transaction as PGliteTransaction } from "@electric-sql/pglite";
import type { Database, Queryable, Transaction, Unlisten } from "../src/model/database.ts";
import { expectMethods } from "./expect.ts";
import { inSavepoint, notCommitted } from "./fence.ts";
import { acrossLeaders, type LeaderElection, restoreCode } from "./pglite-worker.ts";

/**
 * Adapts a PGlite instance or a `PGliteWorker`, or one of its transactions.
 *
 * PGlite has one connection: while a transaction is open, every statement that does not go through it waits.
 */
export function pgliteAdapter(
  pglite:
    | Pick<PGliteInterface, "query" | "exec" | "transaction" | "listen" | "unlisten" | "closed">
    | PGliteTransaction,
): Database<PGliteTransaction> {
  expectMethods(pglite, ["query", "exec"], "pgliteAdapter takes a PGlite instance, or one of its transactions");
  if (!("transaction" in pglite)) {
    return {
      capabilities: { listen: false, embedded: true, inTransaction: true },
      ...adapt(pglite),
      transaction: (fn) => inSavepoint(pglite, adapt, fn),
    };
  }
  const database: Database<PGliteTransaction> = {
    query: queryOn(pglite),

    transaction: (fn) =>
      pglite.transaction(async (native) => {
        const result = await fn(adapt(native));
        // After `native.rollback()` PGlite would resolve as if it had committed.
        if (native.closed) throw notCommitted();
        return result;
      }),

    async listen(channel, onNotify): Promise<Unlisten> {
      // PGlite interpolates the channel into SQL, and the function that it returns drops the quotes again.
      const quoted = `"${channel.replaceAll('"', '""')}"`;
      // It keeps listeners in a set, where two subscriptions with one callback would end together.
      const listener = (payload: string): void => onNotify(payload);
      await pglite.listen(quoted, listener);
      return async () => {
        if (!pglite.closed) await pglite.unlisten(quoted, listener);
      };
    },
  };
  return {
    capabilities: { listen: true, embedded: true, inTransaction: false },
    ...("onLeaderChange" in pglite ? acrossLeaders(pglite as unknown as LeaderElection, database, adapt) : database),
  };
}

function adapt(native: PGliteTransaction): Transaction<PGliteTransaction> {
  return { native, query: queryOn(native) };
}

function queryOn(handle: Pick<PGliteTransaction, "query">): Queryable["query"] {
  return <Row>(text: string, params?: unknown[]) => handle.query<Row>(text, params).catch(rethrowWithoutParams);
}

/** PGlite attaches the parameters to its errors, from where payloads would reach logs. */
function rethrowWithoutParams(error: unknown): never {
  if (error instanceof Error) {
    Reflect.deleteProperty(error, "params");
    restoreCode(error);
  }
  throw error;
}
