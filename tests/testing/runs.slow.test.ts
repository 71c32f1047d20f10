import assert from "node:assert/strict";
import { createClient, defineMessage, PermanentError, RetryLater } from "pgtopic";
import { HarnessError } from "pgtopic/testing";
import { gate, range, rejectsWith, V1 } from "../support/fixture.ts";
import { onEachHarness, type Open } from "../support/harnesses.ts";

const NOW = "2020-06-01T00:00:00.000Z";
const START = Date.parse(NOW);

async function openOrders(open: Open, settings = {}) {
  const harness = await open({ now: NOW, setup: "CREATE TABLE effects (id integer)" });
  await harness.client.topics.register("orders", settings);
  return {
    harness,
    producer: harness.client.producer("orders", V1),
    consumer: (options = {}) => harness.client.consumer("orders", V1, { group: "g", ...options }),
    elapsed: () => harness.clock.now().getTime() - START,
  };
}

function fail(): never {
  throw new Error("boom");
}

async function messageOf(work: Promise<unknown>) {
  const error = await work.then(() => assert.fail("It passed"), (thrown) => thrown);
  assert.ok(error instanceof HarnessError, error.stack);
  return error.message;
}

onEachHarness("the harness's clock", (test) => {
  test("stands still, and moves to the millisecond", async (open) => {
    const { harness, producer, consumer } = await openOrders(open);
    await producer.produce(1, { delay: "10m" });
    await harness.expectProduced("orders", { createdAt: new Date(NOW) });
    await harness.clock.advance(599_999);
    assert.equal((await consumer().drain(() => {})).handled, 0);
    await harness.clock.advance("1ms");
    assert.equal((await consumer().drain(() => {})).handled, 1);
  });

  test("adds up moves that overlap, and refuses bad ones", async (open) => {
    const { harness, elapsed } = await openOrders(open);
    await Promise.all([harness.clock.advance("1s"), harness.clock.advance("2s")]);
    await rejectsWith(harness.clock.advance("soon"), "INVALID_ARGUMENT", /duration/);
    await rejectsWith(harness.clock.advance(-1), "INVALID_ARGUMENT");
    await rejectsWith(harness.clock.advanceTo(new Date(NOW)), "INVALID_ARGUMENT", /cannot go back/);
    await harness.clock.advanceTo(new Date(START + 4000));
    assert.equal(elapsed(), 4000);
  });

  test("fires each tick on the way at its own time, but none of a paused schedule", async (open) => {
    const { harness } = await openOrders(open);
    for (const [name, cron] of [["a", "*/20 * * * *"], ["b", "30 * * * *"], ["paused", "* * * * *"]]) {
      await harness.client.schedules.register(name, { cron, topic: "orders", type: V1, payload: name });
    }
    await harness.client.schedules.pause("paused");
    await harness.clock.advance("1h");
    const ticks = (await harness.produced("orders")).map((m) => [m.payload, (m.createdAt.getTime() - START) / 60_000]);
    assert.deepEqual(ticks, [["a", 20], ["b", 30], ["a", 40], ["a", 60]]);
  });

  test("applies retention and ends idempotency keys", async (open) => {
    const { harness, producer } = await openOrders(open, { retention: "7d" });
    await producer.produce("old", { idempotencyKey: "k" });
    await harness.clock.advance("6d");
    assert.equal((await producer.produce("new", { idempotencyKey: "k" })).duplicate, false);
    await harness.clock.advance("2d");
    assert.deepEqual((await harness.produced("orders")).map(({ payload }) => payload), ["new"]);
  });

  test("wakes a running consumer, also of a client that the application made", async (open) => {
    const { harness, producer } = await openOrders(open);
    const own = createClient(harness.database, { schema: harness.schema });
    await producer.produceBatch([{ payload: 0 }, { payload: 1, delay: "1d" }]);
    const gates = [gate(), gate()];
    const running = own.consumer("orders", V1, { group: "g", pollInterval: "1d" })
      .consume(({ payload }) => gates[payload].open());
    await gates[0].opened;
    await harness.clock.advance("1d");
    await gates[1].opened;
    await own.close();
    await running;
  });
});

onEachHarness("runUntilIdle and crash", (test, server) => {
  test("retries come at the same times on every run, until the message is dead", async (open) => {
    async function attemptTimes() {
      const { harness, producer, consumer, elapsed } = await openOrders(open);
      await producer.produce(1);
      const times: number[] = [];
      const result = await harness.runUntilIdle(consumer(), () => times.push(elapsed()) && fail());
      assert.deepEqual([result.handled, result.failed, result.errors.length], [0, 5, 5]);
      await harness.expectDeadLettered("orders", "g", { attempt: 5, error: "boom" });
      assert.ok(harness.logs.some(({ level, fields }) => level !== "debug" && fields.group === "g"));
      return times;
    }
    const times = await attemptTimes();
    assert.ok(times[4] >= 11_250 && times[4] <= 15_000, String(times));
    assert.deepEqual(await attemptTimes(), times);
  });

  test("a crashed consumer's messages come again at the end of its lease", async (open) => {
    const { harness, producer, consumer, elapsed } = await openOrders(open);
    await producer.produceBatch([{ payload: 1 }, { payload: 2 }]);
    const { lease, messages } = await harness.crash(consumer());
    assert.deepEqual(messages.map(({ id }) => id), [1, 2]);
    assert.equal((await harness.runUntilIdle(consumer(), () => {})).handled, 2);
    assert.equal(elapsed(), 30_000);
    await rejectsWith(consumer().settle(lease!, { done: [1] }), "LEASE_LOST");
  });

  test("a handler that retries for ever ends the run with its last error", async (open) => {
    const { harness, producer, consumer } = await openOrders(open);
    await producer.produce({ id: "a1" });
    for (const [group, after] of [["slow", "1h"], ["at once", 0]] as const) {
      let calls = 0;
      const run = harness.runUntilIdle(consumer({ group }), () => {
        calls++;
        throw new RetryLater(after);
      }, { maxDeliveries: 4 });
      assert.match(await messageOf(run), /delivered 4 times.*for ever: #1 v1 { id: "a1" }.*RetryLater/);
      assert.equal(calls, 4);
      assert.equal((await harness.runUntilIdle(consumer({ group }), () => {})).handled, 1);
    }
  });

  test("a handler that feeds itself ends the run, and a long backlog does not", async (open) => {
    const { harness, producer, consumer } = await openOrders(open);
    await producer.produceBatch(range(20).map((payload) => ({ payload })));
    assert.equal((await harness.runUntilIdle(consumer(), () => {}, { maxNewMessages: 0 })).handled, 20);
    await producer.produce(0);
    const run = harness.runUntilIdle(consumer(), () => producer.produce(0), { maxNewMessages: 5 });
    assert.match(await messageOf(run), /more than 5 messages were produced/);
  });

  test("twice delivers each message again, in key order and with no attempt used", async (open) => {
    const { harness, producer, consumer, elapsed } = await openOrders(open);
    await producer.produceBatch(range(3).map((payload) => ({ payload, key: "k" })));
    const seen: string[] = [];
    const note = ({ id, attempt }) => seen.push(`${id}/${attempt}`);
    const result = await harness.runUntilIdle(consumer(), note, { twice: true });
    assert.deepEqual(result, { handled: 3, failed: 0, errors: [] });
    assert.deepEqual(seen.splice(0), ["1/1", "1/1", "2/1", "2/1", "3/1", "3/1"]);
    await harness.runUntilIdle(consumer({ group: "batch" }), { batch: (all) => all.forEach(note) }, { twice: true });
    assert.deepEqual(seen, ["1/1", "2/1", "3/1", "1/1", "2/1", "3/1"]);
    assert.equal(elapsed(), 0);
  });

  test("twice leaves a transactional handler's writes once, and a failure as it is", async (open) => {
    const { harness, producer, consumer } = await openOrders(open);
    await producer.produceBatch(range(3).map((payload) => ({ payload })));
    const insert = (tx, id) => tx.query(`INSERT INTO effects VALUES (${id})`);
    await harness.runUntilIdle(consumer({ transactional: true }), ({ id }, { tx }) => insert(tx, id), { twice: true });
    const { errors } = await harness.runUntilIdle(consumer({ group: "batch", transactional: true }), {
      async batch(messages, context) {
        for (const message of messages) {
          if (message.id === 2) context.fail(message, new PermanentError("no"));
          else await insert(context.tx, 10 + message.id);
        }
      },
    }, { twice: true });
    const { rows } = await harness.database.query("SELECT string_agg(id::text, ' ' ORDER BY id) AS ids FROM effects");
    assert.deepEqual(rows, [{ ids: "1 2 3 11 13" }]);
    assert.equal(errors.length, 1);
    await harness.expectDeadLettered("orders", "batch", { id: 2 }, { count: 1 });
  });

  test("another harness's consumer ends the run", async (open) => {
    const { producer, consumer } = await openOrders(open);
    await producer.produce(1, { delay: "1s" });
    assert.match(await messageOf((await open()).runUntilIdle(consumer(), () => {})), /this harness's clock/);
  });

  if (!server) return;
  test("an open transaction that holds messages back ends the run", async (open) => {
    const { harness, producer, consumer } = await openOrders(open);
    await harness.client.transaction(async (tx) => {
      await producer.produce(1, { tx });
      await producer.produce(2);
      assert.match(await messageOf(harness.runUntilIdle(consumer(), () => {})), /still open/);
    });
  });
});

onEachHarness("expectations", (test) => {
  async function withOrders(open: Open) {
    const orders = await openOrders(open);
    await orders.producer.produceBatch([
      { payload: { id: "a1", cents: 950, items: [{ sku: "x", n: 1 }], at: NOW }, key: "k1", headers: { by: "web" } },
      { payload: { id: "a2", cents: 100, items: [] } },
    ]);
    return orders;
  }

  test("a pattern matches the parts that it names", async (open) => {
    const { harness } = await withOrders(open);
    for (
      const [pattern, ids] of [
        [{}, [1, 2]],
        [{ payload: { items: [{ sku: "x" }] } }, [1]],
        [{ payload: { items: [] } }, [2]],
        [{ payload: { id: /^a/g } }, [1, 2]],
        [{ payload: { cents: (cents) => cents < 500 } }, [2]],
        [{ payload: { cents: "100" } }, []],
        [{ payload: { at: new Date(NOW) } }, [1]],
        [{ payload: { at: undefined } }, [2]],
        [{ payload: null }, []],
        [{ key: null, version: 1 }, [2]],
        [{ headers: { by: { asymmetricMatch: (by) => by === "web" } } }, [1]],
      ]
    ) {
      assert.deepEqual((await harness.produced("orders", pattern)).map(({ id }) => id), ids, JSON.stringify(pattern));
    }
  });

  test("a failure shows the nearest miss, and what is there", async (open) => {
    const { harness } = await withOrders(open);
    assert.equal(
      await messageOf(harness.expectProduced("orders", { payload: { id: "a2", cents: 950 }, key: null })),
      [
        'Expected a message like { payload: { id: "a2", cents: 950 }, key: null } in topic "orders", and found none.',
        'Nearest miss: #2 v1 { id: "a2", cents: 100, items: [] }',
        "  payload.cents is 100, not 950",
        "It has 2 messages:",
        `  #1 v1 key "k1" headers { by: "web" } { id: "a1", cents: 950, items: [{ sku: "x", n: 1 }], at: "${NOW}" }`,
        '  #2 v1 { id: "a2", cents: 100, items: [] }',
      ].join("\n"),
    );
    assert.match(await messageOf(harness.expectProduced("orders", {}, { count: 1 })), /exactly 1 message.*found 2/);
    assert.match(await messageOf(harness.expectNotProduced("orders", { id: 2 })), /no message.*\nMatching:\n {2}#2/);
  });

  test("a pattern tells names, tenants and cancelled messages apart", async (open) => {
    const { harness } = await openOrders(open);
    const producer = harness.client.producer("orders", defineMessage({ name: "Reminder", version: 1 }));
    for (const n of [1, 2]) await producer.produce(n, { key: "k", tenant: "acme", delay: "1h", replace: true });
    await harness.expectProduced("orders", { name: "Reminder", tenant: /^ac/ }, { count: 2 });
    await harness.expectNotProduced("orders", { name: null });
    assert.equal((await harness.expectProduced("orders", { cancelled: false }, { count: 1 })).payload, 2);
    assert.match(
      await messageOf(harness.expectNotProduced("orders", { cancelled: true })),
      /#1 "Reminder" v1 cancelled key "k" tenant "acme" 1$/,
    );
    await rejectsWith(harness.expectNotProduced("orders", { cancelled: "yes" as never }), "INVALID_ARGUMENT", /never/);
  });

  test("dead letters are matched by their error too", async (open) => {
    const { harness, consumer } = await withOrders(open);
    await consumer({ retry: { attempts: 1 } }).drain(({ id }) => id === 2 && fail());
    assert.equal((await harness.expectDeadLettered("orders", "g", { error: /^bo/ })).id, 2);
    await harness.expectNotDeadLettered("orders", "g", { id: 1 });
    assert.match(await messageOf(harness.expectNotDeadLettered("orders", "g")), /#2 .* error "boom"/);
    assert.match(
      await messageOf(harness.expectDeadLettered("orders", "g", { error: "x" })),
      /error is "boom", not "x"/,
    );
  });

  test("a misspelling cannot pass, and no message is too far down to be found", async (open) => {
    const { harness, producer } = await withOrders(open);
    await rejectsWith(harness.expectNotProduced("order"), "TOPIC_NOT_FOUND");
    await rejectsWith(harness.expectNotDeadLettered("orders", "nobody"), "GROUP_NOT_FOUND");
    await rejectsWith(harness.expectNotProduced("orders", { cents: 950 }), "INVALID_ARGUMENT", /"cents".*payload/);
    await rejectsWith(harness.expectNotProduced("orders", { id: "a1" } as never), "INVALID_ARGUMENT", /under payload/);
    await rejectsWith(harness.expectNotProduced("orders", { key: 7 } as never), "INVALID_ARGUMENT", /never match/);
    await rejectsWith(harness.expectProduced("orders", /absent/ as never), "INVALID_ARGUMENT", /not this RegExp/);
    await producer.produceBatch(range(1100).map((payload) => ({ payload })));
    assert.equal((await harness.expectProduced("orders", { payload: 1099 })).id, 1102);
    assert.match(await messageOf(harness.expectProduced("orders", { payload: -1 })), /and 1092 more$/);
  });
});
