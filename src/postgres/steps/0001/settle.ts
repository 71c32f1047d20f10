/** Released in 0.1.0, and frozen. Step 2 replaces the body. */
export function settle({ schema, channel, topic }: Record<"schema" | "channel" | "topic", string>): string {
  return `
    CREATE FUNCTION ${schema}.settle_r1_${topic}(
      p_group text, p_token uuid, p_done int8multirange, p_failed jsonb, p_keep int8multirange, p_mode text,
      p_notify boolean
    ) RETURNS text LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp
    SET plan_cache_mode = force_generic_plan
    SET enable_seqscan = off
    SET enable_bitmapscan = off
    SET jit = off AS $function$
    DECLARE
      v_now timestamptz;
      v_cursor ${schema}.cursor_${topic};
      v_lease ${schema}.lease_${topic};
      v_logging text;
      v_keys text[];
      v_kept_keys text[];
      v_done int8multirange;
      v_keep int8multirange;
      v_undone int8multirange;
      v_read int8multirange;
      v_many_partitions boolean;
      v_expired boolean := p_mode = 'expired';
      v_unresolved bigint;
      v_failures json;
      v_returned boolean;
      v_stranger bigint;
    BEGIN
      -- The cursor's lock puts the group's claims, settles, seeks and redrives in one order.
      SELECT * INTO v_cursor FROM ${schema}.cursor_${topic} WHERE group_id = (SELECT id FROM ${schema}.consumer_group
        WHERE topic_id = ${topic} AND name = p_group) FOR UPDATE;
      v_now := ${schema}.now();
      -- Waiting here for a transactional handler would hold up the whole group.
      SELECT * INTO v_lease FROM ${schema}.lease_${topic} WHERE group_id = v_cursor.group_id
        AND token = p_token FOR UPDATE SKIP LOCKED;
      IF NOT FOUND THEN
        RETURN json_build_object('status', CASE WHEN EXISTS (
            SELECT FROM ${schema}.lease_${topic} WHERE group_id = v_cursor.group_id AND token = p_token
              AND NOT isempty(ids)) THEN 'busy' ELSE 'lost' END);
      ELSIF isempty(v_lease.ids) THEN
        DELETE FROM ${schema}.lease_${topic} WHERE group_id = v_cursor.group_id AND token = p_token;
        RETURN json_build_object('status', 'lost');
      END IF;
      IF p_mode = 'strict' THEN
        v_stranger := coalesce(lower(p_done - v_lease.ids), (SELECT min(id::bigint) FROM jsonb_object_keys(p_failed) id
            WHERE NOT id::bigint <@ v_lease.ids));
        IF v_stranger IS NOT NULL THEN RETURN json_build_object('status', 'stranger', 'id', v_stranger); END IF;
      END IF;
      v_done := (p_done + v_lease.done) * v_lease.ids;
      v_keep := p_keep * v_lease.ids - v_done;
      DELETE FROM ${schema}.key_lease_${topic} WHERE group_id = v_cursor.group_id AND token = p_token RETURNING keys
      INTO v_keys;
      SELECT delivery_log INTO v_logging FROM ${schema}.topic WHERE id = ${topic};
      -- When all went well, no message is read and no row is written for any.
      IF v_done <> v_lease.ids OR v_logging = 'all' THEN
        v_read := CASE WHEN v_keys IS NULL AND v_logging <> 'all' THEN v_lease.ids - v_done - v_keep
          ELSE v_lease.ids END;
        v_many_partitions := EXISTS (SELECT FROM pg_inherits
          WHERE inhparent = '${schema}.message_log_${topic}'::regclass OFFSET 16);
        IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
        WITH message AS MATERIALIZED (
          SELECT m.id, m.schema_version, m.bytes, coalesce(d.attempts, 0) AS attempts,
            coalesce(d.expiries, 0) AS expiries, d.key IS NOT NULL AS waiting, CASE WHEN d.attempts IS NOT NULL
            THEN d.key WHEN v_lease.ordered THEN m.key END AS key, CASE WHEN v_expired AND v_lease.solo
            THEN '{"error": "Its lease expired while it ran alone: the process died or hung"}'
            ELSE p_failed -> m.id::text END AS failure FROM unnest(v_read) span CROSS JOIN LATERAL (
            SELECT * FROM ${schema}.message_log_${topic} WHERE id >= lower(span) AND id < upper(span)
              AND id >= lower(v_read) AND id < upper(v_read) ORDER BY id) m LEFT JOIN LATERAL (
            SELECT * FROM ${schema}.delivery_${topic} WHERE group_id = v_lease.group_id AND message_id = m.id LIMIT 1)
            d ON true),
        reported AS (
          SELECT *, CASE WHEN id <@ v_done THEN 'done' WHEN failure IS NULL THEN CASE WHEN id <@ v_keep THEN 'kept'
            ELSE 'returned' END WHEN (failure ->> 'permanent')::boolean THEN 'dead'
            WHEN failure ->> 'retryAfterMs' IS NOT NULL THEN 'later' WHEN attempts + 1 >= v_lease.max_attempts
            THEN 'dead' ELSE 'retry' END AS report FROM message), judged AS (
          -- Behind a message that will run again, the rest of its key goes back too, whatever was reported.
          SELECT *, CASE WHEN key IS NOT NULL AND NOT id <@ v_lease.done
            AND id > min(id) FILTER (WHERE report IN ('retry', 'later', 'returned')) OVER (PARTITION BY key)
            THEN 'returned' ELSE report END AS outcome FROM reported),
        stored AS (
          INSERT INTO ${schema}.delivery_${topic} AS d (group_id, message_id, schema_version, bytes, key, state,
              due_at, attempts, expiries, error, failed_at) SELECT v_lease.group_id, id, schema_version, bytes, key,
            CASE WHEN outcome = 'dead' THEN 'dead' WHEN key IS NULL THEN 'ready' ELSE 'waiting' END,
            v_now + ((CASE WHEN outcome = 'later' THEN (failure ->> 'retryAfterMs')::bigint WHEN outcome = 'retry'
                AND NOT v_expired THEN ceil(least(v_lease.max_backoff_ms, v_lease.backoff_ms * 2 ^ least(attempts, 60))
                  * (1 - (hashint8extended(id, attempts) & 1023) / 4096.0)) ELSE 0 END) * interval '1 millisecond'),
            attempts + (outcome IN ('retry', 'dead'))::integer, CASE WHEN v_expired THEN expiries + 1
            WHEN outcome = 'returned' THEN expiries ELSE 0 END, CASE WHEN outcome <> 'returned'
            THEN failure ->> 'error' END, CASE WHEN outcome <> 'returned' THEN v_now END
          -- A row that waits for its key is left as it is while leased, so it needs no write to go back.
          FROM judged WHERE outcome NOT IN ('done', 'kept') AND NOT (outcome = 'returned' AND waiting
              AND NOT v_expired) ON CONFLICT (group_id, message_id) DO UPDATE SET state = excluded.state,
            due_at = excluded.due_at, attempts = excluded.attempts, expiries = excluded.expiries,
            error = coalesce(excluded.error, d.error), failed_at = coalesce(excluded.failed_at, d.failed_at)),
        logged AS (
          INSERT INTO ${schema}.delivery_log_${topic} (group_id, message_id, schema_version, recorded_at, attempt,
              outcome, error) SELECT v_lease.group_id, id, schema_version, v_now, attempts + 1, outcome, CASE
            WHEN outcome <> 'done' THEN failure ->> 'error' END FROM judged
          WHERE (v_logging <> 'off' AND outcome IN ('retry', 'dead')) OR (v_logging = 'all' AND outcome IN ('done',
                'later')))
        SELECT coalesce(range_agg(int8range(id, id + 1)) FILTER (WHERE outcome NOT IN ('done', 'kept')), '{}'),
          array_agg(DISTINCT key) FILTER (WHERE outcome = 'kept' AND key IS NOT NULL), (SELECT json_agg(failures)
          FROM (
            SELECT schema_version AS version, outcome, array_agg(id ORDER BY id) AS ids FROM judged
            WHERE outcome IN ('retry', 'dead') GROUP BY 1, 2) failures), bool_or(outcome = 'returned')
        INTO v_undone, v_kept_keys, v_failures, v_returned FROM judged;
        IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
        v_done := v_done - v_undone;
        v_keep := v_keep - v_undone;
      END IF;
      v_unresolved := (SELECT d.message_id FROM ${schema}.delivery_${topic} d WHERE d.group_id = v_cursor.group_id
          AND d.message_id > v_cursor.committed AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1);
      IF v_unresolved IS NOT NULL THEN
        DELETE FROM ${schema}.delivery_${topic} WHERE ctid = ANY (ARRAY(
            SELECT done.ctid FROM unnest(v_done) span, LATERAL (
              SELECT ctid FROM ${schema}.delivery_${topic} WHERE group_id = v_cursor.group_id
                AND message_id >= lower(span) AND message_id < upper(span) OFFSET 0) done));
        IF v_kept_keys IS NOT NULL THEN v_keys := ARRAY(SELECT unnest(v_keys) EXCEPT SELECT unnest(v_kept_keys));
          END IF;
        UPDATE ${schema}.delivery_${topic} SET state = 'ready' WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM ${schema}.delivery_${topic} WHERE group_id = v_cursor.group_id
                AND message_id = chosen.id) FROM (SELECT (SELECT k.message_id FROM ${schema}.delivery_${topic} k
                WHERE k.group_id + 0 = v_cursor.group_id AND k.key = freed.key AND k.state IN ('ready', 'waiting')
                ORDER BY k.message_id LIMIT 1) FROM unnest(v_keys) freed (key) OFFSET 0) chosen (id)
            WHERE chosen.id IS NOT NULL));
        v_unresolved := (SELECT d.message_id FROM ${schema}.delivery_${topic} d WHERE d.group_id = v_cursor.group_id
            AND d.message_id > v_unresolved - 1 AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1);
      END IF;
      IF isempty(v_keep) THEN
        DELETE FROM ${schema}.lease_${topic} WHERE group_id = v_cursor.group_id AND token = p_token;
      ELSE
        UPDATE ${schema}.lease_${topic} SET ids = v_keep,
          expires_at = v_now + ((duration_ms) * interval '1 millisecond') WHERE group_id = v_cursor.group_id
          AND token = p_token;
        INSERT INTO ${schema}.key_lease_${topic} SELECT v_cursor.group_id, p_token, v_kept_keys
        WHERE v_kept_keys IS NOT NULL;
      END IF;
      UPDATE ${schema}.cursor_${topic} SET committed = least(claimed, v_unresolved - 1, (SELECT min(lower(l.ids)) - 1
          FROM ${schema}.lease_${topic} l WHERE l.group_id = v_cursor.group_id)) WHERE group_id = v_cursor.group_id;
      IF p_notify AND v_returned THEN PERFORM pg_notify('${channel}', '${topic}'); END IF;
      RETURN json_build_object('status', 'settled', 'failures', coalesce(v_failures, '[]'), 'done',
          (SELECT coalesce(sum(upper(span) - lower(span)), 0) FROM unnest(v_done) span), 'dueInMs', CASE
          WHEN v_unresolved IS NOT NULL THEN 1000 * date_part('epoch', least((SELECT d.due_at
              FROM ${schema}.delivery_${topic} d WHERE d.group_id = v_cursor.group_id AND d.state = 'ready'
              ORDER BY d.due_at LIMIT 1), (SELECT d.due_at FROM ${schema}.delivery_${topic} d
              WHERE d.group_id = v_cursor.group_id AND d.state = 'delayed' ORDER BY d.due_at LIMIT 1)) - v_now) END);
    END $function$;
    REVOKE ALL ON FUNCTION ${schema}.settle_r1_${topic} FROM PUBLIC;`;
}
