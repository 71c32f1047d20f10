/** Delivers the rows that a group passed while it did not list their type. */
import * as v from "valibot";
import { check, checkName } from "../model/check.ts";
import type { Queryable } from "../model/database.ts";
import type { Context } from "../postgres/context.ts";
import { bindingRegex, isEligible, isListed } from "../postgres/fragments.ts";
import { withRetry } from "../postgres/retry.ts";
import { execute, select } from "../postgres/sql.ts";
import { requireCursor, withCursor } from "../postgres/store/cursor.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { flag, options } from "../util/checks.ts";
import { wakeConsumers } from "./operate.ts";

/** The group's claims and settles wait while this many rows of the log are read. */
const BATCH_ROWS = 5000;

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
      const replayed = await replayBatch(tx, topic, groupId);
      if (replayed) await wakeConsumers(context, tx, topic);
      return replayed;
    });
    if (count === undefined) return total;
    total += count;
  }
}

/** Whether `s` is a row of `skipped` for a type that the group `$1`, with the cursor `c`, now lists. */
function isListedNow({ names: n }: ResolvedTopic): string {
  return `s.group_id = $1::bigint AND c.group_id = s.group_id AND ${isListed(n, "s", "nullif(s.name, '')")}`;
}

/** The log rows `m` between two ids that a replay delivers. It follows `FROM`. */
function replayable(topic: ResolvedTopic, first: string, last: string): string {
  const { names: n } = topic;
  return `${n.skipped} s, ${n.cursor} c, ${n.messageLog} m
    WHERE ${isListedNow(topic)} AND m.id BETWEEN ${first} AND ${last} AND m.id <@ s.ids
      AND (coalesce(m.name, ''), m.schema_version) = (s.name, s.schema_version)
      AND ${isEligible(topic, bindingRegex(n, "$1::bigint"))}`;
}

function countReplayable(context: Context, topicName: string, group: string): Promise<number> {
  return withTopic(context, topicName, (topic) =>
    withRetry(context, async (db) => {
      const { groupId } = await requireCursor(db, topic, group, { lock: false });
      const [row] = await select<{ count: number }>(
        db,
        `SELECT count(*) FROM ${replayable(topic, "lower(s.ids)", "least(upper(s.ids) - 1, c.claimed)")}
           AND NOT EXISTS (SELECT FROM ${topic.names.delivery} WHERE group_id = $1::bigint AND message_id = m.id)`,
        [groupId],
      );
      return row!.count;
    }));
}

/** Gives `undefined` when nothing is left. */
async function replayBatch(tx: Queryable, topic: ResolvedTopic, groupId: number): Promise<number | undefined> {
  const { names: n } = topic;
  const listed = isListedNow(topic);
  // After a seek back, the cursor itself will deliver what lies beyond it.
  const [range] = await select<{ first: number; last: number }>(
    tx,
    `SELECT first, coalesce((
       SELECT id FROM ${n.messageLog} WHERE id BETWEEN first AND last ORDER BY id OFFSET ${BATCH_ROWS} LIMIT 1), last) AS last
     FROM (SELECT min(lower(s.ids)) AS first, least(max(upper(s.ids)) - 1, min(c.claimed)) AS last
       FROM ${n.skipped} s, ${n.cursor} c WHERE ${listed}) remembered WHERE first <= last`,
    [groupId],
  );
  if (!range) return undefined;
  await execute(tx, `SELECT ${n.refreshLog}($1::bigint)::text`, [range.last]);

  const params = [groupId, range.first, range.last];
  const batch = "int8multirange(int8range($2::bigint, $3::bigint, '[]'))";
  await execute(tx, "SET LOCAL jit = off");
  const added = await execute(
    tx,
    `INSERT INTO ${n.delivery} (group_id, message_id, schema_version, name, tenant, bytes, key, state, due_at)
       SELECT c.group_id, m.id, m.schema_version, m.name, m.tenant, m.bytes, m.key, 'delayed', greatest(m.deliver_at, ${n.now})
       FROM ${replayable(topic, "$2::bigint", "$3::bigint")}
       ON CONFLICT DO NOTHING RETURNING message_id::text`,
    params,
  );
  await execute(
    tx,
    `WITH lowered AS (UPDATE ${n.cursor} SET committed = least(committed, $2::bigint - 1) WHERE group_id = $1::bigint),
     emptied AS (DELETE FROM ${n.skipped} s USING ${n.cursor} c WHERE ${listed} AND s.ids <@ ${batch})
     UPDATE ${n.skipped} s SET ids = s.ids - ${batch} FROM ${n.cursor} c WHERE ${listed} AND NOT s.ids <@ ${batch}`,
    params,
  );
  await execute(
    tx,
    `SELECT ${n.advanceCursor}(group_id, claimed, skipped)::text FROM ${n.cursor} WHERE group_id = $1::bigint`,
    [groupId],
  );
  return added.length;
}
