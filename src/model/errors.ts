import { brand } from "../util/kinds.ts";

/** Every code that a `PgTopicError` can carry. docs/errors.md explains each. */
export type ErrorCode =
  | "CLIENT_CLOSED"
  | "DATABASE_ERROR"
  | "DATABASE_UNAVAILABLE"
  | "FORBIDDEN"
  | "GROUP_CONFLICT"
  | "GROUP_NOT_FOUND"
  | "HANDLER_TIMEOUT"
  | "IDEMPOTENCY_KEY_REUSED"
  | "INVALID_ARGUMENT"
  | "INVALID_PAYLOAD"
  | "KEY_CONFLICT"
  | "LEASE_LOST"
  | "LIBRARY_TOO_OLD"
  | "MESSAGE_NOT_FOUND"
  | "MIGRATION_FAILED"
  | "NOT_MIGRATED"
  | "OUTCOME_NOT_FOUND"
  | "PAYLOAD_TOO_LARGE"
  | "READ_REPLICA"
  | "ROW_SECURITY"
  | "RUN_NOT_FOUND"
  | "SCHEDULE_NOT_FOUND"
  | "SEQUENCE_BEHIND"
  | "STREAM_GAP"
  | "STREAM_MISMATCH"
  | "STREAM_NOT_DRAINED"
  | "STREAM_UNAVAILABLE"
  | "TOPIC_BUSY"
  | "TOPIC_CONFIG_MISMATCH"
  | "TOPIC_NAME_TAKEN"
  | "TOPIC_NOT_EMPTY"
  | "TOPIC_NOT_FOUND"
  | "UNAUTHORIZED"
  | "VERSION_MISMATCH";

const RETRYABLE: readonly ErrorCode[] = [
  "DATABASE_UNAVAILABLE",
  "STREAM_NOT_DRAINED",
  "STREAM_UNAVAILABLE",
  "TOPIC_BUSY",
];

/** The message says what happened, and `hint` what to do next. */
export class PgTopicError extends Error {
  static {
    brand(this, "PgTopicError", ({ code, hint }) => typeof code === "string" && typeof hint === "string");
  }

  override readonly name: string = "PgTopicError";
  readonly code: ErrorCode;
  /** Whether the same call may succeed later, with nothing changed. */
  readonly retryable: boolean;
  readonly hint: string;
  /** For a program, which should not parse `message` or `hint`: their wording may change. */
  declare readonly details?: {
    /** The place in its batch of the message that `produceBatch` refused. */
    readonly index?: number | undefined;
    /** With `TOPIC_BUSY`, that an open transaction holds a message's key or idempotency key. */
    readonly keyLocked?: boolean | undefined;
    /** With `LEASE_LOST`, how many late successes were settled all the same. */
    readonly done?: number | undefined;
    /** With `KEY_CONFLICT`, the id of the key's newest message, or `null` if it has none. */
    readonly lastId?: number | null | undefined;
    /** With `TOPIC_NOT_FOUND`, what a topic that once had the name is called now. */
    readonly renamedTo?: string | undefined;
    /** With `VERSION_MISMATCH`, the name of the stored value, if it has one. */
    readonly name?: string | undefined;
    /** With `VERSION_MISMATCH`, the version of the stored value. */
    readonly version?: number | undefined;
    /** From `receive`, how far `skip` has to go for it to continue. */
    readonly through?: number | undefined;
    /** From `migrate`, the topics that it could not upgrade. */
    readonly topics?: readonly string[] | undefined;
  };

  constructor(
    code: ErrorCode,
    message: string,
    options: { hint: string; retryable?: boolean; cause?: unknown; details?: PgTopicError["details"] },
  ) {
    super(message, "cause" in options ? { cause: options.cause } : undefined);
    this.code = code;
    this.retryable = options.retryable ?? RETRYABLE.includes(code);
    this.hint = options.hint;
    if (options.details) this.details = options.details;
  }
}

export function hasCode(error: unknown, code: ErrorCode): error is PgTopicError {
  return error instanceof PgTopicError && error.code === code;
}

export function invalidArgument(message: string, hint: string): PgTopicError {
  return new PgTopicError("INVALID_ARGUMENT", message, { hint });
}

/** For a feature that is used on a store which declares no transactions. */
export function noTransactions(feature: string, hint: string): PgTopicError {
  return invalidArgument(`${feature} needs a transaction, and this client has none`, hint);
}
