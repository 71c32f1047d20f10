import type { Queryable } from "../model/database.ts";
import type { GroupLimits } from "../model/group-limits.ts";
import type { TypeId } from "../model/message-type.ts";
import type { Context } from "../postgres/context.ts";
import { cursors, leasedIds } from "../postgres/fragments.ts";
import { selectLog } from "../postgres/read-log.ts";
import { withRetry } from "../postgres/retry.ts";
import { fromStoredTypes, type StoredTypes } from "../postgres/store/declaration.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { toWaiting, type Waiting, type WaitState, waitStateSql } from "./waiting.ts";

export interface Group extends Waiting {
  name: string;
  /** The versions that it lists with no name. */
  versions: number[];
  /** All that it lists, or `"any"` for `AnyMessage`. */
  types: TypeId[] | "any";
  /** `["#"]` for a group that receives every routing key. */
  bindings: string[];
  /** Every id up to this one has been leased, set aside, skipped, or left until it is due or its priority's turn comes. */
  claimed: number;
  /** Every id up to this one is settled. */
  committed: number;
  /** What is due: the ids not yet reached, whatever their version or routing key, and the messages leased or waiting. */
  lag: number;
  /** The rows that the cursor skipped: of other types, matching no binding, superseded or cancelled. */
  skipped: number;
  /** The messages that expired before the group started them, or before their next attempt. */
  expired: number;
  /** The messages that have failed and will run again. */
  retrying: number;
  /** The messages whose delay has not ended. They are not in `lag`. Beyond 10,000 it may be an estimate. */
  delayed: number;
  dead: number;
  paused: boolean;
  /** With periods in milliseconds. `{}` if it has none. */
  limits: GroupLimits<number>;
  /** What its consumers last stated, or `{}` if they never did, while `groups.limit` has set others. */
  declaredLimits?: GroupLimits<number>;
}

export function listGroups(context: Context, topicName: string): Promise<Group[]> {
  return withTopic(context, topicName, (topic) => withRetry(context, (db) => selectGroups(db, topic)));
}

/** Of the log it reads the two ends, and a bounded number of delayed messages. */
export async function selectGroups(db: Queryable, topic: ResolvedTopic): Promise<Group[]> {
  const { names: n } = topic;
  const rows = await selectLog<Omit<Group, "types" | keyof Waiting> & StoredTypes & { waits: WaitState }>(
    db,
    topic,
    `SELECT g.name, c.versions, c.types,
       (SELECT coalesce(array_agg(pattern ORDER BY pattern), '{#}') FROM ${n.binding} WHERE group_id = g.id) AS bindings,
       c.claimed, least(c.committed, delays.first_id - 1, c.low_from - 1) AS committed,
       greatest(log.last_id - greatest(c.claimed, log.first_id - 1), 0) - delays.unread_not_due + delays.due
         + d.waiting - d.delayed + ${n.schema}.count_ids(leased.ids)
         + ${n.schema}.count_low_unread(${topic.id}, g.id, c.low_from, c.claimed, log.now)
         - ${n.schema}.count_high_taken(${topic.id}, g.id, c.high_passed, c.claimed) AS lag,
       c.skipped, coalesce(c.expired, 0) AS expired, d.retrying, d.delayed + delays.not_due AS delayed, d.dead, c.paused, coalesce(c.limits, '{}') AS limits,
       nullif(coalesce(g.declared_limits, '{}'), coalesce(c.limits, '{}')) AS "declaredLimits", ${
      waitStateSql(topic)
    } AS waits
     FROM ${n.consumerGroup} g JOIN ${cursors(topic)} c ON c.group_id = g.id,
       (SELECT min(id) AS first_id, max(id) AS last_id, (SELECT ${n.now}) AS now FROM ${n.messageLog}) log,
       ${n.schema}.group_delays(${topic.id}, g.id, c.claimed, c.delay_floor, c.next_due_at, log.first_id - 1, log.last_id,
         (SELECT min(first_id) FROM ${n.jobOptions}), log.now) delays,
       LATERAL (SELECT ${leasedIds(n, "c")} AS ids OFFSET 0) leased,
       LATERAL (
         SELECT count(*) FILTER (WHERE state <> 'dead' AND NOT message_id <@ leased.ids) AS waiting,
           count(*) FILTER (WHERE state <> 'dead' AND error IS NOT NULL) AS retrying,
           count(*) FILTER (WHERE state = 'delayed' AND due_at > log.now) AS delayed,
           count(*) FILTER (WHERE state = 'dead') AS dead
         FROM ${n.delivery} WHERE group_id = g.id) d
     WHERE g.topic_id = ${topic.id} ORDER BY g.name`,
  );
  return rows.map(({ waits, declaredLimits, ...row }) => ({
    ...row,
    ...declaredLimits && { declaredLimits },
    types: fromStoredTypes(row),
    ...toWaiting(waits),
  }));
}
