import type { RunnableGroup } from "../app/group.ts";
import type { TypedTopic } from "../app/topic.ts";
import { tracedConsumer } from "./consumer.ts";
import { sendBatch, sendOne } from "./producer.ts";
import type { Tracing } from "./spans.ts";

export function tracedTopic(tracing: Tracing, topic: TypedTopic): TypedTopic {
  return {
    ...topic,
    produce: (type, payload, given) =>
      sendOne(tracing, { ...type }, given, (options) => topic.produce(type, payload, options)),
    produceBatch: (messages, given) =>
      sendBatch(tracing, messages, (message) => ({ ...message?.type }), (traced) => topic.produceBatch(traced, given)),
    append: (key, messages, given) =>
      sendBatch(tracing, messages, (message) => ({ ...message?.type }), (traced) => topic.append(key, traced, given)),
    group(...args: Parameters<TypedTopic["group"]>): RunnableGroup {
      const group = topic.group(...args) as unknown as RunnableGroup;
      return { ...group, consumer: tracedConsumer(tracing, group.consumer, group.name) };
    },
  } as TypedTopic;
}
