-- produce for one message that is sent for the first time, with the same reply.
CREATE FUNCTION pgtopic.produce_one_$topic(
  p_batch_key bytea, p_notify boolean, p_name text, p_version bigint, p_payload text, p_key text,
  p_routing_key text, p_tenant text, p_headers text, p_rank bigint, p_delay_ms bigint, p_deliver_at timestamptz,
  p_idempotency_key text, p_expect bigint DEFAULT NULL, p_lock_wait_ms integer DEFAULT NULL
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $fn$
DECLARE
  v_id bigint;
  v_setting text;
  v_now timestamptz;
BEGIN
  IF $index_keys AND p_key IS NOT NULL AND p_idempotency_key IS NULL THEN
    LOCK TABLE ONLY pgtopic.message_log_$topic IN ROW EXCLUSIVE MODE;
    IF p_lock_wait_ms IS NOT NULL THEN v_setting := set_config('lock_timeout', p_lock_wait_ms::text, true); END IF;
    -- WHERE runs once the head is locked, so one statement locks it, checks it, draws the id and moves it. A new key,
    -- a conflict and any fault are left to produce.
    INSERT INTO pgtopic.compaction_head_$topic AS h (key) VALUES (p_key)
    ON CONFLICT (key) DO UPDATE SET head_id = currval('pgtopic.message_id_$topic')
    WHERE CASE WHEN h.head_id > 0 AND h.head_id = coalesce(p_expect, h.head_id)
      THEN (pgtopic.draw_ids_$topic(1, p_notify, p_batch_key IS NOT NULL, p_batch_key IS NOT NULL))[1] > h.head_id END
    RETURNING nullif(head_id, 0) INTO v_id;
  ELSIF NOT $compacted AND p_idempotency_key IS NULL THEN
    v_id := (pgtopic.draw_ids_$topic(1, p_notify, p_batch_key IS NOT NULL, p_batch_key IS NOT NULL))[1];
    IF v_id IS NULL THEN RETURN 'null'; END IF;
  END IF;
  IF v_id IS NULL THEN
    RETURN pgtopic.produce_$topic(p_batch_key, p_notify, p_name, p_version, p_payload, ARRAY[p_key],
      ARRAY[p_routing_key], ARRAY[p_tenant], ARRAY[p_headers], ARRAY[p_rank], ARRAY[p_delay_ms], ARRAY[p_deliver_at],
      nullif(ARRAY[p_idempotency_key], '{NULL}'), p_expects => nullif(ARRAY[p_expect], '{NULL}'), p_appends => '{1}');
  END IF;

  v_now := pgtopic.now();
  INSERT INTO pgtopic.message_log_$topic
    (id, name, schema_version, payload, key, routing_key, tenant, headers, compaction_rank, created_at, deliver_at, bytes)
  VALUES (v_id, p_name, p_version, p_payload::json, p_key, p_routing_key, p_tenant, p_headers::json, coalesce(p_rank, 0),
    v_now, coalesce(p_deliver_at, v_now + p_delay_ms * interval '1 ms'),
    octet_length(p_payload) + coalesce(octet_length(p_headers), 0));
  IF p_batch_key IS NOT NULL THEN
    INSERT INTO pgtopic.batch_$topic (key, reply, expires_at) VALUES (p_batch_key, v_id, v_now + pgtopic.batch_ttl());
  END IF;
  RETURN v_id;
END $fn$;
