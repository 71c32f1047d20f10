-- Adds up to p_max ready rows to the claim: those of p_queue that are due, or else those of p_ids. A key's ready row
-- stands for all its rows, which share the room with other keys' and are taken by their places. What is taken is a
-- prefix by place, cut at the byte limit or at a suspect, so no key's order has a hole.
--
-- A suspect was in two leases in a row that expired, and may be killing its process. It is leased alone, to a caller
-- that has no other lease. The suspects of a large lease first go 32 at a time, or thousands of healthy messages would
-- each need a claim, with the whole group waiting behind them.
--
-- Every claim of contended keys or of tenants runs this, and planning it would take longer than running it.
CREATE FUNCTION pgtopic.take_ready_$topic(INOUT claim pgtopic.claim_state, p_max integer, p_queue text, p_ids int8multirange)
LANGUAGE plpgsql AS $fn$
DECLARE
  v_is_first CONSTANT boolean := isempty(claim.due + claim.new);
  v_taken int8multirange;
BEGIN
  WITH ready AS MATERIALIZED (
    (SELECT ctid AS row_id, message_id, shift, key, bytes, expiries, bulk_expiry, priority FROM pgtopic.delivery_$topic
     WHERE group_id = claim.group_id AND state = 'ready' AND queue = p_queue
       AND due_at BETWEEN claim.ready_from AND CASE p_queue WHEN 'fresh' THEN 'infinity' ELSE claim.now END
     ORDER BY due_at, message_id LIMIT p_max)
    UNION ALL
    SELECT d.* FROM unnest(p_ids) span, LATERAL (
      SELECT ctid, message_id, shift, key, bytes, expiries, bulk_expiry, priority FROM pgtopic.delivery_$topic
      WHERE group_id = claim.group_id AND message_id >= lower(span) AND message_id < upper(span) OFFSET 0) d),
  candidate AS (
    SELECT message_id, shift, key, bytes, expiries, bulk_expiry, priority FROM ready WHERE key IS NULL
    UNION ALL
    SELECT next.message_id, next.shift, ready.key, next.bytes, next.expiries, next.bulk_expiry, ready.priority FROM ready, LATERAL (
      SELECT message_id, shift, bytes, expiries, bulk_expiry,
        bool_and(queue <> 'retry' OR due_at <= claim.now) OVER (ORDER BY message_id + shift ROWS UNBOUNDED PRECEDING) AS is_due
      FROM pgtopic.delivery_$topic WHERE group_id + 0 = claim.group_id AND key = ready.key AND state IN ('ready', 'waiting')
        AND message_id + shift > claim.committed
      ORDER BY message_id + shift LIMIT CASE WHEN claim.one_per_key THEN 1 ELSE p_max / (SELECT count(*) FROM ready) END) next
    WHERE ready.key IS NOT NULL AND next.is_due),
  ranked AS (
    SELECT *, row_number() OVER upto AS place, sum(bytes) OVER upto - bytes AS bytes_before,
      max(expiries) OVER upto >= 2 AS suspect, first_value(expiries) OVER upto >= 2 AS suspect_leads,
      CASE WHEN bool_or(expiries >= 2 AND bulk_expiry IS NULL) OVER upto THEN 1 ELSE 32 END AS most_suspects
    FROM candidate WINDOW upto AS (ORDER BY priority DESC, message_id + shift ROWS UNBOUNDED PRECEDING)),
  taken AS (
    SELECT * FROM ranked WHERE bytes_before < claim.room_bytes
      AND (NOT suspect OR (suspect_leads AND place <= most_suspects AND v_is_first AND claim.own_leases = '{}'))),
  marked AS (
    UPDATE pgtopic.delivery_$topic SET state = CASE WHEN key IS NULL THEN 'leased' ELSE 'waiting' END
    WHERE ctid = ANY (ARRAY(
      SELECT row_id FROM ready WHERE message_id IN (SELECT message_id FROM taken) OR key IN (SELECT key FROM taken))))
  SELECT coalesce(range_agg(int8range(message_id, message_id + 1)), '{}'),
    claim.keys || array_agg(DISTINCT key) FILTER (WHERE key IS NOT NULL),
    claim.due_order || array_agg(message_id ORDER BY place), claim.is_reordered OR min(shift) <> max(shift) OR bool_or(priority <> 0),
    claim.room - count(*), claim.room_bytes - coalesce(sum(bytes), 0),
    bool_or(suspect) IS TRUE, v_is_first AND count(*) = 0 AND EXISTS (SELECT FROM ranked WHERE suspect)
  INTO v_taken, claim.keys, claim.due_order, claim.is_reordered, claim.room, claim.room_bytes, claim.isolated, claim.wants_isolation
  FROM taken;
  IF isempty(v_taken) THEN RETURN; END IF;

  -- Since its row was written, a message may have been superseded, cancelled or removed, or its type unlisted.
  SELECT claim.due + v_taken, claim.unwanted + v_taken - coalesce(range_agg(int8range(m.id, m.id + 1)), '{}')
  INTO claim.due, claim.unwanted FROM unnest(v_taken) span, LATERAL (
    SELECT id FROM pgtopic.group_log_$topic(claim.versions, claim.types, NULL, p_log => 'pgtopic.message_log_$topic')
    WHERE id >= lower(span) AND id < upper(span) AND id >= lower(v_taken) AND id < upper(v_taken) AND wanted OFFSET 0) m;
END $fn$;
