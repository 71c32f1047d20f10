/** Reads, follows and erases from a topic's log. The router checks the options. */
import * as v from "valibot";
import { check } from "../model/check.ts";
import type { Lifetime } from "../model/lifetime.ts";
import type { StoredMessage } from "../model/message.ts";
import type { Position } from "../model/position.ts";
import type { EraseTarget } from "../topics/erase.ts";
import type { ReadOptions } from "../topics/read.ts";
import type { TailOptions } from "../topics/tail.ts";
import { abortSignal, flag, options } from "../util/checks.ts";
import { onAbort, performance } from "../util/timers.ts";
import { follow, pathOf, query, request, revive, type Transport } from "./transport.ts";

function positionText(from: Position | undefined): unknown {
  const { id, time } = Object(from);
  return id ?? time?.toJSON?.() ?? from;
}

export async function read(transport: Transport, topic: string, given: ReadOptions = {}): Promise<StoredMessage[]> {
  const path = `${pathOf("topic", topic)}/messages${query({ ...given, from: positionText(given.from) })}`;
  return (await request<StoredMessage[]>(transport, path)).map(revive);
}

/** A dry run that is asked for wrongly must not reach the router as a real one. */
export async function erase(
  transport: Transport,
  topic: string,
  target: EraseTarget,
  given: unknown = {},
): Promise<number> {
  const body = { ...check(options({ dryRun: v.optional(flag()) }), given, "erase options"), ...target };
  return await request(transport, `${pathOf("topic", topic)}/erase`, JSON.stringify(body), 0);
}

/** Until its position is fixed it fails as a request does. From then on it outlasts any outage. */
export async function tail(
  transport: Transport,
  lifetime: Lifetime,
  topic: string,
  // The router polls at its own pace.
  { signal, pollInterval: _, ...given }: TailOptions = {},
): Promise<AsyncIterableIterator<StoredMessage>> {
  check(v.optional(abortSignal()), signal, "signal");
  const path = `${pathOf("topic", topic)}/stream`;
  let from = positionText(given.from);
  let deadline = performance.now() + transport.retryFor;

  const messages = (async function* (): AsyncGenerator<StoredMessage | undefined> {
    const stop = new AbortController();
    const cleanups = [onAbort(signal, () => stop.abort()), lifetime.onClose(() => stop.abort())];
    try {
      const events = follow(transport, () => path + query({ ...given, from }), stop.signal, () => deadline);
      for await (const { id, data } of events) {
        if (id) from = Number(id) + 1;
        if (deadline < Infinity && (from ?? "latest") !== "latest") {
          deadline = Infinity;
          yield undefined;
        }
        if (data) yield revive(JSON.parse(data));
      }
    } finally {
      for (const cleanup of cleanups) cleanup();
    }
  })();
  // The first value only says that the position is fixed.
  await messages.next();
  return messages as AsyncGenerator<StoredMessage>;
}
