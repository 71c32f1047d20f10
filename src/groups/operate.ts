/** Seeks, pauses, limits and deletes a group, also while its consumers run. */
import * as v from "valibot";
import { check } from "../model/check.ts";
import type { Queryable } from "../model/database.ts";
import { type GroupLimits, groupLimits } from "../model/group-limits.ts";
import { type Position, position } from "../model/position.ts";
import type { Context } from "../postgres/context.ts";
import { cursorAt } from "../postgres/position.ts";
import { execute } from "../postgres/sql.ts";
import { withCursor } from "../postgres/store/cursor.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { flag, options } from "../util/checks.ts";
import { previewSeek, type SeekPreview } from "./seek-preview.ts";

export interface SeekOptions {
  /** Changes nothing, and resolves to what the seek would do. */
  dryRun?: boolean;
}

/** Dead letters before the position stay. Those from it on are cleared, because their messages are replayed. */
export async function seekGroup(
  context: Context,
  topicName: string,
  group: string,
  to: Position,
  given: SeekOptions = {},
): Promise<SeekPreview | void> {
  const at = check(position(), to, "position");
  const { dryRun } = check(options({ dryRun: v.optional(flag()) }), given, "seek options");
  if (dryRun) return await previewSeek(context, topicName, group, at);
  await withCursor(context, topicName, group, async (tx, { groupId }, topic) => {
    await moveCursor(tx, topic, groupId, await cursorAt(tx, topic, at));
    await wakeConsumers(context, tx, topic);
  });
}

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
    await moveCursor(tx, topic, groupId, 0);
    await execute(tx, `DELETE FROM ${topic.names.consumerGroup} WHERE id = $1::bigint`, [groupId]);
    await wakeConsumers(context, tx, topic);
  });
}

async function moveCursor(tx: Queryable, { id, names: n }: ResolvedTopic, groupId: number, to: number): Promise<void> {
  await execute(tx, `SELECT ${n.schema}.seek_group(${id}, $1::bigint, $2::bigint)::text`, [groupId, to]);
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
