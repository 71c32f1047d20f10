-- The indexes that each partition of a log has by itself, so that they can be built one at a time, beside traffic.

-- They hold only messages that have a delay or a priority, which a compacted topic does not take. They find those of a
-- key that can be cancelled, those that fall due, and those of a lane.
CREATE FUNCTION pgtopic.partition_indexes(p_compacted boolean) RETURNS SETOF text LANGUAGE sql IMMUTABLE AS $fn$
  SELECT unnest(ARRAY[
    '(key, id, deliver_at) WHERE key IS NOT NULL AND deliver_at IS NOT NULL AND cancelled IS NULL',
    '(deliver_at, id) WHERE deliver_at > created_at AND cancelled IS NULL',
    '(priority, id) WHERE priority IS NOT NULL'])
  WHERE NOT p_compacted
$fn$;

CREATE FUNCTION pgtopic.index_partition(p_table text, p_compacted boolean) RETURNS void LANGUAGE plpgsql AS $fn$
BEGIN
  EXECUTE concat((SELECT string_agg(format('CREATE INDEX ON %s %s', p_table, definition), ';') FROM pgtopic.partition_indexes(p_compacted) definition));
END $fn$;

-- With indexKeys, the planner takes every key for a rare one. Otherwise, where one key has most of the rows, it would
-- read the whole partition for any other.
CREATE FUNCTION pgtopic.assume_rare_keys(p_table text) RETURNS void LANGUAGE plpgsql AS $fn$
BEGIN
  EXECUTE format('ALTER TABLE %s ALTER key SET (n_distinct = -1)', p_table);
END $fn$;

-- What a migration has left to upkeep, because it would have stopped traffic: an index to drop, one to build, or both.
-- An interrupted build leaves one to drop. is_busy is whether anything like a build has the table.
CREATE FUNCTION pgtopic.missing_indexes(p_topic_id bigint)
RETURNS TABLE (on_table text, definition text, to_drop text, is_busy boolean) LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp AS $fn$
  WITH wanted (relation, definition) AS (
    SELECT ('pgtopic.delivery_log_' || p_topic_id)::regclass, '(message_id)'
    UNION ALL
    SELECT inhrelid, pgtopic.partition_indexes(compacted) FROM pg_inherits, pgtopic.topic
    WHERE inhparent = ('pgtopic.message_log_' || p_topic_id)::regclass AND id = p_topic_id),
  built AS MATERIALIZED (
    SELECT indrelid AS relation, indexrelid::regclass::text AS name, indisvalid,
      split_part(pg_get_indexdef(indexrelid), ' USING btree ', 2) AS definition
    FROM pg_index WHERE indrelid IN (SELECT relation FROM wanted)),
  missing AS (
    SELECT w.relation, w.definition, min(name) AS to_drop
    FROM wanted w LEFT JOIN built b ON b.relation = w.relation AND split_part(b.definition, ' WHERE', 1) = split_part(w.definition, ' WHERE', 1)
    GROUP BY 1, 2 HAVING bool_or(indisvalid) IS NOT TRUE)
  SELECT relation::text, definition, to_drop,
    EXISTS (SELECT FROM pg_locks l WHERE l.relation = work.relation AND mode = 'ShareUpdateExclusiveLock')
  FROM (
    TABLE missing
    UNION ALL
    -- 0.2.0's index for cancels serves until its successor is there.
    SELECT relation, NULL, name FROM built WHERE relation NOT IN (SELECT relation FROM missing)
      AND definition = '(key, deliver_at) WHERE ((key IS NOT NULL) AND (deliver_at IS NOT NULL) AND (cancelled IS NULL))') work
  ORDER BY relation::oid DESC, definition
$fn$;

-- For a migration, which has the log locked. Up to a megabyte takes no time, and any more is left to upkeep.
CREATE FUNCTION pgtopic.complete_indexes(p_topic_id bigint) RETURNS void LANGUAGE plpgsql AS $fn$
DECLARE
  v_sql text;
BEGIN
  IF (SELECT sum(greatest(pg_relation_size(on_table), 16384)) FROM pgtopic.missing_indexes(p_topic_id)) > 1048576 THEN
    INSERT INTO pgtopic.worker (kind, topic_id) VALUES ('indexes', p_topic_id) ON CONFLICT DO NOTHING;
    RETURN;
  END IF;
  LOOP
    SELECT string_agg(concat('DROP INDEX ' || to_drop || ';', 'CREATE INDEX ON ' || on_table || ' ' || definition), ';')
    INTO v_sql FROM pgtopic.missing_indexes(p_topic_id);
    EXIT WHEN v_sql IS NULL;
    EXECUTE v_sql;
  END LOOP;
END $fn$;
