import assert from "node:assert/strict";
import { breakpoint } from "../support/breakpoint.ts";
import { fill, gate, onEach, range, rejectsWith, sleep, until, V1 } from "../support/fixture.ts";

onEach("the consumer's loop", (test) => {
  test("runs as many handlers at once as its concurrency allows", async (fixture) => {
    await fill(fixture, 40);
    let [running, most] = [0, 0];
    const { handled } = await fixture.client.consumer("t", V1, { group: "g", concurrency: 5 }).drain(async () => {
      most = Math.max(most, ++running);
      await sleep(5);
      running--;
    });
    assert.deepEqual([handled, most], [40, 5]);
  });

  test("settles a message whatever its handler does to the object", async (fixture) => {
    await fill(fixture, 2);
    const consumer = fixture.client.consumer("t", V1, { group: "g" });
    assert.equal((await consumer.drain((message) => void (message.id = 99), { max: 2 })).handled, 2);
  });

  test("a drain stops at its max or its timeout, and says whether there is more", async (fixture) => {
    await fill(fixture, 50);
    const consumer = fixture.client.consumer("t", V1, { group: "g", concurrency: 1 });
    assert.deepEqual(await consumer.drain(() => {}, { max: 20 }), {
      handled: 20,
      failed: 0,
      more: true,
      nextDueAt: null,
    });
    const slow = await consumer.drain(() => sleep(200), { timeout: 100 });
    assert.ok(slow.handled <= 1 && slow.more);
    const rest = await consumer.drain(() => {}, { max: 30 - slow.handled });
    assert.deepEqual([rest.handled + slow.handled, rest.more], [30, false]);
  });

  test("a drain handles what its own handlers produce", async (fixture) => {
    await fill(fixture, 1);
    const producer = fixture.client.producer("t", V1);
    const result = await fixture.client.consumer("t", V1, { group: "g" }).drain(({ id }) =>
      id < 5 && producer.produce(id)
    );
    assert.equal(result.handled, 5);
  });

  test("is woken by a produce, without polling", async ({ client, newClient }) => {
    await client.topics.register("t");
    const seen: number[] = [];
    const running = client.consumer("t", V1, { group: "g", pollInterval: "1h" }).consume(({ id }) =>
      void seen.push(id)
    );
    const pulling = client.consumer("t", V1, { group: "p", pollInterval: "1h" }).pull({ wait: "1h" });
    await until(async () => (await client.groups.list("t")).length === 2);
    for (const id of range(3, 1)) {
      await newClient().producer("t", V1).produce(id);
      await until(() => seen.length === id);
    }
    assert.equal((await pulling).messages[0].id, 1);
    await client.close();
    await running;
  });

  test("polls when nothing wakes it", async ({ client, newClient }) => {
    await client.topics.register("t");
    const consumer = newClient({ notify: false }).consumer("t", V1, { group: "g", pollInterval: 20 });
    assert.equal((await consumer.pull({ wait: 30 })).lease, null);
    const pulling = consumer.pull({ wait: "1h" });
    await sleep(50);
    await client.producer("t", V1).produce(1);
    assert.equal((await pulling).messages.length, 1);
  });

  test("an aborted pull gives back what it had claimed", async (fixture) => {
    await fill(fixture, 2);
    const { database, newClient, client } = fixture;
    const stop = new AbortController();
    const atClaim = breakpoint("claim", () => stop.abort());
    const aborting = newClient({}, database, atClaim);
    await client.consumer("t", V1, { group: "g" }).drain(() => {}, { max: 1 });
    assert.equal((await aborting.consumer("t", V1, { group: "g" }).pull({ signal: stop.signal })).lease, null);
    assert.equal(atClaim.hits(), 1);
    assert.deepEqual((await client.consumer("t", V1, { group: "g" }).pull()).messages.map(({ id }) => id), [2]);
  });

  test("stopping waits for handlers, aborts at the deadline, and frees the leases", async (fixture) => {
    await fill(fixture, 10);
    const closing = fixture.newClient();
    const [allStarted, finish] = [gate(), gate()];
    const events: string[] = [];
    const running = closing.consumer("t", V1, { group: "g", concurrency: 3, stopTimeout: 1000 }).consume(
      async ({ id }, { signal }) => {
        if (id === 4) allStarted.open();
        if (id === 2) {
          await finish.opened;
          await closing.producer("t", V1).produce("from a handler that is ending");
        }
        if (id === 3) await until(() => signal.aborted).then(() => (events.push("3 aborted"), signal.throwIfAborted()));
        if (id === 4) await new Promise(() => {});
        events.push(`${id} done`);
      },
    );
    await allStarted.opened;
    const closed = closing.close();
    finish.open();
    await Promise.all([closed, running]);
    assert.deepEqual(events.sort(), ["1 done", "2 done", "3 aborted"]);
    assert.deepEqual(await fixture.rows("SELECT * FROM $.lease_1"), []);
    const { messages } = await fixture.client.consumer("t", V1, { group: "g" }).pull();
    assert.deepEqual(messages.map(({ id, attempt }) => [id, attempt]), range(9, 3).map((id) => [id, 1]));
    await rejectsWith(closing.consumer("t", V1, { group: "g" }).drain(() => {}), "CLIENT_CLOSED");
  });

  test("ends with an error when its group is deleted or its topic destroyed", async (fixture) => {
    await fill(fixture, 1);
    const { client } = fixture;
    const consume = (group: string) => client.consumer("t", V1, { group, pollInterval: 20 }).consume(() => {});
    const deleted = rejectsWith(consume("deleted"), "GROUP_NOT_FOUND");
    const destroyed = rejectsWith(consume("destroyed"), "TOPIC_NOT_FOUND");
    await until(async () => (await client.groups.list("t")).filter(({ committed }) => committed === 1).length === 2);
    await client.groups.delete("t", "deleted");
    await deleted;
    await client.topics.destroy("t", { force: true });
    await destroyed;
  });

  test("produce, claim and settle take one statement each, and a cold handle one more", async (fixture) => {
    await fill(fixture, 1);
    const { database, client, newClient } = fixture;
    await client.consumer("t", V1, { group: "g" }).drain(() => {});
    let statements = 0;
    const counted = newClient({}, {
      query: (text, params) => (statements++, database.query(text, params)),
      transaction: () => assert.fail("A transaction was opened"),
    });
    const [producer, consumer] = [counted.producer("t", V1), counted.consumer("t", V1, { group: "g" })];
    for (const expected of [5, 8]) {
      const { id } = await producer.produce(1, { key: "k" });
      await consumer.settle((await consumer.pull()).lease!, { done: [id] });
      assert.equal(statements, expected);
    }
  });

  test("a tail follows the log until it is stopped", async (fixture) => {
    await fill(fixture, 300);
    const { client } = fixture;
    const stop = new AbortController();
    const all = await client.topics.tail("t", { from: "earliest", signal: stop.signal });
    const ofKey = await client.topics.tail("t", { key: "k" });
    await client.producer("t", V1).produceBatch([{ payload: 0 }, { payload: 1, key: "k" }]);
    const ids: number[] = [];
    for await (const { id } of all) if (ids.push(id) === 302) stop.abort();
    assert.deepEqual(ids, range(302, 1));
    assert.equal((await ofKey.next()).value.id, 302);
    const waiting = ofKey.next();
    await client.close();
    assert.equal((await waiting).done, true);
  });
});
