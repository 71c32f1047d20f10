/** What needs an operator's attention in a topic. No check reads more of the log than one of its ends. */
import { type WaitState, waitStateSql } from "../groups/waiting.ts";
import type { Queryable } from "../model/database.ts";
import type { GroupLimits } from "../model/group-limits.ts";
import type { Context } from "../postgres/context.ts";
import { gapHolders, leasedIds } from "../postgres/fragments.ts";
import { selectLog } from "../postgres/read-log.ts";
import { withRetry } from "../postgres/retry.ts";
import { execute, millis, select } from "../postgres/sql.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { type Timing, timingAmbiguity } from "../schedules/cron.ts";
import { formatDuration } from "../util/duration.ts";
import { counted, quote } from "../util/text.ts";
import { clockBehind, sequenceBehind } from "./database-warnings.ts";
import { skippedTypes } from "./skipped-warnings.ts";
import { waitingWarnings } from "./waiting-warnings.ts";
import type { HealthWarning, WarningCode } from "./warning.ts";

const CHECKS = [
  sequenceBehind,
  clockBehind,
  blockedAtGap,
  groupWarnings,
  skippedTypes,
  upkeepNotRunning,
  upkeepFailing,
  configConflict,
  ambiguousSchedules,
];

export function listWarnings(context: Context, name: string): Promise<HealthWarning[]> {
  return inspectTopic(context, name, topicWarnings);
}

/** Turns JIT off: the planner overestimates per-group subqueries, and compiling them takes far longer than they run. */
export function inspectTopic<Result>(
  context: Context,
  name: string,
  work: (db: Queryable, topic: ResolvedTopic) => Promise<Result>,
): Promise<Result> {
  const { capabilities, database } = context;
  function run(topic: ResolvedTopic): Promise<Result> {
    if (capabilities.transactions === false) return work(database, topic);
    return database.transaction(async (tx) => {
      await execute(tx, "SET LOCAL jit = off");
      return await work(tx, topic);
    });
  }
  return withTopic(context, name, (topic) => withRetry(context, () => run(topic)));
}

export async function topicWarnings(db: Queryable, topic: ResolvedTopic): Promise<HealthWarning[]> {
  const warnings: HealthWarning[] = [];
  for (const find of CHECKS) warnings.push(...await find(db, topic));
  return warnings;
}

async function blockedAtGap(db: Queryable, topic: ResolvedTopic): Promise<HealthWarning[]> {
  const { names: n } = topic;
  const rows = await select<{ group: string; claimed: number; waitedMs: number; pids: (number | null)[] }>(
    db,
    `SELECT g.name AS group, c.claimed, round(1000 * date_part('epoch', ${n.now} - c.gap_since)) AS "waitedMs",
       ARRAY(SELECT DISTINCT pid FROM ${gapHolders(topic)}) AS pids
     FROM ${n.cursor} c JOIN ${n.consumerGroup} g ON g.id = c.group_id WHERE c.gap_id > c.claimed ORDER BY g.name`,
  );
  return rows.filter(({ pids }) => pids.length > 0).map(({ group, claimed, waitedMs, pids }) => ({
    code: "OPEN_TRANSACTION",
    group,
    message: `Group ${quote(group)} has waited ${waitedMs} ms after id ${claimed} for an open transaction that ` +
      `produced to this topic (${
        pids.map((pid) => pid === null ? "a prepared transaction" : `pid ${pid}`).join(", ")
      })`,
    hint:
      "Commit it or roll it back. pg_stat_activity shows what a pid is doing, and pg_prepared_xacts lists the rest.",
  }));
}

interface GroupState {
  group: string;
  paused: boolean;
  retention: number | null;
  /** The group's first unsettled id, if retention would have removed it. */
  pinnedId: number | null;
  dead: number;
  limits: GroupLimits<number>;
  waits: WaitState;
  waiting: { identity: string; declaration: string }[];
}

async function groupWarnings(db: Queryable, topic: ResolvedTopic): Promise<HealthWarning[]> {
  const { names: n } = topic;
  const groups = await selectLog<GroupState>(
    db,
    topic,
    `SELECT g.name AS group, c.paused, t.retention_ms AS retention,
       coalesce(c.limits, '{}') AS limits, ${waitStateSql(topic)} AS waits,
       (SELECT id FROM (
          SELECT id, greatest(created_at, deliver_at) AS due_at FROM ${n.messageLog} WHERE id >= least(c.claimed + 1, c.low_from, lower(${
      leasedIds(n, "c")
    }))
          ORDER BY id LIMIT 1) m
        WHERE NOT t.drop_unsettled AND due_at <= ${n.now} - ${millis("t.retention_ms")}) AS "pinnedId",
       (SELECT count(*) FROM ${n.delivery} WHERE group_id = g.id AND state = 'dead') AS dead,
       ARRAY(SELECT waiter FROM (
         SELECT DISTINCT i.identity, i.waiting_for AS declaration FROM ${n.workerInstance} i
         JOIN ${n.worker} w ON w.id = i.worker_id
         WHERE w.group_id = g.id AND i.waiting_for IS NOT NULL AND i.expires_at > ${n.now}) waiter) AS waiting
     FROM ${n.cursor} c JOIN ${n.consumerGroup} g ON g.id = c.group_id JOIN ${n.topic} t ON t.id = g.topic_id
     WHERE g.topic_id = ${topic.id} ORDER BY g.name`,
  );
  return groups.flatMap(warningsOfGroup);
}

function warningsOfGroup(state: GroupState): HealthWarning[] {
  const { group, retention, pinnedId, dead, waiting } = state;
  const warnings = waitingWarnings(group, state.limits, state.waits);
  const warn = (code: WarningCode, problem: string, hint: string): void =>
    void warnings.push({ code, group, message: `Group ${quote(group)} ${problem}`, hint });
  if (pinnedId !== null) {
    warn(
      "RETENTION_PINNED",
      `has yet to settle message ${pinnedId}, which is older than the retention of ${formatDuration(retention!)}`,
      `${howToCatchUp(state)}, or delete it if it is no longer used. ` +
        "To give the messages up, seek past them or set dropUnsettled.",
    );
  }
  if (dead > 0) {
    warn(
      "DEAD_LETTERS",
      `has ${counted(dead, "dead letter")}`,
      "deadLetters.list shows their errors. Redrive them once the cause is mended, or discard them.",
    );
  }
  for (const { identity, declaration } of waiting) {
    warn(
      "DECLARATION_WAITING",
      `has a consumer (${quote(identity)}) that is waiting to declare it as ${declaration}`,
      "It starts once the consumers with the old versions and bindings have stopped. upkeep.workers() lists them.",
    );
  }
  return warnings;
}

function howToCatchUp({ paused, waits: { reached, breakerOpen } }: GroupState): string {
  if (paused) return "Resume the group";
  if (breakerOpen) return "Mend what keeps its breaker open";
  return reached?.rate || reached?.inFlight || reached?.tenants ? "Raise its limits" : "Run or speed up its consumers";
}

/** Only when this topic has work that is overdue, so that an application which needs no upkeep is not warned. */
async function upkeepNotRunning(db: Queryable, topic: ResolvedTopic): Promise<HealthWarning[]> {
  const { id, names: n } = topic;
  const tenMinutesAgo = `${n.now} - interval '10 minutes'`;
  const rows = await selectLog<{ lastRunAt: string | null }>(
    db,
    topic,
    `SELECT w.last_run_at AS "lastRunAt" FROM ${n.topic} t LEFT JOIN ${n.worker} w ON w.kind = 'upkeep'
     WHERE t.id = ${id} AND coalesce(w.last_run_at, t.created_at) <= ${tenMinutesAgo} AND least(
       (SELECT min(next_run_at) FROM ${n.cronJob} WHERE topic_id = t.id),
       (SELECT min(expires_at) FROM ${n.idempotencyKey}), (SELECT min(expires_at) FROM ${n.batch}),
       (SELECT created_at FROM ${n.messageLog} ORDER BY id LIMIT 1) + ${millis("t.retention_ms")}) <= ${n.now}`,
  );
  return rows.map(({ lastRunAt }) => ({
    code: "UPKEEP_NOT_RUNNING",
    message: `Upkeep has ${lastRunAt ? `not run since ${new Date(lastRunAt).toISOString()}` : "never run"}, ` +
      "and this topic has expired rows or a schedule that is due",
    hint: "Run a consumer with consume, call upkeep.run in some process, or call upkeep.runOnce from a cron trigger.",
  }));
}

async function upkeepFailing(db: Queryable, { id, names: n }: ResolvedTopic): Promise<HealthWarning[]> {
  const rows = await select<{ what: string; name: string; error: string }>(
    db,
    `SELECT 'Chore' AS what, kind AS name, error FROM ${n.worker} WHERE topic_id = ${id} AND error IS NOT NULL
     UNION ALL SELECT 'Schedule', name, error FROM ${n.cronJob} WHERE topic_id = ${id} AND error IS NOT NULL`,
  );
  return rows.map(({ what, name, error }) => ({
    code: "UPKEEP_FAILING",
    message: `${what} ${quote(name)} is failing: ${error}`,
    hint: "Remove the cause. Upkeep tries again by itself.",
  }));
}

async function ambiguousSchedules(db: Queryable, { id, names: n }: ResolvedTopic): Promise<HealthWarning[]> {
  const sql = `SELECT name, cron, timezone FROM ${n.cronJob} WHERE topic_id = ${id} ORDER BY name`;
  return (await select<Timing & { name: string }>(db, sql)).flatMap((job) => {
    const ambiguity = timingAmbiguity(job);
    if (!ambiguity) return [];
    const message = `Schedule ${quote(job.name)} may not tick when it was meant to. ${ambiguity.problem}`;
    return [{ code: "SCHEDULE_AMBIGUOUS", message, hint: `${ambiguity.hint} Then register it again.` }];
  });
}

/**
 * Declarations that return to earlier settings. Under one identity, a single return is a deployment that was rolled
 * back; but applications that give none are all "unnamed", so a second return counts.
 */
async function configConflict(db: Queryable, { id, names: n }: ResolvedTopic): Promise<HealthWarning[]> {
  const changes = await select<{ by: string; settings: string; recent: boolean }>(
    db,
    `SELECT declared_by AS by, (retention_ms, drop_unsettled, idempotency_key_ttl_ms, delivery_log)::text AS settings,
       declared_at > ${n.now} - interval '24 hours' AS recent
     FROM ${n.schema}.declarations(${id}) ORDER BY id DESC LIMIT 20`,
  );
  // A declaration that only undid an alter repeats the one before it, and is no conflict.
  const distinct = changes.filter(({ settings }, index) => settings !== changes[index + 1]?.settings);
  const returns = distinct.flatMap(({ by, settings, recent }, index) =>
    recent && distinct.slice(index + 1).some((earlier) => earlier.settings === settings)
      ? [[by, distinct[index + 1]!.by]]
      : []
  );
  const declarers = [...new Set(returns.flat())].sort();
  if (declarers.length < 2 && returns.length < 2) return [];
  return [{
    code: "CONFIG_CONFLICT",
    message: `The topic's settings go back and forth between declarations by ${declarers.map(quote).join(" and ")}`,
    hint: "The latest declaration wins. Register the topic in one application, or with the same settings in all. " +
      "topics.history shows each change.",
  }];
}
