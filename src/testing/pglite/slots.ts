/**
 * Lets one PGlite stand for many databases. A slot is a set of schemas. The active slot's have their real names,
 * `public` and `pgtopic` among them, and all others are parked under names that begin with `pg_`, which tools that
 * list tables take for Postgres's own.
 *
 * DDL is what is slow on PGlite, so a freed slot keeps the library's tables, emptied. That is sound only while they
 * are as migration made them, so an event trigger notes any other DDL that may concern them, and then they go.
 */
export const SCHEMA = "pgtopic";

/** Emptying costs a little for every table, so a slot with more topics than this starts afresh. */
const MAX_KEPT_TOPICS = 8;

export interface Slot {
  id: number;
  /** False if the library's schema has yet to be made. */
  prepared: boolean;
}

/** A setting that is on while the library creates a topic's tables. */
const CREATING = "pgtopic_harness.creating_topic";

const NOT_OWN = "^(pg_|(information_schema|pgtopic_harness)$)";
const OWN_SCHEMAS = `SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '${NOT_OWN}'`;
/** Objects whose names are unique in the database, by catalog and column: schemas, and what extensions create. */
const NAMED = Object.entries({
  pg_namespace: "nspname",
  pg_extension: "extname",
  pg_am: "amname",
  pg_foreign_data_wrapper: "fdwname",
});
const OWN_NAMES = NAMED
  .map(([catalog, name]) =>
    `SELECT oid, ${name} AS name FROM ${catalog} WHERE oid >= 16384 AND ${name} !~ '${
      catalog === "pg_namespace" ? NOT_OWN : "^pg_parked_"
    }'`
  )
  .join(" UNION ALL ");
const rename = (name: string): string =>
  NAMED.map(([catalog, column]) => `UPDATE ${catalog} SET ${column} = ${name} WHERE v_parked ? oid::text;`).join("\n");
const LIBRARY_RELATIONS =
  `SELECT oid::regclass AS name FROM pg_class WHERE relnamespace = to_regnamespace('${SCHEMA}')`;
const FUNCTION = "LANGUAGE plpgsql SET search_path = pg_catalog SET event_triggers = off";

export const SLOTS_SQL: string = `
  CREATE SCHEMA pgtopic_harness;
  CREATE TABLE pgtopic_harness.slot (
    id serial PRIMARY KEY,
    active boolean NOT NULL DEFAULT false,
    taken boolean NOT NULL DEFAULT false,
    -- The real names of its parked objects, by oid.
    parked jsonb NOT NULL DEFAULT '{}',
    -- The statements that bring back the rows and sequence values of a newly migrated schema.
    baseline text,
    -- By id, the fixed settings of each topic whose emptied tables and functions are still there.
    topics jsonb NOT NULL DEFAULT '{}'
  );

  -- The DDL since a slot was taken, and whether it may have altered the library's schema, or public itself. These are
  -- rows of their own, because a transaction that is set aside would keep a slot's row locked.
  CREATE TABLE pgtopic_harness.ddl (slot integer NOT NULL, altered boolean NOT NULL, on_public boolean NOT NULL);

  -- It writes to the catalog, because ALTER SCHEMA would wait for an open transaction that has created a table.
  CREATE FUNCTION pgtopic_harness.activate(p_slot integer) RETURNS void ${FUNCTION} AS $$
  DECLARE
    v_parked jsonb;
  BEGIN
    IF (SELECT active FROM pgtopic_harness.slot WHERE id = p_slot) THEN RETURN; END IF;
    v_parked := (SELECT coalesce(jsonb_object_agg(oid, name), '{}') FROM (${OWN_NAMES}));
    ${rename("'pg_parked_' || oid")}
    UPDATE pgtopic_harness.slot SET active = false, parked = v_parked WHERE active;
    UPDATE pgtopic_harness.slot SET active = true WHERE id = p_slot RETURNING parked INTO v_parked;
    ${rename("v_parked ->> oid::text")}
  END $$;

  -- Gives the JSON of a Slot, which it activates.
  CREATE FUNCTION pgtopic_harness.take() RETURNS json ${FUNCTION} AS $$
  DECLARE
    v_slot pgtopic_harness.slot;
  BEGIN
    SELECT * INTO v_slot FROM pgtopic_harness.slot WHERE NOT taken ORDER BY active DESC, id LIMIT 1;
    IF NOT FOUND THEN INSERT INTO pgtopic_harness.slot DEFAULT VALUES RETURNING * INTO v_slot; END IF;
    UPDATE pgtopic_harness.slot SET taken = true WHERE id = v_slot.id;
    PERFORM pgtopic_harness.activate(v_slot.id);
    IF to_regnamespace('public') IS NULL THEN
      CREATE SCHEMA public AUTHORIZATION pg_database_owner;
      GRANT USAGE ON SCHEMA public TO PUBLIC;
    END IF;
    RETURN json_build_object('id', v_slot.id, 'prepared', v_slot.baseline IS NOT NULL);
  END $$;

  -- For a slot that has just been migrated. From here on, a new topic reuses the kept tables if it can.
  CREATE FUNCTION pgtopic_harness.record_baseline() RETURNS void ${FUNCTION} AS $$
  DECLARE
    v_name regclass;
    v_rows json;
    v_baseline text := '';
  BEGIN
    ALTER FUNCTION ${SCHEMA}.create_topic_objects RENAME TO create_topic_objects_anew;
    CREATE FUNCTION ${SCHEMA}.create_topic_objects(p_topic ${SCHEMA}.topic) RETURNS void LANGUAGE plpgsql AS $fn$
    BEGIN
      IF pgtopic_harness.reuse_kept(p_topic.id, p_topic.partition_size, p_topic.compacted) THEN RETURN; END IF;
      PERFORM set_config('${CREATING}', 'on', true);
      PERFORM ${SCHEMA}.create_topic_objects_anew(p_topic);
      PERFORM set_config('${CREATING}', '', true);
    END $fn$;
    PERFORM ${SCHEMA}.set_access('FUNCTION', ARRAY['${SCHEMA}.create_topic_objects'::regproc::oid], proowner, proacl)
    FROM pg_proc WHERE oid = '${SCHEMA}.create_topic_objects_anew'::regproc;
    DELETE FROM pgtopic_harness.ddl WHERE slot = (SELECT id FROM pgtopic_harness.slot WHERE active);
    FOR v_name IN ${LIBRARY_RELATIONS} AND relkind = 'r' LOOP
      EXECUTE format('SELECT json_agg(t) FROM %s t', v_name) INTO v_rows;
      CONTINUE WHEN v_rows IS NULL;
      v_baseline := v_baseline || format(
        'INSERT INTO %1$s OVERRIDING SYSTEM VALUE SELECT * FROM json_populate_recordset(NULL::%1$s, %2$L);',
        v_name, v_rows);
    END LOOP;
    FOR v_name IN ${LIBRARY_RELATIONS} AND relkind = 'S' LOOP
      CONTINUE WHEN pg_sequence_last_value(v_name) IS NULL;
      v_baseline := v_baseline || format('SELECT setval(%L, %s);', v_name, pg_sequence_last_value(v_name));
    END LOOP;
    UPDATE pgtopic_harness.slot SET baseline = v_baseline WHERE active;
    PERFORM pgtopic_harness.write_reset(s) FROM pgtopic_harness.slot s WHERE active;
  END $$;

  -- Dropping a schema makes Postgres plan every statement anew, so public is only emptied, if it can be.
  CREATE FUNCTION pgtopic_harness.empty_public() RETURNS boolean ${FUNCTION} AS $$
  DECLARE
    v_public oid := to_regnamespace('public');
  BEGIN
    EXECUTE concat((
      SELECT string_agg(format('DROP %s IF EXISTS %s CASCADE;', type, identity), '' ORDER BY type <> 'table', objid)
      FROM pg_depend, pg_identify_object(classid, objid, 0)
      WHERE refclassid = 'pg_namespace'::regclass AND refobjid = v_public AND type IN ('table', 'view', 'type', 'function')));
    RETURN NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND refobjid = v_public);
  EXCEPTION WHEN dependent_objects_still_exist OR wrong_object_type THEN
    RETURN false;
  END $$;

  -- Drops what a test's DDL made, and the library's schema unless it can be kept. Gives the slot as it then is.
  CREATE FUNCTION pgtopic_harness.drop_made(p_slot pgtopic_harness.slot, p_altered boolean, p_public boolean) RETURNS pgtopic_harness.slot
  ${FUNCTION} AS $$
  DECLARE
    v_count integer;
    v_schema record;
  BEGIN
    IF p_altered THEN p_slot.baseline := NULL; END IF;
    IF p_slot.baseline IS NOT NULL THEN
      p_slot.topics := p_slot.topics || coalesce((
        SELECT jsonb_object_agg(id, jsonb_build_array(partition_size, compacted))
        FROM ${SCHEMA}.topic), '{}');
      v_count := (SELECT count(*) FROM jsonb_object_keys(p_slot.topics));
      IF v_count > ${MAX_KEPT_TOPICS} OR v_count <> (SELECT count(*) FROM (${LIBRARY_RELATIONS} AND relkind = 'p')) THEN
        p_slot.baseline := NULL;
      END IF;
    END IF;
    IF p_slot.baseline IS NULL THEN p_slot.topics := '{}'; END IF;
    -- One may be in pg_catalog.
    EXECUTE concat((SELECT string_agg(format('DROP EXTENSION IF EXISTS %I CASCADE;', extname), '') FROM pg_extension
      WHERE oid >= 16384 AND extname !~ '^pg_parked_'));
    FOR v_schema IN ${OWN_SCHEMAS} LOOP
      CONTINUE WHEN v_schema.nspname = '${SCHEMA}' AND p_slot.baseline IS NOT NULL;
      CONTINUE WHEN CASE WHEN v_schema.nspname = 'public' AND NOT (p_altered OR p_public) THEN pgtopic_harness.empty_public() END;
      EXECUTE format('DROP SCHEMA IF EXISTS %I CASCADE', v_schema.nspname);
    END LOOP;
    RETURN p_slot;
  END $$;

  -- Writes the function that resets a slot's rows and sequences. Unlike EXECUTE, a function keeps its plans.
  CREATE FUNCTION pgtopic_harness.write_reset(p_slot pgtopic_harness.slot) RETURNS void ${FUNCTION} AS $$
  DECLARE
    -- One statement deletes, at whose end the foreign keys hold. TRUNCATE would make new files.
    v_body text := format('DECLARE v_count bigint; BEGIN WITH %s
      SELECT count(setval(seqrelid, seqstart, false)) INTO v_count FROM pg_sequence WHERE seqrelid = ANY (%L); %s END',
      (SELECT string_agg(format('d%s AS (DELETE FROM %s)', name::oid, name), ', ' ORDER BY name)
       FROM (${LIBRARY_RELATIONS} AND relkind = 'r')),
      ARRAY(${LIBRARY_RELATIONS} AND relkind = 'S' ORDER BY oid)::oid[], p_slot.baseline);
  BEGIN
    IF v_body = (SELECT prosrc FROM pg_proc WHERE oid = to_regproc('pgtopic_harness.reset_' || p_slot.id)) THEN RETURN; END IF;
    EXECUTE format('CREATE OR REPLACE FUNCTION pgtopic_harness.reset_%s() RETURNS void LANGUAGE plpgsql AS %L', p_slot.id, v_body);
  END $$;

  -- Frees the active slot, and says whether its test ran DDL.
  CREATE FUNCTION pgtopic_harness.free(p_last boolean) RETURNS boolean ${FUNCTION} AS $$
  DECLARE
    v_slot pgtopic_harness.slot := (SELECT s FROM pgtopic_harness.slot s WHERE active);
    -- Null if no DDL has run.
    v_altered boolean;
    v_public boolean;
  BEGIN
    WITH noted AS (DELETE FROM pgtopic_harness.ddl WHERE slot = v_slot.id RETURNING *)
    SELECT bool_or(altered), bool_or(on_public) INTO v_altered, v_public FROM noted;
    IF v_altered IS NOT NULL THEN v_slot := pgtopic_harness.drop_made(v_slot, v_altered, v_public); END IF;
    IF v_slot.baseline IS NOT NULL THEN
      IF v_altered IS NOT NULL THEN PERFORM pgtopic_harness.write_reset(v_slot); END IF;
      EXECUTE format('SELECT pgtopic_harness.reset_%s()', v_slot.id);
    END IF;
    UPDATE pgtopic_harness.slot SET taken = false, baseline = v_slot.baseline, topics = v_slot.topics WHERE active;
    IF p_last THEN PERFORM pgtopic_harness.clear_session(); END IF;
    RETURN v_altered IS NOT NULL;
  END $$;

  -- These belong to no schema, so they can go only when no harness is open.
  CREATE FUNCTION pgtopic_harness.clear_session() RETURNS void ${FUNCTION} AS $$
  DECLARE
    v_name text;
  BEGIN
    PERFORM pg_advisory_unlock_all();
    FOR v_name IN SELECT name FROM pg_prepared_statements WHERE from_sql LOOP
      EXECUTE format('DEALLOCATE %I', v_name);
    END LOOP;
    FOR v_name IN SELECT rolname FROM pg_authid WHERE oid >= 16384 LOOP
      EXECUTE format('DROP OWNED BY %1$I CASCADE; DROP ROLE %1$I', v_name);
    END LOOP;
  END $$;

  -- Whether the kept topic with this id will do. If it is there and will not, it is dropped. Its objects' names end in the id.
  CREATE FUNCTION pgtopic_harness.reuse_kept(p_topic bigint, p_size bigint, p_compacted boolean) RETURNS boolean
  ${FUNCTION} SECURITY DEFINER AS $$
  DECLARE
    v_kept jsonb := (SELECT topics -> p_topic::text FROM pgtopic_harness.slot WHERE active);
    v_suffix text := '_' || p_topic || '$';
  BEGIN
    IF v_kept IS NULL OR to_regclass('${SCHEMA}.message_log_' || p_topic) IS NULL THEN RETURN false; END IF;
    IF v_kept = jsonb_build_array(p_size, p_compacted) THEN RETURN true; END IF;
    EXECUTE format('DROP FUNCTION %s; DROP TABLE %s; DROP SEQUENCE %s',
      (SELECT string_agg(id::regprocedure::text, ', ') FROM unnest(${SCHEMA}.functions_of_topic(p_topic)) id),
      (SELECT string_agg(name::text, ', ') FROM (${LIBRARY_RELATIONS} AND relname ~ v_suffix AND relkind IN ('r', 'p'))),
      (SELECT string_agg(name::text, ', ') FROM (${LIBRARY_RELATIONS} AND relname ~ v_suffix AND relkind = 'S')));
    RETURN false;
  END $$;

  -- It errs towards "altered": GRANT does not say on what, and a table that was moved away has only its new name.
  CREATE FUNCTION pgtopic_harness.note_ddl() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
  SET search_path = pg_catalog AS $$
  DECLARE
    v_new_topic boolean := (current_setting('${CREATING}', true) = 'on') IS TRUE;
    v_altered boolean := NOT v_new_topic AND current_query() ~* '${SCHEMA}';
    v_public boolean := false;
  BEGIN
    IF NOT v_new_topic AND tg_event = 'sql_drop' THEN
      v_altered := v_altered OR EXISTS (SELECT FROM pg_event_trigger_dropped_objects() WHERE object_identity ~ '${SCHEMA}');
    ELSIF NOT v_new_topic THEN
      v_altered := v_altered OR EXISTS (
        SELECT FROM pg_event_trigger_ddl_commands() WHERE coalesce(object_identity ~ '${SCHEMA}', true));
      v_public := EXISTS (SELECT FROM pg_event_trigger_ddl_commands() WHERE (object_type, object_identity) = ('schema', 'public'));
    END IF;
    INSERT INTO pgtopic_harness.ddl SELECT id, v_altered, v_public FROM pgtopic_harness.slot WHERE active;
  END $$;
  DROP SCHEMA public;
  CREATE EVENT TRIGGER pgtopic_harness_ddl ON ddl_command_end EXECUTE FUNCTION pgtopic_harness.note_ddl();
  CREATE EVENT TRIGGER pgtopic_harness_drop ON sql_drop EXECUTE FUNCTION pgtopic_harness.note_ddl();
  ALTER EVENT TRIGGER pgtopic_harness_ddl ENABLE ALWAYS;
  ALTER EVENT TRIGGER pgtopic_harness_drop ENABLE ALWAYS;`;
