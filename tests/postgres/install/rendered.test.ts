import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { it } from "node:test";
import { pgliteAdapter } from "pgtopic/pglite";
import { openPglite } from "../../support/databases.ts";
import { renderSchema } from "./rendered/render.ts";

it("docs/schema shows the schema that the steps make", async () => {
  for (const [path, text] of await renderSchema(pgliteAdapter(await openPglite()))) {
    assert.ok(readFileSync(path, "utf8") === text, `${path} is out of date. Run \`npm run update:schema\`.`);
  }
});
