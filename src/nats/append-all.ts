/** Appends to a topic in one transaction, a slice at a time, so that the next slice is decoded while one is stored. */
import type { Queryable } from "../model/database.ts";
import { type Entry, maxBatch } from "../model/entry.ts";
import type { Context } from "../postgres/context.ts";
import { appendIn } from "../postgres/store/append.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { sleep } from "../util/timers.ts";

const SLICE = 2000;

/** One statement is under way at most, and none once this has ended. */
export async function appendAll(
  context: Context,
  tx: Queryable,
  topic: ResolvedTopic,
  entries: Iterable<Entry>,
): Promise<void> {
  const size = Math.min(SLICE, maxBatch(topic));
  let slice: Entry[] = [];
  let storing: Promise<unknown> | undefined;
  try {
    for (const entry of entries) {
      if (slice.push(entry) < size) continue;
      await storing;
      storing = appendIn(context, tx, topic, slice);
      slice = [];
      // The driver needs a turn of the event loop to send it.
      await Promise.race([storing, sleep(0)]);
    }
  } finally {
    await storing;
  }
  if (slice.length > 0) await appendIn(context, tx, topic, slice);
}
