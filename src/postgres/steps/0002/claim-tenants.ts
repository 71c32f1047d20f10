/** The claim of a group that takes its tenants in turn. Each message gets a delivery row, in its tenant's queue. */
export function claimTenants({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- The cursor moves on by thousands of rows whatever the room, so that one tenant's flood hides nobody's messages.
    -- Only the first message of a key is in a queue, which keeps the key's order across tenants.
    CREATE FUNCTION ${schema}.takeByTenant_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_batch ${schema}.batch_r2, p_now timestamptz, p_regex text, p_ordered boolean,
      p_caller_is_idle boolean
    ) RETURNS ${schema}.batch_r2 LANGUAGE plpgsql AS $function$
    DECLARE
      v_room CONSTANT integer := p_batch.room;
      v_room_bytes CONSTANT bigint := p_batch.room_bytes;
      v_chosen int8multirange := '{}';
      v_count integer := 0;
      v_round record;
    BEGIN
      p_batch := ${schema}.admitDelayed_r2_${topic}(p_cursor.group_id, p_batch, p_now);
      p_batch.room := 2500;
      p_batch.room_bytes := 2 ^ 60;
      p_batch := ${schema}.takeNew_r2_${topic}(p_cursor, p_batch, p_now, p_regex, p_ordered);
      IF NOT isempty(p_batch.new) THEN p_batch := ${schema}.parkNew_r2_${topic}(p_cursor, p_batch, p_now, p_ordered, 'all'); END IF;
      PERFORM ${schema}.queueReady_r2_${topic}(p_cursor, p_now);
      p_batch.room := v_room;
      p_batch.room_bytes := v_room_bytes;
      p_batch.may_wait := false;
      p_batch.parked := 0;

      -- What one round's tenants leave of their shares goes to the next.
      FOR round IN 0..7 LOOP
        EXIT WHEN v_count = v_room;
        v_round := ${schema}.serveTenants_r2_${topic}(p_cursor, p_now, v_room - v_count, v_chosen, round,
          round = 0 AND p_caller_is_idle);
        v_chosen := v_chosen + v_round.chosen_ids;
        v_count := v_count + v_round.taken;
        p_batch.wants_solo := v_round.met_suspect AND v_count = 0;
        EXIT WHEN v_round.tenants = 0 OR v_round.met_suspect;
      END LOOP;
      IF v_count > 0 THEN
        p_batch := ${schema}.takeReady_r2_${topic}(p_cursor, p_batch, p_now, false, v_count, p_caller_is_idle);
      END IF;

      SELECT min(next_at) INTO p_batch.tenant_due_at FROM (
        (SELECT next_at FROM ${schema}.tenant_${topic}
         WHERE group_id + 0 = p_cursor.group_id AND waiting AND next_at > p_now ORDER BY next_at LIMIT 1)
        UNION ALL
        (SELECT p_now FROM ${schema}.servable_r2_${topic}(p_cursor.group_id, p_cursor.limits -> 'tenant', p_now, v_chosen) LIMIT 1)) next;
      IF p_cursor.limits -> 'tenant' IS NULL AND p_batch.tenant_due_at IS NULL THEN
        UPDATE ${schema}.cursor_${topic} SET by_tenant = false WHERE group_id = p_cursor.group_id;
        -- A suspect that comes back must be among the retries. Ahead of the other rows it would hold them all up.
        UPDATE ${schema}.delivery_${topic} SET due_at = p_now WHERE group_id = p_cursor.group_id AND due_at = '-infinity' AND expiries >= 2;
      END IF;
      RETURN p_batch;
    END $function$;

    -- Moves the ready rows that are due into their tenants' queues. Those tenants, and the ones whose new rows the
    -- claim has just parked, join the back of the line.
    -- Some that have been idle for a whole window are forgotten.
    CREATE FUNCTION ${schema}.queueReady_r2_${topic}(p_cursor ${schema}.cursor_${topic}, p_now timestamptz) RETURNS void LANGUAGE plpgsql AS $function$
    BEGIN
      DELETE FROM ${schema}.tenant_${topic} WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM ${schema}.tenant_${topic} WHERE group_id + 0 = p_cursor.group_id AND NOT waiting AND next_at <= p_now
        ORDER BY next_at LIMIT 100));

      WITH queued AS (
        UPDATE ${schema}.delivery_${topic} SET due_at = 'infinity' WHERE ctid = ANY (ARRAY(
          SELECT ctid FROM ${schema}.delivery_${topic} WHERE group_id = p_cursor.group_id AND state = 'ready' AND due_at <= p_now
          ORDER BY due_at LIMIT 2500))
        RETURNING tenant, message_id)
      INSERT INTO ${schema}.tenant_${topic} AS t (group_id, name, next_at, turn)
      SELECT p_cursor.group_id, coalesce(tenant, ''), p_now, pg_current_xact_id()::text::bigint * 16 FROM (
        TABLE queued
        UNION ALL
        SELECT tenant, message_id FROM (
          SELECT * FROM ${schema}.delivery_${topic} WHERE group_id = p_cursor.group_id AND message_id > p_cursor.claimed
          ORDER BY message_id OFFSET 0) parked
        WHERE state = 'ready') message
      GROUP BY 2 ORDER BY min(message_id)
      ON CONFLICT (group_id, name) DO UPDATE SET waiting = true, next_at = p_now, turn = excluded.turn WHERE NOT t.waiting;
    END $function$;

    -- The tenants that may be served, longest waiting first, with the room that inFlight leaves them. p_chosen count
    -- as leased. The scan passes only tenants that are at that limit, so never more than there are messages in flight.
    CREATE FUNCTION ${schema}.servable_r2_${topic}(p_group_id bigint, p_limits jsonb, p_now timestamptz, p_chosen int8multirange)
    RETURNS TABLE (name text, rate_window bigint[], retries_turn boolean, room bigint) LANGUAGE sql STABLE AS $function$
      WITH leased AS MATERIALIZED (
        SELECT coalesce(jsonb_object_agg(tenant, count), '{}') AS counts FROM (
          SELECT m.tenant, count(*)
          FROM (SELECT coalesce(range_agg(ids), '{}') + p_chosen AS ids FROM ${schema}.lease_${topic} WHERE group_id = p_group_id) l,
            ${schema}.logRows_r2_${topic}(l.ids) m
          WHERE p_limits -> 'inFlight' IS NOT NULL AND m.tenant IS NOT NULL GROUP BY 1) each)
      SELECT * FROM (
        SELECT name, rate_window, retries_turn, CASE WHEN name <> '' THEN
          (p_limits -> 'inFlight')::bigint - coalesce(((SELECT counts FROM leased) -> name)::bigint, 0) END AS room
        FROM ${schema}.tenant_${topic} WHERE group_id + 0 = p_group_id AND waiting AND next_at <= p_now ORDER BY next_at, turn) t
      WHERE room IS NULL OR room > 0
    $function$;

    -- The first p_max + 1 rows of a tenant's queue, numbered. Retries and other messages alternate.
    CREATE FUNCTION ${schema}.tenantQueue_r2_${topic}(p_group_id bigint, p_tenant text, p_retries_first boolean, p_max bigint)
    RETURNS TABLE (row_id tid, is_suspect boolean, place bigint) LANGUAGE sql STABLE AS $function$
      SELECT ctid, expiries >= 2, row_number() OVER (ORDER BY rank, is_retry <> p_retries_first)
      FROM unnest('{true,false}'::boolean[]) is_retry, LATERAL (
        SELECT *, row_number() OVER () AS rank FROM (
          SELECT ctid, expiries FROM ${schema}.delivery_${topic}
          WHERE group_id + 0 = p_group_id AND coalesce(tenant, '') = p_tenant AND state = 'ready' AND due_at = 'infinity'
            AND coalesce(failed_at, '-infinity')
              BETWEEN CASE WHEN is_retry THEN '0001-01-01 00:00Z'::timestamptz ELSE '-infinity' END
              AND CASE WHEN is_retry THEN 'infinity'::timestamptz ELSE '-infinity' END
          ORDER BY coalesce(failed_at, '-infinity'), message_id LIMIT p_max + 1) oldest) kind
    $function$;

    -- Shares p_room equally among the first tenants, as far as their limits allow, and sends them to the back of the
    -- line. The rows that it chooses become due before all others, for takeReady.
    --
    -- A suspect has to be leased alone, so the round ends before its tenant, which is then first in line. There it gets
    -- just that message, if p_may_solo.
    CREATE FUNCTION ${schema}.serveTenants_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_now timestamptz, p_room integer, p_chosen int8multirange, p_round integer,
      p_may_solo boolean, OUT chosen_ids int8multirange, OUT taken integer, OUT tenants integer, OUT met_suspect boolean
    ) LANGUAGE plpgsql AS $function$
    DECLARE
      v_rate CONSTANT jsonb := p_cursor.limits -> 'tenant' -> 'rate';
    BEGIN
      WITH first AS MATERIALIZED (
        SELECT *, CASE WHEN name <> '' THEN v_rate END AS rate, row_number() OVER () AS in_line
        FROM ${schema}.servable_r2_${topic}(p_cursor.group_id, p_cursor.limits -> 'tenant', p_now, p_chosen) LIMIT p_room),
      offered AS MATERIALIZED (
        SELECT first.*, queue.*
        FROM first,
          least(p_room / (SELECT count(*) FROM first), room, ${schema}.allowance_r2(rate_window, rate, p_now)) share,
          LATERAL (
            SELECT array_agg(row_id) FILTER (WHERE place <= share) AS row_ids, count(*) AS queued,
              array_agg(row_id) FILTER (WHERE place <= share AND is_suspect) AS suspects
            FROM ${schema}.tenantQueue_r2_${topic}(p_cursor.group_id, name, retries_turn, share)) queue),
      served AS MATERIALIZED (
        SELECT name, rate, ids AS row_ids, count, queued > count AS waiting,
          ${schema}.charged_r2(rate_window, rate, p_now, count) AS rate_window
        FROM offered, LATERAL (SELECT coalesce(suspects[:1], row_ids, '{}') AS ids) own, cardinality(ids) count
        WHERE in_line < ALL (SELECT in_line FROM offered WHERE suspects IS NOT NULL) OR (in_line = 1 AND p_may_solo)),
      moved AS (
        INSERT INTO ${schema}.tenant_${topic} AS t (group_id, name, waiting, rate_window, retries_turn, turn, next_at)
        SELECT p_cursor.group_id, name, waiting, rate_window, served.count % 2 = 1,
          pg_current_xact_id()::text::bigint * 16 + 1 + p_round,
          CASE WHEN waiting THEN ${schema}.allowedAt_r2(rate_window, rate, p_now)
            ELSE p_now + coalesce((rate -> 'per')::bigint, 0) * interval '1 ms' END
        FROM served
        ON CONFLICT (group_id, name) DO UPDATE SET waiting = excluded.waiting, rate_window = excluded.rate_window,
          retries_turn = t.retries_turn <> excluded.retries_turn, turn = excluded.turn, next_at = excluded.next_at),
      chosen AS (
        UPDATE ${schema}.delivery_${topic} SET due_at = '-infinity' WHERE ctid = ANY (ARRAY(SELECT unnest(row_ids) FROM served))
        RETURNING message_id)
      SELECT coalesce(range_agg(int8range(message_id, message_id + 1)), '{}'), count(*), (SELECT count(*) FROM served),
        EXISTS (SELECT FROM offered WHERE suspects IS NOT NULL)
      INTO chosen_ids, taken, tenants, met_suspect FROM chosen;
    END $function$;`;
}
