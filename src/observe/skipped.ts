/** What a group has skipped for its type and could still get. Its `skipped` figure, a counter, never falls. */
import { checkName } from "../model/check.ts";
import type { Context } from "../postgres/context.ts";
import { groupLog } from "../postgres/fragments.ts";
import { selectLog } from "../postgres/read-log.ts";
import { requireCursor } from "../postgres/store/cursor.ts";
import { inspectTopic } from "./warnings.ts";

/** The dashboard polls this, so all types together read no more of the log. Each starts at its newest message. */
const MAX_ROWS = 20_000;

/** If it is `partial`, there may be more. */
export function countSkipped(
  context: Context,
  topicName: string,
  group: string,
): Promise<{ count: number; partial: boolean }> {
  checkName(group, "group");
  return inspectTopic(context, topicName, async (db, topic) => {
    const { names: n } = topic;
    const { groupId } = await requireCursor(db, topic, group, { lock: false });
    const [row] = await selectLog<{ count: number; partial: boolean }>(
      db,
      topic,
      `SELECT coalesce(sum(found), 0) AS count, coalesce(bool_or(seen = share), false) AS partial
       FROM (SELECT *, ${MAX_ROWS} / count(*) OVER () AS share FROM ${n.skipped} WHERE group_id = $1::bigint) s
         JOIN ${n.cursor} c USING (group_id), LATERAL (
           SELECT count(*) AS seen, count(*) FILTER (WHERE m.id <@ s.ids AND m.eligible
             AND (coalesce(m.name, ''), m.schema_version) = (s.name, s.schema_version)) AS found
           FROM (SELECT * FROM ${
        groupLog(n)
      } WHERE id >= lower(s.ids) AND id < upper(s.ids) ORDER BY id DESC LIMIT share) m) counted`,
      [groupId],
    );
    return row!;
  });
}
