import { createWorkflows, defineWorkflow } from "pgtopic/workflow";
import type { Open } from "../support/harnesses.ts";

export const HOUR = 3_600_000;

export const define = (name, body, more = {}) => defineWorkflow({ name, version: 1, ...more }, body);

/** The workflows on a harness, with a worker. Runs have the id "r" unless they are given another. */
export async function openRig(open: Open, workflows, { group, client, ...options }: Record<string, unknown> = {}) {
  const harness = await open({ client });
  const flows = createWorkflows(harness.client, workflows, options);
  await flows.register();
  const worker = harness.client.worker([flows.group(group)]);
  const status = (workflow, id = "r") => flows.waitFor(workflow, id, { timeout: 0 });
  async function settle(until?) {
    const { errors } = await harness.runUntilIdle(worker, { until, maxNewMessages: 100_000 });
    if (errors.length > 0) throw errors[0];
  }
  return {
    harness,
    flows,
    worker,
    status,
    settle,
    messages: (key) => harness.client.topics.read("workflows", { key, limit: 10_000 }),
    /** Starts a run, and gives its status once nothing is left to do, or that much later. */
    async play(workflow, input?, { id = "r", until }: Record<string, string | number> = {}) {
      await flows.start(workflow, input, { id });
      await settle(until);
      return await status(workflow, id);
    },
  };
}

/** Counts calls: `calls.of("a", () => 1)` is a step's function, and `calls.a` how often it has run. */
export function counter() {
  const calls = {};
  const of = (name, work = () => name) => (context) => (calls[name] = (calls[name] ?? 0) + 1, work(context));
  return Object.defineProperty(calls, "of", { value: of });
}

export function fail(message: string): never {
  throw new Error(message);
}
