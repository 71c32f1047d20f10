/** Warns of messages that a group has skipped, or will skip, because it does not list their type. */
import type { Queryable } from "../model/database.ts";
import { describeType, type TypeId } from "../model/message-type.ts";
import { groupLog, listsSkipped } from "../postgres/fragments.ts";
import { selectLog } from "../postgres/read-log.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { quote } from "../util/text.ts";
import type { HealthWarning } from "./warning.ts";

/** No check reads more rows of the log than this. */
const SAMPLE_ROWS = 1000;

/**
 * A type counts if the group remembers skipping it and retention has left some of those rows, or if it is among the
 * newest rows, and less than an hour old. A group that lists some names is taken to leave the others out on purpose.
 */
export async function skippedTypes(db: Queryable, topic: ResolvedTopic): Promise<HealthWarning[]> {
  const { names: n } = topic;
  const isRelevant = (name: string): string =>
    `(c.types IS NULL OR c.types = '"any"' OR c.types -> ${name} IS NOT NULL
      OR (${name} IS NULL AND c.versions <> '{}'))`;
  const rows = await selectLog<TypeId & { group: string; listed: boolean }>(
    db,
    topic,
    `WITH found AS (
       SELECT c.group_id, m.name, m.schema_version, false AS listed FROM ${n.cursor} c,
         LATERAL (SELECT * FROM ${groupLog(n)} ORDER BY id DESC LIMIT ${SAMPLE_ROWS}) m
       WHERE m.created_at > ${n.now} - interval '1 hour' AND NOT m.listed AND m.bound AND ${isRelevant("m.name")}
       UNION
       SELECT c.group_id, nullif(s.name, ''), s.schema_version, ${listsSkipped(n)}
       FROM ${n.cursor} c JOIN ${n.skipped} s USING (group_id)
       WHERE CASE WHEN ${isRelevant("nullif(s.name, '')")} THEN (
         SELECT count(*) = ${SAMPLE_ROWS} OR bool_or(m.id <@ s.ids AND coalesce(m.name, '') = s.name
           AND m.schema_version = s.schema_version AND m.eligible)
         FROM (SELECT * FROM ${groupLog(n)} WHERE id >= lower(s.ids) AND id < upper(s.ids)
           ORDER BY id DESC LIMIT ${SAMPLE_ROWS}) m) END)
     SELECT g.name AS group, f.name, f.schema_version AS version, listed
     FROM found f JOIN ${n.consumerGroup} g ON g.id = f.group_id ORDER BY 1, 2 NULLS FIRST, 3`,
  );
  return rows.map(({ group, listed, ...type }) => ({
    code: "VERSION_SKIPPED",
    group,
    message: listed
      ? `Group ${quote(group)} skipped messages of ${describeType(type)} before it listed that type`
      : `Group ${quote(group)} skips ${describeType(type)}, which it does not list`,
    hint: listed
      ? "groups.replaySkipped delivers them, and no others."
      : "If it should receive those messages, add the type to its consumers, and then call groups.replaySkipped.",
  }));
}
