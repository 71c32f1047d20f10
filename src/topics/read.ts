import * as v from "valibot";
import { check, keyText, nameText } from "../model/check.ts";
import type { Queryable } from "../model/database.ts";
import { LIMITS } from "../model/limits.ts";
import { parseTuple, type StoredMessage, toStoredMessage } from "../model/message.ts";
import { type Position, position } from "../model/position.ts";
import type { Context } from "../postgres/context.ts";
import { boundedPage, messageTupleSql } from "../postgres/fragments.ts";
import { idBefore } from "../postgres/position.ts";
import { readLog } from "../postgres/read-log.ts";
import { withRetry } from "../postgres/retry.ts";
import type { Param } from "../postgres/sql.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import type { TopicShape } from "../postgres/topic-shape.ts";
import { flag, integer, options, type Schema } from "../util/checks.ts";

export interface MessageFilter {
  key?: string;
  /** `null` keeps the messages that have no name. */
  name?: string | null;
  version?: number;
  tenant?: string;
}

export interface PageFilter extends MessageFilter {
  /** Keeps only these tenants' messages. */
  tenants?: readonly string[] | undefined;
}

type FilterSchemas = { [Field in keyof MessageFilter]-?: Schema<MessageFilter[Field]> };

export function filterSchemas(): FilterSchemas {
  return {
    key: v.optional(keyText()),
    name: v.nullish(nameText()),
    version: v.optional(integer(1)),
    tenant: v.optional(nameText()),
  };
}

export interface ReadOptions extends MessageFilter {
  /** Default `"earliest"`, or `"latest"` in reverse. */
  from?: Position;
  /** Default 100. A page of large messages may be shorter: only an empty one means the end. */
  limit?: number;
  /** The page ends with the message that reaches this many bytes. Default, and at most, 64 MiB. */
  maxBytes?: number;
  /** Newest first: from the position towards the start of the log. */
  reverse?: boolean;
}

/** A snapshot of the log, superseded rows included. It may miss a message whose transaction has not committed yet. */
export async function readTopic(
  context: Context,
  name: string,
  given: ReadOptions = {},
  tenants?: readonly string[],
): Promise<StoredMessage[]> {
  const { from, ...filter } = check(
    options({
      from: v.optional(position()),
      limit: v.optional(integer(1, LIMITS.batchMessages), 100),
      maxBytes: v.optional(integer(1, LIMITS.pageBytes), LIMITS.pageBytes),
      ...filterSchemas(),
      reverse: v.optional(flag(), false),
    }),
    given,
    "read options",
  );
  return await withTopic(context, name, (topic) =>
    withRetry(context, async (db) => {
      const bounds = filter.reverse
        ? { after: 0, upTo: await lastIdAt(db, topic, from ?? "latest") }
        : { after: await idBefore(db, topic, from ?? "earliest") };
      return await readPage(db, topic, { ...filter, ...bounds, tenants });
    }));
}

/** The highest id that a read in reverse includes. */
function lastIdAt(db: Queryable, topic: TopicShape, at: Position): Promise<number> | number {
  if (typeof at === "string") return idBefore(db, topic, at);
  return "id" in at ? at.id : idBefore(db, topic, { time: new Date(at.time.getTime() + 1) });
}

/** A further condition on a page's rows, as SQL in which `$9` is `param`. */
export interface Narrowing {
  where: string;
  param: Param;
  order?: string;
}

export async function readPage(
  db: Queryable,
  topic: TopicShape,
  page: PageFilter & { after: number; upTo?: number; limit: number; maxBytes: number; reverse?: boolean },
  only?: Narrowing,
): Promise<StoredMessage[]> {
  const { after, upTo = Number.MAX_SAFE_INTEGER, key, name, version, tenant, tenants, limit } = page;
  const order = only?.order ?? (page.reverse ? "id DESC" : "id");
  const rowsSql = `SELECT * FROM ${topic.names.messageLog} WHERE id > $1::bigint AND id <= $2::bigint
    AND ${key === undefined ? "$3 IS NULL" : "key = $3"} AND ($4 IS NULL OR schema_version = $4::bigint)
    AND ($6 IS NULL OR coalesce(name, '') = $6) AND ($7 IS NULL OR tenant = $7)
    AND ($8 IS NULL OR tenant = ANY ($8::text[])) AND ${only?.where ?? true}
    ORDER BY ${order} LIMIT $5::integer`;
  const sql = `SELECT ${
    messageTupleSql("1", `CASE WHEN m.deliver_at > (SELECT ${topic.names.now}) THEN m.deliver_at END`)
  } AS json FROM ${boundedPage(rowsSql, order, page.maxBytes)}`;
  const rows = await readLog(db, topic, sql, [
    after,
    upTo,
    key,
    version,
    limit,
    name === null ? "" : name,
    tenant,
    tenants,
    ...only ? [only.param] : [],
  ], after);
  return rows.map((tuple) => toStoredMessage(parseTuple(tuple)));
}
