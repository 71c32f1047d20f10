import type { Capacity, Settled } from "../../model/lease.ts";
import type { Job, OpenLease } from "../lease/open-lease.ts";
import type { Member } from "../member.ts";
import type { Calls, Thrown } from "./calls.ts";

/** A strategy for running a handler on a lease's messages. */
export interface Runner {
  /** It validates each payload as its job starts. Otherwise a lease's are all validated before `run`. */
  readonly decodes?: boolean;
  /** How many messages to claim now. With 0, the loop waits. `leases` are those that it holds. */
  wanted(leases: ReadonlySet<OpenLease>): number;
  /** What it could start now. Undefined if it starts all of a lease at once. */
  capacity(leases: ReadonlySet<OpenLease>): Capacity | undefined;
  /** Must eventually finish each of the lease's jobs. */
  run(lease: OpenLease): void;
  /** The last claim found nothing to do. */
  onIdle?(): void;
  /** The loop has ended, and holds no lease. */
  close?(): void;
}

export interface RunnerHost {
  readonly member: Member;
  readonly calls: Calls;
  /** The group has limits, so the runner must want only what it can start now. */
  readonly limited: boolean;
  /** Tells the loop that `wanted` may have changed. */
  changed(): void;
  onSettled(reply: Settled): void;
  /** Tells the loop of an error that is no message's fault. */
  onError(error: unknown): void;
}

export function finishJob(job: Job, thrown: Thrown | undefined): void {
  if (!thrown) job.lease.outcomes.succeed(job);
  else if (thrown.interrupted) job.lease.outcomes.release(job);
  else job.lease.outcomes.fail(job, thrown.error);
}

/**
 * A claim should hold about this much work: enough to amortize its cost, and little enough to balance load between
 * consumers.
 */
const CLAIM_WORK_MS = 250;
const MAX_GROWTH = 8;

/** Under limits, a claim holds at most this much work beyond what starts at once. */
const AHEAD_MS = 20;

/** The `ahead` of a `Capacity`, given that a lease's messages have just taken `elapsedMs`. */
export function pacedAhead({ outcomes: { started } }: OpenLease, elapsedMs: number): number {
  return elapsedMs > 2 * AHEAD_MS ? 0 : Math.floor(started * Math.min(MAX_GROWTH, AHEAD_MS / elapsedMs));
}

/** The size of the next claim, given that a lease's messages have just taken `elapsedMs`. */
export function pacedSize(size: number, lease: OpenLease, elapsedMs: number, ceiling: number): number {
  const { started, jobs } = lease.outcomes;
  const fitting = Math.ceil(started * CLAIM_WORK_MS / Math.max(elapsedMs, 0.001));
  // Where failures keep blocking a few keys with long backlogs, most of a large claim would only be released.
  const useful = started * 4 < jobs.length ? Math.ceil(size / 2) : Math.max(size, started * MAX_GROWTH);
  return Math.max(1, Math.min(ceiling, fitting, started === jobs.length ? useful : Math.min(useful, size)));
}

/** From this long a round trip on, the store counts as far away. */
const FAR_MS = 5;
const ROUND_TRIPS_OF_WORK = 10;

/** Far from the store, a claim has this size at once, or the consumer would mostly wait. Otherwise it is 0. */
export function distantSize(
  { claim, outcomes: { started } }: OpenLease,
  elapsedMs: number,
  distanceMs: number,
): number {
  if (distanceMs < FAR_MS || started < claim.count) return 0;
  return Math.floor(started * Math.min(CLAIM_WORK_MS, ROUND_TRIPS_OF_WORK * distanceMs) / Math.max(elapsedMs, 0.001));
}
