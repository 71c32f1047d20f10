import type { TransactionLike } from "../model/database.ts";
import type { Context } from "./context.ts";
import { isCancelled } from "./database-errors.ts";
import { execute, literal } from "./sql.ts";

/**
 * Takes the schema's advisory locks with these labels, to the end of the transaction. They are taken in the order of
 * their keys, so two transactions that want the same pair cannot each get one and deadlock.
 */
export async function advisoryLock(context: Context, tx: TransactionLike, ...labels: string[]): Promise<void> {
  const keys = await execute<{ key: string }>(
    tx,
    `SELECT key::text FROM (SELECT hashtextextended(label, 0) AS key FROM unnest($1::text[]) label) keys
     ORDER BY keys.key`,
    [labels.map((label) => fullLabel(context.schema, label))],
  );
  for (const { key } of keys) {
    await execute(tx, "SELECT pg_advisory_xact_lock($1::bigint)::text", [key]).catch((cause: unknown) => {
      // The statement does nothing but wait, so the host's statement_timeout is a lock timeout here.
      throw isCancelled(cause) ? Object.assign(new Error("A lock is held", { cause }), { code: "55P03" }) : cause;
    });
  }
}

/** An expression that takes one of those locks, for a script. */
export function advisoryLockSql(schema: string, label: string): string {
  return `pg_advisory_xact_lock(hashtextextended(${literal(fullLabel(schema, label))}, 0))`;
}

function fullLabel(schema: string, label: string): string {
  return `pgtopic:${schema}:${label}`;
}
