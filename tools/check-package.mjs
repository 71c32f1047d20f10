// Checks that every list of entry points agrees with the exports in deno.json, and that the build of each one loads.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./bootstrap.mjs";

const [npm, deno, tsconfig] = ["package.json", "deno.json", "tsconfig.json"]
  .map((file) => JSON.parse(readFileSync(join(root, file), "utf8")));

assert.equal(deno.version, npm.version, "deno.json and package.json have different versions");
assert.deepEqual(Object.keys(npm.exports).sort(), [...Object.keys(deno.exports), "./package.json"].sort());

for (const [name, source] of Object.entries(deno.exports)) {
  const specifier = `pgtopic${name.slice(1)}`;
  assert.equal(deno.imports[specifier], source, `"imports" in deno.json must map ${specifier} to ${source}`);
  assert.deepEqual(tsconfig.compilerOptions.paths[specifier], [source], `tsconfig.json must map ${specifier} too`);
  for (const file of [source, ...Object.values(npm.exports[name])]) {
    assert.ok(existsSync(join(root, file)), `${specifier} needs ${file}, which does not exist`);
  }
  console.log(`${specifier}: ${Object.keys(await import(specifier)).join(", ")}`);
}
