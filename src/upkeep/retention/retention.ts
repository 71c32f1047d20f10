/**
 * Removes a topic's expired messages: whole partitions where it can, and the rest in batches.
 *
 * The sweep deletes in id order. It skips expired rows that must stay, and counts them as `pinned`. It goes back over
 * them only when fewer rows must stay than it counted, since one can then be deleted.
 */
import { roundTrip } from "../../postgres/retry.ts";
import { millis, select } from "../../postgres/sql.ts";
import { type Chore, type ChoreTopic, cooldownFor, DUE_NOW, ownsSql, type Task } from "../chores/chore.ts";
import { type Freed, freePartitions } from "./free-partitions.ts";
import { keptCountSql, reachedSql } from "./pins.ts";
import { sweep } from "./sweep.ts";

/** More pinned rows than this are not counted by probes, and by a pass only every `RECOUNT_MS_PER_ROW` for each. */
const RECOUNT_AT_ONCE_ROWS = 20_000;
const RECOUNT_MS_PER_ROW = 10;
/** A row that commits after the sweep has passed its id is in no count, so only this periodic rescan finds it. */
const MAX_REVISIT_INTERVAL_MS = 86_400_000;
/** A row of an open transaction cannot be seen yet, and may expire before any that can. */
const MAX_PROBE_INTERVAL_MS = 3_600_000;

/** Stored as JSON in `worker.progress`, so a change of its names needs a migration. Times are epoch milliseconds. */
interface Progress {
  /** No row up to this id is left or can still appear. A snapshot may keep their index entries, so no scan starts lower. */
  floor: number;
  /** Every row up to this id is gone or pinned. */
  position: number;
  pinned: number;
  /** When the sweep last started from the floor, and when the pinned rows were last counted. */
  startedAt: number;
  countedAt: number;
  /** By the gap rule, how high the floor may rise. */
  gap?: { id: number; holders: string[]; isFinal: boolean };
  /** The lowest partition that may be ready to free. */
  partition: number;
  /** What the last pass left undone. */
  left: "batches" | "partitions" | null;
  blockers: string[];
  /** The setting under which rows were pinned. */
  dropUnsettled?: boolean;
}

const START: Progress = {
  floor: 0,
  position: 0,
  pinned: 0,
  startedAt: 0,
  countedAt: 0,
  partition: 0,
  left: null,
  blockers: [],
};

/** A change of `dropUnsettled` invalidates the progress. */
function progressOf({ topic: { dropUnsettled }, progress }: Task<ChoreTopic, Progress>): Progress {
  return { ...START, ...progress?.dropUnsettled === dropUnsettled && progress, dropUnsettled };
}

function sinceSql({ names: n }: ChoreTopic, time: number): string {
  return `1000 * date_part('epoch', ${n.now}) - ${Number(time)}`;
}

/** SQL for whether it is time to count the pinned rows. */
function recountSql(topic: ChoreTopic, { pinned, countedAt }: Progress): string {
  if (pinned <= RECOUNT_AT_ONCE_ROWS) return `${pinned > 0}`;
  return `${sinceSql(topic, countedAt)} >= ${pinned * RECOUNT_MS_PER_ROW}`;
}

/** SQL for whether to sweep the pinned rows again, once it is time to count them. */
function revisitSql(topic: ChoreTopic, { floor, position, pinned, startedAt }: Progress): string {
  return `(${sinceSql(topic, startedAt)} > ${MAX_REVISIT_INTERVAL_MS}
    OR ${keptCountSql(topic, `${Number(floor)}`, `${Number(position)}`)} < ${Number(pinned)})`;
}

/** SQL for whether ids have started again below the progress, as they can after a truncation. */
function wasSetBackSql({ names: n }: ChoreTopic, { position }: Progress): string {
  return position > 0 ? `${n.asOwner}('last drawn id') < ${Number(position)}` : "false";
}

export const retentionChore: Chore<ChoreTopic, Progress> = {
  cooldownMs: (topic) => cooldownFor(topic.retention ?? Infinity),

  probe(task) {
    const { topic } = task;
    if (topic.retention === null) return "SELECT 'infinity'::timestamptz";
    const { names: n } = topic;
    const progress = progressOf(task);
    const { position, pinned, left } = progress;
    if (left === "batches") return `SELECT ${DUE_NOW}`;
    const revisit = pinned > RECOUNT_AT_ONCE_ROWS
      ? recountSql(topic, progress)
      : pinned > 0 && revisitSql(topic, progress);
    const expiresAt = `coalesce(m.created_at, ${n.now}) + ${millis(`${topic.retention}`)}`;
    return `SELECT CASE
        WHEN (${expiresAt} <= ${n.now} AND m.id <= ${reachedSql(topic)}) OR ${revisit} OR ${
      wasSetBackSql(topic, progress)
    }
          OR ${left === "partitions" && ownsSql(n.messageLog)} THEN ${DUE_NOW}
        ELSE ${pinned > 0 || left ? n.now : `least(${expiresAt}, ${n.now} + ${millis(`${MAX_PROBE_INTERVAL_MS}`)})`} END
      FROM (SELECT) one LEFT JOIN (
        SELECT id, created_at FROM ${n.messageLog} WHERE id > ${Number(position)} ORDER BY id LIMIT 1) m ON true`;
  },

  async pass(pass) {
    const { context, topic, shouldStop } = pass;
    if (topic.retention === null) return { count: 0, more: false };
    await context.before?.("retention-pass");
    const progress = await startingPoint(pass);
    const { floor } = progress;
    const free = (blockers: string[]): Promise<Freed> =>
      freePartitions(context, topic, { from: progress.partition, sweptTo: progress.position, blockers, shouldStop });

    let freed = await free(progress.blockers);
    let count = freed.count;
    let more = freed.end === "stopped";
    let from = progress.position;
    let freedEarlier = false;
    while (!more) {
      const swept = await sweep(context, topic, progress.position);
      if (!swept) {
        if (!freedEarlier || progress.pinned > RECOUNT_AT_ONCE_ROWS) break;
        Object.assign(progress, { position: from = progress.floor, pinned: 0, partition: 0 });
        freedEarlier = false;
        continue;
      }
      freedEarlier ||= swept.freedEarlier;
      count += swept.removed;
      if (progress.pinned === 0 && swept.pinned === 0 && progress.gap?.isFinal) {
        progress.floor = Math.max(progress.floor, Math.min(swept.upTo, progress.gap.id));
      }
      progress.position = swept.upTo;
      progress.pinned += swept.pinned;
      more = shouldStop();
    }
    if (!more && freed.end === "done" && progress.position > from) {
      freed = await free([]);
      count += freed.count;
      more = freed.end === "stopped";
    }

    if (count > 0) await forgetOutcomes(pass, floor, progress.position);

    progress.blockers = freed.blockers;
    progress.left = more ? "batches" : freed.end === "done" ? null : "partitions";
    // With nothing pinned, restarting from the floor costs nothing, and finds the rows that committed late.
    if (!more && progress.pinned <= 0) Object.assign(progress, { position: progress.floor, pinned: 0, partition: 0 });
    else if (!progress.left) progress.partition = Math.floor((progress.position - 1) / topic.partitionSize);
    return { count, more, progress };
  },
};

async function forgetOutcomes(
  { context, topic }: Task<ChoreTopic, Progress>,
  floor: number,
  position: number,
): Promise<void> {
  const sql = `SELECT ${topic.names.schema}.forget_outcomes(${topic.id}, $1::bigint, $2::bigint, $3::bigint) AS next`;
  for (let after: number | null = floor; after !== null;) {
    const params: number[] = [floor, after, position];
    after = (await roundTrip(context, (db) => select<{ next: number | null }>(db, sql, params)))[0]!.next;
  }
}

async function startingPoint(task: Task<ChoreTopic, Progress>): Promise<Progress> {
  const { context, topic, topic: { id, names: n } } = task;
  const last = progressOf(task);
  if (last.left === "batches") return last;
  const [row] = await roundTrip(
    context,
    (db) =>
      select<{ now: string; wasSetBack: boolean; revisit: boolean | null; gap: NonNullable<Progress["gap"]> }>(
        db,
        `SELECT ${n.now} AS now, ${wasSetBackSql(topic, last)} AS "wasSetBack",
         CASE WHEN ${recountSql(topic, last)} THEN ${revisitSql(topic, last)} END AS revisit,
         (SELECT json_build_object('id', gap_id, 'holders', holders, 'isFinal', is_final)
          FROM ${n.schema}.watch_gap(${id}, $1::bigint, ${n.asOwner}('last drawn id'), $2::bigint, $3::text[])) AS gap`,
        [last.position, last.gap?.isFinal ? null : last.gap?.id, last.gap?.holders],
      ),
  );
  const { revisit, wasSetBack, gap } = row!;
  const now = Date.parse(row!.now);
  if (wasSetBack) return { ...progressOf({ ...task, progress: null }), startedAt: now, countedAt: now };
  if (last.pinned > 0 && !revisit) return { ...last, countedAt: revisit === null ? last.countedAt : now };
  return { ...last, gap, position: last.floor, pinned: 0, partition: 0, startedAt: now, countedAt: now };
}
