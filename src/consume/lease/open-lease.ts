import type { PgTopicError } from "../../model/errors.ts";
import { type Claim, leaseLost, type Reports, type Settled } from "../../model/lease.ts";
import type { Breaker } from "../breaker.ts";
import { reportFailures } from "../failures.ts";
import { logFields, type Member } from "../member.ts";
import { type JobOf, OutcomeRecord } from "./outcomes.ts";
import { pace } from "./pacer.ts";
import { Renewer } from "./renewer.ts";
import { ReportBatch } from "./reports.ts";

export type Job = JobOf<OpenLease>;

export interface LeaseEvents {
  readonly breaker: Breaker | undefined;
  /** For a lease whose messages are all done. Resolves to whether a claim has settled it on the way. */
  settleWithClaim(lease: OpenLease, reports: Reports | undefined): Promise<boolean>;
  onSettled(reply: Settled): void;
  /** They were settled although their lease had been taken over. */
  onLateSuccesses(count: number): void;
  /** The lease's handlers should stop: another consumer has their messages, or may have. */
  onLost(lease: OpenLease, reason: Error): void;
  /** A write failed. Returns whether to keep trying. */
  onError(error: unknown): boolean;
  onClosed(lease: OpenLease): void;
}

/** A lease while its messages are handled. It joins the record of outcomes to the renewer, the pacer and the breaker. */
export class OpenLease {
  readonly claim: Claim;
  readonly outcomes: OutcomeRecord<OpenLease>;
  readonly renewer: Renewer;
  readonly #breaker: Breaker | undefined;
  /** When the store last said which of its messages are cancelled. */
  checkedAt: number;
  #cancelPacing: (() => void) | undefined;

  constructor(member: Member, claim: Claim, events: LeaseEvents) {
    const breaker = this.#breaker = events.breaker;
    this.claim = claim;
    this.checkedAt = claim.sentAt;
    const outcomes = this.outcomes = new OutcomeRecord<OpenLease>(member.settings, claim, this, {
      excuse: (message, failure) => breaker?.onFailure(claim, message, failure),
      onFinish: (succeeded) => {
        if (succeeded) breaker?.onSuccess(claim);
        this.renewer.onOutcome();
      },
    });
    this.renewer = new Renewer(member, claim, outcomes, {
      settle: async () => {
        reportFailures(member, outcomes.takeFailures());
        for (;;) {
          const batch = new ReportBatch(member.settings.keepFor, claim.maxReportBytes);
          const sent = outcomes.toSettle(batch);
          if (sent.done.length === claim.count && await events.settleWithClaim(this, sent.reports)) return;
          const settled = await member.group.settle(claim.token!, sent, "lenient").catch((error: PgTopicError) => {
            events.onLateSuccesses(error.details?.done ?? 0);
            throw error;
          });
          events.onSettled(settled);
          outcomes.settled(sent);
          if (!batch.isFull || sent.keep.length === 0) return;
        }
      },
      onLost: () => {
        member.log("warn", "A lease was lost; what it left unsettled is delivered again", logFields(member));
        events.onLost(this, leaseLost(member.topic, member.settings.group));
        outcomes.releaseUnstarted();
      },
      onError: (error) => events.onError(error),
      onClosed: () => {
        this.#cancelPacing?.();
        events.onClosed(this);
      },
    });
  }

  /** Whether a runner has the lease. */
  get isRunning(): boolean {
    return this.#cancelPacing !== undefined;
  }

  /** Called as a runner gets the lease. Under limits, jobs beyond the first `free` must start almost at once. */
  pace(free: number): void {
    this.#cancelPacing = pace(this.outcomes, this.renewer, this.claim.hasLimits ? free : Infinity);
  }

  /**
   * Marks the job as running, unless it must not run. After a pause longer than the lease, another consumer may be
   * handling the same key.
   */
  start(job: Job, now: number): boolean {
    if (job.state !== "unstarted") return false;
    const { outcomes } = this;
    const mayRun = this.renewer.holds(now) && !outcomes.isBlocked(job) && !this.#hasExpired(job, now) &&
      this.#breaker?.admits(this.claim) !== false;
    if (mayRun) outcomes.start(job);
    else outcomes.release(job);
    return mayRun;
  }

  /** By the store's clock, which is taken to have been read as the claim was sent. The next claim drops the message. */
  #hasExpired({ message }: Job, now: number): boolean {
    const { claim } = this;
    return !!message!.expiresAt &&
      +message!.expiresAt <= +(claim.clock?.() ?? Date.parse(claim.now) + now - claim.sentAt);
  }
}
