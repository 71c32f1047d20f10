-- A seek puts the group before the message that follows the id p_claimed. p_time is the time that was asked for, if any.
-- p_is_back is the direction, except that a time in the future is always forward.

-- Null for a seek forward. For a seek back, the time after which delayed messages fall due again.
CREATE FUNCTION pgtopic.rewind_time(p_topic_id bigint, p_claimed bigint, p_time timestamptz, p_is_back boolean, OUT at timestamptz)
LANGUAGE plpgsql AS $fn$
BEGIN
  PERFORM pgtopic.refresh_log(p_topic_id);
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    SELECT coalesce($2 - interval '1 us', (SELECT created_at FROM pgtopic.message_log_$topic WHERE id > $1 ORDER BY id LIMIT 1), pgtopic.now())
    WHERE $3 AND ($2 > pgtopic.now()) IS NOT TRUE
  $$) INTO at USING p_claimed, p_time, p_is_back;
END $fn$;

-- Call it under the cursor's lock. Leases are voided, and what lies after the position is delivered again. Of what
-- lies before it, a seek back abandons nothing, and a seek forward leaves only the dead letters.
--
-- A transactional handler's lock on its lease allows an update but not a delete. So leases are emptied, which makes
-- such a handler roll back, and only those that are not locked are deleted at once.
CREATE FUNCTION pgtopic.seek_group(p_topic_id bigint, p_group_id bigint, p_claimed bigint, p_time timestamptz, p_is_back boolean)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $fn$
DECLARE
  v_rewind_at CONSTANT timestamptz := pgtopic.rewind_time(p_topic_id, p_claimed, p_time, p_is_back);
  v_tokens uuid[];
  v_keys text[];
BEGIN
  PERFORM pgtopic.record_seek(p_topic_id, p_group_id, p_claimed, v_rewind_at);

  -- What a seek back keeps of a lease goes into a copy, which is then released.
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    WITH open AS MATERIALIZED (SELECT *, gen_random_uuid() AS copy FROM pgtopic.lease_$topic WHERE group_id = $1 FOR NO KEY UPDATE),
    kept AS (SELECT * FROM open WHERE $4 AND lower(message_ids) <= $2),
    voided AS (UPDATE pgtopic.lease_$topic SET message_ids = '{}', expires_at = least(expires_at, $3) WHERE group_id = $1 AND token IN (SELECT token FROM open)),
    keys AS (DELETE FROM pgtopic.key_lease_$topic WHERE group_id = $1 RETURNING *),
    copied_keys AS (INSERT INTO pgtopic.key_lease_$topic SELECT $1, copy, keys, holds FROM keys JOIN kept USING (token)),
    copied AS (
      INSERT INTO pgtopic.lease_$topic SELECT (jsonb_populate_record(NULL::pgtopic.lease_$topic, to_jsonb(kept) || jsonb_build_object('token', copy))).*
      FROM kept RETURNING token),
    listed AS (UPDATE pgtopic.cursor_$topic SET leases = leases || ARRAY(TABLE copied) WHERE group_id = $1)
    SELECT ARRAY(TABLE copied), ARRAY(SELECT unnest(keys.keys) FROM keys)
  $$) INTO v_tokens, v_keys USING p_group_id, p_claimed, pgtopic.now(), v_rewind_at IS NOT NULL;
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    SELECT pgtopic.settle_$topic(name, token, '{}', '{}', '{}', 'lenient', false) FROM pgtopic.consumer_group, unnest($2) token WHERE id = $1
  $$) USING p_group_id, v_tokens;

  EXECUTE pgtopic.for_topic(p_topic_id, $$
    WITH leases AS (
      DELETE FROM pgtopic.lease_$topic
      WHERE group_id = $1 AND token IN (SELECT token FROM pgtopic.lease_$topic WHERE group_id = $1 FOR UPDATE SKIP LOCKED)),
    deliveries AS (DELETE FROM pgtopic.delivery_$topic WHERE group_id = $1 AND $3 IS NULL AND state <> 'dead')
    UPDATE pgtopic.cursor_$topic SET claimed = $2, committed = least(committed, $2), shift = shift + greatest(claimed - $2, 0),
      gap_id = NULL, gap_since = NULL, gap_holders = NULL,
      high_passed = NULL, high_taken = nullif(high_taken * int8multirange(int8range(0, $2, '[]')), '{}'),
      low_from = CASE WHEN $3 IS NOT NULL AND low_from <= $2 THEN low_from END,
      delay_floor = CASE WHEN $3 IS NULL THEN $2 ELSE least(delay_floor, $2) END,
      delay_at = least(delay_at, coalesce($3, '-infinity')),
      delay_id = CASE WHEN $3 < delay_at THEN 9007199254740991 ELSE delay_id END,
      next_due_at = CASE WHEN $3 < delay_at THEN least(next_due_at, $3) WHEN $3 IS NOT NULL THEN next_due_at END
    WHERE group_id = $1
  $$) USING p_group_id, p_claimed, v_rewind_at;
  PERFORM pgtopic.close_skipped(p_topic_id, p_group_id, p_claimed), pgtopic.forget_expired_after(p_topic_id, p_group_id, p_claimed);

  -- The rows of messages that will come from the log again. No lease is left, so a key that has no ready row gets one:
  -- an earlier message that was redriven or replayed may have waited for a voided lease.
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    WITH deleted AS (
      DELETE FROM pgtopic.delivery_$topic d USING pgtopic.cursor_$topic c
      WHERE c.group_id = $1 AND d.group_id = $1 AND (message_id > claimed OR (c.next_due_at IS NOT NULL AND (
        SELECT is_ahead AND id > delay_floor FROM pgtopic.group_log_$topic(NULL, NULL, NULL, NULL, NULL, delay_at, delay_id) WHERE id = message_id)))
      RETURNING key, state, held)
    SELECT pgtopic.free_keys($topic, $1, pgtopic.now(), 0, array_agg(key) || $2) FROM deleted WHERE key IS NOT NULL AND (state = 'ready' OR held)
  $$) USING p_group_id, v_keys;
  PERFORM pgtopic.lower_bounds(p_topic_id, p_group_id, NULL);
  EXECUTE pgtopic.for_topic(p_topic_id, $$ SELECT pgtopic.advance_cursor_$topic($1) $$) USING p_group_id;
  -- A sender to a stream becomes a new one, so that receivers take none of a replay for a duplicate.
  DELETE FROM pgtopic.stream_sender WHERE group_id = p_group_id;
END $fn$;
