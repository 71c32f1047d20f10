-- The planner inlines a set-returning SQL function that is STABLE and has no SET clause. So each of these is a view
-- with parameters: a call costs nothing, and neither does a column that it leaves unread.

-- The log as a group sees it. This is the one place that decides whether the group receives a row.
CREATE FUNCTION pgtopic.group_log_$topic(p_versions bigint[], p_types jsonb, p_regex text) RETURNS TABLE (
  id bigint, name text, schema_version bigint, key text, tenant text, bytes integer, created_at timestamptz,
  deliver_at timestamptz, cancelled boolean, listed boolean, bound boolean, is_current boolean, eligible boolean,
  wanted boolean
) LANGUAGE sql STABLE AS $fn$
  SELECT m.id, m.name, m.schema_version, m.key, m.tenant, m.bytes, m.created_at, m.deliver_at, m.cancelled,
    listed, bound, is_current, eligible, listed AND eligible
  FROM pgtopic.message_log_$topic m,
    LATERAL (
      SELECT pgtopic.lists(p_versions, p_types, m.name, m.schema_version) AS listed,
        -- A binding's regex expects a dot before each word.
        p_regex IS NULL OR coalesce('.' || m.routing_key, '') ~ p_regex AS bound,
        NOT $compacted
          OR (m.id = (SELECT h.head_id FROM pgtopic.compaction_head_$topic h WHERE h.key = m.key)) IS TRUE AS is_current
    ) test,
    LATERAL (SELECT m.cancelled IS NULL AND bound AND is_current AS eligible) whatever_its_type
$fn$;

-- What the group's delivery rows have for a claim: fresh rows, its next retry, and its first delayed row after
-- p_delayed_after. due_at is the earliest of them.
CREATE FUNCTION pgtopic.next_due_$topic(p_group_id bigint, p_now timestamptz, p_delayed_after timestamptz)
RETURNS TABLE (has_fresh boolean, retry_at timestamptz, delayed_at timestamptz, due_at timestamptz)
LANGUAGE sql STABLE AS $fn$
  SELECT fresh_at IS NOT NULL, retry_at, delayed_at, least(fresh_at, retry_at, delayed_at) FROM (
    SELECT
      (SELECT p_now FROM pgtopic.delivery_$topic
       WHERE group_id = p_group_id AND state = 'ready' AND queue = 'fresh' ORDER BY due_at LIMIT 1) AS fresh_at,
      (SELECT greatest(due_at, p_now) FROM pgtopic.delivery_$topic
       WHERE group_id = p_group_id AND state = 'ready' AND queue = 'retry' ORDER BY due_at LIMIT 1) AS retry_at,
      (SELECT greatest(due_at, p_now) FROM pgtopic.delivery_$topic
       WHERE group_id = p_group_id AND state = 'delayed' AND due_at > coalesce(p_delayed_after, '-infinity')
       ORDER BY due_at LIMIT 1) AS delayed_at
    OFFSET 0) next
$fn$;
