import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import process from "node:process";

/** The file is renamed into place, so that a process starting beside this one never reads half of it. */
export function writeIfChanged(path, text) {
  if (existsSync(path) && readFileSync(path, "utf8") === text) return;
  writeFileSync(`${path}.${process.pid}`, text);
  renameSync(`${path}.${process.pid}`, path);
}
