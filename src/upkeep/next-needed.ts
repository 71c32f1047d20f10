/** Says when `runOnce` is next needed, so that a database which suspends can sleep until then. */
import type { Context } from "../postgres/context.ts";
import { roundTrip } from "../postgres/retry.ts";
import { millis, select } from "../postgres/sql.ts";
import { liveJobs } from "../schedules/ticks.ts";
import { tickDueSql } from "./chores/schedules.ts";

/** Only ticks are urgent. The other chores delete, which a resident loop also puts off for as long as this. */
const MAX_SLEEP_MS = 3_600_000;

export async function nextNeeded(context: Context, hasMore: boolean): Promise<Date> {
  const { names: n } = context;
  // With the resident loop's times, a schedule that fails is tried again after its backoff.
  const sql = `SELECT greatest(${n.now}, least(${n.now} + ${millis(`${hasMore ? 0 : MAX_SLEEP_MS}`)},
    (SELECT min(${tickDueSql(true)}) FROM ${liveJobs(n)}))) AS at`;
  const [row] = await roundTrip(context, (db) => select<{ at: string }>(db, sql));
  return new Date(row!.at);
}
