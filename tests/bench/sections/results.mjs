import { beside, figure, RATE, sidesOf, versus } from "../rows.mjs";

export function results(sized) {
  const [count, waits] = [100_000, 200].map(sized);
  const others = ["bullmq", "graphile-worker"];
  return [{
    name: "results-drain",
    workload: "results#drain",
    params: { count, warmUp: sized(10_000) },
    sides: sidesOf(["pgtopic", ...others]),
    note: "Each handler returns a small object. graphile-worker stores no results.",
    rows: [
      versus("results-drain", `drain ${figure(count)}, storing results`, "drain", RATE, {
        others,
        ratios: [{ against: ["bullmq"], goal: 10 }, { against: ["graphile-worker"], goal: 2 }],
      }),
    ],
  }, {
    name: "results-wait",
    workload: "results#produceAndWait",
    params: { count: waits, warmUp: sized(30) },
    sides: sidesOf(["pgtopic", "bullmq"]),
    rows: [
      versus("results-wait-p50", "produce, then wait for the result, p50", "p50", "ms", {
        goal: 1,
        others: ["bullmq"],
      }),
      versus("results-wait-p99", "produce, then wait for the result, p99", "p99", "ms", { others: ["bullmq"] }),
    ],
  }, {
    name: "results-waiters",
    workload: "results#idleWaiters",
    params: { count: 1000, durationMs: sized(10_000) },
    sides: { pgtopic: { contender: "pgtopic", runs: 1 } },
    rows: [
      beside("results-waiters", "1,000 waiters while nothing finishes", "rate", "statements/s", "pgtopic", null, {
        limit: 10,
      }),
    ],
  }];
}
