/** The one loop that a client runs for all its consumers and its `upkeep.run` calls. */
import type { Context } from "../base/context.ts";
import { isDriverClosed, toPgTopicError } from "../base/database-errors.ts";
import type { PgTopicError } from "../base/errors.ts";
import { backoffMs, sleep } from "../base/timers.ts";
import { HEARTBEAT_MS, leave, noteUpkeep } from "./instance.ts";
import { runRound } from "./round.ts";
import { survey } from "./survey.ts";

const POLL_MS = 1000;
/** A tick that another process is producing still looks due. */
const MIN_PAUSE_MS = 100;
const MAX_OUTAGE_PAUSE_MS = 10_000;

/** Runs a client's rounds one after another, so that `runOnce` never returns while its own loop is half-way. */
export type InTurn = <Result>(round: () => Promise<Result>) => Promise<Result>;

interface User {
  /** Hears of an error that waiting will not mend. */
  onFatal?(error: PgTopicError): void;
}

export class Resident {
  readonly #context: Context;
  readonly #inTurn: InTurn;
  readonly #users = new Set<User>();
  #running: { stop: AbortController; ended: Promise<void> } | undefined;

  constructor(context: Context, inTurn: InTurn) {
    // The loop waits out an outage by itself, in a way that a stop can cut short.
    this.#context = { ...context, retryForMs: 0 };
    this.#inTurn = inTurn;
  }

  /** Keeps the loop running until `work` has ended. The last user to go waits for the loop to end. */
  async during(work: () => Promise<void>, user: User = {}): Promise<void> {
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
    const instance = crypto.randomUUID();
    let notedAt: number | undefined;

    async function round(): Promise<number> {
      if (stop.aborted) return 0;
      const { candidates, upkeepId, stale, nextTickInMs } = await survey(context, true);
      const now = performance.now();
      if (notedAt === undefined || stale || now - notedAt >= HEARTBEAT_MS) {
        await noteUpkeep(context, upkeepId, instance);
        notedAt = now;
      }
      const { more } = await runRound({ context, resident: true, stop, deadline: now + POLL_MS }, candidates);
      const untilTickMs = (nextTickInMs ?? Infinity) - (performance.now() - now);
      return more ? 0 : Math.min(POLL_MS, nextTickInMs !== null && nextTickInMs <= 0 ? MIN_PAUSE_MS : untilTickMs);
    }

    for (let failures = 0; !stop.aborted;) {
      try {
        await sleep(await this.#inTurn(round), stop);
        failures = 0;
      } catch (thrown) {
        if (!stop.aborted) this.#report(toPgTopicError(thrown), failures === 0, notedAt !== undefined);
        await sleep(backoffMs(failures++, POLL_MS, MAX_OUTAGE_PAUSE_MS), stop);
      }
    }
    if (notedAt !== undefined) await leave(context, instance);
  }

  /** A database error at the very start is a mistake in the set-up. Later it is more likely a full disk or a timeout. */
  #report(error: PgTopicError, first: boolean, hasRun: boolean): void {
    const passing = error.retryable || (error.code === "DATABASE_ERROR" && hasRun && !isDriverClosed(error));
    if (!passing) { for (const user of this.#users) user.onFatal?.(error); }
    // Everyone who runs the loop meets these two for themselves.
    const known = error.code === "NOT_MIGRATED" || isDriverClosed(error);
    if (first && !known) this.#context.log("warn", "Upkeep cannot run, and keeps trying", { error: error.message });
  }
}
