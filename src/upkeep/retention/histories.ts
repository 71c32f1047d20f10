/** With `indexKeys`, a history ends at once, when its head is deleted. Its rows are then swept like any others. */
import type { Queryable } from "../../model/database.ts";
import { selectLog } from "../../postgres/read-log.ts";
import { execute, select } from "../../postgres/sql.ts";
import type { ChoreTopic } from "../chores/chore.ts";
import { cutoffSql, deliveryIdsSql, isAwaitedSql, keysOfSql, leasedSql } from "./pins.ts";

/**
 * Ends the histories whose newest message is in the range and has expired, unless one of their messages has to stay.
 * A writer holds its key's head, so a locked one is left. Returns whether any of them starts before the range.
 */
export async function endHistories(tx: Queryable, topic: ChoreTopic, after: number, upTo: number): Promise<boolean> {
  const { names: n, dropUnsettled } = topic;
  const heads = await select<{ key: string; firstId: number }>(
    tx,
    `SELECT h.key, h.first_id AS "firstId" FROM ${n.messageLog} m, LATERAL (
       SELECT key, first_id FROM ${n.compactionHead} WHERE key = m.key AND head_id = m.id FOR UPDATE SKIP LOCKED) h
     WHERE m.id > $1::bigint AND m.id <= $2::bigint AND m.created_at <= ${cutoffSql(topic)}`,
    [after, upTo],
  );
  if (heads.length === 0) return false;

  const start = Math.min(...heads.map(({ firstId }) => firstId)) - 1;
  const unsettled = `(${leasedSql(topic)} * int8multirange(int8range($2::bigint, $3::bigint, '(]'))
    ${dropUnsettled ? "" : `+ ${deliveryIdsSql(topic, "$2::bigint", "$3::bigint")}`})`;
  const kept = await selectLog<{ key: string }>(
    tx,
    topic,
    `${keysOfSql(n, unsettled)}
     UNION SELECT wanted FROM unnest($1::text[]) wanted
     WHERE (SELECT true FROM ${n.messageLog} m WHERE m.key = wanted AND ${isAwaitedSql(topic)} LIMIT 1)`,
    [heads.map(({ key }) => key), start, upTo],
  );
  const keptKeys = new Set(kept.map(({ key }) => key));
  const ended = heads.filter(({ key }) => !keptKeys.has(key));
  await execute(tx, `DELETE FROM ${n.compactionHead} WHERE key = ANY ($1::text[])`, [ended.map(({ key }) => key)]);
  return ended.some(({ firstId }) => firstId <= after);
}
