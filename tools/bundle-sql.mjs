// Writes src/postgres/bundle.js: the text of each .sql file, so that the library reads no file at run time.

import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { writeIfChanged } from "./write-if-changed.mjs";

const directory = fileURLToPath(new URL("../src/postgres", import.meta.url));
const paths = readdirSync(directory, { recursive: true }).filter((path) => path.endsWith(".sql"));

// Comments between statements are left out. A checkout with other line ends must give the same text.
const entries = paths.map((path) => [
  path.replaceAll("\\", "/"),
  readFileSync(join(directory, path), "utf8").replaceAll("\r", "").replace(/^--.*\n/gm, "").trim(),
]).sort(([a], [b]) => a < b ? -1 : 1);
const json = JSON.stringify(Object.fromEntries(entries), null, 2);

writeIfChanged(
  join(directory, "bundle.js"),
  `// Written by tools/bundle-sql.mjs.
export const SQL = ${json};
export const SQL_DIGEST = "${createHash("sha256").update(json).digest("hex")}";
`,
);
