import { beside, figure, RATE } from "../rows.mjs";

export function scaling(sized) {
  const [count, million, partitions] = [100_000, 1_000_000, 500].map(sized);
  const side = (label, params, runs) => ({ contender: "pgtopic", label, params, runs });
  const rates = (name, title, subject, baseline, goal) =>
    ["produce", "drain"].map((stage) =>
      beside(`${name}-${stage}`, `${title}: ${stage}`, stage, RATE, subject, baseline, { goal })
    );
  const drain = (name, title) => beside(name, `${title}: drain`, "drain", RATE, name, "plain");
  const inspection = (name, title, subject, baseline) =>
    ["health", "metrics"].map((call) => beside(`${name}-${call}`, `${title}: ${call}`, call, "ms", subject, baseline));
  const [large, parts, dead, delayed, keys, failing] = [
    `${figure(million)} messages`,
    `${partitions} partitions`,
    `${figure(count)} dead letters in the topic`,
    `${figure(count)} delayed messages in the topic`,
    `compacted, ${figure(million)} keys`,
    `healthy messages beside ${figure(sized(2000))} failing keys`,
  ];
  return [{
    name: "shapes",
    workload: "scaling#shape",
    params: { count, warmUp: sized(10_000) },
    sides: {
      plain: side(`${figure(count)} plain messages`),
      million: side(large, { count: million }, 2),
      partitions: side(parts, { partitions }),
      groups: side("50 groups", { count: sized(10_000), warmUp: sized(1000), groups: 50 }),
      binding: side("binding", { oneIn: 1000 }),
      "hot-key": side("one key", { keys: 1 }),
      failures: side("failures", { failOneIn: 10 }),
      dead: side(dead, { dead: true }, 2),
      delayed: side(delayed, { delayed: true }, 2),
    },
    note:
      `50 groups drain ${figure(sized(10_000))} messages each, and every delivery counts. With the binding, every ` +
      "message that is passed counts. A failure is retried after 1 ms. Health and metrics are timed before the drain.",
    rows: [
      ...rates("million", large, "million", "plain", 0.8),
      beside("million-memory", `${large}: consumer's live memory`, "memory", "MiB", "million", "plain", { goal: 1.2 }),
      ...inspection("million", large, "million", "plain"),
      ...rates("partitions", parts, "partitions", "plain"),
      ...inspection("partitions", parts, "partitions", "plain"),
      drain("groups", "50 groups"),
      ...inspection("groups", "50 groups", "groups", "plain"),
      drain("binding", "a binding that matches 1 in 1,000"),
      drain("hot-key", "one hot key"),
      drain("failures", "10% fail once"),
      drain("dead", dead),
      ...inspection("dead", dead, "dead", "plain"),
      drain("delayed", delayed),
      ...inspection("delayed", delayed, "delayed", "plain"),
    ],
  }, {
    name: "compacted",
    workload: "scaling#shape",
    params: { compacted: true, warmUp: sized(10_000) },
    sides: { few: side(`${figure(count)} keys`, { count }, 1), many: side(keys, { count: million }, 1) },
    rows: [...rates("compacted", keys, "many", "few"), ...inspection("compacted", keys, "many", "few")],
  }, {
    name: "retained",
    workload: "disk#retained",
    params: { partitionSize: Math.min(10_000, sized(10_000)) },
    sides: { pinned: side("kept rows", { pinned: true }, 1), plain: side("none", {}, 1) },
    rows: [
      beside("retained", "disk, with a reminder and a dead letter per partition", "size", "MiB", "pinned", "plain", {
        goal: 1.5,
      }),
    ],
  }, {
    name: "large-payloads",
    workload: "scaling#largePayloads",
    sides: { large: side("1 MiB payloads", { count: Math.max(20, sized(200)) }, 1) },
    note: "Batches end at 4 MiB and claims at 8 MiB, and the payload that crosses the bound is still taken.",
    rows: [
      beside("large-batch", "1 MiB payloads: largest coalesced batch", "batch", "MiB", "large", null, { limit: 5.1 }),
      beside("large-claim", "1 MiB payloads: largest claim", "claim", "MiB", "large", null, { limit: 9.1 }),
    ],
  }, {
    name: "failing-keys",
    workload: "failing-keys#besideFailingKeys",
    params: { keys: sized(2000), handlerMs: 20, count: sized(200), rate: 10 },
    sides: { healthy: side(failing) },
    note: `Each failing key throws \`RetryLater("1s")\` after 20 ms. Once all have failed, ${sized(200)} healthy ` +
      "messages arrive, 10 a second.",
    rows: [
      beside("healthy-p50", `${failing}: wait, p50`, "p50", "ms", "healthy"),
      beside("healthy-p99", `${failing}: wait, p99`, "p99", "ms", "healthy", null, { limit: 2000 }),
    ],
  }, {
    name: "trigger",
    workload: "trigger#rows",
    params: { count, warmUp: sized(5000) },
    sides: { produce: side("pgtopic.produce"), outbox: side("a plain outbox table", { outbox: true }) },
    rows: [beside("trigger", `${figure(count)} rows through a trigger`, "ms", "ms", "produce", "outbox", { goal: 3 })],
  }, {
    name: "processes",
    workload: "processes#slowHandlers",
    params: { countEach: sized(2000), handlerMs: 20 },
    sides: Object.fromEntries(
      [1, 2, 4].map((processes) => [`x${processes}`, side(processes === 1 ? "1 process" : undefined, { processes })]),
    ),
    rows: [2, 4].map((n) =>
      beside(`processes-${n}`, `handlers that wait 20 ms, ${n} processes`, "rate", RATE, `x${n}`, "x1", {
        goal: 0.9 * n,
      })
    ),
  }];
}
