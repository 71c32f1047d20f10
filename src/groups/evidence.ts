/** Reads what the tables hold about messages and groups, for `inspect`, `waitFor` and `groups.cancel`. */
import type { Queryable } from "../model/database.ts";
import { cursors, gapHolders, groupLog } from "../postgres/fragments.ts";
import { selectLog } from "../postgres/read-log.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import type { Evidence } from "./delivery-status.ts";

const SHOWN_ATTEMPTS = 20;

export interface MessageEvidence {
  id: number;
  tenant: string | null;
  deliverAt: string | null;
  pending: boolean;
  cancelled: boolean;
  groups: (Evidence & { groupId: number })[];
}

/**
 * One statement, and so one snapshot of every group. Each table is read by the message's id or by the group's. Given a
 * `group`, it reads that one alone, and leaves out what only explains a wait, which would double the time to plan it.
 */
export function selectEvidence(
  db: Queryable,
  topic: ResolvedTopic,
  ids: number[],
  group?: string,
): Promise<MessageEvidence[]> {
  if (ids.length === 0) return Promise.resolve([]);
  const { names: n } = topic;
  // It keeps the older partitions out of the plan.
  const lowest = Math.min(...ids);
  // Without a list whose length it has to guess, the server keeps the plan, which costs five times the execution.
  const chosen = ids.length === 1 ? "(SELECT ($1::bigint[])[1])" : "unnest($1::bigint[])";
  const detail = (sql: string, otherwise = "NULL"): string => group === undefined ? sql : otherwise;
  const heldBy =
    `(SELECT message_id FROM ${n.delivery} WHERE group_id + 0 = d.group_id AND key = d.key AND held AND state = 'dead' LIMIT 1)`;
  const first = `(SELECT message_id FROM ${n.delivery} WHERE group_id + 0 = d.group_id AND key = d.key
    AND state IN ('ready', 'waiting') ORDER BY group_id + 0, key, message_id + shift LIMIT 1)`;
  const delivery =
    `SELECT d.state, d.error, d.stack, d.held IS TRUE AS held, d.state = 'ready' AND d.queue = 'tenant' AS "inTenantQueue",
      CASE WHEN d.due_at > clock.at AND (d.state = 'delayed' OR d.queue IN ('retry', 'high', 'low')) THEN d.due_at END AS "dueAt",
      ${detail(heldBy)} AS "heldBy", ${detail(first)} AS first
    FROM ${n.delivery} d WHERE d.group_id = c.group_id AND d.message_id = m.id`;
  const lease = `SELECT expires_at AS "expiresAt", expires_at <= clock.at AS expired, m.id <@ done AS done
    FROM ${n.lease} WHERE group_id = c.group_id AND token = ANY (c.leases) AND m.id <@ message_ids LIMIT 1`;
  const attempts = `ARRAY(SELECT recorded FROM (
    SELECT attempt, outcome, error, recorded_at AS "recordedAt" FROM (
      SELECT * FROM history WHERE message_id = m.id AND group_id = c.group_id
      ORDER BY recorded_at DESC, place DESC LIMIT ${SHOWN_ATTEMPTS}) newest
    ORDER BY recorded_at, place) recorded)`;
  // Old declarations are pruned, so a lone one is the group's first only if it is as old as the group.
  const sameDeclaration = `(SELECT max(declared_at) < m.created_at
      OR (count(*) = 1 AND max(declared_at) < g.created_at + interval '1 second')
    FROM ${n.bindingLog} WHERE group_id = c.group_id)`;
  const atGap = `CASE WHEN c.gap_id > c.claimed THEN EXISTS (SELECT FROM ${gapHolders(topic)}) ELSE false END`;
  const isAmong = "m.id <@ coalesce(CASE WHEN m.priority < 0 THEN low_ids END, ids)";
  // The high lane took it under an earlier declaration.
  const wasTaken = "((m.id <@ c.high_taken) IS TRUE)";
  const takesDelays = !topic.compacted;
  const isBeyond = `(${takesDelays} AND m.deliver_at > m.created_at AND m.priority IS NULL
    AND (m.deliver_at, m.id) > (p.delay_at, p.delay_id)) IS TRUE`;
  const wasDeclared = `reason = 'declared' AND ${isAmong} AND NOT ${isBeyond}`;
  const lists = (of: string): string => `${n.schema}.lists(${of}.versions, ${of}.types, m.name, m.schema_version)`;
  // Read once for all groups, because an upgraded delivery log has no index on the id until upkeep has built it.
  const history =
    `WITH history AS MATERIALIZED (SELECT ctid AS place, * FROM ${n.deliveryLog} WHERE message_id = ANY ($1::bigint[]))`;
  return selectLog<MessageEvidence>(
    db,
    topic,
    `${detail(history, "")}
     SELECT m.id, m.tenant, m.deliver_at AS "deliverAt", m.cancelled IS TRUE AS cancelled,
       (m.deliver_at > clock.at AND m.cancelled IS NULL AND ${!topic.compacted}) IS TRUE AS pending,
       ARRAY(SELECT evidence FROM (
         SELECT g.name AS group, g.id AS "groupId", m.cancelled IS TRUE AS cancelled, c.paused,
           (m.expires_at <= clock.at) IS TRUE AS "isPastExpiry",
           m.expires_at IS NOT NULL AND EXISTS (
             SELECT FROM ${n.expired} WHERE group_id = c.group_id AND block = ${n.schema}.expired_block(m.id) AND m.id <@ ids) AS expired,
           ${detail(atGap, "false")} AS "atGap", seen.*, ${detail(sameDeclaration, "false")} AS "sameDeclaration",
           EXISTS (SELECT FROM ${n.skipped} WHERE group_id = c.group_id AND name = coalesce(m.name, '')
             AND schema_version = m.schema_version AND m.id <@ ids AND NOT ${wasTaken}) AS remembered,
           CASE WHEN m.deliver_at > clock.at THEN m.deliver_at END AS "deliverAt",
           (SELECT lease FROM (${lease}) lease) AS lease,
           (SELECT delivery FROM (${delivery}) delivery) AS delivery,
           passed.replayed OR ${wasTaken} OR coalesce(passed.listings[1], ${lists("c")}) AS "wasListed",
           passed.by AS "passedBy", m.id <@ g.expired_results AS "resultMayHaveExpired",
           (SELECT coalesce(json_object_agg(kind, CASE WHEN (expires_at <= clock.at) IS NOT TRUE THEN coalesce(value, '') END), '{}')
            FROM ${n.outcome} WHERE message_id = m.id AND group_id = c.group_id) AS outcomes,
           ${detail(attempts, "'[]'::json")} AS attempts
         FROM ${n.consumerGroup} g JOIN ${cursors(topic)} c ON c.group_id = g.id,
           LATERAL (
             SELECT min(reason) FILTER (WHERE reason IN ('start', 'seek', 'upgrade')
                 AND (${isAmong} OR (m.id <@ delayed_ids AND ${isBeyond}))) AS by,
               bool_or(reason = 'replay' AND m.id <@ ids) IS TRUE AS replayed,
               array_agg(regex ORDER BY p.id) FILTER (WHERE ${wasDeclared}) AS regexes,
               array_agg(${lists("p")} ORDER BY p.id) FILTER (WHERE ${wasDeclared}) AS listings
             FROM ${n.passed} p WHERE group_id = c.group_id) passed,
           LATERAL (
             SELECT CASE WHEN ${wasTaken} OR (passed.replayed AND is_current) THEN NULL WHEN NOT bound THEN 'binding' WHEN NOT listed THEN 'type'
                 WHEN NOT is_current THEN 'superseded' END AS unwanted,
               NOT is_current AS superseded, is_pending AS pending, ${wasTaken} OR NOT is_unread AS reached
             FROM ${groupLog(n, "CASE WHEN passed.regexes IS NULL THEN c.regex ELSE passed.regexes[1] END")}
             WHERE id = m.id AND id >= $3::bigint LIMIT 1) seen
         WHERE g.topic_id = ${topic.id} AND ($2 IS NULL OR g.name = $2) ORDER BY g.name) evidence) AS groups
     FROM ${n.now} clock (at), ${chosen} chosen (id),
       LATERAL (SELECT * FROM ${n.messageLog} WHERE id = chosen.id AND id >= $3::bigint LIMIT 1) m`,
    [ids, group, lowest],
    lowest - 1,
  );
}
