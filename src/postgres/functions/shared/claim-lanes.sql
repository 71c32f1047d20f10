-- A priority is a lane with a position of its own, over an index of just its messages. They have no keys, so they need
-- no order among the others. One that is not due when its lane passes it gets a delivery row.
--
-- The high lane runs ahead of the cursor, where ids are not final. So its position is a set, high_passed: it lists each
-- high message that it passes, and joins them into one range only as far as the gap rule allows. The cursor passes over
-- those, and itself delivers any that the lane has missed.
--
-- The low lane follows the cursor, which leaves low messages in the log from low_from on.

-- Whether the cursor leaves a row to a lane.
CREATE FUNCTION pgtopic.is_in_lane(p_priority smallint, p_id bigint, p_high_passed int8multirange) RETURNS boolean LANGUAGE sql IMMUTABLE AS $fn$
  SELECT p_priority IS NOT NULL AND (p_priority < 0 OR (p_id <@ p_high_passed) IS TRUE)
$fn$;

-- Where a delivery row waits once it is ready.
CREATE FUNCTION pgtopic.queue_of(p_priority integer, p_has_failed boolean) RETURNS text LANGUAGE sql IMMUTABLE AS $fn$
  SELECT CASE WHEN p_priority > 0 THEN 'high' WHEN p_priority < 0 THEN 'low' WHEN p_has_failed THEN 'retry' ELSE 'fresh' END
$fn$;

-- The lowest id that the high lane has to look at.
CREATE FUNCTION pgtopic.high_from(claim pgtopic.claim_state) RETURNS bigint LANGUAGE sql IMMUTABLE AS $fn$
  SELECT lower(int8multirange(int8range(greatest(claim.claimed + 1, claim.options_from), NULL)) - coalesce(claim.high_passed, '{}'))
$fn$;

-- Reading this many passed messages again takes about as long as the look at pg_locks that proves them final.
CREATE FUNCTION pgtopic.most_high_reread() RETURNS integer LANGUAGE sql IMMUTABLE AS $fn$ SELECT 64 $fn$;

-- A lane's delivery rows share the room with its unread messages, as retries do.
CREATE FUNCTION pgtopic.take_lane(INOUT claim pgtopic.claim_state, p_priority integer, p_has_rows boolean, p_has_unread boolean)
LANGUAGE plpgsql AS $fn$
DECLARE
  v_queue CONSTANT text := pgtopic.queue_of(p_priority, false);
BEGIN
  IF p_has_rows THEN claim := pgtopic.take_retries(claim, v_queue, p_has_unread); END IF;
  IF NOT p_has_unread OR claim.isolated OR claim.wants_isolation THEN RETURN; END IF;
  IF p_priority > 0 AND pgtopic.count_ids(claim.high_ids) <= claim.room AND claim.high_bytes <= claim.room_bytes THEN
    claim := pgtopic.take_high_ids(claim);
  ELSE
    claim := pgtopic.scan_lane(claim, p_priority);
  END IF;
  IF p_has_rows AND claim.room > 0 THEN claim := pgtopic.take_queue(claim, claim.room, v_queue); END IF;
END $fn$;

-- The usual case, which runs no statement on the log. If the messages follow the cursor without a gap, it moves too.
CREATE FUNCTION pgtopic.take_high_ids(INOUT claim pgtopic.claim_state) LANGUAGE plpgsql AS $fn$
DECLARE
  v_count CONSTANT bigint := pgtopic.count_ids(claim.high_ids);
BEGIN
  claim.high_passed := pgtopic.union_ids(claim.high_passed, claim.high_ids);
  claim.room := claim.room - v_count;
  claim.room_bytes := claim.room_bytes - claim.high_bytes;
  IF upper(claim.high_ids) - 1 = claim.claimed + v_count AND (claim.next_due_at <= claim.now) IS NOT TRUE THEN
    claim.claimed := claim.claimed + v_count;
  END IF;
  claim := pgtopic.lease_from_lane(claim, claim.high_ids, false);
END $fn$;

-- Gives low messages the room that is left once the cursor can go no further. They come last in the lease.
CREATE FUNCTION pgtopic.take_low(INOUT claim pgtopic.claim_state) LANGUAGE plpgsql AS $fn$
DECLARE
  v_order CONSTANT bigint[] := claim.due_order;
BEGIN
  -- After a proof that a gap is final, the next claim passes it.
  claim.low_waits := claim.room = 0 OR NOT claim.takes_new OR claim.is_behind OR claim.isolated OR claim.wants_isolation
    OR claim.proven_id IS NOT NULL OR (claim.next_due_at <= claim.now AND claim.at_gap IS NOT TRUE);
  IF claim.low_waits OR (claim.low_from IS NULL AND (claim.low_at <= claim.now) IS NOT TRUE) THEN RETURN; END IF;
  claim.due_order := NULL;
  claim := pgtopic.take_lane(claim, -1, claim.low_at <= claim.now AND NOT claim.parks_all, claim.low_from IS NOT NULL);
  IF cardinality(claim.due_order) > 0 THEN
    claim.last_order := ARRAY(
      SELECT generate_series(lower(span), upper(span) - 1) FROM unnest(claim.new) span WHERE claim.merged_ids IS NULL) || claim.due_order;
  END IF;
  claim.due_order := v_order;
  claim.more := claim.more OR claim.low_from IS NOT NULL;
END $fn$;

-- Moves a lane over its unread messages until the lease is full, or into their tenants' queues. A scan that finds too
-- little widens its window, up to a limit. That also bounds high_passed while a producer's transaction stays open:
-- once the widest window holds only passed messages, the lane waits, and the others go on.
CREATE FUNCTION pgtopic.scan_lane(INOUT claim pgtopic.claim_state, p_priority integer) LANGUAGE plpgsql SET enable_sort = off AS $fn$
DECLARE
  v_before CONSTANT pgtopic.claim_state := claim;
  v_width bigint := claim.room + CASE WHEN p_priority > 0 THEN pgtopic.most_high_reread() ELSE 0 END + 1;
  v_final_id CONSTANT bigint := CASE WHEN p_priority > 0 THEN claim.final_id ELSE claim.claimed END;
  v_from bigint;
  v_scan record;
BEGIN
  IF p_priority < 0 OR v_final_id >= pgtopic.high_from(claim) THEN PERFORM pgtopic.refresh_log(claim.topic_id, v_final_id); END IF;
  LOOP
    v_from := CASE WHEN p_priority > 0 THEN pgtopic.high_from(claim) ELSE claim.low_from END;
    EXECUTE pgtopic.for_topic(claim.topic_id, $$
      SELECT count(*) AS rows, count(*) FILTER (WHERE id > $7) AS unproven, max(id) AS last_id, min(id) FILTER (WHERE NOT fits) AS next_id,
        range_agg(span) FILTER (WHERE fits AND id > $7) AS passed, range_agg(span) FILTER (WHERE fits AND kind = 'expired') AS expired,
        range_agg(span) FILTER (WHERE fits AND kind IN ('due', 'later')) AS ids,
        count(*) FILTER (WHERE fits AND kind = 'due') AS count, coalesce(sum(bytes) FILTER (WHERE fits AND kind = 'due'), 0) AS bytes,
        bool_or(fits AND (kind = 'later' OR may_be_cancelled)) AS may_wait
      FROM (
        SELECT *, int8range(id, id + 1) AS span, count(*) FILTER (WHERE kind = 'due') OVER earlier < ($1).room
          AND coalesce(sum(bytes) FILTER (WHERE kind = 'due') OVER earlier, 0) < ($1).room_bytes AS fits
        FROM (
          SELECT priority, id, bytes, may_be_cancelled, CASE WHEN NOT (wanted AND is_unread) THEN NULL
            WHEN expires_at <= ($1).now THEN 'expired' WHEN deliver_at > ($1).now THEN 'later' ELSE 'due' END AS kind
          FROM pgtopic.group_log_$topic(($1).versions, ($1).types, ($1).regex, ($1).group_id, NULL, NULL, NULL, ($1).claimed, $6, $3)
          WHERE priority <= $2 AND (priority, id) >= ($2, $3) AND id BETWEEN $3 AND $4 ORDER BY priority, id LIMIT $5) m
        WINDOW earlier AS (ORDER BY priority, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)) judged
    $$) INTO v_scan
    USING claim, p_priority, v_from, CASE WHEN p_priority > 0 THEN 9007199254740991 ELSE claim.claimed END, v_width, claim.high_passed, v_final_id;

    -- The lane has passed all that it can see below next_id, or all if that is null.
    IF v_scan.rows = v_width THEN v_scan.next_id := coalesce(v_scan.next_id, v_scan.last_id + 1); END IF;
    IF p_priority > 0 THEN
      claim.high_passed := pgtopic.union_ids(claim.high_passed, v_scan.passed);
      IF v_final_id >= v_from THEN
        claim.high_passed := pgtopic.union_ids(claim.high_passed, int8multirange(int8range(claim.claimed + 1, least(v_final_id + 1, v_scan.next_id))));
      END IF;
    ELSE
      claim.low_from := CASE WHEN v_scan.next_id <= claim.claimed THEN v_scan.next_id END;
      IF claim.low_from IS NULL THEN v_scan.next_id := NULL; END IF;
    END IF;
    claim.expired := pgtopic.union_ids(claim.expired, v_scan.expired);
    claim.room := claim.room - v_scan.count;
    claim.room_bytes := claim.room_bytes - v_scan.bytes;
    IF v_scan.ids IS NOT NULL THEN claim := pgtopic.lease_from_lane(claim, v_scan.ids, v_scan.may_wait); END IF;
    EXIT WHEN v_scan.next_id IS NULL OR claim.room = 0 OR claim.room_bytes <= 0 OR v_width > 20000;
    v_width := least(v_width * 8, 32768);
  END LOOP;

  IF v_scan.unproven > pgtopic.most_high_reread() THEN claim := pgtopic.prove_high_passed(claim); END IF;
  IF (claim.high_passed, claim.low_from, claim.proven_id) IS DISTINCT FROM (v_before.high_passed, v_before.low_from, v_before.proven_id) THEN
    claim.has_changed := true;
    claim.is_behind := v_scan.next_id IS NOT NULL;
    claim.more := claim.more OR claim.is_behind;
  END IF;
  -- Parking takes none of the cursor's room.
  IF claim.parks_all THEN claim.room := v_before.room; END IF;
END $fn$;

CREATE FUNCTION pgtopic.lease_from_lane(INOUT claim pgtopic.claim_state, p_ids int8multirange, p_may_wait boolean) LANGUAGE plpgsql AS $fn$
DECLARE
  v_parking pgtopic.claim_state := claim;
BEGIN
  claim.committed := least(claim.committed, lower(p_ids) - 1);
  IF claim.parks_all THEN claim.queued := pgtopic.union_ids(claim.queued, p_ids); END IF;
  IF claim.parks_all OR p_may_wait THEN
    v_parking.new := p_ids;
    p_ids := (pgtopic.park_new(v_parking, CASE WHEN claim.parks_all THEN 'all' ELSE 'needed' END)).new;
  END IF;
  claim.due := claim.due + p_ids;
  claim.due_order := claim.due_order || ARRAY(SELECT generate_series(lower(span), upper(span) - 1) FROM unnest(p_ids) span);
  claim.is_reordered := true;
END $fn$;

-- Watches the ids that have been drawn, so that a later claim can join the high lane's ranges up to them.
CREATE FUNCTION pgtopic.prove_high_passed(INOUT claim pgtopic.claim_state) LANGUAGE plpgsql AS $fn$
DECLARE
  v_drawn CONSTANT bigint := pgtopic.last_drawn_id(claim.topic_id);
  v_gap CONSTANT record := pgtopic.watch_gap(claim.topic_id, claim.final_id, v_drawn, claim.high_gap_id, claim.high_gap_holders);
BEGIN
  claim.has_changed := claim.has_changed OR v_gap.gap_id IS DISTINCT FROM claim.high_gap_id;
  IF v_gap.is_final THEN
    claim.proven_id := v_gap.gap_id;
    claim.high_gap_id := NULL;
    claim.high_gap_holders := NULL;
  ELSE
    claim.high_gap_id := v_gap.gap_id;
    claim.high_gap_holders := v_gap.holders;
  END IF;
END $fn$;

-- For a new declaration. The high lane has passed rows that the old one left out, and must go back for those that the
-- new one wants. Those that it took and the new one leaves out are noted, so that no later one takes them for unread.
CREATE FUNCTION pgtopic.redeclare_high(
  p_topic_id bigint, p_old_versions bigint[], p_old_types jsonb, p_old_regex text, p_versions bigint[], p_types jsonb, p_regex text,
  INOUT passed int8multirange, INOUT taken int8multirange
) LANGUAGE plpgsql SET enable_sort = off SET jit = off AS $fn$
BEGIN
  IF passed IS NULL THEN RETURN; END IF;
  PERFORM pgtopic.refresh_log(p_topic_id, upper(passed) - 1);
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    SELECT nullif($7 - (coalesce(range_agg(int8range(id, id + 1)) FILTER (WHERE NOT was_wanted), '{}') - coalesce($8, '{}')), '{}'),
      pgtopic.union_ids($8, range_agg(int8range(id, id + 1)) FILTER (WHERE was_wanted))
    FROM (
      SELECT id, wanted AS was_wanted FROM pgtopic.group_log_$topic($1, $2, $3) old
      WHERE priority IS NOT NULL AND (priority, id) >= (1, lower($7)) AND id >= lower($7) AND id < upper($7) AND id <@ $7
        AND wanted <> (SELECT wanted FROM pgtopic.group_log_$topic($4, $5, $6) WHERE id = old.id)
      ORDER BY priority, id) changed
  $$) INTO passed, taken USING p_old_versions, p_old_types, p_old_regex, p_versions, p_types, p_regex, passed, taken;
END $fn$;

-- For a seek forward, which does not abandon the high messages that the group has taken ahead of its cursor.
CREATE FUNCTION pgtopic.high_taken_ids(p_topic_id bigint, p_group_id bigint, OUT ids int8multirange)
LANGUAGE plpgsql STABLE SET enable_sort = off SET jit = off AS $fn$
BEGIN
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    SELECT coalesce(high_taken, '{}') + (
      SELECT coalesce(range_agg(int8range(id, id + 1)), '{}') FROM (
        SELECT id FROM pgtopic.group_log_$topic(c.versions, c.types, c.regex)
        WHERE priority IS NOT NULL AND (priority, id) > (1, c.claimed) AND id > c.claimed AND id < upper(c.high_passed)
          AND id <@ c.high_passed AND wanted
        ORDER BY priority, id) m)
    FROM pgtopic.cursor_$topic c WHERE group_id = $1 ORDER BY epoch DESC LIMIT 1
  $$) INTO ids USING p_group_id;
END $fn$;
