import { readFile } from "node:fs/promises";
import process from "node:process";
import { after } from "node:test";
import type { PGlite } from "@electric-sql/pglite";
import type { Pool, PoolConfig } from "pg";
import postgres from "postgres";
import { drizzleAdapter } from "../../adapters/drizzle.ts";
import { kyselyAdapter } from "../../adapters/kysely.ts";
import { pgAdapter } from "../../adapters/pg.ts";
import { pgliteAdapter } from "../../adapters/pglite.ts";
import { postgresAdapter } from "../../adapters/postgres.ts";
import { prismaAdapter } from "../../adapters/prisma.ts";
import type { Database } from "../../src/model/database.ts";
import { pgliteSnapshot } from "../../tools/pglite-snapshot.mjs";

export interface Backend {
  name: string;
  /** False for PGlite, which has one connection and so cannot race. */
  server: boolean;
  /** Every call in a suite gives the same database. Tests keep apart by using `uniqueSchema`. */
  open(): Promise<Database>;
}

/** `npm test` sets this to its throwaway server, unless it was given one. */
export const serverUrl: string | undefined = process.env.TEST_DATABASE_URL || undefined;

/** The `skip` option for a test that needs a server. */
export const skipWithoutServer: string | false = serverUrl ? false : "needs a Postgres server";

const schemas: string[] = [];
const closers: (() => Promise<unknown>)[] = [];
const pglites = new Set<PGlite>();
const onServer = new Map<unknown, Promise<unknown>>();
const onPglite = new Map<unknown, Promise<unknown>>();
const SCHEMAS_PER_PGLITE = 20;
let schemasAtRenewal = 0;

/** A schema name that nothing else uses. If a test creates it on the server, it is dropped when the process ends. */
export function uniqueSchema(): string {
  const name = `test_${crypto.randomUUID().replaceAll("-", "").slice(0, 16)}`;
  schemas.push(name);
  return name;
}

/** A new, empty PGlite, closed when the process ends. It takes about a second: prefer `sharedPglite`. */
export async function openPglite(): Promise<PGlite> {
  const { PGlite } = await import("@electric-sql/pglite");
  const pglite = await PGlite.create({ loadDataDir: new Blob([await readFile(await pgliteSnapshot())]) });
  pglites.add(pglite);
  return pglite;
}

export const sharedPglite: () => Promise<PGlite> = memoize(openPglite, onPglite);

/** DDL gets slower with every schema that a session has used, so a well-used PGlite is replaced. Call it between suites. */
export async function renewPglite(): Promise<void> {
  if (!onPglite.has(openPglite) || schemas.length - schemasAtRenewal < SCHEMAS_PER_PGLITE) return;
  schemasAtRenewal = schemas.length;
  const used = await sharedPglite();
  onPglite.clear();
  pglites.delete(used);
  await used.close();
}

/** A new postgres.js pool, closed when the process ends. */
export function openPostgres(options: postgres.Options<Record<never, never>> = {}, url = requireUrl()): postgres.Sql {
  const sql = postgres(url, { idle_timeout: 2, onnotice() {}, ...options });
  closers.push(() => sql.end({ timeout: 1 }));
  return sql;
}

/** A new node-postgres pool, closed when the process ends. */
export async function openPg(options: PoolConfig = {}, url = requireUrl()): Promise<Pool> {
  const { default: pg } = await import("pg");
  const pool = new pg.Pool({ connectionString: url, idleTimeoutMillis: 2000, ...options });
  closers.push(async () => pool.ending || await pool.end());
  return pool;
}

/** Where behaviour is tested: PGlite, and postgres.js if there is a server. */
export const backends: Backend[] = available([
  { name: "pglite", server: false, open: async () => pgliteAdapter(await sharedPglite()) },
  { name: "postgres", server: true, open: () => Promise.resolve(postgresAdapter(openPostgres())) },
]);

/** Kysely 0.29 brought the dialect for PGlite. */
export async function openKysely(driver: Pool | PGlite, config = {}) {
  const kysely = await import("kysely");
  const dialect = "exec" in driver
    ? new kysely.PGliteDialect({ pglite: driver })
    : new kysely.PostgresDialect({ pool: driver });
  return new kysely.Kysely({ dialect, ...config });
}

/** Only `npm run test:peers` installs Prisma, and generates this client. */
export async function openPrisma(driver: Pool | PGlite) {
  const { PrismaClient } = await import(`${process.cwd()}/prisma/client.ts`);
  // Prisma takes a pool from another copy of pg for settings, and would connect to the default host.
  const adapter = "exec" in driver
    ? new (await import("pglite-prisma-adapter")).PrismaPGlite(driver)
    : new (await import("@prisma/adapter-pg")).PrismaPg({
      connectionString: driver.options.connectionString!,
      max: driver.options.max,
    });
  const prisma = new PrismaClient({ adapter });
  if (!("exec" in driver)) closers.push(() => prisma.$disconnect());
  return prisma;
}

/** `npm run test:peers` sets this to the adapters whose packages it has installed. */
const chosen = process.env.TEST_ADAPTERS && new RegExp(process.env.TEST_ADAPTERS);
const ONLY_IF_CHOSEN = /^prisma|^kysely on pglite/;

/** Every adapter on every driver. The ORMs load on demand, because most test files never use them. */
export const allAdapters: Backend[] = backends.concat(available([
  {
    name: "postgres with camel",
    server: true,
    open: () => Promise.resolve(postgresAdapter(openPostgres({ transform: postgres.camel }))),
  },
  {
    name: "postgres unprepared",
    server: true,
    open: () => Promise.resolve(postgresAdapter(openPostgres({ prepare: false, max_pipeline: 1 }))),
  },
  { name: "pg", server: true, open: async () => pgAdapter(await openPg()) },
  {
    name: "drizzle on pglite",
    server: false,
    open: async () => drizzleAdapter((await import("drizzle-orm/pglite")).drizzle({ client: await sharedPglite() })),
  },
  {
    name: "drizzle on postgres",
    server: true,
    open: async () => drizzleAdapter((await import("drizzle-orm/postgres-js")).drizzle({ client: openPostgres() })),
  },
  {
    name: "drizzle on pg",
    server: true,
    open: async () => drizzleAdapter((await import("drizzle-orm/node-postgres")).drizzle({ client: await openPg() })),
  },
  ...([["kysely", kyselyAdapter, openKysely], ["prisma", prismaAdapter, openPrisma]] as const).flatMap((
    [orm, adapt, open],
  ) => [
    {
      name: `${orm} on pg`,
      server: true,
      async open() {
        const pool = await openPg();
        // Kysely leaves a client that dies in a transaction with no listener for its error.
        pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
        return adapt(await open(pool));
      },
    },
    {
      name: `${orm} on pglite`,
      server: false,
      open: async () => adapt(await open(await sharedPglite()), { driver: pgliteAdapter(await sharedPglite()) }),
    },
  ]),
])).filter(({ name }) => chosen ? chosen.test(name) : !ONLY_IF_CHOSEN.test(name));

// This runs before a test file's own top-level `after` hooks, so those cannot use the databases.
after(async () => {
  await Promise.all(closers.splice(0).map((close) => close()));
  for (const pglite of pglites) if (!pglite.closed) await pglite.close();
  if (!serverUrl || schemas.length === 0) return;
  const sql = postgres(serverUrl, { max: 1, onnotice() {}, connection: { lock_timeout: 10_000 } });
  try {
    for (const schema of schemas.splice(0)) await sql.unsafe(`DROP SCHEMA IF EXISTS ${schema} CASCADE`);
  } finally {
    await sql.end();
  }
});

function available(candidates: Backend[]): Backend[] {
  return candidates
    .filter(({ server }) => !server || serverUrl)
    .map((backend) => ({ ...backend, open: memoize(backend.open, backend.server ? onServer : onPglite) }));
}

function memoize<Value>(make: () => Promise<Value>, made: Map<unknown, Promise<unknown>>): () => Promise<Value> {
  return () => {
    if (!made.has(make)) made.set(make, make());
    return made.get(make) as Promise<Value>;
  };
}

function requireUrl(): string {
  if (!serverUrl) throw new Error("This test needs a Postgres server. Give it `{ skip: skipWithoutServer }`.");
  return serverUrl;
}
