import { beside, figure, sidesOf, versus } from "../rows.mjs";

export function workflows(sized) {
  const runs = (name, title, callers, goal) => ({
    name,
    workload: "workflows#fiveSteps",
    params: { callers, durationMs: sized(3000) },
    sides: sidesOf(["pgtopic", "dbos"]),
    rows: [versus(name, title, "rate", "runs/s", { goal, others: ["dbos"], lower: false })],
  });
  const [sleepers, steps] = [sized(1_000_000), 1000 * sized(2)];
  return [
    runs("runs-many", "runs of five steps, 64 at once", 64, 10),
    runs("runs-one", "the same, one at a time", 1, 1.5),
    {
      name: "sleeping-runs",
      workload: "workflows#sleeping",
      params: { count: sleepers, durationMs: sized(5000) },
      sides: {
        many: { contender: "pgtopic", label: `${figure(sleepers)} runs`, runs: 1 },
        none: { contender: "pgtopic", label: "none", params: { count: 0 }, runs: 1 },
      },
      note: "The worker has itself taken each run to its sleep. Its heap is measured after a forced collection.",
      rows: [
        beside(
          "sleeping-runs-statements",
          "an idle worker's statements, beside sleeping runs",
          "statements",
          "/s",
          "many",
          "none",
        ),
        beside("sleeping-runs-memory", "its heap", "memory", "MiB", "many", "none"),
      ],
    },
    {
      name: "long-run",
      workload: "workflows#longRun",
      params: { steps },
      sides: {
        long: { contender: "pgtopic", label: `${figure(steps)} steps` },
        short: { contender: "pgtopic", label: `${figure(steps / 10)} steps`, params: { steps: steps / 10 } },
      },
      note: "The run sleeps for 1 ms after each hundred steps, and then loads and replays all of its history.",
      rows: [beside("long-run", "a hundred steps of a long run", "perHundred", "ms", "long", "short")],
    },
  ];
}
