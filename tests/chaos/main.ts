// Sends traffic through faults, and then checks the ledger. docs/architecture.md describes the run.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import fc from "fast-check";
import { bundleChild } from "./bundle.ts";
import { startCluster } from "./cluster.ts";
import { keptHaveArrived } from "./erasures.ts";
import { EXIT_CODES, Violation } from "./failures.ts";
import { FAULTS, type Rig } from "./faults.ts";
import { createFleet } from "./fleet.ts";
import { lanesAreDrained } from "./lanes.ts";
import { readLedger } from "./ledger.ts";
import { options } from "./options.ts";
import { PRODUCER_ROLES, sleep } from "./plan.ts";
import { assertProgress } from "./progress.ts";
import { createSchema } from "./schema.ts";
import { judge, readTables } from "./verdict.ts";
import { watchRun } from "./watch.ts";
import { runsHaveEnded } from "./workflows.ts";

const startedAt = performance.now();
const say = (text: string) =>
  console.log(`${((performance.now() - startedAt) / 1000).toFixed(1).padStart(6)} s  ${text}`);
const draws = fc.sample(fc.noBias(fc.nat()), { seed: options.seed, numRuns: 100_000 });
let drawn = 0;
const draw = (below: number) => draws[drawn++ % draws.length] % below;

const failed = { violation: false, rigError: false };
function fail(error: unknown): undefined {
  const isViolation = error instanceof Violation;
  failed[isViolation ? "violation" : "rigError"] = true;
  say(isViolation ? `VIOLATION: ${error.message}` : `RIG ERROR: ${(error as Error).stack ?? error}`);
}

function exit(): never {
  if (failed.violation) say(`FAILED. The logs are in ${directory}`);
  else if (failed.rigError) say(`INCONCLUSIVE: the rig failed, and found no violation. The logs are in ${directory}`);
  else {
    rmSync(directory, { recursive: true });
    say("Nothing was held up, lost, stored twice, reordered or applied twice.");
  }
  process.exit(EXIT_CODES[failed.violation ? "violation" : failed.rigError ? "rigError" : "passed"]);
}

async function setUp(): Promise<Rig> {
  const program = await bundleChild(directory);
  const cluster = await startCluster();
  await createSchema(cluster);
  const fleet = createFleet({ url: cluster.proxy.url, directory, rate: options.rate, program });
  return { cluster, fleet, watch: watchRun(cluster, fleet, directory), pick: (items) => items[draw(items.length)] };
}

let faults = 0;

/** Each kind of fault once, in random order. Each strikes during the recovery from the last. */
async function injectRound(rig: Rig) {
  for (const left = [...options.only]; left.length > 0;) {
    const [name] = left.splice(draw(left.length), 1);
    await sleep(draw(1000));
    say(`fault ${++faults}: ${name}`);
    await FAULTS[name](rig);
  }
}

async function injectUntilGoal(rig: Rig) {
  const goal = options.short ? { messages: 0, faults: 1 } : options;
  await rig.watch.resumed();
  say("both sites are running");
  const rounds = Math.max(1, Math.ceil(goal.faults / options.only.length));
  for (let round = 1; round <= rounds; round++) {
    // Between rounds the connections get warm again.
    while (rig.watch.acknowledged() < goal.messages * round / rounds) await rig.watch.resumed();
    await injectRound(rig);
    const seconds = await assertProgress(rig, directory);
    say(
      `all healthy messages arrived in ${seconds.toFixed(1)} s, with ${rig.watch.acknowledged()} messages acknowledged`,
    );
  }
  await rig.watch.bothSitesConsume();
  await rig.watch.until("a remote consumer has settled", () => !readLedger(directory, "remote").next().done);
  say("both sites still handle messages in every group");
}

async function drain({ cluster, fleet, watch }: Rig) {
  await watch.until("the producers have stopped", fleet.stop([...PRODUCER_ROLES, "operator"]));
  await watch.drained();
  await watch.flowCaughtUp();
  await watch.until("the messages beside erased ones have arrived", () => keptHaveArrived(directory));
  await watch.until("every workflow has ended", () => runsHaveEnded(cluster));
  await watch.until("every lane is drained", () => lanesAreDrained(cluster));
  await watch.until("the consumers have stopped", fleet.stop(["consumer"]));
  return true;
}

/** What was open and blocked when the run failed. */
async function saveState({ cluster }: Rig) {
  const [cursors, activity] = await Promise.all([
    "SELECT * FROM pgtopic.cursor_1",
    `SELECT pid, state, wait_event, xact_start, pg_blocking_pids(pid), left(query, 80)
     FROM pg_stat_activity WHERE xact_start IS NOT NULL`,
  ].map((text) => cluster.query(text).catch(String)));
  writeFileSync(join(directory, "state.json"), JSON.stringify({ cursors, activity }, null, 2));
}

async function checkLedger({ cluster, watch }: Rig, drained: boolean) {
  const serverLog = cluster.log();
  writeFileSync(join(directory, "postgres.log"), serverLog);
  const tables = await readTables(cluster).catch(fail);
  const { violations, stored, redeliveries, uncertain } = judge({ directory, serverLog, tables, drained });
  say(`${faults} faults, ${watch.acknowledged()} messages acknowledged, ${uncertain} left uncertain, ${stored} stored`);
  say(`${redeliveries} redeliveries to the two groups that are not transactional`);
  if (tables) {
    const { log, leases } = tables.flow;
    const cancelled = log.filter((row) => row.cancelled).length;
    say(`${log.length} messages under flow control, ${cancelled} cancelled, ${leases.length} leases under limits`);
  }
  if (!drained) say("The log was not drained, so the ledger was checked for everything but lost messages.");
  for (const [kind, { count, first }] of violations) fail(new Violation(`${kind}, ${count} times. First: ${first}`));
}

async function run() {
  const rig = await setUp();
  // An error in one of the rig's callbacks is reported, and the run goes on to its verdict.
  process.on("uncaughtException", fail);
  rig.fleet.deploy();
  await injectUntilGoal(rig).catch(fail);
  // A rig error may have left the cluster broken, so the product is not blamed if the drain then fails.
  const drained = !failed.violation &&
    await drain(rig).catch((error) =>
      fail(failed.rigError ? new Error(`Could not drain after a rig error: ${error.message}`) : error)
    );
  if (!drained) await saveState(rig);
  await rig.fleet.killAll();
  await checkLedger(rig, Boolean(drained));
  await rig.cluster.destroy();
}

const directory = mkdtempSync(join(tmpdir(), "pgtopic-chaos-"));
say(`seed ${options.seed}, ledger in ${directory}`);
await run().catch(fail);
exit();
