import assert from "node:assert/strict";
import { defineMessage } from "pgtopic";
import { fill, type Fixture, onEach, onServer, range, rejectsWith, sleep, until, V1 } from "../support/fixture.ts";
import { openTransaction } from "../support/transactions.ts";
import { HOUR } from "../support/upkeep.ts";

const Reminder = defineMessage({ name: "Reminder", version: 1 });

async function drained({ client }: Fixture, group = "g") {
  const payloads: unknown[] = [];
  await client.consumer("t", [V1, Reminder], { group, concurrency: 1 }).drain(({ payload }) =>
    void payloads.push(payload)
  );
  return payloads;
}

onEach("cancel", (test) => {
  test("withdraws what is not due, by id, key or name, from present and later groups", async (fixture) => {
    const { client: { topics, groups, producer } } = fixture;
    await fill(fixture, 0);
    const delay = "1h";
    await producer("t", V1).produceBatch([
      { payload: "due", key: "a" },
      { payload: "by id", delay },
      { payload: "by key", key: "a", delay },
      { payload: "other name", key: "b", delay },
    ]);
    await producer("t", Reminder).produceBatch([{ payload: "by key", key: "a", delay }, {
      payload: "by name",
      key: "b",
      delay,
    }]);
    assert.deepEqual(await drained(fixture), ["due"]);

    const counts = [];
    for (const target of [{ id: 1 }, { id: 2 }, { id: 2 }, { id: 99 }, { key: "a" }, { key: "b", name: "Reminder" }]) {
      counts.push(await topics.cancel("t", target));
    }
    assert.deepEqual(counts, [0, 1, 0, 0, 2, 1]);
    assert.deepEqual((await topics.read("t")).map(({ cancelled }) => cancelled), [
      false,
      true,
      true,
      false,
      true,
      true,
    ]);
    assert.deepEqual((await groups.list("t")).map(({ lag, delayed }) => [lag, delayed]), [[0, 1]]);

    await fixture.advance(HOUR);
    assert.equal(await topics.cancel("t", { key: "b" }), 0);
    assert.deepEqual([await drained(fixture), await drained(fixture, "later")], [["other name"], [
      "due",
      "other name",
    ]]);
    assert.deepEqual((await groups.list("t")).map(({ committed }) => committed), [6, 6]);
  });

  test("is undone with the caller's transaction", async (fixture) => {
    const { client } = fixture;
    await fill(fixture, 0);
    await client.producer("t", V1).produce("kept", { delay: "1h" });
    await drained(fixture);
    await assert.rejects(
      client.transaction(async (tx) => {
        assert.equal(await client.topics.cancel("t", { id: 1 }, { tx }), 1);
        throw new Error("undo");
      }),
      /undo/,
    );
    await fixture.advance(HOUR);
    assert.deepEqual(await drained(fixture), ["kept"]);
  });

  test("replace leaves the last message of a key and name", async (fixture) => {
    const { client } = fixture;
    await client.topics.register("t", { partitionSize: 2 });
    const options = { key: "k", delay: "1h", replace: true };
    const reminders = client.producer("t", Reminder, options);
    await client.producer("t", V1).produce("other name", options);
    await reminders.produce("first", { idempotencyKey: "i" });
    await Promise.all(["second", "third"].map((payload) => reminders.produce(payload)));
    await reminders.produce("a duplicate replaces nothing", { idempotencyKey: "i" });
    await fixture.advance(HOUR);
    assert.deepEqual(await drained(fixture), ["other name", "third"]);
  });

  test("refuses what makes no sense", async (fixture) => {
    const { topics, producer } = fixture.client;
    await fill(fixture, 0);
    await rejectsWith(producer("t", V1).produce(1, { replace: true, delay: 1 }), "INVALID_ARGUMENT", /needs a key/);
    await rejectsWith(producer("t", V1).produce(1, { replace: true, key: "k" }), "INVALID_ARGUMENT", /needs a delay/);
    for (const target of [{}, { id: 1, key: "k" }, { name: "n" }, { id: 0 }, undefined]) {
      await rejectsWith(topics.cancel("t", target as never), "INVALID_ARGUMENT");
    }
    await topics.register("c", { compacted: true });
    await rejectsWith(topics.cancel("c", { key: "k" }), "INVALID_ARGUMENT", /compacted/);
    await rejectsWith(
      producer("c", V1).produce(1, { replace: true, key: "k", delay: 1 }),
      "INVALID_ARGUMENT",
      /compacted/,
    );
  });
});

onServer("a cancel's race", (test) => {
  for (const reached of ["before", "during", "after"]) {
    for (const end of ["commit", "rollback"] as const) {
      test(`a message that a group reaches ${reached} the delay waits for the ${end}`, async (fixture) => {
        const { client } = fixture;
        await fill(fixture, 0);
        await client.producer("t", V1).produceBatch(
          ["contested", "other"].map((payload) => ({ payload, delay: "1h" })),
        );
        if (reached === "before") await drained(fixture);
        const open = await openTransaction(fixture.database);
        assert.equal(await client.topics.cancel("t", { id: 1 }, { tx: open.tx }), 1);
        if (reached === "during") await drained(fixture);
        await fixture.advance(HOUR);
        assert.deepEqual(await drained(fixture), ["other"]);
        await open[end]();
        assert.deepEqual(await drained(fixture), end === "commit" ? [] : ["contested"]);
        assert.equal((await client.groups.list("t"))[0].lag, 0);
      });
    }
  }

  test("at the moment a message falls due, it is delivered or counted, never both or neither", async (fixture) => {
    const { client } = fixture;
    await fill(fixture, 0);
    const settled: number[] = [];
    const consuming = client.consumer("t", V1, { group: "g", upkeep: false }).consume(({ id }) =>
      void settled.push(id)
    );
    const producer = client.producer("t", V1);
    await Promise.all(
      range(4).map(async () => {
        for (const n of range(25)) {
          const { id } = await producer.produce(n, { delay: 30 });
          await sleep(n * 1.5);
          if (await client.topics.cancel("t", { id }) === 1) settled.push(id);
        }
      }),
    );
    await until(async () => (await client.groups.list("t"))[0].lag === 0);
    await client.close();
    await consuming;
    assert.deepEqual(settled.sort((a, b) => a - b), range(100, 1));
  });

  test("of two replacements in open transactions, the second sees the first", async (fixture) => {
    await fill(fixture, 0);
    const options = { key: "k", delay: "1h", replace: true };
    const first = await openTransaction(fixture.database);
    await fixture.client.producer("t", V1).produce("first", { ...options, tx: first.tx });
    const second = fixture.client.producer("t", V1).produce("second", options);
    await until(async () =>
      (await fixture.rows(`SELECT FROM pg_stat_activity WHERE ${first.pid} = ANY (pg_blocking_pids(pid))`)).length
    );
    await first.commit();
    await second;
    await fixture.advance(HOUR);
    assert.deepEqual(await drained(fixture), ["second"]);
  });
});
