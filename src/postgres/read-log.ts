/**
 * Every query of a topic's log goes through here, because a connection may have missed a new partition: see
 * functions/shared/partition-cache.sql. The query checks its own plan and snapshot, and is repeated if it missed rows.
 */
import type { TransactionLike } from "../model/database.ts";
import { unavailable } from "./database-errors.ts";
import { assertVisible } from "./row-security.ts";
import { execute, type Param, rowsAsJson } from "./sql.ts";
import type { TopicShape } from "./topic-shape.ts";

/** Each try mends one connection, and a pool may give the next to another. */
const MAX_TRIES = 100;

/**
 * Runs a query whose only column is `json`, and gives those texts. If it needs no row up to the id `after`, the check
 * leaves the older partitions out of its plan.
 */
export async function readLog(
  db: TransactionLike,
  topic: TopicShape,
  sql: string,
  params: Param[] = [],
  after = 0,
): Promise<string[]> {
  const { names: n, partitionSize } = topic;
  const start = `$${params.length + 1}::bigint`;
  const checked = `(${sql}) UNION ALL SELECT NULL WHERE CASE ${n.asOwner}('find missed rows',
    (SELECT coalesce(max(id), ${start}) FROM ${n.messageLog} WHERE id > ${start})) WHEN 1 THEN ${n.schema}.close_if_read_only() END`;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const rows = await execute<{ json: string }>(db, checked, [...params, after - after % partitionSize]);
    if (rows.every(({ json }) => json !== null)) return rows.map(({ json }) => json);
    // Rows that a policy hides look like missed ones.
    if (tries === 0) await assertVisible(db, topic);
  }
  throw unavailable(`its connections do not see every partition of ${n.messageLog}`);
}

/** As `select`, for a query that reads the log. */
export async function selectLog<Row>(
  db: TransactionLike,
  topic: TopicShape,
  sql: string,
  params?: Param[],
  after?: number,
): Promise<Row[]> {
  return (await readLog(db, topic, rowsAsJson(sql), params, after)).map((json) => JSON.parse(json));
}
