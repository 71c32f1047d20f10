-- Parks the claim's new messages that cannot run yet. One becomes a delivery row if a cancel has it locked, or if its key is
-- leased, held or has rows outside this lease. In p_mode 'needed' that is all. In 'run', none is parked after the first
-- that can run. In 'all', those that can run become ready rows.
--
-- Every claim of keyed messages comes here, and planning its statements would take longer than running them.
CREATE FUNCTION pgtopic.park_$topic(INOUT claim pgtopic.claim_state, p_mode text) LANGUAGE plpgsql AS $fn$
DECLARE
  v_keys text[];
  v_are_free boolean;
BEGIN
  -- Usually the group has no delivery rows and no lease has any of the keys, which is far cheaper to show.
  IF p_mode = 'needed' AND claim.one_per_key IS NOT TRUE AND claim.keys IS NULL THEN
    SELECT array_agg(DISTINCT key) FILTER (WHERE claim.ordered AND key IS NOT NULL), bool_and(deliver_at IS NULL AND cancelled IS NULL)
    INTO v_keys, v_are_free FROM unnest(claim.new) span, LATERAL (
      SELECT key, deliver_at, cancelled FROM pgtopic.message_log_$topic
      WHERE id >= lower(span) AND id < upper(span) AND id >= lower(claim.new) AND id < upper(claim.new) OFFSET 0) m
    WHERE (
      SELECT true FROM pgtopic.delivery_$topic
      WHERE group_id = claim.group_id AND message_id > claim.committed AND state <> 'dead' ORDER BY message_id LIMIT 1) IS NULL
      AND NOT EXISTS (SELECT FROM pgtopic.delivery_$topic WHERE group_id + 0 = claim.group_id AND held);
    IF v_are_free AND claim.leases <> '{}' THEN
      -- Planned with the keys as a constant, this looks them up in a hash table that costs a third of a join's.
      EXECUTE $$
        SELECT bool_or(key = ANY ($1)) IS NOT TRUE
        FROM (SELECT unnest(keys) AS key FROM pgtopic.key_lease_$topic WHERE group_id = $2 AND token = ANY ($3)) leased
      $$ INTO v_are_free USING v_keys, claim.group_id, claim.leases;
    END IF;
    IF v_are_free THEN
      claim.keys := v_keys;
      RETURN;
    END IF;
  END IF;

  WITH message AS MATERIALIZED (
    SELECT m.* FROM unnest(claim.new) span, LATERAL (
      SELECT id, schema_version, name, tenant, bytes, deliver_at, priority, expires_at, may_be_cancelled OR cancelled AS is_in_doubt,
        CASE WHEN claim.ordered THEN key END AS key,
        claim.place_base + coalesce(((SELECT pgtopic.index_ids(claim.merged_ids)) -> id::text)::bigint, id) AS place
      FROM pgtopic.group_log_$topic(NULL, NULL, NULL, p_log => 'pgtopic.message_log_$topic')
      WHERE id >= lower(span) AND id < upper(span) AND id >= lower(claim.new) AND id < upper(claim.new) ORDER BY id) m),
  busy AS (
    SELECT unnest(keys) AS key FROM pgtopic.key_lease_$topic WHERE group_id = claim.group_id AND token = ANY (claim.leases)
    UNION ALL
    SELECT unnest(claim.keys) WHERE claim.one_per_key
    UNION ALL
    SELECT key FROM (
      -- A group with no delivery rows needs no look-up for each key.
      SELECT DISTINCT key FROM message WHERE (
        SELECT true FROM pgtopic.delivery_$topic
        WHERE group_id = claim.group_id AND message_id > claim.committed AND state <> 'dead' ORDER BY message_id LIMIT 1)
      OFFSET 0) fresh
    WHERE (
      SELECT true FROM pgtopic.delivery_$topic WHERE group_id + 0 = claim.group_id AND key = fresh.key
        AND message_id + shift > claim.committed AND state IN ('ready', 'waiting') AND NOT message_id <@ claim.due LIMIT 1)
    UNION ALL
    SELECT key FROM message WHERE EXISTS (SELECT FROM pgtopic.delivery_$topic WHERE group_id + 0 = claim.group_id AND held)
      AND (SELECT true FROM pgtopic.delivery_$topic WHERE group_id + 0 = claim.group_id AND held AND key = message.key LIMIT 1)),
  judged AS (
    SELECT *, CASE
      -- It has a priority, or the clock has stepped back, or an earlier release stored it in a compacted topic.
      WHEN deliver_at > claim.now THEN 'delayed'
      WHEN is_in_doubt AND id <@ (
        SELECT cancelled + locked
        FROM pgtopic.lock_due_messages($topic, ARRAY(SELECT id FROM message WHERE is_in_doubt AND deliver_at <= claim.now))) THEN 'delayed'
      -- Through an array, or on a large log the planner expects too many keys to hash, and compares each with each.
      WHEN key IN (SELECT unnest(ARRAY(SELECT key FROM busy))) THEN 'waiting'
      WHEN claim.one_per_key AND id IN (
        SELECT id FROM (
          SELECT id, place, min(place) FILTER (WHERE (is_in_doubt OR deliver_at > claim.now) IS NOT TRUE) OVER (PARTITION BY key) AS first
          FROM message WHERE key IS NOT NULL) keyed
        WHERE place > first) THEN 'waiting' END AS state
    FROM message),
  placed AS (
    SELECT *, state AS new_state FROM judged WHERE state IS NOT NULL
      AND (p_mode <> 'run' OR (id > (SELECT min(id) FROM judged WHERE state IS NULL)) IS NOT TRUE)
    UNION ALL
    SELECT *, CASE WHEN key IS NULL OR place = min(place) OVER (PARTITION BY key) THEN 'ready' ELSE 'waiting' END
    FROM judged WHERE p_mode = 'all' AND state IS NULL),
  parked AS (
    INSERT INTO pgtopic.delivery_$topic (group_id, message_id, schema_version, name, tenant, bytes, key, state, queue, due_at, shift,
      priority, expires_at)
    SELECT claim.group_id, id, schema_version, name, tenant, bytes, key, new_state,
      CASE WHEN new_state <> 'ready' THEN 'fresh' WHEN claim.by_tenant THEN 'tenant' ELSE pgtopic.queue_of(priority, false) END,
      CASE new_state WHEN 'delayed' THEN greatest(deliver_at, claim.now) ELSE claim.now END,
      place - id, coalesce(priority, 0), expires_at
    FROM placed
    RETURNING message_id, state)
  SELECT claim.new - coalesce(range_agg(int8range(message_id, message_id + 1)), '{}'),
    nullif(ARRAY(
      SELECT key FROM judged WHERE state IS NULL AND key IS NOT NULL AND p_mode <> 'all'
      UNION SELECT unnest(claim.keys)), '{}'),
    claim.parked + count(*) FILTER (WHERE state = 'waiting')
  INTO claim.new, claim.keys, claim.parked FROM parked;
END $fn$;
