-- Call it under the cursor's lock, after any change of the group's leases or delivery rows. committed follows claimed,
-- up to just below the lowest open lease or unresolved row. A gap that the cursor has passed is forgotten.
--
-- A function's plans are cached whoever calls it first, so it has planner settings of its own.
CREATE FUNCTION pgtopic.advance_cursor_$topic(
  p_group_id bigint, p_claimed bigint, p_skipped bigint DEFAULT 0, p_rate_window bigint[] DEFAULT NULL,
  p_retries_turn boolean DEFAULT NULL
) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $fn$
BEGIN
  UPDATE pgtopic.cursor_$topic c SET claimed = p_claimed, skipped = skipped + p_skipped, clock_at = pgtopic.now(),
    rate_window = coalesce(p_rate_window, rate_window), retries_turn = coalesce(p_retries_turn, retries_turn),
    committed = least(p_claimed,
      (SELECT message_id FROM pgtopic.delivery_$topic
       WHERE group_id = p_group_id AND message_id > c.committed AND state <> 'dead' ORDER BY message_id LIMIT 1) - 1,
      (SELECT min(lower(message_ids)) FROM pgtopic.lease_$topic WHERE group_id = p_group_id) - 1),
    gap_id = CASE WHEN gap_id > p_claimed THEN gap_id END,
    gap_since = CASE WHEN gap_id > p_claimed THEN gap_since END,
    gap_holders = CASE WHEN gap_id > p_claimed THEN gap_holders END
  WHERE group_id = p_group_id;
END $fn$;
