// Usage: npm run chaos:nats -- --help. Relays traffic through faults, and checks that each message arrives once, in order.
import { randomInt } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { Command, Option } from "commander";
import fc from "fast-check";
import { wholeNumber } from "../../../src/cli/values.ts";
import { startNats } from "../../../tools/nats.mjs";
import { EXIT_CODES, Violation } from "../../chaos/failures.ts";
import { FAULTS, type Pick } from "./faults.ts";
import { startRig, until } from "./rig.ts";
import { startTraffic } from "./traffic.ts";

const options = new Command("npm run chaos:nats --")
  .option("--messages <n>", "go on until that many are acknowledged", wholeNumber(0), 200_000)
  .option("--faults <n>", "and until that many faults have struck, in whole rounds", wholeNumber(0), 49)
  .addOption(new Option("--only <faults...>").choices(Object.keys(FAULTS)).default(Object.keys(FAULTS), "all"))
  .option("--rate <n>", "the most messages a second", wholeNumber(1), 2000)
  .option("--seed <n>", "repeats the choice of faults, though not their timing", wholeNumber(0), randomInt(1e9))
  .exitOverride(({ exitCode }) => process.exit(exitCode && EXIT_CODES.rigError))
  .parse().opts();

const say = (text: string) => console.log(`${new Date().toISOString().slice(11, 19)}  ${text}`);
const draws = fc.sample(fc.noBias(fc.nat()), { seed: options.seed, numRuns: 10_000 });
let drawn = 0;
const pick: Pick = (items) => items[draws[drawn++ % draws.length] % items.length];
const cluster = await startNats();
const directory = mkdtempSync(join(tmpdir(), "pgtopic-chaos-nats-"));

function fail(error: Error): never {
  const isViolation = error instanceof Violation;
  say(isViolation ? `VIOLATION: ${error.message}` : `RIG ERROR: ${error.stack}`);
  for (const node of cluster.nodes) writeFileSync(join(directory, `${node.name}.log`), node.log());
  say(`The logs are in ${directory}`);
  process.exit(EXIT_CODES[isViolation ? "violation" : "rigError"]);
}

async function run() {
  const rig = await startRig(directory, cluster, fail);
  const [senders, receivers] = [rig.sending, rig.receiving].map((side) => side.map(({ client }) => client));
  const traffic = startTraffic(senders, receivers, options.rate, fail);
  const caughtUp = () => until("every acknowledged message was handled", traffic.checkpoint());

  // A round has each kind of fault once, and each strikes during the recovery from the last.
  let faults = 0;
  while (faults < options.faults || traffic.acknowledged() < options.messages) {
    for (const left = new Set<string>(options.only); left.size > 0;) {
      const name = pick([...left]);
      left.delete(name);
      await sleep(pick([200, 1000, 3000]));
      say(`fault ${++faults}: ${name}`);
      await FAULTS[name](rig, pick);
    }
    await caughtUp();
    say(`caught up, with ${traffic.acknowledged()} messages acknowledged`);
  }

  await traffic.stopProducing();
  await caughtUp();
  // A copy that is still on its way could yet be stored twice.
  await until("the senders had settled", async () => {
    const groups = await Promise.all(senders.map((client) => client.groups.list("events")));
    return groups.flat().every(({ lag }) => lag === 0);
  });
  const { state } = await rig.healthy();
  await until("the receivers had read the whole stream", () => rig.hasReceived(state.last_seq));
  await traffic.assertStoredOnce();
  say(`${faults} faults, and ${traffic.acknowledged()} messages in ${state.messages} packs`);
  say("Nothing was held up, lost, stored twice or reordered.");
}

say(`seed ${options.seed}, logs in ${directory}`);
await run().catch(fail);
rmSync(directory, { recursive: true });
process.exit(EXIT_CODES.passed);
