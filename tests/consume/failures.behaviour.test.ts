import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { getEventListeners } from "node:events";
import { runInNewContext } from "node:vm";
import * as v from "valibot";
import { defineMessage, type ErrorListener, PermanentError, type PgTopicError, RetryLater } from "pgtopic";
import { withEffects } from "../support/effects.ts";
import { fill, onEach, range, rejectsWith, until, V1 } from "../support/fixture.ts";

function recorder() {
  const calls: { error: Error; id: number; attempt: number; willRetry: boolean }[] = [];
  const onError: ErrorListener = (error, { topic, group, message: { id, attempt }, willRetry }) => {
    assert.deepEqual([topic, group], ["t", "g"]);
    calls.push({ error: error as Error, id, attempt, willRetry });
  };
  const seen = () => calls.map(({ id, attempt, willRetry }) => `${id}.${attempt} ${willRetry}`).sort();
  return { calls, onError, seen };
}

const twice = { group: "g", retry: { attempts: 2, backoff: 0 } } as const;

onEach("onError", (test) => {
  test("hears each failed attempt once, whatever its cause", async (fixture) => {
    await fill(fixture, 6);
    const { calls, onError, seen } = recorder();
    const thrown = new TypeError("no");
    const type = defineMessage({ version: 1, schema: v.pipe(v.number(), v.notValue(3)) });
    await fixture.newClient({ onError }).consumer("t", type, { ...twice, timeout: 200, stopTimeout: 0 }).drain(
      ({ id }) => {
        if (id === 1) throw thrown;
        if (id === 2) throw new PermanentError("never");
        if (id === 3) return new Promise(() => {});
        if (id === 5) throw new RetryLater("1h");
      },
    );
    assert.deepEqual(seen(), ["1.1 true", "1.2 false", "2.1 false", "3.1 true", "3.2 false", "4.1 false"]);
    const errorOf = (id: number) => calls.find((call) => call.id === id)!.error as PgTopicError;
    assert.equal(errorOf(1), thrown);
    assert.deepEqual([errorOf(3).code, errorOf(4).code], ["HANDLER_TIMEOUT", "INVALID_PAYLOAD"]);
    assert.ok(!fixture.logs.some(({ message }) => message === "A handler failed"));
  });

  test("hears of a failed commit", async (fixture) => {
    const { write } = await withEffects(fixture, 1);
    const { calls, onError, seen } = recorder();
    await fixture.client.consumer("t", V1, { ...twice, transactional: true, onError })
      .drain((_, { tx }) => write(tx, 1).then(() => write(tx, 1)));
    assert.deepEqual(seen(), ["1.1 true", "1.2 false"]);
    assert.match(calls[0].error.message, /duplicate key/);
  });

  test("does not hear of a batch's message that only waits for its key", async ({ client }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch([..."aab"].map((key) => ({ key, payload: 0 })));
    const { onError, seen } = recorder();
    const { failed } = await client.consumer("t", V1, { group: "g", retry: { backoff: "1h" }, onError })
      .drain({ batch: () => Promise.reject(new Error("all")) });
    assert.deepEqual([failed, seen()], [2, ["1.1 true", "3.1 true"]]);
  });

  test("of a consumer replaces the client's, and its own failure is only logged", async (fixture) => {
    await fill(fixture, 1);
    const { calls, onError } = recorder();
    const { failed } = await fixture.newClient({ onError })
      .consumer("t", V1, { ...twice, onError: () => Promise.reject(new Error("reporter is down")) })
      .drain(() => assert.fail("no"));
    assert.deepEqual([failed, calls], [2, []]);
    assert.equal(fixture.logs.find(({ level }) => level === "error")?.fields.error, "reporter is down");
    const notAFunction = { group: "g", onError: "log" as never };
    await rejectsWith(() => fixture.client.consumer("t", V1, notAFunction), "INVALID_ARGUMENT", /onError/);
  });

  test("left out, gives a few lines that say why, without the payload", async ({ client, logs }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch(range(100).map((n) => ({ payload: { card: `4111-${n}`, pin: 97 } })));
    await client.consumer("t", V1, twice).drain(({ payload }) => {
      throw new RangeError(`the bank refused ${JSON.stringify(payload)}`);
    });
    const warnings = logs.filter(({ level }) => level === "warn");
    assert.ok(warnings.length <= 10, `${warnings.length} lines`);
    assert.deepEqual([warnings[0].message, warnings[0].fields.id], ["A handler failed", 1]);
    assert.match(warnings[0].fields.error as string, /^RangeError: the bank refused/);
    assert.doesNotMatch(warnings.map(({ fields }) => fields.error).join(), /4111|97/);
  });
});

onEach("what a handler throws", (test) => {
  test("is stored with its causes, inner errors and a bounded stack", async (fixture) => {
    const refused = Object.assign(new Error(""), { code: "ECONNREFUSED" });
    const circular = new Error("round");
    const thrown = [
      new AggregateError([refused, new TypeError("second")]),
      new Error("x".repeat(50_000), { cause: new SyntaxError("the root\0") }),
      runInNewContext("new RangeError('from another realm')"),
      Object.assign(circular, { cause: circular }),
      "text",
    ];
    await fill(fixture, thrown.length);
    await fixture.client.consumer("t", V1, { group: "g", retry: { attempts: 1 } })
      .drain(({ id }) => Promise.reject(thrown[id - 1]));
    const [aggregate, long, foreign, round, text] = await fixture.client.deadLetters.list("t", "g");
    assert.equal(aggregate.error, "AggregateError: Error [ECONNREFUSED]; TypeError: second");
    assert.match(aggregate.stack!, /failures\.behaviour\.test\.ts[^]*Inner error: TypeError: second/);
    assert.ok(long.stack!.length <= 8001);
    assert.match(long.stack!, /failures\.behaviour\.test\.ts[^]*Caused by: SyntaxError: the root/);
    assert.equal(foreign.error, "RangeError: from another realm");
    assert.match(round.error, /^round \(caused by round/);
    assert.deepEqual([text.error, text.stack], ["text", null]);
  });

  test("is honoured if it comes from another copy of the package", async (fixture) => {
    const path = new URL("../../src/model/handler-errors.ts?copy", import.meta.url).href;
    const copy = await import(path);
    assert.notEqual(copy.PermanentError, PermanentError);
    class Declined extends copy.PermanentError {}
    const lookalike = Object.assign(new Error("not ours"), { name: "PermanentError" });
    const thrown = [new copy.PermanentError("no"), new Declined(), new copy.RetryLater("1h"), lookalike];
    await fill(fixture, thrown.length);
    const { client } = fixture;
    await client.consumer("t", V1, { group: "g", retry: { backoff: "1h" } })
      .drain(({ id }) => Promise.reject(thrown[id - 1]));
    assert.deepEqual((await client.deadLetters.list("t", "g")).map(({ id }) => id), [1, 2]);
    assert.deepEqual((await client.retries.list("t", "g")).map(({ id, attempt }) => [id, attempt]), [[3, 0], [4, 1]]);

    class Own extends PermanentError {}
    assert.ok(!(thrown[0] instanceof Own));
  });
});

onEach("handlers", (test) => {
  test("each start in the consumer's async context", async (fixture) => {
    await fill(fixture, 20);
    const storage = new AsyncLocalStorage<unknown>();
    const inherited = new Set<unknown>();
    const handler = (value: unknown) => {
      inherited.add(storage.getStore());
      storage.enterWith(value);
    };
    const handlers = [handler, (value: unknown) => Promise.resolve(handler(value)), { batch: handler }];
    for (const transactional of [false, true]) {
      for (const [index, each] of handlers.entries()) {
        const options = { group: `${transactional}${index}`, transactional, batchSize: 8, concurrency: 2 };
        await storage.run("consumer", () => fixture.client.consumer("t", V1, options).drain(each));
      }
    }
    assert.deepEqual([...inherited], ["consumer"]);
  });

  test("of many consumers share one listener on their signal", async (fixture) => {
    await fill(fixture, 1);
    const stop = new AbortController();
    let handled = 0;
    const running = range(12).map((n) =>
      fixture.client.consumer("t", V1, { group: `g${n}` }).consume(() => handled++, { signal: stop.signal })
    );
    await until(() => handled === 12);
    assert.equal(getEventListeners(stop.signal, "abort").length, 1);
    stop.abort();
    await Promise.all(running);
  });
});
