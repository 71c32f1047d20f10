/** How a claim begins: it finds out which stages it needs, and keeps the group's consumers and leases current. */
export function claimState({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- One statement for all the tests, so that a stage with nothing to do is never called, nor compiled. next_due is
    -- when a delivery row falls due or another caller's lease expires.
    CREATE FUNCTION ${schema}.groupState_r2_${topic}(
      p_group_id bigint, p_now timestamptz, p_held uuid[], p_instance uuid, p_instance_ms bigint, p_can_yield boolean
    ) RETURNS TABLE (
      needs_heartbeat boolean, next_due timestamptz, has_many_partitions boolean, regex text, may_yield boolean
    ) LANGUAGE sql STABLE AS $function$
      SELECT
        p_instance IS NOT NULL AND NOT EXISTS (
          SELECT FROM ${schema}.worker_instance
          WHERE id = p_instance AND waiting_for IS NULL AND heartbeat_at > p_now - p_instance_ms / 3 * interval '1 ms'),
        least(next_expiry, (SELECT * FROM ${schema}.nextDueAt_r2_${topic}(p_group_id, p_now))),
        (SELECT * FROM ${schema}.hasManyPartitions_r2_${topic}()),
        (SELECT * FROM ${schema}.bindings_r2_${topic}(p_group_id)),
        p_can_yield AND has_large_lease
      FROM (
        SELECT min(expires_at) FILTER (WHERE token <> ALL (p_held)) AS next_expiry,
          bool_or(upper(ids) - lower(ids) >= 256) AS has_large_lease
        FROM ${schema}.lease_${topic} WHERE group_id = p_group_id) leases
    $function$;

    -- Brings the group up to date with what has changed since its last claim.
    CREATE FUNCTION ${schema}.followChanges_r2_${topic}(INOUT p_cursor ${schema}.cursor_${topic}, p_now timestamptz, p_group text, p_limits jsonb)
    LANGUAGE plpgsql AS $function$
    BEGIN
      IF p_now < p_cursor.clock_at - interval '1 second' THEN p_cursor := ${schema}.followClock_r2_${topic}(p_cursor, p_now); END IF;
      IF p_cursor.types IS NOT NULL AND p_cursor.declaration NOT LIKE '%,"types":%' THEN
        p_cursor := ${schema}.dropNames_r2_${topic}(p_cursor, p_group);
      END IF;
      IF p_cursor.passed <> p_cursor.claimed OR p_cursor.passed_as <> hashtextextended(p_cursor.declaration, 0) THEN
        PERFORM ${schema}.closeSkipped_r2_${topic}(p_cursor);
      END IF;
      IF p_limits <> coalesce(p_cursor.limits, '{}') THEN p_cursor := ${schema}.setLimits_r2_${topic}(p_cursor.group_id, p_limits); END IF;
    END $function$;

    -- Written under the cursor's lock, so that a change of the group's declaration sees every running consumer.
    CREATE FUNCTION ${schema}.heartbeat_r2_${topic}(
      p_group_id bigint, p_now timestamptz, p_instance uuid, p_instance_ms bigint, p_identity text
    ) RETURNS void LANGUAGE plpgsql AS $function$
    BEGIN
      INSERT INTO ${schema}.worker_instance (id, worker_id, identity, started_at, heartbeat_at, expires_at)
      SELECT p_instance, id, p_identity, p_now, p_now, p_now + p_instance_ms * interval '1 ms'
      FROM ${schema}.worker WHERE group_id = p_group_id AND kind = 'consume'
      ON CONFLICT (id) DO UPDATE SET waiting_for = NULL, heartbeat_at = p_now, expires_at = excluded.expires_at;
    END $function$;

    -- Settles up to eight expired leases for their holders, which makes their messages due. A transactional handler
    -- that is still running has its lease locked: that one is skipped, and reported as overdue.
    CREATE FUNCTION ${schema}.reclaimExpired_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_batch ${schema}.batch_r2, p_now timestamptz, p_group text, p_held uuid[]
    ) RETURNS ${schema}.batch_r2 LANGUAGE plpgsql AS $function$
    DECLARE
      v_limit CONSTANT integer := 8;
      v_token uuid;
      v_reclaimed integer := 0;
    BEGIN
      FOR v_token IN
        SELECT token FROM ${schema}.lease_${topic}
        WHERE group_id = p_cursor.group_id AND expires_at <= p_now AND token <> ALL (p_held)
        ORDER BY expires_at LIMIT v_limit FOR UPDATE SKIP LOCKED
      LOOP
        p_batch.failures := p_batch.failures || coalesce(
          ${schema}.settle_r2_${topic}(p_group, v_token, '{}', '{}', '{}', 'expired', false)::jsonb -> 'failures', '[]');
        v_reclaimed := v_reclaimed + 1;
      END LOOP;
      p_batch.more := v_reclaimed = v_limit;
      p_batch.overdue := v_reclaimed = 0;
      RETURN p_batch;
    END $function$;`;
}
