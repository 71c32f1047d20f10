/** Turns the router's replies, and the lack of one, into the library's errors. */
import { type ErrorCode, PgTopicError } from "../model/errors.ts";

export interface WireError extends Pick<PgTopicError, "message" | "hint" | "details"> {
  code: ErrorCode;
  retryable?: boolean;
}

export function fromWire(error: WireError): PgTopicError {
  return new PgTopicError(error.code, error.message, error);
}

/** For a reply that is not the router's: a proxy's, a middleware's or another application's. */
export function fromStatus(status: number): PgTopicError {
  const message = `The server answered with status ${status}, and not as a pgtopic router`;
  if (status >= 500 || status === 408 || status === 429) return unavailable(new Error(message));
  const code = ({ 401: "UNAUTHORIZED", 403: "FORBIDDEN", 413: "PAYLOAD_TOO_LARGE" } as const)[status];
  return new PgTopicError(code ?? "INVALID_ARGUMENT", message, { hint: "Check the url, and any proxy in between." });
}

export function unavailable(cause: unknown): PgTopicError {
  return cause instanceof PgTopicError ? cause : new PgTopicError(
    "DATABASE_UNAVAILABLE",
    `The router is unavailable: ${(cause as Error | undefined)?.message}`,
    {
      hint: "Try again. A write may have been committed: give a message an idempotencyKey to repeat it safely.",
      cause,
    },
  );
}
