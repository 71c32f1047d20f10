-- Parks the claim's new messages that cannot run yet. One becomes a delivery row if it is delayed, or if its key is
-- leased, held or has rows outside this lease. In p_mode 'needed' that is all. In 'run', none is parked after the first
-- that can run. In 'all', those that can run join their tenants' queues.
--
-- Every claim of keyed messages runs this statement, and planning it would take longer than running it.
CREATE FUNCTION pgtopic.park_$topic(INOUT claim pgtopic.claim_state, p_mode text) LANGUAGE plpgsql AS $fn$
BEGIN
  WITH message AS MATERIALIZED (
    SELECT m.* FROM unnest(claim.new) span, LATERAL (
      SELECT id, schema_version, name, tenant, bytes, deliver_at, CASE WHEN claim.ordered THEN key END AS key
      FROM pgtopic.message_log_$topic
      WHERE id >= lower(span) AND id < upper(span) AND id >= lower(claim.new) AND id < upper(claim.new) ORDER BY id) m),
  busy AS (
    SELECT unnest(keys) AS key FROM pgtopic.key_lease_$topic WHERE group_id = claim.group_id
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
        AND state IN ('ready', 'waiting') AND NOT message_id <@ claim.due LIMIT 1)
    UNION ALL
    SELECT key FROM message WHERE EXISTS (SELECT FROM pgtopic.delivery_$topic WHERE group_id + 0 = claim.group_id AND held)
      AND (SELECT true FROM pgtopic.delivery_$topic WHERE group_id + 0 = claim.group_id AND held AND key = message.key LIMIT 1)),
  judged AS (
    SELECT *, CASE
      WHEN deliver_at > claim.now THEN 'delayed'
      WHEN deliver_at IS NOT NULL AND id <@ (
        SELECT cancelled + locked
        FROM pgtopic.lock_due_messages($topic, ARRAY(SELECT id FROM message WHERE deliver_at <= claim.now))) THEN 'delayed'
      WHEN key IN (SELECT key FROM busy) THEN 'waiting'
      WHEN claim.one_per_key AND id IN (
        SELECT id FROM (
          SELECT id, min(id) FILTER (WHERE deliver_at IS NULL) OVER (PARTITION BY key) AS first_id
          FROM message WHERE key IS NOT NULL) keyed
        WHERE id > first_id) THEN 'waiting' END AS state
    FROM message),
  placed AS (
    SELECT *, state AS place FROM judged WHERE state IS NOT NULL
      AND (p_mode <> 'run' OR (id > (SELECT min(id) FROM judged WHERE state IS NULL)) IS NOT TRUE)
    UNION ALL
    SELECT *, CASE WHEN key IS NULL OR id = min(id) OVER (PARTITION BY key) THEN 'ready' ELSE 'waiting' END
    FROM judged WHERE p_mode = 'all' AND state IS NULL),
  parked AS (
    INSERT INTO pgtopic.delivery_$topic (group_id, message_id, schema_version, name, tenant, bytes, key, state, queue, due_at)
    SELECT claim.group_id, id, schema_version, name, tenant, bytes, key, place,
      CASE place WHEN 'ready' THEN 'tenant' ELSE 'fresh' END, CASE place WHEN 'delayed' THEN deliver_at ELSE claim.now END
    FROM placed
    RETURNING message_id, state)
  SELECT claim.new - coalesce(range_agg(int8range(message_id, message_id + 1)), '{}'),
    nullif(ARRAY(
      SELECT key FROM judged WHERE state IS NULL AND key IS NOT NULL AND p_mode <> 'all'
      UNION SELECT unnest(claim.keys)), '{}'),
    claim.parked + count(*) FILTER (WHERE state = 'waiting')
  INTO claim.new, claim.keys, claim.parked FROM parked;
END $fn$;
