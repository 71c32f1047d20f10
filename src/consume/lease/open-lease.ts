import { hasCode } from "../../model/errors.ts";
import { type Claim, type Failure, leaseLost, type Settled } from "../../model/lease.ts";
import type { Message } from "../../model/message.ts";
import { after, performance } from "../../util/timers.ts";
import type { Breaker } from "../breaker.ts";
import type { Decoded } from "../decode.ts";
import { type FailedDelivery, reportFailures, toFailure } from "../failures.ts";
import { logFields, type Member } from "../member.ts";

/** How long a finished message waits for the slower ones of its lease before it is settled without them. */
const CHECKPOINT_MS = 250;
/** Messages that this consumer will not start within about twice this long are released to other consumers. */
const PACE_WINDOW_MS = 1000;
/** In a group with limits, a finished message still counts as in flight, so it waits only for those that end with it. */
const LIMITED_CHECKPOINT_MS = 2;
/** A rate counts a message when it is leased. If it started much later, it could exceed the rate of that time. */
const LIMITED_START_MS = 100;

/** One delivery of a message in this consumer. */
export interface Job {
  readonly lease: OpenLease;
  readonly id: number;
  /**
   * Cleared when the job finishes: a lease outlives its handlers, and the garbage collector would keep copying
   * payloads.
   */
  message: Message | undefined;
  /** Null if the message has no key, or order does not matter. */
  readonly key: string | null;
  state: "unstarted" | "running" | "done" | "failed" | "released";
}

export interface LeaseEvents {
  readonly breaker: Breaker | undefined;
  /** For a lease whose messages are all done. Resolves to whether a claim has settled it on the way. */
  settleWithClaim(lease: OpenLease): Promise<boolean>;
  onSettled(reply: Settled): void;
  /** The lease's handlers should stop: another consumer has their messages, or may have. */
  onLost(lease: OpenLease, reason: Error): void;
  /** A write failed. Returns whether to keep trying. */
  onError(error: unknown): boolean;
  onClosed(lease: OpenLease): void;
}

/** A lease while its messages are handled: it collects their outcomes, renews itself, and settles. */
export class OpenLease {
  readonly token: string;
  readonly claim: Claim;
  jobs: Job[] = [];
  /** How many jobs have yet to start. */
  unstarted: number;
  started = 0;
  /** Cleared while an open transaction locks the lease's row, which then needs no renewal and must not get one. */
  renewing = true;

  readonly #member: Member;
  readonly #events: LeaseEvents;
  #unfinished = Infinity;
  #failed: Failure[] = [];
  #unreported: FailedDelivery[] = [];
  /** Whether some outcome has not been written to the store yet. */
  #dirty = false;
  /** For each key, the id of a message that will run again. Later ones may not overtake it. */
  readonly #blockedKeys = new Map<string, number>();
  #renewedAt: number;
  #lost = false;
  #closed = false;
  #writing: Promise<void> | undefined;
  #writingSince = 0;
  #cancelTick: () => void;
  #cancelCheckpoint: (() => void) | undefined;
  #cancelLateRelease: (() => void) | undefined;
  #window: { since: number; started: number };

  constructor(member: Member, claim: Claim, events: LeaseEvents) {
    this.token = claim.token!;
    this.claim = claim;
    this.unstarted = claim.count;
    this.#member = member;
    this.#events = events;
    this.#renewedAt = claim.sentAt;
    this.#window = { since: performance.now(), started: 0 };
    this.#cancelTick = this.#scheduleTick();
  }

  get finished(): boolean {
    return this.#unfinished === 0;
  }

  open({ messages, invalid }: Decoded): void {
    const ordered = this.#member.settings.ordering === "key";
    this.jobs = messages.map((message) => ({
      lease: this,
      id: message.id,
      message,
      key: ordered ? message.key : null,
      state: "unstarted",
    }));
    this.unstarted = this.#unfinished = messages.length;
    this.#failed = invalid.map(({ failure }) => failure);
    this.#unreported = invalid;
    this.#dirty = messages.length < this.claim.count;
    if (messages.length === 0) this.#write();
  }

  /**
   * Marks the job as running, unless it must not run. After a pause longer than the lease, another consumer may be
   * handling the same key.
   */
  start(job: Job, now: number): boolean {
    if (job.state !== "unstarted") return false;
    const expired = this.renewing && now > this.#renewedAt + this.#member.settings.lease;
    if (this.#lost || expired || this.#isBlocked(job) || this.#events.breaker?.admits(this.claim) === false) {
      this.release(job);
      return false;
    }
    job.state = "running";
    this.unstarted--;
    this.started++;
    return true;
  }

  /** Whether an earlier message of the job's key will run again. */
  #isBlocked({ key, id }: Job): boolean {
    return key !== null && this.#blockedKeys.size > 0 && id > (this.#blockedKeys.get(key) ?? Infinity);
  }

  succeed(job: Job): void {
    this.#events.breaker?.onSuccess(this.claim);
    this.#finish(job, "done");
  }

  fail(job: Job, error: unknown): void {
    const message = job.message!;
    const failure = toFailure(job.id, error);
    const toSettle = this.#events.breaker?.onFailure(this.claim, message, failure) ?? failure;
    const { retry, onDead } = this.#member.settings;
    const willRetry = !failure.permanent && (message.attempt < retry.attempts || toSettle.retryAfterMs !== undefined);
    this.#failed.push(toSettle);
    this.#unreported.push({ message, error, failure, willRetry });
    if (!failure.permanent || onDead === "hold") this.#blockKey(job);
    this.#finish(job, "failed");
  }

  /** Releases the message for redelivery, without using an attempt. */
  release(job: Job): void {
    if (job.state === "unstarted") this.unstarted--;
    this.#blockKey(job);
    this.#finish(job, "released");
  }

  /** Releases the jobs that have not started, except the first `keep` of them. */
  releaseUnstarted(keep = 0): void {
    for (const job of this.jobs) if (job.state === "unstarted" && keep-- <= 0) this.release(job);
  }

  /** Releases the jobs beyond the first `free` that do not start almost at once. */
  releaseLate(free: number): void {
    if (this.#closed) return;
    this.#cancelLateRelease = after(LIMITED_START_MS, () => this.releaseUnstarted(free - this.started));
  }

  /** Lets a running job start again. */
  reset(job: Job): void {
    job.state = "unstarted";
    this.unstarted++;
  }

  /** Waits for the write in flight, and settles the outcomes so far. Resolves to whether the store has them all. */
  async flush(): Promise<boolean> {
    await this.#writing;
    if (this.#dirty) this.#write();
    await this.#writing;
    return !this.#dirty && !this.#lost;
  }

  #blockKey(job: Job): void {
    if (job.key !== null && !this.#isBlocked(job)) this.#blockedKeys.set(job.key, job.id);
  }

  #finish(job: Job, state: Job["state"]): void {
    job.state = state;
    job.message = undefined;
    this.#dirty = true;
    if (--this.#unfinished === 0) this.#write();
    else if (this.claim.hasLimits) this.#checkpointSoon();
  }

  #checkpointSoon(): void {
    this.#cancelCheckpoint ??= after(LIMITED_CHECKPOINT_MS, async () => {
      await this.#writing;
      this.#cancelCheckpoint = undefined;
      // While jobs are still starting, more are about to finish.
      if (this.#dirty && this.renewing && this.unstarted === 0) this.#write();
    });
  }

  #scheduleTick(): () => void {
    return after(Math.min(CHECKPOINT_MS, this.#member.settings.lease / 3), () => this.#tick());
  }

  #tick(): void {
    const { store, settings } = this.#member;
    const now = performance.now();
    this.#cancelTick = this.#scheduleTick();
    if (!this.renewing && !this.finished) return;

    if (now - this.#window.since >= PACE_WINDOW_MS) {
      const started = this.started - this.#window.started;
      if (this.unstarted > 2 * started) this.releaseUnstarted(started);
      this.#window = { since: now, started: this.started };
    }
    // A renewal always gets some time: the lease may have expired only because this process was busy.
    const overdue = now > Math.max(this.#renewedAt + settings.lease, this.#writingSince + settings.lease / 3);
    if (this.#writing && overdue && !store.embedded) this.#lose();
    if (this.#dirty || this.finished || now > this.#renewedAt + settings.lease / 3) this.#write();
  }

  /** One write at a time. A failed one is retried at the next tick. */
  #write(): void {
    if (this.#writing || this.#closed) return;
    this.#writingSince = performance.now();
    const final = this.finished;
    this.#writing = this.#send(final).then((retry) => {
      this.#writing = undefined;
      if (final && !retry) this.#close();
      else if (this.finished && !final) this.#write();
    });
  }

  /** Behind a message that will run again or holds its key, the store releases the rest of that key. */
  #report(): void {
    const deliveries = this.#unreported.splice(0);
    const retried = new Set(deliveries.filter(({ willRetry }) => willRetry).map(({ failure }) => failure.id));
    const holds = this.#member.settings.onDead === "hold";
    const firstToRunAgain = new Map<string | null, number>();
    for (const { key, id, state } of this.jobs) {
      const blocks = state === "released" || retried.has(id) || (holds && state === "failed");
      if (blocks && key !== null && !firstToRunAgain.has(key)) firstToRunAgain.set(key, id);
    }
    reportFailures(this.#member, deliveries, ({ key, id }) => id <= (firstToRunAgain.get(key) ?? Infinity));
  }

  /** Returns whether to retry. */
  async #send(final: boolean): Promise<boolean> {
    const sentAt = performance.now();
    const hasOutcomes = this.#dirty || final;
    const failures = this.#failed.length;
    this.#dirty = false;
    if (this.#unreported.length > 0) this.#report();
    try {
      if (hasOutcomes) {
        const done: number[] = [];
        const keep: number[] = [];
        for (const { state, id } of this.jobs) {
          if (state === "done") done.push(id);
          else if (state === "unstarted" || state === "running") keep.push(id);
        }
        if (done.length === this.claim.count && await this.#events.settleWithClaim(this)) return false;
        const outcomes = { done, failed: this.#failed.slice(), keep };
        this.#events.onSettled(await this.#member.group.settle(this.token, outcomes, "lenient"));
        this.#failed.splice(0, failures);
      } else {
        await this.#member.group.extend(this.token);
      }
      this.#renewedAt = sentAt;
      return false;
    } catch (error) {
      if (hasCode(error, "LEASE_LOST")) {
        this.#lose();
        return false;
      }
      this.#dirty ||= hasOutcomes;
      if (performance.now() > this.#renewedAt + this.#member.settings.lease) this.#lose();
      return this.#events.onError(error);
    }
  }

  #lose(): void {
    if (this.#lost) return;
    this.#lost = true;
    this.#member.log(
      "warn",
      "A lease was lost; what it left unsettled is delivered again",
      logFields(this.#member),
    );
    this.#events.onLost(this, leaseLost(this.#member.topic, this.#member.settings.group));
    this.releaseUnstarted();
  }

  #close(): void {
    this.#closed = true;
    this.#cancelTick();
    this.#cancelCheckpoint?.();
    this.#cancelLateRelease?.();
    this.#events.onClosed(this);
  }
}
