/**
 * A running consumer's row in `worker_instance`, which pins its group's declaration. The claim function writes and
 * renews the row. While the consumer is too busy to claim, its leases pin the declaration instead.
 */
import type { PresenceReport } from "../../model/lease.ts";
import type { Context } from "../context.ts";
import { roundTrip } from "../retry.ts";
import { execute, millis } from "../sql.ts";
import type { ResolvedTopic } from "../topic-shape.ts";
import { declarationText } from "./declaration.ts";
import type { GroupHandle } from "./group-handle.ts";

/** Records, for health warnings, that the consumer waits for the old declaration to go out of use. */
export async function markWaiting(
  { context, settings }: GroupHandle,
  { id, names: n }: ResolvedTopic,
  presence: PresenceReport,
): Promise<void> {
  await roundTrip(context, (db) =>
    execute(
      db,
      `INSERT INTO ${n.workerInstance} (id, worker_id, identity, waiting_for, started_at, heartbeat_at, expires_at)
       SELECT $1::uuid, w.id, $3, $4, ${n.now}, ${n.now}, ${n.now} + ${millis("$5::bigint")}
       FROM ${n.worker} w JOIN ${n.consumerGroup} g ON g.id = w.group_id
       WHERE g.topic_id = ${id} AND g.name = $2 AND w.kind = 'consume'
       ON CONFLICT (id) DO UPDATE SET waiting_for = excluded.waiting_for, heartbeat_at = excluded.heartbeat_at,
         expires_at = excluded.expires_at`,
      [presence.id, settings.group, context.identity, declarationText(settings), presence.ttlMs],
    ));
}

/** A row that cannot be deleted now expires by itself. */
export async function leave(context: Context, presenceId: string): Promise<void> {
  const sql = `DELETE FROM ${context.names.workerInstance} WHERE id = $1::uuid`;
  await roundTrip({ ...context, retryForMs: 0 }, (db) => execute(db, sql, [presenceId])).catch(() => {});
}
