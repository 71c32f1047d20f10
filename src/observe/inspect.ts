/** One message's story: where it stands with every group, and the attempts that were recorded. */
import * as v from "valibot";
import { check, keyText } from "../model/check.ts";
import type { Queryable } from "../model/database.ts";
import { invalidArgument } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import type { StoredMessage } from "../model/message.ts";
import type { Context } from "../postgres/context.ts";
import { gapHolders, groupLog } from "../postgres/fragments.ts";
import { selectLog } from "../postgres/read-log.ts";
import type { DeliveryLog } from "../postgres/topic-settings.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { readPage } from "../topics/read.ts";
import { integer, options } from "../util/checks.ts";
import { withPayloadDigits } from "../util/json-digits.ts";
import { type DeliveryStatus, type Evidence, toDeliveryStatus } from "./delivery-status.ts";
import { inspectTopic } from "./warnings.ts";

/** A key's messages come newest first: `limit` of them (default 20, at most 100), with ids below `before`. */
export type InspectTarget = { id: number } | { key: string; limit?: number; before?: number };

export interface InspectedMessage extends StoredMessage {
  /** The end of its delay, if it was produced with one. */
  deliverAt: Date | null;
  /** It is not due yet, and can be cancelled. */
  pending: boolean;
  /** By name. */
  groups: DeliveryStatus[];
}

const SHOWN_ATTEMPTS = 20;

export async function inspectMessages(
  context: Context,
  name: string,
  given: InspectTarget,
): Promise<InspectedMessage[]> {
  const { id, key, limit, before } = check(
    options({
      id: v.optional(integer(1)),
      key: v.optional(keyText()),
      limit: v.optional(integer(1, 100)),
      before: v.optional(integer(1)),
    }),
    given,
    "inspect target",
  );
  if (id === undefined ? key === undefined : (key ?? limit ?? before) !== undefined) {
    throw invalidArgument("Say which messages to inspect", "Give { id }, or { key, limit?, before? }.");
  }
  const range = id === undefined ? { after: 0, upTo: before && before - 1 } : { after: id - 1, upTo: id };
  const page = { ...range, key, limit: limit ?? 20, maxBytes: LIMITS.pageBytes, reverse: true };

  return await inspectTopic(context, name, async (db, topic) => {
    const messages = await readPage(db, topic, page);
    const found = await selectEvidence(db, topic, messages.map(({ id }) => id));
    // Retention may have removed a message between the two statements.
    return messages.flatMap((message) =>
      found.filter((row) => row.id === message.id).map(({ deliverAt, pending, cancelled, deliveryLog, groups }) =>
        withPayloadDigits({
          ...message,
          cancelled,
          deliverAt: deliverAt === null ? null : new Date(deliverAt),
          pending,
          groups: groups.map((evidence) => toDeliveryStatus(message.id, evidence, deliveryLog)),
        }, message)
      )
    );
  });
}

interface Row {
  id: number;
  deliverAt: string | null;
  pending: boolean;
  cancelled: boolean;
  deliveryLog: DeliveryLog;
  groups: Evidence[];
}

/** One statement, and so one snapshot of every group. Each table is read by the message's id or by the group's. */
function selectEvidence(db: Queryable, topic: ResolvedTopic, ids: number[]): Promise<Row[]> {
  const { names: n } = topic;
  const delivery =
    `SELECT d.state, d.error, d.stack, d.held IS TRUE AS held, d.state = 'ready' AND d.queue = 'tenant' AS "inTenantQueue",
      CASE WHEN d.due_at > clock.at AND (d.state = 'delayed' OR d.queue = 'retry') THEN d.due_at END AS "dueAt",
      (SELECT message_id FROM ${n.delivery} WHERE group_id + 0 = d.group_id AND key = d.key AND held AND state = 'dead'
       LIMIT 1) AS "heldBy",
      (SELECT message_id FROM ${n.delivery} WHERE group_id + 0 = d.group_id AND key = d.key
         AND state IN ('ready', 'waiting') ORDER BY group_id + 0, key, message_id + shift LIMIT 1) AS first
    FROM ${n.delivery} d WHERE d.group_id = c.group_id AND d.message_id = m.id`;
  const lease = `SELECT expires_at AS "expiresAt", expires_at <= clock.at AS expired, m.id <@ done AS done
    FROM ${n.lease} WHERE group_id = c.group_id AND m.id <@ message_ids LIMIT 1`;
  const attempts = `SELECT attempt, outcome, error, recorded_at AS "recordedAt" FROM (
      SELECT * FROM history WHERE message_id = m.id AND group_id = c.group_id
      ORDER BY recorded_at DESC, place DESC LIMIT ${SHOWN_ATTEMPTS}) newest
    ORDER BY recorded_at, place`;
  // Old declarations are pruned, so a lone one is the group's first only if it is as old as the group.
  const sameDeclaration = `SELECT max(declared_at) < m.created_at
      OR (count(*) = 1 AND max(declared_at) < g.created_at + interval '1 second')
    FROM ${n.bindingLog} WHERE group_id = c.group_id`;
  return selectLog<Row>(
    db,
    topic,
    // Read once for all groups, because an upgraded delivery log has no index on the id until upkeep has built it.
    `WITH history AS MATERIALIZED (SELECT ctid AS place, * FROM ${n.deliveryLog} WHERE message_id = ANY ($1::bigint[]))
     SELECT m.id, m.deliver_at AS "deliverAt", m.cancelled IS TRUE AS cancelled,
       (m.deliver_at > clock.at AND m.cancelled IS NULL AND ${!topic.compacted}) IS TRUE AS pending,
       (SELECT delivery_log FROM ${n.topic} WHERE id = ${topic.id}) AS "deliveryLog",
       ARRAY(SELECT evidence FROM (
         SELECT g.name AS group, m.cancelled IS TRUE AS cancelled, m.id <= c.claimed AS reached, c.paused,
           CASE WHEN c.gap_id > c.claimed THEN EXISTS (SELECT FROM ${gapHolders(topic)})
             ELSE false END AS "atGap",
           (SELECT CASE WHEN NOT bound THEN 'binding' WHEN NOT listed THEN 'type' WHEN NOT is_current THEN 'superseded' END
            FROM ${groupLog(n)} WHERE id = m.id) AS unwanted,
           (SELECT is_pending FROM ${groupLog(n)} WHERE id = m.id) AS pending,
           (${sameDeclaration}) AS "sameDeclaration",
           EXISTS (SELECT FROM ${n.skipped} WHERE group_id = c.group_id AND name = coalesce(m.name, '')
             AND schema_version = m.schema_version AND m.id <@ ids) AS remembered,
           CASE WHEN m.deliver_at > clock.at THEN m.deliver_at END AS "deliverAt",
           (SELECT lease FROM (${lease}) lease) AS lease,
           (SELECT delivery FROM (${delivery}) delivery) AS delivery,
           ARRAY(SELECT recorded FROM (${attempts}) recorded) AS attempts
         FROM ${n.consumerGroup} g JOIN ${n.cursor} c ON c.group_id = g.id
         WHERE g.topic_id = ${topic.id} ORDER BY g.name) evidence) AS groups
     FROM ${n.now} clock (at), unnest($1::bigint[]) chosen (id),
       LATERAL (SELECT * FROM ${n.messageLog} WHERE id = chosen.id LIMIT 1) m`,
    [ids],
  );
}
