/** Requests to the router, and streams of its events. Both are retried while it is unavailable. */
import { checkName } from "../model/check.ts";
import { hasCode, invalidArgument } from "../model/errors.ts";
import type { StoredMessage } from "../model/message.ts";
import { backoffMs, onAbort, performance, sleep, within } from "../util/timers.ts";
import { fromStatus, fromWire, unavailable } from "./errors.ts";

export type Fetch = (url: string, init: RequestInit) => Response | Promise<Response>;

export interface Transport {
  /** With no slash at its end. */
  readonly url: string;
  readonly headers: Headers;
  readonly fetch: Fetch;
  readonly retryFor: number;
  readonly queryTimeout: number;
}

/** A stream that has nothing to say sends a comment this often. */
const HEARTBEAT_MS = 5000;

export function pathOf(of: "topic" | "group", name: string): string {
  // `fetch` would resolve these, also when they are percent-encoded, and reach another route.
  if (/^\.\.?$/.test(checkName(name, of))) {
    throw invalidArgument(`Invalid ${of} name: a URL cannot hold it`, "Use another name.");
  }
  return `/${of}s/${encodeURIComponent(name)}`;
}

/** Leaves out what is undefined, and writes `null` as empty text. */
export function query(fields: object): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return `?${new URLSearchParams(given.map(([name, value]) => [name, value ?? ""]))}`;
}

export function revive<Message extends StoredMessage<unknown>>(message: Message): Message {
  message.createdAt = new Date(message.createdAt);
  if (message.deliverAt) message.deliverAt = new Date(message.deliverAt);
  if (message.expiresAt) message.expiresAt = new Date(message.expiresAt);
  return message;
}

function timedOut(): never {
  throw new Error("no reply within queryTimeout");
}

/** Rejects unless the reply is a success of that content type. A request with a body is a POST. */
async function open(
  { url, headers, fetch }: Transport,
  path: string,
  type: string,
  signal: AbortSignal,
  body?: string,
): Promise<Response> {
  const response = await fetch(url + path, { method: body ? "POST" : "GET", headers, body, signal });
  if (response.ok && response.headers.get("Content-Type")?.startsWith(type)) return response;
  const error = (await response.json().catch(() => {}))?.error;
  throw error?.hint ? fromWire(error) : fromStatus(response.status);
}

/** Rethrows, unless it is an outage and there is time for another try. */
async function backOff(thrown: unknown, tries: number, deadline: number, signal?: AbortSignal): Promise<void> {
  const error = unavailable(thrown);
  const leftMs = deadline - performance.now();
  if (!hasCode(error, "DATABASE_UNAVAILABLE") || leftMs <= 0) throw error;
  await sleep(Math.min(leftMs, backoffMs(tries, 50, 2000)), signal);
}

/**
 * For requests that are safe to repeat. With `stores`, a refusal after a try whose outcome is unknown counts as an
 * outage: the caller would take it to mean that nothing was stored.
 */
export async function request<Reply>(
  transport: Transport,
  path: string,
  body?: string,
  retryForMs: number = transport.retryFor,
  stores = false,
  stop?: AbortSignal,
): Promise<Reply> {
  let deadline: number | undefined;
  for (let tries = 0;; tries++) {
    const controller = new AbortController();
    const forget = onAbort(stop, () => controller.abort());
    try {
      const reply = open(transport, path, "application/json", controller.signal, body);
      return await within(transport.queryTimeout, reply.then((response) => response.json()), timedOut);
    } catch (error) {
      controller.abort();
      stop?.throwIfAborted();
      await backOff(
        stores && tries ? new Error((error as Error).message) : error,
        tries,
        deadline ??= performance.now() + retryForMs,
        stop,
      );
    } finally {
      forget();
    }
  }
}

export interface ServerEvent {
  id?: string;
  data?: string;
  event?: string;
}

/**
 * Gives events until `stop` aborts, heartbeats as empty ones. It asks `path` anew for each connection, and reconnects
 * for as long as `deadline` allows. Nothing is read ahead, so a slow reader holds up the server's writes.
 */
export async function* follow(
  transport: Transport,
  path: () => string,
  stop: AbortSignal,
  deadline: () => number = () => Infinity,
): AsyncGenerator<ServerEvent> {
  const patienceMs = transport.queryTimeout + HEARTBEAT_MS;
  for (let tries = 0; !stop.aborted; tries++) {
    const controller = new AbortController();
    const forget = onAbort(stop, () => controller.abort());
    try {
      const response = await within(patienceMs, open(transport, path(), "text/event", controller.signal), timedOut);
      const reader = response.body!.getReader();
      const decoder = new TextDecoder();
      let event: ServerEvent = {};
      for (let rest = "";;) {
        const { done, value } = await within(patienceMs, reader.read(), timedOut);
        if (done) throw new Error("the stream ended");
        const lines = decoder.decode(value, { stream: true }).split("\n");
        lines[0] = rest + lines[0];
        rest = lines.pop()!;
        for (const line of lines) {
          const colon = line.indexOf(": ");
          if (colon > 0) event[line.slice(0, colon) as keyof ServerEvent] = line.slice(colon + 2);
          if (line) continue;
          if (stop.aborted) return;
          if (event.event === "error") throw fromWire(JSON.parse(event.data!).error);
          if (event.data) tries = 0;
          yield event;
          event = {};
        }
      }
    } catch (error) {
      controller.abort();
      if (!stop.aborted) await backOff(error, tries, deadline(), stop);
    } finally {
      forget();
      controller.abort();
    }
  }
}
