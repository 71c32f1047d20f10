/** The stages of a claim that set aside the new messages which cannot run yet. */
export function claimPark({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- A new message becomes a delivery row if it is delayed, or if its key is held or has rows outside this lease.
    -- In p_mode 'run', none is parked after the first that can run. In 'all', those join their tenants' queues.
    CREATE FUNCTION ${schema}.parkNew_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_batch ${schema}.batch_r2, p_now timestamptz, p_ordered boolean,
      p_mode text
    ) RETURNS ${schema}.batch_r2 LANGUAGE plpgsql AS $function$
    BEGIN
      WITH message AS MATERIALIZED (
        SELECT id, schema_version, name, tenant, bytes, deliver_at, CASE WHEN p_ordered THEN key END AS key
        FROM ${schema}.logRows_r2_${topic}(p_batch.new)),
      busy AS (
        SELECT unnest(keys) AS key FROM ${schema}.key_lease_${topic} WHERE group_id = p_cursor.group_id
        UNION ALL
        SELECT unnest(p_batch.keys) WHERE p_batch.one_per_key
        UNION ALL
        SELECT key FROM (
          -- A group with no delivery rows needs no look-up for each key.
          SELECT DISTINCT key FROM message
          WHERE EXISTS (SELECT FROM ${schema}.firstUnresolved_r2_${topic}(p_cursor.group_id, p_cursor.committed))
          OFFSET 0) fresh
        WHERE (
          SELECT true FROM ${schema}.keyQueue_r2_${topic}(p_cursor.group_id, fresh.key)
          WHERE NOT message_id <@ p_batch.due LIMIT 1)
        UNION ALL
        SELECT key FROM message WHERE EXISTS (SELECT FROM ${schema}.heldKeys_r2_${topic}(p_cursor.group_id))
          AND (SELECT true FROM ${schema}.heldKeys_r2_${topic}(p_cursor.group_id) held WHERE held.key = message.key LIMIT 1)),
      judged AS (
        SELECT *, CASE
          WHEN deliver_at > p_now THEN 'delayed'
          WHEN deliver_at IS NOT NULL AND ${schema}.cancelState_r2_${topic}(id) IS NOT NULL THEN 'delayed'
          WHEN key IN (SELECT key FROM busy) THEN 'waiting'
          WHEN p_batch.one_per_key AND id IN (
            SELECT id FROM (
              SELECT id, min(id) FILTER (WHERE deliver_at IS NULL) OVER (PARTITION BY key) AS first_id
              FROM message WHERE key IS NOT NULL) keyed
            WHERE id > first_id) THEN 'waiting' END AS state
        FROM message),
      placed AS (
        SELECT *, state AS place FROM judged WHERE state IS NOT NULL
          AND (p_mode <> 'run' OR (id > (SELECT min(id) FROM judged WHERE state IS NULL)) IS NOT TRUE)
        UNION ALL
        SELECT *, CASE WHEN key IS NULL OR id = min(id) OVER (PARTITION BY key) THEN 'ready' ELSE 'waiting' END
        FROM judged WHERE p_mode = 'all' AND state IS NULL),
      parked AS (
        INSERT INTO ${schema}.delivery_${topic} (group_id, message_id, schema_version, name, tenant, bytes, key, state, due_at)
        SELECT p_cursor.group_id, id, schema_version, name, tenant, bytes, key, place,
          CASE place WHEN 'delayed' THEN deliver_at WHEN 'ready' THEN 'infinity' ELSE ${schema}.backdated_r2_${topic}(p_now) END
        FROM placed
        RETURNING message_id, state)
      SELECT p_batch.new - coalesce(range_agg(int8range(message_id, message_id + 1)), '{}'),
        nullif(ARRAY(
          SELECT key FROM judged WHERE state IS NULL AND key IS NOT NULL AND p_mode <> 'all'
          UNION SELECT unnest(p_batch.keys)), '{}'),
        p_batch.parked + count(*) FILTER (WHERE state = 'waiting')
      INTO p_batch.new, p_batch.keys, p_batch.parked FROM parked;
      RETURN p_batch;
    END $function$;

    -- For a claim that parked all it took: parks the rest of that run too, some thousands at most. Otherwise a caller
    -- with small claims would need a round trip for every few messages that it cannot have.
    CREATE FUNCTION ${schema}.parkAhead_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_batch ${schema}.batch_r2, p_now timestamptz, p_regex text, p_ordered boolean
    ) RETURNS ${schema}.batch_r2 LANGUAGE plpgsql AS $function$
    DECLARE
      v_width integer;
      v_last bigint;
      v_ahead ${schema}.batch_r2 := p_batch;
    BEGIN
      FOREACH v_width IN ARRAY '{32,256,2500}'::integer[] LOOP
        v_last := ${schema}.safeUpTo_r2_${topic}(p_cursor, p_batch.claimed, p_batch.claimed + v_width);
        SELECT coalesce(range_agg(int8range(id, id + 1)), '{}') INTO v_ahead.new
        FROM ${schema}.groupLog_r2_${topic}(p_cursor.versions, p_cursor.types, p_regex) WHERE id > p_batch.claimed AND id <= v_last AND wanted;
        v_ahead := ${schema}.parkNew_r2_${topic}(p_cursor, v_ahead, p_now, p_ordered, 'run');

        v_last := least(v_last, lower(v_ahead.new) - 1);
        p_batch.skipped := p_batch.skipped
          + (SELECT count(*) FROM ${schema}.message_log_${topic} WHERE id > p_batch.claimed AND id <= v_last)
          - (SELECT count(*) FROM ${schema}.delivery_${topic}
             WHERE group_id = p_cursor.group_id AND message_id > p_batch.claimed AND message_id <= v_last);
        v_width := v_width - (v_last - p_batch.claimed);
        p_batch.claimed := v_last;
        EXIT WHEN v_width > 0;
      END LOOP;
      p_batch.parked := v_ahead.parked;
      RETURN p_batch;
    END $function$;`;
}
