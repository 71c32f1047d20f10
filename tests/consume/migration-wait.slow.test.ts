import assert from "node:assert/strict";
import { PgTopicError } from "pgtopic";
import { fill, type Fixture, onEach, rejectsWith, until, V1 } from "../support/fixture.ts";

/** A client whose statements fail with `NOT_MIGRATED` while `fault.on` is set, as it is at first. */
async function unmigrated(fixture: Fixture, retryable = true) {
  await fill(fixture, 1);
  const { database, logs } = fixture;
  const fault = { on: true, hits: 0 };
  const client = fixture.newClient({}, {
    ...database,
    query(text, params) {
      if (!fault.on) return database.query(text, params);
      fault.hits++;
      return Promise.reject(new PgTopicError("NOT_MIGRATED", "The topic is old", { hint: "Run migrate.", retryable }));
    },
  });
  return { client, fault, warnings: () => logs.filter(({ level }) => level === "warn") };
}

type Follow = (client: Fixture["client"], onId: (id: number) => void, signal?: AbortSignal) => Promise<void>;

const FOLLOWERS: Record<string, Follow> = {
  consume: (client, onId, signal) =>
    client.consumer("t", V1, { group: "g", pollInterval: 20, upkeep: false }).consume(({ id }) => onId(id), { signal }),
  async tail(client, onId, signal) {
    for await (const { id } of await client.topics.tail("t", { from: "earliest", pollInterval: 20, signal })) onId(id);
  },
};

onEach("waiting for a migration", (test) => {
  for (const [name, follow] of Object.entries(FOLLOWERS)) {
    test(`${name} backs off at its start and in its loop, warns once, and goes on`, async (fixture) => {
      const { client, fault, warnings } = await unmigrated(fixture);
      const ids: number[] = [];
      const startedAt = performance.now();
      const following = follow(client, (id) => ids.push(id));
      await until(() => fault.hits >= 4);
      assert.ok(performance.now() - startedAt >= 300, "three waits take at least 50, 100 and 200 ms");
      fault.on = false;
      await until(() => ids.length === 1);

      Object.assign(fault, { on: true, hits: 0 });
      await until(() => fault.hits >= 3);
      await fixture.client.producer("t", V1).produce(0);
      fault.on = false;
      await until(() => ids.length === 2);
      await client.close();
      await following;
      assert.deepEqual(ids, [1, 2]);
      assert.deepEqual(
        warnings().map(({ message, fields }) => [message, fields.topic, fields.hint]),
        [["Waiting for the topic to be migrated", "t", "Run migrate."]],
      );
    });

    for (const how of ["its signal", "close"]) {
      test(`${name} is ended by ${how} without another try`, async (fixture) => {
        const { client, fault } = await unmigrated(fixture);
        const stop = new AbortController();
        const following = follow(client, () => assert.fail("delivered"), stop.signal);
        await until(() => fault.hits >= 3);
        const { hits } = fault;
        if (how === "close") await client.close();
        else stop.abort();
        // A wait that ran its course would take longer than this timer, however busy the machine is.
        const late = new Promise((resolve) => setTimeout(resolve, 100, "late"));
        assert.deepEqual([await Promise.race([following, late]), fault.hits], [undefined, hits]);
      });
    }

    test(`${name} fails if the error is not retryable`, async (fixture) => {
      const { client, warnings } = await unmigrated(fixture, false);
      await rejectsWith(follow(client, () => assert.fail("delivered")), "NOT_MIGRATED");
      assert.deepEqual(warnings(), []);
    });
  }

  test("drain and pull do not wait", async (fixture) => {
    const consumer = (await unmigrated(fixture)).client.consumer("t", V1, { group: "g" });
    await rejectsWith(consumer.drain(() => assert.fail("delivered")), "NOT_MIGRATED");
    await rejectsWith(consumer.pull({ wait: "1m" }), "NOT_MIGRATED");
  });
});
