// Usage: node tools/bundle-cli.mjs [directory]. Writes the command line to dist/cli/.
//
// It has to run where none of the library's optional peers is installed, so it is bundled whole, with PGlite's files
// beside it. That includes the core: the router imports the core's internals, and two copies would break `instanceof`.

import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import process from "node:process";
import { build } from "esbuild";
import { root } from "./bootstrap.mjs";

const PGLITE_FILES = ["pglite.wasm", "pglite.data", "initdb.wasm"];
/** Already inside the dashboard's script when esbuild meets it. */
const PREBUNDLED = ["node_modules/preact"];

const outdir = resolve(process.argv[2] ?? join(root, "dist/cli"));

const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: ["src/cli/main.ts"],
  outdir,
  bundle: true,
  // A command loads only the driver that it uses.
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  metafile: true,
  logLevel: "error",
  // commander is CommonJS, and requires Node's modules.
  banner: {
    js: 'import { createRequire as _require } from "node:module";\nconst require = _require(import.meta.url);',
  },
});

for (const file of PGLITE_FILES) {
  copyFileSync(join(root, "node_modules/@electric-sql/pglite/dist", file), join(outdir, file));
}

const packages = Object.keys(metafile.inputs).flatMap((path) =>
  /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []
);
const notices = [...new Set([...packages, ...PREBUNDLED])].sort().map(noticeOf);
const postgres = readFileSync(join(root, "tools/postgresql-licence.txt"), "utf8");
const heading = "The files in this directory include the following software, each under its own licence.\n";
writeFileSync(join(outdir, "THIRD-PARTY-NOTICES.txt"), [heading, ...notices, postgres].join(`\n${"=".repeat(80)}\n`));

function noticeOf(directory) {
  const read = (file) => readFileSync(resolve(root, directory, file), "utf8");
  const { name, version, license } = JSON.parse(read("package.json"));
  const files = readdirSync(resolve(root, directory)).filter((file) => /^((un)?licen[sc]e|notice)/i.test(file));
  if (files.length === 0) throw new Error(`${name} is bundled, and has no licence file to go with it`);
  return [`${name} ${version} (${license})\n`, ...files.map(read)].join("\n");
}
