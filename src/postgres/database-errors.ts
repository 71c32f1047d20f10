/** Classifies drivers' errors. */
import { type ErrorCode, PgTopicError } from "../model/errors.ts";
import { connectionFault, type Fault } from "./outages.ts";

/** Looks inside an error that wraps the driver's. */
function faultOf(thrown: unknown): Fault {
  // Neon's driver rejects with its WebSocket's error event, which is no Error and may say nothing.
  if (Object(thrown).type === "error" && "target" in Object(thrown)) {
    return { code: "08006", message: Object(thrown).message || "the WebSocket failed" };
  }
  let error = thrown;
  for (let depth = 0; depth < 4 && typeof error === "object" && error !== null; depth++) {
    const { code, cause, routine, meta } = Object(error);
    // Prisma has codes of its own. A handler's conflict or lost connection arrives in one of them.
    const server = meta?.driverAdapterError?.cause;
    if (server?.originalCode) return { code: server.originalCode, message: server.originalMessage };
    if (code === "P2034") return { code: "40001", message: textOf(error) };
    if (typeof code === "string" && !(error instanceof PgTopicError)) return { code, message: textOf(error), routine };
    error = cause;
  }
  return { code: undefined, message: textOf(thrown) };
}

function textOf(error: unknown): string {
  return String(Object(error).message ?? error).trim();
}

/** The SQLSTATE or the driver's own code, also from an error that wraps the driver's. */
export function driverCode(error: unknown): string | undefined {
  return faultOf(error).code;
}

/** A deadlock or a serialization failure: the work was rolled back, and a retry will probably succeed. */
export function isConflict(error: unknown): boolean {
  const code = driverCode(error);
  return code === "40001" || code === "40P01";
}

export function isLockTimeout(error: unknown): boolean {
  return driverCode(error) === "55P03";
}

/** A schema, table or function that the statement names does not exist. */
export function isMissingObject(error: unknown): boolean {
  const code = driverCode(error);
  return code === "3F000" || code === "42P01" || code === "42883";
}

/** The statement ran into the server's `statement_timeout`, or was cancelled. */
export function isCancelled(error: unknown): boolean {
  return driverCode(error) === "57014";
}

/** A table, function or type that the statement creates exists already. */
export function isDuplicateObject(error: unknown): boolean {
  return /^(42P07|42723|42710)$/.test(driverCode(error) ?? "");
}

/** The database could not be reached, or the reply was lost. The statement may have committed. */
export function isOutage(error: unknown): boolean {
  if (error instanceof PgTopicError) return error.code === "DATABASE_UNAVAILABLE";
  const fault = faultOf(error);
  // postgres.js also gives that code to the statements on a connection that it closed for being unresponsive.
  if (fault.code === "CONNECTION_DESTROYED") return driverCode((error as Error).cause) === "CANCEL_UNANSWERED";
  return connectionFault(fault) === "outage";
}

export function unavailable(reason: string, cause?: unknown): PgTopicError {
  return new PgTopicError("DATABASE_UNAVAILABLE", `The database is unavailable: ${reason}`, {
    hint: "Try again. A write may have been committed: give a message an idempotencyKey to repeat it safely.",
    cause,
  });
}

export const REPAIR_HINT = "A truncation, a restore or a copy of the database does this. " +
  "`pgtopic repair`, or client.repair(), moves every such sequence forward.";

export const REUSED_KEY_HINT = "Nothing was stored. Repeat the first request unchanged, or give this one a new key.";

/** The SQLSTATEs that the schema's own functions raise. */
const REFUSALS: Partial<Record<string, { code: ErrorCode; hint: string }>> = {
  TQ001: {
    code: "ROW_SECURITY",
    hint: "Disable it on pgtopic's tables, or give the role BYPASSRLS or a policy with USING (true). " +
      "To keep other roles out, revoke their USAGE on the schema.",
  },
  TQ002: { code: "SEQUENCE_BEHIND", hint: REPAIR_HINT },
  TQ003: { code: "INVALID_ARGUMENT", hint: "Use a topic of its own for each name." },
  TQ005: { code: "IDEMPOTENCY_KEY_REUSED", hint: REUSED_KEY_HINT },
  TQ006: {
    code: "TOPIC_CONFIG_MISMATCH",
    hint: "Leave it out, or register a topic with another name and move the messages to it.",
  },
  TQ007: { code: "TOPIC_BUSY", hint: "Destroy it again to finish that, and then register it." },
  TQ010: { code: "TOPIC_NAME_TAKEN", hint: "Use the new name, or register it with { reuseName: true }." },
};

export function isRefusal(error: unknown): boolean {
  return Object.hasOwn(REFUSALS, driverCode(error) ?? "");
}

/** The error that callers get for a failure of one of the library's own statements. */
export function toPgTopicError(error: unknown): PgTopicError {
  if (error instanceof PgTopicError) return error;
  const fault = faultOf(error);
  const reason = fault.message || fault.code || "no reason given";
  if (isOutage(error)) return unavailable(reason, error);
  const refusal = REFUSALS[driverCode(error) ?? ""];
  if (refusal) return new PgTopicError(refusal.code, reason, { hint: refusal.hint, cause: error });
  if (isLockTimeout(error)) {
    return new PgTopicError("TOPIC_BUSY", "Another transaction holds a lock that this call needs", {
      hint: "Try again once it has ended. pg_stat_activity lists open transactions.",
      cause: error,
    });
  }
  if (connectionFault(fault) === "misconfigured") {
    return new PgTopicError("DATABASE_ERROR", `The database refused the connection: ${reason}`, {
      hint: "Check the connection's URL, its credentials and the host's settings. Waiting will not help.",
      cause: error,
    });
  }
  return new PgTopicError("DATABASE_ERROR", `The database refused a statement: ${reason}`, {
    hint: hintFor(error),
    retryable: isConflict(error) || isCancelled(error),
    cause: error,
  });
}

function hintFor(error: unknown): string {
  if (isConflict(error)) return "Try again.";
  if (isCancelled(error)) return "Try again. If it keeps timing out, raise this role's statement_timeout.";
  return /^(26000|42P05)$/.test(driverCode(error) ?? "")
    ? "Behind a transaction-mode pooler, turn prepared statements off. With postgres.js that is prepare: false."
    : "The driver's own error is in `cause`.";
}

/** The driver's owner has closed it, so no later call can succeed. Only postgres.js gives that a code. */
export function isDriverClosed(error: Error): boolean {
  if (isOutage(error)) return false;
  return /^CONNECTION_(ENDED|DESTROYED)$/.test(driverCode(error) ?? "") ||
    /PGlite is clos|pool after calling end/.test(error.message);
}
