/** Brings the system, and then every topic, up to this library's tables and functions. */
import { describeError } from "../../model/describe-error.ts";
import { PgTopicError } from "../../model/errors.ts";
import { quote } from "../../util/text.ts";
import { backoffMs, performance, sleep } from "../../util/timers.ts";
import type { Context } from "../context.ts";
import { isCancelled, isConflict, isDuplicateObject, isLockTimeout } from "../database-errors.ts";
import { CONTENTION_MS, DDL_LOCK_TIMEOUT_MS, ownTransaction, withoutQueryTimeout, withRetry } from "../retry.ts";
import { execute, select } from "../sql.ts";
import { applyScope, countSystemSteps, type Failure, NAME_TAKEN_HINT, recordFailure, type Scope } from "./apply.ts";
import { cleanupBlock, lacksFunctionsSql } from "./blocks.ts";
import { warnIfExposed } from "./exposure.ts";
import { type Applied, appliedSql, compareVersions, isBehind } from "./gate.ts";

const MAX_FAILURES_IN_MESSAGE = 20;
/** Older ones can report a transaction as committed that Postgres rolled back. */
const OLDEST_PGLITE = "0.5.17";

/** Any number of processes may call it at once. */
export async function migrate(context: Context): Promise<void> {
  const { names: n } = context;
  await assertSupported(context);
  const isOld = await isSystemBehind(context);
  if (isOld) await report(context, await migrateScopes(context, [{}]));
  await warnIfExposed(context, isOld);

  const topics = await withRetry(context, (db) =>
    select<{ id: number; name: string; applied: Applied }>(
      db,
      `SELECT id, name, ${appliedSql(n, "t.id")} AS applied FROM ${n.topic} t WHERE NOT destroying ORDER BY id`,
    ));
  const behind = topics.filter(({ applied }) => isBehind(context, applied)).map((topic) => ({ topic }));
  if (behind.length > 0) await awaitEarlierCalls(context);
  const failures = await migrateScopes(context, behind);
  // A failover can take back system steps that were visible before the replica had them.
  if (failures.length > 0 && await isSystemBehind(context)) return await migrate(context);
  await report(context, failures);
  await withRetry(context, (db) => execute(db, `DO $pgtopic$ BEGIN ${cleanupBlock(context, "false")} END $pgtopic$`));
}

function isSystemBehind(context: Context): Promise<boolean> {
  return withRetry(context, async (db) =>
    await countSystemSteps(context, db) < context.release.systemSteps.length ||
    (await select(db, `SELECT WHERE ${lacksFunctionsSql(context)}`)).length > 0);
}

/**
 * A trigger that waited for the system's step is still inside the `produce` that this step has replaced, and about to
 * call a function that its topic's step drops. It has the topic table locked, so this waits for it, or long enough.
 */
async function awaitEarlierCalls(context: Context): Promise<void> {
  const sql = `DO $$ BEGIN
      SET LOCAL lock_timeout = ${DDL_LOCK_TIMEOUT_MS};
      LOCK TABLE ${context.names.topic} IN ACCESS EXCLUSIVE MODE;
      RAISE lock_not_available;
    EXCEPTION WHEN lock_not_available THEN END $$`;
  await withRetry(context, (db) => execute(db, sql));
}

/** Each scope has a transaction of its own. One that meets a lock is retried after all the others. */
async function migrateScopes(context: Context, scopes: Scope[]): Promise<Failure[]> {
  const failed: Failure[] = [];
  let deadline: number | undefined;
  for (let round = 0;; round++) {
    const busy: Failure[] = [];
    for (const scope of scopes) {
      const failure = await withRetry(
        context,
        () => ownTransaction(withoutQueryTimeout(context), (tx) => applyScope(context, tx, scope)),
      );
      if (failure) (isBusy(failure) ? busy : failed).push(failure);
    }
    deadline ??= performance.now() + CONTENTION_MS;
    // Inside the caller's transaction, waiting would prolong the locks that it has already taken.
    if (busy.length === 0 || performance.now() >= deadline || context.capabilities.inTransaction) {
      return [...failed, ...busy];
    }
    scopes = busy;
    await sleep(backoffMs(round, 200, 1000));
  }
}

function isBusy({ cause }: Failure): boolean {
  return isLockTimeout(cause) || isConflict(cause);
}

/** Records the failures, if there are any, and throws one error for them all. */
async function report(context: Context, failures: Failure[]): Promise<void> {
  if (failures.length === 0) return;
  const broken = failures.filter((failure) => !isBusy(failure));
  for (const failure of broken) {
    // The log may not exist yet, or this role may not write to it. The caller needs the step's error, not that one.
    await ownTransaction(context, (tx) => recordFailure(context, tx, failure)).catch(() => {});
  }

  const lines = failures.slice(0, MAX_FAILURES_IN_MESSAGE).map((failure) => describe(context, failure));
  if (failures.length > lines.length) lines.push(`and ${failures.length - lines.length} more`);
  const topics = failures.flatMap(({ topic }) => topic?.name ?? []);
  const others = topics.length > 0 ? "All other topics are up to date. " : "";
  const options = { cause: failures[0]!.cause, details: { topics } };
  throw broken.length > 0
    ? new PgTopicError("MIGRATION_FAILED", lines.join("; "), {
      ...options,
      hint: others + remedy(broken[0]!),
    })
    : new PgTopicError("TOPIC_BUSY", lines.join("; "), {
      ...options,
      hint: `${others}Migrate again once it has ended. pg_stat_activity lists open transactions.`,
    });
}

function remedy({ cause }: Failure): string {
  if (isDuplicateObject(cause)) return NAME_TAKEN_HINT;
  const action = isCancelled(cause) ? "Raise this role's statement_timeout" : "Remove the cause";
  return `What failed was rolled back. ${action}, and call migrate() again.`;
}

function describe(context: Context, failure: Failure): string {
  const { topic, cause } = failure;
  const what = topic ? `topic ${quote(topic.name)}` : `schema ${quote(context.schema)}`;
  return isBusy(failure)
    ? `Another transaction holds a lock that the migration of ${what} needs`
    : `The migration of ${what} failed: ${describeError(cause)}`;
}

/**
 * In LATIN1 and its like, one character that the encoding lacks fails every call that shares its statement, and in a
 * handler's error it keeps the lease from being settled. SQL_ASCII has no characters, which `kv.list` needs.
 */
async function assertSupported(context: Context): Promise<void> {
  const sql = "SELECT pg_catalog.current_setting('server_encoding') AS encoding, pg_catalog.version() AS version";
  const [row] = await withRetry(context, (db) => execute<{ encoding: string; version: string }>(db, sql));
  const pglite = /PGlite ([\d.]+)/.exec(row!.version)?.[1];
  if (pglite && compareVersions(pglite, OLDEST_PGLITE) < 0) {
    throw new PgTopicError(
      "MIGRATION_FAILED",
      `This is PGlite ${pglite}, and pgtopic needs ${OLDEST_PGLITE} or later`,
      {
        hint: "Nothing was changed. Upgrade @electric-sql/pglite.",
      },
    );
  }
  if (row!.encoding === "UTF8") return;
  throw new PgTopicError("MIGRATION_FAILED", `The database's encoding is ${row!.encoding}, and pgtopic needs UTF8`, {
    hint: "Nothing was changed. Use a database made by CREATE DATABASE name ENCODING 'UTF8' TEMPLATE template0.",
  });
}
