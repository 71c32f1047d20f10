// The stored format of every release keeps working. docs/architecture.md says how to change it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, it } from "node:test";
import { createClient, type Database, type Topic } from "pgtopic";
import { RELEASE } from "../../src/postgres/install/release.ts";
import { assertSameObjects, readShape } from "../postgres/install/catalog.ts";
import { MIGRATIONS } from "../postgres/install/releases.ts";
import { backends, uniqueSchema } from "../support/databases.ts";
import { runOnce } from "../support/upkeep.ts";
import { carryOn } from "./format/carry-on.ts";
import { filesOf, frozenVersions } from "./format/frozen.ts";
import { restore } from "./format/restore.ts";
import { applySteps, describeSteps } from "./format/steps.ts";
import { SETTINGS } from "./format/story.ts";

const frozenSteps = (version: string) => readFileSync(filesOf(version).steps, "utf8").trim().split("\n");

it("this version is the package's, and its format is frozen unless it is a prerelease", () => {
  assert.equal(RELEASE.version, JSON.parse(readFileSync("package.json", "utf8")).version);
  if (RELEASE.version.includes("-")) return;
  const advice = "Give this release a version of its own, and run `npm run freeze:format`.";
  assert.ok(frozenVersions().includes(RELEASE.version), advice);
  const frozen = frozenSteps(RELEASE.version);
  const added = describeSteps(RELEASE).filter((step) => !frozen.includes(step));
  assert.ok(added.length === 0, `${RELEASE.version} was frozen without:\n${added.join("\n")}\n${advice}`);
});

for (const version of frozenVersions()) {
  describe(`the format of ${version}`, () => {
    it("still has its migration steps, unchanged", () => {
      const steps = describeSteps(RELEASE);
      const changed = frozenSteps(version).filter((step) => !steps.includes(step));
      assert.ok(
        changed.length === 0,
        `These steps of ${version} have changed:\n${changed.join("\n")}\nDatabases that have applied them will never ` +
          "see the change. Undo it, and make it in a new step.",
      );
    });

    for (const backend of backends) {
      it(`has the tables that those steps make, on ${backend.name}`, async () => {
        const [database, dumped, stepped] = [await backend.open(), await restore(backend, version), uniqueSchema()];
        const count = (scope: string) => frozenSteps(version).filter((step) => step.startsWith(scope)).length;
        const systemSteps = RELEASE.systemSteps.slice(0, count("system"));
        const topicSteps = RELEASE.topicSteps.slice(0, count("topic"));
        await applySteps(database, stepped, { ...RELEASE, systemSteps, topicSteps }, await topicsOf(database, dumped));
        assertSameObjects(await tablesOf(database, stepped), await tablesOf(database, dumped));
      });

      it(`keeps an operator's alter through the first restart, on ${backend.name}`, async () => {
        const [database, schema] = [await backend.open(), await restore(backend, version)];
        // As that release's `alter` does.
        await database.query(`
          WITH t AS (UPDATE ${schema}.topic SET retention_ms = NULL WHERE name = 'orders' RETURNING *)
          INSERT INTO ${schema}.topic_log (topic_id, change, declared_by, declared_at,
            name, partition_size, compacted, retention_ms, drop_unsettled, idempotency_key_ttl_ms, delivery_log)
          SELECT id, 'alter', 'operator', now(),
            name, partition_size, compacted, retention_ms, drop_unsettled, idempotency_key_ttl_ms, delivery_log FROM t`);
        const client = createClient(database, { schema });
        await client.migrate();
        assert.equal((await client.topics.register("orders", SETTINGS.orders)).retention, null);
        assert.deepEqual((await client.topics.history("orders")).at(-1)!.declared, { retention: 7 * 86_400_000 });
        await assert.rejects(client.topics.register("purchases"), { code: "TOPIC_NAME_TAKEN" });
      });

      for (const [way, migrate] of Object.entries(MIGRATIONS)) {
        it(`becomes a new schema's equal by ${way}, on ${backend.name}`, async () => {
          const [database, schema, fresh] = [await backend.open(), await restore(backend, version), uniqueSchema()];
          const client = createClient(database, { schema: fresh });
          await client.migrate();
          for (const { name, partitionSize, compacted, indexKeys } of await topicsOf(database, schema)) {
            await client.topics.register(name, { partitionSize, compacted, indexKeys });
          }

          // Beside a trigger, which another test may have in this database, a script keeps a few functions for one run.
          await migrate(database, schema);
          await migrate(database, schema);
          await runOnce({ client: createClient(database, { schema }) });
          // In 0.1.0, PUBLIC may call two functions. A migration keeps that, and grants the new functions alike.
          const shapeOf = async (name: string) =>
            (await readShape(database, name)).map(({ sql, ...object }) => ({
              ...object,
              sql: version === "0.1.0" ? sql.replace(/\n(GRANT|REVOKE) .* PUBLIC;/g, "") : sql,
            }));
          assertSameObjects(await shapeOf(schema), await shapeOf(fresh));
        });

        it(`lets the work go on after ${way}, on ${backend.name}`, async () => {
          const [database, schema] = [await backend.open(), await restore(backend, version)];
          await migrate(database, schema);
          await carryOn(database, schema, version);
        });
      }
    }
  });
}

async function topicsOf(database: Database, schema: string) {
  const { rows } = await database.query<Pick<Topic, "id" | "name" | "partitionSize" | "compacted" | "indexKeys">>(
    `SELECT id::integer, name, partition_size::integer AS "partitionSize", compacted,
      to_jsonb(t) @> '{"index_keys": true}' AS "indexKeys" FROM ${schema}.topic t ORDER BY id`,
  );
  return rows;
}

/** Without their triggers, which went with their release's functions, and the indexes that functions make. */
async function tablesOf(database: Database, schema: string) {
  return (await readShape(database, schema)).filter(({ kind }) => kind === "table")
    .map((table) => ({
      ...table,
      sql: table.sql.replace(/\nCREATE (TRIGGER|INDEX message_log_\d+_(p_\w+|key_id)_idx) .*/g, ""),
    }));
}
