/** What `harness.openTransaction` is on every kind of database. */
import { PgTopicError } from "../model/errors.ts";
import { isLockTimeout } from "../postgres/database-errors.ts";
import { HarnessError } from "./errors.ts";

/** A transaction whose statements have run. Until it ends, it holds its locks and nobody sees its rows. */
export interface OpenTransaction<Result = unknown> {
  /** What its function returned. */
  readonly result: Result;
  commit(): Promise<void>;
  rollback(): Promise<void>;
}

/** Ending it again in the same way does nothing, and in the other way is an error. */
export function endingOnce<Result>(open: OpenTransaction<Result>): OpenTransaction<Result> {
  let ended: { by: string; done: Promise<void> } | undefined;
  const end = (by: "commit" | "rollback") => (): Promise<void> => {
    ended ??= { by, done: open[by]() };
    if (ended.by === by) return ended.done;
    return Promise.reject(new HarnessError(`Cannot ${by}: the transaction has already ended with ${ended.by}().`));
  };
  return { result: open.result, commit: end("commit"), rollback: end("rollback") };
}

const HELD = "a lock that a transaction from openTransaction holds";
const END_IT = "Call its commit() or rollback() first.";

export function endlessLockWait(): HarnessError {
  return new HarnessError(`The statement would wait for ever for ${HELD}. ${END_IT}`);
}

/** The library retries its own lock timeouts for longer than a test lasts. It does not retry this error. */
export function explainLockTimeout(error: unknown, sql: string, schema: string): unknown {
  if (!isLockTimeout(error) || !sql.includes(`"${schema}".`)) return error;
  // A produce limits its wait for a key only to let others pass, and then waits again.
  if (sql.includes(`"${schema}".produce_`)) return endlessLockWait();
  return new PgTopicError("TOPIC_BUSY", `This call needs ${HELD}`, { hint: END_IT });
}
