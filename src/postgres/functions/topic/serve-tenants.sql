-- Takes the claim's messages from the tenants that are first in line. Every claim of a group with tenant limits runs
-- these statements, and planning them would take longer than running them.
CREATE FUNCTION pgtopic.serve_tenants_$topic(INOUT claim pgtopic.claim_state) LANGUAGE plpgsql AS $fn$
DECLARE
  v_limits CONSTANT jsonb := claim.limits -> 'tenant';
  v_turn CONSTANT bigint := pg_current_xact_id()::text::bigint * 16;
  v_lanes CONSTANT smallint[] := CASE WHEN claim.options_from IS NULL THEN '{0}' ELSE '{1,0,-1}' END;
  v_chosen int8multirange := '{}';
  v_room integer := claim.room;
  v_round record;
BEGIN
  -- Some tenants that have been idle for a whole window, or with no rate for a minute, are forgotten.
  DELETE FROM pgtopic.tenant_$topic WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM pgtopic.tenant_$topic WHERE group_id + 0 = claim.group_id AND NOT waiting AND priority = 0
      AND next_at BETWEEN claim.ready_from AND claim.now
    ORDER BY next_at LIMIT 100));

  -- The ready rows that are due move to their tenants' queues. Those tenants, and the ones whose new rows the claim has
  -- just parked, join the back of the line.
  WITH queued AS (
    UPDATE pgtopic.delivery_$topic SET queue = 'tenant' WHERE ctid = ANY (ARRAY(
      SELECT d.ctid FROM (VALUES ('high', claim.now), ('fresh', 'infinity'), ('retry', claim.now), ('low', claim.now)) due (queue, until), LATERAL (
        SELECT ctid FROM pgtopic.delivery_$topic
        WHERE group_id = claim.group_id AND state = 'ready' AND queue = due.queue AND due_at BETWEEN claim.ready_from AND due.until
        ORDER BY due_at LIMIT 2500) d
      LIMIT 2500))
    RETURNING tenant, message_id, priority),
  message AS (
    TABLE queued
    UNION ALL
    SELECT tenant, message_id, priority FROM unnest(claim.queued) span, LATERAL (
      SELECT * FROM pgtopic.delivery_$topic
      WHERE group_id = claim.group_id AND message_id >= lower(span) AND message_id < upper(span) OFFSET 0) parked
    WHERE state = 'ready'),
  joining AS MATERIALIZED (
    SELECT name, first_id, priority, (
      SELECT ctid FROM pgtopic.tenant_$topic t WHERE group_id = claim.group_id AND t.name = own.name ORDER BY revision DESC LIMIT 1) AS row_id
    FROM (SELECT coalesce(tenant, '') AS name, min(message_id) AS first_id, max(priority) AS priority FROM message GROUP BY 1) own),
  woken AS (
    UPDATE pgtopic.tenant_$topic t SET waiting = true, priority = j.priority, revision = revision + 1,
      next_at = CASE WHEN waiting THEN greatest(next_at, claim.now) ELSE claim.now END, turn = v_turn
    FROM joining j WHERE t.ctid = j.row_id AND (waiting IS NOT TRUE OR t.priority < j.priority))
  INSERT INTO pgtopic.tenant_$topic (group_id, name, next_at, turn, revision, priority)
  SELECT claim.group_id, name, claim.now, v_turn, v_turn, priority FROM joining WHERE row_id IS NULL ORDER BY first_id;

  -- A round shares the room equally among the first tenants, as far as their limits allow, and sends them to the back
  -- of the line. What they leave goes to the next round. The last has no room, and only sees who could be served.
  -- It serves one priority: the highest of any tenant that can be served.
  --
  -- A suspect has to be leased alone, so a round ends before its tenant, which is then first in line. There it gets
  -- just that message, if the caller has no other lease.
  FOR round IN 1..9 LOOP
    WITH leased AS MATERIALIZED (
      SELECT coalesce(jsonb_object_agg(tenant, count), '{}') AS counts FROM (
        SELECT m.tenant, count(*)
        FROM unnest((
            SELECT coalesce(range_agg(message_ids), '{}') + v_chosen FROM pgtopic.lease_$topic
            WHERE group_id = claim.group_id AND token = ANY (claim.leases))) span,
          LATERAL (SELECT tenant FROM pgtopic.message_log_$topic WHERE id >= lower(span) AND id < upper(span) OFFSET 0) m
        WHERE v_limits -> 'inFlight' IS NOT NULL AND m.tenant IS NOT NULL GROUP BY 1) each),
    -- The scan passes only tenants that are at their limit in flight, so never more than there are such messages.
    first AS MATERIALIZED (
      SELECT t.*, CASE WHEN name <> '' THEN v_limits -> 'rate' END AS rate, row_number() OVER () AS in_line FROM unnest(v_lanes) lane, LATERAL (
        SELECT ctid AS row_id, name, priority, rate_window, retries_turn, pgtopic.tenant_room(v_limits, name, (SELECT counts FROM leased)) AS room
        FROM pgtopic.tenant_$topic
        WHERE group_id + 0 = claim.group_id AND waiting AND priority = lane AND next_at BETWEEN claim.ready_from AND claim.now
          AND (lane < 0 AND claim.low_waits) IS NOT TRUE
        ORDER BY next_at, turn) t
      WHERE room IS NULL OR room > 0 LIMIT greatest(v_room, 1)),
    servable AS MATERIALIZED (SELECT * FROM first WHERE priority = (SELECT max(priority) FROM first)),
    -- The first rows of each tenant's queue, and one more. Retries and other messages alternate.
    offered AS MATERIALIZED (
      SELECT servable.*, queue.*
      FROM servable,
        least(v_room / (SELECT count(*) FROM servable), room, pgtopic.rate_allowance(rate_window, rate, claim.now)) share,
        LATERAL (
          SELECT array_agg(ctid) FILTER (WHERE place <= share) AS row_ids, count(*) AS queued,
            array_agg(ctid) FILTER (WHERE place <= share AND expiries >= 2) AS suspects
          FROM (
            SELECT ctid, expiries, row_number() OVER (ORDER BY rank, is_retry <> retries_turn) AS place
            FROM unnest('{true,false}'::boolean[]) is_retry, LATERAL (
              SELECT *, row_number() OVER () AS rank FROM (
                SELECT ctid, expiries FROM pgtopic.delivery_$topic
                WHERE group_id + 0 = claim.group_id AND coalesce(tenant, '') = servable.name AND priority = servable.priority
                  AND (failed_at IS NOT NULL) = is_retry AND state = 'ready' AND queue = 'tenant' AND due_at >= claim.ready_from
                ORDER BY due_at, message_id LIMIT share + 1) oldest) kind) numbered) queue
      WHERE v_room > 0),
    served AS MATERIALIZED (
      SELECT row_id, rate, ids AS row_ids, count,
        CASE WHEN queued > count THEN priority ELSE (
          SELECT lane FROM unnest(v_lanes) lane, unnest('{true,false}'::boolean[]) is_retry, LATERAL (
            SELECT FROM pgtopic.delivery_$topic
            WHERE lane < offered.priority AND group_id + 0 = claim.group_id AND coalesce(tenant, '') = offered.name AND priority = lane
              AND (failed_at IS NOT NULL) = is_retry AND state = 'ready' AND queue = 'tenant' AND due_at >= claim.ready_from
            ORDER BY due_at LIMIT 1) lower_lane
          WHERE claim.options_from IS NOT NULL ORDER BY lane DESC LIMIT 1) END AS priority_left,
        pgtopic.rate_charged(rate_window, rate, claim.now, count) AS rate_window
      FROM offered, LATERAL (
        SELECT coalesce(suspects[:1], CASE WHEN claim.probe_id IS NOT NULL AND cardinality(row_ids) = 1 THEN (
          SELECT ARRAY[ctid] FROM pgtopic.delivery_$topic WHERE group_id = claim.group_id AND message_id = claim.probe_id
            AND (queue, coalesce(tenant, ''), priority) IS NOT DISTINCT FROM ('tenant', offered.name, offered.priority)) END,
          row_ids, '{}') AS ids OFFSET 0) own, cardinality(ids) count
      WHERE in_line < ALL (SELECT in_line FROM offered WHERE suspects IS NOT NULL)
        OR (in_line = 1 AND round = 1 AND claim.own_leases = '{}')),
    moved AS (
      UPDATE pgtopic.tenant_$topic t SET waiting = priority_left IS NOT NULL, priority = coalesce(priority_left, 0),
        rate_window = s.rate_window, turn = v_turn + round, retries_turn = t.retries_turn <> (s.count % 2 = 1), revision = revision + 1,
        next_at = CASE WHEN priority_left IS NOT NULL THEN greatest(claim.now, pgtopic.rate_allowed_at(s.rate_window, s.rate, claim.now))
          ELSE claim.now + coalesce((s.rate -> 'per')::bigint, 60000) * interval '1 ms' END
      FROM served s WHERE t.ctid = s.row_id),
    -- One that the claim does not take after all joins its tenant's queue again at the next claim.
    chosen AS (
      UPDATE pgtopic.delivery_$topic SET queue = pgtopic.queue_of(priority, false), due_at = claim.now
      WHERE ctid = ANY (ARRAY(SELECT unnest(row_ids) FROM served))
      RETURNING message_id)
    SELECT coalesce(range_agg(int8range(message_id, message_id + 1)), '{}') AS ids, count(*),
      EXISTS (TABLE servable) AS any_servable, EXISTS (SELECT FROM offered WHERE suspects IS NOT NULL) AS met_suspect
    INTO v_round FROM chosen;
    EXIT WHEN v_room = 0 OR NOT v_round.any_servable;
    v_chosen := v_chosen + v_round.ids;
    claim.wants_isolation := v_round.met_suspect AND isempty(v_chosen);
    v_room := CASE WHEN round = 8 OR v_round.met_suspect THEN 0 ELSE v_room - v_round.count END;
  END LOOP;
  IF NOT isempty(v_chosen) THEN
    claim := pgtopic.take_ready_$topic(claim, pgtopic.count_ids(v_chosen)::integer, NULL, v_chosen);
  END IF;

  SELECT CASE WHEN v_round.any_servable OR (claim.low_waits AND first.waiting_at <= claim.now) THEN claim.now ELSE (
      SELECT min(next_at) FROM unnest(v_lanes) lane, LATERAL (
        SELECT next_at FROM pgtopic.tenant_$topic
        WHERE group_id + 0 = claim.group_id AND waiting AND priority = lane AND next_at > claim.now ORDER BY next_at LIMIT 1) t) END,
    first.waiting_at IS NOT NULL, least(claim.first_ready_at, first.waiting_at, first.idle_at, first.queued_at)
  INTO claim.tenant_due_at, claim.tenants_wait, claim.first_ready_at FROM (
    SELECT
      (SELECT min(next_at) FROM unnest(v_lanes) lane, LATERAL (
         SELECT next_at FROM pgtopic.tenant_$topic
         WHERE group_id + 0 = claim.group_id AND waiting AND priority = lane AND next_at >= claim.ready_from
         ORDER BY next_at LIMIT 1) t) AS waiting_at,
      (SELECT next_at FROM pgtopic.tenant_$topic
       WHERE group_id + 0 = claim.group_id AND NOT waiting AND priority = 0 AND next_at BETWEEN claim.ready_from AND claim.now
       ORDER BY next_at LIMIT 1) AS idle_at,
      (SELECT due_at FROM pgtopic.delivery_$topic
       WHERE group_id = claim.group_id AND state = 'ready' AND queue = 'tenant' AND due_at >= claim.ready_from
       ORDER BY due_at LIMIT 1) AS queued_at
    OFFSET 0) first;
END $fn$;
