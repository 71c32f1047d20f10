import { beside, figure, RATE } from "../rows.mjs";

export function applications(sized) {
  const [count, keys, inserts] = [100_000, 1000, 30_000].map(sized);
  const side = (label, params) => ({ contender: "pgtopic", label, params });
  const steadyMs = sized(5000);
  return [{
    name: "keyed",
    workload: "applications#keyedConsumers",
    params: { count, keys, warmUp: sized(10_000) },
    sides: Object.fromEntries(
      [1, 2, 4].map((
        consumers,
      ) => [
        `x${consumers}`,
        side(consumers === 1 ? "1 consumer" : undefined, { consumers }),
      ]),
    ),
    rows: [2, 4].map((n) =>
      beside(
        `keyed-${n}`,
        `${figure(count)} over ${figure(keys)} keys, ${n} consumers`,
        "rate",
        RATE,
        `x${n}`,
        "x1",
        { goal: 0.8 },
      )
    ),
  }, {
    name: "transactional",
    workload: "applications#transactional",
    params: { count: inserts, warmUp: sized(5000) },
    sides: { handler: side(), bare: side("the inserts alone", { bare: true }) },
    note: "The inserts alone run on 16 connections, one statement after another, and are committed 64 at a time.",
    rows: [
      beside(
        "transactional",
        "a transactional handler, one insert each",
        "rate",
        RATE,
        "handler",
        "bare",
        { goal: 0.6 },
      ),
    ],
  }, {
    name: "own-transactions",
    workload: "applications#ownTransactions",
    params: { callers: 16, durationMs: sized(1500) },
    sides: {
      notify: side(undefined, { notify: true }),
      silent: side("`notify: false`", { notify: false }),
      bare: side("a function that only inserts", { bare: true }),
    },
    note: "No consumer runs while the 16 callers are timed. Afterwards they produce in bursts, and an idle consumer " +
      "that polls once an hour must get every message.",
    rows: [
      beside(
        "own-transactions-lean",
        "16 callers, each in its own transaction",
        "rate",
        RATE,
        "notify",
        "bare",
        { goal: 0.85 },
      ),
      beside(
        "own-transactions-wake",
        "the longest wait after such a burst",
        "longestWait",
        "ms",
        "notify",
      ),
      beside(
        "own-transactions",
        "16 callers, each in its own transaction",
        "rate",
        RATE,
        "notify",
        "silent",
        { goal: 0.9 },
      ),
    ],
  }, {
    name: "produce-lean",
    workload: "applications#oneCaller",
    params: { durationMs: sized(1500) },
    sides: { library: side(), bare: side("a function that only inserts", { bare: true }) },
    note: "The function that only inserts is in PL/pgSQL, and is called by a prepared statement. It does not notify.",
    rows: [
      beside(
        "produce-lean",
        "one caller, one message at a time",
        "rate",
        RATE,
        "library",
        "bare",
        { goal: 0.85 },
      ),
    ],
  }, {
    name: "register",
    workload: "register#register",
    params: { count: sized(20), warmUp: sized(6) },
    sides: { library: side(), bare: side("its tables alone", { bare: true }) },
    note: "A topic's tables alone are created in one transaction, with their sequences, indexes and constraints.",
    rows: [
      beside("register", "registering a topic", "ms", "ms", "library", "bare", { goal: 1.3 }),
    ],
  }, {
    name: "topic-size",
    workload: "register#topicSize",
    sides: { topic: { ...side(), runs: 1 } },
    rows: [
      beside(
        "topic-functions",
        "functions for each topic",
        "functions",
        "functions",
        "topic",
        null,
        { limit: 12 },
      ),
      beside(
        "topic-script",
        "the script that registers a topic",
        "lines",
        "lines",
        "topic",
        null,
        { limit: 20 },
      ),
    ],
  }, {
    name: "memory",
    workload: "applications#serverMemory",
    sides: { connection: { ...side(undefined, { topics: Math.max(2, sized(20)) }), runs: 1 } },
    note: "Memory is that of a connection which has produced to each topic and drained it, as the server counts it.",
    rows: [
      beside(
        "memory",
        "server memory for each topic",
        "perTopic",
        "MiB",
        "connection",
        null,
        { limit: 1 },
      ),
    ],
  }, {
    name: "idle-worker",
    workload: "idle#idleWorker",
    params: { durationMs: Math.max(3000, sized(30_000)) },
    sides: {
      forty: { ...side(undefined, { groups: 40, topics: 25 }), runs: 1 },
      two: { ...side("2 groups", { groups: 2, topics: 2 }), runs: 1 },
    },
    note: "An idle worker's statements include those of its upkeep.",
    rows: [
      beside(
        "idle-worker",
        "an idle worker of 40 groups on 25 topics",
        "rate",
        "statements/s",
        "forty",
        "two",
        { limit: 3 },
      ),
    ],
  }, {
    name: "steady",
    workload: "latency#steady",
    sides: { half: side(undefined, { durationMs: steadyMs, peakCount: count }) },
    note: `The steady load lasts ${steadyMs / 1000} s, with a batch every 10 ms. The peak is the rate of producing ` +
      "and draining at once, as fast as both go. A wait runs from when a message was due to be sent.",
    rows: [
      beside(
        "steady-peak",
        "producing and draining at once: peak",
        "peak",
        RATE,
        "half",
      ),
      beside(
        "steady-p50",
        "a steady load at half the peak: wait, p50",
        "p50",
        "ms",
        "half",
      ),
      beside(
        "steady-p99",
        "a steady load at half the peak: wait, p99",
        "p99",
        "ms",
        "half",
      ),
    ],
  }];
}
