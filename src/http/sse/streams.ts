/** Opens the streams of one client. Those of a topic share their first queries, and a feed. */
import type { Position } from "../../model/position.ts";
import { idBefore } from "../../postgres/position.ts";
import { withRetry } from "../../postgres/retry.ts";
import { TopicHandle } from "../../postgres/topic-handle.ts";
import { Follower, type FollowerHost, type FollowerOptions } from "../../topics/follower.ts";
import { assertPrimary } from "../../topics/high-water-mark.ts";
import { type PageFilter, readPage } from "../../topics/read.ts";
import { RefCounted } from "../shared/ref-counted.ts";
import { SingleFlight } from "../shared/single-flight.ts";
import { Feed } from "./feed.ts";
import type { PageCache } from "./page-cache.ts";
import { Reader } from "./reader.ts";

const POLL_MS = 1000;
/** Streams that read for themselves take turns. That bounds the pages in flight, and leaves connections for others. */
const OWN_READS = 4;
/** A tenant's stream may open at a multiple of this, which tells less than the id of any message of its own. */
const COARSE_IDS = 10_000;

interface LogEnd {
  handle: TopicHandle;
  topicId: number;
  latest: number;
}

export interface StreamStart extends LogEnd {
  filter: PageFilter;
  after: number;
  /** Resuming after this id gives the same messages. */
  resumeId: number;
}

export class Streams {
  readonly #host: FollowerHost;
  readonly #cache: PageCache;
  readonly #ends = new SingleFlight<LogEnd>();
  readonly #feeds = new RefCounted<Feed>((feed) => feed.close());
  readonly #throttle = limitConcurrency(OWN_READS);

  constructor(host: FollowerHost, cache: PageCache) {
    this.#host = host;
    this.#cache = cache;
  }

  /** Fixes the position. It holds nothing open. */
  async locate(name: string, from: Position, filter: PageFilter): Promise<StreamStart> {
    const { context } = this.#host;
    const end = await this.#ends.run(name, () => {
      const handle = new TopicHandle(context, name);
      return handle.read((topic) =>
        withRetry(context, async (db) => {
          await assertPrimary(db, topic);
          return { handle, topicId: topic.id, latest: await idBefore(db, topic, "latest") };
        })
      );
    });
    return await end.handle.read((topic) =>
      withRetry(context, async (db) => {
        const after = from === "latest" ? end.latest : await idBefore(db, topic, from);
        if (!filter.tenants || from !== "latest") return { ...end, filter, after, resumeId: after };
        // That id would tell when other tenants produce.
        const floor = after - after % COARSE_IDS;
        const page = { ...filter, after: floor, upTo: after, limit: 1, maxBytes: 1, reverse: true };
        const [own] = await this.#throttle(() => readPage(db, topic, page));
        return { ...end, filter, after, resumeId: own?.id ?? floor };
      })
    );
  }

  open({ handle, topicId, latest, filter, after }: StreamStart, numbersAsText: boolean, signal: AbortSignal): Reader {
    const [host, cache] = [this.#host, this.#cache];
    const follow = (options: Partial<FollowerOptions>): Follower =>
      new Follower(host, handle, { pollInterval: POLL_MS, ...options }).start(topicId);
    const { value: feed, release } = this.#feeds.acquire(
      `${topicId}`,
      () => new Feed((onGap) => follow({ onGap }), cache, latest),
    );
    const createFollower = (): Follower => follow({ filter, signal, throttle: this.#throttle });
    return new Reader(
      { feed, cache, latest: feed.join(latest), filter, numbersAsText, signal, createFollower, leaveFeed: release },
      after,
    );
  }
}

function limitConcurrency(max: number): <Result>(work: () => Promise<Result>) => Promise<Result> {
  const waiting: (() => void)[] = [];
  let free = max;
  return async (work) => {
    if (free-- <= 0) await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await work();
    } finally {
      free++;
      waiting.shift()?.();
    }
  };
}
