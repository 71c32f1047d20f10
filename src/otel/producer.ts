import { type Attributes, type Context, defaultTextMapSetter } from "@opentelemetry/api";
import type { MessageOptions, ProduceResult } from "../model/entry.ts";
import type { Kv } from "../produce/kv.ts";
import type { ProduceOptions, Producer } from "../produce/producer.ts";
import { messageAttributes, type MessageLabels } from "./attributes.ts";
import { inSpan, type Tracing } from "./spans.ts";

/** `labels` has the producer's type and its default tenant. */
export function tracedProducer(tracing: Tracing, producer: Producer, labels: MessageLabels): Producer {
  return {
    produce: (payload: unknown, given?: ProduceOptions) =>
      sendOne(tracing, labels, given, (options) => producer.produce(payload, options)),

    produceBatch: (messages, given) =>
      sendBatch(tracing, messages, () => labels, (traced) => producer.produceBatch(traced, given)),
  };
}

/** The span has the labels on which all the messages agree. */
export function sendBatch<Each extends MessageOptions, Result>(
  tracing: Tracing,
  messages: readonly Each[],
  labelsOf: (message: Each | undefined) => MessageLabels,
  send: (messages: readonly Each[]) => Promise<Result>,
): Promise<Result> {
  if (!Array.isArray(messages)) return send(messages);
  const attributesOf = (message: Each | undefined): Attributes => {
    const labels = labelsOf(message);
    return messageAttributes({ ...labels, tenant: message?.tenant ?? labels.tenant });
  };
  const all = messages.map(attributesOf);
  const shared = Object.entries(attributesOf(messages[0]))
    .filter(([name, value]) => all.every((each) => each[name] === value));
  const attributes = { ...Object.fromEntries(shared), "messaging.batch.message_count": messages.length };
  return inSpan(tracing, "send", { attributes }, (_span, active) => {
    const headers = traceHeaders(tracing, active);
    return send(messages.map((message) => withHeaders(message, headers)));
  });
}

/** `update` takes no headers, so it has no span. */
export function tracedKv<Input, Output>(
  tracing: Tracing,
  kv: Kv<Input, Output>,
  labels: MessageLabels,
): Kv<Input, Output> {
  return {
    ...kv,
    set: (key, value, given) => sendOne(tracing, labels, given, (options) => kv.set(key, value, options)),
    delete: (key, given) => sendOne(tracing, labels, given, (options) => kv.delete(key, options)),
  };
}

/** `send` is called before this returns, so that concurrent calls keep their order. */
export function sendOne(
  tracing: Tracing,
  labels: MessageLabels,
  given: ProduceOptions = {},
  send: (options: ProduceOptions) => Promise<ProduceResult>,
): Promise<ProduceResult> {
  const attributes = messageAttributes({ ...labels, tenant: given?.tenant ?? labels.tenant });
  return inSpan(tracing, "send", { attributes }, async (span, active) => {
    const result = await send(withHeaders(given, traceHeaders(tracing, active)));
    span.setAttributes({ "messaging.message.id": String(result.id), "pgtopic.message.duplicate": result.duplicate });
    return result;
  });
}

function traceHeaders({ propagator }: Tracing, active: Context): Record<string, string> {
  const headers = {};
  propagator.inject(active, headers, defaultTextMapSetter);
  return headers;
}

/** Trace headers that the caller set are kept. Invalid options pass through unchanged, for the producer to reject. */
function withHeaders<Options extends MessageOptions>(options: Options, headers: Record<string, string>): Options {
  const isObject = (value: unknown): boolean => Object.prototype.toString.call(value) === "[object Object]";
  if (!isObject(options) || (options.headers !== undefined && !isObject(options.headers))) return options;
  const names = Object.keys(headers);
  if (names.length === 0 || options.headers?.[names[0]!] !== undefined) return options;
  return { ...options, headers: { ...headers, ...options.headers } };
}
