/** Spans by OpenTelemetry's messaging conventions. */
import {
  type Attributes,
  type Context,
  context,
  type Link,
  type Span,
  SpanKind,
  SpanStatusCode,
  type TextMapPropagator,
  trace,
  type Tracer,
} from "@opentelemetry/api";
import { PgTopicError } from "../model/errors.ts";
import { RetryLater } from "../model/handler-errors.ts";
import { isError } from "../util/kinds.ts";

export interface Tracing {
  tracer: Tracer;
  propagator: Pick<TextMapPropagator, "inject" | "extract">;
  topic: string;
}

/** Runs `work` in a span, which is the active one meanwhile. */
export async function inSpan<Result>(
  { tracer, topic }: Tracing,
  operation: "send" | "process",
  { attributes, links, parent = context.active() }: { attributes: Attributes; links?: Link[]; parent?: Context },
  work: (span: Span, active: Context) => Result | Promise<Result>,
): Promise<Result> {
  const span = tracer.startSpan(`${operation} ${topic}`, {
    kind: operation === "send" ? SpanKind.PRODUCER : SpanKind.CONSUMER,
    links,
    attributes: {
      "messaging.system": "pgtopic",
      "messaging.operation.name": operation,
      "messaging.operation.type": operation,
      "messaging.destination.name": topic,
      ...attributes,
    },
  }, parent);
  const active = trace.setSpan(parent, span);
  try {
    return await context.with(active, () => work(span, active));
  } catch (error) {
    markFailed(span, error);
    throw error;
  } finally {
    span.end();
  }
}

/** Records the kind of error and not its text, which may quote a payload. `RetryLater` is not a failure. */
export function markFailed(span: Span, error: unknown): void {
  if (error instanceof RetryLater) return;
  const type = error instanceof PgTopicError ? error.code : isError(error) ? error.name : "_OTHER";
  span.setAttribute("error.type", type).setStatus({ code: SpanStatusCode.ERROR });
}
