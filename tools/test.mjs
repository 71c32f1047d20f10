// Usage: node tools/test.mjs [--deno] [--slow] [--postgres=18] [--through=remote|neon] [name fragment ...] [--runner-flag ...]
//
// Suffixes before `.test.ts` sort the files:
//
//   .slow       takes many seconds, starts processes, waits in real time, or needs a process to itself
//   .fuzz       runs long random sequences, and counts as slow
//   .behaviour  tests what a producer and a consumer do, on any kind of client
//
// Without arguments, all but the slow files run. `--slow` selects those, and `--through` the behaviour tests. A fragment
// selects every file that has it in its path, with or without these suffixes; with `--slow`, only the slow ones.
//
// On the server that it starts, the tests connect as a role that owns one database and has no other right.

import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { installIfNeeded, onDeno, root, runNode } from "./bootstrap.mjs";
import { findNats } from "./nats.mjs";
import { pgliteSnapshot } from "./pglite-snapshot.mjs";
import { findPostgres, startPostgres } from "./postgres.mjs";
import { createRole } from "./postgres-role.mjs";
import { postgresDirectory } from "./programs.mjs";
import { shard } from "./test-shards.mjs";

const FILE_TIMEOUT_MS = 600_000;
// Each file opens pools of its own, and a server allows 100 connections by default.
const FILES_AT_ONCE = Math.min(availableParallelism() + 1, 4);
const NO_SERVER = `No Postgres server: everything that needs one is SKIPPED. That is the postgres.js and node-postgres
adapters, and all tests of races, locks, crashes and several processes. Only PGlite is tested.
To run them, install Postgres 15 or later, or set POSTGRES_BIN or TEST_DATABASE_URL.`;
const NO_NATS = `No nats-server: the tests of pgtopic/nats and of \`pgtopic stream\` are SKIPPED.
To run them, install nats-server 2.9 or later, or set NATS_SERVER to its path.`;

function findTests(directory) {
  return readdirSync(join(root, directory), { withFileTypes: true }).flatMap((entry) => {
    const path = `${directory}/${entry.name}`;
    if (entry.isDirectory()) return entry.name === "node_modules" ? [] : findTests(path);
    return path.endsWith(".test.ts") ? [path] : [];
  });
}

function fail(message) {
  console.error(message);
  process.exit(1);
}

const isSlow = (file) => /\.(slow|fuzz)\./.test(file);
const hasFragment = (file, fragment) =>
  file.includes(fragment) || file.replace(/\.(slow|fuzz|behaviour)(?=\.)/g, "").includes(fragment);

const args = process.argv.slice(2);
const through = args.find((arg) => arg.startsWith("--through="))?.split("=")[1];
const flags = args.filter((arg) => arg.startsWith("-") && !/^--(deno$|slow$|postgres=|through=)/.test(arg));
const fragments = args.filter((arg) => !arg.startsWith("-"));
if (through && fragments.length === 0) fragments.push(".behaviour.");
if (through) flags.push(`--import=./tests/${through}/detour.ts`);
const allFiles = findTests("tests").sort();
const unmatched = fragments.find((fragment) => !allFiles.some((file) => hasFragment(file, fragment)));
if (unmatched) fail(`No test file has "${unmatched}" in its path. There are:\n${allFiles.join("\n")}`);
const withSlow = args.includes("--slow");
const isDefault = fragments.length === 0 && !withSlow;
const files = allFiles.filter((file) =>
  fragments.length === 0
    ? isSlow(file) === withSlow
    : fragments.some((fragment) => hasFragment(file, fragment)) && (isSlow(file) || !withSlow)
);
if (files.length === 0) fail("None of those test files is a slow one. Leave out --slow.");

const givenUrl = process.env.TEST_DATABASE_URL;
const major = args.find((arg) => arg.startsWith("--postgres="))?.split("=")[1];
if (major !== undefined) {
  if (givenUrl) fail("--postgres chooses a server to start, and TEST_DATABASE_URL names another. Give only one.");
  try {
    process.env.POSTGRES_BIN = postgresDirectory(major);
  } catch (error) {
    fail(error.message);
  }
}
const hasServer = Boolean(givenUrl || findPostgres());
const isCi = !["", "0", "false"].includes(process.env.CI ?? "");
if (!hasServer && isCi) fail(`${NO_SERVER}\nUnder CI that is a failure.`);
const lacksNats = files.some((file) => file.startsWith("tests/nats/")) && !findNats();
if (lacksNats && isCi) fail(`${NO_NATS}\nUnder CI that is a failure.`);

installIfNeeded();
const [server] = await Promise.all([
  // On a fast machine, tests open pools faster than idle ones close.
  hasServer && !givenUrl ? startPostgres({ durable: false, settings: { max_connections: 300 } }) : undefined,
  pgliteSnapshot(),
]);

const runner = args.includes("--deno")
  ? [...onDeno ? [] : ["node_modules/deno/bin.cjs"], "test", "--allow-all", "--no-check", "--parallel"]
  : [
    "--import=tsx",
    "--test",
    "--test-reporter=spec",
    `--test-timeout=${FILE_TIMEOUT_MS}`,
    `--test-concurrency=${FILES_AT_ONCE}`,
  ];
const entries = args.includes("--deno")
  ? files
  : [...files.filter(isSlow), ...shard(files.filter((file) => !isSlow(file)), FILES_AT_ONCE)];
process.exitCode = await runNode([...runner, ...flags, ...entries], {
  DENO_JOBS: `${FILES_AT_ONCE}`,
  TEST_DATABASE_URL: server ? await createRole(server.url, "tester") : givenUrl ?? "",
});
await server?.destroy();
if (isDefault) console.error("\nThe slow tests were left out. To run them: npm test -- --slow");
if (!hasServer) console.error(`\n${NO_SERVER}`);
if (lacksNats) console.error(`\n${NO_NATS}`);
