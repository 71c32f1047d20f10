// What lets `npm start` and `npm test` work on a fresh clone. It can import nothing that needs installing.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

const readJson = (...path) => JSON.parse(readFileSync(join(root, ...path), "utf8"));

/** Runs `npm ci` unless every direct dependency is installed at its locked version. */
export function installIfNeeded() {
  const { dependencies, devDependencies } = readJson("package.json");
  const { packages } = readJson("package-lock.json");
  const isInstalled = (name) =>
    existsSync(join(root, "node_modules", name, "package.json")) &&
    readJson("node_modules", name, "package.json").version === packages[`node_modules/${name}`]?.version;
  if (Object.keys({ ...dependencies, ...devDependencies }).every(isInstalled)) return;

  console.error("Installing dependencies with npm ci");
  // Without scripts, because `prepare` builds the package, and nothing that runs from source needs that.
  const command = "npm ci --include=dev --ignore-scripts --no-audit --no-fund";
  const { status } = spawnSync(command, { cwd: root, stdio: ["ignore", 2, 2], shell: true });
  if (status !== 0) process.exit(status ?? 1);
}

/** Runs Node in the repository's root and resolves with its exit code. The child does not outlive this process. */
export async function runNode(args, env = {}) {
  const child = spawn(process.execPath, args, { cwd: root, stdio: "inherit", env: { ...process.env, ...env } });
  const stop = () => child.kill();
  process.on("exit", stop).on("SIGTERM", stop);
  const [code] = await once(child, "exit");
  process.off("exit", stop).off("SIGTERM", stop);
  return code ?? 1;
}
