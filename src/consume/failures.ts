/** Turns what a handler threw into a failure to settle, and tells the application of it. */
import { describeError, describeStack } from "../model/describe-error.ts";
import { PgTopicError } from "../model/errors.ts";
import { PermanentError, RetryLater } from "../model/handler-errors.ts";
import type { Failure, FailureReport } from "../model/lease.ts";
import type { Message } from "../model/message.ts";
import { formatDuration } from "../util/duration.ts";
import { logBounded } from "./failure-log.ts";
import { logFields, type Member } from "./member.ts";
import { redact } from "./redact.ts";

const LOGGED_ERROR_CHARS = 500;

/** A delivery that did not succeed in this process. */
export interface FailedDelivery {
  message: Message;
  /** As it was thrown. */
  error: unknown;
  failure: Failure;
  willRetry: boolean;
  /** False behind a blocked key, where the store releases the message instead. */
  counts: boolean;
}

/** A schema's verdict on the message being delivered. A retry would get the same, so it is dead at once. */
export class InvalidPayload extends PgTopicError {}

export function timedOut(what: "handler" | "schema", ms: number): PgTopicError {
  return new PgTopicError("HANDLER_TIMEOUT", `The ${what} timed out after ${formatDuration(ms)}`, {
    hint: "Pass context.signal to what the handler waits for, or raise the consumer's timeout.",
  });
}

export function toFailure(id: number, thrown: unknown): Failure {
  if (thrown instanceof InvalidPayload) return { id, error: describeError(thrown.message), permanent: true };
  const error = describeError(thrown);
  if (thrown instanceof RetryLater) {
    return { id, error, stack: describeStack(thrown.cause), retryAfterMs: thrown.afterMs };
  }
  return { id, error, stack: describeStack(thrown), permanent: thrown instanceof PermanentError };
}

/** Calls `onError` for each delivery that used an attempt, or logs why it failed. */
export function reportFailures(member: Member, deliveries: readonly FailedDelivery[]): void {
  const { onError } = member.settings;
  // A batch handler's error may quote any of its messages.
  const loggable = (text: string): string =>
    redact(text, deliveries.map(({ message }) => message.payload)).slice(0, LOGGED_ERROR_CHARS);

  for (const { message, error, failure, willRetry, counts } of deliveries) {
    if (failure.retryAfterMs !== undefined || !counts) continue;
    const { id, attempt } = message;
    if (!onError) {
      logBounded(member, "warn", "A handler failed", failure.error, () => {
        return { id, attempt, willRetry, error: loggable(failure.error) };
      });
      continue;
    }
    // In a microtask: it may stop the consumer, whose caller here is half-way through a settle.
    Promise.resolve().then(() => onError(error, { ...logFields(member), message, willRetry })).catch((thrown) => {
      const text = describeError(thrown);
      logBounded(member, "error", "onError threw", text, () => ({ id, error: loggable(text) }));
    });
  }
}

/** Logs one line for each version and outcome in the reply to a claim or a settle, and returns the reply. */
export function logFailures<Reply extends { failures: FailureReport[] }>(member: Member, reply: Reply): Reply {
  for (const { version, outcome, ids } of reply.failures) {
    const fields = { version, count: ids.length, ids: ids.slice(0, 10) };
    if (outcome === "dead") {
      logBounded(member, "warn", "Messages are dead; deadLetters.list has their errors", `${ids[0]}`, () => fields);
    } else {
      member.log("info", "Messages failed, and will be retried", { ...logFields(member), ...fields });
    }
  }
  return reply;
}
