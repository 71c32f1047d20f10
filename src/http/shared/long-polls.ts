/** Lets the long polls of one group share one wait: one of them polls and listens, and the others sleep. */
import type { Pulled } from "../../consume/pull.ts";
import type { Claim } from "../../model/lease.ts";
import type { GroupStore, Unsubscribe } from "../../model/store.ts";
import { Alarm, onAbort, performance } from "../../util/timers.ts";

export const NOTHING: Pulled = { lease: null, expiresAt: null, messages: [] };

/** For polls with the same settings, so that any of them can take what another would. */
export class LongPolls {
  /** Whether one of the polls is waiting on the database. */
  #hasLeader = false;
  /** The newest wakes first. It has the longest to wait, so the leader seldom changes. */
  readonly #sleepers: Alarm[] = [];
  /**
   * Whether the last claim found no message and no open lease. Otherwise a new poll claims for itself once: its
   * caller has probably just settled, which frees keys and sets retries with no notification.
   */
  #idle = true;
  /** When the last claim said that something falls due, by the database's clock. */
  #dueAt = Infinity;
  #wakeLeader: (() => void) | undefined;
  #unsubscribe: Unsubscribe | undefined;

  /** The store through which each of the polls must claim. */
  observe(group: GroupStore, leaseMs: number): GroupStore {
    return {
      ...group,
      claim: async (request): Promise<Claim> => {
        const claim = await group.claim(request);
        this.#note(claim, leaseMs);
        return claim;
      },
      subscribe: (since, wake): Unsubscribe => {
        // Keeps the client's LISTEN from one leader to the next.
        this.#unsubscribe ??= group.subscribe(since, () => {});
        this.#wakeLeader = wake;
        return group.subscribe(since, wake);
      },
    };
  }

  async poll(pull: (waitMs: number) => Promise<Pulled>, waitMs: number, stop: AbortSignal): Promise<Pulled> {
    const deadline = performance.now() + waitMs;
    let pulled = NOTHING;
    try {
      for (let mayClaim = !this.#idle; !stop.aborted; mayClaim = true) {
        if (!this.#hasLeader) return pulled = await this.#lead(() => pull(msUntil(deadline)));
        if (mayClaim && (pulled = await pull(0)).lease !== null) break;
        if (this.#hasLeader && !await this.#sleep(deadline, stop)) break;
      }
      return pulled;
    } finally {
      // A poll that got messages wakes two, so that a backlog soon has them all claiming.
      if (pulled.lease !== null) this.#wakeOne();
      if (pulled.lease !== null || !this.#hasLeader) this.#wakeOne();
    }
  }

  async close(): Promise<void> {
    await this.#unsubscribe?.();
  }

  #note({ count, now, nextDueAt }: Claim, leaseMs: number): void {
    const dueAt = nextDueAt === null ? Infinity : Date.parse(nextDueAt);
    const idle = count === 0 && dueAt > Date.parse(now) + leaseMs;
    // A poll that came while this claim was in flight may have gone to sleep too soon.
    if (this.#idle && !idle) this.#wakeOne();
    // Only the leader sets a timer for it.
    if (dueAt < this.#dueAt) this.#wakeLeader?.();
    this.#idle = idle;
    this.#dueAt = dueAt;
  }

  #lead(pull: () => Promise<Pulled>): Promise<Pulled> {
    this.#hasLeader = true;
    return pull().finally(() => this.#hasLeader = false);
  }

  /** Resolves to whether another poll woke it. */
  async #sleep(deadline: number, stop: AbortSignal): Promise<boolean> {
    const alarm = new Alarm();
    this.#sleepers.push(alarm);
    const forget = onAbort(stop, alarm.ring);
    await alarm.wait(msUntil(deadline));
    forget();
    const index = this.#sleepers.indexOf(alarm);
    if (index !== -1) this.#sleepers.splice(index, 1);
    return index === -1;
  }

  #wakeOne(): void {
    this.#sleepers.pop()?.ring();
  }
}

function msUntil(time: number): number {
  return Math.max(1, Math.ceil(time - performance.now()));
}
