/**
 * What claim, settle and retention call under the cursor's lock. A function's plans are cached whoever calls it first,
 * so these have planner settings of their own.
 */
export function cursor({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- committed follows claimed, up to just below the lowest open lease or unresolved row. A gap that the cursor has
    -- passed is forgotten.
    CREATE FUNCTION ${schema}.advanceCursor_r2_${topic}(p_group_id bigint, p_claimed bigint, p_skipped bigint)
    RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $function$
    BEGIN
      UPDATE ${schema}.cursor_${topic} c SET claimed = p_claimed, skipped = p_skipped, clock_at = ${schema}.now(),
        passed = CASE WHEN passed = claimed THEN p_claimed ELSE passed END,
        committed = least(p_claimed,
          (SELECT * FROM ${schema}.firstUnresolved_r2_${topic}(p_group_id, c.committed)) - 1,
          (SELECT min(lower(ids)) FROM ${schema}.lease_${topic} WHERE group_id = p_group_id) - 1),
        gap_id = CASE WHEN gap_id > p_claimed THEN gap_id END,
        gap_since = CASE WHEN gap_id > p_claimed THEN gap_since END,
        gap_holders = CASE WHEN gap_id > p_claimed THEN gap_holders END
      WHERE group_id = p_group_id;
    END $function$;

    -- The clock has stepped back since the group's last write. Its leases, retries and rate windows were set to last for
    -- a duration, so they move back with it. Delayed messages keep their times.
    CREATE FUNCTION ${schema}.followClock_r2_${topic}(INOUT p_cursor ${schema}.cursor_${topic}, p_now timestamptz)
    LANGUAGE plpgsql AS $function$
    DECLARE
      v_step CONSTANT interval := date_part('epoch', p_cursor.clock_at - p_now) * interval '1 second';
    BEGIN
      UPDATE ${schema}.delivery_${topic} SET due_at = due_at - v_step
      WHERE group_id = p_cursor.group_id AND state <> 'dead' AND due_at > p_now AND due_at < 'infinity'
        AND (state <> 'delayed' OR failed_at IS NOT NULL);
      UPDATE ${schema}.lease_${topic} SET expires_at = least(expires_at, p_now + duration_ms * interval '1 ms')
      WHERE group_id = p_cursor.group_id AND token IN (
        SELECT token FROM ${schema}.lease_${topic} WHERE group_id = p_cursor.group_id FOR NO KEY UPDATE SKIP LOCKED);
      UPDATE ${schema}.worker_instance SET heartbeat_at = p_now, expires_at = p_now + (expires_at - heartbeat_at)
      WHERE heartbeat_at > p_now AND worker_id IN (SELECT id FROM ${schema}.worker WHERE group_id = p_cursor.group_id);
      UPDATE ${schema}.tenant_${topic} SET next_at = next_at - v_step, rate_window = ${schema}.movedBack_r2(rate_window, v_step)
      WHERE group_id = p_cursor.group_id;
      UPDATE ${schema}.cursor_${topic}
      SET clock_at = p_now, clock_peak = greatest(clock_peak, clock_at), rate_window = ${schema}.movedBack_r2(rate_window, v_step)
      WHERE group_id = p_cursor.group_id RETURNING * INTO p_cursor;
    END $function$;

    -- Makes the first row in each key's queue claimable, unless a dead letter keeps the key. No lease may hold these keys any more.
    CREATE FUNCTION ${schema}.freeKeys_r2_${topic}(p_group_id bigint, p_keys text[])
    RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $function$
    BEGIN
      UPDATE ${schema}.delivery_${topic} SET state = 'ready' WHERE ctid = ANY (ARRAY(
        SELECT (SELECT row_id FROM ${schema}.keyQueue_r2_${topic}(p_group_id, freed.key) ORDER BY message_id LIMIT 1)
        FROM unnest(p_keys) freed (key)
        WHERE (SELECT true FROM ${schema}.heldKeys_r2_${topic}(p_group_id) WHERE key = freed.key LIMIT 1) IS NULL));
    END $function$;`;
}
