/**
 * Builds the indexes that a migration has left out of a topic's logs, without blocking traffic. The migration adds this
 * chore's row, and the pass that finds nothing missing deletes it.
 */
import type { Context } from "../../postgres/context.ts";
import { roundTrip } from "../../postgres/retry.ts";
import { execute, select } from "../../postgres/sql.ts";
import { within } from "../../util/timers.ts";
import { type Chore, type ChoreTopic, DUE_NOW, ownsSql } from "./chore.ts";

interface Missing {
  table: string;
  definition: string | null;
  toDrop: string | null;
}

/** How often a pass that waits for a build looks whether it should return. */
const CHECK_MS = 50;

/**
 * A client's one build, by its `names`. It waits for every older snapshot in the database, and so may outlast any pass.
 * It then goes on beside the other chores, and a later pass takes its result.
 */
const builds = new WeakMap<Context["names"], { topicId: number; done: Promise<true> }>();

export const indexesChore: Chore<ChoreTopic> = {
  cooldownMs: () => 1000,

  // CONCURRENTLY needs the table's owner, and cannot run in a transaction.
  probe: ({ context, topic: { names: n } }) =>
    `SELECT CASE WHEN ${!context.capabilities.inTransaction} AND ${
      ownsSql(n.messageLog)
    } THEN ${DUE_NOW} ELSE ${n.now} END`,

  async pass({ context, topic, stop, resident, shouldStop }) {
    const { id, names: n } = topic;
    for (let count = 0;; count++) {
      let build = builds.get(context.names);
      if (!build) {
        const [next] = await roundTrip(context, (db) =>
          select<Missing & { busy: boolean }>(
            db,
            `SELECT on_table AS table, definition, to_drop AS "toDrop", is_busy AS busy FROM ${n.schema}.missing_indexes(${id})
             ORDER BY is_busy LIMIT 1`,
          ));
        if (!next) {
          await roundTrip(
            context,
            (db) => execute(db, `DELETE FROM ${n.worker} WHERE topic_id = ${id} AND kind = 'indexes'`),
          );
        }
        // Another process is building it, or a vacuum has its table.
        if (!next || next.busy) return { count, more: false };
        builds.set(context.names, build = { topicId: id, done: buildIndex(context, next, stop) });
      }

      // A failure is reported by its own topic's pass.
      const done = build.topicId === id ? build.done : build.done.catch(() => true);
      try {
        while (!await within(CHECK_MS, done, () => false)) if (shouldStop()) return { count, more: !resident };
      } catch (error) {
        builds.delete(context.names);
        throw error;
      }
      builds.delete(context.names);
      if (shouldStop()) return { count: count + 1, more: true };
    }
  },
};

/** An interrupted build leaves an invalid index, which the next one drops. */
async function buildIndex({ database }: Context, index: Missing, signal: AbortSignal | undefined): Promise<true> {
  const options = signal && { signal };
  if (index.toDrop) await database.query(`DROP INDEX CONCURRENTLY IF EXISTS ${index.toDrop}`, [], options);
  if (index.definition) {
    await database.query(`CREATE INDEX CONCURRENTLY ON ${index.table} ${index.definition}`, [], options);
  }
  return true;
}
