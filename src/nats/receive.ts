/** Stores partitions of a stream in a topic. Every process that runs it reads them all, and the first to commit wins. */
import { maxBatch } from "../model/entry.ts";
import { LIMITS } from "../model/limits.ts";
import type { Context } from "../postgres/context.ts";
import { ownTransaction } from "../postgres/retry.ts";
import { TopicHandle } from "../postgres/topic-handle.ts";
import { Alarm, onAbort, performance } from "../util/timers.ts";
import { stateOf, type StreamHandle } from "./config.ts";
import { Outage } from "./outage.ts";
import {
  assertNoLoop,
  assertSameStream,
  createPositions,
  lockPositions,
  type Position,
  type Share,
} from "./positions.ts";
import { holeProneUsage } from "./quota.ts";
import { Reader, TooManyReaders } from "./reader.ts";
import { hasHoles, type Removals, storeChunks } from "./store-chunks.ts";

/** How often an idle receiver shows that it is alive, and one that waits for a move looks at its positions. */
const HEARTBEAT_MS = 10_000;
const MOVE_POLL_MS = 250;
const BUFFERED_MESSAGES = 2000;
const MIN_READER_MESSAGES = 100;

const isActive = ({ state }: Position): boolean => state === "receiving";

export async function receive(
  context: Context,
  stream: StreamHandle,
  name: string,
  partitions: readonly number[],
  stop: AbortSignal,
): Promise<void> {
  const handle = new TopicHandle(context, name);
  const outage = new Outage(stream, context.log, { topic: name, stream: stream.name });
  let readAll = false;
  while (!stop.aborted) {
    try {
      await handle.read((topic) => runSession(context, { stream, topic, partitions }, readAll, outage, stop));
    } catch (error) {
      if (error instanceof TooManyReaders) {
        readAll = true;
        const line = "NATS allows too few consumers, so the receiver reads all partitions and keeps its own";
        context.log("warn", line, { topic: name, stream: stream.name });
      } else await outage.pause(error, stop);
    }
  }
}

/** Reads on from the stored positions, until a move or a restore has changed them. */
async function runSession(
  context: Context,
  share: Share,
  readAll: boolean,
  outage: Outage,
  stop: AbortSignal,
): Promise<void> {
  const { stream, topic } = share;
  await assertNoLoop(context, topic, stream, "receive");
  const start = Math.max(0, (await stateOf(stream)).first_seq - 1);
  const initial = await ownTransaction(context, (tx) => createPositions(tx, share, "receiving", start));
  const active = initial.filter(isActive);
  assertSameStream(share, active);
  const fields = { topic: topic.name, stream: stream.name };
  const inactive = initial.filter((position) => !isActive(position));
  if (inactive.length > 0) {
    const partitions = inactive.map(({ partition, state }) => `${partition}: ${state}`);
    context.log("warn", "Some partitions are not received, because of a move", { ...fields, partitions });
  }

  const alarm = new Alarm();
  const ended = new AbortController();
  const forget = onAbort(stop, () => ended.abort());
  onAbort(ended.signal, alarm.ring);
  const readers = createReaders(stream, active, readAll, alarm.ring);
  let fatal: { error: unknown } | undefined;
  for (const reader of readers) {
    const own = new Outage(stream, context.log, { ...fields, partition: reader.partition });
    // Not awaited: a reader writes nothing, and may be waiting for a server that is gone.
    reader.run(own, ended.signal).catch((error: unknown) => {
      fatal ??= { error };
      ended.abort();
    });
  }
  const idleMs = inactive.some(({ state }) => state !== "moved") ? MOVE_POLL_MS : HEARTBEAT_MS;
  try {
    for (let storedAt = performance.now();; storedAt = performance.now()) {
      await alarm.wait(storedAt + idleMs - performance.now());
      if (ended.signal.aborted || !await storeNext(context, share, initial, readers, outage, ended.signal)) break;
      outage.onSuccess();
    }
  } finally {
    forget();
    ended.abort();
  }
  if (fatal) throw fatal.error;
}

/** Before NATS 2.10 a consumer has one filter: one partition, or all. Reading all also shows exactly what is missing. */
function createReaders(stream: StreamHandle, active: Position[], readAll: boolean, onProgress: () => void): Reader[] {
  const filters: [number | "*", Position][] = active.length >= (readAll ? 1 : stream.partitions)
    ? [["*", active.reduce((least, each) => each.sequence < least.sequence ? each : least)]]
    : active.map((position) => [position.partition, position]);
  const budget = {
    messages: Math.max(MIN_READER_MESSAGES, Math.floor(BUFFERED_MESSAGES / filters.length)),
    bytes: Math.floor(LIMITS.claimBytes / filters.length),
    turns: Promise.resolve(),
  };
  return filters.map(([partition, after]) => new Reader(stream, partition, after, budget, onProgress));
}

/** Resolves to false, with nothing stored, if the readers no longer fit the positions. */
async function storeNext(
  context: Context,
  share: Share,
  initial: Position[],
  readers: Reader[],
  outage: Outage,
  stop: AbortSignal,
): Promise<boolean> {
  // One transaction has room for only so many messages, so the readers take turns to come first.
  readers.push(...readers.splice(0, 1));
  let room = Math.min(LIMITS.batchMessages, maxBatch(share.topic));
  const chunks = readers.map((reader) => {
    const chunk = reader.take(room);
    room -= chunk.count;
    return chunk;
  });
  let removals: Removals | undefined;
  while (!removals && chunks.some(hasHoles)) {
    if (stop.aborted) return false;
    try {
      removals = await removalsOf(share.stream);
    } catch (error) {
      await outage.pause(error, stop);
    }
  }
  const outcome = await ownTransaction(context, async (tx) => {
    const positions = await lockPositions(tx, share);
    const changed = ({ state, streamId }: Position, index: number): boolean =>
      state !== positions[index]?.state || streamId !== positions[index].streamId;
    if (initial.some(changed)) return "stale";
    const parts = readers.map((reader, index) => ({
      chunk: chunks[index]!,
      positions: positions.filter(isActive).filter(({ partition }) =>
        reader.partition === "*" || reader.partition === partition
      ),
    }));
    if (parts.some(({ chunk, positions }) => positions.some(({ sequence }) => sequence < chunk.from))) return "stale";
    return await storeChunks(context, tx, share, parts, removals);
  });
  if (outcome instanceof Error) throw outcome;
  return outcome !== "stale";
}

async function removalsOf(stream: StreamHandle): Promise<Removals> {
  const { first_seq: first, num_deleted: holes } = await stateOf(stream);
  if (!holes || (!stream.evicts && await holeProneUsage(stream))) return { first, deleted: [] };
  const { first_seq, deleted = [] } = await stateOf(stream, true);
  return { first: first_seq, deleted };
}
