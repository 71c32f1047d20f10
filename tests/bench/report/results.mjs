// results.json: for each row, every run's figure and all that is needed to present it.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { median } from "../statistics.mjs";

export const LABELS = {
  pgtopic: "pgtopic",
  "pg-boss": "pg-boss",
  "graphile-worker": "graphile-worker",
  bullmq: "BullMQ",
  emmett: "Emmett",
  dbos: "DBOS",
  sql: "bare SQL",
};

export function toRows(measured, samples, context) {
  const sides = measured.sides.filter(({ id }) => id in samples);
  return measured.rows.map(({ metric, others, note, ...row }) => ({
    ...row,
    section: measured.section,
    notes: [measured.note, note].filter(Boolean),
    sides: sides.filter(({ id }) => id === row.subject || others.includes(id)).map((side) => ({
      id: side.id,
      contender: side.contender,
      label: side.label ?? LABELS[side.contender],
      values: samples[side.id].map((metrics) => Number(metrics[metric].toPrecision(6))),
    })),
    ...context,
  })).filter((row) => row.sides.length > 0);
}

export function readRows(path) {
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")).rows : [];
}

/** A row is replaced whole, so that no ratio sets one run against another. `order` has the names of all rows. */
export function mergeRows(path, rows, order) {
  const byName = new Map([...readRows(path), ...rows].map((row) => [row.name, row]));
  writeFileSync(
    path,
    `${
      JSON.stringify(
        { rows: order.flatMap((name) => byName.get(name) ?? []) },
        null,
        2,
      )
    }\n`,
  );
}

/** The row's ratios. `met` is undefined where there is no goal, or where a side that it speaks of did not run. */
export function ratiosOf(row) {
  const subject = row.sides.find(({ id }) => id === row.subject);
  return row.ratios.flatMap(({ against, goal }) => {
    const rivals = row.sides.filter(({ id }) => against.includes(id))
      .sort((a, b) => (median(a.values) - median(b.values)) * (row.lower ? 1 : -1));
    if (!subject || rivals.length === 0) return [];
    const ratio = median(subject.values) / median(rivals[0].values);
    const judged = goal !== undefined && rivals.length === against.length;
    return { rival: rivals[0], ratio, goal, met: judged ? (row.lower ? ratio <= goal : ratio >= goal) : undefined };
  });
}

const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
export const formatNumber = (number) => THREE_DIGITS.format(number);
