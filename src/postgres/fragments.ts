/** SQL that several of the library's queries share. Arguments are SQL expressions. */
import { LIMITS } from "../model/limits.ts";
import type { TopicNames } from "./names.ts";
import type { TopicShape } from "./topic-shape.ts";

/** The ids in an `int8multirange`, as an array in ascending order. */
export function idsIn(ranges: string): string {
  return `ARRAY(SELECT generate_series(lower(span), upper(span) - 1) FROM unnest(${ranges}) span)`;
}

/** How many ids an `int8multirange` holds. */
export function countOf(ranges: string): string {
  return `(SELECT coalesce(sum(upper(span) - lower(span)), 0) FROM unnest(${ranges}) span)`;
}

/**
 * A condition for the group's delivery rows whose ids a query gives. Each is found by the whole primary key: given a
 * list of ids, a planner with stale statistics may read the group's every row and compare it with the list.
 */
export function deliveryRowsOf(n: TopicNames, group: string, idsQuery: string): string {
  return `ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM ${n.delivery} WHERE group_id = ${group} AND message_id = chosen.id)
    FROM (${idsQuery}) chosen (id) WHERE chosen.id IS NOT NULL))`;
}

/** The ids that the group's leases hold, as an `int8multirange`. */
export function leasedIds(n: TopicNames, group: string): string {
  return `(SELECT coalesce(range_agg(l.ids), '{}') FROM ${n.lease} l WHERE l.group_id = ${group})`;
}

/** The group's bindings as one regular expression, or null when it has none. */
export function bindingRegex(n: TopicNames, group: string): string {
  return `(SELECT '^(?:' || string_agg(b.regex, '|') || ')$' FROM ${n.binding} b WHERE b.group_id = ${group})`;
}

/** Whether the log row `m` is its key's winner. On a topic that is not compacted, every row is. */
export function isWinner({ names: n, compacted }: TopicShape): string {
  return compacted ? `m.id = (SELECT h.head_id FROM ${n.compactionHead} h WHERE h.key = m.key)` : "true";
}

/** Whether the group with the cursor `c` lists the type of the row `of`. */
export function isListed(n: TopicNames, of: string, name = `${of}.name`): string {
  return `${n.schema}.lists_r2(c.versions, c.types, ${name}, ${of}.schema_version)`;
}

/** Whether the log row `m` matches the bindings. Their regex expects a dot before each word. */
export function isBound(regex: string): string {
  return `(${regex} IS NULL OR coalesce('.' || m.routing_key, '') ~ ${regex})`;
}

/** Whether a group with these bindings receives the log row `m`, if it lists its type. */
export function isEligible(topic: TopicShape, regex: string): string {
  return `m.cancelled IS NULL AND ${isBound(regex)} AND ${isWinner(topic)}`;
}

/** Whether the group with the cursor `c` receives the log row `m`. */
export function isWanted(topic: TopicShape, regex: string): string {
  return `${isListed(topic.names, "m")} AND ${isEligible(topic, regex)}`;
}

/** The `name` and `version` of each type that the row `of`, a cursor or a past declaration, lists by itself. */
export function listedTypes(of: string): string {
  return `SELECT NULL COLLATE "C" AS name, unnest(${of}.versions) AS version
    UNION ALL SELECT key, jsonb_array_elements(value)::bigint FROM jsonb_each(nullif(${of}.types, '"any"'))`;
}

/**
 * The locks `held` of the transactions that may still add to this topic's log. It follows `FROM`. A producer takes
 * this lock before it draws ids and keeps it to its end, so an id that is missing while none is held stays missing.
 */
export function producerLocks(n: TopicNames): string {
  return `pg_catalog.pg_locks held WHERE held.locktype = 'relation' AND held.mode = 'RowExclusiveLock' AND held.granted
    AND held.relation = '${n.messageLog}'::regclass
    AND held.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())`;
}

/** As `producerLocks`, for those among `holders` only. Preparing renames a transaction, so a prepared one always counts. */
export function gapLocks(n: TopicNames, holders: string): string {
  return `${producerLocks(n)} AND (held.pid IS NULL OR held.virtualtransaction = ANY (${holders}))`;
}

/** SQL for the `MessageTuple` of the log row `m`. The payload is concatenated as text, and never parsed. */
export function messageTupleSql(attempt = "1"): string {
  return `concat('[', m.id, ',', m.schema_version, ',', (date_part('epoch', m.created_at) * 1000)::bigint, ',', m.payload,
    CASE WHEN m.compaction_rank <> 0 OR ${attempt} <> 1
        OR num_nonnulls(m.routing_key, m.headers, m.name, m.tenant, m.cancelled) > 0
      THEN concat(',', coalesce(to_json(m.key), 'null'), ',', ${attempt}, ',', m.compaction_rank, ',',
        coalesce(to_json(m.routing_key), 'null'), ',', coalesce(m.headers, 'null'), ',', coalesce(to_json(m.name), 'null'),
        ',', coalesce(to_json(m.tenant), 'null'), ',' || m.cancelled, ']')
      WHEN m.key IS NOT NULL THEN concat(',', to_json(m.key), ']') ELSE ']' END)`;
}

/** SQL for the rows `m` of a page in id order, truncated where their payloads exceed the byte limit. */
export function boundedPage(rowsSql: string, order = "id", maxBytes: number = LIMITS.pageBytes): string {
  return `(SELECT * FROM (
      SELECT *, sum(bytes) OVER (ORDER BY ${order} ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before FROM (${rowsSql}) page
    ) page WHERE bytes_before < ${maxBytes}) m ORDER BY ${order}`;
}
