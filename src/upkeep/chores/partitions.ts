/**
 * Creates small partitions ahead of the producers. A transaction that creates one keeps the log's lock until it ends,
 * so two that produce to two topics in opposite orders would each wait for the other, and get `TOPIC_BUSY`.
 */
import { withRetry } from "../../postgres/retry.ts";
import { execute } from "../../postgres/sql.ts";
import { type Chore, type ChoreTopic, DUE_NOW } from "./chore.ts";

/** A topic with partitions of this size or more needs no chore: the spare that producers create gives enough time. */
export const SMALL_PARTITION_IDS = 10_000;
const MAX_SPARE_PARTITIONS = 64;

function idsAhead({ partitionSize }: ChoreTopic): number {
  return Math.min(SMALL_PARTITION_IDS, partitionSize * MAX_SPARE_PARTITIONS);
}

export const partitionsChore: Chore<ChoreTopic> = {
  cooldownMs: () => 0,

  probe: ({ topic, topic: { names: n } }) =>
    `SELECT CASE WHEN to_regclass('${n.partitionPrefix}' || (drawn + ${
      idsAhead(topic)
    } - 1) / ${topic.partitionSize}) IS NULL
       THEN ${DUE_NOW} ELSE ${n.now} END FROM ${n.asOwner}('last drawn id') drawn`,

  async pass({ context, topic }) {
    await withRetry(
      context,
      (db) => execute(db, `SELECT ${topic.names.asOwner}('create partitions', ${idsAhead(topic)})::text`),
    );
    return { count: 0, more: false };
  },
};
