import { groupLog, idsIn, leasedIds, listedTypes, readUpTo } from "../fragments.ts";
import type { TopicShape } from "../topic-shape.ts";

/**
 * SQL for what the group with the cursor `c` has left to do: a row of `name`, `version`, `unread`, `unresolved` and
 * `dead` for each type that it declares or has rows of. It reads the part of the log that the group has not reached.
 */
export function backlogSql(topic: TopicShape): string {
  const { names: n } = topic;
  // Subqueries that use the group stay outside the UNION ALL. Inside it, Postgres 15 would run such a subquery for
  // the first group only, and give its result to all the others.
  return `
    SELECT name, version, count(*) FILTER (WHERE kind = 'unread') AS unread,
      count(*) FILTER (WHERE kind = 'unresolved') AS unresolved, count(*) FILTER (WHERE kind = 'dead') AS dead
    FROM (SELECT ${leasedIds(n, "c")} AS leased OFFSET 0) own,
      LATERAL (SELECT ${idsIn("own.leased")} AS ids OFFSET 0) leased,
      LATERAL (
        SELECT *, 'declared' AS kind FROM (${listedTypes("c")}) listed
        UNION ALL
        SELECT m.name, m.schema_version, 'unread' FROM ${groupLog(n)} m WHERE m.id > ${
    readUpTo("c")
  } AND wanted AND is_unread
        UNION ALL
        SELECT m.name, m.schema_version, 'unresolved' FROM ${groupLog(n)} m
        WHERE m.deliver_at >= c.next_due_at AND m.id <= c.claimed AND is_pending
        UNION ALL
        SELECT m.name, m.schema_version, 'unresolved' FROM ${n.messageLog} m WHERE m.id = ANY (leased.ids)
        UNION ALL
        SELECT d.name, d.schema_version, CASE d.state WHEN 'dead' THEN 'dead' ELSE 'unresolved' END FROM ${n.delivery} d
        WHERE d.group_id = c.group_id AND NOT d.message_id <@ own.leased OFFSET 0) message
    GROUP BY name, version`;
}
