-- Who owns and may use what pgtopic creates does not depend on who creates it, or on their default privileges.

-- Gives functions or tables this owner, and just these grants.
CREATE FUNCTION pgtopic.set_access(p_kind text, p_objects oid[], p_owner oid, p_grants aclitem[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $fn$
DECLARE
  v_statement text;
BEGIN
  FOR v_statement IN
    WITH object AS (
      SELECT oid::regprocedure::text AS name, proowner AS owner, coalesce(proacl, acldefault('f', proowner)) AS acl
      FROM pg_proc WHERE p_kind = 'FUNCTION' AND oid = ANY (p_objects)
      UNION ALL
      SELECT oid::regclass::text, relowner, relacl FROM pg_class WHERE p_kind = 'TABLE' AND oid = ANY (p_objects)),
    change (place, template, name, role) AS (
      SELECT 1, 'REVOKE ALL ON %s %s FROM %s', name, grantee FROM object, aclexplode(acl) WHERE grantee <> owner
      UNION
      SELECT 2, 'ALTER %s %s OWNER TO %s', name, p_owner FROM object WHERE owner <> p_owner
      UNION
      SELECT 3, 'GRANT ' || privilege_type || ' ON %s %s TO %s' || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END,
        name, grantee
      FROM object, aclexplode(nullif(p_grants, '{}')) WHERE grantee <> p_owner)
    SELECT format(template, p_kind, string_agg(name, ', '), CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END)
    FROM change GROUP BY place, template, role, CASE place WHEN 2 THEN name END ORDER BY place
  LOOP
    EXECUTE v_statement;
  END LOOP;
END $fn$;

-- Gives new tables the owner and the grants of an older one.
CREATE FUNCTION pgtopic.set_access_like(p_tables regclass[], p_model regclass) RETURNS void LANGUAGE sql AS $fn$
  SELECT pgtopic.set_access('TABLE', p_tables::oid[], relowner, relacl) FROM pg_catalog.pg_class WHERE oid = p_model
$fn$;
