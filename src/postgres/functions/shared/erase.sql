-- Erasing deletes messages with everything that tells of them. Whatever writes about a message does so under its group's
-- cursor lock or the row's own, and only for a row that it finds in the log. So nothing is written back afterwards.

-- Erases one batch, and adds its count to the topic_log entry p_entry_id. p_ids may name messages that have left the log.
-- p_key or p_tenant is the erasure's target, which can be stored where no message of it is.
--
-- Traffic waits for the locks that this holds, so it soon gives up on one that it cannot get. What a caller's open
-- transaction may have locked comes before the cursors, and so does the deletion of the payloads.
CREATE FUNCTION pgtopic.erase_messages(
  p_topic_id bigint, p_entry_id bigint, p_ids bigint[], p_key text, p_tenant text, p_notify boolean
) RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET lock_timeout = 75 SET enable_seqscan = off SET jit = off AS $fn$
DECLARE
  v_ids CONSTANT int8multirange := (SELECT coalesce(range_agg(int8range(id, id + 1)), '{}') FROM unnest(p_ids) id);
  v_keys text[];
  v_count bigint;
  v_last_id bigint;
  v_group record;
  v_has_freed boolean;
BEGIN
  -- This keeps out new groups, by their foreign key, and retention's sweep.
  PERFORM FROM pgtopic.topic WHERE id = p_topic_id FOR UPDATE;
  PERFORM pgtopic.refresh_log(p_topic_id, upper(v_ids) - 1);
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    WITH erased AS (DELETE FROM pgtopic.message_log_$topic WHERE id = ANY ($1) RETURNING id, key)
    SELECT count(*), max(id), array_agg(DISTINCT key) FROM erased
  $$) INTO v_count, v_last_id, v_keys USING p_ids;
  PERFORM pgtopic.erase_heads(p_topic_id, v_keys || p_key, v_last_id, p_key, p_tenant);
  UPDATE pgtopic.topic_log SET erased = erased + v_count WHERE topic_id = p_topic_id AND id = p_entry_id;

  PERFORM pgtopic.lock_cursor(p_topic_id, name) FROM (SELECT name FROM pgtopic.consumer_group WHERE topic_id = p_topic_id ORDER BY id) g;
  -- A claim or a settle whose snapshot is older still sees the messages. Now it cannot lock its cursor.
  FOR v_group IN EXECUTE pgtopic.for_topic(p_topic_id, $$
    WITH touched AS (UPDATE pgtopic.cursor_$topic SET paused = paused RETURNING group_id, leases),
    attempts AS (DELETE FROM pgtopic.delivery_log_$topic WHERE message_id = ANY ($1)),
    outcomes AS (DELETE FROM pgtopic.outcome_$topic WHERE message_id = ANY ($1))
    SELECT group_id AS id,
      (SELECT true FROM pgtopic.delivery_$topic
       WHERE group_id = c.group_id AND message_id >= lower($2) AND message_id < upper($2) LIMIT 1) AS has_rows,
      EXISTS (
        SELECT FROM pgtopic.lease_$topic l LEFT JOIN pgtopic.key_lease_$topic k USING (token, group_id)
        WHERE token = ANY (c.leases) AND (message_ids && $2 OR $3 = ANY (keys))) AS has_leases
    FROM touched c
  $$) USING p_ids, v_ids, p_key LOOP
    IF v_group.has_rows THEN v_has_freed := pgtopic.delete_deliveries(p_topic_id, v_group.id, v_ids) OR v_has_freed; END IF;
    IF v_group.has_leases THEN v_has_freed := pgtopic.erase_from_leases(p_topic_id, v_group.id, v_ids, p_key, p_notify) OR v_has_freed; END IF;
  END LOOP;

  IF p_tenant IS NOT NULL THEN
    EXECUTE pgtopic.for_topic(p_topic_id, $$
      DELETE FROM pgtopic.tenant_$topic t
      WHERE group_id = ANY (ARRAY(SELECT id FROM pgtopic.consumer_group WHERE topic_id = $topic)) AND name = $1 AND (
        SELECT true FROM pgtopic.delivery_$topic
        WHERE group_id + 0 = t.group_id AND coalesce(tenant, '') = $1 AND state = 'ready' AND queue = 'tenant' LIMIT 1) IS NULL
    $$) USING p_tenant;
  END IF;
  IF v_has_freed AND p_notify THEN PERFORM pg_notify('$channel', p_topic_id::text); END IF;
END $fn$;

-- A key whose current value is erased has none: an older one does not come back. A history ends at its newest message
-- that is left. One that is all p_key's or p_tenant's ends at once, so that no part of it is loaded between batches.
CREATE FUNCTION pgtopic.erase_heads(p_topic_id bigint, p_keys text[], p_last_erased_id bigint, p_key text, p_tenant text)
RETURNS void LANGUAGE plpgsql AS $fn$
BEGIN
  -- A statement of its own, so that the next ones see all that the keys' writers have added.
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    SELECT array_agg(key) FROM (SELECT key FROM pgtopic.compaction_head_$topic WHERE key = ANY ($1) ORDER BY key FOR UPDATE) h
  $$) INTO p_keys USING p_keys;
  IF p_keys IS NULL THEN RETURN; END IF;
  PERFORM pgtopic.refresh_log(p_topic_id);
  IF (SELECT index_keys FROM pgtopic.topic WHERE id = p_topic_id) THEN
    EXECUTE pgtopic.for_topic(p_topic_id, $$
      UPDATE pgtopic.compaction_head_$topic h SET head_id = CASE
        WHEN first_id <= $2 AND (key = $3 OR ($4 IS NOT NULL AND (
          SELECT true FROM pgtopic.message_log_$topic WHERE key = h.key AND id BETWEEN h.first_id AND h.head_id AND tenant IS DISTINCT FROM $4 LIMIT 1) IS NULL))
        THEN 0
        ELSE coalesce((SELECT max(id) FROM pgtopic.message_log_$topic WHERE key = h.key AND id BETWEEN h.first_id AND h.head_id), 0) END
      WHERE key = ANY ($1)
    $$) USING p_keys, p_last_erased_id, p_key, p_tenant;
  END IF;
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    DELETE FROM pgtopic.compaction_head_$topic
    WHERE key = ANY ($1) AND (SELECT true FROM pgtopic.message_log_$topic WHERE id = head_id) IS NULL
  $$) USING p_keys;
END $fn$;

-- A lease keeps the erased ids as cancelled ones. So their handlers are aborted, a transactional one cannot commit, and
-- the holder settles the rest as usual. It gives up each key of which it has no message left. Returns whether there was one.
CREATE FUNCTION pgtopic.erase_from_leases(p_topic_id bigint, p_group_id bigint, p_ids int8multirange, p_key text, p_notify boolean)
RETURNS boolean LANGUAGE plpgsql AS $fn$
DECLARE
  v_keys text[];
  v_has_cancelled boolean;
BEGIN
  PERFORM pgtopic.refresh_log(p_topic_id);
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    WITH c AS MATERIALIZED (SELECT leases FROM pgtopic.cursor_$topic WHERE group_id = $1 ORDER BY epoch DESC LIMIT 1),
    cancelled AS (
      UPDATE pgtopic.lease_$topic SET cancelled_ids = coalesce(cancelled_ids, '{}') + message_ids * $2
      WHERE token = ANY ((TABLE c)::uuid[]) AND message_ids && $2 RETURNING 1),
    open AS MATERIALIZED (
      SELECT token, ARRAY(
        SELECT unnest(keys) EXCEPT
        SELECT m.key FROM unnest(message_ids) span, LATERAL (
          SELECT key FROM pgtopic.message_log_$topic WHERE id >= lower(span) AND id < upper(span) OFFSET 0) m) AS freed
      FROM pgtopic.lease_$topic JOIN pgtopic.key_lease_$topic USING (token, group_id)
      WHERE token = ANY ((TABLE c)::uuid[]) AND (message_ids && $2 OR $3 = ANY (keys))),
    kept AS (
      UPDATE pgtopic.key_lease_$topic k SET keys = ARRAY(SELECT unnest(keys) EXCEPT SELECT unnest(freed))
      FROM open WHERE k.token = open.token AND freed <> '{}')
    SELECT array_agg(key), EXISTS (TABLE cancelled) FROM open, unnest(freed) key
  $$) INTO v_keys, v_has_cancelled USING p_group_id, p_ids, p_key;
  IF v_has_cancelled AND p_notify THEN PERFORM pg_notify('$channel', p_topic_id || ' cancel ' || p_group_id); END IF;
  IF v_keys IS NULL THEN RETURN false; END IF;
  PERFORM pgtopic.free_keys(p_topic_id, p_group_id, pgtopic.now(), 0, v_keys), pgtopic.lower_bounds(p_topic_id, p_group_id, NULL);
  RETURN true;
END $fn$;
