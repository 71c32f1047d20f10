/**
 * Returns a PGlite to its migrated state after a test. DDL is what is slow on PGlite, so the database is divided into
 * parts that outlive a test: the library's shared objects, each topic's objects, and the schema `public`. A part is a
 * range of oids, which Postgres draws in order.
 *
 * An event trigger notes each object that DDL touches. The reset drops the new objects and the topics that were touched,
 * and empties the other tables. If anything else has changed, it says so, and the PGlite is not used again.
 */
export const SCHEMA = "pgtopic";

const FUNCTION = "LANGUAGE plpgsql SET search_path = pg_catalog";

/** Run it once, when the library's schema has been migrated. */
export const RESET_SQL: string = `
  CREATE SCHEMA pgtopic_harness;
  CREATE TABLE pgtopic_harness.part (
    -- "shared", "public" or a topic's id.
    name text PRIMARY KEY,
    oids int8range NOT NULL,
    grants text NOT NULL,
    -- What is built into a topic's objects. Null if they suit no other test.
    shape text,
    -- Whether this test may have written to its tables.
    used boolean NOT NULL DEFAULT true
  );
  -- Changes of privileges do not report their objects, and leave nulls.
  CREATE TABLE pgtopic_harness.touched (catalog oid, id bigint);

  CREATE FUNCTION pgtopic_harness.next_oid() RETURNS bigint ${FUNCTION} AS $$
  DECLARE
    v_oid CONSTANT oid := lo_create(0);
  BEGIN
    PERFORM lo_unlink(v_oid);
    RETURN v_oid;
  END $$;

  CREATE FUNCTION pgtopic_harness.grants_in(p_oids int8range) RETURNS text ${FUNCTION} AS $$
  DECLARE
    v_from CONSTANT oid := lower(p_oids);
    v_to CONSTANT oid := upper(p_oids);
  BEGIN
    RETURN (SELECT md5(concat(array_agg(id || ' ' || acl::text ORDER BY id, acl::text))) FROM (
      SELECT oid, nullif(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)) FROM pg_class
      UNION ALL SELECT attrelid, attacl FROM pg_attribute
      UNION ALL SELECT oid, nullif(proacl, acldefault('f', proowner)) FROM pg_proc
      UNION ALL SELECT oid, nullif(typacl, acldefault('T', typowner)) FROM pg_type
      UNION ALL SELECT oid, nullif(lanacl, acldefault('l', lanowner)) FROM pg_language
      UNION ALL SELECT defaclnamespace, defaclacl FROM pg_default_acl
      UNION ALL SELECT oid, nullif(nspacl, acldefault('n', nspowner)) FROM pg_namespace) object (id, acl)
    WHERE id >= v_from AND id < v_to AND acl IS NOT NULL);
  END $$;

  -- Makes a part of all that was created since p_first, with a function that brings back its present rows and sequence
  -- values. Unlike EXECUTE, a function keeps its plans.
  CREATE FUNCTION pgtopic_harness.keep(p_name text, p_first bigint, p_shape text DEFAULT NULL) RETURNS void
  ${FUNCTION} SECURITY DEFINER AS $$
  DECLARE
    v_relation record;
    v_rows json;
    v_deletes text[];
    v_restore text;
    v_oids int8range;
  BEGIN
    FOR v_relation IN
      SELECT c.oid::regclass AS name, seqstart, pg_relation_size(c.oid) > 0 AS written
      FROM pg_class c LEFT JOIN pg_sequence ON seqrelid = c.oid
      WHERE c.oid > p_first::oid AND relnamespace = '${SCHEMA}'::regnamespace AND relkind IN ('r', 'S') ORDER BY c.oid
    LOOP
      IF v_relation.seqstart IS NOT NULL THEN
        v_restore := concat(v_restore, format('PERFORM setval(%L, %s, %L);', v_relation.name,
          coalesce(pg_sequence_last_value(v_relation.name), v_relation.seqstart), pg_sequence_last_value(v_relation.name) IS NOT NULL));
        CONTINUE;
      END IF;
      v_deletes := v_deletes || format('d%s AS (DELETE FROM %s)', v_relation.name::oid, v_relation.name);
      CONTINUE WHEN NOT v_relation.written;
      EXECUTE format('SELECT json_agg(t) FROM %s t', v_relation.name) INTO v_rows;
      v_restore := concat(v_restore, format(
        'INSERT INTO %1$s OVERRIDING SYSTEM VALUE SELECT * FROM json_populate_recordset(NULL::%1$s, %2$L);', v_relation.name, v_rows));
    END LOOP;
    IF v_deletes IS NOT NULL THEN
      -- One statement deletes, at whose end the foreign keys hold. TRUNCATE would make new files.
      EXECUTE format('CREATE FUNCTION pgtopic_harness.%I() RETURNS void LANGUAGE plpgsql AS %L', 'empty_' || p_name,
        format('DECLARE v integer; BEGIN WITH %s SELECT 1 INTO v; %s END', array_to_string(v_deletes, ', '), v_restore));
    END IF;
    v_oids := int8range(p_first, pgtopic_harness.next_oid());
    INSERT INTO pgtopic_harness.part VALUES (p_name, v_oids, pgtopic_harness.grants_in(v_oids), p_shape);
    DELETE FROM pgtopic_harness.touched WHERE id <@ v_oids;
  END $$;

  -- Drops what it can of these objects. Those that DROP has no word for mostly go with another.
  CREATE FUNCTION pgtopic_harness.drop_all(p_objects pgtopic_harness.touched[]) RETURNS void ${FUNCTION} AS $$
  DECLARE
    v_object record;
    v_drop text;
  BEGIN
    FOR v_object IN SELECT DISTINCT id, catalog FROM unnest(p_objects) WHERE id IS NOT NULL ORDER BY id LOOP
      SELECT format('DROP %s %s CASCADE', type, identity) INTO v_drop
      FROM pg_identify_object(v_object.catalog, v_object.id::oid, 0) WHERE identity IS NOT NULL;
      CONTINUE WHEN NOT FOUND;
      BEGIN
        EXECUTE v_drop;
      EXCEPTION WHEN syntax_error OR dependent_objects_still_exist OR wrong_object_type THEN NULL;
      END;
    END LOOP;
  END $$;

  CREATE FUNCTION pgtopic_harness.drop_part(p_name text) RETURNS void ${FUNCTION} AS $$
  DECLARE
    v_oids int8range;
  BEGIN
    DELETE FROM pgtopic_harness.part WHERE name = p_name RETURNING oids INTO v_oids;
    IF NOT FOUND THEN RETURN; END IF;
    PERFORM pgtopic_harness.drop_all(ARRAY(
      SELECT (classid, objid)::pgtopic_harness.touched FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND objid::bigint <@ v_oids
      UNION ALL SELECT (tableoid, oid)::pgtopic_harness.touched FROM pg_namespace WHERE oid::bigint <@ v_oids));
  END $$;

  CREATE FUNCTION pgtopic_harness.is_intact(p_part pgtopic_harness.part) RETURNS boolean ${FUNCTION} AS $$
  BEGIN
    IF EXISTS (SELECT FROM pgtopic_harness.touched WHERE id <@ p_part.oids) THEN RETURN false; END IF;
    IF NOT EXISTS (SELECT FROM pgtopic_harness.touched WHERE id IS NULL) THEN RETURN true; END IF;
    RETURN p_part.grants = pgtopic_harness.grants_in(p_part.oids);
  END $$;

  -- Gives null if the kept topic will do. Otherwise it drops that, and gives the oid that the new objects follow.
  CREATE FUNCTION pgtopic_harness.reuse(p_name text, p_shape text) RETURNS bigint ${FUNCTION} SECURITY DEFINER AS $$
  BEGIN
    UPDATE pgtopic_harness.part p SET used = true
    WHERE name = p_name AND CASE WHEN shape = p_shape AND NOT used THEN pgtopic_harness.is_intact(p) END;
    IF FOUND THEN RETURN NULL; END IF;
    PERFORM pgtopic_harness.drop_part(p_name);
    RETURN pgtopic_harness.next_oid();
  END $$;

  ALTER FUNCTION ${SCHEMA}.create_topic_objects RENAME TO create_topic_objects_anew;
  CREATE FUNCTION ${SCHEMA}.create_topic_objects(p_topic ${SCHEMA}.topic) RETURNS void LANGUAGE plpgsql AS $$
  DECLARE
    -- Objects that get another owner or default privileges are made for one test.
    v_shape CONSTANT text := (SELECT ${SCHEMA}.render(p_topic, '$partition_size $compacted $index_keys')
      WHERE current_user::regrole = (SELECT nspowner FROM pg_catalog.pg_namespace WHERE nspname = '${SCHEMA}')
        AND NOT EXISTS (SELECT FROM pg_catalog.pg_default_acl WHERE defaclnamespace IN (0, '${SCHEMA}'::regnamespace)));
    v_first CONSTANT bigint := pgtopic_harness.reuse(p_topic.id::text, v_shape);
  BEGIN
    IF v_first IS NULL THEN RETURN; END IF;
    PERFORM ${SCHEMA}.create_topic_objects_anew(p_topic);
    PERFORM pgtopic_harness.keep(p_topic.id::text, v_first, v_shape);
  END $$;
  SELECT ${SCHEMA}.set_access('FUNCTION', ARRAY['${SCHEMA}.create_topic_objects'::regproc::oid], proowner, proacl)
  FROM pg_proc WHERE oid = '${SCHEMA}.create_topic_objects_anew'::regproc;
  GRANT USAGE ON SCHEMA pgtopic_harness TO PUBLIC;

  CREATE FUNCTION pgtopic_harness.create_public() RETURNS void ${FUNCTION} AS $$
  DECLARE
    v_first CONSTANT bigint := pgtopic_harness.next_oid();
  BEGIN
    CREATE SCHEMA public AUTHORIZATION pg_database_owner;
    GRANT USAGE ON SCHEMA public TO PUBLIC;
    PERFORM pgtopic_harness.keep('public', v_first, '');
  END $$;

  -- Says whether it could undo all DDL.
  CREATE FUNCTION pgtopic_harness.undo_ddl() RETURNS boolean ${FUNCTION} AS $$
  BEGIN
    PERFORM pgtopic_harness.drop_all(ARRAY(
      SELECT t FROM pgtopic_harness.touched t WHERE NOT EXISTS (SELECT FROM pgtopic_harness.part WHERE id <@ oids)));
    IF (SELECT pgtopic_harness.is_intact(p) FROM pgtopic_harness.part p WHERE name = 'shared') IS NOT TRUE THEN RETURN false; END IF;
    PERFORM pgtopic_harness.drop_part(name) FROM unnest(ARRAY(
      SELECT name FROM pgtopic_harness.part p WHERE name <> 'shared' AND (shape IS NULL OR NOT pgtopic_harness.is_intact(p)))) name;
    IF EXISTS (SELECT FROM pgtopic_harness.touched WHERE pg_describe_object(catalog, id::oid, 0) IS NOT NULL) THEN RETURN false; END IF;
    IF to_regnamespace('public') IS NULL THEN PERFORM pgtopic_harness.create_public(); END IF;
    DELETE FROM pgtopic_harness.touched;
    RETURN true;
  END $$;

  -- Gives "emptied", "undone" if the test ran DDL, or "spoiled".
  CREATE FUNCTION pgtopic_harness.reset() RETURNS text ${FUNCTION} AS $$
  DECLARE
    v_name text;
    v_ran_ddl boolean;
  BEGIN
    -- No event trigger sees these.
    PERFORM pg_advisory_unlock_all(), (SELECT count(lo_unlink(oid)) FROM pg_largeobject_metadata);
    FOR v_name IN SELECT name FROM pg_prepared_statement() WHERE from_sql LOOP
      EXECUTE format('DEALLOCATE %I', v_name);
    END LOOP;
    FOR v_name IN SELECT rolname FROM pg_authid WHERE oid >= 16384 LOOP
      EXECUTE format('DROP OWNED BY %1$I CASCADE; DROP ROLE %1$I', v_name);
    END LOOP;

    v_ran_ddl := EXISTS (SELECT FROM pgtopic_harness.touched);
    IF v_ran_ddl AND NOT pgtopic_harness.undo_ddl() THEN RETURN 'spoiled'; END IF;
    -- A test may have switched the event trigger off, or emptied every table that it found.
    IF EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND refobjid = 'public'::regnamespace)
      OR NOT EXISTS (SELECT FROM pgtopic_harness.part WHERE name = 'shared') THEN RETURN 'spoiled'; END IF;
    FOR v_name IN UPDATE pgtopic_harness.part SET used = false WHERE used AND name NOT IN ('shared', 'public') RETURNING name LOOP
      EXECUTE format('SELECT pgtopic_harness.%I()', 'empty_' || v_name);
    END LOOP;
    PERFORM pgtopic_harness.empty_shared();
    RETURN CASE WHEN v_ran_ddl THEN 'undone' ELSE 'emptied' END;
  END $$;

  CREATE FUNCTION pgtopic_harness.note_ddl() RETURNS event_trigger ${FUNCTION} SECURITY DEFINER AS $$
  BEGIN
    IF tg_event = 'sql_drop' THEN
      INSERT INTO pgtopic_harness.touched SELECT classid, objid FROM pg_event_trigger_dropped_objects();
    ELSE
      INSERT INTO pgtopic_harness.touched SELECT classid, objid FROM pg_event_trigger_ddl_commands();
    END IF;
  END $$;
  DROP SCHEMA public;
  CREATE EVENT TRIGGER pgtopic_harness_ddl ON ddl_command_end EXECUTE FUNCTION pgtopic_harness.note_ddl();
  CREATE EVENT TRIGGER pgtopic_harness_drop ON sql_drop EXECUTE FUNCTION pgtopic_harness.note_ddl();
  ALTER EVENT TRIGGER pgtopic_harness_ddl ENABLE ALWAYS;
  ALTER EVENT TRIGGER pgtopic_harness_drop ENABLE ALWAYS;
  SELECT pgtopic_harness.keep('shared', 0), pgtopic_harness.create_public();`;
