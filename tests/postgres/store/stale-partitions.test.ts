import assert from "node:assert/strict";
import { after, it } from "node:test";
import { pgliteAdapter } from "pgtopic/pglite";
import { postgresAdapter } from "pgtopic/postgres";
import { findPostgres, startPostgres } from "../../../tools/postgres.mjs";
import { type Backend, openPostgres, sharedPglite } from "../../support/databases.ts";
import { type Fixture, onEach, openFixture, range, until, V1, V2 } from "../../support/fixture.ts";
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

  test("learns of it before it has any rows", async (fixture) => {
    await fixture.client.topics.register("t", { partitionSize: 80 });
    await produce(fixture, 41);
    await forgetPartitions(fixture, 1);
    for (const _ of range(8)) await produce(fixture, 5);
    assert.equal(await lastSeenId(fixture), 81);
  });
}, oneConnection);

it("while the log's lock is taken, such a connection waits to settle", { skip: !findPostgres() }, async () => {
  const fixture = await openFixture(await connect());
  const { consumer, pull } = await setUp(fixture);
  const { lease } = await consumer.pull({ max: 100 });
  await forgetPartitions(fixture, 1);
  const other = await openTransaction(await connect());
  await other.tx.query(`LOCK TABLE ONLY ${fixture.schema}.message_log_1 IN SHARE UPDATE EXCLUSIVE MODE`);
  const settled = consumer.settle(lease!, { done: range(11, 1), failed: [{ id: 12, error: "Once" }] });
  await until(async () => (await server)!.log().includes("does not see the partition"));
  await other.rollback();
  await settled;
  assert.deepEqual(await pull(), [12]);
  await fixture.close();
});
