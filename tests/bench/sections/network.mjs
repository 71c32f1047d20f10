import { beside, figure, QUEUES, RATE, sidesOf, versus } from "../rows.mjs";

export function network(sized) {
  const trips = (metric, title, limit) =>
    beside(`trips-${metric}`, title, metric, "round trips", "pgtopic", null, { limit });
  return [{
    name: "round-trips",
    workload: "network#roundTrips",
    params: { delayMs: 20, repeats: Math.max(3, sized(10)) },
    sides: { pgtopic: { contender: "pgtopic", runs: 1 } },
    note: "Round trips are counted on the wire, on connections that have run the statement before.",
    rows: [
      trips("produce", "produce", 1),
      trips("batch", "produce a batch of 1,000", 1),
      trips("cold", "first produce of a new producer", 2),
      trips("pull", "pull", 1),
      trips("extend", "extend", 1),
      trips("settle", "settle", 1),
    ],
  }, {
    name: "delayed-drain",
    workload: "network#delayedDrain",
    params: { delayMs: 20, count: sized(20_000), warmUp: sized(3000) },
    sides: sidesOf(QUEUES),
    rows: [
      versus("network-drain", `drain ${figure(sized(20_000))}`, "drain", RATE),
    ],
  }, {
    name: "distant-drain",
    workload: "network#delayedDrain",
    params: { count: sized(100_000), warmUp: sized(10_000) },
    sides: {
      distant: { contender: "pgtopic", params: { delayMs: 20 } },
      loopback: { contender: "pgtopic", label: "the same on loopback" },
    },
    rows: [
      beside(
        "distant-drain",
        `drain ${figure(sized(100_000))}, 20 ms from the database`,
        "drain",
        RATE,
        "distant",
        "loopback",
        { goal: 0.5 },
      ),
    ],
  }];
}
