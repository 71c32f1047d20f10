/** Wakes those who wait for runs to end. They share one follower of the topic. */
import type { StoredMessage } from "../model/message.ts";
import { Alarm, onAbort, performance } from "../util/timers.ts";
import type { History } from "./history.ts";
import type { Journal } from "./journal.ts";
import { nextPollAt } from "./ticks.ts";

/** Resolves once its position is fixed. */
export type FollowEnds = (signal: AbortSignal) => Promise<AsyncIterable<StoredMessage>>;

type Listener = (local?: Journal) => void;

export class Waiters {
  readonly #followEnds: FollowEnds;
  readonly #listeners = new Map<string | null, Set<Listener>>();
  #following: { stop: AbortController; started: Promise<unknown> } | undefined;

  constructor(followEnds: FollowEnds) {
    this.#followEnds = followEnds;
  }

  get isBusy(): boolean {
    return this.#listeners.size > 0;
  }

  /** With `local`, this process has the run's history, and nobody need load it. */
  notify(key: string | null, local?: Journal): void {
    for (const listener of this.#listeners.get(key) ?? []) listener(local);
  }

  /**
   * Gives the history once the run has ended, or at the timeout. For `graceMs` it relies on this process's own worker,
   * which spares a quick run the follower's statements.
   */
  async wait(journal: Journal, timeoutMs: number, graceMs: number, signal?: AbortSignal): Promise<History> {
    const { key } = journal;
    const [graceEndsAt, deadline] = [performance.now() + graceMs, performance.now() + timeoutMs];
    const alarm = new Alarm();
    let local: Journal | undefined;
    const listener: Listener = (own) => (local = own, alarm.ring());
    this.#listeners.set(key, (this.#listeners.get(key) ?? new Set()).add(listener));
    const forget = onAbort(signal, alarm.ring);
    try {
      for (let isFirst = true;; isFirst = false) {
        await journal.refresh();
        const { history } = journal;
        if (history.end || !history.exists || performance.now() >= deadline) return history;
        // A follower can miss an end that was being committed as it began, so the waiters poll as well.
        await alarm.wait(Math.min(deadline, isFirst ? graceEndsAt : nextPollAt()) - performance.now());
        signal?.throwIfAborted();
        if (local && local.lastId! >= journal.lastId!) return local.history;
        await this.#follow();
      }
    } finally {
      forget();
      const listeners = this.#listeners.get(key)!;
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(key);
      if (!this.isBusy) this.#stop();
    }
  }

  /** If the follower fails, the next poll starts another, and reports an error that lasts. */
  #follow(): Promise<unknown> {
    if (this.#following) return this.#following.started;
    const stop = new AbortController();
    const started = this.#followEnds(stop.signal);
    const following = this.#following = { stop, started: started.catch(() => {}) };
    void started.then(async (ends) => {
      for await (const { key } of ends) this.notify(key);
    }).catch(() => {}).then(() => this.#following === following && this.#stop());
    return following.started;
  }

  #stop(): void {
    this.#following?.stop.abort();
    this.#following = undefined;
  }
}
