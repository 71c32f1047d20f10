import { fork } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { jetstream } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { createClient } from "#pgtopic";
import { openStream } from "#pgtopic/nats";
import { startNats } from "../../../tools/nats.mjs";
import { connect as connectDatabase } from "../contenders/pgtopic.mjs";
import { Ledger } from "../ledger.mjs";
import { payload } from "../payload.mjs";
import { BATCH, openRig, POOL_SIZE } from "../rig.mjs";
import { perSecond } from "../statistics.mjs";

const PARTITIONS = 16;
const IN_FLIGHT = 2000;
const POLL_MS = 20;

const lastId = async (client, topic) => (await client.topics.read(topic, { reverse: true, limit: 1 }))[0]?.id ?? 0;

/** A backlog crosses a three-node cluster: by `send` and then `receive`, by both at once, or published directly. */
export async function relay(trial) {
  const { count, warmUp, keys, mode } = trial.params;
  const rig = await openRig(trial);
  const { client } = rig.contender;
  const cluster = await startNats();
  const connection = await connect(cluster.options);
  const js = jetstream(connection);

  /** The rate at which `start` gets all the messages to where `isDone` looks. */
  async function timed(stage, count, start, isDone) {
    const stop = new AbortController();
    let running;
    const ms = await rig.time(stage, async () => {
      running = Promise.all(start({ signal: stop.signal }));
      do await Promise.race([running, sleep(POLL_MS)]); while (!await isDone());
    });
    stop.abort();
    await running;
    return perSecond(count, ms);
  }

  async function publish(stream, count) {
    let next = 0;
    async function lane() {
      for (let n; (n = next++) < count;) {
        const subject = `pgtopic.${stream.name}.${PARTITIONS}.${n % PARTITIONS}`;
        await js.publish(subject, JSON.stringify(payload(n)));
      }
    }
    const ms = await rig.time("publish", async () => void await Promise.all(Array.from({ length: IN_FLIGHT }, lane)));
    return { rate: perSecond(count, ms), receive: perSecond(count, ms) };
  }

  async function pass(name, count) {
    const stream = await openStream(connection, name, { partitions: PARTITIONS, replicas: 3 });
    if (mode === "direct") return await publish(stream, count);
    const [from, to] = [await rig.queue({ groups: 0 }), await rig.queue()];
    await rig.produce(from, count, (n) => ({ key: `key-${n % keys}` }));
    await rig.analyze();
    await rig.quiesce();
    const send = (options) => stream.send(client, from.name, options);
    const receive = (options) => stream.receive(client, to.name, options);
    const isSent = async () => (await client.groups.list(from.name))[0]?.committed >= count;
    const isReceived = async () => await lastId(client, to.name) >= count;
    const rates = mode === "together"
      ? { rate: await timed("both", count, (options) => [send(options), receive(options)], isReceived) }
      : {
        rate: await timed("send", count, (options) => [send(options)], isSent),
        receive: await timed("receive", count, (options) => [receive(options)], isReceived),
      };
    // It checks that each message arrived once, in its key's order.
    await rig.drain(to, count, { keys });
    return rates;
  }

  await pass("warm-up", warmUp);
  const rates = await pass("measured", count);
  await connection.close();
  await cluster.destroy();
  return rates;
}

/** Senders and as many receivers, each in a process and on a database of its own. The backlog grows with their number. */
export async function pairs(trial) {
  const { pairs, countEach, warmUp, keys } = trial.params;
  const rig = await openRig(trial);
  const cluster = await startNats();
  const connection = await connect(cluster.options);
  const nodes = [];
  for (const role of ["send", "receive"]) {
    for (let index = 0; index < pairs; index++) {
      const name = `${new URL(trial.url).pathname.slice(1)}_${role}_${index}`;
      await rig.query(`CREATE DATABASE ${name}`);
      const url = new URL(name, trial.url).href;
      const partitions = [...Array(PARTITIONS).keys()].filter((partition) => partition % pairs === index);
      const child = fork(new URL("../trial.mjs", import.meta.url));
      child.on("exit", () => process.exit(1));
      child.send({ ...trial, workload: "nats#relayProcess", url, role, partitions, nats: cluster.options });
      await once(child, "message");
      nodes.push({ name, child, own: await openRig({ ...trial, url }) });
    }
  }
  const [senders, receivers] = [nodes.slice(0, pairs), nodes.slice(pairs)];

  async function pass(name, each) {
    const count = pairs * each;
    await openStream(connection, name, { partitions: PARTITIONS, replicas: 3 });
    for (const node of nodes) node.queue = await node.own.contender.queue(name, { groups: +receivers.includes(node) });
    for (const [index, { own, queue }] of senders.entries()) {
      for (let from = 0; from < each; from += BATCH) {
        const numbers = Array.from({ length: Math.min(BATCH, each - from) }, (_, n) => (from + n) * pairs + index);
        await queue.produceBatch(numbers.map((n) => ({ payload: payload(n), key: `key-${n % keys}` })));
      }
      await own.analyze();
      await own.quiesce();
    }
    const ms = await rig.time("pairs", async () => {
      for (const { child } of nodes) child.send(name);
      for (let received = 0; received < count;) {
        await sleep(POLL_MS);
        const ids = await Promise.all(receivers.map(({ own }) => lastId(own.contender.client, name)));
        received = ids.reduce((sum, id) => sum + id);
      }
    });
    const ledger = new Ledger(count, keys);
    for (const { queue } of receivers) await queue.consumers[0].drain((message) => ledger.record(message.payload));
    ledger.check();
    return { rate: perSecond(count, ms) };
  }

  await pass("warm-up", warmUp);
  const rates = await pass("measured", countEach);
  for (const { name, child } of nodes) {
    child.removeAllListeners("exit").kill("SIGKILL");
    await rig.query(`DROP DATABASE ${name} WITH (FORCE)`);
  }
  await cluster.destroy();
  return rates;
}

/** Relays the stream and the topic that its parent last named, until that ends. */
export async function relayProcess({ url, driver, role, partitions, nats }) {
  const client = createClient(await connectDatabase({ url, driver, poolSize: POOL_SIZE }));
  const connection = await connect(nats);
  let stop;
  process.on("message", async (name) => {
    stop?.abort();
    const { signal } = stop = new AbortController();
    const stream = await openStream(connection, name);
    await stream[role](client, name, { signal, ...role === "receive" && { partitions } });
  });
  process.send("ready");
  await new Promise(() => {});
}
