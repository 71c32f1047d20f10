// What has to be in place before a run: a Node that the peers accept, the peers, and a build of pgtopic.

import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import os from "node:os";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { root } from "../../tools/bootstrap.mjs";

const here = fileURLToPath(new URL(".", import.meta.url));
export const cache = join(here, ".cache");

export const PEERS_NODE = "22.18";
const CONDA_NODE = "nodejs=24";

const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
const output = (program, args) => spawnSync(program, args, { cwd: root, encoding: "utf8" }).stdout?.trim();
const versionOf = (node) => output(node, ["-p", "process.versions.node"]);

export function runsPeers(node) {
  return versionOf(node)?.localeCompare(PEERS_NODE, "en", { numeric: true }) >=
    0;
}

/** `BENCH_NODE`, or else the running Node if the peers accept it, or else one from conda-forge if that can be had. */
export function chooseNode() {
  const { BENCH_NODE } = process.env;
  if (BENCH_NODE) {
    if (!versionOf(BENCH_NODE)) {
      throw new Error(`BENCH_NODE must name a Node executable, but is "${BENCH_NODE}".`);
    }
    return BENCH_NODE;
  }
  if (runsPeers(process.execPath)) return process.execPath;
  const prefix = join(cache, "node");
  const node = join(prefix, process.platform === "win32" ? "node.exe" : "bin/node");
  if (!runsPeers(node) && output("micromamba", ["--version"])) {
    console.error(`The peers need Node ${PEERS_NODE} or later. Installing ${CONDA_NODE} from conda-forge in ${prefix}`);
    const args = ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", CONDA_NODE];
    spawnSync("micromamba", args, { stdio: ["ignore", 2, 2] });
  }
  return runsPeers(node) ? node : process.execPath;
}

function installed(directory, name) {
  const path = join(directory, "node_modules", name, "package.json");
  return existsSync(path) ? readJson(path).version : undefined;
}

export function installPeers() {
  const { dependencies } = readJson(here, "package.json");
  if (Object.entries(dependencies).every(([name, version]) => installed(here, name) === version)) {
    return;
  }
  console.error("Installing the peers with npm ci");
  const command = "npm ci --ignore-scripts --no-audit --no-fund --loglevel=error";
  execFileSync(command, { cwd: here, stdio: ["ignore", 2, 2], shell: true });
}

/** Plain JavaScript, as it is published: a TypeScript loader would add to the start-up and wrap every function. */
export async function buildPgtopic(checkout, folder, withTesting) {
  const { exports } = readJson(checkout, "deno.json");
  const names = [
    ".",
    "./pglite",
    "./postgres",
    "./pg",
    "./kysely",
    "./hono",
    "./remote",
    "./nats",
    ..."./workflow" in exports ? ["./workflow"] : [],
    ...withTesting ? ["./testing"] : [],
  ];
  const outdir = join(cache, folder);
  rmSync(outdir, { recursive: true, force: true });
  await build({
    absWorkingDir: checkout,
    entryPoints: Object.fromEntries(names.map((name) => [name.slice(2) || "mod", exports[name]])),
    outdir,
    bundle: true,
    splitting: true,
    packages: "external",
    format: "esm",
    platform: "neutral",
    target: "es2022",
    logLevel: "silent",
  });
}

/** Beside a build of the library, with the package.json that it reads its version from. */
export function buildCommandLine(checkout, folder) {
  execFileSync(process.execPath, [join(checkout, "tools/bundle-cli.mjs"), join(cache, folder, "dist/cli")]);
  copyFileSync(join(checkout, "package.json"), join(cache, folder, "package.json"));
}

export function describeEnvironment({ node, driver, postgres }) {
  const cpu = os.cpus()[0]?.model.trim() || "unknown CPU";
  const commit = output("git", ["describe", "--always", "--dirty"]);
  return {
    hardware: `${cpu}, ${os.availableParallelism()} cores, ${Math.round(os.totalmem() / 2 ** 30)} GiB, ` +
      `${os.type()} ${os.machine()}`,
    versions: {
      Node: versionOf(node),
      Postgres: postgres,
      PGlite: installed(root, "@electric-sql/pglite"),
      pgtopic: readJson(root, "package.json").version,
      [driver === "pg" ? "node-postgres" : "postgres.js"]: installed(root, driver),
      ...readJson(here, "package.json").dependencies,
    },
    commit,
  };
}
