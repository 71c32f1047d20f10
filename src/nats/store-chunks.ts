/** Stores what a receiver has read, and its new positions, in one transaction. */
import type { Queryable } from "../model/database.ts";
import { describeError } from "../model/describe-error.ts";
import { assertFits, type Entry } from "../model/entry.ts";
import { PgTopicError } from "../model/errors.ts";
import type { Context } from "../postgres/context.ts";
import { execute } from "../postgres/sql.ts";
import { quote } from "../util/text.ts";
import { appendAll } from "./append-all.ts";
import { subjectOf } from "./config.ts";
import { Duplicates } from "./duplicates.ts";
import { decode } from "./envelope.ts";
import type { Delivery } from "./fetch.ts";
import type { Mark } from "./marks.ts";
import { unpack } from "./pack.ts";
import { gap, type Position, type Share } from "./positions.ts";
import type { Chunk } from "./reader.ts";

/** A reader's chunk, and the locked positions of its partitions. */
export interface Part {
  chunk: Chunk;
  positions: Position[];
}

/** What the stream had taken and no longer has: all before `first`, and some after it. */
export interface Removals {
  first: number;
  deleted: number[];
}

interface Outcome {
  changes: (Mark & { partition: number; pending: number; senders: string | undefined })[];
  invalid: PgTopicError | undefined;
}

const decoder = new TextDecoder();

/** Whether the chunk lacks some of its stretch's sequence numbers. Other partitions have them, or they were removed. */
export function hasHoles({ from, through, messages }: Chunk): boolean {
  return messages.length < through - from;
}

/**
 * `removals` must have been read after the chunks, if any has holes. Another process may have stored any part of a chunk,
 * so only what lies beyond a position counts. At an invalid message it stops, and resolves to that error.
 */
export async function storeChunks(
  context: Context,
  tx: Queryable,
  share: Share,
  parts: Part[],
  removals: Removals | undefined,
): Promise<PgTopicError | undefined> {
  const outcome: Outcome = { changes: [], invalid: undefined };
  const { stream, topic } = share;
  await appendAll(context, tx, topic, newEntries(share, parts, removals, outcome));
  await execute(
    tx,
    `UPDATE ${topic.names.streamPosition} p SET sequence = c.sequence, stamp = c.stamp, pending = c.pending,
       senders = coalesce(c.senders::json, p.senders), updated_at = ${topic.names.now}
     FROM json_to_recordset($2::json) c (partition integer, sequence bigint, stamp bigint, pending bigint, senders text)
     WHERE topic_id = ${topic.id} AND stream = $1 AND p.partition = c.partition`,
    [stream.name, JSON.stringify(outcome.changes)],
  );
  return outcome.invalid;
}

/** Decodes as it is iterated. `outcome` is complete at its end. */
function* newEntries(share: Share, parts: Part[], removals: Removals | undefined, outcome: Outcome): Iterable<Entry> {
  for (const { chunk, positions } of parts) {
    if (hasHoles(chunk)) assertNothingRemoved(share, chunk, positions, removals!);
    const bySubject = new Map(positions.map((position) => [subjectOf(share.stream, position.partition), position]));
    const duplicates = new Map<Position, Duplicates>();
    let { through, stamp } = chunk;
    for (const message of chunk.messages) {
      const position = bySubject.get(message.subject);
      if (!position || message.sequence <= position.sequence) continue;
      if (!duplicates.has(position)) duplicates.set(position, new Duplicates(position.senders));
      const entries: Entry[] = [];
      const failure = open(share, message, duplicates.get(position)!, entries);
      yield* entries;
      if (!failure) continue;
      outcome.invalid ??= cannotStore(share, message, failure.cause);
      through = message.sequence - 1;
      stamp = null;
      break;
    }
    for (const position of positions) {
      if (position.sequence > through) continue;
      // A reader of all the partitions knows only their total.
      const pending = position === positions[0] ? chunk.pending : 0;
      const senders = duplicates.get(position)?.toString();
      outcome.changes.push({ partition: position.partition, sequence: through, stamp, pending, senders });
    }
  }
}

/** The stream does not say which partition a removed message was in, so any that was not read may have been ours. */
function assertNothingRemoved(share: Share, chunk: Chunk, positions: Position[], { first, deleted }: Removals): void {
  const read = new Set(chunk.messages.map((message) => message.sequence));
  let removed = Math.min(first - 1, chunk.through);
  while (read.has(removed)) removed--;
  for (const each of deleted) {
    if (each > removed && each <= chunk.through && !read.has(each)) removed = each;
  }
  const behind = positions.filter(({ sequence }) => sequence < removed);
  if (behind.length === 0) return;
  const at = Math.min(...behind.map(({ sequence }) => sequence));
  const through = Math.max(removed, first - 1);
  throw gap(share, behind, `it had reached message ${at}, and the stream has removed some up to ${through}`, through);
}

/**
 * Adds the new messages of a delivery to `entries`, and returns the first failure. A pack's valid messages are added even
 * then, so that a skip loses only the others. If it is read again, they are duplicates.
 */
function open(
  { topic }: Share,
  { data }: Delivery,
  seen: Duplicates,
  entries: Entry[],
): { cause: unknown } | undefined {
  let failure: { cause: unknown } | undefined;
  try {
    for (const { envelope, origin } of unpack(decoder.decode(data))) {
      try {
        const entry = decode(envelope);
        assertFits(topic, [entry]);
        if (!origin || seen.admit(origin)) entries.push(entry);
      } catch (cause) {
        failure ??= { cause };
      }
    }
  } catch (cause) {
    return { cause };
  }
  return failure;
}

function cannotStore({ stream }: Share, { sequence: seq, subject }: Delivery, cause: unknown): PgTopicError {
  const problem = cause instanceof Error ? cause.message : describeError(cause);
  return new PgTopicError(
    "INVALID_PAYLOAD",
    `Message ${seq} of stream ${quote(stream.name)}, on ${subject}, cannot be stored: ${problem}`,
    {
      hint: `To go on without it, call stream.skip with through: ${seq} and its partition, or run \`pgtopic stream ` +
        `skip\` with --through ${seq} --only ${subject.split(".").at(-1)}.`,
      details: { through: seq },
      cause,
    },
  );
}
