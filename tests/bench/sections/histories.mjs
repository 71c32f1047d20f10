import { beside, figure, RATE, sidesOf } from "../rows.mjs";

export function histories(sized) {
  const durationMs = sized(1500);
  const among = sized(10_000_000);
  const sides = sidesOf(["pgtopic", "emmett"]);
  const row = (name, title, metric, unit, goal) => beside(name, title, metric, unit, "pgtopic", "emmett", { goal });
  return [{
    name: "appends",
    workload: "histories#appends",
    params: { durationMs },
    sides,
    rows: [
      row("append-concurrent", "conditional appends, 64 callers on their own keys", "many", RATE, 8),
      row("append-single", "conditional appends, one caller", "one", RATE, 1.5),
    ],
  }, {
    name: "loads",
    workload: "histories#loads",
    params: { durationMs, keys: 20, length: 100 },
    sides: {
      pgtopic: { contender: "pgtopic", label: "in a small topic" },
      emmett: sides.emmett,
      large: { contender: "pgtopic", params: { among }, runs: 1 },
    },
    note: "pgtopic checks each loaded payload against its schema, and Emmett does not.",
    rows: [
      row("load-history", "loading 100 messages", "ms", "ms", 1 / 2),
      beside("load-large", `the same, spread among ${figure(among)}`, "ms", "ms", "large", "pgtopic", { goal: 2 }),
    ],
  }];
}
