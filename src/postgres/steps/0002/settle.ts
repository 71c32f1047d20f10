export function settle({ schema, channel, topic }: Record<"schema" | "channel" | "topic", string>): string {
  return `
    -- Records what became of a lease's messages. Those in p_keep stay in the lease, which is then renewed, and those
    -- named nowhere go back without using an attempt. p_failed maps ids to { error, stack, permanent, retryAfterMs }.
    --
    -- p_mode is 'strict' to refuse ids that the lease does not hold, 'lenient' to ignore them, and 'expired' when a
    -- claim settles for a holder that is gone. The reply is JSON. The planner settings are those of produce.
    CREATE FUNCTION ${schema}.settle_r2_${topic}(
      p_group text, p_token uuid, p_done int8multirange, p_failed jsonb, p_keep int8multirange, p_mode text,
      p_notify boolean
    ) RETURNS text LANGUAGE plpgsql
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
    SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $function$
    DECLARE
      v_cursor ${schema}.cursor_${topic};
      v_lease ${schema}.lease_${topic};
      v_now timestamptz;
      v_not_held bigint;
      v_logging text;
      v_keys text[];
      v_holds boolean;
      v_kept_keys text[];
      v_failures json;
      v_next_due timestamptz;
    BEGIN
      -- The cursor's lock serializes the group's claims, settles, seeks and redrives.
      SELECT * INTO v_cursor FROM ${schema}.cursor_${topic}
      WHERE group_id = (SELECT id FROM ${schema}.consumer_group WHERE topic_id = ${topic} AND name = p_group) FOR UPDATE;
      v_now := ${schema}.now();
      IF v_now < v_cursor.clock_at - interval '1 second' THEN
        v_cursor := ${schema}.followClock_r2_${topic}(v_cursor, v_now);
      END IF;

      -- Waiting here for a transactional handler would block the whole group.
      SELECT * INTO v_lease FROM ${schema}.lease_${topic}
      WHERE group_id = v_cursor.group_id AND token = p_token FOR UPDATE SKIP LOCKED;
      IF NOT FOUND THEN
        RETURN json_build_object('status', CASE WHEN EXISTS (
          SELECT FROM ${schema}.lease_${topic} WHERE group_id = v_cursor.group_id AND token = p_token AND NOT isempty(ids))
          THEN 'busy' ELSE 'lost' END);
      ELSIF isempty(v_lease.ids) THEN
        -- A seek has voided it.
        DELETE FROM ${schema}.lease_${topic} WHERE group_id = v_cursor.group_id AND token = p_token;
        RETURN json_build_object('status', 'lost');
      ELSIF p_mode = 'strict' THEN
        v_not_held := coalesce(lower(p_done - v_lease.ids),
          (SELECT min(id::bigint) FROM jsonb_object_keys(p_failed) id WHERE NOT id::bigint <@ v_lease.ids));
        IF v_not_held IS NOT NULL THEN RETURN json_build_object('status', 'not_held', 'id', v_not_held); END IF;
      END IF;

      p_done := (p_done + v_lease.done) * v_lease.ids;
      p_keep := p_keep * v_lease.ids - p_done;
      DELETE FROM ${schema}.key_lease_${topic} WHERE group_id = v_cursor.group_id AND token = p_token
      RETURNING keys, holds INTO v_keys, v_holds;
      SELECT delivery_log INTO v_logging FROM ${schema}.topic WHERE id = ${topic};

      -- When all went well, no message is read and no row is written for any.
      IF p_done <> v_lease.ids OR v_logging = 'all' THEN
        SELECT * INTO p_done, p_keep, v_kept_keys, v_failures FROM ${schema}.recordOutcomes_r2_${topic}(
          v_lease, p_done, p_keep, p_failed, v_now, p_mode = 'expired', v_holds, v_logging, p_notify);
      END IF;
      IF EXISTS (SELECT FROM ${schema}.firstUnresolved_r2_${topic}(v_cursor.group_id, v_cursor.committed)) THEN
        v_next_due := ${schema}.resolveRows_r2_${topic}(v_cursor.group_id, v_now, p_done, v_keys, v_kept_keys);
      END IF;

      IF isempty(p_keep) THEN
        DELETE FROM ${schema}.lease_${topic} WHERE group_id = v_cursor.group_id AND token = p_token;
      ELSE
        UPDATE ${schema}.lease_${topic} SET ids = p_keep, expires_at = v_now + duration_ms * interval '1 ms'
        WHERE group_id = v_cursor.group_id AND token = p_token;
        INSERT INTO ${schema}.key_lease_${topic} SELECT v_cursor.group_id, p_token, v_kept_keys, v_holds
        WHERE v_kept_keys IS NOT NULL;
      END IF;
      PERFORM ${schema}.advanceCursor_r2_${topic}(v_cursor.group_id, v_cursor.claimed, v_cursor.skipped);

      -- There is room in flight again. A running consumer claims it itself, but a caller of pull may not.
      IF v_cursor.limits @? '$.**.inFlight' THEN
        v_next_due := v_now;
        IF p_notify AND p_mode = 'strict' THEN PERFORM pg_notify('${channel}', '${topic} room ' || v_cursor.group_id); END IF;
      END IF;

      RETURN json_build_object('status', 'settled', 'failures', coalesce(v_failures, '[]'),
        'done', (SELECT coalesce(sum(upper(span) - lower(span)), 0) FROM unnest(p_done) span),
        'dueInMs', 1000 * date_part('epoch', v_next_due - v_now));
    END $function$;

    -- Deletes the delivery rows of the messages that are done, and frees the keys that the lease no longer holds.
    -- Returns when the group's next row falls due.
    CREATE FUNCTION ${schema}.resolveRows_r2_${topic}(
      p_group_id bigint, p_now timestamptz, p_done int8multirange, p_keys text[], p_kept_keys text[]
    ) RETURNS timestamptz LANGUAGE plpgsql AS $function$
    BEGIN
      DELETE FROM ${schema}.delivery_${topic}
      WHERE ctid = ANY (ARRAY(SELECT row_id FROM ${schema}.deliveryRows_r2_${topic}(p_group_id, p_done)));
      IF p_kept_keys IS NOT NULL THEN p_keys := ARRAY(SELECT unnest(p_keys) EXCEPT SELECT unnest(p_kept_keys)); END IF;
      IF p_keys IS NOT NULL THEN PERFORM ${schema}.freeKeys_r2_${topic}(p_group_id, p_keys); END IF;
      RETURN (SELECT * FROM ${schema}.nextDueAt_r2_${topic}(p_group_id, p_now));
    END $function$;`;
}
