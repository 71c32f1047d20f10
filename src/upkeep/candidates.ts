/** Finds the chores that have work, in a number of statements that hardly grows with the number of topics. */
import type { Context } from "../postgres/context.ts";
import { type Applied, appliedSql } from "../postgres/install/gate.ts";
import { selectGated } from "../postgres/lookup.ts";
import { topicNames } from "../postgres/names.ts";
import { roundTrip } from "../postgres/retry.ts";
import { rowSecuritySql } from "../postgres/row-security.ts";
import { execute, millis } from "../postgres/sql.ts";
import { SNAPSHOT_FIELDS, type Topic } from "../postgres/topic-settings.ts";
import { liveJobs } from "../schedules/ticks.ts";
import { bindingLogChore } from "./chores/binding-log.ts";
import {
  type Chore,
  type ChoreKind,
  type ChoreTopic,
  DUE_NOW,
  PROBES_PER_STATEMENT,
  probeSql,
} from "./chores/chore.ts";
import { cleanupChore, cleanupDueSql } from "./chores/cleanup.ts";
import { expiryChore } from "./chores/expiry.ts";
import { indexesChore } from "./chores/indexes.ts";
import { partitionsChore, SMALL_PARTITION_IDS } from "./chores/partitions.ts";
import { schedulesChore, tickDueSql } from "./chores/schedules.ts";
import { vacuumChore } from "./chores/vacuum.ts";
import { HEARTBEAT_MS } from "./instance.ts";
import { retentionChore } from "./retention/retention.ts";
import { flushStatsSql } from "./try-transaction.ts";

export const CHORES: Readonly<Record<ChoreKind, Chore>> = {
  schedules: schedulesChore,
  cleanup: cleanupChore,
  binding_log: bindingLogChore,
  vacuum: vacuumChore,
  retention: retentionChore,
  expiry: expiryChore,
  partitions: partitionsChore,
  indexes: indexesChore,
};

/** The longer a chore has been idle, the longer its cooldown between probes, up to this. */
const MAX_IDLE_COOLDOWN_MS = 60_000;

/** A worker whose chore may have work. */
export interface Candidate {
  id: number;
  kind: ChoreKind;
  topic: ChoreTopic | undefined;
  /** The migration steps of its topic. */
  applied: Applied;
  progress: unknown;
  /** The topic's settings, as `planned_for` holds them. */
  settings: string | null;
  failing: boolean;
  rowSecurity: boolean;
}

export interface Candidates {
  /** Schedules first, and then whatever has waited longest. */
  candidates: Candidate[];
  /** The worker whose instances are the resident loops. */
  upkeepId: number;
  /** Whether its `last_run_at` should be written again. */
  stale: boolean;
  nextTickInMs: number | null;
  /** The database's time. */
  now: string;
}

/** Spare partitions help only concurrent transactions, and only while a resident loop replaces them. */
function runs(kind: string, { capabilities: { embedded } }: Context, resident: boolean): boolean {
  return kind === "vacuum" ? embedded : kind !== "partitions" || (resident && !embedded);
}

/** A query for the `kind`, `system_id` and `topic_id` of the workers that should exist and do not. */
function missingSql(context: Context, resident: boolean): string {
  const { names: n } = context;
  return `SELECT kind, 1::smallint AS system_id, NULL::bigint AS topic_id
      FROM unnest('{upkeep,schedules,cleanup,binding_log${
    runs("vacuum", context, resident) ? ",vacuum" : ""
  }}'::text[]) kind
    UNION ALL SELECT kind, NULL, id FROM ${n.topic}, unnest('{retention,expiry}'::text[]) kind WHERE NOT destroying
    UNION ALL SELECT 'partitions', NULL, id FROM ${n.topic}
      WHERE ${runs("partitions", context, resident)} AND partition_size < ${SMALL_PARTITION_IDS} AND NOT destroying
    EXCEPT SELECT kind, system_id, topic_id FROM ${n.worker} WHERE group_id IS NULL`;
}

/** One statement, unless `worker` rows have to be inserted first. */
export async function findCandidates(context: Context, resident: boolean): Promise<Candidates> {
  const { names: n } = context;
  const settings = "t.retention || ' ' || t.\"dropUnsettled\"";
  const planned = `CASE w.kind WHEN 'retention' THEN coalesce(${settings}, 'none')
    WHEN 'expiry' THEN concat(t.retention, ' ', t."idempotencyKeyTtl") END`;
  const nextTick = `(SELECT min(${tickDueSql(resident)}) FROM ${liveJobs(n)})`;
  const cooledDown = resident ? `w.rest_until <= ${n.now}` : "true";
  const kinds = Object.keys(CHORES).filter((kind) => runs(kind, context, resident));
  type Row = Omit<Candidates, "candidates"> & { missing: boolean; candidates: (Candidate & { topic: Topic | null })[] };
  const columns = `EXISTS (${missingSql(context, resident)}) AS missing, ${flushStatsSql(context)},
    (SELECT id FROM ${n.worker} WHERE kind = 'upkeep') AS "upkeepId",
    NOT EXISTS (SELECT FROM ${n.worker} WHERE kind = 'upkeep'
      AND last_run_at > ${n.now} - ${millis(`${HEARTBEAT_MS}`)}) AS stale,
    1000 * date_part('epoch', ${nextTick} - ${n.now}) AS "nextTickInMs", ${n.now} AS now,
    ARRAY(
      SELECT json_build_object('id', w.id, 'kind', w.kind, 'topic', t, 'progress', w.progress, 'settings', ${planned},
        'applied', ${appliedSql(n, "t.id")}, 'failing', w.error IS NOT NULL, 'rowSecurity', ${
    rowSecuritySql(n, "t.id")
  })
      FROM ${n.worker} w
        LEFT JOIN (SELECT id, ${SNAPSHOT_FIELDS} FROM ${n.topic} WHERE NOT destroying) t ON t.id = w.topic_id
      WHERE w.kind = ANY ('{${kinds.join(",")}}') AND (w.system_id IS NOT NULL OR t.id IS NOT NULL) AND CASE w.kind
        WHEN 'schedules' THEN ${nextTick} <= ${n.now} OR (w.error IS NOT NULL AND ${cooledDown})
        WHEN 'cleanup' THEN ${cooledDown} AND (w.error IS NOT NULL OR ${cleanupDueSql(n)})
        ELSE (w.due_at <= ${n.now} AND ${cooledDown}) OR w.planned_for IS DISTINCT FROM ${planned} END
      ORDER BY w.kind <> 'schedules', w.rest_until, w.id) AS candidates`;

  const query = (): Promise<Row> => roundTrip(context, (db) => selectGated<Row>(context, db, columns));
  let row = await query();
  if (row.missing) {
    await addWorkers(context, resident);
    row = await query();
  }
  const candidates = row.candidates.map(({ topic, ...candidate }) => ({
    ...candidate,
    topic: topic ? { ...topic, names: topicNames(n, topic.id) } : undefined,
  }));
  return { ...row, candidates };
}

/** Inserts in a fixed order, to avoid deadlocks. A topic that is locked, perhaps by a destroy, is skipped for now. */
async function addWorkers(context: Context, resident: boolean): Promise<void> {
  const { names: n } = context;
  await roundTrip(context, (db) =>
    execute(
      db,
      `INSERT INTO ${n.worker} (kind, system_id, topic_id) SELECT * FROM (${missingSql(context, resident)}) missing
       WHERE topic_id IS NULL OR EXISTS (SELECT FROM ${n.topic} WHERE id = topic_id FOR KEY SHARE SKIP LOCKED)
       ORDER BY topic_id, kind ON CONFLICT DO NOTHING`,
    ));
}

/** Keeps the candidates that have work, and records for the others when to probe again. */
export async function filterDue(context: Context, candidates: Candidate[]): Promise<Candidate[]> {
  const { names: n } = context;
  // A failing chore is always due, because only a successful pass clears its error.
  const queryOf = ({ kind, topic, progress, failing }: Candidate): string =>
    failing ? `SELECT ${DUE_NOW}` : CHORES[kind].probe!({ context, topic, progress });
  const probed = candidates.filter(({ kind }) => CHORES[kind].probe);
  const idle = new Set<number>();
  for (let from = 0; from < probed.length; from += PROBES_PER_STATEMENT) {
    const batch = probed.slice(from, from + PROBES_PER_STATEMENT);
    const idleFor = `${n.now} - coalesce(w.last_run_at,
      (SELECT created_at FROM ${n.topic} WHERE id = w.topic_id), ${n.now})`;
    const rows = await roundTrip(context, (db) =>
      execute<{ id: string }>(
        db,
        `WITH answer AS MATERIALIZED (
           SELECT * FROM unnest($1::bigint[], ${probeSql(context, "$2::text[]")}, $3::text[], $4::bigint[])
             answer (id, at, settings, cooldown_ms)),
         updated AS (
           UPDATE ${n.worker} w SET due_at = a.at, planned_for = a.settings,
             rest_until = CASE WHEN a.at > ${DUE_NOW} THEN ${n.now} + greatest(${millis("a.cooldown_ms")},
                 least((${idleFor}) / 10, ${millis(`${MAX_IDLE_COOLDOWN_MS}`)}))
               WHEN w.planned_for IS DISTINCT FROM a.settings THEN ${DUE_NOW} ELSE w.rest_until END
           FROM answer a WHERE w.id = a.id AND w.id IN (
             SELECT id FROM ${n.worker} WHERE id IN (SELECT id FROM answer) FOR NO KEY UPDATE SKIP LOCKED))
         SELECT id::text FROM answer WHERE at > ${DUE_NOW}`,
        [
          batch.map(({ id }) => id),
          batch.map(queryOf),
          batch.map(({ settings }) => settings),
          batch.map(({ kind, topic }) => CHORES[kind].cooldownMs(topic)),
        ],
      ));
    for (const { id } of rows) idle.add(Number(id));
  }
  return candidates.filter(({ id }) => !idle.has(id));
}
