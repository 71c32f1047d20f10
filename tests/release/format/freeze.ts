// Usage: npm run freeze:format [-- --replace]. Records this version's migration steps, and dumps a database in mid-work.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { postgresAdapter } from "pgtopic/postgres";
import postgres from "postgres";
import { RELEASE } from "../../../src/postgres/install/release.ts";
import { startPostgres } from "../../../tools/postgres.mjs";
import { postgresDirectory } from "../../../tools/programs.mjs";
import { DUMPED_SCHEMA, filesOf } from "./frozen.ts";
import { leaveInMidWork } from "./mid-work.ts";
import { describeSteps } from "./steps.ts";

/** A later pg_dump writes settings that this version does not know. */
const OLDEST_POSTGRES = 15;

const files = filesOf(RELEASE.version);
if (existsSync(files.directory) && !process.argv.includes("--replace")) {
  console.error(
    `${RELEASE.version} is frozen already. Raise the version in src/postgres/version.ts, package.json and deno.json.\n` +
      "Only if it has not been released, run: npm run freeze:format -- --replace",
  );
  process.exit(1);
}

const bin = process.env.POSTGRES_BIN = postgresDirectory(OLDEST_POSTGRES);
const server = await startPostgres({ durable: false, settings: { timezone: "UTC" } });
await leaveInMidWork(postgresAdapter(postgres(server.url, { onnotice() {} })), DUMPED_SCHEMA);
const dump = execFileSync(join(bin, "pg_dump"), ["--no-owner", "--column-inserts", server.url], {
  encoding: "utf8",
  maxBuffer: 2 ** 26,
});

mkdirSync(files.directory, { recursive: true });
// Without psql's own commands, which a driver cannot run, and the heading above each object.
writeFileSync(files.dump, dump.replace(/^\\(un)?restrict .*\n|^--\n-- .*\n--\n/gm, "").replace(/\n{3,}/g, "\n\n"));
writeFileSync(files.steps, describeSteps(RELEASE).join("\n") + "\n");
console.log(`Wrote ${files.directory}`);
// The work is still under way. The server goes with this process.
process.exit(0);
