// What is measured. A case is a workload with the sides that take turns at it, and a row is one figure of a case.

import { applications } from "./sections/applications.mjs";
import { dashboard } from "./sections/dashboard.mjs";
import { erasure } from "./sections/erasure.mjs";
import { flow } from "./sections/flow.mjs";
import { harness } from "./sections/harness.mjs";
import { headline } from "./sections/headline.mjs";
import { histories } from "./sections/histories.mjs";
import { http } from "./sections/http.mjs";
import { interfaces } from "./sections/interfaces.mjs";
import { lanes } from "./sections/lanes.mjs";
import { nats } from "./sections/nats.mjs";
import { network } from "./sections/network.mjs";
import { payloads } from "./sections/payloads.mjs";
import { reminders, snapshot } from "./sections/reminders.mjs";
import { results } from "./sections/results.mjs";
import { scaling } from "./sections/scaling.mjs";
import { sustained } from "./sections/sustained.mjs";
import { vacuum } from "./sections/vacuum.mjs";
import { workflows } from "./sections/workflows.mjs";

export const SECTIONS = {
  headline: { define: headline, title: "Against the peers", runs: 5, byContender: true },
  applications: { define: applications, title: "As applications use it", runs: 5 },
  harness: { define: harness, title: "Unit tests on PGlite", runs: 5, byContender: true },
  scaling: { define: scaling, title: "Scaling", runs: 3 },
  reminders: { define: reminders, title: "Delayed messages", runs: 3 },
  lanes: { define: lanes, title: "Priority and expiry", runs: 3 },
  snapshot: { define: snapshot, title: "Rounds beside a held snapshot", runs: 1 },
  histories: { define: histories, title: "Keys as histories", runs: 5 },
  erasure: { define: erasure, title: "Erasing a key", runs: 1 },
  results: { define: results, title: "Results and waiting", runs: 3, byContender: true },
  payloads: { define: payloads, title: "Long numbers and stripped fields", runs: 3 },
  workflows: { define: workflows, title: "Workflows", runs: 3 },
  flow: { define: flow, title: "Flow control", runs: 1 },
  nats: { define: nats, title: "Through NATS JetStream", runs: 3 },
  http: { define: http, title: "Over HTTP", runs: 3 },
  interfaces: { define: interfaces, title: "Each feature through each interface", runs: 1, bySide: true },
  dashboard: { define: dashboard, title: "The dashboard", runs: 1 },
  network: { define: network, title: "With 20 ms to the database and back", runs: 3, byContender: true },
  vacuum: { define: vacuum, title: "Beside a transaction that holds back vacuum", runs: 1, byContender: true },
  sustained: { define: sustained, title: "A sustained load", runs: 1 },
};

/** `scale` multiplies every count and duration. With `smoke`, a long case is shorter still. */
export function defineCases(scale, smoke) {
  const sized = (count) => Math.max(1, Math.round(count * scale));
  return Object.entries(SECTIONS).flatMap(([section, { define }]) =>
    define(sized, smoke).map((each) => ({ section, ...each }))
  );
}

/**
 * The cases cut down to the rows that `names` ask for, and to those rows' sides among the `contenders`. A name is a
 * section, a case, a row, or the part of a row's name before a hyphen.
 */
export function selectCases(cases, names, contenders) {
  const matches = (name, each, row) =>
    ["all", each.section, each.name].includes(name) ||
    `${row.name}-`.startsWith(`${name}-`);
  const unknown = names.find((name) => !cases.some((each) => each.rows.some((row) => matches(name, each, row))));
  if (unknown !== undefined) throw new Error(`Nothing is called "${unknown}". See npm run bench -- --list.`);
  return cases.map((each) => {
    const rows = each.rows.filter((row) => names.some((name) => matches(name, each, row)));
    const metricsOf = (id) => rows.filter((row) => [row.subject, ...row.others].includes(id)).map((row) => row.metric);
    const sides = Object.entries(each.sides)
      .map(([id, side]) => ({ id, metrics: metricsOf(side.variantOf ?? id), ...side }))
      .filter(({ metrics, contender }) => metrics.length > 0 && contenders.includes(contender));
    return { ...each, rows, sides };
  }).filter((each) => each.sides.length > 0);
}
