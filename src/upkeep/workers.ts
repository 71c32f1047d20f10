/** Lists the workers: what should run, and which processes run it now. */
import type { Context } from "../postgres/context.ts";
import { selectGated } from "../postgres/lookup.ts";
import { withRetry } from "../postgres/retry.ts";
import type { ChoreKind } from "./chores/chore.ts";

export interface WorkerInstance {
  id: string;
  /** The `identity` of its client. */
  identity: string;
  /** The declaration that a consumer is waiting to make, or `null` once it runs. */
  waitingFor: string | null;
  startedAt: Date;
  heartbeatAt: Date;
  expiresAt: Date;
}

export interface Worker {
  id: number;
  /** The instances of `"upkeep"` are the resident loops, and those of `"consume"` a group's running consumers. */
  kind: ChoreKind | "upkeep" | "consume";
  owner: "system" | "topic" | "group";
  topic: string | null;
  group: string | null;
  /** When a chore last had work, or upkeep last ran. */
  lastRunAt: Date | null;
  /** Why the last pass failed, or `null` if it did not. */
  error: string | null;
  /** How many passes in a row have failed. */
  failures: number;
  /** A chore has one only during a pass. */
  instances: WorkerInstance[];
}

type Stored<Value> = {
  [Key in keyof Value]: Date extends Value[Key] ? Exclude<Value[Key], Date> | string : Value[Key];
};
type Row = Stored<Omit<Worker, "instances">> & { instances: Stored<WorkerInstance>[] };

export async function listWorkers(context: Context): Promise<Worker[]> {
  const { names: n } = context;
  const { workers } = await withRetry(context, (db) =>
    selectGated<{ workers: Row[] }>(
      context,
      db,
      `ARRAY(SELECT listed FROM (
         SELECT w.id, w.kind, t.name AS topic, g.name AS group, w.last_run_at AS "lastRunAt", w.error, w.failures,
           CASE WHEN g.id IS NOT NULL THEN 'group' WHEN t.id IS NOT NULL THEN 'topic' ELSE 'system' END AS owner,
           coalesce(live.instances, '[]') AS instances
         FROM ${n.worker} w LEFT JOIN ${n.consumerGroup} g ON g.id = w.group_id
           LEFT JOIN ${n.topic} t ON t.id = coalesce(w.topic_id, g.topic_id)
           LEFT JOIN (
             SELECT worker_id, json_agg(json_build_object('id', id, 'identity', identity, 'waitingFor', waiting_for,
               'startedAt', started_at, 'heartbeatAt', heartbeat_at, 'expiresAt', expires_at) ORDER BY started_at) AS instances
             FROM ${n.workerInstance} WHERE expires_at > ${n.now} GROUP BY worker_id) live ON live.worker_id = w.id
         WHERE t.destroying IS NOT TRUE) listed
       ORDER BY topic NULLS FIRST, "group" NULLS FIRST, kind) AS workers`,
    ));
  return workers.map((worker) => ({
    ...worker,
    lastRunAt: worker.lastRunAt === null ? null : new Date(worker.lastRunAt),
    instances: worker.instances.map((instance) => ({
      ...instance,
      startedAt: new Date(instance.startedAt),
      heartbeatAt: new Date(instance.heartbeatAt),
      expiresAt: new Date(instance.expiresAt),
    })),
  }));
}
