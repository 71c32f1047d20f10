import assert from "node:assert/strict";
import { nextTurn } from "../../src/util/timers.ts";
import { fill, onEach, range, until, V1 } from "../support/fixture.ts";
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

  /** Drains three leases of one message. Their handlers end while the fourth claim, which finds nothing, is held up. */
  async function finishDuringClaim(fixture, options, resume: () => unknown) {
    await fill(fixture, 3);
    const { database, statements } = spied(fixture.database);
    let [claims, open] = [0, (): void => {}];
    const held = new Promise<void>((resolve) => open = resolve);
    const query = async (text: string, params) => {
      const holdsAll = text.includes(".claim_") && JSON.parse(params[2]).own_leases.split(",").length === 3;
      if (holdsAll && claims++ === 0) {
        await nextTurn();
        open();
        await resume();
      }
      return await database.query(text, params);
    };
    const { handled } = await fixture.newClient({}, { ...database, query })
      .consumer("t", V1, { group: "g", batchSize: 1, ...options })
      .drain(({ id }) => held.then(() => id === 2 ? "result" : undefined));
    assert.equal(handled, 3);
    assert.deepEqual(await fixture.rows("SELECT committed::int FROM $.cursor_1"), [{ committed: 3 }]);
    return statements.filter((text) => text.includes(".settle_"));
  }

  test("takes all the leases that finished during the claim before", async (fixture) => {
    const settles = await finishDuringClaim(fixture, {}, nextTurn);
    assert.deepEqual(settles.map((text) => text.includes(".claim_")), [true]);
  });

  test("keeps each lease's results", async (fixture) => {
    await finishDuringClaim(fixture, { results: true }, nextTurn);
    assert.equal((await fixture.client.groups.waitFor("t", "g", 2)).result, "result");
  });

  test("does not wait for a claim that is stuck", async (fixture) => {
    const isSettled = async () => (await fixture.rows("SELECT FROM $.lease_1")).length === 0;
    await finishDuringClaim(fixture, {}, () => until(isSettled));
  });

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
