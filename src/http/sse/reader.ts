/** One stream's place in the log. It takes pages from the topic's feed, and reads for itself while it is behind. */
import { LIMITS } from "../../model/limits.ts";
import type { Follower } from "../../topics/follower.ts";
import type { PageFilter } from "../../topics/read.ts";
import { performance } from "../../util/timers.ts";
import type { Feed } from "./feed.ts";
import type { MessageEvent, Page, PageCache } from "./page-cache.ts";

/** What the host is given at a time. It is a copy, so that a stalled connection holds this much and no page. */
const CHUNK_BYTES = 16 * 1024;
/** An older page is read again, so that a stream which has stalled is not sent what has since been erased. */
const PAGE_AGE_MS = 5000;

export interface ReaderSource {
  feed: Feed;
  cache: PageCache;
  /** Up to this id, the feed's pages may be older than the stream, and so than a cancel or a deletion. */
  latest: number;
  filter: PageFilter;
  numbersAsText: boolean;
  signal: AbortSignal;
  createFollower(): Follower;
  leaveFeed(): unknown;
}

export class Reader {
  readonly #source: ReaderSource;
  /** Every event up to this id has been sent. */
  #after: number;
  /** The event that has been sent in part. */
  #partial: { id: number; length: number; sent: number } | undefined;
  #follower: Follower | undefined;
  #ownPage: Page | undefined;
  /** It doubles with each page that is used up, so little is read for a connection that takes nothing. */
  #pageBytes = 4 * CHUNK_BYTES;

  readonly #wants = (event: MessageEvent): boolean => event.id > this.#after && matches(this.#source.filter, event);

  constructor(source: ReaderSource, after: number) {
    this.#source = source;
    this.#after = after;
  }

  /** Nothing else may be written to the stream now. */
  get isMidEvent(): boolean {
    return this.#partial !== undefined;
  }

  /** Gives `undefined` when the stream should end. */
  async next(): Promise<Uint8Array | undefined> {
    const { feed, filter, latest, signal } = this.#source;
    while (!signal.aborted) {
      const isLive = this.#after >= latest;
      const page = this.#ownPage ?? (isLive ? feed.pageAfter(this.#after) : undefined);
      if (page) {
        const chunk = this.#take(page);
        if (chunk?.length !== 0) return chunk;
      } else if (isLive && feed.isWorthWaiting(this.#after)) {
        // The feed subscribes before this stream unsubscribes, which keeps the client's LISTEN.
        const [resume] = await Promise.all([
          feed.wait(this.#after, filter.key, this.#wants, signal),
          this.#follower?.close(),
        ]);
        this.#follower = undefined;
        if (!resume) break;
        this.#after = resume.after;
        if (resume.isAhead && !await this.#readOwnPage()) break;
      } else if (!await this.#readOwnPage()) break;
    }
    return undefined;
  }

  /** Call it once the signal has aborted, and `next` has settled. */
  async close(): Promise<void> {
    if (this.#ownPage) this.#source.cache.evict(this.#ownPage);
    await this.#follower?.close();
    await this.#source.leaveFeed();
  }

  async #readOwnPage(): Promise<boolean> {
    this.#follower ??= this.#source.createFollower();
    const read = await this.#follower.next(this.#after, this.#pageBytes);
    if (read) this.#ownPage = this.#source.cache.add(this.#after, read);
    return read !== undefined;
  }

  /** Gives `undefined` if the event that was sent in part has changed, or is gone. The client then resumes before it. */
  #take(page: Page): Uint8Array | undefined {
    const { cache, numbersAsText } = this.#source;
    if (!this.#partial && performance.now() > page.readAt + PAGE_AGE_MS) cache.evict(page);
    if (!page.events) {
      this.#ownPage = undefined;
      this.#pageBytes = CHUNK_BYTES;
      return new Uint8Array();
    }
    cache.touch(page);
    const events = page.events.filter(this.#wants)
      .map((event) => numbersAsText && event.quoted ? { ...event, bytes: event.quoted } : event);
    const partial = this.#partial;
    if (partial && (events[0]?.id !== partial.id || events[0].bytes.length !== partial.length)) return undefined;

    const parts: Uint8Array[] = [];
    let room = CHUNK_BYTES;
    for (const { id, bytes } of events) {
      if (parts.length > 0 && bytes.length > room) return concat(parts);
      const from = this.#partial?.sent ?? 0;
      parts.push(bytes.subarray(from, from + room));
      this.#partial = from + room < bytes.length ? { id, length: bytes.length, sent: from + room } : undefined;
      this.#after = this.#partial ? id - 1 : id;
      if (this.#partial) return concat(parts);
      room -= bytes.length - from;
    }
    this.#after = page.upTo;
    if (page === this.#ownPage) {
      cache.evict(page);
      this.#ownPage = undefined;
      this.#pageBytes = Math.min(2 * this.#pageBytes, LIMITS.tailPageBytes);
    }
    return concat(parts);
  }
}

/** As `readPage` does in SQL. */
function matches({ key, name, version, tenant, tenants }: PageFilter, event: MessageEvent): boolean {
  return (key === undefined || key === event.key) && (name === undefined || name === event.name) &&
    (version === undefined || version === event.version) && (tenant === undefined || tenant === event.tenant) &&
    (tenants === undefined || (event.tenant !== null && tenants.includes(event.tenant)));
}

function concat(parts: Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((sum, { length }) => sum + length, 0));
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
  return whole;
}
