-- A delayed message stays in the log, and costs a group no row. The group has two positions: claimed, by id, and one
-- among the delayed messages, by (deliver_at, id). Whichever of them passes a delayed message last delivers it.
--
-- Both follow one time line. A row comes at its created_at, or at that of an earlier row if that is later, and a delayed
-- message comes again at its deliver_at, before any row of that time. So every group gets the same order, whatever its lag.
--
-- The bound on the id leaves out old partitions, which may lack the index. Sorts are off, so that it is not the index used.

CREATE FUNCTION pgtopic.last_drawn_id(p_topic_id bigint, OUT id bigint) LANGUAGE plpgsql AS $fn$
BEGIN
  EXECUTE pgtopic.for_topic(p_topic_id, $$ SELECT pgtopic.as_owner_$topic('last drawn id') $$) INTO id;
END $fn$;

-- Maps each id to its index.
CREATE FUNCTION pgtopic.index_ids(p_ids bigint[]) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE STRICT AS $fn$
BEGIN
  RETURN (SELECT jsonb_object_agg(id, index) FROM unnest(p_ids) WITH ORDINALITY item (id, index));
END $fn$;

-- Moves both positions along the time line, until the lease is full: over the rows up to p_safe, and over at most p_width
-- delayed ones. The line reaches the present only once the group has every id that was drawn.
CREATE FUNCTION pgtopic.take_merged(INOUT claim pgtopic.claim_state, p_safe bigint, p_width bigint)
LANGUAGE plpgsql SET enable_sort = off AS $fn$
DECLARE
  v_taken record;
BEGIN
  PERFORM pgtopic.refresh_log(claim.topic_id, nullif(claim.claimed, 0));
  EXECUTE pgtopic.for_topic(claim.topic_id, $$
    WITH row AS MATERIALIZED (
      SELECT id, bytes, deliver_at, expires_at, wanted AND NOT pgtopic.is_in_lane(priority, id, ($1).high_passed) AS wanted, is_pending,
        (($1).ordered AND key IS NOT NULL) OR may_be_cancelled OR deliver_at > ($1).now AS may_wait,
        least(($1).now, greatest(($1).delay_at, max(created_at) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING))) AS at
      FROM pgtopic.group_log_$topic(($1).versions, ($1).types, ($1).regex, ($1).group_id, ($1).delay_floor, ($1).delay_at, ($1).delay_id)
      WHERE id > ($1).claimed AND id <= $2),
    span AS MATERIALIZED (
      SELECT greatest(first_at, ($1).delay_at) AS after_at, CASE WHEN first_at > ($1).delay_at THEN 0 ELSE ($1).delay_id END AS after_id,
        CASE WHEN pgtopic.as_owner_$topic('last drawn id') <= $2 THEN ($1).now ELSE last_at END AS until
      FROM (SELECT least(($1).next_due_at, min(deliver_at) FILTER (WHERE is_pending)) AS first_at, max(at) AS last_at FROM row) ends
      WHERE first_at IS NOT NULL),
    due AS MATERIALIZED (
      SELECT m.* FROM span, LATERAL (
        SELECT id, bytes, deliver_at, expires_at, is_pending, (($1).ordered AND key IS NOT NULL) OR may_be_cancelled AS may_wait
        FROM pgtopic.group_log_$topic(($1).versions, ($1).types, ($1).regex, ($1).group_id, ($1).delay_floor, after_at, after_id)
        WHERE is_ahead AND id > ($1).delay_floor AND deliver_at <= until ORDER BY deliver_at, id LIMIT $3) m),
    -- If there may be more that are due, the line ends with the last of them.
    cut AS (SELECT max(deliver_at) AS at FROM due HAVING count(*) = $3),
    reached AS (
      SELECT *, takes AND id <= greatest(($1).claimed, max(id) FILTER (WHERE is_row) OVER upto) AS is_reached
      FROM (
        SELECT at, true AS is_row, id, bytes, expires_at, may_wait, wanted AND NOT (is_pending AND deliver_at > at) AS takes
        FROM row WHERE (at >= (TABLE cut)) IS NOT TRUE
        UNION ALL
        SELECT deliver_at, false, id, bytes, expires_at, may_wait, is_pending FROM due) both_kinds
      WINDOW upto AS (ORDER BY at, is_row, id ROWS UNBOUNDED PRECEDING)),
    step AS (SELECT *, is_reached AND (expires_at <= ($1).now) IS NOT TRUE AS is_taken FROM reached),
    passed AS (
      SELECT * FROM (
        SELECT *, count(*) FILTER (WHERE is_taken) OVER upto - is_taken::integer AS count_before,
          coalesce(sum(bytes) FILTER (WHERE is_taken) OVER upto, 0) - bytes * is_taken::integer AS bytes_before
        FROM step WINDOW upto AS (ORDER BY at, is_row, id ROWS UNBOUNDED PRECEDING)) counted
      WHERE count_before < ($1).room AND bytes_before < ($1).room_bytes)
    SELECT coalesce(range_agg(int8range(id, id + 1)) FILTER (WHERE is_taken), '{}') AS ids,
      coalesce(array_agg(id ORDER BY count_before) FILTER (WHERE is_taken), '{}') AS merged_ids,
      range_agg(int8range(id, id + 1)) FILTER (WHERE is_reached AND NOT is_taken) AS expired,
      coalesce(sum(bytes) FILTER (WHERE is_taken), 0) AS bytes, bool_or(may_wait AND is_taken) IS TRUE AS may_wait,
      CASE WHEN count(*) FILTER (WHERE is_row) = (SELECT count(*) FROM row) THEN $2
        ELSE greatest(($1).claimed, max(id) FILTER (WHERE is_row)) END AS claimed,
      max(at) FILTER (WHERE NOT is_row) AS delay_at,
      (array_agg(id ORDER BY at DESC, id DESC) FILTER (WHERE NOT is_row))[1] AS delay_id
    FROM passed
  $$) INTO v_taken USING claim, p_safe, p_width;

  claim.merged_ids := coalesce(claim.merged_ids, ARRAY(SELECT generate_series(lower(span), upper(span) - 1) FROM unnest(claim.new) span))
    || v_taken.merged_ids;
  claim.is_reordered := true;
  claim.new := claim.new + v_taken.ids;
  claim.expired := pgtopic.union_ids(claim.expired, v_taken.expired);
  claim.room := claim.room - cardinality(v_taken.merged_ids);
  claim.room_bytes := claim.room_bytes - v_taken.bytes;
  claim.may_wait := claim.may_wait OR v_taken.may_wait;
  claim.claimed := v_taken.claimed;
  claim.committed := least(claim.committed, lower(v_taken.ids) - 1);
  claim.delay_at := coalesce(v_taken.delay_at, claim.delay_at);
  claim.delay_id := coalesce(v_taken.delay_id, claim.delay_id);
  claim.has_changed := claim.has_changed OR v_taken.delay_id IS NOT NULL;
END $fn$;

-- Moves next_due_at up to the next delayed message that the group will receive, or over 2,500 that it will not.
CREATE FUNCTION pgtopic.find_next_due(INOUT claim pgtopic.claim_state) LANGUAGE plpgsql SET enable_sort = off AS $fn$
DECLARE
  v_at timestamptz;
BEGIN
  PERFORM pgtopic.refresh_log(claim.topic_id, nullif(claim.claimed, 0));
  EXECUTE pgtopic.for_topic(claim.topic_id, $$
    SELECT deliver_at FROM (
      SELECT *, row_number() OVER () AS place FROM (
        SELECT deliver_at, is_pending
        FROM pgtopic.group_log_$topic(($1).versions, ($1).types, ($1).regex, ($1).group_id, ($1).delay_floor, $2, $3)
        WHERE is_ahead AND id > ($1).delay_floor ORDER BY deliver_at, id LIMIT 2500) next) numbered
    WHERE is_pending OR place = 2500 LIMIT 1
  $$) INTO v_at
  USING claim, greatest(claim.next_due_at, claim.delay_at), CASE WHEN claim.next_due_at > claim.delay_at THEN 0 ELSE claim.delay_id END;
  claim.has_changed := claim.has_changed OR v_at IS DISTINCT FROM claim.next_due_at;
  claim.next_due_at := v_at;
END $fn$;

-- The first delayed messages that are due, and that the group has not passed.
CREATE FUNCTION pgtopic.next_due_ids(claim pgtopic.claim_state, p_max integer, OUT ids bigint[]) LANGUAGE plpgsql SET enable_sort = off AS $fn$
BEGIN
  EXECUTE pgtopic.for_topic(claim.topic_id, $$
    SELECT ARRAY(
      SELECT id FROM pgtopic.group_log_$topic(NULL, NULL, NULL, NULL, NULL, $2, $3)
      WHERE is_ahead AND id > ($1).delay_floor AND deliver_at <= ($1).now ORDER BY deliver_at, id LIMIT $4)
  $$) INTO ids
  USING claim, greatest(claim.next_due_at, claim.delay_at), CASE WHEN claim.next_due_at > claim.delay_at THEN 0 ELSE claim.delay_id END, p_max;
END $fn$;

-- For a change of the group's declaration: the time up to which its old one has decided about delayed messages.
CREATE FUNCTION pgtopic.delays_decided_until(p_topic_id bigint, p_claimed bigint, p_next_due_at timestamptz, OUT at timestamptz)
LANGUAGE plpgsql AS $fn$
BEGIN
  PERFORM pgtopic.refresh_log(p_topic_id, p_claimed + 1);
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    SELECT least($2 - interval '1 us', pgtopic.now(), (SELECT created_at FROM pgtopic.message_log_$topic WHERE id > $1 ORDER BY id LIMIT 1))
  $$) INTO at USING p_claimed, p_next_due_at;
END $fn$;
