/** Turns what a handler threw into a failure to settle, and tells the application of it. */
import { describeError, describeStack } from "../model/describe-error.ts";
import { PermanentError, RetryLater } from "../model/handler-errors.ts";
import type { Failure, FailureReport } from "../model/lease.ts";
import type { Message } from "../model/message.ts";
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
}

export function toFailure(id: number, thrown: unknown): Failure {
  const error = describeError(thrown);
  if (thrown instanceof RetryLater) {
    return { id, error, stack: describeStack(thrown.cause), retryAfterMs: thrown.afterMs };
  }
  return { id, error, stack: describeStack(thrown), permanent: thrown instanceof PermanentError };
}

/**
 * Calls `onError` for each delivery that used an attempt, or logs why it failed. `counts` is false for one that the
 * store will release instead.
 */
export function reportFailures(
  member: Member,
  deliveries: readonly FailedDelivery[],
  counts: (message: Message) => boolean = () => true,
): void {
  const { onError } = member.settings;
  // A batch handler's error may quote any of its messages.
  const loggable = (text: string): string =>
    redact(text, deliveries.map(({ message }) => message.payload)).slice(0, LOGGED_ERROR_CHARS);

  for (const { message, error, failure, willRetry } of deliveries) {
    if (failure.retryAfterMs !== undefined || !counts(message)) continue;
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
