/** The gap rule for a reader that has no group, and so keeps its state in memory. */
import type { Queryable } from "../model/database.ts";
import { PgTopicError } from "../model/errors.ts";
import { gapLocks, producerLocks } from "../postgres/fragments.ts";
import { assertVisible } from "../postgres/row-security.ts";
import { select } from "../postgres/sql.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { quote } from "../util/text.ts";

const WINDOW = 5000;

/** A replica cannot see the locks of producers' open transactions, so every gap would look final there. */
function replicaSql({ names: n }: ResolvedTopic): string {
  return `(pg_is_in_recovery() OR EXISTS (
    SELECT FROM pg_catalog.pg_subscription_rel JOIN pg_catalog.pg_subscription s ON s.oid = srsubid
    WHERE subenabled AND pg_partition_root(srrelid) = '${n.messageLog}'::regclass))`;
}

function onReplica({ name }: ResolvedTopic): PgTopicError {
  return new PgTopicError(
    "READ_REPLICA",
    `Topic ${
      quote(name)
    } cannot be followed on a standby or replica, where a message that commits late would be skipped`,
    { hint: "Connect to the primary. topics.read works on a standby." },
  );
}

export async function assertPrimary(db: Queryable, topic: ResolvedTopic): Promise<void> {
  if ((await select(db, `SELECT WHERE ${replicaSql(topic)}`)).length > 0) throw onReplica(topic);
}

/** The id up to which no further message can appear. It relies on each statement taking a new snapshot. */
export class HighWaterMark {
  safeId: number;
  #gap: { id: number; holders: string[] } | undefined;

  constructor(safeId: number) {
    this.safeId = safeId;
  }

  /** Returns whether it is blocked by a transaction that is still open. */
  async advance(db: Queryable, topic: ResolvedTopic): Promise<boolean> {
    const { names: n } = topic;
    const [seen] = await select<{ contiguous: number; lastId: number | null; rowSecurity: boolean }>(
      db,
      `SELECT count(*) AS contiguous, (SELECT max(id) FROM ${n.messageLog} WHERE id > $1::bigint) AS "lastId",
         row_security_active('${n.messageLog}'::regclass) AS "rowSecurity"
       FROM (SELECT id, row_number() OVER (ORDER BY id) AS ordinal FROM ${n.messageLog}
             WHERE id > $1::bigint AND id <= $1::bigint + ${WINDOW}) m
       WHERE id = $1::bigint + ordinal`,
      [this.safeId],
    );
    const { contiguous, lastId, rowSecurity } = seen!;
    if (rowSecurity) await assertVisible(db, topic);
    this.safeId += contiguous;
    if (contiguous > 0 || lastId === null) return false;

    if (!this.#gap || this.#gap.id <= this.safeId) {
      this.#gap = { id: lastId, holders: await lockHolders(db, topic, producerLocks(n), []) };
    }
    const open = await lockHolders(db, topic, gapLocks(n, "$1::text[]"), [this.#gap.holders]);
    if (open.length === 0) this.safeId = this.#gap.id;
    return open.length > 0;
  }
}

/** A pool may send any statement to a standby, so the one that reads the locks also checks where it ran. */
async function lockHolders(db: Queryable, topic: ResolvedTopic, locks: string, params: string[][]): Promise<string[]> {
  const [row] = await select<{ holders: string[]; replica: boolean }>(
    db,
    `SELECT ARRAY(SELECT held.virtualtransaction FROM ${locks}) AS holders, ${replicaSql(topic)} AS replica`,
    params,
  );
  if (row!.replica) throw onReplica(topic);
  return row!.holders;
}
