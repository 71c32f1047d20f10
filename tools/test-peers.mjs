// Usage: [TEST_ADAPTERS=pattern] node tools/test-peers.mjs [set ...]
//
// Runs the adapters' tests on the ends of each supported range that `npm test` does not cover. Each set is installed
// beside a copy of the source, and finds all other packages in the checkout.

import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { installIfNeeded, root } from "./bootstrap.mjs";
import { run, runJobs } from "./jobs.mjs";
import { startPostgres } from "./postgres.mjs";
import { createRole } from "./postgres-role.mjs";

const prisma = (version) => ["prisma", "@prisma/client", "@prisma/adapter-pg"].map((name) => `${name}@${version}`);

/** `adapters` chooses among `allAdapters` in tests/support/databases.ts. */
const SETS = {
  oldest: {
    packages: [
      "@electric-sql/pglite@0.5.17",
      "drizzle-orm@0.36.0",
      "kysely@0.28.11",
      "pg@8.11.0",
      "postgres@3.4.5",
      ...prisma("7.0.0"),
    ],
    adapters: "^(?!(kysely|prisma) on pglite)",
  },
  newest: {
    packages: [
      "@electric-sql/pglite@0.6.4",
      "drizzle-orm@1.0.0-rc.6",
      "kysely@0.29.10",
      "pglite-prisma-adapter@0.7.2",
      "postgres@3.4.11",
      ...prisma("7.10.1"),
    ],
    adapters: "^(postgres|drizzle|kysely|prisma)",
  },
};

const TESTS = ["contract", "handles", "applications.slow"].map((name) => `tests/adapters/${name}.test.ts`);
const COPIED = ["adapters", "src", "tests/adapters", "tests/support", "tools", "mod.ts", "tsconfig.json"];
const TIMEOUT_MS = 900_000;

const PRISMA_SCHEMA = `
generator client {
  provider            = "prisma-client"
  output              = "prisma"
  importFileExtension = "ts"
}
datasource db {
  provider = "postgresql"
}
model Item {
  value String @id
}`;

const PRISMA_TYPES = `
import { prismaAdapter } from "./adapters/prisma.ts";
import type { Prisma, PrismaClient } from "./prisma/client.ts";

export function typed(prisma: PrismaClient): void {
  prismaAdapter(prisma).transaction((tx) => tx.native.item.findMany()) satisfies Promise<{ value: string }[]>;
  prismaAdapter(prisma).transaction(async (tx) => tx.native satisfies Prisma.TransactionClient);
  prismaAdapter(prisma.$extends({})).transaction((tx) => tx.native.item.count()) satisfies Promise<number>;
  // @ts-expect-error: the model has no such field.
  prismaAdapter(prisma).transaction((tx) => tx.native.item.create({ data: { other: 1 } }));
  prisma.$transaction((tx) => prismaAdapter(tx).query("SELECT 1"));
}`;

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SETS);
const unknown = names.find((name) => !Object.hasOwn(SETS, name));
if (unknown) {
  console.error(`There is no set "${unknown}". There are: ${Object.keys(SETS).join(", ")}`);
  process.exit(1);
}

installIfNeeded();
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "pgtopic-peers-")));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
symlinkSync(join(root, "node_modules"), join(scratch, "node_modules"), "junction");

const server = await startPostgres({ durable: false, settings: { max_connections: 300 } });
await runJobs(names.map((name) => ({ name: `${name}: ${SETS[name].packages.join(" ")}`, run: () => check(name) })));
await server.destroy();

async function check(name) {
  const { packages, adapters } = SETS[name];
  const cwd = join(scratch, name);
  const node = (args, env) => run(process.execPath, args, { cwd, env, timeout: TIMEOUT_MS });
  const write = (file, text) => writeFileSync(join(cwd, file), text);
  mkdirSync(cwd);
  for (const path of COPIED) cpSync(join(root, path), join(cwd, path), { recursive: true });
  write("package.json", '{ "type": "module" }');
  const flags = ["--ignore-scripts", "--legacy-peer-deps", "--prefer-offline", "--no-audit", "--no-fund"];
  await run("npm", ["install", ...packages, ...flags], { cwd, timeout: TIMEOUT_MS });

  write("schema.prisma", PRISMA_SCHEMA);
  // With an engine named, Prisma downloads none.
  await node(["node_modules/prisma/build/index.js", "generate"], {
    CHECKPOINT_DISABLE: "1",
    PRISMA_SCHEMA_ENGINE_BINARY: process.execPath,
  });
  write("types.ts", PRISMA_TYPES);
  write("tsconfig.types.json", '{ "extends": "./tsconfig.json", "include": ["types.ts"] }');
  await node([join(root, "node_modules/typescript/bin/tsc"), "--project", "tsconfig.types.json"]);

  await node(["--eval", 'import("./tools/pglite-snapshot.mjs").then(({ pgliteSnapshot }) => pgliteSnapshot())']);
  const { stdout } = await node(["--import=tsx", "--test", "--test-reporter=spec", ...TESTS], {
    TEST_ADAPTERS: process.env.TEST_ADAPTERS ?? adapters,
    TEST_DATABASE_URL: await createRole(server.url, name),
  });
  return /pass \d+/.exec(stdout)[0];
}
