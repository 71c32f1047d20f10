/** Runs the library's own statements and transactions, and retries them where that is safe. */
import type { Queryable, TransactionLike } from "../model/database.ts";
import { backoffMs, performance, sleep } from "../util/timers.ts";
import type { Context } from "./context.ts";
import { isConflict, isLockTimeout, isOutage, toPgTopicError } from "./database-errors.ts";
import { serverLimitSql, watchedDatabase, watchedTransaction } from "./deadline.ts";
import { execute } from "./sql.ts";

/** How long conflicts and lock timeouts are retried. */
export const CONTENTION_MS = 30_000;
/** DDL that waits for a lock makes all traffic queue behind it, so it times out after this long and retries. */
export const DDL_LOCK_TIMEOUT_MS = 200;

async function retrying<Result>(context: Context, work: () => Promise<Result>, outageMs: number): Promise<Result> {
  let firstFailedAt: number | undefined;
  for (let tries = 0;; tries++) {
    try {
      return await work();
    } catch (error) {
      firstFailedAt ??= performance.now();
      const contended = isConflict(error) || isLockTimeout(error);
      const retryForMs = contended ? CONTENTION_MS : isOutage(error) ? outageMs : 0;
      // A client that was made on the caller's transaction cannot retry: the error has aborted that transaction.
      const leftMs = firstFailedAt + retryForMs - performance.now();
      if (context.capabilities.inTransaction || leftMs <= 0) throw toPgTopicError(error);
      await sleep(Math.min(leftMs, isConflict(error) ? backoffMs(tries, 1, 100) : backoffMs(tries, 50, 1000)));
    }
  }
}

/** For idempotent work: it is also retried after a lost connection. */
export function withRetry<Result>(context: Context, work: (db: Queryable) => Promise<Result>): Promise<Result> {
  return retrying(context, () => work(context.database), context.retryForMs);
}

/** As `withRetry`, for short statements: a statement that exceeds `queryTimeout` counts as a lost connection. */
export function roundTrip<Result>(context: Context, work: (db: Queryable) => Promise<Result>): Promise<Result> {
  return withRetry(context, () => work(watchedDatabase(context)));
}

/**
 * A transaction of the library's own, retried after a conflict. It is read committed whatever the database's
 * default, because it takes a lock and then has to see what was committed while it waited. Traffic needs those locks,
 * so the server ends it if this process stops responding.
 */
export function ownTransaction<Result>(context: Context, work: (tx: Queryable) => Promise<Result>): Promise<Result> {
  const { capabilities, queryTimeoutMs } = context;
  const idleMs = queryTimeoutMs === Infinity ? CONTENTION_MS : queryTimeoutMs;
  const limits = (["idle_in_transaction_session_timeout", "tcp_user_timeout"] as const)
    .map((name) => serverLimitSql(name, idleMs));
  return retrying(context, () =>
    watchedTransaction(context, async (tx) => {
      await execute(tx, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
      if (!capabilities.embedded && !capabilities.inTransaction) await execute(tx, `SELECT ${limits.join(", ")}`);
      return await work(tx);
    }), 0);
}

/** For work that is also correct when each of its statements commits alone, as they do where there are no transactions. */
export function ownTransactionIfAny<Result>(
  context: Context,
  work: (db: Queryable) => Promise<Result>,
): Promise<Result> {
  if (context.capabilities.transactions !== false) return ownTransaction(context, work);
  return retrying(context, () => work(watchedDatabase(context)), 0);
}

/** For work whose statements grow with the data, and so may take any time. */
export function withoutQueryTimeout(context: Context): Context {
  return { ...context, queryTimeoutMs: Infinity };
}

/** From here on, `ownTransaction` retries instead of queueing for a lock. */
export async function limitLockWait(tx: TransactionLike): Promise<void> {
  await execute(tx, `SET LOCAL lock_timeout = ${DDL_LOCK_TIMEOUT_MS}`);
}
