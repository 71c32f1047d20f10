/** Metrics for each topic and group. They come from cursors, `delivery` rows and look-ups by id, never from a scan. */
import * as v from "valibot";
import { type Group, selectGroups } from "../groups/list.ts";
import { check } from "../model/check.ts";
import type { Queryable } from "../model/database.ts";
import { hasCode } from "../model/errors.ts";
import type { Context } from "../postgres/context.ts";
import { leasedIds } from "../postgres/fragments.ts";
import { listTopics } from "../postgres/lookup.ts";
import { selectLog } from "../postgres/read-log.ts";
import { withRetry } from "../postgres/retry.ts";
import { select } from "../postgres/sql.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { options } from "../util/checks.ts";
import { toPrometheus } from "./prometheus.ts";
import type { GroupMetrics, MetricsSnapshot, StreamMetrics, TopicMetrics } from "./snapshot.ts";

export interface MetricsOptions {
  /** Only these topics, and no figure for the whole system. Unknown names are ignored. */
  topics?: readonly string[];
}

export interface Metrics {
  get(options?: MetricsOptions): Promise<MetricsSnapshot>;
  /** The same in Prometheus's text format, version 0.0.4. */
  prometheus(options?: MetricsOptions): Promise<string>;
}

/** Each takes a connection, and a scrape must leave most of a default pool to the application. */
const TOPICS_AT_ONCE = 3;

export function createMetrics(context: Context): Metrics {
  return {
    get: (given) => measure(context, given),
    prometheus: async (given) => toPrometheus(await measure(context, given)),
  };
}

function ageSql(context: Context, time: string): string {
  return `round(1000 * date_part('epoch', ${context.names.now} - ${time}))`;
}

async function measure(context: Context, given: MetricsOptions = {}): Promise<MetricsSnapshot> {
  const names = v.array(v.string("must be a topic's name"), "must be an array of topic names");
  const only = check(options({ topics: v.optional(names) }), given, "metrics options").topics;
  const wanted = (await listTopics(context)).filter(({ name }) => only?.includes(name) ?? true);
  const topics: TopicMetrics[] = [];
  for (let at = 0; at < wanted.length; at += TOPICS_AT_ONCE) {
    const measured = wanted.slice(at, at + TOPICS_AT_ONCE).map(({ name }) =>
      withTopic(context, name, (topic) => withRetry(context, (db) => measureTopic(context, db, topic))).catch(
        (error) => {
          // It has been destroyed or renamed since it was listed.
          if (hasCode(error, "TOPIC_NOT_FOUND")) return [];
          throw error;
        },
      )
    );
    topics.push(...(await Promise.all(measured)).flat());
  }
  const [row] = await withRetry(
    context,
    (db) =>
      select<
        { now: string; lastRunAge: number | null; failing: number; streams: (StreamMetrics & { topic: string })[] }
      >(
        db,
        `SELECT ${context.names.now} AS now, count(error) AS failing,
         ${ageSql(context, "max(last_run_at) FILTER (WHERE kind = 'upkeep')")} AS "lastRunAge",
         ARRAY(SELECT received FROM (
           SELECT t.name AS topic, stream AS name, array_agg(partition ORDER BY partition) AS partitions, sum(pending) AS lag,
             greatest(${ageSql(context, "min(updated_at)")}, 0) AS age
           FROM ${context.names.streamPosition} JOIN ${context.names.topic} t ON t.id = topic_id
           WHERE state NOT IN ('awaiting', 'moved') GROUP BY 1, 2 ORDER BY 1, 2) received) AS streams
       FROM ${context.names.worker}`,
      ),
  );
  const { now, streams, ...upkeep } = row!;
  for (const { topic: name, ...stream } of streams) {
    const topic = topics.find((each) => each.name === name);
    if (topic) (topic.streams ??= []).push(stream);
  }
  return { now: new Date(now), topics, ...only ? {} : { upkeep } };
}

async function measureTopic(context: Context, db: Queryable, topic: ResolvedTopic): Promise<TopicMetrics> {
  const { names: n } = topic;
  const firstPendingDelivery = `(SELECT d.message_id FROM ${n.delivery} d
    WHERE d.group_id = c.group_id AND d.message_id > c.committed AND d.state <> 'dead'
      AND (d.state <> 'delayed' OR d.due_at <= ${n.now}) ORDER BY d.message_id LIMIT 1)`;
  const dueSince = (id: string): string =>
    `(SELECT greatest(created_at, deliver_at) FROM ${n.messageLog} WHERE id = ${id})`;
  const oldest = `least(${dueSince(firstPendingDelivery)}, ${dueSince(`lower(${leasedIds(n, "c")})`)},
    ${dueSince("c.low_from")},
    c.next_due_at, (SELECT greatest(created_at, deliver_at) FROM ${n.messageLog} WHERE id > c.claimed ORDER BY id LIMIT 1))`;
  type Figures = Omit<GroupMetrics, keyof Group>;
  const [row] = await selectLog<
    Omit<TopicMetrics, "name" | "groups"> & { figures: (Figures & { name: string })[] }
  >(
    db,
    topic,
    `SELECT coalesce(sum(pg_total_relation_size(inhrelid)), 0)
         + (SELECT sum(pg_total_relation_size(name::regclass)) FROM unnest($1::text[]) name) AS bytes,
       count(*) AS partitions,
       (SELECT min(id) FROM ${n.messageLog}) AS "firstId", (SELECT max(id) FROM ${n.messageLog}) AS "lastId",
       ARRAY(SELECT figures FROM (
         SELECT g.name, greatest(${ageSql(context, oldest)}, 0) AS "oldestUnsettledAge",
           ${n.schema}.count_ids(${leasedIds(n, "c")}) AS "inFlight",
           (SELECT count(*) FROM ${n.outcome} WHERE group_id = g.id AND expires_at IS NULL AND kind = 'cancelled') AS cancelled,
           (SELECT count(*) FROM ${n.workerInstance} i JOIN ${n.worker} w ON w.id = i.worker_id
            WHERE w.group_id = g.id AND i.waiting_for IS NULL AND i.expires_at > ${n.now}) AS consumers
         FROM ${n.cursor} c JOIN ${n.consumerGroup} g ON g.id = c.group_id WHERE g.topic_id = ${topic.id}
       ) figures) AS figures
     FROM pg_catalog.pg_inherits WHERE inhparent = '${n.messageLog}'::regclass`,
    [n.tables],
  );
  const { figures, ...ofTopic } = row!;
  const groups = (figures.length === 0 ? [] : await selectGroups(db, topic)).flatMap((group) =>
    figures.filter(({ name }) => name === group.name).map((more) => ({ ...group, ...more }))
  );
  return { name: topic.name, ...ofTopic, groups };
}
