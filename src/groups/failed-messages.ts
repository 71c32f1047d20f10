/** What dead letters and retries share. Both are delivery rows with an error, and are chosen by the same filter. */
import * as v from "valibot";
import { check, checkName, messageIds } from "../model/check.ts";
import { invalidArgument } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import { type Message, type MessageTuple, toMessage } from "../model/message.ts";
import type { TypeId } from "../model/message-type.ts";
import type { Context } from "../postgres/context.ts";
import { boundedPage, leasedIdsOf, messageTupleSql } from "../postgres/fragments.ts";
import { idBefore } from "../postgres/position.ts";
import type { TopicNames } from "../postgres/names.ts";
import { readLog } from "../postgres/read-log.ts";
import { ownTransaction, withRetry } from "../postgres/retry.ts";
import { execute, idRanges, type Param, select } from "../postgres/sql.ts";
import { type Cursor, requireCursor } from "../postgres/store/cursor.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import { flag, integer, options, time } from "../util/checks.ts";
import type { Json } from "../util/json.ts";
import { parseExact } from "../util/json-digits.ts";
import { isStorableText } from "../util/text.ts";
import { wakeConsumers } from "./operate.ts";

/** The payload is as it was stored: no schema has been applied. `attempt` is how many attempts have failed. */
export interface DeadLetter extends Message<Json> {
  error: string;
  /** With those of its causes and inner errors. Null if what was thrown had none. */
  stack: string | null;
  failedAt: Date;
}

export interface Retry extends DeadLetter {
  dueAt: Date;
}

export interface DeadLetterFilter {
  ids?: readonly number[];
  /** Those whose error contains this text, in the same case. */
  error?: string;
  /** Those whose error is this text and no more, as a summary lists it. */
  exactError?: string;
  /** Those whose error is of this kind, as the router's `kinds` routes list it. */
  errorKind?: string;
  /** Those that last failed at this time or later. */
  since?: Date;
  /** Those that last failed at this time or earlier. */
  until?: Date;
  /** Those with a higher id: for the next page, the last id of this one. */
  after?: number;
  /** For a listing, default 100. */
  limit?: number;
}

/** A change takes a filter, or `all`, so that a forgotten argument cannot mean every one. */
export interface DeadLetterSelection extends DeadLetterFilter {
  all?: boolean;
  /** Changes nothing, and resolves to how many would be changed. */
  dryRun?: boolean;
}

export interface ErrorCount {
  error: string;
  count: number;
}

export interface FailedSet {
  kind: "dead-letter" | "retry";
  topic: string;
  group: string;
}

/** The group's claims and settles wait while one batch is changed. */
const BATCH = 1000;

/** It follows `FROM`, and takes `matchParams`. A retry that is running keeps its row, and no longer waits. */
function matchingRows(n: TopicNames, kind: FailedSet["kind"]): string {
  const isOfKind = kind === "dead-letter"
    ? "d.state = 'dead'"
    : `d.state <> 'dead' AND d.error IS NOT NULL AND NOT d.message_id <@ ${leasedIdsOf(n, "$1::bigint")}`;
  return `${n.delivery} d WHERE d.group_id = $1::bigint AND ${isOfKind} AND d.message_id > $2::bigint
    AND ($3 IS NULL OR d.message_id IN (SELECT unnest($3::bigint[])))
    AND ($4 IS NULL OR d.failed_at >= $4::timestamptz) AND ($5 IS NULL OR d.failed_at <= $5::timestamptz)
    AND ($6 IS NULL OR strpos(d.error, $6) > 0) AND ($7 IS NULL OR d.error = $7)
    AND ($9 IS NULL OR ${n.schema}.is_of_kind(d.error, $9))`;
}

const FIRST_ROWS = "ORDER BY d.message_id LIMIT $8::integer";

function matchParams(groupId: number, filter: DeadLetterFilter): Param[] {
  const { after, ids, since, until, error, exactError, limit, errorKind } = filter;
  return [groupId, after ?? 0, ids, since, until, error, exactError, limit, errorKind];
}

export function checkFilter({ kind, group }: FailedSet, given: unknown, maxLimit?: number): DeadLetterSelection {
  checkName(group, "group");
  const errorText = v.optional(v.custom<string>(
    (text) => typeof text === "string" && isStorableText(text),
    "must be well-formed text without NUL",
  ));
  return check(
    options({
      ids: v.optional(messageIds()),
      // Empty text would match every error.
      error: v.optional(v.custom<string>(
        (text) => typeof text === "string" && text !== "" && isStorableText(text),
        "must be well-formed text without NUL, and not empty",
      )),
      exactError: errorText,
      errorKind: errorText,
      since: v.optional(time()),
      until: v.optional(time()),
      after: v.optional(integer(0)),
      limit: v.optional(integer(1, maxLimit)),
      all: v.optional(flag()),
      dryRun: v.optional(flag()),
    }),
    given,
    `${kind} filter`,
  );
}

export async function listFailed(context: Context, set: FailedSet, given: DeadLetterFilter = {}): Promise<Retry[]> {
  const filter = checkFilter(set, given, LIMITS.batchMessages);
  const rows = await withTopic(context, set.topic, (topic) =>
    withRetry(context, async (db) => {
      const { groupId } = await requireCursor(db, topic, set.group, { lock: false });
      const page = boundedPage(
        `SELECT m.*, d.attempts, json_build_array(d.error, d.stack, d.failed_at, d.due_at)::text AS failure
         FROM (SELECT * FROM ${matchingRows(topic.names, set.kind)} ${FIRST_ROWS}) d,
           LATERAL (SELECT * FROM ${topic.names.messageLog} WHERE id = d.message_id LIMIT 1) m`,
      );
      return await readLog(
        db,
        topic,
        `SELECT concat('[', ${messageTupleSql("m.attempts")}, ',', m.failure, ']') AS json FROM ${page}`,
        matchParams(groupId, { ...filter, limit: filter.limit ?? 100 }),
      );
    }));
  return rows.map((json) => {
    const [tuple, [error, stack, failedAt, dueAt]] = parseExact(json) as [
      MessageTuple,
      [string, string | null, string, string],
    ];
    return Object.assign(toMessage(tuple), { error, stack, failedAt: new Date(failedAt), dueAt: new Date(dueAt) });
  });
}

/** Runs a query, given the SQL of the matching rows, with no lock. `$8` is the filter's limit. */
export function aggregate<Row>(
  context: Context,
  set: FailedSet,
  filter: DeadLetterFilter,
  query: (rows: string) => string,
): Promise<{ rows: Row[]; cursor: Cursor }> {
  return withTopic(context, set.topic, (topic) =>
    withRetry(context, async (db) => {
      const cursor = await requireCursor(db, topic, set.group, { lock: false });
      const sql = query(matchingRows(topic.names, set.kind));
      return { cursor, rows: await select<Row>(db, sql, matchParams(cursor.groupId, filter)) };
    }));
}

export async function countFailed(
  context: Context,
  set: FailedSet,
  given: DeadLetterFilter = {},
  accepts?: Change["accepts"],
): Promise<number> {
  const { limit = Infinity, ...filter } = checkFilter(set, given);
  const { rows, cursor } = await aggregate<TypeId & { count: number }>(
    context,
    set,
    filter,
    (rows) => `SELECT d.name, d.schema_version AS version, count(*) FROM ${rows} GROUP BY 1, 2 LIMIT $8::integer`,
  );
  const accepted = rows.filter((row) => accepts?.(row, cursor) ?? true);
  return Math.min(limit, accepted.reduce((total, { count }) => total + count, 0));
}

export async function summarizeFailed(
  context: Context,
  set: FailedSet,
  given: DeadLetterFilter = {},
): Promise<ErrorCount[]> {
  const { limit = LIMITS.batchMessages, ...filter } = checkFilter(set, given, LIMITS.batchMessages);
  const { rows } = await aggregate<ErrorCount>(
    context,
    set,
    { ...filter, limit },
    (rows) => `SELECT d.error COLLATE "C", count(*) FROM ${rows} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT $8::integer`,
  );
  return rows;
}

export interface Change {
  /** Completes "Say which", as in "retries to run". */
  what: string;
  /** Rows that it refuses are left alone, and counted as `refused`. */
  accepts?(row: TypeId, cursor: Cursor): boolean;
  /** The SQL function that changes one batch's rows. */
  operation: "redrive" | "discard" | "retry_now";
}

/** Goes in id order, a batch in each transaction, so a message that fails again meanwhile is not taken twice. */
export async function changeFailed(
  context: Context,
  set: FailedSet,
  given: DeadLetterSelection = {},
  change: Change,
): Promise<{ changed: number; refused: number }> {
  const { all, dryRun, ...filter } = checkFilter(set, given);
  if (!all && Object.values(filter).every((value) => value === undefined)) {
    throw invalidArgument(`Say which ${change.what}`, "Give a filter such as { ids }, or { all: true }.");
  }
  if (dryRun) return { changed: await countFailed(context, set, filter, change.accepts), refused: 0 };

  return await withTopic(context, set.topic, async (topic) => {
    const total = { changed: 0, refused: 0 };
    let { after, limit: left = Infinity } = filter;
    let lastId: number | undefined;
    for (;;) {
      const limit = Math.min(BATCH, left);
      const batch = await ownTransaction(context, async (tx) => {
        const cursor = await requireCursor(tx, topic, set.group, { lock: true });
        // Forces an index scan: failures arrive in bursts, so the planner's statistics are stale.
        await execute(
          tx,
          "SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true)",
        );
        // Messages that arrive and fail during the call would otherwise keep it going for ever.
        lastId ??= await idBefore(tx, topic, "latest");
        const rows = await select<TypeId & { id: number }>(
          tx,
          `SELECT d.message_id AS id, d.name, d.schema_version AS version
           FROM ${matchingRows(topic.names, set.kind)} ${FIRST_ROWS}`,
          matchParams(cursor.groupId, { ...filter, after, limit }),
        );
        const ids = rows.filter((row) => change.accepts?.(row, cursor) ?? true).map(({ id }) => id);
        if (ids.length > 0) {
          const sql =
            `SELECT ${topic.names.schema}.${change.operation}($1::bigint, $2::bigint, $3::int8multirange)::text`;
          await execute(tx, sql, [topic.id, cursor.groupId, idRanges(ids)]);
          await wakeConsumers(context, tx, topic);
        }
        return { seen: rows.length, changed: ids.length, lastSeen: rows.at(-1)?.id };
      });
      total.changed += batch.changed;
      total.refused += batch.seen - batch.changed;
      left -= batch.changed;
      after = batch.lastSeen;
      if (batch.seen < limit || left === 0 || after! >= lastId!) return total;
    }
  });
}
