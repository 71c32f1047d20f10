import { setTimeout as sleep } from "node:timers/promises";
import { Ledger } from "../ledger.mjs";
import { payload } from "../payload.mjs";
import { openRig } from "../rig.mjs";
import { percentile } from "../statistics.mjs";
import { holdSnapshot, LISTEN_MS, pacedTraffic, peakOf } from "../traffic.mjs";

const IDLE_MS = 5;
const TICK_MS = 50;
const STEADY_TICK_MS = 10;

/** From the call that produces one message to the start of its handler, with a consumer that has nothing to do. */
export async function wake(trial) {
  const { count, warmUp } = trial.params;
  const rig = await openRig(trial);
  const queue = await rig.queue();
  const ledger = new Ledger(warmUp + count);
  let arrived;
  const stop = await queue.consume([(given) => {
    arrived(performance.now());
    ledger.record(given);
  }]);
  await sleep(LISTEN_MS);

  const waits = [];
  await rig.time("wake", async () => {
    for (let n = 0; n < warmUp + count; n++) {
      const handled = new Promise((resolve) => arrived = resolve);
      const sentAt = performance.now();
      const [handledAt] = await Promise.all([handled, queue.produce(payload(n))]);
      if (n >= warmUp) waits.push(handledAt - sentAt);
      await sleep(IDLE_MS);
    }
  });
  await rig.settledAt(queue);
  await stop();
  ledger.check();
  return { p50: percentile(waits, 50), p99: percentile(waits, 99) };
}

/** `waits` gets each message's wait for its handler, once `run` is called. */
async function recordedTraffic(rig, pace) {
  const waits = [];
  return { waits, run: await pacedTraffic(rig, await rig.queue(), pace, (ms, n) => waits[n] = ms) };
}

/** Finds the rate of producing and draining at once, and then keeps to half of it. */
export async function steady(trial) {
  const { durationMs, peakCount } = trial.params;
  const rig = await openRig(trial);
  await peakOf(rig, await rig.queue(), Math.ceil(peakCount / 5));
  const peak = await peakOf(rig, await rig.queue(), peakCount);
  const { run, waits } = await recordedTraffic(rig, { rate: peak / 2, durationMs, tickMs: STEADY_TICK_MS });
  await run();
  return { peak, p50: percentile(waits, 50), p99: percentile(waits, 99) };
}

/** Steady traffic while an open transaction keeps every dead row from being removed. */
export async function heldVacuum(trial) {
  const { durationMs, rate } = trial.params;
  const rig = await openRig(trial);
  const warm = await rig.queue();
  await rig.produce(warm, rate);
  await rig.drain(warm, rate);
  const { run, waits } = await recordedTraffic(rig, { rate, durationMs, tickMs: TICK_MS });

  const sizeBefore = await rig.databaseSize();
  await holdSnapshot(trial.url);

  await run();
  const growth = (await rig.databaseSize() - sizeBefore) / 2 ** 20;

  const window = Math.ceil(waits.length / 6);
  const [first, last] = [waits.slice(0, window), waits.slice(-window)];
  return { firstP50: percentile(first, 50), lastP50: percentile(last, 50), lastP99: percentile(last, 99), growth };
}
