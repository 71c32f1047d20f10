import { QUEUE_PEERS, sidesOf, versus } from "../rows.mjs";

export function vacuum(sized) {
  const durationMs = sized(120_000);
  const window = `${Number((durationMs / 6000).toFixed(1))} s`;
  const row = (name, title, metric, unit) => versus(`vacuum-${name}`, title, metric, unit, { others: QUEUE_PEERS });
  return [{
    name: "held-vacuum",
    workload: "latency#heldVacuum",
    params: { durationMs, rate: 1000 },
    sides: sidesOf(["pgtopic", ...QUEUE_PEERS]),
    fixedRate: true,
    note: `${durationMs / 1000} s of 1,000 messages a second, in batches of 50. ` +
      "A wait runs from when a message was due to be sent until its handler starts.",
    rows: [
      row("first", `wait in the first ${window}, p50`, "firstP50", "ms"),
      row("last", `wait in the last ${window}, p50`, "lastP50", "ms"),
      row("last-p99", `wait in the last ${window}, p99`, "lastP99", "ms"),
      row("growth", "growth of the database", "growth", "MiB"),
    ],
  }];
}
