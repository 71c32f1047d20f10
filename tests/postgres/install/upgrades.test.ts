import assert from "node:assert/strict";
import { it } from "node:test";
import { createClient } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { RELEASE } from "../../../src/postgres/install/release.ts";
import { findPostgres, startPostgres } from "../../../tools/postgres.mjs";
import { openPostgres } from "../../support/databases.ts";
import { type Fixture, onEach, rejectsWith, V1 } from "../../support/fixture.ts";
import { HOUR, ids, runOnce } from "../../support/upkeep.ts";
import { clientOfRelease, withStep } from "./releases.ts";

/** A client of a later release, which has one more step in one scope. */
function later({ database, schema }: Fixture, scope: "system" | "topic", minLibrary: string, column = "extra integer") {
  const sql = `ALTER TABLE pgtopic.${scope === "system" ? "worker" : "message_log_$topic"} ADD ${column};`;
  const release = { ...withStep(scope, sql, minLibrary), version: "10.0.0" };
  return clientOfRelease(release, database, { schema, identity: "later" });
}

onEach("the version gate", (test) => {
  for (const scope of ["system", "topic"] as const) {
    test(`after an additive ${scope} step, the older library runs beside the newer`, async (f) => {
      await f.client.topics.register("t", { retention: "1h", partitionSize: 2 });
      const newer = later(f, scope, RELEASE.version);
      await rejectsWith(newer.producer("t", V1).produce(0), "NOT_MIGRATED", /migrate/);
      await newer.migrate();

      const older = f.newClient();
      await older.migrate();
      for (const client of [older, newer, older]) await client.producer("t", V1).produce(1);
      assert.equal((await older.consumer("t", V1, { group: "g" }).drain(() => {})).handled, 3);
      await f.advance(HOUR);
      await runOnce({ client: older });
      assert.deepEqual(await ids(f), []);
    });

    test(`after a breaking ${scope} step, the older library is refused and its upkeep removes nothing`, async (f) => {
      await f.client.topics.register("t", { retention: "1h" });
      await f.client.producer("t", V1).produce(1);
      const newer = later(f, scope, "9.2.0");
      await newer.migrate();
      await f.advance(HOUR);

      const older = f.newClient();
      const calls = [
        older.migrate,
        () => older.producer("t", V1).produce(1),
        () => older.consumer("t", V1, { group: "g" }).consume(() => {}),
        ...scope === "system" ? [older.upkeep.runOnce, older.upkeep.run, older.schedules.list] : [],
      ];
      for (const call of calls) await rejectsWith(call, "LIBRARY_TOO_OLD", /needs pgtopic 9\.2\.0 or later/);
      if (scope === "topic") {
        const { ran } = await older.upkeep.runOnce();
        assert.match(ran.find(({ kind }) => kind === "retention")!.error!, /9\.2\.0/);
      }
      assert.deepEqual(await ids(f), [1]);
      await runOnce({ client: newer });
      assert.deepEqual(await ids(f), []);
    });

    test(`a ${scope} step that fails is recorded, locks nobody out, and can be run again`, async (f) => {
      await f.client.topics.register("t");
      const newer = later(f, scope, "9.2.0", `extra ${f.schema}.missing`);
      const recorded = () => f.rows("SELECT error, run_by AS by FROM $.migration_log WHERE name = 'extra'");
      await rejectsWith(newer.migrate(), "MIGRATION_FAILED", /migration of .* failed.*missing/);
      assert.match((await recorded())[0].error, /missing/);
      await f.newClient().producer("t", V1).produce(1);

      await f.run("CREATE DOMAIN $.missing AS integer");
      await newer.migrate();
      assert.deepEqual(await recorded(), [{ error: null, by: "later" }]);
      assert.equal((await newer.topics.read("t")).length, 1);
    });
  }
});

it("migrate refuses a database that is not UTF8", { skip: !findPostgres() && "needs Postgres" }, async () => {
  const server = await startPostgres({ durable: false });
  try {
    for (const encoding of ["LATIN1", "SQL_ASCII"]) {
      await openPostgres({}, server.url).unsafe(
        `CREATE DATABASE "${encoding}" ENCODING ${encoding} TEMPLATE template0`,
      );
      const sql = openPostgres({}, new URL(encoding, server.url).href);
      await rejectsWith(createClient(postgresAdapter(sql)).migrate(), "MIGRATION_FAILED", new RegExp(`is ${encoding}`));
      assert.equal((await sql`SELECT FROM pg_namespace WHERE nspname = 'pgtopic'`).length, 0);
    }
  } finally {
    await server.destroy();
  }
});
