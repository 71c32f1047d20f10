import { checkName } from "../model/check.ts";
import type { Position } from "../model/position.ts";
import type { Context } from "../postgres/context.ts";
import { groupLog, leasedIds } from "../postgres/fragments.ts";
import { cursorAt } from "../postgres/position.ts";
import { selectLog } from "../postgres/read-log.ts";
import { withRetry } from "../postgres/retry.ts";
import { groupNotFound, requireCursor } from "../postgres/store/cursor.ts";
import { withTopic } from "../postgres/topic-handle.ts";

/** What a seek would do. Only messages that the group receives are counted. */
export interface SeekPreview {
  /** The group would resume from this id. */
  id: number;
  /** Messages that it is past, dead letters among them, and would receive. */
  replayed: number;
  /** Messages that it has yet to handle, and never would: unread, leased, delayed or waiting for a retry. */
  abandoned: number;
}

/** It takes no lock, and reads the log between the position and the group's `committed` or `claimed`. */
export async function previewSeek(context: Context, name: string, group: string, to: Position): Promise<SeekPreview> {
  checkName(group, "group");
  return await withTopic(context, name, (topic) =>
    withRetry(context, async (db) => {
      const { names: n } = topic;
      const { groupId } = await requireCursor(db, topic, group, { lock: false });
      const before = await cursorAt(db, topic, to);
      const [counts] = await selectLog<Omit<SeekPreview, "id">>(
        db,
        topic,
        `SELECT counts.* FROM ${n.cursor} c,
           LATERAL (SELECT ${leasedIds(n, "c.group_id")} AS leased OFFSET 0) own,
           LATERAL (
             SELECT count(*) FILTER (WHERE id > $2::bigint AND NOT pending) AS replayed,
               count(*) FILTER (WHERE id <= $2::bigint AND pending) AS abandoned
             FROM (
               SELECT m.id, m.id > c.claimed OR m.id <@ own.leased OR d.message_id IS NOT NULL AS pending
               FROM ${groupLog(n)} m
               LEFT JOIN ${n.delivery} d ON d.group_id = c.group_id AND d.message_id = m.id AND d.state <> 'dead'
               WHERE m.id > least(c.committed, $2::bigint) AND m.id <= greatest(c.claimed, $2::bigint) AND wanted) message) counts
         WHERE c.group_id = $1::bigint`,
        [groupId, before],
      );
      if (!counts) throw groupNotFound(topic.name, group);
      return { id: before + 1, ...counts };
    }));
}
