import assert from "node:assert/strict";
import { after, describe, it } from "node:test";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect, type NatsConnection } from "@nats-io/transport-node";
import type { Client } from "pgtopic";
import { openStream } from "pgtopic/nats";
import { findNats, startNats } from "../../tools/nats.mjs";
import { type Backend, backends } from "../support/databases.ts";
import { type Fixture, openFixture, range, sleep, until, V1 } from "../support/fixture.ts";

export const skipWithoutNats = findNats() ? false : "needs nats-server";

type Cluster = Awaited<ReturnType<typeof startNats>>;
let started: Promise<Cluster> | undefined;
export const sharedCluster = () => started ??= startNats();
after(async () => await (await started)?.destroy());

export type Rig = Awaited<ReturnType<typeof openRig>>;
let streams = 0;

/** A stream of four partitions on the file's cluster, and a schema whose topics stand in for databases. */
export async function openRig(fixture: Fixture, own?: Cluster) {
  const cluster = own ?? await sharedCluster();
  const connection = await connect(cluster.options);
  const manager = await jetstreamManager(connection, { checkAPI: false });
  const name = `stream-${++streams}`;
  const stream = await openStream(connection, name, { partitions: 4, replicas: cluster.nodes.length });
  const { client } = fixture;
  for (const topic of ["out", "in"]) await client.topics.register(topic);
  const running: (() => Promise<void>)[] = [];
  const failures: unknown[] = [];

  /** Runs `work` until the returned function is called, or the test ends. */
  function start(work: (signal: AbortSignal) => Promise<void>) {
    const controller = new AbortController();
    const ended = work(controller.signal).catch((error) => void failures.push(error));
    const stop = () => (controller.abort(), ended);
    running.push(stop);
    return stop;
  }
  function eventually(condition: () => unknown) {
    return until(async () => {
      if (failures.length > 0) throw failures[0];
      // Each try costs a query, and most of the wait is for the cluster.
      return await condition() || await sleep(50);
    });
  }
  const read = (topic = "in", from: Client = client) => from.topics.read(topic, { limit: 10_000 });
  const sender = async (topic = "out") => (await client.groups.list(topic))[0];

  return {
    ...fixture,
    cluster,
    connection,
    manager,
    stream,
    start,
    eventually,
    read,
    sender,
    send: (through = stream, from = client, topic = "out") => start((signal) => through.send(from, topic, { signal })),
    receive: (partitions?: number[], topic = "in", into = client) =>
      start((signal) => stream.receive(into, topic, { partitions, signal })),
    /** Produces the numbers from `from` on, over that many keys. */
    produce: (count: number, from = 0, keys = 10, topic = "out") =>
      client.producer(topic, V1).produceBatch(range(count, from).map((n) => ({ payload: n, key: `key-${n % keys}` }))),
    sent: (topic = "out") => eventually(async () => (await sender(topic))?.lag === 0),
    state: async () => (await manager.streams.info(name)).state,
    configure: (changes: object) => manager.streams.update(name, changes),

    /** A pack then holds about three small messages. */
    shrinkPacks: () => manager.streams.update(name, { max_msg_size: 250 }),

    /** Resolves to the topic's messages, once it has received these partitions up to the stream's end. */
    async received(topic = "in", partitions = range(4)) {
      const { last_seq: last } = (await manager.streams.info(name)).state;
      const caughtUp = `SELECT FROM $.stream_position p JOIN $.topic t ON t.id = p.topic_id
        WHERE t.name = '${topic}' AND partition IN (${partitions}) AND sequence >= ${last}`;
      await eventually(async () => (await fixture.rows(caughtUp)).length === partitions.length);
      return await read(topic);
    },

    /** The same stream, over a connection whose publishes `intercept` may fail, delay or repeat. It gets a pack's payloads. */
    intercepted(intercept: (publish: () => Promise<unknown>, payloads: number[]) => Promise<unknown>) {
      const request: NatsConnection["request"] = (subject, body, options) => {
        const publish = () => connection.request(subject, body, options);
        if (!subject.startsWith("pgtopic.")) return publish();
        return intercept(
          publish,
          JSON.parse(body as string).map(({ payload }: { payload: number }) => payload),
        ) as never;
      };
      return openStream(Object.assign(Object.create(connection), { request }), name);
    },

    async close() {
      await Promise.all(running.map((stop) => stop()));
      await connection.close();
      await fixture.close();
      assert.deepEqual(failures, []);
    },
  };
}

/** The tests mostly wait for the cluster, so those of one backend run concurrently. */
export function onCluster(
  title: string,
  define: (test: (name: string, body: (rig: Rig) => Promise<void>) => void) => void,
  among: Backend[] = backends.slice(-1),
) {
  for (const backend of among) {
    describe(`${title}, on ${backend.name}`, { skip: skipWithoutNats, concurrency: backend.server ? 4 : 1 }, () => {
      define((name, body) =>
        it(name, async () => {
          const rig = await openRig(await openFixture(await backend.open()));
          try {
            await body(rig);
          } finally {
            await rig.close();
          }
        })
      );
    });
  }
}

/** The messages are the numbers given, each once, and in order within each key. */
export function assertOnceInOrder(messages: { key: string | null; payload: unknown }[], numbers: number[]) {
  const last = new Map<string | null, number>();
  for (const { key, payload } of messages as { key: string; payload: number }[]) {
    assert.ok(payload > (last.get(key) ?? -1), `${key} has ${payload} after ${last.get(key)}`);
    last.set(key, payload);
  }
  assert.deepEqual(messages.map(({ payload }) => payload as number).sort((a, b) => a - b), numbers);
}
