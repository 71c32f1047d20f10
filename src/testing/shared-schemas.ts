/** The schemas of a given database that are no harness's own, and so are shared by all tests. */
import type { Queryable } from "../model/database.ts";
import { invalidArgument } from "../model/errors.ts";
import { driverCode } from "../postgres/database-errors.ts";
import { select } from "../postgres/sql.ts";
import { quote } from "../util/text.ts";

export const OWN_PREFIX = "pgtopic_test_";
const IS_SHARED = `n.nspname !~ '^(pg_|${OWN_PREFIX}|information_schema$)'`;
const USE_OWN_PGLITE = "Leave database out, and pass extensions to createHarness: each test then has its own public " +
  "schema, and migrations run unchanged on harness.pglite.";

export interface ExtensionSchema {
  /** As an identifier. */
  name: string;
  extensions: string;
  /** It holds nothing but extensions, so a test that has it on its `search_path` can reach no one's data. */
  safe: boolean;
}

export function extensionSchemas(db: Queryable): Promise<ExtensionSchema[]> {
  return select(
    db,
    `SELECT quote_ident(n.nspname) AS name, string_agg(e.extname, ', ') AS extensions, NOT EXISTS (
       SELECT FROM pg_catalog.pg_depend held
       WHERE refclassid = 'pg_catalog.pg_namespace'::regclass AND refobjid = n.oid AND deptype = 'n'
         AND classid <> 'pg_catalog.pg_extension'::regclass AND NOT EXISTS (
           SELECT FROM pg_catalog.pg_depend WHERE (classid, objid, deptype) = (held.classid, held.objid, 'e'))) AS safe
     FROM pg_catalog.pg_extension e JOIN pg_catalog.pg_namespace n ON n.oid = e.extnamespace
     WHERE ${IS_SHARED} GROUP BY n.oid, n.nspname`,
  );
}

/** A type, operator class or function may be missing because its extension is not on the `search_path`. */
export function explainHiddenExtension(error: unknown, schemas: ExtensionSchema[]): unknown {
  const hidden = schemas.find(({ safe }) => !safe);
  if (!hidden || !/^(42704|42883)$/.test(driverCode(error) ?? "")) return error;
  const explained = invalidArgument(
    `The harness's setup failed: ${Object(error).message}. If that belongs to an extension (${hidden.extensions}): ` +
      `schema ${hidden.name} also holds other objects, so it is not on the harness's search_path`,
    `Write ${hidden.name}. before the name, or move the extensions to a schema of their own. Or: ${USE_OWN_PGLITE}`,
  );
  return Object.assign(explained, { cause: error });
}

/** By harness, the transaction ids in which its test ran, as ranges. An embedded database has one session. */
const SPANS = "pgtopic.test_spans";
const SPANS_SQL = `coalesce(nullif(current_setting('${SPANS}', true), ''), '{}')::jsonb`;

/**
 * For an embedded database, where nothing but tests can write. It refuses a harness whose test would see rows that
 * another test wrote to a shared table. What a closed harness's `setup` wrote, such as a migration journal, may stay.
 */
export async function refuseSharedRows(
  db: Queryable,
  schema: string,
): Promise<{ setUp(): Promise<void>; closed(): Promise<void> }> {
  const [shared] = await select<{ name: string }>(
    db,
    `SELECT c.oid::regclass::text AS name
     FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace,
       (SELECT range_agg(value::int8range) AS xids FROM jsonb_each_text(${SPANS_SQL})) tests
     WHERE CASE WHEN c.relkind = 'r' AND ${IS_SHARED} AND xids IS NOT NULL AND has_table_privilege(c.oid, 'SELECT') THEN
       query_to_xml(format('SELECT 1 AS found FROM %s WHERE xmin::text::bigint <@ %L::int8multirange LIMIT 1',
         c.oid::regclass, xids), false, true, '')::text <> '' END
     LIMIT 1`,
  );
  if (shared) {
    throw invalidArgument(
      `This PGlite cannot isolate tests: table ${quote(shared.name)} is outside the harness's schemas, and has rows ` +
        "from another test",
      USE_OWN_PGLITE,
    );
  }

  const nextXid = async (): Promise<string> =>
    (await select<{ xid: string }>(db, "SELECT pg_catalog.pg_current_xact_id()::text AS xid"))[0]!.xid;
  async function record(span: string): Promise<void> {
    await select(db, `SELECT set_config('${SPANS}', (${SPANS_SQL} || jsonb_build_object($1, $2))::text, false)`, [
      schema,
      span,
    ]);
  }
  let from = await nextXid();
  await record(`[${from},)`);
  return {
    setUp: async () => void (from = await nextXid()),
    closed: async () => await record(`[${from},${await nextXid()})`),
  };
}
