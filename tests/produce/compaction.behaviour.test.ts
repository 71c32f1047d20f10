import assert from "node:assert/strict";
import * as v from "valibot";
import { defineMessage, PermanentError } from "pgtopic";
import { onEach, onServer, range, rejectsWith, V1, V2 } from "../support/fixture.ts";

const Count = defineMessage({ version: 1, schema: v.number() });
const compacted = { compacted: true };

onEach("a compacted topic", (test) => {
  test("chooses each key's winner by version, then rank, then id", async ({ client }) => {
    await client.topics.register("t", compacted);
    const [old, next] = [client.producer("t", V1), client.producer("t", V2)];
    await old.produceBatch([{ key: "id", payload: "loses" }, { key: "id", payload: "wins" }]);
    await old.produceBatch([{ key: "rank", payload: "wins", rank: 2 }, { key: "rank", payload: "loses", rank: 1 }]);
    await old.produce("loses", { key: "rank" });
    await next.produce("wins", { key: "version", rank: -1 });
    await old.produce("loses", { key: "version", rank: 100 });
    await rejectsWith(old.produce("no key"), "INVALID_ARGUMENT", /key/);

    const { messages } = await client.consumer("t", [V1, V2], { group: "g" }).pull();
    assert.deepEqual(messages.map(({ key, payload }) => `${key} ${payload}`), ["id wins", "rank wins", "version wins"]);
    const { versions } = await client.topics.health("t");
    assert.deepEqual(versions.map(({ rows, heads, status }) => [rows, heads, status]), [[6, 2, "live"], [
      1,
      1,
      "live",
    ]]);
  });

  test("checks again on retry and redrive", async ({ client, advance }) => {
    await client.topics.register("t", compacted);
    const producer = client.producer("t", V1);
    const consumer = client.consumer("t", V1, { group: "g", retry: { backoff: "1m" } });
    await producer.produceBatch([{ key: "retried", payload: "old" }, { key: "redriven", payload: "old" }]);
    await consumer.drain(({ key }) => Promise.reject(key === "retried" ? "again" : new PermanentError("no")));
    await producer.produceBatch([{ key: "retried", payload: "new" }, { key: "redriven", payload: "new" }]);
    await consumer.pull({ max: 1 }).then(({ lease }) => consumer.settle(lease!));
    await client.deadLetters.redrive("t", "g", { all: true });
    await advance(60_000);

    const seen: unknown[] = [];
    await consumer.drain(({ payload }) => void seen.push(payload));
    assert.deepEqual(seen, ["new", "new"]);
    assert.deepEqual((await client.groups.list("t")).map((g) => [g.committed, g.skipped, g.lag]), [[4, 2, 0]]);
  });

  test("does not hold the key of a superseded retry in the lease of other keys", async ({ client }) => {
    await client.topics.register("t", compacted);
    const producer = client.producer("t", V1);
    const consumer = client.consumer("t", V1, { group: "g" });
    await producer.produceBatch([{ key: "a", payload: "old" }, { key: "b", payload: "other" }]);
    await consumer.settle((await consumer.pull()).lease!);
    await producer.produce("new", { key: "a" });
    const pull = async () => (await consumer.pull({ max: 2 })).messages.map(({ payload }) => payload);
    assert.deepEqual([await pull(), await pull()], [["other"], ["new"]]);
  });

  test("gives a tombstone only to a consumer whose types allow for it, and keeps it for others", async ({ client }) => {
    await client.topics.register("t", compacted);
    await client.producer("t", Count).produce(null, { key: "gone" });
    assert.equal((await client.consumer("t", Count, { group: "g" }).drain(() => assert.fail())).failed, 1);
    assert.match((await client.deadLetters.list("t", "g"))[0].error, /tombstones: true/);
    await client.deadLetters.redrive("t", "g", { all: true });
    const { messages } = await client.consumer("t", Count, { group: "g", tombstones: true }).pull();
    assert.deepEqual(messages.map(({ key, payload }) => [key, payload]), [["gone", null]]);
  });

  test("leaves no head for a duplicate", async ({ client, rows }) => {
    await client.topics.register("t", compacted);
    for (const key of ["first", "second"]) await client.producer("t", V1).produce(1, { key, idempotencyKey: "once" });
    assert.deepEqual(await rows("SELECT key FROM $.compaction_head_1"), [{ key: "first" }]);
  });

  test("a bridged value beats its source, and loses to a real write in either order", async ({ client }) => {
    await client.topics.register("t", compacted);
    const [old, next] = [client.kv("t", V1), client.kv("t", V2)];
    for (const key of ["untouched", "before", "after"]) await old.set(key, "v1");
    await client.consumer("t", V1, { group: "bridge" }).drain(async ({ id, key }) => {
      if (key === "before") await next.set(key, "written");
      await next.set(key!, "bridged", { rank: -1, idempotencyKey: `bridge:${id}` });
      if (key === "after") await next.set(key, "written");
    });
    assert.deepEqual((await next.list()).map(({ value }) => value), ["written", "written", "bridged"]);
    assert.equal((await client.topics.health("t")).versions[0].status, "drained");
  });
});

onEach("kv", (test) => {
  test("gets, sets, deletes and lists current values", async ({ client }) => {
    await client.topics.register("t", compacted);
    const kv = client.kv("t", Count);
    await Promise.all(["a%", "a%1", "a%😀", "ab", "b", "a%2"].map((key, value) => kv.set(key, value)));
    await kv.set("b", 40);
    await kv.delete("a%2");
    const keys = async (options: object) => (await kv.list(options)).map(({ key }) => key);
    assert.deepEqual([await kv.get("a%"), await kv.get("b"), await kv.get("a%2"), await kv.get("none")], [
      0,
      40,
      undefined,
      undefined,
    ]);
    assert.deepEqual(await keys({ prefix: "a%" }), ["a%", "a%1", "a%😀"]);
    assert.deepEqual(await keys({ after: "a%1", limit: 2 }), ["a%😀", "ab"]);

    await client.topics.register("plain");
    await rejectsWith(client.kv("plain", Count).set("a", 1), "INVALID_ARGUMENT", /not compacted/);
  });

  test("updates at the head's rank, and writes nothing if the function throws", async ({ client, rows }) => {
    await client.topics.register("t", compacted);
    const kv = client.kv("t", Count);
    await kv.set("n", 1, { rank: 7 });
    assert.equal(await kv.update("n", (n) => n! + 1), 2);
    assert.equal(await kv.get("n"), 2);
    const mine = Object.assign(new Error("mine"), { code: "42P01" });
    await assert.rejects(kv.update("new", () => Promise.reject(mine)), (error) => error === mine);
    await rejectsWith(kv.update("new", () => undefined as never), "INVALID_PAYLOAD");
    assert.equal(await kv.update("n", () => null), undefined);
    assert.deepEqual(await rows("SELECT key, tombstone FROM $.compaction_head_1"), [{ key: "n", tombstone: true }]);
  });

  test("refuses a value of another version", async ({ client }) => {
    await client.topics.register("t", compacted);
    const [old, next] = [client.kv("t", V1), client.kv("t", V2)];
    await old.set("old", 1);
    await next.set("new", 2);
    await next.delete("deleted");
    await rejectsWith(next.get("old"), "VERSION_MISMATCH", /version 1/);
    await rejectsWith(old.get("new"), "VERSION_MISMATCH");
    await rejectsWith(old.update("new", () => 1), "VERSION_MISMATCH");
    await rejectsWith(old.update("deleted", () => 1), "VERSION_MISMATCH");
  });
});

onServer("races for a key", (test) => {
  test("120 concurrent increments of an absent key give 120", async ({ client }) => {
    await client.topics.register("t", { compacted: true, partitionSize: 25 });
    const kv = client.kv("t", Count);
    await Promise.all(range(120).map(() => kv.update("n", (n = 0) => n + 1)));
    assert.equal(await kv.get("n"), 120);
  });

  test("batches that name their keys in opposite orders do not deadlock", async ({ client, rows }) => {
    await client.topics.register("t", compacted);
    const batch = range(200).map((n) => ({ key: `k${n}`, payload: n }));
    // Inside a caller's transaction nothing is retried, so a deadlock would show.
    await Promise.all(
      range(16).map((n) =>
        client.transaction((tx) => client.producer("t", Count).produceBatch(n % 2 ? batch : batch.toReversed(), { tx }))
      ),
    );
    const stale =
      "SELECT FROM $.compaction_head_1 h WHERE head_id <> (SELECT max(id) FROM $.message_log_1 WHERE key = h.key)";
    assert.deepEqual(await rows(stale), []);
  });
});
