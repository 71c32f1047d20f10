// A load at a fixed rate, and an open transaction to run it beside.

import { setTimeout as sleep } from "node:timers/promises";
import postgres from "postgres";
import { Ledger } from "./ledger.mjs";
import { payload } from "./payload.mjs";
import { perSecond } from "./statistics.mjs";

export const LISTEN_MS = 100;

/** The rate of producing and draining at once, as fast as both go. */
export async function peakOf(rig, queue, count) {
  const [, ms] = await Promise.all([rig.produce(queue, count), rig.drain(queue, count)]);
  return perSecond(count, ms);
}

/**
 * Starts a consumer, and resolves to a function that sends a batch at every tick. `onWait` gets each message's wait
 * for its handler, and its number. A producer that has fallen behind leaves out what it has not sent by `cutOffMs`.
 */
export async function pacedTraffic(rig, queue, { rate, durationMs, tickMs, cutOffMs = Infinity }, onWait) {
  const perTick = Math.ceil(rate * tickMs / 1000);
  const ticks = Math.ceil(durationMs / tickMs);
  const ledger = new Ledger(ticks * perTick);
  let start;
  // Counted from when a message was due to be sent, so that a producer that falls behind does not hide the delay.
  const dueAt = (tick) => start + tick * tickMs;
  const stop = await queue.consume([(given) => {
    onWait(performance.now() - dueAt(Math.floor(given.n / perTick)), given.n);
    ledger.record(given);
  }]);
  await sleep(LISTEN_MS);

  return async function run() {
    await rig.time("traffic", async () => {
      start = performance.now();
      let tick = 0;
      for (; tick < ticks && performance.now() < start + cutOffMs; tick++) {
        const earlyMs = dueAt(tick) - performance.now();
        if (earlyMs > 0) await sleep(earlyMs);
        await queue.produceBatch(Array.from({ length: perTick }, (_, n) => ({ payload: payload(tick * perTick + n) })));
      }
      ledger.excuse((ticks - tick) * perTick);
      await ledger.complete;
    });
    ledger.check();
    await rig.settledAt(queue);
    await stop();
    ledger.check();
  };
}

/** Keeps every dead row from being removed, until the function that it resolves to is called. */
export async function holdSnapshot(url) {
  const holder = await postgres(url, { max: 1 }).reserve();
  await holder`BEGIN ISOLATION LEVEL REPEATABLE READ`;
  await holder`SELECT pg_current_xact_id()`;
  return async () => void await holder`COMMIT`;
}
