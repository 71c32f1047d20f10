import { formatNumber } from "../report/results.mjs";
import { beside, figure, RATE } from "../rows.mjs";

const FULL_MS = 1_800_000;
const SMOKE_MS = 3000;
const SHARE = 0.7;

const time = (ms) => ms >= 120_000 ? `${formatNumber(ms / 60_000)} min` : `${formatNumber(ms / 1000)} s`;

export function sustained(sized, smoke) {
  const durationMs = smoke ? SMOKE_MS : sized(FULL_MS);
  const scaled = (count, least) => Math.max(least, Math.round(count * durationMs / FULL_MS));
  // From 60k to 300k messages a second, these fill the advised 20 to 100 partitions in a retention period.
  const topic = { retention: scaled(120_000, 1000), partitionSize: scaled(250_000, 10_000) };
  const part = time(durationMs / 6);
  const row = (name, title, metric, unit, bounds) =>
    beside(`sustained-${name}`, title, metric, unit, "pgtopic", null, bounds);
  return [{
    name: "long-load",
    workload: "sustained#sustained",
    params: {
      durationMs,
      partSamples: Math.min(30, Math.ceil(durationMs / 6000)),
      peakMs: scaled(30_000, 100),
      warmUp: scaled(500_000, 5000),
      share: SHARE,
      topic,
      reportsSamples: !smoke,
    },
    sides: { pgtopic: { contender: "pgtopic" } },
    defaultCheckpoints: true,
    extraMs: 2 * durationMs,
    note: `${time(durationMs)} at ${100 * SHARE}% of the peak, with default checkpoints, a retention of ` +
      `${time(topic.retention)} and partitions of ${figure(topic.partitionSize)}.`,
    rows: [
      { ...row("peak", "producing and draining at once: peak", "peak", RATE), series: true },
      row("rate", `rate in the last ${part}`, "rate", RATE),
      row("rate-change", `rate, last ${part} to first`, "rateRatio", "ratio", { floor: 0.9, lower: false }),
      row("p99", `wait in the last ${part}, p99`, "p99", "ms"),
      row("p99-change", `p99 wait, last ${part} to first`, "p99Ratio", "ratio", { limit: 1.1 }),
      row("p99-worst", "p99 wait in the worst sample", "worstP99", "ms"),
      row("heap", `heap in the last ${part}`, "heap", "MiB"),
      row("heap-change", `heap, last ${part} to first`, "heapRatio", "ratio", { limit: 1.1 }),
      row("disk", `disk in the last ${part}`, "disk", "MiB"),
      row("disk-change", `disk, last ${part} to before and after the snapshot`, "diskRatio", "ratio", { limit: 1.1 }),
    ],
  }];
}
