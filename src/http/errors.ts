/** Turns whatever a request threw into a reply that shows no SQL, address or stack. */
import { describeError } from "../model/describe-error.ts";
import { type ErrorCode, PgTopicError } from "../model/errors.ts";
import type { Log, LogFields } from "../model/logger.ts";
import { isOutage, toPgTopicError } from "../postgres/database-errors.ts";

const ROUTER_STATUS = {
  BODY_ALREADY_READ: 500,
  BODY_TOO_LARGE: 413,
  FORBIDDEN: 403,
  INVALID_BODY: 400,
  KEY_NOT_FOUND: 404,
  METHOD_NOT_ALLOWED: 405,
  ROUTE_NOT_FOUND: 404,
  UNAUTHORIZED: 401,
  UNSUPPORTED_ENCODING: 415,
} as const;

const LIBRARY_STATUS: Partial<Record<ErrorCode, number>> = {
  CLIENT_CLOSED: 503,
  GROUP_CONFLICT: 409,
  KEY_CONFLICT: 409,
  IDEMPOTENCY_KEY_REUSED: 422,
  INVALID_ARGUMENT: 400,
  INVALID_PAYLOAD: 422,
  LEASE_LOST: 409,
  LIBRARY_TOO_OLD: 500,
  NOT_MIGRATED: 503,
  PAYLOAD_TOO_LARGE: 413,
  READ_REPLICA: 500,
  TOPIC_BUSY: 503,
  TOPIC_CONFIG_MISMATCH: 409,
  TOPIC_NAME_TAKEN: 409,
  TOPIC_NOT_EMPTY: 409,
  VERSION_MISMATCH: 409,
};

const RETRY_AFTER_SECONDS = "2";

export interface ErrorBody {
  error: { code: ErrorCode | keyof typeof ROUTER_STATUS | "INTERNAL_ERROR"; message: string; hint: string };
}

/** An error of the router's own, for which the library has no code. */
export class RouterError extends Error {
  readonly code: keyof typeof ROUTER_STATUS;
  readonly hint: string;

  constructor(code: keyof typeof ROUTER_STATUS, message: string, hint: string) {
    super(message);
    this.code = code;
    this.hint = hint;
  }
}

export interface PublicError extends ErrorBody {
  status: number;
  retryable: boolean;
}

/** One failed statement can fail thousands of requests that shared it. */
const logged = new WeakSet<object>();

/** The error as the caller may see it. A cause that is withheld is logged. */
export function toPublicError(thrown: unknown, log: Log, fields: LogFields): PublicError {
  if (thrown instanceof RouterError || thrown instanceof PgTopicError) {
    const { code, message, hint } = thrown;
    const status = thrown instanceof RouterError
      ? ROUTER_STATUS[thrown.code]
      : LIBRARY_STATUS[thrown.code] ?? (code.endsWith("_NOT_FOUND") ? 404 : undefined);
    const retryable = status === 503 || (thrown instanceof PgTopicError && thrown.retryable);
    if (status) return { status, retryable, error: { code, message, hint } };
  }

  if (!logged.has(Object(thrown))) log("error", "A request failed", { ...fields, error: describeError(thrown) });
  if (thrown instanceof PgTopicError) logged.add(thrown);
  if (isOutage(thrown) || toPgTopicError(thrown).retryable) {
    const hint = String(fields.route).startsWith("GET ")
      ? "Try again."
      : "Try again. A write may have been committed: send an Idempotency-Key header to repeat it safely.";
    const error = { code: "DATABASE_UNAVAILABLE", message: "The database is unavailable", hint } as const;
    return { status: 503, retryable: true, error };
  }
  const code = thrown instanceof PgTopicError ? thrown.code : "INTERNAL_ERROR";
  const error = { code, message: "The request failed on the server", hint: "The server's log has the cause." } as const;
  return { status: 500, retryable: false, error };
}

/** The router's own codes, and one that would blame the caller for a server that is shutting down, as the library's. */
const REMOTE_CODES: Partial<Record<string, ErrorCode>> = {
  BODY_ALREADY_READ: "INVALID_ARGUMENT",
  BODY_TOO_LARGE: "PAYLOAD_TOO_LARGE",
  CLIENT_CLOSED: "DATABASE_UNAVAILABLE",
  INTERNAL_ERROR: "DATABASE_ERROR",
  INVALID_BODY: "INVALID_ARGUMENT",
  METHOD_NOT_ALLOWED: "INVALID_ARGUMENT",
  ROUTE_NOT_FOUND: "INVALID_ARGUMENT",
};

/** For a remote client, which makes a `PgTopicError` of it. `Retry-After` would not do: a page of another origin may not read it. */
export function forRemoteClient(explained: PublicError, thrown: unknown): PublicError {
  const { error, retryable } = explained;
  const details = thrown instanceof PgTopicError && thrown.message === error.message ? thrown.details : undefined;
  return {
    ...explained,
    error: Object.assign({ ...error, code: REMOTE_CODES[error.code] ?? error.code }, { retryable, details }),
  };
}

export function errorHeaders({ status, retryable }: PublicError): Record<string, string> {
  if (status === 401) return { "WWW-Authenticate": 'Bearer realm="pgtopic"' };
  return retryable ? { "Retry-After": RETRY_AFTER_SECONDS } : {};
}
