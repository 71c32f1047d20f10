/** Finds what an erasure is to remove, in short statements that lock no row. */
import type { Context } from "../postgres/context.ts";
import { selectLog } from "../postgres/read-log.ts";
import { roundTrip, withRetry } from "../postgres/retry.ts";
import { millis, type Param } from "../postgres/sql.ts";
import { hasHeads, type ResolvedTopic } from "../postgres/topic-shape.ts";

/** Exactly one is given. */
export interface Selection {
  key?: string | undefined;
  tenant?: string | undefined;
  ids?: readonly number[] | undefined;
}

/** How many ids one statement reads without an index. Retention cannot drop a partition meanwhile. */
const WINDOW_IDS = 50_000;
const BATCH_BYTES = 16 * 1024 * 1024;

type Batches = AsyncGenerator<number[]>;

interface Search {
  context: Context;
  topic: ResolvedTopic;
  size: number;
}

interface Found {
  ids: number[];
}

function isIndexed(topic: ResolvedTopic, { key }: Selection): boolean {
  return key !== undefined && hasHeads(topic);
}

export async function countMessages(context: Context, topic: ResolvedTopic, target: Selection): Promise<number> {
  if (!target.ids && !isIndexed(topic, target)) {
    let count = 0;
    for await (const ids of findMessages(context, topic, target, WINDOW_IDS)) count += ids.length;
    return count;
  }
  const test = target.ids ? "id = ANY ($1::bigint[])" : "key = $1";
  const sql = `SELECT count(*) FROM ${topic.names.messageLog} WHERE ${test}`;
  const [row] = await withRetry(
    context,
    (db) => selectLog<{ count: number }>(db, topic, sql, [target.ids ?? target.key]),
  );
  return row!.count;
}

/** Gives the ids in batches of at most `size`. Where an index finds them, the caller has to erase each batch. */
export function findMessages(context: Context, topic: ResolvedTopic, target: Selection, size: number): Batches {
  const search = { context, topic, size };
  if (target.ids) return listed(search, target.ids);
  return isIndexed(topic, target) ? lookUp(search, target.key!) : scan(search, target);
}

/**
 * Errors outlive a message that retention has removed, as results do briefly, and nothing says whose they were. So they
 * go with any key or tenant. A message that was deleted by hand also leaves delivery rows. There is always a last batch,
 * with which the target itself is erased.
 */
export async function* findLeftovers(context: Context, topic: ResolvedTopic, target: Selection, size: number): Batches {
  if (target.ids) return;
  const { names: n } = topic;
  const firstYoung = `SELECT coalesce((
      SELECT id FROM ${n.messageLog} WHERE created_at > ${n.now} - ${millis("retention_ms")} ORDER BY id LIMIT 1),
    ${Number.MAX_SAFE_INTEGER}) FROM ${n.topic} WHERE id = ${topic.id} AND retention_ms IS NOT NULL
    AND EXISTS (SELECT FROM ${n.outcome})`;
  const sql = `SELECT ARRAY(
    SELECT DISTINCT message_id FROM (
      SELECT message_id FROM ${n.deliveryLog} WHERE error IS NOT NULL
      UNION ALL SELECT message_id FROM ${n.delivery} WHERE key = $2 OR tenant = $3
      UNION ALL SELECT message_id FROM ${n.outcome} WHERE message_id < (${firstYoung})) told
    WHERE message_id > $1::bigint
      AND (SELECT true FROM ${n.messageLog} WHERE id = message_id) IS NULL ORDER BY message_id LIMIT ${size}) AS ids`;
  for (let after = 0;;) {
    const [found] = await withRetry(
      context,
      (db) => selectLog<Found>(db, topic, sql, [after, target.key, target.tenant]),
    );
    yield found!.ids;
    if (found!.ids.length < size) return;
    after = found!.ids.at(-1)!;
  }
}

/** Those that have left the log are given too, because other tables may still tell of them. */
async function* listed(search: Search, given: readonly number[]): Batches {
  const sorted = [...new Set(given)].sort((a, b) => a - b);
  const rows = `SELECT id, coalesce(bytes, 0) AS bytes FROM unnest($1::bigint[]) id
    LEFT JOIN (SELECT id, bytes FROM ${search.topic.names.messageLog} WHERE id = ANY ($1::bigint[])) m USING (id)`;
  for (let at = 0; at < sorted.length;) {
    const { ids } = await firstBatch(search, rows, [sorted.slice(at, at + search.size)]);
    at += ids.length;
    yield ids;
  }
}

async function* lookUp(search: Search, key: string): Batches {
  for (;;) {
    const { ids } = await firstBatch(search, `SELECT id, bytes FROM ${search.topic.names.messageLog} WHERE key = $1`, [
      key,
    ]);
    if (ids.length === 0) return;
    yield ids;
  }
}

/** Reads the log up to the id that was its last at the start. */
async function* scan(search: Search, { key, tenant }: Selection): Batches {
  const { context, topic } = search;
  const log = topic.names.messageLog;
  const rows = `SELECT id, bytes FROM ${log} WHERE id BETWEEN $2::bigint AND $3::bigint
    AND ${key === undefined ? "tenant" : "key"} = $1 ORDER BY id`;
  // Retention leaves holes of any size, so a window starts at a row.
  const endsSql = `SELECT min(id) AS first, max(id) AS last FROM ${log} WHERE id > $1::bigint`;
  for (let after = 0, end = Infinity; after < end;) {
    const [ends] = await roundTrip(
      context,
      (db) => selectLog<{ first: number | null; last: number }>(db, topic, endsSql, [after], after),
    );
    const { first, last } = ends!;
    if (first === null) return;
    end = Math.min(end, last);
    const upTo = Math.min(first + WINDOW_IDS - 1, end);
    const { ids, isFull } = await firstBatch(search, rows, [key ?? tenant, first, upTo], after);
    if (ids.length > 0) yield ids;
    after = isFull ? ids.at(-1)! : upTo;
  }
}

/** As many of the query's rows of `id` and `bytes` as one batch takes. */
async function firstBatch(
  { context, topic, size }: Search,
  rows: string,
  params: Param[],
  after?: number,
): Promise<Found & { isFull: boolean }> {
  const sql = `SELECT coalesce(array_agg(id ORDER BY id) FILTER (WHERE before < ${BATCH_BYTES}), '{}') AS ids,
      count(*) = ${size} OR max(before) >= ${BATCH_BYTES} AS "isFull"
    FROM (SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS before FROM (${rows} LIMIT ${size}) m) m`;
  const [batch] = await roundTrip(
    context,
    (db) => selectLog<Found & { isFull: boolean }>(db, topic, sql, params, after),
  );
  return batch!;
}
