// Workflows whose workers crash and freeze, and the check that each run ended once, with what its steps recorded.
import { type Client, PgTopicError } from "pgtopic";
import { createWorkflows, defineWorkflow } from "pgtopic/workflow";
import type { Cluster } from "./cluster.ts";
import { SHARED } from "./consumers.ts";
import { openLedger, readLedger } from "./ledger.ts";
import { pace } from "./pace.ts";
import { sleep } from "./plan.ts";

const LEDGER = "workflows";

/** Each attempt of a step gives a new token, so the result shows which attempts the run went on with. */
const token = () => sleep(20).then(() => crypto.randomUUID());
const Child = defineWorkflow({ name: "child", version: 1 }, (_, run) => run.step("c", token));
const Parent = defineWorkflow({ name: "parent", version: 1 }, async (_, run) => {
  const [a, b] = await Promise.all([run.step("a", token), run.step("b", token)]);
  const [child, raced] = await Promise.all([run.child("child", Child, null), run.waitFor("raced", { timeout: 200 })]);
  return { a, b, child, raced: await run.step("raced", () => raced ?? null), replayed: raced ?? null };
});

export const flowsOf = (client: Client) => createWorkflows(client, [Parent, Child]);

export async function startRuns(client: Client, directory: string, stop: AbortSignal) {
  const [flows, record] = [flowsOf(client), openLedger(directory, LEDGER)];
  for (let turn = 0; !stop.aborted; turn++, await pace(200)) {
    try {
      const { id } = await flows.start(Parent, null);
      record(id);
      await sleep(100 + turn % 8 * 50);
      await flows.signal(Parent, id, "raced", true);
    } catch (error) {
      if (!(error instanceof PgTopicError && error.retryable)) throw error;
    }
  }
}

export function runWorkflows(client: Client, signal: AbortSignal) {
  const { lease, pollInterval } = SHARED;
  return client.worker([flowsOf(client).group({ lease, pollInterval })]).run({ signal });
}

export async function readRuns(cluster: Cluster) {
  const [{ id }] = await cluster.query("SELECT id FROM pgtopic.topic WHERE name = 'workflows'");
  const rows = await cluster.query(`SELECT key, name, payload::text FROM pgtopic.message_log_${id}
    WHERE name IN ('started', 'step', 'ended')`);
  return rows.map(({ key, name, payload }) => ({ key, name, ...JSON.parse(payload) }));
}

export async function runsHaveEnded(cluster: Cluster) {
  const messages = await readRuns(cluster);
  const ended = new Set(messages.filter(({ name }) => name === "ended").map(({ key }) => key));
  return messages.every(({ key }) => ended.has(key));
}

export function judgeRuns(
  directory: string,
  messages: Awaited<ReturnType<typeof readRuns>>,
  report: (kind: string, first: string) => void,
) {
  const recorded = new Map();
  for (const { key, name, step = name, value } of messages) {
    if (recorded.has(`${key} ${step}`)) report("a run recorded something twice", `${key} ${step}`);
    recorded.set(`${key} ${step}`, value);
  }
  for (const [id] of readLedger(directory, LEDGER)) {
    if (!recorded.has(`parent/${id} started`)) report("a run is lost", id);
  }
  for (const { key, name, state, result, error } of messages) {
    if (name !== "ended") continue;
    if (state !== "done") report("a run has failed", `${key}: ${error}`);
    else if (key.startsWith("parent/")) {
      const [a, b, raced] = ["a", "b", "raced"].map((step) => recorded.get(`${key} ${step}`));
      const expected = { a, b, child: recorded.get(`child/${key}/child c`), raced, replayed: raced };
      if (JSON.stringify(result) !== JSON.stringify(expected)) report("a run ignored its history", key);
    }
  }
}
