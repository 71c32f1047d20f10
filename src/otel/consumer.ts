import {
  type Attributes,
  type Context,
  defaultTextMapGetter,
  type Link,
  ROOT_CONTEXT,
  trace,
} from "@opentelemetry/api";
import type { Consumer } from "../consume/consumer.ts";
import { type BatchContext, checkHandler, type Handler, policyOf } from "../consume/handler.ts";
import type { Message } from "../model/message.ts";
import { messageAttributes } from "./attributes.ts";
import { inSpan, markFailed, type Tracing } from "./spans.ts";

export function tracedConsumer(tracing: Tracing, consumer: Consumer, group: string): Consumer {
  return {
    ...consumer,
    consume: async (handler, options) => await consumer.consume(traced(tracing, group, checkHandler(handler)), options),
    drain: async (handler, options) => await consumer.drain(traced(tracing, group, checkHandler(handler)), options),
  };
}

/** One message's span continues the trace that produced it. A batch's starts a trace, and links to each of them. */
function traced(tracing: Tracing, group: string, handler: Handler): Handler {
  const ofGroup = { "messaging.consumer.group.name": group };
  const originOf = (message: Message): Context =>
    tracing.propagator.extract(ROOT_CONTEXT, message.headers, defaultTextMapGetter);

  if (typeof handler === "function") {
    const inTrace: typeof handler = (message, context) => {
      const parent = originOf(message);
      const attributes = { ...ofGroup, ...attributesOf(message) };
      return inSpan(tracing, "process", { attributes, parent, links: linkTo(parent) }, () => handler(message, context));
    };
    return Object.assign(inTrace, { policy: policyOf(handler) });
  }
  return {
    batch(messages, context): Promise<unknown> {
      const attributes = { ...ofGroup, "messaging.batch.message_count": messages.length };
      const links = messages.flatMap((message) => linkTo(originOf(message), attributesOf(message)));
      return inSpan(tracing, "process", { attributes, links, parent: ROOT_CONTEXT }, (span) => {
        const fail: BatchContext["fail"] = (message, error) => {
          context.fail(message, error);
          markFailed(span, error);
        };
        // The context's getters read private fields, so they have to run on the context itself.
        const watched = new Proxy(context, {
          get: (target, name) => name === "fail" ? fail : Reflect.get(target, name),
        });
        return handler.batch(messages, watched);
      });
    },
  };
}

function attributesOf(message: Message): Attributes {
  return {
    "messaging.message.id": String(message.id),
    ...messageAttributes(message),
    "pgtopic.message.attempt": message.attempt,
  };
}

function linkTo(origin: Context, attributes?: Attributes): Link[] {
  const context = trace.getSpanContext(origin);
  return context ? [{ context, attributes }] : [];
}
