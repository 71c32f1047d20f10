import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { eq } from "drizzle-orm";
import { pgTable, text } from "drizzle-orm/pg-core";
import { drizzle } from "drizzle-orm/pglite";
import { createClient, migrateSql, registerTopicSql } from "pgtopic";
import { drizzleAdapter } from "pgtopic/drizzle";
import { createHarness, type HarnessOptions } from "pgtopic/testing";
import { backends } from "../support/databases.ts";
import { gate, range, rejectsWith, V1 } from "../support/fixture.ts";
import { type AnyHarness, onEachHarness } from "../support/harnesses.ts";

const TABLES = "CREATE TABLE notes (text text); CREATE TABLE topic (name text); -- as one of the library's is named";

const TRIGGER = `CREATE TABLE orders (id int PRIMARY KEY);
  CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN PERFORM pgtopic.produce('orders', 1, to_jsonb(NEW)); RETURN NULL; END $$;
  CREATE TRIGGER announce AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION announce()`;

async function column(harness: AnyHarness, sql: string) {
  return (await harness.database.query(sql)).rows.map((row) => Object.values(row)[0]);
}

onEachHarness("harnesses", (test, server) => {
  test("that are open at once have their own topics, tables and clocks", async (open) => {
    const harnesses = await Promise.all(range(3).map(() => open({ setup: TABLES, now: 0 })));
    await Promise.all(harnesses.map(async (harness, index) => {
      await harness.client.topics.register("orders");
      await harness.clock.advance(index * 1000);
      assert.equal((await harness.client.producer("orders", V1).produce(`note ${index}`)).id, 1);
      await harness.client.consumer("orders", V1, { group: "g", transactional: true })
        .drain(({ payload }, { tx }) => tx.query("INSERT INTO notes VALUES ($1)", [payload]));
    }));
    await harnesses.shift()!.close();
    for (const [index, harness] of harnesses.entries()) {
      assert.deepEqual(await column(harness, "SELECT text FROM notes"), [`note ${index + 1}`]);
      await harness.expectProduced("orders", { createdAt: new Date((index + 1) * 1000) }, { count: 1 });
    }
  });

  test("close stops consumers, rolls back an open transaction and removes the schemas", async (open) => {
    const [harness, other] = [await open({ setup: TABLES }), await open()];
    await harness.client.topics.register("orders");
    const consuming = harness.client.consumer("orders", V1, { group: "g" }).consume(() => {});
    const inserted = gate();
    const stuck = harness.database.transaction(async (tx) => {
      await tx.query("INSERT INTO notes VALUES ('x')");
      inserted.open();
      await gate().opened;
    });
    await inserted.opened;
    await Promise.all([harness.close(), assert.rejects(stuck, /closed/), consuming.catch(() => {})]);
    await assert.rejects(harness.database.query("SELECT 1"), /closed/);
    const left = server
      ? `SELECT nspname::text FROM pg_namespace WHERE starts_with(nspname, '${harness.schema}')`
      : "SELECT relname::text FROM pg_class WHERE relname = 'notes'";
    assert.deepEqual(await column(other, left), []);
  });

  test("a setup function gets the database and the harness, and its error is the caller's", async (open) => {
    const harness = await open({
      async setup(database, { client }) {
        await database.query("CREATE TABLE notes AS SELECT 'x' AS text");
        await client.topics.register("orders");
      },
    });
    assert.deepEqual(await column(harness, "SELECT text FROM notes"), ["x"]);
    await harness.expectNotProduced("orders");
    await assert.rejects(open({ setup: "CREATE TABLE notes (); CREATE TABEL" }), /syntax error/);
  });
});

describe("the harness's own PGlite", () => {
  /** Every row and sequence value in the library's schema, and its definitions. */
  async function contents(harness: AnyHarness) {
    return await column(
      harness,
      `SELECT relname || ': ' || CASE relkind WHEN 'S' THEN concat(pg_sequence_last_value(oid)) WHEN 'r' THEN
         regexp_replace(query_to_xml(format('SELECT * FROM %s t ORDER BY t::text', oid::regclass), true, true, '')::text,
           '[0-9a-f-]{36}', 'a random id', 'g') ELSE '' END
       FROM pg_class WHERE relnamespace = 'pgtopic'::regnamespace AND relname NOT IN ('system', 'migration_log')
       UNION ALL SELECT md5(pg_get_functiondef(oid)) FROM pg_proc WHERE pronamespace = 'pgtopic'::regnamespace
       UNION ALL SELECT concat(topic_id, '/', step) FROM pgtopic.migration_log
       UNION ALL SELECT concat(relname, nullif(relacl, acldefault('r', relowner)), relnatts) FROM pg_class
         WHERE relnamespace = 'pgtopic'::regnamespace AND relkind IN ('r', 'p')
       UNION ALL SELECT concat_ws(' ', (SELECT count(*) FROM pg_default_acl), (SELECT count(*) FROM pg_publication),
         (SELECT count(*) FROM pg_cast), (SELECT count(*) FROM pg_largeobject_metadata))
       UNION ALL SELECT count(*)::text FROM pgtopic.system
       UNION ALL SELECT tgname::text FROM pg_trigger WHERE NOT tgisinternal
       ORDER BY 1`,
    );
  }

  async function afterRegistering() {
    await using harness = await createHarness({ now: 0 });
    await harness.client.topics.register("orders");
    const [oid] = await column(harness, "SELECT 'pgtopic.message_log_1'::regclass::oid");
    return { oid, started: await started(harness), contents: await contents(harness) };
  }

  async function useEveryTable({ client, clock }: AnyHarness) {
    await client.topics.register("used", { deliveryLog: "all" });
    await client.schedules.register("s", { cron: "0 * * * *", topic: "used", type: V1, payload: 1 });
    await client.producer("used", V1).produceBatch(
      range(3).map((n) => ({ payload: n, key: `${n}`, idempotencyKey: `${n}` })),
    );
    await clock.advance("1h");
    const consumer = client.consumer("used", V1, { group: "g", bindings: ["*", "#.a", "#"] });
    await consumer.drain(() => Promise.reject(new Error("boom")), { max: 1 });
    await consumer.pull();
  }

  it("reuses emptied tables, which cannot be told from new ones", async () => {
    await (await createHarness({ setup: "DROP SCHEMA pgtopic CASCADE" })).close();
    const fresh = await afterRegistering();
    await (await createHarness({ setup: (_, harness) => useEveryTable(harness) })).close();
    assert.deepEqual(await afterRegistering(), fresh);
  });

  const started = async (harness: AnyHarness) => (await column(harness, "SELECT pg_postmaster_start_time()::text"))[0];

  /** What the test after one with this setup finds, and whether it has the same PGlite and the same topic's tables. */
  async function reusedAfter(setup: HarnessOptions["setup"]) {
    const before = await afterRegistering();
    await (await createHarness({ setup })).close();
    const after = await afterRegistering();
    assert.deepEqual(after.contents, before.contents, String(setup));
    return after.started !== before.started ? "nothing" : after.oid === before.oid ? "all" : "the PGlite";
  }

  it("undoes a test's own DDL, and reuses all", async () => {
    for (
      const setup of [
        `${TRIGGER}; ${registerTopicSql("orders")} INSERT INTO orders VALUES (1)`,
        "CREATE INDEX ON pgtopic.message_log_1 (key)",
        `CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
         CREATE TRIGGER t BEFORE INSERT OR DELETE ON pgtopic.topic FOR EACH ROW EXECUTE FUNCTION f()`,
        "CREATE TABLE pgtopic.mine (topic bigint REFERENCES pgtopic.topic); CREATE VIEW v AS TABLE pgtopic.message_log_1",
        "CREATE ROLE app; CREATE TABLE t (); GRANT ALL ON t TO app, PUBLIC; GRANT ALL ON SCHEMA public TO PUBLIC",
        `CREATE ROLE app; GRANT USAGE ON SCHEMA pgtopic TO app; GRANT ALL ON ALL TABLES IN SCHEMA pgtopic TO app;
         GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA pgtopic TO app; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app`,
        "ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO PUBLIC",
        "CREATE PUBLICATION everything FOR ALL TABLES; CREATE CAST (json AS int) WITH INOUT; SELECT lo_create(0)",
        (_, { client }) => client.migrate(),
        migrateSql(),
      ]
    ) assert.equal(await reusedAfter(setup), "all", String(setup));
  });

  it("keeps the tables of an application's many topics, emptied", async () => {
    const logs = [];
    for (const _ of range(2)) {
      await using harness = await createHarness({ setup: TRIGGER });
      for (const name of [...range(24).map((n) => `topic${n}`), "orders"]) await harness.client.topics.register(name);
      await harness.pglite.exec("INSERT INTO orders VALUES (1)");
      await harness.expectProduced("orders", { id: 1 });
      await harness.expectProduced("orders", {}, { count: 1 });
      logs.push(await column(harness, "SELECT oid FROM pg_class WHERE relkind = 'p' ORDER BY oid"));
    }
    assert.equal(logs[0].length, 25);
    assert.deepEqual(logs[1], logs[0]);
    // The tests that follow expect one kept topic.
    await (await createHarness({ setup: "DROP SCHEMA pgtopic CASCADE" })).close();
  });

  it("makes a topic anew if a test altered it", async () => {
    for (
      const setup of [
        "ALTER TABLE pgtopic.lease_1 SET SCHEMA public",
        "ALTER TABLE pgtopic.lease_1 ADD note text",
        "GRANT SELECT ON pgtopic.message_log_1 TO PUBLIC",
        "GRANT SELECT (key) ON pgtopic.message_log_1 TO PUBLIC",
        (_, { client }) => client.topics.register("gone").then(() => client.topics.destroy("gone")),
      ]
    ) assert.equal(await reusedAfter(setup), "the PGlite", String(setup));
  });

  it("gives a new topic the privileges that production would", async () => {
    const mayRead = async (grant: string) => {
      await using harness = await createHarness({ setup: `CREATE ROLE app; ${grant}` });
      await harness.client.topics.register("orders");
      return (await column(harness, "SELECT has_table_privilege('app', 'pgtopic.lease_1', 'SELECT')"))[0];
    };
    assert.equal(await mayRead("GRANT SELECT ON ALL TABLES IN SCHEMA pgtopic TO app"), false);
    assert.equal(await mayRead("ALTER DEFAULT PRIVILEGES IN SCHEMA pgtopic GRANT SELECT ON TABLES TO app"), true);
    assert.equal(await mayRead(""), false);
  });

  it("is replaced after a change that it cannot undo", async () => {
    for (
      const setup of [
        "ALTER TABLE pgtopic.topic ADD note text",
        "GRANT SELECT ON pgtopic.topic TO PUBLIC",
        "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC",
        "SET event_triggers = off; CREATE TABLE unseen ()",
        "TRUNCATE pgtopic_harness.part",
      ]
    ) assert.equal(await reusedAfter(setup), "nothing", setup);
  });

  it("is lent to one harness at a time, and concurrent tests share a few", async () => {
    const seen = await Promise.all(
      range(30).map(async () => {
        await using harness = await createHarness({ setup: "CREATE TEMP TABLE scratch (); CREATE ROLE clerk" });
        return await started(harness);
      }),
    );
    assert.ok(new Set(seen).size < 30);
  });

  it("does not reuse tables of another shape", async () => {
    const fresh = await afterRegistering();
    for (const settings of [{ compacted: true }, { partitionSize: 2 }]) {
      await using harness = await createHarness();
      await harness.client.topics.register("other", settings);
      await harness.client.producer("other", V1).produceBatch(range(5).map((payload) => ({ payload, key: "k" })));
      const { handled } = await harness.client.consumer("other", V1, { group: "g" }).drain(() => {});
      assert.equal(handled, settings.compacted ? 1 : 5);
    }
    assert.deepEqual((await afterRegistering()).contents, fresh.contents);
  });

  it("keeps public, other schemas, settings, notifications and a plain BEGIN to each harness", async () => {
    const setup =
      "CREATE SCHEMA app; CREATE TYPE public.mood AS ENUM ('ok'); CREATE TABLE app.notes (mood public.mood)";
    await using a = await createHarness({ setup });
    await using b = await createHarness({ setup });
    const heard: string[] = [];
    await a.pglite.listen("News", (payload) => heard.push(payload));
    await a.pglite.exec("SET search_path = app; SET timezone = 'Asia/Tokyo'");
    await b.pglite.exec("NOTIFY news, 'from b'");
    await a.pglite.exec("NOTIFY news, 'from a'");
    assert.deepEqual(heard, ["from a"]);
    assert.deepEqual(await column(b, "SHOW timezone"), ["UTC"]);

    await a.pglite.exec("BEGIN; INSERT INTO notes VALUES ('ok')");
    const inserting = b.pglite.exec("INSERT INTO app.notes VALUES ('ok'), ('ok')");
    await a.pglite.exec("ROLLBACK");
    await inserting;
    assert.deepEqual(await column(a, "SELECT count(*) FROM notes"), [0]);
    assert.deepEqual(await column(b, "SELECT count(*) FROM app.notes"), [2]);
  });

  it("leaves no role, temporary table or setting to the next test", async () => {
    const setup = "CREATE ROLE clerk; CREATE TEMP TABLE scratch (); SET ROLE clerk; SET search_path = ''";
    for (const _ of range(2)) await (await createHarness({ setup })).close();
    await using harness = await createHarness();
    assert.deepEqual(await column(harness, "SELECT current_user || ' ' || current_schema"), ["postgres public"]);
  });

  it("leaves nothing in public, which it empties or drops", async () => {
    const publicSchema = `SELECT concat(nspowner::regrole, nspacl, obj_description(oid), (
      SELECT count(*) FROM pg_depend WHERE refobjid = n.oid)) FROM pg_namespace n WHERE nspname = 'public'`;
    const fresh: unknown[] = [];
    for (
      const setup of [
        "CREATE TYPE mood AS ENUM (); CREATE TABLE t (id serial, mood mood); CREATE VIEW v AS TABLE t",
        "CREATE TYPE span AS RANGE (subtype = float8); CREATE SEQUENCE s",
        "CREATE COLLATION c FROM \"C\"; CREATE PROCEDURE p() LANGUAGE sql AS ''",
        "COMMENT ON SCHEMA public IS 'x'; ALTER SCHEMA public OWNER TO postgres",
        "ALTER SCHEMA public RENAME TO other",
        "",
      ]
    ) {
      await using harness = await createHarness();
      const [found] = await column(harness, publicSchema);
      assert.equal(found, fresh[0] ??= found);
      await harness.pglite.exec(setup);
    }
  });

  it("is replaced once dropped functions have leaked their plans", async () => {
    const before = (await afterRegistering()).started;
    const leak = `CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS 'BEGIN ${
      "PERFORM 1;".repeat(2000)
    } END'; SELECT f()`;
    for (const _ of range(10)) await (await createHarness({ setup: leak })).close();
    assert.notEqual((await afterRegistering()).started, before);
  });

  it("lets a test prepare and deallocate statements of its own", async () => {
    for (const sql of ["PREPARE mine AS SELECT 1", "PREPARE mine AS SELECT 2", "DEALLOCATE ALL", "DISCARD ALL"]) {
      await using harness = await createHarness({ setup: sql });
      assert.deepEqual(await harness.client.topics.list(), []);
    }
  });

  it("runs one statement on tables that differ from test to test", async () => {
    for (const [type, expected] of [["text", "1"], ["text", "1"], ["int", 1]]) {
      await using harness = await createHarness({ setup: `CREATE TABLE notes AS SELECT '1'::${type} AS note` });
      const { rows } = await harness.pglite.query("SELECT note FROM notes WHERE note = $1", ["1"]);
      assert.deepEqual(rows, [{ note: expected }]);
    }
  });

  it("serves Drizzle, and a client with the default schema", async () => {
    await using harness = await createHarness({ setup: TABLES, now: 0 });
    const notes = pgTable("notes", { text: text() });
    const db = drizzle(harness.pglite);
    const client = createClient(drizzleAdapter(db));
    await client.migrate();
    await client.topics.register("orders");
    await db.transaction(async (tx) => {
      await tx.insert(notes).values({ text: "x" });
      await client.producer("orders", V1).produce(1, { tx: drizzleAdapter(tx) });
    });
    assert.deepEqual(await db.select().from(notes).where(eq(notes.text, "x")), [{ text: "x" }]);
    await harness.expectProduced("orders", { payload: 1, createdAt: new Date(0) });
    await rejectsWith(() => harness.pglite.dumpDataDir(), "INVALID_ARGUMENT", /reuse its PGlite/);
  });

  it("passes a call's signal on to a database that it was given", async () => {
    const database = await backends.at(-1)!.open();
    const seen: unknown[] = [];
    const watched: typeof database = {
      ...database,
      query: (text, params, options) => (seen.push(options?.signal), database.query(text, params, options)),
      transaction: (fn, options) => (seen.push(options?.signal), database.transaction(fn, options)),
    };
    await using harness = await createHarness({ database: watched });
    const { signal } = new AbortController();
    seen.length = 0;
    await harness.database.query("SELECT 1", [], { signal });
    await harness.database.transaction(() => Promise.resolve(), { signal });
    assert.deepEqual(seen, [signal, signal]);
  });

  it("refuses bad options, and names them", async () => {
    await rejectsWith(createHarness({ setUp: "" }), "INVALID_ARGUMENT", /"setUp"/);
    await rejectsWith(createHarness({ now: "soon" }), "INVALID_ARGUMENT", /now/);
    await rejectsWith(createHarness({ setup: [] }), "INVALID_ARGUMENT", /setup/);
    await rejectsWith(createHarness({ database: {} }), "INVALID_ARGUMENT", /adapter/);
    await rejectsWith(createHarness({ client: { schema: "x" } }), "INVALID_ARGUMENT", /schema/);
    await rejectsWith(createHarness({ client: { notfy: false } }), "INVALID_ARGUMENT", /"notfy"/);
  });

  it("warns of a query that waits for its own transaction, and lets later tests run", async () => {
    const { warn } = console;
    const hung = await createHarness();
    const warning = new Promise<string>((resolve) => console.warn = resolve);
    const stuck = hung.database.transaction(() => hung.database.query("SELECT 1"));
    await using next = await createHarness();
    assert.match(await warning.finally(() => console.warn = warn), /must go through its tx/);
    assert.deepEqual(await next.client.topics.list(), []);
    await Promise.all([hung.close(), assert.rejects(stuck, /closed/)]);
  });
});
