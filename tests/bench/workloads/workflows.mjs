// Workflows from start to result. Steps only add one, and each result is checked.

import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "#pgtopic";
import { openRig, POOL_SIZE } from "../rig.mjs";

async function countTo(steps, from, step) {
  let value = from;
  for (let index = 0; index < steps; index++) value = await step(`step-${index}`, () => value + 1, index);
  return value;
}

/** Runs a worker, and gives what starts a run and resolves to its result. */
async function serve(client, body) {
  const { createWorkflows, defineWorkflow } = await import("#pgtopic/workflow");
  const Flow = defineWorkflow({ name: "flow", version: 1 }, body);
  const flows = createWorkflows(client, [Flow]);
  await flows.register();
  void client.worker([flows.group({ concurrency: 64 })]).run();
  const start = (input) => flows.start(Flow, input);
  return {
    start,
    play: async (input) => (await flows.waitFor(Flow, (await start(input)).id, { timeout: "10m" })).result,
  };
}

async function onDbos({ url }) {
  const { DBOS } = await import("@dbos-inc/dbos-sdk");
  const step = (name, work) => DBOS.runStep(() => Promise.resolve(work()), { name });
  const play = DBOS.registerWorkflow((n) => countTo(5, n, step), { name: "flow" });
  DBOS.setConfig({ name: "bench", systemDatabaseUrl: url, systemDatabasePoolSize: POOL_SIZE, logLevel: "error" });
  await DBOS.launch();
  return { play };
}

export async function fiveSteps(trial) {
  const { callers, durationMs } = trial.params;
  const { play } = trial.contender === "dbos"
    ? await onDbos(trial)
    : await serve((await openRig(trial)).contender.client, (n, run) =>
      countTo(5, n, (name, work) => run.step(name, work)));
  async function measure() {
    const start = performance.now();
    let runs = 0;
    await Promise.all(Array.from({ length: callers }, async () => {
      do {
        const n = runs++;
        if (await play(n) !== n + 5) throw new Error("A run gave the wrong result");
      } while (performance.now() < start + durationMs);
    }));
    return 1000 * runs / (performance.now() - start);
  }
  await measure();
  globalThis.gc();
  return { rate: await measure() };
}

export async function sleeping(trial) {
  const { count, durationMs } = trial.params;
  const rig = await openRig(trial);
  const { database } = rig.contender;
  let [statements, asleep] = [0, 0];
  const counting = (db) => (...args) => (statements++, db.query(...args));
  const client = createClient({
    ...database,
    query: counting(database),
    transaction: (fn, options) => database.transaction((tx) => fn({ ...tx, query: counting(tx) }), options),
  });
  const { start } = await serve(client, (_, run) => (asleep++, run.sleep("nap", "30d")));
  for (let started = 0; started < count;) {
    await Promise.all(Array.from({ length: Math.min(1000, count - started) }, () => start(started++)));
    while (asleep < started - 5000) await sleep(10);
  }
  while (asleep < count) await sleep(10);

  // The group and upkeep have work of their own as they start.
  await sleep(5000);
  statements = 0;
  await sleep(durationMs);
  globalThis.gc();
  return { statements: 1000 * statements / durationMs, memory: process.memoryUsage().heapUsed / 2 ** 20 };
}

export async function longRun(trial) {
  const { steps } = trial.params;
  const rig = await openRig(trial);
  const { play } = await serve(rig.contender.client, (steps, run) =>
    countTo(steps, 0, async (name, work, index) => {
      const value = await run.step(name, work);
      if (index % 100 === 99) await run.sleep(`after-${name}`, 1);
      return value;
    }));
  await play(1000);
  const ms = await rig.time("run", async () => {
    if (await play(steps) !== steps) throw new Error("The run gave the wrong result");
  });
  return { perHundred: 100 * ms / steps };
}
