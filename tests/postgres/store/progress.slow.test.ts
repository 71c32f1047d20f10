import assert from "node:assert/strict";
import { createClient, type Database } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { breakpoint } from "../../support/breakpoint.ts";
import { openPostgres, serverUrl } from "../../support/databases.ts";
import { fill, type Fixture, gate, onEach, onServer, range, rejectsWith, until, V1 } from "../../support/fixture.ts";
import { startProxy } from "../../support/proxy.ts";
import { HOUR, partitions } from "../../support/upkeep.ts";

const options = { group: "g", upkeep: false };
type Puller = ReturnType<typeof open>["consumer"];

function open({ client }: Pick<Fixture, "client">) {
  return { producer: client.producer("t", V1), consumer: client.consumer("t", V1, options) };
}

/** Pulls, asks for each "failing" message again at once, finishes the rest, and gives the payloads. */
async function round(consumer: Puller, max: number) {
  const { lease, messages } = await consumer.pull({ max });
  const failing = messages.filter(({ payload }) => payload === "failing");
  await consumer.settle(lease!, {
    done: messages.filter((message) => !failing.includes(message)).map(({ id }) => id),
    failed: failing.map(({ id }) => ({ id, error: "later", retryAfter: 0 })),
  });
  return messages.map(({ payload }) => payload);
}

const HEALTHY = {
  new: () => ({}),
  delayed: () => ({ delay: 1000 }),
  "waiting for their key": () => ({ key: "hot" }),
};

onEach("the share of retries", (test) => {
  for (const [kind, optionsOf] of Object.entries(HEALTHY)) {
    for (const max of [1, 10]) {
      test(`is half, in pulls of ${max}, beside messages that are ${kind}`, async (fixture) => {
        await fill(fixture, 0);
        const { producer, consumer } = open(fixture);
        await producer.produceBatch(range(100).map((key) => ({ payload: "failing", key: `${key}` })));
        await producer.produce("first", { key: "hot" });
        const all = await consumer.pull({ max: 101 });
        await producer.produceBatch(range(100).map(() => ({ payload: "healthy", ...optionsOf() })));
        if (kind !== "new") assert.deepEqual((await consumer.pull({ max: 1 })).messages, []);
        const failed = range(100, 1).map((id) => ({ id, error: "later", retryAfter: 0 }));
        await consumer.settle(all.lease!, { done: [101], failed });
        await fixture.advance(1000);

        const delivered = [];
        for (const _ of range(6)) delivered.push(...await round(consumer, max));
        assert.deepEqual(delivered.sort(), [...Array(3 * max).fill("failing"), ...Array(3 * max).fill("healthy")]);
      });
    }
  }

  test("is all the room that others leave", async (fixture) => {
    await fill(fixture, 0);
    const { producer, consumer } = open(fixture);
    await producer.produceBatch(range(20).map(() => ({ payload: "failing" })));
    await round(consumer, 20);
    await producer.produce("healthy");
    assert.deepEqual(await round(consumer, 10), [...Array(9).fill("failing"), "healthy"]);
  });
});

onEach("a pull of one message", (test) => {
  async function claimsToReach(fixture: Fixture, payload: string) {
    const claims = breakpoint("claim");
    const { messages } = await open({ client: fixture.newClient({}, fixture.database, claims) }).consumer.pull({
      max: 1,
    });
    assert.deepEqual(messages.map((message) => message.payload), [payload]);
    return claims.hits();
  }

  test("passes a long run of delayed messages in few claims", async (fixture) => {
    await fill(fixture, 0);
    const { producer } = open(fixture);
    await producer.produceBatch([...range(6000).map((payload) => ({ payload, delay: "1h" })), { payload: "due" }]);
    assert.ok(await claimsToReach(fixture, "due") <= 6);
    const [{ lag, skipped }] = await fixture.client.groups.list("t");
    assert.deepEqual([lag, skipped], [1, 0]);
  });

  test("passes the backlog of a key that is held", async (fixture) => {
    await fill(fixture, 0);
    const { producer, consumer } = open(fixture);
    await producer.produceBatch([...range(3000).map((payload) => ({ payload, key: "hot" })), { payload: "free" }]);
    await consumer.pull({ max: 1 });
    assert.ok(await claimsToReach(fixture, "free") <= 4);
  });

  test("passes waiting messages that were superseded", async (fixture) => {
    await fixture.client.topics.register("t", { compacted: true });
    const { producer, consumer } = open(fixture);
    await producer.produceBatch(range(1000).map((key) => ({ payload: "old", key: `${key}` })));
    await consumer.settle((await consumer.pull({ max: 1000 })).lease!);
    await producer.produceBatch(range(1000).map((key) => ({ payload: "new", key: `${key}` })));
    assert.ok(await claimsToReach(fixture, "new") <= 3);
  });

  test("ends when its wait is over, however long the run", async (fixture) => {
    await fill(fixture, 0);
    await open(fixture).producer.produceBatch(range(10_000).map((payload) => ({ payload, key: "leased" })));
    await open(fixture).consumer.pull({ max: 1 });
    assert.deepEqual((await open(fixture).consumer.pull({ max: 1, wait: 1 })).messages, []);
    assert.ok((await fixture.client.groups.list("t"))[0].claimed < 10_000);
  });
});

onEach("the database's time", (test) => {
  test("is understood in any session's zone", async (fixture) => {
    await fill(fixture, 0);
    const deliverAt = new Date("9999-12-31T23:59:59Z");
    await open(fixture).producer.produce(1, { deliverAt });
    const inBerlin: Database = {
      ...fixture.database,
      query: (text, params) =>
        fixture.database.transaction(async (tx) => {
          await tx.query("SET LOCAL TimeZone = 'Europe/Berlin'");
          return await tx.query(text, params);
        }),
    };
    const { nextDueAt } = await open({ client: fixture.newClient({}, inBerlin) }).consumer.drain(() => {});
    assert.deepEqual(nextDueAt, deliverAt);
  });

  test("may step back without holding up keys, retries or expired leases", async (fixture) => {
    await fill(fixture, 0);
    const { producer, consumer } = open(fixture);
    await producer.produceBatch([{ payload: "retried" }, { payload: "crashed" }, { payload: "first", key: "k" }]);
    const retried = await consumer.pull({ max: 1 });
    await consumer.settle(retried.lease!, { failed: [{ id: 1, error: "later", retryAfter: "1m" }] });
    await consumer.pull({ max: 1 });
    const first = await consumer.pull({ max: 1 });
    await producer.produceBatch([{ payload: "second", key: "k" }, { payload: "delayed", delay: "1m" }]);
    await consumer.pull();

    await fixture.advance(-HOUR);
    await consumer.settle(first.lease!, { done: [3] });
    assert.deepEqual(await round(consumer, 10), ["second"]);
    await fixture.advance(5 * 60_000);
    assert.deepEqual(await round(consumer, 10), ["retried", "crashed"]);

    assert.equal(fixture.logs.filter(({ message }) => /clock has stepped back/.test(message)).length, 1);
    assert.deepEqual((await fixture.client.topics.warnings("t")).map(({ code }) => code), ["CLOCK_BEHIND"]);
    await fixture.advance(HOUR);
    assert.deepEqual(await round(consumer, 10), ["delayed"]);
    assert.deepEqual(await fixture.client.topics.warnings("t"), []);
  });
});

onServer("a producer", (test) => {
  test("fails all that it has queued after one retryFor, not one for each batch", async (fixture) => {
    await fill(fixture, 0);
    const proxy = await startProxy(serverUrl!);
    const sizes: number[] = [];
    const real = postgresAdapter(openPostgres({}, proxy.url));
    const database: Database = {
      ...real,
      query: (text, params) => (sizes.push(String(params?.[4]).split("\n").length), real.query(text, params)),
    };
    const producer = createClient(database, { schema: fixture.schema, retryFor: 300 }).producer("t", V1);
    await producer.produce(0);
    proxy.close();
    sizes.length = 0;
    await Promise.all(range(2500).map((payload) => rejectsWith(producer.produce(payload), "DATABASE_UNAVAILABLE")));
    assert.deepEqual(new Set(sizes), new Set([1000]), "the last 500 were never sent");
  });

  test("finds small partitions ready while upkeep runs, so opposite orders do not block each other", async (fixture) => {
    const { client } = fixture;
    for (const name of ["a", "b"]) await client.topics.register(name, { partitionSize: 100 });
    const stop = new AbortController();
    const upkeep = client.upkeep.run({ signal: stop.signal });
    await until(async () => (await fixture.rows("SELECT to_regclass('$.message_log_2_p8') AS p"))[0].p);
    await until(async () => (await partitions(fixture)).length > 8);

    const [a, b] = ["a", "b"].map((name) => client.producer(name, V1));
    const batch = range(250).map((payload) => ({ payload }));
    const halfway = [gate(), gate()];
    await Promise.all([[a, b], [b, a]].map(([first, second], index) =>
      client.transaction(async (tx) => {
        await first.produceBatch(batch, { tx });
        halfway[index].open();
        await halfway[1 - index].opened;
        await second.produceBatch(batch, { tx });
      })
    ));
    stop.abort();
    await upkeep;
    assert.equal((await client.topics.read("b", { limit: 1000 })).length, 500);
  });
});
