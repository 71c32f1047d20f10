// Packs the package, and installs it in a project of a user's.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../jobs.mjs";
import { checkLinks } from "./links.mjs";
import { npm } from "./manifests.mjs";

/** From a git URL, npm installs the development dependencies and builds. */
const INSTALL_TIMEOUT_MS = 600_000;

const SHIPPED = ["CHANGELOG.md", "LICENSE", "README.md", "dist", "docs", "package.json", "playground", "tests"];

/**
 * Package managers run these, or ask leave to. So the build is `postprepare`, which only `npm install` in a checkout
 * runs, as npm does in its clone of a git URL.
 */
const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall", "prepare"];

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
  assert.deepEqual(readdirSync(installed).sort(), SHIPPED);
  checkLinks(installed);
  const { scripts } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
  assert.deepEqual(INSTALL_SCRIPTS.filter((name) => name in scripts), [], "Installing the package would run a script");

  const read = (file) => readFileSync(join(installed, "dist", file), "utf8");
  const built = readdirSync(join(installed, "dist"));
  const chunks = built.filter((file) => file.endsWith(".js"));
  assert.deepEqual(built.filter((file) => file.endsWith(".map")).sort(), chunks.map((file) => `${file}.map`).sort());
  assert.deepEqual(built.filter((file) => file.endsWith(".cjs") && read(file).includes("sourceMappingURL")), []);
  assert.deepEqual(chunks.filter((file) => read(file).includes('"./cli/')), [], "The library imports the command line");
  assert.match(read("cli/THIRD-PARTY-NOTICES.txt"), /^@electric-sql\/pglite .*^hono /ms);
}

/** At the versions that the suite runs on. npm refuses any that is outside its peer range. */
export async function installPeers(project, names) {
  const versions = { ...npm.dependencies, ...npm.devDependencies };
  await install(project, [...new Set(names)].map((name) => `${name}@${versions[name]}`));
}
