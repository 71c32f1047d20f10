import type { Queryable } from "../model/database.ts";
import { hasCode, PgTopicError } from "../model/errors.ts";
import type { Context } from "../postgres/context.ts";
import { isLockTimeout } from "../postgres/database-errors.ts";
import { serverLimitSql } from "../postgres/deadline.ts";
import { ownTransaction } from "../postgres/retry.ts";
import { execute } from "../postgres/sql.ts";

/** Upkeep holds locks that traffic needs. If its process freezes meanwhile, the server ends the transaction. */
const MAX_IDLE_MS = 10_000;

/**
 * A low-priority transaction: it waits at most `lockMs` for a lock, and then returns "busy" instead of trying
 * again. Its statements get custom plans, so that partition pruning leaves the other partitions unlocked.
 */
export async function tryTransaction<Result>(
  context: Context,
  lockMs: number,
  work: (tx: Queryable) => Promise<Result>,
): Promise<Result | "busy"> {
  const idleLimit = context.capabilities.embedded
    ? "''"
    : serverLimitSql("idle_in_transaction_session_timeout", MAX_IDLE_MS);
  try {
    return await ownTransaction(context, async (tx) => {
      await execute(
        tx,
        `SELECT set_config('lock_timeout', $1, true), ${idleLimit},
           set_config('plan_cache_mode', 'force_custom_plan', true), set_config('jit', 'off', true), ${
          flushStatsSql(context)
        }`,
        [lockMs],
      );
      return await work(tx).catch((error: unknown) => {
        // Without the driver's error as its cause, it is not retried.
        throw isLockTimeout(error) ? new PgTopicError("TOPIC_BUSY", "A lock is held", { hint: "" }) : error;
      });
    });
  } catch (error) {
    if (hasCode(error, "TOPIC_BUSY")) return "busy";
    throw error;
  }
}

/** SQL that flushes PGlite's statistics when the transaction ends, so that the vacuum chore sees the dead rows. */
export function flushStatsSql({ capabilities }: Context): string {
  return capabilities.embedded ? "pg_stat_force_next_flush()::text" : "''";
}
