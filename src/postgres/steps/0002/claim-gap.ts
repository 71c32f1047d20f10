/** How a claim learns that a missing id will never appear. */
export function claimGap({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- The transactions that may still add to the log. A producer takes this lock before it draws ids and holds it to
    -- its end. A prepared transaction has no pid, and preparing changes its virtual id.
    CREATE FUNCTION ${schema}.openProducers_r2_${topic}()
    RETURNS TABLE (virtual_id text, prepared boolean) LANGUAGE sql STABLE AS $function$
      SELECT virtualtransaction, pid IS NULL FROM pg_locks
      WHERE locktype = 'relation' AND mode = 'RowExclusiveLock' AND granted
        AND relation = '${schema}.message_log_${topic}'::regclass
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    $function$;

    -- Notes the highest visible id, and then the transactions that could fill the gap below it. Once they have all
    -- ended, every id up to that one is final. Returns true while the group has to wait.
    --
    -- Only the next claim uses the proof: under repeatable read, this one's snapshot may be older than their commits.
    CREATE FUNCTION ${schema}.waitAtGap_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_claimed bigint, p_highest_id bigint, p_now timestamptz
    ) RETURNS boolean LANGUAGE plpgsql AS $function$
    DECLARE
      v_is_new CONSTANT boolean := p_cursor.gap_id IS NULL OR p_cursor.gap_id <= p_claimed;
    BEGIN
      IF v_is_new THEN
        p_cursor.gap_id := p_highest_id;
        p_cursor.gap_holders := ARRAY(SELECT virtual_id FROM ${schema}.openProducers_r2_${topic}());
      END IF;

      IF NOT EXISTS (
        SELECT FROM ${schema}.openProducers_r2_${topic}() WHERE prepared OR virtual_id = ANY (p_cursor.gap_holders)
      ) THEN
        UPDATE ${schema}.cursor_${topic} SET final_id = p_cursor.gap_id, gap_id = NULL, gap_since = NULL, gap_holders = NULL
        WHERE group_id = p_cursor.group_id;
        RETURN false;
      END IF;

      IF v_is_new THEN
        UPDATE ${schema}.cursor_${topic} SET gap_id = p_cursor.gap_id, gap_since = p_now, gap_holders = p_cursor.gap_holders
        WHERE group_id = p_cursor.group_id;
      END IF;
      RETURN true;
    END $function$;`;
}
