-- Makes p_definitions the successors of the functions p_old, and returns their oids. The installer creates this one
-- first, and then has it create all the others.
--
-- A function is replaced in place wherever Postgres allows that, so calls under way are not disturbed and its grants
-- stay. One that is no longer defined is dropped. A user's function that is in the way makes it fail.
CREATE FUNCTION pgtopic.replace_functions(p_definitions text[], p_old oid[]) RETURNS oid[] LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET check_function_bodies = off AS $fn$
DECLARE
  v_schema CONSTANT oid := '"$schema"'::regnamespace;
  v_names CONSTANT name[] := ARRAY(SELECT split_part(split_part(text, '(', 1), '.', 2) FROM unnest(p_definitions) text);
  v_foreign CONSTANT oid[] :=
    ARRAY(SELECT oid FROM pg_proc WHERE proname = ANY (v_names) AND pronamespace = v_schema AND oid <> ALL (p_old));
  v_old_names CONSTANT name[] := ARRAY(SELECT proname FROM pg_proc WHERE oid = ANY (p_old));
  -- Replacing a function moves its row.
  v_untouched CONSTANT tid[] := ARRAY(SELECT ctid FROM pg_proc WHERE oid = ANY (p_old));
  v_drop CONSTANT text := $$
    SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
    WHERE oid = ANY ($1) AND ctid = ANY ($2) AND proname = coalesce($3, proname) $$;
  v_statement text;
BEGIN
  FOR i IN 1..cardinality(p_definitions) LOOP
    IF v_names[i] <> ALL (v_old_names) THEN
      EXECUTE p_definitions[i];
      CONTINUE;
    END IF;
    BEGIN
      EXECUTE overlay(p_definitions[i] PLACING ' OR REPLACE' FROM length('CREATE') + 1 FOR 0);
    EXCEPTION WHEN invalid_function_definition THEN
      EXECUTE v_drop INTO v_statement USING p_old, v_untouched, v_names[i];
      EXECUTE concat(v_statement, ';', p_definitions[i]);
    END;
  END LOOP;
  IF p_old <> '{}' THEN
    EXECUTE v_drop INTO v_statement USING p_old, v_untouched, NULL::name;
    EXECUTE concat(v_statement);
  END IF;
  RETURN ARRAY(SELECT oid FROM pg_proc WHERE proname = ANY (v_names) AND pronamespace = v_schema AND oid <> ALL (v_foreign));
END $fn$;
