/** Destroying a topic takes several transactions. The first marks it, and any process can resume the drops. */
import * as v from "valibot";
import { check, checkName } from "../model/check.ts";
import type { Queryable } from "../model/database.ts";
import { PgTopicError } from "../model/errors.ts";
import type { Context } from "../postgres/context.ts";
import { lookUp, resolved, topicNotFound } from "../postgres/lookup.ts";
import { topicNames } from "../postgres/names.ts";
import { limitLockWait, ownTransaction } from "../postgres/retry.ts";
import { execute, type Param, select } from "../postgres/sql.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { flag, options } from "../util/checks.ts";
import { quote } from "../util/text.ts";
import { lockNames } from "./name-lock.ts";

/** Dropping a partition takes about ten locks, and a default server has room for some 6,400 in all. */
const PARTITIONS_PER_TRANSACTION = 50;

export interface DestroyOptions {
  /** Destroy the topic although it holds messages. */
  force?: boolean;
}

export async function destroyTopic(context: Context, name: string, given: DestroyOptions = {}): Promise<void> {
  checkName(name, "topic");
  const { force } = check(options({ force: v.optional(flag(), false) }), given, "destroy options");
  const topicId = await ownTransaction(context, async (tx) => {
    await lockNames(context, tx, name);
    const { topic, destroyingId, renamedTo } = await lookUp(context, tx, name);
    if (destroyingId !== undefined) return destroyingId;
    if (!topic) throw topicNotFound(name, renamedTo);
    await markDestroying(tx, resolved(context, topic), force);
    return topic.id;
  });
  await finishDestroying(context, topicId);
}

/** Hides the topic, and drops its sequence and functions, so that clients which have cached its id fail. */
async function markDestroying(tx: Queryable, { id, name, names: n }: ResolvedTopic, force: boolean): Promise<void> {
  await limitLockWait(tx);
  await execute(tx, `LOCK TABLE ONLY ${n.messageLog} IN ACCESS EXCLUSIVE MODE`);
  // Not selectLog, which needs a function that a topic lacks until it is migrated.
  await execute(tx, `SELECT ${n.schema}.invalidate_log(${id})::text`);
  if (!force && (await select(tx, `SELECT FROM ${n.messageLog} LIMIT 1`)).length > 0) {
    throw new PgTopicError("TOPIC_NOT_EMPTY", `Topic ${quote(name)} holds messages`, {
      hint: "Pass { force: true } to destroy it with them.",
    });
  }
  await execute(tx, `UPDATE ${n.topic} SET destroying = true WHERE id = $1::bigint`, [id]);
  // A producer that is already inside its function, waiting for the log's lock, then fails to draw an id.
  await execute(tx, `DROP SEQUENCE ${n.messageIds}`);
  // The pattern is for a topic that could not be migrated, and still has the functions of an earlier release.
  await dropAll(
    tx,
    "FUNCTION",
    `SELECT oid::regprocedure AS name FROM pg_catalog.pg_proc WHERE oid = ANY ((SELECT ${n.schema}.functions_of_topic(${id}))::oid[])
       OR (pronamespace = '${n.schema}'::regnamespace AND proname ~ '^[a-z]+_r[12]_${id}$')`,
  );
}

/**
 * Drops a marked topic's partitions in batches, then its tables, then its row, whose delete cascades.
 * Returns false if `shouldStop` ended it early.
 */
export async function finishDestroying(
  context: Context,
  topicId: number,
  shouldStop = (): boolean => false,
): Promise<boolean> {
  const n = topicNames(context.names, topicId);
  for (;;) {
    const finished = await ownTransaction(context, async (tx) => {
      const rows = await select(tx, `SELECT FROM ${n.topic} WHERE id = $1::bigint FOR UPDATE`, [topicId]);
      if (rows.length === 0) return true;
      await limitLockWait(tx);
      await context.before?.("destroy-partitions");
      const dropped = await dropAll(
        tx,
        "TABLE",
        `SELECT inhrelid::regclass AS name FROM pg_catalog.pg_inherits WHERE inhparent = '${n.messageLog}'::regclass
         LIMIT ${PARTITIONS_PER_TRANSACTION}`,
      );
      if (dropped === PARTITIONS_PER_TRANSACTION) return false;
      // A topic that was never upgraded lacks some of them.
      await dropAll(tx, "TABLE", "SELECT name FROM unnest($1::text[]) t, to_regclass(t) name WHERE name IS NOT NULL", [
        n.tables,
      ]);
      await execute(tx, `DELETE FROM ${n.topic} WHERE id = $1::bigint`, [topicId]);
      return true;
    });
    if (finished || shouldStop()) return finished;
  }
}

/** Postgres renders the names itself: quoted, and qualified as this connection's search_path requires. */
async function dropAll(tx: Queryable, kind: "FUNCTION" | "TABLE", namesSql: string, params?: Param[]): Promise<number> {
  const rows = await select<{ name: string }>(tx, namesSql, params);
  if (rows.length > 0) await execute(tx, `DROP ${kind} ${rows.map((row) => row.name).join(", ")}`);
  return rows.length;
}
