import { statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { createHistogram } from "node:perf_hooks";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { BATCH, openRig } from "../rig.mjs";
import { median, perSecond } from "../statistics.mjs";
import { holdSnapshot, pacedTraffic, peakOf } from "../traffic.mjs";

const MIB = 2 ** 20;
const MIN_FREE_BYTES = 2048 * MIB;
const HEAP_EVERY_MS = 20;

/** Finds the peak, and then keeps to a share of it. The run has six parts, and a snapshot is held for the middle two. */
export async function sustained(trial) {
  const { durationMs, partSamples, peakMs, warmUp, share, topic, reportsSamples } = trial.params;
  const rig = await openRig(trial);

  async function peakOver(count) {
    const queue = await rig.queue({ topic });
    const rate = await peakOf(rig, queue, count);
    await rig.contender.client.topics.destroy(queue.name, { force: true });
    return rate;
  }
  const peak = await peakOver(Math.ceil(await peakOver(warmUp) * peakMs / 1000));

  let waits = createHistogram();
  const rate = share * peak;
  const pace = { rate, durationMs, tickMs: 1000 * BATCH / rate, cutOffMs: durationMs };
  const record = (ms) => waits.record(Math.max(1, Math.round(1000 * ms)));
  const run = await pacedTraffic(rig, await rig.queue({ topic }), pace, record);

  const start = performance.now();
  const samples = [];
  async function sample() {
    let release;
    for (let from = start; samples.length < 6 * partSamples;) {
      const heap = await lowestHeapUntil(start + (samples.length + 1) * durationMs / (6 * partSamples));
      const to = performance.now();
      const taken = { at: to - start, ms: to - from, waits, heap };
      [from, waits] = [to, createHistogram()];
      samples.push({ ...taken, disk: await diskUse(rig) });
      if (reportsSamples) console.error(`  seconds, rate, p99, disk, heap: ${pointOf(samples.at(-1)).join(", ")}`);
      if (samples.length === 2 * partSamples) release = await holdSnapshot(trial.url);
      if (samples.length === 4 * partSamples) await release();
    }
  }
  await Promise.all([run(), sample()]);

  const part = (index) => summarize(samples.slice(index * partSamples).slice(0, partSamples));
  const [first, beforeSnapshot, afterSnapshot, last] = [0, 1, 4, -1].map(part);
  return {
    peak,
    rate: last.rate,
    p99: last.p99,
    worstP99: Math.max(...samples.map((each) => summarize([each]).p99)),
    heap: last.heap,
    disk: last.disk,
    rateRatio: last.rate / first.rate,
    p99Ratio: last.p99 / first.p99,
    heapRatio: last.heap / first.heap,
    diskRatio: last.disk / Math.min(beforeSnapshot.disk, afterSnapshot.disk),
    series: {
      snapshot: [2, 4].map((index) => round(samples[index * partSamples - 1].at / 1000)),
      points: samples.map(pointOf),
    },
  };
}

const round = (number) => Number(number.toPrecision(4));

function pointOf(sample) {
  const { rate, p99, disk, heap } = summarize([sample]);
  return [sample.at / 1000, rate, p99, disk, heap].map(round);
}

/** The heap just after a collection. To force one would add its pause to the waits. */
async function lowestHeapUntil(time) {
  let lowest = Infinity;
  do {
    await sleep(Math.max(0, Math.min(HEAP_EVERY_MS, time - performance.now())));
    lowest = Math.min(lowest, process.memoryUsage().heapUsed);
  } while (performance.now() < time);
  return lowest / MIB;
}

async function diskUse(rig) {
  const { bavail, bsize } = statfsSync(tmpdir());
  if (bavail * bsize < MIN_FREE_BYTES) throw new Error(`The disk of ${tmpdir()} is nearly full`);
  return await rig.databaseSize() / MIB;
}

function summarize(samples) {
  const waits = createHistogram();
  for (const each of samples) waits.add(each.waits);
  const sum = (name) => samples.reduce((total, each) => total + each[name], 0);
  return {
    rate: perSecond(waits.count, sum("ms")),
    p99: waits.count && waits.percentile(99) / 1000,
    disk: sum("disk") / samples.length,
    heap: median(samples.map(({ heap }) => heap)),
  };
}
