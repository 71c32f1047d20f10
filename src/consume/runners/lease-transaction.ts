/** Runs one lease's messages in one transaction, which also records that they are done. */
import { hasCode, PgTopicError } from "../../model/errors.ts";
import { PermanentError } from "../../model/handler-errors.ts";
import type { Message } from "../../model/message.ts";
import type { GroupTransactions, HandlerTransaction } from "../../model/store.ts";
import { after, performance } from "../../util/timers.ts";
import type { Handler, TransactionalContext } from "../handler.ts";
import type { Job, OpenLease } from "../lease/open-lease.ts";
import { BatchCall } from "./batch.ts";
import { Call, type Thrown } from "./calls.ts";
import type { RunnerHost } from "./runner.ts";

export type TransactionalHandler = Handler<Message, TransactionalContext>;

/** How a handler call ended. Undefined is success. */
type Ending = Thrown | undefined;

/** A transaction that has been open this long starts no more handlers. */
const MAX_SHARED_MS = 500;
/** A handler that has run this long is evicted from a transaction that it shares. */
const SLOW_MS = 750;

/** A slow handler's writes cannot be left out of a commit while it goes on. So it is aborted, and must run again. */
export interface Eviction {
  /** Its job, after the earlier ones of its key that were rolled back with it. */
  jobs: Job[];
  /** Resolves when the aborted handler has ended, or has timed out. */
  ended: Promise<Ending>;
}

export interface TransactionEvents {
  /** The transaction has its connection. */
  onBegin(): void;
  onSlow(): void;
}

/** Nothing is reported to the lease until the transaction has ended, so its outcomes are collected here. */
export class LeaseTransaction {
  /** Their writes are in the transaction. */
  readonly done: Job[] = [];
  /** Their writes have been rolled back. */
  readonly failed = new Map<Job, Thrown>();
  readonly started: Job[] = [];
  /** The handler call whose savepoint is open. */
  current: { jobs: readonly Job[]; thrown?: Thrown | undefined } | undefined;
  eviction: Eviction | undefined;
  wasSlow = false;
  /** It was rolled back on purpose, under a handler that was still running. */
  abandoned = false;

  readonly #host: RunnerHost;
  readonly #transactions: GroupTransactions;
  readonly #lease: OpenLease;
  readonly #jobs: readonly Job[];
  readonly #events: TransactionEvents;
  #cancelSlowTimer: (() => void) | undefined;
  /** For each key, the id of its first message that will run again. */
  readonly #blockedKeys = new Map<string | null, number>();

  constructor(
    host: RunnerHost,
    transactions: GroupTransactions,
    lease: OpenLease,
    jobs: readonly Job[],
    events: TransactionEvents,
  ) {
    this.#host = host;
    this.#transactions = transactions;
    this.#lease = lease;
    this.#jobs = jobs;
    this.#events = events;
  }

  /** Rejects if the transaction did not commit, or may not have. */
  commit(handler: TransactionalHandler): Promise<void> {
    return this.#transactions.withLeaseLock(this.#lease.claim, async (transaction) => {
      this.#events.onBegin();
      if (typeof handler === "function") await this.#runEach(transaction, handler);
      else await this.#runBatch(transaction, handler);
      return this.done.map((job) => job.id);
    }).finally(() => this.#cancelSlowTimer?.());
  }

  #start(job: Job): boolean {
    if (!this.#lease.start(job, performance.now())) return false;
    this.started.push(job);
    return true;
  }

  async #runEach(
    transaction: HandlerTransaction,
    handler: (message: Message, context: TransactionalContext) => unknown,
  ): Promise<void> {
    const lastStartAt = performance.now() + MAX_SHARED_MS;
    for (const job of this.#jobs) {
      if (this.#blockedKeys.has(job.key) || !this.#start(job)) continue;
      const message = job.message!;
      const call = Object.assign(new Call(), { tx: transaction.tx });
      const run = (): Promise<Ending> => this.#evictIfSlow(job, call, this.#call(call, () => handler(message, call)));
      const thrown = await this.#inSavepoint(transaction, [job], run, () => true);
      if (this.eviction) return;
      if (!thrown) this.done.push(job);
      // Only a new transaction can recover from a conflict: this one keeps its snapshot, and its earlier messages'
      // locks.
      else if (this.#transactions.isConflict(thrown.error)) return;
      if (performance.now() > lastStartAt) return;
    }
  }

  #evictIfSlow(job: Job, call: Call, ended: Promise<Ending>): Promise<Ending> {
    return new Promise((resolve) => {
      const cancel = this.#cancelSlowTimer = after(SLOW_MS, () => {
        this.wasSlow = true;
        this.#events.onSlow();
        if (this.#host.stopping || !this.#holdsUpOthers(job)) return;
        this.eviction = { jobs: [job], ended };
        const error = new DOMException("The handler is slow, and will run again in its own transaction", "AbortError");
        Call.abort(call, error);
        resolve({ error, interrupted: true, abandoned: true });
      });
      void ended.then(resolve).then(cancel);
    });
  }

  /** With one connection, the others would wait for its next transaction just the same. */
  #holdsUpOthers({ key }: Job): boolean {
    if (this.#transactions.pool.size === 1) return false;
    return this.started.length > 1 ||
      this.#jobs.some((other) => other.state === "unstarted" && (key === null || other.key !== key));
  }

  /**
   * One savepoint holds the whole batch's writes. If some messages fail, it is rolled back and the others run again.
   */
  async #runBatch(
    transaction: HandlerTransaction,
    handler: Exclude<TransactionalHandler, (...args: never[]) => unknown>,
  ): Promise<void> {
    let jobs = this.#jobs.filter((job) => this.#start(job));
    while (jobs.length > 0) {
      const failures = new Map<number, unknown>();
      const call = Object.assign(new BatchCall(jobs, failures), { tx: transaction.tx });
      const messages = jobs.map((job) => job.message!);
      const run = (): Promise<Ending> => this.#call(call, () => handler.batch(messages, call));
      const thrown = await this.#inSavepoint(transaction, jobs, run, () => failures.size === 0);
      if (failures.size === 0) {
        if (!thrown) this.done.push(...jobs);
        return;
      }
      jobs = jobs.filter((job) => {
        if (job.id > (this.#blockedKeys.get(job.key) ?? Infinity)) return false;
        if (!failures.has(job.id)) return true;
        this.#fail(job, { error: failures.get(job.id), interrupted: false, abandoned: false });
        return false;
      });
    }
  }

  #call(call: Call, invoke: () => unknown): Promise<Ending> {
    return new Promise((resolve) => this.#host.calls.run(this.#lease, call, performance.now(), invoke, resolve));
  }

  /** Keeps the handler's writes if it succeeds. `keep` is false if it has named the failed messages itself. */
  async #inSavepoint(
    transaction: HandlerTransaction,
    jobs: readonly Job[],
    run: () => Promise<Ending>,
    keep: () => boolean,
  ): Promise<Ending> {
    await transaction.savepoint();
    this.current = { jobs };
    let thrown = this.current.thrown = await run();
    if (thrown?.abandoned) {
      thrown = { ...thrown, error: this.#explainTimeout(thrown.error) };
      const revoked = transaction.revoke();
      if (!revoked || !this.eviction) this.#abandon(jobs, thrown);
    } else if (!thrown && keep()) {
      // This fails if the handler swallowed a statement's error.
      const isLast = jobs.length > 1 || jobs[0] === this.#jobs.at(-1);
      thrown = await transaction.releaseSavepoint(isLast).then(() => undefined, (error: unknown) => {
        const lost = this.#transactions.translate(error).code === "DATABASE_UNAVAILABLE";
        if (lost || this.#transactions.exceededLimit(error)) throw error;
        return { error, interrupted: false, abandoned: false };
      });
      if (!thrown) return this.current = undefined;
    }
    await transaction.rollBackSavepoint();
    this.current = undefined;
    if (thrown && keep() && !this.eviction) { for (const job of jobs) this.#fail(job, thrown); }
    return thrown;
  }

  /** The handler may still write, so the whole transaction has to be rolled back. */
  #abandon(jobs: readonly Job[], thrown: Thrown): never {
    this.abandoned = true;
    const { key } = jobs[0]!;
    if (this.eviction) this.eviction.jobs.unshift(...this.done.filter((job) => key !== null && job.key === key));
    else for (const job of jobs) this.#fail(job, thrown);
    throw thrown.error;
  }

  #fail(job: Job, thrown: Thrown): void {
    this.failed.set(job, thrown);
    const freesKey = thrown.error instanceof PermanentError && this.#host.member.settings.onDead !== "hold";
    if (job.key === null || freesKey) return;
    this.#blockedKeys.set(job.key, Math.min(job.id, this.#blockedKeys.get(job.key) ?? Infinity));
  }

  #explainTimeout(error: unknown): unknown {
    if (this.#transactions.pool.size > 1 || !hasCode(error, "HANDLER_TIMEOUT")) return error;
    const database = this.#host.member.store.embedded ? "PGlite" : "The pool";
    return new PgTopicError(
      "HANDLER_TIMEOUT",
      `${error.message}, and was rolled back. ${database} has one connection, so a query made outside context.tx waits for ever`,
      { hint: "Run every query on context.tx, and give produce { tx: context.tx }." },
    );
  }
}
