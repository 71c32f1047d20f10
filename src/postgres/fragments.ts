/** SQL that several of the library's queries share. Arguments are SQL expressions. */
import { LIMITS } from "../model/limits.ts";
import type { TopicNames } from "./names.ts";
import { literal } from "./sql.ts";
import type { TopicShape } from "./topic-shape.ts";

/** The ids in an `int8multirange`, as an array in ascending order. */
export function idsIn(ranges: string): string {
  return `ARRAY(SELECT generate_series(lower(span), upper(span) - 1) FROM unnest(${ranges}) span)`;
}

/** The topic's cursors, found without walking over their dead versions. It follows `FROM`, and needs an alias. */
export function cursors({ id, names: n }: TopicShape): string {
  return `(SELECT c.* FROM ${n.consumerGroup} g, LATERAL (
    SELECT * FROM ${n.cursor} WHERE group_id = g.id ORDER BY epoch DESC LIMIT 1) c WHERE g.topic_id = ${id})`;
}

/** The ids that the leases of the group with that cursor hold, as an `int8multirange`. */
export function leasedIds(n: TopicNames, cursor: string): string {
  return `(SELECT coalesce(range_agg(l.message_ids), '{}') FROM ${n.lease} l
    WHERE l.group_id = ${cursor}.group_id AND l.token = ANY (${cursor}.leases))`;
}

/** As `leasedIds`, given the group's id. */
export function leasedIdsOf(n: TopicNames, group: string): string {
  return `(SELECT ${
    leasedIds(n, "own")
  } FROM ${n.cursor} own WHERE own.group_id = ${group} ORDER BY epoch DESC LIMIT 1)`;
}

/**
 * The log as the group with the cursor `c` sees it. `wanted` is whether it receives a row, and `is_pending` whether the
 * row is a delayed one that it has yet to take. `is_unread` is whether the row's lane has yet to pass it. It follows `FROM`.
 */
export function groupLog(n: TopicNames, regex = "c.regex"): string {
  return `${n.groupLog}(c.versions, c.types, ${regex}, c.group_id, c.delay_floor, c.delay_at, c.delay_id,
    c.claimed, c.high_passed, c.low_from, ${literal(n.messageLog)})`;
}

/** The highest id up to which the group with that cursor has read every lane. */
export function readUpTo(cursor: string): string {
  return `least(${cursor}.claimed, ${cursor}.low_from - 1)`;
}

/** Whether the group with the cursor `c` lists the type of the row `s` of `skipped`. */
export function listsSkipped(n: TopicNames): string {
  return `${n.schema}.lists(c.versions, c.types, nullif(s.name, ''), s.schema_version)`;
}

/** The `pid` of each open transaction that the group with the cursor `c` waits for at a gap. It follows `FROM`. */
export function gapHolders({ id, names: n }: TopicShape): string {
  return `${n.schema}.open_producers(${id}, c.gap_holders)`;
}

/** The `name` and `version` of each type that the row `of`, a cursor or a past declaration, lists by itself. */
export function listedTypes(of: string): string {
  return `SELECT NULL COLLATE "C" AS name, unnest(${of}.versions) AS version
    UNION ALL SELECT key, jsonb_array_elements(value)::bigint FROM jsonb_each(nullif(${of}.types, '"any"'))`;
}

/** SQL for the `MessageTuple` of the log row `m`. The payload is concatenated as text, and never parsed. */
export function messageTupleSql(attempt = "1", deliverAt = "NULL::timestamptz"): string {
  return `concat('[', m.id, ',', m.schema_version, ',', (date_part('epoch', m.created_at) * 1000)::bigint, ',', m.payload,
    CASE WHEN m.compaction_rank <> 0 OR ${attempt} <> 1
        OR num_nonnulls(m.routing_key, m.headers, m.name, m.tenant, m.cancelled, ${deliverAt}, m.priority, m.expires_at) > 0
      THEN concat(',', coalesce(to_json(m.key), 'null'), ',', ${attempt}, ',', m.compaction_rank, ',',
        coalesce(to_json(m.routing_key), 'null'), ',', coalesce(m.headers, 'null'), ',', coalesce(to_json(m.name), 'null'),
        ',', coalesce(to_json(m.tenant), 'null'), ',' || (m.cancelled IS TRUE),
        ',', coalesce((date_part('epoch', ${deliverAt}) * 1000)::bigint::text, 'null'), ',', coalesce(m.priority, 0),
        ',' || (date_part('epoch', m.expires_at) * 1000)::bigint, ']')
      WHEN m.key IS NOT NULL THEN concat(',', to_json(m.key), ']') ELSE ']' END)`;
}

/** SQL for the rows `m` of a page in id order, truncated where their payloads exceed the byte limit. */
export function boundedPage(rowsSql: string, order = "id", maxBytes: number = LIMITS.pageBytes): string {
  return `(SELECT * FROM (
      SELECT *, sum(bytes) OVER (ORDER BY ${order} ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before FROM (${rowsSql}) page
    ) page WHERE bytes_before < ${maxBytes}) m ORDER BY ${order}`;
}
