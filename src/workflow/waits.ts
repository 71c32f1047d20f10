/** Decides how sleeps, waits for signals and children end. An append makes it final, if nothing has arrived since. */
import type { Execution } from "./execution.ts";
import type { History } from "./history.ts";
import type { Entry, Payloads } from "./messages.ts";

/** The waits that have just begun, and then those that are over, in the order in which that happened. */
export function decideWaits(
  { pending, end }: Execution,
  history: History,
  refusals: ReadonlyMap<string, string>,
  now: number,
): Entry<"began" | "step">[] {
  const began: Entry<"began">[] = [];
  const over: [at: number, payload: Payloads["step"]][] = [];
  const taken = new Set<number>();
  for (const request of pending.values()) {
    // A child that is not awaited still starts.
    if (request.kind === "step" || (end && request.kind !== "child")) continue;
    const { step, kind } = request;
    const signal = kind === "signal" ? request.signal : undefined;
    const known = history.steps.get(step);
    const until = kind === "child" ? Infinity : known?.until ?? now + request.ms;
    if (!known) {
      const details = kind === "child" ? { child: request.child } : { until, signal };
      began.push({ name: "began", payload: { step, kind, ...details } });
    }
    if (end) continue;

    // A signal that was stored after the timeout is left for a later wait, however late the worker is.
    const mail = kind === "sleep" ? undefined : history.mailFor({ step, signal }).find(({ id }) => !taken.has(id));
    if (mail && (!known || mail.at <= until)) {
      taken.add(mail.id);
      over.push([mail.at, { step, kind, from: mail.id }]);
    } else if (until <= now) over.push([until, { step, kind }]);
    else if (refusals.has(step)) over.push([now, { step, kind, error: refusals.get(step)! }]);
  }
  return [...began, ...over.sort(([a], [b]) => a - b).map(([, payload]): Entry<"step"> => ({ name: "step", payload }))];
}
