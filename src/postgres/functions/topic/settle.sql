-- Records what became of a lease's messages. Those in p_keep stay in the lease, which is then renewed, and those named
-- nowhere go back without using an attempt. p_failed maps ids to { error, stack, permanent, retryAfterMs }.
-- p_reports is for store_reports.
--
-- p_mode is 'strict' to refuse ids that are not in the lease, 'lenient' to ignore them, and 'expired' when a claim
-- settles for a holder that is gone. The reply is JSON. The planner settings are those of produce.
CREATE FUNCTION pgtopic.settle_$topic(
  p_group text, p_token uuid, p_done int8multirange, p_failed jsonb, p_keep int8multirange, p_mode text, p_notify boolean,
  p_reports jsonb DEFAULT NULL
) RETURNS text LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $fn$
DECLARE
  settle pgtopic.settle_state;
  v_ready_from timestamptz;
  v_committed bigint;
  v_clock_at timestamptz;
  v_limits jsonb;
  v_has_rows boolean;
  v_keys text[];
  v_due_at timestamptz;
  v_refusal json;
BEGIN
  -- The cursor's lock serializes the group's claims, settles, seeks and redrives.
  SELECT group_id, ready_from, committed, clock_at, limits INTO settle.group_id, v_ready_from, v_committed, v_clock_at, v_limits
  FROM pgtopic.cursor_$topic
  WHERE group_id = (SELECT id FROM pgtopic.consumer_group WHERE topic_id = $topic AND name = p_group)
  ORDER BY epoch DESC LIMIT 1 FOR UPDATE;
  settle.now := pgtopic.follow_clock($topic, settle.group_id, v_clock_at);

  -- Waiting here for a transactional handler would block the whole group.
  SELECT $topic, token, message_ids, done, cancelled_ids, max_attempts, backoff_ms, max_backoff_ms, ordered, isolated, place_base, merged_ids,
    (done - p_keep + p_done) * message_ids, p_keep * message_ids - p_done, p_mode = 'expired', p_notify,
    (SELECT delivery_log FROM pgtopic.topic WHERE id = $topic),
    (SELECT true FROM pgtopic.delivery_$topic
     WHERE group_id = l.group_id AND message_id > v_committed AND state <> 'dead' ORDER BY message_id LIMIT 1)
  INTO settle.topic_id, settle.token, settle.message_ids, settle.committed_ids, settle.cancelled_ids, settle.max_attempts,
    settle.backoff_ms, settle.max_backoff_ms, settle.ordered, settle.isolated, settle.place_base, settle.merged_ids, settle.done, settle.keep,
    settle.expired, settle.notify, settle.logging, v_has_rows
  FROM pgtopic.lease_$topic l WHERE group_id = settle.group_id AND token = p_token FOR UPDATE SKIP LOCKED;
  IF NOT FOUND OR isempty(settle.message_ids) OR p_mode = 'strict' THEN
    v_refusal := pgtopic.refuse_settle($topic, settle.group_id, p_token, settle.message_ids, p_done, p_failed);
    IF v_refusal IS NOT NULL THEN RETURN v_refusal; END IF;
  END IF;
  DELETE FROM pgtopic.key_lease_$topic WHERE group_id = settle.group_id AND token = p_token
  RETURNING keys, holds INTO v_keys, settle.holds_keys;
  IF settle.cancelled_ids IS NOT NULL THEN settle := pgtopic.end_cancelled(settle); END IF;

  -- When all went well, no message is read and no row is written for any.
  IF settle.done <> settle.message_ids OR settle.logging = 'all' OR v_has_rows THEN
    settle := pgtopic.record_outcomes(settle, p_failed);
    -- Each run of ids is one scan of the primary key: given a list, a planner with stale statistics may read the
    -- group's every row and compare it with the list.
    DELETE FROM pgtopic.delivery_$topic WHERE ctid = ANY (ARRAY(
      SELECT d.ctid FROM unnest(settle.done) span, LATERAL (
        SELECT ctid FROM pgtopic.delivery_$topic
        WHERE group_id = settle.group_id AND message_id >= lower(span) AND message_id < upper(span) OFFSET 0) d));
    IF v_keys IS NOT NULL THEN
      PERFORM pgtopic.free_keys($topic, settle.group_id, settle.now, v_committed, v_keys, settle.kept_keys);
    END IF;
    SELECT due_at INTO v_due_at FROM pgtopic.next_due_$topic(settle.group_id, settle.now, least(v_ready_from, settle.now), NULL);
  END IF;
  IF p_reports IS NOT NULL THEN
    PERFORM pgtopic.store_reports($topic, settle.group_id, p_reports, settle.message_ids, settle.done - coalesce(settle.cancelled_ids, '{}'));
  END IF;

  IF isempty(settle.keep) THEN
    DELETE FROM pgtopic.lease_$topic WHERE group_id = settle.group_id AND token = p_token;
  ELSE
    UPDATE pgtopic.lease_$topic SET message_ids = settle.keep, expires_at = settle.now + duration_ms * interval '1 ms'
    WHERE group_id = settle.group_id AND token = p_token;
    INSERT INTO pgtopic.key_lease_$topic SELECT settle.group_id, p_token, settle.kept_keys, settle.holds_keys
    WHERE settle.kept_keys IS NOT NULL;
  END IF;
  PERFORM pgtopic.advance_cursor_$topic(settle.group_id);
  RETURN pgtopic.settle_reply(settle, v_due_at, v_limits, p_mode = 'strict');
END $fn$;
