/** What every reply of server-sent events has in common. */
import type { Context } from "hono";
import type { ErrorBody } from "../errors.ts";

export const EVENT_STREAM = "text/event-stream";

/** Within Bun's idle timeout, the shortest of any host. A write is also how some hosts notice that a reader has gone. */
export const HEARTBEAT_MS = 5000;
export const HEARTBEAT = ":\n\n";
/** How soon an `EventSource` connects again. */
export const RETRY_FIELD = "retry: 1000\n";

export function eventsReply(c: Context, body: ReadableStream<Uint8Array> | string | null): Response {
  return c.newResponse(body, 200, {
    "Content-Type": EVENT_STREAM,
    // Compression middleware would hold events back until its buffer is full.
    "Cache-Control": "no-store, no-transform",
    "X-Accel-Buffering": "no",
    // Without one, Hono's etag() waits for the end of the body to make its own.
    ETag: `W/"${crypto.randomUUID()}"`,
  });
}

export function errorEvent({ error }: ErrorBody): string {
  return `event: error\ndata: ${JSON.stringify({ error })}\n\n`;
}

/** After any status but 200 an `EventSource` gives up for good. */
export function isEventSource(c: Context): boolean {
  return Boolean(c.req.header("Accept")?.includes(EVENT_STREAM) || c.req.header("Last-Event-ID"));
}
