import assert from "node:assert/strict";
import { PermanentError, type TopicSettings } from "pgtopic";
import { type Fixture, onEach, range, V1, V2 } from "../support/fixture.ts";
import { DAY, dueChores, HOUR, ids, partitions, runOnce, spied } from "../support/upkeep.ts";

async function topicWith({ client }: Fixture, count: number, settings: TopicSettings = {}) {
  await client.topics.register("t", { retention: "1h", partitionSize: 10, ...settings });
  const producer = client.producer("t", V1);
  await producer.produceBatch(range(count, 1).map((payload) => ({ payload })));
  return producer;
}

onEach("retention", (test, backend) => {
  test("drops whole partitions, sweeps the rest, and keeps the young rows and the partition in use", async (f) => {
    const producer = await topicWith(f, 33);
    assert.equal(await runOnce(f, "retention"), 0);
    await f.advance(HOUR);
    await producer.produce("young");
    assert.equal(await runOnce(f, "retention"), 3 + 3, "three partitions, and three rows of the fourth");
    assert.deepEqual([await ids(f), await partitions(f)], [[34], [3]]);

    await f.advance(HOUR);
    await runOnce(f);
    assert.deepEqual([await ids(f), await partitions(f)], [[], [3]]);
    await producer.produceBatch(range(20).map((payload) => ({ payload })));
    assert.equal((await f.client.consumer("t", V1, { group: "late" }).drain(() => {})).handled, 20);
  });

  test("keeps everything without retention, and follows an alter at once", async (f) => {
    await topicWith(f, 5, { retention: null });
    await f.advance(400 * DAY);
    await runOnce(f);
    await f.client.topics.alter("t", { retention: "500d" });
    await runOnce(f);
    assert.equal((await ids(f)).length, 5);
    await f.client.topics.alter("t", { retention: "1s" });
    await runOnce(f);
    assert.deepEqual(await ids(f), []);
  });

  test("waits for the slowest group, its leases and a seek back", async (f) => {
    await topicWith(f, 30);
    await f.client.consumer("t", V1, { group: "fast" }).drain(() => {});
    const slow = f.client.consumer("t", V1, { group: "slow" });
    await slow.drain(() => {}, { max: 12 });
    await slow.pull({ max: 3 });
    await slow.drain(() => {}, { max: 5 });
    await f.advance(HOUR);
    await runOnce(f);
    assert.deepEqual(await ids(f), [13, 14, 15, ...range(10, 21)]);

    await f.client.groups.seek("t", "fast", { id: 25 });
    const seen: number[] = [];
    await slow.drain(({ id }) => seen.push(id));
    assert.deepEqual(seen, [13, 14, 15, ...range(10, 21)]);
    await runOnce(f);
    assert.deepEqual(await ids(f), range(6, 25));
  });

  test("a dead letter, a retry and a delayed message each pin only themselves, until they are resolved", async (f) => {
    const producer = await topicWith(f, 24);
    await producer.produce("later", { delay: "3h" });
    await producer.produceBatch(range(20).map((payload) => ({ payload })));
    const consumer = f.client.consumer("t", V1, { group: "g", retry: { backoff: "3h" } });
    await consumer.drain(({ id }) => {
      if (id === 3) throw new PermanentError("no");
      if (id === 14) throw new Error("not yet");
    });
    await f.advance(HOUR);
    await runOnce(f);
    assert.deepEqual([await ids(f), await partitions(f)], [[3, 14, 25], [2, 4]]);
    assert.deepEqual(await dueChores(f), [], "spared rows are not gone through again");

    await f.client.deadLetters.discard("t", "g", { all: true });
    await runOnce(f);
    assert.deepEqual([await ids(f), await partitions(f)], [[14, 25], [2, 4]]);
    await f.advance(2 * HOUR);
    assert.equal((await consumer.drain(() => {})).handled, 2);
    await f.advance(HOUR);
    await runOnce(f);
    assert.deepEqual([await ids(f), await partitions(f)], [[], [4]]);
  });

  for (const dropUnsettled of [false, true]) {
    test(`counts from when a message falls due, ${dropUnsettled ? "with dropUnsettled" : "with no group"}`, async (f) => {
      const producer = await topicWith(f, 1, { dropUnsettled });
      await producer.produce("later", { delay: "3h" });
      await producer.produceBatch(range(20).map((payload) => ({ payload })));
      const consumer = f.client.consumer("t", V1, { group: "g" });
      if (dropUnsettled) await consumer.drain(() => {});
      for (const _ of range(7)) {
        await f.advance(HOUR / 2);
        await runOnce(f);
      }
      assert.deepEqual(await ids(f), [2]);
      assert.equal((await consumer.drain(() => {})).handled, 1);
      await f.advance(HOUR / 2);
      await runOnce(f);
      assert.deepEqual(await ids(f), []);
    });
  }

  test("goes on when a truncation has started the ids again", async (f) => {
    const producer = await topicWith(f, 4);
    await f.advance(HOUR);
    await runOnce(f);
    await f.run("SELECT setval('$.message_id_1', 1)");
    await producer.produce("again");
    await f.advance(HOUR);
    await runOnce(f);
    assert.deepEqual(await ids(f), []);
  });

  test("the rows that replacing producers lock are removed, once an hour", async (f) => {
    await f.client.topics.register("t");
    const replace = () => f.client.producer("t", V1).produce(1, { key: "k", delay: "9h", replace: true });
    const lockRows = async () => (await runOnce(f), await f.rows("SELECT FROM $.compaction_head_1")).length;
    await replace();
    assert.equal(await lockRows(), 0);
    await replace();
    assert.equal(await lockRows(), 1);
    await f.advance(HOUR);
    assert.equal(await lockRows(), 0);
    assert.equal(await f.client.topics.cancel("t", { key: "k" }), 1);
  });

  test("dropUnsettled removes unread rows and dead letters, and a key's later messages still run in order", async (f) => {
    const producer = await topicWith(f, 1, { dropUnsettled: true });
    await producer.produceBatch([{ payload: 2, key: "k" }, { payload: 3, key: "k" }]);
    await f.advance(HOUR / 2);
    await producer.produceBatch([{ payload: 4, key: "k" }, { payload: 5, key: "k" }]);
    const consumer = f.client.consumer("t", V1, { group: "g", retry: { backoff: "9h" } });
    await consumer.drain(({ id }) => {
      throw id === 1 ? new PermanentError("no") : new Error("not yet");
    });
    await f.client.consumer("t", V1, { group: "idle" }).drain(() => {}, { max: 1 });
    await f.advance(HOUR / 2);
    await runOnce(f);

    assert.deepEqual(await ids(f), [4, 5]);
    assert.deepEqual(await f.rows("SELECT message_id AS id, state FROM $.delivery_1 ORDER BY 1"), [
      { id: 4, state: "ready" },
      { id: 5, state: "waiting" },
    ]);
    assert.equal((await f.client.groups.list("t"))[0]!.committed, 3);
    for (const group of ["g", "idle"]) {
      const seen: number[] = [];
      await f.client.consumer("t", V1, { group }).drain(({ id }) => seen.push(id));
      assert.deepEqual(seen, [4, 5]);
    }
  });

  test("dropUnsettled leaves a message to the handler that has it, but not to one that died", async (f) => {
    await topicWith(f, 25, { dropUnsettled: true });
    const consumer = f.client.consumer("t", V1, { group: "g", lease: "2h" });
    await consumer.pull({ max: 2 });
    await f.advance(HOUR);
    await runOnce(f);
    assert.deepEqual(await ids(f), [1, 2]);
    await f.advance(HOUR);
    await runOnce(f);
    assert.deepEqual(await ids(f), []);
    await f.client.producer("t", V1).produce("next");
    assert.equal((await consumer.drain(() => {})).handled, 1);
    assert.equal((await f.client.groups.list("t"))[0]!.committed, 26);
  });

  test("a compacted topic keeps each key's value, and loses superseded rows and tombstones", async (f) => {
    await f.client.topics.register("t", { retention: "1h", partitionSize: 2, compacted: true });
    const kv = f.client.kv("t", V1);
    for (const [key, value] of [["a", 1], ["a", 2], ["b", 1], ["a", 3], ["c", 1], ["c", null]] as const) {
      await kv.set(key, value);
    }
    await f.advance(HOUR);
    await runOnce(f);
    assert.deepEqual([await ids(f), await partitions(f)], [[3, 4], [1, 3]]);
    assert.deepEqual(await f.rows("SELECT key FROM $.compaction_head_1 ORDER BY 1"), [{ key: "a" }, { key: "b" }]);
    assert.deepEqual(await dueChores(f), []);

    await kv.set("b", 2);
    await runOnce(f);
    assert.deepEqual(await ids(f), [4, 7]);
    assert.deepEqual(await kv.list(), [{ key: "a", value: 3 }, { key: "b", value: 2 }]);
  });

  test("a row that is superseded goes at once, also if a current value has been leased meanwhile", async (f) => {
    await f.client.topics.register("t", { retention: "1h", compacted: true });
    const kv = f.client.kv("t", V1);
    for (const key of ["a", "b"]) await kv.set(key, 1);
    await f.advance(HOUR);
    await runOnce(f);
    await kv.set("b", 2);
    await f.client.consumer("t", V1, { group: "g" }).pull();
    await runOnce(f);
    assert.deepEqual(await ids(f), [1, 3]);
  });

  test("a tombstone stays while its key has a row of an older version", async (f) => {
    await f.client.topics.register("t", { retention: "1h", compacted: true });
    await f.client.kv("t", V2).delete("k");
    await f.advance(HOUR / 2);
    await f.client.kv("t", V1).set("k", "old");
    await f.advance(HOUR / 2);
    await runOnce(f);
    assert.deepEqual(await ids(f), [1, 2]);
    await f.advance(HOUR / 2);
    await runOnce(f);
    assert.deepEqual([await ids(f), await f.rows("SELECT key FROM $.compaction_head_1")], [[], []]);
  });

  test("a pass that runs out of time says so, and the next goes on", async (f) => {
    await topicWith(f, 4500, { partitionSize: 1_000_000, idempotencyKeyTtl: "7d" });
    await runOnce(f);
    await f.advance(HOUR);
    const sizes = new Set<number>();
    for (let more = true; more;) {
      ({ more } = await f.client.upkeep.runOnce({ timeout: 0 }));
      sizes.add((await ids(f)).length);
    }
    assert.deepEqual([...sizes].filter((size) => size < 4500), [2500, 500, 0]);
  });

  test("idempotency keys, delivery_log rows and all but each declarer's newest binding_log row expire", async (f) => {
    await f.client.topics.register("t", { idempotencyKeyTtl: "2h" });
    await f.client.producer("t", V1).produce(1, { idempotencyKey: "once" });
    for (const [identity, word] of [["a", "#"], ["b", "x"], ["a", "y"], ["a", "z"]] as const) {
      await f.newClient({ identity }).consumer("t", V1, { group: "g", bindings: [word] }).drain(() => {
        throw new PermanentError("no");
      });
    }
    async function after(ms: number) {
      await f.advance(ms);
      await runOnce(f);
      const tables = ["batch_1", "idempotency_key_1", "delivery_log_1", "binding_log_1"];
      return await Promise.all(tables.map(async (table) => (await f.rows(`SELECT FROM $.${table}`)).length));
    }
    assert.deepEqual(await after(0), [1, 1, 1, 4]);
    assert.deepEqual(await after(HOUR), [0, 1, 1, 4]);
    assert.deepEqual(await after(HOUR), [0, 0, 1, 4]);
    assert.deepEqual(await after(30 * DAY), [0, 0, 0, 2]);
    assert.deepEqual(await f.rows("SELECT declared_by AS by, bindings FROM $.binding_log_1 ORDER BY id"), [
      { by: "b", bindings: ["x"] },
      { by: "a", bindings: ["z"] },
    ]);
  });

  if (backend.server) return;
  test("vacuums, so that a log which is swept stops growing", async (f) => {
    const producer = await topicWith(f, 1, { partitionSize: 1_000_000 });
    const { database, statements } = spied(f.database);
    const client = f.newClient({}, database);
    const sizes: number[] = [];
    for (const _ of range(6)) {
      await producer.produceBatch(range(1000).map(() => ({ payload: "x".repeat(500) })));
      sizes.push((await client.metrics.get()).topics[0]!.bytes);
      await f.advance(HOUR);
      await client.upkeep.runOnce();
    }
    assert.ok(statements.some((text) => /^VACUUM.*message_log_1_p0/.test(text)));
    assert.ok(sizes[5]! < 1.2 * sizes[2]!, `sizes: ${sizes}`);
  });
});
