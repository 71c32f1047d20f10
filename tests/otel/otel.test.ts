import assert from "node:assert/strict";
import { after, before } from "node:test";
import { context, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { AnyMessage, defineMessage, defineTopic, RetryLater } from "pgtopic";
import { instrument } from "pgtopic/otel";
import { type Fixture, onEach, range, rejectsWith, sleep, V1, V2 } from "../support/fixture.ts";

async function traced(f: Fixture) {
  const exporter = new InMemorySpanExporter();
  const tracerProvider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  await f.client.topics.register("t");
  return {
    client: instrument(f.client, { tracerProvider, propagator: new W3CTraceContextPropagator() }),
    tracer: tracerProvider.getTracer("app"),
    async spans(name: string) {
      await tracerProvider.forceFlush();
      // The exporter confirms each span on a timer, which must not outlive the test.
      await sleep(1);
      return exporter.getFinishedSpans().filter((span) => span.name === name);
    },
  };
}

onEach("tracing", (test) => {
  before(() => void context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable()));
  after(() => context.disable());

  test("a typed topic's messages carry their traces to a worker's handlers", async (f) => {
    const { client, spans } = await traced(f);
    const topic = client.topic(defineTopic("t", { types: [V1, V2] }));
    await topic.produce(V2, 1);
    await topic.produceBatch([{ type: V1, payload: 2, tenant: "a" }, { type: V2, payload: 3, tenant: "a" }]);
    await client.worker([topic.group("g", { concurrency: 1 }, () => {})]).drain();

    const [one, batch] = await spans("send t");
    const labels = ({ attributes }) => [attributes["pgtopic.message.version"], attributes["pgtopic.message.tenant"]];
    assert.deepEqual([one, batch].map(labels), [[2, undefined], [undefined, "a"]]);
    assert.deepEqual(
      (await spans("process t")).map((span) => span.parentSpanContext?.spanId),
      [one, batch, batch].map((span) => span.spanContext().spanId),
    );
  });

  test("an append has a span, which its messages carry", async (f) => {
    const { client, spans } = await traced(f);
    const topic = client.topic(defineTopic("histories", { types: [V1], indexKeys: true }));
    await topic.register();
    await topic.append("a", [{ type: V1, payload: 1 }], { expect: null });
    const [[span], { messages }] = [await spans("send histories"), await topic.load("a")];
    assert.ok(messages[0].headers.traceparent.includes(span.spanContext().spanId));
  });

  test("one trace runs from the producer's caller, through the headers, into the handler", async (f) => {
    const { client, tracer, spans } = await traced(f);
    await tracer.startActiveSpan("request", async (span) => {
      await client.producer("t", V2, { headers: { a: "1" } }).produce("secret", { headers: { b: "2" } });
      span.end();
    });
    await client.consumer("t", V2, { group: "g", transactional: true }).drain(async ({ headers }, { tx, signal }) => {
      assert.deepEqual([Object.keys(headers).sort(), signal.aborted], [["a", "b", "traceparent"], false]);
      await tx.query("SELECT 1");
      tracer.startSpan("inside").end();
    });

    const chain = (await Promise.all(["request", "send t", "process t", "inside"].map(spans))).flat();
    const [, send, handle] = chain;
    assert.equal(chain.length, 4);
    assert.deepEqual(
      chain.slice(1).map((span) => span.parentSpanContext?.spanId),
      chain.slice(0, 3).map((span) => span.spanContext().spanId),
    );
    assert.deepEqual([send!.kind, handle!.kind], [SpanKind.PRODUCER, SpanKind.CONSUMER]);
    assert.deepEqual(handle!.attributes, {
      "messaging.system": "pgtopic",
      "messaging.operation.name": "process",
      "messaging.operation.type": "process",
      "messaging.destination.name": "t",
      "messaging.consumer.group.name": "g",
      "messaging.message.id": "1",
      "pgtopic.message.version": 2,
      "pgtopic.message.attempt": 1,
    });
    assert.equal(send!.attributes["messaging.message.id"], "1");
  });

  test("spans have the message's name and tenant", async (f) => {
    const { client, spans } = await traced(f);
    const producer = client.producer("t", defineMessage({ name: "Paid", version: 1 }), { tenant: "acme" });
    await producer.produce(1, { tenant: "zeta" });
    await producer.produceBatch([{ payload: 2 }]);
    await producer.produceBatch([{ payload: 3 }, { payload: 4, tenant: "zeta" }]);
    await client.consumer("t", AnyMessage, { group: "g", concurrency: 1 }).drain(() => {});

    const labels = async (name: string) =>
      (await spans(name)).map(({ attributes: a }) => `${a["pgtopic.message.name"]} ${a["pgtopic.message.tenant"]}`);
    assert.deepEqual(await labels("send t"), ["Paid zeta", "Paid acme", "Paid undefined"]);
    assert.deepEqual(await labels("process t"), ["Paid zeta", "Paid acme", "Paid acme", "Paid zeta"]);
  });

  test("a failure marks the span without its text, and asking for a retry does not", async (f) => {
    const { client, spans } = await traced(f);
    const producer = client.producer("t", V1);
    const results = await Promise.all(range(2).map((payload) => producer.produce(payload)));
    assert.deepEqual(results.map(({ id }) => id), [1, 2]);
    await rejectsWith(producer.produce(NaN), "INVALID_PAYLOAD");
    await rejectsWith(producer.produce(1, { headers: "x" as never }), "INVALID_ARGUMENT", /headers/);
    await client.consumer("t", V1, { group: "g", retry: { backoff: "1h" } }).drain(({ id }) => {
      throw id === 1 ? new TypeError("secret") : new RetryLater("1h");
    });
    const outcomes = (await spans("process t")).map(({ status, attributes, events }) => {
      return [status, attributes["error.type"], events];
    });
    assert.deepEqual(outcomes, [
      [{ code: SpanStatusCode.ERROR }, "TypeError", []],
      [{ code: SpanStatusCode.UNSET }, undefined, []],
    ]);
    assert.equal((await spans("send t"))[2]!.attributes["error.type"], "INVALID_PAYLOAD");
  });

  test("a batch has one span, linked to each message's origin, and its context still works", async (f) => {
    const { client, spans } = await traced(f);
    await client.producer("t", V1).produceBatch([{ payload: 1 }, { payload: 2 }]);
    await f.client.producer("t", V1).produce("untraced");
    const result = await client.consumer("t", V1, { group: "g", retry: { backoff: "1h" } }).drain({
      batch(messages, { fail, signal }) {
        assert.ok(!signal.aborted && trace.getActiveSpan());
        fail(messages[0]!, new Error("no"));
      },
    });
    assert.deepEqual([result.handled, result.failed], [2, 1]);
    const [[send], [handle]] = [await spans("send t"), await spans("process t")];
    const { spanId } = send!.spanContext();
    assert.deepEqual(handle!.links.map((link) => link.context.spanId), [spanId, spanId]);
    assert.deepEqual([handle!.attributes["messaging.batch.message_count"], handle!.status.code], [
      3,
      SpanStatusCode.ERROR,
    ]);
  });

  test("with no SDK registered, messages are as they would be without it", async (f) => {
    await f.client.topics.register("t", { compacted: true });
    await instrument(f.client).kv("t", V1).set("k", 1);
    assert.deepEqual((await f.client.topics.read("t")).map(({ key, headers }) => [key, headers]), [["k", {}]]);
  });
});
