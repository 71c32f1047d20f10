/** Races of results and cancels, and what they cost. */
import assert from "node:assert/strict";
import { createApiRouter } from "pgtopic/hono";
import { createRemoteClient } from "pgtopic/remote";
import { fill, gate, onEach, onServer, range, rejectsWith, until, V1 } from "../support/fixture.ts";

onServer("jobs", (test) => {
  for (const isolation of ["read committed", "repeatable read"]) {
    test(`a cancel rolls back a transactional handler that ignores its signal, under ${isolation}`, async (fixture) => {
      const { client, database, schema, rows, run } = fixture;
      await fill(fixture, 3);
      await run("CREATE TABLE $.effect (id bigint)");
      const transaction: typeof database.transaction = (work, ...rest) =>
        database.transaction(async (tx) => {
          await tx.query(`SET TRANSACTION ISOLATION LEVEL ${isolation}`);
          return await work(tx);
        }, ...rest);
      const worker = fixture.newClient({ notify: false }, { ...database, transaction });
      const options = { group: "g", transactional: true, results: true, concurrency: 1 } as const;
      await worker.consumer("t", V1, options).drain(async ({ id }, { tx }) => {
        await tx.query(`INSERT INTO ${schema}.effect VALUES (${id})`);
        if (id === 2) assert.equal(await client.groups.cancel("t", "g", { id }), 1);
        return id;
      });
      assert.deepEqual(await rows("SELECT id FROM $.effect ORDER BY id"), [{ id: 1 }, { id: 3 }]);
      assert.deepEqual(await Promise.all([1, 2, 3].map((id) => client.groups.waitFor("t", "g", id))), [
        { state: "done", result: 1 },
        { state: "cancelled" },
        { state: "done", result: 3 },
      ]);
    });
  }

  test("a group notifies only while it is awaited, and its waiters share statements", async (fixture) => {
    const { client, database, schema, rows, run } = fixture;
    await fill(fixture, 1001);
    const heard: string[] = [];
    const channel = `pgtopic_${schema}`;
    const unlisten = await database.listen!(channel, (payload) => heard.push(payload), () => {});
    const consumer = client.consumer("t", V1, { group: "g" });
    await consumer.drain(() => {}, { max: 1 });
    await run(`NOTIFY ${channel}, 'mark'`);
    await until(() => heard.length > 0);
    assert.deepEqual([heard, await rows("TABLE $.outcome_1"), await rows("TABLE $.passed_1")], [["mark"], [], []]);

    let statements = 0;
    const query = (...args: Parameters<typeof database.query>) => (statements++, database.query(...args));
    const waiter = fixture.newClient({}, { ...database, query } as typeof database);
    const startedAt = performance.now();
    const waits = Promise.all(range(1000, 2).map((id) => waiter.groups.waitFor("t", "g", id)));
    await until(async () => (await rows("SELECT awaited_until FROM $.cursor_1"))[0].awaited_until);
    await consumer.drain(() => {});
    assert.deepEqual(new Set((await waits).map(({ state }) => state)), new Set(["done"]));
    assert.ok(statements < 30 + (performance.now() - startedAt) / 100, `${statements} statements`);
    await until(() => heard.includes("1 settled 1"));
    await unlisten();
  });
});

onServer("erasing a job", (test) => {
  for (const transactional of [false, true]) {
    test(`removes results and progress, which a running handler cannot write back (tx: ${transactional})`, async (fixture) => {
      const { client, rows } = fixture;
      await client.topics.register("t");
      await client.producer("t", V1).produceBatch([..."aab"].map((key) => ({ payload: 0, key })));
      const consumer = client.consumer("t", V1, {
        group: "g",
        transactional,
        results: true,
        batchSize: 1,
        concurrency: 1,
      });
      await consumer.drain(async ({ id }, { progress }) => {
        progress("before");
        if (id !== 2) return id;
        await until(async () => (await client.groups.waitFor("t", "g", 2, { timeout: 0 })).progress);
        assert.equal(await client.topics.erase("t", { key: "a" }), 2);
        progress("after");
        return id;
      });
      assert.deepEqual(await rows("SELECT DISTINCT message_id FROM $.outcome_1"), [{ message_id: 3 }]);
      await rejectsWith(client.groups.waitFor("t", "g", 2), "MESSAGE_NOT_FOUND");
    });
  }
});

onEach("jobs over HTTP", (test) => {
  test("a tenant waits only for its own messages, and cannot cancel", async ({ client }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch(
      ["a", "b", undefined, "a", "a"].map((tenant) => ({ payload: 0, tenant })),
    );
    const router = createApiRouter({
      client,
      auth: {
        tokens: [{ token: "a", scopes: ["read", "admin"], tenants: ["a"] }, {
          token: "all",
          scopes: ["consume", "admin"],
        }],
      },
    });
    const [tenant, worker] = ["a", "all"].map((token) =>
      createRemoteClient({ url: "http://router", token, fetch: router.request })
    );
    const started = gate();
    const drained = worker.consumer("t", V1, {
      group: "g",
      results: true,
      retry: { attempts: 1 },
      pollInterval: 50,
      onError() {},
    })
      .drain(async ({ id }, { progress, signal }) => {
        if (id === 4) throw new Error("Secret");
        if (id !== 5) return id;
        progress("half");
        started.open();
        await until(() => signal.aborted);
      });
    await started.opened;
    await until(async () => (await tenant.groups.waitFor("t", "g", 5, { timeout: 0 })).progress);
    await rejectsWith(tenant.groups.cancel("t", "g", { id: 5 }), "FORBIDDEN");
    assert.equal(await worker.groups.cancel("t", "g", { id: 5 }), 1);
    await drained;
    assert.deepEqual(await Promise.all([1, 4, 5].map((id) => tenant.groups.waitFor("t", "g", id))), [
      { state: "done", result: 1 },
      { state: "dead" },
      { state: "cancelled", progress: "half" },
    ]);
    for (const id of [2, 3, 9]) await rejectsWith(tenant.groups.waitFor("t", "g", id), "MESSAGE_NOT_FOUND");
  });
});
