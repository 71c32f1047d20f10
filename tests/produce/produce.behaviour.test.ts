import assert from "node:assert/strict";
import * as v from "valibot";
import { z } from "zod";
import { defineMessage } from "pgtopic";
import { pgAdapter } from "pgtopic/pg";
import { postgresAdapter } from "pgtopic/postgres";
import { breakpoint } from "../support/breakpoint.ts";
import { openPg, openPostgres } from "../support/databases.ts";
import { onEach, onServer, range, rejectsWith, sleep, until, V1 } from "../support/fixture.ts";
import { openTransaction } from "../support/transactions.ts";

const batchOf = (count: number) => range(count).map((payload) => ({ payload }));

onEach("producing", (test) => {
  test("sends the calls that arrive during an append together in the next", async (fixture) => {
    await fixture.client.topics.register("t");
    let later: Promise<{ id: number }>[] = [];
    const atAppend = breakpoint("append", (hit) => {
      if (hit === 1) later = range(3).map((payload) => producer.produce(payload));
    });
    const producer = fixture.newClient({}, fixture.database, atAppend).producer("t", V1);
    assert.equal((await producer.produce("first")).id, 1);
    assert.deepEqual((await Promise.all(later)).map(({ id }) => id), [2, 3, 4]);
    assert.equal(atAppend.hits(), 2);
  });

  test("shares statements among concurrent calls, in call order, and fails only the bad ones", async (fixture) => {
    const { client, database, newClient } = fixture;
    await client.topics.register("t");
    let statements = 0;
    const counted = newClient({}, {
      ...database,
      query: (text, params) => (statements++, database.query(text, params)),
    });
    // Earlier calls take longer to validate.
    const schema = v.pipeAsync(v.number(), v.checkAsync(async (n) => (await sleep(n < 3 ? 20 : 0), n !== 50)));
    const producer = counted.producer("t", defineMessage({ version: 1, schema }));

    const results = await Promise.allSettled(range(100).map((n) => producer.produce(n === 70 ? NaN : n)));
    const refused = results.flatMap((result, n) => result.status === "rejected" ? [[n, result.reason.code]] : []);
    assert.deepEqual(refused, [[50, "INVALID_PAYLOAD"], [70, "INVALID_PAYLOAD"]]);
    assert.deepEqual(results.flatMap((result) => result.status === "fulfilled" ? [result.value.id] : []), range(98, 1));
    const stored = await client.topics.read("t");
    assert.deepEqual(stored.map(({ payload }) => payload), range(100).filter((n) => n !== 50 && n !== 70));
    assert.equal(statements, 2, "one look-up and one produce");
  });

  test("stores a batch whole or not at all", async ({ client }) => {
    await client.topics.register("t");
    const producer = client.producer("t", defineMessage({ version: 1, schema: z.object({ n: z.number() }) }));
    const bad = [{ payload: { n: 1 } }, { payload: { n: "2" as never } }];
    await rejectsWith(producer.produceBatch(bad), "INVALID_PAYLOAD", /messages\[1\].*payload\.n/);
    await rejectsWith(producer.produce(null, { key: "not compacted" }), "INVALID_PAYLOAD");
    assert.deepEqual(await producer.produceBatch([]), []);
    assert.deepEqual(await client.topics.read("t"), []);
  });

  test("stores the schema's input, so a transform is applied once", async ({ client }) => {
    await client.topics.register("t");
    const type = defineMessage({ version: 1, schema: v.pipe(v.number(), v.transform((n) => n * 100)) });
    await client.producer("t", type).produce(5);
    assert.equal((await client.consumer("t", type, { group: "g" }).pull()).messages[0].payload, 500);
    assert.equal((await client.topics.read("t"))[0].payload, 5);
  });

  test("applies a producer's defaults", async ({ client }) => {
    await client.topics.register("t");
    const producer = client.producer("t", V1, { routingKey: "a", headers: { app: "x", n: "0" } });
    await producer.produceBatch([{ payload: 1 }, { payload: 2, routingKey: "b", headers: { n: "1" } }]);
    assert.deepEqual((await client.topics.read("t")).map(({ routingKey, headers }) => [routingKey, headers]), [
      ["a", { app: "x", n: "0" }],
      ["b", { app: "x", n: "1" }],
    ]);
  });

  test("stores a message once for each idempotency key, until the key expires", async ({ client, advance }) => {
    await client.topics.register("t", { idempotencyKeyTtl: "1h" });
    const producer = client.producer("t", V1);
    const send = async (...keys: (string | undefined)[]) =>
      (await producer.produceBatch(keys.map((idempotencyKey) => ({ payload: 0, idempotencyKey }))))
        .map(({ id, duplicate }) => duplicate ? -id : id);
    const long = "x".repeat(100_000);
    assert.deepEqual(await send("a", "\0", "a", undefined, "\ud83d", "\ud83e", long, ""), [1, 2, -1, 3, 4, 5, 6, 7]);
    assert.deepEqual(await send("", "b", long, "\0", undefined, "b"), [-7, 8, -6, -2, 9, -8]);
    assert.deepEqual(await send("a"), [-1]);
    await advance(3_600_001);
    assert.deepEqual(await send("a", "a"), [10, -10]);
    assert.equal((await client.topics.read("t")).length, 10);
  });

  test("joins the caller's transaction, from a cold start, and changes none of its settings", async (fixture) => {
    await fixture.client.topics.register("t", { partitionSize: 2 });
    const client = fixture.newClient();
    const settings = "SELECT string_agg(name || setting, ',' ORDER BY name) AS all FROM pg_settings";
    await assert.rejects(
      client.transaction(async (tx) => {
        await client.producer("t", V1).produceBatch(batchOf(5), { tx });
        throw new Error("undone");
      }),
      /undone/,
    );
    await client.transaction(async (tx) => {
      const before = await tx.query(settings);
      await client.producer("t", V1).produce("kept", { tx });
      assert.deepEqual((await tx.query(settings)).rows, before.rows);
    });
    const { messages } = await client.consumer("t", V1, { group: "g" }).pull();
    assert.deepEqual(messages.map(({ id, payload }) => [id, payload]), [[6, "kept"]]);
  });

  test("makes partitions ahead of need, with no holes", async ({ client, rows, schema }) => {
    await client.topics.register("t", { partitionSize: 10 });
    const partitions = async () =>
      (await rows(`SELECT FROM pg_inherits WHERE inhparent = '${schema}.message_log_1'::regclass`)).length;
    const producer = client.producer("t", V1);
    await producer.produceBatch(batchOf(5));
    assert.equal(await partitions(), 1);
    await producer.produce(0);
    assert.equal(await partitions(), 2);
    await producer.produceBatch(batchOf(50));
    assert.equal(await partitions(), 7);
    await rejectsWith(producer.produceBatch(batchOf(5001)), "INVALID_ARGUMENT", /partitionSize/);
  });

  test("works with ids beyond 2^31, and stops at 2^53 - 1", async ({ client, run }) => {
    await client.topics.register("t");
    const producer = client.producer("t", V1);
    const consumer = client.consumer("t", V1, { group: "g", retry: { backoff: 0 } });
    for (const from of [2 ** 31 - 2, Number.MAX_SAFE_INTEGER - 4]) {
      await run(`SELECT setval('$.message_id_1', ${from})`);
      const ids = (await producer.produceBatch(batchOf(4))).map(({ id }) => id);
      assert.deepEqual(ids, range(4, from + 1));
      const seen: number[] = [];
      await consumer.drain(({ id, attempt }) => attempt === 1 ? Promise.reject("again") : seen.push(id));
      assert.deepEqual(seen.sort(), ids);
      assert.equal((await client.groups.list("t"))[0].committed, from + 4);
    }
    await rejectsWith(producer.produce(1), "DATABASE_ERROR", /maximum/);
  });

  test("is flushed by close, and refused after it", async ({ client, newClient }) => {
    await client.topics.register("t");
    const closing = newClient();
    const producer = closing.producer("t", V1);
    for (const n of range(2500)) void producer.produce(n);
    await closing.close();
    assert.equal((await client.topics.read("t", { limit: 10_000 })).length, 2500);
    await rejectsWith(producer.produce(1), "CLIENT_CLOSED");
  });
});

onServer("producing beside other connections", (test) => {
  test("the first produce in a transaction does not hang on a pool of one", async ({ client, newClient }) => {
    await client.topics.register("t");
    const pool = await openPg({ max: 1 });
    for (const database of [postgresAdapter(openPostgres({ max: 1 })), pgAdapter(pool)]) {
      const cold = newClient({}, database);
      await cold.transaction((tx) => cold.producer("t", V1).produce(1, { tx }));
    }
    const connection = await pool.connect();
    await connection.query("BEGIN");
    await client.producer("t", V1).produce(1, { tx: connection });
    await connection.query("ROLLBACK");
    connection.release();
    assert.equal((await client.topics.read("t")).length, 2);
    await rejectsWith(client.producer("t", V1).produce(1, { tx: pool }), "INVALID_ARGUMENT", /pool/);
  });

  for (const end of ["commit", "rollback"] as const) {
    test(`a race for an idempotency key follows the first producer's ${end}`, async ({ client, database, rows }) => {
      await client.topics.register("t");
      const first = await openTransaction(database);
      await client.producer("t", V1).produce("first", { idempotencyKey: "k", tx: first.tx });
      const second = client.producer("t", V1).produceBatch([{ payload: "second", idempotencyKey: "k" }, {
        payload: 0,
      }]);
      const waiting = `SELECT FROM pg_stat_activity WHERE ${first.pid} = ANY (pg_blocking_pids(pid))`;
      await until(async () => (await rows(waiting)).length > 0);
      await first[end]();
      // A wait that times out and starts again leaves ids unused.
      const [raced, other] = await second;
      const isFirst = end === "commit";
      assert.deepEqual([raced.duplicate, raced.id === 1, other.duplicate], [isFirst, isFirst, false]);
      const stored = (await client.topics.read("t")).map(({ id, payload }) => [id, payload]);
      assert.deepEqual(stored, [[raced.id, isFirst ? "first" : "second"], [other.id, 0]]);
    });
  }

  test("a partition that cannot be had leaves the caller's transaction working", async (fixture) => {
    const { client, database, schema, rows } = fixture;
    await client.topics.register("t", { partitionSize: 4, compacted: true });
    const producer = client.producer("t", V1);
    const blocker = await openTransaction(database);
    await blocker.tx.query(`LOCK TABLE ONLY ${schema}.message_log_1 IN SHARE UPDATE EXCLUSIVE MODE`);
    // The spare is due, and is done without.
    await producer.produceBatch(range(4).map((n) => ({ payload: n, key: `k${n}` })));
    await client.transaction(async (tx) => {
      const error = await rejectsWith(producer.produce(1, { key: "new", idempotencyKey: "i", tx }), "TOPIC_BUSY");
      assert.ok(error.retryable);
      const { rows: [{ pid }] } = await blocker.tx.query<{ pid: number }>("SELECT pg_backend_pid() AS pid");
      assert.match(error.message, new RegExp(`locked by the transaction of process ${pid}$`));
      await tx.query("SELECT 1");
    });
    assert.equal((await rows("SELECT FROM $.compaction_head_1")).length, 4);
    const waiting = producer.produce(1, { key: "new", idempotencyKey: "i" });
    await blocker.commit();
    assert.equal((await waiting).duplicate, false);
  });

  test("an open transaction leaves the spare partition to others, who go on past it", async ({ client, database }) => {
    await client.topics.register("t", { partitionSize: 100 });
    const producer = client.producer("t", V1);
    await producer.produceBatch(batchOf(50));
    const open = await openTransaction(database);
    await producer.produceBatch(batchOf(30), { tx: open.tx });
    for (const _ of range(4)) await producer.produceBatch(batchOf(100));
    await open.commit();
    assert.equal((await client.topics.read("t", { limit: 1000 })).length, 480);
  });

  test("long transactions cross partitions that others make", async ({ client }) => {
    await client.topics.register("t", { partitionSize: 10 });
    const producer = client.producer("t", V1);
    const connection = { default_transaction_isolation: "repeatable read" } as const;
    const open = await openTransaction(postgresAdapter(openPostgres({ connection })));
    for (const _ of range(8)) {
      await producer.produce("inside", { tx: open.tx });
      await producer.produceBatch(batchOf(9));
    }
    await open.commit();
    assert.equal((await client.consumer("t", V1, { group: "g" }).drain(() => {})).handled, 80);
  });
});
