/** A chore is a maintenance task. A request, a cron trigger or a resident loop runs it in bounded passes. */
import type { Context } from "../../postgres/context.ts";
import type { Topic } from "../../postgres/topic-settings.ts";
import type { TopicShape } from "../../postgres/topic-shape.ts";

export type ChoreKind =
  | "schedules"
  | "cleanup"
  | "binding_log"
  | "vacuum"
  | "retention"
  | "expiry"
  | "partitions"
  | "indexes";

export type ChoreTopic = Topic & TopicShape;

/** The input of one worker's probe or pass. `topic` is `undefined` for a system-wide chore. */
export interface Task<Owner = ChoreTopic | undefined, Progress = unknown> {
  context: Context;
  topic: Owner;
  /** What the last pass returned, or `null`. */
  progress: Progress | null;
}

export interface Pass<Owner = ChoreTopic | undefined, Progress = unknown> extends Task<Owner, Progress> {
  resident: boolean;
  /** Aborts when upkeep stops. */
  stop?: AbortSignal;
  /** True once the pass should return. It always does one batch first, to guarantee progress. */
  shouldStop(): boolean;
}

export interface PassResult<Progress = unknown> {
  /** Rows or partitions removed, ticks produced, or tables vacuumed. */
  count: number;
  /** It stopped with work left. */
  more: boolean;
  progress?: Progress;
}

export interface Chore<Owner = ChoreTopic | undefined, Progress = unknown> {
  /**
   * A query for one timestamp: `DUE_NOW` if there is work, and else the earliest time when there may be. Without a
   * probe, `findCandidates` decides.
   */
  probe?(task: Task<Owner, Progress>): string;
  pass(pass: Pass<Owner, Progress>): Promise<PassResult<Progress>>;
  /** How long a resident loop skips the chore after a probe or a pass. It sets `worker.rest_until`. */
  cooldownMs(topic: Owner): number;
  /** Several processes may run it at once. */
  shared?: boolean;
  /** For a chore that runs at a fixed interval: the time from a complete pass to the next. */
  everyMs?: number;
}

export const DUE_NOW = "'-infinity'::timestamptz";

/** SQL that gives `DUE_NOW` if the time has come, and else the time. */
export function dueAtSql(context: Context, time: string): string {
  return `(SELECT CASE WHEN at <= ${context.names.now} THEN ${DUE_NOW} ELSE at END
    FROM (SELECT ${time} AS at OFFSET 0) t)`;
}

/** Deletion is delayed by 5% of `keepMs`, to batch it: by a second at least, and an hour at most. */
export function cooldownFor(keepMs: number): number {
  return Math.min(Math.max(Math.round(keepMs / 20), 1000), 3_600_000);
}

/** SQL for whether this role may drop the table. */
export function ownsSql(table: string): string {
  return `(SELECT pg_has_role(relowner, 'USAGE') FROM pg_catalog.pg_class WHERE oid = '${table}'::regclass)`;
}

/** Bounds the text of one statement, and how long it runs. */
export const PROBES_PER_STATEMENT = 250;

export function probeSql(context: Context, queries: string): string {
  return `${context.names.schema}.probe(${queries})`;
}
