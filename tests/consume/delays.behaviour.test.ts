import assert from "node:assert/strict";
import { fill, type Fixture, onEach, range, rejectsWith, V1, V2 } from "../support/fixture.ts";
import { openTransaction } from "../support/transactions.ts";
import { HOUR } from "../support/upkeep.ts";

async function drained({ client }: Fixture, group = "g", options = {}) {
  const seen: unknown[] = [];
  await client.consumer("t", V1, { group, ...options }).drain(({ payload }) => void seen.push(payload));
  return seen;
}

const figures = async ({ client }: Fixture) =>
  (await client.groups.list("t")).map(({ lag, delayed }) => ({ lag, delayed }));
const reminders = (count: number, options = {}) =>
  range(count).map((payload) => ({ payload, delay: "1h", ...options }));

onEach("a delayed message", (test, backend) => {
  test("costs a group no row, and is no lag until it is due", async (fixture) => {
    await fill(fixture, 0);
    await drained(fixture);
    const producer = fixture.client.producer("t", V1);
    await producer.produceBatch([...reminders(3000), { payload: "now" }]);
    assert.deepEqual(await figures(fixture), [{ lag: 1, delayed: 3000 }]);
    assert.deepEqual(await drained(fixture), ["now"]);
    assert.deepEqual(await fixture.rows("TABLE $.delivery_1"), []);
    assert.deepEqual(await figures(fixture), [{ lag: 0, delayed: 3000 }]);
    assert.equal((await fixture.client.groups.list("t"))[0].committed, 0);
    await fixture.advance(HOUR);
    assert.deepEqual(await figures(fixture), [{ lag: 3000, delayed: 0 }]);
    assert.deepEqual((await drained(fixture)).sort((a, b) => a - b), range(3000));
  });

  test("comes before what its key gets after its due time, however many are due with it", async (fixture) => {
    await fill(fixture, 0);
    const producer = fixture.client.producer("t", V1);
    await producer.produceBatch([...reminders(6000), { payload: "first", key: "K", delay: "1h" }]);
    await drained(fixture);
    await fixture.advance(HOUR + 300);
    await producer.produce("second", { key: "K" });
    assert.deepEqual((await drained(fixture)).filter((payload) => typeof payload === "string"), ["first", "second"]);
  });

  test("has the same place for every group, through failures too", async (fixture) => {
    await fill(fixture, 0);
    const producer = fixture.client.producer("t", V1, { key: "K" });
    await producer.produceBatch([{ payload: "expire", delay: "2h" }, { payload: "remind", delay: "1h" }, {
      payload: "welcome",
    }]);
    const prompt = await drained(fixture, "prompt");
    await fixture.advance(HOUR + 1);
    await producer.produce("between");
    const late = await drained(fixture, "late");
    prompt.push(...await drained(fixture, "prompt"));
    await fixture.advance(HOUR);
    prompt.push(...await drained(fixture, "prompt"));
    late.push(...await drained(fixture, "late"));

    const failing: unknown[] = [];
    await fixture.client.consumer("t", V1, { group: "failing", retry: { backoff: 0 }, onError() {} }).drain(
      (message) => {
        if (message.attempt === 1) throw new Error("Once");
        failing.push(message.payload);
      },
    );
    const expected = ["welcome", "remind", "between", "expire"];
    assert.deepEqual([prompt, late, await drained(fixture, "new"), failing], range(4).map(() => expected));
  });

  test("survives a seek back, and is counted by a seek forward", async (fixture) => {
    const { client: { groups, producer } } = fixture;
    await fill(fixture, 0);
    await producer("t", V1).produceBatch([...reminders(1000), { payload: "plain" }]);
    for (const group of ["back", "forward", "time"]) await drained(fixture, group);
    assert.deepEqual(await groups.seek("t", "back", { id: 1001 }), { id: 1001, replayed: 1, abandoned: 0 });
    assert.deepEqual(await groups.seek("t", "forward", "latest"), { id: 1002, replayed: 0, abandoned: 1000 });
    const [{ createdAt }] = await fixture.client.topics.read("t");
    await fixture.advance(HOUR);
    assert.deepEqual([(await drained(fixture, "back")).length, await drained(fixture, "forward")], [1001, []]);

    await drained(fixture, "time");
    const time = new Date(createdAt.getTime() + HOUR / 2);
    assert.deepEqual(await groups.seek("t", "time", { time }), { id: 1002, replayed: 1000, abandoned: 0 });
    assert.equal((await drained(fixture, "time")).length, 1000);
  });

  test("that was skipped for its type is delivered once after a replay", async (fixture) => {
    const { client } = fixture;
    await fill(fixture, 0);
    await client.producer("t", V2).produce("later", { delay: "1h" });
    await drained(fixture);
    const consumer = client.consumer("t", [V1, V2], { group: "g" });
    await consumer.drain(() => {});
    assert.equal(await client.groups.replaySkipped("t", "g"), 1);
    assert.equal((await consumer.drain(() => {})).handled, 0);
    await fixture.advance(HOUR);
    assert.equal((await consumer.drain(() => {})).handled, 1);
  });

  test("is refused on a compacted topic", async ({ client, run }) => {
    await client.topics.register("t", { compacted: true });
    for (const [name, value] of Object.entries({ delay: "1h", deliverAt: new Date() })) {
      const call = client.producer("t", V1).produce(20, { key: "price", [name]: value });
      await rejectsWith(call, "INVALID_ARGUMENT", new RegExp(`compacted, so it takes no ${name}`));
    }
    await assert.rejects(run("SELECT $.produce('t', 1, '20', 'price', deliver_at => now())"), /takes no deliver_at/);
  });

  if (!backend.server) return;
  for (const end of ["commit", "rollback"]) {
    test(`waits for the ${end} of what was produced before it fell due`, async (fixture) => {
      await fill(fixture, 0);
      const producer = fixture.client.producer("t", V1, { key: "K" });
      await producer.produce("reminder", { delay: "1h" });
      const open = await openTransaction(fixture.database);
      await producer.produce("earlier", { tx: open.tx });
      await fixture.advance(HOUR);
      assert.deepEqual(await drained(fixture), []);
      await open[end]();
      assert.deepEqual(await drained(fixture), end === "commit" ? ["earlier", "reminder"] : ["reminder"]);
    });
  }
});
