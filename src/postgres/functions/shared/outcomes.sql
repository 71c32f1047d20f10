-- What tells the fate of a message once its group has no lease or delivery row for it.

-- p_reports is { keepFor, results, progress }, of which the last two map ids to JSON text. Progress is stored for p_leased,
-- and results for p_done, unless a message has been erased. A caller that does not hold the cursor's lock gives
-- p_locks_log, and an erasure then waits for its commit.
CREATE FUNCTION pgtopic.store_reports(
  p_topic_id bigint, p_group_id bigint, p_reports jsonb, p_leased int8multirange, p_done int8multirange, p_locks_log boolean DEFAULT false
) RETURNS void LANGUAGE plpgsql STRICT SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $fn$
BEGIN
  IF isempty(p_leased) THEN RETURN; END IF;
  PERFORM pgtopic.refresh_log(p_topic_id, upper(p_leased) - 1);
  EXECUTE pgtopic.for_topic(p_topic_id, format($$
    WITH kept AS MATERIALIZED (
      SELECT range_agg(int8range(id, id + 1)) AS ids FROM unnest($3) span, LATERAL (
        SELECT id FROM pgtopic.message_log_$topic
        WHERE id >= lower(span) AND id < upper(span) AND id >= lower($3) AND id < upper($3) OFFSET 0 %s) m)
    INSERT INTO pgtopic.outcome_$topic (message_id, group_id, expires_at, kind, value)
    SELECT id, $1, $5, kind, value FROM (
      SELECT key::bigint AS id, 'result' AS kind, value FROM jsonb_each_text($2 -> 'results') WHERE key::bigint <@ $4
      UNION ALL
      SELECT key::bigint, 'progress', value FROM jsonb_each_text($2 -> 'progress')) report
    WHERE id <@ (TABLE kept)
    ON CONFLICT (message_id, group_id, kind) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at
  $$, CASE WHEN p_locks_log THEN 'FOR KEY SHARE' END))
  USING p_group_id, p_reports, p_leased, p_done, pgtopic.now() + (p_reports -> 'keepFor')::bigint * interval '1 ms';
END $fn$;

-- For a consumer whose handlers are running: stores their progress, if any, and returns its leases' cancelled ids.
CREATE FUNCTION pgtopic.check_in(p_topic_id bigint, p_group text, p_tokens uuid[], p_reports jsonb) RETURNS json
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $fn$
DECLARE
  v_leases record;
BEGIN
  IF p_reports IS NOT NULL THEN PERFORM pgtopic.lock_cursor(p_topic_id, p_group); END IF;
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    SELECT min(group_id) AS group_id, range_agg(message_ids) AS ids, range_agg(message_ids * cancelled_ids) AS cancelled_ids
    FROM pgtopic.lease_$topic
    WHERE token = ANY ($2) AND group_id = (SELECT id FROM pgtopic.consumer_group WHERE topic_id = $topic AND name = $1)
  $$) INTO v_leases USING p_group, p_tokens;
  PERFORM pgtopic.store_reports(p_topic_id, v_leases.group_id, p_reports, v_leases.ids, '{}');
  RETURN to_json(ARRAY(SELECT generate_series(lower(span), upper(span) - 1) FROM unnest(v_leases.cancelled_ids) span));
END $fn$;

CREATE FUNCTION pgtopic.discard(p_topic_id bigint, p_group_id bigint, p_ids int8multirange) RETURNS void LANGUAGE plpgsql AS $fn$
BEGIN
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    INSERT INTO pgtopic.outcome_$topic (message_id, group_id, kind, value)
    SELECT message_id, group_id, 'discarded', error FROM pgtopic.delivery_$topic WHERE ctid = ANY ($1) ON CONFLICT DO NOTHING
  $$) USING pgtopic.find_deliveries(p_topic_id, p_group_id, p_ids);
  PERFORM pgtopic.delete_deliveries(p_topic_id, p_group_id, p_ids);
END $fn$;

-- Before a seek: forgets how the group passed the messages that it will receive again. A seek forward, which has no
-- p_rewind_at, records those that it abandons. The leases' locks wait for a transactional handler that is committing.
CREATE FUNCTION pgtopic.record_seek(p_topic_id bigint, p_group_id bigint, p_claimed bigint, p_rewind_at timestamptz)
RETURNS void LANGUAGE plpgsql AS $fn$
BEGIN
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    WITH c AS MATERIALIZED (SELECT * FROM pgtopic.cursor_$topic WHERE group_id = $1 ORDER BY epoch DESC LIMIT 1),
    open AS MATERIALIZED (SELECT message_ids, done FROM pgtopic.lease_$topic WHERE group_id = $1 FOR NO KEY UPDATE),
    discards AS (
      DELETE FROM pgtopic.outcome_$topic WHERE group_id = $1 AND expires_at IS NULL AND kind = 'discarded'
        AND (message_id > $2 OR (
          SELECT is_ahead AND id > c.delay_floor FROM c, pgtopic.group_log_$topic(NULL, NULL, NULL, NULL, NULL, $3, 9007199254740991)
          WHERE id = message_id AND $3 IS NOT NULL))),
    forgotten AS (DELETE FROM pgtopic.passed_$topic WHERE group_id = $1 AND NOT (ids + delayed_ids) && $4),
    cut AS (
      UPDATE pgtopic.passed_$topic SET ids = ids * $4, low_ids = low_ids * $4, delayed_ids = delayed_ids * $4,
        delay_at = CASE reason WHEN 'declared' THEN least(delay_at, $3) ELSE delay_at END
      WHERE group_id = $1 AND (ids + delayed_ids) && $4)
    INSERT INTO pgtopic.passed_$topic (group_id, reason, ids, low_ids, delayed_ids, delay_at, delay_id)
    SELECT $1, 'seek', ids, CASE WHEN low_from IS NOT NULL THEN ids + $4 * int8multirange(int8range(low_from, NULL)) END,
      $4 * int8multirange(int8range(delay_floor, NULL, '()')), delay_at, delay_id
    FROM c, LATERAL (
      SELECT $4 * (int8multirange(int8range(claimed, NULL, '()')) - pgtopic.high_taken_ids($topic, $1)
        + (SELECT coalesce(range_agg(message_ids), '{}') FROM open)
        + (SELECT coalesce(range_agg(int8range(message_id, message_id + 1)), '{}') FROM pgtopic.delivery_$topic
           WHERE group_id = $1 AND state <> 'dead')
        - (SELECT coalesce(range_agg(done), '{}') FROM open)) AS ids OFFSET 0) abandoned
    WHERE $3 IS NULL
  $$) USING p_group_id, p_claimed, p_rewind_at, int8multirange(int8range(0, p_claimed, '(]'));
END $fn$;

-- For retention, which has passed the messages after p_floor, up to p_position. Deletes the next outcomes after p_after
-- whose messages have left the log. Returns where to go on, or null.
CREATE FUNCTION pgtopic.forget_outcomes(p_topic_id bigint, p_floor bigint, p_after bigint, p_position bigint, OUT last_id bigint)
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $fn$
DECLARE
  v_has_any boolean;
BEGIN
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    SELECT EXISTS (SELECT FROM pgtopic.outcome_$topic WHERE message_id > $1) OR EXISTS (SELECT FROM pgtopic.passed_$topic)
      OR EXISTS (SELECT FROM pgtopic.expired_$topic)
  $$) INTO v_has_any USING p_after;
  IF NOT v_has_any THEN RETURN; END IF;
  PERFORM pgtopic.refresh_log(p_topic_id);
  IF p_after = p_floor THEN PERFORM pgtopic.forget_expired_removed(p_topic_id, p_position); END IF;
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    WITH next AS MATERIALIZED (
      SELECT DISTINCT message_id FROM pgtopic.outcome_$topic WHERE message_id > $1
        AND message_id < coalesce((SELECT min(id) FROM pgtopic.message_log_$topic WHERE id > $2), 9007199254740991)
      ORDER BY message_id LIMIT 5000),
    outcomes AS (
      DELETE FROM pgtopic.outcome_$topic WHERE message_id = ANY (ARRAY(
        SELECT message_id FROM next WHERE (SELECT true FROM pgtopic.message_log_$topic WHERE id = message_id LIMIT 1) IS NULL))),
    ranges AS (
      DELETE FROM pgtopic.passed_$topic WHERE upper(ids + delayed_ids) <= (SELECT min(id) FROM pgtopic.message_log_$topic WHERE id > $3))
    SELECT max(message_id) FROM next HAVING count(*) = 5000
  $$) INTO last_id USING p_after, p_position, p_floor;
END $fn$;
