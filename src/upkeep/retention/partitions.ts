/** Lists a log's closed partitions, and finds what retention may do with each. */
import type { Queryable } from "../../model/database.ts";
import { select } from "../../postgres/sql.ts";
import { hasHeads } from "../../postgres/topic-shape.ts";
import { type ChoreTopic, ownsSql } from "../chores/chore.ts";
import { cutoffSql, deliveriesIn, isAwaitedSql, leasedSql, reachedSql, unchangedTopic } from "./pins.ts";

export interface Partition {
  name: string;
  /** Only a packed partition can span more than one number. */
  first: number;
  last: number;
  packed: boolean;
}

export interface Classified extends Partition {
  /** `needed`: it holds rows that are too young or unread. `pinned`: it has expired, and some rows may have to stay. */
  state: "droppable" | "needed" | "pinned";
  lastId: number | null;
}

/** The ids that the partitions span, as the range (after, upTo]. */
export function idsOf({ partitionSize }: ChoreTopic, partitions: Partition[]): [after: number, upTo: number] {
  return [partitions[0]!.first * partitionSize, (partitions.at(-1)!.last + 1) * partitionSize];
}

/**
 * The partitions whose ids have all been drawn, ascending, or `undefined` if this role does not own them. Producers
 * search for the newest partition by name, so that one is never among them.
 */
export async function closedPartitions(db: Queryable, topic: ChoreTopic): Promise<Partition[] | undefined> {
  const { id, names: n } = topic;
  const [row] = await select<{ closed: Partition[] | null }>(
    db,
    `WITH part AS MATERIALIZED (
       SELECT '${n.schema}.' || name AS name, first_number AS first, last_number AS last, is_packed AS packed
       FROM ${n.schema}.log_partitions(${id}))
     SELECT CASE WHEN ${ownsSql(n.messageLog)} THEN ARRAY(
       SELECT part FROM part WHERE last < (SELECT max(last) FROM part)
         AND last < (SELECT coalesce(pg_sequence_last_value('${n.messageIds}'), 0) / ${topic.partitionSize})
       ORDER BY last) END AS closed`,
  );
  return row!.closed ?? undefined;
}

/**
 * Gives nothing if the topic's settings have changed. A partition of a topic with heads, and one with `delivery` rows,
 * is not droppable until it has been swept.
 */
export async function classify(
  tx: Queryable,
  topic: ChoreTopic,
  partitions: Partition[],
  age: "every row" | "last row",
): Promise<Classified[]> {
  const { names: n, partitionSize: size } = topic;
  // The outer bounds are constants, by which the planner leaves all other partitions unlocked.
  const rows =
    `${n.messageLog} m WHERE m.id > $3::bigint AND m.id <= $4::bigint AND m.id > p.after AND m.id <= p.up_to`;
  const isYoung = age === "every row" && `EXISTS (SELECT FROM ${rows} AND m.created_at > ${cutoffSql(topic)})`;
  const ids = idsOf(topic, partitions);
  await select(tx, `SELECT ${n.schema}.refresh_log(${topic.id}, $1::bigint)`, [ids[1]]);
  const states = await select<Pick<Classified, "state" | "lastId">>(
    tx,
    `SELECT last.id AS "lastId", CASE
       WHEN last.id IS NULL THEN 'droppable'
       WHEN last.id > ${reachedSql(topic)} OR last.created_at > ${cutoffSql(topic)} THEN 'needed'
       WHEN ${hasHeads(topic)} OR EXISTS (SELECT FROM ${deliveriesIn(topic, "p.after", "p.up_to")})
         OR ${leasedSql(topic)} && int8range(p.after, p.up_to, '(]')
         OR (SELECT true FROM ${rows} AND ${isAwaitedSql(topic)} ORDER BY m.deliver_at DESC LIMIT 1) THEN 'pinned'
       WHEN ${isYoung} THEN 'needed'
       ELSE 'droppable' END AS state
     FROM (SELECT first * ${size} AS after, (last + 1) * ${size} AS up_to FROM unnest($1::bigint[], $2::bigint[]) p (first, last)) p
       LEFT JOIN LATERAL (SELECT m.id, m.created_at FROM ${rows} ORDER BY m.id DESC LIMIT 1) last ON true
     WHERE EXISTS (SELECT FROM ${unchangedTopic(topic)}) ORDER BY p.after`,
    [partitions.map(({ first }) => first), partitions.map(({ last }) => last), ...ids],
  );
  return states.map((state, index) => ({ ...partitions[index]!, ...state }));
}
