import * as v from "valibot";
import { check, integer, keyText, options } from "../base/check.ts";
import type { Context, TopicShape } from "../base/context.ts";
import type { Queryable } from "../base/database.ts";
import { LIMITS } from "../base/limits.ts";
import { messageTupleSql, type StoredMessage, toStoredMessage } from "../base/message.ts";
import { repeatable } from "../base/retry.ts";
import { execute } from "../base/sql.ts";
import { idBefore, type Position, position } from "./position.ts";
import { withTopic } from "./topic-handle.ts";

export interface ReadOptions {
  /** Default `"earliest"`. */
  from?: Position;
  /** Default 100. A page of large messages may be shorter: only an empty one means the end. */
  limit?: number;
  key?: string;
  version?: number;
}

/** SQL for the rows `m` of a page in id order, cut where their payloads pass the byte bound. */
export function boundedPage(rowsSql: string, order = "id"): string {
  return `(SELECT * FROM (
      SELECT *, sum(bytes) OVER (ORDER BY ${order} ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before FROM (${rowsSql}) page
    ) page WHERE bytes_before < ${LIMITS.pageBytes}) m ORDER BY ${order}`;
}

/** A snapshot of the log, superseded rows included. It may miss a message whose commit is still under way. */
export async function readTopic(context: Context, name: string, given: ReadOptions = {}): Promise<StoredMessage[]> {
  const { from, limit, key, version } = check(
    options({
      from: v.optional(position(), "earliest"),
      limit: v.optional(integer(1, LIMITS.batchMessages), 100),
      key: v.optional(keyText()),
      version: v.optional(integer(1)),
    }),
    given,
    "read options",
  );
  return await withTopic(
    context,
    name,
    (topic) =>
      repeatable(
        context,
        async (db) => readPage(db, topic, { after: await idBefore(db, topic, from), key, version, limit }),
      ),
  );
}

export async function readPage(
  db: Queryable,
  topic: TopicShape,
  page: { after: number; upTo?: number; key?: string; version?: number; limit: number },
): Promise<StoredMessage[]> {
  const { after, upTo = Number.MAX_SAFE_INTEGER, key, version, limit } = page;
  const rowsSql = `SELECT * FROM ${topic.names.messageLog} WHERE id > $1::bigint AND id <= $2::bigint
    AND ${key === undefined ? "$3 IS NULL" : "key = $3"} AND ($4 IS NULL OR schema_version = $4::bigint)
    ORDER BY id LIMIT $5::integer`;
  const sql = `SELECT ${messageTupleSql()} AS tuple FROM ${boundedPage(rowsSql)}`;
  const rows = await execute<{ tuple: string }>(db, sql, [after, upTo, key, version, limit]);
  return rows.map((row) => toStoredMessage(JSON.parse(row.tuple)));
}
