import assert from "node:assert/strict";
import { type GroupLimits, registerTopicSql } from "pgtopic";
import { createRouter } from "pgtopic/hono";
import { onEach, range, rejectsWith, V1 } from "../support/fixture.ts";
import { runOnce } from "../support/upkeep.ts";

const DAY_MS = 86_400_000;

onEach("a restart is not a change", (test) => {
  test("so an operator's retention keeps the messages", async (fixture) => {
    const { client, newClient, database, schema } = fixture;
    await client.topics.register("t", { retention: "1s" });
    await client.producer("t", V1).produceBatch(range(100).map((payload) => ({ payload })));
    await newClient({ identity: "operator" }).topics.alter("t", { retention: "30d" });

    const restarted = newClient({ identity: "another process" });
    assert.equal(
      (await restarted.topics.register("t", { retention: 1000, dropUnsettled: false })).retention,
      30 * DAY_MS,
    );
    await database.query(registerTopicSql("t", { retention: "1s" }, { schema }));
    await rejectsWith(restarted.topics.register("t", { retention: "1s", compacted: true }), "TOPIC_CONFIG_MISMATCH");
    await fixture.advance(DAY_MS);
    await runOnce(fixture);
    assert.equal((await client.topics.read("t")).length, 100);
    const history = await client.topics.history("t");
    assert.deepEqual(history.map(({ change, declared }) => [change, declared]), [
      ["create", undefined],
      ["alter", { retention: 1000 }],
    ]);
  });

  test("but a changed declaration wins, and is recorded even if it only follows the operator", async ({ client }) => {
    const { register, alter, rename, history } = client.topics;
    await register("t");
    await alter("t", { retention: 5 });
    await rename("t", "u");
    assert.equal((await register("u")).retention, 5);
    await register("u", { retention: 5 });
    await alter("u", { retention: 6 });
    assert.equal((await register("u", { retention: 5 })).retention, 6);
    assert.equal((await register("u")).retention, null);
    assert.deepEqual((await history("u")).map(({ change, retention, declared }) => [change, retention, declared]), [
      ["create", null, undefined],
      ["alter", 5, { retention: null }],
      ["rename", 5, { retention: null }],
      ["register", 5, undefined],
      ["alter", 6, { retention: 5 }],
      ["register", null, undefined],
    ]);
  });

  test("and a changed declaration leaves the settings that it did not change", async ({ client }) => {
    const { register, alter, history, warnings } = client.topics;
    await register("t", { retention: 1000 });
    await alter("t", { retention: 9000, dropUnsettled: true });
    for (const _restart of range(2)) await register("t", { retention: 1000, deliveryLog: "all" });
    await register("t", { deliveryLog: "all" });
    assert.deepEqual((await history("t")).map((each) => [each.retention, each.deliveryLog, each.declared]), [
      [1000, "failures", undefined],
      [9000, "failures", { retention: 1000, dropUnsettled: false }],
      [9000, "all", { retention: 1000, dropUnsettled: false }],
      [null, "all", { dropUnsettled: false }],
    ]);
    assert.deepEqual(await warnings("t"), []);
  });

  test("so an operator's limits stay until the code changes its own", async ({ client, newClient }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch(range(50).map((payload) => ({ payload })));
    async function restart(limits?: GroupLimits) {
      const consumer = newClient().consumer("t", V1, { group: "g", limits });
      const { lease, messages } = await consumer.pull();
      await consumer.settle(lease!);
      const [group] = await client.groups.list("t");
      return [messages.length, group.limits, group.declaredLimits];
    }
    assert.deepEqual(await restart(), [50, {}, undefined]);
    await client.groups.limit("t", "g", { inFlight: 4 });
    assert.deepEqual(await restart(), [4, { inFlight: 4 }, {}]);
    assert.deepEqual(await restart({ inFlight: 10 }), [10, { inFlight: 10 }, undefined]);
    await client.groups.limit("t", "g", { inFlight: 2 });
    assert.deepEqual(await restart({ inFlight: 10 }), [2, { inFlight: 2 }, { inFlight: 10 }]);
    assert.deepEqual(await restart(), [2, { inFlight: 2 }, { inFlight: 10 }]);
    await client.groups.limit("t", "g", {});
    assert.deepEqual(await restart({ inFlight: 10 }), [50, {}, { inFlight: 10 }]);
    assert.deepEqual(await restart({ inFlight: 5 }), [5, { inFlight: 5 }, undefined]);
    assert.deepEqual(await restart({}), [50, {}, undefined]);
    await client.groups.limit("t", "g", { inFlight: 3 });
    assert.deepEqual(await restart({}), [3, { inFlight: 3 }, {}]);

    const rate = { max: 1000, per: 1000 };
    assert.deepEqual(await restart({ rate }), [3, { inFlight: 3, rate }, { rate }]);
    await client.groups.limit("t", "g", { inFlight: 3, tenant: { inFlight: 1 } });
    const declared = { rate, tenant: { rate } };
    assert.deepEqual(await restart(declared), [3, { inFlight: 3, tenant: { inFlight: 1, rate } }, declared]);
  });
});

onEach("a renamed topic's old name", (test) => {
  test("is refused by the library and by a script, unless they ask to reuse it", async ({ client, database, schema }) => {
    const { register, rename, destroy, list } = client.topics;
    await register("a");
    await rename("a", "b");
    await rename("b", "c");
    for (const name of ["a", "b"]) {
      const error = await rejectsWith(register(name), "TOPIC_NAME_TAKEN", /renamed to "c".*reuseName/);
      assert.equal(error.details?.renamedTo, "c");
      await assert.rejects(database.query(registerTopicSql(name, {}, { schema })), /renamed to "c"/);
    }
    await rejectsWith(register("a", {}, { reuseName: "yes" as never }), "INVALID_ARGUMENT");
    assert.equal((await list()).length, 1);

    await database.query(registerTopicSql("a", {}, { schema, reuseName: true }));
    assert.equal((await register("a")).id, 2);
    await destroy("a");
    await assert.rejects(database.query(`SELECT "${schema}".produce('a', 1, '1'::jsonb)`), { hint: /^Register it/ });
    await destroy("c");
    assert.equal((await register("b")).id, 3);
  });

  test("is refused over HTTP, where only a caller who may use every topic learns the new one", async ({ client }) => {
    await client.topics.register("old");
    await client.topics.rename("old", "secret");
    async function put(topics: string[] | undefined, body: object) {
      const router = createRouter({ client, auth: () => ({ scopes: ["admin"], topics }) });
      const headers = { "Content-Type": "application/json" };
      const response = await router.request("/topics/old", { method: "PUT", headers, body: JSON.stringify(body) });
      return `${response.status} ${await response.text()}`;
    }
    assert.match(await put(undefined, {}), /^409 .*TOPIC_NAME_TAKEN.*secret.*reuseName/);
    assert.match(await put(["old"], {}), /^409 (?!.*secret).*reuseName/);
    assert.match(await put(["old"], { reuseName: true, retention: "1s" }), /^200 .*"retention":1000/);
  });
});
