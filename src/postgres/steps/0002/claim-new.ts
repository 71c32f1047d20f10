/** The stage of a claim that moves the cursor over new rows. */
export function claimNew(
  { schema, topic, partitionSize }: Record<"schema" | "topic" | "partitionSize", string>,
): string {
  return `
    -- Usually the next rows follow the cursor without a gap and are all wanted, and one pass over them shows it.
    CREATE FUNCTION ${schema}.takeNew_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_batch ${schema}.batch_r2, p_now timestamptz, p_regex text, p_ordered boolean
    ) RETURNS ${schema}.batch_r2 LANGUAGE plpgsql AS $function$
    DECLARE
      v_taken ${schema}.batch_r2 := p_batch;
      v_first bigint;
      v_last bigint;
    BEGIN
      SELECT int8multirange(int8range(p_batch.claimed, p_batch.claimed + rows, '(]')), may_wait, p_batch.room - rows,
        p_batch.room_bytes - bytes, p_batch.claimed + rows, p_batch.more OR (rows > 0 AND rows = p_batch.room)
      INTO v_taken.new, v_taken.may_wait, v_taken.room, v_taken.room_bytes, v_taken.claimed, v_taken.more
      FROM (
        SELECT count(*) FILTER (WHERE wanted) AS rows, max(id) AS last_id, coalesce(sum(bytes), 0) AS bytes,
          bool_or((p_ordered AND has_key) OR has_delay) IS TRUE AS may_wait
        FROM ${schema}.groupLog_r2_${topic}(p_cursor.versions, p_cursor.types, NULL)
        WHERE p_regex IS NULL AND id > p_batch.claimed AND id <= p_batch.claimed + p_batch.room) run
      WHERE p_regex IS NULL AND CASE WHEN last_id IS NULL THEN p_cursor.final_id <= p_batch.claimed
        ELSE last_id = p_batch.claimed + rows AND bytes <= p_batch.room_bytes END;
      IF NOT FOUND THEN v_taken := ${schema}.scanLog_r2_${topic}(p_cursor, p_batch, p_regex, p_ordered); END IF;

      -- With room to spare, the cursor is either at the end of the log or at a gap.
      IF NOT v_taken.more THEN
        SELECT min(id), max(id) INTO v_first, v_last FROM ${schema}.message_log_${topic} WHERE id > v_taken.claimed;
        IF v_first IS NOT NULL THEN
          IF v_first > v_taken.claimed + 1 THEN
            v_taken.at_gap := ${schema}.waitAtGap_r2_${topic}(p_cursor, v_taken.claimed, v_last, p_now);
          END IF;
          v_taken.more := NOT v_taken.at_gap;
        ELSIF v_taken.claimed > 0 AND v_taken.claimed = p_batch.claimed THEN
          -- The log should show the cursor's own row, or at a partition's end it may go on in the next.
          v_taken.more := ${schema}.refreshLog_r2_${topic}(v_taken.claimed + (v_taken.claimed % ${partitionSize} = 0)::integer);
        END IF;
      END IF;
      RETURN v_taken;
    END $function$;`;
}
