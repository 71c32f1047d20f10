// Serves the browser playground, or with --build writes it as static files.

import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import process from "node:process";
import { parseArgs } from "node:util";
import { installIfNeeded, root } from "./bootstrap.mjs";

const USAGE = "Usage: npm run playground -- [--port 4173]\n       npm run playground:build -- [--out playground/dist]";
/** What an earlier build left. Nothing else in the directory is touched. */
const HASHED_FILE = /^(pglite|database|worker|page|styles)-[0-9a-f]{10}\.\w+$/;

function fail(message) {
  console.error(`${message}\n${USAGE}`);
  process.exit(1);
}

function readOptions() {
  try {
    const options = { build: { type: "boolean" }, out: { type: "string" }, port: { type: "string", default: "4173" } };
    return parseArgs({ options }).values;
  } catch (error) {
    fail(error.message);
  }
}

const options = readOptions();
if (!/^\d+$/.test(options.port) || Number(options.port) > 65535) fail("--port must be a number from 0 to 65535.");

installIfNeeded();
// Only now, because it imports what has just been installed.
const { buildSite, serveSite } = await import("./playground-site.mjs");
const files = await buildSite();

if (options.build) {
  const out = options.out ? resolve(process.env.INIT_CWD ?? ".", options.out) : join(root, "playground/dist");
  mkdirSync(out, { recursive: true });
  for (const name of readdirSync(out)) if (HASHED_FILE.test(name)) rmSync(join(out, name));
  for (const [name, bytes] of files) writeFileSync(join(out, name), bytes);
  const megabytes = [...files.values()].reduce((sum, bytes) => sum + bytes.length, 0) / 1e6;
  console.log(`Wrote ${files.size} files, ${megabytes.toFixed(1)} MB, to ${out}`);
} else {
  const { url } = await serveSite(files, { port: Number(options.port) }).catch((error) =>
    fail(error.code === "EADDRINUSE" ? `Port ${options.port} is in use. Give another with --port.` : error.message)
  );
  console.log(`The playground is at ${url}  (Ctrl-C ends it)`);
}
