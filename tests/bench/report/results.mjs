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
  return measured.rows.map(({ metric, others, note, ...row }) => {
    const ran = sides.map((side) => ({
      id: side.variantOf ?? side.id,
      contender: side.contender,
      label: side.label ?? LABELS[side.contender],
      way: side.way,
      samples: samples[side.id],
    }))
      .filter(({ id }) => id === row.subject || others.includes(id))
      .map(({ samples, ...side }) => ({ ...side, values: samples.map((each) => Number(each[metric].toPrecision(6))) }));
    const ways = [...new Set(ran.map(({ id }) => id))].map((id) =>
      bestFirst(row, ran.filter((side) => side.id === id))
    );
    return {
      ...row,
      section: measured.section,
      notes: [measured.note, note, ...ways.map((own) => own[1] && describeWays(row, own))].filter(Boolean),
      sides: ways.map(([best]) => best),
      series: row.series && samples[row.subject]?.at(-1).series,
      ...context,
    };
  }).filter((row) => row.sides.length > 0);
}

function bestFirst({ lower }, sides) {
  return sides.sort((a, b) => (median(a.values) - median(b.values)) * (lower ? 1 : -1));
}

function describeWays({ title, unit }, sides) {
  const figures = sides.map(({ way, values }) => `${formatNumber(median(values))} ${unit} through ${way}`);
  return `In "${title}", ${sides[0].label} has the better of ${figures.join(" and ")}.`;
}

export function readRows(path) {
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")).rows : [];
}

/** A row is replaced whole, so that no ratio sets one run against another. `order` has the names of all rows. */
export function mergeRows(path, rows, order) {
  const byName = new Map([...readRows(path), ...rows].map((row) => [row.name, row]));
  writeFileSync(path, `${JSON.stringify({ rows: order.flatMap((name) => byName.get(name) ?? []) }, null, 2)}\n`);
}

/** The row's ratios. `met` is undefined where there is no goal, or where a side that it speaks of did not run. */
export function ratiosOf(row) {
  const subject = row.sides.find(({ id }) => id === row.subject);
  return row.ratios.flatMap(({ against, goal }) => {
    const rivals = bestFirst(row, row.sides.filter(({ id }) => against.includes(id)));
    if (!subject || rivals.length === 0) return [];
    const ratio = median(subject.values) / median(rivals[0].values);
    const judged = goal !== undefined && rivals.length === against.length;
    return { rival: rivals[0], ratio, goal, met: judged ? (row.lower ? ratio <= goal : ratio >= goal) : undefined };
  });
}

const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
export const formatNumber = (number) => THREE_DIGITS.format(number);
export const formatShort = (number) => number >= 10_000 ? `${formatNumber(number / 1000)}k` : formatNumber(number);
