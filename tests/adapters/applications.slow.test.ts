// What an application does with each adapter. `npm run test:peers` runs this on other versions of the drivers and ORMs.
import assert from "node:assert/strict";
import { it } from "node:test";
import { sql } from "drizzle-orm";
import { CamelCasePlugin, CompiledQuery } from "kysely";
import postgres from "postgres";
import { drizzleAdapter } from "pgtopic/drizzle";
import { kyselyAdapter } from "pgtopic/kysely";
import { pgAdapter } from "pgtopic/pg";
import { pgliteAdapter } from "pgtopic/pglite";
import { postgresAdapter } from "pgtopic/postgres";
import { prismaAdapter } from "pgtopic/prisma";
import { createHarness } from "pgtopic/testing";
import { createClient } from "pgtopic";
import {
  allAdapters,
  openKysely,
  openPg,
  openPostgres,
  openPrisma,
  serverUrl,
  sharedPglite,
} from "../support/databases.ts";
import { fill, gate, onEach, range, rejectsWith, until, V1 } from "../support/fixture.ts";
import { startProxy } from "../support/proxy.ts";

const onDrizzle = (module: string) => async (client) => (await import(`drizzle-orm/${module}`)).drizzle({ client });
const drizzle = {
  adapt: drizzleAdapter,
  begin: (db, fn) => db.transaction(fn),
  send: (tx, text) => tx.execute(sql.raw(text)),
};
const kysely = {
  wrap: (driver) => openKysely(driver, { plugins: [new CamelCasePlugin()] }),
  adapt: kyselyAdapter,
  begin: (db, fn) => db.transaction().execute(fn),
  send: (tx, text) => tx.executeQuery(CompiledQuery.raw(text)),
};
const prisma = {
  wrap: openPrisma,
  adapt: prismaAdapter,
  begin: (db, fn) => db.$transaction(fn),
  send: (tx, text) => tx.$executeRawUnsafe(text),
};
const pg = { connect: (url) => openPg({ max: 2 }, url), driver: pgAdapter };
const pglite = { connect: sharedPglite, driver: pgliteAdapter };
const postgresJs = {
  connect: (url) => openPostgres({ max: 2, backoff: () => 0, transform: postgres.pascal }, url),
  driver: postgresAdapter,
};

const STACKS = {
  "postgres": {
    ...postgresJs,
    wrap: (pool) => pool,
    adapt: postgresAdapter,
    begin: (db, fn) => db.begin(fn),
    send: (tx, text) => tx.unsafe(text),
  },
  "drizzle on pglite": { ...drizzle, ...pglite, wrap: onDrizzle("pglite") },
  "drizzle on postgres": { ...drizzle, ...postgresJs, wrap: onDrizzle("postgres-js") },
  "drizzle on pg": { ...drizzle, ...pg, wrap: onDrizzle("node-postgres") },
  "kysely on pg": { ...kysely, ...pg },
  "kysely on pglite": { ...kysely, ...pglite },
  "prisma on pg": { ...prisma, ...pg },
  "prisma on pglite": { ...prisma, ...pglite },
};

const TRANSACTIONAL = { group: "g", transactional: true, upkeep: false, retry: { backoff: 0 }, onError() {} } as const;

onEach("an application", (test, { name, server }) => {
  const { connect, driver, wrap, adapt, begin, send } = STACKS[name];

  test("produces in its own transaction, and only there", async (fixture) => {
    await fill(fixture, 1);
    const db = await wrap(await connect());
    const producer = fixture.client.producer("t", V1);
    const produce = (payload, tx) => producer.produce(payload, { tx: adapt(tx) });
    await begin(db, (tx) => produce("kept", tx));

    let ended, racing;
    const undone = begin(db, async (tx) => {
      await produce("undone", ended = tx);
      racing = produce("racing", tx).catch(() => {});
      throw new Error("stop");
    });
    await assert.rejects(undone, /stop/);
    await racing;
    await assert.rejects(produce("late", ended));
    await rejectsWith(produce("pool", db), "INVALID_ARGUMENT", /whole database/);
    await rejectsWith(producer.produce("bare pool", { tx: db }), "INVALID_ARGUMENT");
    assert.deepEqual((await fixture.client.topics.read("t")).map(({ payload }) => payload), [0, "kept"]);
  });

  if (name === "prisma on pg") {
    test("refuses a transaction whose statements an extension sends in another", async (fixture) => {
      await fill(fixture, 1);
      const db = await wrap(await connect());
      const producer = fixture.client.producer("t", V1);
      const extended = (send) => db.$extends({ query: { $allOperations: ({ args, query }) => send(query(args)) } });
      const rollBack = (client) =>
        client.$transaction((tx) =>
          producer.produce(1, { tx: adapt(tx) }).then(() => Promise.reject(new Error("stop")))
        );
      const escaping = extended(async (query) => (await db.$transaction([db.$executeRaw`SELECT 1`, query]))[1]);
      await rejectsWith(rollBack(escaping), "INVALID_ARGUMENT", /extension/);
      await rejectsWith(fixture.newClient({}, adapt(escaping)).topics.alter("t", {}), "INVALID_ARGUMENT", /extension/);
      await assert.rejects(rollBack(extended((query) => query)), /stop/);
      await fixture.newClient({}, adapt(extended((query) => query))).topics.rename("t", "u");
      assert.equal((await fixture.client.topics.read("u")).length, 1);
    });
  }

  test("uses every part of the client", async ({ client }) => {
    await client.topics.register("a", { partitionSize: 4, retention: "1h" });
    await client.topics.register("values", { compacted: true });
    await client.topics.rename("a", "t");
    await client.producer("t", V1).produceBatch(range(9).map((payload) => ({ payload, idempotencyKey: `${payload}` })));
    const { failed } = await client.consumer("t", V1, { group: "g", retry: { attempts: 1 }, onError() {} })
      .drain(({ payload }) => assert.notEqual(payload, 0));
    assert.deepEqual([failed, await client.deadLetters.redrive("t", "g", { all: true })], [1, 1]);
    await client.groups.seek("t", "g", "earliest");
    assert.equal(await client.kv("values", V1).update("k", () => 7), 7);
    await client.schedules.register("s", { cron: "@hourly", topic: "t", type: V1, payload: 0 });
    await client.upkeep.runOnce();
    assert.deepEqual((await client.upkeep.workers()).filter(({ error }) => error !== null), []);
    assert.equal((await client.metrics.get()).topics.length, 2);
    assert.equal((await client.topics.health("t")).versions.length, 1);
    await client.topics.destroy("t", { force: true });
    await rejectsWith(client.producer("t", V1).produce(1), "TOPIC_NOT_FOUND");
  });

  if (server) {
    test("outlasts lost connections, is woken, and handles each message once", async (fixture) => {
      await fill(fixture, 0);
      await fixture.run("CREATE TABLE $.effect (id integer)");
      const proxy = await startProxy(serverUrl!);
      try {
        const pool = await connect(proxy.url);
        const client = fixture.newClient({}, adapt(await wrap(pool), { driver: driver(pool) }));
        const consuming = client.consumer("t", V1, { ...TRANSACTIONAL, pollInterval: "1h", concurrency: 1 })
          .consume(({ id }, { tx }) => send(tx.native, `INSERT INTO ${fixture.schema}.effect VALUES (${id})`));
        // More of them at BEGIN than the pool has connections.
        const markers = [/prisma/.test(name) ? "BEGIN" : "begin", "effect VALUES"].flatMap((each) => [each, each]);
        for (const [index, marker] of markers.entries()) {
          void proxy.loseReply(marker, "cut");
          await client.producer("t", V1).produce(index);
          await until(async () => (await fixture.rows("SELECT FROM $.effect")).length > index);
          assert.ok(proxy.sprung());
        }
        await client.close();
        await consuming;
        assert.deepEqual((await fixture.rows("SELECT id FROM $.effect ORDER BY 1")).map(({ id }) => id), [1, 2, 3, 4]);
      } finally {
        proxy.close();
      }
    });
  }

  test("keeps nothing from a handler that writes after its timeout", async (fixture) => {
    await fill(fixture, 1);
    await fixture.run("CREATE TABLE $.effect (attempt integer)");
    const [retried, written] = [gate(), gate()];
    const consumer = fixture.client.consumer("t", V1, {
      ...TRANSACTIONAL,
      timeout: 200,
      stopTimeout: 0,
      retry: { backoff: 0, attempts: 50 },
    });
    await consumer.drain(async ({ attempt }, { tx }) => {
      const write = async () => await send(tx.native, `INSERT INTO ${fixture.schema}.effect VALUES (${attempt})`);
      if (attempt === 1) return await retried.opened.then(write).finally(written.open);
      retried.open();
      await written.opened.then(write);
    });
    assert.deepEqual(await fixture.rows("SELECT attempt > 1 AS retry FROM $.effect"), [{ retry: true }]);
  });
}, allAdapters.filter(({ name }) => name in STACKS));

for (const { name } of allAdapters.filter(({ name }) => name.endsWith("on pglite"))) {
  it(`${name} runs on the harness, also without being told its driver`, async () => {
    const { wrap, adapt, begin, send } = STACKS[name];
    await using harness = await createHarness({ setup: "CREATE TABLE effect (id integer)" });
    const db = await wrap(harness.pglite);
    const client = createClient(adapt(db));
    await client.topics.register("t");
    await begin(db, (tx) => client.producer("t", V1).produce(1, { tx: adapt(tx), delay: "1h" }));
    await harness.expectProduced("t", { payload: 1 });
    await harness.clock.advance("1h");
    await harness.runUntilIdle(
      client.consumer("t", V1, TRANSACTIONAL),
      ({ id }, { tx }) => send(tx.native, `INSERT INTO effect VALUES (${id})`),
    );
    assert.deepEqual((await harness.pglite.query("TABLE effect")).rows, [{ id: 1 }]);
    await client.close();
  });
}
