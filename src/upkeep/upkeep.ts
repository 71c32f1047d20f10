import * as v from "valibot";
import type { WithUpkeep } from "../consume/consumer.ts";
import { check } from "../model/check.ts";
import type { Lifetime } from "../model/lifetime.ts";
import { TransactionNeeded } from "../model/transaction-needed.ts";
import type { Context } from "../postgres/context.ts";
import { abortSignal, duration, options } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import { onAbort, performance } from "../util/timers.ts";
import { findCandidates } from "./candidates.ts";
import { recordUpkeepRun } from "./instance.ts";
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
  let last: Promise<unknown> = Promise.resolve();
  const serialize: Serialize = (round) => {
    const result = last.then(round);
    last = result.catch(() => {});
    return result;
  };
  const resident = new ResidentLoop(context, serialize);

  const upkeep: Upkeep = {
    async runOnce(given = {}): Promise<UpkeepResult> {
      const { signal, timeout } = check(
        options({ signal: v.optional(abortSignal()), timeout: v.optional(duration(), "20s") }),
        given,
        "runOnce options",
      );
      const deadline = performance.now() + timeout;
      return await lifetime.run(signal, (stop) =>
        serialize(async () => {
          const { candidates, upkeepId, stale } = await findCandidates(context, false);
          if (stale) await recordUpkeepRun(context, upkeepId, undefined);
          return await runRound({ context, resident: false, stop, deadline }, candidates);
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
        return resident.runDuring(() => ended, { onFatal });
      });
    },

    workers: () => listWorkers(context),
  };
  if (context.capabilities.transactions === false) {
    const refuse = (): Promise<never> => Promise.reject(new TransactionNeeded("Upkeep"));
    return { upkeep: { ...upkeep, runOnce: refuse, run: refuse }, withUpkeep: (work) => work() };
  }
  return { upkeep, withUpkeep: (work) => resident.runDuring(work) };
}
