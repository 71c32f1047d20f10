/** Frees expired partitions: drops those in which nothing is left to keep, and packs those in which little is. */
import type { Queryable } from "../../model/database.ts";
import type { Context } from "../../postgres/context.ts";
import { isMissingObject } from "../../postgres/database-errors.ts";
import { roundTrip } from "../../postgres/retry.ts";
import { execute, select } from "../../postgres/sql.ts";
import type { ChoreTopic } from "../chores/chore.ts";
import { tryTransaction } from "../try-transaction.ts";
import { keepsEveryRow, nextRun, pack } from "./pack.ts";
import { type Classified, classify, closedPartitions, type Partition } from "./partitions.ts";

/** All the topic's traffic queues behind the request for the lock, for this long at most. */
const LOCK_MS = 100;
const BATCH_PARTITIONS = 25;
/** Bounds the rows that are read to classify one batch. */
const BATCH_IDS = 1_000_000;

export interface Freed {
  count: number;
  /** `done`: no further partition can be freed yet. `unowned`: this role may not drop any. */
  end: "done" | "stopped" | "busy" | "unowned";
  /** The transactions that held a lock on the log when the last request for it timed out. */
  blockers: string[];
}

export interface FreeOptions {
  /** The number of the lowest partition to look at. */
  from: number;
  /** The last id that the sweep has passed. */
  sweptTo: number;
  /** While one of these is open, the lock is not queued for again. */
  blockers: string[];
  shouldStop(): boolean;
}

export async function freePartitions(context: Context, topic: ChoreTopic, options: FreeOptions): Promise<Freed> {
  const { from, sweptTo, shouldStop } = options;
  const closed = await roundTrip(context, (db) => closedPartitions(db, topic));
  if (!closed) return { count: 0, end: "unowned", blockers: options.blockers };
  const older = closed.filter(({ last }) => last < from);
  const ahead = closed.slice(older.length);
  const size = Math.max(1, Math.min(BATCH_PARTITIONS, Math.floor(BATCH_IDS / topic.partitionSize)));
  let count = 0;
  let blockers: string[] = [];

  async function withLogLock<Result>(work: (tx: Queryable) => Promise<Result>): Promise<Result | "busy"> {
    blockers = options.blockers;
    if (blockers.length > 0 && (await lockHolders(context, topic)).some((id) => blockers.includes(id))) return "busy";
    const result = await tryTransaction(context, LOCK_MS, work);
    blockers = result === "busy" ? await lockHolders(context, topic) : [];
    return result;
  }
  const canPack = (partition: Classified): boolean =>
    partition.state === "pinned" && (!keepsEveryRow(topic, partition) || partition.lastId! <= sweptTo);

  while (ahead.length > 0) {
    const batch = ahead.splice(0, size);
    const classified = await tryTransaction(context, LOCK_MS, (tx) => classify(tx, topic, batch, "every row"));
    if (classified === "busy") return { count, end: "busy", blockers };
    let left: Classified[] = classified;
    const reachedEnd = left.length === 0 || left.some(({ state }) => state === "needed");

    const droppable = left.filter(({ state }) => state === "droppable");
    if (droppable.length > 0) {
      const dropped = await withLogLock((tx) => drop(context, tx, topic, droppable));
      if (dropped === "busy") return { count, end: "busy", blockers };
      count += dropped.length;
      left = left.filter(({ name }) => !dropped.includes(name));
    }

    while (left.length > 0) {
      const end = left.findIndex((partition) => !canPack(partition));
      const candidates = end < 0 ? left : left.slice(0, end);
      const run = end === 0
        ? []
        : await tryTransaction(context, LOCK_MS, (tx) => nextRun(tx, topic, older, candidates)).catch(busyIfGone);
      if (run === "busy") return { count, end: "busy", blockers };
      const packed = run.length === 0
        ? undefined
        : await withLogLock((tx) => pack(context, tx, topic, run)).catch(busyIfGone);
      if (packed === "busy") return { count, end: "busy", blockers };
      if (!packed) {
        older.push(left.shift()!);
        continue;
      }
      count += run.length;
      older.splice(older.filter(({ last }) => last < packed.first).length, Infinity, packed);
      left = left.filter(({ first }) => first > packed.last);
      if (left.length > 0 && shouldStop()) return { count, end: "stopped", blockers: [] };
    }
    if (reachedEnd) break;
    if (ahead.length > 0 && count > 0 && shouldStop()) return { count, end: "stopped", blockers: [] };
  }
  return { count, end: "done", blockers: [] };
}

/** A pass that has outlived its lease can find a partition gone, because another pass has freed it. */
function busyIfGone(error: unknown): "busy" {
  if (isMissingObject(error)) return "busy";
  throw error;
}

/**
 * With the lock, every producer and every claim that has read the log has ended, so the second check sees late
 * rows and new leases. A seek or a new group after it can claim nothing until the drop has committed.
 */
async function drop(context: Context, tx: Queryable, topic: ChoreTopic, partitions: Partition[]): Promise<string[]> {
  await context.before?.("retention-lock-log");
  await execute(tx, `LOCK TABLE ONLY ${topic.names.messageLog} IN ACCESS EXCLUSIVE MODE`);
  const states = await classify(tx, topic, partitions, "last row");
  const names = states.filter(({ state }) => state === "droppable").map(({ name }) => name);
  if (names.length > 0) await execute(tx, `DROP TABLE IF EXISTS ${names.join(", ")}`);
  return names;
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
