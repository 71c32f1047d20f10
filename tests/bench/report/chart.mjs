// The headline rows as an SVG of small bar charts, each on its own scale from zero.

import { CONTENDERS } from "../rows.mjs";
import { median } from "../statistics.mjs";
import { formatNumber, ratiosOf } from "./results.mjs";

const [MARGIN, PANEL_WIDTH, PANEL_HEIGHT, LABEL_WIDTH, BAR_WIDTH, LINE] = [20, 420, 151, 106, 236, 19];
const COLUMNS = 2;

// It paints its own background, so it stays legible where the page's theme differs from the system's.
const STYLE = `
  svg { font: 12px system-ui, sans-serif; }
  .page { fill: #ffffff; } text { fill: #1f2328; } .muted { fill: #59636e; } .title { font-size: 13px; font-weight: 600; }
  rect { fill: #8c959f; } .pgtopic { fill: #0969da; } .sql { fill: #d1d9e0; } path { stroke: #1f2328; }
  @media (prefers-color-scheme: dark) {
    .page { fill: #0d1117; } text { fill: #f0f6fc; } .muted { fill: #9198a1; }
    rect { fill: #768390; } .pgtopic { fill: #4493f8; } .sql { fill: #3d444d; } path { stroke: #f0f6fc; }
  }`;

const escape = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
const text = (x, y, content, attributes = "") => `<text x="${x}" y="${y}"${attributes}>${escape(content)}</text>`;
const MUTED = ' class="muted"';

export function chart(rows) {
  const footer = [
    "Bars are medians, and the lines on them run from the lowest run to the highest. Each panel has its own scale.",
    ...new Set(
      rows.flatMap((
        { scale, environment: { hardware, versions } },
      ) => [
        hardware,
        Object.entries(versions).map((entry) => entry.join(" ")).join(", "),
        ...scale === 1 ? [] : [`Not at full size: scale ${scale}`],
      ]),
    ),
  ];
  const footerTop = MARGIN + Math.ceil(rows.length / COLUMNS) * PANEL_HEIGHT +
    4;
  const [width, height] = [2 * MARGIN + COLUMNS * PANEL_WIDTH, footerTop + footer.length * LINE];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">`,
    "<title>pgtopic against pg-boss, graphile-worker, BullMQ and bare SQL</title>",
    `<style>${STYLE}\n</style>`,
    `<rect class="page" width="${width}" height="${height}" rx="6"/>`,
    ...rows.flatMap(panel),
    ...footer.map((line, index) => text(MARGIN, footerTop + index * LINE, line, MUTED)),
    "</svg>\n",
  ].join("\n");
}

function panel(row, index) {
  const [left, top] = [MARGIN + index % COLUMNS * PANEL_WIDTH, MARGIN + Math.floor(index / COLUMNS) * PANEL_HEIGHT];
  const largest = Math.max(...row.sides.flatMap((side) => side.values));
  const x = (value) => Math.round(LABEL_WIDTH + value / largest * BAR_WIDTH);
  const [first] = ratiosOf(row);
  const ratio = first ? `: ${formatNumber(first.ratio)}× ${first.rival.label}` : "";
  const bars = CONTENDERS.flatMap((name) => row.sides.filter((side) => side.contender === name))
    .flatMap(({ contender, label, values }, line) => {
      const [y, low, high] = [45 + line * LINE, x(Math.min(...values)), x(Math.max(...values))];
      const width = Math.max(1, x(median(values)) - LABEL_WIDTH);
      return [
        text(LABEL_WIDTH - 8, y + 4, label, ' text-anchor="end"'),
        `<rect class="${contender}" x="${LABEL_WIDTH}" y="${y - 7}" width="${width}" height="14" rx="2"/>`,
        `<path d="M${low} ${y}H${high}"/>`,
        text(high + 6, y + 4, formatNumber(median(values))),
      ];
    });
  return [
    `<g transform="translate(${left} ${top})">`,
    text(0, 12, row.title, ' class="title"'),
    text(0, 28, `${row.unit}, ${row.lower ? "lower" : "higher"} is better${ratio}`, MUTED),
    ...bars,
    "</g>",
  ];
}
