import { performance } from "../../util/timers.ts";
import { roundTrip } from "../retry.ts";
import { millis, select } from "../sql.ts";
import type { ResolvedTopic } from "../topic-shape.ts";
import type { GroupHandle } from "./group-handle.ts";

/** A handler that is merely slow keeps its lease overdue too, so each consumer checks once per lease duration. */
const checkedAt = new WeakMap<GroupHandle, number>();

/**
 * Terminates the backends of transactional handlers that stalled half-way through sending a statement. No server
 * timeout covers that state, so their leases would stay locked until TCP gives up, if it ever does.
 *
 * A lease's `xmax` names the transaction that locks it. Only this role's backends can be seen and terminated.
 */
export async function terminateStalledHolders(
  group: GroupHandle,
  topic: ResolvedTopic,
  groupId: number,
): Promise<void> {
  const { context, settings } = group;
  if (performance.now() - (checkedAt.get(group) ?? -Infinity) < settings.lease) return;
  checkedAt.set(group, performance.now());
  const ended = await roundTrip(context, (db) =>
    select<{ pid: number }>(
      db,
      `SELECT a.pid, pg_catalog.pg_terminate_backend(a.pid)
       FROM ${topic.names.lease} l JOIN pg_catalog.pg_stat_activity a ON a.backend_xid = l.xmax
       WHERE l.group_id = $1::bigint AND l.expires_at <= ${topic.names.now} AND a.usename = session_user
         AND a.state = 'active' AND a.wait_event = 'ClientRead' AND a.state_change < now() - ${millis("$2::bigint")}`,
      [groupId, settings.timeout + settings.lease],
    )).catch(() => []);
  for (const { pid } of ended) {
    context.log("warn", "Ended the transaction of a handler that had fallen silent", {
      topic: group.topic.name,
      group: settings.group,
      pid,
    });
  }
}
