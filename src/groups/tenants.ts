import * as v from "valibot";
import { check, checkName } from "../model/check.ts";
import { LIMITS } from "../model/limits.ts";
import type { Context } from "../postgres/context.ts";
import { leasedIdsOf } from "../postgres/fragments.ts";
import { selectLog } from "../postgres/read-log.ts";
import { withRetry } from "../postgres/retry.ts";
import { requireCursor } from "../postgres/store/cursor.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import { integer, options } from "../util/checks.ts";

export interface WaitingTenant {
  tenant: string;
  /** Its messages that are due and not leased, among those that the group has reached. */
  waiting: number;
  /** The lowest id among them, and when that message was produced or its delay ended. */
  oldestId: number;
  since: Date;
}

export interface TenantsOptions {
  /** Default 10. */
  limit?: number;
}

/** It reads the group's `delivery` rows, and one row of the log for each tenant that it lists. */
export async function waitingTenants(
  context: Context,
  topicName: string,
  group: string,
  given: TenantsOptions = {},
): Promise<WaitingTenant[]> {
  checkName(group, "group");
  const fields = { limit: v.optional(integer(1, LIMITS.batchMessages), 10) };
  const { limit } = check(options(fields), given, "tenants options");
  const rows = await withTopic(context, topicName, (topic) =>
    withRetry(context, async (db) => {
      const { names: n } = topic;
      const { groupId } = await requireCursor(db, topic, group, { lock: false });
      return await selectLog<Omit<WaitingTenant, "since"> & { since: string }>(
        db,
        topic,
        `SELECT t.*, m.since FROM (
           SELECT tenant, count(*) AS waiting, min(message_id) AS "oldestId" FROM ${n.delivery}
           WHERE group_id = $1::bigint AND tenant IS NOT NULL AND state <> 'dead'
             AND due_at <= ${n.now} AND NOT message_id <@ ${leasedIdsOf(n, "$1::bigint")}
           GROUP BY tenant ORDER BY waiting DESC, "oldestId" LIMIT $2::integer) t,
           LATERAL (SELECT greatest(created_at, deliver_at) AS since FROM ${n.messageLog} WHERE id = t."oldestId" LIMIT 1) m
         ORDER BY waiting DESC, "oldestId"`,
        [groupId, limit],
      );
    }));
  return rows.map((row) => ({ ...row, since: new Date(row.since) }));
}
