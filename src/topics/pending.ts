/** Lists the delayed messages that are not due yet, through the index that finds them when they fall due. */
import * as v from "valibot";
import { check } from "../model/check.ts";
import { LIMITS } from "../model/limits.ts";
import type { StoredMessage } from "../model/message.ts";
import type { Context } from "../postgres/context.ts";
import { withRetry } from "../postgres/retry.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import { integer, options } from "../util/checks.ts";
import { filterSchemas, type MessageFilter, readPage } from "./read.ts";

export interface PendingOptions extends MessageFilter {
  /** The last id of the previous page. If that message has left the log, the list starts again, and so misses none. */
  after?: number;
  /** Default 100. */
  limit?: number;
}

/** Soonest first. */
export async function listPending(
  context: Context,
  name: string,
  given: PendingOptions,
  maxBytes: number,
): Promise<StoredMessage[]> {
  const { after, ...filter } = check(
    options({
      after: v.optional(integer(0), 0),
      limit: v.optional(integer(1, LIMITS.batchMessages), 100),
      ...filterSchemas(),
    }),
    given,
    "pending options",
  );
  return await withTopic(context, name, async (topic) => {
    if (topic.compacted) return [];
    const { messageLog, now } = topic.names;
    const where = `deliver_at > created_at AND cancelled IS NULL AND deliver_at > (SELECT ${now}) AND (deliver_at, id) >
      (coalesce((SELECT deliver_at FROM ${messageLog} WHERE id = $9::bigint), '-infinity'), $9::bigint)`;
    const only = { where, param: after, order: "deliver_at, id" };
    return await withRetry(context, (db) => readPage(db, topic, { ...filter, after: 0, maxBytes }, only));
  });
}
