/** What needs an operator's attention in a topic. */
import type { Queryable } from "../base/database.ts";
import { quote } from "../base/errors.ts";
import { select } from "../base/sql.ts";
import { gapLocks } from "../schema/fragments.ts";
import type { ResolvedTopic } from "./lookup.ts";

export interface HealthWarning {
  code: "OPEN_TRANSACTION";
  /** What is wrong. */
  message: string;
  /** What to do about it. */
  hint: string;
  group?: string;
}

export function topicWarnings(db: Queryable, topic: ResolvedTopic): Promise<HealthWarning[]> {
  return heldAtGap(db, topic);
}

async function heldAtGap(db: Queryable, topic: ResolvedTopic): Promise<HealthWarning[]> {
  const { names: n } = topic;
  const rows = await select<{ group: string; claimed: number; waitedMs: number; pids: (number | null)[] }>(
    db,
    `SELECT g.name AS group, c.claimed, round(1000 * date_part('epoch', ${n.now} - c.gap_since)) AS "waitedMs",
       ARRAY(SELECT DISTINCT held.pid FROM ${gapLocks(n, "c.gap_holders")}) AS pids
     FROM ${n.cursor} c JOIN ${n.consumerGroup} g ON g.id = c.group_id WHERE c.gap_id > c.claimed ORDER BY g.name`,
  );
  return rows.filter(({ pids }) => pids.length > 0).map(({ group, claimed, waitedMs, pids }) => ({
    code: "OPEN_TRANSACTION",
    group,
    message: `Group ${quote(group)} has waited ${waitedMs} ms after id ${claimed} for an open transaction that ` +
      `produced to this topic (${
        pids.map((pid) => pid === null ? "a prepared transaction" : `pid ${pid}`).join(", ")
      })`,
    hint:
      "Commit it or roll it back. pg_stat_activity shows what a pid is doing, and pg_prepared_xacts lists the rest.",
  }));
}
