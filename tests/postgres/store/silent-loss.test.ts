import assert from "node:assert/strict";
import { it } from "node:test";
import { createClient } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { findPostgres, startPostgres } from "../../../tools/postgres.mjs";
import { openPostgres } from "../../support/databases.ts";
import { fill, type Fixture, onEach, onServer, range, rejectsWith, until, V1 } from "../../support/fixture.ts";
import { DAY, ids, runOnce } from "../../support/upkeep.ts";

async function drained({ client }: Fixture) {
  const payloads: unknown[] = [];
  await client.consumer("t", V1, { group: "g" }).drain(({ payload }) => void payloads.push(payload));
  return payloads;
}

onEach("a sequence that is behind", (test) => {
  for (const restart of [1, 20]) {
    test(`a group's cursor, at ${restart}, refuses every produce until it is repaired`, async (fixture) => {
      const { client } = fixture;
      await fill(fixture, 50);
      await drained(fixture);
      await fixture.run("TRUNCATE $.message_log_1");
      await fixture.run(`SELECT setval('$.message_id_1', ${restart}, ${restart > 1})`);

      const producer = client.producer("t", V1);
      const batch = range(100).map((payload) => ({ payload }));
      await rejectsWith(producer.produceBatch(batch), "SEQUENCE_BEHIND", /behind id 50.*pgtopic repair/);
      await rejectsWith(client.transaction((tx) => producer.produceBatch(batch, { tx })), "SEQUENCE_BEHIND");
      assert.deepEqual((await client.topics.warnings("t")).map(({ code }) => code), ["SEQUENCE_BEHIND"]);

      const sequence = `"${fixture.schema}".message_id_1`;
      assert.deepEqual(await client.repair(), [{ sequence, from: restart > 1 ? restart : 0, to: 50 }]);
      await producer.produce("after");
      assert.deepEqual(await drained(fixture), ["after"]);
      assert.deepEqual([await client.repair(), await client.topics.warnings("t")], [[], []]);
    });
  }

  test("the log's rows is named, with a statement that repairs it", async (fixture) => {
    const { client } = fixture;
    await fill(fixture, 50);
    await fixture.run("SELECT setval('$.message_id_1', 10)");
    const producer = client.producer("t", V1);
    await rejectsWith(client.transaction((tx) => producer.produce(1, { tx })), "SEQUENCE_BEHIND");
    const { message } = await rejectsWith(producer.produce(1), "SEQUENCE_BEHIND");
    await fixture.run(/SELECT setval.*;/.exec(message)![0]);
    assert.equal((await producer.produce(1)).id, 51);
  });

  test("a key's current value cannot store a value that would lose to it", async (fixture) => {
    await fixture.client.topics.register("t", { compacted: true });
    const producer = fixture.client.producer("t", V1);
    await producer.produceBatch(range(5).map((payload) => ({ payload, key: "k" })));
    await fixture.run("DELETE FROM $.message_log_1 WHERE id < 5");
    await fixture.run("SELECT setval('$.message_id_1', 1)");
    await rejectsWith(producer.produce("new", { key: "k" }), "SEQUENCE_BEHIND");
  });

  test("retention does not bring dropped partitions back", async (fixture) => {
    await fixture.client.topics.register("t", { partitionSize: 10, retention: "1h" });
    const producer = fixture.client.producer("t", V1);
    await producer.produceBatch(range(50).map((payload) => ({ payload })));
    await fixture.advance(DAY);
    await producer.produce("kept");
    await runOnce(fixture);
    await fixture.run("SELECT setval('$.message_id_1', 3)");
    await rejectsWith(producer.produce("lost"), "SEQUENCE_BEHIND");
  });

  test("after a copy is repaired in the shared tables too", async (fixture) => {
    await fill(fixture, 3);
    await drained(fixture);
    await fixture.rows(
      `SELECT setval(oid, 1, false) FROM pg_class WHERE relkind = 'S' AND relnamespace = '${fixture.schema}'::regnamespace`,
    );
    assert.equal((await fixture.client.repair()).length, 6);
    await fixture.client.topics.register("u");
    assert.equal((await fixture.client.consumer("t", V1, { group: "h" }).drain(() => {})).handled, 3);
  });
});

// PGlite's one role is a superuser, to whom no policy applies.
onServer("row-level security", (test) => {
  const hide = (fixture: Fixture, table: string) =>
    fixture.run(`ALTER TABLE $.${table}_1 ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`);

  test("is named by whatever would have seen an empty log", async (fixture) => {
    const { client } = fixture;
    await fill(fixture, 3);
    const consumer = client.consumer("t", V1, { group: "g" });
    await consumer.pull({ max: 1 });
    const tail = await client.topics.tail("t", { from: "earliest" });
    await hide(fixture, "message_log");
    for (
      const call of [
        () => consumer.pull(),
        () => tail.next(),
        () => client.groups.list("t"),
        () => client.topics.read("t"),
        () => client.topics.health("t"),
        () => client.metrics.get(),
      ]
    ) await rejectsWith(call, "ROW_SECURITY", /Row-level security on \w+\.message_log_1/);

    await fixture.run("CREATE POLICY few ON $.message_log_1 USING (id = 3)");
    await rejectsWith(consumer.pull(), "ROW_SECURITY");
    await fixture.run("CREATE POLICY every ON $.message_log_1 USING (true)");
    assert.deepEqual([await drained(fixture), (await client.topics.read("t")).length], [[1, 2], 3]);
  });

  test("cannot hide a group from retention", async (fixture) => {
    await fixture.client.topics.register("t", { retention: "1h" });
    await drained(fixture);
    await fixture.client.producer("t", V1).produce("unread");
    await hide(fixture, "cursor");
    await fixture.advance(DAY);
    const { ran } = await fixture.client.upkeep.runOnce();
    assert.match(ran.find(({ kind }) => kind === "retention")!.error!, /Row-level security/);
    assert.deepEqual(await ids(fixture), [1]);
  });
});

it("tail refuses a standby, where read works", { skip: !findPostgres() }, async () => {
  const primary = await startPostgres({ durable: false });
  const standby = await startPostgres({ durable: false, replicaOf: primary });
  try {
    const [writer, reader] = [primary, standby].map(({ url }) => createClient(postgresAdapter(openPostgres({}, url))));
    await writer.migrate();
    await writer.topics.register("t");
    await writer.producer("t", V1).produce(1);
    await until(() => reader.topics.read("t").then((messages) => messages.length === 1, () => false));
    await rejectsWith(reader.topics.tail("t"), "READ_REPLICA", /standby/);
  } finally {
    await Promise.all([primary.destroy(), standby.destroy()]);
  }
});
