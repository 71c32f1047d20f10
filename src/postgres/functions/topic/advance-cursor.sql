-- Call it under the cursor's lock, after any change of the group's leases or delivery rows. committed follows claimed,
-- up to just below the lowest open lease or unresolved row. A claim gives its state, whose leases include its new one.
--
-- A function's plans are cached whoever calls it first, so it has planner settings of its own.
CREATE FUNCTION pgtopic.advance_cursor_$topic(p_group_id bigint, claim pgtopic.claim_state DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $fn$
DECLARE
  v_is_awaited boolean;
BEGIN
  UPDATE pgtopic.cursor_$topic c SET revision = revision + 1, epoch = revision / 32,
    clock_at = greatest(clock_at, claim.now, pgtopic.now()),
    claimed = coalesce(claim.claimed, claimed), skipped = skipped + coalesce(claim.skipped, 0),
    rate_window = coalesce(claim.rate_window, rate_window), retries_turn = coalesce(claim.retries_turn, retries_turn),
    final_id = coalesce(claim.proven_id, final_id), shift = coalesce(claim.shift, shift),
    delay_at = coalesce(claim.delay_at, delay_at), delay_id = coalesce(claim.delay_id, delay_id),
    ready_from = coalesce(least(claim.now, claim.first_ready_at), ready_from),
    next_due_at = CASE WHEN claim.now IS NULL THEN next_due_at ELSE claim.next_due_at END,
    high_passed = CASE WHEN claim.now IS NULL THEN high_passed ELSE claim.high_passed END,
    high_gap_id = CASE WHEN claim.now IS NULL THEN high_gap_id ELSE claim.high_gap_id END,
    high_gap_holders = CASE WHEN claim.now IS NULL THEN high_gap_holders ELSE claim.high_gap_holders END,
    low_from = CASE WHEN claim.now IS NULL THEN low_from ELSE claim.low_from END,
    expired = CASE WHEN claim.expired IS NULL THEN expired ELSE coalesce(expired, 0) + pgtopic.count_ids(claim.expired) END,
    -- A gap that the cursor has passed is forgotten.
    gap_id = CASE WHEN claim.now IS NULL THEN gap_id WHEN claim.gap_id > claim.claimed THEN claim.gap_id END,
    gap_since = CASE WHEN claim.now IS NULL THEN gap_since WHEN claim.gap_id > claim.claimed THEN claim.gap_since END,
    gap_holders = CASE WHEN claim.now IS NULL THEN gap_holders WHEN claim.gap_id > claim.claimed THEN claim.gap_holders END,
    (leases, committed) = (
      SELECT coalesce(array_agg(token), '{}'), least(coalesce(claim.claimed, c.claimed), min(lower(message_ids)) - 1, (
        SELECT message_id FROM pgtopic.delivery_$topic
        WHERE group_id = p_group_id AND message_id > least(c.committed, claim.committed) AND state <> 'dead'
        ORDER BY message_id LIMIT 1) - 1)
      FROM pgtopic.lease_$topic WHERE group_id = p_group_id AND token = ANY (coalesce(claim.leases, c.leases)))
  WHERE ctid = (SELECT ctid FROM pgtopic.cursor_$topic WHERE group_id = p_group_id ORDER BY epoch DESC LIMIT 1)
  RETURNING awaited_until > clock_timestamp() AND (claim.now IS NULL OR claim.skipped > 0) INTO v_is_awaited;
  IF v_is_awaited THEN PERFORM pg_notify('$channel', '$topic settled ' || p_group_id); END IF;
END $fn$;
