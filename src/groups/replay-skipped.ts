/** Delivers the rows that a group passed while it did not list their type. */
import * as v from "valibot";
import { check, checkName } from "../model/check.ts";
import type { Context } from "../postgres/context.ts";
import { groupLog, listsSkipped } from "../postgres/fragments.ts";
import { selectLog } from "../postgres/read-log.ts";
import { withRetry } from "../postgres/retry.ts";
import { select } from "../postgres/sql.ts";
import { requireCursor, withCursor } from "../postgres/store/cursor.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import { flag, options } from "../util/checks.ts";
import { wakeConsumers } from "./operate.ts";

export interface ReplayOptions {
  /** Changes nothing, and resolves to how many would be delivered. */
  dryRun?: boolean;
}

/**
 * Goes through the log in id order, which keeps each key's replayed messages in order across their types. Each
 * transaction forgets the part that it has replayed, so a call that is repeated or cut short delivers nothing twice.
 */
export async function replaySkipped(
  context: Context,
  topicName: string,
  group: string,
  given: ReplayOptions = {},
): Promise<number> {
  const { dryRun } = check(options({ dryRun: v.optional(flag()) }), given, "replay options");
  if (dryRun) return await countReplayable(context, topicName, checkName(group, "group"));
  for (let total = 0;;) {
    const count = await withCursor(context, topicName, group, async (tx, { groupId }, topic) => {
      const sql = `SELECT ${topic.names.schema}.replay_skipped(${topic.id}, $1::bigint) AS replayed`;
      const { replayed } = (await select<{ replayed: number | null }>(tx, sql, [groupId]))[0]!;
      if (replayed) await wakeConsumers(context, tx, topic);
      return replayed;
    });
    if (count === null) return total;
    total += count;
  }
}

function countReplayable(context: Context, topicName: string, group: string): Promise<number> {
  return withTopic(context, topicName, (topic) =>
    withRetry(context, async (db) => {
      const { names: n } = topic;
      const { groupId } = await requireCursor(db, topic, group, { lock: false });
      const [row] = await selectLog<{ count: number }>(
        db,
        topic,
        `SELECT count(*) FROM ${n.skipped} s JOIN ${n.cursor} c USING (group_id), ${groupLog(n)} m
         WHERE group_id = $1::bigint AND ${
          listsSkipped(n)
        } AND m.id >= lower(s.ids) AND m.id < upper(s.ids) AND m.id <@ s.ids
           AND (coalesce(m.name, ''), m.schema_version) = (s.name, s.schema_version) AND m.eligible
           AND NOT EXISTS (SELECT FROM ${n.delivery} WHERE group_id = $1::bigint AND message_id = m.id)`,
        [groupId],
      );
      return row!.count;
    }));
}
