/** How a failure is told to someone at a shell. */
import { type ErrorCode, PgTopicError } from "pgtopic";

export class CliError extends Error {
  readonly code: string;
  readonly hint: string;
  /** More fields for --json. */
  readonly details: object;

  constructor(code: string, message: string, hint: string, details: object = {}) {
    super(message);
    this.code = code;
    this.hint = hint;
    this.details = details;
  }
}

export function usageError(message: string, hint: string): CliError {
  return new CliError("USAGE", message, hint);
}

/** The library's hints for these name functions, which are of no use here. */
const HINTS: Partial<Record<ErrorCode, string>> = {
  DATABASE_ERROR: "Check the database URL, and the rights of its role.",
  DATABASE_UNAVAILABLE: "Check that the server runs, and that the database URL names it.",
  GROUP_NOT_FOUND: "A group exists from its first consume or pull. `pgtopic group list TOPIC` shows them.",
  NOT_MIGRATED: "Run `pgtopic migrate` first, or name the right schema with --schema.",
  PAYLOAD_TOO_LARGE: "Send a reference to the data instead, or raise --max-payload-bytes.",
  SCHEDULE_NOT_FOUND: "`pgtopic schedule list` shows the schedules. Applications register them in code.",
  TOPIC_NOT_EMPTY: "Add --force to destroy it with its messages.",
  TOPIC_NOT_FOUND: "`pgtopic topic list` shows the topics, and `pgtopic topic register NAME` makes one.",
};

export function toCliError(error: unknown): CliError {
  if (error instanceof CliError) return error;
  if (error instanceof PgTopicError) {
    const topics = error.details?.topics;
    return new CliError(error.code, error.message, hintFor(error), topics ? { topics } : {});
  }
  return new CliError("FAILED", error instanceof Error ? error.message : String(error), "");
}

function hintFor({ code, hint, details, cause }: PgTopicError): string {
  if (/CERT|UNABLE_TO_VERIFY/.test(systemCode(cause) ?? "")) {
    return "Name the server's root certificate in the URL with sslrootcert=FILE, or skip the check with sslmode=no-verify.";
  }
  if (details?.renamedTo !== undefined) return hint.replace("{ reuseName: true }", "--reuse-name");
  if (code === "MIGRATION_FAILED" && Array.isArray(details?.topics)) {
    const others = details.topics.length > 0 ? "All other topics are up to date. " : "";
    return `${others}What failed was rolled back. Remove the cause, and run \`pgtopic migrate\` again.`;
  }
  return HINTS[code] ?? hint.replace(/call again/, "run it again");
}

/** The code of an error from the operating system, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
