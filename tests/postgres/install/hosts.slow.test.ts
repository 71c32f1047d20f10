// Upgrades with several roles, and in a published database. They need a superuser, and so a server of their own.
import assert from "node:assert/strict";
import { after, describe, it } from "node:test";
import { type Client, createClient, migrateSql, registerTopicSql } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { RELEASE } from "../../../src/postgres/install/release.ts";
import { fencedBlocks } from "../../../tools/fences.mjs";
import { findPostgres, startPostgres } from "../../../tools/postgres.mjs";
import { createRole } from "../../../tools/postgres-role.mjs";
import { frozenVersions } from "../../release/format/frozen.ts";
import { dumpOf } from "../../release/format/restore.ts";
import { previous } from "../../release/previous/library.ts";
import { openPostgres } from "../../support/databases.ts";
import { range, rejectsWith, until, V1 } from "../../support/fixture.ts";
import { runOnce } from "../../support/upkeep.ts";
import { clientOfRelease, MIGRATIONS, withFiles, withStep } from "./releases.ts";

const server = findPostgres() && await startPostgres({ durable: false, settings: { wal_level: "logical" } });
after(() => server && server.destroy());

/** A new database, with connections as its owner, as another role and as the superuser. */
async function openDatabase(name: string) {
  const { url } = server as { url: string };
  const ownerUrl = await createRole(url, name);
  const owner = openPostgres({}, ownerUrl);
  const app = openPostgres({}, await createRole(url, `${name}_app`, name));
  const superuser = openPostgres({}, new URL(name, url).href);
  return {
    url: ownerUrl,
    owner,
    app,
    superuser,
    old: previous.createClient(previous.postgresAdapter(owner), { logger: {} }),
    grant: () =>
      owner.unsafe(`GRANT USAGE ON SCHEMA pgtopic TO ${name}_app;
        GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA pgtopic TO ${name}_app;
        GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA pgtopic TO ${name}_app`).simple(),
  };
}

const clientOn = (sql: ReturnType<typeof openPostgres>) => createClient(postgresAdapter(sql), { logger: {} });

/** Updates or deletes rows in every table of a topic with these settings. */
const EVERYTHING = { compacted: true, deliveryLog: "all", partitionSize: 4, idempotencyKeyTtl: 1 } as const;
async function useEverything(client: Client, topic: string) {
  await client.producer(topic, V1).produceBatch(
    range(10).map((n) => ({ payload: n, key: `k${n % 5}`, idempotencyKey: `i${n}` })),
  );
  for (const bindings of [["#"], ["#", "*"]]) {
    await client.consumer(topic, V1, { group: "g", bindings, retry: { attempts: 2, backoff: 0 } }).drain(({ id }) => {
      if (id === 7) throw new Error("Poison");
    });
  }
  assert.equal(await client.deadLetters.discard(topic, "g", { all: true }), 1);
  await client.schedules.register(topic, { cron: "@yearly", topic, type: V1, payload: 0, key: "tick" });
  await client.schedules.pause(topic);
  await client.topics.alter(topic, { retention: 1 });
  await until(async () => (await runOnce({ client }), (await client.topics.read(topic)).length === 5));
  await client.groups.seek(topic, "g", "earliest");
  await client.groups.delete(topic, "g");
  await client.topics.rename(topic, `${topic} again`);
}

describe("upgrades", { skip: !server && "needs the Postgres binaries" }, () => {
  it("work when every table is published, in old topics and new", async () => {
    const { owner, superuser, old } = await openDatabase("published");
    await old.migrate();
    await old.topics.register("old", EVERYTHING);
    await superuser`CREATE PUBLICATION everything FOR ALL TABLES`;

    const client = clientOn(owner);
    await client.migrate();
    await client.topics.register("new", EVERYTHING);
    for (const topic of ["old", "new"]) await useEverything(client, topic);

    const withoutIdentity = await owner`SELECT relname FROM pg_class c
      WHERE relnamespace = 'pgtopic'::regnamespace AND relkind = 'r' AND relreplident <> 'f'
        AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)`;
    assert.deepEqual([...withoutIdentity], []);
    for (const { name } of await client.topics.list()) await client.topics.destroy(name, { force: true });

    const fresh = createClient(postgresAdapter(owner), { schema: "fresh", logger: {} });
    await fresh.migrate();
    await fresh.topics.register("t", EVERYTHING);
    await useEverything(fresh, "t");
  });

  it("keep each role's rights and the owner, whoever migrates", async () => {
    const { owner, app, superuser, old, grant } = await openDatabase("granted");
    await old.migrate();
    await old.topics.register("t", { partitionSize: 2 });
    await grant();
    await old.topics.register("private");
    await superuser`ALTER DEFAULT PRIVILEGES GRANT EXECUTE ON FUNCTIONS TO granted_app`;
    await clientOn(superuser).migrate();

    const client = clientOn(app);
    await client.producer("t", V1).produceBatch(range(5).map((payload) => ({ payload, key: "k" })));
    assert.equal((await client.consumer("t", V1, { group: "g" }).drain(() => {})).handled, 5);
    await rejectsWith(client.producer("private", V1).produce(1), "DATABASE_ERROR", /permission denied/);
    const strays = await owner`SELECT proname AS name FROM pg_proc
      WHERE pronamespace = 'pgtopic'::regnamespace AND proowner <> 'granted'::regrole
      UNION ALL SELECT relname FROM pg_class
      WHERE relnamespace = 'pgtopic'::regnamespace AND relowner <> 'granted'::regrole`;
    assert.deepEqual([...strays], []);
    for (const topic of ["t", "private"]) await clientOn(owner).topics.destroy(topic, { force: true });
  });

  it("wait for the owner when a role may not upgrade a topic", async () => {
    const { owner, app, old, grant } = await openDatabase("waiting");
    await old.migrate();
    await old.topics.register("t");
    await old.producer("t", previous.defineMessage({ version: 1 })).produce("early");
    await grant();
    await owner`ALTER TABLE pgtopic.lease_1 RENAME TO moved`;
    await rejectsWith(clientOn(owner).migrate(), "MIGRATION_FAILED", /lease_1/);
    await owner`ALTER TABLE pgtopic.moved RENAME TO lease_1`;

    const warnings: string[] = [];
    const client = createClient(postgresAdapter(app), { logger: { warn: (text) => void warnings.push(text) } });
    const error = await rejectsWith(client.producer("t", V1).produce(1), "NOT_MIGRATED", /"t".*migrate\(\)/);
    assert.ok(error.retryable);
    await rejectsWith(client.migrate(), "MIGRATION_FAILED", /"t".*(owner|permission denied)/);

    const payloads: unknown[] = [];
    const consuming = client.consumer("t", V1, { group: "g" }).consume(({ payload }) => void payloads.push(payload));
    await until(() => warnings.length > 0);
    await clientOn(owner).migrate();
    await until(() => payloads.length > 0);
    await client.close();
    await consuming;
    assert.deepEqual(payloads, ["early"]);
  });
});

describe("a dump with the documented grants", { skip: !server && "needs the Postgres binaries" }, () => {
  const grantsIn = (path: string) => fencedBlocks(path).find(({ code }) => /^GRANT/m.test(code))!.code;
  const readerGrant = (version: string) =>
    ["0.1.0", "0.2.0"].includes(version)
      ? "GRANT EXECUTE ON FUNCTION pgtopic.now, pgtopic.probe_r1 TO reader"
      : fencedBlocks("docs/operations.md").find(({ code }) => code.includes("TO reader"))!.code;

  for (const version of frozenVersions()) {
    for (const [way, migrate] of Object.entries(MIGRATIONS)) {
      it(`of ${version} gives each role the same rights after ${way}`, async () => {
        const name = `dump_${version}_${way}`.replace(/\W/g, "");
        const { url, owner, app, superuser } = await openDatabase(name);
        const openRole = async (role: string) =>
          openPostgres({}, await createRole(server.url, `${name}_${role}`, name));
        const [reader, writer, stranger] = [await openRole("reader"), await openRole("writer"), await openRole("none")];
        await openPostgres({ max: 1 }, url).unsafe(dumpOf(version, "pgtopic")).simple();
        const hasSqlProduce = version !== "0.1.0";
        await owner.unsafe(`
          ${grantsIn("docs/operations.md").replaceAll("migrator", name).replaceAll("TO app", `TO ${name}_app`)};
          ${hasSqlProduce ? grantsIn("docs/sql.md").replaceAll("TO writer", `TO ${name}_writer`) : ""};
          GRANT USAGE ON SCHEMA pgtopic TO ${name}_reader, ${name}_none;
          GRANT SELECT ON ALL TABLES IN SCHEMA pgtopic TO ${name}_reader;
          ${readerGrant(version).replace("TO reader", `TO ${name}_reader`)}`)
          .simple();
        await migrate(postgresAdapter(superuser), "pgtopic");
        await clientOn(owner).topics.register("new");

        const produceInSql = (sql: typeof app, topic: string) =>
          sql`SELECT pgtopic.produce(${topic}, 1, '0'::jsonb, 1)`;
        for (const topic of ["orders", "new"]) {
          const consumer = clientOn(app).consumer(topic, V1, { group: "granted", start: "latest" });
          await consumer.drain(() => {});
          await clientOn(app).producer(topic, V1).produceBatch(range(9).map((payload) => ({ payload, key: "k" })));
          await clientOn(app).producer(topic, V1).produce(9);
          const producers = hasSqlProduce ? [app, writer] : [app];
          for (const sql of producers) await produceInSql(sql, topic);
          assert.equal((await consumer.drain(() => {})).handled, 10 + producers.length);
          for (const sql of [reader, stranger]) await assert.rejects(produceInSql(sql, topic), /permission denied/);
        }
        await runOnce({ client: clientOn(app) });

        const { topics, groups, deadLetters } = clientOn(reader);
        await topics.health("orders");
        assert.ok((await topics.read("orders")).length > 0);
        assert.equal((await topics.inspect("orders", { id: 4 })).length, 1);
        assert.equal((await groups.list("orders")).length, 4);
        assert.equal((await deadLetters.list("orders", "billing")).length, 1);
        await assert.rejects(reader`SELECT pgtopic.as_owner_1('create partitions', 1000)`, /permission denied/);
        for (const sql of [reader, writer, stranger]) {
          await rejectsWith(clientOn(sql).producer("orders", V1).produce(0), "DATABASE_ERROR", /permission denied/);
          const [{ names }] = await sql`SELECT array_agg(DISTINCT proname) AS names FROM pg_proc
            WHERE pronamespace = 'pgtopic'::regnamespace AND prosecdef AND provolatile = 'v' AND has_function_privilege(oid, 'EXECUTE')`;
          assert.deepEqual(names, sql === writer && hasSqlProduce ? ["produce"] : null);
        }
      });
    }
  }
});

describe("default privileges", { skip: !server && "needs the Postgres binaries" }, () => {
  for (const way of ["client", "scripts"]) {
    it(`give no right on a function, and a warning, by the ${way}`, async () => {
      const { owner, app, url } = await openDatabase(way);
      const anon = `${way}_app`;
      await owner.unsafe(`ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO ${anon};
        ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON FUNCTIONS TO ${anon};
        CREATE FUNCTION mine() RETURNS integer RETURN 1`).simple();
      const warnings: string[] = [];
      const warn = (...parts: unknown[]) => void warnings.push(JSON.stringify(parts));
      const options = { schema: "public" };
      const client = createClient(postgresAdapter(owner), { ...options, logger: { warn } });
      const scripted = openPostgres({ onnotice: (notice) => notice.severity === "WARNING" && warn(notice) }, url);
      const migrate = () => way === "client" ? client.migrate() : scripted.unsafe(migrateSql(options));
      const register = (name: string) =>
        way === "client" ? client.topics.register(name) : scripted.unsafe(registerTopicSql(name, {}, options));

      await migrate();
      await register("t");
      await migrate();
      assert.deepEqual(warnings.map((text) => text.includes(anon)), [true, true]);
      const callable = await owner`SELECT proname FROM pg_proc
        WHERE pronamespace = 'public'::regnamespace AND has_function_privilege(${anon}, oid, 'EXECUTE')`;
      assert.deepEqual([...callable], [{ proname: "mine" }]);
      const other = createClient(postgresAdapter(app), options);
      await rejectsWith(other.producer("t", V1).produce(1), "DATABASE_ERROR", /permission denied/);

      await owner.unsafe(`GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO ${anon}`);
      await migrate();
      await register("later");
      for (const topic of ["t", "later"]) await other.producer(topic, V1).produce(1);
      assert.equal(warnings.length, 2);
    });
  }

  it("count as a grant if they were set for pgtopic's own schema, before the first migration", async () => {
    const { owner, app } = await openDatabase("chosen");
    await owner.unsafe(`CREATE SCHEMA pgtopic; GRANT USAGE ON SCHEMA pgtopic TO chosen_app;
      ALTER DEFAULT PRIVILEGES IN SCHEMA pgtopic GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO chosen_app;
      ALTER DEFAULT PRIVILEGES IN SCHEMA pgtopic GRANT EXECUTE ON FUNCTIONS TO chosen_app`).simple();
    const warnings: string[] = [];
    const client = createClient(postgresAdapter(owner), { logger: { warn: (text) => void warnings.push(text) } });
    await client.migrate();
    await client.topics.register("t");
    const other = createClient(postgresAdapter(app));
    await other.producer("t", V1).produce(1);
    assert.equal((await other.consumer("t", V1, { group: "g" }).drain(() => {})).handled, 1);
    assert.deepEqual(warnings, []);
  });

  it("do not decide who owns and may use a step's new objects", async () => {
    const { owner, superuser, old, grant } = await openDatabase("objects");
    await old.migrate();
    await old.topics.register("t");
    await grant();
    await owner`CREATE TABLE pgtopic.mine_1 ()`;
    await superuser`ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC`;
    let release = withFiles({
      "functions/shared/powerful.sql": "CREATE FUNCTION pgtopic.powerful() RETURNS integer SECURITY DEFINER RETURN 1;",
    });
    release = withStep("system", "CREATE TABLE pgtopic.shared (id serial);", RELEASE.version, release);
    const added = "CREATE TABLE pgtopic.added_$topic (id integer GENERATED ALWAYS AS IDENTITY);";
    release = withStep("topic", added, RELEASE.version, release);
    release = withFiles({ "topic-tables.sql": `${RELEASE.files["topic-tables.sql"]}\n${added}` }, release);
    await clientOfRelease(release, postgresAdapter(superuser)).migrate();

    const rights = async (table: string) => [
      ...await owner`SELECT relowner, grantee, privilege_type FROM pg_class, aclexplode(relacl)
        WHERE oid = ${`pgtopic.${table}`}::regclass ORDER BY 2, 3`,
    ];
    assert.deepEqual(await rights("added_1"), await rights("delivery_1"));
    assert.deepEqual(await rights("shared"), await rights("topic"));
    assert.deepEqual(await rights("mine_1"), []);
    const [powerful] = await owner`SELECT proacl::text FROM pg_proc WHERE proname = 'powerful'`;
    assert.equal(powerful!.proacl, "{objects=X/objects,objects_app=X/objects}");
  });
});
