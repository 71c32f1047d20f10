// Writes src/dashboard/bundle.js: the dashboard's script as a string, which the router can send from any runtime.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build, transform } from "esbuild";
import { writeIfChanged } from "./write-if-changed.mjs";

const inDashboard = (path) => fileURLToPath(new URL(`../src/dashboard/${path}`, import.meta.url));

const minifiedCss = {
  name: "minified-css",
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.css$/ }, async ({ path }) => ({
      contents: (await transform(readFileSync(path, "utf8"), { loader: "css", minify: true })).code,
      loader: "text",
    })),
};

const preactLicence = readFileSync(new URL("../node_modules/preact/LICENSE", import.meta.url), "utf8");

const { outputFiles: [{ text: script }] } = await build({
  entryPoints: [inDashboard("ui/standalone.ts")],
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  write: false,
  plugins: [minifiedCss],
  footer: { js: `/*! Includes Preact.\n${preactLicence}*/` },
});

const target = inDashboard("bundle.js");
const source = `// Written by tools/bundle-dashboard.mjs.
export const SCRIPT = ${JSON.stringify(script)};
export const SCRIPT_HASH = "${createHash("sha256").update(script).digest("base64")}";
`;
writeIfChanged(target, source);
