/** Sends a topic to a stream, as an ordinary group of that topic. */
import type { Client } from "../client.ts";
import { internalsOf } from "../client-internals.ts";
import type { BatchContext } from "../consume/handler.ts";
import { PgTopicError } from "../model/errors.ts";
import { RetryLater } from "../model/handler-errors.ts";
import type { Message } from "../model/message.ts";
import { AnyMessage } from "../model/message-type.ts";
import { TopicHandle } from "../postgres/topic-handle.ts";
import { onAbort } from "../util/timers.ts";
import { recordBatch } from "./batches.ts";
import { stateOf, type StreamHandle } from "./config.ts";
import { Outage } from "./outage.ts";
import { assertNoLoop, senderGroup } from "./positions.ts";
import { publishAll } from "./publish.ts";
import { Quota } from "./quota.ts";

/**
 * No outage may dead-letter a message, so attempts do not run out, and the first failure opens the breaker. A sender
 * that cannot reach the stream then holds no lease, and one that can takes over.
 */
const CONSUMER = {
  batchSize: 5000,
  concurrency: 2,
  lease: "10s",
  retry: { attempts: 1_000_000_000, backoff: "100ms", maxBackoff: "2s" },
  breaker: { failures: 1, probeEvery: "500ms" },
  tombstones: true,
} as const;

export async function send(stream: StreamHandle, client: Client, name: string, signal: AbortSignal): Promise<void> {
  const { context } = internalsOf(client);
  const topic = new TopicHandle(context, name);
  const group = senderGroup(stream);
  const fields = { topic: name, stream: stream.name };
  const outage = new Outage(stream, context.log, fields);
  const quota = new Quota(stream);
  const stop = new AbortController();
  let fatal: { error: unknown } | undefined;

  function onFailure(error: unknown): void {
    try {
      outage.onFailure(error);
    } catch (error) {
      fatal ??= { error };
      stop.abort();
    }
  }

  async function batch(messages: Message[], call: BatchContext): Promise<void> {
    const ids = messages.map((message) => message.id);
    try {
      const originOf = await topic.read((resolved) => recordBatch(context, resolved, group, ids));
      if (!originOf) throw new RetryLater(0);
      const failure = await publishAll(stream, quota, messages, originOf, call);
      if (!failure) return outage.onSuccess();
      // A request that nobody answers does not say whether the stream is still there.
      onFailure(await stateOf(stream).then(() => failure, (error: unknown) => error));
    } catch (error) {
      if (error instanceof PgTopicError) onFailure(error);
      throw error;
    }
  }

  if (stream.evicts) {
    context.log("warn", "The stream drops old messages when it is full; set it to discard new", fields);
  }
  const forget = onAbort(signal, () => stop.abort());
  try {
    for (let checked = false; !checked && !stop.signal.aborted;) {
      await topic.read((resolved) => assertNoLoop(context, resolved, stream, "send"))
        .then(() => checked = true, (error: unknown) => outage.pause(error, stop.signal));
    }
    if (stop.signal.aborted) return;
    // The outage is logged once, and the consumer itself logs dead letters.
    const onError = context.onError ?? ((): void => {});
    await client.consumer(name, AnyMessage, { ...CONSUMER, group, onError }).consume({ batch }, {
      signal: stop.signal,
    });
  } finally {
    forget();
  }
  if (fatal) throw fatal.error;
}
