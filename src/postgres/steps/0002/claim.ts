const MAX_BYTES = 8 * 1024 * 1024;
const ISO_TIME = `'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'`;

export function claim({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- Leases up to p_max messages to the caller: those that are due first, then new rows. p_held are the caller's open
    -- leases, and p_instance names a running consumer, whose heartbeat this is. p_limits, unless null, become the
    -- group's. With p_holds, a message of this lease that dies keeps its key. p_free and p_ahead are for applyLimits.
    -- p_breaker_ms, unless null, is how long to show the caller's breaker as open. p_yields is for blockingLease.
    --
    -- The last row is the JSON of the reply. Each one before it has some messages, in id order, with commas between.
    -- The planner settings are those of produce, for the same reason.
    --
    -- Each expression that runs keeps a plan on the connection, so what is rare sits behind a few shared tests.
    CREATE FUNCTION ${schema}.claim_r2_${topic}(
      p_group text, p_declaration text, p_max integer, p_lease_ms bigint, p_ordered boolean, p_max_attempts bigint,
      p_backoff_ms bigint, p_max_backoff_ms bigint, p_held uuid[], p_instance uuid, p_instance_ms bigint,
      p_identity text, p_limits jsonb, p_holds boolean,
      p_free integer DEFAULT NULL, p_ahead integer DEFAULT NULL, p_breaker_ms bigint DEFAULT NULL,
      p_yields integer DEFAULT NULL
    ) RETURNS SETOF text LANGUAGE plpgsql
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
    SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $function$
    DECLARE
      v_cursor ${schema}.cursor_${topic};
      v_now timestamptz;
      v_needs_heartbeat boolean;
      v_next_due timestamptz;
      v_has_many_partitions boolean;
      v_regex text;
      v_may_yield boolean;
      v_batch ${schema}.batch_r2;
      v_token uuid;
      v_row tid;
      v_count integer;
      v_limited text;
    BEGIN
      -- Hidden rows would look like an empty log, or like a gap that the cursor may pass.
      IF row_security_active('${schema}.message_log_${topic}'::regclass)
        OR row_security_active('${schema}.delivery_${topic}'::regclass)
        OR row_security_active('${schema}.compaction_head_${topic}'::regclass)
        OR row_security_active('${schema}.binding_${topic}'::regclass)
      THEN
        PERFORM ${schema}.assertVisible_r2_${topic}();
      END IF;

      -- The cursor's lock serializes the group's claims, settles, seeks and redrives. All else is read in later
      -- statements, whose snapshots include what the lock's previous holder did.
      SELECT * INTO v_cursor FROM ${schema}.cursor_${topic}
      WHERE group_id = (SELECT id FROM ${schema}.consumer_group WHERE topic_id = ${topic} AND name = p_group) FOR UPDATE;
      v_now := ${schema}.now();
      IF v_cursor.declaration IS DISTINCT FROM p_declaration OR v_now < v_cursor.clock_at - interval '1 second'
        OR p_limits IS NOT NULL OR v_cursor.passed <> v_cursor.claimed
        OR v_cursor.passed_as <> hashtextextended(p_declaration, 0)
        OR (v_cursor.types IS NOT NULL AND p_declaration NOT LIKE '%,"types":%')
      THEN
        IF v_cursor.declaration IS DISTINCT FROM p_declaration THEN
          RETURN NEXT json_build_object('status', CASE WHEN FOUND THEN 'differs' ELSE 'absent' END);
          RETURN;
        END IF;
        v_cursor := ${schema}.followChanges_r2_${topic}(v_cursor, v_now, p_group, p_limits);
      END IF;
      v_batch := ROW('{}', '{}', NULL, p_max, ${MAX_BYTES}, v_cursor.claimed, v_cursor.skipped,
        false, false, false, NULL, false, 0, NULL, false, false, false, false, false, '[]');

      SELECT * INTO v_needs_heartbeat, v_next_due, v_has_many_partitions, v_regex, v_may_yield
      FROM ${schema}.groupState_r2_${topic}(v_cursor.group_id, v_now, p_held, p_instance, p_instance_ms,
        p_ordered AND p_yields IS NOT NULL AND v_cursor.limits IS NULL);
      IF v_needs_heartbeat OR p_breaker_ms IS NOT NULL THEN
        IF v_needs_heartbeat THEN
          PERFORM ${schema}.heartbeat_r2_${topic}(v_cursor.group_id, v_now, p_instance, p_instance_ms, p_identity);
        END IF;
        UPDATE ${schema}.cursor_${topic} SET breaker_until = v_now + nullif(p_breaker_ms, 0) * interval '1 ms'
        WHERE group_id = v_cursor.group_id AND p_breaker_ms IS NOT NULL;
      END IF;

      IF (v_cursor.paused OR v_next_due <= v_now OR v_cursor.limits IS NOT NULL OR v_cursor.by_tenant
        OR v_has_many_partitions OR v_may_yield) IS NOT TRUE
      THEN
        v_batch := ${schema}.takeNew_r2_${topic}(v_cursor, v_batch, v_now, v_regex, p_ordered);
      ELSIF v_cursor.paused THEN
        v_next_due := NULL;
      ELSE
        IF v_next_due <= v_now THEN
          PERFORM FROM ${schema}.lease_${topic} WHERE group_id = v_cursor.group_id AND expires_at <= v_now AND token <> ALL (p_held);
          IF FOUND THEN
            v_batch := ${schema}.reclaimExpired_r2_${topic}(v_cursor, v_batch, v_now, p_group, p_held);
            v_now := ${schema}.now();
          END IF;
        END IF;
        IF v_cursor.limits IS NOT NULL THEN
          v_batch := ${schema}.applyLimits_r2_${topic}(v_cursor, v_batch, v_now, p_free, p_ahead);
        END IF;
        v_batch := ${schema}.gather_r2_${topic}(v_cursor, v_batch, v_now, v_next_due <= v_now, v_has_many_partitions,
          v_regex, p_ordered, p_held = '{}', CASE WHEN v_may_yield THEN p_yields END);
      END IF;

      IF v_batch.may_wait OR v_batch.skipped > v_cursor.skipped OR v_next_due <= v_now
        OR (v_cursor.by_tenant AND NOT v_cursor.paused)
      THEN
        v_batch := ${schema}.setAside_r2_${topic}(v_cursor, v_batch, v_now, v_regex, p_ordered);
        v_next_due := least(v_batch.tenant_due_at,
          (SELECT * FROM ${schema}.nextDueAt_r2_${topic}(v_cursor.group_id, v_now, v_batch.awaits_cancel)),
          (SELECT min(expires_at) FROM ${schema}.lease_${topic}
           WHERE group_id = v_cursor.group_id AND expires_at > v_now AND token <> ALL (p_held)));
      END IF;

      IF NOT isempty(v_batch.due + v_batch.new) THEN
        RETURN QUERY SELECT * FROM ${schema}.readMessages_r2_${topic}(
          v_cursor.group_id, v_batch.due + v_batch.new, upper(v_batch.due) - 1);
        IF v_has_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
        INSERT INTO ${schema}.lease_${topic}
          (token, group_id, expires_at, duration_ms, max_attempts, backoff_ms, max_backoff_ms, ordered, solo, ids)
        VALUES (gen_random_uuid(), v_cursor.group_id, v_now + p_lease_ms * interval '1 ms', p_lease_ms, p_max_attempts,
          p_backoff_ms, p_max_backoff_ms, p_ordered, v_batch.solo AND upper(v_batch.due) - lower(v_batch.due) = 1,
          v_batch.due + v_batch.new)
        RETURNING token, ctid, (SELECT sum(upper(span) - lower(span)) FROM unnest(ids) span) INTO v_token, v_row, v_count;
        IF v_batch.keys IS NOT NULL THEN
          INSERT INTO ${schema}.key_lease_${topic} VALUES (v_cursor.group_id, v_token, v_batch.keys, p_holds);
        END IF;
        -- A smaller reply fits the socket's buffer, so sending it never waits for the client.
        IF ${MAX_BYTES} - v_batch.room_bytes + v_count * 64 > 16384 THEN
          PERFORM ${schema}.limitSendTime_r2_${topic}(p_lease_ms);
        END IF;
      END IF;

      IF v_cursor.limits IS NOT NULL AND NOT v_cursor.paused THEN
        SELECT * INTO v_next_due, v_limited
        FROM ${schema}.chargeLimits_r2_${topic}(v_cursor, v_batch, v_now, coalesce(v_count, 0), p_held, v_next_due);
      END IF;

      -- An idle group's claim writes nothing.
      IF v_count > 0 OR v_next_due IS NOT NULL OR (v_cursor.committed < v_cursor.claimed AND p_held = '{}')
        OR v_batch.claimed <> v_cursor.claimed OR v_batch.skipped <> v_cursor.skipped
      THEN
        PERFORM ${schema}.advanceCursor_r2_${topic}(v_cursor.group_id, v_batch.claimed, v_batch.skipped);
      END IF;

      -- Times are in UTC. In the session's zone the last hours of 9999 can fall in a year that clients cannot parse.
      RETURN NEXT json_build_object('status', 'claimed', 'groupId', v_cursor.group_id, 'token', v_token, 'row', v_row,
        'now', to_char(v_now AT TIME ZONE 'UTC', ${ISO_TIME}), 'nextDueAt', to_char(v_next_due AT TIME ZONE 'UTC', ${ISO_TIME}),
        'count', coalesce(v_count, 0), 'keyed', v_batch.keys IS NOT NULL, 'isolated', v_batch.solo, 'wantsIsolation', v_batch.wants_solo,
        'parked', v_batch.parked, 'blockedBy', v_batch.blocked_by,
        'more', (v_batch.more OR v_next_due <= v_now) IS TRUE AND v_limited IS NULL,
        'atGap', v_batch.at_gap OR v_batch.awaits_cancel, 'hasLimits', v_cursor.limits IS NOT NULL, 'limitedBy', v_limited,
        'overdue', v_batch.overdue, 'failures', v_batch.failures,
        'clockBehindMs', CASE WHEN v_cursor.clock_peak > v_now THEN 1000 * date_part('epoch', v_cursor.clock_peak - v_now) END);
    END $function$;`;
}
