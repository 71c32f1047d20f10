import assert from "node:assert/strict";
import * as v from "valibot";
import { defineMessage, PermanentError, RetryLater } from "pgtopic";
import { onEach, range, until, V1, V2 } from "../support/fixture.ts";

const HOUR = 3_600_000;

onEach("failures", (test) => {
  test("back off, doubling up to the maximum, and end as a dead letter", async ({ client, advance, rows, logs }) => {
    await client.topics.register("t");
    await client.producer("t", V2).produceBatch([{ payload: "secret" }, { payload: "fine" }]);
    const consumer = client.consumer("t", V2, { group: "g", retry: { attempts: 4, backoff: "1h", maxBackoff: "3h" } });
    const attempts: number[] = [];
    const drain = () =>
      consumer.drain(({ payload, attempt }) => {
        if (payload === "fine") return;
        attempts.push(attempt);
        throw new TypeError(`cannot use ${payload}`);
      });

    for (const backoff of [HOUR, 2 * HOUR, 3 * HOUR]) {
      const { failed, nextDueAt } = await drain();
      const [row] = await rows("SELECT failed_at FROM $.delivery_1");
      const waitMs = nextDueAt!.getTime() - Date.parse(row.failed_at);
      assert.equal(failed, 1);
      assert.ok(waitMs >= 0.75 * backoff && waitMs <= backoff, `${waitMs} for ${backoff}`);
      await advance(0.7 * backoff);
      assert.equal((await drain()).failed, 0);
      assert.deepEqual((await client.groups.list("t")).map((g) => [g.committed, g.retrying]), [[0, 1]]);
      await advance(0.3 * backoff);
    }
    assert.deepEqual(await drain(), { handled: 0, failed: 1, more: false, nextDueAt: null });
    assert.deepEqual(attempts, [1, 2, 3, 4]);
    assert.deepEqual((await client.groups.list("t")).map((g) => [g.committed, g.retrying, g.dead, g.lag]), [[
      2,
      0,
      1,
      0,
    ]]);
    const [dead] = await client.deadLetters.list("t", "g");
    assert.deepEqual([dead.id, dead.attempt, dead.error], [1, 4, "TypeError: cannot use secret"]);
    assert.deepEqual(logs.map(({ level, fields }) => [level, fields.version]).at(-1), ["warn", 2]);
    assert.doesNotMatch(JSON.stringify(logs), /secret/);
  });

  test("PermanentError is final, and RetryLater uses no attempt", async ({ client, advance }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch([{ payload: "permanent" }, { payload: "later" }]);
    const consumer = client.consumer("t", V1, { group: "g", retry: { attempts: 2 } });
    const seen: unknown[] = [];
    for (const _ of range(3)) {
      await consumer.drain(({ payload, attempt }) => {
        seen.push(`${payload} ${attempt}`);
        throw payload === "later" ? new RetryLater("1h") : new PermanentError("no such customer");
      });
      await advance(HOUR);
    }
    assert.deepEqual(seen, ["permanent 1", "later 1", "later 1", "later 1"]);
    assert.deepEqual((await client.deadLetters.list("t", "g")).map(({ error }) => error), ["no such customer"]);

    const { lease } = await consumer.pull();
    await consumer.settle(lease!, { failed: [{ id: 2, error: "busy", retryAfter: "1m" }] });
    assert.equal((await consumer.pull()).lease, null);
    await advance(60_000);
    assert.equal((await consumer.pull()).messages[0].attempt, 1);
  });

  test("whatever is thrown is recorded readably", async ({ client }) => {
    const cycle: Record<string, unknown> = { big: 1n };
    cycle.self = cycle;
    const thrown: [unknown, string][] = [
      [new Error("a\0b \ud83d"), "a\\u0000b \\ud83d"],
      ["text", "text"],
      [undefined, "undefined"],
      [{ status: 503 }, '{"status":503}'],
      [cycle, '{"big":"1","self":"[repeated]"}'],
      [Symbol("s"), "Symbol(s)"],
      [new Error("outer", { cause: new RangeError("inner") }), "outer (caused by RangeError: inner)"],
      ["x".repeat(10_000), `${"x".repeat(4000)}…`],
    ];
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch(thrown.map((_, payload) => ({ payload })));
    const consumer = client.consumer("t", V1, { group: "g", retry: { attempts: 2, backoff: 0 } });
    assert.equal((await consumer.drain(({ id }) => Promise.reject(thrown[id - 1][0]))).failed, 2 * thrown.length);
    assert.deepEqual(
      (await client.deadLetters.list("t", "g")).map(({ error }) => error),
      thrown.map(([, text]) => text),
    );
  });

  test("a payload that fails its schema is dead at once, and never reaches a handler", async ({ client }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch([{ n: "1" }, { n: 2 }, {}].map((payload) => ({ payload, key: "k" })));
    const Strict = defineMessage({ version: 1, schema: v.object({ n: v.number() }) });
    const drained = await client.consumer("t", Strict, { group: "drains" }).drain(({ id }) => assert.equal(id, 2));
    assert.deepEqual([drained.handled, drained.failed], [1, 2]);
    const puller = client.consumer("t", Strict, { group: "pulls" });
    assert.deepEqual((await puller.pull({ max: 1 })).messages.map(({ id }) => id), [2]);
    const [dead] = await client.deadLetters.list("t", "pulls");
    assert.deepEqual([dead.id, dead.attempt], [1, 1]);
    assert.match(dead.error, /version 1: payload\.n/);
  });

  test("a handler that outlasts its timeout is aborted and fails, even if it never ends", async ({ client }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch(range(3).map((payload) => ({ payload })));
    const signals: AbortSignal[] = [];
    const consumer = client.consumer("t", V1, {
      group: "g",
      timeout: 50,
      stopTimeout: 10,
      concurrency: 1,
      retry: { attempts: 1 },
    });
    const result = await consumer.drain(({ id }, { signal }) =>
      id < 3 && (signals.push(signal), new Promise(() => {}))
    );
    assert.deepEqual([result.handled, result.failed], [1, 2]);
    assert.deepEqual(signals.map(({ reason }) => reason.code), ["HANDLER_TIMEOUT", "HANDLER_TIMEOUT"]);
    assert.match((await client.deadLetters.list("t", "g"))[0].error, /timed out after 50ms/);
  });

  test("in a batch, single messages can fail, and a throw fails all", async ({ client }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch(range(4).map((payload) => ({ payload })));
    const batches: number[][] = [];
    const result = await client.consumer("t", V1, { group: "g", retry: { backoff: 0 } }).drain({
      batch(messages, { fail }) {
        batches.push(messages.map(({ id }) => id));
        if (batches.length === 1) throw new Error("all");
        if (batches.length > 2) return;
        fail(messages[1], new Error("one"));
        fail(messages[2], new PermanentError("dead"));
      },
    });
    assert.deepEqual(batches, [[1, 2, 3, 4], [1, 2, 3, 4], [2]]);
    assert.deepEqual([result.handled, result.failed], [3, 6]);
  });

  test("the delivery log records what the topic's setting says", async ({ client, rows }) => {
    const expected = { off: [], failures: ["1 1 retry"], all: ["1 1 retry", "1 2 done", "2 1 done"] };
    for (const [deliveryLog, lines] of Object.entries(expected)) {
      const { id } = await client.topics.register(deliveryLog, { deliveryLog: deliveryLog as never });
      await client.producer(deliveryLog, V1).produceBatch([{ payload: 1 }, { payload: 2 }]);
      await client.consumer(deliveryLog, V1, { group: "g", retry: { backoff: 0 } })
        .drain((message) => assert.ok(message.id + message.attempt > 2, "once"));
      const logged = await rows(
        `SELECT concat_ws(' ', message_id, attempt, outcome) AS line FROM $.delivery_log_${id}`,
      );
      assert.deepEqual(logged.map(({ line }) => line).sort(), lines);
    }
  });

  test("delays follow the database's clock, whatever the application's says", async ({ client, advance }) => {
    await advance(-HOUR);
    await client.topics.register("t");
    const producer = client.producer("t", V1);
    await producer.produce("delay", { delay: "10m" });
    await producer.produce("deliverAt", { deliverAt: new Date(Date.now() - HOUR / 2) });
    await producer.produce("soon", { delay: 100 });
    const seen: unknown[] = [];
    const consumer = client.consumer("t", V1, { group: "g", pollInterval: "1h" });
    const stop = new AbortController();
    const running = consumer.consume(({ payload }) => void seen.push(payload), { signal: stop.signal });
    await until(() => seen.length > 0);
    stop.abort();
    await running;
    for (const expected of [["soon"], ["soon", "delay"], ["soon", "delay", "deliverAt"]]) {
      await consumer.drain(({ payload }) => void seen.push(payload));
      assert.deepEqual(seen, expected);
      await advance(HOUR / 3);
    }
  });
});
