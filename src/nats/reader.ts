/**
 * Reads one partition, or all of them, in order. The position is in the database, so the JetStream consumer is a
 * throwaway one that takes no acknowledgements, and is replaced after any doubt.
 */
import { AckPolicy, type Consumer, DeliverPolicy, type JsMsg } from "@nats-io/jetstream";
import { Alarm, onAbort, withTimeout } from "../util/timers.ts";
import { type StreamHandle, subjectOf } from "./config.ts";
import { assertReaches, type End, endOf, leaderDisagrees, type Mark } from "./marks.ts";
import type { Outage } from "./outage.ts";

/** All that the reader's partitions had in a stretch of the stream, unless the stream had already removed it. */
export interface Chunk {
  /** The stretch starts after this sequence number. */
  from: number;
  through: number;
  /** That of the message at `through`. */
  stamp: Mark["stamp"];
  messages: JsMsg[];
  /** How many more messages the stream had for the reader. */
  pending: number;
}

/** What a reader may buffer. */
export interface Budget {
  messages: number;
  bytes: number;
}

/** The client gives up on a consumer that is silent for about this long. */
const FETCH_MS = 2000;
/** The client's own check for silence stops while it reconnects. */
const FETCH_LIMIT_MS = 6000;
const ABANDONED_NS = 30e9;

export class Reader {
  readonly partition: number | "*";
  readonly #stream: StreamHandle;
  readonly #budget: Budget;
  readonly #onProgress: () => void;
  readonly #taken = new Alarm();
  #chunk: Chunk;
  #bytes = 0;
  /** How many messages to ask for. It follows their size. */
  #fetchSize = 16;

  constructor(stream: StreamHandle, partition: number | "*", after: Mark, budget: Budget, onProgress: () => void) {
    this.partition = partition;
    this.#stream = stream;
    this.#budget = budget;
    this.#onProgress = onProgress;
    this.#chunk = { from: after.sequence, through: after.sequence, stamp: after.stamp, messages: [], pending: 0 };
  }

  /** What has been read since the last call. */
  take(): Chunk {
    const chunk = this.#chunk;
    this.#chunk = { ...chunk, from: chunk.through, messages: [] };
    this.#bytes = 0;
    this.#taken.ring();
    return chunk;
  }

  /** Runs until it is stopped, or rejects with an error that is final. */
  async run(outage: Outage, stop: AbortSignal): Promise<void> {
    const forget = onAbort(stop, this.#taken.ring);
    try {
      while (!stop.aborted) await this.#follow(outage, stop).catch((error: unknown) => outage.pause(error, stop));
    } finally {
      forget();
    }
  }

  async #follow(outage: Outage, stop: AbortSignal): Promise<void> {
    const stream = this.#stream;
    const info = await stream.manager.consumers.add(stream.name, {
      name: `pgtopic-${crypto.randomUUID()}`,
      filter_subject: subjectOf(stream, this.partition),
      deliver_policy: DeliverPolicy.StartSequence,
      opt_start_seq: this.#chunk.through + 1,
      ack_policy: AckPolicy.None,
      inactive_threshold: ABANDONED_NS,
      num_replicas: 1,
      mem_storage: true,
    });
    const consumer = stream.js.consumers.getConsumerFromInfo(info);
    try {
      // After the consumer exists, this shows that it reads the right stream.
      let end = await endOf(stream);
      await assertReaches(stream, { sequence: this.#chunk.through, stamp: this.#chunk.stamp }, end);
      let delivered = 0;
      while (!stop.aborted) {
        if (this.#chunk.messages.length >= this.#budget.messages || this.#bytes >= this.#budget.bytes) {
          await this.#taken.wait();
          continue;
        }
        const asked = this.#fetchSize;
        const count = await withTimeout(stop, FETCH_LIMIT_MS, (ended) => this.#fetch(consumer, delivered, ended));
        delivered += count;
        if (count < asked && !stop.aborted) end = await this.#passOthers(end, count);
        outage.onSuccess();
      }
    } finally {
      // If this fails, the server removes it once it has been inactive.
      consumer.delete().catch(() => {});
    }
  }

  async #fetch(consumer: Consumer, delivered: number, ended: AbortSignal): Promise<number> {
    const messages = await consumer.fetch({ max_messages: this.#fetchSize, expires: FETCH_MS });
    const forget = onAbort(ended, () => messages.stop(new Error("its consumer does not answer")));
    let count = 0;
    let bytes = 0;
    try {
      for await (const message of messages) {
        const { deliverySequence, streamSequence, timestampNanos, pending } = message.info;
        if (deliverySequence !== delivered + ++count) throw new Error("a delivery was lost on the way");
        const stamp = Math.floor(timestampNanos / 1000);
        // Any replica may serve a consumer, and one that has diverged would start at the wrong message.
        if (deliverySequence === 1 && await leaderDisagrees(this.#stream, { sequence: streamSequence, stamp })) {
          throw new Error("a replica numbers its messages differently from the leader");
        }
        bytes += message.data.length;
        const chunk = this.#chunk;
        // A replica that was behind starts its consumer early.
        if (streamSequence <= chunk.through) continue;
        chunk.messages.push(message);
        chunk.through = streamSequence;
        chunk.stamp = stamp;
        chunk.pending = pending;
        this.#bytes += message.data.length;
        this.#onProgress();
        if (this.#bytes > 4 * this.#budget.bytes && count < this.#fetchSize) {
          throw new Error("its messages have grown, and fewer will be fetched at a time");
        }
      }
    } finally {
      forget();
      messages.stop();
      const fit = Math.floor(this.#budget.bytes * count / (bytes + 1));
      if (count > 0) this.#fetchSize = Math.max(1, Math.min(fit, 4 * this.#fetchSize, this.#budget.messages));
    }
    return count;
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
