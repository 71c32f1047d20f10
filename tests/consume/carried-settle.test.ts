import assert from "node:assert/strict";
import { fill, onEach, range, V1 } from "../support/fixture.ts";
import { spied } from "../support/upkeep.ts";

onEach("a settle that carries the next claim", (test) => {
  for (const [name, options] of Object.entries({ key: {}, limit: { ordering: "none", limits: { inFlight: 1 } } })) {
    test(`costs one round trip for each message that waits for a ${name}`, async (fixture) => {
      await fill(fixture, 0);
      await fixture.client.producer("t", V1).produceBatch(range(10).map((payload) => ({ key: "k", payload })));
      const { database, statements } = spied(fixture.database);
      const seen = [];
      const { handled } = await fixture.newClient({}, database)
        .consumer("t", V1, { group: "g", concurrency: 1, batchSize: 1, ...options })
        .drain(({ payload }) => void seen.push(payload));
      assert.deepEqual([handled, seen], [10, range(10)]);
      const settles = statements.filter((text) => text.includes(".settle_"));
      assert.deepEqual(settles.map((text) => text.includes(".claim_")), range(10).map(() => true));
      assert.deepEqual(await fixture.rows("SELECT committed::int FROM $.cursor_1"), [{ committed: 10 }]);
    });
  }

  test("is sent alone when that claim fails", async (fixture) => {
    await fill(fixture, 1);
    const { database } = fixture;
    const query = (text, params) =>
      text.includes("UNION ALL SELECT part") ? database.query("SELECT 1 / 0") : database.query(text, params);
    const consumer = fixture.newClient({}, { ...database, query }).consumer("t", V1, { group: "g" });
    await assert.rejects(consumer.drain(() => {}), /division by zero/);
    assert.deepEqual(await fixture.rows("SELECT committed::int FROM $.cursor_1"), [{ committed: 1 }]);
  });

  test("does not count a lease that a seek has voided", async (fixture) => {
    await fill(fixture, 1);
    let runs = 0;
    const { handled } = await fixture.client.consumer("t", V1, { group: "g" }).drain(async () => {
      if (runs++ === 0) await fixture.client.groups.seek("t", "g", "earliest");
    });
    assert.deepEqual([runs, handled], [2, 1]);
  });
});
