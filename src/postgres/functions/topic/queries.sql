-- The planner inlines a set-returning SQL function that is STABLE and has no SET clause. So each of these is a view
-- with parameters: a call costs nothing, and neither does a column that it leaves unread.

-- The log as a group sees it. This is the one place that decides whether the group receives a row.
--
-- A row is_delayed if it takes its place at deliver_at. Given the cursor's position among those, is_ahead is whether
-- the group has yet to get there, and is_pending whether it will receive the row then. A row that it has skipped for
-- its type waits for a replay instead, and so lacks is_still_wanted. One that may_be_cancelled is or was locked, and has
-- to be looked at again.
--
-- Given the positions by id, is_unread is whether the group has yet to deal with a row, in whichever lane.
--
-- A statement whose plan is kept must name the log as p_log. Otherwise Postgres learns only from the finished plan that
-- it reads the log, and if a partition commits during the planning, it keeps that plan without the partition.
CREATE FUNCTION pgtopic.group_log_$topic(
  p_versions bigint[], p_types jsonb, p_regex text, p_group_id bigint DEFAULT NULL, p_delay_floor bigint DEFAULT NULL,
  p_delay_at timestamptz DEFAULT NULL, p_delay_id bigint DEFAULT NULL,
  p_claimed bigint DEFAULT NULL, p_high_passed int8multirange DEFAULT NULL, p_low_from bigint DEFAULT NULL,
  p_log regclass DEFAULT NULL
) RETURNS TABLE (
  id bigint, name text, schema_version bigint, key text, tenant text, bytes integer, created_at timestamptz,
  deliver_at timestamptz, cancelled boolean, listed boolean, bound boolean, is_current boolean, eligible boolean,
  wanted boolean, is_delayed boolean, is_ahead boolean, is_pending boolean, may_be_cancelled boolean,
  priority smallint, expires_at timestamptz, is_unread boolean, is_still_wanted boolean
) LANGUAGE sql STABLE AS $fn$
  SELECT m.id, m.name, m.schema_version, m.key, m.tenant, m.bytes, m.created_at, m.deliver_at, m.cancelled,
    listed, bound, is_current, eligible, listed AND eligible, (NOT $compacted AND m.deliver_at > m.created_at AND m.priority IS NULL) IS TRUE,
    is_ahead, is_ahead AND m.id > p_delay_floor AND is_still_wanted, m.deliver_at IS NOT NULL AND m.xmax <> 0, m.priority, m.expires_at,
    CASE WHEN m.id > p_claimed THEN (m.priority > 0 AND m.id <@ p_high_passed AND listed AND eligible) IS NOT TRUE
      ELSE (m.priority < 0 AND m.id >= p_low_from) IS TRUE AND is_still_wanted END,
    is_still_wanted
  FROM pgtopic.message_log_$topic m,
    LATERAL (
      SELECT pgtopic.lists(p_versions, p_types, m.name, m.schema_version) AS listed,
        -- A binding's regex expects a dot before each word.
        p_regex IS NULL OR coalesce('.' || m.routing_key, '') ~ p_regex AS bound,
        NOT $compacted
          OR (m.id = (SELECT h.head_id FROM pgtopic.compaction_head_$topic h WHERE h.key = m.key)) IS TRUE AS is_current,
        NOT $compacted AND m.deliver_at IS NOT NULL AND m.deliver_at > m.created_at AND m.cancelled IS NULL AND m.priority IS NULL
          AND (m.deliver_at, m.id) > (p_delay_at, p_delay_id) AS is_ahead
    ) test,
    LATERAL (SELECT m.cancelled IS NULL AND bound AND is_current AS eligible) whatever_its_type,
    LATERAL (
      SELECT listed AND eligible AND (
        SELECT NOT m.id <@ s.ids FROM pgtopic.skipped_$topic s
        WHERE s.group_id = p_group_id AND s.name = coalesce(m.name, '') AND s.schema_version = m.schema_version
          AND EXISTS (SELECT FROM pgtopic.skipped_$topic WHERE group_id = p_group_id)) IS NOT FALSE AS is_still_wanted) behind_the_cursor
$fn$;

-- What the group's delivery rows from p_from on have for a claim: fresh rows, its next retry, the next row of each
-- priority, and its first delayed row after p_delayed_after.
-- first_at is the lowest of their times, and due_at when one can be claimed.
CREATE FUNCTION pgtopic.next_due_$topic(p_group_id bigint, p_now timestamptz, p_from timestamptz, p_delayed_after timestamptz)
RETURNS TABLE (
  has_fresh boolean, retry_at timestamptz, high_at timestamptz, low_at timestamptz, delayed_at timestamptz, due_at timestamptz,
  first_at timestamptz
) LANGUAGE sql STABLE AS $fn$
  SELECT fresh_at IS NOT NULL, retry_at, high_at, low_at, delayed_at,
    CASE WHEN fresh_at IS NOT NULL OR timed_at < p_now THEN p_now ELSE timed_at END, least(fresh_at, timed_at)
  FROM (
    SELECT
      (SELECT due_at FROM pgtopic.delivery_$topic
       WHERE group_id = p_group_id AND state = 'ready' AND queue = 'fresh' AND due_at >= p_from ORDER BY due_at LIMIT 1) AS fresh_at,
      (SELECT due_at FROM pgtopic.delivery_$topic
       WHERE group_id = p_group_id AND state = 'ready' AND queue = 'retry' AND due_at >= p_from ORDER BY due_at LIMIT 1) AS retry_at,
      (SELECT due_at FROM pgtopic.delivery_$topic
       WHERE group_id = p_group_id AND state = 'ready' AND queue = 'high' AND due_at >= p_from ORDER BY due_at LIMIT 1) AS high_at,
      (SELECT due_at FROM pgtopic.delivery_$topic
       WHERE group_id = p_group_id AND state = 'ready' AND queue = 'low' AND due_at >= p_from ORDER BY due_at LIMIT 1) AS low_at,
      (SELECT due_at FROM pgtopic.delivery_$topic
       WHERE group_id = p_group_id AND state = 'delayed' AND due_at >= coalesce(p_delayed_after + interval '1 us', p_from)
       ORDER BY due_at LIMIT 1) AS delayed_at
    OFFSET 0) next, LATERAL (SELECT least(retry_at, high_at, low_at, delayed_at) AS timed_at) earliest
$fn$;
