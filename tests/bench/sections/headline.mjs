import { figure, QUEUES, RATE, sidesOf, versus } from "../rows.mjs";

export function headline(sized) {
  const [count, keys, fanOut, wakes, embedded] = [
    100_000,
    10_000,
    30_000,
    200,
    10_000,
  ].map(sized);
  const durationMs = sized(1500);
  const onPglite = { goal: 4, others: ["pg-boss", "sql"] };
  const drainers = { ...sidesOf(QUEUES), bullmq: { contender: "bullmq", runs: 1 } };
  return [{
    name: "backlog",
    workload: "throughput#backlog",
    params: { count, warmUp: sized(10_000) },
    sides: { ...drainers, keyed: { contender: "pgtopic", params: { keys } } },
    note: "BullMQ takes a minute or more for each drain, so it runs those cases once unless `--runs` is given.",
    rows: [
      versus("produce-batch", "produce, batches of 1,000", "produce", RATE, { goal: 2, ofSql: 0.85 }),
      versus("drain", `drain ${figure(count)}`, "drain", RATE, { goal: 7, ofSql: 0.65 }),
      versus(
        "drain-keyed",
        `drain ${figure(count)} in key order, over ${figure(keys)} keys`,
        "drain",
        RATE,
        {
          goal: 3,
          ofSql: 0.55,
          subject: "keyed",
          note: "In the drain in key order, the others' figures are those of their unordered drain.",
        },
      ),
      versus("wal", "WAL per message", "wal", "bytes", { goal: 1 / 3 }),
    ],
  }, {
    name: "callers",
    workload: "throughput#callers",
    params: { durationMs },
    sides: {
      ...sidesOf(QUEUES),
      "graphile-worker": { contender: "graphile-worker", way: "`addJob`" },
      add_job: {
        contender: "graphile-worker",
        way: "`add_job` as SQL",
        variantOf: "graphile-worker",
        params: { queue: { asSql: true } },
      },
    },
    note: `Callers are sized by time: each contender produces as much as it can in ${durationMs / 1000} s.`,
    rows: [
      versus(
        "produce-concurrent",
        "produce, 64 concurrent callers",
        "many",
        RATE,
        { goal: 25 },
      ),
      versus("produce-single", "produce, one caller", "one", RATE, { goal: 1.6 }),
    ],
  }, {
    name: "fan-out",
    workload: "throughput#fanOut",
    params: { count: fanOut, warmUp: sized(3000), groups: 5, minimumMs: sized(1000) },
    sides: drainers,
    note: `Five groups are sized by time: passes of ${figure(fanOut)} messages repeat until ` +
      `${sized(1000) / 1000} s is measured. A message counts once, not once for each group.`,
    rows: [
      versus(
        "five-groups",
        "produce, then drain by five groups",
        "rate",
        RATE,
        { goal: 7, ofSql: 0.65 },
      ),
    ],
  }, {
    name: "wake",
    workload: "latency#wake",
    params: { count: wakes, warmUp: sized(30) },
    sides: sidesOf(QUEUES),
    note: `Each run wakes an idle consumer ${wakes} times.`,
    rows: [
      versus("wake-p50", "wake from idle, p50", "p50", "ms", { goal: 0.9 }),
      versus("wake-p99", "wake from idle, p99", "p99", "ms", { goal: 1 }),
    ],
  }, {
    name: "pglite",
    workload: "throughput#backlog",
    database: "pglite",
    params: { count: embedded, warmUp: sized(2000) },
    sides: sidesOf(["pgtopic", "pg-boss", "sql"]),
    note: `PGlite runs in memory, with ${figure(embedded)} messages. graphile-worker and BullMQ do not run on it.`,
    rows: [
      versus("pglite-produce", "produce on PGlite", "produce", RATE, onPglite),
      versus("pglite-drain", "drain on PGlite", "drain", RATE, onPglite),
    ],
  }];
}
