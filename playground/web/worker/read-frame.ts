/** Reads pgtopic's tables into a frame. docs/architecture.md explains them. */
import type { Queryable } from "pgtopic";
import { systemNames, topicNames } from "../../../src/postgres/names.ts";
import { selectLog } from "../../../src/postgres/read-log.ts";
import { select } from "../../../src/postgres/sql.ts";
import type { TopicShape } from "../../../src/postgres/topic-shape.ts";
import { jobsSql } from "../../../src/schedules/ticks.ts";
import type { Row, ScheduleFrame, TopicFrame } from "../picture/frame.ts";
import { readGroups } from "./read-groups.ts";
import { readRuns } from "./read-runs.ts";

export const SCHEMA = "pgtopic";
export const NAMES = systemNames(SCHEMA);

const MAX_ROWS = 40;
const MAX_PAYLOAD_CHARS = 200;

const msUntil = (time: string): string => `ceil(extract(epoch FROM ${time} - ${NAMES.now}) * 1000)`;
const isProducing = `EXISTS (SELECT FROM ${SCHEMA}.open_producers(t.id, NULL))`;

/** The last frame's topics are `adjacent` if no more than one transaction has committed since. */
export async function readTopics(
  db: Queryable,
  nowMs: number,
  before: { topics: readonly TopicFrame[]; adjacent: boolean },
): Promise<TopicFrame[]> {
  const found = await select<Omit<TopicFrame, "rows" | "earlierRows" | "groups" | "runs">>(
    db,
    `SELECT id, name, compacted, index_keys AS "indexKeys", partition_size AS "partitionSize",
       retention_ms AS "retentionMs", ${isProducing} AS producing,
       ARRAY(SELECT json_build_object('first', first_number, 'last', last_number)
             FROM ${SCHEMA}.log_partitions(t.id) ORDER BY first_number) AS partitions,
       ARRAY(SELECT json_build_object('name', l.name, 'change', change, 'by', declared_by,
               'retentionMs', l.retention_ms, 'erased', coalesce(erased, 0))
             FROM ${NAMES.topicLog} l WHERE topic_id = t.id ORDER BY l.id) AS history
     FROM ${NAMES.topic} t WHERE NOT destroying ORDER BY id`,
  );
  const topics: TopicFrame[] = [];
  for (const topic of found) {
    const resolved = { ...topic, names: topicNames(NAMES, topic.id) };
    const earlier = before.topics.find(({ id }) => id === topic.id);
    const { stored, count } = await readRows(db, resolved);
    const hasErased = erasedFrom(topic) > erasedFrom(earlier);
    const gone = (earlier?.rows ?? []).filter((old) => !stored.some(({ id }) => id === old.id))
      .map((old) => old.gone ? old : asGone(old, hasErased, before.adjacent));
    // Rows that have only scrolled out of the query's reach come first, and are cut off here.
    const rows = [...stored, ...gone].sort((a, b) => a.id - b.id).slice(-MAX_ROWS);
    topics.push({
      ...topic,
      rows,
      earlierRows: count - rows.filter((row) => !row.gone).length,
      groups: await readGroups(db, resolved, { rows, nowMs, earlier, adjacent: before.adjacent }),
      runs: topic.indexKeys ? await readRuns(db, resolved, rows.flatMap(({ key }) => key ?? [])) : [],
    });
  }
  return topics;
}

async function readRows(db: Queryable, topic: TopicShape): Promise<{ stored: Row[]; count: number }> {
  const { names: n, indexKeys } = topic;
  const [log] = await selectLog<{ stored: (Row & { headers: Record<string, string> | null })[]; count: number }>(
    db,
    topic,
    `SELECT (SELECT count(*) FROM ${n.messageLog}), ARRAY(SELECT shown FROM (
       SELECT id, name, schema_version AS version, compaction_rank AS rank, key, routing_key AS "routingKey", headers,
         tenant, cancelled IS TRUE AS cancelled, CASE priority WHEN 1 THEN 'high' WHEN -1 THEN 'low' END AS priority,
         ${msUntil("deliver_at")} AS "dueInMs", ${msUntil("expires_at")} AS "expiresInMs",
         CASE WHEN length(payload::text) > ${MAX_PAYLOAD_CHARS} THEN left(payload::text, ${MAX_PAYLOAD_CHARS}) || '…'
           ELSE payload::text END AS payload,
         (SELECT nullif(head_id, 0) FROM ${n.compactionHead} h
          WHERE h.key = m.key AND (NOT ${indexKeys} OR m.id >= h.first_id)) AS head
       FROM ${n.messageLog} m ORDER BY id DESC LIMIT ${MAX_ROWS}) shown) AS stored`,
  );
  const stored = log!.stored.map(({ headers, ...row }) => ({ ...row, copyOf: headers?.["copy-of"] ?? null }));
  return { stored, count: log!.count };
}

function erasedFrom(topic: Pick<TopicFrame, "history"> | undefined): number {
  return topic?.history.reduce((sum, { erased }) => sum + erased, 0) ?? 0;
}

/** Between frames that are not adjacent, retention may have taken it, and an erasure some other row. */
function asGone(row: Row, hasErased: boolean, adjacent: boolean): Row {
  return {
    ...row,
    dueInMs: null,
    expiresInMs: null,
    gone: hasErased && adjacent ? "erased" : "removed",
    ...hasErased && { key: null, routingKey: null, tenant: null, payload: null, copyOf: null },
  };
}

export function readSchedules(db: Queryable): Promise<ScheduleFrame[]> {
  return select(
    db,
    `SELECT name, topic, cron, paused, ${msUntil('"nextRunAt"')} AS "inMs" FROM (${jobsSql(NAMES)}) j ORDER BY name`,
  );
}

/** The ids of the topics whose log an open transaction has written to. */
export async function topicsBeingWritten(db: Queryable): Promise<number[]> {
  const rows = await select<{ id: number }>(
    db,
    `SELECT id FROM ${NAMES.topic} t WHERE CASE WHEN NOT destroying THEN ${isProducing} END`,
  );
  return rows.map(({ id }) => id);
}
