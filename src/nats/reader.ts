/**
 * Reads one partition, or all of them, in order. The position is in the database, so the JetStream consumer is a
 * throwaway one that takes no acknowledgements, and is replaced after any doubt.
 */
import { AckPolicy, DeliverPolicy } from "@nats-io/jetstream";
import { Alarm, onAbort } from "../util/timers.ts";
import { apiCode, type StreamHandle, subjectOf } from "./config.ts";
import { type Delivery, type FetchEnd, fetchFrom, type FetchSize } from "./fetch.ts";
import { assertReaches, type End, endOf, leaderDisagrees, type Mark } from "./marks.ts";
import type { Outage } from "./outage.ts";
import { countMessages } from "./pack.ts";

/** All that the reader's partitions had in a stretch of the stream, unless the stream had already removed it. */
export interface Chunk {
  /** The stretch starts after this sequence number. */
  from: number;
  through: number;
  /** That of the message at `through`. */
  stamp: Mark["stamp"];
  messages: Delivery[];
  /** How many more messages the stream had for the reader. `take` estimates those inside the packs. */
  pending: number;
}

/** What each of a receiver's readers may buffer, and fetch at once. */
export interface Budget extends FetchSize {
  /** A message that is larger than `bytes` is fetched and stored in a turn of its own. This ends with the last turn. */
  turns: Promise<unknown>;
}

interface Consumer {
  name: string;
  delivered: number;
}

/** The account or the stream allows no consumer for each partition. */
export class TooManyReaders extends Error {}

const CONSUMERS_LIMIT = 10026;
const ABANDONED_NS = 30e9;

export class Reader {
  readonly partition: number | "*";
  readonly #stream: StreamHandle;
  readonly #budget: Budget;
  readonly #onProgress: () => void;
  readonly #taken = new Alarm();
  #chunk: Chunk;
  #takenTo: Mark;
  #bytes = 0;
  /** The mean number of messages in the packs that were last taken. */
  #perPack = 1;
  /** How many bytes to ask for. A server cuts off a connection that it has too much for, so it shrinks at a failure. */
  #fetchBytes: number;

  constructor(stream: StreamHandle, partition: number | "*", after: Mark, budget: Budget, onProgress: () => void) {
    this.partition = partition;
    this.#stream = stream;
    this.#budget = budget;
    this.#fetchBytes = budget.bytes;
    this.#onProgress = onProgress;
    this.#takenTo = after;
    this.#chunk = { from: after.sequence, through: after.sequence, stamp: after.stamp, messages: [], pending: 0 };
  }

  /** What has been read and not yet taken, up to the pack that brings its `count` of messages to `enough`. */
  take(enough: number): Chunk & { count: number } {
    const read = this.#chunk;
    let [packs, count] = [0, 0];
    while (packs < read.messages.length && count < enough) count += countMessages(read.messages[packs++]!.data);
    const rest = read.messages.splice(packs);
    const { sequence: through, stamp } = rest.length === 0
      ? { sequence: read.through, stamp: read.stamp }
      : read.messages.at(-1) ?? this.#takenTo;
    this.#takenTo = { sequence: through, stamp };
    this.#chunk = { ...read, from: through, messages: rest };
    for (const { data } of read.messages) this.#bytes -= data.length;
    if (packs > 0) this.#perPack = count / packs;
    this.#taken.ring();
    if (rest.length > 0) this.#onProgress();
    return { ...read, through, stamp, count, pending: Math.round((rest.length + read.pending) * this.#perPack) };
  }

  /** Runs until it is stopped, or rejects with an error that is final. */
  async run(outage: Outage, stop: AbortSignal): Promise<void> {
    const forget = onAbort(stop, this.#taken.ring);
    try {
      while (!stop.aborted) {
        await this.#follow(outage, stop).catch((error: unknown) => {
          if (apiCode(error) === CONSUMERS_LIMIT && this.partition !== "*") throw new TooManyReaders();
          return outage.pause(error, stop);
        });
      }
    } finally {
      forget();
    }
  }

  async #follow(outage: Outage, stop: AbortSignal): Promise<void> {
    const stream = this.#stream;
    const { name, config } = await stream.manager.consumers.add(stream.name, {
      name: `pgtopic-${crypto.randomUUID()}`,
      filter_subject: subjectOf(stream, this.partition),
      deliver_policy: DeliverPolicy.StartSequence,
      opt_start_seq: this.#chunk.through + 1,
      ack_policy: AckPolicy.None,
      inactive_threshold: ABANDONED_NS,
      num_replicas: 1,
      mem_storage: true,
    });
    const consumer = { name, delivered: 0 };
    // The server puts its max_request_batch there.
    const messages = Math.min(this.#budget.messages, config.max_batch || Infinity);
    try {
      // After the consumer exists, this shows that it reads the right stream.
      let end = await endOf(stream);
      await assertReaches(stream, { sequence: this.#chunk.through, stamp: this.#chunk.stamp }, end);
      while (!stop.aborted) {
        const before = consumer.delivered;
        const outcome = await this.#fetch(consumer, { messages, bytes: this.#fetchBytes }, stop);
        const count = consumer.delivered - before;
        if (outcome === "dry") end = await this.#passOthers(end, count);
        if (outcome === "overflow" && count === 0) await this.#fetchLarge(consumer, stop);
        outage.onSuccess();
      }
    } finally {
      // If this fails, the server removes it once it has been inactive.
      stream.manager.consumers.delete(stream.name, name).catch(() => {});
    }
  }

  /** Resolves once there is room for another fetch. */
  async #fetch(consumer: Consumer, size: FetchSize, stop: AbortSignal): Promise<FetchEnd> {
    const { messages, bytes } = this.#budget;
    try {
      const outcome = await fetchFrom(this.#stream, consumer.name, size, stop, (each) => this.#add(consumer, each));
      this.#fetchBytes = Math.min(bytes, Math.ceil(1.25 * this.#fetchBytes));
      while (!stop.aborted && (this.#chunk.messages.length >= messages || this.#bytes >= bytes)) {
        await this.#taken.wait();
      }
      return outcome;
    } catch (error) {
      this.#fetchBytes = Math.ceil(this.#fetchBytes / 4);
      throw error;
    }
  }

  async #fetchLarge(consumer: Consumer, stop: AbortSignal): Promise<void> {
    const turn = this.#budget.turns.then(async () => {
      if (!stop.aborted) await this.#fetch(consumer, { messages: 1, bytes: 0 }, stop);
    });
    this.#budget.turns = turn.catch(() => {});
    await turn;
  }

  async #add(consumer: Consumer, delivery: Delivery): Promise<void> {
    const { number, sequence, stamp, pending, data } = delivery;
    if (number !== ++consumer.delivered) throw new Error("a delivery was lost on the way");
    // Any replica may serve a consumer, and one that has diverged would start at the wrong message.
    if (number === 1 && await leaderDisagrees(this.#stream, delivery)) {
      throw new Error("a replica numbers its messages differently from the leader");
    }
    // A replica that was behind starts its consumer early.
    if (sequence <= this.#chunk.through) return;
    Object.assign(this.#chunk, { through: sequence, stamp, pending }).messages.push(delivery);
    this.#bytes += data.length;
    this.#onProgress();
  }

  /**
   * After a fetch that ran dry, passes the other partitions' messages up to `end`, where the stream ended before that
   * fetch. Otherwise their expiry would look like a gap in a quiet partition. Resolves to where the stream ends now.
   */
  async #passOthers(end: End, fetched: number): Promise<End> {
    const stream = this.#stream;
    if (end.sequence <= this.#chunk.through) return await endOf(stream);
    const subject = subjectOf(stream, this.partition);
    const last = (await stream.manager.streams.getMessage(stream.name, { last_by_subj: subject }))?.seq ?? 0;
    const now = await endOf(stream);
    // A new leader may not have applied everything up to `end` when it answered.
    if (now.leader !== end.leader || now.sequence < end.sequence) return now;
    if (last <= this.#chunk.through) {
      Object.assign(this.#chunk, { through: end.sequence, stamp: end.stamp, pending: 0 });
      this.#onProgress();
    } else if (fetched === 0 && last <= end.sequence) {
      throw new Error("its consumer has stalled");
    }
    return now;
  }
}
