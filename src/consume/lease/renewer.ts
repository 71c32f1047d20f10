/** Keeps a lease alive, and decides when its outcomes are written. It sends one write at a time. */
import { hasCode } from "../../model/errors.ts";
import type { Claim } from "../../model/lease.ts";
import { after, every, performance } from "../../util/timers.ts";
import { logBounded } from "../failure-log.ts";
import type { Member } from "../member.ts";
import type { OutcomeRecord } from "./outcomes.ts";

/** How long a finished message waits for the slower ones of its lease before it is settled without them. */
const CHECKPOINT_MS = 250;
/** In a group with limits, a finished message still counts as in flight, so it waits only for those that end with it. */
const LIMITED_CHECKPOINT_MS = 2;

export interface RenewerEvents {
  /** Writes the outcomes so far, which also renews the lease. */
  settle(): Promise<void>;
  onLost(): void;
  /** A write failed. Returns whether to keep trying. */
  onError(error: unknown): boolean;
  onClosed(): void;
}

export class Renewer {
  readonly #member: Member;
  readonly #claim: Claim;
  readonly #outcomes: OutcomeRecord;
  readonly #events: RenewerEvents;
  readonly #cancelTicks: () => void;
  #cancelCheckpoint: (() => void) | undefined;
  #paused = false;
  #closed = false;
  #lost = false;
  /** Whether some outcome has not been written yet. */
  #dirty = false;
  #writing: Promise<void> | undefined;
  #writingSince = 0;
  #renewedAt: number;
  #awakeAt = performance.now();

  constructor(member: Member, claim: Claim, outcomes: OutcomeRecord, events: RenewerEvents) {
    this.#member = member;
    this.#claim = claim;
    this.#outcomes = outcomes;
    this.#events = events;
    this.#renewedAt = claim.sentAt;
    this.#cancelTicks = every(Math.min(CHECKPOINT_MS, member.settings.lease / 3), () => this.#tick());
  }

  get isPaused(): boolean {
    return this.#paused;
  }

  /** False if another consumer has the lease's messages, or may have. */
  holds(now: number): boolean {
    return !this.#lost && (this.#paused || !this.#hasExpired(now));
  }

  onOutcome(): void {
    this.#dirty = true;
    if (this.#outcomes.finished) return this.#write();
    if (!this.#claim.hasLimits) return;
    this.#cancelCheckpoint ??= after(LIMITED_CHECKPOINT_MS, async () => {
      await this.#writing;
      this.#cancelCheckpoint = undefined;
      // While jobs are still starting, more are about to finish.
      if (this.#dirty && !this.#paused && this.#outcomes.unstarted === 0) this.#write();
    });
  }

  /**
   * For a transaction that locks the lease's row, which then needs no renewal and must not get one. Resolves to whether
   * the lease is still held, and the store has every outcome so far.
   */
  async pause(): Promise<boolean> {
    this.#paused = true;
    await this.#writing;
    if (this.#dirty) this.#write();
    await this.#writing;
    return !this.#dirty && !this.#lost;
  }

  resume(): void {
    this.#paused = false;
  }

  #hasExpired(now: number): boolean {
    return now > this.#renewedAt + this.#member.settings.lease;
  }

  #tick(): void {
    const now = this.#wake();
    const third = this.#member.settings.lease / 3;
    const { finished } = this.#outcomes;
    if (this.#paused && !finished) return;
    // A renewal always gets some time: the lease may have expired only because this process was busy.
    const overdue = this.#writing && this.#hasExpired(now) && now > this.#writingSince + third;
    if (overdue && !this.#member.store.embedded) this.#lose();
    if (this.#dirty || finished || now > this.#renewedAt + third) this.#write();
  }

  /** Returns the time, and warns if the lease has expired because no tick could run. */
  #wake(): number {
    const now = performance.now();
    const blockedMs = Math.round(now - this.#awakeAt);
    const leaseMs = this.#member.settings.lease;
    this.#awakeAt = now;
    if (blockedMs > leaseMs / 2 && !this.#paused && this.#hasExpired(now)) {
      const line = "The event loop was blocked for longer than the lease. Raise the consumer's lease";
      logBounded(this.#member, "warn", line, "", () => ({ blockedMs, leaseMs }));
    }
    return now;
  }

  /** A failed write is retried at the next tick. */
  #write(): void {
    if (this.#writing || this.#closed) return;
    const final = this.#outcomes.finished;
    this.#writing = this.#send(this.#dirty || final).then((retry) => {
      this.#writing = undefined;
      if (final && !retry) this.#close();
      else if (this.#outcomes.finished && !final) this.#write();
    });
  }

  /** Returns whether to retry. */
  async #send(hasOutcomes: boolean): Promise<boolean> {
    const sentAt = this.#writingSince = this.#wake();
    this.#dirty = false;
    try {
      await (hasOutcomes ? this.#events.settle() : this.#member.group.extend(this.#claim.token!));
      this.#renewedAt = sentAt;
      return false;
    } catch (error) {
      const isLost = hasCode(error, "LEASE_LOST");
      this.#dirty ||= hasOutcomes && !isLost;
      if (isLost || this.#hasExpired(performance.now())) this.#lose();
      return !isLost && this.#events.onError(error);
    }
  }

  #lose(): void {
    if (this.#lost) return;
    this.#lost = true;
    this.#events.onLost();
  }

  #close(): void {
    this.#closed = true;
    this.#cancelTicks();
    this.#cancelCheckpoint?.();
    this.#events.onClosed();
  }
}
