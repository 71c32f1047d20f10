/** What has become of a lease's messages. It does no I/O, and it alone knows that a failure blocks its key. */
import type { Claim, Failure, Outcomes } from "../../model/lease.ts";
import type { Message } from "../../model/message.ts";
import { type FailedDelivery, toFailure } from "../failures.ts";
import type { ConsumerSettings } from "../options.ts";
import type { ReportBatch } from "./reports.ts";

export interface Entry<Lease> {
  readonly lease: Lease;
  readonly id: number;
  /** Its place in the claim. That is the order of a key, which ids need not follow. */
  readonly position: number;
  /** Null if the message has no key, or order does not matter. */
  readonly key: string | null;
  /** Cleared when it finishes: a lease outlives its handlers, and the garbage collector would keep copying payloads. */
  message: Message | undefined;
  state: "unstarted" | "running" | "done" | "failed" | "released";
  /** As JSON, until a settle has carried them. */
  result?: string | undefined;
  progress?: string | undefined;
}

/** One delivery of a message in this process. */
export type JobOf<Lease> =
  & Readonly<Omit<Entry<Lease>, "result" | "progress">>
  & Pick<Entry<Lease>, "result" | "progress">;

type Source = Pick<Claim, "count" | "takeMessages">;

type Sent = Outcomes & Required<Omit<Outcomes, "reports">>;

export interface OutcomeListener {
  /** Gives the failure to settle in place of the one that happened. */
  excuse?(message: Message, failure: Failure): Failure | undefined;
  onFinish?(succeeded: boolean): void;
}

export class OutcomeRecord<Lease = unknown> {
  readonly #settings: ConsumerSettings;
  readonly #claim: Source;
  readonly #lease: Lease;
  readonly #listener: OutcomeListener;
  /** For each key, the position of a message that will run again or holds the key. Later ones may not overtake it. */
  readonly #blockedKeys = new Map<string | null, number>();
  readonly #failures: Failure[] = [];
  readonly #unreported: [JobOf<Lease>, Omit<FailedDelivery, "counts">][] = [];
  readonly #jobs: JobOf<Lease>[] = [];
  #unstarted: number;
  #started = 0;
  #unfinished: number;

  constructor(settings: ConsumerSettings, claim: Source, lease: Lease, listener: OutcomeListener) {
    this.#settings = settings;
    this.#claim = claim;
    this.#lease = lease;
    this.#unstarted = this.#unfinished = claim.count;
    this.#listener = listener;
  }

  /** Parses messages only as they are reached, so that a fast handler's are garbage before a collection copies them. */
  jobAt(position: number): JobOf<Lease> | undefined {
    const jobs = this.#jobs;
    if (position >= jobs.length && jobs.length < this.#claim.count) {
      const ordered = this.#settings.ordering === "key";
      for (const message of this.#claim.takeMessages(position + 1 - jobs.length)) {
        const key = ordered ? message.key : null;
        jobs.push({ lease: this.#lease, id: message.id, position: jobs.length, key, message, state: "unstarted" });
      }
    }
    return jobs[position];
  }

  get jobs(): readonly JobOf<Lease>[] {
    this.jobAt(this.#claim.count - 1);
    return this.#jobs;
  }

  get unstarted(): number {
    return this.#unstarted;
  }

  get started(): number {
    return this.#started;
  }

  get unfinished(): number {
    return this.#unfinished;
  }

  get finished(): boolean {
    return this.#unfinished === 0;
  }

  /** Whether an earlier message of the job's key will run again. */
  isBlocked({ key, position }: JobOf<Lease>): boolean {
    return this.#blockedKeys.size > 0 && position > (this.#blockedKeys.get(key) ?? Infinity);
  }

  start(job: Entry<Lease>): void {
    job.state = "running";
    this.#unstarted--;
    this.#started++;
  }

  succeed(job: JobOf<Lease>): void {
    this.#finish(job, "done");
  }

  fail(job: JobOf<Lease>, error: unknown): void {
    const message = job.message!;
    const failure = toFailure(job.id, error);
    const toSettle = this.#listener.excuse?.(message, failure) ?? failure;
    const willRetry = !failure.permanent &&
      (message.attempt < this.#settings.retry.attempts || toSettle.retryAfterMs !== undefined);
    this.#failures.push(toSettle);
    this.#unreported.push([job, { message, error, failure, willRetry }]);
    if (this.#blocks(willRetry)) this.#block(job);
    else if (this.#blockedKeys.get(job.key) === job.position) this.#blockedKeys.delete(job.key);
    this.#finish(job, "failed");
  }

  /** Blocks the key until `fail` or `release` is called, if this error could make the message run again. */
  expectFailure(job: JobOf<Lease>, error: unknown): void {
    if (this.#blocks(!toFailure(job.id, error).permanent)) this.#block(job);
  }

  /** Gives the message back, without using an attempt. */
  release(job: JobOf<Lease>): void {
    this.#block(job);
    this.#finish(job, "released");
  }

  /** Releases the jobs that have not started, except the first `keep` of them. */
  releaseUnstarted(keep = 0): void {
    for (const job of this.jobs) if (job.state === "unstarted" && keep-- <= 0) this.release(job);
  }

  /**
   * Fails the jobs that have an error, by position, before any has started. An error that blocks its key waits until
   * its message is the key's first, or it would block the retries of earlier ones too.
   */
  screen(errors: readonly ({ error: unknown } | undefined)[]): void {
    const keysToRun = new Set<string | null>();
    for (const job of this.jobs) {
      if (job.state !== "unstarted") continue;
      const rejected = errors[job.position];
      if (rejected && keysToRun.has(job.key)) this.expectFailure(job, rejected.error);
      if (job.position >= (this.#blockedKeys.get(job.key) ?? Infinity)) this.release(job);
      else if (rejected) this.fail(job, rejected.error);
      else keysToRun.add(job.key);
    }
  }

  /** The store ignores what an earlier settle has told it. A message whose result `batch` cannot take is kept. */
  toSettle(batch?: ReportBatch): Sent {
    const done: number[] = [];
    const keep: number[] = [];
    for (const job of this.jobs) {
      if (job.message) keep.push(job.id);
      else if (job.state === "done" && !this.isBlocked(job)) {
        (batch?.add("results", job.id, job.result) === false ? keep : done).push(job.id);
      }
      if (!job.message) batch?.add("progress", job.id, job.progress);
    }
    return { done, failed: [...this.#failures], keep, reports: batch?.reports };
  }

  /** Forgets the failures and reports that the store now has. */
  settled({ failed, reports }: Sent): void {
    this.#failures.splice(0, failed.length);
    if (!reports) return;
    for (const job of this.#jobs) {
      if (job.id in (reports.results ?? {})) job.result = undefined;
      if (job.id in (reports.progress ?? {})) job.progress = undefined;
    }
  }

  /** The failures since the last call. */
  takeFailures(): FailedDelivery[] {
    return this.#unreported.splice(0).map(([job, delivery]) => ({ ...delivery, counts: !this.isBlocked(job) }));
  }

  #blocks(willRetry: boolean): boolean {
    return willRetry || this.#settings.onDead === "hold";
  }

  #block(job: JobOf<Lease>): void {
    if (job.key !== null && !this.isBlocked(job)) this.#blockedKeys.set(job.key, job.position);
  }

  #finish(job: Entry<Lease>, state: Entry<Lease>["state"]): void {
    if (job.state === "unstarted") this.#unstarted--;
    job.state = state;
    job.message = undefined;
    this.#unfinished--;
    this.#listener.onFinish?.(state === "done");
  }
}
