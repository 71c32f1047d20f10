/** Tells whether this library can run against the steps that a database has applied. */
import { type ErrorCode, PgTopicError } from "../../model/errors.ts";
import { quote } from "../../util/text.ts";
import type { Context } from "../context.ts";
import type { SystemNames } from "../names.ts";

/** The `minLibrary` of each applied step of one scope, in order. */
export type Applied = string[];

/** SQL for a scope's `Applied`. Without a topic id, the scope is the system's. */
export function appliedSql(n: SystemNames, topicId?: string): string {
  return `ARRAY(SELECT min_library FROM ${n.migrationLog}
    WHERE topic_id ${topicId ? `= ${topicId}` : "IS NULL"} AND error IS NULL ORDER BY step)`;
}

export function notMigrated(context: Context, cause?: unknown): PgTopicError {
  return new PgTopicError(
    "NOT_MIGRATED",
    `Schema ${quote(context.schema)} has not been migrated for pgtopic ${context.release.version}`,
    { hint: "Call client.migrate() first, as a role that may create tables.", cause },
  );
}

/** A migration has yet to reach this topic, or has failed at it. */
export function topicNotMigrated(context: Context, name: string, cause?: unknown): PgTopicError {
  return new PgTopicError(
    "NOT_MIGRATED",
    `Topic ${quote(name)} has not been migrated for pgtopic ${context.release.version}`,
    { hint: "Call client.migrate() as the role that owns the schema, and try again.", retryable: true, cause },
  );
}

/** Why a schema that has a `migration_log` cannot be used. `%` stands for the schema, as in PL/pgSQL's RAISE. */
export const UNUSABLE = {
  foreign: {
    message: "Schema % already has a table migration_log, which is not pgtopic's",
    hint: "Nothing was changed. Give pgtopic a schema of its own, with the schema option.",
  },
  emptied: {
    message: "Schema % has pgtopic's tables, but they have been emptied, as by a TRUNCATE or a schema-only dump",
    hint: "Restore their rows from a backup. Or, to start afresh, drop pgtopic's tables and functions (with DROP " +
      "SCHEMA ... CASCADE if the schema holds nothing else) and migrate again. Leave them out when you empty a test database.",
  },
} as const;

export function unusable(context: Context, code: ErrorCode, why: keyof typeof UNUSABLE): PgTopicError {
  const { message, hint } = UNUSABLE[why];
  return new PgTopicError(code, message.replace("%", quote(context.schema)), { hint });
}

/** SQL for whether the schema's `migration_log` is pgtopic's, or null if it has none. */
export function ownsLogSql(schema: string): string {
  // It reads the catalog's tables, because this backend's caches may not show yet what another has just committed.
  return `(SELECT EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attname = 'min_library')
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace s ON s.oid = relnamespace
    WHERE nspname = '${schema}' AND relname = 'migration_log')`;
}

export function assertNotTooOld(context: Context, applied: Applied): void {
  const { version } = context.release;
  const needed = [version, ...applied].reduce((a, b) => compareVersions(a, b) >= 0 ? a : b);
  if (needed === version) return;
  throw new PgTopicError(
    "LIBRARY_TOO_OLD",
    `Schema ${quote(context.schema)} needs pgtopic ${needed} or later, and this is ${version}`,
    { hint: `A newer release has migrated it. Upgrade this application to pgtopic ${needed} or later.` },
  );
}

/** `functionsVersion` is that of the library which installed the functions. */
export function assertCompatible(context: Context, applied: Applied, functionsVersion: string | null): void {
  const { systemSteps, version } = context.release;
  assertNotTooOld(context, applied);
  // The log is created and first written in one transaction.
  if (applied.length === 0) throw unusable(context, "NOT_MIGRATED", "emptied");
  if (applied.length < systemSteps.length || compareVersions(functionsVersion ?? "0", version) < 0) {
    throw notMigrated(context);
  }
}

/** Whether a topic lacks some of this library's steps. It throws if the library is too old for those that it has. */
export function isBehind(context: Context, applied: Applied): boolean {
  assertNotTooOld(context, applied);
  return applied.length < context.release.topicSteps.length;
}

export function compareVersions(a: string, b: string): number {
  const [left, right] = [a, b].map((version) => version.split(".", 3).map((part) => parseInt(part, 10)));
  return left!.map((part, index) => part - (right![index] ?? 0)).find((difference) => difference !== 0) ?? 0;
}
