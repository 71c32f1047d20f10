import assert from "node:assert/strict";
import { PermanentError } from "pgtopic";
import { fill, onEach, range, rejectsWith, until, V1 } from "../support/fixture.ts";

const idsOf = ({ messages }: { messages: { id: number }[] }) => messages.map(({ id }) => id);

onEach("bindings", (test) => {
  test("choose messages by routing key", async ({ client }) => {
    const keys = [
      "order",
      "order.placed",
      "order.placed.eu",
      "orders.placed",
      "placed",
      "a+b.(x)",
      "aab.x",
      "x.\n",
      undefined,
    ];
    const expected: [string[], (string | undefined)[]][] = [
      [["order"], ["order"]],
      [["order.*"], ["order.placed"]],
      [["order.#"], ["order", "order.placed", "order.placed.eu"]],
      [["#.placed"], ["order.placed", "orders.placed", "placed"]],
      [["order.#.eu", "placed"], ["order.placed.eu", "placed"]],
      [["*"], ["order", "placed"]],
      [["a+b.(x)"], ["a+b.(x)"]],
      [["x.#"], ["x.\n"]],
      [["#", "order"], keys],
    ];
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch(keys.map((routingKey) => ({ payload: 0, routingKey })));
    for (const [bindings, matches] of expected) {
      const group = bindings.join();
      const { messages } = await client.consumer("t", V1, { group, bindings }).pull();
      assert.deepEqual(messages.map(({ routingKey }) => routingKey ?? undefined), matches, group);
      const listed = (await client.groups.list("t")).find(({ name }) => name === group)!;
      assert.equal(listed.skipped, keys.length - matches.length);
    }
  });

  test("find rare messages across long stretches of others", async ({ client }) => {
    await client.topics.register("t", { partitionSize: 1000 });
    const batch = range(10_000, 1).map((n) => ({ payload: 0, routingKey: n % 3000 === 0 ? "rare" : "common" }));
    await client.producer("t", V1).produceBatch(batch);
    const consumer = client.consumer("t", V1, { group: "g", bindings: ["rare"] });
    assert.deepEqual(idsOf(await consumer.pull({ max: 1 })), [3000]);
    assert.equal((await consumer.drain(() => {})).handled, 2);
    assert.deepEqual((await client.groups.list("t")).map((group) => [group.claimed, group.skipped]), [[10_000, 9997]]);
  });

  test("change only when no lease and no running consumer holds the old ones", async (fixture) => {
    await fill(fixture, 1);
    const { client, newClient, logs, rows } = fixture;
    const old = newClient({ identity: "old" }).consumer("t", V1, { group: "g" });
    const next = newClient({ identity: "new" }).consumer("t", V1, { group: "g", bindings: ["b"], pollInterval: 20 });
    const { lease } = await old.pull();
    await rejectsWith(next.pull(), "GROUP_CONFLICT", /open lease/);
    await old.settle(lease!, { done: [1] });

    const stop = new AbortController();
    const oldRunning = old.consume(() => {}, { signal: stop.signal });
    const instances = "SELECT i.* FROM $.worker_instance i JOIN $.worker w ON w.id = worker_id WHERE kind = 'consume'";
    await until(async () => (await rows(instances)).length === 1);
    await rejectsWith(next.drain(() => {}), "GROUP_CONFLICT", /running consumer \("old"\)/);
    const nextRunning = next.consume(() => {});
    await until(async () => (await rows(instances)).some((instance) => instance.waiting_for));
    await until(() => logs.length > 0);
    assert.equal(logs.filter(({ message }) => /Waiting/.test(message)).length, 1);
    assert.deepEqual((await client.groups.list("t"))[0].bindings, ["#"]);

    stop.abort();
    await oldRunning;
    await until(async () => (await client.groups.list("t"))[0].bindings[0] === "b");
    assert.deepEqual(await rows("SELECT bindings, declared_by FROM $.binding_log_1 ORDER BY id"), [
      { bindings: [], declared_by: "old" },
      { bindings: ["b"], declared_by: "new" },
    ]);
    await fixture.close();
    await nextRunning;
  });
});

onEach("operating a group", (test) => {
  test("a new group starts where it is told, and an old one where it was", async (fixture) => {
    await fill(fixture, 3);
    const pull = async (group: string, start: "earliest" | "latest" | { id: number }) =>
      idsOf(await fixture.client.consumer("t", V1, { group, start }).pull());
    assert.deepEqual([await pull("a", "latest"), await pull("b", { id: 2 })], [[], [2, 3]]);
    await fill(fixture, 1);
    assert.deepEqual(await pull("a", "earliest"), [4]);
  });

  test("an id beyond the end stands for the end, so that no later message is passed over", async (fixture) => {
    await fill(fixture, 2);
    const consumer = fixture.client.consumer("t", V1, { group: "g", start: { id: 1000 } });
    assert.deepEqual(idsOf(await consumer.pull()), []);
    await fill(fixture, 1);
    assert.deepEqual(idsOf(await consumer.pull()), [3]);
    await fixture.client.groups.seek("t", "g", { id: 1000 });
    await fill(fixture, 1);
    assert.deepEqual(idsOf(await consumer.pull()), [4]);
  });

  test("a seek back frees the key of a voided lease for an earlier message that waited", async ({ client }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch([{ payload: 1, key: "k" }, { payload: 2, key: "k" }]);
    const consumer = client.consumer("t", V1, { group: "g" });
    const failed = [{ id: 1, error: "x", permanent: true }];
    await consumer.settle((await consumer.pull({ max: 1 })).lease!, { failed });
    assert.deepEqual(idsOf(await consumer.pull()), [2]);
    await client.deadLetters.redrive("t", "g", { all: true });
    assert.deepEqual(idsOf(await consumer.pull()), []);

    await client.groups.seek("t", "g", { id: 2 });
    assert.deepEqual(idsOf(await consumer.pull()), [1, 2]);
  });

  test("a seek back voids leases, and keeps only the earlier retries and dead letters", async (fixture) => {
    await fill(fixture, 6);
    const { client } = fixture;
    const consumer = client.consumer("t", V1, { group: "g", retry: { backoff: "1h" } });
    const failed = [{ id: 1, error: "x", permanent: true }, { id: 2, error: "x" }, {
      id: 4,
      error: "x",
      permanent: true,
    }];
    await consumer.settle((await consumer.pull({ max: 4 })).lease!, { done: [3], failed });
    const open = await consumer.pull();

    assert.deepEqual(await client.groups.seek("t", "g", { id: 3 }), { id: 3, replayed: 2, abandoned: 0 });
    await rejectsWith(consumer.settle(open.lease!, { done: [5, 6] }), "LEASE_LOST");
    assert.deepEqual((await client.groups.list("t")).map((g) => [g.committed, g.lag, g.retrying, g.dead]), [[
      1,
      5,
      1,
      1,
    ]]);
    assert.deepEqual((await consumer.pull()).messages.map(({ id, attempt }) => [id, attempt]), [
      [3, 1],
      [4, 1],
      [5, 1],
      [6, 1],
    ]);
    await client.groups.seek("t", "g", "latest");
    assert.equal((await consumer.pull()).lease, null);
    await rejectsWith(client.groups.seek("t", "nobody", "latest"), "GROUP_NOT_FOUND");
  });

  test("a paused group gets nothing until it is resumed", async (fixture) => {
    await fill(fixture, 2);
    const { client } = fixture;
    const consumer = client.consumer("t", V1, { group: "g", pollInterval: "1h" });
    const open = await consumer.pull({ max: 1 });
    await client.groups.pause("t", "g");
    await consumer.settle(open.lease!, { done: [1] });
    assert.equal((await consumer.drain(() => {})).handled, 0);
    assert.equal((await client.groups.list("t"))[0].paused, true);
    const waiting = consumer.pull({ wait: "1h" });
    await client.groups.resume("t", "g");
    assert.deepEqual(idsOf(await waiting), [2]);
  });

  test("deleting a group leaves none of its rows", async ({ client, rows }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch(range(2).map(() => ({ payload: 0, key: "k", routingKey: "a" })));
    const consumer = client.consumer("t", V1, { group: "g", bindings: ["a"] });
    await consumer.pull({ max: 1 });
    await consumer.pull();
    await client.groups.delete("t", "g");
    for (const table of ["cursor", "lease", "key_lease", "delivery", "binding", "binding_log"]) {
      assert.deepEqual(await rows(`SELECT * FROM $.${table}_1`), [], table);
    }
    assert.deepEqual(idsOf(await consumer.pull()), [1, 2]);
  });

  test("dead letters are filtered, paged, redriven and discarded", async (fixture) => {
    await fill(fixture, 6);
    const { deadLetters, groups } = fixture.client;
    const consumer = fixture.client.consumer("t", V1, { group: "g" });
    const kill = () => Promise.reject(new PermanentError("no"));
    await consumer.drain(kill, { max: 3 });
    await fixture.advance(60_000);
    await consumer.drain(kill);
    const list = async (filter = {}) => (await deadLetters.list("t", "g", filter)).map(({ id }) => id);
    const between = new Date((await deadLetters.list("t", "g"))[0].failedAt.getTime() + 30_000);

    assert.deepEqual(await list({ since: between }), [4, 5, 6]);
    assert.deepEqual(await list({ until: between, after: 1 }), [2, 3]);
    assert.deepEqual(await list({ ids: [6, 2, 99], limit: 1 }), [2]);
    assert.equal(await deadLetters.discard("t", "g", { ids: [] }), 0);
    assert.equal(await deadLetters.discard("t", "g", { ids: [1, 99] }), 1);
    assert.equal(await deadLetters.redrive("t", "g", { since: between, limit: 2 }), 2);
    assert.deepEqual((await groups.list("t")).map((group) => [group.committed, group.dead]), [[3, 3]]);
    assert.deepEqual((await consumer.pull()).messages.map(({ id, attempt }) => [id, attempt]), [[4, 1], [5, 1]]);
    assert.deepEqual(await list(), [2, 3, 6]);
  });
});
