/** The end of a log, as it grows. */
import { useEffect, useState } from "preact/hooks";
import { parseExact } from "../../util/json-digits.ts";
import { sleep } from "../../util/timers.ts";
import { type Api, ApiError, type LogMessage, path, query } from "./api.ts";
import { errorHint } from "./hints.ts";
import { type Query, useSession } from "./session.ts";

export interface MessageFilter {
  key?: string;
  name?: string;
  version?: string;
  tenant?: string;
}

export interface LiveTail {
  /** Newest first. */
  messages: LogMessage[];
  /** The topic has grown faster than a page can show, and messages were passed over. */
  sampled: boolean;
}

const KEPT = 100;
const PAINT_MS = 250;
const RECONNECT_MS = 1000;
/** A stream never skips, so on a faster topic it would fall ever further behind. It is begun anew at the end instead. */
const MAX_PER_SECOND = 500;

export function useLiveTail(topic: string, filter: MessageFilter): Query<LiveTail> {
  const { api, isVisible } = useSession();
  const [state, setState] = useState<Query<LiveTail>>({});

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    let messages: LogMessage[] = [];
    let sampled = false;
    let changed = false;
    const painter = setInterval(() => {
      if (changed) setState({ data: { messages, sampled } });
      changed = false;
    }, PAINT_MS);

    async function follow(): Promise<void> {
      const newest = path`/topics/${topic}/messages` + query({ ...filter, reverse: "true", limit: KEPT });
      messages = await api.get<LogMessage[]>(newest, signal);
      changed = true;
      const from = (messages[0]?.id ?? 0) + 1;
      let second = { from: performance.now(), messages: 0 };
      for await (const batch of readStream(api, path`/topics/${topic}/stream` + query({ ...filter, from }), signal)) {
        if (!isVisible()) return;
        if (performance.now() - second.from > 1000) {
          second = { from: performance.now(), messages: 0 };
          changed ||= sampled;
          sampled = false;
        }
        if (batch.length === 0) continue;
        second.messages += batch.length;
        messages = [...batch.reverse(), ...messages].slice(0, KEPT);
        changed = true;
        if (second.messages > MAX_PER_SECOND) return void (sampled = true);
      }
    }

    (async () => {
      while (!signal.aborted) {
        if (isVisible()) {
          await follow().catch((error: Error) => {
            changed = false;
            if (!signal.aborted) setState(({ data }) => ({ data, error }));
          });
        }
        await sleep(RECONNECT_MS, signal);
      }
    })();
    return () => {
      controller.abort();
      clearInterval(painter);
    };
  }, [api, topic, query({ ...filter })]);

  return state;
}

/** The messages in each chunk of the router's event stream. `EventSource` cannot send a token, or use a given fetch. */
async function* readStream(api: Api, streamPath: string, signal: AbortSignal): AsyncGenerator<LogMessage[]> {
  const reader = (await api.open(streamPath, signal)).body!.pipeThrough(new TextDecoderStream(), { signal })
    .getReader();
  try {
    let rest = "";
    for (;;) {
      const chunk = await reader.read().catch(() => {
        throw new ApiError("The stream was cut.", 0, "The dashboard keeps trying.");
      });
      if (chunk.done) return;
      const events = (rest + chunk.value).split("\n\n");
      rest = events.pop()!;
      yield events.flatMap((event) => {
        const lines = event.split("\n");
        const data = lines.find((line) => line.startsWith("data: "));
        if (!data) return [];
        const value = parseExact(data.slice("data: ".length));
        if (!lines.includes("event: error")) return [value as LogMessage];
        const { error } = value as { error: { code: string; message: string; hint: string } };
        throw new ApiError(error.message, 0, errorHint(error));
      });
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}
