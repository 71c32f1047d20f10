/** Runs one lease's messages in one transaction, which also records that they are done. */
import { hasCode, PgTopicError } from "../../model/errors.ts";
import type { Settled } from "../../model/lease.ts";
import type { Message } from "../../model/message.ts";
import type { GroupTransactions, HandlerTransaction } from "../../model/store.ts";
import { after, performance } from "../../util/timers.ts";
import type { Handler, TransactionalContext } from "../handler.ts";
import type { Job, OpenLease } from "../lease/open-lease.ts";
import { ReportBatch } from "../lease/reports.ts";
import { BatchCall } from "./batch.ts";
import { Call, type Thrown } from "./calls.ts";
import type { RunnerHost } from "./runner.ts";

export type TransactionalHandler = Handler<Message, TransactionalContext>;

/** How a handler call ended. Undefined is success. */
type Ending = Thrown | undefined;

/** A transaction that has been open this long starts no more handlers. */
const MAX_SHARED_MS = 500;
/** A handler that has run this long is slow. */
const SLOW_MS = 750;
const RELEASED: Settled = { done: 0, failures: [], dueInMs: 0 };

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
  readonly failed: Map<Job, Thrown> = new Map();
  readonly started: Job[] = [];
  /** The handler call whose savepoint is open. */
  current: { jobs: readonly Job[]; thrown?: Thrown | undefined } | undefined;
  /** Resolves once the last handler has ended. It may outlast the transaction. */
  handlerEnded: Promise<unknown> | undefined;
  wasSlow = false;
  /** It was rolled back on purpose, under a handler that was still running. */
  abandoned = false;

  readonly #host: RunnerHost;
  readonly #transactions: GroupTransactions;
  readonly #lease: OpenLease;
  readonly #events: TransactionEvents;
  #cancelSlowTimer: (() => void) | undefined;
  /** The running handler has timed out, or the consumer has stopped waiting for it. */
  #gaveUp = false;

  constructor(
    host: RunnerHost,
    transactions: GroupTransactions,
    lease: OpenLease,
    events: TransactionEvents,
  ) {
    this.#host = host;
    this.#transactions = transactions;
    this.#lease = lease;
    this.#events = events;
  }

  /** Rejects if the transaction did not commit, or may not have. */
  commit(handler: TransactionalHandler): Promise<void> {
    return this.#transactions.withLeaseLock(this.#lease.claim, async (transaction) => {
      this.#events.onBegin();
      if (typeof handler === "function") await this.#runEach(transaction, handler);
      else await this.#runBatch(transaction, handler);
      const batch = new ReportBatch(this.#host.member.settings.keepFor, Infinity);
      for (const job of this.done) {
        batch.add("results", job.id, job.result);
        job.result = undefined;
      }
      return { done: this.done.map((job) => job.id), reports: batch.reports };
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
    for (const job of this.#lease.outcomes.jobs) {
      if (!this.#start(job)) continue;
      const message = job.message!;
      const call = Object.assign(new Call(job), { tx: transaction.tx });
      this.#cancelSlowTimer = after(SLOW_MS, () => {
        this.wasSlow = true;
        this.#events.onSlow();
        this.#releaseUnstarted(transaction);
      });
      const thrown = await this.#inSavepoint(transaction, [job], call, () => handler(message, call), () => true);
      this.#cancelSlowTimer();
      if (!thrown) this.done.push(job);
      // Only a new transaction can recover from a conflict: this one keeps its snapshot, and its earlier messages'
      // locks.
      else if (this.#gaveUp || this.#transactions.isConflict(thrown.error)) return;
      if (performance.now() > lastStartAt) return;
    }
  }

  /** So that they need not wait for a slow handler. With one connection, they would wait for it just the same. */
  #releaseUnstarted({ releaseEarly }: HandlerTransaction): void {
    const { outcomes } = this.#lease;
    outcomes.releaseUnstarted();
    const ids = outcomes.jobs.filter(({ state }) => state === "released").map(({ id }) => id);
    if (ids.length === 0 || this.#transactions.pool.size === 1) return;
    // If this fails, the lease's settle releases them.
    releaseEarly?.(ids, this.started.flatMap(({ key }) => key ?? [])).then(
      () => this.#host.onSettled(RELEASED),
      () => {},
    );
  }

  /**
   * One savepoint holds the whole batch's writes. If some messages fail, it is rolled back and the others run again.
   */
  async #runBatch(
    transaction: HandlerTransaction,
    handler: Exclude<TransactionalHandler, (...args: never[]) => unknown>,
  ): Promise<void> {
    let jobs = this.#lease.outcomes.jobs.filter((job) => this.#start(job));
    while (jobs.length > 0) {
      const failures = new Map<number, unknown>();
      const call = Object.assign(new BatchCall(jobs, failures), { tx: transaction.tx });
      const messages = jobs.map((job) => job.message!);
      const invoke = (): unknown => handler.batch(messages, call);
      const thrown = await this.#inSavepoint(transaction, jobs, call, invoke, () => failures.size === 0);
      if (this.#gaveUp) return;
      if (failures.size === 0) {
        if (!thrown) this.done.push(...jobs);
        return;
      }
      jobs = jobs.filter((job) => {
        if (this.#lease.outcomes.isBlocked(job)) return false;
        if (!failures.has(job.id)) return true;
        this.#fail(job, { error: failures.get(job.id), interrupted: false });
        return false;
      });
    }
  }

  /** Resolves when the handler ends or times out. */
  #call(call: Call, invoke: () => unknown): Promise<Ending> {
    return new Promise((resolve) => {
      const giveUp = (thrown: Thrown): void => {
        this.#gaveUp = true;
        resolve(thrown);
      };
      const { calls } = this.#host;
      this.handlerEnded = new Promise<Ending>((onEnd) =>
        calls.run(calls.add(this.#lease, call, performance.now(), onEnd, giveUp), invoke)
      ).then(resolve);
    });
  }

  /** Keeps the handler's writes if it succeeds. `keep` is false if it has named the failed messages itself. */
  async #inSavepoint(
    transaction: HandlerTransaction,
    jobs: readonly Job[],
    call: Call,
    invoke: () => unknown,
    keep: () => boolean,
  ): Promise<Ending> {
    await transaction.savepoint();
    this.current = { jobs };
    let thrown = this.current.thrown = await this.#call(call, invoke);
    if (thrown && this.#gaveUp) {
      thrown = { ...thrown, error: this.#explainTimeout(thrown.error) };
      for (const job of jobs) this.#fail(job, thrown);
      // If the handler may still write, the whole transaction has to be rolled back.
      this.abandoned = !transaction.revoke();
      if (this.abandoned) throw thrown.error;
    } else if (!thrown && keep()) {
      // This fails if the handler swallowed a statement's error.
      const isLast = jobs.length > 1 || jobs[0] === this.#lease.outcomes.jobs.at(-1);
      thrown = await transaction.releaseSavepoint(isLast).then(() => undefined, (error: unknown) => {
        const lost = this.#transactions.translate(error).code === "DATABASE_UNAVAILABLE";
        if (lost || this.#transactions.exceededLimit(error)) throw error;
        return { error, interrupted: false };
      });
      if (!thrown) return this.current = undefined;
    }
    await transaction.rollBackSavepoint();
    this.current = undefined;
    if (thrown && keep()) { for (const job of jobs) this.#fail(job, thrown); }
    return thrown;
  }

  #fail(job: Job, thrown: Thrown): void {
    this.failed.set(job, thrown);
    this.#lease.outcomes.expectFailure(job, thrown.interrupted ? undefined : thrown.error);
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
