import type { Context } from "../base/context.ts";
import type { Queryable } from "../base/database.ts";
import { execute } from "../base/sql.ts";

/**
 * Takes the schema's advisory locks with these labels, to the end of the transaction. They are taken in the order of
 * their keys, so two transactions that want the same pair cannot each get one and deadlock.
 */
export async function advisoryLock(context: Context, tx: Queryable, ...labels: string[]): Promise<void> {
  const keys = await execute<{ key: string }>(
    tx,
    `SELECT key::text FROM (SELECT hashtextextended(label, 0) AS key FROM unnest($1::text[]) label) keys
     ORDER BY keys.key`,
    [labels.map((label) => `pgtopic:${context.schema}:${label}`)],
  );
  for (const { key } of keys) await execute(tx, "SELECT pg_advisory_xact_lock($1::bigint)::text", [key]);
}
