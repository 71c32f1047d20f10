/** Replaces autovacuum, which PGlite lacks. */
import type { Context } from "../../postgres/context.ts";
import { withRetry } from "../../postgres/retry.ts";
import { execute, select } from "../../postgres/sql.ts";
import { type Chore, DUE_NOW } from "./chore.ts";

/** By autovacuum's default thresholds. The catalog is included, because creating and dropping partitions bloats it. */
function bloatedSql({ names: n }: Context): string {
  return `SELECT oid::regclass AS name FROM pg_catalog.pg_class
    WHERE relkind = 'r' AND relnamespace IN ('${n.schema}'::regnamespace, 'pg_catalog'::regnamespace)
      AND (pg_stat_get_dead_tuples(oid) > 50 + 0.2 * greatest(reltuples, 0) OR age(relfrozenxid) > 200000000)
      AND pg_has_role(relowner, 'USAGE')`;
}

export const vacuumChore: Chore = {
  cooldownMs: () => 10_000,

  // VACUUM cannot run in a client that is bound to a transaction.
  probe: ({ context }) =>
    `SELECT CASE WHEN ${!context.capabilities.inTransaction} AND EXISTS (${bloatedSql(context)})
       THEN ${DUE_NOW} ELSE ${context.names.now} END`,

  async pass({ context, shouldStop }) {
    const tables = await withRetry(context, (db) => select<{ name: string }>(db, bloatedSql(context)));
    for (const [index, { name }] of tables.entries()) {
      if (index > 0 && shouldStop()) return { count: index, more: true };
      await withRetry(context, (db) => execute(db, `VACUUM (ANALYZE) ${name}`));
    }
    return { count: tables.length, more: false };
  },
};
