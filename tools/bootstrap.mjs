// What lets `npm start` and `npm test` work on a fresh clone, and Deno's tasks without Node.
// It can import nothing that needs installing.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

export const onDeno = "Deno" in globalThis;

/** The arguments with which this runtime runs a script, in TypeScript too. */
export const scriptArgs = (path) => onDeno ? ["run", "--allow-all", path] : ["--import=tsx", path];

const readJson = (...path) => JSON.parse(readFileSync(join(root, ...path), "utf8"));

/** Makes the source runnable: installs what is missing, and bundles the SQL and the dashboard's script. */
export function installIfNeeded() {
  const bundler = "tools/bundle.mjs";
  // Without scripts, because `postprepare` builds the package, and nothing that runs from source needs that.
  if (!isUpToDate()) {
    console.error(`Installing dependencies with ${onDeno ? "deno install" : "npm ci"}`);
    // Without an entry point Deno would also load the library, which imports the bundle that is not there yet.
    if (onDeno) runOrExit(process.execPath, ["install", "--quiet", "--entrypoint", bundler]);
    else runOrExit("npm ci --include=dev --ignore-scripts --no-audit --no-fund", [], { shell: true });
  }
  runOrExit(process.execPath, onDeno ? scriptArgs(bundler) : [bundler]);
}

/** Whether every direct dependency is installed at its locked version. Deno resolves a range without the lock. */
function isUpToDate() {
  const { dependencies, devDependencies } = readJson("package.json");
  const { packages } = readJson("package-lock.json");
  const isInstalled = ([name, wanted]) =>
    existsSync(join(root, "node_modules", name, "package.json")) &&
    ((onDeno && wanted.startsWith("^")) ||
      readJson("node_modules", name, "package.json").version === packages[`node_modules/${name}`]?.version);
  return Object.entries({ ...dependencies, ...devDependencies }).every(isInstalled);
}

function runOrExit(command, args, options) {
  const { status } = spawnSync(command, args, { cwd: root, stdio: ["ignore", 2, 2], ...options });
  if (status !== 0) process.exit(status ?? 1);
}

/** Runs this runtime in the repository's root and resolves with its exit code. The child does not outlive this process. */
export async function runNode(args, env = {}) {
  const child = spawn(process.execPath, args, { cwd: root, stdio: "inherit", env: { ...process.env, ...env } });
  const stop = () => child.kill();
  process.on("exit", stop).on("SIGTERM", stop);
  const [code] = await once(child, "exit");
  process.off("exit", stop).off("SIGTERM", stop);
  return code ?? 1;
}
