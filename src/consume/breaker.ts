/**
 * A consumer's circuit breaker. It outlives a `drain`, and goes by the store's clock, which it reads from claims. While
 * it is open, the consumer's claims lease nothing, except one probe at a time.
 */
import type { Claim, ClaimRequest, Failure } from "../model/lease.ts";
import type { Message } from "../model/message.ts";
import { performance } from "../util/timers.ts";
import { logBounded } from "./failure-log.ts";
import { logFields, type Member } from "./member.ts";
import type { BreakerSettings } from "./options.ts";

const MAX_REMEMBERED_FAILURES = 10_000;

export class Breaker {
  readonly #member: Member;
  readonly #settings: BreakerSettings;
  /** The keys that have failed since the last success. A message with no key counts by its id. */
  readonly #streak = new Set<string | number>();
  /** By message id, how many successes there had been at its first failure. */
  readonly #firstFailures = new Map<number, number>();
  #successes = 0;
  #open = false;
  #closedAt = -Infinity;
  /** Whether the store may still show the breaker as open. */
  #reported = false;
  /** By the store's clock. The first claim after an opening or a probe sets it. */
  #probeAt: number | undefined;
  #probeIsDue = false;
  /** Unless 0, how long the service has asked to wait for the next probe. */
  #pauseMs = 0;
  #probe: Claim | undefined;
  /** How many have been sent since it opened. */
  #probes = 0;

  constructor(member: Member, settings: BreakerSettings) {
    this.#member = member;
    this.#settings = settings;
  }

  get isOpen(): boolean {
    return this.#open;
  }

  /** Claims as far as the breaker allows, and returns a reply that says when to claim again. */
  async claim(request: ClaimRequest): Promise<Claim> {
    const { group, settings } = this.#member;
    if (!this.#open) {
      const claim = await group.claim(this.#reported ? { ...request, breakerOpenMs: 0 } : request);
      this.#reported &&= this.#open;
      return claim;
    }
    // On Workers, a cancelled request never closes its probe's lease.
    if (this.#probe && performance.now() > this.#probe.sentAt + settings.timeout + settings.lease) {
      this.#probe = undefined;
    }
    const max = this.#probeIsDue && request.max > 0 ? 1 : 0;
    if (max > 0) this.#pauseMs = 0;
    this.#probeIsDue = false;
    this.#reported = true;
    const breakerOpenMs = this.#settings.probeEvery + settings.lease + 2 * settings.pollInterval;
    const claim = await group.claim({ ...request, max, breakerOpenMs, probe: max > 0 ? this.#probes : undefined });
    if (!this.#open) return claim;
    if (claim.token !== null) {
      this.#probe = claim;
      this.#probes++;
    }
    return this.#probe ? Object.assign(claim, waiting(null)) : this.#awaitProbe(claim);
  }

  #awaitProbe(claim: Claim): Claim {
    const now = Date.parse(claim.now);
    const waitMs = this.#pauseMs || this.#settings.probeEvery;
    const probeAt = this.#probeAt = Math.min(this.#probeAt ?? Infinity, now + waitMs);
    this.#probeIsDue = now >= probeAt;
    if (this.#probeIsDue) return claim;
    const dueAt = claim.more || claim.atGap ? claim.now : claim.nextDueAt;
    return Object.assign(claim, waiting(dueAt && new Date(Math.max(probeAt, Date.parse(dueAt))).toISOString()));
  }

  /** Whether a message of this claim may start. */
  admits(claim: Claim): boolean {
    return !this.#open || claim === this.#probe;
  }

  onSuccess(claim: Claim): void {
    // A handler that began before the breaker opened says nothing about the service now.
    if (!this.admits(claim)) return;
    this.#successes++;
    if (this.#streak.size > 0) this.#streak.clear();
    if (!this.#open) return;
    this.#open = false;
    this.#closedAt = performance.now();
    this.#member.log("info", "The breaker has closed", logFields(this.#member));
  }

  /** Returns the failure to settle, which uses no attempt if the breaker was open while the message was leased. */
  onFailure(claim: Claim, message: Message, failure: Failure): Failure {
    if (failure.permanent || failure.retryAfterMs !== undefined) return failure;
    const failsAlone = this.#failsAlone(message.id);
    if (this.#open || claim.sentAt < this.#closedAt) {
      // A failed probe sits out the next one, which so takes another message.
      return { ...failure, retryAfterMs: claim === this.#probe ? Math.ceil(1.5 * this.#settings.probeEvery) : 0 };
    }
    if (!failsAlone) this.#streak.add(message.key ?? message.id);
    if (this.#streak.size >= this.#settings.failures) this.#trip();
    return failure;
  }

  /** Opens at once, and sends no probe for this long. */
  pause(ms: number, reason: string): void {
    if (!this.#open) this.#beginOpen();
    if (ms < this.#pauseMs) return;
    this.#pauseMs = ms;
    this.#probeAt = undefined;
    this.#probeIsDue = false;
    logBounded(this.#member, "warn", "The consumer has paused", reason, () => ({ reason, pauseMs: ms }));
  }

  /** Returns whether the lease was the probe's. */
  onLeaseClosed(claim: Claim): boolean {
    if (claim !== this.#probe) return false;
    this.#probe = this.#probeAt = undefined;
    return true;
  }

  /**
   * Whether others have succeeded since the message first failed. Such failures do not count, or a few poison messages
   * in a quiet group would keep the breaker open, and never die.
   */
  #failsAlone(id: number): boolean {
    const first = this.#firstFailures;
    if (!first.has(id)) first.set(id, this.#successes);
    if (first.size > MAX_REMEMBERED_FAILURES) first.delete(first.keys().next().value!);
    return first.get(id)! < this.#successes;
  }

  #beginOpen(): void {
    this.#open = true;
    this.#probes = 0;
    this.#pauseMs = 0;
    this.#probeIsDue = false;
    this.#probe = this.#probeAt = undefined;
  }

  #trip(): void {
    this.#beginOpen();
    const { failures, probeEvery } = this.#settings;
    const line = "The breaker has opened. The consumer tries one message at a time until one succeeds";
    this.#member.log("warn", line, { ...logFields(this.#member), failures, probeEveryMs: probeEvery });
  }
}

function waiting(nextDueAt: string | null): Partial<Claim> {
  return { more: false, atGap: false, limitedBy: "breaker", nextDueAt };
}
