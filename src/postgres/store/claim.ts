/** Calls the topic's claim function, and declares the group when that finds it absent or declared otherwise. */
import type { Claim, ClaimRequest, Settled } from "../../model/lease.ts";
import type { Message } from "../../model/message.ts";
import { testClocks } from "../../model/test-clocks.ts";
import { performance } from "../../util/timers.ts";
import { callTopic } from "../guard.ts";
import { roundTrip } from "../retry.ts";
import type { Param } from "../sql.ts";
import type { ResolvedTopic } from "../topic-shape.ts";
import { parsePart } from "./claim-part.ts";
import { groupNotFound } from "./cursor.ts";
import { declarationText } from "./declaration.ts";
import { declareGroup } from "./declare.ts";
import type { GroupHandle } from "./group-handle.ts";
import { markWaiting } from "./presence.ts";
import { terminateStalledHolders } from "./stalled-holders.ts";

export interface SqlClaim extends Claim {
  topic: ResolvedTopic;
  groupId: number;
  /** The `ctid` of the lease's row. */
  row: string | null;
  /** Whether an expired lease could not be taken over, because a transaction locks it. */
  overdue: boolean;
  /** How far the database's clock is behind a time that it gave this group earlier. */
  clockBehindMs: number | null;
  /** The ids in delivery order, if that may not be ascending. Those that it leaves out come last. */
  order: number[] | null;
}

/** The last row that the claim function returns. The rows before it are for `parsePart`. */
type ClaimReply =
  | { status: "absent" | "differs" }
  | { status: "claimed"; testClock: string | null }
    & Omit<
      SqlClaim,
      "topic" | "compacted" | "maxReportBytes" | "bytes" | "settled" | "takeMessages" | "sentAt" | "receivedAt"
    >;

export function claim(group: GroupHandle, request: ClaimRequest): Promise<SqlClaim> {
  const { context, settings } = group;
  return group.topic.use(async (topic) => {
    for (;;) {
      const claimed = await send(group, topic, request);
      if (typeof claimed === "object") {
        if (claimed.overdue) await terminateStalledHolders(group, topic, claimed.groupId);
        group.hasStatedLimits = true;
        reportClock(group, claimed.clockBehindMs);
        return claimed;
      }
      // Creating the group again would replay the log to a consumer that has already handled it.
      if (claimed === "absent" && request.presence?.joined) throw groupNotFound(topic.name, settings.group);
      if (claimed === "absent") group.hasStatedLimits = false;
      const conflict = await declareGroup(context, topic, settings);
      if (!conflict) continue;
      if (request.presence) await markWaiting(group, topic, request.presence);
      throw conflict;
    }
  });
}

/** Logs once for each time that the clock steps back. */
function reportClock(group: GroupHandle, behindMs: number | null): void {
  if (behindMs !== null && !group.clockIsBehind) {
    group.context.log(
      "warn",
      "The database's clock has stepped back. Delayed messages wait for it: correct the clock",
      {
        topic: group.topic.name,
        group: group.settings.group,
        behindMs: Math.round(behindMs),
      },
    );
  }
  group.clockIsBehind = behindMs !== null;
}

/** The fields of a `claim_state` that its caller gives. */
function requestJson({ context, settings, hasStatedLimits }: GroupHandle, request: ClaimRequest): string {
  return JSON.stringify({
    room: request.max,
    max_bytes: request.maxBytes,
    own_leases: `{${request.ownLeases}}`,
    lease_ms: settings.lease,
    ordered: settings.ordering === "key",
    holds_keys: settings.onDead === "hold",
    max_attempts: settings.retry.attempts,
    backoff_ms: settings.retry.backoff,
    max_backoff_ms: settings.retry.maxBackoff,
    instance: request.presence?.id,
    instance_ms: request.presence?.ttlMs,
    identity: context.identity,
    new_limits: hasStatedLimits ? undefined : settings.limits,
    free: request.capacity?.free,
    ahead: request.capacity?.ahead,
    breaker_ms: request.breakerOpenMs,
    probe: request.probe,
    back_off: request.backOff,
  });
}

function send(
  group: GroupHandle,
  topic: ResolvedTopic,
  request: ClaimRequest,
): Promise<SqlClaim | "absent" | "differs"> {
  const { context, settings } = group;
  return roundTrip(context, async (db) => {
    const { settle = [] } = request;
    if (context.before && settle.length > 0) await context.before("settle");
    if (context.before) await context.before("claim");
    const sentAt = performance.now();
    const params: Param[] = [settings.group, declarationText(settings), requestJson(group, request)];
    let sql = `SELECT part FROM ${topic.names.claim}($1, $2, $3::jsonb) part`;
    if (settle.length > 0) {
      sql = `SELECT part FROM (
        SELECT ${topic.names.settle}($1, token, '{(,)}', '{}', '{}', 'lenient', $5::boolean, CASE n WHEN 1 THEN $6::jsonb END) AS part
        FROM unnest($4::uuid[]) WITH ORDINALITY lease(token, n) UNION ALL ${sql}) parts`;
      params.push(settle, context.notify, JSON.stringify(request.reports));
    }
    const parts = (await callTopic<{ part: string }>(db, topic, sql, params)).map((row) => row.part);
    const settled = settle.map(() => (JSON.parse(parts.shift()!) as Partial<Settled>).done ?? null);
    const reply = JSON.parse(parts.pop()!) as ClaimReply;
    if (reply.status !== "claimed") return reply.status;
    const { compacted } = topic;
    return {
      ...reply,
      topic,
      compacted,
      maxReportBytes: context.maxPayloadBytes,
      clock: reply.testClock ? testClocks().get(reply.testClock) : undefined,
      bytes: parts.reduce((sum, part) => sum + part.length, 0),
      settled,
      takeMessages: (count = Infinity) => inOrder(takeMessages(parts, reply.order ? Infinity : count), reply.order),
      sentAt,
      receivedAt: performance.now(),
    };
  });
}

/** Empties `parts`: the claim lives as long as its lease, and would otherwise keep the text in memory. */
function takeMessages(parts: string[], count: number): Message[] {
  const messages: Message[] = [];
  while (messages.length < count && parts.length > 0) messages.push(...parsePart(parts.shift()!));
  return messages;
}

function inOrder(messages: Message[], order: number[] | null): Message[] {
  if (!order || (order.length >= messages.length && order.every((id, index) => id > (order[index - 1] ?? 0)))) {
    return messages;
  }
  const places = new Map(order.map((id, place) => [id, place]));
  return messages.sort((a, b) => (places.get(a.id) ?? order.length) - (places.get(b.id) ?? order.length));
}
