/** Lets a statement check in passing that a cached look-up of its topic still holds. */
import type { TransactionLike } from "../model/database.ts";
import { PgTopicError } from "../model/errors.ts";
import { quote } from "../util/text.ts";
import { execute, literal, type Param } from "./sql.ts";
import type { ResolvedTopic } from "./topic-shape.ts";

/** The statement changed nothing. Whoever gave the topic a guard looks it up again. */
export class StaleTopic extends PgTopicError {
  constructor({ name }: ResolvedTopic) {
    super("TOPIC_NOT_FOUND", `Topic ${quote(name)} has been renamed or destroyed`, { hint: "Look it up again." });
  }
}

export function withGuard(topic: ResolvedTopic): ResolvedTopic {
  const { id, name, partitionSize, compacted, indexKeys, names } = topic;
  const guard = `EXISTS (SELECT FROM ${names.topic} WHERE id = ${id} AND name = ${literal(name)} AND NOT destroying
    AND partition_size = ${partitionSize} AND compacted = ${compacted} AND index_keys = ${indexKeys})`;
  return { ...topic, guard };
}

/** For a `SELECT` of one of the topic's functions, which always give a row. If the guard fails, it is not called. */
export async function callTopic<Row>(
  db: TransactionLike,
  topic: ResolvedTopic,
  sql: string,
  params: Param[],
): Promise<Row[]> {
  const rows = await execute<Row>(db, topic.guard ? `${sql} WHERE ${topic.guard}` : sql, params);
  if (rows.length === 0) throw new StaleTopic(topic);
  return rows;
}
