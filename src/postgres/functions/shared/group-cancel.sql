-- Cancels messages for one group. A lease's row decides the race with a transactional handler, and the cursor's lock
-- all others.

-- Call it under the cursor's lock, with messages that the group has yet to finish. Returns how many it has cancelled. A
-- leased one stays in its lease, and so keeps its key until its handler has ended.
CREATE FUNCTION pgtopic.cancel_for_group(p_topic_id bigint, p_group_id bigint, p_ids int8multirange, p_notify boolean)
RETURNS bigint LANGUAGE plpgsql AS $fn$
DECLARE
  v_leased int8multirange;
BEGIN
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    WITH marked AS (
      UPDATE pgtopic.lease_$topic SET cancelled_ids = coalesce(cancelled_ids, '{}') + (message_ids * $2 - done)
      WHERE group_id = $1 AND message_ids && $2 RETURNING message_ids, done)
    SELECT $2 - coalesce(range_agg(done), '{}'), coalesce(range_agg(message_ids), '{}') FROM marked
  $$) INTO p_ids, v_leased USING p_group_id, p_ids;
  IF isempty(p_ids) THEN RETURN 0; END IF;

  PERFORM pgtopic.delete_deliveries(p_topic_id, p_group_id, p_ids - v_leased);
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    WITH recorded AS (
      INSERT INTO pgtopic.outcome_$topic (message_id, group_id, kind)
      SELECT generate_series(lower(span), upper(span) - 1), $1, 'cancelled' FROM unnest($2) span)
    UPDATE pgtopic.cursor_$topic SET cancelled_span = range_merge(coalesce(cancelled_span, 'empty'), range_merge($2)) WHERE group_id = $1
  $$) USING p_group_id, p_ids;
  EXECUTE pgtopic.for_topic(p_topic_id, $$ SELECT pgtopic.advance_cursor_$topic($1) $$) USING p_group_id;
  IF p_notify AND p_ids && v_leased THEN PERFORM pg_notify('$channel', p_topic_id || ' cancel ' || p_group_id); END IF;
  RETURN pgtopic.count_ids(p_ids);
END $fn$;

-- The stage of a settle for a lease with cancelled messages. Unless it is kept, each goes as if it had been committed.
CREATE FUNCTION pgtopic.end_cancelled(INOUT settle pgtopic.settle_state) LANGUAGE plpgsql AS $fn$
BEGIN
  settle.committed_ids := settle.committed_ids + settle.cancelled_ids;
  settle.done := settle.done + (settle.cancelled_ids * settle.message_ids - settle.keep);
END $fn$;

-- The stage of a claim that may have taken cancelled messages. They count as skipped, and a key that has no other
-- message in the lease is free again.
CREATE FUNCTION pgtopic.drop_cancelled(INOUT claim pgtopic.claim_state) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $fn$
DECLARE
  v_keys CONSTANT text[] := claim.keys;
  v_ids int8multirange;
BEGIN
  EXECUTE pgtopic.for_topic(claim.topic_id, $$
    SELECT range_agg(int8range(message_id, message_id + 1)) FROM unnest($2) span, LATERAL (
      SELECT message_id FROM pgtopic.outcome_$topic WHERE group_id = $1 AND expires_at IS NULL AND kind = 'cancelled'
        AND message_id >= lower(span) AND message_id < upper(span) OFFSET 0) o
  $$) INTO v_ids USING claim.group_id, claim.due + claim.new;
  IF v_ids IS NULL THEN RETURN; END IF;
  claim.due := claim.due - v_ids;
  claim.new := claim.new - v_ids;
  claim.skipped := claim.skipped + pgtopic.count_ids(v_ids);
  claim.more := true;

  EXECUTE pgtopic.for_topic(claim.topic_id, $$
    WITH dropped AS (DELETE FROM pgtopic.delivery_$topic WHERE ctid = ANY ($1))
    SELECT nullif(ARRAY(
      SELECT unnest($3) INTERSECT
      SELECT m.key FROM unnest($2) span, LATERAL (
        SELECT key FROM pgtopic.message_log_$topic WHERE id >= lower(span) AND id < upper(span) OFFSET 0) m), '{}')
  $$) INTO claim.keys USING pgtopic.find_deliveries(claim.topic_id, claim.group_id, v_ids), claim.due + claim.new, v_keys;
  PERFORM pgtopic.free_keys(claim.topic_id, claim.group_id, claim.now, claim.committed, v_keys, claim.keys);
END $fn$;
