// Backpressure for the loops that make work. The run's leases and query timeouts are short, so on a machine that
// cannot carry the load, each claim would time out just as it gets its lock, and no group would catch up again.
import { sleep } from "./plan.ts";

const TOLERATED_LAG_MS = 2500;
/** The rig waits for each producer's next batch, so none may stop altogether. */
const MAX_PAUSE_MS = 8000;
const RECHECK_MS = 250;

let slowdown = 1;

/** Takes the age of the oldest message that some group has not settled. */
export function followLag(lagMs: number) {
  slowdown = Math.max(1, lagMs / TOLERATED_LAG_MS) ** 2;
}

/** Sleeps for `ms`, or for longer while the groups are behind. */
export async function pace(ms: number) {
  const startedAt = performance.now();
  const leftMs = () => startedAt + Math.max(ms, Math.min(MAX_PAUSE_MS, ms * slowdown)) - performance.now();
  while (leftMs() > 0) await sleep(Math.min(leftMs(), RECHECK_MS));
}
