import assert from "node:assert/strict";
import { createClient } from "pgtopic";
import { uniqueSchema } from "../support/databases.ts";
import { onEach, onServer, range, rejectsWith, until, V1 } from "../support/fixture.ts";
import { openTransaction } from "../support/transactions.ts";

onEach("the catalog", (test) => {
  test("says so when the schema has not been migrated", async ({ database }) => {
    const client = createClient(database, { schema: uniqueSchema() });
    await rejectsWith(client.topics.register("t"), "NOT_MIGRATED", /migrate\(\)/);
    await rejectsWith(client.topics.list(), "NOT_MIGRATED");
    await rejectsWith(client.producer("t", V1).produce(1), "NOT_MIGRATED");
    await rejectsWith(client.consumer("t", V1, { group: "g" }).consume(() => {}), "NOT_MIGRATED");
  });

  test("lets the latest declaration win, and logs only changes", async ({ client, newClient }) => {
    const shop = newClient({ identity: "shop" });
    const audit = newClient({ identity: "audit" });
    const topic = await shop.topics.register("orders", { retention: "7d", partitionSize: 500 });
    assert.deepEqual(topic, {
      id: 1,
      name: "orders",
      partitionSize: 500,
      compacted: false,
      indexKeys: false,
      retention: 604_800_000,
      dropUnsettled: false,
      idempotencyKeyTtl: 86_400_000,
      deliveryLog: "failures",
    });
    assert.deepEqual(await audit.topics.register("orders", { retention: 604_800_000 }), topic);
    assert.deepEqual(await audit.topics.alter("orders", { deliveryLog: "all" }), { ...topic, deliveryLog: "all" });
    assert.deepEqual(await shop.topics.register("orders"), { ...topic, retention: null, deliveryLog: "all" });
    await client.migrate();

    const history = await client.topics.history("orders");
    assert.deepEqual(history.map((each) => [each.change, each.declaredBy, each.retention, each.deliveryLog]), [
      ["create", "shop", 604_800_000, "failures"],
      ["alter", "audit", 604_800_000, "all"],
      ["register", "shop", null, "all"],
    ]);
    assert.ok(history.every((each) => each.declaredAt instanceof Date));
    assert.deepEqual(await client.topics.list(), [await client.topics.get("orders")]);
    assert.equal(await client.topics.get("other"), undefined);

    await rejectsWith(client.topics.register("orders", { partitionSize: 501 }), "TOPIC_CONFIG_MISMATCH", /500/);
    await rejectsWith(client.topics.alter("orders", { compacted: true }), "TOPIC_CONFIG_MISMATCH", /compacted/);
    await rejectsWith(client.topics.alter("other", {}), "TOPIC_NOT_FOUND");
  });

  test("renames a topic under running producers and consumers", async ({ client }) => {
    await client.topics.register("old");
    await client.topics.register("taken");
    const producer = client.producer("old", V1);
    const seen: unknown[] = [];
    const running = client.consumer("old", V1, { group: "g" }).consume((message) => void seen.push(message.payload));
    await producer.produce("before");
    await until(() => seen.length === 1);

    await rejectsWith(client.topics.rename("old", "taken"), "TOPIC_NAME_TAKEN");
    assert.equal((await client.topics.rename("old", "new")).id, 1);
    await rejectsWith(client.producer("old", V1).produce(1), "TOPIC_NOT_FOUND", /renamed to "new"/);
    assert.equal((await client.topics.register("old", {}, { reuseName: true })).id, 3);

    await producer.produce("after");
    await until(() => seen.length === 2);
    assert.deepEqual(seen, ["before", "after"]);
    assert.deepEqual(await client.topics.read("old"), []);
    assert.deepEqual((await client.topics.history("new")).map(({ name }) => name), ["old", "new"]);
    await client.close();
    await running;
  });

  test("destroys a topic with all that it owns, and nothing else", async ({ client, rows, schema }) => {
    const objects =
      async () => (await rows(`SELECT relname AS name FROM pg_class WHERE relnamespace = '${schema}'::regnamespace
                   UNION SELECT proname FROM pg_proc WHERE pronamespace = '${schema}'::regnamespace ORDER BY 1`));
    await client.topics.register("kept");
    const before = await objects();
    await client.topics.register("doomed", { partitionSize: 2 });
    const producer = client.producer("doomed", V1);
    await producer.produceBatch(range(110).map((payload) => ({ payload })));
    const consumer = client.consumer("doomed", V1, { group: "g" });
    await consumer.pull({ max: 1 });

    await rejectsWith(client.topics.destroy("doomed"), "TOPIC_NOT_EMPTY", /force/);
    await client.topics.destroy("doomed", { force: true });
    assert.deepEqual(await objects(), before);
    assert.deepEqual(await rows("SELECT * FROM $.consumer_group"), []);
    await rejectsWith(producer.produce(1), "TOPIC_NOT_FOUND", /destroyed/);
    await rejectsWith(consumer.pull(), "TOPIC_NOT_FOUND");
    await rejectsWith(client.topics.destroy("doomed"), "TOPIC_NOT_FOUND");

    await client.topics.register("doomed");
    assert.deepEqual(await producer.produce(1), { id: 1, duplicate: false });
    await client.topics.destroy("kept");
  });

  test("treats names as data", async ({ client }) => {
    const names = [
      "a-b.c",
      `it's "quoted"; DROP TABLE x; --`,
      "crème brûlée 🍮",
      "$1 {a,b} \\ $function$",
      "n".repeat(200),
    ];
    for (const name of names) {
      await client.topics.register(name);
      await client.producer(name, V1).produce(name, { key: name });
      const { messages } = await client.consumer(name, V1, { group: name }).pull();
      assert.deepEqual(messages.map(({ payload, key }) => [payload, key]), [[name, name]]);
      assert.equal((await client.groups.list(name))[0].name, name);
    }
    assert.deepEqual((await client.topics.list()).map(({ name }) => name).sort(), names.toSorted());
  });

  test("works in a schema whose name needs quotes", async ({ database }) => {
    const schema = `Mixed-${uniqueSchema()}`;
    const client = createClient(database, { schema });
    try {
      await client.migrate();
      await client.topics.register("t", { partitionSize: 2 });
      await client.producer("t", V1).produceBatch(range(5).map((payload) => ({ payload })));
      assert.equal((await client.consumer("t", V1, { group: "g" }).drain(() => {})).handled, 5);
      await client.topics.destroy("t", { force: true });
    } finally {
      await database.query(`DROP SCHEMA "${schema}" CASCADE`);
    }
  });

  test("reads from a position, with no group", async ({ client, advance, run }) => {
    await client.topics.register("t");
    const producer = client.producer("t", V1);
    await producer.produceBatch(range(4).map((payload) => ({ payload, key: `k${payload % 2}` })));
    // Far enough apart, in time and in ids, that finding a time has to bisect.
    await advance(3_600_000);
    await run("SELECT setval('$.message_id_1', 400000)");
    await producer.produce("later");
    const ids = async (options: object) => (await client.topics.read("t", options)).map(({ id }) => id);
    const [later] = await client.topics.read("t", { from: { id: 5 } });

    assert.deepEqual(await ids({ limit: 2 }), [1, 2]);
    assert.deepEqual(await ids({ from: { id: 4 } }), [4, 400_001]);
    assert.deepEqual(await ids({ key: "k1" }), [2, 4]);
    assert.deepEqual(await ids({ version: 2 }), []);
    assert.deepEqual(await ids({ reverse: true, limit: 2 }), [400_001, 4]);
    assert.deepEqual(await ids({ reverse: true, maxBytes: 1 }), [400_001]);
    assert.deepEqual(await ids({ reverse: true, from: { id: 2 } }), [2, 1]);
    assert.deepEqual(await ids({ reverse: true, from: { time: later.createdAt }, limit: 1 }), [400_001]);
    assert.deepEqual(await ids({ from: "latest" }), []);
    assert.deepEqual(await ids({ from: { time: later.createdAt } }), [400_001]);
    assert.deepEqual(await ids({ from: { time: new Date(later.createdAt.getTime() + 1) } }), []);
    assert.deepEqual(await ids({ from: { time: new Date(0) }, limit: 1 }), [1]);
    assert.deepEqual(await client.groups.list("t"), []);
  });
});

onServer("the catalog's races", (test) => {
  const nameLock = (schema: string, name: string) =>
    `SELECT pg_advisory_xact_lock(hashtextextended('pgtopic:${schema}:topic:${name}', 0))::text`;

  test("opposite renames, released together, do not deadlock", async ({ client, newClient, database, schema, rows }) => {
    await client.topics.register("a");
    await client.topics.register("b");
    // The library would retry after a deadlock and hide it, so transactions are counted.
    let transactions = 0;
    const counted = newClient({}, { ...database, transaction: (fn) => (transactions++, database.transaction(fn)) });
    const holder = await openTransaction(database);
    for (const name of ["a", "b"]) await holder.tx.query(nameLock(schema, name));
    const renames = [["a", "b"], ["b", "a"]].map(([from, to]) =>
      rejectsWith(counted.topics.rename(from, to), "TOPIC_NAME_TAKEN")
    );
    const waiting = `SELECT FROM pg_stat_activity WHERE ${holder.pid} = ANY (pg_blocking_pids(pid))`;
    await until(async () => (await rows(waiting)).length === 2);
    await holder.commit();
    await Promise.all(renames);
    assert.equal(transactions, 2);
  });

  test("a declaration that changes nothing takes no lock", async ({ client, database, schema }) => {
    await client.topics.register("t", { retention: "1h" });
    const holder = await openTransaction(database);
    await holder.tx.query(nameLock(schema, "t"));
    await holder.tx.query(`SELECT FROM ${schema}.topic FOR UPDATE`);
    assert.equal((await client.topics.register("t", { retention: "60m" })).retention, 3_600_000);
    await holder.rollback();
  });

  test("destroying waits for an open producer, and then sees its message", async ({ client, database }) => {
    await client.topics.register("t");
    const open = await openTransaction(database);
    await client.producer("t", V1).produce(1, { tx: open.tx });
    const destroying = rejectsWith(client.topics.destroy("t"), "TOPIC_NOT_EMPTY");
    // Traffic goes on meanwhile.
    assert.equal((await client.consumer("t", V1, { group: "g" }).drain(() => {})).handled, 0);
    await open.commit();
    await destroying;
  });
});
