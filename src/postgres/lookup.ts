/** Turns a name into a topic, and checks in the same query that this library can work with it. */
import { checkName } from "../model/check.ts";
import type { TransactionLike } from "../model/database.ts";
import { PgTopicError } from "../model/errors.ts";
import { quote } from "../util/text.ts";
import type { Context } from "./context.ts";
import { driverCode, isMissingObject } from "./database-errors.ts";
import { type Applied, appliedSql, assertCompatible, isBehind, notMigrated } from "./install/gate.ts";
import { topicNames } from "./names.ts";
import { roundTrip, withRetry } from "./retry.ts";
import { rowSecuritySql } from "./row-security.ts";
import { type Param, select } from "./sql.ts";
import { type Settings, SNAPSHOT_FIELDS, type Topic } from "./topic-settings.ts";
import type { ResolvedTopic } from "./topic-shape.ts";

export interface Lookup {
  topic: Topic | undefined;
  /** If asked for: the topic's latest declaration, from which an `alter` may have departed. */
  declared?: Settings | null;
  /** The id of a topic that still has the name, because destroying it was cut short. */
  destroyingId: number | undefined;
  /** What a topic that once had the name is called now. */
  renamedTo: string | undefined;
  /** The topic lacks some of this library's migration steps. */
  behind: boolean;
  /** Row-level security applies to this role on one of the topic's tables. */
  rowSecurity?: boolean;
}

/** Selects `columns`, one row of them, from the shared tables, provided that their version fits this library. */
export async function selectGated<Row>(
  context: Context,
  db: TransactionLike,
  columns: string,
  params: Param[] = [],
): Promise<Row> {
  const { names: n } = context;
  const sql = `SELECT ${appliedSql(n)} AS "systemSteps",
    (SELECT functions_version FROM ${n.system}) AS "functionsVersion", ${columns}`;
  type Gate = { systemSteps: Applied; functionsVersion: string | null };
  const [row] = await select<Row & Gate>(db, sql, params).catch((error: unknown) => {
    // A missing column means that one of these tables is an earlier release's, or another tool's.
    throw isMissingObject(error) || driverCode(error) === "42703" ? notMigrated(context, error) : error;
  });
  assertCompatible(context, row!.systemSteps, row!.functionsVersion);
  return row!;
}

export async function lookUp(
  context: Context,
  db: TransactionLike,
  name: string,
  withDeclared = false,
): Promise<Lookup> {
  const { names: n } = context;
  type Found = Topic & { destroying: boolean; applied: Applied; rowSecurity: boolean; declared?: Settings | null };
  const declaredSql = `, (SELECT d FROM (SELECT ${SNAPSHOT_FIELDS} FROM ${n.schema}.declarations(t.id)
    ORDER BY id DESC LIMIT 1) d) AS declared`;
  const { found, renamedTo } = await selectGated<{ found: Found | null; renamedTo: string | null }>(
    context,
    db,
    `(SELECT found FROM (
       SELECT id, ${SNAPSHOT_FIELDS}, destroying, ${appliedSql(n, "t.id")} AS applied,
         ${rowSecuritySql(n, "t.id")} AS "rowSecurity" ${withDeclared ? declaredSql : ""}
       FROM ${n.topic} t WHERE name = $1
     ) found) AS found,
     (SELECT ${n.schema}.renamed_to($1) WHERE NOT EXISTS (SELECT FROM ${n.topic} WHERE name = $1)) AS "renamedTo"`,
    [name],
  );
  if (!found || found.destroying) {
    return { topic: undefined, destroyingId: found?.id, renamedTo: renamedTo ?? undefined, behind: false };
  }
  const { destroying: _destroying, applied, rowSecurity, declared, ...topic } = found;
  return {
    topic,
    declared,
    destroyingId: undefined,
    renamedTo: undefined,
    behind: isBehind(context, applied),
    rowSecurity,
  };
}

/** Throws, as a look-up does, if this library is too old for the topic or does not fit the system. */
export async function stateOf(
  context: Context,
  db: TransactionLike,
  topicId: number,
): Promise<"current" | "behind" | "destroyed"> {
  const { names: n } = context;
  const { applied } = await selectGated<{ applied: Applied | null }>(
    context,
    db,
    `(SELECT ${appliedSql(n, "t.id")} FROM ${n.topic} t WHERE id = $1::bigint AND NOT destroying) AS applied`,
    [topicId],
  );
  return applied === null ? "destroyed" : isBehind(context, applied) ? "behind" : "current";
}

export async function requireTopic(context: Context, db: TransactionLike, name: string): Promise<Topic> {
  const { topic, renamedTo } = await lookUp(context, db, name);
  if (!topic) throw topicNotFound(name, renamedTo);
  return topic;
}

export function topicNotFound(name: string, renamedTo?: string): PgTopicError {
  return new PgTopicError("TOPIC_NOT_FOUND", `There is no topic ${quote(name)}`, {
    hint: renamedTo === undefined
      ? "Register it with client.topics.register(name), or check the spelling."
      : `It was renamed to ${quote(renamedTo)}. Use the new name.`,
    details: renamedTo === undefined ? undefined : { renamedTo },
  });
}

export function resolved(context: Context, { id, name, partitionSize, compacted, indexKeys }: Topic): ResolvedTopic {
  return { id, name, partitionSize, compacted, indexKeys, names: topicNames(context.names, id) };
}

export async function getTopic(context: Context, name: string): Promise<Topic | undefined> {
  checkName(name, "topic");
  return (await roundTrip(context, (db) => lookUp(context, db, name))).topic;
}

export async function listTopics(context: Context): Promise<Topic[]> {
  const { topics } = await withRetry(context, (db) =>
    selectGated<{ topics: Topic[] }>(
      context,
      db,
      `ARRAY(SELECT t FROM (SELECT id, ${SNAPSHOT_FIELDS} FROM ${context.names.topic} WHERE NOT destroying) t
        ORDER BY name) AS topics`,
    ));
  return topics;
}
