/** Cleans up after crashed processes: deletes their expired instances, and resumes an interrupted destroy. */
import type { SystemNames } from "../../postgres/names.ts";
import { roundTrip } from "../../postgres/retry.ts";
import { select } from "../../postgres/sql.ts";
import { finishDestroying } from "../../topics/destroy.ts";
import type { Chore } from "./chore.ts";

/** A query for the topics that are half destroyed, and whose tables this role may drop. */
function destroyingSql(n: SystemNames): string {
  return `SELECT id FROM ${n.topic} t WHERE destroying AND (SELECT pg_has_role(relowner, 'USAGE') FROM pg_catalog.pg_class
    WHERE relnamespace = '${n.schema}'::regnamespace AND relname = ('message_log_' || t.id)::name)`;
}

export function cleanupDueSql(n: SystemNames): string {
  return `(EXISTS (SELECT FROM ${n.workerInstance} WHERE expires_at <= ${n.now}) OR EXISTS (${destroyingSql(n)}))`;
}

export const cleanupChore: Chore = {
  cooldownMs: () => 5000,

  async pass({ context, shouldStop }) {
    const { names: n } = context;
    const expired = await roundTrip(context, (db) =>
      select(
        db,
        `DELETE FROM ${n.workerInstance} WHERE id IN (
           SELECT id FROM ${n.workerInstance} WHERE expires_at <= ${n.now} FOR UPDATE SKIP LOCKED) RETURNING id`,
      ));
    const destroying = await roundTrip(context, (db) => select<{ id: number }>(db, destroyingSql(n)));
    for (const [index, { id }] of destroying.entries()) {
      const finished = (index === 0 || !shouldStop()) && await finishDestroying(context, id, shouldStop);
      if (!finished) return { count: expired.length + index, more: true };
    }
    return { count: expired.length + destroying.length, more: false };
  },
};
