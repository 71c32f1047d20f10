import assert from "node:assert/strict";
import { defineMessage } from "pgtopic";
import { type Fixture, onEach, range, rejectsWith, V1 } from "../support/fixture.ts";
import { HOUR } from "../support/upkeep.ts";

const Other = defineMessage({ name: "Other", version: 1 });
const DEBOUNCE = { key: "k", delay: "2h", replace: true, maxDelay: "4.5h" };

async function drained({ client }: Fixture) {
  const payloads: unknown[] = [];
  const consumer = client.consumer("t", [V1, Other], { group: "g", concurrency: 1 });
  await consumer.drain(({ payload }) => void payloads.push(payload));
  return payloads;
}

onEach("maxDelay", (test) => {
  test("runs a debounce under steady input, and then counts anew", async (fixture) => {
    await fixture.client.topics.register("t", { partitionSize: 3 });
    const edits = fixture.client.producer("t", V1, DEBOUNCE);
    const seen = [];
    for (const hour of range(10)) {
      await edits.produce(hour);
      await fixture.advance(HOUR);
      seen.push(await drained(fixture));
    }
    assert.deepEqual(seen, [[], [], [], [], [4], [], [], [], [], [9]]);
  });

  test("counts for each key and name of a batch, and anew after a cancel", async (fixture) => {
    const { client } = fixture;
    await client.topics.register("t");
    const edits = client.producer("t", V1, { ...DEBOUNCE, delay: "4h" });
    await edits.produceBatch([{ payload: "old" }, { payload: "old", key: "cancelled" }]);
    await client.topics.cancel("t", { key: "cancelled" });
    await fixture.advance(3 * HOUR);
    await client.producer("t", Other, { ...DEBOUNCE, delay: "4h" }).produce("other name");
    await edits.produceBatch([
      { payload: "replaced in its batch" },
      { payload: "bounded" },
      { payload: "new key", key: "l" },
      { payload: "after a cancel", key: "cancelled" },
    ]);
    await fixture.advance(2 * HOUR);
    assert.deepEqual(await drained(fixture), ["bounded"]);
    await fixture.advance(2 * HOUR);
    assert.deepEqual(await drained(fixture), ["other name", "new key", "after a cancel"]);
  });

  test("also bounds a first message and a deliverAt, and makes an overdue one due at once", async (fixture) => {
    await fixture.client.topics.register("t");
    const edits = fixture.client.producer("t", V1, DEBOUNCE);
    await edits.produce("far off", { key: "far", deliverAt: new Date("9000-01-01") });
    await edits.produce("old");
    await fixture.advance(HOUR);
    await edits.produce("overdue", { maxDelay: "1m" });
    assert.deepEqual(await drained(fixture), ["overdue"]);
    await fixture.advance(4 * HOUR);
    assert.deepEqual(await drained(fixture), ["far off"]);
  });

  test("needs replace and a length, and a call can opt out of both", async ({ client }) => {
    await client.topics.register("t");
    const edits = client.producer("t", V1);
    await rejectsWith(edits.produce(1, { ...DEBOUNCE, replace: false }), "INVALID_ARGUMENT", /maxDelay needs replace/);
    for (const maxDelay of [0, -1, "soon"]) {
      await rejectsWith(edits.produce(1, { ...DEBOUNCE, maxDelay }), "INVALID_ARGUMENT", /maxDelay/);
    }
    assert.equal((await client.producer("t", V1, DEBOUNCE).produce(1, { replace: false })).id, 1);
  });
});
