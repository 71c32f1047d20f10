-- Drops the shared functions of 0.2.0, once no topic that needs them is left.
--
-- A script commits all at once. A trigger that waits for it has already entered the public produce of 0.2.0, and then
-- goes on to call a few of them, and its topic's function by the old name. So if p_calls_wait, those stay until the
-- next migration. The library of 0.2.0 passes one more argument, and cannot call them.
DECLARE
  v_keeps CONSTANT boolean := p_calls_wait AND (
    EXISTS (SELECT FROM pg_locks WHERE relation = 'pgtopic.topic'::regclass AND NOT granted)
    OR EXISTS (SELECT FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid WHERE prosrc ~* '\mproduce\s*\('));
  v_topic record;
BEGIN
  EXECUTE concat('DROP FUNCTION ' || (
    SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc
    WHERE pronamespace = '"$schema"'::regnamespace AND (proname ~ '^produce_r2_[0-9]+$'
      OR proname ~ '^(lists|droptables|freeheldkey|epochms|allowance|allowedat|charged|movedback)_r2$'
      OR (proname ~ '^(refusetopic|payloadline|headersline)_r2$' AND NOT v_keeps))));
  IF to_regtype('pgtopic.batch_r2') IS NOT NULL THEN DROP TYPE pgtopic.batch_r2; END IF;

  FOR v_topic IN
    SELECT t.id, c.relowner::regrole AS owner FROM pgtopic.topic t, pg_class c
    WHERE v_keeps AND NOT destroying AND c.oid = 'pgtopic.topic'::regclass
  LOOP
    EXECUTE format($sql$
      CREATE FUNCTION pgtopic.produce_r2_%1$s(
        bytea, bigint, integer, text, text[], text[], text[], bigint[], bigint[], timestamptz[], text[], boolean, text,
        text[], boolean[]
      ) RETURNS text LANGUAGE sql AS $fn$
        SELECT coalesce(reply::json #>> '{originals,0}', reply) FROM pgtopic.produce_one_%1$s(
          NULL, true, $13, $2, $4, $5[1], $6[1], $14[1], $7[1], $8[1], NULL, $10[1], $11[1]) reply
      $fn$;
      REVOKE ALL ON FUNCTION pgtopic.produce_r2_%1$s FROM PUBLIC;
      ALTER FUNCTION pgtopic.produce_r2_%1$s OWNER TO %2$s$sql$, v_topic.id, v_topic.owner);
  END LOOP;
END;
