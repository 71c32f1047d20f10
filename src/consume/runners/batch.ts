import { invalidArgument } from "../../model/errors.ts";
import type { Message } from "../../model/message.ts";
import { performance } from "../../util/timers.ts";
import type { BatchContext } from "../handler.ts";
import type { Job, OpenLease } from "../lease/open-lease.ts";
import { Call } from "./calls.ts";
import { finishJob, type Runner, type RunnerHost } from "./runner.ts";

/** A batch handler's context. */
export class BatchCall extends Call {
  readonly #failures: Map<number, unknown>;
  readonly #jobs: readonly Job[];
  #ids: Set<number> | undefined;

  /** `fail` adds to `failures`. */
  constructor(jobs: readonly Job[], failures: Map<number, unknown>) {
    super(jobs);
    this.#jobs = jobs;
    this.#failures = failures;
  }

  readonly fail = (message: { id: number }, error: unknown): void => {
    this.#ids ??= new Set(this.#jobs.map((job) => job.id));
    if (!this.#ids.has(message?.id)) {
      throw invalidArgument(
        "context.fail was given a message that is not in this batch",
        "Pass one of the batch's messages.",
      );
    }
    this.#failures.set(message.id, error);
  };
}

/** Calls a handler once for each lease. Its claims do not shrink: a batch's cost need not grow with its size. */
export function batchRunner(
  host: RunnerHost,
  handler: { batch(messages: Message[], context: BatchContext): unknown },
): Runner {
  const { concurrency, batchSize } = host.member.settings;
  return {
    wanted: (leases) => [...leases].filter((lease) => !lease.outcomes.finished).length < concurrency ? batchSize : 0,

    capacity: () => undefined,

    run(lease: OpenLease): void {
      const now = performance.now();
      const jobs = lease.outcomes.jobs.filter((job) => lease.start(job, now));
      if (jobs.length === 0) return;
      const failures = new Map<number, unknown>();
      const call = new BatchCall(jobs, failures);
      const running = host.calls.add(lease, call, now, (thrown) => {
        for (const job of jobs) {
          const { id } = job;
          finishJob(job, failures.has(id) ? { error: failures.get(id), interrupted: false } : thrown);
        }
        host.changed();
      });
      host.calls.run(running, () => handler.batch(jobs.map((job) => job.message!), call));
    },
  };
}
