-- Packing moves the few rows that expired partitions still have to keep into one small partition, which frees the rest.

-- Replaces adjacent partitions with one that has their ranges, and those of their rows that are among p_kept. The caller
-- has the log locked. The new name is never one that has been used, so that a pg_dump whose snapshot is older fails
-- instead of finding it empty.
CREATE FUNCTION pgtopic.pack_partitions(p_topic_id bigint, p_first_number bigint, p_last_number bigint, p_kept int8multirange)
RETURNS text LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $fn$
DECLARE
  v_topic CONSTANT pgtopic.topic := (SELECT t FROM pgtopic.topic t WHERE id = p_topic_id);
  v_log CONSTANT text := 'pgtopic.message_log_' || p_topic_id;
  v_new CONSTANT text := format('%s_p%s_v%s_p%s', v_log, p_first_number, pg_current_xact_id(), p_last_number);
  v_old CONSTANT regclass[] := ARRAY(
    SELECT relation FROM pgtopic.log_partitions(p_topic_id)
    WHERE first_number >= p_first_number AND last_number <= p_last_number ORDER BY first_number);
  v_partition regclass;
BEGIN
  -- While it is unlogged, logical decoding does not take the moved rows for new messages.
  EXECUTE format('CREATE UNLOGGED TABLE %s (LIKE %s)', v_new, v_log);
  FOREACH v_partition IN ARRAY v_old LOOP
    EXECUTE format($$
      INSERT INTO %1$s SELECT m.*
      FROM unnest($1 * (SELECT int8multirange(int8range(coalesce(min(id), 0), coalesce(max(id), 0), '[]')) FROM %2$s)) span,
        LATERAL (SELECT * FROM %2$s WHERE id >= lower(span) AND id < upper(span) OFFSET 0) m
    $$, v_new, v_partition) USING p_kept;
  END LOOP;
  EXECUTE format('ALTER TABLE %s SET LOGGED', v_new);
  PERFORM pgtopic.set_access_like(ARRAY[v_new::regclass], v_old[cardinality(v_old)]);
  PERFORM pgtopic.index_partition(v_new, v_topic.compacted);
  IF v_topic.index_keys THEN PERFORM pgtopic.assume_rare_keys(v_new); END IF;
  EXECUTE format('DROP TABLE %s; ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s)', array_to_string(v_old, ', '),
    v_log, v_new, p_first_number * v_topic.partition_size + 1, (p_last_number + 1) * v_topic.partition_size + 1);
  -- A claim or a settle whose snapshot is older cannot see the moved rows. Now it cannot lock its cursor either.
  EXECUTE pgtopic.for_topic(p_topic_id, $$ UPDATE pgtopic.cursor_$topic SET paused = paused $$);
  RETURN v_new;
END $fn$;

-- For any other reader whose snapshot may be older than its lock on the log.
CREATE FUNCTION pgtopic.assert_sees_packed(p_topic_id bigint) RETURNS void LANGUAGE plpgsql STABLE AS $fn$
DECLARE
  v_log regclass;
BEGIN
  IF current_setting('transaction_isolation') IN ('read committed', 'read uncommitted') THEN RETURN; END IF;
  v_log := 'pgtopic.message_log_' || p_topic_id;
  -- The functions read the present catalog, and pg_inherits is as of the snapshot.
  IF NOT EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhparent = v_log AND pg_relation_filenode(inhrelid) IS NULL) THEN RETURN; END IF;
  IF EXISTS (
    SELECT FROM pg_partition_tree(v_log) WHERE isleaf AND relid::text ~ '_v[0-9]+_p[0-9]+$'
      AND NOT EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = relid))
  THEN
    RAISE 'Retention has moved rows of % since this transaction began', v_log USING ERRCODE = 'serialization_failure';
  END IF;
END $fn$;
