/** Applies the gap rule for a reader that has no group, and so keeps its state in memory. */
import type { Queryable } from "../model/database.ts";
import { PgTopicError } from "../model/errors.ts";
import { selectLog } from "../postgres/read-log.ts";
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

interface Gap {
  id: number;
  holders: string[];
}

/** The id up to which no further message can appear. It relies on each statement taking a new snapshot. */
export class HighWaterMark {
  safeId: number;
  #gap: Gap | undefined;

  constructor(safeId: number) {
    this.safeId = safeId;
  }

  /** Returns whether it is blocked by a transaction that is still open. `leaps` is for a reader that skips most rows. */
  async advance(db: Queryable, topic: ResolvedTopic, leaps = false): Promise<boolean> {
    const { id, names: n } = topic;
    const [seen] = await selectLog<{ upTo: number; lastId: number | null; rowSecurity: boolean }>(
      db,
      topic,
      `SELECT "lastId", row_security_active('${n.messageLog}'::regclass) AS "rowSecurity", CASE WHEN "lastId" IS NULL
         THEN $1::bigint ELSE ${n.schema}.consecutive_up_to(${id}, $1::bigint, $1::bigint + ${WINDOW}) END AS "upTo"
       FROM (SELECT max(id) AS "lastId" FROM ${n.messageLog} WHERE id > $1::bigint) log`,
      [this.safeId],
      this.safeId,
    );
    const { upTo, lastId, rowSecurity } = seen!;
    if (rowSecurity) await assertVisible(db, topic);
    if (lastId === null || (upTo > this.safeId && !(leaps && lastId > this.safeId + WINDOW))) {
      this.safeId = upTo;
      return false;
    }

    // A pool may send any statement to a standby, so the one that reads the locks also checks where it ran.
    const [gap] = await select<Gap & { isFinal: boolean; replica: boolean }>(
      db,
      `SELECT gap_id AS id, holders, is_final AS "isFinal", ${replicaSql(topic)} AS replica
       FROM ${n.schema}.watch_gap(${id}, $1::bigint, $2::bigint, $3::bigint, $4::text[])`,
      [this.safeId, lastId, this.#gap?.id, this.#gap?.holders],
    );
    if (gap!.replica) throw onReplica(topic);
    this.#gap = gap;
    if (gap!.isFinal) this.safeId = gap!.id;
    return !gap!.isFinal;
  }
}
