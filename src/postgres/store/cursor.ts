import { checkName } from "../../model/check.ts";
import type { Queryable } from "../../model/database.ts";
import { PgTopicError } from "../../model/errors.ts";
import { quote } from "../../util/text.ts";
import type { Context } from "../context.ts";
import { ownTransaction } from "../retry.ts";
import { select } from "../sql.ts";
import { withTopic } from "../topic-handle.ts";
import type { ResolvedTopic } from "../topic-shape.ts";
import type { StoredTypes } from "./declaration.ts";

export interface Cursor extends StoredTypes {
  groupId: number;
  claimed: number;
  declaration: string;
}

/**
 * With `lock`, no claim or settle of the group runs until the transaction ends, and later statements see all the
 * earlier ones.
 */
export async function findCursor(
  db: Queryable,
  topic: ResolvedTopic,
  group: string,
  { lock }: { lock: boolean },
): Promise<Cursor | undefined> {
  const { names: n } = topic;
  const [cursor] = await select<Cursor>(
    db,
    `SELECT group_id AS "groupId", claimed, versions, types, declaration FROM ${n.cursor}
     WHERE group_id = (SELECT id FROM ${n.consumerGroup} WHERE topic_id = ${topic.id} AND name = $1)
     ORDER BY epoch DESC LIMIT 1 ${lock ? "FOR UPDATE" : ""}`,
    [group],
  );
  return cursor;
}

export async function requireCursor(
  db: Queryable,
  topic: ResolvedTopic,
  group: string,
  how: { lock: boolean },
): Promise<Cursor> {
  const cursor = await findCursor(db, topic, group, how);
  if (!cursor) throw groupNotFound(topic.name, group);
  return cursor;
}

export function groupNotFound(topic: string, group: string): PgTopicError {
  return new PgTopicError("GROUP_NOT_FOUND", `Topic ${quote(topic)} has no group ${quote(group)}`, {
    hint: "A group exists from its first consume, drain or pull until it is deleted. groups.list shows them.",
  });
}

/** Changes a group in a transaction that holds its cursor's lock. */
export async function withCursor<Result>(
  context: Context,
  topicName: string,
  group: string,
  work: (tx: Queryable, cursor: Cursor, topic: ResolvedTopic) => Promise<Result>,
): Promise<Result> {
  checkName(group, "group");
  return await withTopic(context, topicName, (topic) =>
    ownTransaction(context, async (tx) => {
      return await work(tx, await requireCursor(tx, topic, group, { lock: true }), topic);
    }));
}
