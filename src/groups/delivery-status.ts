/** Turns what the tables hold about one message and one group into a verdict. It claims no more than they show. */
import type { Json } from "../util/json.ts";

export const DELIVERY_STATES = [
  "unread",
  "leased",
  "waiting",
  "retrying",
  "dead",
  "handled",
  "passed",
  "skipped",
  "cancelled",
  "expired",
] as const;

/** `passed`: the group is past the message, and no success is recorded. It was handled, unless the reason says otherwise. */
export type DeliveryState = typeof DELIVERY_STATES[number];

export const DELIVERY_REASONS = [
  "type",
  "binding",
  "superseded",
  "delay",
  "key",
  "heldKey",
  "tenant",
  "gap",
  "paused",
  "start",
  "seek",
  "discarded",
  "upgrade",
] as const;

/** Why the group does not receive the message (the first three), what it waits for, or how it was passed (the last four). */
export type DeliveryReason = typeof DELIVERY_REASONS[number];

export interface RecordedAttempt {
  /** Counts from 1, and starts again after a redrive or a seek. */
  attempt: number;
  /** `later` is a `RetryLater`. It and `done` are recorded only with `deliveryLog: "all"`. */
  outcome: "done" | "later" | "retry" | "dead";
  error: string | null;
  recordedAt: Date;
}

export interface DeliveryStatus {
  group: string;
  state: DeliveryState;
  reason: DeliveryReason | null;
  /** The state and its reason, as a sentence. */
  description: string;
  /** When a delay ends, a retry falls due or a lease expires. */
  until: Date | null;
  /** The last failure's, while the message is unsettled, dead or discarded. */
  error: string | null;
  stack: string | null;
  /** The newest 20 that the topic's `deliveryLog` has recorded, oldest first. */
  attempts: RecordedAttempt[];
  /** What its handler returned and last reported, while they are kept. */
  result?: Json;
  progress?: Json;
}

/** Times are as Postgres writes them in JSON. */
export interface Evidence {
  group: string;
  cancelled: boolean;
  /** The message's own lane has passed it. */
  reached: boolean;
  isPastExpiry: boolean;
  /** The group has recorded that it expired. */
  expired: boolean;
  /** It is delayed, and the group has yet to take it from the log. */
  pending: boolean;
  paused: boolean;
  atGap: boolean;
  /** Why the group would not receive it, by its present types and the bindings with which it passed it. */
  unwanted: "type" | "binding" | "superseded" | null;
  superseded: boolean;
  /** The group listed its type when it decided about it, or replayed it. */
  wasListed: boolean;
  /** The group has had that declaration for as long as it could have read the message. */
  sameDeclaration: boolean;
  /** The group remembers passing it while it did not list its type. */
  remembered: boolean;
  passedBy: "start" | "seek" | "upgrade" | null;
  /** The values of its `outcome` rows. One that has expired is null. */
  outcomes: Partial<Record<"result" | "progress" | "cancelled" | "discarded", string | null>>;
  resultMayHaveExpired: boolean;
  /** The end of its delay, if that lies ahead. */
  deliverAt: string | null;
  lease: { expiresAt: string; expired: boolean; done: boolean } | null;
  delivery: {
    state: "delayed" | "ready" | "waiting" | "leased" | "dead";
    /** Null once it is due. */
    dueAt: string | null;
    inTenantQueue: boolean;
    held: boolean;
    error: string | null;
    stack: string | null;
    /** The dead letter that holds its key. */
    heldBy: number | null;
    /** The first message in its key's queue. */
    first: number | null;
  } | null;
  attempts: (Omit<RecordedAttempt, "recordedAt"> & { recordedAt: string })[];
}

type Verdict = [state: DeliveryState, reason: DeliveryReason | null, description: string, until?: string | null];

const UNWANTED = {
  type: "the group does not list its type",
  binding: "its routing key matches none of the group's bindings",
  superseded: "another message is its key's current value",
};

export function toDeliveryStatus(id: number, evidence: Evidence): DeliveryStatus {
  const { group, delivery, attempts, outcomes } = evidence;
  const [state, reason, description, until] = judge(id, evidence);
  return {
    group,
    state,
    reason,
    description,
    until: until ? new Date(until) : null,
    error: delivery?.error ?? outcomes.discarded ?? null,
    stack: delivery?.stack ?? null,
    attempts: attempts.map((attempt) => ({ ...attempt, recordedAt: new Date(attempt.recordedAt) })),
    ...state === "handled" && outcomes.result && { result: JSON.parse(outcomes.result) },
    ...outcomes.progress && { progress: JSON.parse(outcomes.progress) },
  };
}

function judge(id: number, evidence: Evidence): Verdict {
  const { cancelled, lease, delivery, reached } = evidence;
  if (cancelled) return ["cancelled", null, "It was cancelled before it was due, so no group receives it."];
  if ("cancelled" in evidence.outcomes) return ["cancelled", null, "It was cancelled for this group."];
  if (lease?.done) return ["handled", null, "A handler's transaction has committed it."];
  if (lease?.expired) return ["leased", null, "Its lease has expired. The next claim takes it back.", lease.expiresAt];
  if (lease) return ["leased", null, "A consumer has it.", lease.expiresAt];
  if (hasExpired(evidence)) return ["expired", null, "It expired before its next attempt could start."];
  if (delivery) return judgeSetAside(id, delivery, evidence);
  if (!reached) return judgeUnread(evidence);
  return evidence.pending ? judgePending(evidence) : judgePassed(evidence);
}

/** For a message in no lease. One that the group still owes has expired before any claim records that. */
function hasExpired({ expired, isPastExpiry, delivery, reached, pending, unwanted }: Evidence): boolean {
  if (delivery) return isPastExpiry && delivery.state !== "dead";
  return expired || (isPastExpiry && (reached ? pending : unwanted === null));
}

function judgePending({ deliverAt, paused, atGap }: Evidence): Verdict {
  if (deliverAt) return ["waiting", "delay", "It is not due yet.", deliverAt];
  if (paused) return ["waiting", "paused", "It is due, and the group is paused."];
  if (atGap) return ["waiting", "gap", "It is due, and waits for a producer's open transaction."];
  return ["waiting", null, "It is due, and waits for a consumer to claim it."];
}

function judgeUnread({ unwanted, paused, atGap, deliverAt }: Evidence): Verdict {
  const unread = "The group has not reached it";
  if (unwanted) return ["unread", unwanted, `${unread}, and will skip it: ${UNWANTED[unwanted]}.`];
  if (paused) return ["unread", "paused", `${unread}, and is paused.`, deliverAt];
  if (atGap) return ["unread", "gap", `${unread}, and waits for a producer's open transaction.`, deliverAt];
  if (deliverAt) return ["unread", "delay", `${unread}, and it is not due yet.`, deliverAt];
  return ["unread", null, `${unread}.`];
}

function judgeSetAside(id: number, row: NonNullable<Evidence["delivery"]>, { paused }: Evidence): Verdict {
  if (row.state === "dead") {
    const holds = row.held ? " It holds its key until it is redriven or discarded." : "";
    return ["dead", null, `It used up its attempts, or failed for good.${holds}`];
  }
  const state = row.error === null ? "waiting" : "retrying";
  if (row.dueAt) {
    return [state, "delay", state === "waiting" ? "It is not due yet." : "It waits for its next attempt.", row.dueAt];
  }
  if (row.heldBy !== null) return [state, "heldKey", `Its key is held by dead letter ${row.heldBy}.`];
  if (row.state === "waiting") {
    const other = row.first !== null && row.first !== id ? `message ${row.first}` : "a leased message";
    return [state, "key", `It waits behind ${other}, which has the same key.`];
  }
  if (paused) return [state, "paused", "It is due, and the group is paused."];
  if (row.inTenantQueue) return [state, "tenant", "It is due, and waits for its tenant's turn."];
  return [state, null, "It is due, and waits for a consumer to claim it."];
}

function judgePassed(evidence: Evidence): Verdict {
  const { attempts, remembered, unwanted, superseded, wasListed, sameDeclaration, passedBy, outcomes } = evidence;
  if ("discarded" in outcomes) return ["passed", "discarded", "It died, and has since been discarded."];
  if (passedBy === "start") return ["passed", "start", "It lies before the group's start."];
  if (passedBy === "seek") return ["passed", "seek", "A seek abandoned it."];
  const last = attempts.at(-1);
  if (last?.outcome === "done") return ["handled", null, `Attempt ${last.attempt} succeeded.`];
  if ("result" in outcomes) return ["handled", null, "Its handler has returned."];
  if (remembered && unwanted !== "binding") {
    const since = unwanted === null ? " It does now, so a replay of skipped messages delivers it." : "";
    return ["skipped", "type", `The group did not list its type when it passed.${since}`];
  }
  const why = unwanted === "binding" ? unwanted : wasListed ? null : "type";
  if (why && (!passedBy || sameDeclaration || remembered)) {
    return ["skipped", why, `It was not delivered: ${UNWANTED[why]}.`];
  }
  if (passedBy) {
    return ["passed", "upgrade", "An earlier release passed it, and did not record whether it was handled."];
  }
  if (!superseded) return ["passed", unwanted, "It was handled, which leaves no record."];
  return ["passed", "superseded", `It was handled earlier, or skipped because ${UNWANTED.superseded}.`];
}
