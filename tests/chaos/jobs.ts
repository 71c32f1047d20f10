// Jobs that are cancelled while a transactional handler runs them, and the check that each ended in one way alone.
import { type Client, defineMessage, defineTopic } from "pgtopic";
import type { Cluster } from "./cluster.ts";
import { SHARED } from "./consumers.ts";
import { withRetry } from "./flow.ts";
import { openLedger, readLedger } from "./ledger.ts";
import { pace } from "./pace.ts";
import { sleep } from "./plan.ts";

const Job = defineMessage({ version: 1 });
export const Jobs = defineTopic("jobs", { types: [Job] });
export const JOB_TABLES = "CREATE TABLE job_effect (id bigint, token text)";

/** The handler ignores its signal, so only the database can keep a cancelled job from committing. */
export function runJobs(client: Client, signal: AbortSignal) {
  const options = { ...SHARED, group: "g", transactional: true, results: true, concurrency: 1 } as const;
  return client.consumer(Jobs.name, Job, options).consume(async ({ id }, { tx, progress }) => {
    const token = crypto.randomUUID();
    await tx.query("INSERT INTO job_effect VALUES ($1, $2)", [id, token]);
    progress(token);
    await sleep(40);
    return token;
  }, { signal });
}

/** A cancel meets its job unread, running, committing or done. */
export async function requestJobs(client: Client, directory: string, stop: AbortSignal) {
  const record = openLedger(directory, Jobs.name);
  for (let turn = 0; !stop.aborted; turn++) {
    const options = { key: `k${turn % 2}`, idempotencyKey: crypto.randomUUID() };
    const { id } = await withRetry(() => client.producer(Jobs.name, Job).produce(turn, options));
    await sleep(turn % 7 * 10);
    if (turn % 3 > 0 && await withRetry(() => client.groups.cancel(Jobs.name, "g", { id }))) record(`cancelled ${id}`);
    const { state, result } = await withRetry(() => client.groups.waitFor(Jobs.name, "g", id, { timeout: 1000 }));
    if (state !== "pending" && state !== "running") record(`told ${id} ${state} ${result}`);
    await pace(50);
  }
}

export async function readJobs(cluster: Cluster) {
  const [{ id }] = await cluster.query(`SELECT id FROM pgtopic.topic WHERE name = '${Jobs.name}'`);
  return await cluster.query(`SELECT coalesce(e.id, o.message_id)::text AS id, to_json(token)::text = value AS agrees
    FROM job_effect e FULL JOIN (SELECT * FROM pgtopic.outcome_${id} WHERE kind = 'result') o ON o.message_id = e.id`);
}

export function judgeJobs(
  directory: string,
  effects: Awaited<ReturnType<typeof readJobs>>,
  report: (kind: string, first: string) => void,
) {
  const done = new Set(effects.map(({ id }) => id));
  for (const { id, agrees } of effects) if (!agrees) report("a result differs from its job's effect", `id ${id}`);
  for (const [event, id, state, result] of readLedger(directory, Jobs.name)) {
    if (event === "cancelled" && done.has(id)) report("both cancelled and done", `id ${id}`);
    if (event === "cancelled" || state === "cancelled") continue;
    if (state !== "done" || result === "undefined" || !done.has(id)) {
      report("waitFor was wrong", `id ${id} is not ${state}`);
    }
  }
}
