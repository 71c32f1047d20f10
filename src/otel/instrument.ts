import { propagation, type TextMapPropagator, trace, type TracerProvider } from "@opentelemetry/api";
import * as v from "valibot";
import type { TopicDefinition } from "../app/definition.ts";
import type { TypedTopic } from "../app/topic.ts";
import type { Client } from "../client.ts";
import type { Consumer } from "../consume/consumer.ts";
import type { ConsumerOptions } from "../consume/options.ts";
import { check } from "../model/check.ts";
import { type MessageType, typeId } from "../model/message-type.ts";
import { VERSION } from "../postgres/version.ts";
import type { Producer } from "../produce/producer.ts";
import { options } from "../util/checks.ts";
import { tracedConsumer } from "./consumer.ts";
import { tracedKv, tracedProducer } from "./producer.ts";
import type { Tracing } from "./spans.ts";
import { tracedTopic } from "./topic.ts";

export interface InstrumentOptions {
  /** Default: the global one. */
  tracerProvider?: TracerProvider;
  /** How a trace is written to headers and read from them. Default: the global one. */
  propagator?: Pick<TextMapPropagator, "inject" | "extract">;
}

/** Returns a client whose producers and handlers make spans. The client that it was given stays as it is. */
export function instrument<Native>(client: Client<Native>, given: InstrumentOptions = {}): Client<Native> {
  const having = <Value>(method: string, what: string): v.GenericSchema<Value | undefined> =>
    v.optional(v.custom<Value>((value) => typeof Object(value)[method] === "function", `must be ${what}`));
  check(v.nonOptional(having("producer", "what createClient returns"), "is required"), client, "client");
  const { tracerProvider = trace, propagator = propagation } = check(
    options({
      tracerProvider: having<TracerProvider>("getTracer", "a TracerProvider"),
      propagator: having<TextMapPropagator>("inject", "a TextMapPropagator"),
    }),
    given,
    "instrument options",
  );
  const tracer = tracerProvider.getTracer("pgtopic", VERSION);
  const on = (topic: string): Tracing => ({ tracer, propagator, topic });

  const consumer = (topic: string, types: MessageType, settings: ConsumerOptions): Consumer =>
    tracedConsumer(on(topic), client.consumer(topic, types, settings) as Consumer, settings.group);
  return {
    ...client,
    producer: (topic, type, defaults) =>
      tracedProducer(on(topic), client.producer(topic, type, defaults) as Producer, {
        ...typeId(type),
        tenant: defaults?.tenant,
      }),
    topic: ((definition: TopicDefinition) => {
      const topic = client.topic(definition) as TypedTopic;
      return tracedTopic(on(topic.name), topic);
    }) as Client<Native>["topic"],
    kv: (topic, type) => tracedKv(on(topic), client.kv(topic, type), typeId(type)),
    consumer: consumer as Client<Native>["consumer"],
  };
}
