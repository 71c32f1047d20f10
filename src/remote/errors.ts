/** Turns the router's replies, and the lack of one, into the library's errors. */
import { type ErrorCode, PgTopicError } from "../model/errors.ts";

export interface WireError extends Pick<PgTopicError, "message" | "hint" | "details"> {
  code: string;
  retryable?: boolean;
}

/** The router's own codes, and one that would blame the caller for a server that is shutting down. */
const CODES: Partial<Record<string, ErrorCode>> = {
  BODY_ALREADY_READ: "INVALID_ARGUMENT",
  BODY_TOO_LARGE: "PAYLOAD_TOO_LARGE",
  CLIENT_CLOSED: "DATABASE_UNAVAILABLE",
  INTERNAL_ERROR: "DATABASE_ERROR",
  INVALID_BODY: "INVALID_ARGUMENT",
  METHOD_NOT_ALLOWED: "INVALID_ARGUMENT",
  ROUTE_NOT_FOUND: "INVALID_ARGUMENT",
};

export function fromWire(error: WireError): PgTopicError {
  return new PgTopicError(CODES[error.code] ?? error.code as ErrorCode, error.message, error);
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
