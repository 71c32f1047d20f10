/** Reads the end of a topic's log once for all its streams, at the pace of the fastest, and keeps the last pages. */
import { LIMITS } from "../../model/limits.ts";
import { lastIds } from "../../postgres/store/histories.ts";
import type { Follower } from "../../topics/follower.ts";
import { onAbort } from "../../util/timers.ts";
import type { MessageEvent, Page, PageCache } from "./page-cache.ts";

const KEPT = { pages: 256, bytes: 16 * 1024 * 1024 };
/** When every waiting stream is further ahead than this many ids, the feed skips to them. */
const MAX_LAG = 1000;

/** The id after which to read on. With `isAhead`, the stream's key has a message that the feed cannot reach yet. */
export interface Resume {
  after: number;
  isAhead?: boolean;
}

type CreateFollower = (onGap: () => Promise<void>) => Follower;

interface Waiter {
  after: number;
  key: string | undefined;
  wants(event: MessageEvent): boolean;
  resolve(resume: Resume | undefined): void;
  reject(error: unknown): void;
}

export class Feed {
  readonly #createFollower: CreateFollower;
  readonly #cache: PageCache;
  readonly #waiters = new Set<Waiter>();
  /** In id order. */
  readonly #pages: Page[] = [];
  #follower: Follower | undefined;
  #reading: Promise<void> | undefined;
  #upTo: number;
  /** The highest id that the log had when a stream joined. */
  #latest: number;
  #joined = 0;

  constructor(createFollower: CreateFollower, cache: PageCache, latest: number) {
    this.#createFollower = createFollower;
    this.#cache = cache;
    this.#upTo = this.#latest = latest;
  }

  /** Returns the id after which its pages are newer than the stream. An erasure may have cut the log's end. */
  join(latest: number): number {
    this.#joined++;
    this.#latest = Math.max(this.#latest, latest);
    return Math.max(this.#upTo, latest);
  }

  /** A topic's only stream is better off by itself, because its filter then runs in SQL. */
  isWorthWaiting(after: number): boolean {
    return this.#joined > 1 && after >= this.#upTo;
  }

  pageAfter(after: number): Page | undefined {
    const page = after < this.#upTo ? this.#pages.find(({ upTo }) => after < upTo) : undefined;
    return page?.events && page.after <= after ? page : undefined;
  }

  /** Waits for an event that the stream wants. Gives `undefined` if `stop` aborts or the client closes. */
  wait(after: number, key: string | undefined, wants: Waiter["wants"], stop: AbortSignal): Promise<Resume | undefined> {
    let waiter: Waiter;
    const waiting = new Promise<Resume | undefined>((resolve, reject) => {
      this.#waiters.add(waiter = { after, key, wants, resolve, reject });
    });
    const forget = onAbort(stop, () => (this.#waiters.delete(waiter), waiter.resolve(undefined)));
    if (!stop.aborted) this.#reading ??= this.#read();
    return waiting.finally(forget);
  }

  async close(): Promise<void> {
    await this.#follower?.close();
    await this.#reading;
    for (const page of this.#pages.splice(0)) this.#cache.evict(page);
  }

  async #read(): Promise<void> {
    const follower = this.#follower ??= this.#createFollower(() => this.#releaseKeys());
    try {
      while (this.#waiters.size > 0) {
        let wanted = this.#latest;
        for (const { after } of this.#waiters) wanted = Math.min(wanted, after);
        if (wanted > this.#upTo + MAX_LAG) this.#upTo = wanted;

        const read = await follower.next(this.#upTo, LIMITS.tailPageBytes);
        const page = read && this.#keep(this.#cache.add(this.#upTo, read));
        for (const waiter of this.#waiters) {
          if (page && (waiter.after >= page.upTo || !page.events!.some(waiter.wants))) {
            waiter.after = Math.max(waiter.after, page.upTo);
            continue;
          }
          this.#waiters.delete(waiter);
          waiter.resolve(page && { after: waiter.after });
        }
      }
    } catch (error) {
      for (const { reject } of this.#waiters) reject(error);
      this.#waiters.clear();
    }
    this.#reading = undefined;
  }

  /** The streams of one key need not wait for other keys' open transactions. One statement finds those that have news. */
  async #releaseKeys(): Promise<void> {
    const waiters = [...this.#waiters].filter(({ key }) => key !== undefined);
    if (waiters.length === 0) return;
    const ids = await this.#follower!.query((db, topic) => lastIds(db, topic, waiters.map(({ key }) => key!)));
    for (const [index, waiter] of waiters.entries()) {
      if (!ids || ids[index]! <= waiter.after) continue;
      this.#waiters.delete(waiter);
      waiter.resolve({ after: waiter.after, isAhead: true });
    }
  }

  #keep(page: Page): Page {
    const pages = this.#pages;
    let bytes = pages.reduce((sum, { size }) => sum + size, page.size);
    while (pages.length >= KEPT.pages || (pages.length > 0 && bytes > KEPT.bytes)) {
      bytes -= pages[0]!.size;
      this.#cache.evict(pages.shift()!);
    }
    pages.push(page);
    this.#upTo = page.upTo;
    return page;
  }
}
