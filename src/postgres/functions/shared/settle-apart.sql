-- Settles for a holder that cannot use the topic's settle, because its lease is gone or locked.

CREATE FUNCTION pgtopic.lock_cursor(p_topic_id bigint, p_group text) RETURNS bigint LANGUAGE plpgsql AS $fn$
DECLARE
  v_group_id bigint;
BEGIN
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    SELECT group_id FROM pgtopic.cursor_$topic
    WHERE group_id = (SELECT id FROM pgtopic.consumer_group WHERE topic_id = $topic AND name = $1)
    ORDER BY epoch DESC LIMIT 1 FOR UPDATE
  $$) INTO v_group_id USING p_group;
  RETURN v_group_id;
END $fn$;

-- Counts the successes of a lease that has expired and been taken over, and returns how many it has settled. Only rows
-- that the expiry wrote are touched, so a seek's redelivery stands. A message that is leased again stays in that lease
-- with its key, and is done however that run ends.
CREATE FUNCTION pgtopic.settle_late(
  p_topic_id bigint, p_group text, p_token uuid, p_done int8multirange, p_notify boolean, p_reports jsonb
) RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $fn$
DECLARE
  v_group_id CONSTANT bigint := pgtopic.lock_cursor(p_topic_id, p_group);
  v_ids int8multirange;
  v_late_ids int8multirange;
BEGIN
  IF v_group_id IS NULL THEN RETURN 0; END IF;
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    WITH late AS MATERIALIZED (
      SELECT message_id, schema_version, attempts FROM pgtopic.delivery_$topic WHERE ctid = ANY ($3) AND $2 = ANY (expired_leases)),
    late_ids AS MATERIALIZED (SELECT range_agg(int8range(message_id, message_id + 1)) AS ids FROM late),
    leased AS MATERIALIZED (SELECT coalesce(range_agg(message_ids), '{}') AS ids FROM pgtopic.lease_$topic WHERE group_id = $1),
    marked AS (
      UPDATE pgtopic.lease_$topic SET done = done + message_ids * (TABLE late_ids) WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM pgtopic.lease_$topic WHERE group_id = $1 AND message_ids && (TABLE late_ids) FOR UPDATE SKIP LOCKED))),
    logged AS (
      INSERT INTO pgtopic.delivery_log_$topic (group_id, message_id, schema_version, recorded_at, attempt, outcome)
      SELECT $1, message_id, schema_version, pgtopic.now(), attempts + 1, 'done' FROM late
      WHERE NOT message_id <@ (TABLE leased) AND (SELECT delivery_log FROM pgtopic.topic WHERE id = $topic) = 'all')
    SELECT coalesce((TABLE late_ids) - (TABLE leased), '{}'), (TABLE late_ids)
  $$) INTO v_ids, v_late_ids USING v_group_id, p_token, pgtopic.find_deliveries(p_topic_id, v_group_id, p_done);
  PERFORM pgtopic.store_reports(p_topic_id, v_group_id, p_reports, v_late_ids, v_late_ids);
  IF pgtopic.delete_deliveries(p_topic_id, v_group_id, v_ids) AND p_notify THEN PERFORM pg_notify('$channel', p_topic_id::text); END IF;
  RETURN pgtopic.count_ids(v_ids);
END $fn$;

-- Releases p_ids from a lease that a transactional handler has locked, and its keys except the JSON array p_kept_keys.
-- They move to a lease of their own, which is then settled. The handler's KEY SHARE lock allows the update.
CREATE FUNCTION pgtopic.release_from_lease(
  p_topic_id bigint, p_group text, p_token uuid, p_ids int8multirange, p_kept_keys jsonb, p_notify boolean
) RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $fn$
DECLARE
  v_group_id CONSTANT bigint := pgtopic.lock_cursor(p_topic_id, p_group);
  v_token uuid;
BEGIN
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    WITH whole AS MATERIALIZED (
      SELECT * FROM pgtopic.lease_$topic WHERE group_id = $1 AND token = $2 AND message_ids && $3 AND NOT message_ids <@ $3
      FOR NO KEY UPDATE SKIP LOCKED),
    kept AS (UPDATE pgtopic.lease_$topic SET message_ids = message_ids - $3 WHERE group_id = $1 AND token = (SELECT token FROM whole)),
    -- The caller may name a key that has been erased.
    kept_keys AS (
      UPDATE pgtopic.key_lease_$topic SET keys = ARRAY(SELECT key FROM unnest(keys) key WHERE key = ANY ($4))
      WHERE group_id = $1 AND token = (SELECT token FROM whole)),
    part AS (
      INSERT INTO pgtopic.lease_$topic (group_id, token, expires_at, duration_ms, max_attempts, backoff_ms, max_backoff_ms,
        ordered, isolated, message_ids, done, place_base, merged_ids, cancelled_ids)
      SELECT group_id, gen_random_uuid(), expires_at, duration_ms, max_attempts, backoff_ms, max_backoff_ms,
        ordered, isolated, message_ids * $3, done, place_base, merged_ids, cancelled_ids
      FROM whole RETURNING token),
    part_keys AS (
      INSERT INTO pgtopic.key_lease_$topic (group_id, token, keys, holds)
      SELECT $1, part.token, ARRAY(SELECT key FROM unnest(keys) key WHERE key <> ALL ($4)), holds
      FROM pgtopic.key_lease_$topic k, part WHERE group_id = $1 AND k.token = $2)
    TABLE part
  $$) INTO v_token USING v_group_id, p_token, p_ids, ARRAY(SELECT jsonb_array_elements_text(p_kept_keys));
  IF v_token IS NULL THEN RETURN false; END IF;
  EXECUTE pgtopic.for_topic(p_topic_id, $$ SELECT pgtopic.settle_$topic($1, $2, '{}', '{}', '{}', 'lenient', $3) $$)
  USING p_group, v_token, p_notify;
  RETURN true;
END $fn$;
