/** Chooses which expired partitions to pack into one, and packs them. Traffic waits while their rows are copied. */
import type { Queryable } from "../../model/database.ts";
import type { Context } from "../../postgres/context.ts";
import { execute, select } from "../../postgres/sql.ts";
import { hasHeads } from "../../postgres/topic-shape.ts";
import type { ChoreTopic } from "../chores/chore.ts";
import { classify, idsOf, type Partition } from "./partitions.ts";
import { cutoffSql, deliveryIdsSql, pinnedSql } from "./pins.ts";
import { lockGroups } from "./sweep.ts";

/** The most that one pack copies, and so keeps traffic waiting for. */
const MAX_ROWS = 20_000;
const MAX_BYTES = 16 * 1024 * 1024;
/** A share of that which is not worth saving. */
const NEGLIGIBLE = 0.05;
/** Each takes about ten locks. */
const MAX_NEIGHBOURS = 25;
/** A row's header and index entries. */
const ROW_OVERHEAD_BYTES = 200;

interface Contents {
  /** The rows to keep, as a share of what one pack may copy. Infinite if the partition is best left as it is. */
  weight: number;
  /** Packing it alone would free much space. */
  bloated: boolean;
}

/** Which rows of a packed partition, or of a topic with heads, may go is left to the sweep. */
export function keepsEveryRow(topic: ChoreTopic, partition: Partition): boolean {
  return hasHeads(topic) || partition.packed;
}

/** A row with a `delivery` row moves even under `dropUnsettled`, so that the sweep deletes the two together. */
function keptSql(topic: ChoreTopic, partition: Partition): string {
  const [after, upTo] = idsOf(topic, [partition]).map((id) => `${id}::bigint`) as [string, string];
  if (keepsEveryRow(topic, partition)) return `int8multirange(int8range(${after}, ${upTo}, '(]'))`;
  const pinned = pinnedSql(topic, after, upTo, partition.name);
  return topic.dropUnsettled ? `(${pinned} + ${deliveryIdsSql(topic, after, upTo)})` : pinned;
}

async function measure(tx: Queryable, topic: ChoreTopic, partition: Partition): Promise<Contents> {
  const { name, packed } = partition;
  const [row] = await select<{ rows: number; bytes: number; size: number }>(
    tx,
    `SELECT count(*) AS rows, coalesce(sum(bytes), 0) AS bytes, pg_total_relation_size('${name}') AS size FROM (
       SELECT m.bytes FROM unnest(${keptSql(topic, partition)}) span,
         LATERAL (SELECT bytes FROM ${name} WHERE id >= lower(span) AND id < upper(span) OFFSET 0) m
       LIMIT ${MAX_ROWS + 1}) kept`,
  );
  const { rows, bytes, size } = row!;
  const weight = Math.max(rows / MAX_ROWS, bytes / MAX_BYTES);
  const isDense = !packed && weight > NEGLIGIBLE && rows > topic.partitionSize / 2;
  const hasYoungRows = async (): Promise<boolean> =>
    !keepsEveryRow(topic, partition) &&
    (await select(tx, `SELECT FROM ${name} WHERE created_at > ${cutoffSql(topic)} LIMIT 1`)).length > 0;
  return {
    weight: weight > 1 || isDense || await hasYoungRows() ? Infinity : weight,
    bloated: !packed || size > 2 * (bytes + rows * ROW_OVERHEAD_BYTES) + NEGLIGIBLE * MAX_BYTES,
  };
}

/**
 * Takes partitions from the start of `candidates`, and gives those to pack now, if any. `older` are the partitions
 * before them. A packed one is copied again only beside at least half as many rows, so each row is copied only a few
 * times, and the number of partitions follows the number of rows.
 */
export async function nextRun(
  tx: Queryable,
  topic: ChoreTopic,
  older: Partition[],
  candidates: Partition[],
): Promise<Partition[]> {
  const run = [candidates[0]!];
  let { weight, bloated } = await measure(tx, topic, run[0]!);
  if (weight > 1) return [];

  async function fits(partition: Partition): Promise<boolean> {
    const added = (await measure(tx, topic, partition)).weight;
    if (weight + added > 1 || (partition.packed && added > Math.max(NEGLIGIBLE, 2 * weight))) return false;
    weight += added;
    return true;
  }
  for (const next of candidates.slice(1)) {
    if (run[0]!.packed || next.packed || !await fits(next)) break;
    run.push(next);
  }
  for (const previous of older.slice(-MAX_NEIGHBOURS).reverse()) {
    if (!previous.packed || !await fits(previous)) break;
    run.unshift(previous);
  }
  return bloated || run.length > 1 ? run : [];
}

/** As for a drop, the partitions are checked again under the log's lock. Gives `undefined` if one is needed after all. */
export async function pack(
  context: Context,
  tx: Queryable,
  topic: ChoreTopic,
  run: Partition[],
): Promise<Partition | undefined> {
  const { names: n } = topic;
  await context.before?.("retention-lock-log");
  // Traffic must not wait for a scan of a whole partition.
  await execute(tx, "SET LOCAL enable_seqscan = off");
  await lockGroups(tx, topic);
  await execute(tx, `LOCK TABLE ONLY ${n.messageLog} IN ACCESS EXCLUSIVE MODE`);
  const states = await classify(tx, topic, run, "last row");
  if (states.length === 0 || states.some(({ state }) => state === "needed")) return undefined;
  const [first, last] = [run[0]!.first, run.at(-1)!.last];
  const kept = run.map((partition) => keptSql(topic, partition)).join(" + ");
  // Two statements, because a table cannot be dropped while a query has it open.
  const [ids] = await execute<{ kept: string }>(tx, `SELECT (${kept})::text AS kept`);
  const [row] = await execute<{ name: string }>(
    tx,
    `SELECT ${n.schema}.pack_partitions(${topic.id}, $1::bigint, $2::bigint, $3::int8multirange) AS name`,
    [first, last, ids!.kept],
  );
  return { name: row!.name, first, last, packed: true };
}
