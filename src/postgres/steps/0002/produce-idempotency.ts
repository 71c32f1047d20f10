/** What produce calls for a batch with idempotency keys. */
export function produceIdempotency({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- Each key is JSON text. A line break and the fingerprint of its request may follow, which is kept in reply.
    --
    -- A known duplicate gets the negated id of its original. It draws no id, and so leaves no gap.
    CREATE FUNCTION ${schema}.drawIdsUnlessKnown_r2_${topic}(
      p_idempotency_keys text[], OUT hashes bytea[], OUT ids bigint[], OUT last_id bigint
    ) LANGUAGE plpgsql AS $function$
    DECLARE
      v_now timestamptz := ${schema}.now();
    BEGIN
      hashes := ARRAY(SELECT sha256(convert_to(split_part(key, chr(10), 1), 'UTF8')) FROM unnest(p_idempotency_keys) key);
      ids := ARRAY(
        SELECT coalesce(
          -- IS TRUE keeps the planner off the index on expires_at.
          (SELECT -message_id FROM ${schema}.idempotency_key_${topic}
           WHERE key_hash = hash AND (expires_at > v_now) IS TRUE),
          nextval('${schema}.message_id_${topic}'))
        FROM unnest(hashes) hash);
      last_id := (SELECT max(id) FROM unnest(ids) id);
    END $function$;

    -- Inserts in hash order, so that batches cannot deadlock. A message that loses the race for its key becomes a
    -- duplicate in the ids that are returned.
    CREATE FUNCTION ${schema}.storeIdempotencyKeys_r2_${topic}(
      p_idempotency_keys text[], p_hashes bytea[], p_ids bigint[], p_now timestamptz
    ) RETURNS bigint[] LANGUAGE plpgsql AS $function$
    DECLARE
      v_lost bigint;
    BEGIN
      WITH new AS (
        SELECT * FROM unnest(p_idempotency_keys, p_hashes, p_ids) new (key, hash, id) WHERE hash IS NOT NULL AND id > 0),
      stored AS (
        INSERT INTO ${schema}.idempotency_key_${topic} AS i (key_hash, message_id, reply, expires_at)
        SELECT hash, id, nullif(split_part(key, chr(10), 2), ''),
          p_now + (SELECT idempotency_key_ttl_ms FROM ${schema}.topic WHERE id = ${topic}) * interval '1 ms'
        FROM new ORDER BY hash
        ON CONFLICT (key_hash) DO UPDATE
          SET message_id = excluded.message_id, reply = excluded.reply, expires_at = excluded.expires_at
          WHERE i.expires_at <= p_now
        RETURNING 1)
      SELECT (SELECT count(*) FROM new) - count(*) INTO v_lost FROM stored;
      IF v_lost = 0 THEN RETURN p_ids; END IF;

      RETURN ARRAY(
        SELECT CASE WHEN id < 0 OR hash IS NULL THEN id ELSE (
          SELECT CASE message_id WHEN id THEN id ELSE -message_id END
          FROM ${schema}.idempotency_key_${topic} WHERE key_hash = hash) END
        FROM unnest(p_hashes, p_ids) new (hash, id));
    END $function$;

    -- A duplicate from another request than its original's would be dropped, although it is no repeat.
    CREATE FUNCTION ${schema}.assertSameRequest_r2_${topic}(p_idempotency_keys text[], p_hashes bytea[])
    RETURNS void LANGUAGE plpgsql AS $function$
    BEGIN
      PERFORM FROM unnest(p_idempotency_keys, p_hashes) new (key, hash)
      WHERE strpos(key, chr(10)) > 0
        AND split_part(key, chr(10), 2) <> (SELECT reply FROM ${schema}.idempotency_key_${topic} WHERE key_hash = hash);
      IF FOUND THEN RAISE 'The Idempotency-Key was used for other messages' USING ERRCODE = 'TQ005'; END IF;
    END $function$;`;
}
