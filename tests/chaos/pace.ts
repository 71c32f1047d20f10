// Backpressure for every loop that makes work. The run's leases and query timeouts are short, so on a machine that
// cannot carry the load, each claim would time out just as it gets its lock, and no group would catch up again.
import { sleep } from "./plan.ts";

const TOLERATED_LAG_MS = 2500;
const MAX_SLOWDOWN = 10;
const RECHECK_MS = 250;

let slowdown = 1;

/** Takes the age of the oldest message that some group has not settled. */
export function followLag(lagMs: number) {
  slowdown = Math.min(MAX_SLOWDOWN, Math.max(1, lagMs / TOLERATED_LAG_MS) ** 2);
}

/** Sleeps for `ms`, or for longer while the groups are behind. */
export async function pace(ms: number) {
  const startedAt = performance.now();
  for (let leftMs = ms; leftMs > 0; leftMs = startedAt + ms * slowdown - performance.now()) {
    await sleep(Math.min(leftMs, RECHECK_MS));
  }
}
