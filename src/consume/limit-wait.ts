/** Keeps a consumer that a limit holds back from sending claims that would lease nothing. */
import type { Claim } from "../model/lease.ts";
import type { WakeReason } from "../model/store.ts";
import { performance } from "../util/timers.ts";

/** The mean time between claims that a limit leaves empty. Two may come in a row. */
const EMPTY_CLAIM_MS = 700;

export class LimitWait {
  readonly #emptyClaimMs: number;
  #limitedBy: Claim["limitedBy"] = null;
  #until = 0;
  /** The time that the last claim named, if it leased anything. */
  #namedAt: string | null | undefined;
  /** A token bucket for empty claims, as the time at which it is full again. */
  #refilledAt = 0;
  /** What has happened since the last claim was sent. */
  readonly #events = new Set<WakeReason>();

  constructor(pollIntervalMs: number) {
    this.#emptyClaimMs = Math.min(EMPTY_CLAIM_MS, pollIntervalMs);
  }

  get needsRoom(): boolean {
    return this.#limitedBy === "inFlight" || this.#limitedBy === "tenant";
  }

  /** No claim should be sent before this time, by `performance.now()`. */
  get until(): number {
    return this.#events.has("change") || (this.needsRoom && this.#events.has("room")) ? 0 : this.#until;
  }

  note(event: WakeReason): void {
    this.#events.add(event);
  }

  claiming(): void {
    this.#events.clear();
    this.#until = 0;
  }

  /** `nextMs` is how long until the time that the claim names, or the next poll. */
  claimed({ limitedBy, count, nextDueAt }: Claim, nextMs: number): void {
    const wasEarly = limitedBy === "rate" && nextDueAt === this.#namedAt;
    this.#namedAt = count > 0 ? nextDueAt : undefined;
    this.#limitedBy = limitedBy;
    if (limitedBy === null) return;
    const now = performance.now();
    // A new message cannot pass the group's limit, but it may be another tenant's.
    if (limitedBy !== "tenant") this.#until = now + nextMs;
    if (count > 0 || wasEarly || limitedBy === "breaker") return;
    // Of the consumers that race for the same room, the losers back off. The winner takes the next room too.
    this.#refilledAt = Math.min(Math.max(this.#refilledAt, now), now + this.#emptyClaimMs) + this.#emptyClaimMs;
    this.#until = Math.max(this.#until, this.#refilledAt - this.#emptyClaimMs);
  }
}
