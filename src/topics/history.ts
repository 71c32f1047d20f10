/** The history of a topic's name and settings. It is for display: nothing else depends on it. */
import type { Queryable } from "../model/database.ts";
import type { Context } from "../postgres/context.ts";
import type { SystemNames } from "../postgres/names.ts";
import { withRetry } from "../postgres/retry.ts";
import { execute, select } from "../postgres/sql.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import { type Settings, SNAPSHOT_COLUMNS, SNAPSHOT_FIELDS } from "../postgres/topic-settings.ts";

export type TopicChange = "create" | "register" | "alter" | "rename";

export interface TopicSnapshot extends Settings {
  name: string;
  change: TopicChange;
  /** The `identity` of the client that made the change. */
  declaredBy: string;
  declaredAt: Date;
}

/** Call it in the transaction that changed the topic's row. */
export async function logSnapshot(
  context: Context,
  tx: Queryable,
  topicId: number,
  change: TopicChange,
): Promise<void> {
  await execute(tx, logSnapshotSql(context.names, "$1::bigint", "$2", "$3"), [topicId, change, context.identity]);
}

/** The arguments are SQL expressions. */
export function logSnapshotSql(n: SystemNames, topicId: string, change: string, identity: string): string {
  return `INSERT INTO ${n.topicLog} (topic_id, change, declared_by, declared_at, ${SNAPSHOT_COLUMNS})
    SELECT id, ${change}, ${identity}, ${n.now}, ${SNAPSHOT_COLUMNS} FROM ${n.topic} WHERE id = ${topicId}`;
}

export function topicHistory(context: Context, name: string): Promise<TopicSnapshot[]> {
  return withTopic(context, name, async (topic) => {
    const rows = await withRetry(context, (db) =>
      select<Omit<TopicSnapshot, "declaredAt"> & { declaredAt: string }>(
        db,
        `SELECT ${SNAPSHOT_FIELDS}, change, declared_by AS "declaredBy", declared_at AS "declaredAt"
         FROM ${context.names.topicLog} WHERE topic_id = $1::bigint ORDER BY id`,
        [topic.id],
      ));
    return rows.map((row) => ({ ...row, declaredAt: new Date(row.declaredAt) }));
  });
}
