// Runs one case: its sides take turns, each turn in a new process and on a new database.

import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import process from "node:process";
import { pgliteSnapshot } from "../../tools/pglite-snapshot.mjs";

let databases = 0;

/** Resolves to each side's metrics, one entry for each run. A side that fails is reported, and has no entry at all. */
export async function runCase(bench, { name, sides, workload, params, database, fixedRate, extraMs = 0 }, runs) {
  const pgliteDump = database === "pglite" ? await pgliteSnapshot() : undefined;
  const samples = Object.fromEntries(sides.map(({ id }) => [id, []]));

  async function turn({ id, contender, ...side }) {
    const trial = {
      workload,
      contender,
      metrics: side.metrics,
      params: { ...params, ...side.params },
      driver: bench.driver,
      profile: contender === "pgtopic" && bench.profiles ? join(bench.profiles, `${name}-${id}`) : undefined,
      pgliteDump,
      baseline: side.baseline,
      timeoutMs: bench.timeoutMs + extraMs,
    };
    try {
      return await (database ? inProcess(bench, trial) : onNewDatabase(bench, trial));
    } catch (error) {
      delete samples[id];
      bench.fail(`${name}, ${id}: ${error.message}`);
    }
  }

  for (const side of sides) if (side.primed) await turn(side);
  for (let run = 0; run < runs; run++) {
    // The order rotates, so that no side always comes first.
    const order = sides.map((_, index) => sides[(index + run) % sides.length])
      .filter((side) => side.id in samples && (bench.uncapped || run < (side.runs ?? runs)));
    const measure = async (side) => {
      const start = performance.now();
      const metrics = await turn(side);
      if (!metrics) return;
      samples[side.id].push(metrics);
      console.error(`  ${name} ${run + 1}/${runs} ${side.id}: ${((performance.now() - start) / 1000).toFixed(1)} s`);
    };
    if (fixedRate && bench.sideBySide) await Promise.all(order.map(measure));
    else for (const side of order) await measure(side);
  }
  return samples;
}

async function onNewDatabase(bench, trial) {
  const name = `bench_${++databases}`;
  await bench.sql.unsafe(`CREATE DATABASE ${name}`);
  try {
    return await inProcess(bench, { ...trial, url: new URL(name, bench.url).href });
  } finally {
    await bench.sql.unsafe(`DROP DATABASE ${name} WITH (FORCE)`);
  }
}

async function inProcess({ node }, trial) {
  const { timeoutMs } = trial;
  const child = fork(new URL("trial.mjs", import.meta.url), {
    execPath: node,
    // The condition chooses the build in package.json, also for the processes that a workload forks.
    execArgv: ["--expose-gc", ...trial.baseline ? ["--conditions=pgtopic-baseline"] : []],
    env: { ...process.env, NODE_ENV: "production" },
    stdio: ["ignore", 2, 2, "ipc"],
    timeout: timeoutMs,
    killSignal: "SIGKILL",
  });
  let metrics;
  child.on("message", (message) => metrics = message.metrics).send(trial);
  const [code, signal] = await once(child, "close");
  if (metrics) return metrics;
  throw new Error(
    child.killed
      ? `it did not finish in ${timeoutMs / 1000} s, so it is stuck or has lost a message`
      : `its process ended with ${signal ?? `code ${code}`}`,
  );
}
