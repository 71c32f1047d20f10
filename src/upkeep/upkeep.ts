import * as v from "valibot";
import type { WithUpkeep } from "../consume/consumer.ts";
import { check } from "../model/check.ts";
import type { Lifetime } from "../model/lifetime.ts";
import { TransactionNeeded } from "../model/transaction-needed.ts";
import type { Context } from "../postgres/context.ts";
import { abortSignal, duration, options } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import { perRequest } from "../util/per-request.ts";
import { onAbort, performance } from "../util/timers.ts";
import { type Candidates, findCandidates } from "./candidates.ts";
import { recordUpkeepRun } from "./instance.ts";
import { ResidentLoop, type Serialize } from "./resident.ts";
import { runRound, type UpkeepResult } from "./round.ts";
import { listWorkers, type Worker } from "./workers.ts";

/** Only ticks are urgent. The other chores delete, which a resident loop also puts off for as long as this. */
const MAX_SLEEP_MS = 3_600_000;
/** A tick that is still due after a round has failed, or another process is producing it. */
const TICK_RETRY_MS = 60_000;

export interface RunOptions {
  /** Stops it after the current batch. */
  signal?: AbortSignal;
}

export interface RunOnceOptions extends RunOptions {
  /** After this long it starts no further batch. Default 20 seconds. */
  timeout?: Duration;
}

export interface Upkeep {
  /** Does what is due, and returns. A chore that fails is in the result, and does not stop the others. */
  runOnce(options?: RunOnceOptions): Promise<UpkeepResult>;
  /** Runs until the signal aborts or the client closes. `consume` also runs this in the background. */
  run(options?: RunOptions): Promise<void>;
  /** What should run, and who runs it now. */
  workers(): Promise<Worker[]>;
}

export function createUpkeep(context: Context, lifetime: Lifetime): { upkeep: Upkeep; withUpkeep: WithUpkeep } {
  const own = perRequest(() => createRounds(context), (rounds) => rounds.isBusy());

  const upkeep: Upkeep = {
    async runOnce(given = {}): Promise<UpkeepResult> {
      const { signal, timeout } = check(
        options({ signal: v.optional(abortSignal()), timeout: v.optional(duration(), "20s") }),
        given,
        "runOnce options",
      );
      const deadline = performance.now() + timeout;
      return await lifetime.run(signal, (stop) =>
        own().serialize(async () => {
          const found = await findCandidates(context, false);
          if (found.stale) await recordUpkeepRun(context, found.upkeepId, undefined);
          const result = await runRound({ context, resident: false, stop, deadline }, found.candidates);
          const hasTicked = result.ran.some(({ kind }) => kind === "schedules");
          return {
            ...result,
            nextDueAt: nextNeeded(hasTicked ? await findCandidates(context, false) : found, result.more),
          };
        }));
    },

    async run(given = {}): Promise<void> {
      const { signal } = check(options({ signal: v.optional(abortSignal()) }), given, "run options");
      await lifetime.run(signal, (stop) => {
        let onFatal!: (error: Error) => void;
        const ended = new Promise<void>((resolve, reject) => {
          onAbort(stop, resolve);
          onFatal = reject;
        });
        return own().resident.runDuring(() => ended, { onFatal });
      });
    },

    workers: () => listWorkers(context),
  };
  if (context.capabilities.transactions === false) {
    const refuse = (): Promise<never> => Promise.reject(new TransactionNeeded("Upkeep"));
    return { upkeep: { ...upkeep, runOnce: refuse, run: refuse }, withUpkeep: (work) => work() };
  }
  return { upkeep, withUpkeep: (work) => own().resident.runDuring(work) };
}

function nextNeeded({ now, nextTickInMs }: Candidates, more: boolean): Date {
  const inMs = Math.min(nextTickInMs ?? Infinity, MAX_SLEEP_MS);
  return new Date(Date.parse(now) + (more ? 0 : inMs > 0 ? Math.ceil(inMs) : TICK_RETRY_MS));
}

function createRounds(context: Context): { serialize: Serialize; resident: ResidentLoop; isBusy(): boolean } {
  let last: Promise<unknown> = Promise.resolve();
  let queued = 0;
  const serialize: Serialize = (round) => {
    queued++;
    const result = last.then(round).finally(() => queued--);
    last = result.catch(() => {});
    return result;
  };
  const resident = new ResidentLoop(context, serialize);
  return { serialize, resident, isBusy: () => queued > 0 || resident.isRunning };
}
