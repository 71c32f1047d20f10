/** Reads a topic's log page by page with no group, by the same rule for gaps as a claim. It writes nothing. */
import type { Queryable } from "../model/database.ts";
import type { Lifetime } from "../model/lifetime.ts";
import type { StoredMessage } from "../model/message.ts";
import { isMigrationPending, MigrationWait } from "../model/migration-wait.ts";
import type { Unsubscribe } from "../model/store.ts";
import type { Context } from "../postgres/context.ts";
import { roundTrip } from "../postgres/retry.ts";
import { topicDestroyed, type TopicHandle } from "../postgres/topic-handle.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { Alarm, gapPollMs, nextTurn, onAbort, performance } from "../util/timers.ts";
import { HighWaterMark } from "./high-water-mark.ts";
import { type PageFilter, readPage } from "./read.ts";

export interface FollowerHost {
  readonly context: Context;
  readonly lifetime: Lifetime;
  readonly wakeups: { subscribe(topicId: number, wake: () => void): Unsubscribe };
}

export interface FollowerOptions {
  filter?: PageFilter;
  pollInterval: number;
  signal?: AbortSignal | undefined;
  /** Runs each read of a page, and may delay it. */
  throttle?<Result>(read: () => Promise<Result>): Promise<Result>;
  /** On a topic with `indexKeys`, it is called at each poll while a gap lasts. */
  onGap?(): Promise<void>;
}

/** Every message that passes the filter, from the id that was asked for up to `upTo`. There may be none. */
export interface LogPage {
  messages: StoredMessage[];
  upTo: number;
}

const PAGE_MESSAGES = 250;

export class Follower {
  readonly #host: FollowerHost;
  readonly #handle: TopicHandle;
  readonly #options: FollowerOptions;
  readonly #migration: MigrationWait;
  readonly #alarm = new Alarm();
  readonly #mark = new HighWaterMark(0);
  #topicId: number | undefined;
  #indexKeys = false;
  #cleanups: (() => unknown)[] = [];
  #stopped = false;

  constructor(host: FollowerHost, handle: TopicHandle, options: FollowerOptions) {
    this.#host = host;
    this.#handle = handle;
    this.#options = options;
    this.#migration = new MigrationWait(host.context.log, { topic: handle.name });
  }

  /** By its signal, by the client's `close`, or by its own. */
  get stopped(): boolean {
    return this.#stopped;
  }

  /** Waits out a pending migration. Gives `undefined` if it is stopped meanwhile. */
  async query<Result>(
    work: (db: Queryable, topic: ResolvedTopic) => Promise<Result>,
    retry: typeof roundTrip = roundTrip,
  ): Promise<Result | undefined> {
    while (!this.#stopped) {
      try {
        const result = await this.#handle.read((topic) => {
          // After a failure the handle looks its name up again, and may find a successor.
          if (topic.id !== (this.#topicId ?? topic.id)) throw topicDestroyed(topic.name);
          this.#indexKeys = topic.indexKeys;
          return retry(this.#host.context, (db) => work(db, topic));
        });
        this.#migration.onSuccess();
        return result;
      } catch (error) {
        if (!isMigrationPending(error)) throw error;
        const retryAt = performance.now() + this.#migration.onFailure(error);
        const forget = this.#watchStop();
        // Notifications also ring the alarm, and must not cut the backoff short.
        while (!this.#stopped && performance.now() < retryAt) await this.#alarm.wait(retryAt - performance.now());
        forget();
      }
    }
    return undefined;
  }

  /** Call it before `next`, and `close` afterwards. */
  start(topicId: number): this {
    this.#topicId = topicId;
    this.#cleanups = [this.#watchStop(), this.#host.wakeups.subscribe(topicId, this.#alarm.ring)];
    return this;
  }

  /**
   * Waits until ids beyond `after` are final. Gives `undefined` once it is stopped. With `indexKeys`, a key's ids commit
   * in order, so every visible one is final for a follower of that key.
   */
  async next(after: number, maxBytes: number): Promise<LogPage | undefined> {
    const { filter, pollInterval, throttle = (read) => read(), onGap } = this.#options;
    const mark = this.#mark;
    const isByKey = (): boolean => this.#indexKeys && filter?.key !== undefined;
    mark.safeId = Math.max(mark.safeId, after);
    await nextTurn();
    for (let gapTries = 0;;) {
      const atGap = after >= mark.safeId && await this.query((db, topic) => mark.advance(db, topic, isByKey()));
      if (atGap === undefined) return undefined;
      if (after < mark.safeId || (atGap && isByKey())) {
        const page = { ...filter, after, ...!isByKey() && { upTo: mark.safeId }, limit: PAGE_MESSAGES, maxBytes };
        const messages = await this.query((db, topic) => throttle(() => readPage(db, topic, page)));
        if (!messages) return undefined;
        const upTo = messages.at(-1)?.id ?? mark.safeId;
        if (upTo > after) return { messages, upTo };
      }
      if (atGap && gapTries > 0 && this.#indexKeys) await onGap?.();
      await this.#alarm.wait(atGap ? gapPollMs(gapTries++, pollInterval) : pollInterval);
    }
  }

  async close(): Promise<void> {
    this.#stop();
    for (const cleanup of this.#cleanups.splice(0)) await cleanup();
  }

  #stop(): void {
    this.#stopped = true;
    this.#alarm.ring();
  }

  #watchStop(): () => void {
    const stop = (): void => this.#stop();
    const cleanups = [onAbort(this.#options.signal, stop), this.#host.lifetime.onClose(stop)];
    return () => cleanups.forEach((cleanup) => cleanup());
  }
}
