/** Migrates one scope inside a transaction, and keeps its failures in the migration log. */
import type { TransactionLike } from "../../model/database.ts";
import { describeError } from "../../model/describe-error.ts";
import { advisoryLock } from "../advisory-lock.ts";
import type { Context } from "../context.ts";
import { isOutage } from "../database-errors.ts";
import { limitLockWait } from "../retry.ts";
import { execute, select } from "../sql.ts";
import { recordSql, systemBlock } from "./blocks.ts";
import { type Applied, appliedSql, assertNotTooOld, ownsLogSql, unusable } from "./gate.ts";

/** One topic, or with none the shared tables and all functions. */
export interface Scope {
  readonly topic?: { readonly id: number; readonly name: string };
}

/** Why a scope is as it was. */
export interface Failure extends Scope {
  readonly cause: unknown;
}

export const NAME_TAKEN_HINT = "Nothing was changed. If that object is yours, give pgtopic a schema of its own, with " +
  "the schema option. If it is pgtopic's, rows were deleted from its tables: restore them, or drop the schema.";

/** Does all that the scope lacks, or nothing. After a failure the transaction is still usable, and holds no new lock. */
export async function applyScope(context: Context, tx: TransactionLike, scope: Scope): Promise<Failure | undefined> {
  await execute(tx, "SAVEPOINT migration");
  try {
    await context.before?.("migration");
    if (scope.topic) {
      const [before] = await execute<{ value: string }>(tx, "SELECT current_setting('lock_timeout') AS value");
      await limitLockWait(tx);
      await execute(
        tx,
        `SELECT ${context.names.schema}.migrate_topic($1::bigint, $2)::text, set_config('lock_timeout', $3, true)`,
        [scope.topic.id, context.identity, before!.value],
      );
    } else {
      await advisoryLock(context, tx, "migrate");
      await execute(tx, `DO $pgtopic$ DECLARE v_applied integer; BEGIN ${systemBlock(context)} END $pgtopic$`);
    }
    await context.before?.("migration-commit");
    return undefined;
  } catch (cause) {
    if (isOutage(cause)) throw cause;
    await execute(tx, "ROLLBACK TO SAVEPOINT migration");
    return { ...scope, cause };
  }
}

/** How many of the system's steps the database has. It throws if this library cannot go on from there. */
export async function countSystemSteps(context: Context, db: TransactionLike): Promise<number> {
  const [log] = await select<{ owned: boolean | null }>(db, `SELECT ${ownsLogSql(context.schema)} AS owned`);
  if (log!.owned === false) throw unusable(context, "MIGRATION_FAILED", "foreign");
  if (log!.owned === null) return 0;
  const { applied } = (await select<{ applied: Applied }>(db, `SELECT ${appliedSql(context.names)} AS applied`))[0]!;
  if (applied.length === 0) throw unusable(context, "MIGRATION_FAILED", "emptied");
  assertNotTooOld(context, applied);
  return applied.length;
}

/** Notes the failure under the scope's first missing step, unless another process has applied them all since. */
export async function recordFailure(context: Context, tx: TransactionLike, { topic, cause }: Failure): Promise<void> {
  const { names: n, release } = context;
  await advisoryLock(context, tx, "migrate");
  if (topic) await execute(tx, `SELECT FROM ${n.topic} WHERE id = ${topic.id} FOR SHARE`);
  const steps = `step = 1 + cardinality(${appliedSql(n, topic && `${topic.id}`)})`;
  const values = { topicId: "$1::bigint", steps, identity: "$2", error: "$3" };
  const sql = recordSql(context.schema, topic ? release.topicSteps : release.systemSteps, values);
  await execute(tx, sql, [topic?.id, context.identity, describeError(cause)]);
}
