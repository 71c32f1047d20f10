import assert from "node:assert/strict";
import { defineTopic, PermanentError } from "pgtopic";
import { Added, adds } from "../app/topics.ts";
import { type Fixture, onEach, onServer, range, rejectsWith } from "../support/fixture.ts";
import { openTransaction } from "../support/transactions.ts";
import { DAY, HOUR, ids, partitions, runOnce } from "../support/upkeep.ts";

async function open({ client }: Fixture, partitionSize = 1000) {
  const topic = client.topic(defineTopic("t", { types: [Added], indexKeys: true, retention: "1d", partitionSize }));
  await topic.register();
  const lengths = (...keys: string[]) => Promise.all(keys.map(async (key) => (await topic.load(key)).messages.length));
  return { topic, lengths };
}

onEach("Retention of histories", (test) => {
  test("keeps each whole until its newest message has expired, and then frees its partitions", async (fixture) => {
    const { topic, lengths } = await open(fixture, 2);
    await topic.append("alive", adds(1));
    await topic.append("ended", adds(1));
    await topic.produceBatch(adds(...range(56)));
    await topic.append("ended", adds(2));
    await fixture.advance(20 * HOUR);
    const { lastId } = await topic.append("alive", adds(2));
    await fixture.advance(5 * HOUR);
    await runOnce(fixture);
    assert.deepEqual([await lengths("alive", "ended"), await ids(fixture)], [[2, 0], [1, 60]]);
    assert.ok((await partitions(fixture)).length < 6);

    await fixture.advance(DAY);
    await runOnce(fixture);
    assert.deepEqual([await ids(fixture), await fixture.rows("SELECT FROM $.compaction_head_1")], [[], []]);
    await rejectsWith(topic.append("alive", adds(3), { expect: lastId }), "KEY_CONFLICT");
    await topic.append("alive", adds(3), { expect: null });
  });

  test("keeps one with a message that is unread, dead or delayed, until that is over", async (fixture) => {
    const { client, advance } = fixture;
    const { topic, lengths } = await open(fixture);
    const consumer = client.consumer("t", Added, { group: "g", onError() {} });
    const drain = () => consumer.drain(({ payload }) => payload === 0 && Promise.reject(new PermanentError("no")));
    await topic.append("dead", adds(0, 1));
    await topic.append("delayed", [{ type: Added, payload: 1, delay: "3d" }, ...adds(2)]);
    await topic.append("done", adds(1, 2));
    await topic.append("unread", adds(1));
    await drain();
    await topic.append("unread", adds(2));
    async function after(days: number) {
      await advance(days * DAY);
      await runOnce(fixture);
      return await lengths("dead", "delayed", "done", "unread");
    }
    assert.deepEqual(await after(1.1), [2, 2, 0, 2]);
    await client.deadLetters.discard("t", "g", { all: true });
    assert.deepEqual(await after(0.1), [0, 2, 0, 2]);
    assert.deepEqual(await after(2), [0, 2, 0, 2]);
    await drain();
    assert.deepEqual(await after(0.1), [0, 2, 0, 0]);
    assert.deepEqual([await after(0.8), await ids(fixture)], [[0, 0, 0, 0], []]);
  });

  test("leaves the rows of an ended history out of its key's next one", async (fixture) => {
    const { topic, lengths } = await open(fixture);
    await topic.append("a", adds(1, 2));
    await fixture.run("DELETE FROM $.compaction_head_1");
    await fixture.advance(2 * DAY);
    await topic.append("a", adds(3), { expect: null });
    assert.deepEqual(await lengths("a"), [1]);
    await runOnce(fixture);
    assert.deepEqual(await ids(fixture), [3]);
  });
});

onServer("Retention beside an open append", (test) => {
  test("keeps that key's history", async (fixture) => {
    const { topic, lengths } = await open(fixture);
    const { lastId } = await topic.append("a", adds(1));
    await topic.append("b", adds(1));
    await fixture.advance(2 * DAY);
    const { tx, commit } = await openTransaction(fixture.database);
    await topic.append("a", adds(2), { expect: lastId, tx });
    await runOnce(fixture).finally(commit);
    assert.deepEqual(await lengths("a", "b"), [2, 0]);
  });
});
