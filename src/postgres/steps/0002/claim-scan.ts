/** The slow way over new rows, for a log with gaps or with rows that the group does not receive. */
export function claimScan(
  { schema, topic, partitionSize }: Record<"schema" | "topic" | "partitionSize", string>,
): string {
  return `
    -- Ids commit in any order, so the cursor may pass a row only if it follows without a gap, or lies at or below
    -- final_id. That is decided before the rows are read: the other way round, a row that committed in between would
    -- be passed unread. A scan that finds too little widens its window, up to a limit.
    CREATE FUNCTION ${schema}.scanLog_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_batch ${schema}.batch_r2, p_regex text, p_ordered boolean
    ) RETURNS ${schema}.batch_r2 LANGUAGE plpgsql AS $function$
    DECLARE
      v_width bigint := greatest(p_batch.room + 1, 64);
      v_end bigint;
      v_safe bigint;
      v_before ${schema}.batch_r2;
    BEGIN
      LOOP
        v_end := p_batch.claimed + v_width;
        v_safe := ${schema}.safeUpTo_r2_${topic}(p_cursor, p_batch.claimed, v_end);
        EXIT WHEN v_safe = p_batch.claimed OR p_batch.room = 0 OR p_batch.room_bytes <= 0;

        v_before := p_batch;
        p_batch := ${schema}.takeWanted_r2_${topic}(p_cursor, p_batch, p_regex, p_ordered, v_safe);
        EXIT WHEN v_safe < v_end OR p_batch.room = 0 OR p_batch.room_bytes <= 0;

        -- The window was empty. Retention leaves holes of any size, so jump to the end of this one.
        IF p_batch.room = v_before.room AND p_batch.skipped = v_before.skipped THEN
          SELECT greatest(p_batch.claimed, coalesce(min(id) - 1, p_cursor.final_id)) INTO p_batch.claimed
          FROM ${schema}.message_log_${topic} WHERE id > p_batch.claimed AND id <= p_cursor.final_id;
        END IF;
        v_width := v_width * 4;
        EXIT WHEN v_width > least(50000, ${partitionSize}::bigint * 64);
      END LOOP;
      p_batch.more := p_batch.more OR v_safe = v_end OR v_safe > p_batch.claimed;
      RETURN p_batch;
    END $function$;

    -- How far the cursor may go from p_after, up to p_end: over the final ids, and the consecutive ones that follow.
    CREATE FUNCTION ${schema}.safeUpTo_r2_${topic}(p_cursor ${schema}.cursor_${topic}, p_after bigint, p_end bigint)
    RETURNS bigint LANGUAGE plpgsql AS $function$
    DECLARE
      v_rows bigint;
      v_last bigint;
    BEGIN
      IF p_cursor.final_id > p_after THEN PERFORM ${schema}.refreshLog_r2_${topic}(p_cursor.final_id); END IF;
      IF p_cursor.final_id >= p_end THEN RETURN p_end; END IF;
      p_after := greatest(p_after, p_cursor.final_id);
      SELECT count(*), max(id) INTO v_rows, v_last FROM ${schema}.message_log_${topic} WHERE id > p_after AND id <= p_end;
      IF v_last > p_after + v_rows THEN
        SELECT count(*) INTO v_rows FROM (
          SELECT id, row_number() OVER (ORDER BY id) AS place FROM ${schema}.message_log_${topic}
          WHERE id > p_after AND id <= p_end) m
        WHERE id = p_after + place;
      END IF;
      RETURN p_after + v_rows;
    END $function$;

    -- Takes the wanted rows up to p_safe, or until the batch is full, and counts the others as skipped.
    CREATE FUNCTION ${schema}.takeWanted_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_batch ${schema}.batch_r2, p_regex text,
      p_ordered boolean, p_safe bigint
    ) RETURNS ${schema}.batch_r2 LANGUAGE plpgsql AS $function$
    DECLARE
      v_ids bigint[];
      v_bytes bigint;
      v_last bigint;
      v_passed bigint;
    BEGIN
      SELECT coalesce(array_agg(id), '{}'), coalesce(sum(bytes), 0),
        p_batch.may_wait OR bool_or((p_ordered AND has_key) OR has_delay) IS TRUE
      INTO v_ids, v_bytes, p_batch.may_wait FROM (
        SELECT id, bytes, has_key, has_delay FROM ${schema}.groupLog_r2_${topic}(p_cursor.versions, p_cursor.types, p_regex)
        WHERE id > p_batch.claimed AND id <= p_safe AND wanted ORDER BY id LIMIT p_batch.room) m;
      IF v_bytes > p_batch.room_bytes THEN
        SELECT array_agg(id ORDER BY id) INTO v_ids FROM (
          SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS bytes_before
          FROM ${schema}.logRows_r2_${topic}(${schema}.rangesOf_r2_${topic}(v_ids))) m
        WHERE bytes_before < p_batch.room_bytes;
      END IF;
      p_batch.new := p_batch.new + ${schema}.rangesOf_r2_${topic}(v_ids);
      p_batch.room := p_batch.room - cardinality(v_ids);
      p_batch.room_bytes := p_batch.room_bytes - v_bytes;
      v_last := CASE WHEN p_batch.room = 0 OR p_batch.room_bytes <= 0 THEN v_ids[cardinality(v_ids)] ELSE p_safe END;

      -- Only below final_id can some of the ids that are passed be missing.
      v_passed := v_last - p_batch.claimed;
      IF v_passed > cardinality(v_ids) AND p_batch.claimed < p_cursor.final_id THEN
        SELECT count(*) INTO v_passed FROM ${schema}.message_log_${topic} WHERE id > p_batch.claimed AND id <= v_last;
      END IF;
      p_batch.skipped := p_batch.skipped + v_passed - cardinality(v_ids);
      p_batch.claimed := v_last;
      RETURN p_batch;
    END $function$;

    -- Sorted ids as ranges. An array without holes is not even read.
    CREATE FUNCTION ${schema}.rangesOf_r2_${topic}(p_ids bigint[])
    RETURNS int8multirange LANGUAGE plpgsql IMMUTABLE AS $function$
    BEGIN
      IF p_ids[cardinality(p_ids)] - p_ids[1] = cardinality(p_ids) - 1 THEN
        RETURN int8multirange(int8range(p_ids[1], p_ids[cardinality(p_ids)] + 1));
      END IF;
      RETURN (SELECT coalesce(range_agg(int8range(id, id + 1)), '{}') FROM unnest(p_ids) id);
    END $function$;`;
}
