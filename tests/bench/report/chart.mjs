// The headline rows as an SVG of small bar charts, each on its own scale from zero.

import { CONTENDERS } from "../rows.mjs";
import { median } from "../statistics.mjs";
import { formatNumber, ratiosOf } from "./results.mjs";
import { LINE, MUTED, page, text } from "./svg.mjs";

const [PANEL_HEIGHT, LABEL_WIDTH, BAR_WIDTH] = [151, 106, 236];

export function chart(rows) {
  return page({
    title: "pgtopic against pg-boss, graphile-worker, BullMQ and bare SQL",
    panels: rows.map(panel),
    panelHeight: PANEL_HEIGHT,
    notes: [
      "Bars are medians, and the lines on them run from the lowest run to the highest. Each panel has its own scale.",
    ],
    rows,
  });
}

function panel(row) {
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
    text(0, 12, row.title, ' class="title"'),
    text(0, 28, `${row.unit}, ${row.lower ? "lower" : "higher"} is better${ratio}`, MUTED),
    ...bars,
  ];
}
