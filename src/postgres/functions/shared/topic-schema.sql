-- Creates and migrates a topic's tables and functions. The installer adds three functions that return their SQL:
-- topic_tables, topic_functions and topic_steps.

-- Fills in what never changes about a topic, and is therefore built into its tables and functions.
CREATE FUNCTION pgtopic.render(p_topic pgtopic.topic, p_sql text) RETURNS text LANGUAGE sql IMMUTABLE AS $fn$
  SELECT replace(replace(replace(pgtopic.for_topic(p_topic.id, p_sql),
    '$partition_size', p_topic.partition_size::text), '$compacted', p_topic.compacted::text), '$index_keys', p_topic.index_keys::text)
$fn$;

CREATE FUNCTION pgtopic.functions_of_topic(p_topic_id bigint) RETURNS oid[] LANGUAGE plpgsql STABLE AS $fn$
DECLARE
  v_names CONSTANT name[] := ARRAY(SELECT unnest(topic_functions) || '_' || p_topic_id FROM pgtopic.system);
BEGIN
  RETURN ARRAY(SELECT oid FROM pg_catalog.pg_proc WHERE proname = ANY (v_names) AND pronamespace = '"$schema"'::regnamespace);
END $fn$;

-- produce_one is granted as the topic's produce is. Any other new function goes to whoever could produce or claim, and
-- if it only reads, also to whoever may probe.
--
-- A new topic starts with the default privileges of the roles that were granted probe by name. That tells them from the
-- roles to which a host opens every function.
CREATE FUNCTION pgtopic.install_topic_functions(p_topic pgtopic.topic, p_is_new boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $fn$
DECLARE
  v_old CONSTANT oid[] := CASE WHEN p_is_new THEN '{}' ELSE pgtopic.functions_of_topic(p_topic.id) END;
  v_owner CONSTANT oid := (SELECT relowner FROM pg_class WHERE oid = ('pgtopic.message_log_' || p_topic.id)::regclass);
  v_readers CONSTANT aclitem[] :=
    (SELECT coalesce(proacl, acldefault('f', proowner)) FROM pg_proc WHERE oid = 'pgtopic.probe(text[])'::regprocedure);
  v_producers aclitem[];
  v_users aclitem[];
  v_all oid[];
BEGIN
  IF p_is_new THEN
    v_producers := ARRAY(
      SELECT item FROM pg_default_acl, unnest(defaclacl) item, aclexplode(ARRAY[item]) given
      WHERE defaclrole = v_owner AND defaclobjtype = 'f' AND defaclnamespace IN (0, '"$schema"'::regnamespace)
        AND given.grantee <> 0 AND given.grantee IN (SELECT grantee FROM aclexplode(v_readers)));
    v_users := v_producers;
  ELSE
    SELECT array_agg(item) FILTER (WHERE proname = 'produce_' || p_topic.id), array_agg(item) INTO v_producers, v_users
    FROM pg_proc, unnest(proacl) item WHERE oid = ANY (v_old) AND proname IN ('produce_' || p_topic.id, 'claim_' || p_topic.id);
  END IF;

  v_all := pgtopic.replace_functions(ARRAY(SELECT pgtopic.render(p_topic, unnest(pgtopic.topic_functions()))), v_old);
  PERFORM pgtopic.set_access('FUNCTION', array_agg(oid), v_owner,
    CASE kind WHEN 'produces' THEN v_producers WHEN 'reads' THEN v_users || v_readers ELSE v_users END)
  FROM (
    SELECT oid, CASE WHEN proname ^@ 'produce' THEN 'produces' WHEN provolatile <> 'v' THEN 'reads' END AS kind
    FROM pg_proc WHERE oid = ANY (v_all) AND (oid <> ALL (v_old) OR proname ^@ 'produce_one')) new
  GROUP BY kind;
END $fn$;

CREATE FUNCTION pgtopic.is_behind(p_topic_id bigint) RETURNS boolean LANGUAGE sql STABLE AS $fn$
  SELECT count(*) < (SELECT count(*) FROM pgtopic.topic_steps()) FROM pgtopic.migration_log WHERE topic_id = p_topic_id AND error IS NULL
$fn$;

CREATE FUNCTION pgtopic.record_topic_steps(p_topic_id bigint, p_identity text) RETURNS void LANGUAGE plpgsql AS $fn$
BEGIN
  INSERT INTO pgtopic.migration_log AS l (topic_id, step, name, min_library, run_by, run_at)
  SELECT p_topic_id, step, name, min_library, p_identity, pgtopic.now() FROM pgtopic.topic_steps()
  ON CONFLICT (topic_id, step) DO UPDATE SET name = excluded.name, min_library = excluded.min_library, error = NULL,
    run_by = excluded.run_by, run_at = excluded.run_at
  WHERE l.error IS NOT NULL;
END $fn$;

-- A new topic gets the current tables directly.
CREATE FUNCTION pgtopic.create_topic_objects(p_topic pgtopic.topic) RETURNS void LANGUAGE plpgsql AS $fn$
BEGIN
  EXECUTE format('DO $tables$ BEGIN %s END $tables$', pgtopic.render(p_topic, pgtopic.topic_tables()));
  PERFORM pgtopic.install_topic_functions(p_topic, true);
END $fn$;

-- Applies the steps that a topic lacks, and gives it the current functions. Indexes that are missing on large logs are
-- left to upkeep.
CREATE FUNCTION pgtopic.migrate_topic(p_topic_id bigint, p_identity text) RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $fn$
DECLARE
  v_topic pgtopic.topic;
  v_new_tables text[];
  v_sql text;
BEGIN
  PERFORM FROM pgtopic.system FOR SHARE;
  SELECT * INTO v_topic FROM pgtopic.topic WHERE id = p_topic_id AND NOT destroying FOR NO KEY UPDATE;
  IF NOT FOUND OR NOT pgtopic.is_behind(p_topic_id) THEN RETURN; END IF;
  v_new_tables := ARRAY(
    SELECT match[1] FROM regexp_matches(pgtopic.render(v_topic, pgtopic.topic_tables()), 'CREATE TABLE (\S+) \(', 'g') match
    WHERE to_regclass(match[1]) IS NULL);

  FOR v_sql IN
    SELECT sql FROM pgtopic.topic_steps()
    WHERE step > (SELECT count(*) FROM pgtopic.migration_log WHERE topic_id = p_topic_id AND error IS NULL) ORDER BY step
  LOOP
    EXECUTE format('DO $step$ BEGIN %s END $step$', pgtopic.render(v_topic, v_sql));
  END LOOP;
  PERFORM pgtopic.set_access_like(v_new_tables::regclass[], ('pgtopic.delivery_' || p_topic_id)::regclass);
  PERFORM pgtopic.install_topic_functions(v_topic);
  PERFORM pgtopic.record_topic_steps(p_topic_id, p_identity);
  PERFORM pgtopic.complete_indexes(p_topic_id);
END $fn$;
