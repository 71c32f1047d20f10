/** SQL for what keeps an expired row in the log. Arguments are SQL expressions, and a range is (after, upTo]. */
import { cursors } from "../../postgres/fragments.ts";
import { millis } from "../../postgres/sql.ts";
import type { ChoreTopic } from "../chores/chore.ts";

/** Rows that were created up to this time have expired. */
export function cutoffSql({ names: n, retention }: ChoreTopic): string {
  return `(${n.now} - ${millis(`${retention}`)})`;
}

/** The highest id that every group has reached. With no group, or with `dropUnsettled`, that is any id. */
export function reachedSql({ names: n, dropUnsettled }: ChoreTopic): string {
  const any = `${Number.MAX_SAFE_INTEGER}::bigint`;
  return dropUnsettled ? any : `(SELECT coalesce(min(claimed), ${any}) FROM ${n.cursor})`;
}

/** The `delivery` rows `d` in the range. It follows `FROM`, and lists the groups so that the primary key is used. */
export function deliveriesIn({ names: n }: ChoreTopic, after: string, upTo: string): string {
  return `${n.delivery} d WHERE d.group_id = ANY (ARRAY(SELECT group_id FROM ${n.cursor}))
    AND d.message_id > ${after} AND d.message_id <= ${upTo}`;
}

/**
 * The ids in the range that a group has reached and still needs, as an `int8multirange`: those in a lease or with a
 * `delivery` row. Even `dropUnsettled` keeps a message whose lease has not expired. Retention of a delayed
 * message counts from when it falls due.
 */
export function pinnedSql(topic: ChoreTopic, after: string, upTo: string): string {
  const { names: n, dropUnsettled } = topic;
  const leased = `(SELECT coalesce(range_agg(message_ids), '{}') * int8multirange(int8range(${after}, ${upTo}, '(]'))
    FROM ${n.lease} ${dropUnsettled ? `WHERE expires_at > ${n.now}` : ""})`;
  const awaited = dropUnsettled ? "NULL" : `(SELECT min(next_due_at) FROM ${cursors(topic)} c)`;
  const delayed = `(SELECT coalesce(range_agg(int8range(id, id + 1)), '{}') FROM ${n.messageLog}
    WHERE id > ${after} AND id <= ${upTo} AND ${!topic.compacted} AND deliver_at > created_at AND cancelled IS NULL
      AND deliver_at >= (SELECT least(${cutoffSql(topic)} + interval '1 us', ${awaited})))`;
  if (dropUnsettled) return `(${leased} + ${delayed})`;
  return `(SELECT coalesce(range_agg(int8range(d.message_id, d.message_id + 1)), '{}') + ${leased} + ${delayed}
    FROM ${deliveriesIn(topic, after, upTo)})`;
}

/** Whether the key of the head or log row `of` has a row of an older version, from which a bridge could bring it back. */
export function hasOlderVersion({ names: n }: ChoreTopic, of: string): string {
  return `((SELECT true FROM ${n.messageLog} o
    WHERE o.key = ${of}.key AND o.schema_version < ${of}.schema_version LIMIT 1) IS NOT NULL)`;
}

/**
 * How many rows up to `upTo` have to stay, however old they are. Each counts once, or a head that is leased would hide
 * that another row has been released.
 */
export function keptCountSql(topic: ChoreTopic, upTo: string): string {
  const heads = `(SELECT count(*) FROM ${topic.names.compactionHead} h WHERE h.head_id <= ${upTo}
    AND NOT h.head_id <@ pinned.ids AND (NOT h.tombstone OR ${hasOlderVersion(topic, "h")}))`;
  return `(SELECT ${topic.names.schema}.count_ids(pinned.ids) + ${topic.compacted ? heads : "0"}
    FROM (SELECT ${pinnedSql(topic, "0", upTo)} AS ids OFFSET 0) pinned)`;
}

/** The topic's row, provided that its retention settings still equal those in `topic`. It follows `FROM`. */
export function unchangedTopic({ names: n, id, retention, dropUnsettled }: ChoreTopic): string {
  return `${n.topic} WHERE id = ${id} AND NOT destroying AND retention_ms = ${retention}
    AND drop_unsettled = ${dropUnsettled}`;
}
