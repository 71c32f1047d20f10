import { backoffMs, performance } from "../util/timers.ts";
import { hasCode, type PgTopicError } from "./errors.ts";
import type { Log, LogFields } from "./logger.ts";

const MAX_BACKOFF_MS = 5000;
const WARN_EVERY_MS = 60_000;

/** The topic needs an upgrade that this role may not run. The error clears when someone else migrates. */
export function isMigrationPending(error: unknown): error is PgTopicError & { retryable: true } {
  return hasCode(error, "NOT_MIGRATED") && error.retryable;
}

/** The backoff and the log lines of a consumer or a tail that waits for a migration. */
export class MigrationWait {
  readonly #log: Log;
  readonly #fields: LogFields;
  #tries = 0;
  #warnedAt = -Infinity;

  constructor(log: Log, fields: LogFields) {
    this.#log = log;
    this.#fields = fields;
  }

  /** Returns how long to wait before the next try. The warning is repeated, because someone has to act on it. */
  onFailure({ message, hint }: PgTopicError): number {
    const now = performance.now();
    if (now - this.#warnedAt >= WARN_EVERY_MS) {
      this.#warnedAt = now;
      this.#log("warn", "Waiting for the topic to be migrated", { ...this.#fields, error: message, hint });
    }
    return backoffMs(this.#tries++, 100, MAX_BACKOFF_MS);
  }

  onSuccess(): void {
    if (this.#tries > 0) this.#log("info", "The topic has been migrated", this.#fields);
    this.#tries = 0;
  }
}
