/** Produces the ticks that are due. A tick and the move to the next one commit together, under the row's lock. */
import { describeError } from "../../model/describe-error.ts";
import type { Context } from "../../postgres/context.ts";
import { roundTrip } from "../../postgres/retry.ts";
import { execute, millis, select } from "../../postgres/sql.ts";
import { newestTick, nextTick } from "../../schedules/cron.ts";
import { type Job, jobsSql, liveJobs, produceTick } from "../../schedules/ticks.ts";
import { quote } from "../../util/text.ts";
import { tryTransaction } from "../try-transaction.ts";
import type { Chore } from "./chore.ts";

const RETRY_MS = 5000;
const LOCK_MS = 1000;

/** SQL for when the schedule `j` is to be tried. Only a resident loop waits after a failure. */
export function tickDueSql(resident: boolean): string {
  return resident ? "coalesce(j.retry_at, j.next_run_at)" : "j.next_run_at";
}

/** It is shared, so that a process which dies in a pass delays no tick. */
export const schedulesChore: Chore = {
  shared: true,
  cooldownMs: () => 0,

  async pass({ context, resident, shouldStop }) {
    const { names: n } = context;
    const jobs = await roundTrip(context, (db) =>
      select<{ name: string; due: boolean; error: string | null }>(
        db,
        `SELECT j.name, ${tickDueSql(resident)} <= ${n.now} AS due, j.error FROM ${liveJobs(n)}
           AND j.next_run_at <= ${n.now} ORDER BY j.retry_at NULLS FIRST, j.next_run_at, j.name`,
      ));
    let count = 0;
    for (const [index, job] of jobs.entries()) {
      if (index > 0 && shouldStop()) {
        // Schedules that have failed before sort last, and do not count as remaining work.
        if (job.error === null) return { count, more: true };
        break;
      }
      if (!job.due) continue;
      try {
        if (await tick(context, job.name)) count++;
        job.error = null;
      } catch (cause) {
        job.error = describeError(cause);
        await recordFailure(context, job.name, job.error);
      }
    }
    const failed = jobs.find(({ error }) => error !== null);
    if (failed) throw new Error(`Schedule ${quote(failed.name)} could not produce its tick: ${failed.error}`);
    return { count, more: false };
  },
};

/** Returns false if another process has locked the schedule, or has produced the tick. */
async function tick(context: Context, name: string): Promise<boolean> {
  const { names: n } = context;
  const ticked = await tryTransaction(context, LOCK_MS, async (tx) => {
    const [job] = await select<Job>(
      tx,
      `${jobsSql(n)} AND j.name = $1 AND j.next_run_at <= ${n.now} FOR UPDATE OF j SKIP LOCKED`,
      [name],
    );
    if (!job) return false;
    const at = newestTick(job, new Date(job.nextRunAt!), new Date(job.now));
    await produceTick(context, tx, job, at);
    await execute(
      tx,
      `UPDATE ${n.cronJob} SET last_run_at = $2::timestamptz, next_run_at = $3::timestamptz, error = NULL, retry_at = NULL
       WHERE name = $1`,
      [name, at, nextTick(job, at)],
    );
    return true;
  });
  if (ticked === "busy") throw new Error("another transaction holds a lock on its topic");
  return ticked;
}

async function recordFailure(context: Context, name: string, error: string): Promise<void> {
  const { names: n } = context;
  await roundTrip(context, (db) =>
    execute(
      db,
      `UPDATE ${n.cronJob} SET error = $2, retry_at = ${n.now} + ${millis(`${RETRY_MS}`)}
       WHERE name = $1 AND next_run_at <= ${n.now}`,
      [name, error],
    ));
}
