/** SQL for what keeps an expired row in the log. Arguments are SQL expressions, and a range is (after, upTo]. */
import { cursors, idsIn, readUpTo } from "../../postgres/fragments.ts";
import type { TopicNames } from "../../postgres/names.ts";
import { millis } from "../../postgres/sql.ts";
import type { ChoreTopic } from "../chores/chore.ts";

/** Rows that were created up to this time have expired. */
export function cutoffSql({ names: n, retention }: ChoreTopic): string {
  return `(${n.now} - ${millis(`${retention}`)})`;
}

/** The highest id that every group has reached. With no group, or with `dropUnsettled`, that is any id. */
export function reachedSql(topic: ChoreTopic): string {
  const any = `${Number.MAX_SAFE_INTEGER}::bigint`;
  return topic.dropUnsettled ? any : `(SELECT coalesce(min(${readUpTo("c")}), ${any}) FROM ${cursors(topic)} c)`;
}

/** The `delivery` rows `d` in the range. It follows `FROM`, and lists the groups so that the primary key is used. */
export function deliveriesIn({ id, names: n }: ChoreTopic, after: string, upTo: string): string {
  return `${n.delivery} d WHERE d.group_id = ANY (ARRAY(SELECT id FROM ${n.consumerGroup} WHERE topic_id = ${id}))
    AND d.message_id > ${after} AND d.message_id <= ${upTo}`;
}

/** The ids in the range that have a `delivery` row, as an `int8multirange`. */
export function deliveryIdsSql(topic: ChoreTopic, after: string, upTo: string): string {
  return `(SELECT coalesce(range_agg(int8range(d.message_id, d.message_id + 1)), '{}') FROM ${
    deliveriesIn(topic, after, upTo)
  })`;
}

/** The ids that leases keep, as an `int8multirange`. Even `dropUnsettled` keeps those of a lease that has not expired. */
export function leasedSql(topic: ChoreTopic): string {
  const { names: n, dropUnsettled } = topic;
  return `(SELECT coalesce(range_agg(l.message_ids), '{}') FROM ${cursors(topic)} c, LATERAL (
    SELECT message_ids FROM ${n.lease} WHERE group_id = c.group_id AND token = ANY (c.leases)
      ${dropUnsettled ? `AND expires_at > ${n.now}` : ""} OFFSET 0) l)`;
}

/** Whether the row `m` is kept for its delay: its retention counts from when it falls due, or a group has yet to take it. */
export function isAwaitedSql(topic: ChoreTopic): string {
  const awaited = topic.dropUnsettled ? "NULL" : `(SELECT min(next_due_at) FROM ${cursors(topic)} c)`;
  return `${!topic.compacted} AND m.deliver_at > m.created_at AND m.cancelled IS NULL
    AND m.deliver_at >= (SELECT least(${cutoffSql(topic)} + interval '1 us', ${awaited}))`;
}

/**
 * The ids in the range that are kept by a lease, a delay or a `delivery` row, as an `int8multirange`. Given the
 * `partition` that has just this range, the planner cannot prefer to read all its rows by id.
 */
export function pinnedSql(topic: ChoreTopic, after: string, upTo: string, partition?: string): string {
  const rows = partition ?? `(SELECT * FROM ${topic.names.messageLog} WHERE id > ${after} AND id <= ${upTo})`;
  return `(${leasedSql(topic)} * int8multirange(int8range(${after}, ${upTo}, '(]'))
    + (SELECT coalesce(range_agg(int8range(id, id + 1)), '{}') FROM ${rows} m WHERE ${isAwaitedSql(topic)})
    ${topic.dropUnsettled ? "" : `+ ${deliveryIdsSql(topic, after, upTo)}`})`;
}

/** Whether the key of the head or log row `of` has a row of an older version, from which a bridge could bring it back. */
export function hasOlderVersion({ names: n }: ChoreTopic, of: string): string {
  return `((SELECT true FROM ${n.messageLog} o
    WHERE o.key = ${of}.key AND o.schema_version < ${of}.schema_version LIMIT 1) IS NOT NULL)`;
}

/** How many rows in the range stay for their histories alone: those that go on beyond it, or have a pinned message. */
function historyRowsSql({ names: n }: ChoreTopic, after: string, upTo: string): string {
  return `(SELECT count(*) FROM ${n.messageLog} m, LATERAL (
      SELECT head_id FROM ${n.compactionHead} WHERE key = m.key AND first_id <= m.id LIMIT 1) h
    WHERE m.id > ${after} AND m.id <= ${upTo} AND NOT m.id <@ pinned.ids
      AND (h.head_id > ${upTo} OR m.key IN (${keysOfSql(n, "pinned.ids")})))`;
}

/** The keys of the messages in an `int8multirange`. */
export function keysOfSql(n: TopicNames, ids: string): string {
  return `SELECT (SELECT key FROM ${n.messageLog} WHERE id = chosen) FROM unnest(${idsIn(ids)}) chosen`;
}

/**
 * How many rows in the range have to stay, however old they are. Each counts once, or a head that is leased would hide
 * that another row has been released.
 */
export function keptCountSql(topic: ChoreTopic, after: string, upTo: string): string {
  const heads = `(SELECT count(*) FROM ${topic.names.compactionHead} h WHERE h.head_id <= ${upTo}
    AND NOT h.head_id <@ pinned.ids AND (NOT h.tombstone OR ${hasOlderVersion(topic, "h")}))`;
  const others = topic.compacted ? heads : topic.indexKeys ? historyRowsSql(topic, after, upTo) : "0";
  return `(SELECT ${topic.names.schema}.count_ids(pinned.ids) + ${others}
    FROM (SELECT ${pinnedSql(topic, after, upTo)} AS ids OFFSET 0) pinned)`;
}

/** The topic's row, provided that its retention settings still equal those in `topic`. It follows `FROM`. */
export function unchangedTopic({ names: n, id, retention, dropUnsettled }: ChoreTopic): string {
  return `${n.topic} WHERE id = ${id} AND NOT destroying AND retention_ms = ${retention}
    AND drop_unsettled = ${dropUnsettled}`;
}
