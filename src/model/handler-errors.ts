/** What a handler throws to choose how its message fails, and how an application hears of failures. */
import { duration } from "../util/checks.ts";
import { type Duration, parseDuration } from "../util/duration.ts";
import { brand } from "../util/kinds.ts";
import { check } from "./check.ts";
import type { Message } from "./message.ts";

/** Makes the message a dead letter at once, with no further attempt. */
export class PermanentError extends Error {
  static {
    brand(this, "PermanentError");
  }

  override readonly name: string = "PermanentError";
}

/** Redelivers the message after a delay, without using an attempt. Later messages of its key wait for it. */
export class RetryLater extends Error {
  static {
    brand(this, "RetryLater", ({ afterMs }) => Number.isSafeInteger(afterMs) && parseDuration(afterMs) !== undefined);
  }

  override readonly name: string = "RetryLater";
  readonly afterMs: number;

  constructor(after: Duration, options?: ErrorOptions) {
    const afterMs = check(duration(), after, "RetryLater delay");
    super(`asked to be retried after ${afterMs} ms`, options);
    this.afterMs = afterMs;
  }
}

export interface FailedAttempt {
  topic: string;
  group: string;
  /** If the schema refused it, its payload is as it was stored. */
  message: Message;
  /** False if the message becomes a dead letter. */
  willRetry: boolean;
}

/** It is not awaited. What it throws or rejects with is logged, and changes nothing. */
export type ErrorListener = (error: unknown, attempt: FailedAttempt) => unknown;
