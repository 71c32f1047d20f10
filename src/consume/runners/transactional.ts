import { hasCode } from "../../model/errors.ts";
import type { Capacity } from "../../model/lease.ts";
import type { GroupTransactions } from "../../model/store.ts";
import { after, performance } from "../../util/timers.ts";
import { logBounded } from "../failure-log.ts";
import type { OpenLease } from "../lease/open-lease.ts";
import { Blame, type Progress } from "./blame.ts";
import { ConnectionSlots } from "./connection-slots.ts";
import { LeaseTransaction, type TransactionalHandler } from "./lease-transaction.ts";
import { finishJob, pacedAhead, pacedSize, type Runner, type RunnerHost } from "./runner.ts";

/** Postgres caches 64 subtransactions per backend, and slows every session down beyond that. */
const MAX_MESSAGES = 64;
/** After this many transactions in a row that committed no message, a conflict counts as the message's failure. */
const MAX_WITHOUT_PROGRESS = 50;
/** After a slow handler, this many messages get a transaction each. So where slow ones are common, they delay no other. */
const UNSHARED_AFTER_SLOW = 200;
const CONNECTION_WAIT_MS = 1000;

/** Gives each lease a transaction of its own, and chooses how many messages should share one. */
export class TransactionalRunner implements Runner {
  readonly #host: RunnerHost;
  readonly #transactions: GroupTransactions;
  readonly #handler: TransactionalHandler;
  readonly #slots: ConnectionSlots;
  readonly #blame: Blame;
  readonly #maxSize: number;
  /** Falls to 1 after a conflict or a failed commit, which several messages in one transaction make likelier. */
  #ceiling: number;
  #size: number;
  #ahead = 0;
  #unshared = 0;
  #withoutProgress = 0;
  /** Each cancels the warning about one wait for a connection. */
  readonly #waits = new Set<() => void>();

  constructor(host: RunnerHost, handler: TransactionalHandler) {
    const { group, settings, store } = host.member;
    this.#host = host;
    // `createConsumer` has checked that the store has them.
    const { pool } = this.#transactions = group.transactions!;
    this.#handler = handler;
    // One connection stays free for claims, settles, and what handlers and the application send on the pool.
    const limit = Math.max(1, pool.size - 1, pool.assumed && settings.statesConcurrency ? settings.concurrency : 0);
    this.#slots = new ConnectionSlots(pool, store.embedded ? Infinity : limit);
    this.#blame = new Blame(this.#transactions);
    this.#ceiling = this.#maxSize = Math.min(settings.batchSize, MAX_MESSAGES);
    this.#size = typeof handler === "function" ? 1 : this.#maxSize;
  }

  wanted(leases: ReadonlySet<OpenLease>): number {
    const concurrency = this.#transactions.pool.size === 1 ? 1 : this.#host.member.settings.concurrency;
    if (this.#slots.waiting || [...leases].filter((lease) => !lease.outcomes.finished).length >= concurrency) return 0;
    if (this.#host.limited && !this.#hasConnection(leases)) return 0;
    return this.#unshared > 0 ? 1 : Math.min(this.#size, this.#ceiling);
  }

  capacity(): Capacity | undefined {
    return typeof this.#handler === "function" ? { free: 1, ahead: this.#ahead } : undefined;
  }

  /** Whether a new lease would get a connection at once. If the pool has none, this joins the queue for one. */
  #hasConnection(leases: ReadonlySet<OpenLease>): boolean {
    // A lease that is being decoded has yet to take its own.
    if ([...leases].some((lease) => !lease.outcomes.finished && !lease.isRunning)) return false;
    if (this.#slots.available) return true;
    void this.#slots.take().then(() => {
      this.#slots.reserve();
      this.#host.changed();
    });
    return false;
  }

  run(lease: OpenLease): void {
    void this.#run(lease).then(() => this.#host.changed());
  }

  onIdle(): void {
    this.#slots.releaseReserved();
  }

  close(): void {
    this.#slots.close();
    for (const endWait of this.#waits) endWait();
  }

  async #run(lease: OpenLease): Promise<void> {
    const endWait = this.#beginWait();
    await this.#slots.take();
    this.#host.changed();
    // A lease that has to wait releases its messages to other consumers.
    if (lease.outcomes.finished) {
      endWait();
      return this.#slots.reserve();
    }
    const startedAt = performance.now();
    const transaction = new LeaseTransaction(this.#host, this.#transactions, lease, {
      onBegin: endWait,
      onSlow: () => this.#onSlow(),
    });
    let aborted: { error: unknown } | undefined;
    if (await lease.renewer.pause()) {
      await transaction.commit(this.#handler).catch((error: unknown) => aborted = { error });
    }
    endWait();
    lease.renewer.resume();
    const { started, current } = transaction;
    // A lost connection can end the transaction under a running handler.
    if (aborted) this.#host.calls.interrupt(this.#transactions.translate(aborted.error), lease);
    this.#slots.release();
    lease.outcomes.releaseUnstarted();
    // A key has one handler at a time, even if that ignores its signal.
    await transaction.handlerEnded;
    this.#record(lease, transaction, aborted);
    if (aborted && !transaction.abandoned) this.#assignBlame(lease, { started, current }, aborted.error);
    // If the commit's reply was lost, the settle reads what was done from the lease's row.
    for (const job of lease.outcomes.jobs) if (job.state === "running") lease.outcomes.release(job);
    if (typeof this.#handler === "function" && lease.outcomes.started > 0) {
      const elapsedMs = performance.now() - startedAt;
      this.#size = pacedSize(this.#size, lease, elapsedMs, this.#maxSize);
      this.#ahead = pacedAhead(lease, elapsedMs);
    }
  }

  /** Warns, unless the returned function is called soon. */
  #beginWait(): () => void {
    const { member } = this.#host;
    if (member.store.embedded) return () => {};
    const cancel = after(CONNECTION_WAIT_MS, () => {
      const line = "A transactional consumer waits for a connection; enlarge the pool, or lower concurrency";
      const { size, assumed } = this.#transactions.pool;
      const fields = { concurrency: member.settings.concurrency, [assumed ? "assumedPoolSize" : "poolSize"]: size };
      logBounded(member, "warn", line, "", () => fields);
    });
    const endWait = (): void => {
      cancel();
      this.#waits.delete(endWait);
    };
    this.#waits.add(endWait);
    return endWait;
  }

  #record(lease: OpenLease, transaction: LeaseTransaction, aborted: { error: unknown } | undefined): void {
    const transactions = this.#transactions;
    const { done, failed } = transaction;
    const conflicted = [...failed.values()].some((thrown) => transactions.isConflict(thrown.error));
    this.#withoutProgress = aborted || done.length === 0 ? this.#withoutProgress + 1 : 0;
    this.#ceiling = conflicted || aborted ? 1 : Math.min(this.#maxSize, this.#ceiling + 1);
    this.#unshared = transaction.wasSlow ? UNSHARED_AFTER_SLOW : Math.max(0, this.#unshared - 1);

    // In the order in which they ran, because the breaker counts failures in a row.
    for (const job of transaction.started) {
      const thrown = failed.get(job);
      if (thrown) finishJob(job, { ...thrown, interrupted: thrown.interrupted || this.#isFreeRetry(thrown.error) });
      else if (!aborted && done.includes(job)) lease.outcomes.succeed(job);
    }
  }

  #isFreeRetry(error: unknown): boolean {
    return this.#transactions.isConflict(error) && this.#withoutProgress <= MAX_WITHOUT_PROGRESS;
  }

  #assignBlame(lease: OpenLease, atAbort: Progress, cause: unknown): void {
    if (hasCode(cause, "LEASE_LOST") || this.#isFreeRetry(cause)) return;
    const { error, culprit, isConsumers } = this.#blame.judge(atAbort, cause);
    if (isConsumers) this.#host.onError(error);
    else if (culprit?.state === "running") lease.outcomes.fail(culprit, error);
  }

  #onSlow(): void {
    const { member } = this.#host;
    this.#unshared = UNSHARED_AFTER_SLOW;
    if (this.#transactions.pool.size > 1 || member.store.embedded) return;
    const line = "A slow transactional handler holds the pool's only connection, and every other query waits for it";
    logBounded(member, "warn", line, "", () => ({}));
  }
}
