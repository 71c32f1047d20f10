import assert from "node:assert/strict";
import { after, it } from "node:test";
import { createClient, PermanentError } from "pgtopic";
import { pgliteAdapter } from "pgtopic/pglite";
import { postgresAdapter } from "pgtopic/postgres";
import { findPostgres, startPostgres } from "../../../tools/postgres.mjs";
import { type Backend, openPostgres, sharedPglite } from "../../support/databases.ts";
import { type Fixture, onEach, openFixture, range, rejectsWith, V1, V2 } from "../../support/fixture.ts";
import { openTransaction } from "../../support/transactions.ts";
import { DAY, runOnce } from "../../support/upkeep.ts";

// Staging the fault takes a superuser, and so a server of the test's own.
let server: ReturnType<typeof startPostgres> | undefined;
const connect = async () => {
  const { url } = await (server ??= startPostgres({ durable: false }));
  return postgresAdapter(openPostgres({ max: 1, idle_timeout: 0 }, url));
};
after(async () => (await server)?.destroy());

const oneConnection: Backend[] = [
  { name: "pglite", server: false, open: async () => pgliteAdapter(await sharedPglite()) },
  ...findPostgres() ? [{ name: "postgres", server: true, open: connect }] : [],
];

/** Leaves the connection as the race with ATTACH PARTITION does: its cached list lacks the partitions from `first` on. */
async function forgetPartitions({ run }: Fixture, first: number) {
  await run("ALTER TABLE ONLY $.message_log_1 ALTER id SET STATISTICS -1");
  await run(`DO 'BEGIN
    DELETE FROM pg_inherits WHERE inhparent = ''$.message_log_1''::regclass
      AND substring(inhrelid::regclass::text FROM ''[0-9]+$'')::integer >= ${first};
    PERFORM FROM $.message_log_1;
    RAISE raise_exception;
  EXCEPTION WHEN raise_exception THEN END'`);
}

const lastSeenId = async ({ rows }: Fixture) => (await rows("SELECT max(id) FROM $.message_log_1"))[0].max;

const produce = ({ client }: Fixture, count: number) =>
  client.producer("t", V1).produceBatch(range(count).map((payload) => ({ payload })));

/** A topic with the ids 1 to 12, of which the last two are in its second partition. */
async function setUp(fixture: Fixture) {
  await fixture.client.topics.register("t", { partitionSize: 10 });
  await produce(fixture, 12);
  const consumer = fixture.client.consumer("t", V1, { group: "g", retry: { backoff: 0 } });
  return { consumer, pull: async () => (await consumer.pull({ max: 100 })).messages.map(({ id }) => id) };
}

onEach("a connection that has missed a new partition", (test) => {
  test("settles the failures in it", async (fixture) => {
    const { consumer, pull } = await setUp(fixture);
    const { lease } = await consumer.pull({ max: 100 });
    await forgetPartitions(fixture, 1);
    assert.equal(await lastSeenId(fixture), 10);
    await consumer.settle(lease!, { done: range(10, 1), failed: [{ id: 11, error: "Once" }] });
    assert.deepEqual(await pull(), [11, 12]);
  });

  test("takes over an expired lease", async (fixture) => {
    const { pull } = await setUp(fixture);
    await pull();
    await fixture.advance(DAY);
    await forgetPartitions(fixture, 1);
    assert.deepEqual(await pull(), range(12, 1));
  });

  test("delivers the retries in it", async (fixture) => {
    const { consumer, pull } = await setUp(fixture);
    const { lease } = await consumer.pull({ max: 100 });
    await consumer.settle(lease!, { done: range(10, 2), failed: [1, 12].map((id) => ({ id, error: "Once" })) });
    await forgetPartitions(fixture, 1);
    assert.deepEqual(await pull(), [1, 12]);
  });

  test("does not take its rows for a gap that is final", async (fixture) => {
    const { consumer, pull } = await setUp(fixture);
    await fixture.run("DELETE FROM $.message_log_1 WHERE id = 2");
    assert.equal((await consumer.pull({ max: 2 })).messages.length, 1);
    assert.deepEqual(await fixture.rows("SELECT final_id FROM $.cursor_1"), [{ final_id: 12 }]);
    await forgetPartitions(fixture, 1);
    assert.deepEqual(await pull(), range(10, 3));
  });

  for (const claimed of [10, 11]) {
    test(`does not idle with the cursor at ${claimed}`, async (fixture) => {
      const { consumer, pull } = await setUp(fixture);
      await consumer.pull({ max: claimed });
      await forgetPartitions(fixture, 1);
      assert.deepEqual(await pull(), range(12 - claimed, claimed + 1));
    });
  }

  for (const [name, claimed] of [["at a gap that ends a partition", 8], ["before an emptied partition", 0]] as const) {
    test(`does not idle ${name}`, async (fixture) => {
      const { consumer, pull } = await setUp(fixture);
      await fixture.run(`DELETE FROM $.message_log_1 WHERE id > ${claimed} AND id <= 10`);
      if (claimed > 0) await consumer.pull({ max: claimed });
      await forgetPartitions(fixture, 1);
      assert.deepEqual([...await pull(), ...await pull()], [11, 12]);
    });
  }

  test("replays the skipped rows in it", async (fixture) => {
    const { client } = fixture;
    await client.topics.register("t", { partitionSize: 10 });
    await produce(fixture, 12);
    await client.consumer("t", V2, { group: "g" }).pull();
    const consumer = client.consumer("t", [V1, V2], { group: "g" });
    await consumer.pull();
    await forgetPartitions(fixture, 1);
    assert.equal(await client.groups.replaySkipped("t", "g"), 12);
  });

  test("does not drop it as empty", async (fixture) => {
    await fixture.client.topics.register("t", { partitionSize: 10, retention: "1h" });
    await produce(fixture, 10);
    await fixture.advance(DAY);
    await produce(fixture, 35);
    await forgetPartitions(fixture, 1);
    await runOnce(fixture);
    assert.deepEqual((await fixture.client.topics.read("t")).map(({ id }) => id), range(35, 11));
  });

  const reads: Record<string, (client: Fixture["client"]) => Promise<unknown>> = {
    read: async ({ topics }) => (await topics.read("t")).at(-1)!.id,
    "a read in reverse": async ({ topics }) => (await topics.read("t", { reverse: true }))[0].id,
    "a read from within it": async ({ topics }) => (await topics.read("t", { from: { id: 12 } }))[0].id,
    inspect: async ({ topics }) => (await topics.inspect("t", { id: 12 }))[0].id,
    "the list of groups": async ({ groups }) => (await groups.list("t"))[0].lag,
    metrics: async ({ metrics }) => (await metrics.get()).topics[0].lastId,
    health: async ({ topics }) => (await topics.health("t")).versions[0].rows,
    async tail({ topics }) {
      for await (const { id } of await topics.tail("t", { from: { id: 10 } })) if (id === 12) return id;
    },
  };
  for (const [name, lastId] of Object.entries(reads)) {
    test(`shows its rows to ${name}`, async (fixture) => {
      const { consumer } = await setUp(fixture);
      await consumer.pull({ max: 1 });
      await forgetPartitions(fixture, 1);
      assert.equal(await lastId(fixture.client), 12);
    });
  }

  test("lists the dead letters in it", async (fixture) => {
    const { consumer } = await setUp(fixture);
    const { lease } = await consumer.pull({ max: 100 });
    await consumer.settle(lease!, { done: range(11, 1), failed: [{ id: 12, error: new PermanentError("No") }] });
    await forgetPartitions(fixture, 1);
    assert.deepEqual((await fixture.client.deadLetters.list("t", "g")).map(({ id }) => id), [12]);
  });

  test("gets, lists and updates a value in it", async (fixture) => {
    await fixture.client.topics.register("t", { partitionSize: 10, compacted: true });
    const kv = fixture.client.kv("t", V1);
    for (const value of range(12, 1)) await kv.set("k", value);
    await forgetPartitions(fixture, 1);
    assert.equal(await kv.get("k"), 12);
    await forgetPartitions(fixture, 1);
    assert.equal((await kv.list()).length, 1);
    await forgetPartitions(fixture, 1);
    await kv.update("k", (value = 0) => Number(value) + 1);
    assert.equal(await kv.get("k"), 13);
  });

  test("cancels and replaces the messages in it", async (fixture) => {
    const { client } = fixture;
    await setUp(fixture);
    const producer = client.producer("t", V1);
    for (const key of ["a", "b", "c"]) await producer.produce(0, { key, delay: "1h" });
    for (const target of [{ id: 13 }, { key: "b" }]) {
      await forgetPartitions(fixture, 1);
      assert.equal(await client.topics.cancel("t", target), 1);
    }
    await forgetPartitions(fixture, 1);
    await producer.produce(1, { key: "c", delay: "1h", replace: true });
    assert.equal(await client.topics.cancel("t", { key: "c" }), 1);
  });

  test("does not destroy the topic as empty", async (fixture) => {
    await setUp(fixture);
    await fixture.run("DELETE FROM $.message_log_1 WHERE id <= 10");
    await forgetPartitions(fixture, 1);
    await rejectsWith(fixture.client.topics.destroy("t"), "TOPIC_NOT_EMPTY");
  });

  test("repairs a sequence that is behind its rows", async (fixture) => {
    await setUp(fixture);
    await fixture.run("SELECT setval('$.message_id_1', 10)");
    await forgetPartitions(fixture, 1);
    assert.deepEqual((await fixture.client.repair()).map(({ to }) => to), [12]);
  });

  test("produces to it, alone, in a transaction and from SQL", async (fixture) => {
    const { client } = fixture;
    await setUp(fixture);
    const producer = client.producer("t", V1);
    for (
      const send of [
        () => producer.produce(0),
        () => producer.produceBatch([{ payload: 0 }, { payload: 0 }]),
        () => client.transaction((tx) => producer.produce(0, { tx })),
        () => fixture.run("SELECT $.produce('t', 1, '0'::text)"),
      ]
    ) {
      await forgetPartitions(fixture, 1);
      await send();
    }
    assert.equal((await client.topics.read("t")).length, 17);
  });

  test("reads and produces in the caller's transaction, which goes on", async (fixture) => {
    await setUp(fixture);
    for (const readsFirst of [true, false]) {
      await forgetPartitions(fixture, 1);
      await fixture.database.transaction(async (tx) => {
        const database = ("savepoint" in Object(tx.native) ? postgresAdapter : pgliteAdapter)(tx.native as never);
        const client = createClient(database, { schema: fixture.schema });
        if (readsFirst) assert.equal((await client.topics.read("t")).length, 12);
        await client.producer("t", V1).produce(0);
      });
    }
    assert.equal(await lastSeenId(fixture), 14);
  });
}, oneConnection);

it("such a connection reads while the log's lock is taken, or is read-only", { skip: !findPostgres() }, async () => {
  const fixture = await openFixture(await connect());
  await setUp(fixture);
  await forgetPartitions(fixture, 1);
  const other = await openTransaction(await connect());
  await other.tx.query(`LOCK TABLE ONLY ${fixture.schema}.message_log_1 IN SHARE UPDATE EXCLUSIVE MODE`);
  assert.equal((await fixture.client.topics.read("t")).length, 12);
  await other.rollback();

  await forgetPartitions(fixture, 1);
  await fixture.run("SET default_transaction_read_only = on");
  assert.equal((await fixture.client.topics.read("t")).length, 12);
  await fixture.close();
});
