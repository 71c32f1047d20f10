import type { Capacity } from "../../model/lease.ts";
import type { Message } from "../../model/message.ts";
import { nextTurn, performance } from "../../util/timers.ts";
import { decode, type Verdict } from "../decode.ts";
import type { HandlerContext } from "../handler.ts";
import type { Job, OpenLease } from "../lease/open-lease.ts";
import { Call, RESOLVED, type Running } from "./calls.ts";
import { distantSize, finishJob, pacedAhead, pacedSize, type Runner, type RunnerHost } from "./runner.ts";

/** Handlers that never wait for I/O would otherwise block the event loop. */
const TIME_SLICE_MS = 20;
/** Beyond `batchSize`, a claim holds at most this much work, so that other consumers can still yield to it. */
const LARGE_CLAIM_MS = 50;
/** A larger claim pays only far from the database. */
const MAX_NEAR_SIZE = 5000;

/** Calls a handler for each message, in the order of the claim, several at once but never two of one key. */
export class EachRunner implements Runner {
  /** So that a slow schema holds up only its own message and key. */
  readonly decodes = true;
  readonly #host: RunnerHost;
  readonly #handler: (message: Message, context: HandlerContext) => unknown;
  /** The leases with jobs that have not been dispatched, and the next job's index in the first. */
  readonly #queue: OpenLease[] = [];
  #index = 0;
  /** For each key that is running, the jobs queued behind it. */
  readonly #busyKeys = new Map<string, Job[]>();
  /** Jobs whose key has just become free. */
  readonly #resumed: Job[] = [];
  /** When each lease's first job was reached. */
  readonly #reachedAt = new WeakMap<OpenLease, number>();
  #size: number;
  #ahead = 0;
  /** The least time that a claim has spent on its way to the store and back. */
  #distanceMs = Infinity;
  #dispatching = false;
  #sliceEndsAt = 0;
  /** The job whose handler the last step has called. */
  #job: Job | undefined;
  #running: Running | undefined;

  constructor(host: RunnerHost, handler: (message: Message, context: HandlerContext) => unknown) {
    this.#host = host;
    this.#handler = handler;
    this.#size = Math.min(host.member.settings.concurrency, host.member.settings.batchSize);
  }

  wanted(leases: ReadonlySet<OpenLease>): number {
    const { concurrency, batchSize } = this.#host.member.settings;
    if (this.#host.limited) {
      const { free, ahead } = this.capacity(leases);
      return free === 0 ? 0 : Math.min(batchSize, free + ahead);
    }
    let unreached = 0;
    for (const lease of leases) {
      if (lease.outcomes.unstarted > 0 && (!lease.isRunning || this.#queue.includes(lease))) unreached++;
    }
    const free = concurrency - this.#host.calls.size;
    if (unreached === 0 && free > 0) return Math.max(this.#size, Math.min(batchSize, free));
    // For fast handlers, prefetch one claim, so that the database and this process work at the same time.
    return unreached === 1 && this.#size >= batchSize && batchSize > concurrency ? this.#size : 0;
  }

  capacity(leases: ReadonlySet<OpenLease>): Capacity {
    const { concurrency } = this.#host.member.settings;
    let free = concurrency - this.#host.calls.size;
    for (const { outcomes } of leases) free -= outcomes.unstarted;
    // Slow handlers that are still running have not shown in the pace yet.
    return { free: Math.max(0, free), ahead: 2 * free >= concurrency ? this.#ahead : 0 };
  }

  run(lease: OpenLease): void {
    const { sentAt, receivedAt, tookMs } = lease.claim;
    this.#distanceMs = Math.min(this.#distanceMs, this.#host.member.store.embedded ? 0 : receivedAt - sentAt - tookMs);
    this.#queue.push(lease);
    if (this.#dispatching) return;
    this.#sliceEndsAt = performance.now() + TIME_SLICE_MS;
    this.#dispatch();
  }

  #dispatch(): void {
    if (!this.#dispatching) void RESOLVED.then(this.#step);
    this.#dispatching = true;
  }

  /** Follows one handler and calls the next, so that a message costs a single microtask. */
  readonly #step = (): void => {
    const { calls, member } = this.#host;
    const last = this.#job;
    if (last) {
      calls.follow(this.#running!);
      this.#job = this.#running = undefined;
      if (last.key !== null && last.state === "running" && !this.#busyKeys.has(last.key)) {
        this.#busyKeys.set(last.key, []);
      }
    }
    while (calls.size < member.settings.concurrency) {
      const now = performance.now();
      if (now > this.#sliceEndsAt) {
        return void nextTurn().then(() => {
          this.#sliceEndsAt = performance.now() + TIME_SLICE_MS;
          this.#step();
        });
      }
      const job = this.#resumed.pop() ?? this.#nextJob(now);
      if (!job) {
        this.#host.changed();
        break;
      }
      if (job.lease.start(job, now)) return this.#call(job, now);
      this.#ended(job);
    }
    this.#dispatching = false;
  };

  #nextJob(now: number): Job | undefined {
    for (let lease; (lease = this.#queue[0]);) {
      if (this.#index === 0) this.#reachedAt.set(lease, now);
      const job = lease.outcomes.jobAt(this.#index++);
      if (this.#index >= lease.claim.count) {
        this.#queue.shift();
        this.#index = 0;
        this.#host.changed();
      }
      if (!job) continue;
      const behind = job.key === null || this.#busyKeys.size === 0 ? undefined : this.#busyKeys.get(job.key);
      if (!behind) return job;
      behind.push(job);
    }
    return undefined;
  }

  #call(job: Job, now: number): void {
    const { calls } = this.#host;
    const call = new Call(job);
    this.#job = job;
    this.#running = calls.add(job.lease, call, now, (thrown) => {
      finishJob(job, thrown);
      this.#ended(job);
      this.#dispatch();
    });
    calls.invoke(this.#running, () => this.#invoke(job, call), this.#step);
  }

  #invoke({ lease, message }: Job, call: Call): unknown {
    const { settings } = this.#host.member;
    const handle = (rejected: Verdict): unknown => {
      if (rejected) throw rejected.error;
      return this.#handler(message!, call);
    };
    const verdict = decode(settings, lease.claim, message!, call);
    return verdict instanceof Promise ? verdict.then(handle) : handle(verdict);
  }

  #ended({ key, lease }: Job): void {
    if (lease.outcomes.finished) this.#pace(lease);
    if (key === null || this.#busyKeys.size === 0) return;
    const next = this.#busyKeys.get(key)?.shift();
    if (next) this.#resumed.push(next);
    else this.#busyKeys.delete(key);
  }

  #pace(lease: OpenLease): void {
    const reachedAt = this.#reachedAt.get(lease);
    if (reachedAt === undefined) return;
    this.#reachedAt.delete(lease);
    const elapsedMs = performance.now() - reachedAt;
    this.#ahead = pacedAhead(lease, elapsedMs);
    const { batchSize, maxBatchSize } = this.#host.member.settings;
    const fitting = Math.floor(lease.outcomes.started * LARGE_CLAIM_MS / Math.max(elapsedMs, 0.001));
    const near = pacedSize(this.#size, lease, elapsedMs, Math.max(batchSize, Math.min(MAX_NEAR_SIZE, fitting)));
    this.#size = Math.min(maxBatchSize, Math.max(near, distantSize(lease, elapsedMs, this.#distanceMs)));
  }
}
