/** Deletes one batch of expired rows. */
import type { Queryable } from "../../model/database.ts";
import type { Context } from "../../postgres/context.ts";
import { readUpTo } from "../../postgres/fragments.ts";
import { roundTrip } from "../../postgres/retry.ts";
import { execute, select } from "../../postgres/sql.ts";
import { hasHeads } from "../../postgres/topic-shape.ts";
import type { ChoreTopic } from "../chores/chore.ts";
import { tryTransaction } from "../try-transaction.ts";
import { endHistories } from "./histories.ts";
import { cutoffSql, hasOlderVersion, pinnedSql, reachedSql, unchangedTopic } from "./pins.ts";

/** The topic's claims and settles wait while one batch is deleted. */
const BATCH_ROWS = 2000;
const BATCH_BYTES = 16 * 1024 * 1024;
const BATCH_PARTITIONS = 25;
const LOCK_MS = 250;

export interface Swept {
  /** The last id that was scanned. */
  upTo: number;
  removed: number;
  /** How many expired rows the batch had to keep. */
  pinned: number;
  /** It ended a history that has rows before the batch. */
  freedEarlier: boolean;
}

/** Sweeps the rows that follow `after`. Gives `undefined` at a row that is too young or unread, or if the topic is busy. */
export async function sweep(context: Context, topic: ChoreTopic, after: number): Promise<Swept | undefined> {
  const range = await nextRange(context, topic, after);
  if (!range) return undefined;
  const swept = await tryTransaction(context, LOCK_MS, async (tx) => {
    await context.before?.("retention-lock-groups");
    const upTo = Math.min(range.upTo, await lockGroups(tx, topic));
    if (upTo <= range.after) return undefined;
    await context.before?.("retention-delete");
    return await remove(tx, topic, range.after, upTo);
  });
  return swept === "busy" ? undefined : swept;
}

/**
 * Takes no lock: the range is rechecked under the locks. The scan has no upper bound, with which a planner that lacks
 * statistics would expect few rows, and sort the whole log.
 */
async function nextRange(
  context: Context,
  topic: ChoreTopic,
  after: number,
): Promise<{ after: number; upTo: number } | undefined> {
  const [range] = await roundTrip(context, (db) =>
    select<{ after: number; upTo: number }>(
      db,
      `SELECT min(id) - 1 AS after, max(id) AS "upTo" FROM (
         SELECT id, bool_and(created_at <= ${cutoffSql(topic)}) OVER upto AS expired, min(id) OVER upto AS first_id,
           sum(bytes) OVER upto - bytes AS bytes_before
         FROM (SELECT id, created_at, bytes FROM ${topic.names.messageLog}
           WHERE id > $1::bigint ORDER BY id LIMIT ${BATCH_ROWS}) m
         WINDOW upto AS (ORDER BY id ROWS UNBOUNDED PRECEDING)) m
       WHERE expired AND id <= ${reachedSql(topic)}
         AND bytes_before < ${BATCH_BYTES} AND id - first_id < ${topic.partitionSize * BATCH_PARTITIONS}
       HAVING count(*) > 0`,
      [after],
    ));
  return range;
}

/**
 * Without these locks, a new group or a seek back during the delete could claim rows that are being deleted,
 * and would lose their retries. Locking the topic's row blocks new groups, by their foreign key, and new settings.
 * Returns the highest id that may be deleted.
 */
export async function lockGroups(tx: Queryable, topic: ChoreTopic): Promise<number> {
  const { id, names: n } = topic;
  if ((await select(tx, `SELECT FROM ${unchangedTopic(topic)} FOR UPDATE`)).length === 0) return 0;
  const cursors = await select<{ claimed: number }>(
    tx,
    `SELECT ${readUpTo("c")} AS claimed FROM (SELECT id FROM ${n.consumerGroup} WHERE topic_id = ${id} ORDER BY id) g,
       LATERAL (SELECT claimed, low_from FROM ${n.cursor} WHERE group_id = g.id ORDER BY epoch DESC LIMIT 1 FOR UPDATE) c`,
  );
  return topic.dropUnsettled ? Infinity : cursors.reduce((least, { claimed }) => Math.min(least, claimed), Infinity);
}

const RANGE = ["$1::bigint", "$2::bigint"] as const;
const IN_RANGE = "m.id > $1::bigint AND m.id <= $2::bigint";
const REMOVED_IDS = "coalesce(range_agg(int8range(id, id + 1)), '{}')::text";

async function remove(tx: Queryable, topic: ChoreTopic, after: number, upTo: number): Promise<Swept> {
  const { names: n, compacted, indexKeys } = topic;
  const freedEarlier = indexKeys && await endHistories(tx, topic, after, upTo);
  const tombstones = compacted ? await lockTombstones(tx, topic, after, upTo) : [];
  if (tombstones.length > 0) await execute(tx, `SELECT ${n.schema}.refresh_log(${topic.id})::text`);
  // Heads are counted in the delete's own snapshot, so that one which is superseded just now is found again later.
  const heads = hasHeads(topic) ? `(SELECT count(*) FROM current WHERE NOT id <@ (SELECT ids FROM pinned))` : "0";
  const current = indexKeys
    ? `${n.messageLog} m WHERE m.id >= (SELECT first_id FROM ${n.compactionHead} h WHERE h.key = m.key)`
    : `${n.groupLog}(NULL, NULL, NULL) m WHERE is_current`;
  const [row] = await execute<{ ids: string; removed: string; pinned: string }>(
    tx,
    `WITH pinned AS MATERIALIZED (SELECT ${pinnedSql(topic, ...RANGE)} AS ids),
     current AS (SELECT id FROM ${current} AND ${IN_RANGE}),
     removed AS (
       DELETE FROM ${n.messageLog} m WHERE ${IN_RANGE} AND m.created_at <= ${cutoffSql(topic)}
         AND NOT m.id <@ (SELECT ids FROM pinned) ${hasHeads(topic) ? "AND m.id NOT IN (TABLE current)" : ""}
       RETURNING id)
     SELECT ${REMOVED_IDS} AS ids, count(*)::text AS removed,
       (${n.schema}.count_ids((SELECT ids FROM pinned)) + ${heads})::text AS pinned FROM removed`,
    [after, upTo],
  );
  const deleted = tombstones.length > 0 ? await removeTombstones(tx, topic, tombstones) : { ids: "{}", count: 0 };
  if (topic.dropUnsettled) { for (const { ids } of [row!, deleted]) await removeDeliveries(tx, topic, ids); }
  return {
    upTo,
    removed: Number(row!.removed) + deleted.count,
    pinned: Number(row!.pinned) - deleted.count,
    freedEarlier,
  };
}

/**
 * Locks the heads that are tombstones up to `upTo`, of the keys in the range: an earlier one may have waited for a row
 * in it. A writer holds its key's head, so later statements see every row of these keys. Returns the tombstones' ids.
 */
async function lockTombstones(tx: Queryable, { names: n }: ChoreTopic, after: number, upTo: number): Promise<number[]> {
  const rows = await select<{ id: number }>(
    tx,
    `SELECT head_id AS id FROM ${n.compactionHead}
     WHERE key = ANY (ARRAY(SELECT m.key FROM ${n.messageLog} m WHERE ${IN_RANGE}))
       AND tombstone AND head_id <= $2::bigint FOR UPDATE SKIP LOCKED`,
    [after, upTo],
  );
  return rows.map(({ id }) => id);
}

async function removeTombstones(
  tx: Queryable,
  topic: ChoreTopic,
  ids: number[],
): Promise<{ ids: string; count: number }> {
  const { names: n } = topic;
  const [row] = await execute<{ ids: string; count: string }>(
    tx,
    `WITH pinned AS MATERIALIZED (SELECT ${pinnedSql(topic, ...RANGE)} AS ids),
     removed AS (
       DELETE FROM ${n.messageLog} m WHERE m.id = ANY ((SELECT $3::bigint[])::bigint[]) AND m.created_at <= ${
      cutoffSql(topic)
    }
         AND NOT m.id <@ (SELECT ids FROM pinned) AND NOT ${hasOlderVersion(topic, "m")}
       RETURNING id, key),
     removed_heads AS (DELETE FROM ${n.compactionHead} h USING removed r WHERE h.key = r.key AND h.head_id = r.id)
     SELECT ${REMOVED_IDS} AS ids, count(*)::text AS count FROM removed`,
    [Math.min(...ids) - 1, Math.max(...ids), ids],
  );
  return { ids: row!.ids, count: Number(row!.count) };
}

async function removeDeliveries(tx: Queryable, { id, names: n }: ChoreTopic, ids: string): Promise<void> {
  if (ids === "{}") return;
  await execute(
    tx,
    `SELECT ${n.schema}.delete_deliveries(${id}, id, $1::int8multirange)::text FROM ${n.consumerGroup} WHERE topic_id = ${id}`,
    [ids],
  );
}
