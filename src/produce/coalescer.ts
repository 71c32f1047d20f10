import type { Entry, ProduceResult } from "../model/entry.ts";
import { PgTopicError } from "../model/errors.ts";
import type { Lifetime } from "../model/lifetime.ts";
import { CLIENT_LIMITS as LIMITS } from "../model/limits.ts";
import type { TopicStore } from "../model/store.ts";
import { performance } from "../util/timers.ts";

/** A remote store leaves its checks to the router. */
export type AppendTarget =
  & Pick<TopicStore, "append" | "retryForMs">
  & Partial<Pick<TopicStore, "describe" | "assertFits">>;

interface Call {
  /** A promise while an asynchronous schema is validating. The call keeps its place in the queue meanwhile. */
  entries: Entry[] | Promise<Entry[]>;
  /** By `performance.now()`. */
  queuedAt: number;
  resolve(results: ProduceResult[]): void;
  reject(error: unknown): void;
}

/** Microtasks to wait for more calls: about as many as pass between a result and its caller's next call. */
const GATHER_STEPS = 8;
/** How long a statement waits for a locked key. It is far longer than another producer's statement holds one. */
const LOCK_WAIT_MS = 200;
/** After this long, a call whose key is still locked fails. */
const MAX_BLOCKED_MS = 30_000;

/**
 * Lets one producer's concurrent calls share statements. One statement is in flight at a time, which keeps ids in
 * call order, and the calls that arrive meanwhile make up the next. No timer is involved.
 *
 * A call that waits for another transaction's lock is set aside, with the later calls of its keys, and tried again
 * between the others.
 */
export class Coalescer {
  readonly #lifetime: Lifetime;
  readonly #topic: AppendTarget;
  #queue: Call[] = [];
  /** Calls before this index have been taken. `shift` would be O(n) on a long queue. */
  #next = 0;
  #running = false;
  /** Why and when the last batch ran out of retries. The calls behind it have been waiting out the same outage. */
  #outage: { error: unknown; at: number } | undefined;
  /** It halves when one of a statement's calls holds up the others, and doubles with each success. */
  #maxCalls = Infinity;
  /** In call order. */
  readonly #blocked: Call[] = [];
  readonly #blockedKeys = new Set<string | undefined>();
  /** Lock waits since the blocked calls were last tried. Each is shorter, so that many add up to little. */
  #lockWaits = 0;
  #retryBlockedAt = 0;

  constructor(lifetime: Lifetime, topic: AppendTarget) {
    this.#lifetime = lifetime;
    this.#topic = topic;
  }

  get isBusy(): boolean {
    return this.#running;
  }

  add(entries: Entry[] | Promise<Entry[]>): Promise<ProduceResult[]> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ entries, queuedAt: performance.now(), resolve, reject });
      if (entries instanceof Promise) entries.catch(reject);
      if (this.#running) return;
      this.#running = true;
      this.#lifetime.track(this.#run());
    });
  }

  async #run(): Promise<void> {
    while (this.#queue[this.#next] || this.#blocked[0]) {
      for (let step = 0; step < GATHER_STEPS; step++) await undefined;
      if (this.#blocked[0] && (!this.#queue[this.#next] || performance.now() > this.#retryBlockedAt)) {
        this.#putBack(this.#blocked.splice(0), 1);
        this.#blockedKeys.clear();
        this.#lockWaits = 0;
      }
      const taken: Call[] = [];
      try {
        await this.#flush(taken);
        if (taken.length > 0) this.#outage = undefined;
      } catch (error) {
        this.#outage = error instanceof PgTopicError && error.retryable ? { error, at: performance.now() } : undefined;
        // If nothing was taken, the topic lookup failed, and it would fail for every queued call.
        for (const { reject } of taken.length > 0 ? taken : this.#queue.splice(this.#next)) reject(error);
      }
      if (this.#next * 2 >= this.#queue.length) this.#putBack([], this.#maxCalls);
    }
    this.#running = false;
    this.#outage = undefined;
    this.#maxCalls = Infinity;
    this.#lockWaits = 0;
  }

  async #flush(taken: Call[]): Promise<void> {
    const topic = await this.#topic.describe?.();
    const batch: Entry[] = [];
    const { retryForMs } = this.#topic;
    const outage = this.#outage;
    let size = 0;
    for (
      let call;
      size < LIMITS.coalescedBytes && taken.length < this.#maxCalls && (call = this.#queue[this.#next]);
      this.#next++
    ) {
      try {
        if (outage && call.queuedAt < outage.at - retryForMs) throw outage.error;
        // A batch is retried for as long as its last call may be, so its first must not be much older.
        if (outage && taken[0] && call.queuedAt > taken[0].queuedAt + retryForMs / 10) break;
        const entries = call.entries instanceof Promise ? call.entries = await call.entries : call.entries;
        const isBlocked = this.#blocked[0] && entries.some(({ options }) => this.#blockedKeys.has(options.key));
        if (taken[0] && (isBlocked || batch.length + entries.length > LIMITS.coalescedMessages)) break;
        if (isBlocked) {
          this.#block(call);
          continue;
        }
        // The store checks the whole batch too. Checking here keeps one bad call from failing the others.
        this.#topic.assertFits?.(topic!, entries);
        taken.push(call);
        for (const entry of entries) {
          batch.push(entry);
          size += entry.size;
        }
      } catch (error) {
        call.reject(error);
      }
    }
    if (taken[0]) await this.#send(batch, taken, outage && taken.at(-1)!.queuedAt + retryForMs - performance.now());
  }

  /** If one call may be why nothing was stored, they are all sent again in smaller statements. */
  async #send(batch: Entry[], calls: Call[], retryForMs: number | undefined): Promise<void> {
    try {
      const lockWaitMs = Math.ceil(LOCK_WAIT_MS / (this.#lockWaits + 1));
      const results = await this.#topic.append(batch, { retryForMs, lockWaitMs });
      let from = 0;
      for (const { resolve, entries } of calls) resolve(results.slice(from, from += (entries as Entry[]).length));
      this.#maxCalls *= 2;
    } catch (error) {
      const { code, details } = error as PgTopicError;
      if (details?.keyLocked) {
        this.#lockWaits++;
        this.#retryBlockedAt = performance.now() + LOCK_WAIT_MS;
      } else if (details?.index === undefined && !/PAYLOAD_TOO_LARGE|FORBIDDEN/.test(code)) throw error;
      const [call] = calls as [Call];
      if (calls[1]) this.#putBack(calls, calls.length >> 1);
      else if (details?.keyLocked && performance.now() < call.queuedAt + MAX_BLOCKED_MS) this.#block(call);
      else call.reject(error);
    }
  }

  #putBack(calls: Call[], maxCalls: number): void {
    this.#queue = calls.concat(this.#queue.slice(this.#next));
    this.#next = 0;
    this.#maxCalls = maxCalls;
  }

  #block(call: Call): void {
    this.#blocked.push(call);
    for (const { options } of call.entries as Entry[]) this.#blockedKeys.add(options.key);
    this.#blockedKeys.delete(undefined);
  }
}
