/** The stages of a claim that keep a group to its limits. A group with none never calls them. */
export function claimLimits({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- p_limits is { "rate", "inFlight", "tenant": { "rate", "inFlight" } }, all optional. What was used of a rate still
    -- counts under the new one.
    CREATE FUNCTION ${schema}.setLimits_r2_${topic}(p_group_id bigint, p_limits jsonb)
    RETURNS ${schema}.cursor_${topic} LANGUAGE sql AS $function$
      UPDATE ${schema}.tenant_${topic} SET next_at = least(next_at, ${schema}.now()) WHERE group_id + 0 = p_group_id AND waiting;
      UPDATE ${schema}.cursor_${topic} SET limits = nullif(p_limits, '{}'), by_tenant = by_tenant OR p_limits -> 'tenant' IS NOT NULL
      WHERE group_id = p_group_id RETURNING *;
    $function$;

    -- How many more deliveries each of the group's own limits allows, or null for any number.
    CREATE FUNCTION ${schema}.limitRoom_r2_${topic}(p_cursor ${schema}.cursor_${topic}, p_now timestamptz, OUT rate bigint, OUT in_flight bigint)
    LANGUAGE plpgsql STABLE AS $function$
    BEGIN
      rate := ${schema}.allowance_r2(p_cursor.rate_window, p_cursor.limits -> 'rate', p_now);
      IF p_cursor.limits -> 'inFlight' IS NOT NULL THEN
        SELECT greatest((p_cursor.limits -> 'inFlight')::bigint - coalesce(sum(upper(span) - lower(span)), 0), 0)
        INTO in_flight FROM ${schema}.lease_${topic}, unnest(ids) span WHERE group_id = p_cursor.group_id;
      END IF;
    END $function$;

    -- Cuts the claim's room to what the limits allow and the caller can start. It can start p_free messages at once, or
    -- any number if that is null, and expects to start p_ahead more within milliseconds. If it is wrong, it releases
    -- them, and their share of a rate is lost. So they are at most 25 ms of any rate, and none of one under 200 a second.
    CREATE FUNCTION ${schema}.applyLimits_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, INOUT p_batch ${schema}.batch_r2, p_now timestamptz, p_free integer, p_ahead integer
    ) LANGUAGE plpgsql AS $function$
    DECLARE
      v_per_second CONSTANT bigint := least(
        (p_cursor.limits #> '{rate,max}')::bigint * 1000 / (p_cursor.limits #> '{rate,per}')::bigint,
        (p_cursor.limits #> '{tenant,rate,max}')::bigint * 1000 / (p_cursor.limits #> '{tenant,rate,per}')::bigint);
      v_room CONSTANT record := ${schema}.limitRoom_r2_${topic}(p_cursor, p_now);
    BEGIN
      p_ahead := CASE WHEN v_per_second < 200 THEN 0 ELSE least(coalesce(p_ahead, 0), v_per_second / 40) END;
      p_batch.room := least(p_batch.room, p_free + p_ahead, v_room.rate, v_room.in_flight);
      p_batch.one_per_key := p_free IS NOT NULL AND p_ahead = 0;
    END $function$;

    -- Counts the claim's deliveries against the rate. If messages wait and a limit allows no more, it names that limit.
    -- For one of the group's own, it replaces next_due with the time from which a claim can succeed.
    CREATE FUNCTION ${schema}.chargeLimits_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_batch ${schema}.batch_r2, p_now timestamptz, p_count integer, p_held uuid[],
      INOUT next_due timestamptz, OUT limited text
    ) LANGUAGE plpgsql AS $function$
    DECLARE
      v_room record;
    BEGIN
      IF p_count > 0 AND p_cursor.limits -> 'rate' IS NOT NULL THEN
        UPDATE ${schema}.cursor_${topic} SET rate_window = ${schema}.charged_r2(rate_window, limits -> 'rate', p_now, p_count)
        WHERE group_id = p_cursor.group_id RETURNING * INTO p_cursor;
      END IF;
      -- Tenants further on in the log must join the line, whatever the room.
      IF p_cursor.by_tenant AND p_batch.more THEN RETURN; END IF;
      v_room := ${schema}.limitRoom_r2_${topic}(p_cursor, p_now);
      IF (least(v_room.rate, v_room.in_flight) = 0) IS NOT TRUE THEN
        IF p_cursor.by_tenant AND (next_due <= p_now) IS NOT TRUE THEN
          SELECT 'tenant' INTO limited FROM ${schema}.tenant_${topic} WHERE group_id + 0 = p_cursor.group_id AND waiting LIMIT 1;
        END IF;
        RETURN;
      END IF;
      IF (next_due <= p_now OR (SELECT max(id) FROM ${schema}.message_log_${topic}) > p_batch.claimed) IS NOT TRUE THEN RETURN; END IF;

      IF v_room.rate = 0 THEN
        limited := 'rate';
        next_due := ${schema}.allowedAt_r2(p_cursor.rate_window, p_cursor.limits -> 'rate', p_now);
      ELSE
        limited := 'inFlight';
        SELECT min(expires_at) INTO next_due FROM ${schema}.lease_${topic}
        WHERE group_id = p_cursor.group_id AND expires_at > p_now AND token <> ALL (p_held);
      END IF;
    END $function$;

    -- For groups.list: which limits hold messages back, or null if none is due.
    CREATE FUNCTION ${schema}.limitsReached_r2_${topic}(p_cursor ${schema}.cursor_${topic}, p_now timestamptz)
    RETURNS json LANGUAGE plpgsql STABLE SET jit = off AS $function$
    BEGIN
      RETURN (
        SELECT json_build_object('rate', (rate = 0) IS TRUE, 'inFlight', (in_flight = 0) IS TRUE,
          'tenants', tenants.count, 'examples', coalesce(tenants.names[:3], '{}'))
        FROM ${schema}.limitRoom_r2_${topic}(p_cursor, p_now), (
          SELECT count(*), array_agg(name ORDER BY name) AS names FROM (
            SELECT name FROM ${schema}.tenant_${topic} WHERE group_id + 0 = p_cursor.group_id AND waiting
            EXCEPT SELECT name FROM ${schema}.servable_r2_${topic}(p_cursor.group_id, p_cursor.limits -> 'tenant', p_now, '{}')
          ) limited
          -- A seek or retention may have emptied its queue, which no claim notices until its turn.
          WHERE EXISTS (SELECT FROM ${schema}.tenantQueue_r2_${topic}(p_cursor.group_id, limited.name, true, 0))) tenants
        WHERE (SELECT max(id) FROM ${schema}.message_log_${topic}) > p_cursor.claimed
          OR (SELECT * FROM ${schema}.nextDueAt_r2_${topic}(p_cursor.group_id, p_now)) <= p_now
          OR EXISTS (
            SELECT FROM ${schema}.delivery_${topic} WHERE group_id = p_cursor.group_id AND state = 'ready' AND due_at = 'infinity'));
    END $function$;`;
}
