-- Appends a batch. Payloads come as JSON texts, one a line, and each array is null when no message uses it.
-- Idempotency keys are JSON text too. p_may_repeat is false the first time that p_batch_key is sent.
-- A batch of several types has p_names and p_versions. p_lock_wait_ms limits each wait for a key, for a caller that
-- sends this as a transaction of its own.
--
-- The messages of a conditional append have the head that it expects in p_expects, or 0 for none, and share a number
-- in p_appends. Those numbers never fall.
--
-- The reply is JSON: the first id, if all are new and consecutive; null, if a partition could not be created; or else
-- { ids, originals }, where a duplicate has no id, and the id of its original instead. The messages of an
-- append that lost have the original 0, and their key's head in lastIds.
--
-- It runs as its owner, so that a role which does not own the tables can create partitions. The planner settings hold
-- for all that it calls: the small tables swing between empty and large faster than statistics follow, so each
-- statement keeps one generic plan, which uses indexes.
CREATE FUNCTION pgtopic.produce_$topic(
  p_batch_key bytea, p_notify boolean, p_name text, p_version bigint, p_payloads text, p_keys text[],
  p_routing_keys text[], p_tenants text[], p_headers text[], p_ranks bigint[], p_delays_ms bigint[],
  p_deliver_at timestamptz[], p_idempotency_keys text[], p_fingerprints text[] = NULL, p_replaces boolean[] = NULL,
  p_max_delays_ms bigint[] = NULL, p_count integer = 1, p_may_repeat boolean = false, p_names text[] = NULL,
  p_versions bigint[] = NULL, p_lock_wait_ms integer = NULL, p_expects bigint[] = NULL, p_appends integer[] = NULL,
  p_priorities smallint[] = NULL, p_expires_in_ms bigint[] = NULL, p_expires_at timestamptz[] = NULL
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $fn$
DECLARE
  v_count integer := p_count;
  v_now timestamptz;
  v_hashes bytea[];
  v_ids bigint[];
  v_originals bigint[];
  v_is_reused boolean;
  v_reply text;
BEGIN
  IF p_may_repeat OR $compacted OR $index_keys OR p_replaces IS NOT NULL OR p_idempotency_keys IS NOT NULL THEN
    -- Every writer locks the log before any head.
    LOCK TABLE ONLY pgtopic.message_log_$topic IN ROW EXCLUSIVE MODE;
    IF p_lock_wait_ms IS NOT NULL THEN v_reply := set_config('lock_timeout', p_lock_wait_ms::text, true); END IF;

    -- An interrupted earlier attempt can be visible here before a synchronous replica has it. Locking its row is a
    -- write, so this commit waits for the replica, which then has that attempt too.
    IF p_may_repeat THEN
      SELECT reply INTO v_reply FROM pgtopic.batch_$topic WHERE key = p_batch_key FOR KEY SHARE;
      IF FOUND THEN RETURN v_reply; END IF;
    END IF;

    IF $compacted OR $index_keys THEN
      PERFORM pgtopic.assert_sequence($topic) FROM pg_sequence_last_value('pgtopic.message_id_$topic') drawn
      WHERE EXISTS (SELECT FROM pgtopic.compaction_head_$topic WHERE key = ANY (p_keys) AND head_id + 0 > drawn);
    END IF;
    IF $compacted THEN
      PERFORM pgtopic.assert_one_name($topic, p_name) WHERE coalesce(p_name, '') IS DISTINCT FROM (
        SELECT coalesce(name, '') FROM pgtopic.compaction_head_$topic WHERE head_id > 0 ORDER BY key LIMIT 1);
    END IF;

    -- Heads are locked in key order, so that batches cannot deadlock. An absent one gets a placeholder to lock. Two
    -- replacements of one key take turns on any topic, or neither would see the other.
    IF $compacted OR $index_keys OR p_replaces IS NOT NULL THEN
      INSERT INTO pgtopic.compaction_head_$topic (key)
      SELECT DISTINCT key COLLATE "C" FROM (SELECT unnest(p_keys) AS key, unnest(p_replaces) AS replaces) batch
      WHERE key IS NOT NULL AND ($compacted OR $index_keys OR replaces) ORDER BY 1
      ON CONFLICT (key) DO UPDATE SET head_id = 0 WHERE false;
    END IF;

    -- A known duplicate draws no id, and so leaves no gap. IS TRUE keeps the planner off the index on expires_at.
    IF p_idempotency_keys IS NOT NULL THEN
      v_now := pgtopic.now();
      SELECT array_agg(hash), array_agg(original), count(*) - count(original) INTO v_hashes, v_originals, v_count FROM (
        SELECT hash, (
          SELECT message_id FROM pgtopic.idempotency_key_$topic WHERE key_hash = hash AND (expires_at > v_now) IS TRUE
        ) AS original
        FROM unnest(p_idempotency_keys) key, sha256(convert_to(key, 'UTF8')) hash OFFSET 0) known;
    END IF;

    -- An append wins if its key has the head that it expects, and nothing before it in the batch moves that head.
    IF p_expects IS NOT NULL THEN
      v_now := pgtopic.now();
      SELECT array_agg(original ORDER BY place), count(*) - count(original) INTO v_originals, v_count FROM (
        SELECT place, coalesce(original, CASE WHEN expect IS NOT NULL AND (NOT fits OR append <> min(append)
          FILTER (WHERE original IS NULL AND fits IS NOT FALSE) OVER (PARTITION BY key)) THEN 0 END) AS original
        FROM (
          SELECT *, expect = (SELECT head_id FROM pgtopic.compaction_head_$topic h WHERE h.key = batch.key) AS fits FROM (
            SELECT generate_series(1, p_count) AS place, unnest(p_keys) COLLATE "C" AS key, unnest(p_expects) AS expect,
              unnest(p_appends) AS append, unnest(v_originals) AS original) batch OFFSET 0) checked) judged;
    END IF;
  END IF;

  IF v_count > 0 THEN
    v_ids := pgtopic.draw_ids_$topic(v_count, p_notify, p_batch_key IS NOT NULL, p_batch_key IS NOT NULL AND NOT p_may_repeat);
    IF v_ids IS NULL THEN
      IF $compacted OR $index_keys THEN PERFORM pgtopic.drop_placeholders($topic, p_keys); END IF;
      RETURN 'null';
    END IF;
    v_now := pgtopic.now();

    -- In hash order, so that batches cannot deadlock. A message that loses the race for its key is a duplicate too.
    IF v_hashes IS NOT NULL OR v_count < p_count THEN
      WITH message AS MATERIALIZED (
        SELECT *, CASE WHEN original IS NULL THEN v_ids[count(*) FILTER (WHERE original IS NULL) OVER (ORDER BY place)] END AS id
        FROM unnest(v_hashes, v_originals, p_fingerprints) WITH ORDINALITY batch (hash, original, fingerprint, place)),
      stored AS (
        INSERT INTO pgtopic.idempotency_key_$topic AS i (key_hash, message_id, fingerprint, expires_at)
        SELECT hash, id, fingerprint, v_now + (SELECT idempotency_key_ttl_ms FROM pgtopic.topic WHERE id = $topic) * interval '1 ms'
        FROM message WHERE hash IS NOT NULL AND id IS NOT NULL ORDER BY hash
        ON CONFLICT (key_hash) DO UPDATE
          SET message_id = excluded.message_id, fingerprint = excluded.fingerprint, expires_at = excluded.expires_at
          WHERE i.expires_at <= v_now
        RETURNING message_id)
      SELECT array_agg(id ORDER BY place), count(id) INTO v_ids, v_count FROM (
        SELECT place, CASE WHEN hash IS NULL OR id IN (TABLE stored) THEN id END AS id FROM message) won;
    END IF;

    -- Each array costs every row some time, even if it is null. Most batches have none but their keys.
    IF num_nonnulls(p_routing_keys, p_tenants, p_headers, p_ranks, p_delays_ms, p_deliver_at, p_versions, p_priorities,
      p_expires_in_ms, p_expires_at) = 0 THEN
      INSERT INTO pgtopic.message_log_$topic (id, name, schema_version, payload, key, compaction_rank, created_at, bytes)
      SELECT id, p_name, p_version, payload::json, key, 0, v_now, octet_length(payload)
      FROM (SELECT unnest(v_ids) AS id, unnest(string_to_array(p_payloads, chr(10))) AS payload, unnest(p_keys) AS key) batch
      WHERE id IS NOT NULL;
    ELSE
      INSERT INTO pgtopic.message_log_$topic
        (id, name, schema_version, payload, key, routing_key, tenant, headers, compaction_rank, created_at, deliver_at, bytes,
          priority, expires_at)
      SELECT id, CASE WHEN p_versions IS NULL THEN p_name ELSE name END, coalesce(version, p_version),
        payload::json, key, routing_key, tenant, headers::json, coalesce(rank, 0), v_now,
        coalesce(deliver_at, v_now + delay_ms * interval '1 ms'), octet_length(payload) + coalesce(octet_length(headers), 0),
        priority, coalesce(expires_at, greatest(v_now, deliver_at, v_now + delay_ms * interval '1 ms') + expires_in_ms * interval '1 ms')
      FROM (
        SELECT unnest(v_ids) AS id, unnest(string_to_array(p_payloads, chr(10))) AS payload, unnest(p_keys) AS key,
          unnest(p_routing_keys) AS routing_key, unnest(p_headers) AS headers, unnest(p_ranks) AS rank,
          unnest(p_delays_ms) AS delay_ms, unnest(p_deliver_at) AS deliver_at, unnest(p_tenants) AS tenant,
          unnest(p_names) AS name, unnest(p_versions) AS version, unnest(p_priorities) AS priority,
          unnest(p_expires_in_ms) AS expires_in_ms, unnest(p_expires_at) AS expires_at) batch
      WHERE id IS NOT NULL;
    END IF;

    -- Two producers never write the same id, so neither waits for the other.
    IF num_nonnulls(p_priorities, p_expires_in_ms, p_expires_at) > 0 THEN
      INSERT INTO pgtopic.job_options_$topic SELECT min(id) FROM unnest(v_ids) id
      HAVING min(id) < coalesce((SELECT first_id FROM pgtopic.job_options_$topic ORDER BY first_id LIMIT 1), 9007199254740992);
    END IF;

    -- The highest version becomes its key's head, then the highest rank, then the highest id.
    IF $compacted THEN
      INSERT INTO pgtopic.compaction_head_$topic AS h (key, schema_version, compaction_rank, head_id, tombstone, name)
      SELECT DISTINCT ON (key) key, coalesce(version, p_version), coalesce(rank, 0), id, payload = 'null', p_name
      FROM (
        SELECT unnest(v_ids) AS id, unnest(p_keys) COLLATE "C" AS key, unnest(p_ranks) AS rank,
          unnest(string_to_array(p_payloads, chr(10))) AS payload, unnest(p_versions) AS version) batch
      WHERE id IS NOT NULL ORDER BY key, version DESC, coalesce(rank, 0) DESC, id DESC
      ON CONFLICT (key) DO UPDATE SET schema_version = excluded.schema_version,
        compaction_rank = excluded.compaction_rank, head_id = excluded.head_id, tombstone = excluded.tombstone,
        name = excluded.name
      WHERE (excluded.schema_version, excluded.compaction_rank, excluded.head_id)
        > (h.schema_version, h.compaction_rank, h.head_id);
    ELSIF $index_keys THEN
      INSERT INTO pgtopic.compaction_head_$topic AS h (key, first_id, head_id)
      SELECT key, min(id), max(id) FROM (SELECT unnest(v_ids) AS id, unnest(p_keys) COLLATE "C" AS key) batch
      WHERE id IS NOT NULL AND key IS NOT NULL GROUP BY key
      ON CONFLICT (key) DO UPDATE SET first_id = coalesce(h.first_id, excluded.first_id), head_id = excluded.head_id;
    END IF;
    IF p_replaces IS NOT NULL THEN
      -- A message replaces those of its own name.
      PERFORM pgtopic.replace_pending($topic, array_agg(id), name, array_agg(key), array_agg(max_delay_ms), v_now)
      FROM unnest(v_ids, p_keys, p_replaces, p_max_delays_ms, coalesce(p_names, array_fill(p_name, ARRAY[p_count])))
        batch (id, key, replaces, max_delay_ms, name)
      WHERE replaces GROUP BY name;
    END IF;
  END IF;

  IF v_count = p_count THEN
    v_reply := CASE WHEN v_ids[p_count] - v_ids[1] = p_count - 1 THEN v_ids[1]::text
      ELSE json_build_object('ids', v_ids)::text END;
  ELSE
    -- A statement of its own, whose snapshot has the keys that won a race.
    SELECT bool_or(i.fingerprint <> batch.fingerprint AND original IS DISTINCT FROM 0), json_build_object('ids', array_agg(id),
      'originals', array_agg(CASE WHEN id IS NULL THEN coalesce(original, message_id) END),
      'lastIds', array_agg((SELECT head_id FROM pgtopic.compaction_head_$topic h WHERE h.key = batch.key AND original = 0)))
    INTO v_is_reused, v_reply
    FROM unnest(v_ids, v_originals, v_hashes, p_fingerprints, p_keys) batch (id, original, hash, fingerprint, key)
      LEFT JOIN LATERAL (SELECT * FROM pgtopic.idempotency_key_$topic WHERE key_hash = hash LIMIT 1) i ON true;
    -- A duplicate from another request than its original's would be dropped, although it is no repeat.
    IF v_is_reused THEN RAISE 'The Idempotency-Key was used for other messages' USING ERRCODE = 'TQ005'; END IF;
    -- With nothing else to write, the caller's transaction still has to wait for the replica.
    IF v_count = 0 AND p_batch_key IS NULL THEN
      PERFORM FROM pgtopic.idempotency_key_$topic WHERE key_hash = v_hashes[1] FOR KEY SHARE;
    END IF;
    IF $compacted OR $index_keys THEN PERFORM pgtopic.drop_placeholders($topic, p_keys); END IF;
  END IF;

  -- If a retry and the call that it repeats both get here, the primary key rolls back the later one.
  IF p_batch_key IS NOT NULL THEN
    INSERT INTO pgtopic.batch_$topic (key, reply, expires_at) VALUES (p_batch_key, v_reply, v_now + pgtopic.batch_ttl());
  END IF;
  RETURN v_reply;
END $fn$;
