/** Pauses, limits and deletes a group, also while its consumers run. */
import { check } from "../model/check.ts";
import type { Queryable } from "../model/database.ts";
import { type GroupLimits, groupLimits } from "../model/group-limits.ts";
import type { Context } from "../postgres/context.ts";
import { execute } from "../postgres/sql.ts";
import { withCursor } from "../postgres/store/cursor.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";

/** Pausing stops new claims. Leases that are open run to their end. */
export function setPaused(context: Context, topicName: string, group: string, paused: boolean): Promise<void> {
  return withCursor(context, topicName, group, async (tx, { groupId }, topic) => {
    await context.before?.("set-paused");
    await execute(tx, `UPDATE ${topic.names.cursor} SET paused = $2::boolean WHERE group_id = $1::bigint`, [
      groupId,
      paused,
    ]);
    if (!paused) await wakeConsumers(context, tx, topic);
  });
}

export async function limitGroup(
  context: Context,
  topicName: string,
  group: string,
  given: GroupLimits,
): Promise<void> {
  const limits = JSON.stringify(check(groupLimits(), given, "limits"));
  await withCursor(context, topicName, group, async (tx, { groupId }, topic) => {
    await execute(tx, `SELECT ${topic.names.schema}.set_limits(${topic.id}, $1::bigint, $2::jsonb)::text`, [
      groupId,
      limits,
    ]);
    await wakeConsumers(context, tx, topic, `${topic.id} change`);
  });
}

export function deleteGroup(context: Context, topicName: string, group: string): Promise<void> {
  return withCursor(context, topicName, group, async (tx, { groupId }, topic) => {
    // Moving to the start leaves the group no lease and no delivery row.
    await execute(tx, `SELECT ${topic.names.schema}.seek_group(${topic.id}, $1::bigint, 0, NULL, false)::text`, [
      groupId,
    ]);
    await execute(tx, `DELETE FROM ${topic.names.outcome} WHERE group_id = $1::bigint`, [groupId]);
    await execute(tx, `DELETE FROM ${topic.names.consumerGroup} WHERE id = $1::bigint`, [groupId]);
    await wakeConsumers(context, tx, topic);
  });
}

/** Notifies the topic's idle consumers at commit, so that they claim again. `Wakeups` lists the payloads. */
export async function wakeConsumers(
  context: Context,
  tx: Queryable,
  topic: ResolvedTopic,
  payload = `${topic.id}`,
): Promise<void> {
  if (context.notify) await execute(tx, "SELECT pg_notify($1, $2)::text", [topic.names.channel, payload]);
}
