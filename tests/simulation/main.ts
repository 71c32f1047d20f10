// Usage: npm run simulate -- [--seed=N] [--runs=500] [--steps=120] [--path=from-a-failure] [--postgres]
// It runs on PGlite, or with --postgres on a throwaway server.

import { randomInt } from "node:crypto";
import process from "node:process";
import { parseArgs } from "node:util";
import postgres from "postgres";
import { postgresAdapter } from "pgtopic/postgres";
import { startPostgres } from "../../tools/postgres.mjs";
import { simulate } from "./simulate.ts";

const text = { type: "string" } as const;
const { values } = parseArgs({
  options: { seed: text, runs: text, steps: text, path: text, postgres: { type: "boolean" } },
});

function whole(name: "seed" | "runs" | "steps", fallback: number): number {
  const given = values[name];
  if (given !== undefined && !/^\d+$/.test(given)) throw new Error(`--${name} must be a whole number`);
  return Number(given ?? fallback);
}

const plan = { seed: whole("seed", randomInt(2 ** 31)), runs: whole("runs", 500), steps: whole("steps", 120) };
console.log(
  `Seed ${plan.seed}: ${values.path ? "one scenario" : `${plan.runs} scenarios`} of up to ${plan.steps} commands`,
);

const server = values.postgres ? await startPostgres({ durable: false }) : undefined;
const sql = server && postgres(server.url, { onnotice() {} });
const { calls, reached, failure } = await simulate({
  ...plan,
  path: values.path,
  database: sql && postgresAdapter(sql),
  shrinkMs: 600_000,
  onProgress: console.log,
}).finally(async () => {
  await sql?.end();
  await server?.destroy();
});
if (failure) {
  console.error(`\n${failure}`);
  process.exitCode = 1;
} else {
  for (const [state, count] of reached) console.log(`${String(count).padStart(8)}  ${state}`);
  console.log(`All ${calls} calls agree with the model.`);
}
