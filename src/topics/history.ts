/** The history of a topic's name and settings, and of its erasures. */
import type { Context } from "../postgres/context.ts";
import { withRetry } from "../postgres/retry.ts";
import { select } from "../postgres/sql.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import { DEFAULT_SETTINGS, type Settings, SNAPSHOT_FIELDS } from "../postgres/topic-settings.ts";

export type TopicChange = "create" | "register" | "alter" | "rename" | "erase";

export interface TopicSnapshot extends Settings {
  name: string;
  change: TopicChange;
  /** The `identity` of the client that made the change, or who asked for the erasure. */
  declaredBy: string;
  declaredAt: Date;
  /** While an `alter` departs from the latest `register`: what that gave for the settings that differ. */
  declared?: Partial<Settings>;
  /** For an erasure: how many messages it has deleted. */
  erased?: number;
}

export function topicHistory(context: Context, name: string): Promise<TopicSnapshot[]> {
  return withTopic(context, name, async (topic) => {
    const rows = await withRetry(
      context,
      (db) =>
        select<Omit<TopicSnapshot, "declaredAt"> & { declaredAt: string; declaration: Settings | null }>(
          db,
          `SELECT ${SNAPSHOT_FIELDS}, change, declared_by AS "declaredBy", declared_at AS "declaredAt", erased,
           (SELECT d FROM (SELECT ${SNAPSHOT_FIELDS} FROM ${context.names.schema}.declarations(l.topic_id)
             WHERE id <= l.id ORDER BY id DESC LIMIT 1) d) AS declaration
         FROM ${context.names.topicLog} l WHERE topic_id = $1::bigint ORDER BY id`,
          [topic.id],
        ),
    );
    return rows.map(({ erased, declaration, ...row }) => {
      const differing = Object.entries(declaration ?? {})
        .filter(([setting, value]) => setting in DEFAULT_SETTINGS && row[setting as keyof Settings] !== value);
      const declared = differing.length > 0 && { declared: Object.fromEntries(differing) };
      return { ...row, declaredAt: new Date(row.declaredAt), ...declared, ...row.change === "erase" && { erased } };
    });
  });
}
