import assert from "node:assert/strict";
import { it } from "node:test";
import { integer, pgSchema } from "drizzle-orm/pg-core";
import { drizzle } from "drizzle-orm/pglite";
import { createClient } from "pgtopic";
import { drizzleAdapter } from "pgtopic/drizzle";
import { breakpoint } from "../support/breakpoint.ts";
import { allAdapters, backends, sharedPglite } from "../support/databases.ts";
import { withEffects } from "../support/effects.ts";
import { fill, gate, onEach, onServer, openFixture, range, until, V1 } from "../support/fixture.ts";

const options = { group: "g", transactional: true, retry: { attempts: 2, backoff: 0 } } as const;

onEach("a transactional handler", (test) => {
  test("keeps its writes and its produces only if it ends well", async (fixture) => {
    const { write, effects, dead } = await withEffects(fixture, 30);
    await fixture.client.topics.register("out");
    const out = fixture.client.producer("out", V1);
    await fixture.client.consumer("t", V1, options).drain(async ({ id, attempt }, { tx }) => {
      await write(tx, id);
      await out.produce(id, { tx });
      if (id === 12) await tx.query("SELECT 1 / 0");
      if (id === 13) await tx.query("SELECT 1 / 0").catch(() => "swallowed");
      if (id % 5 === 0 && attempt === 1) throw new Error("once");
    });
    const expected = range(30, 1).filter((id) => id !== 12 && id !== 13);
    assert.deepEqual([await effects(), await dead()], [expected, [12, 13]]);
    assert.equal((await fixture.client.topics.read("out")).length, expected.length);
  });

  test("that leaves a failing statement behind loses only its own writes", async (fixture) => {
    const { write, effects, dead } = await withEffects(fixture, 20);
    await fixture.client.consumer("t", V1, { ...options, concurrency: 1 }).drain(async ({ id }, { tx }) => {
      await write(tx, id);
      if (id % 6 === 0) tx.query("SELECT 1 / 0").catch(() => "never awaited");
    });
    assert.deepEqual([await effects(), await dead()], [range(20, 1).filter((id) => id % 6 !== 0), [6, 12, 18]]);
  });

  test("that times out is rolled back, and cannot write afterwards", async (fixture) => {
    const { write, effects, dead } = await withEffects(fixture, 1);
    const [late, tried] = [gate(), gate()];
    let lateError;
    const consumer = fixture.client.consumer("t", V1, {
      ...options,
      timeout: 200,
      stopTimeout: 0,
      retry: { attempts: 1 },
    });
    await consumer.drain(async (_message, { tx }) => {
      await write(tx, 1).catch(() => "on a busy machine, even this is late");
      await late.opened;
      await write(tx, 2).catch((error) => lateError = error).finally(tried.open);
    });
    late.open();
    await tried.opened;
    assert.ok(lateError);
    assert.deepEqual([await effects(), await dead()], [[], [1]]);
  });
}, allAdapters);

onEach("a transaction of several messages", (test) => {
  test("holds at most 64", async (fixture) => {
    await fill(fixture, 150);
    const sizes: number[] = [];
    await fixture.client.consumer("t", V1, options).drain({ batch: (messages) => void sizes.push(messages.length) });
    assert.deepEqual(sizes.sort(), [22, 64, 64]);
  });

  test("that cannot commit is split, until only the message at fault fails", async (fixture) => {
    const { write, effects, dead } = await withEffects(fixture, 20);
    await fixture.client.consumer("t", V1, { ...options, concurrency: 1 })
      .drain(({ id }, { tx }) => write(tx, id === 7 ? 6 : id));
    assert.deepEqual([await effects(), await dead()], [range(20, 1).filter((id) => id !== 7), [7]]);
  });

  test("in a batch, leaves no write of a failed message or of those behind it", async (fixture) => {
    const { write, effects, dead } = await withEffects(fixture, 0);
    await fixture.client.producer("t", V1).produceBatch([..."abab"].map((key) => ({ key, payload: 0 })));
    const batches: number[][] = [];
    await fixture.client.consumer("t", V1, options).drain({
      async batch(messages, { tx, fail }) {
        batches.push(messages.map(({ id }) => id));
        for (const message of messages) {
          await write(tx, message.id);
          if (message.id === 1) fail(message, new Error("no"));
        }
      },
    });
    assert.deepEqual(batches, [[1, 2, 3, 4], [2, 4], [1, 3], [3]]);
    assert.deepEqual([await effects(), await dead()], [[2, 3, 4], [1]]);
  });

  test("is not repeated when its process dies between the commit and the settling", async (fixture) => {
    const { write, effects } = await withEffects(fixture, 1);
    const dying = fixture.newClient(
      {},
      fixture.database,
      breakpoint("settle", () => Promise.reject(new Error("died"))),
    );
    await assert.rejects(dying.consumer("t", V1, options).drain(({ id }, { tx }) => write(tx, id)), /died/);
    await fixture.advance(31_000);
    await fixture.client.consumer("t", V1, options).drain(() => assert.fail("delivered again"));
    assert.deepEqual(await effects(), [1]);
    assert.deepEqual((await fixture.client.groups.list("t")).map((g) => [g.committed, g.dead]), [[1, 0]]);
  });
});

onEach("on one connection", (test) => {
  test("a handler that queries outside its transaction is told so", async (fixture) => {
    await fill(fixture, 1);
    await fixture.client.consumer("t", V1, { ...options, timeout: 100, retry: { attempts: 1 } })
      .drain(() => fixture.database.query("SELECT 1"));
    assert.match((await fixture.client.deadLetters.list("t", "g"))[0].error, /outside context\.tx/);
  });
}, backends.filter(({ server }) => !server));

onServer("an open transactional handler", (test) => {
  for (const voided of [false, true]) {
    test(voided ? "is rolled back by a seek" : "keeps its lease, however long ago that expired", async (fixture) => {
      const { write, effects } = await withEffects(fixture, 1);
      const [started, finish] = [gate(), gate()];
      const consumer = fixture.client.consumer("t", V1, options);
      const draining = consumer.drain(async ({ id }, { tx }) => {
        await write(tx, id);
        started.open();
        await finish.opened;
      });
      await started.opened;
      if (voided) await fixture.client.groups.seek("t", "g", "latest");
      await fixture.advance(3_600_000);
      assert.equal((await consumer.pull()).lease, null);
      finish.open();
      assert.equal((await draining).handled, voided ? 0 : 1);
      assert.deepEqual(await effects(), voided ? [] : [1]);
      assert.deepEqual(await fixture.rows("SELECT * FROM $.lease_1"), []);
    });
  }

  test("that deadlocks with another runs again, without using an attempt", async (fixture) => {
    await fill(fixture, 2);
    await fixture.run("CREATE TABLE $.account AS SELECT generate_series(1, 2) AS id, 0 AS hits");
    let [locked, runs] = [0, 0];
    const result = await fixture.client.consumer("t", V1, { ...options, retry: { attempts: 1 } }).drain(
      async ({ id }, { tx }) => {
        runs++;
        for (const account of [id, 3 - id]) {
          await tx.query(`UPDATE ${fixture.schema}.account SET hits = hits + 1 WHERE id = ${account}`);
          locked++;
          await until(() => locked >= 2);
        }
      },
    );
    assert.deepEqual([result.handled, result.failed, runs], [2, 0, 3]);
    assert.deepEqual(await fixture.rows("SELECT hits FROM $.account"), [{ hits: 2 }, { hits: 2 }]);
  });
});

it("Drizzle works in both directions", async () => {
  const db = drizzle(await sharedPglite());
  const fixture = await openFixture(drizzleAdapter(db));
  await withEffects(fixture, 0);
  const effect = pgSchema(fixture.schema).table("effect", { id: integer() });
  const client = createClient(drizzleAdapter(db), { schema: fixture.schema });
  for (const id of [1, 2]) {
    await db.transaction(async (tx) => {
      await tx.insert(effect).values({ id });
      await client.producer("t", V1).produce(id, { tx: drizzleAdapter(tx) });
      if (id === 1) tx.rollback();
    }).catch((error) => assert.match(error.message, /Rollback/));
  }
  await client.consumer("t", V1, options).drain(({ payload }, { tx }) =>
    tx.native.insert(effect).values({ id: -payload! })
  );
  assert.deepEqual(await db.select().from(effect), [{ id: 2 }, { id: -2 }]);
});
