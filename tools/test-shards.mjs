// Node's runner gives each file a process, which compiles the library and PGlite anew. That takes longer than most
// files' tests, so files are dealt into shards: modules that import several of them. A file in a shard must not
// await at its top level, or leave changed anything that the whole process shares.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";
import { root } from "./bootstrap.mjs";

/**
 * The files to give the runner in place of `files`. They last until this process exits.
 * @param {string[]} files
 * @param {number} count
 * @returns {string[]}
 */
export function shard(files, count) {
  if (files.length <= count) return files;

  const directory = mkdtempSync(join(tmpdir(), "pgtopic-tests-"));
  process.on("exit", () => rmSync(directory, { recursive: true }));
  return Array.from({ length: count }, (_, index) => {
    const path = join(directory, `shard-${index + 1}.mjs`);
    const own = files.filter((_, position) => position % count === index);
    writeFileSync(path, own.map((file) => `import ${JSON.stringify(pathToFileURL(join(root, file)))};\n`).join(""));
    return path;
  });
}
