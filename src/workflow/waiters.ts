/** Wakes those who wait for runs to end. They share one follower of the topic. */
import type { StoredMessage } from "../model/message.ts";
import { Alarm, onAbort, performance } from "../util/timers.ts";
import type { History } from "./history.ts";
import type { Journal } from "./journal.ts";
import { nextPollAt } from "./ticks.ts";

/** Resolves once its position is fixed. */
export type FollowEnds = (signal: AbortSignal) => Promise<AsyncIterable<StoredMessage>>;

/** How long a new run has to reach this process's own worker. It is several claims' worth. */
const LOCAL_GRACE_MS = 50;

interface Waiter {
  readonly alarm: Alarm;
  /** The run as this process's worker has ended it. */
  ended?: Journal;
}

/** A run that this process's own worker ends costs its waiters one load, and no follower. */
export class Waiters {
  readonly #followEnds: FollowEnds;
  readonly #waiters = new Map<string | null, Set<Waiter>>();
  /** The runs that this process's worker is at. */
  readonly #local = new Set<string>();
  #following: { stop: AbortController; started: Promise<unknown> } | undefined;

  constructor(followEnds: FollowEnds) {
    this.#followEnds = followEnds;
  }

  get isBusy(): boolean {
    return this.#waiters.size + this.#local.size > 0;
  }

  /** The worker calls this as it takes a run, and the returned function as it lets go. */
  track(journal: Journal): () => void {
    this.#local.add(journal.key);
    return () => {
      this.#local.delete(journal.key);
      for (const waiter of this.#waiters.get(journal.key) ?? []) {
        if (journal.history.end) waiter.ended = journal;
        waiter.alarm.ring();
      }
    };
  }

  /** Gives the history once the run has ended, or at the timeout. */
  async wait(journal: Journal, timeoutMs: number, hasWorker: boolean, signal?: AbortSignal): Promise<History> {
    const { key } = journal;
    const deadline = performance.now() + timeoutMs;
    const waiter: Waiter = { alarm: new Alarm() };
    this.#waiters.set(key, (this.#waiters.get(key) ?? new Set()).add(waiter));
    const forget = onAbort(signal, waiter.alarm.ring);
    try {
      // A follower can miss an end that was being committed as it began, so the waiters poll as well.
      for (let lookAt = performance.now() + (hasWorker ? LOCAL_GRACE_MS : 0);; lookAt = nextPollAt()) {
        await journal.refresh();
        const { history } = journal;
        if (history.end || !history.exists || performance.now() >= deadline) return history;
        await waiter.alarm.wait(Math.min(deadline, this.#local.has(key) ? nextPollAt() : lookAt) - performance.now());
        signal?.throwIfAborted();
        if (waiter.ended && waiter.ended.lastId! >= journal.lastId!) return waiter.ended.history;
        if (!this.#local.has(key)) await this.#follow();
      }
    } finally {
      forget();
      const others = this.#waiters.get(key)!;
      if (others.delete(waiter) && others.size === 0) this.#waiters.delete(key);
      if (this.#waiters.size === 0) this.#stop();
    }
  }

  /** If the follower fails, the next poll starts another, and reports an error that lasts. */
  #follow(): Promise<unknown> {
    if (this.#following) return this.#following.started;
    const stop = new AbortController();
    const started = this.#followEnds(stop.signal);
    const following = this.#following = { stop, started: started.catch(() => {}) };
    void started.then(async (ends) => {
      for await (const { key } of ends) this.#waiters.get(key)?.forEach(({ alarm }) => alarm.ring());
    }).catch(() => {}).then(() => this.#following === following && this.#stop());
    return following.started;
  }

  #stop(): void {
    this.#following?.stop.abort();
    this.#following = undefined;
  }
}
