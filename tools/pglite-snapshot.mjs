import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import process from "node:process";
import { root } from "./bootstrap.mjs";

/**
 * The path of an empty PGlite data directory as a tar file, saved on first use. Booting from it skips `initdb`.
 * @returns {Promise<string>}
 */
export async function pgliteSnapshot() {
  const { version } = JSON.parse(readFileSync(join(root, "node_modules/@electric-sql/pglite/package.json"), "utf8"));
  const path = join(root, "node_modules/.cache/pgtopic", `pglite-${version}.tar`);
  if (existsSync(path)) return path;

  const { PGlite } = await import("@electric-sql/pglite");
  const pglite = await PGlite.create();
  const tar = await pglite.dumpDataDir("none");
  await pglite.close();
  mkdirSync(dirname(path), { recursive: true });
  // Renamed into place, so that a test file running beside this one never reads half of it.
  writeFileSync(`${path}.${process.pid}`, new Uint8Array(await tar.arrayBuffer()));
  renameSync(`${path}.${process.pid}`, path);
  return path;
}
