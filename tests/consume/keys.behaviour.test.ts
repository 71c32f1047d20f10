import assert from "node:assert/strict";
import fc from "fast-check";
import { type Client, PermanentError } from "pgtopic";
import { gate, range, sleep, until, V1 } from "../support/fixture.ts";
import { onEachHarness } from "../support/harnesses.ts";

/** One message for each letter, which is its key. */
async function produce(client: Client, keys: string) {
  await client.topics.register("t");
  await client.producer("t", V1).produceBatch([...keys].map((key) => ({ payload: 0, key })));
}

const idsOf = ({ messages }: { messages: { id: number }[] }) => messages.map(({ id }) => id);

onEachHarness("order per key", (test) => {
  test("a held key waits, and other keys do not", async (open) => {
    const { client } = await open();
    await produce(client, "abaacb");
    const consumer = client.consumer("t", V1, { group: "g" });
    const first = await consumer.pull({ max: 1 });
    assert.deepEqual(idsOf(await consumer.pull()), [2, 5, 6]);
    assert.deepEqual(idsOf(await consumer.pull()), []);
    await consumer.settle(first.lease!, { done: [1] });
    await produce(client, "ab");
    assert.deepEqual(idsOf(await consumer.pull()), [3, 4, 7]);
  });

  test("after a failure the rest of its key waits, even if reported done, and uses no attempt", async (open) => {
    const { client, clock } = await open();
    await produce(client, "aaaab");
    const consumer = client.consumer("t", V1, { group: "g", retry: { backoff: "1h" } });
    const { lease } = await consumer.pull();
    await consumer.settle(lease!, { done: [1, 3, 5], failed: [{ id: 2, error: "x" }, { id: 4, error: "y" }] });
    await produce(client, "ab");
    assert.deepEqual(idsOf(await consumer.pull()), [7]);
    await clock.advance("1h");
    const again = (await consumer.pull()).messages.filter(({ key }) => key === "a");
    assert.deepEqual(again.map(({ id, attempt }) => [id, attempt]), [[2, 2], [3, 1], [4, 1], [6, 1]]);
  });

  test("a dead message frees its key, and joins its order again when redriven", async (open) => {
    const { client } = await open();
    await produce(client, "aaa");
    const consumer = client.consumer("t", V1, { group: "g" });
    const seen: number[] = [];
    await consumer.drain(({ id }) => id === 1 ? Promise.reject(new PermanentError("no")) : seen.push(id));
    assert.deepEqual(seen, [2, 3]);

    await produce(client, "aa");
    const held = await consumer.pull({ max: 1 });
    await client.deadLetters.redrive("t", "g", { all: true });
    assert.deepEqual(idsOf(await consumer.pull()), []);
    await consumer.settle(held.lease!, { done: [4] });
    assert.deepEqual(idsOf(await consumer.pull()), [1, 5]);
  });

  test("a delayed message does not hold its key until it falls due", async (open) => {
    const { client, clock } = await open();
    await client.topics.register("t");
    await client.producer("t", V1).produce(0, { key: "a", delay: "10s" });
    await produce(client, "a");
    const consumer = client.consumer("t", V1, { group: "g" });
    const held = await consumer.pull();
    assert.deepEqual(idsOf(held), [2]);
    await clock.advance("10s");
    assert.deepEqual(idsOf(await consumer.pull()), []);
    await consumer.settle(held.lease!, { done: [2] });
    assert.deepEqual(idsOf(await consumer.pull()), [1]);
  });

  test("a redriven message goes ahead of a later one's retry, and one that falls due goes behind", async (open) => {
    const { client, clock } = await open();
    await produce(client, "a");
    await client.producer("t", V1).produce(0, { key: "a", delay: "10s" });
    await produce(client, "aa");
    const consumer = client.consumer("t", V1, { group: "g" });
    const failed = [{ id: 1, error: "x", permanent: true }, { id: 3, error: "x", retryAfter: "1h" }];
    await consumer.settle((await consumer.pull()).lease!, { failed });

    const seen: number[] = [];
    const drain = () => consumer.drain(({ id }) => seen.push(id));
    await clock.advance("10s");
    await drain();
    await client.deadLetters.redrive("t", "g", { all: true });
    await drain();
    assert.deepEqual(seen, [1]);
    await clock.advance("1h");
    await drain();
    assert.deepEqual(seen, [1, 3, 4, 2]);
  });

  test("one key's handlers run in turn, and different keys' at once", async (open) => {
    const { client } = await open();
    await produce(client, "aabab");
    const events: string[] = [];
    const bDone = gate();
    await client.consumer("t", V1, { group: "g" }).drain(async ({ id }) => {
      events.push(`+${id}`);
      await (id === 1 ? bDone.opened : sleep(1));
      events.push(`-${id}`);
      if (id === 5) bDone.open();
    });
    assert.equal(events.join(""), "+1+3-3+5-5-1+2-2+4-4");
  });

  test("other keys get past the long queue of a stuck one", async (open) => {
    const { client } = await open();
    await produce(client, `${"a".repeat(3000)}b`);
    const bRan = gate();
    const seen: number[] = [];
    await client.consumer("t", V1, { group: "g" }).drain(({ id, key }) => {
      seen.push(id);
      return key === "b" ? bRan.open() : bRan.opened;
    });
    assert.deepEqual(seen, [1, 3001, ...range(2999, 2)]);
  });

  test('with ordering "none", one key\'s messages run at once and do not wait for a retry', async (open) => {
    const { client } = await open();
    await produce(client, "aaa");
    let started = 0;
    const consumer = client.consumer("t", V1, { group: "g", ordering: "none", retry: { backoff: "1h" } });
    const { handled, failed } = await consumer.drain(async ({ id }) => {
      started++;
      await until(() => started === 3);
      assert.notEqual(id, 1);
    });
    assert.deepEqual([handled, failed], [2, 1]);
  });

  test("random pulls, settles and crashes keep every key in order and lose nothing", async (open) => {
    const { client, clock } = await open();
    const step = fc.oneof(
      fc.record({ produce: fc.stringMatching(/^[abc]{1,6}$/) }),
      fc.record({ pull: fc.integer({ min: 1, max: 5 }) }),
      fc.record({ pull: fc.integer({ min: 1, max: 5 }) }),
      fc.record({
        settle: fc.nat(),
        outcomes: fc.array(fc.constantFrom("done", "done", "retry", "dead", "back"), { minLength: 5 }),
      }),
      fc.record({ crash: fc.constant(true) }),
    );
    let runs = 0;
    await client.topics.register("t");
    const property = fc.asyncProperty(fc.array(step, { minLength: 15, maxLength: 30 }), async (steps) => {
      const consumer = client.consumer("t", V1, {
        group: `g${runs++}`,
        start: "latest",
        retry: { attempts: 99, backoff: 0 },
      });
      await consumer.pull();
      const unsettled = new Map<string, number[]>([["a", []], ["b", []], ["c", []]]);
      let leases: Awaited<ReturnType<typeof consumer.pull>>[] = [];

      async function pull(max: number) {
        const pulled = await consumer.pull({ max });
        for (const [key, ids] of unsettled) {
          const got = pulled.messages.filter((message) => message.key === key).map(({ id }) => id);
          const held = leases.some(({ messages }) => messages.some((message) => message.key === key));
          assert.deepEqual(got, held ? [] : ids.slice(0, got.length));
          assert.ok(pulled.lease || held || ids.length === 0, `key ${key} is stuck`);
        }
        if (pulled.lease) leases.push(pulled);
      }
      async function settle(index: number, outcomes: string[]) {
        const [{ lease, messages }] = leases.splice(index % leases.length, 1);
        const having = (...kinds: string[]) => messages.filter((_, place) => kinds.includes(outcomes[place]));
        await consumer.settle(lease!, {
          done: having("done").map(({ id }) => id),
          failed: having("retry", "dead").map((m) => ({ id: m.id, error: "x", permanent: having("dead").includes(m) })),
        });
        for (const { key, id } of having("done", "dead")) {
          if (unsettled.get(key!)![0] === id) unsettled.get(key!)!.shift();
        }
      }

      for (const each of steps) {
        if ("produce" in each) {
          const batch = [...each.produce].map((key) => ({ payload: 0, key }));
          const results = await client.producer("t", V1).produceBatch(batch);
          results.forEach(({ id }, place) => unsettled.get(batch[place].key)!.push(id));
        } else if ("pull" in each) await pull(each.pull);
        else if ("settle" in each && leases.length > 0) await settle(each.settle, each.outcomes);
        else if ("crash" in each) await clock.advance("30s").then(() => leases = []);
      }
      do {
        while (leases.length > 0) await settle(0, Array(5).fill("done"));
        await pull(5);
      } while (leases.length > 0);
      assert.deepEqual([...unsettled.values()].flat(), []);
    });
    await fc.assert(property, { seed: 20261225, numRuns: 25 });
  });
});
