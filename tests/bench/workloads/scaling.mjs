// pgtopic alone, on topics of awkward shapes.

import { Buffer } from "node:buffer";
import process from "node:process";
import { createClient, PermanentError } from "#pgtopic";
import { Order } from "../contenders/pgtopic.mjs";
import { payload } from "../payload.mjs";
import { openRig } from "../rig.mjs";
import { median, perSecond } from "../statistics.mjs";

const MIB = 2 ** 20;
const MEMORY_SAMPLES = 20;

/** Produces a backlog and drains it. Each parameter changes one thing about the topic or its traffic. */
export async function shape(trial) {
  const { groups = 1, partitions, compacted, keys, oneIn, failOneIn, dead, delayed } = trial.params;
  // A warning for each failure would measure the terminal.
  const rig = await openRig(trial, failOneIn || dead ? { logger: {} } : {});
  const { client } = rig.contender;

  function optionsOf(n) {
    if (compacted) return { key: `key-${n}` };
    if (keys) return { key: `key-${n % keys}` };
    if (!oneIn) return undefined;
    // Only the wanted messages are numbered, so the ledger refuses any other.
    return n % oneIn === 0
      ? { routingKey: "order.wanted", payload: payload(n / oneIn) }
      : { routingKey: "order.other", payload: payload(-1) };
  }

  async function pass(count, wanted = []) {
    const queue = await rig.queue({
      groups,
      topic: { compacted, partitionSize: partitions && Math.ceil(trial.params.count / partitions) },
      consumer: { bindings: oneIn && ["*.wanted"], retry: failOneIn && { backoff: "1ms" } },
    });
    if (dead) await addDeadLetters(rig, queue, count);
    if (delayed) await addDelayed(rig, queue, count);
    if (dead || delayed) await rig.quiesce();
    const metrics = { produce: perSecond(count, await rig.produce(queue, count, optionsOf)) };
    await rig.analyze();
    if (wanted.includes("health")) metrics.health = await medianMs(() => client.topics.health(queue.name));
    if (wanted.includes("metrics")) metrics.metrics = await medianMs(() => client.metrics.prometheus());
    const ms = await rig.drain(queue, Math.ceil(count / (oneIn ?? 1)), {
      groups,
      keys,
      before: failOneIn && failOnce(count, failOneIn),
    });
    metrics.drain = perSecond(count * groups, ms);
    if (wanted.includes("memory")) metrics.memory = await liveMemory(client, queue.name, count);
    // Metrics cover every topic, so the warm-up's must go.
    await client.topics.destroy(queue.name, { force: true });
    return metrics;
  }

  await pass(trial.params.warmUp);
  return await pass(trial.params.count, trial.metrics);
}

async function addDeadLetters(rig, queue, count) {
  await rig.produce(queue, count);
  const { failed } = await queue.consumers[0].drain(() => {
    throw new PermanentError("This message is meant to be a dead letter");
  });
  if (failed !== count) throw new Error(`Only ${failed} of ${count} messages became dead letters`);
}

async function addDelayed(rig, queue, count) {
  await rig.produce(queue, count, () => ({ delay: "7d" }));
  // Passing them is what sets them aside.
  while ((await rig.contender.client.groups.list(queue.name))[0].claimed < count) {
    const { handled } = await queue.consumers[0].drain(() => {});
    if (handled > 0) throw new Error(`${handled} delayed messages were delivered early`);
  }
}

function failOnce(count, oneIn) {
  const failed = new Uint8Array(count);
  return ({ n }) => {
    if (n % oneIn !== 0 || failed[n]) return;
    failed[n] = 1;
    throw new Error("This attempt is meant to fail");
  };
}

async function medianMs(call) {
  const times = [];
  for (let repeat = 0; repeat < 3; repeat++) {
    const start = performance.now();
    await call();
    times.push(performance.now() - start);
  }
  return median(times);
}

/** The most that survives a collection. It takes a drain of its own, because collecting slows a consumer down. */
async function liveMemory(client, topic, count) {
  const every = Math.ceil(count / MEMORY_SAMPLES);
  let peak = 0;
  const { handled } = await client.consumer(topic, Order, { group: "memory" }).drain(({ payload: { n } }) => {
    if (n % every !== 0) return;
    globalThis.gc();
    const { heapUsed, external } = process.memoryUsage();
    peak = Math.max(peak, heapUsed + external);
  });
  if (handled !== count) throw new Error(`${handled} of ${count} messages were handled`);
  return peak / MIB;
}

/** Produces payloads of 1 MiB all at once, drains them, and watches the size of each statement and each reply. */
export async function largePayloads(trial) {
  const { count } = trial.params;
  const rig = await openRig(trial);
  const { database } = rig.contender;
  const largest = { batch: 0, claim: 0 };
  const client = createClient({
    ...database,
    async query(text, params) {
      largest.batch = Math.max(largest.batch, bytesOf(params) / MIB);
      const result = await database.query(text, params);
      largest.claim = Math.max(largest.claim, bytesOf(result.rows) / MIB);
      return result;
    },
  });
  const queue = await rig.queue({ client });
  await Promise.all(Array.from({ length: count }, (_, n) => queue.produce(payload(n, MIB))));
  await rig.drain(queue, count);
  if (Math.min(largest.batch, largest.claim) < 1) throw new Error("The payloads went by a way that is not watched");
  return largest;
}

function bytesOf(value) {
  if (typeof value === "string" || ArrayBuffer.isView(value)) return Buffer.byteLength(value);
  if (typeof value !== "object" || value === null) return 0;
  return Object.values(value).reduce((sum, inner) => sum + bytesOf(inner), 0);
}
