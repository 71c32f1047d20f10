/** The one loop that a client runs for all its consumers and its `upkeep.run` calls. */
import type { PgTopicError } from "../model/errors.ts";
import type { Context } from "../postgres/context.ts";
import { isDriverClosed, toPgTopicError } from "../postgres/database-errors.ts";
import { randomId } from "../util/random.ts";
import { backoffMs, performance, sleep } from "../util/timers.ts";
import { findCandidates } from "./candidates.ts";
import { HEARTBEAT_MS, recordUpkeepRun, removeInstance } from "./instance.ts";
import { runRound } from "./round.ts";

const POLL_MS = 1000;
/** A tick that another process is producing still looks due. */
const MIN_PAUSE_MS = 100;
const MAX_OUTAGE_PAUSE_MS = 10_000;

/** Runs a client's rounds one after another, so that `runOnce` never returns while the client's loop is in a round. */
export type Serialize = <Result>(round: () => Promise<Result>) => Promise<Result>;

interface User {
  /** Called with an error that is not transient. */
  onFatal?(error: PgTopicError): void;
}

export class ResidentLoop {
  readonly #context: Context;
  readonly #serialize: Serialize;
  readonly #users = new Set<User>();
  #running: { stop: AbortController; ended: Promise<void> } | undefined;

  constructor(context: Context, serialize: Serialize) {
    // The loop does its own backoff during an outage, which a stop can interrupt.
    this.#context = { ...context, retryForMs: 0 };
    this.#serialize = serialize;
  }

  get isRunning(): boolean {
    return this.#running !== undefined;
  }

  /** Keeps the loop running until `work` has ended. The last user stops the loop, and waits for it. */
  async runDuring(work: () => Promise<void>, user: User = {}): Promise<void> {
    this.#users.add(user);
    if (!this.#running) {
      const stop = new AbortController();
      this.#running = { stop, ended: this.#loop(stop.signal) };
    }
    try {
      await work();
    } finally {
      this.#users.delete(user);
      if (this.#users.size === 0) {
        const { stop, ended } = this.#running;
        this.#running = undefined;
        stop.abort();
        await ended;
      }
    }
  }

  async #loop(stop: AbortSignal): Promise<void> {
    const context = this.#context;
    const instance = randomId();
    let recordedAt: number | undefined;

    async function round(): Promise<number> {
      if (stop.aborted) return 0;
      const { candidates, upkeepId, stale, nextTickInMs } = await findCandidates(context, true);
      const now = performance.now();
      if (recordedAt === undefined || stale || now - recordedAt >= HEARTBEAT_MS) {
        await recordUpkeepRun(context, upkeepId, instance);
        recordedAt = now;
      }
      const { more } = await runRound({ context, resident: true, stop, deadline: now + POLL_MS }, candidates);
      const untilTickMs = (nextTickInMs ?? Infinity) - (performance.now() - now);
      return more ? 0 : Math.min(POLL_MS, nextTickInMs !== null && nextTickInMs <= 0 ? MIN_PAUSE_MS : untilTickMs);
    }

    for (let failures = 0; !stop.aborted;) {
      try {
        await sleep(await this.#serialize(round), stop);
        failures = 0;
      } catch (thrown) {
        if (!stop.aborted) this.#report(toPgTopicError(thrown), failures === 0, recordedAt !== undefined);
        await sleep(backoffMs(failures++, POLL_MS, MAX_OUTAGE_PAUSE_MS), stop);
      }
    }
    if (recordedAt !== undefined) await removeInstance(context, instance);
  }

  /** A database error in the first round is a misconfiguration. Later it is more likely a full disk or a timeout. */
  #report(error: PgTopicError, first: boolean, hasRun: boolean): void {
    const transient = error.retryable || (error.code === "DATABASE_ERROR" && hasRun && !isDriverClosed(error));
    if (!transient) { for (const user of this.#users) user.onFatal?.(error); }
    // Not logged, because every user of the loop gets these two errors itself.
    const known = error.code === "NOT_MIGRATED" || isDriverClosed(error);
    if (first && !known) this.#context.log("warn", "Upkeep cannot run, and keeps trying", { error: error.message });
  }
}
