-- Installs the functions, shared and of each topic that is up to date, in the caller's transaction. The caller declares
-- p_version, p_digest, p_types, p_shared and p_topic_names, and has found that they differ from what is installed.
DECLARE
  v_system record;
  v_owner CONSTANT regrole := (SELECT relowner FROM pg_catalog.pg_class WHERE oid = 'pgtopic.topic'::regclass);
  v_old oid[];
  v_all oid[];
  v_callers aclitem[];
  v_producers aclitem[];
  v_type text;
BEGIN
  -- This waits for topics that are being created, and has the next ones wait.
  SELECT * INTO v_system FROM pgtopic.system FOR UPDATE;

  -- New functions are granted as probe is, and a new produce as the last one was. The first of each goes only to the
  -- roles whose default privileges name this very schema, unless it is public, where hosts set them.
  v_old := ARRAY(SELECT to_regprocedure(signature) FROM unnest(v_system.shared_functions) signature);
  v_callers := ARRAY(
    SELECT unnest(defaclacl) FROM pg_catalog.pg_default_acl
    WHERE defaclnamespace = '"$schema"'::regnamespace AND '$schema' <> 'public' AND defaclobjtype = 'f');
  SELECT coalesce(array_agg(item) FILTER (WHERE proname = 'probe'), v_callers),
    coalesce(array_agg(item) FILTER (WHERE proname = 'produce'), v_callers)
  INTO v_callers, v_producers
  FROM pg_catalog.pg_proc, unnest(coalesce(proacl, acldefault('f', proowner))) item WHERE oid = ANY (v_old);

  -- A call that is under way with one of the old types fails, and is rolled back.
  IF v_system.types_digest IS DISTINCT FROM sha256(convert_to(p_types, 'UTF8')) THEN
    FOREACH v_type IN ARRAY v_system.shared_types LOOP EXECUTE format('DROP TYPE IF EXISTS %s CASCADE', v_type); END LOOP;
    EXECUTE p_types;
    v_system.shared_types := ARRAY(SELECT match[1] FROM regexp_matches(p_types, 'CREATE TYPE (\S+)', 'g') match);
    FOREACH v_type IN ARRAY v_system.shared_types LOOP EXECUTE format('ALTER TYPE %s OWNER TO %s', v_type, v_owner); END LOOP;
  END IF;

  v_old := array_remove(v_old, NULL);
  EXECUTE replace(p_shared[1], 'CREATE FUNCTION', 'CREATE OR REPLACE FUNCTION');
  v_all := pgtopic.replace_functions(p_shared, v_old || 'pgtopic.replace_functions(text[], oid[])'::regprocedure::oid);
  PERFORM pgtopic.set_access('FUNCTION', array_agg(oid), v_owner, CASE WHEN is_public THEN v_producers ELSE v_callers END)
  FROM (SELECT oid, proname = 'produce' AS is_public FROM pg_catalog.pg_proc WHERE oid = ANY (v_all) AND oid <> ALL (v_old)) new
  GROUP BY is_public;

  UPDATE pgtopic.system SET functions_version = p_version, functions_digest = p_digest,
    types_digest = sha256(convert_to(p_types, 'UTF8')), shared_types = v_system.shared_types,
    shared_functions = ARRAY(
      SELECT identity FROM unnest(v_all) id, pg_identify_object('pg_catalog.pg_proc'::regclass, id, 0) ORDER BY identity COLLATE "C"),
    topic_functions = ARRAY(SELECT DISTINCT unnest(topic_functions || p_topic_names) COLLATE "C" ORDER BY 1);
  PERFORM pgtopic.install_topic_functions(t) FROM pgtopic.topic t WHERE NOT destroying AND NOT pgtopic.is_behind(id);
END;
