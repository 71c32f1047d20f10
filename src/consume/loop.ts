/** The one loop behind `drain` and `consume`: claim, hand over to a runner, and wait for leases to close. */
import { hasCode, PgTopicError } from "../model/errors.ts";
import type { Claim, ClaimRequest, Reports, Settled } from "../model/lease.ts";
import { isMigrationPending, type MigrationWait } from "../model/migration-wait.ts";
import type { Unsubscribe, WakeReason } from "../model/store.ts";
import { after, Alarm, backoffMs, nextTurn, onAbort, performance } from "../util/timers.ts";
import type { Breaker } from "./breaker.ts";
import { type Carried, CarriedSettles } from "./carried-settles.ts";
import { CheckIns } from "./check-ins.ts";
import { ClaimSchedule } from "./claim-schedule.ts";
import { decodeAll } from "./decode.ts";
import { logFailures } from "./failures.ts";
import type { Handler } from "./handler.ts";
import { type LeaseEvents, OpenLease } from "./lease/open-lease.ts";
import { logFields, type Member } from "./member.ts";
import { Presence } from "./presence.ts";
import { batchRunner } from "./runners/batch.ts";
import { Calls } from "./runners/calls.ts";
import { EachRunner } from "./runners/each.ts";
import type { Runner, RunnerHost } from "./runners/runner.ts";
import type { TransactionalRunner } from "./runners/transactional.ts";

export interface DrainResult {
  /** Messages that are done. */
  handled: number;
  /** Attempts that failed, whether their messages will be retried or are dead. */
  failed: number;
  /** Whether messages were left that could be taken now, or that wait only for a producer's open transaction. */
  more: boolean;
  /** When a retry, a delayed message or a probe falls due, a rate allows more, or another consumer's lease expires. */
  nextDueAt: Date | null;
}

/** Importing these here would put them into the remote client's bundle. */
export interface LoopMember extends Member {
  /** Given for a transactional consumer. */
  readonly TransactionalRunner?: typeof TransactionalRunner | undefined;
  /** Without it, a pending migration is logged as an outage. */
  readonly MigrationWait?: typeof MigrationWait;
}

/** How long a handler has to end after its signal aborts at a stop. */
const ABORT_GRACE_MS = 1000;
/** A drain polls this many times, some 100 ms in all, before it leaves a gap to a later call. */
const DRAIN_GAP_TRIES = 5;
const MAX_OUTAGE_PAUSE_MS = 5000;
/** A drain gets no notifications, so it asks at least this often whether a running message has been cancelled. */
const DRAIN_CHECK_IN_MS = 750;

export async function drain(
  member: LoopMember,
  breaker: Breaker | undefined,
  handler: Handler,
  stop: AbortSignal,
  max: number,
): Promise<DrainResult> {
  const loop = new Loop(member, breaker, handler, undefined, max);
  const last = await loop.run(stop) ?? logFailures(member, await loop.send({ max: 0, ownLeases: [] }));
  const nextDueAt = last.nextDueAt === null ? null : new Date(last.nextDueAt);
  return { handled: loop.handled, failed: loop.failed, more: last.more || last.atGap, nextDueAt };
}

export async function consume(
  member: LoopMember,
  breaker: Breaker | undefined,
  handler: Handler,
  stop: AbortSignal,
): Promise<void> {
  const presence = new Presence(member);
  try {
    await new Loop(member, breaker, handler, presence, Infinity).run(stop);
  } finally {
    await presence.leave();
  }
}

/** With a presence it runs until it is stopped, and retries transient errors. Without, it ends when idle. */
class Loop implements RunnerHost, LeaseEvents {
  readonly member: Member;
  readonly breaker: Breaker | undefined;
  readonly calls: Calls;
  handled = 0;
  failed = 0;
  limited: boolean;

  readonly #presence: Presence | undefined;
  readonly #runner: Runner;
  readonly #schedule: ClaimSchedule;
  readonly #checkIns: CheckIns;
  readonly #settles: CarriedSettles;
  readonly #migration: MigrationWait | undefined;
  readonly #leases = new Set<OpenLease>();
  readonly #alarm = new Alarm();
  readonly #stopped = new AbortController();
  #remaining: number;
  #state: "waiting" | "claiming" | "ended" = "waiting";
  #fatal: { error: unknown } | undefined;
  #outages = 0;
  #unsubscribe: Unsubscribe | undefined;
  #cancelStopTimer: (() => void) | undefined;

  constructor(
    member: LoopMember,
    breaker: Breaker | undefined,
    handler: Handler,
    presence: Presence | undefined,
    max: number,
  ) {
    this.member = member;
    this.breaker = breaker;
    this.limited = Object.keys(member.settings.limits ?? {}).length > 0;
    const checkInMs = Math.min(member.settings.pollInterval, presence ? Infinity : DRAIN_CHECK_IN_MS);
    this.#checkIns = new CheckIns(member, this.#leases, checkInMs, (job) => this.calls.cancel(job));
    this.calls = new Calls(member.topic, member.settings, (job) => this.#checkIns.onProgress(job));
    this.#presence = presence;
    this.#remaining = max;
    this.#schedule = new ClaimSchedule(member.settings);
    this.#settles = new CarriedSettles(member.settings.lease);
    this.#migration = member.MigrationWait && new member.MigrationWait(member.log, logFields(member));
    if (member.settings.transactional) this.#runner = new member.TransactionalRunner!(this, handler);
    else this.#runner = typeof handler === "function" ? new EachRunner(this, handler) : batchRunner(this, handler);
  }

  get stopping(): boolean {
    return this.#stopped.signal.aborted;
  }

  /** Returns the claim that found nothing left to do, if that is how it ended. */
  async run(stop: AbortSignal): Promise<Claim | undefined> {
    const forget = onAbort(stop, () => this.#stop());
    const last = await this.#claimUntilStopped();
    this.#state = "ended";
    this.#settles.dismiss();
    while (this.#leases.size > 0) await this.#alarm.wait();
    forget();
    this.#cancelStopTimer?.();
    this.calls.close();
    this.#checkIns.close();
    this.#runner.close?.();
    await this.#unsubscribe?.();
    if (this.#fatal) throw this.#fatal.error;
    return last;
  }

  async #claimUntilStopped(): Promise<Claim | undefined> {
    let yieldedAt = performance.now();
    while (!this.stopping && this.#remaining > 0) {
      const finished = this.#settles.take();
      const leases = new Set(this.#leases);
      for (const { lease } of finished) leases.delete(lease);
      const waitMs = this.#schedule.waitMs(leases);
      const max = waitMs > 0 ? 0 : Math.min(this.#remaining, this.#runner.wanted(leases));
      if (max === 0) {
        for (const { resolve } of finished) resolve(false);
        await this.#alarm.wait(waitMs > 0 ? waitMs : Infinity);
        continue;
      }
      this.#state = "claiming";
      const claimed = await this.#claim(max, leases, finished);
      this.#state = "waiting";
      let wasIdle = leases.size === 0;
      finished.forEach(({ lease, resolve }, index) => {
        const done = claimed?.settled[index] ?? null;
        if (done === null) wasIdle = false;
        else this.#leases.delete(lease);
        this.handled += done ?? 0;
        resolve(done !== null);
      });
      if (claimed && !this.#presence && wasIdle && claimed.token === null && !claimed.more) {
        if (!claimed.atGap || claimed.limitedBy !== null || this.#schedule.gapTries >= DRAIN_GAP_TRIES) return claimed;
      }
      if (this.member.store.embedded && performance.now() - yieldedAt > 20) {
        await nextTurn();
        yieldedAt = performance.now();
      }
    }
    return undefined;
  }

  send(request: ClaimRequest): Promise<Claim> {
    return (this.breaker ?? this.member.group).claim(request);
  }

  async #claim(max: number, leases: ReadonlySet<OpenLease>, finished: Carried[]): Promise<Claim | undefined> {
    const { member } = this;
    this.#schedule.claiming();
    const capacity = this.#runner.capacity(leases);
    let claimed: Claim;
    try {
      claimed = await this.send({
        max,
        capacity,
        ownLeases: [...leases].map((lease) => lease.claim.token!),
        settle: finished.map(({ lease }) => lease.claim.token!),
        reports: finished[0]?.reports,
        presence: this.#presence,
        // On one thread there is nothing to gain by waiting for another consumer.
        backOff: member.store.embedded ? undefined : this.#schedule.backOff,
      });
    } catch (error) {
      if (this.#presence && hasCode(error, "GROUP_CONFLICT") && error.retryable) {
        this.#schedule.pause(member.settings.pollInterval);
        this.#presence.onConflict(error);
      } else {
        this.onError(error);
      }
      return undefined;
    }
    logFailures(member, claimed);
    this.#presence?.onClaim();
    this.#migration?.onSuccess();
    if (this.#outages > 0) member.log("info", "The database answers again", logFields(member));
    this.#outages = 0;
    if (this.#presence) this.#unsubscribe ??= member.group.subscribe(claimed, (reason) => this.#onWake(reason));
    this.limited = claimed.hasLimits;
    this.#schedule.claimed(claimed);
    this.#remaining -= claimed.count;
    if (claimed.token !== null) void this.#open(claimed, capacity?.free ?? Infinity);
    else if (!claimed.more) this.#runner.onIdle?.();
    return claimed;
  }

  async #open(claimed: Claim, free: number): Promise<void> {
    const lease = new OpenLease(this.member, claimed, this);
    this.#leases.add(lease);
    // Yield, so that the next claim is sent before this one's messages occupy the thread.
    if (claimed.more && !this.member.store.embedded) await nextTurn();
    const { settings } = this.member;
    // It always waits, so that a lease which ends at once finds the loop ready to carry its settle.
    await (this.#runner.decodes || decodeAll(settings, claimed, lease.outcomes, this.#stopped.signal));
    if (this.stopping) lease.outcomes.releaseUnstarted();
    if (!lease.outcomes.finished) {
      lease.pace(free);
      this.#runner.run(lease);
      this.#checkIns.plan();
    }
    this.changed();
  }

  #onWake(reason: WakeReason | undefined): void {
    if (reason === "cancel" || reason === "room") this.#checkIns.doubt(reason === "cancel");
    this.#expect(0, reason);
  }

  #expect(inMs: number, reason?: WakeReason): void {
    this.#schedule.expect(inMs, reason);
    this.changed();
  }

  /** Starts no more handlers, and gives the running ones `stopTimeout` to finish. */
  #stop(): void {
    if (this.stopping) return;
    this.#stopped.abort();
    for (const lease of this.#leases) lease.outcomes.releaseUnstarted();
    this.#cancelStopTimer = after(this.member.settings.stopTimeout, () => {
      const reason = new DOMException("The consumer is stopping", "AbortError");
      this.calls.interrupt(reason);
      this.#cancelStopTimer = after(ABORT_GRACE_MS, () => this.calls.abandonAll(reason));
    });
    this.changed();
  }

  changed(): void {
    this.#alarm.ring();
  }

  onError(error: unknown): boolean {
    const { store, log } = this.member;
    const transient = this.#presence !== undefined && error instanceof PgTopicError &&
      isTransient(error, store, this.#presence);
    if (!transient) {
      this.#fatal ??= { error };
      this.#stop();
      return false;
    }
    if (this.#migration && isMigrationPending(error)) {
      this.#schedule.pause(this.#migration.onFailure(error));
      return !this.stopping;
    }
    if (this.#outages === 0) {
      const fields = { ...logFields(this.member), error: error.message };
      log("warn", "The consumer cannot use the database, and keeps trying", fields);
    }
    this.#schedule.pause(backoffMs(this.#outages++, 100, MAX_OUTAGE_PAUSE_MS));
    return !this.stopping;
  }

  settleWithClaim(lease: OpenLease, reports: Reports | undefined): Promise<boolean> {
    if (this.#state === "ended" || this.breaker?.isOpen) return Promise.resolve(false);
    this.#expectAfter(lease, this.#leases.size - this.#settles.size - 1);
    return this.#settles.add(lease, reports, this.#state === "claiming");
  }

  onSettled(reply: Settled): void {
    const { done, failures, dueInMs } = logFailures(this.member, reply);
    this.handled += done;
    for (const { ids } of failures) this.failed += ids.length;
    if (dueInMs !== null) this.#expect(dueInMs, "room");
    this.changed();
  }

  onLateSuccesses(count: number): void {
    this.handled += count;
  }

  onLost(lease: OpenLease, reason: Error): void {
    this.calls.interrupt(reason, lease);
  }

  onClosed(lease: OpenLease): void {
    if (this.breaker?.onLeaseClosed(lease.claim)) this.#expect(0, "change");
    if (this.#leases.delete(lease)) this.#expectAfter(lease, this.#leases.size);
  }

  #expectAfter(lease: OpenLease, otherLeases: number): void {
    this.#schedule.closed(lease.claim);
    // A drain ends on a claim made with no open lease, which also sees what its handlers produced.
    if (!this.#presence && otherLeases === 0) this.#schedule.expect(0, "change");
    this.changed();
  }
}

/**
 * A database error before the first successful claim is a misconfiguration. Later it is more likely a full disk or a
 * timeout.
 */
function isTransient(error: PgTopicError, store: Member["store"], presence: Presence): boolean {
  return error.retryable || (error.code === "DATABASE_ERROR" && presence.joined && !store.isClosed(error));
}
