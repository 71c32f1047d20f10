/** Prunes the history of groups' declarations, for all topics. The newest row of each declarer of a group stays. */
import { type TopicNames, topicNames } from "../../postgres/names.ts";
import { roundTrip } from "../../postgres/retry.ts";
import { select } from "../../postgres/sql.ts";
import { tryTransaction } from "../try-transaction.ts";
import { type Chore, DUE_NOW, PROBES_PER_STATEMENT, probeSql } from "./chore.ts";

const BATCH = 5000;
const LOCK_MS = 100;

function expiredSql(n: TopicNames): string {
  return `SELECT id FROM (
    SELECT id, declared_at, max(id) OVER (PARTITION BY group_id, declared_by) AS newest FROM ${n.bindingLog}) b
    WHERE id < newest AND declared_at <= ${n.now} - interval '168 hours'`;
}

/** Its progress is the id of the last topic that it has pruned. */
export const bindingLogChore: Chore<unknown, number> = {
  everyMs: 3_600_000,
  cooldownMs: () => 0,

  async pass({ context, progress, shouldStop }) {
    const topics = await roundTrip(context, (db) =>
      select<{ id: number }>(
        db,
        `SELECT id FROM ${context.names.topic} t WHERE id > $1::bigint AND NOT destroying
           AND EXISTS (SELECT FROM ${context.names.consumerGroup} WHERE topic_id = t.id)
         ORDER BY id LIMIT ${PROBES_PER_STATEMENT}`,
        [progress ?? 0],
      ));
    const ids = topics.map(({ id }) => id);
    const queries = ids.map((id) => `SELECT ${DUE_NOW} FROM (${expiredSql(topicNames(context.names, id))}) b LIMIT 1`);
    const due = ids.length === 0 ? [] : await roundTrip(context, (db) =>
      select<{ id: number }>(
        db,
        `SELECT id FROM unnest($1::bigint[], ${probeSql(context, "$2::text[]")}) answer (id, at) WHERE at = ${DUE_NOW}`,
        [ids, queries],
      ));

    let count = 0;
    for (const { id } of due) {
      const n = topicNames(context.names, id);
      const sql = `DELETE FROM ${n.bindingLog} WHERE id IN (${expiredSql(n)} LIMIT ${BATCH}) RETURNING id`;
      const deleted = await tryTransaction(context, LOCK_MS, (tx) => select(tx, sql));
      if (deleted !== "busy") count += deleted.length;
      if (shouldStop()) return { count, more: true, progress: id };
    }
    const more = ids.length === PROBES_PER_STATEMENT;
    return { count, more, progress: more ? ids.at(-1)! : 0 };
  },
};
