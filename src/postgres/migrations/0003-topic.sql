-- State gets columns and tables of its own.

CREATE TABLE pgtopic.batch_$topic (
  expires_at timestamptz NOT NULL,
  key bytea PRIMARY KEY,
  reply text NOT NULL
);
CREATE INDEX ON pgtopic.batch_$topic (expires_at);

CREATE TABLE pgtopic.quiet_period_$topic (
  ends_at timestamptz NOT NULL,
  pid integer NOT NULL,
  PRIMARY KEY (ends_at, pid)
);

CREATE TABLE pgtopic.job_options_$topic (first_id bigint PRIMARY KEY);

-- In the order of a claim. With these, no call of the earlier functions is half done, and the log is not read.
LOCK TABLE pgtopic.cursor_$topic, ONLY pgtopic.message_log_$topic IN ACCESS EXCLUSIVE MODE;
ALTER TABLE pgtopic.message_log_$topic ADD replacing_since timestamptz, ADD priority smallint, ADD expires_at timestamptz;

-- Every claim, settle, renewal and retention statement of an earlier release names ids. So a process that was left
-- running fails, even in the middle of a call.
ALTER TABLE pgtopic.lease_$topic RENAME ids TO message_ids;
ALTER TABLE pgtopic.lease_$topic RENAME solo TO isolated;
UPDATE pgtopic.lease_$topic SET expires_at = pgtopic.now() WHERE expires_at = '-infinity';

DROP TRIGGER IF EXISTS free_held_key ON pgtopic.delivery_$topic;
DROP INDEX pgtopic.delivery_$topic_group_id_state_due_at_message_id_idx,
  pgtopic.delivery_$topic_expr_coalesce_coalesce1_message_id_idx, pgtopic.delivery_$topic_expr_key_message_id_idx;
ALTER TABLE pgtopic.delivery_$topic ADD queue text COLLATE "C" NOT NULL DEFAULT 'retry', ADD shift bigint NOT NULL DEFAULT 0,
  ADD expired_leases uuid[], ADD priority smallint NOT NULL DEFAULT 0, ADD expires_at timestamptz;
ALTER TABLE pgtopic.delivery_$topic ALTER queue DROP DEFAULT;
-- A row that had not failed was due a thousand years back, and one in its tenant's queue at infinity.
UPDATE pgtopic.delivery_$topic SET queue = CASE due_at WHEN 'infinity' THEN 'tenant' ELSE 'fresh' END,
  due_at = CASE WHEN isfinite(due_at) THEN due_at + interval '8766000 hours' ELSE pgtopic.now() END
WHERE state <> 'delayed' AND (due_at = 'infinity' OR due_at < pgtopic.now() - interval '4383000 hours');
CREATE INDEX delivery_$topic_ready ON pgtopic.delivery_$topic (group_id, queue, due_at, message_id) WHERE state = 'ready';
CREATE INDEX delivery_$topic_delayed ON pgtopic.delivery_$topic (group_id, due_at, message_id) WHERE state = 'delayed';
CREATE INDEX delivery_$topic_keys ON pgtopic.delivery_$topic ((group_id + 0), key, (message_id + shift))
  WHERE key IS NOT NULL AND state IN ('ready', 'waiting');
CREATE INDEX delivery_$topic_tenants ON pgtopic.delivery_$topic
  ((group_id + 0), coalesce(tenant, ''), priority, (failed_at IS NOT NULL), due_at, message_id)
  WHERE state = 'ready' AND queue = 'tenant';
CREATE INDEX delivery_$topic_expiring ON pgtopic.delivery_$topic ((group_id + 0), expires_at) WHERE expires_at IS NOT NULL AND state <> 'dead';
CREATE TABLE pgtopic.expired_$topic (
  group_id bigint NOT NULL REFERENCES pgtopic.consumer_group ON DELETE CASCADE,
  block bigint NOT NULL,
  ids int8multirange NOT NULL,
  PRIMARY KEY (group_id, block)
) WITH (fillfactor = 50);

-- A seek or a declaration left the group's skipped ranges for its next claim to close.
DELETE FROM pgtopic.skipped_$topic s USING pgtopic.cursor_$topic c WHERE s.group_id = c.group_id AND lower(ids) > claimed;
UPDATE pgtopic.skipped_$topic s SET open = false, ids = ids * int8multirange(int8range(0, claimed + 1))
FROM pgtopic.cursor_$topic c
WHERE s.group_id = c.group_id AND (passed <> claimed OR passed_as <> hashtextextended(declaration, 0));
-- 0.1.0 declared a group without removing its names. They stay listed until a consumer declares it anew.
UPDATE pgtopic.cursor_$topic SET declaration = left(declaration, -1) || ',"types":' || types || '}'
WHERE types IS NOT NULL AND declaration NOT LIKE '%,"types":%';
ALTER TABLE pgtopic.cursor_$topic DROP passed, DROP passed_as, ADD regex text;
UPDATE pgtopic.cursor_$topic c
SET regex = (SELECT '^(?:' || string_agg(b.regex, '|') || ')$' FROM pgtopic.binding_$topic b WHERE b.group_id = c.group_id);
ALTER TABLE pgtopic.binding_$topic DROP regex;

-- The delayed messages that a group has reached have their delivery rows, and are delivered from those.
ALTER TABLE pgtopic.cursor_$topic ADD delay_at timestamptz NOT NULL DEFAULT '-infinity', ADD delay_id bigint NOT NULL DEFAULT 0,
  ADD delay_floor bigint NOT NULL DEFAULT 0, ADD next_due_at timestamptz, ADD shift bigint NOT NULL DEFAULT 0,
  ADD leases uuid[] NOT NULL DEFAULT '{}', ADD ready_from timestamptz NOT NULL DEFAULT '-infinity',
  ADD revision bigint NOT NULL DEFAULT 0, ADD epoch bigint NOT NULL DEFAULT 0,
  ADD high_passed int8multirange, ADD high_taken int8multirange, ADD high_gap_id bigint, ADD high_gap_holders text[],
  ADD low_from bigint, ADD expired bigint,
  DROP CONSTRAINT cursor_$topic_pkey, ADD PRIMARY KEY (group_id, epoch);
UPDATE pgtopic.cursor_$topic c
SET delay_floor = claimed, leases = ARRAY(SELECT token FROM pgtopic.lease_$topic WHERE group_id = c.group_id);
ALTER TABLE pgtopic.lease_$topic ADD place_base bigint NOT NULL DEFAULT 0, ADD merged_ids bigint[],
  DROP CONSTRAINT lease_$topic_pkey, ADD PRIMARY KEY (token, group_id);
ALTER TABLE pgtopic.key_lease_$topic DROP CONSTRAINT key_lease_$topic_pkey, ADD PRIMARY KEY (token, group_id);
ALTER TABLE pgtopic.compaction_head_$topic ADD pending_from bigint, ADD first_id bigint;
ALTER TABLE pgtopic.tenant_$topic ADD revision bigint NOT NULL DEFAULT 0, ADD priority smallint NOT NULL DEFAULT 0,
  DROP CONSTRAINT tenant_$topic_pkey, ADD PRIMARY KEY (group_id, name, revision);
DROP INDEX pgtopic.tenant_$topic_expr_waiting_next_at_turn_idx;
CREATE INDEX tenant_$topic_line ON pgtopic.tenant_$topic ((group_id + 0), waiting, priority, next_at, turn);

ALTER TABLE pgtopic.cursor_$topic ADD awaited_until timestamptz, ADD cancelled_span int8range;
ALTER TABLE pgtopic.lease_$topic ADD cancelled_ids int8multirange;
CREATE TABLE pgtopic.outcome_$topic (
  message_id bigint NOT NULL,
  group_id bigint NOT NULL,
  expires_at timestamptz,
  kind text COLLATE "C" NOT NULL,
  value text,
  PRIMARY KEY (message_id, group_id, kind)
);
CREATE INDEX ON pgtopic.outcome_$topic (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX ON pgtopic.outcome_$topic (group_id, message_id) WHERE expires_at IS NULL;
CREATE TABLE pgtopic.passed_$topic (
  id bigint GENERATED ALWAYS AS IDENTITY,
  group_id bigint NOT NULL REFERENCES pgtopic.consumer_group ON DELETE CASCADE,
  reason text NOT NULL,
  ids int8multirange NOT NULL,
  delayed_ids int8multirange NOT NULL DEFAULT '{}',
  delay_at timestamptz,
  delay_id bigint,
  versions bigint[],
  types jsonb,
  regex text,
  low_ids int8multirange,
  PRIMARY KEY (group_id, id)
);
INSERT INTO pgtopic.passed_$topic (group_id, reason, ids)
SELECT group_id, 'upgrade', int8multirange(int8range(0, claimed, '(]'))
  - (SELECT coalesce(range_agg(message_ids), '{}') FROM pgtopic.lease_$topic WHERE group_id = c.group_id)
  - (SELECT coalesce(range_agg(int8range(message_id, message_id + 1)), '{}') FROM pgtopic.delivery_$topic WHERE group_id = c.group_id)
FROM pgtopic.cursor_$topic c WHERE claimed > 0;

-- A batch's key begins with its time, and only the newest can still be sent again. The rest expire where they are.
-- A reply gave a duplicate as the negated id of its original.
INSERT INTO pgtopic.batch_$topic (key, expires_at, reply)
SELECT key_hash, expires_at, CASE WHEN reply NOT LIKE '[%' THEN reply ELSE (
    SELECT json_build_object('ids', array_agg(CASE WHEN id > 0 THEN id END ORDER BY place),
      'originals', array_agg(CASE WHEN id < 0 THEN -id END ORDER BY place))::text
    FROM unnest(translate(reply, '[]', '{}')::bigint[]) WITH ORDINALITY item (id, place)) END
FROM pgtopic.idempotency_key_$topic
WHERE key_hash > decode('0001', 'hex') AND key_hash < decode('02', 'hex') AND message_id IS NULL
ORDER BY key_hash DESC LIMIT 20000;
ALTER TABLE pgtopic.idempotency_key_$topic RENAME reply TO fingerprint;

UPDATE pgtopic.worker SET progress = replace(progress::text, '"spared"', '"pinned"')::json
WHERE topic_id = $topic AND kind = 'retention';

-- The installer gives the new functions the grants of produce and claim, and then drops these two as well.
DECLARE
  v_revision CONSTANT text := CASE WHEN to_regproc('pgtopic.produce_r2_$topic') IS NULL THEN 'r1' ELSE 'r2' END;
BEGIN
  IF to_regproc('pgtopic.produce_r1_$topic') IS NOT NULL THEN
    EXECUTE format('ALTER FUNCTION pgtopic.produce_%1$s_$topic RENAME TO produce_$topic;
      ALTER FUNCTION pgtopic.claim_%1$s_$topic RENAME TO claim_$topic', v_revision);
    EXECUTE 'DROP FUNCTION ' || (
      SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc
      WHERE pronamespace = '"$schema"'::regnamespace AND proname ~ '^[a-z]+_r[12]_$topic$');
  END IF;
END;
