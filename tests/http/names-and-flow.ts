/** The part of the HTTP suite for names, tenants, cancels and limits. */
import assert from "node:assert/strict";
import { defineMessage } from "pgtopic";
import { ids, message } from "./caller.ts";
import type { Given } from "./suite.ts";

type Test = (title: string, body: (given: Given) => Promise<void>, settings?: object) => void;

const [Placed, Paid] = [{ name: "Placed", version: 1 }, { name: "Paid", version: 1 }];

export function namesAndFlow(test: Test, lean?: boolean) {
  test("stores, filters and pulls by name, and replays what was skipped", async ({ ok, fails, stream, topic }) => {
    const batch = [message(1, Placed), message(2, { ...Paid, tenant: "acme" }), message(3), message(4, Placed)];
    await fails("400 INVALID_ARGUMENT", /^messages\[4\]: .*name must/, `POST ${topic}/messages`, [
      ...batch,
      message(5, { name: "" }),
    ]);
    await ok(`POST ${topic}/messages`, batch);
    for (const [query, found] of Object.entries({ "name=Placed": [1, 4], "name=": [3], "tenant=acme": [2] })) {
      assert.deepEqual(ids(await ok(`GET ${topic}/messages?${query}`)), found);
      const events = await stream(`${topic}/stream?from=earliest&${query}`);
      assert.deepEqual(ids(await events.take(found.length)), found);
      await events.close();
    }

    async function drain(group: string, body: object) {
      const { lease, messages } = await ok(`POST ${topic}/groups/${group}/pull`, body);
      if (lease) await ok(`POST ${topic}/groups/${group}/settle`, { lease, done: ids(messages) });
      return messages.map(({ id, name }) => [id, name]);
    }
    assert.deepEqual(await drain("old", { versions: [1], types: null }), [[3, null]]);
    assert.deepEqual(await drain("old", { types: [{ name: null, version: 1 }] }), []);
    assert.equal((await drain("audit", { types: "any" })).length, 4);
    assert.deepEqual(await drain("late", { types: [Paid, Paid] }), [[2, "Paid"]]);
    assert.deepEqual(await drain("late", { types: [Paid, Placed] }), []);
    const [{ groups }] = await ok(`GET ${topic}/inspect?id=1`);
    assert.deepEqual(groups.map(({ state }) => state), ["passed", "skipped", "skipped"]);
    await fails("400 INVALID_ARGUMENT", /which messages/, `GET ${topic}/inspect`);
    assert.equal(await ok(`POST ${topic}/groups/late/replay-skipped`, { dryRun: true }), 2);
    assert.equal(await ok(`POST ${topic}/groups/late/replay-skipped`), 2);
    assert.deepEqual(await drain("late", { types: [Paid, Placed] }), [[1, "Placed"], [4, "Placed"]]);

    const types = (await ok(`GET ${topic}/groups`)).map((group) => group.types);
    assert.deepEqual(types, ["any", [Paid, Placed], [{ name: null, version: 1 }]]);
    assert.deepEqual((await ok(`GET ${topic}/health`)).versions.map(({ name }) => name), [null, "Paid", "Placed"]);

    const pull = `POST ${topic}/groups/g/pull`;
    await fails("400 INVALID_ARGUMENT", /types or versions is required/, pull, {});
    await fails("400 INVALID_ARGUMENT", /both types and versions/, pull, { types: [Paid], versions: [1] });
    await fails("400 INVALID_ARGUMENT", /at least one type/, pull, { types: [] });
    await fails("400 INVALID_ARGUMENT", /types.*version/, pull, { types: [{ name: "Paid" }] });
  });

  test("gives a named value and a named schedule", async ({ ok, fails, send, client, name, topic }) => {
    const type = defineMessage({ name: "Prix €/kg", version: 2 });
    await client.schedules.register(name, { cron: "@yearly", topic: name, type, payload: 5, key: "k", tenant: "acme" });
    const { messageName, tenant } = (await ok("GET /schedules")).find((schedule) => schedule.name === name);
    assert.deepEqual([messageName, tenant], [type.name, "acme"]);
    await ok(`POST /schedules/${name}/run`);
    await ok(`DELETE /schedules/${name}`);

    for (const query of ["", "?version=2", `?name=${encodeURIComponent(type.name!)}`]) {
      const value = await send(`GET ${topic}/keys/k${query}`);
      assert.deepEqual([await value.json(), decodeURIComponent(value.headers.get("Message-Name")!)], [5, type.name]);
    }
    for (const query of ["name=Other", "name=", "version=1"]) {
      await fails("409 VERSION_MISMATCH", /Prix.*version 2/, `GET ${topic}/keys/k?${query}`);
    }
    await fails("400 INVALID_ARGUMENT", /each name/, `POST ${topic}/messages`, message(1, { ...Paid, key: "k" }));
  }, { compacted: true });

  if (!lean) {
    test("lists what is pending by due time, a page at a time", async ({ ok, fails, topic }) => {
      const deliverAt = "2999-01-01T00:00:00Z";
      const given = [{ deliverAt }, {}, { delay: "2h", key: "a" }, { deliverAt }, { delay: "1h" }, { delay: "3h" }];
      await ok(`POST ${topic}/messages`, given.map((options, index) => message(index, options)));
      await ok(`POST ${topic}/cancel`, { id: 6 });
      const pending = async (query: string) => ids(await ok(`GET ${topic}/pending?${query}`));
      assert.deepEqual(await pending(""), [5, 3, 1, 4]);
      assert.deepEqual(await pending("key=a"), [3]);
      assert.deepEqual(await pending("after=5&limit=2"), [3, 1]);
      assert.deepEqual(await pending("after=1"), [4]);
      assert.deepEqual(await pending("after=6"), [1, 4]);
      await ok(`POST ${topic}/erase`, { ids: [3] });
      assert.deepEqual(await pending("after=3"), [5, 1, 4]);
      await fails("400 INVALID_ARGUMENT", /limit/, `GET ${topic}/pending?limit=0`);
    });
  }

  test("inspects several messages by id", async ({ ok, fails, topic }) => {
    await ok(`POST ${topic}/messages`, [1, 2, 3, 4].map((payload) => message(payload)));
    assert.deepEqual(ids(await ok(`GET ${topic}/inspect?ids=1,9,3`)), [3, 1]);
    await fails("400 INVALID_ARGUMENT", /which messages/, `GET ${topic}/inspect?ids=1&id=1`);
    await fails("400 INVALID_ARGUMENT", /at most 100/, `GET ${topic}/inspect?ids=${"1,".repeat(100)}1`);
  });

  test("cancels and replaces messages that are not due", async ({ ok, fails, topic }) => {
    const later = (key: string, options = {}) => message(0, { key, delay: "1h", ...options });
    await ok(`POST ${topic}/messages`, [later("a"), later("a", Paid), later("a", Placed), later("b"), later("c")]);
    await ok(`POST ${topic}/messages`, later("c", { replace: true, maxDelay: "2h" }));
    const cancelled = async () => ids((await ok(`GET ${topic}/messages`)).filter((each) => each.cancelled));
    assert.deepEqual(await cancelled(), [5]);
    assert.equal(await ok(`POST ${topic}/cancel`, { key: "a", name: null }), 1);
    assert.equal(await ok(`POST ${topic}/cancel`, { key: "a", name: "Paid" }), 1);
    assert.equal(await ok(`POST ${topic}/cancel`, { id: 4, key: null, name: null }), 1);
    assert.deepEqual(await cancelled(), [1, 2, 4, 5]);
    assert.equal(await ok(`POST ${topic}/cancel`, { key: "a" }), 1);
    await fails("400 INVALID_ARGUMENT", /which messages/, `POST ${topic}/cancel`);
    await fails("400 INVALID_ARGUMENT", /needs a key/, `POST ${topic}/messages`, message(0, { replace: true }));
  });

  test("takes a priority and an expiry", async ({ ok, fails, topic }) => {
    const [past, future] = ["2001-01-01T00:00:00.000Z", "2100-01-01T00:00:00.000Z"];
    const options = [{ priority: "low", expiresIn: "1h" }, { expiresAt: past }, { priority: null }, {
      priority: "high",
      expiresAt: future,
    }];
    await ok(`POST ${topic}/messages`, options.map((each) => message(0, each)));
    const { messages } = await ok(`POST ${topic}/groups/g/pull`, { versions: [1] });
    assert.deepEqual([ids(messages), messages[0].priority, messages[0].expiresAt], [[4, 3, 1], "high", future]);
    assert.equal((await ok(`GET ${topic}/groups`))[0].expired, 1);
    await fails(
      "400 INVALID_ARGUMENT",
      /takes no priority/,
      `POST ${topic}/messages`,
      message(0, { key: "k", priority: "low" }),
    );
  });

  test("keeps a group to its limits, and holds a dead letter's key", async ({ ok, fails, topic }) => {
    const group = `${topic}/groups/g`;
    const pull = (options = {}) => ok(`POST ${group}/pull`, { versions: [1], onDead: "hold", ...options });
    const limits = async () => (await ok(`GET ${topic}/groups`))[0].limits;
    await ok(`POST ${topic}/messages`, ["a", "a", "b", "c"].map((key) => message(0, { key })));
    const { lease, messages } = await pull({ limits: { inFlight: 1, rate: null } });
    assert.deepEqual([ids(messages), (await pull()).lease, await limits()], [[1], null, { inFlight: 1 }]);
    await ok(`POST ${group}/settle`, { lease, failed: [{ id: 1, error: "No card", permanent: true }] });

    await fails("400 INVALID_ARGUMENT", /limits is required/, `POST ${group}/limit`);
    await fails("400 INVALID_ARGUMENT", /inFlight must/, `POST ${group}/limit`, { limits: { inFlight: 0 } });
    await ok(`POST ${group}/limit`, { limits: { tenant: { rate: { max: 2, per: "1s" } } } });
    assert.deepEqual(await limits(), { tenant: { rate: { max: 2, per: 1000 } } });
    const counts = ["dead/count?exactError=No+card", "retries/count", "retries/summary", "tenants"];
    assert.deepEqual(await Promise.all(counts.map((path) => ok(`GET ${group}/${path}`))), [1, 0, [], []]);
    await ok(`POST ${group}/limit`, { limits: {} });
    assert.deepEqual(ids((await pull()).messages), [3, 4]);
    await ok(`POST ${group}/dead/discard`, { all: true });
    assert.deepEqual(ids((await pull()).messages), [2]);
  });
}
