import assert from "node:assert/strict";
import { PermanentError } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { breakpoint } from "../support/breakpoint.ts";
import { type Fixture, onEach, onServer, range, until, V1 } from "../support/fixture.ts";
import { openTransaction, repeatableRead } from "../support/transactions.ts";
import { DAY, dueChores, HOUR, ids, partitions, runOnce } from "../support/upkeep.ts";

const logBytes = async ({ rows }: Fixture) =>
  (await rows(`SELECT sum(pg_total_relation_size(inhrelid)) AS bytes FROM pg_inherits
    WHERE inhparent = '$.message_log_1'::regclass`))[0].bytes;

const partitionNames = ({ rows }: Fixture) =>
  rows("SELECT inhrelid::regclass AS name FROM pg_inherits WHERE inhparent = '$.message_log_1'::regclass ORDER BY 1");

/** Produces `size` messages, of which the first `reminders` are due in 90 days. */
function fill({ client }: Fixture, size: number, reminders = 1, payload = "x") {
  const messages = range(size).map((n) => n < reminders ? { payload, key: "reminder", delay: 90 * DAY } : { payload });
  return client.producer("t", V1).produceBatch(messages);
}

async function expire(f: Fixture) {
  await f.advance(HOUR);
  await runOnce(f);
}

onEach("packing", (test) => {
  test("frees the space of partitions that keep one reminder each", async (f) => {
    await f.client.topics.register("t", { retention: "1h", partitionSize: 1000 });
    await fill(f, 1000, 1, "x".repeat(500));
    const onePartition = await logBytes(f);
    for (const _ of range(7)) {
      await expire(f);
      await fill(f, 1000, 1, "x".repeat(500));
    }
    await expire(f);
    assert.deepEqual([await ids(f), await partitions(f)], [range(8).map((n) => n * 1000 + 1), [7, 8]]);
    assert.ok(await logBytes(f) < onePartition / 4, `${await logBytes(f)} bytes`);
    assert.deepEqual(await dueChores(f), []);
  });

  test("leaves the rows to be read, redriven, cancelled, settled and delivered", async (f) => {
    const { client } = f;
    await client.topics.register("t", { retention: "1h", partitionSize: 10 });
    for (const _ of range(40)) await fill(f, 10);
    const consumer = client.consumer("t", V1, { group: "g", lease: "9h" });
    const { lease } = await consumer.pull({ max: 1 });
    await consumer.drain(({ id }) => {
      if (id % 10 === 5) throw new PermanentError("no");
    });
    const kept = (await client.topics.read("t", { limit: 400 })).filter(({ id }) =>
      id === 2 || id % 10 === 1 || id % 10 === 5
    );
    await expire(f);
    assert.deepEqual([await client.topics.read("t"), await partitions(f)], [kept, [39, 40]]);

    assert.equal(await client.topics.cancel("t", { id: 11 }), 1);
    await consumer.settle(lease!, { failed: [{ id: 2, error: new PermanentError("no") }] });
    assert.equal(await client.deadLetters.redrive("t", "g", { all: true }), 41);
    assert.equal((await consumer.drain(() => {})).handled, 41);
    await f.advance(90 * DAY);
    await runOnce(f);
    assert.equal((await consumer.drain(() => {})).handled, 39);
    await expire(f);
    assert.deepEqual([await ids(f), await partitions(f)], [[], [40]]);
    assert.deepEqual(await f.rows("SELECT * FROM $.missing_indexes(1)"), []);
  });

  test("keeps a compacted topic's values", async (f) => {
    await f.client.topics.register("t", { retention: "1h", partitionSize: 10, compacted: true });
    const messages = range(300).map((payload) => ({ payload, key: payload % 10 === 0 ? `cold ${payload}` : "hot" }));
    await f.client.producer("t", V1).produceBatch(messages);
    const kv = f.client.kv("t", V1);
    const values = await kv.list();
    await expire(f);
    assert.deepEqual([await kv.list(), (await ids(f)).length, await partitions(f)], [values, 31, [29, 30]]);
  });

  test("under dropUnsettled, takes a dead letter's delivery row with it", async (f) => {
    await f.client.topics.register("t", { retention: "1h", partitionSize: 10, dropUnsettled: true });
    await fill(f, 20);
    await f.client.consumer("t", V1, { group: "g" }).drain(() => Promise.reject(new PermanentError("no")));
    await expire(f);
    assert.deepEqual([await ids(f), await f.rows("SELECT FROM $.delivery_1")], [[1], []]);
  });

  test("does not copy many rows for the sake of a few, and shrinks them when they have gone", async (f) => {
    await f.client.topics.register("t", { retention: "1h", partitionSize: 4000 });
    await fill(f, 4000, 1500, "x".repeat(1000));
    await expire(f);
    const [large] = await partitionNames(f).then((names) => names.filter(({ name }) => name.includes("_v")));
    for (const _ of range(2)) {
      await fill(f, 4000);
      await expire(f);
    }
    assert.deepEqual(await partitions(f), [0, 2, 3]);
    assert.ok((await partitionNames(f)).some(({ name }) => name === large.name));

    await f.run("UPDATE $.message_log_1 SET cancelled = true WHERE id BETWEEN 2 AND 4000");
    await runOnce(f);
    assert.deepEqual([await ids(f), await partitions(f)], [[1, 4001, 8001], [2, 3]]);
    assert.ok(await logBytes(f) < 200_000);
  });

  test("keeps a partition that has a young row before an expired one", async (f) => {
    await f.client.topics.register("t", { retention: "1h", partitionSize: 10 });
    await fill(f, 15);
    await f.run("UPDATE $.message_log_1 SET created_at = created_at + interval '1 hour' WHERE id = 5");
    await expire(f);
    assert.ok((await ids(f)).includes(5));
  });
});

onServer("packing, beside other transactions", (test) => {
  async function withReminder(f: Fixture) {
    await f.client.topics.register("t", { retention: "1h", partitionSize: 10 });
    await fill(f, 10);
    await fill(f, 4, 0);
  }

  test("gives way to a seek back just before it has its lock", async (f) => {
    await f.client.topics.register("t", { retention: "1h", partitionSize: 10 });
    await fill(f, 10);
    await f.client.consumer("t", V1, { group: "g" }).drain(() => {});
    await f.advance(HOUR);
    const stop = breakpoint("retention-lock-log", () => f.client.groups.seek("t", "g", "earliest"));
    await runOnce({ client: f.newClient({}, f.database, stop) });
    assert.deepEqual([stop.hits(), await ids(f)], [1, range(10, 1)]);
  });

  test("fails a read or a cancel in an older snapshot, instead of showing no rows", async (f) => {
    await withReminder(f);
    const snapshots = [await openTransaction(repeatableRead()), await openTransaction(repeatableRead())];
    await f.advance(HOUR);
    await fill(f, 1, 0);
    await runOnce(f);
    try {
      const inSnapshot = f.newClient({}, postgresAdapter(snapshots[0].tx.native as never));
      await assert.rejects(inSnapshot.topics.read("t"), /Retention has moved rows/);
      await assert.rejects(f.client.topics.cancel("t", { id: 1 }, { tx: snapshots[1].tx }), { code: "40001" });
    } finally {
      for (const { rollback } of snapshots) await rollback().catch(() => {});
    }
    assert.equal((await f.newClient({}, repeatableRead()).topics.read("t")).length, 2);
  });

  test("makes a claim that has waited for it start again", async (f) => {
    await withReminder(f);
    await f.client.consumer("t", V1, { group: "g" }).drain(() => {});
    const consumer = f.newClient({}, repeatableRead()).consumer("t", V1, { group: "g" });
    await consumer.pull();
    await f.advance(90 * DAY);
    const packing = await openTransaction(f.database);
    await packing.tx.query(`SELECT ${f.schema}.pack_partitions(1, 0, 0, '{[1,1]}')`);
    const pulled = consumer.pull();
    const waiting = `SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%${f.schema}%'`;
    await until(async () => (await f.rows(waiting)).length > 0);
    await packing.commit();
    assert.deepEqual((await pulled).messages.map(({ id }) => id), [1]);
  });
});
