import assert from "node:assert/strict";
import type { ConsumerOptions, GroupLimits, MessageOptions } from "pgtopic";
import { fill, type Fixture, onEach, range, rejectsWith, V1 } from "../../support/fixture.ts";
import { HOUR, setClock } from "../../support/upkeep.ts";

/** A group that is pulled from, on a clock that only `at` moves. Each message's payload is its label. */
async function open(fixture: Fixture, limits: GroupLimits | undefined, options: Partial<ConsumerOptions> = {}) {
  const at = (ms: number) => setClock(fixture, new Date(Date.UTC(2030, 0, 1) + ms).toISOString());
  await at(0);
  await fill(fixture, 0);
  const consumer = fixture.client.consumer("t", V1, { group: "g", lease: "1m", limits, ...options });
  const producer = fixture.client.producer("t", V1);
  async function pull(max = 100) {
    const { lease, messages } = await consumer.pull({ max });
    const ids = messages.map(({ id }) => id);
    return {
      labels: messages.map(({ payload }) => payload).join(" "),
      done: async () => void (lease && await consumer.settle(lease, { done: ids })),
      fail: (how: object) =>
        consumer.settle(lease!, { failed: [{ id: ids[0], error: "no", ...how }], done: ids.slice(1) }),
    };
  }
  return {
    at,
    consumer,
    pull,
    send: (payload: string, count: number, options: MessageOptions = {}) =>
      producer.produceBatch(range(count).map(() => ({ payload, ...options }))),
    async handle(max = 100) {
      const { labels, done } = await pull(max);
      await done();
      return labels;
    },
  };
}

onEach("a group's limits", (test) => {
  test("a rate holds in every window, retries included, and the claim names its end", async (fixture) => {
    const { at, send, pull, handle, consumer } = await open(fixture, { rate: { max: 3, per: "1s" } });
    await send("m", 9);
    await (await pull(2)).fail({ retryAfter: 0 });
    await at(600);
    assert.deepEqual([await handle(), await handle()], ["m", ""]);
    assert.equal((await consumer.drain(() => {})).nextDueAt!.getUTCSeconds(), 1);
    for (const [ms, labels] of [[999, ""], [1000, "m m"], [1599, ""], [1600, "m"], [9000, "m m m"]] as const) {
      await at(ms);
      assert.equal(await handle(), labels, `at ${ms}`);
    }
    await at(9000 - HOUR);
    assert.equal(await handle(), "");
    await at(10_000 - HOUR);
    assert.equal(await handle(), "m");
  });

  test("a rate's window stays small", async (fixture) => {
    const { at, send, handle } = await open(fixture, { rate: { max: 1000, per: "1s" } });
    await send("m", 60);
    for (const ms of range(60)) await at(ms * 23).then(() => handle(1));
    assert.ok((await fixture.rows("SELECT rate_window FROM $.cursor_1"))[0].rate_window.length <= 66);
  });

  test("inFlight returns with a settle, or when a lease expires", async (fixture) => {
    const { at, send, pull } = await open(fixture, { inFlight: 3 });
    await send("m", 9);
    const [first] = [await pull(2), await pull()];
    assert.equal((await pull()).labels, "");
    await first.done();
    assert.equal((await pull()).labels, "m m");
    await at(60_000);
    assert.equal((await pull()).labels, "m m m");
  });

  test("the latest that are stated win, and bind consumers that state none", async (fixture) => {
    const { groups, consumer } = fixture.client;
    const { send, handle } = await open(fixture, { inFlight: 1 });
    await send("m", 20);
    assert.equal(await handle(), "m");
    await groups.limit("t", "g", { inFlight: 2, tenant: { rate: { max: 1, per: "1m" } } });
    assert.deepEqual((await groups.list("t"))[0].limits, { inFlight: 2, tenant: { rate: { max: 1, per: 60_000 } } });
    assert.equal(await handle(), "m m");
    assert.equal((await consumer("t", V1, { group: "g" }).pull()).messages.length, 2);
    assert.equal((await consumer("t", V1, { group: "g", limits: {} }).pull()).messages.length, 15);
    assert.deepEqual(await fixture.rows("SELECT limits, by_tenant FROM $.cursor_1"), [{
      limits: null,
      by_tenant: false,
    }]);

    for (
      const [limits, name] of [[{ inFlight: 0 }, /inFlight/], [{ rate: { max: 1, per: 0 } }, /per/], [
        { burst: 1 },
        /burst/,
      ]]
    ) {
      await rejectsWith(groups.limit("t", "g", limits as never), "INVALID_ARGUMENT", name as RegExp);
    }
  });
});

onEach("tenants", (test) => {
  test("one at its limit waits, and the cursor moves on to the others", async (fixture) => {
    const { send, pull, handle } = await open(fixture, { tenant: { inFlight: 2 } });
    await send("flood", 3000, { tenant: "flood" });
    const first = await pull();
    await send("polite", 1, { tenant: "polite" });
    await send("none", 3);
    assert.deepEqual([first.labels, await handle(), await handle()], ["flood flood", "polite none none none", ""]);
    await first.done();
    assert.equal(await handle(), "flood flood");
  });

  test("those that wait are taken in turn", async (fixture) => {
    const { send, handle } = await open(fixture, { tenant: {} });
    for (const tenant of ["a", "b", "c"]) await send(tenant, tenant === "c" ? 2 : 20, { tenant });
    const labels = [];
    for (const max of [1, 1, 1, 9]) labels.push(await handle(max));
    assert.deepEqual([labels.slice(0, 3).sort(), labels[3]], [["a", "b", "c"], "a a a a b b b b c"]);
  });

  test("one that keeps coming back joins the end of the line, also while the clock stands still", async (fixture) => {
    const { send, handle } = await open(fixture, { tenant: {} });
    await send("a", 3, { tenant: "a" });
    const labels = [await handle(1)];
    for (const _ of range(4)) labels.push(await send("b", 1, { tenant: "b" }).then(() => handle(1)));
    assert.equal(labels.join(" "), "a a b a b");
  });

  test("each has its own rate, and an idle one is forgotten", async (fixture) => {
    const { at, send, handle, consumer } = await open(fixture, { tenant: { rate: { max: 2, per: "1s" } } });
    await send("a", 3, { tenant: "a" });
    await send("b", 1, { tenant: "b" });
    assert.equal(await handle(), "a a b");
    await at(500);
    await send("b", 2, { tenant: "b" });
    assert.deepEqual([await handle(), await handle()], ["b", ""]);
    assert.equal((await consumer.drain(() => {})).nextDueAt!.getUTCSeconds(), 1);
    await at(1000);
    assert.equal(await handle(), "a b");
    await at(2000);
    await handle();
    assert.deepEqual(await fixture.rows("SELECT name FROM $.tenant_1"), []);
  });

  test("a message that has to run alone spends no rate of the others", async (fixture) => {
    const { at, send, pull, handle } = await open(fixture, { tenant: { rate: { max: 3, per: "1h" } } });
    await send("suspect", 1, { tenant: "a" });
    for (const ms of [60_000, 120_000]) await pull().then(() => at(ms));
    await send("b", 3, { tenant: "b" });
    assert.deepEqual([await handle(), await handle()].sort(), ["b b b", "suspect"]);
  });

  test("one whose messages a seek has abandoned is not shown as waiting", async (fixture) => {
    const { send, handle } = await open(fixture, { tenant: { rate: { max: 1, per: "1h" } } });
    const limited = async () => (await fixture.client.groups.list("t"))[0].limitedTenants;
    await send("a", 2, { tenant: "a" });
    assert.deepEqual([await handle(), await limited()], ["a", 1]);
    await fixture.client.groups.seek("t", "g", "latest");
    await send("b", 1, { tenant: "b" });
    assert.equal(await limited(), 0);
  });

  test("a superseded message gives its place in flight to the tenant's next", async ({ client }) => {
    await client.topics.register("t", { compacted: true });
    const send = (key: string) => client.producer("t", V1).produce(key, { key, tenant: "a" });
    const consumer = client.consumer("t", V1, { group: "g", ordering: "none", limits: { tenant: { inFlight: 1 } } });
    for (const key of "wxyz") await send(key);
    await consumer.drain(() => {}, { max: 1 });
    for (const key of "xy") await send(key);
    assert.deepEqual((await consumer.pull()).messages.map(({ payload }) => payload), ["z"]);
  });

  test("a key's order holds across them", async (fixture) => {
    const { at, send, handle } = await open(fixture, { tenant: { rate: { max: 1, per: "1s" } } });
    await send("a1", 1, { tenant: "a" });
    await send("a2", 1, { tenant: "a", key: "k" });
    await send("b", 1, { tenant: "b", key: "k" });
    await send("none", 1, { key: "k" });
    assert.deepEqual([await handle(), await handle()], ["a1", ""]);
    await at(1000);
    assert.deepEqual([await handle(), await handle(), await handle()], ["a2", "b", "none"]);
  });

  test("a tenant's retries and its other messages alternate", async (fixture) => {
    const { send, pull, consumer } = await open(fixture, { tenant: {} });
    await send("failing", 5, { tenant: "a" });
    const { lease, messages } = await consumer.pull();
    await consumer.settle(lease!, { failed: messages.map(({ id }) => ({ id, error: "no", retryAfter: 0 })) });
    await send("healthy", 5, { tenant: "a" });
    const labels = [];
    for (const _ of range(4)) labels.push((await pull(1)).labels);
    assert.deepEqual(labels.sort(), ["failing", "failing", "healthy", "healthy"]);
    assert.deepEqual((await fixture.client.retries.list("t", "g")).map(({ dueAt }) => dueAt.getUTCFullYear()), [
      2030,
      2030,
      2030,
    ]);
  });
});

onEach('onDead "hold"', (test) => {
  async function withDeadLetter(fixture: Fixture) {
    const group = await open(fixture, undefined, { onDead: "hold" });
    for (const label of ["dies", "second"]) await group.send(label, 1, { key: "k" });
    await (await group.pull()).fail({ permanent: true });
    await group.send("third", 1, { key: "k" });
    await group.send("delayed", 1, { key: "k", delay: 1 });
    await group.send("other", 1, { key: "other" });
    assert.equal(await group.handle(), "other");
    await group.at(1);
    assert.equal(await group.handle(), "");
    return group;
  }

  test("keeps the key until the dead letter is redriven and handled", async (fixture) => {
    const { pull, handle } = await withDeadLetter(fixture);
    await fixture.client.deadLetters.redrive("t", "g", { all: true });
    await (await pull()).fail({ permanent: true });
    assert.equal(await handle(), "");
    await fixture.client.deadLetters.redrive("t", "g", { all: true });
    assert.equal(await handle(), "dies second third delayed");
  });

  test("or until it is discarded", async (fixture) => {
    const { handle } = await withDeadLetter(fixture);
    await fixture.client.deadLetters.discard("t", "g", { all: true });
    assert.equal(await handle(), "second third delayed");
  });

  test("a redrive frees a message that fell due while the key was held", async (fixture) => {
    const { at, send, pull, handle } = await open(fixture, undefined, { onDead: "hold" });
    await send("delayed", 1, { key: "k", delay: 1 });
    await send("dies", 1, { key: "k" });
    await (await pull()).fail({ permanent: true });
    await at(1);
    assert.equal(await handle(), "");
    await fixture.client.deadLetters.redrive("t", "g", { all: true });
    assert.equal(await handle(), "dies delayed");
  });

  test("also when no later message has arrived yet", async (fixture) => {
    const { send, pull, handle } = await open(fixture, undefined, { onDead: "hold" });
    await send("dies", 1, { key: "k" });
    await (await pull()).fail({ permanent: true });
    await send("second", 1, { key: "k" });
    assert.equal(await handle(), "");
  });
});
