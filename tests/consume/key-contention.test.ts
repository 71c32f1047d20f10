import assert from "node:assert/strict";
import { internalsOf } from "../../src/client-internals.ts";
import { checkConsumer } from "../../src/consume/options.ts";
import { type Fixture, onEach, range, V1 } from "../support/fixture.ts";

/** Leases the first `leased` messages to another consumer. The next 300 have its keys, and the last has its own. */
async function behindLease({ client }: Fixture, leased: number) {
  await client.topics.register("t");
  const keys = [...range(leased), ...range(300).map((n) => n % leased), "other"];
  await client.producer("t", V1).produceBatch(keys.map((key) => ({ payload: 0, key: `${key}` })));
  const consumer = client.consumer("t", V1, { group: "g" });
  const { lease, messages } = await consumer.pull({ max: leased });
  const group = internalsOf(client).store.topic("t").group(checkConsumer(V1, { group: "g" }));
  return {
    consumer,
    claim: (backOff?: number) => group.claim({ max: 1000, ownLeases: [], backOff }),
    settle: () => consumer.settle(lease!, { done: messages.map(({ id }) => id) }),
  };
}

onEach("a claim behind another lease's keys", (test) => {
  test("backs off from a large lease, and then takes its messages with none parked", async (fixture) => {
    const { claim, settle } = await behindLease(fixture, 300);
    const yielded = await claim(0);
    assert.deepEqual([yielded.count, yielded.parked, yielded.more], [0, 0, true]);
    assert.ok(yielded.blockedBy);
    await settle();
    const next = await claim(0);
    assert.deepEqual([next.count, next.parked, next.blockedBy], [301, 0, null]);
  });

  test("parks behind a small lease", async (fixture) => {
    const { count, parked } = await (await behindLease(fixture, 100)).claim(0);
    assert.deepEqual([count, parked], [1, 300]);
  });

  test("stops yielding to a lease that lasts, so another key does not wait for it", async (fixture) => {
    const { consumer, settle } = await behindLease(fixture, 300);
    const keys: unknown[] = [];
    await consumer.drain(({ key }) => void keys.push(key));
    assert.deepEqual(keys, ["other"]);
    await settle();
    assert.equal((await consumer.drain(() => {})).handled, 300);
  });
});
