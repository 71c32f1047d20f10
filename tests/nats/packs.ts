// Part of nats.slow.test.ts, whose cluster it shares.
import assert from "node:assert/strict";
import postgres from "postgres";
import { previous, previousNats } from "../release/previous/library.ts";
import { backends, serverUrl } from "../support/databases.ts";
import { range, rejectsWith, V1 } from "../support/fixture.ts";
import { assertOnceInOrder, onCluster } from "./rig.ts";

onCluster("packs", (test) => {
  test("hold up to 1,000 messages of a partition, and are stored a few at a time", async (r) => {
    await r.client.topics.register("all");
    await r.produce(6000, 0, 40);
    await r.produce(6000, 6000, 40);
    r.send();
    await r.sent();
    const { messages } = await r.state();
    assert.ok(messages >= 12 && messages <= 30, `${messages} packs`);
    await r.client.topics.register("rest");
    r.receive([0, 1, 2]);
    r.receive([3], "rest");
    const stored = [...await r.received("in", [0, 1, 2]), ...await r.received("rest", [3])];
    assertOnceInOrder(stored, range(12_000));

    r.receive(undefined, "all");
    const first = await r.received("all");
    const rest = await r.client.topics.read("all", { from: { id: first.at(-1)!.id + 1 }, limit: 10_000 });
    assertOnceInOrder([...first, ...rest], range(12_000));
  });

  test("shrink to fit a limit in bytes", async (r) => {
    await r.configure({ max_msg_size: 2000 });
    const headers = { wide: "注".repeat(200) };
    await r.client.producer("out", V1).produceBatch(range(30).map((payload) => ({ payload, key: "k", headers })));
    r.send();
    r.receive();
    await r.sent();
    assertOnceInOrder(await r.received(), range(30));
  });

  test("lose only the message that cannot be stored when they are skipped", async (r) => {
    await r.client.topics.register("values", { compacted: true });
    const refused = { payload: -1, key: "k", expiresIn: "1h" } as const;
    await r.client.producer("out", V1).produceBatch([{ payload: 0, key: "k" }, refused, { payload: 1, key: "k" }]);
    r.send();
    await r.sent();
    assert.equal((await r.state()).messages, 1);
    for (const _ of range(2)) await rejectsWith(r.stream.receive(r.client, "values"), "INVALID_PAYLOAD", /^Message 1 /);
    await r.stream.skip(r.client, "values", { through: 1 });
    r.receive(undefined, "values");
    assertOnceInOrder(await r.received("values"), range(2));
  });
});

onCluster("a stream of the previous release", (test) => {
  test("is received whole and once, across the upgrade of its sender", async (r) => {
    const sql = postgres(serverUrl!, { max: 4, onnotice() {} });
    const schema = `${r.schema}_old`;
    try {
      const old = previous.createClient(previous.postgresAdapter(sql), { schema, logger: {} });
      await old.migrate();
      for (const topic of ["out", "in"]) await old.topics.register(topic);
      const Named = previous.defineMessage({ name: "Placed", version: 2 });
      const options = { routingKey: "eu.paid", tenant: "acme", headers: { a: "ü" }, rank: 3 };
      const produce = (numbers: number[]) =>
        old.producer("out", Named).produceBatch(numbers.map((n) => ({ payload: n, key: `key-${n % 5}`, ...options })));

      // From 30 on no acknowledgement arrives, so the upgraded sender has to repeat messages that are in the stream.
      let isCutOff = false;
      const request: typeof r.connection.request = async (subject, ...rest) => {
        const reply = await r.connection.request(subject, ...rest);
        if (isCutOff && subject.startsWith("pgtopic.")) throw new Error("timeout");
        return reply;
      };
      const { openStream } = await previousNats();
      const stream = await openStream(Object.assign(Object.create(r.connection), { request }), r.stream.name);
      await produce(range(30));
      const stop = r.send(stream, old);
      await r.eventually(async () => (await old.groups.list("out"))[0]?.lag === 0);
      assert.equal((await r.state()).messages, 30);
      isCutOff = true;
      await produce(range(20, 30));
      await r.eventually(async () => (await r.state()).messages > 30);
      await stop();

      // A receiver that was not upgraded stops at the first pack, and goes on from there once it has been.
      const { last_seq: last } = await r.state();
      await r.client.producer("out", V1).produce(50, { key: "other" });
      r.send();
      await r.sent();
      await assert.rejects(stream.receive(old, "in"), { code: "INVALID_PAYLOAD", details: { through: last + 1 } });

      const upgraded = r.newClient({ schema });
      await upgraded.migrate();
      r.send(r.stream, upgraded);
      r.receive(undefined, "in", upgraded);
      await r.eventually(async () => (await upgraded.groups.list("out"))[0].lag === 0);
      r.receive();
      const fresh = await r.received();
      await r.eventually(async () => (await r.read("in", upgraded)).length >= 51);
      for (const messages of [fresh, await r.read("in", upgraded)]) assertOnceInOrder(messages, range(51));
      for (const { name, version, routingKey, tenant, headers, rank } of fresh.filter(({ key }) => key !== "other")) {
        assert.deepEqual({ name, version, routingKey, tenant, headers, rank }, {
          name: "Placed",
          version: 2,
          ...options,
        });
      }
    } finally {
      await sql.end();
    }
  });
}, backends.filter(({ server }) => server).slice(-1));
