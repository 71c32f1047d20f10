import { createClient } from "../client.ts";
import type { Database } from "../model/database.ts";
import { systemNames } from "../postgres/names.ts";

export function clockTable(schemaName: string): string {
  return `${systemNames(schemaName).schema}.harness_clock`;
}

/** The only change to production's SQL: the time is read from a table. */
export function clockSql(schemaName: string): string {
  const table = clockTable(schemaName);
  return `DO $clock$ BEGIN
    CREATE TABLE ${table} AS SELECT timestamptz 'epoch' AS at, NULL::text AS id;
    -- A published table without a replica identity refuses UPDATE.
    ALTER TABLE ${table} REPLICA IDENTITY FULL;
    GRANT SELECT ON ${table} TO PUBLIC;
    CREATE OR REPLACE FUNCTION ${systemNames(schemaName).schema}.now() RETURNS timestamptz LANGUAGE sql VOLATILE
      AS 'SELECT at FROM ${table}';
    CREATE OR REPLACE FUNCTION ${systemNames(schemaName).schema}.test_clock() RETURNS text LANGUAGE sql STABLE
      AS 'SELECT id FROM ${table}';
  END $clock$`;
}

/** Migrates a new schema, and stops its clock. */
export async function prepareSchema(database: Database, schema: string): Promise<void> {
  await createClient(database, { schema, identity: "harness" }).migrate();
  await database.query(clockSql(schema));
}
