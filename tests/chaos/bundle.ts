import { join } from "node:path";
import { build } from "esbuild";
import { root } from "../../tools/bootstrap.mjs";

/** Bundles child.ts, and returns the path. A bundle starts much faster than the source. */
export async function bundleChild(directory: string): Promise<string> {
  const outfile = join(directory, "child.mjs");
  await build({
    absWorkingDir: root,
    entryPoints: ["tests/chaos/child.ts"],
    outfile,
    bundle: true,
    logLevel: "error",
    platform: "node",
    format: "esm",
    banner: { js: `const require = (await import("node:module")).createRequire(import.meta.url);` },
  });
  return outfile;
}
