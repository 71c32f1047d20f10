import { JetStreamApiCodes } from "@nats-io/jetstream";
import { PgTopicError } from "../model/errors.ts";
import type { Log, LogFields } from "../model/logger.ts";
import { isDriverClosed } from "../postgres/database-errors.ts";
import { backoffMs, performance, sleep } from "../util/timers.ts";
import { apiCode, mismatch, type StreamHandle, unavailable } from "./config.ts";

/** For this long after an election, a server may answer from a state that it has yet to bring up to date. */
const CONFIRM_MS = 15_000;
const MAX_PAUSE_MS = 2000;

/** An error that is final only if the servers keep giving the same answer. */
export class Unconfirmed extends Error {
  override readonly cause: PgTopicError;

  constructor(cause: PgTopicError) {
    super(cause.message);
    this.cause = cause;
  }
}

/** Tells a sender's or a receiver's passing failures from its final ones, and logs each outage once. */
export class Outage {
  readonly #stream: StreamHandle;
  readonly #log: Log;
  readonly #fields: LogFields;
  #failures = 0;
  #hasWorked = false;
  #suspectedAt: number | undefined;

  constructor(stream: StreamHandle, log: Log, fields: LogFields) {
    this.#stream = stream;
    this.#log = log;
    this.#fields = fields;
  }

  /** Throws if trying again is of no use. Whatever is not a `PgTopicError` counts as the NATS client's. */
  onFailure(thrown: unknown): void {
    const stream = this.#stream;
    const suspected = apiCode(thrown) === JetStreamApiCodes.StreamNotFound
      ? mismatch(stream.name, "has been deleted", "Restore it, or open it again to create an empty one.")
      : thrown instanceof Unconfirmed && thrown.cause;
    const error = suspected || (thrown instanceof PgTopicError ? thrown : unavailable(stream, thrown));
    this.#suspectedAt = suspected ? this.#suspectedAt ?? performance.now() : undefined;
    if (this.#suspectedAt !== undefined) {
      if (performance.now() - this.#suspectedAt >= CONFIRM_MS) throw error;
    } else if (!error.retryable && !(error.code === "DATABASE_ERROR" && this.#hasWorked && !isDriverClosed(error))) {
      throw error;
    }
    if (this.#failures++ > 0) return;
    this.#log("warn", "The relay is held up, and keeps trying", { ...this.#fields, error: error.message });
  }

  /** As `onFailure`, and then waits until the next try. */
  async pause(thrown: unknown, stop: AbortSignal): Promise<void> {
    if (stop.aborted) return;
    this.onFailure(thrown);
    await sleep(backoffMs(this.#failures, 25, MAX_PAUSE_MS), stop);
  }

  onSuccess(): void {
    if (this.#failures > 0) this.#log("info", "The relay works again", this.#fields);
    this.#failures = 0;
    this.#hasWorked = true;
    this.#suspectedAt = undefined;
  }
}
