/** Previews a change of retention. */
import { check } from "../model/check.ts";
import type { Context } from "../postgres/context.ts";
import { idBefore } from "../postgres/position.ts";
import { selectLog } from "../postgres/read-log.ts";
import { select } from "../postgres/sql.ts";
import { hasHeads } from "../postgres/topic-shape.ts";
import { integer } from "../util/checks.ts";
import { inspectTopic } from "./warnings.ts";

/** Beyond this many, an ordinary topic's old messages are judged by their ids. */
const MAX_COUNTED = 1_000_000;

/**
 * How many messages that retention would remove now, if every group had settled them. Current values stay, as do
 * histories that have a younger message, and delayed messages until they have been due for as long.
 */
export function countRemovable(context: Context, topicName: string, retentionMs: number): Promise<number> {
  check(integer(0), retentionMs, "retention");
  return inspectTopic(context, topicName, async (db, topic) => {
    const { names: n, compacted } = topic;
    const [clock] = await select<{ now: string }>(db, `SELECT ${n.now} AS now`);
    const cutoff = new Date(Math.max(0, Date.parse(clock!.now) - retentionMs));
    const lastId = await idBefore(db, topic, { time: cutoff });
    const stays = compacted ? "h.head_id = m.id AND NOT h.tombstone" : "h.first_id <= m.id AND h.head_id > $1::bigint";
    const isOld = `(deliver_at <= $2::timestamptz OR deliver_at IS NULL OR cancelled IS NOT NULL OR ${compacted})`;
    const [row] = await selectLog<{ count: number; firstId: number }>(
      db,
      topic,
      `SELECT count(*), (SELECT min(id) FROM ${n.messageLog}) AS "firstId" FROM (
         SELECT FROM ${n.messageLog} m WHERE id <= $1::bigint AND ${isOld} ${
        hasHeads(topic)
          ? `AND NOT EXISTS (SELECT FROM ${n.compactionHead} h WHERE h.key = m.key AND ${stays})`
          : `LIMIT ${MAX_COUNTED}`
      }) old`,
      [lastId, cutoff],
    );
    return row!.count < MAX_COUNTED || hasHeads(topic) ? row!.count : lastId - row!.firstId + 1;
  });
}
