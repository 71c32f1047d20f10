-- Draws ids, makes sure that the log can take them, and has listeners woken at the commit. Returns null if a partition
-- could not be created. That is no exception, so the caller's transaction stays usable.
--
-- A trigger calls this for each row. So the transaction notes what it has checked, in a setting that ends with it, and
-- checks again only when another partition is due.
--
-- p_is_alone says that the transaction ends with this produce, and p_can_fail that the library will send it again.
CREATE FUNCTION pgtopic.draw_ids_$topic(p_count integer, p_notify boolean, p_is_alone boolean, p_can_fail boolean)
RETURNS bigint[] LANGUAGE plpgsql AS $fn$
DECLARE
  -- Whoever creates the spare partition keeps others from creating one until it commits. So a caller's transaction,
  -- which may stay open, leaves that to others until the last eighth.
  v_ahead CONSTANT bigint := CASE WHEN p_is_alone THEN ($partition_size + 1) / 2 ELSE ($partition_size + 7) / 8 END;
  v_checked CONSTANT text := current_setting('pgtopic_produce.checked', true);
  v_ids bigint[];
  v_mark text;
  v_quiet_until timestamptz;
BEGIN
  -- This lock tells consumers who may still fill a gap. It is taken before any id is drawn, and outside any exception
  -- block, which could release it.
  LOCK TABLE ONLY pgtopic.message_log_$topic IN ROW EXCLUSIVE MODE;

  -- The cheap signs of a sequence that is behind. An id that falls among the log's rows fails the insert instead.
  -- Reading the cursors would make a serializable transaction conflict with claims.
  IF starts_with(v_checked, '$schema $topic ') IS NOT TRUE THEN
    PERFORM pgtopic.assert_sequence($topic) FROM (SELECT pg_sequence_last_value('pgtopic.message_id_$topic') AS drawn) ids
    WHERE drawn IS NULL OR CASE WHEN current_setting('transaction_isolation') <> 'serializable'
      THEN EXISTS (
        SELECT FROM pgtopic.consumer_group g WHERE topic_id = $topic AND drawn < (
          SELECT greatest(claimed, final_id, gap_id) FROM pgtopic.cursor_$topic WHERE group_id = g.id ORDER BY epoch DESC LIMIT 1)) END;
  END IF;

  IF p_count = 1 THEN
    v_ids := ARRAY[nextval('pgtopic.message_id_$topic')];
  ELSE
    v_ids := ARRAY(SELECT nextval('pgtopic.message_id_$topic') FROM (SELECT generate_series(1, p_count)) each);
  END IF;
  v_mark := '$schema $topic ' || ((v_ids[p_count] - 1 + v_ahead) / $partition_size + (v_ids[p_count] - 1) / $partition_size) || p_notify;
  IF v_mark = v_checked THEN RETURN v_ids; END IF;

  IF NOT pgtopic.prepare_log($topic, $partition_size, $compacted, v_ids[1], v_ids[p_count], v_ahead) THEN RETURN NULL; END IF;
  -- This connection may have missed the partition: see partition-cache.sql. A row is routed before its columns are
  -- checked, so this insert always fails and writes nothing, and its error tells which it is.
  IF NOT p_can_fail THEN
    BEGIN
      INSERT INTO pgtopic.message_log_$topic (id) VALUES (v_ids[p_count]);
    EXCEPTION
      WHEN not_null_violation THEN NULL;
      WHEN check_violation THEN PERFORM pgtopic.invalidate_log($topic);
    END;
  END IF;
  IF pgtopic.notify_unless_crowded(p_notify, $topic, 'pgtopic.message_id_$topic') THEN
    SELECT max(ends_at) INTO v_quiet_until FROM pgtopic.quiet_period_$topic;
    IF pgtopic.quiet_ms(v_quiet_until) IS NULL THEN PERFORM pgtopic.notify_in_crowd($topic, 'pgtopic.message_id_$topic'); END IF;
  END IF;
  -- Unlike PERFORM, an assignment starts no executor.
  v_mark := set_config('pgtopic_produce.checked', v_mark, true);
  RETURN v_ids;
END $fn$;
