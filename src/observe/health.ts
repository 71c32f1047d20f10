/** Tells, for each name and version in a topic, whether it is still needed. */
import type { Queryable } from "../model/database.ts";
import type { TypeId } from "../model/message-type.ts";
import type { Context } from "../postgres/context.ts";
import { listedTypes } from "../postgres/fragments.ts";
import { selectLog } from "../postgres/read-log.ts";
import { backlogSql } from "../postgres/store/backlog.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { counted, quote } from "../util/text.ts";
import type { HealthWarning } from "./warning.ts";
import { inspectTopic, topicWarnings } from "./warnings.ts";

export interface VersionHealth extends TypeId {
  rows: number;
  /** The keys of a compacted topic whose current value has this version. */
  heads: number;
  /** `drained`: no group needs this version's type any more. `retired`: none of its rows is left either. */
  status: "live" | "drained" | "retired";
  reasons: string[];
  groups: { name: string; unread: number; unresolved: number }[];
}

export interface TopicHealth {
  versions: VersionHealth[];
  warnings: HealthWarning[];
}

interface Counts extends TypeId {
  rows: number;
  heads: number;
  groups: { name: string; unread: number; unresolved: number; dead: number }[];
}

/** It counts every row of the log. */
export function topicHealth(context: Context, name: string): Promise<TopicHealth> {
  return inspectTopic(context, name, async (db, topic) => ({
    versions: (await countVersions(db, topic)).map(toVersionHealth),
    warnings: await topicWarnings(db, topic),
  }));
}

/** One statement, and so one snapshot: a message that changes state meanwhile is counted once. */
function countVersions(db: Queryable, topic: ResolvedTopic): Promise<Counts[]> {
  const { names: n } = topic;
  return selectLog<Counts>(
    db,
    topic,
    `WITH backlog AS (
       SELECT g.name AS group_name, backlog.* FROM ${n.cursor} c JOIN ${n.consumerGroup} g ON g.id = c.group_id,
         LATERAL (${backlogSql(topic)}) backlog)
     SELECT name, version, sum(rows) AS rows, sum(heads) AS heads,
       coalesce(json_agg(of_group ORDER BY group_name) FILTER (WHERE group_name IS NOT NULL), '[]') AS groups
     FROM (
       SELECT name, version, 0 AS rows, 0 AS heads, group_name,
         json_build_object('name', group_name, 'unread', unread, 'unresolved', unresolved, 'dead', dead) AS of_group
       FROM backlog
       UNION ALL SELECT name, schema_version, count(*), 0, NULL, NULL FROM ${n.messageLog} GROUP BY 1, 2
       UNION ALL SELECT name, schema_version, 0, count(*), NULL, NULL FROM ${n.compactionHead}
         WHERE ${topic.compacted} AND head_id > 0 GROUP BY 1, 2
       UNION ALL SELECT listed.*, 0, 0, NULL, NULL FROM ${n.bindingLog} b, LATERAL (${listedTypes("b")}) listed) part
     GROUP BY name, version ORDER BY name NULLS FIRST, version`,
  );
}

function toVersionHealth({ name, version, rows, heads, groups }: Counts): VersionHealth {
  const about = (kind: "unread" | "unresolved" | "dead"): string[] =>
    groups.filter((group) => group[kind] > 0)
      .map((group) => `group ${quote(group.name)} has ${counted(group[kind], `${kind} message`)}`);
  const needs = [
    ...heads > 0 ? [`it is the current value of ${counted(heads, "key")}`] : [],
    ...about("unread"),
    ...about("unresolved"),
  ];
  const status = needs.length > 0 ? "live" : rows > 0 ? "drained" : "retired";
  const verdict = about("dead").length > 0
    ? "it can be dropped once its dead letters are redriven or discarded"
    : "it can be dropped: no group has any of it left to handle";
  const reasons = {
    live: needs,
    drained: [`${verdict}; retention has yet to remove ${counted(rows, "row")}`],
    retired: ["the log has no row of it"],
  }[status];
  return {
    name,
    version,
    rows,
    heads,
    status,
    reasons: [...reasons, ...about("dead").map((dead) => `${dead}, which dropping it would strand`)],
    groups: groups.map(({ name, unread, unresolved }) => ({ name, unread, unresolved })),
  };
}
