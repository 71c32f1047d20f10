// Packs the package, and installs it in a project of a user's.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../jobs.mjs";
import { npm } from "./manifests.mjs";

/** From a git URL, npm installs the development dependencies and builds. */
const INSTALL_TIMEOUT_MS = 600_000;

const install = (cwd, specs) =>
  run("npm", ["install", ...specs, "--prefer-offline", "--no-audit", "--no-fund"], {
    cwd,
    timeout: INSTALL_TIMEOUT_MS,
  });

/** Resolves to the tarball's path. */
export async function pack(directory) {
  await run("npm", ["pack", "--ignore-scripts", "--pack-destination", directory]);
  const tarball = join(directory, `${npm.name}-${npm.version}.tgz`);
  console.log(`Packed ${(statSync(tarball).size / 1e6).toFixed(1)} MB`);
  return tarball;
}

export async function installAlone(project, source) {
  writeFileSync(join(project, "package.json"), "{}");
  await install(project, [source]);
  for (const peer of Object.keys(npm.peerDependencies)) {
    assert.ok(!existsSync(join(project, "node_modules", peer)), `${peer} was installed, and should be optional`);
  }
  const installed = join(project, "node_modules/pgtopic");
  assert.deepEqual(readdirSync(installed).sort(), ["LICENSE", "README.md", "dist", "docs", "package.json"]);

  const read = (file) => readFileSync(join(installed, "dist", file), "utf8");
  const chunks = readdirSync(join(installed, "dist")).filter((file) => file.endsWith(".js"));
  assert.deepEqual(chunks.filter((file) => read(file).includes('"./cli/')), [], "The library imports the command line");
  assert.match(read("cli/THIRD-PARTY-NOTICES.txt"), /^@electric-sql\/pglite .*^hono /ms);
}

/** At the versions that the suite runs on. npm refuses any that is outside its peer range. */
export async function installPeers(project, names) {
  const versions = { ...npm.dependencies, ...npm.devDependencies };
  await install(project, [...new Set(names)].map((name) => `${name}@${versions[name]}`));
}
