import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chart } from "./chart.mjs";
import { readRows } from "./results.mjs";
import { environmentsOf, figuresOf, markdown } from "./tables.mjs";
import { timeline } from "./timeline.mjs";

/** From the directory's results.json, makes the charts, and fills the marked parts of `page` or else makes tables.md. */
export function writeReport(directory, page) {
  const rows = readRows(join(directory, "results.json"));
  if (rows.length === 0) throw new Error(`${directory} has no results. Run the benchmark with this --out first.`);
  const headline = rows.filter((row) => row.section === "headline");
  if (headline.length > 0) writeFileSync(join(directory, "chart.svg"), chart(headline));
  for (const row of rows) {
    if (row.series) writeFileSync(join(directory, `${row.section}.svg`), timeline(row));
  }
  if (page) fillPage(page, rows);
  else writeFileSync(join(directory, "tables.md"), markdown(rows));
}

/** A mark names sections and rows, or `environment`. */
function fillPage(page, rows) {
  const marked = /(<!-- bench:([\w -]+?) -->)[^]*?(<!-- \/bench -->)/g;
  const text = readFileSync(page, "utf8");
  if (!text.match(marked)) throw new Error(`${page} has no part marked like <!-- bench:headline --><!-- /bench -->.`);
  const filled = text.replace(marked, (whole, open, names, close) => {
    if (names === "environment") return `${open}\n\n${environmentsOf(rows)}\n\n${close}`;
    const chosen = names.split(" ").flatMap((name) => rows.filter((row) => [row.section, row.name].includes(name)));
    return chosen.length === 0 ? whole : `${open}\n\n${figuresOf(chosen)}\n\n${close}`;
  });
  writeFileSync(page, filled);
}
