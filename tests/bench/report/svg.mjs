// What the charts share: the page, its colours and its footer.

export const [MARGIN, PANEL_WIDTH, COLUMNS, LINE] = [20, 420, 2, 19];
export const MUTED = ' class="muted"';

// It paints its own background, so it stays legible where the page's theme differs from the system's.
const STYLE = `
  svg { font: 12px system-ui, sans-serif; }
  .page { fill: #ffffff; } text { fill: #1f2328; } .muted { fill: #59636e; } .title { font-size: 13px; font-weight: 600; }
  rect { fill: #8c959f; } .pgtopic { fill: #0969da; } .sql { fill: #d1d9e0; } path { stroke: #1f2328; }
  .band { opacity: 0.15; } .grid { opacity: 0.15; } polyline { fill: none; stroke: #0969da; stroke-width: 1.5; stroke-linejoin: round; }
  @media (prefers-color-scheme: dark) {
    .page { fill: #0d1117; } text { fill: #f0f6fc; } .muted { fill: #9198a1; }
    rect { fill: #768390; } .pgtopic { fill: #4493f8; } .sql { fill: #3d444d; } path { stroke: #f0f6fc; }
    polyline { stroke: #4493f8; }
  }`;

const escape = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
export const text = (x, y, content, attributes = "") =>
  `<text x="${x}" y="${y}"${attributes}>${escape(content)}</text>`;

/** Lays out the panels, each a list of elements. The footer has the notes, and what the rows were measured on. */
export function page({ title, panels, panelHeight, notes, rows }) {
  const footer = [
    ...notes,
    ...new Set(
      rows.flatMap((
        { scale, environment: { hardware, versions } },
      ) => [
        hardware,
        Object.entries(versions).map((entry) => entry.join(" ")).join(", "),
        ...scale === 1 ? [] : [`Not at full size: scale ${scale}`],
      ]),
    ),
  ].flatMap(wrap);
  const footerTop = MARGIN + Math.ceil(panels.length / COLUMNS) * panelHeight +
    4;
  const [width, height] = [2 * MARGIN + COLUMNS * PANEL_WIDTH, footerTop + footer.length * LINE];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">`,
    `<title>${title}</title>`,
    `<style>${STYLE}\n</style>`,
    `<rect class="page" width="${width}" height="${height}" rx="6"/>`,
    ...panels.flatMap((elements, index) => {
      const [left, top] = [MARGIN + index % COLUMNS * PANEL_WIDTH, MARGIN + Math.floor(index / COLUMNS) * panelHeight];
      return [`<g transform="translate(${left} ${top})">`, ...elements, "</g>"];
    }),
    ...footer.map((line, index) => text(MARGIN, footerTop + index * LINE, line, MUTED)),
    "</svg>\n",
  ].join("\n");
}

const wrap = (line) => line.match(/\S.{0,124}$|\S.{0,124}(?<=[,.])(?= )|\S.*/g) ?? [];
