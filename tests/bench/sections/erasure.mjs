import { beside, figure } from "../rows.mjs";

export function erasure(sized) {
  const count = sized(10_000_000);
  const sides = {
    scanned: { contender: "pgtopic", label: "without an index" },
    indexed: { contender: "pgtopic", label: "with indexKeys", params: { topic: { indexKeys: true } } },
  };
  return [{
    name: "erasure",
    workload: "erasure#oneKey",
    params: { count, erased: Math.min(100, count) },
    sides,
    note: "The key's 100 messages are spread over the whole log. Meanwhile one caller produces, pulls and settles " +
      "without a pause, and its slowest call is the wait.",
    rows: Object.entries(sides).flatMap(([id, { label }]) => [
      beside(`erasure-${id}`, `one key among ${figure(count)} messages, ${label}`, "erase", "ms", id, null),
      beside(`erasure-${id}-wait`, `${label}: traffic's longest wait`, "wait", "ms", id, null, { limit: 200 }),
    ]),
  }];
}
