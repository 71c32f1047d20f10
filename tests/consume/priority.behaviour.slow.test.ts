import assert from "node:assert/strict";
import { type ConsumerOptions, defineMessage, type MessageOptions, type MessageType } from "pgtopic";
import { type Fixture, onEach, onServer, range, rejectsWith, V1 } from "../support/fixture.ts";
import { HOUR } from "../support/upkeep.ts";

const Other = defineMessage({ name: "Other", version: 1 });
const [HIGH, LOW] = [{ priority: "high" }, { priority: "low" }] as const;

async function setUp({ client }: Fixture, options: Partial<ConsumerOptions> = {}) {
  await client.topics.register("t", { partitionSize: 500 });
  const consumerOf = (types: MessageType[]) => client.consumer("t", types, { group: "g", lease: "9h", ...options });
  const consumer = consumerOf([V1]);
  return {
    consumer,
    consumerOf,
    send: (payloads: unknown[], more: MessageOptions = {}, type: MessageType = V1) =>
      client.producer("t", type).produceBatch(payloads.map((payload) => ({ payload, ...more }))),
    async take(max: number, from = consumer) {
      const { lease, messages } = await from.pull({ max });
      if (lease) await from.settle(lease, { done: messages.map(({ id }) => id) });
      return messages.map(({ payload }) => payload);
    },
    group: async () => (await client.groups.list("t"))[0]!,
    stateOf: async (id: number) => (await client.topics.inspect("t", { id }))[0]!.groups[0]!.state,
  };
}

onEach("priority", (test) => {
  test("delivers high, normal and then low, each once, and counts what is left", async (fixture) => {
    const { send, take, group, stateOf } = await setUp(fixture);
    await send(["l1", "l2", "l3"], LOW);
    await send(["n1", "n2"], { priority: "normal", key: "k" });
    await send(["h1"], HIGH);
    await send(["n3"]);
    await send(["h2"], HIGH);
    assert.deepEqual(await take(1), ["h1"]);
    assert.deepEqual([(await group()).lag, await stateOf(6), await stateOf(8)], [7, "passed", "unread"]);
    assert.deepEqual(await take(5), ["h2", "n1", "n2", "n3", "l1"]);
    const { lag, claimed, committed, skipped } = await group();
    assert.deepEqual({ lag, claimed, committed, skipped }, { lag: 2, claimed: 8, committed: 1, skipped: 0 });
    assert.deepEqual([await stateOf(1), await stateOf(2)], ["passed", "unread"]);
    await send(["n4"]);
    assert.deepEqual([await take(2), await take(9), await take(9)], [["n4", "l2"], ["l3"], []]);
    assert.deepEqual([(await group()).lag, (await group()).committed], [0, 9]);
    const read = await fixture.client.topics.read("t");
    assert.deepEqual(read.slice(2, 6).map(({ priority }) => priority), ["low", undefined, undefined, "high"]);
    assert.deepEqual(await fixture.rows("SELECT FROM $.delivery_1"), []);
  });

  test("keeps the high lane's position small beside a backlog that does not move", async (fixture) => {
    const { take } = await setUp(fixture);
    const batch = range(600).map((payload) => ({ payload, ...payload % 2 === 1 && HIGH }));
    await fixture.client.producer("t", V1).produceBatch(batch);
    const taken = [];
    for (const _ of range(6)) taken.push(...await take(50));
    assert.deepEqual(taken, range(300).map((n) => 2 * n + 1));
    assert.ok((await fixture.rows("SELECT FROM $.cursor_1, unnest(high_passed)")).length <= 100);
    assert.deepEqual(await take(1000), range(300).map((n) => 2 * n));
  });

  test("keeps a retry, a redriven message and a delayed one in their lanes", async (fixture) => {
    const { consumer, send, take, group } = await setUp(fixture, {
      retry: { attempts: 2, backoff: "1h", maxBackoff: "1h" },
    });
    const failAll = async (max: number) => {
      const { lease, messages } = await consumer.pull({ max });
      await consumer.settle(lease!, { failed: messages.map(({ id }) => ({ id, error: "no" })) });
      return messages.map(({ payload, priority, attempt }) => [payload, priority, attempt]);
    };
    await send(["low"], LOW);
    await send(["later low"], { ...LOW, delay: "1h" });
    assert.deepEqual(await failAll(9), [["low", "low", 1]]);
    await send(range(4));
    await send(["later high"], { ...HIGH, delay: "1h" });
    await send(["high"], HIGH);
    assert.deepEqual([(await group()).delayed, (await group()).lag], [2, 6]);
    assert.deepEqual(await failAll(1), [["high", "high", 1]]);
    assert.deepEqual(await take(1), [0]);
    await fixture.advance(2 * HOUR);
    assert.deepEqual((await failAll(2)).sort(), [["high", "high", 2], ["later high", "high", 1]]);
    assert.equal(await fixture.client.deadLetters.redrive("t", "g", { all: true }), 1);
    assert.deepEqual(await take(4), ["high", 1, 2, 3]);
    assert.deepEqual((await take(9)).sort(), ["later low", "low"]);
  });

  test("goes first inside the group's limits and each tenant's", async (fixture) => {
    const limits = { rate: { max: 6, per: "1h" }, tenant: { rate: { max: 2, per: "1h" } } };
    const { send, take } = await setUp(fixture, { limits });
    await send(["a low"], { ...LOW, tenant: "a" });
    for (const tenant of ["a", "b", "c"]) await send([`${tenant}1`, `${tenant}2`], { tenant });
    assert.deepEqual(await take(1), ["a1"]);
    await send(["h1", "h2", "h3"], { ...HIGH, tenant: "c" });
    assert.deepEqual([await take(1), await take(2)], [["h1"], ["h2", "b1"]]);
    assert.deepEqual([await take(9), await take(9)], [["a2", "b2"], []]);
    await fixture.advance(2 * HOUR);
    assert.deepEqual([await take(9), await take(9)], [["h3", "c1", "a low"], []]);
    await fixture.advance(2 * HOUR);
    assert.deepEqual(await take(9), ["c2"]);
  });

  test("is kept by seeks, which count every lane", async (fixture) => {
    const { send, take } = await setUp(fixture);
    const seek = (to: "earliest" | "latest" | { id: number }) => fixture.client.groups.seek("t", "g", to);
    await send(["l1", "l2"], LOW);
    await send(["n1", "n2"]);
    await send(["h"], HIGH);
    assert.deepEqual(await take(2), ["h", "n1"]);
    assert.deepEqual(await seek({ id: 2 }), { id: 2, replayed: 2, abandoned: 0 });
    assert.deepEqual(await take(9), ["h", "n1", "n2", "l1", "l2"]);
    assert.deepEqual(await seek("earliest"), { id: 1, replayed: 5, abandoned: 0 });
    assert.deepEqual(await take(2), ["h", "n1"]);
    assert.deepEqual(await seek("latest"), { id: 6, replayed: 0, abandoned: 3 });
    assert.deepEqual(await take(9), []);
  });

  test("neither loses nor repeats a message when the group's types change", async (fixture) => {
    const { send, take, consumerOf, group } = await setUp(fixture);
    await send(["skipped"], LOW, Other);
    await send(range(6));
    await send(["other"], HIGH, Other);
    await send(["high"], HIGH);
    await send(["low"], LOW);
    const both = consumerOf([V1, Other]);
    assert.deepEqual([await take(2), await take(2, both)], [["high", 0], ["other", 1]]);
    assert.deepEqual([await take(1), await take(1, both), await take(2)], [[2], [3], [4, 5]]);
    await send([6]);
    assert.deepEqual([await take(1), (await group()).claimed], [[6], 11]);
    await rejectsWith(take(1, consumerOf([Other])), "GROUP_CONFLICT", /1 unread/);
    await send([7, 8]);
    assert.deepEqual(await take(1, both), [7]);
    assert.equal(await fixture.client.groups.replaySkipped("t", "g"), 1);
    assert.deepEqual(await take(9, both), [8, "skipped", "low"]);
  });

  test("lets waitFor tell what each lane has done, through a change of bindings and a seek", async (fixture) => {
    const { client } = fixture;
    const { send, take } = await setUp(fixture);
    const states = () =>
      Promise.all(range(8, 1).map(async (id) => (await client.groups.waitFor("t", "g", id, { timeout: 0 })).state));
    await send([1], { ...LOW, routingKey: "x" });
    await send([2], { ...LOW, routingKey: "y" });
    await send([3, 4], { routingKey: "x" });
    await send([5], { ...HIGH, routingKey: "y" });
    await send([6], { ...HIGH, routingKey: "x" }, Other);
    await send([7], { ...HIGH, expiresAt: new Date(0), routingKey: "x" });
    await send([8], { ...HIGH, routingKey: "x" });
    assert.deepEqual(await take(3), [5, 8, 3]);
    assert.deepEqual(await states(), ["pending", "pending", "done", "pending", "done", "pending", "expired", "done"]);
    await send([9], HIGH);
    await send([10], { ...HIGH, routingKey: "x" });
    assert.deepEqual(await take(1, client.consumer("t", V1, { group: "g", bindings: ["x"] })), [10]);
    assert.deepEqual(await states(), ["pending", "skipped", "done", "pending", "done", "pending", "expired", "done"]);
    await client.groups.seek("t", "g", "latest");
    assert.deepEqual(await states(), ["skipped", "skipped", "done", "skipped", "done", "skipped", "expired", "done"]);
  });

  test("leaves out what was cancelled, in each lane", async (fixture) => {
    const { send, take } = await setUp(fixture);
    await take(1);
    for (const options of [HIGH, LOW, { ...HIGH, delay: "1h" }]) await send([1, 2], options);
    for (const id of [1, 3]) assert.equal(await fixture.client.groups.cancel("t", "g", { id }), 1);
    assert.deepEqual(await take(9), [2, 2]);
    assert.equal(await fixture.client.topics.cancel("t", { id: 5 }), 1);
    await fixture.advance(2 * HOUR);
    assert.deepEqual([await take(9), await take(9)], [[2], []]);
  });

  test("keeps retention from removing a low message that the cursor has passed", async (fixture) => {
    const { send, take } = await setUp(fixture);
    await fixture.client.topics.register("t", { partitionSize: 500, retention: "1h" });
    await send(["first"]);
    await send(["low"], LOW);
    await send(range(1200));
    assert.equal((await take(1201)).length, 1201);
    await fixture.advance(2 * HOUR);
    await fixture.client.upkeep.runOnce();
    assert.equal((await fixture.client.topics.read("t"))[0]!.id, 2);
    assert.deepEqual(await take(9), ["low"]);
  });

  test("counts a few messages of each lane exactly among many others", async (fixture) => {
    const { send, take, group } = await setUp(fixture);
    await send(["l1", "l2"], LOW);
    for (const _ of range(2)) await send(range(6000), {}, Other);
    await send(["high"], HIGH);
    assert.deepEqual([await take(1), (await group()).lag], [["high"], 12_002]);
    assert.deepEqual([await take(1), (await group()).lag], [["l1"], 1]);
  });

  test("is refused with a key, and if it is unknown", async (fixture) => {
    const { send } = await setUp(fixture);
    await rejectsWith(send([1], { ...LOW, key: "k" }), "INVALID_ARGUMENT", /key's order, so it takes no priority/);
    await rejectsWith(send([1], { priority: 1 as never }), "INVALID_ARGUMENT", /"high", "normal", "low"/);
  });
});

onServer("priority", (test) => {
  test("delivers a high message that commits after its lane has passed higher ids", async (fixture) => {
    const { send, take } = await setUp(fixture);
    await send(range(10));
    const taken: unknown[] = [];
    await fixture.database.transaction!(async (tx) => {
      await fixture.client.producer("t", V1).produce("late", { ...HIGH, tx });
      await send(range(200, 100), HIGH);
      for (const _ of range(4)) taken.push(...await take(50));
    });
    assert.deepEqual(taken, range(200, 100));
    assert.deepEqual([await take(2), await take(99), await take(99)], [["late", 0], range(9, 1), []]);
  });
});
