import assert from "node:assert/strict";
import * as v from "valibot";
import { AnyMessage, type Consumer, defineMessage, type Message, PermanentError } from "pgtopic";
import { fill, type Fixture, onEach, onServer, range, rejectsWith, V1, V2 } from "../support/fixture.ts";
import { openTransaction } from "../support/transactions.ts";
import { DAY, runOnce } from "../support/upkeep.ts";

const Placed = defineMessage({ name: "Placed", version: 1 });
const Paid = defineMessage({ name: "Paid", version: 1, schema: v.number() });
const Paid2 = defineMessage({ name: "Paid", version: 2 });

async function drained(consumer: Consumer<Message>) {
  const got: string[] = [];
  await consumer.drain(({ name, version, payload }) => void got.push(`${name} ${version} ${payload}`));
  return got;
}

async function warnings({ client }: Fixture) {
  const all = await client.topics.warnings("t");
  return all.filter(({ code }) => code === "VERSION_SKIPPED").map(({ message }) => message);
}

onEach("named messages", (test) => {
  test("reach only the groups that list their name and version, in order for a key", async (fixture) => {
    const { client } = fixture;
    await fill(fixture, 0);
    for (const [index, type] of [Placed, V1, Paid, Paid2, Placed].entries()) {
      await client.producer("t", type).produce(index, { key: "order" });
    }
    const group = (group: string, types: never) => drained(client.consumer("t", types, { group }) as never);
    assert.deepEqual(await group("named", [Paid, Placed] as never), ["Placed 1 0", "Paid 1 2", "Placed 1 4"]);
    assert.deepEqual(await group("unnamed", V1 as never), ["null 1 1"]);
    assert.equal((await group("any", AnyMessage as never)).length, 5);

    assert.deepEqual(
      (await client.groups.list("t")).map(({ versions, types, skipped }) => [versions, types, skipped]),
      [
        [[], "any", 0],
        [[], [{ name: "Paid", version: 1 }, { name: "Placed", version: 1 }], 2],
        [[1], [{ name: null, version: 1 }], 4],
      ],
    );
    const ids = async (name: string | null) => (await client.topics.read("t", { name })).map(({ id }) => id);
    assert.deepEqual([await ids("Paid"), await ids(null)], [[3, 4], [2]]);
    assert.deepEqual(
      (await client.topics.health("t")).versions.map(({ name, version, rows }) => [name, version, rows]),
      [[null, 1, 1], ["Paid", 1, 1], ["Paid", 2, 1], ["Placed", 1, 2]],
    );
  });

  test("may have any text as their name", async (fixture) => {
    await fill(fixture, 0);
    const types = ["__proto__", "any", "10", "9", `a","types":'\\`, "é😀"].map((name) =>
      defineMessage({ name, version: 1 })
    );
    for (const type of types) await fixture.client.producer("t", type).produce(0);
    const got = await drained(fixture.client.consumer("t", types, { group: "g" }));
    assert.deepEqual(got, types.map(({ name }) => `${name} 1 0`));
    await rejectsWith(() => defineMessage({ name: "", version: 1 }), "INVALID_ARGUMENT", /name/);
    await rejectsWith(() => fixture.client.consumer("t", [Paid, Paid], { group: "g" }).pull(), "INVALID_ARGUMENT");
  });

  test("keep their name as retries and dead letters, and cannot be stranded", async (fixture) => {
    const { client } = fixture;
    await fill(fixture, 0);
    await client.producer("t", Placed).produce("retried");
    await client.producer("t", defineMessage({ name: "Paid", version: 1 })).produce("no number");
    const both = client.consumer("t", [Placed, Paid], { group: "g", retry: { backoff: "1h" } });
    await both.drain(() => Promise.reject(new Error("no")));
    assert.equal((await client.retries.list("t", "g"))[0].name, "Placed");
    const [{ name, error }] = await client.deadLetters.list("t", "g");
    assert.match(`${name}: ${error}`, /^Paid: .*"Paid" version 1/);

    await rejectsWith(client.consumer("t", Paid, { group: "g" }).pull(), "GROUP_CONFLICT", /drop "Placed" version 1/);
    await client.consumer("t", [Placed, V1], { group: "g" }).pull();
    assert.equal(await client.deadLetters.redrive("t", "g", { all: true }), 0);
    await both.pull();
    assert.equal(await client.deadLetters.redrive("t", "g", { all: true }), 1);
  });

  test("are produced by schedules", async (fixture) => {
    await fill(fixture, 0);
    const { schedules, topics } = fixture.client;
    const definition = { cron: "@daily", topic: "t", type: Paid, payload: 1, tenant: "acme" };
    assert.equal((await schedules.register("s", definition)).messageName, "Paid");
    await schedules.runNow("s");
    assert.deepEqual((await topics.read("t")).map(({ name, tenant }) => [name, tenant]), [["Paid", "acme"]]);
  });

  test("cannot share a compacted topic", async ({ client }) => {
    await client.topics.register("t", { compacted: true });
    await client.kv("t", Paid).set("k", 1);
    assert.equal(await client.kv("t", Paid).update("k", (value) => value! + 1), 2);
    for (const type of [Placed, V1]) {
      await rejectsWith(client.kv("t", type).set("other", 1), "INVALID_ARGUMENT", /holds "Paid"/);
      await rejectsWith(client.kv("t", type).get("k"), "VERSION_MISMATCH", /"Paid" version 1/);
    }
    await client.kv("t", Paid2).set("k", 3);
  });
});

onServer("an empty compacted topic", (test) => {
  test("takes one name from its first producers, who do not wait for each other", async ({ client, database }) => {
    await client.topics.register("t", { compacted: true });
    const first = await openTransaction(database);
    await client.kv("t", Paid).set("a", 1, { tx: first.tx });
    await rejectsWith(client.kv("t", Placed).set("b", 1), "INVALID_ARGUMENT", /open transaction/);
    await client.kv("t", Paid).set("b", 1);
    await first.commit();
  });
});

onEach("replaySkipped", (test) => {
  const options = { group: "g", concurrency: 1 };

  test("delivers what the group skipped and now lists, once, and the warning lasts until then", async (fixture) => {
    const { client } = fixture;
    await fill(fixture, 0);
    for (const [index, type] of [Paid, Paid2, Placed, Paid, Paid2].entries()) {
      await client.producer("t", type).produce(index);
    }
    await drained(client.consumer("t", Paid, options));
    await fixture.advance(DAY);
    assert.deepEqual(await warnings(fixture), ['Group "g" skips "Paid" version 2, which it does not list']);
    assert.equal(await client.groups.replaySkipped("t", "g"), 0);

    const upgraded = client.consumer("t", [Paid, Paid2], options);
    await client.producer("t", Paid2).produce(5);
    assert.deepEqual(await drained(upgraded), ["Paid 2 5"]);
    assert.match((await warnings(fixture))[0], /skipped messages of "Paid" version 2 before/);
    assert.deepEqual([await client.groups.replaySkipped("t", "g"), await client.groups.replaySkipped("t", "g")], [
      2,
      0,
    ]);
    assert.deepEqual(await drained(upgraded), ["Paid 2 1", "Paid 2 4"]);
    assert.deepEqual(await warnings(fixture), []);
    assert.deepEqual((await client.groups.list("t")).map(({ lag, committed }) => [lag, committed]), [[0, 6]]);

    const all = client.consumer("t", AnyMessage, options);
    await all.pull();
    assert.equal(await client.groups.replaySkipped("t", "g"), 1);
    assert.deepEqual(await drained(all), ["Placed 1 2"]);
  });

  test("leaves out what was delivered in between, abandoned by a seek, or replayed by one", async (fixture) => {
    const { client } = fixture;
    await fill(fixture, 0);
    const [old, both] = [client.consumer("t", V1, options), client.consumer("t", [V1, V2], options)];
    const send = (payload: string) => client.producer("t", V2).produce(payload);
    for (const [payload, consumer] of [["a", old], ["delivered", both]] as const) {
      await send(payload);
      await drained(consumer);
    }
    await drained(old);
    await send("b");
    await drained(old);
    await send("abandoned");
    await client.groups.seek("t", "g", "latest");
    await send("c");
    const { id } = await send("sought");
    await drained(old);
    await client.groups.seek("t", "g", { id });
    assert.deepEqual(await drained(both), ["null 2 sought"]);
    assert.equal(await client.groups.replaySkipped("t", "g"), 3);
    assert.deepEqual(await drained(both), ["null 2 a", "null 2 b", "null 2 c"]);
  });

  test("keeps a delayed message that a seek back passes in time, and the seek does not count it", async (fixture) => {
    const { client } = fixture;
    await fill(fixture, 0);
    const [old, both] = [client.consumer("t", V1, options), client.consumer("t", [V1, V2], options)];
    await client.producer("t", V2).produce("skipped", { delay: "1h" });
    const { id } = await client.producer("t", V1).produce("sought");
    await client.producer("t", V1).produce("due later", { delay: "2h" });
    await drained(old);
    await fixture.advance(DAY);
    await drained(old);
    await drained(both);
    assert.deepEqual(await client.groups.seek("t", "g", { id }), { id, replayed: 2, abandoned: 0 });
    assert.deepEqual(await drained(both), ["null 1 sought", "null 1 due later"]);
    assert.equal(await client.groups.replaySkipped("t", "g"), 1);
  });

  test("takes one row for a long run, keeps a key's order, and honours delays and bindings", async (fixture) => {
    const { client } = fixture;
    await fill(fixture, 0);
    const producer = client.producer("t", V2, { routingKey: "a" });
    await producer.produceBatch(
      range(6000).map((payload) => ({ payload, key: "k", routingKey: payload % 3 ? "b" : "a" })),
    );
    await producer.produce("later", { delay: "1h" });
    await drained(client.consumer("t", V1, { ...options, bindings: ["a"] }));
    assert.equal((await fixture.rows("SELECT FROM $.skipped_1, unnest(ids)")).length, 1);

    const both = client.consumer("t", [V1, V2], { group: "g", bindings: ["a"] });
    await both.pull();
    assert.equal(await client.groups.replaySkipped("t", "g"), 2001);
    assert.deepEqual(await drained(both), range(2000).map((n) => `null 2 ${n * 3}`));
    await fixture.advance(DAY);
    await both.drain(() => Promise.reject(new PermanentError("no")));
    assert.equal((await client.deadLetters.list("t", "g"))[0].payload, "later");
  });

  test("cannot bring back what retention has removed, and stops warning of it", async (fixture) => {
    const { client } = fixture;
    await client.topics.register("t", { retention: "1h" });
    await client.producer("t", V2).produce("gone");
    await drained(client.consumer("t", V1, options));
    await fixture.advance(DAY);
    await runOnce(fixture);
    assert.deepEqual(await warnings(fixture), []);
    await client.consumer("t", [V1, V2], options).pull();
    assert.equal(await client.groups.replaySkipped("t", "g"), 0);
  });
});
