// Every feature through every interface. A case is a payload size, a side is an interface on a driver.

import { figure } from "../rows.mjs";

const DRIVERS = { postgres: "postgres.js", pg: "pg", kysely: "Kysely" };
const INTERFACES = { library: DRIVERS, http: DRIVERS, remote: DRIVERS, cli: { postgres: DRIVERS.postgres } };
const ALL = Object.keys(INTERFACES);
const CLIENTS = ["library", "remote"];

/** Named as in the workload: the title, what a figure is the time of, and the interfaces that have it. */
const FEATURES = {
  produce: ["produce", "call", ALL],
  transaction: ["produce in a transaction", "call", ["library"]],
  batch: ["produce in batches", "message", ALL],
  consume: ["consume", "message", ALL],
  read: ["read", "message", ALL],
  plain: ["produce and consume", "message", ALL],
  delay: ["the same, delayed", "message", ALL],
  priority: ["the same, in three priorities", "message", ALL],
  expiry: ["the same, with an expiry", "message", ALL],
  typed: ["the same, typed and in a worker", "message", CLIENTS],
  results: ["consume with results", "message", [...CLIENTS, "http"]],
  progress: ["consume with progress", "message", CLIENTS],
  wait: ["`waitFor` a finished message", "call", ALL],
  job: ["produce, handle and `waitFor`", "call", CLIENTS],
  cancel: ["cancel by id", "call", ALL],
  append: ["append", "call", [...CLIENTS, "http"]],
  load: ["load 10 messages", "call", [...CLIENTS, "http"]],
  erase: ["erase 10 messages", "call", ALL],
  workflow: ["a workflow of 3 steps", "call", ["library"]],
};

/** With the messages of a backlog, and the most calls that are timed. */
const SIZES = [["200b", 200, 20_000, 100], ["10kb", 10_000, 1000, 50], ["500kb", 500_000, 24, 5]];

export function interfaces(sized) {
  const sides = Object.fromEntries(
    Object.entries(INTERFACES).flatMap(([via, drivers]) =>
      Object.entries(drivers).map(([driver, name]) => [
        `${via}-${driver}`,
        { contender: "pgtopic", label: `${via}, ${name}`, params: { via, driver } },
      ])
    ),
  );
  return SIZES.map(([size, bytes, messages, calls]) => ({
    name: `interfaces-${size}`,
    workload: "interfaces#features",
    params: { bytes, messages: sized(messages), calls: sized(calls) },
    sides,
    note: "Calls come one after another. The router is in the caller's process, on a socket. Kysely has no `driver`, " +
      "so its consumers poll. Each command is a new process.",
    rows: Object.entries(FEATURES).map(([metric, [title, per, vias]]) => {
      const [subject, ...others] = Object.keys(sides).filter((id) => vias.includes(sides[id].params.via));
      const unit = `µs a ${per}`;
      const name = `feature-${metric}-${size}`;
      return { name, title: `${title}, ${figure(bytes)} B`, metric, unit, lower: true, subject, others, ratios: [] };
    }),
  }));
}
