/** Reads and locks the current message of each key on a compacted topic. */
import type { Queryable } from "../../model/database.ts";
import { LIMITS } from "../../model/limits.ts";
import { parseTuple, toMessage } from "../../model/message.ts";
import type { Head, HeadPage, TopicStore } from "../../model/store.ts";
import type { Context } from "../context.ts";
import { boundedPage, messageTupleSql } from "../fragments.ts";
import { readLog } from "../read-log.ts";
import { ownTransaction, roundTrip } from "../retry.ts";
import { execute, type Param } from "../sql.ts";
import type { ResolvedTopic } from "../topic-shape.ts";
import { appendIn } from "./append.ts";

export async function getHead(context: Context, topic: ResolvedTopic, key: string): Promise<Head | undefined> {
  const [head] = await roundTrip(context, (db) => selectHeads(db, topic, "h.key = $1", [key]));
  return head;
}

export function listHeads(context: Context, topic: ResolvedTopic, { prefix, after, limit }: HeadPage): Promise<Head[]> {
  // The upper bound is the prefix, padded with the highest code point to the longest key allowed.
  const where = `NOT h.tombstone AND h.key >= $1 AND h.key <= $1 || repeat(chr(1114111), ${LIMITS.keyBytes / 4})
    AND ${after === undefined ? "$2 IS NULL" : "h.key > $2"} ORDER BY h.key LIMIT $3::integer`;
  return roundTrip(context, (db) => selectHeads(db, topic, where, [prefix, after, limit]));
}

export function withKeyLock<Result>(
  context: Context,
  topic: ResolvedTopic,
  key: string,
  work: (head: Head | undefined, append: TopicStore["append"]) => Promise<Result>,
): Promise<Result> {
  return ownTransaction(context, async (tx) => {
    // Lock the log before the head, in the same order as a produce.
    await execute(tx, `SELECT FROM ONLY ${topic.names.messageLog}`);
    await execute(tx, `SELECT ${topic.names.schema}.lock_heads(${topic.id}, ARRAY[$1])::text`, [key]);
    const [head] = await selectHeads(tx, topic, "h.key = $1", [key]);
    return await work(head, (entries) => appendIn(context, tx, topic, entries));
  });
}

async function selectHeads(
  db: Queryable,
  topic: ResolvedTopic,
  where: string,
  params: Param[],
): Promise<Head[]> {
  const { names: n } = topic;
  const page = boundedPage(
    `SELECT m.* FROM (SELECT h.head_id FROM ${n.compactionHead} h WHERE ${where}) h,
       LATERAL (SELECT * FROM ${n.messageLog} WHERE id = h.head_id LIMIT 1) m`,
    "key",
  );
  const rows = await readLog(db, topic, `SELECT ${messageTupleSql()} AS json FROM ${page}`, params);
  return rows.map((tuple) => toMessage(parseTuple(tuple)) as Head);
}
