/** Sends a topic to a stream, as an ordinary group of that topic. */
import type { Client } from "../client.ts";
import { internalsOf } from "../client-internals.ts";
import type { BatchContext } from "../consume/handler.ts";
import { describeError } from "../model/describe-error.ts";
import { PgTopicError } from "../model/errors.ts";
import { PermanentError, RetryLater } from "../model/handler-errors.ts";
import type { Message } from "../model/message.ts";
import { AnyMessage } from "../model/message-type.ts";
import { TopicHandle } from "../postgres/topic-handle.ts";
import { onAbort } from "../util/timers.ts";
import { recordBatch } from "./batches.ts";
import { apiCode, stateOf, type StreamHandle, subjectOf, unavailable } from "./config.ts";
import { encode, type Origin } from "./envelope.ts";
import { Outage } from "./outage.ts";
import { partitionOf } from "./partition.ts";
import { assertNoLoop, senderGroup } from "./positions.ts";
import { Quota } from "./quota.ts";

const MESSAGE_EXCEEDS_MAXIMUM = 10054;

/**
 * No outage may dead-letter a message, so attempts do not run out, and the first failure opens the breaker. A sender
 * that cannot reach the stream then holds no lease, and one that can takes over.
 */
const CONSUMER = {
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
      await quota.refresh().catch((error: unknown) => {
        throw unavailable(stream, error);
      });
      const failure = await publishAll(stream, quota, messages, originOf, call);
      if (!failure) return outage.onSuccess();
      // A publish that nobody answers does not say whether the stream is still there.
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

/**
 * Publishes the keys concurrently, and each key's messages one at a time: if two were in flight, the second could be
 * stored and the first refused. Fails each message that is not acknowledged, and resolves to the first cause.
 */
async function publishAll(
  stream: StreamHandle,
  quota: Quota,
  messages: Message[],
  originOf: (id: number) => Origin,
  call: BatchContext,
): Promise<PgTopicError | undefined> {
  const byKey = new Map<string | number, Message[]>();
  for (const message of messages) {
    const key = message.key ?? message.id;
    if (!byKey.get(key)?.push(message)) byKey.set(key, [message]);
  }
  let failure: PgTopicError | undefined;
  await Promise.all(Array.from(byKey, async ([key, ofKey]) => {
    const partition = typeof key === "string" ? partitionOf(key, stream.partitions) : key % stream.partitions;
    const subject = subjectOf(stream, partition);
    for (const message of ofKey) {
      if (failure || call.signal.aborted) {
        call.fail(message, failure ?? new RetryLater(0));
        continue;
      }
      const body = encode(message, originOf(message.id));
      try {
        await quota.publish(subject, body);
      } catch (error) {
        call.fail(message, tooLarge(stream, body, error) ?? (failure ??= unavailable(stream, error)));
      }
    }
  }));
  return failure;
}

function tooLarge({ connection }: StreamHandle, body: string, cause: unknown): PermanentError | undefined {
  // The client checks the server's max_payload itself, and no other argument of a publish can be invalid.
  const limit = apiCode(cause) === MESSAGE_EXCEEDS_MAXIMUM
    ? "the stream's max_msg_size"
    : (cause as Error | null)?.name === "InvalidArgumentError" &&
      `the server's max_payload of ${connection.info?.max_payload} bytes`;
  if (!limit) return undefined;
  const { length } = new TextEncoder().encode(body);
  return new PermanentError(
    `The message is too large: ${length} bytes exceed ${limit}. Raise that, and redrive the message. ` +
      `(${describeError(cause)})`,
    { cause },
  );
}
