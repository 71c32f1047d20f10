/** Finds the roles to which default privileges open pgtopic's tables, as Supabase's do in `public`. */
import type { Context } from "../context.ts";
import type { SystemNames } from "../names.ts";
import { withRetry } from "../retry.ts";
import { select } from "../sql.ts";

export const EXPOSED = "Default privileges give other roles access to pgtopic's tables";
export const EXPOSED_HINT = "Give pgtopic a schema of its own, or revoke those privileges. If a role should have " +
  "access, run the grants under Roles in docs/operations.md.";

/**
 * An array of the roles that hold such privileges, less those that have just the documented grants. A role that may only
 * read, or that was also granted the functions, may be meant to: it is listed only if the SQL condition `changed` holds.
 */
export function exposedRolesSql(n: SystemNames, changed: string): string {
  return `ARRAY(
    SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_catalog.pg_class t JOIN pg_catalog.pg_default_acl ON defaclrole = relowner,
      aclexplode(defaclacl) given,
      LATERAL (SELECT given.grantee <> 0 AND EXISTS (
        SELECT FROM pg_catalog.pg_proc, aclexplode(proacl) held
        WHERE pronamespace = relnamespace AND proname = 'probe' AND held.grantee = given.grantee) AS admitted) role
    WHERE relnamespace = '${n.schema}'::regnamespace AND relname = 'topic' AND grantee <> relowner
      AND defaclobjtype = 'r' AND defaclnamespace IN (0, relnamespace)
      AND CASE WHEN admitted THEN ${changed} AND privilege_type = 'TRUNCATE' ELSE ${changed} OR privilege_type <> 'SELECT' END
    GROUP BY 1 ORDER BY 1)`;
}

/** `changed` says that this call has created or upgraded the schema. */
export async function warnIfExposed(context: Context, changed: boolean): Promise<void> {
  const sql = `SELECT ${exposedRolesSql(context.names, String(changed))} AS roles`;
  const { roles } = (await withRetry(context, (db) => select<{ roles: string[] }>(db, sql)))[0]!;
  if (roles.length > 0) context.log("warn", EXPOSED, { schema: context.schema, roles, hint: EXPOSED_HINT });
}
