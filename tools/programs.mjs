// Finds the other runtimes and the other major versions of Postgres and Node that the checks run on.

import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import process from "node:process";
import { root } from "./bootstrap.mjs";

/** The directory with the programs of that major version of Postgres. */
export function postgresDirectory(major) {
  return findOrInstall({ program: "postgres", major, condaName: "postgresql", variable: `POSTGRES_${major}_BIN` }, [
    process.env.POSTGRES_BIN,
    `/usr/lib/postgresql/${major}/bin`,
    `/usr/pgsql-${major}/bin`,
    `/opt/homebrew/opt/postgresql@${major}/bin`,
    `/usr/local/opt/postgresql@${major}/bin`,
    `/Applications/Postgres.app/Contents/Versions/${major}/bin`,
  ]);
}

/** The directory with that major version of Node. */
export function nodeDirectory(major) {
  const wanted = { program: "node", major, condaName: "nodejs", variable: `NODE_${major}_BIN` };
  return findOrInstall(wanted, [dirname(process.execPath)]);
}

/** Without install scripts, the `bun` package leaves the binary in its platform's package. */
export function findBun() {
  const scope = join(root, "node_modules/@oven");
  const name = process.platform === "win32" ? "bun.exe" : "bun";
  const paths = (existsSync(scope) ? readdirSync(scope) : []).sort().map((each) => join(scope, each, "bin", name));
  return paths.find(existsSync) ?? join(root, "node_modules/.bin/bun");
}

function findOrInstall({ program, major, condaName, variable }, usualPlaces) {
  if (!/^\d+$/.test(major)) throw new Error(`Name a major version of ${program}, as a whole number.`);
  const hasIt = (directory) => {
    const { stdout } = spawnSync(join(directory, program), ["--version"], { encoding: "utf8" });
    return /\d+/.exec(stdout ?? "")?.[0] === `${major}`;
  };
  const given = process.env[variable];
  if (given && !hasIt(given)) throw new Error(`${variable} is ${given}, which does not hold ${program} ${major}.`);
  const installed = given || [...usualPlaces, ...(process.env.PATH ?? "").split(delimiter)].filter(Boolean).find(hasIt);
  if (installed) return installed;

  const prefix = join(programCache(), `${condaName}-${major}`);
  const bin = join(prefix, "bin");
  if (hasIt(bin)) return bin;
  const advice = `Install it, and set ${variable} to its directory if that is not on PATH.`;
  if (spawnSync("micromamba", ["--version"]).error) {
    throw new Error(`Found no ${program} ${major}, and no micromamba to install it with. ${advice}`);
  }
  console.error(`Installing ${condaName} ${major} from conda-forge in ${prefix}`);
  rmSync(prefix, { recursive: true, force: true });
  const args = ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge"];
  const { status } = spawnSync("micromamba", [...args, `${condaName}=${major}`], { stdio: ["ignore", 2, 2] });
  if (status === 0 && hasIt(bin)) return bin;
  rmSync(prefix, { recursive: true, force: true });
  throw new Error(`Found no ${program} ${major}, and micromamba did not get it. ${advice}`);
}

/** Outside the checkout, which the user that Postgres runs as may be unable to read. */
function programCache() {
  const uid = process.getuid?.() ?? 0;
  const directory = join(tmpdir(), `pgtopic-programs-${uid}`);
  mkdirSync(directory, { recursive: true, mode: 0o755 });
  const found = lstatSync(directory);
  if (!found.isDirectory() || found.uid !== uid) {
    throw new Error(`${directory} is not a directory of this user's, so nothing in it is run. Set another TMPDIR.`);
  }
  chmodSync(directory, 0o755);
  return directory;
}
