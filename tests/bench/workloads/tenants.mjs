// A group that takes its tenants in turn, with two in flight for each.

import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "#pgtopic";
import { isClaim } from "../contenders/pgtopic.mjs";
import { Ledger } from "../ledger.mjs";
import { payload } from "../payload.mjs";
import { openRig } from "../rig.mjs";
import { median, percentile } from "../statistics.mjs";

const CONSUMER = { limits: { tenant: { inFlight: 2 } } };
const FLOOD = () => ({ tenant: "flood", payload: payload(-1) });
const SEND_EVERY_MS = 50;
const HANDLER_MS = 20;
const CLAIMS = 200;

/** Ten tenants send now and then behind another's backlog, from the moment that the consumer starts. */
export async function flood(trial) {
  const { backlog, count } = trial.params;
  const rig = await openRig(trial);
  const queue = await rig.queue({ consumer: CONSUMER });
  await rig.produce(queue, backlog, FLOOD);
  await rig.analyze();

  const ledger = new Ledger(count);
  const [sentAt, startedAt] = [[], []];
  const stop = await queue.consume([async ({ n }) => {
    if (n >= 0) {
      startedAt[n] = performance.now();
      ledger.record({ n });
    }
    await sleep(HANDLER_MS);
  }]);
  for (let n = 0; n < count; n++, await sleep(SEND_EVERY_MS)) {
    sentAt[n] = performance.now();
    await queue.produceBatch([{ payload: payload(n), tenant: `polite-${n % 10}` }]);
  }
  await ledger.complete;
  await stop();
  ledger.check();

  const waits = sentAt.map((at, n) => startedAt[n] - at);
  const queuedAt = Math.min(...startedAt);
  const later = waits.filter((_, n) => sentAt[n] >= queuedAt || n === count - 1);
  return { p99: percentile(waits, 99), queuedP99: percentile(later, 99) };
}

/** The cost of a claim of two messages, once the cursor has passed the backlog. */
export async function claimCost(trial) {
  const { backlog, idleTenants, waitingTenants } = trial.params;
  const rig = await openRig(trial);
  const { database } = rig.contender;
  let lastClaim;
  const client = createClient({
    ...database,
    query(text, params) {
      if (isClaim(text)) lastClaim = { text, params };
      return database.query(text, params);
    },
  });
  // With a rate, an idle tenant keeps its row for a window.
  const limits = { tenant: { ...CONSUMER.limits.tenant, rate: { max: 1_000_000, per: "1h" } } };
  const queue = await rig.queue({ client, consumer: { limits, concurrency: 1000 } });
  const [consumer] = queue.consumers;
  if (idleTenants) {
    await rig.produce(queue, idleTenants, (n) => ({ tenant: `idle-${n}` }));
    await consumer.drain(() => {});
  }
  await rig.produce(queue, backlog, waitingTenants ? (n) => ({ tenant: `tenant-${n % waitingTenants}` }) : FLOOD);

  async function timeClaim() {
    const start = performance.now();
    const { lease, messages } = await consumer.pull({ max: 2 });
    const ms = performance.now() - start;
    if (messages.length !== 2) throw new Error(`A claim gave ${messages.length} messages`);
    await consumer.settle(lease, { done: messages.map(({ id }) => id) });
    return ms;
  }
  const cursor = async () => (await rig.query("SELECT claimed FROM pgtopic.cursor_1"))[0].claimed;
  while (await cursor() < backlog + (idleTenants ?? 0)) await timeClaim();
  await rig.analyze();
  await rig.quiesce();
  const times = [];
  for (let claim = 0; claim < Math.min(CLAIMS, backlog / 10); claim++) times.push(await timeClaim());
  return { claim: median(times), buffers: await buffersOf(database, lastClaim) };
}

/** The pages that a statement touches, by EXPLAIN. The first run fills the connection's caches, and both are undone. */
function buffersOf(database, { text, params }) {
  return database.transaction(async (tx) => {
    await tx.query("SAVEPOINT before");
    let plan;
    for (let run = 0; run < 2; run++) {
      plan = (await tx.query(`EXPLAIN (ANALYZE, BUFFERS) ${text}`, params)).rows.flatMap(Object.values).join("\n");
      await tx.query("ROLLBACK TO before");
    }
    const [, hit, read = 0] = /shared hit=(\d+)(?: read=(\d+))?/.exec(plan);
    return Number(hit) + Number(read);
  });
}
