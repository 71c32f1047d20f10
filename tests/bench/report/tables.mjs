import { SECTIONS } from "../cases.mjs";
import { CONTENDERS } from "../rows.mjs";
import { median } from "../statistics.mjs";
import { formatNumber, formatShort, LABELS, ratiosOf } from "./results.mjs";

/** Each section's table with its goals and notes. It is aligned, to read well in a terminal. */
export function markdown(rows) {
  const sections = Object.entries(SECTIONS).flatMap(([name, { title }]) => {
    const own = rows.filter((row) => row.section === name);
    if (own.length === 0) return [];
    const notes = new Set([describeRuns(own), ...own.flatMap((row) => row.notes)]);
    return `## ${title}\n\n${table(cellsOf(own))}\n\n${[...notes].map((note) => `- ${note}`).join("\n")}`;
  });
  return `${[...sections, `## Hardware and versions\n\n${environmentsOf(rows)}`].join("\n\n")}\n`;
}

/** For the docs: one table, without the goals. */
export function figuresOf(rows) {
  return `${table(cellsOf(rows).map((line) => line.slice(0, -1)))}\n\n${describeRuns(rows)}`;
}

function cellsOf(rows) {
  const { byContender, bySide } = SECTIONS[rows[0].section];
  return (byContender ? contenderCells : bySide ? sideCells : baselineCells)(rows);
}

/** Rows that were merged from different machines or versions are told apart. */
export function environmentsOf(rows) {
  const names = new Map();
  for (const { name, environment: { hardware, versions } } of rows) {
    const text = `${hardware}. ${Object.entries(versions).map((entry) => entry.join(" ")).join(", ")}.`;
    names.set(text, [...names.get(text) ?? [], name]);
  }
  return [...names].map(([text, own]) => names.size === 1 ? text : `- ${text} (${own.join(", ")})`).join("\n");
}

function contenderCells(rows) {
  const columns = CONTENDERS.filter((name) => rows.some((row) => row.sides.some((side) => side.contender === name)));
  return [
    ["work", "unit", ...columns.map((name) => LABELS[name]), "ratio", "goal"],
    ...rows.map((row) => [
      row.title,
      row.unit,
      ...columns.map((name) => figure(row.sides.find((side) => side.contender === name))),
      ratiosOf(row).map(({ ratio, rival }) => `${formatNumber(ratio)}× ${rival.label}`).join("; "),
      goals(row),
    ]),
  ];
}

function sideCells(rows) {
  const labels = [...new Set(rows.flatMap((row) => row.sides.map(({ label }) => label)))];
  const figures = ({ sides }) => labels.map((label) => figure(sides.find((side) => side.label === label)));
  return [
    ["work", "unit", ...labels, "goal"],
    ...rows.map((row) => [row.title, row.unit, ...figures(row), goals(row)]),
  ];
}

function baselineCells(rows) {
  return [
    ["work", "unit", "measured", "baseline", "baseline's figure", "ratio", "goal"],
    ...rows.map((row) => {
      const [comparison] = ratiosOf(row);
      return [
        row.title,
        row.unit,
        figure(row.sides.find(({ id }) => id === row.subject)),
        comparison?.rival.label ?? "",
        figure(comparison?.rival),
        comparison ? `${formatNumber(comparison.ratio)}×` : "",
        goals(row),
      ];
    }),
  ];
}

export function figure(side) {
  if (!side) return "";
  const [middle, low, high] = [median(side.values), Math.min(...side.values), Math.max(...side.values)]
    .map(formatShort);
  return side.values.length === 1 ? middle : `${middle} (${low}–${high})`;
}

function goals(row) {
  const verdict = (met) => met === undefined ? "" : met ? " met" : " **missed**";
  const subject = row.sides.find(({ id }) => id === row.subject);
  if (row.floor !== undefined) return `≥ ${row.floor}${verdict(subject && median(subject.values) >= row.floor)}`;
  if (row.limit !== undefined) return `≤ ${row.limit}${verdict(subject && median(subject.values) <= row.limit)}`;
  return ratiosOf(row).filter(({ goal }) => goal !== undefined)
    .map(({ goal, met }) => `${row.lower ? "≤" : "≥"} ${formatNumber(goal)}×${verdict(met)}`).join("; ");
}

function describeRuns(rows) {
  const counts = rows.flatMap((row) => row.sides.map((side) => side.values.length));
  const [fewest, most] = [Math.min(...counts), Math.max(...counts)];
  const runs = most === 1
    ? "Each figure is from one run."
    : `Medians of ${fewest === most ? most : `${fewest} to ${most}`} runs, with the lowest and the highest.`;
  const scales = [...new Set(rows.map((row) => row.scale))].filter((scale) => scale !== 1);
  return scales.length === 0 ? runs : `${runs} **Not at full size:** scale ${scales.join(", ")}.`;
}

export function table(cells) {
  const widths = cells[0].map((_, column) => Math.max(...cells.map((line) => line[column].length)));
  return [cells[0], widths.map((width) => "-".repeat(width)), ...cells.slice(1)]
    .map((line) => `| ${line.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`).join("\n");
}
