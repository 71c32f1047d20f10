import assert from "node:assert/strict";
import { migrateSql, registerTopicSql } from "pgtopic";
import { uniqueSchema } from "../../support/databases.ts";
import { fill, onEach, rejectsWith, V1 } from "../../support/fixture.ts";

onEach("a schema that cannot be used", (test) => {
  test("because a name is taken says so", async ({ database, newClient }) => {
    for (const table of ["migration_log", "worker"]) {
      const schema = uniqueSchema();
      await database.query(`CREATE SCHEMA ${schema} CREATE TABLE ${table} (id integer)`);
      const client = newClient({ schema });
      await rejectsWith(client.migrate(), "MIGRATION_FAILED", new RegExp(`${table}.*a schema of its own`));
      await rejectsWith(client.producer("t", V1).produce(1), "NOT_MIGRATED");
      await assert.rejects(database.query(migrateSql({ schema })), new RegExp(`${table}.*(not pgtopic's|exists)`));
    }
  });

  test("because its tables were emptied says so", async (fixture) => {
    const { client, database, schema, run } = fixture;
    await fill(fixture, 1);
    await run("TRUNCATE $.topic RESTART IDENTITY CASCADE");
    await rejectsWith(client.migrate(), "MIGRATION_FAILED", /emptied.*DROP SCHEMA/);
    await rejectsWith(client.topics.register("t"), "NOT_MIGRATED", /emptied/);
    for (const script of [migrateSql({ schema }), registerTopicSql("t", {}, { schema })]) {
      await assert.rejects(database.query(script), /emptied/);
    }
  });

  test("because a topic's row was deleted says so", async (fixture) => {
    await fill(fixture, 0);
    await fixture.run("DELETE FROM $.topic");
    await fixture.run("ALTER TABLE $.topic ALTER id RESTART");
    await rejectsWith(fixture.client.topics.register("t"), "MIGRATION_FAILED", /already exists.*rows were deleted/);
  });
});
