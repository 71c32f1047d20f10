/**
 * Hands partitions from one topic to another. No transaction spans both databases, so each step is one that can be
 * repeated, and at no point do both receive a partition.
 */
import type { Queryable } from "../model/database.ts";
import { invalidArgument, PgTopicError } from "../model/errors.ts";
import type { Context } from "../postgres/context.ts";
import { groupLog, leasedIds, readUpTo } from "../postgres/fragments.ts";
import { idBefore } from "../postgres/position.ts";
import { selectLog } from "../postgres/read-log.ts";
import { ownTransaction } from "../postgres/retry.ts";
import { execute } from "../postgres/sql.ts";
import type { Duration } from "../util/duration.ts";
import { quote } from "../util/text.ts";
import { backoffMs, sleep } from "../util/timers.ts";
import { describePartitions } from "./partition.ts";
import { assertSameStream, createPositions, inShare, lockPositions, type Position, type Share } from "./positions.ts";

export interface MoveOptions {
  partitions: readonly number[];
  /** The topic's name in the new database. Default: the same. */
  toTopic?: string | undefined;
  /** How long to wait for the old database's groups. Default 1 minute. */
  timeout?: Duration | undefined;
  /** Ends the wait, as the timeout does. */
  signal?: AbortSignal | undefined;
}

export interface Side extends Share {
  readonly context: Context;
}

export async function move(source: Side, target: Side, giveUp: AbortSignal): Promise<void> {
  const before = await ownTransaction(source.context, (tx) => lockPositions(tx, source));
  const missing = source.partitions.filter((each) =>
    !before.some(({ partition, state }) => partition === each && state !== "awaiting")
  );
  if (missing.length > 0) throw notReceived(source, missing.map((partition) => ({ partition })));
  assertSameStream(source, before);
  await ownTransaction(target.context, (tx) => reserve(tx, source, target, before));
  await ownTransaction(source.context, (tx) => stopReceiving(tx, source));

  let released: Position[] | undefined;
  for (let tries = 0; !released; tries++) {
    const isLast = giveUp.aborted;
    const outcome = await ownTransaction(source.context, (tx) => releaseIfDrained(tx, source, isLast));
    if (Array.isArray(outcome)) released = outcome;
    else if (isLast) throw outcome;
    else await sleep(backoffMs(tries, 20, 1000), giveUp);
  }

  await ownTransaction(target.context, async (tx) => {
    await lockPositions(tx, target);
    await execute(
      tx,
      `UPDATE ${target.topic.names.streamPosition} SET state = 'receiving', sequence = r.sequence, stamp = r.stamp,
         senders = r.senders::json, stream_id = $2::uuid, updated_at = ${target.topic.names.now}
       FROM json_to_recordset($1::json) r (number integer, sequence bigint, stamp bigint, senders text)
       WHERE ${inShare(target)} AND partition = number AND state = 'awaiting'`,
      [JSON.stringify(released.map((row) => ({ ...row, number: row.partition }))), target.stream.id],
    );
  });
  await ownTransaction(source.context, async (tx) => {
    await lockPositions(tx, source);
    await setState(tx, source, "released", "moved");
  });
}

async function setState(tx: Queryable, share: Share, from: Position["state"], to: Position["state"]): Promise<void> {
  const table = share.topic.names.streamPosition;
  await execute(tx, `UPDATE ${table} SET state = $2, pending = 0 WHERE ${inShare(share)} AND state = $1`, [from, to]);
}

/** From here on, a receiver of the target waits for these partitions, where it would have read them from the start. */
async function reserve(tx: Queryable, source: Share, target: Share, before: Position[]): Promise<void> {
  const positions = await createPositions(tx, target, "awaiting", 0);
  const where = (test: (from: Position["state"], to: Position["state"]) => boolean): Position[] =>
    positions.filter(({ state }, index) => test(before[index]!.state, state));
  const elsewhere = where((from, to) => from === "moved" && to === "awaiting");
  if (elsewhere.length > 0) throw notReceived(source, elsewhere);
  const taken = where((from, to) =>
    (from === "receiving" || from === "draining") && to !== "awaiting" && to !== "moved"
  );
  if (taken.length > 0) {
    throw invalidArgument(
      `The target, topic ${quote(target.topic.name)}, already receives ${describePartitions(taken)} of stream ` +
        quote(target.stream.name),
      "It has read them on its own, so a move would repeat messages or reorder them. Move them to a new topic, and " +
        "start its receiver afterwards.",
    );
  }
  const returning = where((from, to) => from !== "moved" && from !== "released" && to === "moved");
  await setState(tx, { ...target, partitions: returning.map(({ partition }) => partition) }, "moved", "awaiting");
}

/** Receivers hold the positions' locks while they append, so the last id that this sees is final. */
async function stopReceiving(tx: Queryable, source: Share): Promise<void> {
  const { names: n } = source.topic;
  await lockPositions(tx, source);
  await execute(
    tx,
    `UPDATE ${n.streamPosition} SET state = 'draining', last_id = $1::bigint
     WHERE ${inShare(source)} AND state = 'receiving'`,
    [await idBefore(tx, source.topic, "latest")],
  );
}

/** Resolves to the released positions, or to why there are none. At the last try, the source then receives again. */
async function releaseIfDrained(tx: Queryable, source: Share, isLast: boolean): Promise<Position[] | PgTopicError> {
  const { id, name, names: n } = source.topic;
  const positions = await lockPositions(tx, source);
  if (positions.length < source.partitions.length || positions.some(({ state }) => state === "receiving")) {
    throw new PgTopicError("STREAM_NOT_DRAINED", `Another call has ended the move from topic ${quote(name)}`, {
      hint: "Run the move again, once.",
    });
  }
  const lastId = Math.max(0, ...positions.map((row) => row.state === "draining" ? row.lastId! : 0));
  const behind = await selectLog<{ name: string }>(
    tx,
    source.topic,
    `SELECT g.name FROM ${n.consumerGroup} g JOIN ${n.cursor} c ON c.group_id = g.id
     WHERE g.topic_id = ${id} AND (${readUpTo("c")} < $1::bigint OR lower(${
      leasedIds(n, "c")
    }) <= $1::bigint OR EXISTS (
       SELECT FROM ${n.delivery} d WHERE d.group_id = g.id AND d.message_id <= $1::bigint AND (d.state <> 'dead' OR d.held))
       OR EXISTS (SELECT FROM ${groupLog(n)} m
         WHERE m.deliver_at >= c.next_due_at AND m.id <= $1::bigint AND is_pending))
     ORDER BY g.name`,
    [lastId],
  );
  if (behind.length === 0) {
    await setState(tx, source, "draining", "released");
    return positions.filter(({ state }) => state !== "moved");
  }
  if (isLast) await setState(tx, source, "draining", "receiving");
  const groups = behind.map((group) => quote(group.name)).join(", ");
  return new PgTopicError(
    "STREAM_NOT_DRAINED",
    `Topic ${quote(name)} has messages up to id ${lastId} that these groups have not settled: ${groups}`,
    {
      hint: "Nothing has moved, and the topic receives as before. Run those groups' consumers, resolve dead letters " +
        "that hold a key, cancel delayed messages, or delete groups that are not in use. Then run the move again.",
    },
  );
}

function notReceived({ stream, topic }: Share, rows: { partition: number }[]): PgTopicError {
  return invalidArgument(
    `The source, topic ${quote(topic.name)}, does not receive ${describePartitions(rows)} of stream ${
      quote(stream.name)
    }`,
    "Move them from the database that does. If none does, receive them in the new one, with no move.",
  );
}
