// Usage: npm run update:schema. Writes docs/schema, which tests/postgres/install/rendered.test.ts checks.
import { writeFileSync } from "node:fs";
import { PGlite } from "@electric-sql/pglite";
import { pgliteAdapter } from "pgtopic/pglite";
import { renderSchema } from "./render.ts";

const pglite = await PGlite.create();
for (const [path, text] of await renderSchema(pgliteAdapter(pglite))) {
  writeFileSync(path, text);
  console.log(`Wrote ${path}`);
}
await pglite.close();
