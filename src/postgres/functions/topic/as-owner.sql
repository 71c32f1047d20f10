-- The few things that a role which does not own the topic's tables needs their owner's rights for. It is STABLE so
-- that it shares its caller's snapshot, and read-only roles may call it.
CREATE FUNCTION pgtopic.as_owner_$topic(p_task text, p_id bigint DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $fn$
DECLARE
  v_drawn CONSTANT bigint := (SELECT last_value - (NOT is_called)::integer FROM pgtopic.message_id_$topic);
  v_known bigint;
BEGIN
  CASE p_task
    WHEN 'last drawn id' THEN RETURN v_drawn;
    -- p_id is the highest id that the calling statement sees, and so that statement knows the rest of its partition.
    WHEN 'find missed rows' THEN
      PERFORM pgtopic.assert_sees_packed($topic);
      v_known := (p_id + $partition_size - 1) / $partition_size * $partition_size;
      IF v_drawn BETWEEN p_id AND v_known THEN RETURN 0; END IF;
      RETURN pgtopic.find_missed_rows($topic, $partition_size, v_known)::integer;
    -- For the next p_id ids. Upkeep does this, which spares producers a lock that they would keep until they commit.
    WHEN 'create partitions' THEN
      IF NOT has_table_privilege(coalesce(nullif(current_setting('role'), 'none'), session_user), 'pgtopic.cursor_$topic', 'UPDATE') THEN
        RAISE 'permission denied to create partitions' USING ERRCODE = 'insufficient_privilege';
      END IF;
      RETURN pgtopic.create_partitions($topic, $partition_size, $compacted, v_drawn + 1,
        v_drawn + least(p_id, $partition_size::bigint * 256), ($partition_size + 1) / 2)::integer;
  END CASE;
END $fn$;
