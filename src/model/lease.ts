/** What a consumer and a store exchange to claim messages under a lease, and to settle them. */
import { quote } from "../util/text.ts";
import { PgTopicError } from "./errors.ts";
import type { GroupLimits } from "./group-limits.ts";
import type { Message } from "./message.ts";
import type { TypeId } from "./message-type.ts";
import type { Position } from "./position.ts";

/** Which messages a group receives. Both lists are sorted. No bindings means every routing key. */
export interface Declaration {
  types: TypeId[] | "any";
  bindings: string[];
}

/** The part of a consumer's settings that a store needs. Durations are in milliseconds. */
export interface GroupSettings extends Declaration {
  group: string;
  /** Where the group starts, if it is new. */
  start: Position;
  ordering: "key" | "none";
  retry: { attempts: number; backoff: number; maxBackoff: number };
  timeout: number;
  lease: number;
  /** They become the group's at this consumer's first claim. */
  limits?: GroupLimits<number> | undefined;
  onDead: "continue" | "hold";
}

export interface ClaimRequest {
  /** With 0, the claim leases nothing and only reports the group's state. */
  max: number;
  /** It ends with the message that reaches this size. Default, and at most, `LIMITS.claimBytes`. */
  maxBytes?: number | undefined;
  /** The tokens of the caller's open leases, which this claim will not take over. */
  ownLeases: readonly string[];
  /** The tokens of leases whose messages are all done. They are settled first, in the same round trip and commit. */
  settle?: readonly string[] | undefined;
  /** For the first of those. */
  reports?: Reports | undefined;
  /** Given by a long-running consumer. The claim is also its heartbeat. */
  presence?: PresenceReport | undefined;
  /** Bounds the claim if the group has limits. Left out by a caller that starts a whole lease at once. */
  capacity?: Capacity | undefined;
  /** How long to show that the caller's breaker is open. 0 says that it has closed. */
  breakerOpenMs?: number | undefined;
  /** With `max: 1`, asks for a message from anywhere in the backlog. It counts the open breaker's earlier probes. */
  probe?: number | undefined;
  /**
   * Given by a caller that will claim again soon. The claim then takes no new messages if it would have to park many
   * behind a large lease. It is 0, or the `blockedBy` of a lease that the caller has stopped waiting for.
   */
  backOff?: number | undefined;
}

export interface Capacity {
  /** How many messages the caller can start at once, if their keys differ. */
  free: number;
  /** How many more it expects to start within milliseconds, going by its handlers so far. */
  ahead: number;
}

export interface PresenceReport {
  readonly id: string;
  /** How long the consumer counts as running after a claim. */
  readonly ttlMs: number;
  /** Whether an earlier claim succeeded. A missing group was then deleted, and the claim throws `GROUP_NOT_FOUND`. */
  readonly joined: boolean;
}

export interface Claim {
  /** The store's time, as ISO text. */
  now: string;
  /** Given where the store's time does not pass by itself, as in the test harness. */
  clock?: (() => Date) | undefined;
  /** Given if the store polls for the caller, and wakes it when there may be work. It replaces the poll interval. */
  pollInMs?: number;
  /** The lease's fencing token. Null when no message was leased. */
  token: string | null;
  count: number;
  /** About the size of the messages as text. */
  bytes: number;
  /**
   * Parses the next messages, at least `count` of them if that many are left, and frees their text. By default it takes
   * all. They are in delivery order, in which a delayed message has its place at its due time.
   */
  takeMessages(count?: number): Message[];
  /** Whether the topic is compacted, which makes a `null` payload a tombstone. */
  compacted: boolean;
  /** The limit on a result or a progress report as JSON, and about that on all those in one call. */
  maxReportBytes: number;
  /** Whether the lease holds keys. */
  keyed: boolean;
  /** The lease holds suspected poison messages, which may crash their process, so no other lease may run beside it. */
  isolated: boolean;
  /** Such a message is next, and goes to a caller that holds no lease. */
  wantsIsolation: boolean;
  /** How many new messages were parked to wait for their keys. */
  parked: number;
  /** Identifies the lease from which the claim has backed off. */
  blockedBy: number | null;
  /** Whether an immediate next claim would make progress. */
  more: boolean;
  /** Whether later messages wait for an open transaction, which has produced or cancelled. */
  atGap: boolean;
  /** Whether the group has limits. Whatever is leased counts against them, started or not. */
  hasLimits: boolean;
  /** What holds back further messages. A rate does so until `nextDueAt`. The consumer itself sets `"breaker"`. */
  limitedBy: "rate" | "inFlight" | "tenant" | "breaker" | null;
  /** When a retry or a delayed message falls due, a rate allows more, or another holder's lease expires. */
  nextDueAt: string | null;
  /** The failures in the expired leases that this claim settled. */
  failures: FailureReport[];
  /** How many messages each lease in the request's `settle` had. Null if it is not settled: its own settle tells why. */
  settled: (number | null)[];
  /** How long the store worked on it. */
  tookMs: number;
  /** By `performance.now()`. The lease lasts at least its duration from then. */
  sentAt: number;
  receivedAt: number;
}

/** The opaque part of the router's reply to a remote client's pull. */
export interface ClaimHint
  extends Omit<Claim, "token" | "count" | "takeMessages" | "clock" | "pollInMs" | "sentAt" | "receivedAt"> {
  /** Whether the router can pass notifications on. */
  hasWakeups: boolean;
}

export interface Failure {
  id: number;
  error: string;
  stack?: string | undefined;
  permanent?: boolean;
  /** The message runs again after this long, without using an attempt. */
  retryAfterMs?: number;
}

/** What handlers have returned or reported, as JSON by message id. A result of `undefined` is empty text. */
export interface Reports {
  /** Milliseconds. */
  keepFor: number;
  results?: Record<number, string> | undefined;
  progress?: Record<number, string> | undefined;
}

/** A message of the lease that is in no list is released, without using an attempt. */
export interface Outcomes {
  done?: readonly number[];
  failed?: readonly Failure[];
  /** These stay in the lease, which is renewed. */
  keep?: readonly number[];
  reports?: Reports | undefined;
}

export interface FailureReport {
  version: number;
  outcome: "retry" | "dead";
  ids: number[];
}

export interface Settled {
  done: number;
  failures: FailureReport[];
  /** How long until the group's next retry or parked message can be claimed. */
  dueInMs: number | null;
}

export function leaseLost(topic: string, group: string, details?: { done: number }): PgTopicError {
  return new PgTopicError("LEASE_LOST", `Group ${quote(group)} of topic ${quote(topic)} no longer has this lease`, {
    hint:
      "It was settled, taken over, or voided by a seek. What it left unsettled is delivered again. For long work, " +
      "extend the lease.",
    details,
  });
}
