import assert from "node:assert/strict";
import { type Client, defineMessage, defineTopic, PermanentError } from "pgtopic";
import { fill, gate, onEach, range, rejectsWith, until, V1, V2 } from "../support/fixture.ts";

const DAY = 86_400_000;
const peek = (client: Client, id: number) => client.groups.waitFor("t", "g", id, { timeout: 0 });
const states = async (client: Client, ...ids: number[]) =>
  (await Promise.all(ids.map((id) => peek(client, id)))).map(({ state }) => state).join(" ");

onEach("waitFor", (test) => {
  test("follows a message to its end, with its progress and result", async ({ client }) => {
    const Render = defineMessage({ name: "Render", version: 1 });
    const renders = client.topic(defineTopic("t", { types: [Render] }));
    const finish = gate();
    const pdf = renders.group("g", { results: true }, {
      async Render(_, { progress }) {
        progress({ pages: 1 });
        await finish.opened;
        progress({ pages: 2 });
        return { url: "a\0\ud800", at: new Date(0) };
      },
    });
    await renders.register();
    const { id } = await renders.produce(Render, 0);
    assert.deepEqual(await pdf.waitFor(id, { timeout: 0 }), { state: "pending" });
    const waited = pdf.waitFor(id);
    void client.worker([pdf]).run();
    await until(async () => (await pdf.waitFor(id, { timeout: 0 })).progress);
    assert.deepEqual(await pdf.waitFor(id, { timeout: 10 }), { state: "running", progress: { pages: 1 } });
    finish.open();
    const result = { url: "a\0\ud800", at: "1970-01-01T00:00:00.000Z" };
    assert.deepEqual(await waited, { state: "done", result, progress: { pages: 2 } });
    const [{ groups: [status] }] = await client.topics.inspect("t", { id });
    assert.deepEqual([status.state, status.result, status.progress], ["handled", result, { pages: 2 }]);
  });

  test("never calls done what died, was abandoned, or lies before the start", async (fixture) => {
    const { client, advance } = fixture;
    await fill(fixture, 2);
    const producer = client.producer("t", V1);
    const consumer = client.consumer("t", V1, { group: "g", start: { id: 2 }, retry: { backoff: "1h" } });
    await producer.produceBatch([{ payload: "dies" }, { payload: "fails" }, { payload: 0, delay: "1h" }]);
    await client.producer("t", V2).produce(0);
    const handler = ({ payload }) => {
      if (typeof payload === "string") throw payload === "dies" ? new PermanentError("No") : new Error("Not yet");
    };
    await consumer.drain(handler);
    assert.equal(await states(client, ...range(6, 1)), "skipped done dead pending pending skipped");
    assert.deepEqual(await peek(client, 4), { state: "pending", error: "Not yet" });
    await client.deadLetters.discard("t", "g", { all: true });
    assert.deepEqual(await peek(client, 3), { state: "dead", error: "No" });

    await producer.produceBatch([{ payload: 7 }, { payload: 8 }]);
    await consumer.pull({ max: 1 });
    await client.groups.seek("t", "g", "latest");
    await advance(DAY);
    await consumer.drain(handler);
    assert.equal(await states(client, ...range(8, 1)), "skipped done dead skipped skipped skipped skipped skipped");

    await client.groups.seek("t", "g", { id: 3 });
    await consumer.drain(() => {});
    assert.equal(await states(client, ...range(8, 1)), "skipped done done done done skipped done done");
  });

  test("judges a message by the bindings with which it was passed", async ({ client }) => {
    await client.topics.register("t", { compacted: true });
    const produce = (key: string, routingKey: string) => client.producer("t", V1).produce(0, { key, routingKey });
    for (const [index, bindings] of [["eu"], ["us"], ["#"]].entries()) {
      await produce(`a${index}`, "eu");
      await produce(`b${index}`, "us");
      await client.consumer("t", V1, { group: "g", bindings }).drain(() => {});
    }
    await produce("c", "eu");
    await produce("c", "eu");
    await client.consumer("t", V1, { group: "g" }).drain(() => {});
    assert.equal(await states(client, ...range(8, 1)), "done skipped skipped done done done skipped done");
  });

  test("judges a delayed message by the types that were listed when it fell due", async ({ client, advance }) => {
    await client.topics.register("t");
    const drain = (types, bindings) => client.consumer("t", types, { group: "g", bindings }).drain(() => {});
    await client.producer("t", V2).produce(0, { delay: "1h" });
    await drain([V1], ["eu"]);
    await drain([V1], ["#"]);
    await advance(DAY);
    await client.producer("t", V2).produce(0);
    await drain([V1], ["#"]);
    await drain([V1, V2], ["#"]);
    assert.equal(await states(client, 1, 2), "skipped skipped");
    await client.groups.replaySkipped("t", "g");
    await drain([V1, V2], ["#"]);
    assert.equal(await states(client, 1, 2), "skipped done");
  });

  test("refuses what it cannot know, and ends with its signal or its client", async (fixture) => {
    const { client, newClient } = fixture;
    await fill(fixture, 1);
    await rejectsWith(peek(client, 1), "GROUP_NOT_FOUND");
    await client.consumer("t", V1, { group: "g" }).pull();
    await rejectsWith(client.groups.waitFor("t", "g", 2), "MESSAGE_NOT_FOUND");
    await rejectsWith(client.groups.waitFor("u", "g", 1), "TOPIC_NOT_FOUND");
    await rejectsWith(client.groups.waitFor("t", "g", 0.5), "INVALID_ARGUMENT");
    await rejectsWith(client.groups.waitFor("t", "g", 1, { timeout: "soon" as never }), "INVALID_ARGUMENT");
    await assert.rejects(client.groups.waitFor("t", "g", 1, { signal: AbortSignal.timeout(20) }), {
      name: "TimeoutError",
    });
    const other = newClient();
    await Promise.all([rejectsWith(other.groups.waitFor("t", "g", 1), "CLIENT_CLOSED"), other.close()]);
  });
});

onEach("results", (test) => {
  test("are never silently missing, and go with their messages", async (fixture) => {
    const { client, advance, rows } = fixture;
    await fill(fixture, 3);
    const consumer = client.consumer("t", V1, { group: "g", results: { keepFor: "1h" } });
    await consumer.drain(({ id }) => id === 1 ? null : undefined, { max: 2 });
    assert.deepEqual([await peek(client, 1), await peek(client, 2)], [{ state: "done", result: null }, {
      state: "done",
    }]);
    await advance(DAY);
    await rejectsWith(peek(client, 1), "OUTCOME_NOT_FOUND", /expired/);
    await client.upkeep.runOnce();
    assert.deepEqual(await rows("TABLE $.outcome_1"), []);
    await rejectsWith(peek(client, 1), "OUTCOME_NOT_FOUND", /expired/);

    const { lease } = await consumer.pull();
    await rejectsWith(consumer.settle(lease!, { done: [3], results: { 3: "x".repeat(2 ** 20) } }), "PAYLOAD_TOO_LARGE");
    await consumer.settle(lease!, { done: [3], results: { 3: [3] } });
    assert.deepEqual(await peek(client, 3), { state: "done", result: [3] });
    await client.topics.alter("t", { retention: "1h" });
    await client.upkeep.runOnce();
    assert.deepEqual(await rows("TABLE $.outcome_1"), []);
    await rejectsWith(peek(client, 3), "MESSAGE_NOT_FOUND");
  });

  test("that cannot be stored fail only their own messages, and large ones share several settles", async (fixture) => {
    await fill(fixture, 8);
    const client = fixture.newClient({ maxPayloadBytes: 1000 });
    const returned = [1n, "x".repeat(1000), ...range(6).map((n) => `${n}`.repeat(600))];
    for (
      const [group, transactional, isBatch] of [["a", false, false], ["b", false, true], ["c", true, false], [
        "d",
        true,
        true,
      ]] as const
    ) {
      const one = ({ id }) => returned[id - 1];
      const consumer = client.consumer("t", V1, { group, transactional, results: true });
      const { handled, failed } = await consumer.drain(isBatch ? { batch: (all) => all.map(one) } : one);
      assert.deepEqual([handled, failed], [6, 2]);
      const [first, second, ...rest] = await Promise.all(
        range(8, 1).map((id) => client.groups.waitFor("t", group, id)),
      );
      assert.match(`${first.state} ${first.error}`, /^dead The result is not JSON: a bigint/);
      assert.match(`${second.state} ${second.error}`, /^dead The result takes more than 1000 bytes/);
      assert.deepEqual(rest.map(({ result }) => result), returned.slice(2));
    }
    await client.consumer("t", V1, { group: "g", results: true }).drain({ batch: () => ({}) });
    assert.match((await peek(client, 1)).error!, /one result for each message/);
  });

  test("of a holder whose lease has expired are kept with its late success", async (fixture) => {
    const { client, advance } = fixture;
    await fill(fixture, 1);
    await client.consumer("t", V1, { group: "g", results: true }).drain(async () => {
      await advance(60_000);
      const other = client.consumer("t", V1, { group: "g" });
      await other.settle((await other.pull()).lease!);
      return "late";
    });
    assert.deepEqual(await peek(client, 1), { state: "done", result: "late" });
  });
});

onEach("cancelling for a group", (test) => {
  test("takes what is unread, delayed, waiting or retrying, and the key goes on", async ({ client, advance }) => {
    await client.topics.register("t");
    const producer = client.producer("t", V1);
    const consumer = client.consumer("t", V1, { group: "g", retry: { backoff: "1h" } });
    const cancel = (target) => client.groups.cancel("t", "g", target);
    const seen: number[] = [];
    const handler = ({ id }) => id === 1 ? Promise.reject(new Error("No")) : seen.push(id);
    await producer.produceBatch([..."aaab"].map((key) => ({ payload: 0, key })));
    await producer.produce(0, { key: "b", delay: "1h" });
    await consumer.drain(handler);
    await producer.produceBatch([..."bac"].map((key) => ({ payload: 0, key })));
    assert.deepEqual([await cancel({ id: 2 }), await cancel({ id: 1 }), await cancel({ key: "b" })], [1, 1, 2]);
    assert.deepEqual([await cancel({ id: 1 }), await cancel({ id: 4 }), await cancel({ id: 99 })], [0, 0, 0]);
    await rejectsWith(cancel({}), "INVALID_ARGUMENT");
    await producer.produce(0, { key: "b" });
    await advance(DAY);
    await consumer.drain(handler);
    assert.deepEqual(seen.sort(), [3, 4, 7, 8, 9]);
    assert.equal(await states(client, 1, 2, 3, 5, 6), "cancelled cancelled done cancelled cancelled");
    const [{ groups: [{ lag, cancelled, committed }] }] = (await client.metrics.get()).topics;
    assert.deepEqual([lag, cancelled, committed], [0, 4, 9]);

    await client.groups.seek("t", "g", "earliest");
    assert.equal((await consumer.drain(() => {})).handled, 5);
    assert.equal((await client.consumer("t", V1, { group: "other" }).drain(() => {})).handled, 9);
  });

  test("aborts a running handler, whose key waits until it has ended", async ({ client }) => {
    await client.topics.register("t", { deliveryLog: "all" });
    await client.producer("t", V1).produceBatch(range(2).map((payload) => ({ payload, key: "a" })));
    const events: string[] = [];
    void client.consumer("t", V1, { group: "g", results: true, pollInterval: "1h" }).consume(
      async ({ id }, { signal }) => {
        events.push(`start ${id}`);
        if (id === 1) await until(() => signal.aborted);
        events.push(`end ${id}`);
        return id;
      },
    );
    await until(() => events.length > 0);
    assert.equal(await client.groups.cancel("t", "g", { id: 1 }), 1);
    assert.deepEqual(await client.groups.waitFor("t", "g", 2), { state: "done", result: 2 });
    assert.deepEqual(events, ["start 1", "end 1", "start 2", "end 2"]);
    const [{ groups: [{ state, attempts, result }] }] = await client.topics.inspect("t", { id: 1 });
    assert.deepEqual([state, attempts, result], ["cancelled", [], undefined]);
  });

  test("takes a message of any priority, but not one that has expired", async ({ client, advance }) => {
    await client.topics.register("t");
    const consumer = client.consumer("t", V1, { group: "g" });
    await consumer.pull();
    const priorities = ["low", "low", "normal", "normal", "high", "high"] as const;
    await client.producer("t", V1).produceBatch([...priorities.map((priority) => ({ payload: 0, priority })), {
      payload: 0,
      expiresIn: "1m",
    }]);
    await advance(DAY);
    const counts = await Promise.all([1, 3, 5, 7].map((id) => client.groups.cancel("t", "g", { id })));
    const seen: number[] = [];
    await consumer.drain(({ id }) => seen.push(id));
    assert.deepEqual([counts, seen.sort()], [[1, 1, 1, 0], [2, 4, 6]]);
    assert.equal(await states(client, ...range(7, 1)), "cancelled done cancelled done cancelled done expired");
  });

  test("uses none of a group's or a tenant's rate", async ({ client }) => {
    await client.topics.register("t");
    const rate = { max: 1, per: "1h" } as const;
    for (const [group, limits] of [["a", { rate }], ["b", { tenant: { rate } }]] as const) {
      const consumer = client.consumer("t", V1, { group, limits, start: "latest" });
      await consumer.pull();
      await client.producer("t", V1).produceBatch([..."xxxy"].map((key) => ({ payload: key, key, tenant: "acme" })));
      assert.equal(await client.groups.cancel("t", group, { key: "x" }), 3);
      assert.deepEqual((await consumer.pull()).messages.map(({ key }) => key), ["y"]);
    }
  });

  test("stands however the lease ends", async (fixture) => {
    const { client, advance } = fixture;
    await fill(fixture, 4);
    const consumer = client.consumer("t", V1, { group: "g" });
    const [first] = [await consumer.pull({ max: 3 }), await consumer.pull()];
    for (const id of range(4, 1)) assert.equal(await client.groups.cancel("t", "g", { id }), 1);
    await consumer.settle(first.lease!, { done: [1], failed: [{ id: 2, error: "No", permanent: true }] });
    await advance(DAY);
    assert.equal((await consumer.drain(() => {})).handled, 0);
    assert.equal(await states(client, 1, 2, 3, 4), "cancelled cancelled cancelled cancelled");
    assert.deepEqual((await client.groups.list("t")).map(({ lag, dead }) => [lag, dead]), [[0, 0]]);
  });
});
