/** Drops the partitions in which nothing is left to keep. */
import type { Queryable } from "../../model/database.ts";
import type { Context } from "../../postgres/context.ts";
import { roundTrip } from "../../postgres/retry.ts";
import { execute, select } from "../../postgres/sql.ts";
import { type ChoreTopic, ownsSql } from "../chores/chore.ts";
import { tryTransaction } from "../try-transaction.ts";
import { cutoffSql, deliveriesIn, pinnedSql, reachedSql, unchangedTopic } from "./pins.ts";

/** All the topic's traffic queues behind the request for the lock, for this long at most. */
const LOCK_MS = 100;
const BATCH_PARTITIONS = 25;
/** Bounds the rows that are read to classify one batch. */
const BATCH_IDS = 1_000_000;

export interface Dropped {
  count: number;
  /** `done`: no further partition is droppable yet. `unowned`: this role may not drop any. */
  end: "done" | "stopped" | "busy" | "unowned";
  /** The transactions that held a lock on the log when the last request for it timed out. */
  blockers: string[];
}

/** Works upwards from the partition `from`. While one of the `blockers` is open, it does not queue for the lock again. */
export async function dropPartitions(
  context: Context,
  topic: ChoreTopic,
  { from, blockers, shouldStop }: { from: number; blockers: string[]; shouldStop(): boolean },
): Promise<Dropped> {
  const closed = await roundTrip(context, (db) => closedPartitions(db, topic, from));
  if (!closed) return { count: 0, end: "unowned", blockers };
  const size = Math.max(1, Math.min(BATCH_PARTITIONS, Math.floor(BATCH_IDS / topic.partitionSize)));
  let count = 0;
  while (closed.length > 0) {
    const classified = await tryTransaction(
      context,
      LOCK_MS,
      (tx) => classify(tx, topic, closed.slice(0, size), "every row"),
    );
    if (classified === "busy") return { count, end: "busy", blockers: [] };
    if (classified.droppable.length > 0) {
      const blocked = blockers.length > 0 && (await lockHolders(context, topic)).some((id) => blockers.includes(id));
      if (blocked) return { count, end: "busy", blockers };
      const dropped = await tryTransaction(context, LOCK_MS, (tx) => drop(context, tx, topic, classified.droppable));
      if (dropped === "busy") return { count, end: "busy", blockers: await lockHolders(context, topic) };
      count += dropped;
    }
    closed.splice(0, size);
    if (classified.reachedEnd) break;
    if (closed.length > 0 && count > 0 && shouldStop()) return { count, end: "stopped", blockers: [] };
  }
  return { count, end: "done", blockers: [] };
}

/**
 * The numbers of the partitions below the one in use, ascending, or `undefined` if this role does not own them.
 * Producers search for the newest partition by name, so that one is never among them.
 */
async function closedPartitions(db: Queryable, topic: ChoreTopic, from: number): Promise<number[] | undefined> {
  const { names: n } = topic;
  const [row] = await select<{ numbers: number[] | null }>(
    db,
    `WITH part AS (
       SELECT substring(c.relname FROM '[0-9]+$')::bigint AS number FROM pg_catalog.pg_inherits i
       JOIN pg_catalog.pg_class c ON c.oid = i.inhrelid WHERE i.inhparent = '${n.messageLog}'::regclass)
     SELECT CASE WHEN ${ownsSql(n.messageLog)} THEN ARRAY(
       SELECT number FROM part WHERE number >= $1::bigint AND number < (SELECT max(number) FROM part)
         AND number < (SELECT coalesce(pg_sequence_last_value('${n.messageIds}') - 1, 0) / ${topic.partitionSize})
       ORDER BY number) END AS numbers`,
    [from],
  );
  return row!.numbers ?? undefined;
}

/**
 * Finds which of the partitions are droppable, and whether one holds rows that are too young or unread. A compacted
 * topic's partition, and one with `delivery` rows, has to be swept first.
 */
async function classify(
  tx: Queryable,
  topic: ChoreTopic,
  numbers: number[],
  age: "every row" | "last row",
): Promise<{ droppable: number[]; reachedEnd: boolean }> {
  const { names: n, partitionSize: size } = topic;
  // The outer bounds are constants, by which the planner leaves all other partitions unlocked.
  const rows =
    `${n.messageLog} m WHERE m.id > $2::bigint AND m.id <= $3::bigint AND m.id > p.after AND m.id <= p.up_to`;
  const states = await select<{ number: number; state: "droppable" | "needed" | "pinned" }>(
    tx,
    `SELECT number, CASE
       WHEN last.id IS NULL THEN 'droppable'
       WHEN last.id > ${reachedSql(topic)} OR last.created_at > ${cutoffSql(topic)} THEN 'needed'
       WHEN ${topic.compacted} OR EXISTS (SELECT FROM ${deliveriesIn(topic, "p.after", "p.up_to")})
         OR NOT isempty(${pinnedSql(topic, "p.after", "p.up_to")}) THEN 'pinned'
       ${
      age === "every row"
        ? `WHEN EXISTS (SELECT FROM ${rows} AND m.created_at > ${cutoffSql(topic)}) THEN 'needed'`
        : ""
    }
       ELSE 'droppable' END AS state
     FROM (SELECT number, number * ${size} AS after, (number + 1) * ${size} AS up_to FROM unnest($1::bigint[]) number) p
       LEFT JOIN LATERAL (SELECT m.id, m.created_at FROM ${rows} ORDER BY m.id DESC LIMIT 1) last ON true
     WHERE EXISTS (SELECT FROM ${unchangedTopic(topic)}) ORDER BY number`,
    [numbers, numbers[0]! * size, (numbers.at(-1)! + 1) * size],
  );
  return {
    droppable: states.filter(({ state }) => state === "droppable").map(({ number }) => number),
    reachedEnd: states.length === 0 || states.some(({ state }) => state === "needed"),
  };
}

/**
 * With the lock, every producer and every claim that has read the log has ended, so the second check sees late
 * rows and new leases. A seek or a new group after it can claim nothing until the drop has committed.
 */
async function drop(context: Context, tx: Queryable, topic: ChoreTopic, numbers: number[]): Promise<number> {
  const { names: n } = topic;
  await context.before?.("retention-lock-log");
  await execute(tx, `LOCK TABLE ONLY ${n.messageLog} IN ACCESS EXCLUSIVE MODE`);
  await execute(tx, `SELECT ${n.schema}.refresh_log(${topic.id}, $1::bigint)::text`, [
    (numbers.at(-1)! + 1) * topic.partitionSize,
  ]);
  const { droppable } = await classify(tx, topic, numbers, "last row");
  if (droppable.length > 0) {
    await execute(
      tx,
      `DROP TABLE IF EXISTS ${droppable.map((number) => n.partitionPrefix + number).join(", ")}`,
    );
  }
  return droppable.length;
}

async function lockHolders(context: Context, { names: n }: ChoreTopic): Promise<string[]> {
  const rows = await roundTrip(context, (db) =>
    select<{ id: string }>(
      db,
      `SELECT DISTINCT virtualtransaction AS id FROM pg_catalog.pg_locks
       WHERE locktype = 'relation' AND granted AND relation = '${n.messageLog}'::regclass
         AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())`,
    ));
  return rows.map(({ id }) => id);
}
