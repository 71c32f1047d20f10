import type { Claim } from "../model/lease.ts";
import { CLIENT_LIMITS } from "../model/limits.ts";
import type { WakeReason } from "../model/store.ts";
import { gapPollMs, performance } from "../util/timers.ts";
import type { OpenLease } from "./lease/open-lease.ts";
import { LimitWait } from "./limit-wait.ts";
import type { ConsumerSettings } from "./options.ts";

/** How long a claim waits for a lease that probably holds the keys of the next messages. */
const KEY_WAIT_MS = 25;
/** How long claims back off from one lease. After that its handlers count as slow, and other keys must not wait for them. */
const BACK_OFF_MS = 100;
/** No claim backs off from a smaller lease. */
const LARGE_LEASE = 256;
/** For how many claims keys count as contended, after one claim had to park messages or to back off. */
const CONTENDED_CLAIMS = 32;

/**
 * How long until something falls due, by the store's clock. A rate's next step counts from when this claim was sent, or
 * each step would be late by a round trip.
 */
function dueInMs({ nextDueAt, now, sentAt, receivedAt, limitedBy, count }: Claim): number {
  if (nextDueAt === null) return Infinity;
  return Date.parse(nextDueAt) - Date.parse(now) - (limitedBy === "rate" && count > 0 ? receivedAt - sentAt : 0);
}

/** Decides when a consumer's next claim is worth its round trip. Times are those of `performance.now()`. */
export class ClaimSchedule {
  /** How many claims in a row have stopped at an open transaction's gap without leasing anything. */
  gapTries = 0;
  readonly #settings: ConsumerSettings;
  readonly #limitWait: LimitWait;
  #dueAt = 0;
  #notBefore = 0;
  #contendedClaims = 0;
  #wantsIsolation = false;
  #blocker: { mark: number; since: number } | undefined;

  constructor(settings: ConsumerSettings) {
    this.#settings = settings;
    this.#limitWait = new LimitWait(settings.pollInterval);
  }

  /** For the next `ClaimRequest`. */
  get backOff(): number {
    const blocker = this.#blocker;
    return blocker && performance.now() > blocker.since + BACK_OFF_MS ? blocker.mark : 0;
  }

  /** Notes that something will be claimable after `inMs`, unless a limit that this reason does not lift is reached. */
  expect(inMs: number, reason: WakeReason = "message"): void {
    this.#limitWait.note(reason);
    this.#dueAt = Math.min(this.#dueAt, performance.now() + inMs);
  }

  /** Blocks claims for `forMs`, even if something falls due. */
  pause(forMs: number): void {
    this.#notBefore = performance.now() + forMs;
    this.expect(forMs);
  }

  /** Called before a claim is sent, so that a notification that arrives while it is in flight is not lost. */
  claiming(): void {
    this.#dueAt = Infinity;
    this.#limitWait.claiming();
  }

  claimed(claim: Claim): void {
    const { pollInterval } = this.#settings;
    this.gapTries = claim.atGap && claim.count === 0 ? this.gapTries + 1 : 0;
    const mark = claim.blockedBy;
    if (mark && mark !== this.#blocker?.mark) this.#blocker = { mark, since: claim.receivedAt };
    this.#contendedClaims = claim.parked > 0 || mark ? CONTENDED_CLAIMS : this.#contendedClaims - 1;
    this.#wantsIsolation = claim.wantsIsolation;
    const pollMs = claim.atGap ? gapPollMs(this.gapTries, pollInterval) : claim.pollInMs ?? pollInterval;
    const moreMs = mark && claim.count === 0 ? KEY_WAIT_MS : 0;
    this.expect(claim.more ? moreMs : Math.min(pollMs, dueInMs(claim)));
    this.#limitWait.claimed(claim, Math.min(pollInterval, dueInMs(claim)));
  }

  /** The lease frees its room in flight. A claim may also have backed off from it, even one that is still under way. */
  closed({ keyed, count }: Claim): void {
    if (this.#limitWait.needsRoom) this.expect(0, "room");
    else if (keyed && count >= LARGE_LEASE) this.expect(0);
  }

  /** How long to wait before claiming. `Infinity` means until one of the leases has closed, or has settled messages. */
  waitMs(leases: ReadonlySet<OpenLease> = new Set()): number {
    const { concurrency } = this.#settings;
    if (leases.size > concurrency + 2 || (this.#wantsIsolation && leases.size > 0)) return Infinity;
    let at = Math.max(this.#dueAt, this.#notBefore, this.#limitWait.until);
    let bytes = CLIENT_LIMITS.claimBytes;
    for (const { claim, outcomes } of leases) {
      // A finished job no longer holds its message.
      bytes += claim.bytes * outcomes.unfinished / claim.count;
      if (bytes > CLIENT_LIMITS.consumerBytes) return Infinity;
      // Parking a message for its key costs two writes, and with a single handler it would break the order by id.
      if (claim.isolated || (claim.keyed && concurrency === 1)) return Infinity;
      if (claim.keyed && this.#contendedClaims > 0) at = Math.max(at, claim.receivedAt + KEY_WAIT_MS);
    }
    return at - performance.now();
  }
}
