// deno-lint-ignore-file no-explicit-any
import assert from "node:assert/strict";

export type Fetch = (path: string, init?: RequestInit) => Response | Promise<Response>;
export type Caller = ReturnType<typeof createCaller>;

export const ALL_SCOPES = ["read", "produce", "consume", "admin"] as const;

/** Calls routes written as "POST /topics/a/messages". Text, bytes and streams are sent as they are. */
export function createCaller(fetch: Fetch, token?: string) {
  async function send(route: string, body?: unknown, init: RequestInit = {}) {
    const [method, path] = route.split(" ");
    const raw = typeof body === "string" || body instanceof Uint8Array || body instanceof ReadableStream;
    return await fetch(path, {
      method,
      body: raw ? body : JSON.stringify(body),
      duplex: "half",
      ...init,
      headers: { ...(token && { Authorization: `Bearer ${token}` }), ...init.headers },
    } as RequestInit);
  }

  return {
    send,
    async ok(route: string, body?: unknown, init?: RequestInit): Promise<any> {
      const response = await send(route, body, init);
      const text = await response.text();
      assert.equal(response.status, 200, `${route}: ${text}`);
      return JSON.parse(text);
    },
    /** `expected` is a status and a code, as in "404 TOPIC_NOT_FOUND". */
    async fails(expected: string, pattern: RegExp, route: string, body?: unknown, init?: RequestInit) {
      const response = await send(route, body, init);
      const text = await response.text();
      const { error } = JSON.parse(text);
      assert.equal(`${response.status} ${error?.code}`, expected, `${route}: ${text.slice(0, 500)}`);
      assert.deepEqual(Object.keys(error), ["code", "message", "hint"]);
      assert.match(`${error.message} ${error.hint}`, pattern);
      return { ...error, headers: response.headers };
    },
    async stream(path: string, headers: Record<string, string> = {}) {
      const stop = new AbortController();
      const response = await send(`GET ${path}`, undefined, { headers, signal: stop.signal });
      assert.equal(response.status, 200);
      assert.match(response.headers.get("Content-Type")!, /^text\/event-stream/);
      return readEvents(response, stop);
    },
  };
}

function readEvents(response: Response, stop: AbortController) {
  const reader = response.body!.getReader();
  const decoder = new TextDecoder();
  let buffered = "";

  /** The fields of the next block that is not a heartbeat, or `undefined` at the end. */
  async function block(): Promise<Record<string, string> | undefined> {
    for (;;) {
      const end = buffered.indexOf("\n\n");
      if (end === -1) {
        const { done, value } = await reader.read();
        if (done) return undefined;
        buffered += decoder.decode(value, { stream: true });
        continue;
      }
      const lines = buffered.slice(0, end).split("\n").filter((line) => !line.startsWith(":"));
      buffered = buffered.slice(end + 2);
      if (lines.length > 0) return Object.fromEntries(lines.map((line) => /^(\w+): (.*)$/s.exec(line)!.slice(1)));
    }
  }

  return {
    block,
    async take(count: number) {
      const messages: any[] = [];
      while (messages.length < count) {
        const event = await block();
        assert.ok(event && !event.event, `The stream ended with ${JSON.stringify(event)}`);
        if (!event.data) continue;
        messages.push(JSON.parse(event.data));
        assert.equal(event.id, String(messages.at(-1).id));
      }
      return messages;
    },
    async close() {
      await reader.cancel();
      stop.abort();
    },
  };
}

export function ids(messages: { id: number }[]) {
  return messages.map(({ id }) => id);
}

export function message(payload: unknown, options = {}) {
  return { version: 1, payload, ...options };
}
