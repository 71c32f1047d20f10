// The stored format of every release keeps working. docs/architecture.md says how to change it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, it } from "node:test";
import { createClient, type Database } from "pgtopic";
import { pgliteAdapter } from "pgtopic/pglite";
import { postgresAdapter } from "pgtopic/postgres";
import { RELEASE } from "../../src/postgres/install/release.ts";
import { openPglite, openPostgres, skipWithoutServer, uniqueSchema } from "../support/databases.ts";
import { carryOn } from "./format/carry-on.ts";
import { DUMPED_SCHEMA, filesOf, frozenVersions } from "./format/frozen.ts";
import { describeSteps } from "./format/steps.ts";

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
    const dumpFor = (schema: string) => readFileSync(filesOf(version).dump, "utf8").replaceAll(DUMPED_SCHEMA, schema);

    it("still has its migration steps, unchanged", () => {
      const steps = describeSteps(RELEASE);
      const changed = frozenSteps(version).filter((step) => !steps.includes(step));
      assert.ok(
        changed.length === 0,
        `These steps of ${version} have changed:\n${changed.join("\n")}\nDatabases that have applied them will never ` +
          "see the change. Undo it, and make it in a new step.",
      );
    });

    it("is restored on PGlite, and the work goes on", async () => {
      const pglite = await openPglite();
      await pglite.exec(`${dumpFor(DUMPED_SCHEMA)}; RESET ALL`);
      await upgradeAndCarryOn(pgliteAdapter(pglite), DUMPED_SCHEMA, version);
    });

    it("is restored on Postgres, and the work goes on", { skip: skipWithoutServer }, async () => {
      const schema = uniqueSchema();
      const restorer = openPostgres({ max: 1 });
      await restorer.unsafe(dumpFor(schema)).simple();
      await restorer.end();
      await upgradeAndCarryOn(postgresAdapter(openPostgres()), schema, version);
    });
  });
}

async function upgradeAndCarryOn(database: Database, schema: string, version: string) {
  await createClient(database, { schema }).migrate();
  await carryOn(database, schema, version);
}
