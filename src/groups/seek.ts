/** Moves a group to a position, also while its consumers run. */
import * as v from "valibot";
import { check, checkName } from "../model/check.ts";
import type { Queryable } from "../model/database.ts";
import { type Position, position } from "../model/position.ts";
import type { Context } from "../postgres/context.ts";
import { cursorAt } from "../postgres/position.ts";
import { withRetry } from "../postgres/retry.ts";
import { execute, select } from "../postgres/sql.ts";
import { type Cursor, requireCursor, withCursor } from "../postgres/store/cursor.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { flag, options } from "../util/checks.ts";
import { wakeConsumers } from "./operate.ts";

export interface SeekOptions {
  /** Changes nothing, and resolves to what the seek would do. */
  dryRun?: boolean;
}

/** What a seek did, or would do. Only messages that the group receives are counted, and large counts are estimates. */
export interface SeekPreview {
  /** The group resumes from this id. */
  id: number;
  /** Messages that it was past, dead letters among them, and receives. */
  replayed: number;
  /** Messages that it had yet to handle, and never will: unread, leased, delayed or waiting for a retry. */
  abandoned: number;
}

export async function seekGroup(
  context: Context,
  topicName: string,
  group: string,
  to: Position,
  given: SeekOptions = {},
): Promise<SeekPreview> {
  const at = check(position(), to, "position");
  const { dryRun } = check(options({ dryRun: v.optional(flag()) }), given, "seek options");
  checkName(group, "group");
  const time = typeof at === "object" && "time" in at ? at.time : null;

  async function seek(db: Queryable, topic: ResolvedTopic, { groupId, claimed }: Cursor): Promise<SeekPreview> {
    const before = await cursorAt(db, topic, at);
    const call = (name: string): string =>
      `${topic.names.schema}.${name}(${topic.id}, $1::bigint, $2::bigint, $3::timestamptz, $4::boolean)`;
    // A time with no message since lies before the delayed messages that fell due meanwhile.
    const isBack = typeof at === "string" ? at === "earliest" : "id" in at ? at.id <= claimed : before <= claimed;
    const params = [groupId, before, time, isBack];
    const [counts] = await select<Omit<SeekPreview, "id">>(db, `SELECT * FROM ${call("count_seek")}`, params);
    if (!dryRun) {
      await execute(db, `SELECT ${call("seek_group")}::text`, params);
      await wakeConsumers(context, db, topic);
    }
    return { id: before + 1, ...counts! };
  }

  if (!dryRun) return await withCursor(context, topicName, group, (tx, cursor, topic) => seek(tx, topic, cursor));
  return await withTopic(
    context,
    topicName,
    (topic) =>
      withRetry(context, async (db) => seek(db, topic, await requireCursor(db, topic, group, { lock: false }))),
  );
}
