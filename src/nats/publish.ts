/** Publishes one lease of a sender. */
import type { BatchContext } from "../consume/handler.ts";
import { describeError } from "../model/describe-error.ts";
import type { PgTopicError } from "../model/errors.ts";
import { PermanentError, RetryLater } from "../model/handler-errors.ts";
import type { Message } from "../model/message.ts";
import { apiCode, type StreamHandle, subjectOf, unavailable } from "./config.ts";
import type { Origin } from "./envelope.ts";
import { pack } from "./pack.ts";
import { partitionOf } from "./partition.ts";
import { NoRoom, type Quota } from "./quota.ts";

const MESSAGE_EXCEEDS_MAXIMUM = 10054;
/** A receiver of up to 64 partitions has this much room for each. */
const PACK_LENGTH = 128 * 1024;

/**
 * Publishes the partitions concurrently, and each one's packs one at a time: if two were in flight, the second could be
 * stored and the first refused. Fails each message that is not acknowledged, and resolves to the first cause.
 */
export async function publishAll(
  stream: StreamHandle,
  quota: Quota,
  messages: Message[],
  originOf: (id: number) => Origin,
  call: BatchContext,
): Promise<PgTopicError | undefined> {
  const byPartition = new Map<number, Message[]>();
  for (const message of messages) {
    const { key, id } = message;
    const partition = key === null ? id % stream.partitions : partitionOf(key, stream.partitions);
    if (!byPartition.get(partition)?.push(message)) byPartition.set(partition, [message]);
  }
  let failure = await quota.refresh().then(() => undefined, (error: unknown) => unavailable(stream, error));
  await Promise.all(Array.from(byPartition, async ([partition, own]) => {
    let maxLength = Math.min(PACK_LENGTH, stream.maxMessageBytes);
    let next = 0;
    while (next < own.length && !failure && !call.signal.aborted) {
      const { body, count } = pack(own, next, originOf, maxLength);
      try {
        await quota.publish(subjectOf(stream, partition), body);
        next += count;
      } catch (error) {
        const limit = exceededLimit(stream, error);
        // Fewer messages may fit, whichever limit has refused these.
        if (count > 1 && (limit || error instanceof NoRoom || apiCode(error))) maxLength = body.length / 2;
        else if (limit) call.fail(own[next++]!, tooLarge(body, limit, error));
        else failure ??= unavailable(stream, error);
      }
    }
    for (const message of own.slice(next)) call.fail(message, failure ?? new RetryLater(0));
  }));
  return failure;
}

function exceededLimit({ connection }: StreamHandle, error: unknown): string | undefined {
  if (apiCode(error) === MESSAGE_EXCEEDS_MAXIMUM) return "the stream's max_msg_size";
  // The client checks the server's max_payload itself, and no other argument of a publish can be invalid.
  if ((error as Error | null)?.name !== "InvalidArgumentError") return undefined;
  return `the server's max_payload of ${connection.info?.max_payload} bytes`;
}

function tooLarge(body: string, limit: string, cause: unknown): PermanentError {
  const { length } = new TextEncoder().encode(body);
  return new PermanentError(
    `The message is too large: ${length} bytes exceed ${limit}. Raise that, and redrive the message. ` +
      `(${describeError(cause)})`,
    { cause },
  );
}
