/**
 * Removes a topic's expired messages: whole partitions where it can, and the rest in batches.
 *
 * The sweep deletes in id order. It skips expired rows that must stay, and counts them as `pinned`. It restarts from
 * the lowest id only when fewer rows must stay than it counted, since one can then be deleted.
 */
import { roundTrip } from "../../postgres/retry.ts";
import { millis, select } from "../../postgres/sql.ts";
import { type Chore, type ChoreTopic, cooldownFor, DUE_NOW, ownsSql, type Task } from "../chores/chore.ts";
import { dropPartitions } from "./drop-partitions.ts";
import { keptCountSql, reachedSql } from "./pins.ts";
import { sweep } from "./sweep.ts";

/** With more pinned rows than this, rescans are throttled to `REVISIT_MS_PER_ROW` for each row. */
const REVISIT_AT_ONCE_ROWS = 20_000;
const REVISIT_MS_PER_ROW = 10;
/** A row that commits after the sweep has passed its id is in no count, so only this periodic rescan finds it. */
const MAX_REVISIT_INTERVAL_MS = 86_400_000;
/** A row of an open transaction cannot be seen yet, and may expire before any that can. */
const MAX_PROBE_INTERVAL_MS = 3_600_000;

/** Stored as JSON in `worker.progress`, so a change of its names needs a migration. */
interface Progress {
  /** Every row up to this id is gone or pinned. */
  position: number;
  pinned: number;
  /** When the sweep last started from the lowest id, in epoch milliseconds. */
  startedAt: number;
  /** The lowest partition that may be ready to drop. */
  partition: number;
  /** What the last pass left undone. */
  left: "batches" | "partitions" | null;
  blockers: string[];
  /** The setting under which rows were pinned. */
  dropUnsettled?: boolean;
}

const START: Progress = { position: 0, pinned: 0, startedAt: 0, partition: 0, left: null, blockers: [] };

/** A change of `dropUnsettled` invalidates the progress. */
function progressOf({ topic: { dropUnsettled }, progress }: Task<ChoreTopic, Progress>): Progress {
  return { ...progress?.dropUnsettled === dropUnsettled ? progress : START, dropUnsettled };
}

/** SQL for whether to rescan the pinned rows. */
function revisitSql(topic: ChoreTopic, position: string, pinned: string, startedAt: string): string {
  const { names: n } = topic;
  const sinceMs = `1000 * date_part('epoch', ${n.now}) - ${startedAt}`;
  return `CASE WHEN ${pinned} = 0
      OR (${pinned} > ${REVISIT_AT_ONCE_ROWS} AND ${sinceMs} < ${pinned} * ${REVISIT_MS_PER_ROW}::bigint)
    THEN false ELSE ${sinceMs} > ${MAX_REVISIT_INTERVAL_MS}
      OR ${keptCountSql(topic, position)} < ${pinned} END`;
}

export const retentionChore: Chore<ChoreTopic, Progress> = {
  cooldownMs: (topic) => cooldownFor(topic.retention ?? Infinity),

  probe(task) {
    const { topic } = task;
    if (topic.retention === null) return "SELECT 'infinity'::timestamptz";
    const { names: n } = topic;
    const { position, pinned, startedAt, left } = progressOf(task);
    if (left === "batches") return `SELECT ${DUE_NOW}`;
    const revisit = pinned > 0 && revisitSql(topic, `${Number(position)}`, `${Number(pinned)}`, `${Number(startedAt)}`);
    const expiresAt = `coalesce(m.created_at, ${n.now}) + ${millis(`${topic.retention}`)}`;
    return `SELECT CASE
        WHEN (${expiresAt} <= ${n.now} AND m.id <= ${reachedSql(topic)}) OR ${revisit}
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
    const drop = (blockers: string[]): ReturnType<typeof dropPartitions> =>
      dropPartitions(context, topic, { from: progress.partition, blockers, shouldStop });

    let dropped = await drop(progress.blockers);
    let count = dropped.count;
    let more = dropped.end === "stopped";
    const from = progress.position;
    while (!more) {
      const swept = await sweep(context, topic, progress.position);
      if (!swept) break;
      count += swept.removed;
      progress.position = swept.upTo;
      progress.pinned += swept.pinned;
      more = shouldStop();
    }
    if (!more && dropped.end === "done" && progress.position > from) {
      dropped = await drop([]);
      count += dropped.count;
      more = dropped.end === "stopped";
    }

    progress.blockers = dropped.blockers;
    progress.left = more ? "batches" : dropped.end === "done" ? null : "partitions";
    // With nothing pinned, restarting from the lowest id costs nothing, and finds the rows that committed late.
    if (!more && progress.pinned <= 0) Object.assign(progress, { position: 0, pinned: 0, partition: 0 });
    else if (!progress.left) progress.partition = Math.floor((progress.position - 1) / topic.partitionSize);
    return { count, more, progress };
  },
};

async function startingPoint(task: Task<ChoreTopic, Progress>): Promise<Progress> {
  const { context, topic } = task;
  const last = progressOf(task);
  if (last.left === "batches") return last;
  const [row] = await roundTrip(context, (db) =>
    select<{ now: string; revisit: boolean }>(
      db,
      `SELECT ${topic.names.now} AS now, ${revisitSql(topic, "$1::bigint", "$2::bigint", "$3::bigint")} AS revisit`,
      [last.position, last.pinned, last.startedAt],
    ));
  const resumes = last.pinned > 0 && !row!.revisit;
  return resumes ? last : { ...last, position: 0, pinned: 0, partition: 0, startedAt: Date.parse(row!.now) };
}
