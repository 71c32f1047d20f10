/**
 * Who owns and may use what the step creates. It does not depend on who runs the step, or on their default privileges.
 *
 * A role was granted access on purpose if it holds EXECUTE on probe_r1 by name. A new schema starts with only the
 * roles whose default privileges name that very schema, unless it is public, where hosts set them.
 */

const ROLE = `CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END`;

/** Runs the rows of `change (place, template, object, role)`, which `queries` defines, in order of place. */
function applyChanges(queries: string): string {
  return `
    DECLARE
      v_statement text;
    BEGIN
      FOR v_statement IN
        WITH ${queries}
        SELECT string_agg(format(template, object, ${ROLE}), ';')
        FROM change GROUP BY place ORDER BY place
      LOOP
        EXECUTE v_statement;
      END LOOP;
    END;`;
}

/** The objects in the schema that the same subtransaction created as `sibling`. The schema may hold a user's own. */
function createdWith(schema: string, catalog: string, sibling: string): string {
  return `created AS MATERIALIZED (
          SELECT classid, objid FROM pg_catalog.pg_depend
          WHERE refclassid = 'pg_catalog.pg_namespace'::regclass AND refobjid = '${schema}'::regnamespace AND xmin = (
            SELECT xmin FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.${catalog}'::regclass AND objid = ${sibling}
              AND refclassid = 'pg_catalog.pg_namespace'::regclass))`;
}

/** Gives the tables, sequences and types among `created` the owner of the table `model`, and the tables its grants. */
function likeTable(created: string, model: string): string {
  return applyChanges(`${created},
        model AS (SELECT relowner AS owner, relacl AS acl FROM pg_catalog.pg_class WHERE oid = '${model}'::regclass),
        new AS (
          SELECT c.oid::regclass::text AS name, relkind = 'S' AS is_sequence, relowner, relacl, model.*
          FROM created JOIN pg_catalog.pg_class c ON classid = c.tableoid AND objid = c.oid, model
          WHERE relowner <> owner OR (relkind <> 'S' AND relacl IS DISTINCT FROM acl)),
        change (place, template, object, role) AS (
          SELECT 1, 'REVOKE ALL ON %s FROM %s', name, grantee FROM new, aclexplode(relacl) WHERE grantee <> relowner
          UNION
          SELECT 2 + is_sequence::integer, 'ALTER TABLE %s OWNER TO %s', name, owner FROM new WHERE relowner <> owner
          UNION
          SELECT 2, 'ALTER TYPE %s OWNER TO %s', t.oid::regtype::text, owner
          FROM created JOIN pg_catalog.pg_type t ON classid = t.tableoid AND objid = t.oid, model WHERE typowner <> owner
          UNION
          SELECT 4, 'GRANT ' || privilege_type || ' ON %s TO %s' || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END,
            name, grantee
          FROM new, aclexplode(acl) WHERE grantee <> owner AND NOT is_sequence)`);
}

export function systemPrivileges({ schema }: Record<"schema", string>): string {
  const created = createdWith(schema, "pg_type", `'${schema}.batch_r2'::regtype`);
  return `
    -- New shared tables and types are owned and granted as the topic table is.${likeTable(created, `${schema}.topic`)}

    -- In a new schema, only the owner and the roles that were chosen for it may call a function. In an upgraded one, a
    -- new function is granted as probe_r1 is, unless it or an overload runs with its owner's rights.${
    applyChanges(`${created},
        fn AS (
          SELECT oid, oid::regprocedure::text AS signature, proname, prosecdef, proowner AS owner,
            coalesce(proacl, acldefault('f', proowner)) AS acl
          FROM pg_catalog.pg_proc WHERE pronamespace = '${schema}'::regnamespace),
        upgrade AS (SELECT FROM ${schema}.migration_log WHERE topic_id IS NULL AND error IS NULL),
        chosen AS (
          SELECT grantee FROM pg_catalog.pg_default_acl JOIN pg_catalog.pg_namespace s ON s.oid = defaclnamespace,
            aclexplode(defaclacl)
          WHERE s.oid = '${schema}'::regnamespace AND nspname <> 'public' AND defaclobjtype = 'f'
            AND NOT EXISTS (TABLE upgrade)),
        baseline AS (SELECT * FROM fn WHERE oid IN ('${schema}.now()'::regprocedure, '${schema}.probe_r1(text[])'::regprocedure)),
        new AS (
          SELECT * FROM fn WHERE CASE WHEN oid IN (SELECT oid FROM baseline) THEN NOT EXISTS (TABLE upgrade)
            ELSE oid IN (SELECT objid FROM created WHERE classid = 'pg_catalog.pg_proc'::regclass) END),
        change (place, template, object, role) AS (
          SELECT 1, 'REVOKE ALL ON FUNCTION %s FROM %s', signature, grantee
          FROM new, aclexplode(acl) WHERE grantee <> owner AND grantee NOT IN (TABLE chosen)
          UNION
          SELECT 2, 'GRANT EXECUTE ON FUNCTION %s TO %s', new.signature, grantee
          FROM new, baseline, aclexplode(baseline.acl)
          WHERE baseline.proname = 'probe_r1' AND grantee <> baseline.owner AND EXISTS (TABLE upgrade)
            AND new.proname NOT IN (SELECT proname FROM fn WHERE prosecdef)
          UNION
          SELECT 3, 'ALTER FUNCTION %s OWNER TO %s', signature, relowner
          FROM new, pg_catalog.pg_class c WHERE c.oid = '${schema}.topic'::regclass AND owner <> relowner)`)
  }`;
}

export function functionPrivileges({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- produce, claim and settle take their owner and grants from their first revision. The other functions run with
    -- their caller's rights, and are granted to whoever may call one of the three.
    --
    -- What default privileges gave to a role that was not granted access on purpose is revoked. A topic that is
    -- already in use in a schema from 0.1.0, where PUBLIC may call probe_r1, keeps its grants.${
    applyChanges(`fn AS MATERIALIZED (
          SELECT oid::regprocedure AS signature, split_part(proname, '_', 1) AS name, split_part(proname, '_', 2) AS revision,
            proowner AS owner, coalesce(proacl, acldefault('f', proowner)) AS acl
          FROM pg_catalog.pg_proc WHERE pronamespace = '${schema}'::regnamespace AND split_part(proname, '_', 3) = '${topic}'),
        new AS (SELECT * FROM fn WHERE revision = 'r2'),
        old AS (SELECT * FROM fn WHERE revision = 'r1' AND name IN ('produce', 'claim', 'settle')),
        admitted AS (
          SELECT grantee FROM pg_catalog.pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner)))
          WHERE oid = '${schema}.probe_r1(text[])'::regprocedure),
        accidental AS (
          SELECT grantee FROM pg_catalog.pg_default_acl, aclexplode(defaclacl)
          WHERE defaclobjtype = 'f' AND defaclnamespace IN (0, '${schema}'::regnamespace)
            AND defaclrole IN (SELECT owner FROM old) AND grantee NOT IN (TABLE admitted)
            AND NOT (0 IN (TABLE admitted) AND EXISTS (SELECT FROM ${schema}.migration_log WHERE topic_id = ${topic}))),
        change (place, template, object, role) AS (
          SELECT 1, 'REVOKE ALL ON FUNCTION %s FROM %s', signature, grantee
          FROM fn, aclexplode(acl)
          WHERE grantee <> owner AND (revision = 'r2' OR (revision = 'r1' AND grantee IN (TABLE accidental)))
          UNION
          SELECT 2, 'GRANT EXECUTE ON FUNCTION %s TO %s' || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END,
            new.signature, grantee
          FROM new, old, aclexplode(old.acl)
          WHERE grantee <> old.owner AND grantee NOT IN (TABLE accidental)
            AND (new.name = old.name OR new.name NOT IN (SELECT name FROM old))
          UNION
          SELECT 3, 'ALTER FUNCTION %s OWNER TO %s', new.signature, old.owner
          FROM new, old WHERE old.name = 'produce' AND new.owner <> old.owner)`)
  }`;
}

/** It follows the statements that create tables. */
export function tablePrivileges({ schema, topic }: Record<"schema" | "topic", string>): string {
  const created = createdWith(schema, "pg_proc", `'${schema}.produce_r2_${topic}'::regproc`);
  return `
    -- New tables are owned and granted as the delivery table is.${likeTable(created, `${schema}.delivery_${topic}`)}`;
}
