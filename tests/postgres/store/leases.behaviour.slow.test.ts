import assert from "node:assert/strict";
import { fill, gate, onEach, range, rejectsWith, sleep, until, V1 } from "../../support/fixture.ts";

const idsOf = ({ messages }: { messages: { id: number }[] }) => messages.map(({ id }) => id);

onEach("leases", (test) => {
  test("settling one of three leaves the other two, and success writes no row per message", async (fixture) => {
    await fill(fixture, 3);
    const consumer = fixture.client.consumer("t", V1, { group: "g" });
    const first = await consumer.pull({ max: 1 });
    const rest = await consumer.pull();
    assert.deepEqual([idsOf(first), idsOf(rest)], [[1], [2, 3]]);
    const position = async () => (await fixture.client.groups.list("t")).map((g) => [g.claimed, g.committed, g.lag])[0];

    await consumer.settle(rest.lease!, { done: [2, 3] });
    assert.deepEqual(await position(), [3, 0, 1]);
    await consumer.settle(first.lease!, { done: [1] });
    assert.deepEqual(await position(), [3, 3, 0]);
    assert.deepEqual(await consumer.pull(), { lease: null, expiresAt: null, messages: [] });
    for (const table of ["delivery", "delivery_log", "lease"]) {
      assert.deepEqual(await fixture.rows(`SELECT * FROM $.${table}_1`), []);
    }
  });

  test("a message in neither list goes back without using an attempt, with new ones", async (fixture) => {
    await fill(fixture, 4);
    const consumer = fixture.client.consumer("t", V1, { group: "g" });
    const { lease } = await consumer.pull({ max: 3 });
    await rejectsWith(consumer.settle(lease!, { done: [1, 4] }), "INVALID_ARGUMENT", /4 is not in this lease/);
    await consumer.settle(lease!, { done: [2] });
    await rejectsWith(consumer.settle(lease!, { done: [1] }), "LEASE_LOST");
    assert.deepEqual((await consumer.pull()).messages.map(({ id, attempt }) => [id, attempt]), [[1, 1], [3, 1], [
      4,
      1,
    ]]);
  });

  test("a holder whose lease was taken over changes nothing", async (fixture) => {
    await fill(fixture, 2);
    const consumer = fixture.client.consumer("t", V1, { group: "g", lease: "1m" });
    const old = await consumer.pull();
    await fixture.advance(50_000);
    assert.ok((await consumer.extend(old.lease!)).expiresAt > old.expiresAt!);
    await fixture.advance(50_000);
    assert.deepEqual(idsOf(await consumer.pull()), []);
    await fixture.advance(11_000);
    const taken = await consumer.pull();
    assert.deepEqual(idsOf(taken), [1, 2]);

    const before = await fixture.client.groups.list("t");
    await rejectsWith(consumer.settle(old.lease!, { done: [1], failed: [{ id: 2, error: "x" }] }), "LEASE_LOST");
    await rejectsWith(consumer.extend(old.lease!), "LEASE_LOST");
    assert.deepEqual(await fixture.client.groups.list("t"), before);
    await consumer.settle(taken.lease!, { done: [1, 2] });
  });

  test("a lease is good only for its own group", async (fixture) => {
    await fill(fixture, 1);
    const [mine, other] = ["mine", "other"].map((group) => fixture.client.consumer("t", V1, { group }));
    const { lease } = await mine.pull();
    await other.pull();
    await rejectsWith(other.settle(lease!, { done: [1] }), "LEASE_LOST");
    await rejectsWith(other.extend(lease!), "LEASE_LOST");
    await mine.settle(lease!, { done: [1] });
  });

  test("of a range that keeps expiring, only the message that kills its process ends up dead", async (fixture) => {
    await fill(fixture, 6);
    const consumer = fixture.client.consumer("t", V1, { group: "g", retry: { attempts: 2 } });
    const claims: number[][] = [];
    for (let pulled; (pulled = await consumer.pull()).lease;) {
      claims.push(idsOf(pulled));
      if (idsOf(pulled).includes(4)) await fixture.advance(31_000);
      else await consumer.settle(pulled.lease, { done: idsOf(pulled) });
    }
    assert.deepEqual(claims, [range(6, 1), range(6, 1), [1], [2], [3], [4], [4], [5], [6]]);
    const dead = await fixture.client.deadLetters.list("t", "g");
    assert.deepEqual(dead.map(({ id, attempt }) => [id, attempt]), [[4, 2]]);
    assert.match(dead[0].error, /expired/);
    assert.equal((await fixture.client.groups.list("t"))[0].committed, 6);
  });

  for (const keys of [0, 7, 500]) {
    test(`a large range that keeps expiring is split before any of it runs alone, with ${keys} keys`, async (fixture) => {
      await fixture.client.topics.register("t");
      const messages = range(500, 1).map((id) => ({ payload: id, key: keys ? `k${id % keys}` : undefined }));
      await fixture.client.producer("t", V1).produceBatch(messages);
      const consumer = fixture.client.consumer("t", V1, { group: "g", retry: { attempts: 1 } });
      const crashes: number[] = [];
      const done: number[] = [];
      let claims = 0;
      for (let pulled; (pulled = await consumer.pull({ max: 1000 })).lease; claims++) {
        if (idsOf(pulled).includes(100)) {
          crashes.push(pulled.messages.length);
          await fixture.advance(31_000);
        } else {
          done.push(...idsOf(pulled));
          await consumer.settle(pulled.lease, { done: idsOf(pulled) });
        }
      }
      assert.deepEqual([crashes[0], crashes[2], crashes.slice(3)], [500, 32, [1]]);
      assert.ok(claims < 60, `${claims} claims`);
      assert.deepEqual(done.toSorted((a, b) => a - b), range(500, 1).filter((id) => id !== 100));
      const ofOneKey = done.filter((id) => id % keys === 100 % keys);
      assert.deepEqual(ofOneKey, ofOneKey.toSorted((a, b) => a - b));
      const dead = await fixture.client.deadLetters.list("t", "g");
      assert.deepEqual(dead.map(({ id, attempt }) => [id, attempt]), [[100, 1]]);
    });
  }

  test("messages under suspicion run with no other beside them", async (fixture) => {
    await fill(fixture, 4);
    const consumer = fixture.client.consumer("t", V1, { group: "g" });
    for (const _ of range(2)) {
      await consumer.pull({ max: 3 });
      await fixture.advance(31_000);
    }
    const events: string[] = [];
    await consumer.drain(async ({ id }) => {
      events.push(`+${id}`);
      await sleep(20);
      events.push(`-${id}`);
    });
    assert.equal(events.join(""), "+1-1+2-2+3-3+4-4");
  });

  test("a handler that runs for five times its lease runs once", async (fixture) => {
    await fill(fixture, 1);
    let runs = 0;
    const consumers = range(2).map(() =>
      fixture.client.consumer("t", V1, { group: "g", lease: 800, pollInterval: 50 })
    );
    const running = consumers.map((consumer) => consumer.consume(() => (runs++, sleep(4000))));
    await until(async () => (await fixture.client.groups.list("t"))[0]?.committed === 1);
    await fixture.client.close();
    await Promise.all(running);
    assert.equal(runs, 1);
  });

  test("a handler's signal aborts when its lease is lost", async (fixture) => {
    await fill(fixture, 1);
    const started = gate();
    let reason;
    const draining = fixture.client.consumer("t", V1, { group: "g", lease: 3000 }).drain(
      async (_message, { signal }) => {
        started.open();
        await until(() => signal.aborted);
        reason = signal.reason.code;
      },
      { max: 1 },
    );
    await started.opened;
    await fixture.client.groups.seek("t", "g", "earliest");
    assert.equal((await draining).handled, 0);
    assert.equal(reason, "LEASE_LOST");
  });

  test("a slow message does not keep the rest of its lease from being settled", async (fixture) => {
    await fill(fixture, 3);
    const slow = gate();
    const attempts: number[] = [];
    const draining = fixture.client.consumer("t", V1, { group: "g", retry: { backoff: 0 } }).drain(
      ({ id, attempt }) => {
        if (id === 1) return slow.opened;
        if (id === 2 && attempts.push(attempt) === 1) throw new Error("once");
      },
    );
    await until(async () => (await fixture.client.groups.list("t"))[0]?.lag === 1);
    assert.deepEqual(attempts, [1, 2]);
    slow.open();
    assert.deepEqual(await draining, { handled: 3, failed: 1, more: false, nextDueAt: null });
  });

  test("a consumer that has become slow leaves what it has not started to others", async (fixture) => {
    await fill(fixture, 600);
    const [stuck, release] = [gate(), gate()];
    const consumer = fixture.client.consumer("t", V1, { group: "g", concurrency: 1 });
    const first = consumer.drain(({ id }) => id === 100 ? (stuck.open(), release.opened) : undefined);
    await stuck.opened;
    let helped = 0;
    await until(async () => (helped += (await consumer.drain(() => {})).handled) === 500);
    release.open();
    assert.equal((await first).handled, 100);
  });

  test("claims are bounded in bytes", async ({ client }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch(range(12).map(() => ({ payload: "x".repeat(2 ** 20 - 2) })));
    const consumer = client.consumer("t", V1, { group: "g" });
    const first = await consumer.pull();
    const second = await consumer.pull();
    assert.deepEqual([idsOf(first), idsOf(second)], [range(8, 1), range(4, 9)]);
    await consumer.settle(first.lease!);
    await consumer.settle(second.lease!);
    assert.deepEqual(idsOf(await consumer.pull()), range(8, 1));
  });
});
