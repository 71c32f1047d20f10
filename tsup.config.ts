import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import process from "node:process";
import { defineConfig, type Options } from "tsup";

const runTool = (name: string): void =>
  void execFileSync(process.execPath, [`tools/${name}.mjs`], { stdio: "inherit" });

// The builds below run at once, so none of them may clean.
rmSync("dist", { recursive: true, force: true });
runTool("bundle");
runTool("bundle-cli");

const sources: Record<string, string> = JSON.parse(readFileSync("deno.json", "utf8")).exports;

const common: Options = {
  // A missing source does not fail `npm install`, which runs this build. tools/check-package.mjs reports it.
  entry: Object.fromEntries(
    Object.entries(sources).filter(([, path]) => existsSync(path)).map((
      [name, path],
    ) => [name.slice(2) || "mod", path]),
  ),
  // Rollup then writes the CommonJS. Otherwise Sucrase does, and turns each `?.` and `??` into a call with closures.
  treeshake: true,
  platform: "neutral",
  target: "es2022",
  // Entry points share chunks, so that a program loads the core once.
  splitting: true,
};

export default defineConfig([
  // Source maps hold the whole source, so only one format has them.
  { ...common, format: "esm", sourcemap: true },
  // The only use of `import.meta.url` is `createRequire`, which also takes a path.
  { ...common, format: "cjs", define: { "import.meta.url": "__filename" } },
  { ...common, format: ["esm", "cjs"], dts: { only: true } },
]);
