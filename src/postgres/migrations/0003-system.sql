-- Functions are installed, and no longer migrated.

-- This waits for every transaction that has looked a topic up. So no earlier release registers one after this step.
LOCK TABLE pgtopic.topic IN ACCESS EXCLUSIVE MODE;
DROP TRIGGER IF EXISTS drop_tables ON pgtopic.topic;

ALTER TABLE pgtopic.system
  -- The library that installed the functions, and the SHA-256 of its SQL, and of its types alone.
  ADD functions_version text, ADD functions_digest text, ADD types_digest bytea,
  -- What the installer may replace or drop, since the schema can hold a user's own objects too. A topic's functions
  -- have these names, followed by its id.
  ADD shared_functions text[] NOT NULL DEFAULT '{}', ADD shared_types text[] NOT NULL DEFAULT '{}',
  ADD topic_functions text[] NOT NULL DEFAULT '{}';

-- Another topic has since been registered under this entry's name, which is therefore free once that one is destroyed.
ALTER TABLE pgtopic.topic_log ADD is_name_reused boolean NOT NULL DEFAULT false;
-- How many messages an erasure has deleted so far.
ALTER TABLE pgtopic.topic_log ADD erased bigint;
-- By column, what a declaration gave for the settings in which an operator's value stayed.
ALTER TABLE pgtopic.topic_log ADD overridden jsonb;

ALTER TABLE pgtopic.topic ADD index_keys boolean NOT NULL DEFAULT false;
ALTER TABLE pgtopic.topic_log ADD index_keys boolean NOT NULL DEFAULT false;

-- Every id whose result has expired and been deleted lies in this range.
ALTER TABLE pgtopic.consumer_group ADD expired_results int8range NOT NULL DEFAULT 'empty';

-- The installer replaces these in place, so they keep their grants.
IF to_regproc('pgtopic.probe_r1') IS NOT NULL THEN
  ALTER FUNCTION pgtopic.probe_r1 RENAME TO probe;
  UPDATE pgtopic.system SET shared_functions = ARRAY['pgtopic.now()', 'pgtopic.probe(text[])'];
END IF;
IF to_regproc('pgtopic.refuseTopic_r2') IS NOT NULL THEN
  UPDATE pgtopic.system SET shared_functions = shared_functions || ARRAY[
    'pgtopic.produce(text, bigint, anycompatible, text, text, text, text, jsonb, text, timestamptz, bigint)',
    'pgtopic.produce(text, bigint, anycompatible, anyelement, text, text, text, jsonb, text, timestamptz, bigint)'];
END IF;

-- Triggers go on producing while the topics are migrated one by one. Until its own step replaces it, each topic of
-- 0.2.0 gets a produce_one that calls the function it has. That step may commit while a call waits for the lock.
DECLARE
  v_topic record;
BEGIN
  FOR v_topic IN
    SELECT id, (SELECT proowner::regrole FROM pg_proc WHERE oid = old) AS owner
    FROM pgtopic.topic, to_regproc('pgtopic.produce_r2_' || id) old WHERE old IS NOT NULL
  LOOP
    EXECUTE format($sql$
      CREATE FUNCTION pgtopic.produce_one_%1$s(
        p_batch_key bytea, p_notify boolean, p_name text, p_version bigint, p_payload text, p_key text,
        p_routing_key text, p_tenant text, p_headers text, p_rank bigint, p_delay_ms bigint, p_deliver_at timestamptz,
        p_idempotency_key text
      ) RETURNS text LANGUAGE plpgsql AS $fn$
      BEGIN
        LOCK TABLE ONLY pgtopic.message_log_%1$s IN ROW EXCLUSIVE MODE;
        IF to_regclass('pgtopic.batch_%1$s') IS NOT NULL THEN
          RETURN pgtopic.produce_one_%1$s(p_batch_key, p_notify, p_name, p_version, p_payload, p_key, p_routing_key,
            p_tenant, p_headers, p_rank, p_delay_ms, p_deliver_at, p_idempotency_key);
        END IF;
        RETURN btrim(pgtopic.produce_r2_%1$s(NULL, p_version, 1, p_payload, ARRAY[p_key], ARRAY[p_routing_key],
          ARRAY[p_headers], ARRAY[p_rank], NULL, ARRAY[p_deliver_at], nullif(ARRAY[p_idempotency_key], '{NULL}'), true,
          p_name, ARRAY[p_tenant], NULL), '[-]');
      END $fn$;
      REVOKE ALL ON FUNCTION pgtopic.produce_one_%1$s FROM PUBLIC;
      ALTER FUNCTION pgtopic.produce_one_%1$s OWNER TO %2$s$sql$, v_topic.id, v_topic.owner);
  END LOOP;
END;

-- The limits that a consumer last stated. The cursor has those in force, which an operator may have changed.
ALTER TABLE pgtopic.consumer_group ADD declared_limits jsonb;
