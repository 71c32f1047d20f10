/** Reads pgtopic's tables into a frame. docs/architecture.md explains them. */
import type { Queryable } from "pgtopic";
import type { GroupFrame, Mark, Row, TopicFrame } from "../picture/frame.ts";

export const SCHEMA = "pgtopic";

const MAX_ROWS = 40;

export async function selectJson<Result>(db: Queryable, sql: string): Promise<Result[]> {
  const { rows } = await db.query<{ json: string }>(`SELECT to_json(r)::text AS json FROM (${sql}) r`);
  return rows.map(({ json }) => JSON.parse(json));
}

export async function readTopics(db: Queryable, before: readonly TopicFrame[]): Promise<TopicFrame[]> {
  const topics = await selectJson<TopicFrame>(
    db,
    `SELECT id, name, compacted, partition_size AS "partitionSize", retention_ms AS "retentionMs",
       ARRAY(SELECT json_build_object('name', l.name, 'by', declared_by, 'retentionMs', l.retention_ms)
             FROM ${SCHEMA}.topic_log l WHERE topic_id = t.id ORDER BY l.id) AS history
     FROM ${SCHEMA}.topic t WHERE NOT destroying ORDER BY id`,
  );
  const written = await topicsBeingWritten(db);
  for (const topic of topics) {
    const earlier = before.find(({ id }) => id === topic.id);
    topic.rows = await readRows(db, topic.id, earlier?.rows ?? []);
    const [hidden] = await selectJson<{ count: number }>(
      db,
      `SELECT count(*) FROM ${SCHEMA}.message_log_${topic.id} WHERE id < ${topic.rows[0]?.id ?? 0}`,
    );
    topic.earlierRows = hidden!.count;
    topic.producing = written.includes(topic.id);
    topic.groups = await readGroups(db, topic, earlier?.groups ?? []);
  }
  return topics;
}

async function readRows(db: Queryable, topicId: number, before: readonly Row[]): Promise<Row[]> {
  const rows = await selectJson<Row>(
    db,
    `SELECT id, name, schema_version AS version, compaction_rank AS rank, key, routing_key AS "routingKey",
       tenant, cancelled IS TRUE AS cancelled, CASE priority WHEN 1 THEN 'high' WHEN -1 THEN 'low' END AS priority,
       left(payload::text, 200) AS payload,
       (SELECT head_id FROM ${SCHEMA}.compaction_head_${topicId} h WHERE h.key = m.key) AS head
     FROM ${SCHEMA}.message_log_${topicId} m ORDER BY id DESC LIMIT ${MAX_ROWS}`,
  );
  const removed = before.filter((old) => !rows.some(({ id }) => id === old.id))
    .map((old) => ({ ...old, removed: true }));
  // Rows that have only scrolled out of the query's reach come first, and are cut off here.
  return [...rows, ...removed].sort((a, b) => a.id - b.id).slice(-MAX_ROWS);
}

async function readGroups(db: Queryable, topic: TopicFrame, before: readonly GroupFrame[]): Promise<GroupFrame[]> {
  const own = (table: string): string => `${SCHEMA}.${table}_${topic.id}`;
  const log = `${own("group_log")}(c.versions, c.types, c.regex, c.group_id, c.delay_floor, c.delay_at, c.delay_id,
    c.claimed, c.high_passed, c.low_from)`;
  type Seen = { id: number; open: Mark | null; skip: Mark | null };
  const groups = await selectJson<Omit<GroupFrame, "marks"> & { seen: Seen[] }>(
    db,
    `SELECT g.id, g.name, c.claimed, c.paused,
       least(c.committed, c.low_from - 1, (SELECT min(id) - 1 FROM ${log} WHERE is_pending)) AS committed,
       CASE WHEN c.types IS DISTINCT FROM '"any"' THEN ARRAY(
         SELECT listed FROM (
           SELECT NULL AS name, unnest(c.versions) AS version
           UNION ALL SELECT key, jsonb_array_elements(value)::bigint FROM jsonb_each(c.types)) listed) END AS types,
       coalesce(c.gap_id > c.claimed, false) AS "atGap",
       ARRAY(SELECT pattern FROM ${own("binding")} WHERE group_id = g.id ORDER BY 1) AS bindings,
       ARRAY(
         SELECT json_build_object('id', m.id,
           'open', coalesce(
             CASE WHEN m.cancelled OR EXISTS (
               SELECT FROM ${
      own("outcome")
    } WHERE message_id = m.id AND group_id = g.id AND kind = 'cancelled') THEN 'cancelled' END,
             (SELECT CASE WHEN expires_at > ${SCHEMA}.now() THEN 'leased' ELSE 'expired' END FROM ${own("lease")}
              WHERE group_id = g.id AND m.id <@ message_ids LIMIT 1),
             (SELECT CASE WHEN state IN ('dead', 'waiting') THEN state WHEN state = 'ready' AND queue = 'tenant' THEN 'limited'
                WHEN due_at <= ${SCHEMA}.now() THEN 'due' WHEN state = 'delayed' THEN state ELSE 'retry' END
              FROM ${own("delivery")} WHERE group_id = g.id AND message_id = m.id),
             (SELECT 'stale' FROM ${own("expired")} WHERE group_id = g.id AND m.id <@ ids),
             CASE WHEN is_pending OR is_unread THEN CASE WHEN deliver_at > ${SCHEMA}.now() THEN 'delayed' ELSE 'due' END END),
           'skip', CASE WHEN NOT listed THEN 'other-version' WHEN NOT bound THEN 'unbound' WHEN NOT is_current THEN 'superseded' END)
         FROM ${log} m WHERE m.id >= ${topic.rows[0]?.id ?? 0} AND (m.id <= c.claimed OR NOT is_unread)) AS seen
     FROM ${own("cursor")} c JOIN ${SCHEMA}.consumer_group g ON g.id = c.group_id ORDER BY g.id`,
  );
  return groups.map(({ seen, ...group }) => {
    const earlier = before.find(({ id }) => id === group.id)?.marks ?? {};
    const removed = topic.rows.filter((row) => row.removed && row.id <= group.claimed && earlier[row.id]);
    const marks = [...removed.map(({ id }): Seen => ({ id, open: null, skip: null })), ...seen]
      .map(({ id, open, skip }) => [id, open ?? settledMark(earlier[id], skip)]);
    return { ...group, marks: Object.fromEntries(marks) };
  });
}

/** Success and skipping leave no row in the database, so only the frame before can tell them apart. */
function settledMark(earlier: Mark | undefined, skip: Mark | null): Mark {
  switch (earlier) {
    case "leased":
    case "expired":
      return "done";
    case "dead":
      return "discarded";
    case undefined:
    case "due":
    case "retry":
    case "delayed":
    case "waiting":
    case "limited":
      return skip ?? "passed";
    default:
      return earlier;
  }
}

/** The ids of the topics whose log an open transaction has written to. */
export async function topicsBeingWritten(db: Queryable): Promise<number[]> {
  const rows = await selectJson<{ id: number }>(
    db,
    `SELECT t.id FROM ${SCHEMA}.topic t JOIN pg_locks l ON l.relation = to_regclass('${SCHEMA}.message_log_' || t.id)
     WHERE l.mode = 'RowExclusiveLock' AND l.granted`,
  );
  return rows.map(({ id }) => id);
}
