// Node's runner gives each file a process, which compiles the library and PGlite anew. That takes longer than most
// files' tests, so files are dealt into shards: modules that import several of them.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";
import { root } from "./bootstrap.mjs";

/** They change or measure something that the whole process shares, or await at their top level. */
const ALONE = ["otel/", "remote/behaviour", "install/scripts", "testing/cache"];

/**
 * The files to give the runner in place of `files`. They last until this process exits.
 * @param {string[]} files
 * @param {number} count
 * @returns {string[]}
 */
export function shard(files, count) {
  const alone = files.filter((file) => ALONE.some((part) => file.includes(part)));
  const shared = files.filter((file) => !alone.includes(file));
  if (shared.length <= count) return files;

  const directory = mkdtempSync(join(tmpdir(), "pgtopic-tests-"));
  process.on("exit", () => rmSync(directory, { recursive: true }));
  const shards = Array.from({ length: count }, (_, index) => {
    const path = join(directory, `shard-${index + 1}.mjs`);
    const own = shared.filter((_, position) => position % count === index);
    writeFileSync(path, own.map((file) => `import ${JSON.stringify(pathToFileURL(join(root, file)))};\n`).join(""));
    return path;
  });
  return [...shards, ...alone];
}
