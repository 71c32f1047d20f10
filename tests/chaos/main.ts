// Sends traffic through faults, and then checks the ledger. docs/architecture.md says what and how.
import { randomInt } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { Command, InvalidArgumentError } from "commander";
import fc from "fast-check";
import { createClient } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { startCluster } from "./cluster.ts";
import { FAULTS, type Scene } from "./faults.ts";
import { startFleet } from "./fleet.ts";
import { PRODUCERS, RIVALS, sleep, TOPIC } from "./plan.ts";
import { judge } from "./verdict.ts";
import { watchRun } from "./watch.ts";

function wholeNumber(text: string) {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

function faultNames(text: string) {
  if (text.split(",").every((name) => Object.hasOwn(FAULTS, name))) return text.split(",");
  throw new InvalidArgumentError(`The faults are ${Object.keys(FAULTS).join(", ")}.`);
}

const options = new Command("npm run chaos --")
  .option("--messages <n>", "go on until that many are acknowledged", wholeNumber, 1_000_000)
  .option("--faults <n>", "and until that many faults have struck", wholeNumber, 100)
  .option("--short", "each kind of fault once, with whatever traffic fits")
  .option("--only <faults>", "these kinds only, with commas between", faultNames, Object.keys(FAULTS))
  .option("--rate <n>", "the most messages a second", wholeNumber, 4500)
  .option("--seed <n>", "repeats the choice of faults, though not their timing", wholeNumber, randomInt(1e9))
  .parse().opts();
const goal = options.short ? { messages: 0, faults: 1 } : options;

const startedAt = performance.now();
const say = (text: string) =>
  console.log(`${((performance.now() - startedAt) / 1000).toFixed(1).padStart(6)} s  ${text}`);
const draws = fc.sample(fc.noBias(fc.nat()), { seed: options.seed, numRuns: 100_000 });
let drawn = 0;
const draw = (below: number) => draws[drawn++ % draws.length] % below;

const directory = mkdtempSync(join(tmpdir(), "pgtopic-chaos-"));
say(`seed ${options.seed}, ledger in ${directory}`);
const cluster = await startCluster();
const client = createClient(postgresAdapter(cluster.sql()));
await client.migrate();
await client.topics.register(TOPIC, { partitionSize: 10_000, retention: "10s" });
for (const name of RIVALS) await client.topics.register(name);
await cluster.sql().unsafe("CREATE TABLE effect (by_group text, id bigint); CREATE TABLE outbox (first integer)");
const fleet = await startFleet(cluster.proxy.url, directory, options.rate);
const watch = watchRun(cluster, fleet, directory);
const scene: Scene = { cluster, fleet, watch, pick: (items) => items[draw(items.length)] };

/** Each round has every kind of fault once, and each strikes while the last is still being recovered from. */
async function strike() {
  let faults = 0;
  await watch.resumed();
  while (faults < goal.faults || watch.acknowledged() < goal.messages) {
    for (const left = [...options.only]; left.length > 0;) {
      const [name] = left.splice(draw(left.length), 1);
      await sleep(draw(1000));
      say(`fault ${++faults}: ${name}`);
      await FAULTS[name](scene);
    }
    await watch.resumed();
    say(`work has resumed, with ${watch.acknowledged()} messages acknowledged`);
  }
  return faults;
}

async function finish() {
  await watch.until("the producers have stopped", fleet.stop([...PRODUCERS, "operator"]));
  await watch.until("the log is settled", async () => {
    const [last] = await cluster.sql()`SELECT coalesce(max(id), 0) AS id FROM pgtopic.message_log_1`.catch(() => []);
    return last && watch.isSettled(Number(last.id));
  });
  await watch.until("the consumers have stopped", fleet.stop(["consumer"]));
  if (fleet.failures.length > 0) throw new Error(fleet.failures.join("; "));
}

let passed = false;
try {
  const faults = await strike();
  await finish();
  const { violations, stored, repeats, uncertain } = await judge(cluster, directory);
  say(`${faults} faults, ${watch.acknowledged()} messages acknowledged, ${uncertain} left uncertain, ${stored} stored`);
  say(`${repeats} repeated deliveries to the two groups that are not transactional`);
  for (const [kind, { count, first }] of violations) say(`VIOLATION: ${kind}, ${count} times. First: ${first}`);
  passed = violations.size === 0;
} catch (error) {
  say(`VIOLATION: ${(error as Error).message}`);
  const activity = await cluster.sql()`SELECT pid, state, wait_event, xact_start, pg_blocking_pids(pid), left(query, 80)
    FROM pg_stat_activity WHERE xact_start IS NOT NULL`.catch(String);
  const groups = await createClient(postgresAdapter(cluster.sql())).groups.list(TOPIC).catch(String);
  writeFileSync(join(directory, "state.json"), JSON.stringify({ groups, activity }, null, 2));
}

fleet.killAll();
writeFileSync(join(directory, "postgres.log"), cluster.log());
await cluster.destroy();
if (passed) rmSync(directory, { recursive: true });
say(passed ? "Nothing was lost, stored twice, reordered or applied twice." : `FAILED. The logs are in ${directory}`);
process.exit(passed ? 0 : 1);
