-- A message that has expired is never leased. Whichever position would have delivered it passes it, and a claim deletes
-- expired delivery rows before it takes any. The group keeps their ids as ranges, which tells them from handled ones.

-- A block's ranges fit one page even if every other id has expired.
CREATE FUNCTION pgtopic.expired_block(p_id bigint) RETURNS bigint LANGUAGE sql IMMUTABLE AS $fn$ SELECT p_id / 512 $fn$;

CREATE FUNCTION pgtopic.record_expired(INOUT claim pgtopic.claim_state) LANGUAGE plpgsql AS $fn$
BEGIN
  EXECUTE pgtopic.for_topic(claim.topic_id, $$
    INSERT INTO pgtopic.expired_$topic AS e (group_id, block, ids)
    SELECT $1, block, range_agg(span * int8range(block * 512, (block + 1) * 512))
    FROM unnest($2) span, generate_series(pgtopic.expired_block(lower(span)), pgtopic.expired_block(upper(span) - 1)) block
    GROUP BY block
    ON CONFLICT (group_id, block) DO UPDATE SET ids = e.ids + excluded.ids
  $$) USING claim.group_id, claim.expired;
  claim.has_changed := true;
END $fn$;

-- A row in a lease is left to its holder. While more remain than one claim deletes, has_expired stays set, and the
-- claim takes nothing.
CREATE FUNCTION pgtopic.drop_expired(INOUT claim pgtopic.claim_state) LANGUAGE plpgsql AS $fn$
DECLARE
  v_limit CONSTANT integer := 20000;
  v_keys text[];
BEGIN
  EXECUTE pgtopic.for_topic(claim.topic_id, $$
    WITH dropped AS (
      DELETE FROM pgtopic.delivery_$topic WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM pgtopic.delivery_$topic
        WHERE group_id + 0 = ($1).group_id AND state <> 'dead' AND expires_at BETWEEN ($1).ready_from AND ($1).now AND NOT message_id <@ (
          SELECT coalesce(range_agg(message_ids), '{}') FROM pgtopic.lease_$topic WHERE group_id = ($1).group_id AND token = ANY (($1).leases))
        ORDER BY expires_at LIMIT $2))
      RETURNING message_id, key, state, held)
    SELECT range_agg(int8range(message_id, message_id + 1)), count(*) = $2,
      array_agg(key) FILTER (WHERE key IS NOT NULL AND (state = 'ready' OR held))
    FROM dropped
  $$) INTO claim.expired, claim.has_expired, v_keys USING claim, v_limit;
  IF claim.expired IS NULL THEN RETURN; END IF;
  PERFORM pgtopic.free_keys(claim.topic_id, claim.group_id, claim.now, claim.committed, v_keys);
  claim := pgtopic.read_due(claim);
  claim.more := claim.more OR claim.has_expired;
  claim.takes_new := NOT claim.has_expired;
END $fn$;

-- For a seek, after which the group judges these messages again.
CREATE FUNCTION pgtopic.forget_expired_after(p_topic_id bigint, p_group_id bigint, p_id bigint) RETURNS void LANGUAGE plpgsql AS $fn$
BEGIN
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    WITH later AS (DELETE FROM pgtopic.expired_$topic WHERE group_id = $1 AND block > pgtopic.expired_block($2))
    UPDATE pgtopic.expired_$topic SET ids = ids * int8multirange(int8range(0, $2, '[]')) WHERE group_id = $1 AND block = pgtopic.expired_block($2)
  $$) USING p_group_id, p_id;
END $fn$;

-- For retention, which has swept up to p_id and refreshed the log: forgets the blocks of which no message is left.
CREATE FUNCTION pgtopic.forget_expired_removed(p_topic_id bigint, p_id bigint) RETURNS void LANGUAGE plpgsql SET jit = off AS $fn$
BEGIN
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    DELETE FROM pgtopic.expired_$topic WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM pgtopic.expired_$topic
      WHERE group_id = ANY (ARRAY(SELECT id FROM pgtopic.consumer_group WHERE topic_id = $topic))
        AND block <= pgtopic.expired_block(greatest($1, (SELECT coalesce(min(id), 9007199254740991) FROM pgtopic.message_log_$topic)))
        AND (SELECT true FROM pgtopic.message_log_$topic WHERE id >= lower(ids) AND id < upper(ids) LIMIT 1) IS NULL
      FOR UPDATE SKIP LOCKED))
  $$) USING p_id;
END $fn$;
