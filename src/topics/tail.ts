/** Follows a topic's log with no group, one message at a time. */
import * as v from "valibot";
import { check } from "../model/check.ts";
import { LIMITS } from "../model/limits.ts";
import type { StoredMessage } from "../model/message.ts";
import { type Position, position } from "../model/position.ts";
import { idBefore } from "../postgres/position.ts";
import { withRetry } from "../postgres/retry.ts";
import { TopicHandle } from "../postgres/topic-handle.ts";
import { abortSignal, duration, options } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import { Follower, type FollowerHost } from "./follower.ts";
import { assertPrimary } from "./high-water-mark.ts";
import { filterSchemas, type MessageFilter } from "./read.ts";

export interface TailOptions extends MessageFilter {
  /** Default `"latest"`. */
  from?: Position;
  /** Default 1 second. */
  pollInterval?: Duration;
  /** Ends the iteration. */
  signal?: AbortSignal;
}

/**
 * Resolves once the position is fixed, or with an empty iterator if it is stopped while it waits for a migration. A
 * page is read only when the previous one has been consumed.
 */
export async function tail(
  host: FollowerHost,
  name: string,
  given: TailOptions = {},
): Promise<AsyncIterableIterator<StoredMessage>> {
  const { from, pollInterval, signal, ...filter } = check(
    options({
      from: v.optional(position(), "latest"),
      ...filterSchemas(),
      pollInterval: v.optional(duration(1), "1s"),
      signal: v.optional(abortSignal()),
    }),
    given,
    "tail options",
  );
  const follower = new Follower(host, new TopicHandle(host.context, name), { filter, pollInterval, signal });
  const start = await follower.query(async (db, topic) => {
    await assertPrimary(db, topic);
    return { topicId: topic.id, after: await idBefore(db, topic, from) };
  }, withRetry);

  return (async function* (): AsyncGenerator<StoredMessage> {
    if (!start) return;
    follower.start(start.topicId);
    try {
      for (let { after } = start, page; (page = await follower.next(after, LIMITS.tailPageBytes)); after = page.upTo) {
        for (const message of page.messages) if (!follower.stopped) yield message;
      }
    } finally {
      await follower.close();
    }
  })();
}
