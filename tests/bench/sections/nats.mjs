import { beside, RATE } from "../rows.mjs";

export function nats(sized) {
  const side = (label, mode) => ({ contender: "pgtopic", label, params: { mode } });
  return [{
    name: "relay",
    workload: "nats#relay",
    params: { count: sized(100_000), warmUp: sized(10_000), keys: 10_000 },
    sides: {
      direct: side("direct publish", "direct"),
      apart: side("pgtopic", "apart"),
      together: side("pgtopic", "together"),
    },
    note: "Three nats-server processes share the machine with Postgres. The stream has 16 partitions and 3 replicas, " +
      "and the messages 10,000 keys. The direct publisher sends the bare payloads, 2,000 at a time.",
    rows: [
      beside("relay-send", "send a backlog to the stream", "rate", RATE, "apart", "direct", { goal: 5 }),
      beside("relay-receive", "receive a backlog from it", "receive", RATE, "apart", "direct", { goal: 5 }),
      beside("relay-both", "send and receive at once, in one process", "rate", RATE, "together", "direct", {
        goal: 5,
      }),
    ],
  }, {
    name: "relay-pairs",
    workload: "nats#pairs",
    params: { countEach: sized(200_000), warmUp: sized(20_000), keys: 10_000 },
    sides: {
      two: { contender: "pgtopic", params: { pairs: 2 } },
      one: { contender: "pgtopic", label: "one of each", params: { pairs: 1 } },
    },
    note:
      "Of two senders and two receivers, each has its own process and database. They share one stream and one server.",
    rows: [beside("relay-pairs", "two senders and two receivers", "rate", RATE, "two", "one")],
  }];
}
