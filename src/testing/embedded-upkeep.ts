/** Keeps a PGlite of the test's own from slowing down, as harnesses create and drop their schemas in it. */
import type { Queryable } from "../model/database.ts";

const CATALOGS = ["attribute", "class", "constraint", "depend", "index", "proc", "trigger", "type"];

/** PGlite has no autovacuum, and removes a dropped table's files only at a checkpoint. */
export async function vacuumCatalogs(db: Queryable): Promise<void> {
  for (const sql of [`VACUUM ${CATALOGS.map((name) => `pg_catalog.pg_${name}`).join(", ")}`, "CHECKPOINT"]) {
    // The role may lack the right, and only speed depends on it.
    await db.query(sql).catch(() => {});
  }
}

/**
 * Postgres never frees the cached plans of a dropped PL/pgSQL function, and walks all cached plans on each catalog
 * change. It does free them when it calls a function that has been replaced, so this replaces and calls each one.
 */
export function releasePlansSql(schema: string): string {
  return `DO $release$
  DECLARE
    v_function record;
  BEGIN
    SET LOCAL check_function_bodies = off;
    FOR v_function IN
      SELECT p.oid, format('%I.%I', '${schema}', proname) AS name, (
        SELECT string_agg('NULL::' || type::regtype::text, ', ') FROM unnest(proargtypes) type) AS nulls
      FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang
      WHERE pronamespace = to_regnamespace('${schema}') AND lanname = 'plpgsql' AND prokind = 'f'
    LOOP
      BEGIN
        EXECUTE format('CREATE OR REPLACE FUNCTION %s(%s) RETURNS %s LANGUAGE plpgsql AS ''BEGIN END''',
          v_function.name, pg_get_function_arguments(v_function.oid), pg_get_function_result(v_function.oid));
        EXECUTE format('SELECT %s(%s)', v_function.name, v_function.nulls);
      -- One that should return a value fails, after it was compiled.
      EXCEPTION WHEN OTHERS THEN NULL;
      END;
    END LOOP;
  END $release$`;
}
