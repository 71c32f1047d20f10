-- The few things that a role which does not own the topic's tables needs their owner's rights for.
CREATE FUNCTION pgtopic.as_owner_$topic(p_task text, p_id bigint DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $fn$
DECLARE
  v_drawn CONSTANT bigint := (SELECT last_value - (NOT is_called)::integer FROM pgtopic.message_id_$topic);
BEGIN
  CASE p_task
    WHEN 'last drawn id' THEN RETURN v_drawn;
    WHEN 'find missed partition' THEN RETURN pgtopic.find_missed_partition($topic, $partition_size, p_id);
    -- For the next p_id ids. Upkeep does this, which spares producers a lock that they would keep until they commit.
    WHEN 'create partitions' THEN
      RETURN pgtopic.create_partitions($topic, $partition_size, $compacted, v_drawn + 1,
        v_drawn + least(p_id, $partition_size::bigint * 256))::integer;
  END CASE;
END $fn$;
