/** A topic's position in each partition that it receives. */
import type { Queryable } from "../model/database.ts";
import { invalidArgument, PgTopicError } from "../model/errors.ts";
import type { Context } from "../postgres/context.ts";
import { topicNotFound } from "../postgres/lookup.ts";
import { roundTrip } from "../postgres/retry.ts";
import { execute, select } from "../postgres/sql.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { quote } from "../util/text.ts";
import type { StreamHandle } from "./config.ts";
import type { Mark } from "./marks.ts";
import { describePartitions } from "./partition.ts";

export interface Position extends Mark {
  partition: number;
  streamId: string;
  state: "receiving" | "draining" | "released" | "moved" | "awaiting";
  lastId: number | null;
  /** What `Duplicates` remembers. */
  senders: string;
}

/** Some partitions of a stream, in one topic. */
export interface Share {
  readonly stream: StreamHandle;
  readonly topic: ResolvedTopic;
  /** Sorted. */
  readonly partitions: readonly number[];
}

export function senderGroup(stream: StreamHandle): string {
  return `nats:${stream.name}`;
}

/** A condition on the table of positions. A stream's name needs no escaping. */
export function inShare({ stream, topic, partitions }: Share): string {
  return `topic_id = ${topic.id} AND stream = '${stream.name}' AND partition = ANY ('{${partitions.join()}}')`;
}

/** Whatever changes a position takes this lock first, so each message is stored by one process. */
export function lockPositions(tx: Queryable, share: Share): Promise<Position[]> {
  return select<Position>(
    tx,
    `SELECT partition, stream_id AS "streamId", sequence, stamp, state, last_id AS "lastId", senders::text
     FROM ${share.topic.names.streamPosition} WHERE ${inShare(share)} ORDER BY partition FOR UPDATE`,
  );
}

/** Gives each partition that has none a position, and then locks them all. */
export async function createPositions(
  tx: Queryable,
  share: Share,
  state: Position["state"],
  sequence: number,
): Promise<Position[]> {
  const { stream, topic: { id, name, names: n }, partitions } = share;
  await execute(
    tx,
    `INSERT INTO ${n.streamPosition} (topic_id, stream, partition, stream_id, sequence, state, updated_at)
     SELECT id, $1, partition, $2::uuid, $3::bigint, $4, ${n.now} FROM ${n.topic}, unnest($5::integer[]) partition
     WHERE id = ${id} AND NOT destroying ORDER BY partition ON CONFLICT DO NOTHING`,
    [stream.name, stream.id, sequence, state, partitions],
  );
  const positions = await lockPositions(tx, share);
  if (positions.length < partitions.length) throw topicNotFound(name);
  return positions;
}

/** Only forward, so that it can store nothing twice. A position in an earlier stream of this name counts as 0. */
export async function skipThrough(tx: Queryable, share: Share, through: number): Promise<number[]> {
  await lockPositions(tx, share);
  const moved = await select<{ partition: number }>(
    tx,
    `UPDATE ${share.topic.names.streamPosition} SET sequence = $1::bigint, stamp = NULL, stream_id = $2::uuid
     WHERE ${inShare(share)} AND state = 'receiving' AND (sequence < $1::bigint OR stream_id <> $2::uuid)
     RETURNING partition`,
    [through, share.stream.id],
  );
  return moved.map(({ partition }) => partition).sort((a, b) => a - b);
}

/** `through` is how far a skip has to go. */
export function gap({ stream, topic }: Share, rows: Position[], problem: string, through: number): PgTopicError {
  return new PgTopicError(
    "STREAM_GAP",
    `Topic ${quote(topic.name)} may have missed messages of stream ${quote(stream.name)}, ` +
      `${describePartitions(rows)}: ${problem}`,
    {
      hint: `Nothing was skipped. To go on without them, call stream.skip with through: ${through}, or run ` +
        `\`pgtopic stream skip\` with --through ${through}. A seek of a sender's group sends its messages again.`,
      details: { through },
    },
  );
}

export function assertSameStream(share: Share, positions: Position[]): void {
  const others = positions.filter(({ streamId }) => streamId !== share.stream.id);
  if (others.length > 0) throw gap(share, others, "the stream was deleted and created again", 0);
}

/** A topic that received what it sends would send it again, for ever. */
export async function assertNoLoop(
  context: Context,
  { id, name, names: n }: ResolvedTopic,
  stream: StreamHandle,
  side: "send" | "receive",
): Promise<void> {
  const sql = side === "send"
    ? `SELECT FROM ${n.streamPosition} WHERE topic_id = ${id} AND stream = $1 AND state <> 'moved' LIMIT 1`
    : `SELECT FROM ${n.consumerGroup} WHERE topic_id = ${id} AND name = $1`;
  const other = side === "send" ? stream.name : senderGroup(stream);
  if ((await roundTrip(context, (db) => select(db, sql, [other]))).length === 0) return;
  throw invalidArgument(
    `Topic ${quote(name)} cannot both send to stream ${quote(stream.name)} and receive from it`,
    `Messages would go round for ever. Receive into another topic, or delete the group ${quote(senderGroup(stream))}.`,
  );
}
