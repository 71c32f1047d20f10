-- Counts of a group's messages in the log, at a bounded cost. Large ones are estimates.

-- How many rows m with ids in (p_after, p_up_to] pass p_test, which is SQL that may use the group's cursor c, and p_time
-- as $2. A range of more than p_limit ids is judged by 32 evenly spaced runs of p_run ids. IS TRUE keeps the
-- planner on the primary key.
CREATE FUNCTION pgtopic.count_rows(
  p_topic_id bigint, p_group_id bigint, p_after bigint, p_up_to bigint, p_test text, p_time timestamptz, p_limit bigint, p_run integer,
  OUT count bigint
) LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $fn$
DECLARE
  v_span CONSTANT bigint := greatest(p_up_to - p_after, 0);
  v_is_exact CONSTANT boolean := v_span <= greatest(p_limit, 32 * p_run);
BEGIN
  IF v_span = 0 THEN count := 0; RETURN; END IF;
  EXECUTE pgtopic.for_topic(p_topic_id, format($$
    SELECT count(*) FROM (SELECT * FROM pgtopic.cursor_$topic WHERE group_id = $1 ORDER BY epoch DESC LIMIT 1) c, unnest($3) after, LATERAL (
      SELECT FROM pgtopic.group_log_$topic(c.versions, c.types, c.regex, c.group_id, c.delay_floor, c.delay_at, c.delay_id,
        c.claimed, c.high_passed, c.low_from) m
      WHERE id > after AND id <= after + $4 AND id > $5 AND id <= $6 AND (%s) IS TRUE OFFSET 0) m
  $$, p_test)) INTO count
  USING p_group_id, p_time, ARRAY(SELECT p_after + (2 * n + 1) * (v_span - p_run) / 64 * (NOT v_is_exact)::integer FROM generate_series(0, CASE WHEN v_is_exact THEN 0 ELSE 31 END) n),
    CASE WHEN v_is_exact THEN v_span ELSE p_run END, p_after, p_up_to;
  IF NOT v_is_exact THEN count := round(count::numeric * v_span / (32 * p_run)); END IF;
END $fn$;

-- The same for delayed messages or those of a lane, which an index finds. They are estimated only where they are many,
-- and dense. The order, with sorts off, keeps the planner on that index.
CREATE FUNCTION pgtopic.count_indexed(
  p_topic_id bigint, p_group_id bigint, p_after bigint, p_up_to bigint, p_test text, p_time timestamptz,
  p_order text DEFAULT 'deliver_at', OUT count bigint, OUT first_id bigint
) LANGUAGE plpgsql STABLE SET enable_sort = off SET enable_seqscan = off SET jit = off AS $fn$
BEGIN
  IF p_up_to - p_after > 10000 THEN
    count := pgtopic.count_rows(p_topic_id, p_group_id, p_after, p_up_to, p_test, p_time, 0, 16);
    first_id := p_after + 1;
    IF count > greatest(10000, (p_up_to - p_after) / 16) THEN RETURN; END IF;
  END IF;
  EXECUTE pgtopic.for_topic(p_topic_id, format($$
    SELECT count(*), min(id) FROM (SELECT * FROM pgtopic.cursor_$topic WHERE group_id = $1 ORDER BY epoch DESC LIMIT 1) c, LATERAL (
      SELECT id FROM pgtopic.group_log_$topic(c.versions, c.types, c.regex, c.group_id, c.delay_floor, c.delay_at, c.delay_id,
        c.claimed, c.high_passed, c.low_from) m
      WHERE id > $3 AND id <= $4 AND %s ORDER BY %s OFFSET 0) m
  $$, p_test, p_order)) INTO count, first_id USING p_group_id, p_time, p_after, p_up_to;
END $fn$;

-- The low messages that the group has left behind its cursor. Given p_time, only those that are due then.
CREATE FUNCTION pgtopic.count_low_unread(p_topic_id bigint, p_group_id bigint, p_low_from bigint, p_claimed bigint, p_time timestamptz)
RETURNS bigint LANGUAGE sql STABLE AS $fn$
  SELECT CASE WHEN p_low_from IS NULL THEN 0 ELSE (pgtopic.count_indexed(p_topic_id, p_group_id, p_low_from - 1, p_claimed,
    'priority < 0 AND (priority, id) >= (-1, c.low_from) AND is_unread AND (deliver_at > $2) IS NOT TRUE', p_time, 'priority, id')).count END
$fn$;

-- The high messages after the id p_after that it has taken ahead of its cursor.
CREATE FUNCTION pgtopic.count_high_taken(p_topic_id bigint, p_group_id bigint, p_high_passed int8multirange, p_after bigint)
RETURNS bigint LANGUAGE sql STABLE AS $fn$
  SELECT CASE WHEN p_high_passed IS NULL THEN 0 ELSE (pgtopic.count_indexed(p_topic_id, p_group_id, p_after, upper(p_high_passed) - 1,
    'priority IS NOT NULL AND (priority, id) > (1, c.claimed) AND NOT is_unread', NULL, 'priority, id')).count END
$fn$;

-- For groups.list. p_before and p_last_id are the ends of the log. Of the delayed messages that the group has left
-- there, due are those that it could take, and first_id is no higher than any. not_due are all that it is yet to get,
-- and unread_not_due the rows beyond its cursor that are no lag.
CREATE FUNCTION pgtopic.group_delays(
  p_topic_id bigint, p_group_id bigint, p_claimed bigint, p_floor bigint, p_next_due_at timestamptz, p_before bigint, p_last_id bigint,
  p_options_from bigint, p_now timestamptz, OUT due bigint, OUT not_due bigint, OUT unread_not_due bigint, OUT first_id bigint
) LANGUAGE plpgsql STABLE AS $fn$
DECLARE
  v_after CONSTANT bigint := greatest(p_floor, p_before);
  v_first_id bigint;
BEGIN
  SELECT 0, 0, 0 INTO due, not_due, unread_not_due;
  IF p_next_due_at <= p_now THEN
    SELECT * INTO due, v_first_id
    FROM pgtopic.count_indexed(p_topic_id, p_group_id, v_after, p_claimed, 'is_pending AND deliver_at BETWEEN c.next_due_at AND $2', p_now);
  END IF;
  IF p_next_due_at IS NOT NULL OR p_last_id > p_claimed THEN
    SELECT * INTO not_due, first_id
    FROM pgtopic.count_indexed(p_topic_id, p_group_id, v_after, p_last_id, 'is_pending AND deliver_at > $2', p_now);
    first_id := least(first_id, v_first_id);
  END IF;
  IF p_options_from IS NOT NULL THEN
    not_due := not_due + (pgtopic.count_indexed(p_topic_id, p_group_id, greatest(p_before, p_options_from - 1), p_last_id,
      'deliver_at > created_at AND cancelled IS NULL AND deliver_at > $2 AND priority IS NOT NULL AND wanted AND is_unread', p_now)).count;
  END IF;
  -- A long backlog is read only if some of it is known to be delayed.
  IF not_due > 0 OR p_last_id - p_claimed <= 1000 THEN
    unread_not_due := pgtopic.count_rows(p_topic_id, p_group_id, greatest(p_claimed, p_before), p_last_id,
      'deliver_at > $2 AND is_unread', p_now, 50000, 16);
  END IF;
END $fn$;

-- What seek_group would do, among the messages that the group receives.
CREATE FUNCTION pgtopic.count_seek(
  p_topic_id bigint, p_group_id bigint, p_claimed bigint, p_time timestamptz, p_is_back boolean,
  OUT replayed bigint, OUT abandoned bigint
) LANGUAGE plpgsql SET jit = off AS $fn$
DECLARE
  v_rewind_at CONSTANT timestamptz := pgtopic.rewind_time(p_topic_id, p_claimed, p_time, p_is_back);
  v_group record;
BEGIN
  -- Those that are under way: all of them, and those that a seek back would take from the log again.
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    SELECT c.claimed, c.delay_floor, c.delay_at, c.next_due_at, c.high_passed, c.low_from,
      (SELECT min(id) - 1 FROM pgtopic.message_log_$topic) AS before, open.*
    FROM pgtopic.cursor_$topic c, LATERAL (
      SELECT count(*) AS under_way, count(*) FILTER (WHERE id > $2 OR (is_delayed AND deliver_at > $3 AND id > c.delay_floor)) AS again
      FROM unnest(
        (SELECT coalesce(range_agg(message_ids), '{}') FROM pgtopic.lease_$topic WHERE group_id = $1)
        + (SELECT coalesce(range_agg(int8range(message_id, message_id + 1)), '{}') FROM pgtopic.delivery_$topic WHERE group_id = $1 AND state <> 'dead')
      ) span, LATERAL (
        SELECT * FROM pgtopic.group_log_$topic(c.versions, c.types, c.regex) WHERE id >= lower(span) AND id < upper(span) AND wanted OFFSET 0) m) open
    WHERE c.group_id = $1
  $$) INTO v_group USING p_group_id, p_claimed, v_rewind_at;
  IF v_group.before IS NULL THEN
    SELECT 0, 0 INTO replayed, abandoned;
  ELSIF v_rewind_at IS NULL THEN
    replayed := greatest(0, pgtopic.count_high_taken(p_topic_id, p_group_id, v_group.high_passed, p_claimed) - v_group.again);
    abandoned := v_group.under_way - v_group.again
      + pgtopic.count_low_unread(p_topic_id, p_group_id, v_group.low_from, v_group.claimed, NULL)
      + pgtopic.count_rows(p_topic_id, p_group_id, greatest(v_group.claimed, v_group.before), p_claimed, 'wanted AND is_unread', NULL, 200000, 2000)
      + CASE WHEN v_group.next_due_at IS NULL THEN 0 ELSE (pgtopic.count_indexed(p_topic_id, p_group_id,
        greatest(v_group.delay_floor, v_group.before), v_group.claimed, 'is_pending AND deliver_at >= c.next_due_at', NULL)).count END;
  ELSE
    abandoned := 0;
    replayed := greatest(0, - v_group.again + pgtopic.count_high_taken(p_topic_id, p_group_id, v_group.high_passed, v_group.claimed)
      + pgtopic.count_rows(p_topic_id, p_group_id, greatest(p_claimed, v_group.before), v_group.claimed,
        'wanted AND NOT is_pending AND NOT is_unread', NULL, 200000, 2000)
      + CASE WHEN v_rewind_at >= v_group.delay_at THEN 0 ELSE (pgtopic.count_indexed(p_topic_id, p_group_id,
        greatest(v_group.delay_floor, v_group.before), p_claimed,
        'deliver_at > created_at AND cancelled IS NULL AND deliver_at > $2 AND deliver_at <= c.delay_at AND is_still_wanted AND is_delayed AND NOT is_ahead', v_rewind_at)).count END);
  END IF;
END $fn$;
