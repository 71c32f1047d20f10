/** Runs handlers: gives each its context, takes its result, and fails one that times out. */
import { PermanentError } from "../../model/handler-errors.ts";
import { toReport } from "../../model/reports.ts";
import { isThenable } from "../../util/kinds.ts";
import { after, performance } from "../../util/timers.ts";
import { timedOut } from "../failures.ts";
import type { BatchContext } from "../handler.ts";
import type { Job, OpenLease } from "../lease/open-lease.ts";
import type { ConsumerSettings } from "../options.ts";

/** How a handler failed. */
export interface Thrown {
  error: unknown;
  /** It was aborted for a reason that is not the message's fault, so no attempt is used. */
  interrupted: boolean;
}

/** One run of a handler, which gets this as its context. */
export class Call {
  /** Set by `Calls.add`, as is `now`. */
  topic = "";
  now!: () => Date;
  #controller: AbortController | undefined;
  #onProgress!: (job: Job) => void;
  readonly #subject: Job | readonly Job[];

  /** A list is a batch. */
  constructor(subject: Job | readonly Job[]) {
    this.#subject = subject;
  }

  get progress(): (value: unknown) => void {
    return (value) => {
      const jobs = Call.jobs(this);
      const json = toReport("progress", value, jobs[0]!.lease.claim.maxReportBytes);
      for (const job of jobs) {
        if (job.state !== "running") continue;
        job.progress = json;
        this.#onProgress(job);
      }
    };
  }

  /** Created lazily: most handlers never read it, and a signal costs more than the rest of a delivery. */
  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  /** These are static so that a handler does not see them. */
  static jobs(call: Call): readonly Job[] {
    return [call.#subject].flat();
  }

  static begin(call: Call, onProgress: (job: Job) => void): void {
    call.#onProgress = onProgress;
  }

  static keepResult(call: Call, returned: unknown): Thrown | undefined {
    const subject = call.#subject;
    if ("id" in subject) return keepResult(subject, returned);
    if (returned !== undefined && !(Array.isArray(returned) && returned.length === subject.length)) {
      return { error: new Error("A batch handler must return one result for each message"), interrupted: false };
    }
    subject.forEach((job, index) => {
      const thrown = keepResult(job, (returned as unknown[] | undefined)?.[index]);
      if (thrown) (call as BatchContext<Call>).fail(job, thrown.error);
    });
  }

  static abort(call: Call, reason: Error): void {
    (call.#controller ??= new AbortController()).abort(reason);
  }
}

/** The failure is permanent: another run would repeat the handler's effects, for a result that cannot be stored either. */
function keepResult(job: Job, value: unknown): Thrown | undefined {
  try {
    job.result = toReport("result", value, job.lease.claim.maxReportBytes);
  } catch (cause) {
    return { error: new PermanentError((cause as Error).message), interrupted: false };
  }
}

export interface Running {
  call: Call;
  lease: OpenLease;
  startedAt: number;
  /** What the handler has returned, or else thrown. */
  returned: unknown;
  thrown: Thrown | undefined;
  interrupted: boolean;
  /** Set when one of its messages is cancelled, which then is its outcome. */
  cancelled: Thrown | undefined;
  /** Set when it times out, which is then its outcome whatever it does. */
  overdue: { thrown: Thrown; cancelTimer(): void } | undefined;
  onEnd(thrown?: Thrown): void;
  onGiveUp: ((thrown: Thrown) => void) | undefined;
}

export const RESOLVED = Promise.resolve();

export class Calls {
  readonly #topic: string;
  readonly #settings: ConsumerSettings;
  /**
   * In start order, so the first one times out first, and one timer serves them all. A `Set` would be slower: it
   * reallocates its table when entries keep coming and going.
   */
  readonly #running: Running[] = [];
  readonly #onProgress: (job: Job) => void;
  #cancelTimer: (() => void) | undefined;

  constructor(topic: string, settings: ConsumerSettings, onProgress: (job: Job) => void) {
    this.#onProgress = onProgress;
    this.#topic = topic;
    this.#settings = settings;
  }

  get size(): number {
    return this.#running.length;
  }

  /**
   * Gives a handler its place, for `invoke`. Calls `onEnd` exactly once. A handler that times out keeps its place until
   * it ends, or for `stopTimeout`. `onGiveUp` says that it has failed although it still runs.
   */
  add(
    lease: OpenLease,
    call: Call,
    startedAt: number,
    onEnd: (thrown?: Thrown) => void,
    onGiveUp?: (thrown: Thrown) => void,
  ): Running {
    call.topic = this.#topic;
    Call.begin(call, this.#onProgress);
    const { claim } = lease;
    call.now = claim.clock ?? ((): Date => new Date(Date.parse(claim.now) + performance.now() - claim.receivedAt));
    const running: Running = {
      call,
      lease,
      startedAt,
      returned: undefined,
      thrown: undefined,
      interrupted: false,
      cancelled: undefined,
      overdue: undefined,
      onEnd,
      onGiveUp,
    };
    this.#running.push(running);
    this.#cancelTimer ??= after(this.#settings.timeout, () => this.#expire());
    return running;
  }

  /**
   * Calls the handler, and then `next`, which has to `follow` it. This must be the last thing in its microtask: if the
   * handler calls `enterWith` on an `AsyncLocalStorage`, the rest of that inherits the store.
   */
  invoke(running: Running, handle: () => unknown, next: () => void): void {
    void RESOLVED.then(next);
    try {
      running.returned = handle();
    } catch (error) {
      running.thrown = { error, interrupted: false };
    }
  }

  /** Invokes a handler in a microtask of its own, and follows it. */
  run(running: Running, handle: () => unknown): void {
    void RESOLVED.then(() => this.invoke(running, handle, () => this.follow(running)));
  }

  /** Ends the call at once, unless the handler has returned a promise. */
  follow(running: Running): void {
    if (!isThenable(running.returned)) return this.#end(running, running.thrown, running.returned);
    Promise.resolve(running.returned).then(
      (returned) => this.#end(running, undefined, returned),
      (error: unknown) => this.#end(running, { error, interrupted: running.interrupted }),
    );
  }

  /** Aborts the signals of one lease's handlers, or of all. */
  interrupt(reason: Error, lease?: OpenLease): void {
    for (const running of [...this.#running]) {
      if (lease && running.lease !== lease) continue;
      running.interrupted = true;
      Call.abort(running.call, reason);
    }
  }

  /** The job is released, and the store drops it. So are the others of its batch, which are delivered again. */
  cancel(job: Job): void {
    if (job.state === "unstarted") return job.lease.outcomes.release(job);
    const running = this.#running.find(({ call }) => Call.jobs(call).includes(job));
    if (!running) return;
    const error = new DOMException("The message was cancelled", "AbortError");
    running.cancelled = { error, interrupted: true };
    Call.abort(running.call, error);
  }

  /** Stops waiting for the handlers that have ignored their signals. */
  abandonAll(error: Error): void {
    const thrown = { error, interrupted: true };
    for (const running of [...this.#running]) {
      running.onGiveUp?.(thrown);
      this.#end(running, thrown);
    }
  }

  close(): void {
    this.#cancelTimer?.();
  }

  #end(running: Running, thrown?: Thrown, returned?: unknown): void {
    const index = this.#running.indexOf(running);
    if (index < 0) return;
    if (index === this.#running.length - 1) this.#running.pop();
    else this.#running.splice(index, 1);
    running.overdue?.cancelTimer();
    thrown = running.cancelled ?? running.overdue?.thrown ?? thrown;
    running.onEnd(thrown ?? (this.#settings.results ? Call.keepResult(running.call, returned) : undefined));
  }

  #expire(): void {
    const { timeout, stopTimeout } = this.#settings;
    this.#cancelTimer = undefined;
    for (const running of this.#running) {
      if (running.overdue) continue;
      const leftMs = running.startedAt + timeout - performance.now();
      if (leftMs > 0) return void (this.#cancelTimer = after(leftMs, () => this.#expire()));
      const thrown = { error: timedOut("handler", timeout), interrupted: running.interrupted };
      running.overdue = { thrown, cancelTimer: after(stopTimeout, () => this.#end(running)) };
      Call.abort(running.call, thrown.error);
      running.onGiveUp?.(thrown);
    }
  }
}
