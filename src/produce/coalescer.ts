import { type Entry, maxBatch, type ProduceResult, type TopicInfo } from "../model/entry.ts";
import { PgTopicError } from "../model/errors.ts";
import type { Lifetime } from "../model/lifetime.ts";
import { LIMITS } from "../model/limits.ts";
import type { TypeId } from "../model/message-type.ts";
import type { TopicStore } from "../model/store.ts";
import { performance } from "../util/timers.ts";

export type AppendTarget = Pick<TopicStore, "describe" | "assertFits" | "append" | "retryForMs">;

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

/**
 * Lets one producer's concurrent calls share statements. One statement is in flight at a time, which keeps ids in
 * call order, and the calls that arrive meanwhile make up the next. No timer is involved.
 */
export class Coalescer {
  readonly #lifetime: Lifetime;
  readonly #topic: AppendTarget;
  readonly #type: TypeId;
  #queue: Call[] = [];
  /** Calls before this index have been taken. `shift` would be O(n) on a long queue. */
  #next = 0;
  #running = false;
  /** Why and when the last batch ran out of retries. The calls behind it have been waiting out the same outage. */
  #outage: { error: unknown; at: number } | undefined;

  constructor(lifetime: Lifetime, topic: AppendTarget, type: TypeId) {
    this.#lifetime = lifetime;
    this.#topic = topic;
    this.#type = type;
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
    while (this.#next < this.#queue.length) {
      for (let step = 0; step < GATHER_STEPS; step++) await undefined;
      const taken: Taken[] = [];
      try {
        await this.#flush(await this.#topic.describe(), taken);
        if (taken.length > 0) this.#outage = undefined;
      } catch (error) {
        this.#outage = error instanceof PgTopicError && error.retryable ? { error, at: performance.now() } : undefined;
        // If nothing was taken, the topic lookup failed, and it would fail for every queued call.
        for (const { reject } of taken.length > 0 ? taken : this.#queue.splice(this.#next)) reject(error);
      }
      if (this.#next * 2 >= this.#queue.length) {
        this.#queue = this.#queue.slice(this.#next);
        this.#next = 0;
      }
    }
    this.#running = false;
    this.#outage = undefined;
  }

  async #flush(topic: TopicInfo, taken: Taken[]): Promise<void> {
    const maxEntries = Math.min(LIMITS.coalescedMessages, maxBatch(topic));
    const batch: Entry[] = [];
    const { retryForMs } = this.#topic;
    const outage = this.#outage;
    let size = 0;
    let [firstAt, lastAt] = [Infinity, 0];
    for (let call; size < LIMITS.coalescedBytes && (call = this.#queue[this.#next]); this.#next++) {
      try {
        if (outage && call.queuedAt < outage.at - retryForMs) throw outage.error;
        // A batch is retried for as long as its last call may be, so its first must not be much older.
        if (outage && call.queuedAt > firstAt + retryForMs / 10) break;
        const entries = call.entries instanceof Promise ? await call.entries : call.entries;
        if (batch.length > 0 && batch.length + entries.length > maxEntries) break;
        // The store checks the whole batch too. Checking here keeps one bad call from failing the others.
        this.#topic.assertFits(topic, entries);
        taken.push({ resolve: call.resolve, reject: call.reject, from: batch.length, count: entries.length });
        [firstAt, lastAt] = [Math.min(firstAt, call.queuedAt), call.queuedAt];
        for (const entry of entries) {
          batch.push(entry);
          size += entry.size;
        }
      } catch (error) {
        call.reject(error);
      }
    }
    if (batch.length === 0) return;
    await this.#send(batch, taken, outage && lastAt + retryForMs - performance.now());
  }

  /** A remote store has checks of its own. If it refuses a message or the size, the calls are sent in halves. */
  async #send(batch: Entry[], calls: Taken[], retryForMs: number | undefined): Promise<void> {
    const start = calls[0]!.from;
    const last = calls.at(-1)!;
    try {
      const results = await this.#topic.append(this.#type, batch.slice(start, last.from + last.count), retryForMs);
      for (const { resolve, from, count } of calls) resolve(results.slice(from - start, from - start + count));
    } catch (error) {
      if (!(error instanceof PgTopicError) || error.retryable) throw error;
      if (calls.length === 1) return last.reject(error);
      if (!/PAYLOAD_TOO_LARGE|FORBIDDEN/.test(error.code) && error.details?.index === undefined) throw error;
      await this.#send(batch, calls.slice(0, calls.length >> 1), retryForMs);
      await this.#send(batch, calls.slice(calls.length >> 1), retryForMs);
    }
  }
}

/** A call, and the range of its entries in a batch. */
interface Taken extends Pick<Call, "resolve" | "reject"> {
  from: number;
  count: number;
}
