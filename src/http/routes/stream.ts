/** Follows a topic as server-sent events. */
import * as v from "valibot";
import { check } from "../../model/check.ts";
import { position as positionSchema } from "../../model/position.ts";
import { filterSchemas } from "../../topics/read.ts";
import { options } from "../../util/checks.ts";
import { onAbort, within } from "../../util/timers.ts";
import { queryFilter, queryNumber, queryPosition } from "../fields.ts";
import { requireTenant } from "../grants.ts";
import { wantsNumbersAsText } from "../numbers.ts";
import { type Call, type Route, route } from "../route.ts";
import type { Shared } from "../shared/shared.ts";
import { errorEvent, eventsReply, HEARTBEAT, HEARTBEAT_MS, RETRY_FIELD } from "../sse/events.ts";
import type { StreamStart } from "../sse/streams.ts";

export function streamRoute(): Route {
  const filterSchema = options(filterSchemas());
  return route({
    name: "GET /topics/:topic/stream",
    scope: "read",
    keepsToTenants: true,
    headers: { "Last-Event-ID": "Resumes after this id, whatever `from` says." },
    query: options({ from: v.optional(queryPosition()), ...queryFilter() }),
    sendsEvents: true,
    async handle(call) {
      const { c, access, params, query: { from = "latest", ...given } } = call;
      const filter = { ...check(filterSchema, given, "query"), tenants: access.tenants };
      if (filter.tenant !== undefined) requireTenant(access, filter.tenant);
      const lastEventId = c.req.header("Last-Event-ID");
      const position = lastEventId ? { id: check(queryNumber(), lastEventId, "Last-Event-ID header") + 1 } : from;

      const shared = await call.shared();
      shared.lifetime.assertOpen();
      const start = await shared.streams.locate(params.topic, check(positionSchema(), position, "from"), filter);
      // Hono answers HEAD by dropping the body of a GET, without cancelling it.
      if (c.req.method === "HEAD") return eventsReply(c, null);
      // With this id, a reader that reconnects before its first message misses nothing in between.
      const id = lastEventId || from === "latest" ? `id: ${start.resumeId}\n` : "";
      return eventsReply(c, eventStream(call, shared, start, `${RETRY_FIELD}${id}\n`));
    },
  });
}

/** Applies backpressure: it reads only when the host pulls. */
function eventStream(
  { c, holdClient, toPublicError }: Call,
  { streams, lifetime }: Shared,
  start: StreamStart,
  opening: string,
): ReadableStream<Uint8Array> {
  const encoder = new TextEncoder();
  const stop = new AbortController();
  const reader = streams.open(start, wantsNumbersAsText(c), stop.signal);
  const release = holdClient();
  const cleanups: (() => void)[] = [];
  let cancelled = false;
  let pending: Promise<Uint8Array | undefined> | undefined;
  let ending: Promise<void> | undefined;

  function end(): Promise<void> {
    stop.abort();
    return ending ??= Promise.allSettled([pending]).then(() => {
      for (const cleanup of cleanups) cleanup();
      return reader.close();
    }).then(release, release);
  }
  cleanups.push(onAbort(c.req.raw.signal, end), lifetime.onClose(end));

  async function nextChunk(): Promise<Uint8Array | undefined> {
    try {
      while (!ending) {
        const chunk = await within<Uint8Array | undefined | null>(HEARTBEAT_MS, pending ??= reader.next(), () => null);
        if (chunk === null && reader.isMidEvent) continue;
        if (chunk === null) return encoder.encode(HEARTBEAT);
        pending = undefined;
        return chunk;
      }
    } catch (error) {
      void end();
      const event = errorEvent(toPublicError(error));
      if (!reader.isMidEvent) return encoder.encode(event);
    }
    return undefined;
  }

  return new ReadableStream({
    start: (controller) => controller.enqueue(encoder.encode(opening)),
    async pull(controller): Promise<void> {
      const chunk = await nextChunk();
      if (chunk === undefined) await end();
      if (cancelled) return;
      if (chunk === undefined) controller.close();
      else controller.enqueue(chunk);
    },
    cancel(): Promise<void> {
      cancelled = true;
      return end();
    },
  }, { highWaterMark: 0 });
}
