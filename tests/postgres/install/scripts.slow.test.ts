import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, it } from "node:test";
import { createClient, type Database, migrateSql, registerTopicSql, type TopicSettings } from "pgtopic";
import { pgliteAdapter } from "pgtopic/pglite";
import { postgresAdapter } from "pgtopic/postgres";
import { RELEASE } from "../../../src/postgres/install/release.ts";
import { fencedBlocks } from "../../../tools/fences.mjs";
import { findPostgres, startPostgres } from "../../../tools/postgres.mjs";
import { createRole } from "../../../tools/postgres-role.mjs";
import { unpackPreviousRelease } from "../../release/previous/unpack.ts";
import {
  backends,
  openPglite,
  openPostgres,
  serverUrl,
  sharedPglite,
  skipWithoutServer,
  uniqueSchema,
} from "../../support/databases.ts";
import { gate, range, rejectsWith, until, V1 } from "../../support/fixture.ts";
import { openTransaction } from "../../support/transactions.ts";
import { readCatalog } from "./catalog.ts";

const TOPICS: [string, TopicSettings][] = [
  ["orders", { partitionSize: 4, retention: "7d", deliveryLog: "all" }],
  ["prices", { compacted: true, dropUnsettled: true, idempotencyKeyTtl: "1h" }],
];
const ODD_NAMES = [
  `it's "so"; -- /* $pgtopic$ $sql$ $step$ $$ $1`,
  "@topic@ --> statement-breakpoint :var :'var' ? %s ${x}",
  "\\ \\' \\u0041 \\q é 注文 😀\\",
];

const directory = mkdtempSync(join(tmpdir(), "pgtopic-scripts-"));
after(() => rmSync(directory, { recursive: true }));
const previous: { createClient: typeof createClient } = await unpackPreviousRelease(directory).import("pgtopic");
const psql = join(findPostgres() ?? directory, "psql");

function scriptsFor(schema: string, topics = TOPICS) {
  return [migrateSql({ schema }), ...topics.map(([name, settings]) => registerTopicSql(name, settings, { schema }))];
}

const oddScriptsFor = (schema: string) => scriptsFor(schema, ODD_NAMES.map((name) => [name, {}]));

async function runAll(database: Database, scripts: string[]) {
  for (const script of scripts) await database.query(script);
}

/** Makes a schema with `TOPICS` through a release's client. */
async function install(database: Database, library = { createClient }, schema = uniqueSchema()) {
  const client = library.createClient(database, { schema });
  await client.migrate();
  for (const [name, settings] of TOPICS) await client.topics.register(name, settings);
  return schema;
}

async function column(database: Database, sql: string) {
  return (await database.query<Record<string, string>>(sql)).rows.map((row) => Object.values(row)[0]);
}

/** The rows that the migration log has for `TOPICS` and the system. */
const ALL_STEPS = RELEASE.systemSteps.length + TOPICS.length * RELEASE.topicSteps.length;

/** The definitions, the topics and the applied steps. */
async function stateOf(database: Database, schema: string) {
  return {
    catalog: await readCatalog(database, schema),
    topics: await column(database, `SELECT (to_jsonb(t) - 'created_at')::text FROM ${schema}.topic t ORDER BY id`),
    steps: await column(
      database,
      `SELECT (topic_id, step, name, min_library, error)::text FROM ${schema}.migration_log ORDER BY topic_id, step`,
    ),
  };
}

/** The schema has just these topics, and each delivers what it is given. */
async function assertWorks(database: Database, schema: string, names: string[]) {
  const client = createClient(database, { schema });
  assert.deepEqual((await client.topics.list()).map(({ name }) => name).sort(), names.toSorted());
  for (const name of names) {
    await client.producer(name, V1).produceBatch(range(9).map((payload) => ({ payload, key: `k${payload}` })));
    assert.equal((await client.consumer(name, V1, { group: "g" }).drain(() => {})).handled, 9);
  }
  await client.close();
}

/** In the layout that `drizzle-kit generate --custom` makes. */
function drizzleFolder(schema: string, scripts: string[]) {
  const folder = join(directory, schema);
  mkdirSync(join(folder, "meta"), { recursive: true });
  const entries = [{ idx: 0, when: 1, tag: "0000_pgtopic", breakpoints: true }];
  writeFileSync(join(folder, "meta/_journal.json"), JSON.stringify({ dialect: "postgresql", entries }));
  writeFileSync(join(folder, "0000_pgtopic.sql"), scripts.join("--> statement-breakpoint\n"));
  return { migrationsFolder: folder, migrationsSchema: uniqueSchema() };
}

for (const { name, server, open } of backends) {
  describe(`scripts, on ${name}`, () => {
    it("make the schema that migrate() makes, from nothing and from 0.2.0, and change nothing when run again", async () => {
      const database = await open();
      const expected = await stateOf(database, await install(database));
      assert.ok(expected.catalog.some(({ name }) => name === "claim_2"));

      const schema = uniqueSchema();
      for (const _run of range(2)) {
        await runAll(database, scriptsFor(schema));
        assert.deepEqual(await stateOf(database, schema), expected);
      }
      const history = await createClient(database, { schema }).topics.history("orders");
      assert.deepEqual(history.map(({ change, declaredBy }) => [change, declaredBy]), [["create", "script"]]);

      const [byScript, byClient] = [await install(database, previous), await install(database, previous)];
      assert.notDeepEqual(await stateOf(database, byScript), expected);
      await database.query(migrateSql({ schema: byScript }));
      await createClient(database, { schema: byClient }).migrate();
      assert.deepEqual(await stateOf(database, byScript), expected);
      assert.deepEqual(await stateOf(database, byClient), expected);
    });

    it("run in Drizzle's migrator, where odd names stay text", async () => {
      const schema = uniqueSchema();
      const config = drizzleFolder(schema, oddScriptsFor(schema));
      if (server) {
        const { drizzle } = await import("drizzle-orm/postgres-js");
        await (await import("drizzle-orm/postgres-js/migrator")).migrate(drizzle(openPostgres({ max: 1 })), config);
      } else {
        const { drizzle } = await import("drizzle-orm/pglite");
        await (await import("drizzle-orm/pglite/migrator")).migrate(drizzle(await sharedPglite()), config);
      }
      await assertWorks(await open(), schema, ODD_NAMES);
    });

    it("declare mutable settings anew, and refuse to change a fixed one", async () => {
      const database = await open();
      const schema = await install(database);
      const { topics } = createClient(database, { schema });
      const register = (settings: TopicSettings) =>
        database.query(registerTopicSql("orders", settings, { schema, identity: ODD_NAMES[0] }));
      const before = await topics.get("orders");
      await assert.rejects(register({ partitionSize: 5 }), /"orders" was created with partitionSize: 4/);
      await assert.rejects(register({ compacted: true }), /"orders" was created with compacted: false/);
      assert.deepEqual(await topics.get("orders"), before);

      await register({ retention: "1h" });
      assert.deepEqual(await topics.get("orders"), { ...before, retention: 3_600_000, deliveryLog: "failures" });
      const { change, declaredBy } = (await topics.history("orders")).at(-1)!;
      assert.deepEqual([change, declaredBy], ["register", ODD_NAMES[0]]);
    });

    it("name a broken topic, change nothing, and finish once it is repaired", async () => {
      const database = await open();
      const schema = await install(database, previous);
      await assert.rejects(database.query(registerTopicSql("new", {}, { schema })), /has not been migrated/);
      await database.query(`ALTER TABLE ${schema}.lease_2 RENAME TO moved`);
      const before = await stateOf(database, schema);
      await assert.rejects(database.query(migrateSql({ schema })), /failed for topic "prices": .*lease_2/);
      assert.deepEqual(await stateOf(database, schema), before);

      await database.query(`ALTER TABLE ${schema}.moved RENAME TO lease_2`);
      await database.query(migrateSql({ schema }));
      assert.equal((await stateOf(database, schema)).steps.length, ALL_STEPS);
    });

    it("roll back with the caller's transaction, and leave its lock_timeout as it was", async () => {
      const [database, schema] = [await open(), uniqueSchema()];
      const work = database.transaction(async (tx) => {
        await tx.query("SET LOCAL lock_timeout = '7s'");
        for (const script of scriptsFor(schema, TOPICS.slice(0, 1))) await tx.query(script);
        throw new Error(`lock_timeout is ${Object.values((await tx.query("SHOW lock_timeout")).rows[0]!)}`);
      });
      await assert.rejects(work, /lock_timeout is 7s/);
      assert.deepEqual(await column(database, `SELECT to_regnamespace('${schema}')::text`), [null]);
    });
  });
}

describe("scripts", () => {
  it("check their arguments as a client does", async () => {
    await rejectsWith(() => migrateSql({ schema: "a'b" }), "INVALID_ARGUMENT", /schema/);
    await rejectsWith(() => registerTopicSql(""), "INVALID_ARGUMENT", /topic/);
    await rejectsWith(() => registerTopicSql("t", { partitionSize: 0 }), "INVALID_ARGUMENT", /partitionSize/);
  });

  it("register a topic in at most 20 lines", () => {
    for (const script of scriptsFor("pgtopic").slice(1)) assert.ok(script.trimEnd().split("\n").length <= 20, script);
  });

  for (const flags of [[], ["--single-transaction"]]) {
    const skip = skipWithoutServer || (!existsSync(psql) && "needs psql");
    it(`run twice in ${["psql", ...flags].join(" ")}, where odd names stay text`, { skip }, async () => {
      const schema = uniqueSchema();
      const args = ["-X", "-v", "ON_ERROR_STOP=1", "-v", "var=replaced", ...flags, "-f", "-", "-d", serverUrl!];
      for (const _run of range(2)) {
        const { status, stderr } = spawnSync(psql, args, { input: oddScriptsFor(schema).join(""), encoding: "utf8" });
        assert.deepEqual([status, stderr], [0, ""]);
      }
      await assertWorks(postgresAdapter(openPostgres()), schema, ODD_NAMES);
    });
  }

  it("free their locks and start over when they meet a long transaction", { skip: skipWithoutServer }, async () => {
    const database = postgresAdapter(openPostgres());
    const schema = await install(database, previous);
    const [locked, release] = [gate(), gate()];
    const holding = database.transaction(async (tx) => {
      await tx.query(`SELECT FROM ${schema}.lease_2`);
      locked.open();
      await release.opened;
    });
    await locked.opened;
    const migrating = openPostgres({ max: 1, connection: { application_name: schema } }).unsafe(migrateSql({ schema }))
      .execute();
    try {
      const sleeping = `SELECT count(l.pid)::text FROM pg_stat_activity a
        LEFT JOIN pg_locks l ON l.pid = a.pid AND l.mode = 'AccessExclusiveLock'
        WHERE application_name = '${schema}' AND wait_event = 'PgSleep' GROUP BY a.pid`;
      await until(async () => (await column(database, sleeping))[0] === "0");
    } finally {
      release.open();
    }
    await Promise.all([holding, migrating]);
    assert.equal((await stateOf(database, schema)).steps.length, ALL_STEPS);
  });

  it(
    "let a trigger that waits for them produce, and then drop what it needed",
    { skip: skipWithoutServer },
    async () => {
      const database = postgresAdapter(openPostgres());
      const schema = await install(database, previous);
      const produce = () => column(database, `SELECT ${schema}.produce('orders', 1, '0'::json, headers => '{}')::text`);
      const oldFunctions = async () => (await readCatalog(database, schema)).filter(({ name }) => /_r\d/.test(name));
      await database.query(`CREATE TABLE ${schema}.source ()`);
      await database.query(`CREATE FUNCTION ${schema}.announce() RETURNS trigger LANGUAGE plpgsql
      AS $$ BEGIN PERFORM ${schema}.produce('orders', 1, '0'::json, headers => '{}'); RETURN NULL; END $$`);
      await database.query(`CREATE TRIGGER t AFTER INSERT ON ${schema}.source EXECUTE FUNCTION ${schema}.announce()`);

      const migration = await openTransaction(database);
      await migration.tx.query(migrateSql({ schema }));
      const inserting = database.query(`INSERT INTO ${schema}.source DEFAULT VALUES`);
      const waiting = `SELECT pid::text FROM pg_stat_activity WHERE ${migration.pid} = ANY (pg_blocking_pids(pid))`;
      await until(async () => (await column(database, waiting)).length > 0);
      await Promise.all([migration.commit(), inserting]);
      assert.deepEqual(await produce(), ["2"]);

      await database.query(migrateSql({ schema }));
      assert.deepEqual([await oldFunctions(), await produce()], [[], ["3"]]);
    },
  );

  it("work on PGlite when all tables are published", async () => {
    const database = pgliteAdapter(await openPglite());
    await database.query("CREATE PUBLICATION p FOR ALL TABLES");
    await runAll(database, scriptsFor("pgtopic"));
    await assertWorks(database, "pgtopic", ["orders", "prices"]);
  });

  // Roles and a publication need a superuser, and so a server of its own.
  const skip = findPostgres() ? false : "needs the Postgres binaries";
  it("upgrade a published database, after which a role with no DDL right runs everything", { skip }, async () => {
    const server = await startPostgres({ durable: false, settings: { wal_level: "logical" } });
    const pools = [
      Object.assign(new URL(server.url), { pathname: "migrator" }).href,
      await createRole(server.url, "migrator"),
      await createRole(server.url, "app", "migrator"),
    ].map((url) => openPostgres({}, url));
    const [superuser, owner, app] = pools.map((sql) => postgresAdapter(sql)) as [Database, Database, Database];
    try {
      await install(owner, previous, "pgtopic");
      const grants = fencedBlocks("docs/operations.md").find(({ code }) => /^GRANT/m.test(code))!;
      await pools[1]!.unsafe(grants.code).simple();
      await superuser.query("CREATE PUBLICATION p FOR ALL TABLES");
      const topics: typeof TOPICS = [...TOPICS, ["new", { partitionSize: 2 }]];
      await runAll(owner, [...scriptsFor("pgtopic", topics), ...scriptsFor("fresh")]);
      await assertWorks(owner, "fresh", ["orders", "prices"]);

      const client = createClient(app);
      await client.migrate();
      for (const [name, settings] of topics) await client.topics.register(name, settings);
      await assertWorks(app, "pgtopic", topics.map(([name]) => name));
      assert.deepEqual((await client.upkeep.runOnce()).ran.filter(({ error }) => error !== null), []);
      await assert.rejects(app.query(registerTopicSql("another")), /permission denied/);
    } finally {
      await Promise.all(pools.map((sql) => sql.end()));
      await server.destroy();
    }
  });
});
