import { check } from "../model/check.ts";
import { closedError, type Lifetime } from "../model/lifetime.ts";
import { isFinal, type Outcome, waitOptions } from "../model/outcome.ts";
import { performance } from "../util/timers.ts";
import { query, request, type Transport } from "./transport.ts";

/** A long wait takes several requests, each well within `queryTimeout`. */
export async function waitFor(
  transport: Transport,
  lifetime: Lifetime,
  path: string,
  id: number,
  given: unknown = {},
): Promise<Outcome> {
  const { timeout, signal } = check(waitOptions(), given, "waitFor options");
  const deadline = performance.now() + timeout;
  return await lifetime.run(signal, async (stop) => {
    for (;;) {
      const leftMs = Math.max(0, Math.ceil(Math.min(deadline - performance.now(), transport.queryTimeout / 2)));
      const url = `${path}/wait${query({ id, timeout: leftMs })}`;
      const outcome = await request<Outcome>(transport, url, undefined, undefined, false, stop)
        .catch((error) => Promise.reject(stop.aborted ? signal?.reason ?? closedError() : error));
      if (isFinal(outcome) || performance.now() >= deadline) return outcome;
    }
  });
}
