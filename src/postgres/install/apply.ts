/** Applies the steps that one scope lacks, inside a transaction, and keeps the migration log. */
import type { TransactionLike } from "../../model/database.ts";
import { describeError } from "../../model/describe-error.ts";
import { hasCode, PgTopicError } from "../../model/errors.ts";
import { quote } from "../../util/text.ts";
import { advisoryLock } from "../advisory-lock.ts";
import type { Context } from "../context.ts";
import { isDuplicateObject, isOutage } from "../database-errors.ts";
import type { SystemNames } from "../names.ts";
import { limitLockWait } from "../retry.ts";
import { execute, select } from "../sql.ts";
import { type MigrationStep, placeholdersOf, type ResolvedTopic } from "../topic-shape.ts";
import { type Applied, appliedSql, assertNotTooOld, ownsLogSql, unusable } from "./gate.ts";

/** The system or one topic, with the steps that it should have. */
export interface Scope {
  readonly topic?: ResolvedTopic;
  readonly steps: readonly MigrationStep<void>[];
}

/** Why a scope is as it was. */
export interface Failure {
  readonly scope: Scope;
  /** The step that was running. */
  readonly index: number;
  readonly cause: unknown;
}

export const NAME_TAKEN_HINT = "Nothing was changed. If that object is yours, give pgtopic a schema of its own, with " +
  "the schema option. If it is pgtopic's, rows were deleted from its tables: restore them, or drop the schema.";

export function systemScope({ release, names }: Context): Scope {
  return { steps: release.systemSteps.map((step) => ({ ...step, sql: () => step.sql(names) })) };
}

export function topicScope({ release }: Context, topic: ResolvedTopic): Scope {
  return { topic, steps: release.topicSteps.map((step) => ({ ...step, sql: () => step.sql(placeholdersOf(topic)) })) };
}

export function stepStatement(sql: string): string {
  return `DO $step$ BEGIN ${sql} END $step$`;
}

/**
 * A statement that records steps, except for the first `after`. The other arguments are SQL expressions. It has to
 * follow all the steps: in a published database, the log refuses an upsert until step 2 gives it a replica identity.
 */
export function recordSql(
  n: SystemNames,
  steps: readonly Omit<MigrationStep<never>, "sql">[],
  { topicId, after, identity, error = "NULL" }: { topicId: string; after: string; identity: string; error?: string },
): string {
  const rows = steps.map(({ name, minLibrary }, index) => `(${index + 1}, '${name}', '${minLibrary}')`);
  return `INSERT INTO ${n.migrationLog} (topic_id, step, name, min_library, error, run_by, run_at)
    SELECT ${topicId}, step, name, min_library, ${error}, ${identity}, ${n.now}
    FROM (VALUES ${rows.join(", ")}) known (step, name, min_library) WHERE step > ${after}
    ON CONFLICT (topic_id, step) DO UPDATE SET name = excluded.name, min_library = excluded.min_library,
      error = excluded.error, run_by = excluded.run_by, run_at = excluded.run_at`;
}

/** Gives a new topic its tables and functions, in the transaction that creates it. */
export async function installTopic(context: Context, tx: TransactionLike, topic: ResolvedTopic): Promise<void> {
  const scope = topicScope(context, topic);
  for (const step of scope.steps) {
    await execute(tx, stepStatement(step.sql())).catch((cause: unknown) => {
      if (!isDuplicateObject(cause)) throw cause;
      const message = `Topic ${quote(topic.name)} cannot be created: ${describeError(cause)}`;
      throw new PgTopicError("MIGRATION_FAILED", message, { hint: NAME_TAKEN_HINT, cause });
    });
  }
  await record(context, tx, scope, 0, null);
}

/** Applies all the missing steps or none. After a failure the transaction is still usable, and holds no new lock. */
export async function applyMissingSteps(
  context: Context,
  tx: TransactionLike,
  scope: Scope,
): Promise<Failure | undefined> {
  let index = scope.steps.length - 1;
  await execute(tx, "SAVEPOINT migration");
  try {
    if (!scope.topic) await advisoryLock(context, tx, "migrate");
    const [before] = await execute<{ value: string }>(tx, "SELECT current_setting('lock_timeout') AS value");
    await limitLockWait(tx);
    if (scope.topic) {
      await execute(tx, `SELECT FROM ${context.names.topic} WHERE id = ${scope.topic.id} FOR NO KEY UPDATE`);
    }
    const applied = await countApplied(context, tx, scope);
    for (index = applied; index < scope.steps.length; index++) {
      if (!scope.topic && index === 0) await createSchema(context, tx);
      if (context.before) await context.before("migration-step");
      await execute(tx, stepStatement(scope.steps[index]!.sql()));
    }
    index = scope.steps.length - 1;
    if (context.before) await context.before("migration-record");
    if (applied < scope.steps.length) await record(context, tx, scope, applied, null);
    await execute(tx, "SELECT set_config('lock_timeout', $1, true)", [before!.value]);
    return undefined;
  } catch (cause) {
    if (isOutage(cause) || hasCode(cause, "LIBRARY_TOO_OLD")) throw cause;
    await execute(tx, "ROLLBACK TO SAVEPOINT migration");
    return { scope, index, cause };
  }
}

/** A topic that is gone, or being destroyed, lacks no step. */
export async function countApplied(context: Context, db: TransactionLike, { topic, steps }: Scope): Promise<number> {
  const { names: n } = context;
  if (!topic && !await hasMigrationLog(context, db)) return 0;
  const [row] = await select<{ applied: Applied }>(
    db,
    topic
      ? `SELECT ${appliedSql(n, "t.id")} AS applied FROM ${n.topic} t WHERE id = ${topic.id} AND NOT destroying`
      : `SELECT ${appliedSql(n)} AS applied`,
  );
  if (!row) return steps.length;
  if (!topic && row.applied.length === 0) throw unusable(context, "MIGRATION_FAILED", "emptied");
  assertNotTooOld(context, row.applied);
  return row.applied.length;
}

/** Notes the failure in the log, unless another process has applied the step since. */
export async function recordFailure(context: Context, tx: TransactionLike, failure: Failure): Promise<void> {
  const { scope, index, cause } = failure;
  await advisoryLock(context, tx, "migrate");
  if (scope.topic) await execute(tx, `SELECT FROM ${context.names.topic} WHERE id = ${scope.topic.id} FOR SHARE`);
  if (await countApplied(context, tx, scope) > index) return;
  await record(context, tx, { ...scope, steps: scope.steps.slice(0, index + 1) }, index, describeError(cause));
}

async function hasMigrationLog(context: Context, db: TransactionLike): Promise<boolean> {
  const { owned } = (await select<{ owned: boolean | null }>(db, `SELECT ${ownsLogSql(context.schema)} AS owned`))[0]!;
  if (owned === false) throw unusable(context, "MIGRATION_FAILED", "foreign");
  return owned !== null;
}

/** `IF NOT EXISTS` would ask for the right to create schemas even of a role that was given this one. */
async function createSchema(context: Context, tx: TransactionLike): Promise<void> {
  const found = await select(tx, "SELECT FROM pg_catalog.pg_namespace WHERE nspname = $1", [context.schema]);
  if (found.length === 0) await execute(tx, `CREATE SCHEMA ${context.names.schema}`);
}

async function record(
  context: Context,
  tx: TransactionLike,
  { topic, steps }: Scope,
  after: number,
  error: string | null,
): Promise<void> {
  const values = { topicId: "$1::bigint", after: "$2::integer", identity: "$3", error: "$4" };
  await execute(tx, recordSql(context.names, steps, values), [topic?.id, after, context.identity, error]);
}
