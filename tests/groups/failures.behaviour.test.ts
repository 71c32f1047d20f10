import assert from "node:assert/strict";
import { PermanentError, RetryLater } from "pgtopic";
import { fill, onEach, range, rejectsWith, V1, V2 } from "../support/fixture.ts";

const ids = (messages: { id: number }[]) => messages.map(({ id }) => id);
const options = { group: "g", retry: { backoff: "1h" } } as const;

onEach("a group's retries", (test) => {
  test("are listed apart from what is delayed, dead or waits for its key, and can be run now", async ({ client }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch([
      { payload: "100% down", key: "a" },
      { payload: "behind", key: "a" },
      { payload: "later" },
      { payload: "dead" },
      { payload: "delayed", delay: "1h" },
    ]);
    const consumer = client.consumer("t", V1, options);
    await consumer.drain(({ payload }) => {
      if (payload === "later") throw new RetryLater("2h");
      throw payload === "dead" ? new PermanentError("down") : new Error(payload as string);
    });
    const [failed, later, ...others] = await client.retries.list("t", "g");
    assert.deepEqual([failed.id, failed.attempt, failed.error, later.id, others], [1, 1, "100% down", 3, []]);
    assert.match(failed.stack!, /failures\.behaviour\.test\.ts/);
    assert.equal(later.dueAt.getTime() - later.failedAt.getTime(), 7_200_000);
    const [{ lag, retrying, delayed, dead }] = await client.groups.list("t");
    assert.deepEqual({ lag, retrying, delayed, dead }, { lag: 3, retrying: 2, delayed: 1, dead: 1 });

    assert.deepEqual(ids(await client.retries.list("t", "g", { error: "%" })), [1]);
    assert.deepEqual(ids(await client.retries.list("t", "g", { after: 1 })), [3]);
    assert.deepEqual(await client.retries.summary("t", "g", { ids: [1] }), [{ error: "100% down", count: 1 }]);
    assert.equal(await client.retries.runNow("t", "g", { all: true, dryRun: true }), 2);
    await rejectsWith(client.retries.runNow("t", "g", { dryRun: true }), "INVALID_ARGUMENT", /which retries/);
    await rejectsWith(client.retries.runNow("t", "g", {}), "INVALID_ARGUMENT", /which retries/);
    await rejectsWith(client.retries.runNow("t", "g", { error: "" }), "INVALID_ARGUMENT", /not empty/);
    await rejectsWith(client.retries.list("t", "other"), "GROUP_NOT_FOUND");

    assert.equal(await client.retries.runNow("t", "g", { error: "down" }), 1);
    const { lease, messages } = await consumer.pull();
    assert.deepEqual(messages.map(({ id, attempt }) => [id, attempt]), [[1, 2], [2, 1]]);
    assert.deepEqual(ids(await client.retries.list("t", "g")), [3]);
    await consumer.settle(lease!, { done: [1, 2] });
    assert.equal(await client.retries.runNow("t", "g", { all: true }), 1);
    assert.deepEqual(ids((await consumer.pull()).messages), [3]);
  });
});

onEach("a group's dead letters", (test) => {
  test("are counted by error beyond one page, and chosen by it", async (fixture) => {
    await fill(fixture, 120);
    const { client } = fixture;
    await client.consumer("t", V1, options).drain(({ id }) => {
      throw new PermanentError(`status code ${id > 115 ? 400 : 503}`);
    });
    assert.deepEqual(await client.deadLetters.summary("t", "g"), [
      { error: "status code 503", count: 115 },
      { error: "status code 400", count: 5 },
    ]);
    assert.deepEqual(ids(await client.deadLetters.list("t", "g", { error: "400" })), range(5, 116));
    assert.equal(await client.deadLetters.count("t", "g", { exactError: "status code 400", after: 117 }), 3);
    assert.equal(await client.deadLetters.count("t", "g", { exactError: "status code" }), 0);
    assert.equal(await client.deadLetters.discard("t", "g", { error: "code", limit: 7, dryRun: true }), 7);
    const [{ reasons }] = (await client.topics.health("t")).versions;
    assert.match(
      reasons.join(),
      /once its dead letters are redriven.*120 dead messages, which dropping it would strand/,
    );

    await client.consumer("t", V2, options).pull();
    assert.equal(await client.deadLetters.redrive("t", "g", { all: true, dryRun: true }), 0);
    await client.consumer("t", V1, options).pull();
    assert.equal(await client.deadLetters.redrive("t", "g", { error: "503" }), 115);
    assert.equal(await client.deadLetters.discard("t", "g", { error: "code" }), 5);
    assert.deepEqual(await client.deadLetters.summary("t", "g"), []);
  });
});

onEach("a group's tenants", (test) => {
  test("are listed by how many of their messages are due and not leased", async ({ client }) => {
    await client.topics.register("t");
    const tenants = ["small", "small", "big", "big", "big", "big", "served", undefined];
    const messages = tenants.map((tenant) => ({ payload: 0, tenant }));
    await client.producer("t", V1).produceBatch([...messages, { payload: 0, tenant: "small", delay: "1h" }]);
    await client.consumer("t", V1, { ...options, limits: { tenant: { inFlight: 1 } } }).pull();
    const waiting = await client.groups.tenants("t", "g");
    assert.deepEqual(waiting.map(({ tenant, waiting, oldestId }) => [tenant, waiting, oldestId]), [
      ["big", 3, 4],
      ["small", 1, 2],
    ]);
    assert.deepEqual(await client.groups.tenants("t", "g", { limit: 1 }), [waiting[0]]);
  });
});

onEach("a seek's dry run", (test) => {
  test("counts what the group would receive again or never, and changes nothing", async (fixture) => {
    await fill(fixture, 4);
    const { client } = fixture;
    const consumer = client.consumer("t", V1, options);
    await consumer.drain(({ id }) => {
      if (id === 2) throw new PermanentError("dead");
      if (id === 3) throw new Error("retried");
    });
    await client.producer("t", V2).produce("not received");
    await client.producer("t", V1).produceBatch(range(3).map((payload) => ({ payload })));
    const { lease } = await consumer.pull({ max: 1 });
    const before = await client.groups.list("t");

    const dryRun = { dryRun: true } as const;
    assert.deepEqual(await client.groups.seek("t", "g", "earliest", dryRun), { id: 1, replayed: 3, abandoned: 0 });
    assert.deepEqual(await client.groups.seek("t", "g", { id: 4 }, dryRun), { id: 4, replayed: 1, abandoned: 0 });
    for (const end of ["latest", { time: new Date(Date.now() + 3_600_000) }] as const) {
      assert.deepEqual(await client.groups.seek("t", "g", end, dryRun), { id: 9, replayed: 0, abandoned: 4 });
    }
    await rejectsWith(client.groups.seek("t", "g", "latest", { dryrun: true } as never), "INVALID_ARGUMENT", /dryrun/);
    assert.deepEqual(await client.groups.list("t"), before);
    await consumer.extend(lease!);
  });
});
