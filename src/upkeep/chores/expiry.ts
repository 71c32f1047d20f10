/** Removes a topic's expired idempotency and batch keys, past quiet periods, and old `delivery_log` rows. */
import { execute, millis } from "../../postgres/sql.ts";
import { tryTransaction } from "../try-transaction.ts";
import { type Chore, type ChoreTopic, cooldownFor, dueAtSql } from "./chore.ts";

/** How long a batch's key is kept, as `batch_ttl` says in SQL, and the row of a quiet period. */
const BATCH_KEY_TTL_MS = 3_600_000;

const BATCH = 5000;
const LOCK_MS = 100;
/** For a topic without retention. */
const DELIVERY_LOG_MS = 30 * 86_400_000;

function deliveryLogMs(topic: ChoreTopic): number {
  return topic.retention ?? DELIVERY_LOG_MS;
}

/** Nothing that is written now expires sooner than this. */
function shortestMs(topic: ChoreTopic): number {
  return Math.min(topic.idempotencyKeyTtl, BATCH_KEY_TTL_MS, deliveryLogMs(topic));
}

export const expiryChore: Chore<ChoreTopic> = {
  cooldownMs: (topic) => cooldownFor(shortestMs(topic)),

  probe({ context, topic }) {
    const { names: n } = topic;
    return `SELECT ${
      dueAtSql(
        context,
        `least(${n.now} + ${millis(`${shortestMs(topic)}`)}, (SELECT min(expires_at) FROM ${n.idempotencyKey}),
           (SELECT min(expires_at) FROM ${n.batch}), (SELECT min(ends_at) FROM ${n.quietPeriod}) + ${
          millis(`${BATCH_KEY_TTL_MS}`)
        },
           (SELECT min(recorded_at) FROM ${n.deliveryLog}) + ${millis(`${deliveryLogMs(topic)}`)})`,
      )
    }`;
  },

  async pass({ context, topic, shouldStop }) {
    const { names: n } = topic;
    // SKIP LOCKED leaves an expired key that a producer is reusing.
    const remove = (table: string, column: string, limit: string): string =>
      `DELETE FROM ${table} WHERE ctid = ANY (ARRAY(SELECT ctid FROM ${table} WHERE ${column} <= ${limit}
         ORDER BY ${column} LIMIT ${BATCH} FOR UPDATE SKIP LOCKED)) RETURNING 1`;
    for (let count = 0;;) {
      const rows = await tryTransaction(context, LOCK_MS, (tx) =>
        execute<{ removed: string }>(
          tx,
          `WITH keys AS (${remove(n.idempotencyKey, "expires_at", n.now)}),
             batches AS (${remove(n.batch, "expires_at", n.now)}),
             periods AS (${remove(n.quietPeriod, "ends_at", `${n.now} - ${millis(`${BATCH_KEY_TTL_MS}`)}`)}),
             attempts AS (${remove(n.deliveryLog, "recorded_at", `${n.now} - ${millis("$1::bigint")}`)})
           SELECT count(*)::text AS removed
           FROM (TABLE keys UNION ALL TABLE batches UNION ALL TABLE periods UNION ALL TABLE attempts) removed`,
          [deliveryLogMs(topic)],
        ));
      const removed = rows === "busy" ? 0 : Number(rows[0]!.removed);
      count += removed;
      if (removed < BATCH || shouldStop()) return { count, more: removed >= BATCH };
    }
  },
};
