import { onlyInTransaction } from "../../adapters/pg-transaction.ts";
import { capabilitiesOf } from "../model/capabilities.ts";
import type { Database, TransactionLike } from "../model/database.ts";
import { invalidArgument } from "../model/errors.ts";

/** Through a pool, a write would commit at once and survive the rollback that its caller relies on. */
export function checkTx(tx: unknown): TransactionLike | undefined {
  if (tx === undefined) return undefined;
  const hint = "Pass the handle that client.transaction gives its callback, a PGlite transaction, a node-postgres " +
    "client inside BEGIN, or an adapter of a transaction: postgresAdapter(tx), drizzleAdapter(tx), " +
    "kyselyAdapter(trx) or prismaAdapter(tx).";
  const handle = Object(tx) as { query?: unknown; transaction?: unknown; totalCount?: unknown };
  if (typeof handle.query !== "function") throw invalidArgument("Invalid tx: it has no query method", hint);
  if (
    "totalCount" in handle ||
    (typeof handle.transaction === "function" && !capabilitiesOf(tx as Database).inTransaction)
  ) {
    throw invalidArgument("Invalid tx: it is a pool or a whole database, not a transaction", hint);
  }
  return "escapeIdentifier" in handle ? onlyInTransaction(tx as TransactionLike, notBegun) : tx as TransactionLike;
}

function notBegun(): Error {
  return invalidArgument(
    "Invalid tx: this node-postgres client is not in a transaction, so nothing was sent",
    "Send BEGIN on it first, and await the call before COMMIT or ROLLBACK. To commit at once, leave tx out.",
  );
}
