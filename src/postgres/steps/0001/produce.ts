/** Released in 0.1.0, and frozen. Step 2 replaces the body. */
export function produce(
  { schema, channel, topic, partitionSize, compacted }: Record<
    "schema" | "channel" | "topic" | "partitionSize" | "compacted",
    string
  >,
): string {
  const halfPartition = Math.ceil(Number(partitionSize) / 2);
  const ifCompacted = (sql: string): string => compacted === "true" ? sql : "";
  // deno-fmt-ignore
  return `
    CREATE FUNCTION ${schema}.produce_r1_${topic}(
      p_batch_key bytea, p_version bigint, p_count integer, p_payloads text, p_keys text[], p_routing_keys text[],
      p_headers text[], p_ranks bigint[], p_delays_ms bigint[], p_deliver_at timestamptz[], p_idempotency_keys text[],
      p_notify boolean
    ) RETURNS text LANGUAGE plpgsql VOLATILE SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp
    SET plan_cache_mode = force_generic_plan
    SET enable_seqscan = off
    SET enable_bitmapscan = off
    SET jit = off AS $function$
    DECLARE
      v_now timestamptz := ${schema}.now();
      v_reply text;
      v_hashes bytea[];
      -- One element a message. A duplicate has the negated id of its original.
      v_ids bigint[];
      v_last_id bigint;
      v_needed bigint;
      v_spare bigint;
      v_next bigint;
      v_lost bigint;
    BEGIN
      -- Consumers learn from this lock who may still fill a gap. It comes before any id is drawn, and outside any
      -- exception block, which could release it.
      LOCK TABLE ONLY ${schema}.message_log_${topic} IN ROW EXCLUSIVE MODE;
      -- An earlier try that was cut off can be visible here before a synchronous replica has it. Locking its row is a
      -- write, so this commit waits for the replica, which then has that try too.
      IF p_batch_key IS NOT NULL THEN
        SELECT reply INTO v_reply FROM ${schema}.idempotency_key_${topic} WHERE key_hash = p_batch_key FOR KEY SHARE;
        IF FOUND THEN RETURN v_reply; END IF;
      END IF;
      ${ifCompacted(`INSERT INTO ${schema}.compaction_head_${topic} (key)
      SELECT DISTINCT key COLLATE "C" FROM unnest(p_keys) key ORDER BY 1 ON CONFLICT (key) DO UPDATE SET head_id = 0
      WHERE false;`)}
      IF p_idempotency_keys IS NULL THEN
        v_ids := ARRAY(SELECT nextval('${schema}.message_id_${topic}') FROM generate_series(1, p_count));
        v_last_id := v_ids[p_count];
      ELSE
        v_hashes := ARRAY(SELECT sha256(convert_to(key, 'UTF8')) FROM unnest(p_idempotency_keys) key);
        v_ids := ARRAY(
          SELECT coalesce( (SELECT -i.message_id FROM ${schema}.idempotency_key_${topic} i
              WHERE i.key_hash = hash AND (i.expires_at > v_now) IS TRUE), nextval('${schema}.message_id_${topic}'))
          FROM unnest(v_hashes) hash);
        v_last_id := (SELECT max(id) FROM unnest(v_ids) id);
      END IF;
      IF v_last_id > 0 THEN
        v_needed := (v_last_id - 1) / ${partitionSize};
        v_spare := (v_last_id - 1 + ${halfPartition}) / ${partitionSize};
        FOR poll IN 0..100 LOOP
          EXIT WHEN NOT to_regclass('${schema}.message_log_${topic}_p' || v_spare) IS NULL;
          BEGIN
            LOCK TABLE ONLY ${schema}.message_log_${topic} IN SHARE UPDATE EXCLUSIVE MODE NOWAIT;
            -- Retention keeps the newest partition, so the search ends there, unless the sequence was moved far ahead
            -- by hand.
            v_next := v_spare + 1;
            WHILE v_next > 0 AND to_regclass('${schema}.message_log_${topic}_p' || (v_next - 1)) IS NULL LOOP
              v_next := v_next - 1;
              IF v_next < v_needed - 2000 THEN
                v_next := (SELECT (min(id) - 1) / ${partitionSize} FROM unnest(v_ids) id WHERE id > 0);
                EXIT;
              END IF;
            END LOOP;
            FOR step IN 0..v_spare - v_next LOOP
              EXECUTE format('CREATE TABLE ${schema}.message_log_${topic}_p%s (LIKE ${schema}.message_log_${topic})',
                  v_next + step);
              EXECUTE
                format(
                  'ALTER TABLE ${schema}.message_log_${topic} ATTACH PARTITION ${schema}.message_log_${topic}_p%s FOR VALUES FROM (%s) TO (%s)',
                  v_next + step, (v_next + step) * ${partitionSize} + 1, (v_next + step + 1) * ${partitionSize} + 1);
            END LOOP;
            EXIT;
          EXCEPTION WHEN lock_not_available THEN
            NULL;
          END;
          EXIT WHEN NOT to_regclass('${schema}.message_log_${topic}_p' || v_needed) IS NULL;
          IF poll = 100 THEN
            ${ifCompacted(`DELETE FROM ${schema}.compaction_head_${topic} WHERE key = ANY (p_keys) AND head_id = 0;`)}
            RETURN 'null';
          END IF;
          PERFORM pg_sleep(0.02);
        END LOOP;
        -- Locking the partition refreshes this backend's catalog cache, which may not know yet that it is attached.
        EXECUTE format('LOCK TABLE ${schema}.message_log_${topic}_p%s IN ROW EXCLUSIVE MODE', v_needed);
        v_now := ${schema}.now();
        IF v_hashes IS NOT NULL THEN
          WITH new AS (SELECT * FROM unnest(v_hashes, v_ids) new (hash, id) WHERE hash IS NOT NULL AND id > 0),
          stored AS (
            INSERT INTO ${schema}.idempotency_key_${topic} AS i (key_hash, message_id, expires_at)
            SELECT hash, id, v_now + ((SELECT idempotency_key_ttl_ms FROM ${schema}.topic
                WHERE id = ${topic}) * interval '1 millisecond') FROM new ORDER BY hash
            ON CONFLICT (key_hash) DO UPDATE SET message_id = excluded.message_id, expires_at = excluded.expires_at
            WHERE i.expires_at <= v_now RETURNING 1)
          SELECT (SELECT count(*) FROM new) - count(*) INTO v_lost FROM stored;
          IF v_lost > 0 THEN
            v_ids := ARRAY(
              SELECT CASE WHEN id < 0 OR hash IS NULL THEN id ELSE (SELECT CASE i.message_id WHEN id THEN id
                  ELSE -i.message_id END FROM ${schema}.idempotency_key_${topic} i WHERE i.key_hash = hash) END
              FROM unnest(v_hashes, v_ids) new (hash, id));
          END IF;
        END IF;
        ${ifCompacted("WITH stored AS (")}
          INSERT INTO ${schema}.message_log_${topic} (id, schema_version, compaction_rank, created_at, deliver_at,
              bytes, key, routing_key, headers, payload) SELECT id, p_version, coalesce(rank, 0), v_now,
            coalesce(deliver_at, v_now + ((delay_ms) * interval '1 millisecond')),
            octet_length(payload) + coalesce(octet_length(headers), 0), key, routing_key, headers::json, payload::json
          FROM (
            SELECT unnest(v_ids) AS id, unnest(string_to_array(p_payloads, chr(10))) AS payload, unnest(p_keys) AS key,
              unnest(p_routing_keys) AS routing_key, unnest(p_headers) AS headers, unnest(p_ranks) AS rank,
              unnest(p_delays_ms) AS delay_ms, unnest(p_deliver_at) AS deliver_at) batch WHERE id > 0${ifCompacted(`
          RETURNING id, key, compaction_rank, payload::text = 'null' AS tombstone)
        INSERT INTO ${schema}.compaction_head_${topic} AS h (key, schema_version, compaction_rank, head_id, tombstone)
        SELECT DISTINCT ON (key) key, p_version, compaction_rank, id, tombstone FROM stored
        ORDER BY key, compaction_rank DESC, id DESC
        ON CONFLICT (key) DO UPDATE SET schema_version = excluded.schema_version,
          compaction_rank = excluded.compaction_rank, head_id = excluded.head_id, tombstone = excluded.tombstone
        WHERE (excluded.schema_version, excluded.compaction_rank, excluded.head_id) > (h.schema_version,
            h.compaction_rank, h.head_id)`)};
        IF p_notify THEN PERFORM pg_notify('${channel}', '${topic}'); END IF;
      ELSIF p_batch_key IS NULL THEN
        -- The same goes for a caller's transaction in which all are duplicates.
        PERFORM FROM ${schema}.idempotency_key_${topic} WHERE key_hash = v_hashes[1] FOR KEY SHARE;
      END IF;
      ${ifCompacted(`IF v_hashes IS NOT NULL THEN DELETE FROM ${schema}.compaction_head_${topic}
        WHERE key = ANY (p_keys) AND head_id = 0; END IF;`)}
      v_reply := CASE WHEN v_hashes IS NULL AND v_last_id - v_ids[1] = p_count - 1 THEN v_ids[1]::text
        ELSE to_json(v_ids)::text END;
      -- If a retry and the call that it repeats both get here, the primary key undoes the later one.
      IF p_batch_key IS NOT NULL THEN
        INSERT INTO ${schema}.idempotency_key_${topic} (key_hash, reply, expires_at)
        VALUES (p_batch_key, v_reply, v_now + ((3600000) * interval '1 millisecond'));
      END IF;
      RETURN v_reply;
    END $function$;
    REVOKE ALL ON FUNCTION ${schema}.produce_r1_${topic} FROM PUBLIC;`;
}
