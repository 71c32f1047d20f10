import assert from "node:assert/strict";
import { it } from "node:test";
import type { PurgeOpts } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { AnyMessage, defineMessage, type Message, PermanentError } from "pgtopic";
import { openStream } from "pgtopic/nats";
import { Duplicates } from "../../src/nats/duplicates.ts";
import type { Origin } from "../../src/nats/envelope.ts";
import { partitionOf } from "../../src/nats/partition.ts";
import { backends } from "../support/databases.ts";
import { gate, openFixture, range, rejectsWith, sleep, V1 } from "../support/fixture.ts";
import "./commands.ts";
import "./packs.ts";
import { assertOnceInOrder, onCluster, type Rig } from "./rig.ts";

const WINDOW_MS = 100;

it("hashes a key with FNV-1a", () => {
  assert.deepEqual(["", "a", "foobar"].map((key) => partitionOf(key, 2 ** 32)), [0x811c9dc5, 0xe40c292c, 0xbf9cf968]);
  assert.deepEqual(["é😀", "注".repeat(400)].map((key) => partitionOf(key, 2 ** 32)), [0x39d63cc, 0x5538cfd5]);
});

it("takes no message of a copied database for a duplicate, and forgets what is settled", () => {
  let state = "[]";
  const admit = (...origin: Origin) => {
    const duplicates = new Duplicates(state);
    const isNew = duplicates.admit(origin);
    state = duplicates.toString();
    return isNew;
  };
  assert.deepEqual([admit("s", "a", 10, 1, 10), admit("s", "a", 10, 1, 10), admit("t", "a", 10, 1, 10)], [
    true,
    false,
    true,
  ]);
  assert.deepEqual([admit("s", "a", 30, 2, 30), admit("s", "a", 10, 1, 10)], [true, false]);
  assert.deepEqual([admit("s", "copy", 20, 2, 20), admit("s", "copy", 40, 3, 40)], [true, true]);
  assert.deepEqual([admit("s", "a", 30, 2, 30), admit("s", "a", 35, 3, 35)], [false, true]);
  for (const n of range(500, 100)) admit("s", `restart-${Math.floor(n / 50)}`, n, n, n);
  assert.ok(state.length < 200, state);
});

onCluster("a relay", (test) => {
  test("keeps every field, tombstones, and each key's order across types", async (r) => {
    const types = [
      V1,
      defineMessage({ name: "Placed é", version: 2 }),
      defineMessage({ name: "Placed é", version: 7 }),
    ];
    const headers = {
      traceparent: "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
      "a b\r\n": "ü\0",
      constructor: "",
    };
    for (const n of range(12)) {
      const options = {
        key: ["", "a.*>\n 注文"][n % 2],
        routingKey: "eu.paid",
        tenant: "o'neil",
        headers,
        rank: 5 - n,
      };
      await r.client.producer("out", types[n % 3]).produce({ n, text: "\0\ud800\n", origin: 1 }, options);
    }
    await r.client.producer("out", V1).produce(null, { priority: "high", expiresIn: "1h" });
    for (const topic of ["kv-out", "kv-in"]) await r.client.topics.register(topic, { compacted: true });
    const values = await openStream(r.connection, `${r.stream.name}-kv`, { partitions: 1 });
    r.send();
    r.receive();
    r.send(values, r.client, "kv-out");
    r.start((signal) => values.receive(r.client, "kv-in", { signal }));
    await r.sent();
    const comparable = (messages: Awaited<ReturnType<Rig["read"]>>) =>
      messages.map(({ id: _id, createdAt: _createdAt, ...rest }) => rest)
        .sort((a, b) => String(a.key).localeCompare(String(b.key)));
    assert.deepEqual(comparable(await r.received()), comparable(await r.read("out")));

    const [from, to] = ["kv-out", "kv-in"].map((topic) => r.client.kv(topic, V1));
    await from.set("k", 1);
    await r.eventually(async () => await to.get("k") === 1);
    await from.delete("k");
    await r.eventually(async () => await to.get("k") === undefined);
  });
}, backends);

onCluster("senders and receivers", (test) => {
  test("share two topics among three receivers, with two processes for each", async (r) => {
    for (const topic of ["out2", "even", "odd"]) await r.client.topics.register(topic);
    for (const client of [r.client, r.newClient()]) {
      for (const topic of ["out", "out2"]) r.send(r.stream, client, topic);
      r.receive(undefined, "in", client);
      r.receive([0, 2], "even", client);
      r.receive([3, 1], "odd", client);
    }
    // Both topics have the same ids.
    for (const round of range(3)) {
      await r.produce(100, 100 * round);
      await r.client.producer("out2", V1)
        .produceBatch(range(100, 300 + 100 * round).map((n) => ({ payload: n, key: `other-${n % 7}` })));
    }
    await Promise.all([r.sent(), r.sent("out2")]);
    assertOnceInOrder(await r.received(), range(600));
    const [even, odd] = [await r.received("even", [0, 2]), await r.received("odd", [1, 3])];
    assertOnceInOrder([...even, ...odd], range(600));
    assert.deepEqual(new Set(even.map(({ key }) => partitionOf(key!, r.stream.partitions))), new Set([0, 2]));
    assert.match(
      await r.client.metrics.prometheus(),
      new RegExp(`stream_lag{topic="odd",stream="${r.stream.name}"} 0`),
    );
  });

  test("keep order when a publish is refused, and store once when its acknowledgement is lost", async (r) => {
    await r.configure({ duplicate_window: WINDOW_MS * 1e6 });
    await r.shrinkPacks();
    const [refused, unacknowledged] = [new Set([3, 40]), new Set([11, 25])];
    const stored: number[] = [];
    r.send(
      await r.intercepted(async (publish, payloads) => {
        if (payloads.some((n) => refused.delete(n))) throw new Error("refused");
        const ack = await publish();
        stored.push(...payloads);
        if (!payloads.some((n) => unacknowledged.delete(n))) return ack;
        await sleep(3 * WINDOW_MS);
        throw new Error("timeout");
      }),
    );
    r.receive();
    await r.produce(50, 0, 5);
    await r.sent();
    assertOnceInOrder(await r.received(), range(50));
    assert.ok(stored.length > 50, "The stream itself has duplicates");
  });

  test("store once when a sender stops between publish and settle, and when it wakes up much later", async (r) => {
    await r.configure({ duplicate_window: WINDOW_MS * 1e6 });
    const [frozen, resumed] = [gate(), gate()];
    await r.shrinkPacks();
    await r.produce(10, 0, 1);
    const stopReceiver = r.receive();
    let published = 0;
    const stopFirst = r.send(
      await r.intercepted(async (publish, payloads) => {
        if (payloads.includes(5)) await (published = payloads[0], frozen.open(), resumed.opened);
        return await publish();
      }),
    );
    await frozen.opened;
    const stopped = stopFirst();
    assert.ok(published > 0);
    assertOnceInOrder(await r.received(), range(published));
    await stopReceiver();
    await r.configure({ max_msg_size: -1 });
    await sleep(3 * WINDOW_MS);

    r.send(r.stream, r.newClient());
    r.receive();
    const [{ token }] = await r.rows("SELECT token FROM $.lease_1");
    await r.client.consumer("out", AnyMessage, { group: `nats:${r.stream.name}` }).settle(token);
    await r.sent();
    await r.produce(1, 10, 1);
    await r.sent();
    await sleep(3 * WINDOW_MS);
    const { messages } = await r.state();
    resumed.open();
    await stopped;
    assertOnceInOrder(await r.received(), range(11));
    assert.ok((await r.state()).messages > messages, "The stream has the late copy");
  });

  test("send a delayed message when it is due, and everything again after a seek", async (r) => {
    await r.client.producer("out", V1).produce(2, { key: "key-0", delay: "1h" });
    r.send();
    r.receive();
    for (const n of range(2)) {
      await r.produce(1, n, 1);
      await r.eventually(async () => (await r.read()).length === n + 1);
    }
    await r.advance(3_600_000);
    await r.sent();
    assertOnceInOrder(await r.received(), range(3));
    await r.client.groups.seek("out", `nats:${r.stream.name}`, "earliest");
    await r.sent();
    assert.equal((await r.received()).length, 6);
  });

  test("send a key's delayed messages in the order of their due times, and once when a reply is lost", async (r) => {
    const delays = [[3, "3h"], [2, "2h"], [1, "1h"], [0, undefined]] as const;
    await r.client.producer("out", V1).produceBatch(
      delays.map(([payload, delay]) => ({ payload, key: "key-0", delay })),
    );
    await r.advance(4 * 3_600_000);
    await r.produce(1, 4, 1);
    const unacknowledged = new Set([1, 3]);
    await r.shrinkPacks();
    r.send(
      await r.intercepted(async (publish, payloads) => {
        const ack = await publish();
        return payloads.some((n) => unacknowledged.delete(n)) ? Promise.reject(new Error("timeout")) : ack;
      }),
    );
    r.receive();
    await r.sent();
    assertOnceInOrder(await r.received(), range(5));
    assert.equal(unacknowledged.size, 0);
  });

  test("dead-letter a message that is too large, with the limit, and send it when it is redriven", async (r) => {
    await r.configure({ max_msg_size: 2000 });
    const sizes = [1, 1024 * 1024 - 10, 3000, 2];
    await r.client.producer("out", V1).produceBatch(sizes.map((size) => ({ payload: "x".repeat(size), key: "k" })));
    r.send();
    r.receive();
    await r.sent();
    const group = `nats:${r.stream.name}`;
    const dead = (await r.client.deadLetters.list("out", group)).sort((a, b) => a.id - b.id);
    assert.equal(dead.length, 2);
    assert.match(dead[0].error, /too large.*max_payload of 1048576 bytes/);
    assert.match(dead[1].error, /too large.*max_msg_size/);
    await r.configure({ max_msg_size: -1 });
    await r.client.deadLetters.redrive("out", group, { ids: [dead[1].id] });
    await r.sent();
    assert.deepEqual((await r.received()).map(({ payload }) => (payload as string).length), [1, 2, 3000]);
  });

  test("wait while the stream is full", async (r) => {
    await r.configure({ max_bytes: 1500 });
    await r.produce(60);
    r.send();
    await r.eventually(async () => (await r.sender())?.waitingFor.includes("breaker"));
    const { lag, dead } = await r.sender();
    assert.deepEqual({ held: lag >= 20, dead, first: (await r.state()).first_seq }, { held: true, dead: 0, first: 1 });
    assert.ok(r.logs.some(({ fields }) => /maximum bytes exceeded|max_bytes/.test(`${fields.error}`)));
    await r.configure({ max_bytes: -1 });
    r.receive();
    await r.sent();
    assertOnceInOrder(await r.received(), range(60));
  });

  test("push out no old message with one that just exceeds the stream's max_bytes", async (r) => {
    const stop = r.send();
    await r.produce(1, 0, 1);
    await r.sent();
    await stop();
    await r.configure({ max_bytes: 2 * (await r.state()).bytes - 10 });
    await r.produce(1, 1, 1);
    r.send();
    await r.eventually(async () => {
      const { lag, waitingFor } = await r.sender();
      return lag === 0 || waitingFor.includes("breaker");
    });
    assert.equal((await r.state()).first_seq, 1);
  });

  test("end when their stream is deleted", async (r) => {
    await r.configure({ max_bytes: 1e6 });
    const ended = rejectsWith(r.stream.send(r.client, "out"), "STREAM_MISMATCH");
    await r.produce(1);
    await r.sent();
    await r.manager.streams.delete(r.stream.name);
    await r.produce(1, 1);
    await ended;
  });

  test("store no message without its position", async (r) => {
    r.send();
    r.receive();
    await r.produce(1);
    await r.sent();
    await r.received();
    await r.run("ALTER TABLE $.stream_position ADD CONSTRAINT refused CHECK (sequence = 1)");
    await r.produce(19, 1);
    await r.eventually(() => r.logs.some(({ fields }) => /refused/.test(`${fields.error}`)));
    assertOnceInOrder(await r.read(), [0]);
    await r.run("ALTER TABLE $.stream_position DROP CONSTRAINT refused");
    await r.sent();
    assertOnceInOrder(await r.received(), range(20));
  });
});

onCluster("a receiver", (test) => {
  const removals: [what: string, partitions: number[], purge: (name: string, read: number) => PurgeOpts | undefined][] =
    [
      ["its oldest messages", range(4), (_, read) => ({ seq: read + 3 })],
      ["all its messages", [1], () => undefined],
      ["one partition's messages", [1], (name) => ({ filter: `pgtopic.${name}.4.1` })],
    ];
  for (const [what, partitions, purge] of removals) {
    const own = (r: Rig, numbers: number[]) =>
      numbers.filter((n) => partitions.includes(partitionOf(`key-${n % 10}`, r.stream.partitions)));
    test(`of partitions ${partitions} fails once the stream has lost ${what}, until they are skipped`, async (r) => {
      r.send();
      await r.produce(20);
      await r.sent();
      const stop = r.receive(partitions);
      await r.received("in", partitions);
      await stop();
      const { last_seq: read } = await r.state();
      await r.produce(20, 20);
      await r.sent();
      await r.manager.streams.purge(r.stream.name, purge(r.stream.name, read));
      const { last_seq: last } = await r.state();
      const error = await rejectsWith(
        r.stream.receive(r.client, "in", { partitions }),
        "STREAM_GAP",
        new RegExp(`reached message ${read},`),
      );
      assertOnceInOrder(await r.read(), own(r, range(20)));

      assert.deepEqual(await r.stream.skip(r.client, "in", { through: error.details!.through! }), partitions);
      assert.deepEqual(
        await r.stream.skip(r.client, "in", { through: last }).then(() =>
          r.stream.skip(r.client, "in", { through: 2 })
        ),
        [],
      );
      await r.produce(10, 40);
      await r.sent();
      r.receive(partitions);
      assertOnceInOrder(await r.received("in", partitions), own(r, [...range(20), ...range(10, 40)]));
    });
  }

  test("of a quiet partition takes the expiry of others' messages for no gap", async (r) => {
    const quiet = [partitionOf("key-1", r.stream.partitions)];
    const stop = r.receive(quiet);
    r.send();
    await r.produce(10, 0, 1);
    await r.sent();
    assert.deepEqual(await r.received("in", quiet), []);
    await stop();
    await r.manager.streams.purge(r.stream.name);
    await r.produce(1, 1);
    await r.sent();
    r.receive(quiet);
    assertOnceInOrder(await r.received("in", quiet), [1]);
  });

  test("fails when its stream has lost its tail and reused the sequence numbers", async (r) => {
    const stopSender = r.send();
    const stopReceiver = r.receive();
    await r.produce(5);
    await r.sent();
    await r.received();
    await Promise.all([stopSender(), stopReceiver()]);
    // As a restore of an empty backup leaves it.
    const { config, state } = await r.manager.streams.info(r.stream.name);
    await r.manager.streams.delete(config.name);
    await r.manager.streams.add(config);
    r.send();
    await r.produce(10, 5);
    await r.sent();
    await rejectsWith(
      r.stream.receive(r.client, "in"),
      "STREAM_MISMATCH",
      new RegExp(`another message ${state.last_seq}`),
    );
    assertOnceInOrder(await r.read(), range(5));
  });

  test("stores another program's message, and stops at one that it cannot store", async (r) => {
    const publish = (body: string) => r.manager.jetstream().publish(`pgtopic.${r.stream.name}.4.0`, body);
    const bad = [
      "secret",
      '{"version":0,"payload":"secret"}',
      '{"version":1}',
      '{"version":1,"payload":1,"key":"\\u0000"}',
    ];
    for (const body of ['{"version":1,"payload":0}', ...bad, '{"version":1,"payload":1}']) await publish(body);
    for (const through of range(bad.length, 2)) {
      const error = await rejectsWith(
        r.stream.receive(r.client, "in"),
        "INVALID_PAYLOAD",
        new RegExp(`^Message ${through} `),
      );
      assert.doesNotMatch(error.message, /secret/);
      await r.stream.skip(r.client, "in", { through, partitions: [0] });
    }
    r.receive();
    assertOnceInOrder(await r.received(), range(2));
  });

  test("fails when its stream was created again, its topic is destroyed or its connection closes", async (r) => {
    const { name } = r.stream;
    const stop = r.receive();
    await r.received();
    await stop();
    await r.manager.streams.delete(name);
    const connection = await connect(r.cluster.options);
    const again = await openStream(connection, name, { partitions: 4 });
    await rejectsWith(r.stream.receive(r.client, "in"), "STREAM_MISMATCH", /created again/);
    await rejectsWith(again.receive(r.client, "in"), "STREAM_GAP", /created again/);
    await again.skip(r.client, "in", { through: 0 });

    const destroyed = rejectsWith(again.receive(r.client, "in"), "TOPIC_NOT_FOUND");
    r.send(await openStream(r.connection, name));
    await r.produce(1);
    await r.eventually(async () => (await r.read()).length === 1);
    await r.client.topics.destroy("in", { force: true });
    await r.produce(1);
    await destroyed;
    assert.deepEqual(await r.rows("SELECT FROM $.stream_position"), []);

    await r.client.topics.register("in");
    const closed = rejectsWith(again.receive(r.client, "in"), "STREAM_UNAVAILABLE", /connection is closed/);
    await r.received();
    await connection.close();
    await closed;
  });

  test("refuses another number of partitions, another program's stream, a loop and bad arguments", async (r) => {
    const { connection, client, stream } = r;
    await rejectsWith(openStream(connection, stream.name, { partitions: 8 }), "STREAM_MISMATCH", /4 partitions, not 8/);
    await rejectsWith(openStream(connection, stream.name, { replicas: 1 }), "STREAM_MISMATCH", /3 replicas, not 1/);
    await rejectsWith(openStream(connection, "absent"), "STREAM_MISMATCH", /does not exist/);
    await r.manager.streams.add({ name: "foreign", subjects: ["foreign"] });
    await rejectsWith(
      openStream(connection, "foreign", { partitions: 1 }),
      "STREAM_MISMATCH",
      /not created by pgtopic/,
    );
    const racing = await Promise.all(range(3).map(() => openStream(connection, "raced", { partitions: 2 })));
    assert.deepEqual(racing.map(({ partitions }) => partitions), [2, 2, 2]);
    for (const name of ["", "a.b", "a'b", "*"]) await rejectsWith(openStream(connection, name), "INVALID_ARGUMENT");
    for (const partitions of [[], [4], [-1], 2 as never]) {
      await rejectsWith(stream.receive(client, "in", { partitions }), "INVALID_ARGUMENT", /partitions/);
    }
    await rejectsWith(stream.skip(client, "in", { through: 1 }), "INVALID_ARGUMENT", /ends at message 0/);
    await assert.rejects(stream.send({} as never, "out"), /a client that createClient has made/);
    await rejectsWith(stream.send(client, "absent"), "TOPIC_NOT_FOUND");
    await rejectsWith(stream.receive(client, "absent"), "TOPIC_NOT_FOUND");
    r.send();
    r.receive();
    await Promise.all([r.sent(), r.received()]);
    await rejectsWith(stream.receive(client, "out"), "INVALID_ARGUMENT", /cannot both/);
    await rejectsWith(stream.send(client, "in"), "INVALID_ARGUMENT", /cannot both/);
  });
});

onCluster("a move", (test) => {
  test("waits for the old database's groups, and keeps each key's order there and back", async (r) => {
    const other = await openFixture(r.database);
    await other.client.topics.register("in");
    const handled: Message[] = [];
    const consume = (client = r.client) =>
      r.start((signal) =>
        client.consumer("in", V1, { group: "app" }).consume((message) => void handled.push(message), { signal })
      );
    await r.client.consumer("in", V1, { group: "app" }).drain(() => {});
    consume(other.client);
    r.send();
    r.receive();
    await r.produce(40);
    await r.sent();
    await r.received();

    const partitions = [1, 2];
    const refused = r.stream.move(r.client, other.client, "in", { partitions, timeout: 0 });
    await rejectsWith(refused, "STREAM_NOT_DRAINED", /not settled: "app"/);
    r.receive(partitions, "in", other.client);
    await r.produce(40, 40);
    await r.sent();
    assert.equal((await r.received()).length, 80);

    const moving = r.stream.move(r.client, other.client, "in", { partitions });
    await r.eventually(async () => (await r.rows("SELECT FROM $.stream_position WHERE state = 'draining'")).length > 0);
    await r.produce(40, 80);
    await r.sent();
    assert.deepEqual(await r.read("in", other.client), []);
    assert.deepEqual((await r.client.metrics.get({ topics: ["in"] })).topics[0].streams![0].partitions, range(4));
    consume();
    await moving;
    await r.stream.move(r.client, other.client, "in", { partitions });
    await r.eventually(() => handled.length >= 120);
    const moved = await r.read("in", other.client);
    assert.deepEqual(new Set(moved.map(({ key }) => partitionOf(key!, r.stream.partitions))), new Set(partitions));

    await Promise.all([r.stream.move(other.client, r.client, "in", { partitions }), r.produce(40, 120)]);
    await r.eventually(() => handled.length >= 160);
    assertOnceInOrder(handled, range(160));
  });

  test("waits for a delayed message that was produced in the old topic", async (r) => {
    await r.client.topics.register("new");
    r.receive();
    await r.received();
    await r.client.producer("in", V1).produce(0, { key: "k", delay: "1h" });
    const drain = () => r.client.consumer("in", V1, { group: "app" }).drain(() => {});
    const move = () => r.stream.move(r.client, r.client, "in", { partitions: [0], toTopic: "new", timeout: 0 });
    await drain();
    await rejectsWith(move(), "STREAM_NOT_DRAINED");
    await r.advance(3_600_000);
    await rejectsWith(move(), "STREAM_NOT_DRAINED");
    assert.equal((await drain()).handled, 1);
    await move();
  });

  test("is refused while a dead letter holds a key, or if either side is the wrong one", async (r) => {
    for (const topic of ["new", "own"]) await r.client.topics.register(topic);
    r.send();
    r.receive();
    r.receive([0], "own");
    await r.produce(1);
    await r.sent();
    await Promise.all([r.received(), r.received("own", [0])]);
    const move = (topic: string, toTopic: string, partitions = [0]) =>
      r.stream.move(r.client, r.client, topic, { partitions, toTopic, timeout: 0 });
    await rejectsWith(move("in", "own"), "INVALID_ARGUMENT", /already receives partition 0/);
    await rejectsWith(move("in", "in"), "INVALID_ARGUMENT", /already receives/);
    await rejectsWith(move("own", "new", [0, 1]), "INVALID_ARGUMENT", /does not receive partition 1/);
    await r.client.consumer("in", V1, { group: "app", onDead: "hold" }).drain(() =>
      Promise.reject(new PermanentError())
    );
    await rejectsWith(move("in", "new"), "STREAM_NOT_DRAINED");
    await r.client.deadLetters.discard("in", "app", { all: true });
    await move("in", "new");
  });
});

// Last, because they take a server away from the cluster.
onCluster("a replica that has diverged", (test) => {
  test("makes no receiver skip a message when it resumes", async (r) => {
    await r.configure({ duplicate_window: 1e9 });
    const { cluster } = await r.manager.streams.info(r.stream.name);
    const follower = r.cluster.nodes.find(({ name }) => name !== cluster!.leader)!;
    const publish = (payload: number, options = {}) =>
      r.manager.jetstream()
        .publish(`pgtopic.${r.stream.name}.4.0`, JSON.stringify({ version: 1, key: "k", payload }), options);
    const reconnected = () => r.manager.streams.info(r.stream.name).catch(() => undefined);
    await follower.kill();
    await r.eventually(reconnected);
    // NATS 2.9 replays both within the window, and drops the second.
    await publish(0, { msgID: "same" });
    await r.eventually(async () => !(await publish(1, { msgID: "same" })).duplicate);
    const stopFirst = r.receive();
    await r.received();
    await stopFirst();
    follower.start();
    await r.eventually(async () => (await reconnected())?.cluster?.replicas?.every(({ current }) => current));
    // Each receiver's consumer is placed on a random replica.
    for (const n of range(8, 1)) {
      await publish(2 * n);
      await publish(2 * n + 1);
      const stop = r.receive();
      await r.eventually(async () => (await r.read()).at(-1)?.payload === 2 * n + 1);
      await stop();
    }
    assertOnceInOrder(await r.read(), range(18));
  });
});

onCluster("the loss of the stream's leader", (test) => {
  test("loses, repeats and reorders nothing", async (r) => {
    const { cluster } = await r.manager.streams.info(r.stream.name);
    const leader = r.cluster.nodes.find(({ name }) => name === cluster!.leader)!;
    await r.produce(400);
    r.receive();
    await r.shrinkPacks();
    r.send(await r.intercepted((publish, payloads) => (payloads.includes(150) && leader.kill(), publish())));
    await r.sent();
    assert.equal(leader.isRunning(), false);
    assertOnceInOrder(await r.received(), range(400));
  });
});
