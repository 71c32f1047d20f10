// The sustained run as an SVG of small line charts over time, each on its own scale from zero.

import { formatNumber, formatShort } from "./results.mjs";
import { MUTED, page, text } from "./svg.mjs";

const [PANEL_HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [190, 44, 392, 28, 148];
/** In the order of a point's values, which follow its time in seconds. */
const TITLES = ["messages handled a second", "wait for a handler, p99, in ms", "database size, in MiB", "heap, in MiB"];

export function timeline(row) {
  return page({
    title: "pgtopic under a sustained load",
    panels: TITLES.map((title, index) => panel(title, row.series, index + 1)),
    panelHeight: PANEL_HEIGHT,
    notes: [...row.notes, "A snapshot is held during the shaded time."],
    rows: [row],
  });
}

/** Multiples of a round number, from 0 to the first that is at least `largest`. */
function ticksTo(largest, most) {
  const unit = 10 ** Math.floor(Math.log10(largest / most));
  const step = [1, 2, 5, 10].map((factor) => factor * unit).find((each) => each * most >= largest);
  return Array.from({ length: Math.ceil(largest / step) + 1 }, (_, index) => index * step);
}

function panel(title, { points, snapshot }, column) {
  const seconds = points.at(-1)[0];
  const [unit, perUnit] = seconds >= 300 ? ["min", 60] : ["s", 1];
  const levels = ticksTo(Math.max(...points.map((point) => point[column])), 5);
  const x = (time) => Math.round(10 * (LEFT + time / seconds * (RIGHT - LEFT))) / 10;
  const y = (value) => Math.round(10 * (BOTTOM - value / levels.at(-1) * (BOTTOM - TOP))) / 10;
  const [from, to] = snapshot.map((time) => Math.round(x(time)));
  return [
    text(0, 12, title, ' class="title"'),
    `<rect class="band" x="${from}" y="${TOP}" width="${to - from}" height="${BOTTOM - TOP}"/>`,
    ...levels.flatMap((level) => [
      `<path class="grid" d="M${LEFT} ${y(level)}H${RIGHT}"/>`,
      text(LEFT - 6, y(level) + 4, formatShort(level), `${MUTED} text-anchor="end"`),
    ]),
    ...ticksTo(seconds / perUnit, 7).filter((time) => time * perUnit <= 1.01 * seconds).map((time) =>
      text(x(time * perUnit), BOTTOM + 16, `${formatNumber(time)} ${unit}`, `${MUTED} text-anchor="middle"`)
    ),
    `<polyline points="${points.map((point) => `${x(point[0])},${y(point[column])}`).join(" ")}"/>`,
  ];
}
