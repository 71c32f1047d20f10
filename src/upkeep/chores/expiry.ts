/**
 * Removes a topic's expired idempotency and batch keys, past quiet periods, old `delivery_log` rows, results and
 * progress, and the rows that replacing producers lock.
 */
import { roundTrip } from "../../postgres/retry.ts";
import { execute, millis, select } from "../../postgres/sql.ts";
import { hasHeads } from "../../postgres/topic-shape.ts";
import { tryTransaction } from "../try-transaction.ts";
import { type Chore, type ChoreTopic, cooldownFor, DUE_NOW, dueAtSql } from "./chore.ts";

/** How long a batch's key is kept, as `batch_ttl` says in SQL, and the row of a quiet period. */
const BATCH_KEY_TTL_MS = 3_600_000;

const BATCH = 5000;
const LOCK_MS = 100;
/** For a topic without retention. */
const DELIVERY_LOG_MS = 30 * 86_400_000;
/** A round starts from the lowest times again, and so finds the rows that were locked or committed late. */
const ROUND_MS = 3_600_000;

/** Stored as JSON in `worker.progress`. Times are epoch milliseconds. */
interface Progress {
  startedAt: number;
  /** For each table, the last time that this round has deleted. A snapshot may keep the index entries before it. */
  from: (number | null)[];
  /** The round has yet to delete the rows that producers lock. */
  hasLockRows: boolean;
}

interface Expiring {
  table: string;
  column: string;
  /** How long a row stays after the time in its column. */
  keepMs: number;
}

function expiring({ names: n, retention }: ChoreTopic): Expiring[] {
  return [
    { table: n.idempotencyKey, column: "expires_at", keepMs: 0 },
    { table: n.batch, column: "expires_at", keepMs: 0 },
    { table: n.quietPeriod, column: "ends_at", keepMs: BATCH_KEY_TTL_MS },
    { table: n.deliveryLog, column: "recorded_at", keepMs: retention ?? DELIVERY_LOG_MS },
    { table: n.outcome, column: "expires_at", keepMs: 0 },
  ];
}

/** Nothing that is written now expires sooner than this, except results, which are not read once they have. */
function shortestMs(topic: ChoreTopic): number {
  return Math.min(topic.idempotencyKeyTtl, BATCH_KEY_TTL_MS, topic.retention ?? DELIVERY_LOG_MS);
}

function timeSql(ms: number | null | undefined): string {
  return typeof ms === "number" ? `(timestamptz 'epoch' + ${millis(`${ms}`)})` : "timestamptz '-infinity'";
}

function inRoundSql({ names: n }: ChoreTopic, progress: Progress | null): string {
  if (!progress) return "false";
  return `(${n.now} >= ${timeSql(progress.startedAt)} AND ${n.now} < ${timeSql(progress.startedAt + ROUND_MS)})`;
}

/** Where every key has a head, such a row never commits. */
function lockRowsSql(topic: ChoreTopic, wanted: boolean | string): string {
  return `${topic.names.compactionHead} WHERE head_id = 0 AND ${!hasHeads(topic)} AND ${wanted}`;
}

/** So that `waitFor` can tell a result that has expired from one that never was. */
function noteResultsSql(topic: ChoreTopic): string {
  const { consumerGroup, outcome } = topic.names;
  const deleted = `d${expiring(topic).findIndex(({ table }) => table === outcome)}`;
  return `noted AS (
    UPDATE ${consumerGroup} SET expired_results = range_merge(expired_results, ids) FROM (
      SELECT group_id, int8range(min(message_id), max(message_id), '[]') AS ids FROM ${deleted} WHERE kind = 'result' GROUP BY 1
    ) expired WHERE id = group_id)`;
}

export const expiryChore: Chore<ChoreTopic, Progress> = {
  cooldownMs: (topic) => cooldownFor(shortestMs(topic)),

  probe({ context, topic, progress }) {
    const inRound = inRoundSql(topic, progress);
    const times = expiring(topic).map(({ table, column, keepMs }, index) =>
      `(SELECT min(${column}) FROM ${table} WHERE ${column} >=
         (SELECT CASE WHEN ${inRound} THEN ${timeSql(progress?.from[index])} ELSE '-infinity' END)) + ${
        millis(`${keepMs}`)
      }`
    );
    const lockRows = lockRowsSql(topic, `(${progress?.hasLockRows === true} OR NOT ${inRound})`);
    const next = `least(${topic.names.now} + ${millis(`${shortestMs(topic)}`)}, ${times.join(", ")},
      (SELECT ${DUE_NOW} FROM ${lockRows} LIMIT 1))`;
    return `SELECT ${dueAtSql(context, next)}`;
  },

  async pass({ context, topic, progress: last, shouldStop }) {
    const { names: n } = topic;
    const epochMs = (time: string): string => `floor(1000 * extract(epoch FROM ${time}))`;
    const [clock] = await roundTrip(context, (db) =>
      select<{ now: number; inRound: boolean }>(
        db,
        `SELECT ${epochMs(n.now)} AS now, ${inRoundSql(topic, last)} AS "inRound"`,
      ));
    const progress = clock!.inRound ? last! : { startedAt: clock!.now, from: [], hasLockRows: true };

    // SKIP LOCKED leaves a row that a producer is using.
    const remove = (table: string, rows: string, time: string): string =>
      `DELETE FROM ${table} WHERE ctid = ANY (ARRAY(SELECT ctid FROM ${rows} LIMIT ${BATCH} FOR UPDATE SKIP LOCKED))
       RETURNING ${time} AS at${table === n.outcome ? ", group_id, message_id, kind" : ""}`;
    for (let count = 0;;) {
      const deletes = expiring(topic).map(({ table, column, keepMs }, index) =>
        remove(
          table,
          `${table} WHERE ${column} BETWEEN ${timeSql(progress.from[index])} AND ${n.now} - ${millis(`${keepMs}`)}
           ORDER BY ${column}`,
          column,
        )
      );
      deletes.push(remove(n.compactionHead, lockRowsSql(topic, progress.hasLockRows), "NULL::timestamptz"));
      const totals = deletes.map((_, index) =>
        `SELECT ${index} AS index, count(*), ${epochMs("max(at)")} AS at FROM d${index}`
      );
      const rows = await tryTransaction(context, LOCK_MS, (tx) =>
        execute<{ count: string; at: string | null }>(
          tx,
          `WITH ${deletes.map((sql, index) => `d${index} AS (${sql})`).join(", ")}, ${noteResultsSql(topic)}
           SELECT count::text, at::text FROM (${totals.join(" UNION ALL ")}) removed ORDER BY index`,
        ));
      if (rows === "busy") return { count, more: false, progress };
      progress.from = rows.map(({ at }, index) => at === null ? progress.from[index] ?? null : Number(at));
      progress.hasLockRows = Number(rows.at(-1)!.count) === BATCH;
      count += rows.reduce((sum, row) => sum + Number(row.count), 0);
      const more = rows.some((row) => Number(row.count) === BATCH);
      if (!more || shouldStop()) return { count, more, progress };
    }
  },
};
