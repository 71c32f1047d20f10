import assert from "node:assert/strict";
import type { ConsumerOptions, MessageOptions } from "pgtopic";
import { type Fixture, onEach, range, rejectsWith, sleep, V1 } from "../support/fixture.ts";
import { HOUR } from "../support/upkeep.ts";

const STALE = { expiresIn: "1h" };

async function setUp({ client }: Fixture, options: Partial<ConsumerOptions> = {}) {
  await client.topics.register("t", { partitionSize: 500, retention: "100h" });
  const consumer = client.consumer("t", V1, { group: "g", lease: "9h", ...options });
  return {
    consumer,
    send: (payloads: unknown[], more: MessageOptions = {}) =>
      client.producer("t", V1).produceBatch(payloads.map((payload) => ({ payload, ...more }))),
    async take(max: number) {
      const { lease, messages } = await consumer.pull({ max });
      if (lease) await consumer.settle(lease, { done: messages.map(({ id }) => id) });
      return messages.map(({ payload }) => payload);
    },
    async counts() {
      const { lag, expired, skipped, retrying } = (await client.groups.list("t"))[0]!;
      return { lag, expired, skipped, retrying };
    },
    stateOf: async (id: number) => (await client.topics.inspect("t", { id }))[0]!.groups[0]!.state,
  };
}

onEach("expiry", (test) => {
  for (const limits of [{ rate: { max: 2, per: "1h" } }, { tenant: { rate: { max: 2, per: "1h" } } }]) {
    test(`passes expired messages in every lane, without using a ${Object.keys(limits)} limit`, async (fixture) => {
      const { send, take, counts, stateOf } = await setUp(fixture, { limits });
      const stale = { ...STALE, tenant: "a" };
      await send(["in time", "in time"], stale);
      for (const more of [{}, { key: "k" }, { priority: "high" }, { priority: "low" }, { delay: "1m" }] as const) {
        await send(range(150), { ...stale, ...more, ...more.priority === "high" && { delay: "1m" } });
      }
      assert.deepEqual(await take(9), ["in time", "in time"]);
      await fixture.advance(2 * HOUR);
      await send(range(150), { tenant: "a", priority: "high", expiresAt: new Date(0) });
      await send(["fresh", "fresh"], { ...stale, key: "k" });
      assert.deepEqual([await stateOf(1), await stateOf(3), await stateOf(500)], ["passed", "expired", "expired"]);
      assert.deepEqual([...await take(1), ...await take(1)], ["fresh", "fresh"]);
      await fixture.advance(2 * HOUR);
      assert.deepEqual(await take(9), []);
      assert.deepEqual(await counts(), { lag: 0, expired: 900, skipped: 0, retrying: 0 });
      const states = await Promise.all([2, 3, 200, 400, 512, 700, 902, 903].map(stateOf));
      assert.deepEqual(states, ["passed", ...Array(6).fill("expired"), "passed"]);
    });
  }

  test("ends a retry, and frees its key, but leaves a lease and a dead letter alone", async (fixture) => {
    const { consumer, send, take, counts, stateOf } = await setUp(fixture, {
      retry: { backoff: "9h", maxBackoff: "9h" },
    });
    await send(["fails"], { ...STALE, key: "k" });
    await send(["dies"], STALE);
    const first = await consumer.pull({ max: 2 });
    await consumer.settle(first.lease!, { failed: [{ id: 1, error: "no" }, { id: 2, error: "no", permanent: true }] });
    await send(["next"], { key: "k" });
    await send(["slow", "released"], STALE);
    const slow = await consumer.pull({ max: 9 });
    await fixture.advance(2 * HOUR);
    assert.deepEqual(await take(9), ["next"]);
    assert.deepEqual(await Promise.all([1, 2, 4].map(stateOf)), ["expired", "dead", "leased"]);
    await consumer.settle(slow.lease!, { done: [4] });
    await fixture.client.deadLetters.redrive("t", "g", { all: true });
    assert.deepEqual(await take(9), []);
    assert.deepEqual(await Promise.all([2, 4, 5].map(stateOf)), ["expired", "passed", "expired"]);
    assert.deepEqual(await counts(), { lag: 0, expired: 3, skipped: 0, retrying: 0 });
  });

  test("does not start a message again after its lease has expired too", async (fixture) => {
    const { consumer, send, take, counts } = await setUp(fixture);
    await send([1], STALE);
    await consumer.pull();
    await fixture.advance(10 * HOUR);
    assert.deepEqual([await take(9), (await counts()).expired], [[], 1]);
  });

  test("does not start a message that expires while it waits in a lease", async (fixture) => {
    const { send, counts } = await setUp(fixture);
    await send(range(100));
    await send(["slow"]);
    await send(["stale"], { expiresIn: 300 });
    const seen: unknown[] = [];
    await fixture.client.consumer("t", V1, { group: "g", concurrency: 1 }).drain(async ({ payload }) => {
      if (payload === "slow") await sleep(320);
      seen.push(payload);
    });
    assert.deepEqual([seen.slice(100), (await counts()).expired], [["slow"], 1]);
  });

  test("counts from when a message falls due, holds after a seek, and is forgotten with the message", async (fixture) => {
    const { send, take, stateOf } = await setUp(fixture);
    await send(["delayed"], { ...STALE, delay: "5h" });
    const [stored] = await fixture.client.topics.read("t");
    assert.equal(stored!.expiresAt!.getTime() - stored!.createdAt.getTime(), 6 * HOUR);
    await fixture.advance(5.5 * HOUR);
    assert.deepEqual(await take(9), ["delayed"]);
    await fixture.advance(HOUR);
    await fixture.client.groups.seek("t", "g", "earliest");
    assert.deepEqual([await take(9), await stateOf(1)], [[], "expired"]);
    await fixture.advance(200 * HOUR);
    await fixture.client.upkeep.runOnce();
    assert.deepEqual(await fixture.rows("SELECT FROM $.expired_1"), []);
  });

  test("is refused where it could not work, and a call's overrides its producer's", async (fixture) => {
    const { client } = fixture;
    const { send } = await setUp(fixture);
    const at = new Date("2100-01-01T00:00:00Z");
    await rejectsWith(send([1], { ...STALE, expiresAt: at }), "INVALID_ARGUMENT", /both expiresIn and expiresAt/);
    await rejectsWith(send([1], { deliverAt: at, expiresAt: at }), "INVALID_ARGUMENT", /not later than deliverAt/);
    await rejectsWith(send([1], { expiresIn: 0 }), "INVALID_ARGUMENT", /expiresIn/);
    await client.topics.register("c", { compacted: true });
    await rejectsWith(client.producer("c", V1).produce(1, { ...STALE, key: "k" }), "INVALID_ARGUMENT", /compacted/);
    await client.producer("t", V1, STALE).produce(1, { expiresAt: at });
    assert.deepEqual((await client.topics.read("t"))[0]!.expiresAt, at);
  });
});
