-- Leases messages to the caller: those that are due first, then new rows. p_request has the first fields of a
-- claim_state. The last row is the JSON of the reply. Each one before it has some messages, in id order, and
-- the reply has the order in which they run, if that may be another.
--
-- This is the whole of a claim that finds only new rows. Each expression that runs here keeps a plan on the connection
-- for each topic, so all else is in shared stages. The planner settings are those of produce, for the same reason.
CREATE FUNCTION pgtopic.claim_$topic(p_group text, p_declaration text, p_request jsonb) RETURNS SETOF text LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $fn$
DECLARE
  claim pgtopic.claim_state := pgtopic.new_claim($topic, $partition_size, p_group, p_request);
  v_declaration text;
  v_has_many_partitions boolean;
  v_high_from bigint;
  v_run record;
  v_token uuid;
  v_row tid;
BEGIN
  -- The cursor's lock serializes the group's claims, settles, seeks and redrives. All else is read in later
  -- statements, whose snapshots include what the lock's previous holder did.
  SELECT declaration, group_id, versions, types, regex, paused, claimed, claimed, committed, final_id, gap_id, gap_since,
    gap_holders, clock_at, clock_peak, limits, rate_window, by_tenant, retries_turn, delay_at, delay_id, delay_floor,
    next_due_at, shift, shift, leases, ready_from, cancelled_span, high_passed, high_gap_id, high_gap_holders, low_from
  INTO v_declaration, claim.group_id, claim.versions, claim.types, claim.regex, claim.paused, claim.claimed_before,
    claim.claimed, claim.committed, claim.final_id, claim.gap_id, claim.gap_since, claim.gap_holders, claim.clock_at,
    claim.clock_peak, claim.limits, claim.rate_window, claim.by_tenant, claim.retries_turn, claim.delay_at, claim.delay_id,
    claim.delay_floor, claim.next_due_at, claim.shift, claim.place_base, claim.leases, claim.ready_from,
    claim.cancelled_span, claim.high_passed, claim.high_gap_id, claim.high_gap_holders, claim.low_from
  FROM pgtopic.cursor_$topic
  WHERE group_id = (SELECT id FROM pgtopic.consumer_group WHERE topic_id = $topic AND name = p_group)
  ORDER BY epoch DESC LIMIT 1 FOR UPDATE;

  -- Hidden rows would look like an empty log, or like a gap that the cursor may pass.
  IF v_declaration IS DISTINCT FROM p_declaration OR row_security_active('pgtopic.message_log_$topic'::regclass)
    OR row_security_active('pgtopic.delivery_$topic'::regclass)
    OR row_security_active('pgtopic.compaction_head_$topic'::regclass)
  THEN
    PERFORM pgtopic.assert_visible($topic);
    IF v_declaration IS DISTINCT FROM p_declaration THEN
      RETURN NEXT json_build_object('status', CASE WHEN v_declaration IS NULL THEN 'absent' ELSE 'differs' END);
      RETURN;
    END IF;
  END IF;
  claim := pgtopic.follow_changes(claim);

  -- One statement for all the tests, so that a stage with nothing to do is never called.
  SELECT due.*, leases.*,
    claim.instance IS NOT NULL AND NOT EXISTS (
      SELECT FROM pgtopic.worker_instance WHERE id = claim.instance AND waiting_for IS NULL
        AND heartbeat_at > claim.now - claim.instance_ms / 3 * interval '1 ms'),
    -- A generic plan locks every partition. Past this many, it is cheaper to plan each read of the log anew.
    EXISTS (SELECT FROM pg_inherits WHERE inhparent = 'pgtopic.message_log_$topic'::regclass OFFSET 16),
    (SELECT first_id FROM pgtopic.job_options_$topic ORDER BY first_id LIMIT 1)
  INTO claim.has_fresh, claim.retry_at, claim.high_at, claim.low_at, claim.delayed_at, claim.due_at, claim.first_ready_at,
    claim.next_expiry, claim.in_flight, claim.has_large_lease, claim.needs_heartbeat, v_has_many_partitions, claim.options_from
  FROM pgtopic.next_due_$topic(claim.group_id, claim.now, claim.ready_from, NULL) due, (
    SELECT min(expires_at) FILTER (WHERE token <> ALL (claim.own_leases)),
      coalesce(sum(pgtopic.count_ids(message_ids)) FILTER (WHERE claim.limits IS NOT NULL), 0),
      bool_or(upper(message_ids) - lower(message_ids) >= 256
        AND EXISTS (SELECT FROM pgtopic.key_lease_$topic WHERE group_id = l.group_id AND token = l.token))
    FROM pgtopic.lease_$topic l WHERE group_id = claim.group_id AND token = ANY (claim.leases)) leases;
  IF claim.options_from IS NOT NULL THEN
    -- The high lane also has work if it keeps reading many messages that it has passed. Only its index has this order.
    v_high_from := pgtopic.high_from(claim);
    IF v_has_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
    SELECT count(*) > pgtopic.most_high_reread() OR bool_or(is_new) IS TRUE,
      CASE WHEN count(*) <= pgtopic.most_high_reread() AND bool_and(can_run) FILTER (WHERE is_new)
        THEN range_agg(int8range(id, id + 1)) FILTER (WHERE is_new) END,
      sum(bytes) FILTER (WHERE is_new), EXISTS (
        SELECT FROM pgtopic.delivery_$topic
        WHERE group_id + 0 = claim.group_id AND state <> 'dead' AND expires_at BETWEEN claim.ready_from AND claim.now)
    INTO claim.has_high, claim.high_ids, claim.high_bytes, claim.has_expired FROM (
      SELECT id, bytes, (id <@ claim.high_passed) IS NOT TRUE AS is_new,
        wanted AND deliver_at IS NULL AND (expires_at <= claim.now) IS NOT TRUE AS can_run
      FROM pgtopic.group_log_$topic(claim.versions, claim.types, claim.regex, p_log => 'pgtopic.message_log_$topic')
      WHERE priority IS NOT NULL AND (priority, id) >= (1, v_high_from) AND id >= v_high_from
      ORDER BY priority, id LIMIT pgtopic.most_high_reread() + 1) m;
    IF v_has_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
  END IF;
  claim := pgtopic.before_new_rows(claim);

  IF v_has_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
  IF claim.takes_new THEN
    -- Usually the next rows follow the cursor without a gap and are wanted now or of other types, and one pass shows
    -- it. With bindings they seldom are, so the pass only looks whether there are any.
    SELECT count(*) FILTER (WHERE in_run AND wanted) AS rows, coalesce(sum(bytes) FILTER (WHERE in_run AND wanted), 0) AS bytes,
      bool_or(in_run AND wanted AND claim.ordered AND key IS NOT NULL) IS TRUE AS may_wait, max(id) AS last_id,
      jsonb_agg(jsonb_build_array(id, name, schema_version)) FILTER (WHERE in_run AND NOT wanted AND eligible) AS unlisted
    INTO v_run FROM (
      SELECT bytes, key, wanted, id, name, schema_version, NOT $compacted AND eligible AS eligible,
        id > claim.claimed AND id <= claim.claimed + claim.room AND claim.regex IS NULL
          AND deliver_at IS NULL AND priority IS NULL AND (expires_at <= claim.now) IS NOT TRUE AS in_run
      FROM pgtopic.group_log_$topic(claim.versions, claim.types, NULL, p_log => 'pgtopic.message_log_$topic') WHERE id >= claim.claimed
      ORDER BY id LIMIT CASE WHEN claim.regex IS NULL THEN claim.room ELSE 0 END + 2) m;
    claim := pgtopic.take_new_rows(claim, v_run.rows, v_run.bytes::bigint, v_run.may_wait, v_run.last_id, v_run.unlisted);
  END IF;

  IF claim.may_wait OR claim.skipped > 0 OR claim.due_at <= claim.now OR claim.by_tenant OR claim.parks_all OR claim.options_from IS NOT NULL THEN
    claim := pgtopic.after_new_rows(claim);
    SELECT due_at INTO claim.due_at
    FROM pgtopic.next_due_$topic(claim.group_id, claim.now, claim.ready_from, CASE WHEN claim.awaits_cancel THEN claim.now END);
  END IF;
  IF claim.cancelled_span && claim.due + claim.new THEN claim := pgtopic.drop_cancelled(claim); END IF;

  IF NOT isempty(claim.due + claim.new) THEN
    -- A row holds up to 64 messages, in the columns that claim-part.ts describes. Writing a number as text costs about
    -- as much as reading a message, so what they have in common is written once. One string for the whole claim would
    -- be copied several times, each into fresh memory.
    RETURN QUERY SELECT concat(
      '[', CASE WHEN ids[cardinality(ids)] - ids[1] < cardinality(ids) THEN to_json(ids[1]) ELSE to_json(ids) END,
      ',', CASE WHEN versions[1] = ALL (versions) THEN to_json(versions[1]) ELSE to_json(versions) END,
      ',', CASE WHEN times[1] = ALL (times) THEN to_json((date_part('epoch', times[1]) * 1000)::bigint)
        ELSE to_json(ARRAY(SELECT (date_part('epoch', each) * 1000)::bigint FROM unnest(times) each)) END,
      ',', CASE WHEN array_remove(keys, NULL) = '{}' THEN 'null' ELSE to_json(keys) END,
      ',', CASE WHEN array_remove(names, names[1]) = '{}' THEN coalesce(to_json(names[1]), 'null') ELSE to_json(names) END,
      ',{', rare, '},[', payloads, ']]')
    FROM unnest(claim.due + claim.new) span, generate_series(lower(span), upper(span) - 1, 64) start, LATERAL (
      SELECT array_agg(id) AS ids, array_agg(schema_version) AS versions, array_agg(created_at) AS times,
        array_agg(key) AS keys, array_agg(name) AS names, string_agg(payload::text, ',') AS payloads,
        string_agg(concat(
          '"', id, '":[', attempt, ',', compaction_rank, ',', coalesce(to_json(routing_key), 'null'),
          ',', coalesce(headers, 'null'), ',null,', coalesce(to_json(tenant), 'null'),
          CASE WHEN priority IS NOT NULL OR expires_at IS NOT NULL THEN concat(
            ',false,null,', coalesce(priority, 0), ',' || (date_part('epoch', expires_at) * 1000)::bigint) END, ']'), ',')
          FILTER (WHERE compaction_rank <> 0 OR routing_key IS NOT NULL OR headers IS NOT NULL OR attempt <> 1
            OR tenant IS NOT NULL OR priority IS NOT NULL OR expires_at IS NOT NULL) AS rare
      FROM (
        SELECT *, coalesce(CASE WHEN id <@ claim.due
          THEN (SELECT attempts + 1 FROM pgtopic.delivery_$topic WHERE group_id = claim.group_id AND message_id = id) END, 1) AS attempt
        FROM pgtopic.message_log_$topic
        -- The last two bounds let a custom plan leave out the other partitions.
        WHERE id >= start AND id < least(start + 64, upper(span))
          AND id >= least(lower(claim.due), lower(claim.new)) AND id <= greatest(upper(claim.due), claim.claimed)
        ORDER BY id) m) part
    WHERE ids IS NOT NULL;
    IF v_has_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;

    INSERT INTO pgtopic.lease_$topic (token, group_id, expires_at, duration_ms, max_attempts, backoff_ms, max_backoff_ms,
      ordered, isolated, message_ids, place_base, merged_ids)
    VALUES (gen_random_uuid(), claim.group_id, claim.now + claim.lease_ms * interval '1 ms', claim.lease_ms,
      claim.max_attempts, claim.backoff_ms, claim.max_backoff_ms, claim.ordered,
      claim.isolated AND upper(claim.due) - lower(claim.due) = 1, claim.due + claim.new, claim.place_base,
      CASE WHEN claim.keys IS NOT NULL THEN claim.merged_ids END)
    RETURNING token, ctid, claim.leases || token INTO v_token, v_row, claim.leases;
    IF claim.keys IS NOT NULL THEN
      INSERT INTO pgtopic.key_lease_$topic VALUES (claim.group_id, v_token, claim.keys, claim.holds_keys);
    END IF;
  END IF;
  claim := pgtopic.finish_claim(claim);
  IF claim.has_changed THEN PERFORM pgtopic.advance_cursor_$topic(claim.group_id, claim); END IF;
  RETURN NEXT pgtopic.claim_reply(claim, v_token, v_row);
END $fn$;
