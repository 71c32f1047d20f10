import assert from "node:assert/strict";
import { type Database, defineTopic, PermanentError } from "pgtopic";
import { createApiRouter } from "pgtopic/hono";
import { createRemoteClient } from "pgtopic/remote";
import { breakpoint } from "../support/breakpoint.ts";
import { type Fixture, gate, onEach, onServer, range, rejectsWith, until, V1 } from "../support/fixture.ts";
import { findTraces } from "../support/traces.ts";
import { openTransaction, repeatableRead } from "../support/transactions.ts";
import { DAY, HOUR, ids, runOnce } from "../support/upkeep.ts";

const SECRET = "s3cret";
const key = `${SECRET}-key`;
const tenant = `${SECRET}-tenant`;
const secret = { payload: SECRET, key, tenant, routingKey: SECRET, headers: { note: SECRET } };

/** The tables that have the secret. */
async function traces({ database, schema }: Fixture) {
  const found = await findTraces(async (sql, params) => (await database.query(sql, params)).rows, schema, SECRET);
  return found.map(({ table }) => table);
}

async function stored({ client }: Fixture, messages: { payload: unknown }[], settings = {}) {
  await client.topics.register("t", settings);
  await client.producer("t", V1).produceBatch(messages);
}

async function drained({ client }: Fixture, options = {}) {
  const payloads: unknown[] = [];
  await client.consumer("t", V1, { group: "g", ...options }).drain(({ payload }) => void payloads.push(payload));
  return payloads;
}

function failOnSecret({ payload }: { payload: unknown }) {
  if (payload === SECRET) throw new Error(`Could not handle ${payload}`);
}

onEach("erase", (test) => {
  test("leaves nothing of a key, a tenant or some ids in any table, and no group stalls", async (fixture) => {
    const { client } = fixture;
    for (const target of [{ key }, { tenant }, { ids: [5, 1, 3, 3, 6, 99] }]) {
      const later = { ...secret, delay: "1h", replace: true, idempotencyKey: SECRET };
      const other = { payload: "other", key: "k", tenant: "a" };
      await stored(fixture, [secret, other, secret, other, later, secret], { deliveryLog: "all", partitionSize: 2 });
      const groups = {
        retrying: { retry: { backoff: "1h" } },
        holding: { retry: { attempts: 1 }, onDead: "hold" },
        fair: { retry: { backoff: "1h" }, limits: { tenant: { inFlight: 5 } } },
      } as const;
      for (const [group, options] of Object.entries(groups)) {
        await client.consumer("t", V1, { group, ...options }).drain(failOnSecret);
      }
      const puller = client.consumer("t", V1, { group: "leasing" });
      const { lease, messages } = await puller.pull();
      assert.equal((await traces(fixture)).length, 6);

      assert.equal(await client.topics.erase("t", target, { dryRun: true }), 4);
      assert.equal((await traces(fixture)).length, 6);
      assert.equal(await client.topics.erase("t", target), 4);
      await puller.settle(lease!, { done: [2, 4], failed: [1, 3].map((id) => ({ id, error: SECRET })) });
      assert.equal(messages.length, 5);
      // A tenant is forgotten by itself once it has been idle.
      assert.deepEqual((await traces(fixture)).map((name) => name.split("_")[0]), "tenant" in target ? [] : ["tenant"]);
      assert.equal(await client.topics.erase("t", target), 0);

      await client.producer("t", V1).produce("again", { key, tenant });
      for (const [group, options] of Object.entries({ ...groups, leasing: {} })) {
        assert.deepEqual(await drained(fixture, { group, ...options }), ["again"]);
      }
      for (const { lag, retrying, delayed, dead, committed } of await client.groups.list("t")) {
        assert.deepEqual([lag, retrying, delayed, dead, committed], [0, 0, 0, 0, 7]);
      }
      assert.deepEqual(await drained(fixture, { group: "late" }), ["other", "other", "again"]);
      await client.topics.destroy("t", { force: true });
    }
  });

  test("by id lets the rest of the key go on, behind a dead letter, a retry or a lease", async (fixture) => {
    const { client } = fixture;
    await stored(fixture, [{ payload: SECRET, key: "k" }, { payload: "next", key: "k" }]);
    const groups = { held: { retry: { attempts: 1 }, onDead: "hold" }, retry: { retry: { backoff: "1h" } } } as const;
    for (const [group, options] of Object.entries(groups)) {
      await client.consumer("t", V1, { group, ...options }).drain(failOnSecret);
    }
    const [one, both] = ["one", "both"].map((group) => client.consumer("t", V1, { group }));
    await one.pull({ max: 1 });
    assert.deepEqual((await one.pull()).messages, []);
    await both.pull();

    assert.equal(await client.topics.erase("t", { ids: [1] }), 1);
    for (const [group, options] of Object.entries({ ...groups, one: {} })) {
      assert.deepEqual(await drained(fixture, { group, ...options }), ["next"]);
    }
    // This lease still has a message of the key.
    await client.producer("t", V1).produce("last", { key: "k" });
    assert.deepEqual((await both.pull()).messages, []);
  });

  test("keeps a running handler from writing its error back, and leaves its lease's others alone", async (fixture) => {
    await stored(fixture, [secret, { payload: "other", key: "k" }]);
    const erased = gate();
    const seen: unknown[] = [];
    const draining = fixture.client.consumer("t", V1, { group: "g", concurrency: 2 }).drain(async (message) => {
      seen.push(message.payload);
      await erased.opened;
      failOnSecret(message);
    });
    await until(() => seen.length === 2);
    assert.equal(await fixture.client.topics.erase("t", { key }), 1);
    assert.deepEqual(await traces(fixture), []);
    erased.open();
    await draining;
    assert.deepEqual([await traces(fixture), await drained(fixture), seen], [[], [], [SECRET, "other"]]);
  });

  test("removes results, progress and discarded errors, and what was left of a message deleted by hand", async (fixture) => {
    const { client } = fixture;
    await stored(fixture, [secret, secret, secret]);
    await client.consumer("t", V1, { group: "g", results: true }).drain(({ id }, { progress }) => {
      progress(SECRET);
      return id === 1 ? SECRET : Promise.reject(new PermanentError(SECRET));
    });
    await client.deadLetters.discard("t", "g", { ids: [2] });
    await fixture.run("DELETE FROM $.message_log_1 WHERE id = 3");
    await fixture.run("DELETE FROM $.delivery_log_1");
    assert.deepEqual(await traces(fixture), ["delivery_1", "message_log_1", "outcome_1"]);
    assert.deepEqual([await client.topics.erase("t", { key }), await traces(fixture)], [2, []]);
  });

  test("with indexKeys ends a history at the first batch, unless another tenant has part of it", async (fixture) => {
    const { client, database, newClient } = fixture;
    const topic = client.topic(defineTopic("t", { types: [V1], indexKeys: true }));
    const loaded = async (of: string) => (await topic.load(of)).messages.map(({ payload }) => payload);
    const shared = [{ payload: SECRET, tenant }, { payload: "other", tenant: "a" }, { payload: SECRET, tenant }];
    await stored(fixture, shared.map((message) => ({ ...message, key: "shared" })), { indexKeys: true });
    for (const target of [{ key }, { tenant }]) {
      await client.producer("t", V1).produceBatch(range(1200).map(() => secret));
      const stop = breakpoint("erase", (hit) => assert.notEqual(hit, 2));
      await assert.rejects(newClient({}, database, stop).topics.erase("t", target));
      assert.deepEqual(await topic.load(key), { messages: [], lastId: null });
      await topic.append(key, [{ type: V1, payload: "anew", tenant }], { expect: null });
      assert.deepEqual(await loaded(key), ["anew"]);
      await client.topics.erase("t", target);
    }
    assert.deepEqual([await traces(fixture), await loaded("shared")], [[], ["other"]]);
    await topic.append("shared", [{ type: V1, payload: "next" }], { expect: 2 });
  });

  test("of urgent, low and expiring messages leaves each lane and each tenant going", async (fixture) => {
    const { client } = fixture;
    const kinds = [{ priority: "high" }, { priority: "low" }, { expiresIn: "1h" }];
    const some = (payload: string) => kinds.map((kind) => ({ payload, tenant: "a", ...kind }));
    await stored(fixture, some(SECRET));
    const groups = { plain: {}, fair: { limits: { tenant: { inFlight: 1 } } } };
    for (const [group, options] of Object.entries(groups)) {
      await client.consumer("t", V1, { group, retry: { backoff: "1m" }, ...options }).drain(failOnSecret);
    }
    await client.producer("t", V1).produceBatch([...some(SECRET), ...some("other").slice(1)]);
    // This leaves them all in the tenant's queue.
    const fair = client.consumer("t", V1, { group: "fair", ...groups.fair });
    await fair.settle((await fair.pull({ max: 1 })).lease!, {});

    assert.deepEqual([await client.topics.erase("t", { ids: range(6, 1) }), await traces(fixture)], [6, []]);
    await fixture.advance(HOUR / 2);
    for (const [group, options] of Object.entries({ ...groups, late: {} })) {
      assert.deepEqual(await drained(fixture, { group, ...options }), ["other", "other"]);
    }
    assert.deepEqual(
      (await client.groups.list("t")).map(({ lag, committed }) => [lag, committed]),
      Array(3).fill([0, 8]),
    );
  });

  test("on a compacted topic takes every value of a key, and brings no older one back", async (fixture) => {
    const { client } = fixture;
    const values = [secret, { payload: "old", key: "a" }, secret, { payload: "new", key: "a" }];
    await stored(fixture, [...values, { payload: 1, key: "b" }, { payload: 2, key: "b" }], { compacted: true });
    const kv = client.kv("t", V1);
    assert.equal(await client.topics.erase("t", { key }, { dryRun: true }), 2);
    assert.equal(await client.topics.erase("t", { key }), 2);
    assert.equal(await client.topics.erase("t", { ids: [4, 5] }), 2);
    assert.deepEqual([await traces(fixture), await kv.get("a"), await kv.get("b")], [[], undefined, 2]);
    await kv.set("a", "newest");
    assert.deepEqual(await drained(fixture), [2, "newest"]);
  });

  test("takes the schedules that would produce it again, and errors that have outlived it", async (fixture) => {
    const { client } = fixture;
    await stored(fixture, [secret], { retention: "1d" });
    await fixture.advance(DAY - HOUR);
    await client.consumer("t", V1, { group: "g" }).drain(() => Promise.reject(new PermanentError(SECRET)));
    await client.deadLetters.discard("t", "g", { ids: [1] });
    await fixture.advance(2 * HOUR);
    await runOnce(fixture);
    const schedule = { cron: "@yearly", topic: "t", type: V1, payload: 0 };
    await client.schedules.register("digest", { ...schedule, ...secret, headers: { nul: "\0" } });
    await client.schedules.register("other", { ...schedule, key: "k", headers: { key: "j" } });
    assert.deepEqual(await traces(fixture), ["cron_job", "delivery_log_1"]);

    for (const target of [{ key }, { key: "j" }]) assert.equal(await client.topics.erase("t", target), 0);
    assert.deepEqual([await traces(fixture), (await client.schedules.list()).map(({ name }) => name)], [[], ["other"]]);
  });

  test("goes in batches, records what each has done, and can be repeated after an interruption", async (fixture) => {
    const { client, database, newClient } = fixture;
    await stored(fixture, range(2500).map((n) => n % 10 === 0 ? { payload: n } : { payload: n, key }));
    await fixture.run("SELECT setval('$.message_id_1', 120000)");
    await client.producer("t", V1).produce(0, { key });
    const stop = breakpoint("erase", (hit) => assert.notEqual(hit, 2));
    await assert.rejects(newClient({ identity: "app" }, database, stop).topics.erase("t", { key }));
    assert.equal(await client.topics.erase("t", { key }, { dryRun: true }), 1251);
    assert.equal(await client.topics.erase("t", { key }, { requestedBy: "dana" }), 1251);
    assert.equal(await newClient({ identity: "app" }).topics.erase("t", { key }, { requestedBy: key }), 0);
    assert.equal(await client.topics.erase("t", { ids: range(1500, 1) }, { requestedBy: "eli" }), 150);

    const history = (await client.topics.history("t")).slice(1).map((
      each,
    ) => [each.change, each.declaredBy, each.erased]);
    assert.deepEqual(history, [["erase", "app", 1000], ["erase", "dana", 1251], ["erase", "app", 0], [
      "erase",
      "eli",
      150,
    ]]);
    assert.deepEqual([await traces(fixture), (await drained(fixture)).length], [[], 100]);
  });

  test("refuses a target that is not exactly one thing", async (fixture) => {
    const { topics } = fixture.client;
    await stored(fixture, [secret, { payload: 1, key: "" }]);
    const bad = [undefined, {}, { key: undefined }, { key: null }, { key, tenant }, { tenant: "" }, { ids: [0] }, {
      id: 1,
    }, key];
    for (const target of bad) await rejectsWith(topics.erase("t", target as never), "INVALID_ARGUMENT");
    await rejectsWith(topics.erase("t", { key }, { dryrun: true } as never), "INVALID_ARGUMENT", /dryRun/);
    await rejectsWith(topics.erase("none", { key }), "TOPIC_NOT_FOUND");
    assert.deepEqual([await topics.erase("t", { ids: [] }), await topics.erase("t", { key: "" })], [0, 1]);
    assert.deepEqual(await ids(fixture), [1]);
  });

  test("from a remote client records the grant's id, and no stream is sent it from a cached page", async (fixture) => {
    const { client } = fixture;
    await stored(fixture, [{ payload: "first" }]);
    const router = createApiRouter({ client, auth: () => ({ scopes: ["read", "admin"], id: "dana" }) });
    const { topics, close } = createRemoteClient({ url: "http://router", fetch: router.request });
    try {
      const tails = [await topics.tail("t"), await topics.tail("t")];
      for (const message of [{ payload: "second" }, secret]) {
        const next = Promise.all(tails.map((tail) => tail.next()));
        await client.producer("t", V1).produceBatch([message]);
        await next;
      }
      for (const options of [true, { dryRun: null }]) {
        await rejectsWith(topics.erase("t", { key }, options as never), "INVALID_ARGUMENT");
      }
      assert.deepEqual([await topics.erase("t", { key }, { dryRun: true }), await topics.erase("t", { key })], [1, 1]);
      assert.equal((await client.topics.history("t")).at(-1)!.declaredBy, "dana");

      const late = await topics.tail("t", { from: { id: 3 } });
      await client.producer("t", V1).produce("last");
      assert.equal((await late.next()).value.payload, "last");
    } finally {
      await close();
    }
  });
});

onServer("erase beside traffic", (test) => {
  test("races handlers that fail with the text, and no table has it afterwards", async (fixture) => {
    const { client, newClient } = fixture;
    await client.topics.register("t", { deliveryLog: "all" });
    const retry = { attempts: 1000, backoff: 1, maxBackoff: 1 };
    const stop = new AbortController();
    const handled = new Set<string>();
    let failures = 0;
    const consuming = [
      { on: client, retry },
      { on: newClient({}, repeatableRead()), retry, ordering: "none" as const },
      { on: client, retry, transactional: true },
      { on: client, retry: { attempts: 2, backoff: 1 }, limits: { tenant: { inFlight: 2 } } },
    ].map(({ on, ...options }, n) =>
      on.consumer("t", V1, { group: `g${n}`, ...options }).consume((message) => {
        if (message.payload === SECRET) failures++;
        failOnSecret(message);
        handled.add(`${n} ${message.id}`);
      }, { signal: stop.signal })
    );
    try {
      for (const round of range(6)) {
        const before = failures;
        await client.producer("t", V1).produceBatch(range(10).map((n) => n % 2 ? secret : { payload: n, key: "k" }));
        await until(() => failures > before + round * 2);
        assert.equal(await client.topics.erase("t", { tenant }), 5);
        assert.deepEqual(await traces(fixture), []);
      }
      await until(() => handled.size === 4 * 30);
    } finally {
      stop.abort();
      await Promise.all(consuming);
    }
    assert.deepEqual(await traces(fixture), []);
  });

  test("aborts a running handler, and starts no other of its lease that was erased", async (fixture) => {
    await stored(fixture, [secret, secret, { payload: "other", key: "k" }]);
    const events: unknown[] = [];
    await fixture.client.consumer("t", V1, { group: "g", concurrency: 1 }).drain(async ({ id }, { signal }) => {
      events.push(id);
      if (id !== 1) return;
      await fixture.client.topics.erase("t", { key });
      await until(() => signal.aborted);
      events.push("aborted");
    });
    assert.deepEqual(events, [1, "aborted", 3]);
  });

  test("rolls back what a transactional handler wrote for it, and commits the others once", async (fixture) => {
    const { client, schema, rows, run } = fixture;
    await stored(fixture, [{ payload: "before" }, secret, { payload: "after" }]);
    await run("CREATE TABLE $.projection (payload text)");
    await client.consumer("t", V1, { group: "g", transactional: true }).drain({
      async batch(messages, { tx }) {
        for (const { payload } of messages) {
          await tx.query(`INSERT INTO ${schema}.projection VALUES ($1)`, [`${payload}`]);
        }
        await client.topics.erase("t", { key });
      },
    });
    assert.deepEqual(await rows("TABLE $.projection ORDER BY 1"), [{ payload: "after" }, { payload: "before" }]);
  });

  test("fails a claim whose snapshot still has the message", async (fixture) => {
    const { client, schema } = fixture;
    await client.topics.register("t");
    await client.consumer("t", V1, { group: "g" }).pull();
    await client.producer("t", V1).produceBatch([secret]);
    const request = {
      room: 1,
      own_leases: [],
      lease_ms: 9999,
      ordered: true,
      holds_keys: false,
      max_attempts: 1,
      backoff_ms: 0,
      max_backoff_ms: 0,
    };
    await assert.rejects(
      repeatableRead().transaction(async (tx) => {
        await tx.query("SELECT 1");
        await client.topics.erase("t", { key });
        await tx.query(
          `SELECT ${schema}.claim_1('g', declaration, '${JSON.stringify(request)}') FROM ${schema}.cursor_1`,
        );
      }),
      { code: "40001" },
    );
    assert.deepEqual(await traces(fixture), []);
  });

  test("by id leaves the value that a transaction sets meanwhile", async (fixture) => {
    const { client, database, rows } = fixture;
    await stored(fixture, [{ payload: SECRET, key: "k" }], { compacted: true });
    const open = await openTransaction(database);
    await client.producer("t", V1).produce("new", { key: "k", tx: open.tx });
    const erasing = client.topics.erase("t", { ids: [1] });
    await until(async () =>
      (await rows(`SELECT FROM pg_stat_activity WHERE ${open.pid} = ANY (pg_blocking_pids(pid))`)).length
    );
    await open.commit();
    assert.deepEqual([await erasing, await client.kv("t", V1).get("k")], [1, "new"]);
  });

  test("waits for a transaction that has the key, and holds no group up meanwhile", async (fixture) => {
    const { client, database, newClient } = fixture;
    await stored(fixture, [secret, { payload: "other", key: "k" }], { compacted: true });
    const open = await openTransaction(database);
    await client.producer("t", V1).produce(SECRET, { key, tx: open.tx });
    let tries = 0;
    const counting: Database = { ...database, transaction: (...given) => (tries++, database.transaction(...given)) };
    const erasing = newClient({}, counting).topics.erase("t", { key });
    await until(() => tries > 3);
    assert.deepEqual(await drained(fixture), [SECRET, "other"]);
    await open.commit();
    assert.deepEqual([await erasing, await traces(fixture)], [2, []]);
  });
});
