import assert from "node:assert/strict";
import { PermanentError } from "pgtopic";
import { RELEASE } from "../../../src/postgres/install/release.ts";
import { uniqueSchema } from "../../support/databases.ts";
import { onServer, range, until, V1, V2 } from "../../support/fixture.ts";
import { processesOn, running, settled } from "./spawn.ts";

onServer("several processes", (test) => {
  test("ten migrate and register on an empty database at once", async ({ rows }) => {
    const schema = uniqueSchema();
    const { start, ledger } = processesOn(schema);
    const all = range(10).map((n) => start("migrate", `p${n}`));
    await until(() => ledger().length === 10, 120_000);
    await Promise.all(all.map(({ stop }) => stop()));
    const steps = RELEASE.systemSteps.length + RELEASE.topicSteps.length;
    for (const [table, count] of [["topic", 1], ["topic_log", 1], ["migration_log", steps]] as const) {
      assert.equal((await rows(`SELECT FROM ${schema}.${table}`)).length, count, table);
    }
  });

  test("100,000 messages survive slow and undone transactions and a killed consumer", async (fixture) => {
    await fixture.client.topics.register("t", { partitionSize: 15_000 });
    const { start, ledger } = processesOn(fixture.schema);
    const doomed = start("consume", "doomed", { dieAfter: 3000 });
    const consumers = ["c1", "c2"].map((name) => start("consume", name));
    await running(fixture, 3);
    await Promise.all(range(4).map((n) => start("produce", `p${n}`, { count: 25_000 }).finished()));
    await doomed.killed();
    await settled(fixture);
    await Promise.all(consumers.map(({ stop }) => stop()));

    const handled = new Set(ledger().map(([, payload]) => payload));
    const missing = range(4).flatMap((p) => range(25_000).map((n) => `p${p}-${n}`)).filter((name) =>
      !handled.has(name)
    );
    assert.deepEqual([missing.slice(0, 10), handled.size], [[], 100_000]);
    const bySurvivors = ledger().filter(([name]) => name !== "doomed").map(([, payload]) => payload);
    assert.equal(new Set(bySurvivors).size, bySurvivors.length, "only what the dead process held comes twice");
  });

  test("a rolling deploy from V1 over both to V2 handles every message", async (fixture) => {
    const { client, rows } = fixture;
    await client.topics.register("t");
    const { start, ledger } = processesOn(fixture.schema);
    const producers = { 1: client.producer("t", V1), 2: client.producer("t", V2) };
    let writing: (1 | 2)[] = [1];
    let sent = 0;
    const traffic = (async () => {
      for (; writing.length > 0; sent++) await producers[writing[sent % writing.length]].produce(`m${sent}`);
    })();
    const handledBy = (name: string) => until(() => ledger().some(([by]) => by === name), 120_000);
    const waiting = () =>
      until(async () => (await rows("SELECT FROM $.worker_instance WHERE waiting_for IS NOT NULL")).length, 120_000);

    try {
      const old = start("consume", "old", { versions: [1] });
      await handledBy("old");
      const both = start("consume", "both", { versions: [1, 2] });
      await waiting();
      await old.stop();
      await handledBy("both");
      writing = [1, 2];
      const next = start("consume", "next", { versions: [2] });
      await waiting();
      writing = [2];
      const last = sent;
      await until(async () => sent > last + 1 && (await client.topics.health("t")).versions[0].status === "drained");
      await both.stop();
      await handledBy("next");
      writing = [];
      await traffic;
      await settled(fixture);
      await next.stop();
    } finally {
      writing = [];
    }
    assert.deepEqual(ledger().map(([, payload]) => payload).sort(), range(sent).map((n) => `m${n}`).sort());
  });

  test("a bridge that is killed and restarted leaves every key with its right value", async (fixture) => {
    const { client } = fixture;
    await client.topics.register("t", { compacted: true });
    const keys = range(5000).map((n) => `k${n}`);
    for (const payload of ["stale", "v1"]) {
      await client.producer("t", V1).produceBatch(keys.map((key) => ({ key, payload })));
    }
    const { start } = processesOn(fixture.schema);
    const next = client.kv("t", V2);
    const write = async (remainder: number) => {
      for (const n of range(keys.length).filter((n) => n % 10 === remainder)) await next.set(keys[n], "written");
    };

    await Promise.all([start("bridge", "doomed", { dieAfter: 1500 }).killed(), write(0)]);
    assert.equal((await client.topics.health("t")).versions[0].status, "live");
    const restarted = start("bridge", "restarted");
    await write(1);
    await settled(fixture);
    await restarted.stop();

    const values = new Map((await next.list({ limit: 10_000 })).map(({ key, value }) => [key, value]));
    assert.deepEqual(values, new Map(keys.map((key, n) => [key, n % 10 < 2 ? "written" : "bridged v1"])));
    assert.equal((await client.topics.health("t")).versions[0].status, "drained");
    const twice = "SELECT key FROM $.message_log_1 WHERE compaction_rank = -1 GROUP BY key HAVING count(*) > 1";
    assert.deepEqual(await fixture.rows(twice), []);
  });

  test("50,000 dead letters are redriven in batches while a consumer runs", async (fixture) => {
    const { client, database } = fixture;
    await client.topics.register("t", { deliveryLog: "off" });
    for (const from of range(5)) {
      await client.producer("t", V1).produceBatch(range(10_000, from * 10_000).map((payload) => ({ payload })));
    }
    await client.consumer("t", V1, { group: "g" }).drain({ batch: () => Promise.reject(new PermanentError("no")) });
    const { start, ledger } = processesOn(fixture.schema);
    const consumer = start("consume", "c");
    await running(fixture, 1);

    let transactions = 0;
    const counted = fixture.newClient({}, {
      ...database,
      transaction: (fn) => (transactions++, database.transaction(fn)),
    });
    assert.equal(await counted.deadLetters.redrive("t", "g", { all: true }), 50_000);
    assert.equal(transactions, 50);
    await settled(fixture);
    await consumer.stop();
    assert.deepEqual(ledger().map(([, payload]) => Number(payload)).sort((a, b) => a - b), range(50_000));
  });
});
