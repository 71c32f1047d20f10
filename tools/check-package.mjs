// Checks the build as users get it: that every list of entry points agrees with the exports in deno.json, that each
// one loads, and that the packed package works where nothing else is installed. Run `npm run build` first.

import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { root } from "./bootstrap.mjs";

const TIMEOUT_MS = 120_000;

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

const project = mkdtempSync(join(tmpdir(), "pgtopic-package-"));
const env = { ...process.env, DATABASE_URL: "", PGTOPIC_TOKEN: "" };
const run = (command, cwd = project) => execSync(command, { cwd, env, encoding: "utf8", timeout: TIMEOUT_MS });
try {
  install();
  checkLibrary();
  await checkServe();
} finally {
  rmSync(project, { recursive: true, force: true });
}

function install() {
  run(`npm pack --ignore-scripts --silent --pack-destination "${project}"`, root);
  const [tarball] = readdirSync(project);
  writeFileSync(join(project, "package.json"), "{}");
  run(`npm install ./${tarball} --prefer-offline --no-audit --no-fund`);
  for (const peer of Object.keys(npm.peerDependencies)) {
    assert.ok(!existsSync(join(project, "node_modules", peer)), `${peer} was installed, and should be optional`);
  }
  console.log(`${tarball}: ${(statSync(join(project, tarball)).size / 1e6).toFixed(1)} MB, installed with no peer`);
}

function checkLibrary() {
  run(`node --input-type=module -e "import { createClient } from 'pgtopic'"`);
  const dist = join(project, "node_modules/pgtopic/dist");
  const chunks = readdirSync(dist).filter((file) => file.endsWith(".js"));
  const heavy = chunks.filter((file) => readFileSync(join(dist, file), "utf8").includes('"./cli/'));
  assert.deepEqual(heavy, [], "The library must not import the command line");
  assert.match(readFileSync(join(dist, "cli/THIRD-PARTY-NOTICES.txt"), "utf8"), /^@electric-sql\/pglite .*^hono /ms);
}

/** Runs the curl lines that `serve` prints. */
async function checkServe() {
  assert.equal(run("npx --no -- pgtopic --version").trim(), npm.version);
  const server = spawn(join(project, "node_modules/.bin/pgtopic"), ["serve", "--port", "0"], {
    cwd: project,
    env,
    stdio: ["ignore", "pipe", "inherit"],
    timeout: TIMEOUT_MS,
  });
  const exited = once(server, "exit");
  try {
    const curls = [];
    for await (const line of createInterface(server.stdout)) {
      if (/^ +curl /.test(line) && curls.push(`${line} --silent --noproxy '*'`) === 3) break;
    }
    assert.equal(curls.length, 3, "pgtopic serve did not print its curl lines");
    // Only a router that knows the core's own error class can tell this from a crash.
    assert.equal(JSON.parse(run(curls[1])).error.code, "TOPIC_NOT_FOUND");
    const [, , pulled] = curls.map((curl) => JSON.parse(run(curl)));
    assert.deepEqual(pulled.messages.map(({ payload }) => payload), [{ id: "a1" }]);
    assert.match(await (await fetch(`${/http:\/\/[^/]+/.exec(curls[0])}/dashboard`)).text(), /<script/);
  } finally {
    server.kill("SIGINT");
    await exited;
  }
  assert.equal(server.exitCode, 0, "pgtopic serve did not stop gracefully");
  console.log("pgtopic serve: registered a topic, produced and pulled, on the embedded database");
}
