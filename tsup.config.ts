import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import process from "node:process";
import { defineConfig } from "tsup";

const runTool = (name: string): void =>
  void execFileSync(process.execPath, [`tools/${name}.mjs`], { stdio: "inherit" });

runTool("bundle");

const sources: Record<string, string> = JSON.parse(readFileSync("deno.json", "utf8")).exports;

export default defineConfig({
  // A missing source does not fail `npm install`, which runs this build. tools/check-package.mjs reports it.
  entry: Object.fromEntries(
    Object.entries(sources).filter(([, path]) => existsSync(path)).map((
      [name, path],
    ) => [name.slice(2) || "mod", path]),
  ),
  format: ["esm", "cjs"],
  // Rollup then writes the CommonJS. Otherwise Sucrase does, and turns each `?.` and `??` into a call with closures.
  treeshake: true,
  esbuildOptions(options, { format }) {
    // Its only use is `createRequire`, which also takes a path.
    if (format === "cjs") options.define = { ...options.define, "import.meta.url": "__filename" };
  },
  platform: "neutral",
  target: "es2022",
  // Entry points share chunks, so that a program loads the core once.
  splitting: true,
  dts: true,
  sourcemap: true,
  clean: true,
  onSuccess: () => Promise.resolve(runTool("bundle-cli")),
});
