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
import { findCandidates } from "./candidates.ts";
import { recordUpkeepRun } from "./instance.ts";
import { nextNeeded } from "./next-needed.ts";
import { ResidentLoop, type Serialize } from "./resident.ts";
import { runRound, type UpkeepResult } from "./round.ts";
import { listWorkers, type Worker } from "./workers.ts";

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
          const { candidates, upkeepId, stale } = await findCandidates(context, false);
          if (stale) await recordUpkeepRun(context, upkeepId, undefined);
          const result = await runRound({ context, resident: false, stop, deadline }, candidates);
          return { ...result, nextDueAt: await nextNeeded(context, result.more) };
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
