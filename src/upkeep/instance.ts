/** A process's row in `worker_instance`. A claim only avoids duplicate work: each chore takes its own locks. */
import type { Context } from "../postgres/context.ts";
import { roundTrip } from "../postgres/retry.ts";
import { execute, millis } from "../postgres/sql.ts";

export const HEARTBEAT_MS = 10_000;
const TTL = millis(`${3 * HEARTBEAT_MS}`);

const COLUMNS = "(id, worker_id, identity, sole, started_at, heartbeat_at, expires_at)";

/** Claims the worker, also from a holder whose heartbeat has stopped. Gives its state, or `undefined` if it is taken. */
export async function claimWorker(
  context: Context,
  instance: string,
  workerId: number,
  { sole, cooledDown }: { sole: boolean; cooledDown: boolean },
): Promise<{ progress: unknown; failures: number } | undefined> {
  const { names: n } = context;
  const [row] = await roundTrip(context, (db) =>
    execute<{ progress: string | null; failures: string }>(
      db,
      `WITH wanted AS (
         SELECT * FROM ${n.worker} WHERE id = $2::bigint AND (NOT $5::boolean OR rest_until <= ${n.now}) FOR KEY SHARE),
       claimed AS (
         INSERT INTO ${n.workerInstance} AS i ${COLUMNS}
         SELECT $1::uuid, id, $3, $4::boolean, ${n.now}, ${n.now}, ${n.now} + ${TTL} FROM wanted
         WHERE NOT EXISTS (SELECT FROM ${n.workerInstance} WHERE id = $1::uuid)
         ON CONFLICT (worker_id) WHERE sole DO UPDATE SET id = excluded.id, identity = excluded.identity,
           started_at = excluded.started_at, heartbeat_at = excluded.heartbeat_at, expires_at = excluded.expires_at
         WHERE i.expires_at <= excluded.started_at
         RETURNING id)
       SELECT progress::text, failures::text FROM wanted
       WHERE EXISTS (SELECT FROM claimed) OR EXISTS (SELECT FROM ${n.workerInstance} WHERE id = $1::uuid)`,
      [instance, workerId, context.identity, sole, cooledDown],
    ));
  return row && { progress: JSON.parse(row.progress ?? "null"), failures: Number(row.failures) };
}

/** Returns false if the claim has been taken over. */
export async function renewClaim(context: Context, instance: string): Promise<boolean> {
  const { names: n } = context;
  const rows = await roundTrip(context, (db) =>
    execute(
      db,
      `UPDATE ${n.workerInstance} SET heartbeat_at = ${n.now}, expires_at = ${n.now} + ${TTL}
       WHERE id = $1::uuid RETURNING id::text`,
      [instance],
    ));
  return rows.length > 0;
}

export interface Outcome {
  dueInMs: number;
  cooldownMs: number;
  /** If omitted, the stored progress is kept. */
  progress?: unknown;
  error: string | null;
}

/** A holder that has lost its claim records nothing. */
export async function releaseWorker(context: Context, instance: string, outcome: Outcome): Promise<void> {
  const { names: n } = context;
  await roundTrip(context, (db) =>
    execute(
      db,
      `WITH released AS (DELETE FROM ${n.workerInstance} WHERE id = $1::uuid RETURNING worker_id)
       UPDATE ${n.worker} SET last_run_at = ${n.now}, due_at = ${n.now} + ${millis("$2::bigint")},
         rest_until = ${n.now} + ${millis("$3::bigint")}, progress = coalesce($4::json, progress), error = $5,
         failures = CASE WHEN $5 IS NULL THEN 0 ELSE failures + 1 END
       WHERE id IN (SELECT worker_id FROM released)`,
      [instance, outcome.dueInMs, Math.round(outcome.cooldownMs), JSON.stringify(outcome.progress), outcome.error],
    ));
}

/** Records that upkeep has run. With `instance`, it is also a resident loop's heartbeat. */
export async function recordUpkeepRun(context: Context, workerId: number, instance: string | undefined): Promise<void> {
  const { names: n } = context;
  await roundTrip(context, (db) =>
    execute(
      db,
      `WITH updated AS (UPDATE ${n.worker} SET last_run_at = ${n.now} WHERE id = $2::bigint)
       INSERT INTO ${n.workerInstance} ${COLUMNS}
       SELECT $1::uuid, $2::bigint, $3, false, ${n.now}, ${n.now}, ${n.now} + ${TTL} WHERE $1 IS NOT NULL
       ON CONFLICT (id) DO UPDATE SET heartbeat_at = excluded.heartbeat_at, expires_at = excluded.expires_at`,
      [instance, workerId, context.identity],
    ));
}

/** A row that cannot be deleted now expires by itself. */
export async function removeInstance(context: Context, instance: string): Promise<void> {
  const sql = `DELETE FROM ${context.names.workerInstance} WHERE id = $1::uuid`;
  await roundTrip(context, (db) => execute(db, sql, [instance])).catch(() => {});
}
