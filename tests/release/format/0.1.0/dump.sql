

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA pgtopic_frozen;

CREATE FUNCTION pgtopic_frozen.claim_r1_1(p_group text, p_declaration text, p_max integer, p_lease_ms bigint, p_ordered boolean, p_max_attempts bigint, p_backoff_ms bigint, p_max_backoff_ms bigint, p_held uuid[], p_instance uuid, p_instance_ms bigint, p_identity text) RETURNS SETOF text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $_$
    DECLARE
      v_now timestamptz;
      v_before "pgtopic_frozen".cursor_1;
      v_cursor "pgtopic_frozen".cursor_1;
      v_group bigint;
      v_token uuid;
      v_row tid;
      v_failures jsonb := '[]';
      v_room integer := p_max;
      v_room_bytes bigint := 8388608;
      -- What goes into the lease.
      v_due int8multirange := '{}';
      v_new int8multirange := '{}';
      v_ids int8multirange;
      v_last_due bigint;
      v_keys text[];
      v_taken_keys text[];
      v_count integer := 0;
      v_solo boolean := false;
      -- The scan of the log.
      v_many_partitions boolean := EXISTS (SELECT FROM pg_inherits WHERE inhparent = '"pgtopic_frozen".message_log_1'::regclass
    OFFSET 16);
      v_versions bigint[];
      v_regex text;
      v_width bigint;
      v_end bigint;
      v_safe bigint;
      v_found bigint[];
      v_has_rows boolean;
      v_bytes bigint;
      v_full boolean;
      v_special boolean := false;
      v_any_special boolean;
      v_rows bigint;
      v_first bigint;
      v_last bigint;
      -- What the caller should do next.
      v_more boolean := false;
      v_at_gap boolean := false;
      v_wants_solo boolean := false;
      v_overdue boolean := false;
      v_parked integer := 0;
      v_next_due timestamptz;
    BEGIN
      -- The cursor's lock puts the group's claims, settles, seeks and redrives in one order. All else is read in
      -- later statements, which see what the previous holder of the lock did.
      SELECT * INTO v_cursor FROM "pgtopic_frozen".cursor_1
      WHERE group_id = (SELECT id FROM "pgtopic_frozen".consumer_group WHERE topic_id = 1 AND name = p_group) FOR UPDATE;
      IF v_cursor.declaration IS DISTINCT FROM p_declaration THEN
        RETURN NEXT json_build_object('status', CASE WHEN FOUND THEN 'differs' ELSE 'absent' END);
        RETURN;
      END IF;
      v_before := v_cursor;
      v_group := v_cursor.group_id;
      v_versions := v_cursor.versions;
      v_now := "pgtopic_frozen".now();
      
    IF p_instance IS NOT NULL AND NOT EXISTS (
      SELECT FROM "pgtopic_frozen".worker_instance
      WHERE id = p_instance AND waiting_for IS NULL AND heartbeat_at > v_now - ((p_instance_ms / 3) * interval '1 millisecond')
    ) THEN
      INSERT INTO "pgtopic_frozen".worker_instance (id, worker_id, identity, started_at, heartbeat_at, expires_at)
      SELECT p_instance, id, p_identity, v_now, v_now, v_now + ((p_instance_ms) * interval '1 millisecond')
      FROM "pgtopic_frozen".worker WHERE group_id = v_group AND kind = 'consume'
      ON CONFLICT (id) DO UPDATE SET waiting_for = NULL, heartbeat_at = v_now, expires_at = excluded.expires_at;
    END IF;

      IF NOT v_cursor.paused THEN
        
    IF EXISTS (SELECT FROM "pgtopic_frozen".lease_1 WHERE group_id = v_group AND expires_at <= v_now AND token <> ALL (p_held)) THEN
      v_rows := 0;
      FOR v_token IN SELECT token FROM "pgtopic_frozen".lease_1 WHERE group_id = v_group AND expires_at <= v_now AND token <> ALL (p_held) ORDER BY expires_at LIMIT 8 FOR UPDATE SKIP LOCKED LOOP
        v_failures := v_failures
          || coalesce("pgtopic_frozen".settle_r1_1(p_group, v_token, '{}', '{}', '{}', 'expired', false)::jsonb -> 'failures', '[]');
        v_rows := v_rows + 1;
        v_now := "pgtopic_frozen".now();
      END LOOP;
      v_token := NULL;
      v_more := v_rows = 8;
      v_overdue := v_rows = 0;
    END IF;
        IF least((SELECT d.due_at FROM "pgtopic_frozen".delivery_1 d WHERE d.group_id = v_group AND d.state = 'ready'
      ORDER BY d.due_at LIMIT 1), (SELECT d.due_at FROM "pgtopic_frozen".delivery_1 d WHERE d.group_id = v_group AND d.state = 'delayed'
      ORDER BY d.due_at LIMIT 1)) <= v_now THEN
          
    WITH due AS MATERIALIZED (
      SELECT ctid, message_id, key FROM "pgtopic_frozen".delivery_1 WHERE group_id = v_group AND state = 'delayed' AND due_at <= v_now
      ORDER BY due_at, message_id LIMIT 2000),
    free AS MATERIALIZED (
      SELECT min(message_id) AS message_id,
        (SELECT k.message_id FROM "pgtopic_frozen".delivery_1 k WHERE k.group_id + 0 = v_group AND k.key = due.key AND k.state IN ('ready', 'waiting') ORDER BY k.message_id LIMIT 1) AS ready_id
      FROM due WHERE key IS NOT NULL AND key NOT IN (SELECT unnest(keys) FROM "pgtopic_frozen".key_lease_1 WHERE group_id = v_group)
      GROUP BY key),
    first AS (SELECT * FROM free WHERE ready_id IS NULL OR message_id < ready_id),
    overtaken AS (
      UPDATE "pgtopic_frozen".delivery_1 SET state = 'waiting' WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_1 WHERE group_id = v_group AND message_id = chosen.id)
    FROM (SELECT ready_id FROM first) chosen (id) WHERE chosen.id IS NOT NULL)))
    UPDATE "pgtopic_frozen".delivery_1
    SET state = CASE WHEN key IS NULL OR message_id IN (SELECT message_id FROM first) THEN 'ready' ELSE 'waiting' END
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM due));
          
    WITH ready AS MATERIALIZED (
      SELECT ctid, message_id, key, bytes, expiries FROM "pgtopic_frozen".delivery_1
      WHERE group_id = v_group AND state = 'ready' AND due_at <= v_now ORDER BY due_at, message_id LIMIT p_max),
    candidate AS (
      SELECT message_id, key, bytes, expiries FROM ready WHERE key IS NULL
      UNION ALL
      SELECT next.message_id, ready.key, next.bytes, next.expiries FROM ready, LATERAL (
        SELECT k.message_id, k.bytes, k.expiries, max(k.due_at) OVER (ORDER BY k.message_id ROWS UNBOUNDED PRECEDING) AS due_at
        FROM "pgtopic_frozen".delivery_1 k WHERE k.group_id + 0 = v_group AND k.key = ready.key AND k.state IN ('ready', 'waiting')
        ORDER BY k.message_id LIMIT p_max / (SELECT count(*) FROM ready)) next
      WHERE ready.key IS NOT NULL AND next.due_at <= v_now),
    ranked AS (
      SELECT *, row_number() OVER upto AS place, sum(bytes) OVER upto - bytes AS bytes_before,
        max(expiries) OVER upto >= 2 AS suspect
      FROM candidate WINDOW upto AS (ORDER BY message_id ROWS UNBOUNDED PRECEDING)),
    taken AS (
      SELECT * FROM ranked WHERE bytes_before < v_room_bytes AND (NOT suspect OR (place = 1 AND p_held = '{}'))),
    marked AS (
      UPDATE "pgtopic_frozen".delivery_1 SET state = CASE WHEN key IS NULL THEN 'leased' ELSE 'waiting' END
      WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM ready WHERE message_id IN (SELECT message_id FROM taken) OR key IN (SELECT key FROM taken))))
    SELECT coalesce(range_agg(int8range(message_id, message_id + 1)), '{}'),
      array_agg(DISTINCT key) FILTER (WHERE key IS NOT NULL),
      v_room - count(*), v_room_bytes - coalesce(sum(bytes), 0), coalesce(bool_or(suspect), false),
      count(*) = 0 AND EXISTS (SELECT FROM ranked WHERE suspect)
    INTO v_due, v_keys, v_room, v_room_bytes, v_solo, v_wants_solo FROM taken;

    -- A message may have been superseded or removed since its row was written.
    IF NOT isempty(v_due) THEN
      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; SELECT coalesce(range_agg(int8range(m.id, m.id + 1)), '{}') INTO v_ids
    FROM unnest(v_due) span CROSS JOIN LATERAL (
    SELECT * FROM "pgtopic_frozen".message_log_1
    WHERE id >= lower(span) AND id < upper(span) AND id >= lower(v_due) AND id < upper(v_due) ORDER BY id) m WHERE m.schema_version = ANY (v_versions)
    AND (NULL::text IS NULL OR coalesce('.' || m.routing_key, '') ~ NULL::text)
    AND true; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
      IF v_ids <> v_due THEN
        DELETE FROM "pgtopic_frozen".delivery_1 WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_1 WHERE group_id = v_group AND message_id = chosen.id)
    FROM (SELECT unnest(ARRAY(SELECT generate_series(lower(span), upper(span) - 1) FROM unnest(v_due - v_ids) span))) chosen (id) WHERE chosen.id IS NOT NULL));
        v_cursor.skipped := v_cursor.skipped + (SELECT coalesce(sum(upper(span) - lower(span)), 0) FROM unnest(v_due - v_ids) span);
        v_due := v_ids;
        -- A key with no message left in this lease must not wait for the lease to end.
        v_taken_keys := v_keys;
        SELECT array_agg(DISTINCT key) FILTER (WHERE key IS NOT NULL) INTO v_keys
        FROM "pgtopic_frozen".delivery_1 WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_1 WHERE group_id = v_group AND message_id = chosen.id)
    FROM (SELECT unnest(ARRAY(SELECT generate_series(lower(span), upper(span) - 1) FROM unnest(v_due) span))) chosen (id) WHERE chosen.id IS NOT NULL));
        UPDATE "pgtopic_frozen".delivery_1 SET state = 'ready' WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_1 WHERE group_id = v_group AND message_id = chosen.id)
    FROM (SELECT (SELECT k.message_id FROM "pgtopic_frozen".delivery_1 k WHERE k.group_id + 0 = v_group AND k.key = freed.key AND k.state IN ('ready', 'waiting') ORDER BY k.message_id LIMIT 1) FROM unnest(ARRAY(SELECT unnest(v_taken_keys) EXCEPT SELECT unnest(v_keys))) freed (key) OFFSET 0) chosen (id) WHERE chosen.id IS NOT NULL));
      END IF;
    END IF;
        END IF;
        IF v_solo OR v_wants_solo THEN
          v_more := true;
        ELSE
          
    v_regex := (SELECT '^(?:' || string_agg(b.regex, '|') || ')$' FROM "pgtopic_frozen".binding_1 b WHERE b.group_id = v_group);
    v_end := v_cursor.claimed + v_room;
    v_last := NULL;
    IF v_regex IS NULL THEN IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT count(*) FILTER (WHERE m.schema_version = ANY (v_versions)
    AND (NULL::text IS NULL OR coalesce('.' || m.routing_key, '') ~ NULL::text)
    AND true), max(m.id), sum(m.bytes),
      bool_or((p_ordered AND m.key IS NOT NULL) OR m.deliver_at > v_now) IS TRUE
    INTO v_rows, v_last, v_bytes, v_any_special FROM "pgtopic_frozen".message_log_1 m WHERE m.id > v_cursor.claimed AND m.id <= v_end; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF; END IF;
    IF v_last = v_cursor.claimed + v_rows AND v_bytes <= v_room_bytes THEN
      v_new := int8multirange(int8range(v_cursor.claimed, v_last, '(]'));
      v_special := v_any_special;
      v_room_bytes := v_room_bytes - v_bytes;
      v_cursor.claimed := v_last;
      v_safe := v_last;
    ELSE
      
    v_width := greatest(v_room + 1, 64);
    LOOP
      v_end := v_cursor.claimed + v_width;
      v_safe := least(v_end, greatest(v_cursor.claimed, v_cursor.final_id));
      IF v_safe < v_end THEN
        IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; SELECT count(*), max(id) INTO v_rows, v_last FROM "pgtopic_frozen".message_log_1 m WHERE m.id > v_safe AND m.id <= v_end; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
        IF v_last > v_safe + v_rows THEN IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT count(*) INTO v_rows FROM (SELECT id, row_number() OVER (ORDER BY id) AS place FROM "pgtopic_frozen".message_log_1 m WHERE m.id > v_safe AND m.id <= v_end) m
    WHERE id = v_safe + place; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF; END IF;
        v_safe := v_safe + v_rows;
      END IF;
      EXIT WHEN v_safe = v_cursor.claimed OR v_room = 0 OR v_room_bytes <= 0;

      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT coalesce(array_agg(id), '{}'), coalesce(sum(bytes), 0), bool_or(special) INTO v_found, v_bytes, v_any_special
    FROM (
      SELECT m.id, m.bytes, (p_ordered AND m.key IS NOT NULL) OR m.deliver_at > v_now AS special
      FROM "pgtopic_frozen".message_log_1 m WHERE m.id > v_cursor.claimed AND m.id <= v_safe AND m.schema_version = ANY (v_versions)
    AND (v_regex IS NULL OR coalesce('.' || m.routing_key, '') ~ v_regex)
    AND true
      ORDER BY m.id LIMIT v_room) wanted; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
      v_ids := CASE WHEN v_found[cardinality(v_found)] - v_found[1] = cardinality(v_found) - 1
    THEN int8multirange(int8range(v_found[1], v_found[cardinality(v_found)] + 1))
    ELSE (SELECT coalesce(range_agg(int8range(one, one + 1)), '{}') FROM unnest(v_found) one) END;
      IF v_bytes > v_room_bytes THEN
        IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT array_agg(id ORDER BY id) INTO v_found
    FROM (SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS before FROM unnest(v_ids) span CROSS JOIN LATERAL (
    SELECT * FROM "pgtopic_frozen".message_log_1
    WHERE id >= lower(span) AND id < upper(span) AND id >= lower(v_ids) AND id < upper(v_ids) ORDER BY id) m) m
    WHERE before < v_room_bytes; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
        v_ids := CASE WHEN v_found[cardinality(v_found)] - v_found[1] = cardinality(v_found) - 1
    THEN int8multirange(int8range(v_found[1], v_found[cardinality(v_found)] + 1))
    ELSE (SELECT coalesce(range_agg(int8range(one, one + 1)), '{}') FROM unnest(v_found) one) END;
      END IF;
      v_new := v_new + v_ids;
      v_special := v_special OR v_any_special IS TRUE;
      v_room := v_room - cardinality(v_found);
      v_room_bytes := v_room_bytes - v_bytes;
      v_full := v_room = 0 OR v_room_bytes <= 0;
      v_last := CASE WHEN v_full THEN v_found[cardinality(v_found)] ELSE v_safe END;

      -- Only below final_id can some of the ids passed be missing.
      v_rows := v_last - v_cursor.claimed;
      IF v_rows > cardinality(v_found) AND v_cursor.claimed < v_cursor.final_id THEN IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; SELECT count(*) INTO v_rows FROM "pgtopic_frozen".message_log_1 m WHERE m.id > v_cursor.claimed AND m.id <= v_last; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF; END IF;
      v_cursor.skipped := v_cursor.skipped + v_rows - cardinality(v_found);
      v_cursor.claimed := v_last;
      EXIT WHEN v_full OR v_safe < v_end;

      -- Retention leaves holes of any size.
      IF v_rows = 0 THEN
        IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT coalesce(min(id) - 1, v_cursor.final_id) INTO v_last FROM "pgtopic_frozen".message_log_1 m WHERE m.id > v_cursor.claimed AND m.id <= v_cursor.final_id; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
        v_cursor.claimed := greatest(v_cursor.claimed, v_last);
      END IF;
      v_width := v_width * 4;
      EXIT WHEN v_width > 256;
    END LOOP;
    END IF;
          
    IF v_cursor.gap_id <= v_cursor.claimed THEN
      SELECT NULL, NULL, NULL INTO v_cursor.gap_id, v_cursor.gap_since, v_cursor.gap_holders;
    END IF;
    IF v_safe = v_end OR v_safe > v_cursor.claimed THEN
      v_more := true;
    ELSE
      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; SELECT min(id), max(id) INTO v_first, v_last FROM "pgtopic_frozen".message_log_1 WHERE id > v_cursor.claimed; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
      IF v_first = v_cursor.claimed + 1 THEN
        v_more := true;
      ELSIF v_first IS NOT NULL THEN
        IF v_cursor.gap_id IS NULL THEN
          v_cursor.gap_id := v_last;
          v_cursor.gap_since := v_now;
          v_cursor.gap_holders := ARRAY(SELECT held.virtualtransaction FROM pg_catalog.pg_locks held WHERE held.locktype = 'relation' AND held.mode = 'RowExclusiveLock' AND held.granted
    AND held.relation = '"pgtopic_frozen".message_log_1'::regclass
    AND held.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()));
        END IF;
        v_at_gap := EXISTS (SELECT FROM pg_catalog.pg_locks held WHERE held.locktype = 'relation' AND held.mode = 'RowExclusiveLock' AND held.granted
    AND held.relation = '"pgtopic_frozen".message_log_1'::regclass
    AND held.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()) AND (held.pid IS NULL OR held.virtualtransaction = ANY (v_cursor.gap_holders)));
        IF NOT v_at_gap THEN
          v_cursor.final_id := v_cursor.gap_id;
          SELECT NULL, NULL, NULL INTO v_cursor.gap_id, v_cursor.gap_since, v_cursor.gap_holders;
          v_more := true;
        END IF;
      END IF;
    END IF;
          
    IF v_special THEN
      v_has_rows := (SELECT d.message_id FROM "pgtopic_frozen".delivery_1 d
    WHERE d.group_id = v_group AND d.message_id > v_cursor.committed AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1) IS NOT NULL;
      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    WITH message AS MATERIALIZED (
      SELECT id, schema_version, bytes, deliver_at, CASE WHEN p_ordered THEN key END AS key FROM unnest(v_new) span CROSS JOIN LATERAL (
    SELECT * FROM "pgtopic_frozen".message_log_1
    WHERE id >= lower(span) AND id < upper(span) AND id >= lower(v_new) AND id < upper(v_new) ORDER BY id) m),
    busy AS (
      SELECT unnest(keys) AS key FROM "pgtopic_frozen".key_lease_1 WHERE group_id = v_group
      UNION ALL
      SELECT key FROM (SELECT DISTINCT key FROM message WHERE v_has_rows OFFSET 0) fresh
      WHERE (SELECT true FROM "pgtopic_frozen".delivery_1 k WHERE k.group_id + 0 = v_group AND k.key = fresh.key AND k.state IN ('ready', 'waiting') AND NOT k.message_id <@ v_due LIMIT 1)),
    judged AS (
      SELECT *, CASE WHEN deliver_at > v_now THEN 'delayed' WHEN key IN (SELECT key FROM busy) THEN 'waiting' END AS state
      FROM message),
    parked AS (
      INSERT INTO "pgtopic_frozen".delivery_1 (group_id, message_id, schema_version, bytes, key, state, due_at)
      SELECT v_group, id, schema_version, bytes, key, state, greatest(deliver_at, v_now) FROM judged WHERE state IS NOT NULL
      RETURNING message_id, state)
    SELECT v_new - coalesce(range_agg(int8range(message_id, message_id + 1)), '{}'),
      nullif(ARRAY(SELECT key FROM judged WHERE state IS NULL AND key IS NOT NULL UNION SELECT unnest(v_keys)), '{}'),
      count(*) FILTER (WHERE state = 'waiting')
    INTO v_new, v_keys, v_parked FROM parked; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
    END IF;
        END IF;
        
    v_ids := v_due + v_new;
    IF NOT isempty(v_ids) THEN
      v_token := gen_random_uuid();
      v_last_due := upper(v_due) - 1;
      INSERT INTO "pgtopic_frozen".lease_1
        (token, group_id, expires_at, duration_ms, max_attempts, backoff_ms, max_backoff_ms, ordered, solo, ids)
      VALUES (v_token, v_group, v_now + ((p_lease_ms) * interval '1 millisecond'), p_lease_ms, p_max_attempts, p_backoff_ms,
        p_max_backoff_ms, p_ordered, v_solo, v_ids)
      RETURNING (SELECT coalesce(sum(upper(span) - lower(span)), 0) FROM unnest(ids) span), ctid INTO v_count, v_row;
      IF v_keys IS NOT NULL THEN INSERT INTO "pgtopic_frozen".key_lease_1 VALUES (v_group, v_token, v_keys); END IF;
      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    RETURN QUERY SELECT part.tuples
    FROM unnest(v_ids) span, generate_series(lower(span), upper(span) - 1, 64) start, LATERAL (
      SELECT string_agg(concat('[', m.id, ',', m.schema_version, ',', (date_part('epoch', m.created_at) * 1000)::bigint, ',', m.payload,
    CASE WHEN m.compaction_rank <> 0 OR m.routing_key IS NOT NULL OR m.headers IS NOT NULL OR m.attempt <> 1
      THEN concat(',', coalesce(to_json(m.key), 'null'), ',', m.attempt, ',', m.compaction_rank, ',',
        coalesce(to_json(m.routing_key), 'null'), ',', coalesce(m.headers, 'null'), ']')
      WHEN m.key IS NOT NULL THEN concat(',', to_json(m.key), ']') ELSE ']' END), ',') AS tuples FROM (
        SELECT *, CASE WHEN id <= v_last_due
          THEN (SELECT d.attempts + 1 FROM "pgtopic_frozen".delivery_1 d WHERE d.group_id = v_group AND d.message_id = id)
          ELSE 1 END AS attempt
        FROM "pgtopic_frozen".message_log_1 WHERE id >= start AND id < least(start + 64, upper(span))
          AND id >= lower(v_ids) AND id < upper(v_ids) ORDER BY id) m) part
    WHERE part.tuples IS NOT NULL; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
      -- The reply is sent before the commit frees the cursor, so a reader that froze would hold up the whole group.
      IF 8388608 - v_room_bytes + v_count * 64 > 16384 THEN
        PERFORM CASE WHEN current_setting('tcp_user_timeout') = '0' AND inet_client_addr() IS NOT NULL AND version() LIKE '%linux%'
    THEN set_config('tcp_user_timeout', least(greatest(p_lease_ms, 2000), 2147483647)::text, true) END;
      END IF;
    END IF;
        v_next_due := least(least((SELECT d.due_at FROM "pgtopic_frozen".delivery_1 d WHERE d.group_id = v_group AND d.state = 'ready'
      ORDER BY d.due_at LIMIT 1), (SELECT d.due_at FROM "pgtopic_frozen".delivery_1 d WHERE d.group_id = v_group AND d.state = 'delayed'
      ORDER BY d.due_at LIMIT 1)), (
          SELECT min(expires_at) FROM "pgtopic_frozen".lease_1 WHERE group_id = v_group AND expires_at > v_now
            AND token <> ALL (p_held) AND token IS DISTINCT FROM v_token));
      END IF;

      IF v_cursor IS DISTINCT FROM v_before OR v_next_due IS NOT NULL OR v_count > 0 THEN
        UPDATE "pgtopic_frozen".cursor_1 SET claimed = v_cursor.claimed, skipped = v_cursor.skipped, final_id = v_cursor.final_id,
          gap_id = v_cursor.gap_id, gap_since = v_cursor.gap_since, gap_holders = v_cursor.gap_holders,
          committed = least(v_cursor.claimed, (SELECT d.message_id FROM "pgtopic_frozen".delivery_1 d
    WHERE d.group_id = v_group AND d.message_id > committed AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1) - 1,
    (SELECT min(lower(l.ids)) - 1 FROM "pgtopic_frozen".lease_1 l WHERE l.group_id = v_group))
        WHERE group_id = v_group;
      END IF;

      RETURN NEXT json_build_object('status', 'claimed', 'now', v_now, 'groupId', v_group, 'token', v_token, 'row', v_row,
        'count', v_count,
        'keyed', v_keys IS NOT NULL, 'solo', v_solo, 'wantsSolo', v_wants_solo, 'parked', v_parked,
        'more', v_more OR coalesce(v_next_due <= v_now, false), 'atGap', v_at_gap, 'nextDueAt', v_next_due,
        'overdue', v_overdue, 'failures', v_failures);
    END $_$;

CREATE FUNCTION pgtopic_frozen.claim_r1_2(p_group text, p_declaration text, p_max integer, p_lease_ms bigint, p_ordered boolean, p_max_attempts bigint, p_backoff_ms bigint, p_max_backoff_ms bigint, p_held uuid[], p_instance uuid, p_instance_ms bigint, p_identity text) RETURNS SETOF text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $_$
    DECLARE
      v_now timestamptz;
      v_before "pgtopic_frozen".cursor_2;
      v_cursor "pgtopic_frozen".cursor_2;
      v_group bigint;
      v_token uuid;
      v_row tid;
      v_failures jsonb := '[]';
      v_room integer := p_max;
      v_room_bytes bigint := 8388608;
      -- What goes into the lease.
      v_due int8multirange := '{}';
      v_new int8multirange := '{}';
      v_ids int8multirange;
      v_last_due bigint;
      v_keys text[];
      v_taken_keys text[];
      v_count integer := 0;
      v_solo boolean := false;
      -- The scan of the log.
      v_many_partitions boolean := EXISTS (SELECT FROM pg_inherits WHERE inhparent = '"pgtopic_frozen".message_log_2'::regclass
    OFFSET 16);
      v_versions bigint[];
      v_regex text;
      v_width bigint;
      v_end bigint;
      v_safe bigint;
      v_found bigint[];
      v_has_rows boolean;
      v_bytes bigint;
      v_full boolean;
      v_special boolean := false;
      v_any_special boolean;
      v_rows bigint;
      v_first bigint;
      v_last bigint;
      -- What the caller should do next.
      v_more boolean := false;
      v_at_gap boolean := false;
      v_wants_solo boolean := false;
      v_overdue boolean := false;
      v_parked integer := 0;
      v_next_due timestamptz;
    BEGIN
      -- The cursor's lock puts the group's claims, settles, seeks and redrives in one order. All else is read in
      -- later statements, which see what the previous holder of the lock did.
      SELECT * INTO v_cursor FROM "pgtopic_frozen".cursor_2
      WHERE group_id = (SELECT id FROM "pgtopic_frozen".consumer_group WHERE topic_id = 2 AND name = p_group) FOR UPDATE;
      IF v_cursor.declaration IS DISTINCT FROM p_declaration THEN
        RETURN NEXT json_build_object('status', CASE WHEN FOUND THEN 'differs' ELSE 'absent' END);
        RETURN;
      END IF;
      v_before := v_cursor;
      v_group := v_cursor.group_id;
      v_versions := v_cursor.versions;
      v_now := "pgtopic_frozen".now();
      
    IF p_instance IS NOT NULL AND NOT EXISTS (
      SELECT FROM "pgtopic_frozen".worker_instance
      WHERE id = p_instance AND waiting_for IS NULL AND heartbeat_at > v_now - ((p_instance_ms / 3) * interval '1 millisecond')
    ) THEN
      INSERT INTO "pgtopic_frozen".worker_instance (id, worker_id, identity, started_at, heartbeat_at, expires_at)
      SELECT p_instance, id, p_identity, v_now, v_now, v_now + ((p_instance_ms) * interval '1 millisecond')
      FROM "pgtopic_frozen".worker WHERE group_id = v_group AND kind = 'consume'
      ON CONFLICT (id) DO UPDATE SET waiting_for = NULL, heartbeat_at = v_now, expires_at = excluded.expires_at;
    END IF;

      IF NOT v_cursor.paused THEN
        
    IF EXISTS (SELECT FROM "pgtopic_frozen".lease_2 WHERE group_id = v_group AND expires_at <= v_now AND token <> ALL (p_held)) THEN
      v_rows := 0;
      FOR v_token IN SELECT token FROM "pgtopic_frozen".lease_2 WHERE group_id = v_group AND expires_at <= v_now AND token <> ALL (p_held) ORDER BY expires_at LIMIT 8 FOR UPDATE SKIP LOCKED LOOP
        v_failures := v_failures
          || coalesce("pgtopic_frozen".settle_r1_2(p_group, v_token, '{}', '{}', '{}', 'expired', false)::jsonb -> 'failures', '[]');
        v_rows := v_rows + 1;
        v_now := "pgtopic_frozen".now();
      END LOOP;
      v_token := NULL;
      v_more := v_rows = 8;
      v_overdue := v_rows = 0;
    END IF;
        IF least((SELECT d.due_at FROM "pgtopic_frozen".delivery_2 d WHERE d.group_id = v_group AND d.state = 'ready'
      ORDER BY d.due_at LIMIT 1), (SELECT d.due_at FROM "pgtopic_frozen".delivery_2 d WHERE d.group_id = v_group AND d.state = 'delayed'
      ORDER BY d.due_at LIMIT 1)) <= v_now THEN
          
    WITH due AS MATERIALIZED (
      SELECT ctid, message_id, key FROM "pgtopic_frozen".delivery_2 WHERE group_id = v_group AND state = 'delayed' AND due_at <= v_now
      ORDER BY due_at, message_id LIMIT 2000),
    free AS MATERIALIZED (
      SELECT min(message_id) AS message_id,
        (SELECT k.message_id FROM "pgtopic_frozen".delivery_2 k WHERE k.group_id + 0 = v_group AND k.key = due.key AND k.state IN ('ready', 'waiting') ORDER BY k.message_id LIMIT 1) AS ready_id
      FROM due WHERE key IS NOT NULL AND key NOT IN (SELECT unnest(keys) FROM "pgtopic_frozen".key_lease_2 WHERE group_id = v_group)
      GROUP BY key),
    first AS (SELECT * FROM free WHERE ready_id IS NULL OR message_id < ready_id),
    overtaken AS (
      UPDATE "pgtopic_frozen".delivery_2 SET state = 'waiting' WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_2 WHERE group_id = v_group AND message_id = chosen.id)
    FROM (SELECT ready_id FROM first) chosen (id) WHERE chosen.id IS NOT NULL)))
    UPDATE "pgtopic_frozen".delivery_2
    SET state = CASE WHEN key IS NULL OR message_id IN (SELECT message_id FROM first) THEN 'ready' ELSE 'waiting' END
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM due));
          
    WITH ready AS MATERIALIZED (
      SELECT ctid, message_id, key, bytes, expiries FROM "pgtopic_frozen".delivery_2
      WHERE group_id = v_group AND state = 'ready' AND due_at <= v_now ORDER BY due_at, message_id LIMIT p_max),
    candidate AS (
      SELECT message_id, key, bytes, expiries FROM ready WHERE key IS NULL
      UNION ALL
      SELECT next.message_id, ready.key, next.bytes, next.expiries FROM ready, LATERAL (
        SELECT k.message_id, k.bytes, k.expiries, max(k.due_at) OVER (ORDER BY k.message_id ROWS UNBOUNDED PRECEDING) AS due_at
        FROM "pgtopic_frozen".delivery_2 k WHERE k.group_id + 0 = v_group AND k.key = ready.key AND k.state IN ('ready', 'waiting')
        ORDER BY k.message_id LIMIT p_max / (SELECT count(*) FROM ready)) next
      WHERE ready.key IS NOT NULL AND next.due_at <= v_now),
    ranked AS (
      SELECT *, row_number() OVER upto AS place, sum(bytes) OVER upto - bytes AS bytes_before,
        max(expiries) OVER upto >= 2 AS suspect
      FROM candidate WINDOW upto AS (ORDER BY message_id ROWS UNBOUNDED PRECEDING)),
    taken AS (
      SELECT * FROM ranked WHERE bytes_before < v_room_bytes AND (NOT suspect OR (place = 1 AND p_held = '{}'))),
    marked AS (
      UPDATE "pgtopic_frozen".delivery_2 SET state = CASE WHEN key IS NULL THEN 'leased' ELSE 'waiting' END
      WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM ready WHERE message_id IN (SELECT message_id FROM taken) OR key IN (SELECT key FROM taken))))
    SELECT coalesce(range_agg(int8range(message_id, message_id + 1)), '{}'),
      array_agg(DISTINCT key) FILTER (WHERE key IS NOT NULL),
      v_room - count(*), v_room_bytes - coalesce(sum(bytes), 0), coalesce(bool_or(suspect), false),
      count(*) = 0 AND EXISTS (SELECT FROM ranked WHERE suspect)
    INTO v_due, v_keys, v_room, v_room_bytes, v_solo, v_wants_solo FROM taken;

    -- A message may have been superseded or removed since its row was written.
    IF NOT isempty(v_due) THEN
      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; SELECT coalesce(range_agg(int8range(m.id, m.id + 1)), '{}') INTO v_ids
    FROM unnest(v_due) span CROSS JOIN LATERAL (
    SELECT * FROM "pgtopic_frozen".message_log_2
    WHERE id >= lower(span) AND id < upper(span) AND id >= lower(v_due) AND id < upper(v_due) ORDER BY id) m WHERE m.schema_version = ANY (v_versions)
    AND (NULL::text IS NULL OR coalesce('.' || m.routing_key, '') ~ NULL::text)
    AND m.id = (SELECT h.head_id FROM "pgtopic_frozen".compaction_head_2 h WHERE h.key = m.key); IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
      IF v_ids <> v_due THEN
        DELETE FROM "pgtopic_frozen".delivery_2 WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_2 WHERE group_id = v_group AND message_id = chosen.id)
    FROM (SELECT unnest(ARRAY(SELECT generate_series(lower(span), upper(span) - 1) FROM unnest(v_due - v_ids) span))) chosen (id) WHERE chosen.id IS NOT NULL));
        v_cursor.skipped := v_cursor.skipped + (SELECT coalesce(sum(upper(span) - lower(span)), 0) FROM unnest(v_due - v_ids) span);
        v_due := v_ids;
        -- A key with no message left in this lease must not wait for the lease to end.
        v_taken_keys := v_keys;
        SELECT array_agg(DISTINCT key) FILTER (WHERE key IS NOT NULL) INTO v_keys
        FROM "pgtopic_frozen".delivery_2 WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_2 WHERE group_id = v_group AND message_id = chosen.id)
    FROM (SELECT unnest(ARRAY(SELECT generate_series(lower(span), upper(span) - 1) FROM unnest(v_due) span))) chosen (id) WHERE chosen.id IS NOT NULL));
        UPDATE "pgtopic_frozen".delivery_2 SET state = 'ready' WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_2 WHERE group_id = v_group AND message_id = chosen.id)
    FROM (SELECT (SELECT k.message_id FROM "pgtopic_frozen".delivery_2 k WHERE k.group_id + 0 = v_group AND k.key = freed.key AND k.state IN ('ready', 'waiting') ORDER BY k.message_id LIMIT 1) FROM unnest(ARRAY(SELECT unnest(v_taken_keys) EXCEPT SELECT unnest(v_keys))) freed (key) OFFSET 0) chosen (id) WHERE chosen.id IS NOT NULL));
      END IF;
    END IF;
        END IF;
        IF v_solo OR v_wants_solo THEN
          v_more := true;
        ELSE
          
    v_regex := (SELECT '^(?:' || string_agg(b.regex, '|') || ')$' FROM "pgtopic_frozen".binding_2 b WHERE b.group_id = v_group);
    v_end := v_cursor.claimed + v_room;
    v_last := NULL;
    IF v_regex IS NULL THEN IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT count(*) FILTER (WHERE m.schema_version = ANY (v_versions)
    AND (NULL::text IS NULL OR coalesce('.' || m.routing_key, '') ~ NULL::text)
    AND m.id = (SELECT h.head_id FROM "pgtopic_frozen".compaction_head_2 h WHERE h.key = m.key)), max(m.id), sum(m.bytes),
      bool_or((p_ordered AND m.key IS NOT NULL) OR m.deliver_at > v_now) IS TRUE
    INTO v_rows, v_last, v_bytes, v_any_special FROM "pgtopic_frozen".message_log_2 m WHERE m.id > v_cursor.claimed AND m.id <= v_end; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF; END IF;
    IF v_last = v_cursor.claimed + v_rows AND v_bytes <= v_room_bytes THEN
      v_new := int8multirange(int8range(v_cursor.claimed, v_last, '(]'));
      v_special := v_any_special;
      v_room_bytes := v_room_bytes - v_bytes;
      v_cursor.claimed := v_last;
      v_safe := v_last;
    ELSE
      
    v_width := greatest(v_room + 1, 64);
    LOOP
      v_end := v_cursor.claimed + v_width;
      v_safe := least(v_end, greatest(v_cursor.claimed, v_cursor.final_id));
      IF v_safe < v_end THEN
        IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; SELECT count(*), max(id) INTO v_rows, v_last FROM "pgtopic_frozen".message_log_2 m WHERE m.id > v_safe AND m.id <= v_end; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
        IF v_last > v_safe + v_rows THEN IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT count(*) INTO v_rows FROM (SELECT id, row_number() OVER (ORDER BY id) AS place FROM "pgtopic_frozen".message_log_2 m WHERE m.id > v_safe AND m.id <= v_end) m
    WHERE id = v_safe + place; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF; END IF;
        v_safe := v_safe + v_rows;
      END IF;
      EXIT WHEN v_safe = v_cursor.claimed OR v_room = 0 OR v_room_bytes <= 0;

      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT coalesce(array_agg(id), '{}'), coalesce(sum(bytes), 0), bool_or(special) INTO v_found, v_bytes, v_any_special
    FROM (
      SELECT m.id, m.bytes, (p_ordered AND m.key IS NOT NULL) OR m.deliver_at > v_now AS special
      FROM "pgtopic_frozen".message_log_2 m WHERE m.id > v_cursor.claimed AND m.id <= v_safe AND m.schema_version = ANY (v_versions)
    AND (v_regex IS NULL OR coalesce('.' || m.routing_key, '') ~ v_regex)
    AND m.id = (SELECT h.head_id FROM "pgtopic_frozen".compaction_head_2 h WHERE h.key = m.key)
      ORDER BY m.id LIMIT v_room) wanted; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
      v_ids := CASE WHEN v_found[cardinality(v_found)] - v_found[1] = cardinality(v_found) - 1
    THEN int8multirange(int8range(v_found[1], v_found[cardinality(v_found)] + 1))
    ELSE (SELECT coalesce(range_agg(int8range(one, one + 1)), '{}') FROM unnest(v_found) one) END;
      IF v_bytes > v_room_bytes THEN
        IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT array_agg(id ORDER BY id) INTO v_found
    FROM (SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS before FROM unnest(v_ids) span CROSS JOIN LATERAL (
    SELECT * FROM "pgtopic_frozen".message_log_2
    WHERE id >= lower(span) AND id < upper(span) AND id >= lower(v_ids) AND id < upper(v_ids) ORDER BY id) m) m
    WHERE before < v_room_bytes; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
        v_ids := CASE WHEN v_found[cardinality(v_found)] - v_found[1] = cardinality(v_found) - 1
    THEN int8multirange(int8range(v_found[1], v_found[cardinality(v_found)] + 1))
    ELSE (SELECT coalesce(range_agg(int8range(one, one + 1)), '{}') FROM unnest(v_found) one) END;
      END IF;
      v_new := v_new + v_ids;
      v_special := v_special OR v_any_special IS TRUE;
      v_room := v_room - cardinality(v_found);
      v_room_bytes := v_room_bytes - v_bytes;
      v_full := v_room = 0 OR v_room_bytes <= 0;
      v_last := CASE WHEN v_full THEN v_found[cardinality(v_found)] ELSE v_safe END;

      -- Only below final_id can some of the ids passed be missing.
      v_rows := v_last - v_cursor.claimed;
      IF v_rows > cardinality(v_found) AND v_cursor.claimed < v_cursor.final_id THEN IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; SELECT count(*) INTO v_rows FROM "pgtopic_frozen".message_log_2 m WHERE m.id > v_cursor.claimed AND m.id <= v_last; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF; END IF;
      v_cursor.skipped := v_cursor.skipped + v_rows - cardinality(v_found);
      v_cursor.claimed := v_last;
      EXIT WHEN v_full OR v_safe < v_end;

      -- Retention leaves holes of any size.
      IF v_rows = 0 THEN
        IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT coalesce(min(id) - 1, v_cursor.final_id) INTO v_last FROM "pgtopic_frozen".message_log_2 m WHERE m.id > v_cursor.claimed AND m.id <= v_cursor.final_id; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
        v_cursor.claimed := greatest(v_cursor.claimed, v_last);
      END IF;
      v_width := v_width * 4;
      EXIT WHEN v_width > 50000;
    END LOOP;
    END IF;
          
    IF v_cursor.gap_id <= v_cursor.claimed THEN
      SELECT NULL, NULL, NULL INTO v_cursor.gap_id, v_cursor.gap_since, v_cursor.gap_holders;
    END IF;
    IF v_safe = v_end OR v_safe > v_cursor.claimed THEN
      v_more := true;
    ELSE
      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; SELECT min(id), max(id) INTO v_first, v_last FROM "pgtopic_frozen".message_log_2 WHERE id > v_cursor.claimed; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
      IF v_first = v_cursor.claimed + 1 THEN
        v_more := true;
      ELSIF v_first IS NOT NULL THEN
        IF v_cursor.gap_id IS NULL THEN
          v_cursor.gap_id := v_last;
          v_cursor.gap_since := v_now;
          v_cursor.gap_holders := ARRAY(SELECT held.virtualtransaction FROM pg_catalog.pg_locks held WHERE held.locktype = 'relation' AND held.mode = 'RowExclusiveLock' AND held.granted
    AND held.relation = '"pgtopic_frozen".message_log_2'::regclass
    AND held.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()));
        END IF;
        v_at_gap := EXISTS (SELECT FROM pg_catalog.pg_locks held WHERE held.locktype = 'relation' AND held.mode = 'RowExclusiveLock' AND held.granted
    AND held.relation = '"pgtopic_frozen".message_log_2'::regclass
    AND held.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()) AND (held.pid IS NULL OR held.virtualtransaction = ANY (v_cursor.gap_holders)));
        IF NOT v_at_gap THEN
          v_cursor.final_id := v_cursor.gap_id;
          SELECT NULL, NULL, NULL INTO v_cursor.gap_id, v_cursor.gap_since, v_cursor.gap_holders;
          v_more := true;
        END IF;
      END IF;
    END IF;
          
    IF v_special THEN
      v_has_rows := (SELECT d.message_id FROM "pgtopic_frozen".delivery_2 d
    WHERE d.group_id = v_group AND d.message_id > v_cursor.committed AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1) IS NOT NULL;
      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    WITH message AS MATERIALIZED (
      SELECT id, schema_version, bytes, deliver_at, CASE WHEN p_ordered THEN key END AS key FROM unnest(v_new) span CROSS JOIN LATERAL (
    SELECT * FROM "pgtopic_frozen".message_log_2
    WHERE id >= lower(span) AND id < upper(span) AND id >= lower(v_new) AND id < upper(v_new) ORDER BY id) m),
    busy AS (
      SELECT unnest(keys) AS key FROM "pgtopic_frozen".key_lease_2 WHERE group_id = v_group
      UNION ALL
      SELECT key FROM (SELECT DISTINCT key FROM message WHERE v_has_rows OFFSET 0) fresh
      WHERE (SELECT true FROM "pgtopic_frozen".delivery_2 k WHERE k.group_id + 0 = v_group AND k.key = fresh.key AND k.state IN ('ready', 'waiting') AND NOT k.message_id <@ v_due LIMIT 1)),
    judged AS (
      SELECT *, CASE WHEN deliver_at > v_now THEN 'delayed' WHEN key IN (SELECT key FROM busy) THEN 'waiting' END AS state
      FROM message),
    parked AS (
      INSERT INTO "pgtopic_frozen".delivery_2 (group_id, message_id, schema_version, bytes, key, state, due_at)
      SELECT v_group, id, schema_version, bytes, key, state, greatest(deliver_at, v_now) FROM judged WHERE state IS NOT NULL
      RETURNING message_id, state)
    SELECT v_new - coalesce(range_agg(int8range(message_id, message_id + 1)), '{}'),
      nullif(ARRAY(SELECT key FROM judged WHERE state IS NULL AND key IS NOT NULL UNION SELECT unnest(v_keys)), '{}'),
      count(*) FILTER (WHERE state = 'waiting')
    INTO v_new, v_keys, v_parked FROM parked; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
    END IF;
        END IF;
        
    v_ids := v_due + v_new;
    IF NOT isempty(v_ids) THEN
      v_token := gen_random_uuid();
      v_last_due := upper(v_due) - 1;
      INSERT INTO "pgtopic_frozen".lease_2
        (token, group_id, expires_at, duration_ms, max_attempts, backoff_ms, max_backoff_ms, ordered, solo, ids)
      VALUES (v_token, v_group, v_now + ((p_lease_ms) * interval '1 millisecond'), p_lease_ms, p_max_attempts, p_backoff_ms,
        p_max_backoff_ms, p_ordered, v_solo, v_ids)
      RETURNING (SELECT coalesce(sum(upper(span) - lower(span)), 0) FROM unnest(ids) span), ctid INTO v_count, v_row;
      IF v_keys IS NOT NULL THEN INSERT INTO "pgtopic_frozen".key_lease_2 VALUES (v_group, v_token, v_keys); END IF;
      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    RETURN QUERY SELECT part.tuples
    FROM unnest(v_ids) span, generate_series(lower(span), upper(span) - 1, 64) start, LATERAL (
      SELECT string_agg(concat('[', m.id, ',', m.schema_version, ',', (date_part('epoch', m.created_at) * 1000)::bigint, ',', m.payload,
    CASE WHEN m.compaction_rank <> 0 OR m.routing_key IS NOT NULL OR m.headers IS NOT NULL OR m.attempt <> 1
      THEN concat(',', coalesce(to_json(m.key), 'null'), ',', m.attempt, ',', m.compaction_rank, ',',
        coalesce(to_json(m.routing_key), 'null'), ',', coalesce(m.headers, 'null'), ']')
      WHEN m.key IS NOT NULL THEN concat(',', to_json(m.key), ']') ELSE ']' END), ',') AS tuples FROM (
        SELECT *, CASE WHEN id <= v_last_due
          THEN (SELECT d.attempts + 1 FROM "pgtopic_frozen".delivery_2 d WHERE d.group_id = v_group AND d.message_id = id)
          ELSE 1 END AS attempt
        FROM "pgtopic_frozen".message_log_2 WHERE id >= start AND id < least(start + 64, upper(span))
          AND id >= lower(v_ids) AND id < upper(v_ids) ORDER BY id) m) part
    WHERE part.tuples IS NOT NULL; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
      -- The reply is sent before the commit frees the cursor, so a reader that froze would hold up the whole group.
      IF 8388608 - v_room_bytes + v_count * 64 > 16384 THEN
        PERFORM CASE WHEN current_setting('tcp_user_timeout') = '0' AND inet_client_addr() IS NOT NULL AND version() LIKE '%linux%'
    THEN set_config('tcp_user_timeout', least(greatest(p_lease_ms, 2000), 2147483647)::text, true) END;
      END IF;
    END IF;
        v_next_due := least(least((SELECT d.due_at FROM "pgtopic_frozen".delivery_2 d WHERE d.group_id = v_group AND d.state = 'ready'
      ORDER BY d.due_at LIMIT 1), (SELECT d.due_at FROM "pgtopic_frozen".delivery_2 d WHERE d.group_id = v_group AND d.state = 'delayed'
      ORDER BY d.due_at LIMIT 1)), (
          SELECT min(expires_at) FROM "pgtopic_frozen".lease_2 WHERE group_id = v_group AND expires_at > v_now
            AND token <> ALL (p_held) AND token IS DISTINCT FROM v_token));
      END IF;

      IF v_cursor IS DISTINCT FROM v_before OR v_next_due IS NOT NULL OR v_count > 0 THEN
        UPDATE "pgtopic_frozen".cursor_2 SET claimed = v_cursor.claimed, skipped = v_cursor.skipped, final_id = v_cursor.final_id,
          gap_id = v_cursor.gap_id, gap_since = v_cursor.gap_since, gap_holders = v_cursor.gap_holders,
          committed = least(v_cursor.claimed, (SELECT d.message_id FROM "pgtopic_frozen".delivery_2 d
    WHERE d.group_id = v_group AND d.message_id > committed AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1) - 1,
    (SELECT min(lower(l.ids)) - 1 FROM "pgtopic_frozen".lease_2 l WHERE l.group_id = v_group))
        WHERE group_id = v_group;
      END IF;

      RETURN NEXT json_build_object('status', 'claimed', 'now', v_now, 'groupId', v_group, 'token', v_token, 'row', v_row,
        'count', v_count,
        'keyed', v_keys IS NOT NULL, 'solo', v_solo, 'wantsSolo', v_wants_solo, 'parked', v_parked,
        'more', v_more OR coalesce(v_next_due <= v_now, false), 'atGap', v_at_gap, 'nextDueAt', v_next_due,
        'overdue', v_overdue, 'failures', v_failures);
    END $_$;

CREATE FUNCTION pgtopic_frozen.claim_r1_3(p_group text, p_declaration text, p_max integer, p_lease_ms bigint, p_ordered boolean, p_max_attempts bigint, p_backoff_ms bigint, p_max_backoff_ms bigint, p_held uuid[], p_instance uuid, p_instance_ms bigint, p_identity text) RETURNS SETOF text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $_$
    DECLARE
      v_now timestamptz;
      v_before "pgtopic_frozen".cursor_3;
      v_cursor "pgtopic_frozen".cursor_3;
      v_group bigint;
      v_token uuid;
      v_row tid;
      v_failures jsonb := '[]';
      v_room integer := p_max;
      v_room_bytes bigint := 8388608;
      -- What goes into the lease.
      v_due int8multirange := '{}';
      v_new int8multirange := '{}';
      v_ids int8multirange;
      v_last_due bigint;
      v_keys text[];
      v_taken_keys text[];
      v_count integer := 0;
      v_solo boolean := false;
      -- The scan of the log.
      v_many_partitions boolean := EXISTS (SELECT FROM pg_inherits WHERE inhparent = '"pgtopic_frozen".message_log_3'::regclass
    OFFSET 16);
      v_versions bigint[];
      v_regex text;
      v_width bigint;
      v_end bigint;
      v_safe bigint;
      v_found bigint[];
      v_has_rows boolean;
      v_bytes bigint;
      v_full boolean;
      v_special boolean := false;
      v_any_special boolean;
      v_rows bigint;
      v_first bigint;
      v_last bigint;
      -- What the caller should do next.
      v_more boolean := false;
      v_at_gap boolean := false;
      v_wants_solo boolean := false;
      v_overdue boolean := false;
      v_parked integer := 0;
      v_next_due timestamptz;
    BEGIN
      -- The cursor's lock puts the group's claims, settles, seeks and redrives in one order. All else is read in
      -- later statements, which see what the previous holder of the lock did.
      SELECT * INTO v_cursor FROM "pgtopic_frozen".cursor_3
      WHERE group_id = (SELECT id FROM "pgtopic_frozen".consumer_group WHERE topic_id = 3 AND name = p_group) FOR UPDATE;
      IF v_cursor.declaration IS DISTINCT FROM p_declaration THEN
        RETURN NEXT json_build_object('status', CASE WHEN FOUND THEN 'differs' ELSE 'absent' END);
        RETURN;
      END IF;
      v_before := v_cursor;
      v_group := v_cursor.group_id;
      v_versions := v_cursor.versions;
      v_now := "pgtopic_frozen".now();
      
    IF p_instance IS NOT NULL AND NOT EXISTS (
      SELECT FROM "pgtopic_frozen".worker_instance
      WHERE id = p_instance AND waiting_for IS NULL AND heartbeat_at > v_now - ((p_instance_ms / 3) * interval '1 millisecond')
    ) THEN
      INSERT INTO "pgtopic_frozen".worker_instance (id, worker_id, identity, started_at, heartbeat_at, expires_at)
      SELECT p_instance, id, p_identity, v_now, v_now, v_now + ((p_instance_ms) * interval '1 millisecond')
      FROM "pgtopic_frozen".worker WHERE group_id = v_group AND kind = 'consume'
      ON CONFLICT (id) DO UPDATE SET waiting_for = NULL, heartbeat_at = v_now, expires_at = excluded.expires_at;
    END IF;

      IF NOT v_cursor.paused THEN
        
    IF EXISTS (SELECT FROM "pgtopic_frozen".lease_3 WHERE group_id = v_group AND expires_at <= v_now AND token <> ALL (p_held)) THEN
      v_rows := 0;
      FOR v_token IN SELECT token FROM "pgtopic_frozen".lease_3 WHERE group_id = v_group AND expires_at <= v_now AND token <> ALL (p_held) ORDER BY expires_at LIMIT 8 FOR UPDATE SKIP LOCKED LOOP
        v_failures := v_failures
          || coalesce("pgtopic_frozen".settle_r1_3(p_group, v_token, '{}', '{}', '{}', 'expired', false)::jsonb -> 'failures', '[]');
        v_rows := v_rows + 1;
        v_now := "pgtopic_frozen".now();
      END LOOP;
      v_token := NULL;
      v_more := v_rows = 8;
      v_overdue := v_rows = 0;
    END IF;
        IF least((SELECT d.due_at FROM "pgtopic_frozen".delivery_3 d WHERE d.group_id = v_group AND d.state = 'ready'
      ORDER BY d.due_at LIMIT 1), (SELECT d.due_at FROM "pgtopic_frozen".delivery_3 d WHERE d.group_id = v_group AND d.state = 'delayed'
      ORDER BY d.due_at LIMIT 1)) <= v_now THEN
          
    WITH due AS MATERIALIZED (
      SELECT ctid, message_id, key FROM "pgtopic_frozen".delivery_3 WHERE group_id = v_group AND state = 'delayed' AND due_at <= v_now
      ORDER BY due_at, message_id LIMIT 2000),
    free AS MATERIALIZED (
      SELECT min(message_id) AS message_id,
        (SELECT k.message_id FROM "pgtopic_frozen".delivery_3 k WHERE k.group_id + 0 = v_group AND k.key = due.key AND k.state IN ('ready', 'waiting') ORDER BY k.message_id LIMIT 1) AS ready_id
      FROM due WHERE key IS NOT NULL AND key NOT IN (SELECT unnest(keys) FROM "pgtopic_frozen".key_lease_3 WHERE group_id = v_group)
      GROUP BY key),
    first AS (SELECT * FROM free WHERE ready_id IS NULL OR message_id < ready_id),
    overtaken AS (
      UPDATE "pgtopic_frozen".delivery_3 SET state = 'waiting' WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_3 WHERE group_id = v_group AND message_id = chosen.id)
    FROM (SELECT ready_id FROM first) chosen (id) WHERE chosen.id IS NOT NULL)))
    UPDATE "pgtopic_frozen".delivery_3
    SET state = CASE WHEN key IS NULL OR message_id IN (SELECT message_id FROM first) THEN 'ready' ELSE 'waiting' END
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM due));
          
    WITH ready AS MATERIALIZED (
      SELECT ctid, message_id, key, bytes, expiries FROM "pgtopic_frozen".delivery_3
      WHERE group_id = v_group AND state = 'ready' AND due_at <= v_now ORDER BY due_at, message_id LIMIT p_max),
    candidate AS (
      SELECT message_id, key, bytes, expiries FROM ready WHERE key IS NULL
      UNION ALL
      SELECT next.message_id, ready.key, next.bytes, next.expiries FROM ready, LATERAL (
        SELECT k.message_id, k.bytes, k.expiries, max(k.due_at) OVER (ORDER BY k.message_id ROWS UNBOUNDED PRECEDING) AS due_at
        FROM "pgtopic_frozen".delivery_3 k WHERE k.group_id + 0 = v_group AND k.key = ready.key AND k.state IN ('ready', 'waiting')
        ORDER BY k.message_id LIMIT p_max / (SELECT count(*) FROM ready)) next
      WHERE ready.key IS NOT NULL AND next.due_at <= v_now),
    ranked AS (
      SELECT *, row_number() OVER upto AS place, sum(bytes) OVER upto - bytes AS bytes_before,
        max(expiries) OVER upto >= 2 AS suspect
      FROM candidate WINDOW upto AS (ORDER BY message_id ROWS UNBOUNDED PRECEDING)),
    taken AS (
      SELECT * FROM ranked WHERE bytes_before < v_room_bytes AND (NOT suspect OR (place = 1 AND p_held = '{}'))),
    marked AS (
      UPDATE "pgtopic_frozen".delivery_3 SET state = CASE WHEN key IS NULL THEN 'leased' ELSE 'waiting' END
      WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM ready WHERE message_id IN (SELECT message_id FROM taken) OR key IN (SELECT key FROM taken))))
    SELECT coalesce(range_agg(int8range(message_id, message_id + 1)), '{}'),
      array_agg(DISTINCT key) FILTER (WHERE key IS NOT NULL),
      v_room - count(*), v_room_bytes - coalesce(sum(bytes), 0), coalesce(bool_or(suspect), false),
      count(*) = 0 AND EXISTS (SELECT FROM ranked WHERE suspect)
    INTO v_due, v_keys, v_room, v_room_bytes, v_solo, v_wants_solo FROM taken;

    -- A message may have been superseded or removed since its row was written.
    IF NOT isempty(v_due) THEN
      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; SELECT coalesce(range_agg(int8range(m.id, m.id + 1)), '{}') INTO v_ids
    FROM unnest(v_due) span CROSS JOIN LATERAL (
    SELECT * FROM "pgtopic_frozen".message_log_3
    WHERE id >= lower(span) AND id < upper(span) AND id >= lower(v_due) AND id < upper(v_due) ORDER BY id) m WHERE m.schema_version = ANY (v_versions)
    AND (NULL::text IS NULL OR coalesce('.' || m.routing_key, '') ~ NULL::text)
    AND true; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
      IF v_ids <> v_due THEN
        DELETE FROM "pgtopic_frozen".delivery_3 WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_3 WHERE group_id = v_group AND message_id = chosen.id)
    FROM (SELECT unnest(ARRAY(SELECT generate_series(lower(span), upper(span) - 1) FROM unnest(v_due - v_ids) span))) chosen (id) WHERE chosen.id IS NOT NULL));
        v_cursor.skipped := v_cursor.skipped + (SELECT coalesce(sum(upper(span) - lower(span)), 0) FROM unnest(v_due - v_ids) span);
        v_due := v_ids;
        -- A key with no message left in this lease must not wait for the lease to end.
        v_taken_keys := v_keys;
        SELECT array_agg(DISTINCT key) FILTER (WHERE key IS NOT NULL) INTO v_keys
        FROM "pgtopic_frozen".delivery_3 WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_3 WHERE group_id = v_group AND message_id = chosen.id)
    FROM (SELECT unnest(ARRAY(SELECT generate_series(lower(span), upper(span) - 1) FROM unnest(v_due) span))) chosen (id) WHERE chosen.id IS NOT NULL));
        UPDATE "pgtopic_frozen".delivery_3 SET state = 'ready' WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_3 WHERE group_id = v_group AND message_id = chosen.id)
    FROM (SELECT (SELECT k.message_id FROM "pgtopic_frozen".delivery_3 k WHERE k.group_id + 0 = v_group AND k.key = freed.key AND k.state IN ('ready', 'waiting') ORDER BY k.message_id LIMIT 1) FROM unnest(ARRAY(SELECT unnest(v_taken_keys) EXCEPT SELECT unnest(v_keys))) freed (key) OFFSET 0) chosen (id) WHERE chosen.id IS NOT NULL));
      END IF;
    END IF;
        END IF;
        IF v_solo OR v_wants_solo THEN
          v_more := true;
        ELSE
          
    v_regex := (SELECT '^(?:' || string_agg(b.regex, '|') || ')$' FROM "pgtopic_frozen".binding_3 b WHERE b.group_id = v_group);
    v_end := v_cursor.claimed + v_room;
    v_last := NULL;
    IF v_regex IS NULL THEN IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT count(*) FILTER (WHERE m.schema_version = ANY (v_versions)
    AND (NULL::text IS NULL OR coalesce('.' || m.routing_key, '') ~ NULL::text)
    AND true), max(m.id), sum(m.bytes),
      bool_or((p_ordered AND m.key IS NOT NULL) OR m.deliver_at > v_now) IS TRUE
    INTO v_rows, v_last, v_bytes, v_any_special FROM "pgtopic_frozen".message_log_3 m WHERE m.id > v_cursor.claimed AND m.id <= v_end; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF; END IF;
    IF v_last = v_cursor.claimed + v_rows AND v_bytes <= v_room_bytes THEN
      v_new := int8multirange(int8range(v_cursor.claimed, v_last, '(]'));
      v_special := v_any_special;
      v_room_bytes := v_room_bytes - v_bytes;
      v_cursor.claimed := v_last;
      v_safe := v_last;
    ELSE
      
    v_width := greatest(v_room + 1, 64);
    LOOP
      v_end := v_cursor.claimed + v_width;
      v_safe := least(v_end, greatest(v_cursor.claimed, v_cursor.final_id));
      IF v_safe < v_end THEN
        IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; SELECT count(*), max(id) INTO v_rows, v_last FROM "pgtopic_frozen".message_log_3 m WHERE m.id > v_safe AND m.id <= v_end; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
        IF v_last > v_safe + v_rows THEN IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT count(*) INTO v_rows FROM (SELECT id, row_number() OVER (ORDER BY id) AS place FROM "pgtopic_frozen".message_log_3 m WHERE m.id > v_safe AND m.id <= v_end) m
    WHERE id = v_safe + place; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF; END IF;
        v_safe := v_safe + v_rows;
      END IF;
      EXIT WHEN v_safe = v_cursor.claimed OR v_room = 0 OR v_room_bytes <= 0;

      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT coalesce(array_agg(id), '{}'), coalesce(sum(bytes), 0), bool_or(special) INTO v_found, v_bytes, v_any_special
    FROM (
      SELECT m.id, m.bytes, (p_ordered AND m.key IS NOT NULL) OR m.deliver_at > v_now AS special
      FROM "pgtopic_frozen".message_log_3 m WHERE m.id > v_cursor.claimed AND m.id <= v_safe AND m.schema_version = ANY (v_versions)
    AND (v_regex IS NULL OR coalesce('.' || m.routing_key, '') ~ v_regex)
    AND true
      ORDER BY m.id LIMIT v_room) wanted; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
      v_ids := CASE WHEN v_found[cardinality(v_found)] - v_found[1] = cardinality(v_found) - 1
    THEN int8multirange(int8range(v_found[1], v_found[cardinality(v_found)] + 1))
    ELSE (SELECT coalesce(range_agg(int8range(one, one + 1)), '{}') FROM unnest(v_found) one) END;
      IF v_bytes > v_room_bytes THEN
        IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT array_agg(id ORDER BY id) INTO v_found
    FROM (SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS before FROM unnest(v_ids) span CROSS JOIN LATERAL (
    SELECT * FROM "pgtopic_frozen".message_log_3
    WHERE id >= lower(span) AND id < upper(span) AND id >= lower(v_ids) AND id < upper(v_ids) ORDER BY id) m) m
    WHERE before < v_room_bytes; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
        v_ids := CASE WHEN v_found[cardinality(v_found)] - v_found[1] = cardinality(v_found) - 1
    THEN int8multirange(int8range(v_found[1], v_found[cardinality(v_found)] + 1))
    ELSE (SELECT coalesce(range_agg(int8range(one, one + 1)), '{}') FROM unnest(v_found) one) END;
      END IF;
      v_new := v_new + v_ids;
      v_special := v_special OR v_any_special IS TRUE;
      v_room := v_room - cardinality(v_found);
      v_room_bytes := v_room_bytes - v_bytes;
      v_full := v_room = 0 OR v_room_bytes <= 0;
      v_last := CASE WHEN v_full THEN v_found[cardinality(v_found)] ELSE v_safe END;

      -- Only below final_id can some of the ids passed be missing.
      v_rows := v_last - v_cursor.claimed;
      IF v_rows > cardinality(v_found) AND v_cursor.claimed < v_cursor.final_id THEN IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; SELECT count(*) INTO v_rows FROM "pgtopic_frozen".message_log_3 m WHERE m.id > v_cursor.claimed AND m.id <= v_last; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF; END IF;
      v_cursor.skipped := v_cursor.skipped + v_rows - cardinality(v_found);
      v_cursor.claimed := v_last;
      EXIT WHEN v_full OR v_safe < v_end;

      -- Retention leaves holes of any size.
      IF v_rows = 0 THEN
        IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    SELECT coalesce(min(id) - 1, v_cursor.final_id) INTO v_last FROM "pgtopic_frozen".message_log_3 m WHERE m.id > v_cursor.claimed AND m.id <= v_cursor.final_id; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
        v_cursor.claimed := greatest(v_cursor.claimed, v_last);
      END IF;
      v_width := v_width * 4;
      EXIT WHEN v_width > 50000;
    END LOOP;
    END IF;
          
    IF v_cursor.gap_id <= v_cursor.claimed THEN
      SELECT NULL, NULL, NULL INTO v_cursor.gap_id, v_cursor.gap_since, v_cursor.gap_holders;
    END IF;
    IF v_safe = v_end OR v_safe > v_cursor.claimed THEN
      v_more := true;
    ELSE
      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; SELECT min(id), max(id) INTO v_first, v_last FROM "pgtopic_frozen".message_log_3 WHERE id > v_cursor.claimed; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
      IF v_first = v_cursor.claimed + 1 THEN
        v_more := true;
      ELSIF v_first IS NOT NULL THEN
        IF v_cursor.gap_id IS NULL THEN
          v_cursor.gap_id := v_last;
          v_cursor.gap_since := v_now;
          v_cursor.gap_holders := ARRAY(SELECT held.virtualtransaction FROM pg_catalog.pg_locks held WHERE held.locktype = 'relation' AND held.mode = 'RowExclusiveLock' AND held.granted
    AND held.relation = '"pgtopic_frozen".message_log_3'::regclass
    AND held.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()));
        END IF;
        v_at_gap := EXISTS (SELECT FROM pg_catalog.pg_locks held WHERE held.locktype = 'relation' AND held.mode = 'RowExclusiveLock' AND held.granted
    AND held.relation = '"pgtopic_frozen".message_log_3'::regclass
    AND held.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()) AND (held.pid IS NULL OR held.virtualtransaction = ANY (v_cursor.gap_holders)));
        IF NOT v_at_gap THEN
          v_cursor.final_id := v_cursor.gap_id;
          SELECT NULL, NULL, NULL INTO v_cursor.gap_id, v_cursor.gap_since, v_cursor.gap_holders;
          v_more := true;
        END IF;
      END IF;
    END IF;
          
    IF v_special THEN
      v_has_rows := (SELECT d.message_id FROM "pgtopic_frozen".delivery_3 d
    WHERE d.group_id = v_group AND d.message_id > v_cursor.committed AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1) IS NOT NULL;
      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    WITH message AS MATERIALIZED (
      SELECT id, schema_version, bytes, deliver_at, CASE WHEN p_ordered THEN key END AS key FROM unnest(v_new) span CROSS JOIN LATERAL (
    SELECT * FROM "pgtopic_frozen".message_log_3
    WHERE id >= lower(span) AND id < upper(span) AND id >= lower(v_new) AND id < upper(v_new) ORDER BY id) m),
    busy AS (
      SELECT unnest(keys) AS key FROM "pgtopic_frozen".key_lease_3 WHERE group_id = v_group
      UNION ALL
      SELECT key FROM (SELECT DISTINCT key FROM message WHERE v_has_rows OFFSET 0) fresh
      WHERE (SELECT true FROM "pgtopic_frozen".delivery_3 k WHERE k.group_id + 0 = v_group AND k.key = fresh.key AND k.state IN ('ready', 'waiting') AND NOT k.message_id <@ v_due LIMIT 1)),
    judged AS (
      SELECT *, CASE WHEN deliver_at > v_now THEN 'delayed' WHEN key IN (SELECT key FROM busy) THEN 'waiting' END AS state
      FROM message),
    parked AS (
      INSERT INTO "pgtopic_frozen".delivery_3 (group_id, message_id, schema_version, bytes, key, state, due_at)
      SELECT v_group, id, schema_version, bytes, key, state, greatest(deliver_at, v_now) FROM judged WHERE state IS NOT NULL
      RETURNING message_id, state)
    SELECT v_new - coalesce(range_agg(int8range(message_id, message_id + 1)), '{}'),
      nullif(ARRAY(SELECT key FROM judged WHERE state IS NULL AND key IS NOT NULL UNION SELECT unnest(v_keys)), '{}'),
      count(*) FILTER (WHERE state = 'waiting')
    INTO v_new, v_keys, v_parked FROM parked; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
    END IF;
        END IF;
        
    v_ids := v_due + v_new;
    IF NOT isempty(v_ids) THEN
      v_token := gen_random_uuid();
      v_last_due := upper(v_due) - 1;
      INSERT INTO "pgtopic_frozen".lease_3
        (token, group_id, expires_at, duration_ms, max_attempts, backoff_ms, max_backoff_ms, ordered, solo, ids)
      VALUES (v_token, v_group, v_now + ((p_lease_ms) * interval '1 millisecond'), p_lease_ms, p_max_attempts, p_backoff_ms,
        p_max_backoff_ms, p_ordered, v_solo, v_ids)
      RETURNING (SELECT coalesce(sum(upper(span) - lower(span)), 0) FROM unnest(ids) span), ctid INTO v_count, v_row;
      IF v_keys IS NOT NULL THEN INSERT INTO "pgtopic_frozen".key_lease_3 VALUES (v_group, v_token, v_keys); END IF;
      IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    RETURN QUERY SELECT part.tuples
    FROM unnest(v_ids) span, generate_series(lower(span), upper(span) - 1, 64) start, LATERAL (
      SELECT string_agg(concat('[', m.id, ',', m.schema_version, ',', (date_part('epoch', m.created_at) * 1000)::bigint, ',', m.payload,
    CASE WHEN m.compaction_rank <> 0 OR m.routing_key IS NOT NULL OR m.headers IS NOT NULL OR m.attempt <> 1
      THEN concat(',', coalesce(to_json(m.key), 'null'), ',', m.attempt, ',', m.compaction_rank, ',',
        coalesce(to_json(m.routing_key), 'null'), ',', coalesce(m.headers, 'null'), ']')
      WHEN m.key IS NOT NULL THEN concat(',', to_json(m.key), ']') ELSE ']' END), ',') AS tuples FROM (
        SELECT *, CASE WHEN id <= v_last_due
          THEN (SELECT d.attempts + 1 FROM "pgtopic_frozen".delivery_3 d WHERE d.group_id = v_group AND d.message_id = id)
          ELSE 1 END AS attempt
        FROM "pgtopic_frozen".message_log_3 WHERE id >= start AND id < least(start + 64, upper(span))
          AND id >= lower(v_ids) AND id < upper(v_ids) ORDER BY id) m) part
    WHERE part.tuples IS NOT NULL; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
      -- The reply is sent before the commit frees the cursor, so a reader that froze would hold up the whole group.
      IF 8388608 - v_room_bytes + v_count * 64 > 16384 THEN
        PERFORM CASE WHEN current_setting('tcp_user_timeout') = '0' AND inet_client_addr() IS NOT NULL AND version() LIKE '%linux%'
    THEN set_config('tcp_user_timeout', least(greatest(p_lease_ms, 2000), 2147483647)::text, true) END;
      END IF;
    END IF;
        v_next_due := least(least((SELECT d.due_at FROM "pgtopic_frozen".delivery_3 d WHERE d.group_id = v_group AND d.state = 'ready'
      ORDER BY d.due_at LIMIT 1), (SELECT d.due_at FROM "pgtopic_frozen".delivery_3 d WHERE d.group_id = v_group AND d.state = 'delayed'
      ORDER BY d.due_at LIMIT 1)), (
          SELECT min(expires_at) FROM "pgtopic_frozen".lease_3 WHERE group_id = v_group AND expires_at > v_now
            AND token <> ALL (p_held) AND token IS DISTINCT FROM v_token));
      END IF;

      IF v_cursor IS DISTINCT FROM v_before OR v_next_due IS NOT NULL OR v_count > 0 THEN
        UPDATE "pgtopic_frozen".cursor_3 SET claimed = v_cursor.claimed, skipped = v_cursor.skipped, final_id = v_cursor.final_id,
          gap_id = v_cursor.gap_id, gap_since = v_cursor.gap_since, gap_holders = v_cursor.gap_holders,
          committed = least(v_cursor.claimed, (SELECT d.message_id FROM "pgtopic_frozen".delivery_3 d
    WHERE d.group_id = v_group AND d.message_id > committed AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1) - 1,
    (SELECT min(lower(l.ids)) - 1 FROM "pgtopic_frozen".lease_3 l WHERE l.group_id = v_group))
        WHERE group_id = v_group;
      END IF;

      RETURN NEXT json_build_object('status', 'claimed', 'now', v_now, 'groupId', v_group, 'token', v_token, 'row', v_row,
        'count', v_count,
        'keyed', v_keys IS NOT NULL, 'solo', v_solo, 'wantsSolo', v_wants_solo, 'parked', v_parked,
        'more', v_more OR coalesce(v_next_due <= v_now, false), 'atGap', v_at_gap, 'nextDueAt', v_next_due,
        'overdue', v_overdue, 'failures', v_failures);
    END $_$;

CREATE FUNCTION pgtopic_frozen.hold_r1_1(p_group_id bigint, p_token uuid, p_row tid, p_done int8multirange) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
    BEGIN
      IF NOT EXISTS (SELECT FROM "pgtopic_frozen".lease_1 WHERE ctid = p_row AND token::text = p_token::text AND NOT isempty(ids)) THEN
        p_row := (SELECT ctid FROM "pgtopic_frozen".lease_1 WHERE group_id = p_group_id AND token = p_token);
      END IF;
      IF p_done IS NULL THEN
        PERFORM FROM "pgtopic_frozen".lease_1 WHERE ctid = p_row AND token::text = p_token::text AND NOT isempty(ids) FOR KEY SHARE;
      ELSE
        UPDATE "pgtopic_frozen".lease_1 SET done = p_done WHERE ctid = p_row AND token::text = p_token::text AND NOT isempty(ids);
      END IF;
      RETURN FOUND;
    END $$;

CREATE FUNCTION pgtopic_frozen.hold_r1_2(p_group_id bigint, p_token uuid, p_row tid, p_done int8multirange) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
    BEGIN
      IF NOT EXISTS (SELECT FROM "pgtopic_frozen".lease_2 WHERE ctid = p_row AND token::text = p_token::text AND NOT isempty(ids)) THEN
        p_row := (SELECT ctid FROM "pgtopic_frozen".lease_2 WHERE group_id = p_group_id AND token = p_token);
      END IF;
      IF p_done IS NULL THEN
        PERFORM FROM "pgtopic_frozen".lease_2 WHERE ctid = p_row AND token::text = p_token::text AND NOT isempty(ids) FOR KEY SHARE;
      ELSE
        UPDATE "pgtopic_frozen".lease_2 SET done = p_done WHERE ctid = p_row AND token::text = p_token::text AND NOT isempty(ids);
      END IF;
      RETURN FOUND;
    END $$;

CREATE FUNCTION pgtopic_frozen.hold_r1_3(p_group_id bigint, p_token uuid, p_row tid, p_done int8multirange) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
    BEGIN
      IF NOT EXISTS (SELECT FROM "pgtopic_frozen".lease_3 WHERE ctid = p_row AND token::text = p_token::text AND NOT isempty(ids)) THEN
        p_row := (SELECT ctid FROM "pgtopic_frozen".lease_3 WHERE group_id = p_group_id AND token = p_token);
      END IF;
      IF p_done IS NULL THEN
        PERFORM FROM "pgtopic_frozen".lease_3 WHERE ctid = p_row AND token::text = p_token::text AND NOT isempty(ids) FOR KEY SHARE;
      ELSE
        UPDATE "pgtopic_frozen".lease_3 SET done = p_done WHERE ctid = p_row AND token::text = p_token::text AND NOT isempty(ids);
      END IF;
      RETURN FOUND;
    END $$;

CREATE FUNCTION pgtopic_frozen.now() RETURNS timestamp with time zone
    LANGUAGE sql
    AS $$SELECT pg_catalog.date_trunc('milliseconds', pg_catalog.clock_timestamp())$$;

CREATE FUNCTION pgtopic_frozen.probe_r1(p_queries text[]) RETURNS timestamp with time zone[]
    LANGUAGE plpgsql
    SET lock_timeout TO '100'
    SET jit TO 'off'
    AS $$
    DECLARE
      v_query text;
      v_time timestamptz;
      v_times timestamptz[] := '{}';
    BEGIN
      FOREACH v_query IN ARRAY p_queries LOOP
        v_time := '-infinity';
        BEGIN
          EXECUTE v_query INTO v_time;
          RAISE EXCEPTION 'done';
        EXCEPTION WHEN OTHERS THEN
          v_times := v_times || v_time;
        END;
      END LOOP;
      RETURN v_times;
    END $$;

CREATE FUNCTION pgtopic_frozen.produce_r1_1(p_batch_key bytea, p_version bigint, p_count integer, p_payloads text, p_keys text[], p_routing_keys text[], p_headers text[], p_ranks bigint[], p_delays_ms bigint[], p_deliver_at timestamp with time zone[], p_idempotency_keys text[], p_notify boolean) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
    DECLARE
      v_now timestamptz := "pgtopic_frozen".now();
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
      LOCK TABLE ONLY "pgtopic_frozen".message_log_1 IN ROW EXCLUSIVE MODE;

      -- An earlier try that was cut off can be visible here before a synchronous replica has it. Locking its row is a
      -- write, so this commit waits for the replica, which then has that try too.
      IF p_batch_key IS NOT NULL THEN
        SELECT reply INTO v_reply FROM "pgtopic_frozen".idempotency_key_1 WHERE key_hash = p_batch_key FOR KEY SHARE;
        IF FOUND THEN RETURN v_reply; END IF;
      END IF;

      
      
    IF p_idempotency_keys IS NULL THEN
      v_ids := ARRAY(SELECT nextval('"pgtopic_frozen".message_id_1') FROM generate_series(1, p_count));
      v_last_id := v_ids[p_count];
    ELSE
      v_hashes := ARRAY(SELECT sha256(convert_to(key, 'UTF8')) FROM unnest(p_idempotency_keys) key);
      v_ids := ARRAY(
        SELECT coalesce(
          (SELECT -i.message_id FROM "pgtopic_frozen".idempotency_key_1 i WHERE i.key_hash = hash AND (i.expires_at > v_now) IS TRUE),
          nextval('"pgtopic_frozen".message_id_1'))
        FROM unnest(v_hashes) hash);
      v_last_id := (SELECT max(id) FROM unnest(v_ids) id);
    END IF;
      IF v_last_id > 0 THEN
        
    v_needed := (v_last_id - 1) / 4;
    v_spare := (v_last_id - 1 + 2) / 4;
    FOR poll IN 0..100 LOOP
      EXIT WHEN NOT to_regclass('"pgtopic_frozen".message_log_1_p' || v_spare) IS NULL;
      BEGIN
        LOCK TABLE ONLY "pgtopic_frozen".message_log_1 IN SHARE UPDATE EXCLUSIVE MODE NOWAIT;
        -- Retention keeps the newest partition, so the search ends there, unless the sequence was moved far ahead
        -- by hand.
        v_next := v_spare + 1;
        WHILE v_next > 0 AND to_regclass('"pgtopic_frozen".message_log_1_p' || (v_next - 1)) IS NULL LOOP
          v_next := v_next - 1;
          IF v_next < v_needed - 2000 THEN
            v_next := (SELECT (min(id) - 1) / 4 FROM unnest(v_ids) id WHERE id > 0);
            EXIT;
          END IF;
        END LOOP;
        FOR step IN 0..v_spare - v_next LOOP
          EXECUTE format('CREATE TABLE "pgtopic_frozen".message_log_1_p%s (LIKE "pgtopic_frozen".message_log_1)', v_next + step);
          EXECUTE format(
            'ALTER TABLE "pgtopic_frozen".message_log_1 ATTACH PARTITION "pgtopic_frozen".message_log_1_p%s FOR VALUES FROM (%s) TO (%s)',
            v_next + step, (v_next + step) * 4 + 1, (v_next + step + 1) * 4 + 1);
        END LOOP;
        EXIT;
      EXCEPTION WHEN lock_not_available THEN
        NULL;
      END;
      EXIT WHEN NOT to_regclass('"pgtopic_frozen".message_log_1_p' || v_needed) IS NULL;
      IF poll = 100 THEN
        
        RETURN 'null';
      END IF;
      PERFORM pg_sleep(0.02);
    END LOOP;
    -- A partition can be visible a moment before this connection hears that the log has it. Its lock brings the news.
    EXECUTE format('LOCK TABLE "pgtopic_frozen".message_log_1_p%s IN ROW EXCLUSIVE MODE', v_needed);
        v_now := "pgtopic_frozen".now();
        
    IF v_hashes IS NOT NULL THEN
      WITH new AS (SELECT * FROM unnest(v_hashes, v_ids) new (hash, id) WHERE hash IS NOT NULL AND id > 0),
      stored AS (
        INSERT INTO "pgtopic_frozen".idempotency_key_1 AS i (key_hash, message_id, expires_at)
        SELECT hash, id, v_now + ((SELECT idempotency_key_ttl_ms FROM "pgtopic_frozen".topic WHERE id = 1) * interval '1 millisecond')
        FROM new ORDER BY hash
        ON CONFLICT (key_hash) DO UPDATE SET message_id = excluded.message_id, expires_at = excluded.expires_at
          WHERE i.expires_at <= v_now
        RETURNING 1)
      SELECT (SELECT count(*) FROM new) - count(*) INTO v_lost FROM stored;
      IF v_lost > 0 THEN
        v_ids := ARRAY(
          SELECT CASE WHEN id < 0 OR hash IS NULL THEN id ELSE
            (SELECT CASE i.message_id WHEN id THEN id ELSE -i.message_id END FROM "pgtopic_frozen".idempotency_key_1 i
             WHERE i.key_hash = hash) END
          FROM unnest(v_hashes, v_ids) new (hash, id));
      END IF;
    END IF;
        
    INSERT INTO "pgtopic_frozen".message_log_1
      (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload)
    SELECT id, p_version, coalesce(rank, 0), v_now, coalesce(deliver_at, v_now + ((delay_ms) * interval '1 millisecond')),
      octet_length(payload) + coalesce(octet_length(headers), 0), key, routing_key, headers::json, payload::json
    FROM (
      SELECT unnest(v_ids) AS id, unnest(string_to_array(p_payloads, chr(10))) AS payload, unnest(p_keys) AS key,
        unnest(p_routing_keys) AS routing_key, unnest(p_headers) AS headers, unnest(p_ranks) AS rank,
        unnest(p_delays_ms) AS delay_ms, unnest(p_deliver_at) AS deliver_at) batch
    WHERE id > 0;
        IF p_notify THEN PERFORM pg_notify('pgtopic_pgtopic_frozen', '1'); END IF;
      ELSIF p_batch_key IS NULL THEN
        -- The same goes for a caller's transaction in which all are duplicates.
        PERFORM FROM "pgtopic_frozen".idempotency_key_1 WHERE key_hash = v_hashes[1] FOR KEY SHARE;
      END IF;
      

      v_reply := CASE WHEN v_hashes IS NULL AND v_last_id - v_ids[1] = p_count - 1
        THEN v_ids[1]::text ELSE to_json(v_ids)::text END;
      -- If a retry and the call that it repeats both get here, the primary key undoes the later one.
      IF p_batch_key IS NOT NULL THEN
        INSERT INTO "pgtopic_frozen".idempotency_key_1 (key_hash, reply, expires_at)
        VALUES (p_batch_key, v_reply, v_now + ((3600000) * interval '1 millisecond'));
      END IF;
      RETURN v_reply;
    END $$;

CREATE FUNCTION pgtopic_frozen.produce_r1_2(p_batch_key bytea, p_version bigint, p_count integer, p_payloads text, p_keys text[], p_routing_keys text[], p_headers text[], p_ranks bigint[], p_delays_ms bigint[], p_deliver_at timestamp with time zone[], p_idempotency_keys text[], p_notify boolean) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
    DECLARE
      v_now timestamptz := "pgtopic_frozen".now();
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
      LOCK TABLE ONLY "pgtopic_frozen".message_log_2 IN ROW EXCLUSIVE MODE;

      -- An earlier try that was cut off can be visible here before a synchronous replica has it. Locking its row is a
      -- write, so this commit waits for the replica, which then has that try too.
      IF p_batch_key IS NOT NULL THEN
        SELECT reply INTO v_reply FROM "pgtopic_frozen".idempotency_key_2 WHERE key_hash = p_batch_key FOR KEY SHARE;
        IF FOUND THEN RETURN v_reply; END IF;
      END IF;

      INSERT INTO "pgtopic_frozen".compaction_head_2 (key)
    SELECT DISTINCT key COLLATE "C" FROM unnest(p_keys) key ORDER BY 1
    ON CONFLICT (key) DO UPDATE SET head_id = 0 WHERE false;
      
    IF p_idempotency_keys IS NULL THEN
      v_ids := ARRAY(SELECT nextval('"pgtopic_frozen".message_id_2') FROM generate_series(1, p_count));
      v_last_id := v_ids[p_count];
    ELSE
      v_hashes := ARRAY(SELECT sha256(convert_to(key, 'UTF8')) FROM unnest(p_idempotency_keys) key);
      v_ids := ARRAY(
        SELECT coalesce(
          (SELECT -i.message_id FROM "pgtopic_frozen".idempotency_key_2 i WHERE i.key_hash = hash AND (i.expires_at > v_now) IS TRUE),
          nextval('"pgtopic_frozen".message_id_2'))
        FROM unnest(v_hashes) hash);
      v_last_id := (SELECT max(id) FROM unnest(v_ids) id);
    END IF;
      IF v_last_id > 0 THEN
        
    v_needed := (v_last_id - 1) / 1000000;
    v_spare := (v_last_id - 1 + 500000) / 1000000;
    FOR poll IN 0..100 LOOP
      EXIT WHEN NOT to_regclass('"pgtopic_frozen".message_log_2_p' || v_spare) IS NULL;
      BEGIN
        LOCK TABLE ONLY "pgtopic_frozen".message_log_2 IN SHARE UPDATE EXCLUSIVE MODE NOWAIT;
        -- Retention keeps the newest partition, so the search ends there, unless the sequence was moved far ahead
        -- by hand.
        v_next := v_spare + 1;
        WHILE v_next > 0 AND to_regclass('"pgtopic_frozen".message_log_2_p' || (v_next - 1)) IS NULL LOOP
          v_next := v_next - 1;
          IF v_next < v_needed - 2000 THEN
            v_next := (SELECT (min(id) - 1) / 1000000 FROM unnest(v_ids) id WHERE id > 0);
            EXIT;
          END IF;
        END LOOP;
        FOR step IN 0..v_spare - v_next LOOP
          EXECUTE format('CREATE TABLE "pgtopic_frozen".message_log_2_p%s (LIKE "pgtopic_frozen".message_log_2)', v_next + step);
          EXECUTE format(
            'ALTER TABLE "pgtopic_frozen".message_log_2 ATTACH PARTITION "pgtopic_frozen".message_log_2_p%s FOR VALUES FROM (%s) TO (%s)',
            v_next + step, (v_next + step) * 1000000 + 1, (v_next + step + 1) * 1000000 + 1);
        END LOOP;
        EXIT;
      EXCEPTION WHEN lock_not_available THEN
        NULL;
      END;
      EXIT WHEN NOT to_regclass('"pgtopic_frozen".message_log_2_p' || v_needed) IS NULL;
      IF poll = 100 THEN
        DELETE FROM "pgtopic_frozen".compaction_head_2 WHERE key = ANY (p_keys) AND head_id = 0;
        RETURN 'null';
      END IF;
      PERFORM pg_sleep(0.02);
    END LOOP;
    -- A partition can be visible a moment before this connection hears that the log has it. Its lock brings the news.
    EXECUTE format('LOCK TABLE "pgtopic_frozen".message_log_2_p%s IN ROW EXCLUSIVE MODE', v_needed);
        v_now := "pgtopic_frozen".now();
        
    IF v_hashes IS NOT NULL THEN
      WITH new AS (SELECT * FROM unnest(v_hashes, v_ids) new (hash, id) WHERE hash IS NOT NULL AND id > 0),
      stored AS (
        INSERT INTO "pgtopic_frozen".idempotency_key_2 AS i (key_hash, message_id, expires_at)
        SELECT hash, id, v_now + ((SELECT idempotency_key_ttl_ms FROM "pgtopic_frozen".topic WHERE id = 2) * interval '1 millisecond')
        FROM new ORDER BY hash
        ON CONFLICT (key_hash) DO UPDATE SET message_id = excluded.message_id, expires_at = excluded.expires_at
          WHERE i.expires_at <= v_now
        RETURNING 1)
      SELECT (SELECT count(*) FROM new) - count(*) INTO v_lost FROM stored;
      IF v_lost > 0 THEN
        v_ids := ARRAY(
          SELECT CASE WHEN id < 0 OR hash IS NULL THEN id ELSE
            (SELECT CASE i.message_id WHEN id THEN id ELSE -i.message_id END FROM "pgtopic_frozen".idempotency_key_2 i
             WHERE i.key_hash = hash) END
          FROM unnest(v_hashes, v_ids) new (hash, id));
      END IF;
    END IF;
        
    WITH stored AS (
    INSERT INTO "pgtopic_frozen".message_log_2
      (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload)
    SELECT id, p_version, coalesce(rank, 0), v_now, coalesce(deliver_at, v_now + ((delay_ms) * interval '1 millisecond')),
      octet_length(payload) + coalesce(octet_length(headers), 0), key, routing_key, headers::json, payload::json
    FROM (
      SELECT unnest(v_ids) AS id, unnest(string_to_array(p_payloads, chr(10))) AS payload, unnest(p_keys) AS key,
        unnest(p_routing_keys) AS routing_key, unnest(p_headers) AS headers, unnest(p_ranks) AS rank,
        unnest(p_delays_ms) AS delay_ms, unnest(p_deliver_at) AS deliver_at) batch
    WHERE id > 0 RETURNING id, key, compaction_rank, payload::text = 'null' AS tombstone)
    INSERT INTO "pgtopic_frozen".compaction_head_2 AS h (key, schema_version, compaction_rank, head_id, tombstone)
    SELECT DISTINCT ON (key) key, p_version, compaction_rank, id, tombstone FROM stored
    ORDER BY key, compaction_rank DESC, id DESC
    ON CONFLICT (key) DO UPDATE SET schema_version = excluded.schema_version,
      compaction_rank = excluded.compaction_rank, head_id = excluded.head_id, tombstone = excluded.tombstone
    WHERE (excluded.schema_version, excluded.compaction_rank, excluded.head_id)
      > (h.schema_version, h.compaction_rank, h.head_id);
        IF p_notify THEN PERFORM pg_notify('pgtopic_pgtopic_frozen', '2'); END IF;
      ELSIF p_batch_key IS NULL THEN
        -- The same goes for a caller's transaction in which all are duplicates.
        PERFORM FROM "pgtopic_frozen".idempotency_key_2 WHERE key_hash = v_hashes[1] FOR KEY SHARE;
      END IF;
      IF v_hashes IS NOT NULL THEN DELETE FROM "pgtopic_frozen".compaction_head_2 WHERE key = ANY (p_keys) AND head_id = 0; END IF;

      v_reply := CASE WHEN v_hashes IS NULL AND v_last_id - v_ids[1] = p_count - 1
        THEN v_ids[1]::text ELSE to_json(v_ids)::text END;
      -- If a retry and the call that it repeats both get here, the primary key undoes the later one.
      IF p_batch_key IS NOT NULL THEN
        INSERT INTO "pgtopic_frozen".idempotency_key_2 (key_hash, reply, expires_at)
        VALUES (p_batch_key, v_reply, v_now + ((3600000) * interval '1 millisecond'));
      END IF;
      RETURN v_reply;
    END $$;

CREATE FUNCTION pgtopic_frozen.produce_r1_3(p_batch_key bytea, p_version bigint, p_count integer, p_payloads text, p_keys text[], p_routing_keys text[], p_headers text[], p_ranks bigint[], p_delays_ms bigint[], p_deliver_at timestamp with time zone[], p_idempotency_keys text[], p_notify boolean) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
    DECLARE
      v_now timestamptz := "pgtopic_frozen".now();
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
      LOCK TABLE ONLY "pgtopic_frozen".message_log_3 IN ROW EXCLUSIVE MODE;

      -- An earlier try that was cut off can be visible here before a synchronous replica has it. Locking its row is a
      -- write, so this commit waits for the replica, which then has that try too.
      IF p_batch_key IS NOT NULL THEN
        SELECT reply INTO v_reply FROM "pgtopic_frozen".idempotency_key_3 WHERE key_hash = p_batch_key FOR KEY SHARE;
        IF FOUND THEN RETURN v_reply; END IF;
      END IF;

      
      
    IF p_idempotency_keys IS NULL THEN
      v_ids := ARRAY(SELECT nextval('"pgtopic_frozen".message_id_3') FROM generate_series(1, p_count));
      v_last_id := v_ids[p_count];
    ELSE
      v_hashes := ARRAY(SELECT sha256(convert_to(key, 'UTF8')) FROM unnest(p_idempotency_keys) key);
      v_ids := ARRAY(
        SELECT coalesce(
          (SELECT -i.message_id FROM "pgtopic_frozen".idempotency_key_3 i WHERE i.key_hash = hash AND (i.expires_at > v_now) IS TRUE),
          nextval('"pgtopic_frozen".message_id_3'))
        FROM unnest(v_hashes) hash);
      v_last_id := (SELECT max(id) FROM unnest(v_ids) id);
    END IF;
      IF v_last_id > 0 THEN
        
    v_needed := (v_last_id - 1) / 1000000;
    v_spare := (v_last_id - 1 + 500000) / 1000000;
    FOR poll IN 0..100 LOOP
      EXIT WHEN NOT to_regclass('"pgtopic_frozen".message_log_3_p' || v_spare) IS NULL;
      BEGIN
        LOCK TABLE ONLY "pgtopic_frozen".message_log_3 IN SHARE UPDATE EXCLUSIVE MODE NOWAIT;
        -- Retention keeps the newest partition, so the search ends there, unless the sequence was moved far ahead
        -- by hand.
        v_next := v_spare + 1;
        WHILE v_next > 0 AND to_regclass('"pgtopic_frozen".message_log_3_p' || (v_next - 1)) IS NULL LOOP
          v_next := v_next - 1;
          IF v_next < v_needed - 2000 THEN
            v_next := (SELECT (min(id) - 1) / 1000000 FROM unnest(v_ids) id WHERE id > 0);
            EXIT;
          END IF;
        END LOOP;
        FOR step IN 0..v_spare - v_next LOOP
          EXECUTE format('CREATE TABLE "pgtopic_frozen".message_log_3_p%s (LIKE "pgtopic_frozen".message_log_3)', v_next + step);
          EXECUTE format(
            'ALTER TABLE "pgtopic_frozen".message_log_3 ATTACH PARTITION "pgtopic_frozen".message_log_3_p%s FOR VALUES FROM (%s) TO (%s)',
            v_next + step, (v_next + step) * 1000000 + 1, (v_next + step + 1) * 1000000 + 1);
        END LOOP;
        EXIT;
      EXCEPTION WHEN lock_not_available THEN
        NULL;
      END;
      EXIT WHEN NOT to_regclass('"pgtopic_frozen".message_log_3_p' || v_needed) IS NULL;
      IF poll = 100 THEN
        
        RETURN 'null';
      END IF;
      PERFORM pg_sleep(0.02);
    END LOOP;
    -- A partition can be visible a moment before this connection hears that the log has it. Its lock brings the news.
    EXECUTE format('LOCK TABLE "pgtopic_frozen".message_log_3_p%s IN ROW EXCLUSIVE MODE', v_needed);
        v_now := "pgtopic_frozen".now();
        
    IF v_hashes IS NOT NULL THEN
      WITH new AS (SELECT * FROM unnest(v_hashes, v_ids) new (hash, id) WHERE hash IS NOT NULL AND id > 0),
      stored AS (
        INSERT INTO "pgtopic_frozen".idempotency_key_3 AS i (key_hash, message_id, expires_at)
        SELECT hash, id, v_now + ((SELECT idempotency_key_ttl_ms FROM "pgtopic_frozen".topic WHERE id = 3) * interval '1 millisecond')
        FROM new ORDER BY hash
        ON CONFLICT (key_hash) DO UPDATE SET message_id = excluded.message_id, expires_at = excluded.expires_at
          WHERE i.expires_at <= v_now
        RETURNING 1)
      SELECT (SELECT count(*) FROM new) - count(*) INTO v_lost FROM stored;
      IF v_lost > 0 THEN
        v_ids := ARRAY(
          SELECT CASE WHEN id < 0 OR hash IS NULL THEN id ELSE
            (SELECT CASE i.message_id WHEN id THEN id ELSE -i.message_id END FROM "pgtopic_frozen".idempotency_key_3 i
             WHERE i.key_hash = hash) END
          FROM unnest(v_hashes, v_ids) new (hash, id));
      END IF;
    END IF;
        
    INSERT INTO "pgtopic_frozen".message_log_3
      (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload)
    SELECT id, p_version, coalesce(rank, 0), v_now, coalesce(deliver_at, v_now + ((delay_ms) * interval '1 millisecond')),
      octet_length(payload) + coalesce(octet_length(headers), 0), key, routing_key, headers::json, payload::json
    FROM (
      SELECT unnest(v_ids) AS id, unnest(string_to_array(p_payloads, chr(10))) AS payload, unnest(p_keys) AS key,
        unnest(p_routing_keys) AS routing_key, unnest(p_headers) AS headers, unnest(p_ranks) AS rank,
        unnest(p_delays_ms) AS delay_ms, unnest(p_deliver_at) AS deliver_at) batch
    WHERE id > 0;
        IF p_notify THEN PERFORM pg_notify('pgtopic_pgtopic_frozen', '3'); END IF;
      ELSIF p_batch_key IS NULL THEN
        -- The same goes for a caller's transaction in which all are duplicates.
        PERFORM FROM "pgtopic_frozen".idempotency_key_3 WHERE key_hash = v_hashes[1] FOR KEY SHARE;
      END IF;
      

      v_reply := CASE WHEN v_hashes IS NULL AND v_last_id - v_ids[1] = p_count - 1
        THEN v_ids[1]::text ELSE to_json(v_ids)::text END;
      -- If a retry and the call that it repeats both get here, the primary key undoes the later one.
      IF p_batch_key IS NOT NULL THEN
        INSERT INTO "pgtopic_frozen".idempotency_key_3 (key_hash, reply, expires_at)
        VALUES (p_batch_key, v_reply, v_now + ((3600000) * interval '1 millisecond'));
      END IF;
      RETURN v_reply;
    END $$;

CREATE FUNCTION pgtopic_frozen.settle_r1_1(p_group text, p_token uuid, p_done int8multirange, p_failed jsonb, p_keep int8multirange, p_mode text, p_notify boolean) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
    DECLARE
      v_now timestamptz;
      v_cursor "pgtopic_frozen".cursor_1;
      v_lease "pgtopic_frozen".lease_1;
      v_logging text;
      v_keys text[];
      v_kept_keys text[];
      v_done int8multirange;
      v_keep int8multirange;
      v_undone int8multirange;
      v_read int8multirange;
      v_many_partitions boolean;
      v_expired boolean := p_mode = 'expired';
      v_unresolved bigint;
      v_failures json;
      v_returned boolean;
      v_stranger bigint;
    BEGIN
      -- The cursor's lock puts the group's claims, settles, seeks and redrives in one order.
      SELECT * INTO v_cursor FROM "pgtopic_frozen".cursor_1
      WHERE group_id = (SELECT id FROM "pgtopic_frozen".consumer_group WHERE topic_id = 1 AND name = p_group) FOR UPDATE;
      v_now := "pgtopic_frozen".now();

      -- Waiting here for a transactional handler would hold up the whole group.
      SELECT * INTO v_lease FROM "pgtopic_frozen".lease_1 WHERE group_id = v_cursor.group_id AND token = p_token FOR UPDATE SKIP LOCKED;
      IF NOT FOUND THEN
        RETURN json_build_object('status', CASE WHEN EXISTS (
          SELECT FROM "pgtopic_frozen".lease_1 WHERE group_id = v_cursor.group_id AND token = p_token AND NOT isempty(ids))
          THEN 'busy' ELSE 'lost' END);
      ELSIF isempty(v_lease.ids) THEN
        DELETE FROM "pgtopic_frozen".lease_1 WHERE group_id = v_cursor.group_id AND token = p_token;
        RETURN json_build_object('status', 'lost');
      END IF;

      IF p_mode = 'strict' THEN
        v_stranger := coalesce(lower(p_done - v_lease.ids),
          (SELECT min(id::bigint) FROM jsonb_object_keys(p_failed) id WHERE NOT id::bigint <@ v_lease.ids));
        IF v_stranger IS NOT NULL THEN RETURN json_build_object('status', 'stranger', 'id', v_stranger); END IF;
      END IF;

      v_done := (p_done + v_lease.done) * v_lease.ids;
      v_keep := p_keep * v_lease.ids - v_done;
      DELETE FROM "pgtopic_frozen".key_lease_1 WHERE group_id = v_cursor.group_id AND token = p_token RETURNING keys INTO v_keys;
      SELECT delivery_log INTO v_logging FROM "pgtopic_frozen".topic WHERE id = 1;

      -- When all went well, no message is read and no row is written for any.
      IF v_done <> v_lease.ids OR v_logging = 'all' THEN
        v_read := CASE WHEN v_keys IS NULL AND v_logging <> 'all' THEN v_lease.ids - v_done - v_keep ELSE v_lease.ids END;
        v_many_partitions := EXISTS (SELECT FROM pg_inherits WHERE inhparent = '"pgtopic_frozen".message_log_1'::regclass
    OFFSET 16);
        IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    WITH message AS MATERIALIZED (
      SELECT m.id, m.schema_version, m.bytes, coalesce(d.attempts, 0) AS attempts, coalesce(d.expiries, 0) AS expiries,
        d.key IS NOT NULL AS waiting,
        CASE WHEN d.attempts IS NOT NULL THEN d.key WHEN v_lease.ordered THEN m.key END AS key,
        CASE WHEN v_expired AND v_lease.solo
          THEN '{"error": "Its lease expired while it ran alone: the process died or hung"}'
          ELSE p_failed -> m.id::text END AS failure
      FROM unnest(v_read) span CROSS JOIN LATERAL (
    SELECT * FROM "pgtopic_frozen".message_log_1
    WHERE id >= lower(span) AND id < upper(span) AND id >= lower(v_read) AND id < upper(v_read) ORDER BY id) m LEFT JOIN LATERAL (
        SELECT * FROM "pgtopic_frozen".delivery_1 WHERE group_id = v_lease.group_id AND message_id = m.id LIMIT 1) d ON true),
    reported AS (
      SELECT *, CASE
        WHEN id <@ v_done THEN 'done'
        WHEN failure IS NULL THEN CASE WHEN id <@ v_keep THEN 'kept' ELSE 'returned' END
        WHEN (failure ->> 'permanent')::boolean THEN 'dead'
        WHEN failure ->> 'retryAfterMs' IS NOT NULL THEN 'later'
        WHEN attempts + 1 >= v_lease.max_attempts THEN 'dead'
        ELSE 'retry' END AS report
      FROM message),
    judged AS (
      -- Behind a message that will run again, the rest of its key goes back too, whatever was reported.
      SELECT *, CASE WHEN key IS NOT NULL AND NOT id <@ v_lease.done
        AND id > min(id) FILTER (WHERE report IN ('retry', 'later', 'returned')) OVER (PARTITION BY key)
        THEN 'returned' ELSE report END AS outcome
      FROM reported),
    stored AS (
      INSERT INTO "pgtopic_frozen".delivery_1 AS d
        (group_id, message_id, schema_version, bytes, key, state, due_at, attempts, expiries, error, failed_at)
      SELECT v_lease.group_id, id, schema_version, bytes, key,
        CASE WHEN outcome = 'dead' THEN 'dead' WHEN key IS NULL THEN 'ready' ELSE 'waiting' END,
        v_now + ((CASE WHEN outcome = 'later' THEN (failure ->> 'retryAfterMs')::bigint
          WHEN outcome = 'retry' AND NOT v_expired THEN ceil(least(v_lease.max_backoff_ms, v_lease.backoff_ms * 2 ^ least(attempts, 60))
    * (1 - (hashint8extended(id, attempts) & 1023) / 4096.0)) ELSE 0 END) * interval '1 millisecond'),
        attempts + (outcome IN ('retry', 'dead'))::integer,
        CASE WHEN v_expired THEN expiries + 1 WHEN outcome = 'returned' THEN expiries ELSE 0 END,
        CASE WHEN outcome <> 'returned' THEN failure ->> 'error' END,
        CASE WHEN outcome <> 'returned' THEN v_now END
      -- A row that waits for its key is left as it is while leased, so it needs no write to go back.
      FROM judged WHERE outcome NOT IN ('done', 'kept') AND NOT (outcome = 'returned' AND waiting AND NOT v_expired)
      ON CONFLICT (group_id, message_id) DO UPDATE SET state = excluded.state, due_at = excluded.due_at,
        attempts = excluded.attempts, expiries = excluded.expiries, error = coalesce(excluded.error, d.error),
        failed_at = coalesce(excluded.failed_at, d.failed_at)),
    logged AS (
      INSERT INTO "pgtopic_frozen".delivery_log_1 (group_id, message_id, schema_version, recorded_at, attempt, outcome, error)
      SELECT v_lease.group_id, id, schema_version, v_now, attempts + 1, outcome,
        CASE WHEN outcome <> 'done' THEN failure ->> 'error' END
      FROM judged
      WHERE (v_logging <> 'off' AND outcome IN ('retry', 'dead')) OR (v_logging = 'all' AND outcome IN ('done', 'later')))
    SELECT coalesce(range_agg(int8range(id, id + 1)) FILTER (WHERE outcome NOT IN ('done', 'kept')), '{}'),
      array_agg(DISTINCT key) FILTER (WHERE outcome = 'kept' AND key IS NOT NULL),
      (SELECT json_agg(failures) FROM (
        SELECT schema_version AS version, outcome, array_agg(id ORDER BY id) AS ids FROM judged
        WHERE outcome IN ('retry', 'dead') GROUP BY 1, 2) failures),
      bool_or(outcome = 'returned')
    INTO v_undone, v_kept_keys, v_failures, v_returned FROM judged; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
        v_done := v_done - v_undone;
        v_keep := v_keep - v_undone;
      END IF;

      v_unresolved := (SELECT d.message_id FROM "pgtopic_frozen".delivery_1 d
    WHERE d.group_id = v_cursor.group_id AND d.message_id > v_cursor.committed AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1);
      IF v_unresolved IS NOT NULL THEN
        DELETE FROM "pgtopic_frozen".delivery_1 WHERE ctid = ANY (ARRAY(
          SELECT done.ctid FROM unnest(v_done) span, LATERAL (
            SELECT ctid FROM "pgtopic_frozen".delivery_1
            WHERE group_id = v_cursor.group_id AND message_id >= lower(span) AND message_id < upper(span) OFFSET 0) done));
        IF v_kept_keys IS NOT NULL THEN v_keys := ARRAY(SELECT unnest(v_keys) EXCEPT SELECT unnest(v_kept_keys)); END IF;
        UPDATE "pgtopic_frozen".delivery_1 SET state = 'ready' WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_1 WHERE group_id = v_cursor.group_id AND message_id = chosen.id)
    FROM (SELECT (SELECT k.message_id FROM "pgtopic_frozen".delivery_1 k WHERE k.group_id + 0 = v_cursor.group_id AND k.key = freed.key AND k.state IN ('ready', 'waiting') ORDER BY k.message_id LIMIT 1) FROM unnest(v_keys) freed (key) OFFSET 0) chosen (id) WHERE chosen.id IS NOT NULL));
        v_unresolved := (SELECT d.message_id FROM "pgtopic_frozen".delivery_1 d
    WHERE d.group_id = v_cursor.group_id AND d.message_id > v_unresolved - 1 AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1);
      END IF;

      IF isempty(v_keep) THEN
        DELETE FROM "pgtopic_frozen".lease_1 WHERE group_id = v_cursor.group_id AND token = p_token;
      ELSE
        UPDATE "pgtopic_frozen".lease_1 SET ids = v_keep, expires_at = v_now + ((duration_ms) * interval '1 millisecond') WHERE group_id = v_cursor.group_id AND token = p_token;
        INSERT INTO "pgtopic_frozen".key_lease_1 SELECT v_cursor.group_id, p_token, v_kept_keys WHERE v_kept_keys IS NOT NULL;
      END IF;
      UPDATE "pgtopic_frozen".cursor_1 SET committed = least(claimed, v_unresolved - 1,
    (SELECT min(lower(l.ids)) - 1 FROM "pgtopic_frozen".lease_1 l WHERE l.group_id = v_cursor.group_id))
      WHERE group_id = v_cursor.group_id;

      IF p_notify AND v_returned THEN PERFORM pg_notify('pgtopic_pgtopic_frozen', '1'); END IF;
      RETURN json_build_object('status', 'settled', 'failures', coalesce(v_failures, '[]'),
        'done', (SELECT coalesce(sum(upper(span) - lower(span)), 0) FROM unnest(v_done) span),
        'dueInMs', CASE WHEN v_unresolved IS NOT NULL
          THEN 1000 * date_part('epoch', least((SELECT d.due_at FROM "pgtopic_frozen".delivery_1 d WHERE d.group_id = v_cursor.group_id AND d.state = 'ready'
      ORDER BY d.due_at LIMIT 1), (SELECT d.due_at FROM "pgtopic_frozen".delivery_1 d WHERE d.group_id = v_cursor.group_id AND d.state = 'delayed'
      ORDER BY d.due_at LIMIT 1)) - v_now) END);
    END $$;

CREATE FUNCTION pgtopic_frozen.settle_r1_2(p_group text, p_token uuid, p_done int8multirange, p_failed jsonb, p_keep int8multirange, p_mode text, p_notify boolean) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
    DECLARE
      v_now timestamptz;
      v_cursor "pgtopic_frozen".cursor_2;
      v_lease "pgtopic_frozen".lease_2;
      v_logging text;
      v_keys text[];
      v_kept_keys text[];
      v_done int8multirange;
      v_keep int8multirange;
      v_undone int8multirange;
      v_read int8multirange;
      v_many_partitions boolean;
      v_expired boolean := p_mode = 'expired';
      v_unresolved bigint;
      v_failures json;
      v_returned boolean;
      v_stranger bigint;
    BEGIN
      -- The cursor's lock puts the group's claims, settles, seeks and redrives in one order.
      SELECT * INTO v_cursor FROM "pgtopic_frozen".cursor_2
      WHERE group_id = (SELECT id FROM "pgtopic_frozen".consumer_group WHERE topic_id = 2 AND name = p_group) FOR UPDATE;
      v_now := "pgtopic_frozen".now();

      -- Waiting here for a transactional handler would hold up the whole group.
      SELECT * INTO v_lease FROM "pgtopic_frozen".lease_2 WHERE group_id = v_cursor.group_id AND token = p_token FOR UPDATE SKIP LOCKED;
      IF NOT FOUND THEN
        RETURN json_build_object('status', CASE WHEN EXISTS (
          SELECT FROM "pgtopic_frozen".lease_2 WHERE group_id = v_cursor.group_id AND token = p_token AND NOT isempty(ids))
          THEN 'busy' ELSE 'lost' END);
      ELSIF isempty(v_lease.ids) THEN
        DELETE FROM "pgtopic_frozen".lease_2 WHERE group_id = v_cursor.group_id AND token = p_token;
        RETURN json_build_object('status', 'lost');
      END IF;

      IF p_mode = 'strict' THEN
        v_stranger := coalesce(lower(p_done - v_lease.ids),
          (SELECT min(id::bigint) FROM jsonb_object_keys(p_failed) id WHERE NOT id::bigint <@ v_lease.ids));
        IF v_stranger IS NOT NULL THEN RETURN json_build_object('status', 'stranger', 'id', v_stranger); END IF;
      END IF;

      v_done := (p_done + v_lease.done) * v_lease.ids;
      v_keep := p_keep * v_lease.ids - v_done;
      DELETE FROM "pgtopic_frozen".key_lease_2 WHERE group_id = v_cursor.group_id AND token = p_token RETURNING keys INTO v_keys;
      SELECT delivery_log INTO v_logging FROM "pgtopic_frozen".topic WHERE id = 2;

      -- When all went well, no message is read and no row is written for any.
      IF v_done <> v_lease.ids OR v_logging = 'all' THEN
        v_read := CASE WHEN v_keys IS NULL AND v_logging <> 'all' THEN v_lease.ids - v_done - v_keep ELSE v_lease.ids END;
        v_many_partitions := EXISTS (SELECT FROM pg_inherits WHERE inhparent = '"pgtopic_frozen".message_log_2'::regclass
    OFFSET 16);
        IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    WITH message AS MATERIALIZED (
      SELECT m.id, m.schema_version, m.bytes, coalesce(d.attempts, 0) AS attempts, coalesce(d.expiries, 0) AS expiries,
        d.key IS NOT NULL AS waiting,
        CASE WHEN d.attempts IS NOT NULL THEN d.key WHEN v_lease.ordered THEN m.key END AS key,
        CASE WHEN v_expired AND v_lease.solo
          THEN '{"error": "Its lease expired while it ran alone: the process died or hung"}'
          ELSE p_failed -> m.id::text END AS failure
      FROM unnest(v_read) span CROSS JOIN LATERAL (
    SELECT * FROM "pgtopic_frozen".message_log_2
    WHERE id >= lower(span) AND id < upper(span) AND id >= lower(v_read) AND id < upper(v_read) ORDER BY id) m LEFT JOIN LATERAL (
        SELECT * FROM "pgtopic_frozen".delivery_2 WHERE group_id = v_lease.group_id AND message_id = m.id LIMIT 1) d ON true),
    reported AS (
      SELECT *, CASE
        WHEN id <@ v_done THEN 'done'
        WHEN failure IS NULL THEN CASE WHEN id <@ v_keep THEN 'kept' ELSE 'returned' END
        WHEN (failure ->> 'permanent')::boolean THEN 'dead'
        WHEN failure ->> 'retryAfterMs' IS NOT NULL THEN 'later'
        WHEN attempts + 1 >= v_lease.max_attempts THEN 'dead'
        ELSE 'retry' END AS report
      FROM message),
    judged AS (
      -- Behind a message that will run again, the rest of its key goes back too, whatever was reported.
      SELECT *, CASE WHEN key IS NOT NULL AND NOT id <@ v_lease.done
        AND id > min(id) FILTER (WHERE report IN ('retry', 'later', 'returned')) OVER (PARTITION BY key)
        THEN 'returned' ELSE report END AS outcome
      FROM reported),
    stored AS (
      INSERT INTO "pgtopic_frozen".delivery_2 AS d
        (group_id, message_id, schema_version, bytes, key, state, due_at, attempts, expiries, error, failed_at)
      SELECT v_lease.group_id, id, schema_version, bytes, key,
        CASE WHEN outcome = 'dead' THEN 'dead' WHEN key IS NULL THEN 'ready' ELSE 'waiting' END,
        v_now + ((CASE WHEN outcome = 'later' THEN (failure ->> 'retryAfterMs')::bigint
          WHEN outcome = 'retry' AND NOT v_expired THEN ceil(least(v_lease.max_backoff_ms, v_lease.backoff_ms * 2 ^ least(attempts, 60))
    * (1 - (hashint8extended(id, attempts) & 1023) / 4096.0)) ELSE 0 END) * interval '1 millisecond'),
        attempts + (outcome IN ('retry', 'dead'))::integer,
        CASE WHEN v_expired THEN expiries + 1 WHEN outcome = 'returned' THEN expiries ELSE 0 END,
        CASE WHEN outcome <> 'returned' THEN failure ->> 'error' END,
        CASE WHEN outcome <> 'returned' THEN v_now END
      -- A row that waits for its key is left as it is while leased, so it needs no write to go back.
      FROM judged WHERE outcome NOT IN ('done', 'kept') AND NOT (outcome = 'returned' AND waiting AND NOT v_expired)
      ON CONFLICT (group_id, message_id) DO UPDATE SET state = excluded.state, due_at = excluded.due_at,
        attempts = excluded.attempts, expiries = excluded.expiries, error = coalesce(excluded.error, d.error),
        failed_at = coalesce(excluded.failed_at, d.failed_at)),
    logged AS (
      INSERT INTO "pgtopic_frozen".delivery_log_2 (group_id, message_id, schema_version, recorded_at, attempt, outcome, error)
      SELECT v_lease.group_id, id, schema_version, v_now, attempts + 1, outcome,
        CASE WHEN outcome <> 'done' THEN failure ->> 'error' END
      FROM judged
      WHERE (v_logging <> 'off' AND outcome IN ('retry', 'dead')) OR (v_logging = 'all' AND outcome IN ('done', 'later')))
    SELECT coalesce(range_agg(int8range(id, id + 1)) FILTER (WHERE outcome NOT IN ('done', 'kept')), '{}'),
      array_agg(DISTINCT key) FILTER (WHERE outcome = 'kept' AND key IS NOT NULL),
      (SELECT json_agg(failures) FROM (
        SELECT schema_version AS version, outcome, array_agg(id ORDER BY id) AS ids FROM judged
        WHERE outcome IN ('retry', 'dead') GROUP BY 1, 2) failures),
      bool_or(outcome = 'returned')
    INTO v_undone, v_kept_keys, v_failures, v_returned FROM judged; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
        v_done := v_done - v_undone;
        v_keep := v_keep - v_undone;
      END IF;

      v_unresolved := (SELECT d.message_id FROM "pgtopic_frozen".delivery_2 d
    WHERE d.group_id = v_cursor.group_id AND d.message_id > v_cursor.committed AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1);
      IF v_unresolved IS NOT NULL THEN
        DELETE FROM "pgtopic_frozen".delivery_2 WHERE ctid = ANY (ARRAY(
          SELECT done.ctid FROM unnest(v_done) span, LATERAL (
            SELECT ctid FROM "pgtopic_frozen".delivery_2
            WHERE group_id = v_cursor.group_id AND message_id >= lower(span) AND message_id < upper(span) OFFSET 0) done));
        IF v_kept_keys IS NOT NULL THEN v_keys := ARRAY(SELECT unnest(v_keys) EXCEPT SELECT unnest(v_kept_keys)); END IF;
        UPDATE "pgtopic_frozen".delivery_2 SET state = 'ready' WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_2 WHERE group_id = v_cursor.group_id AND message_id = chosen.id)
    FROM (SELECT (SELECT k.message_id FROM "pgtopic_frozen".delivery_2 k WHERE k.group_id + 0 = v_cursor.group_id AND k.key = freed.key AND k.state IN ('ready', 'waiting') ORDER BY k.message_id LIMIT 1) FROM unnest(v_keys) freed (key) OFFSET 0) chosen (id) WHERE chosen.id IS NOT NULL));
        v_unresolved := (SELECT d.message_id FROM "pgtopic_frozen".delivery_2 d
    WHERE d.group_id = v_cursor.group_id AND d.message_id > v_unresolved - 1 AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1);
      END IF;

      IF isempty(v_keep) THEN
        DELETE FROM "pgtopic_frozen".lease_2 WHERE group_id = v_cursor.group_id AND token = p_token;
      ELSE
        UPDATE "pgtopic_frozen".lease_2 SET ids = v_keep, expires_at = v_now + ((duration_ms) * interval '1 millisecond') WHERE group_id = v_cursor.group_id AND token = p_token;
        INSERT INTO "pgtopic_frozen".key_lease_2 SELECT v_cursor.group_id, p_token, v_kept_keys WHERE v_kept_keys IS NOT NULL;
      END IF;
      UPDATE "pgtopic_frozen".cursor_2 SET committed = least(claimed, v_unresolved - 1,
    (SELECT min(lower(l.ids)) - 1 FROM "pgtopic_frozen".lease_2 l WHERE l.group_id = v_cursor.group_id))
      WHERE group_id = v_cursor.group_id;

      IF p_notify AND v_returned THEN PERFORM pg_notify('pgtopic_pgtopic_frozen', '2'); END IF;
      RETURN json_build_object('status', 'settled', 'failures', coalesce(v_failures, '[]'),
        'done', (SELECT coalesce(sum(upper(span) - lower(span)), 0) FROM unnest(v_done) span),
        'dueInMs', CASE WHEN v_unresolved IS NOT NULL
          THEN 1000 * date_part('epoch', least((SELECT d.due_at FROM "pgtopic_frozen".delivery_2 d WHERE d.group_id = v_cursor.group_id AND d.state = 'ready'
      ORDER BY d.due_at LIMIT 1), (SELECT d.due_at FROM "pgtopic_frozen".delivery_2 d WHERE d.group_id = v_cursor.group_id AND d.state = 'delayed'
      ORDER BY d.due_at LIMIT 1)) - v_now) END);
    END $$;

CREATE FUNCTION pgtopic_frozen.settle_r1_3(p_group text, p_token uuid, p_done int8multirange, p_failed jsonb, p_keep int8multirange, p_mode text, p_notify boolean) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
    DECLARE
      v_now timestamptz;
      v_cursor "pgtopic_frozen".cursor_3;
      v_lease "pgtopic_frozen".lease_3;
      v_logging text;
      v_keys text[];
      v_kept_keys text[];
      v_done int8multirange;
      v_keep int8multirange;
      v_undone int8multirange;
      v_read int8multirange;
      v_many_partitions boolean;
      v_expired boolean := p_mode = 'expired';
      v_unresolved bigint;
      v_failures json;
      v_returned boolean;
      v_stranger bigint;
    BEGIN
      -- The cursor's lock puts the group's claims, settles, seeks and redrives in one order.
      SELECT * INTO v_cursor FROM "pgtopic_frozen".cursor_3
      WHERE group_id = (SELECT id FROM "pgtopic_frozen".consumer_group WHERE topic_id = 3 AND name = p_group) FOR UPDATE;
      v_now := "pgtopic_frozen".now();

      -- Waiting here for a transactional handler would hold up the whole group.
      SELECT * INTO v_lease FROM "pgtopic_frozen".lease_3 WHERE group_id = v_cursor.group_id AND token = p_token FOR UPDATE SKIP LOCKED;
      IF NOT FOUND THEN
        RETURN json_build_object('status', CASE WHEN EXISTS (
          SELECT FROM "pgtopic_frozen".lease_3 WHERE group_id = v_cursor.group_id AND token = p_token AND NOT isempty(ids))
          THEN 'busy' ELSE 'lost' END);
      ELSIF isempty(v_lease.ids) THEN
        DELETE FROM "pgtopic_frozen".lease_3 WHERE group_id = v_cursor.group_id AND token = p_token;
        RETURN json_build_object('status', 'lost');
      END IF;

      IF p_mode = 'strict' THEN
        v_stranger := coalesce(lower(p_done - v_lease.ids),
          (SELECT min(id::bigint) FROM jsonb_object_keys(p_failed) id WHERE NOT id::bigint <@ v_lease.ids));
        IF v_stranger IS NOT NULL THEN RETURN json_build_object('status', 'stranger', 'id', v_stranger); END IF;
      END IF;

      v_done := (p_done + v_lease.done) * v_lease.ids;
      v_keep := p_keep * v_lease.ids - v_done;
      DELETE FROM "pgtopic_frozen".key_lease_3 WHERE group_id = v_cursor.group_id AND token = p_token RETURNING keys INTO v_keys;
      SELECT delivery_log INTO v_logging FROM "pgtopic_frozen".topic WHERE id = 3;

      -- When all went well, no message is read and no row is written for any.
      IF v_done <> v_lease.ids OR v_logging = 'all' THEN
        v_read := CASE WHEN v_keys IS NULL AND v_logging <> 'all' THEN v_lease.ids - v_done - v_keep ELSE v_lease.ids END;
        v_many_partitions := EXISTS (SELECT FROM pg_inherits WHERE inhparent = '"pgtopic_frozen".message_log_3'::regclass
    OFFSET 16);
        IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF; 
    WITH message AS MATERIALIZED (
      SELECT m.id, m.schema_version, m.bytes, coalesce(d.attempts, 0) AS attempts, coalesce(d.expiries, 0) AS expiries,
        d.key IS NOT NULL AS waiting,
        CASE WHEN d.attempts IS NOT NULL THEN d.key WHEN v_lease.ordered THEN m.key END AS key,
        CASE WHEN v_expired AND v_lease.solo
          THEN '{"error": "Its lease expired while it ran alone: the process died or hung"}'
          ELSE p_failed -> m.id::text END AS failure
      FROM unnest(v_read) span CROSS JOIN LATERAL (
    SELECT * FROM "pgtopic_frozen".message_log_3
    WHERE id >= lower(span) AND id < upper(span) AND id >= lower(v_read) AND id < upper(v_read) ORDER BY id) m LEFT JOIN LATERAL (
        SELECT * FROM "pgtopic_frozen".delivery_3 WHERE group_id = v_lease.group_id AND message_id = m.id LIMIT 1) d ON true),
    reported AS (
      SELECT *, CASE
        WHEN id <@ v_done THEN 'done'
        WHEN failure IS NULL THEN CASE WHEN id <@ v_keep THEN 'kept' ELSE 'returned' END
        WHEN (failure ->> 'permanent')::boolean THEN 'dead'
        WHEN failure ->> 'retryAfterMs' IS NOT NULL THEN 'later'
        WHEN attempts + 1 >= v_lease.max_attempts THEN 'dead'
        ELSE 'retry' END AS report
      FROM message),
    judged AS (
      -- Behind a message that will run again, the rest of its key goes back too, whatever was reported.
      SELECT *, CASE WHEN key IS NOT NULL AND NOT id <@ v_lease.done
        AND id > min(id) FILTER (WHERE report IN ('retry', 'later', 'returned')) OVER (PARTITION BY key)
        THEN 'returned' ELSE report END AS outcome
      FROM reported),
    stored AS (
      INSERT INTO "pgtopic_frozen".delivery_3 AS d
        (group_id, message_id, schema_version, bytes, key, state, due_at, attempts, expiries, error, failed_at)
      SELECT v_lease.group_id, id, schema_version, bytes, key,
        CASE WHEN outcome = 'dead' THEN 'dead' WHEN key IS NULL THEN 'ready' ELSE 'waiting' END,
        v_now + ((CASE WHEN outcome = 'later' THEN (failure ->> 'retryAfterMs')::bigint
          WHEN outcome = 'retry' AND NOT v_expired THEN ceil(least(v_lease.max_backoff_ms, v_lease.backoff_ms * 2 ^ least(attempts, 60))
    * (1 - (hashint8extended(id, attempts) & 1023) / 4096.0)) ELSE 0 END) * interval '1 millisecond'),
        attempts + (outcome IN ('retry', 'dead'))::integer,
        CASE WHEN v_expired THEN expiries + 1 WHEN outcome = 'returned' THEN expiries ELSE 0 END,
        CASE WHEN outcome <> 'returned' THEN failure ->> 'error' END,
        CASE WHEN outcome <> 'returned' THEN v_now END
      -- A row that waits for its key is left as it is while leased, so it needs no write to go back.
      FROM judged WHERE outcome NOT IN ('done', 'kept') AND NOT (outcome = 'returned' AND waiting AND NOT v_expired)
      ON CONFLICT (group_id, message_id) DO UPDATE SET state = excluded.state, due_at = excluded.due_at,
        attempts = excluded.attempts, expiries = excluded.expiries, error = coalesce(excluded.error, d.error),
        failed_at = coalesce(excluded.failed_at, d.failed_at)),
    logged AS (
      INSERT INTO "pgtopic_frozen".delivery_log_3 (group_id, message_id, schema_version, recorded_at, attempt, outcome, error)
      SELECT v_lease.group_id, id, schema_version, v_now, attempts + 1, outcome,
        CASE WHEN outcome <> 'done' THEN failure ->> 'error' END
      FROM judged
      WHERE (v_logging <> 'off' AND outcome IN ('retry', 'dead')) OR (v_logging = 'all' AND outcome IN ('done', 'later')))
    SELECT coalesce(range_agg(int8range(id, id + 1)) FILTER (WHERE outcome NOT IN ('done', 'kept')), '{}'),
      array_agg(DISTINCT key) FILTER (WHERE outcome = 'kept' AND key IS NOT NULL),
      (SELECT json_agg(failures) FROM (
        SELECT schema_version AS version, outcome, array_agg(id ORDER BY id) AS ids FROM judged
        WHERE outcome IN ('retry', 'dead') GROUP BY 1, 2) failures),
      bool_or(outcome = 'returned')
    INTO v_undone, v_kept_keys, v_failures, v_returned FROM judged; IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
        v_done := v_done - v_undone;
        v_keep := v_keep - v_undone;
      END IF;

      v_unresolved := (SELECT d.message_id FROM "pgtopic_frozen".delivery_3 d
    WHERE d.group_id = v_cursor.group_id AND d.message_id > v_cursor.committed AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1);
      IF v_unresolved IS NOT NULL THEN
        DELETE FROM "pgtopic_frozen".delivery_3 WHERE ctid = ANY (ARRAY(
          SELECT done.ctid FROM unnest(v_done) span, LATERAL (
            SELECT ctid FROM "pgtopic_frozen".delivery_3
            WHERE group_id = v_cursor.group_id AND message_id >= lower(span) AND message_id < upper(span) OFFSET 0) done));
        IF v_kept_keys IS NOT NULL THEN v_keys := ARRAY(SELECT unnest(v_keys) EXCEPT SELECT unnest(v_kept_keys)); END IF;
        UPDATE "pgtopic_frozen".delivery_3 SET state = 'ready' WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM "pgtopic_frozen".delivery_3 WHERE group_id = v_cursor.group_id AND message_id = chosen.id)
    FROM (SELECT (SELECT k.message_id FROM "pgtopic_frozen".delivery_3 k WHERE k.group_id + 0 = v_cursor.group_id AND k.key = freed.key AND k.state IN ('ready', 'waiting') ORDER BY k.message_id LIMIT 1) FROM unnest(v_keys) freed (key) OFFSET 0) chosen (id) WHERE chosen.id IS NOT NULL));
        v_unresolved := (SELECT d.message_id FROM "pgtopic_frozen".delivery_3 d
    WHERE d.group_id = v_cursor.group_id AND d.message_id > v_unresolved - 1 AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1);
      END IF;

      IF isempty(v_keep) THEN
        DELETE FROM "pgtopic_frozen".lease_3 WHERE group_id = v_cursor.group_id AND token = p_token;
      ELSE
        UPDATE "pgtopic_frozen".lease_3 SET ids = v_keep, expires_at = v_now + ((duration_ms) * interval '1 millisecond') WHERE group_id = v_cursor.group_id AND token = p_token;
        INSERT INTO "pgtopic_frozen".key_lease_3 SELECT v_cursor.group_id, p_token, v_kept_keys WHERE v_kept_keys IS NOT NULL;
      END IF;
      UPDATE "pgtopic_frozen".cursor_3 SET committed = least(claimed, v_unresolved - 1,
    (SELECT min(lower(l.ids)) - 1 FROM "pgtopic_frozen".lease_3 l WHERE l.group_id = v_cursor.group_id))
      WHERE group_id = v_cursor.group_id;

      IF p_notify AND v_returned THEN PERFORM pg_notify('pgtopic_pgtopic_frozen', '3'); END IF;
      RETURN json_build_object('status', 'settled', 'failures', coalesce(v_failures, '[]'),
        'done', (SELECT coalesce(sum(upper(span) - lower(span)), 0) FROM unnest(v_done) span),
        'dueInMs', CASE WHEN v_unresolved IS NOT NULL
          THEN 1000 * date_part('epoch', least((SELECT d.due_at FROM "pgtopic_frozen".delivery_3 d WHERE d.group_id = v_cursor.group_id AND d.state = 'ready'
      ORDER BY d.due_at LIMIT 1), (SELECT d.due_at FROM "pgtopic_frozen".delivery_3 d WHERE d.group_id = v_cursor.group_id AND d.state = 'delayed'
      ORDER BY d.due_at LIMIT 1)) - v_now) END);
    END $$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE pgtopic_frozen.app_lease (
    lease text
);

CREATE TABLE pgtopic_frozen.app_ledger (
    id integer
);

CREATE TABLE pgtopic_frozen.binding_1 (
    group_id bigint NOT NULL,
    pattern text NOT NULL COLLATE pg_catalog."C",
    regex text NOT NULL
);

CREATE TABLE pgtopic_frozen.binding_2 (
    group_id bigint NOT NULL,
    pattern text NOT NULL COLLATE pg_catalog."C",
    regex text NOT NULL
);

CREATE TABLE pgtopic_frozen.binding_3 (
    group_id bigint NOT NULL,
    pattern text NOT NULL COLLATE pg_catalog."C",
    regex text NOT NULL
);

CREATE TABLE pgtopic_frozen.binding_log_1 (
    id bigint NOT NULL,
    group_id bigint NOT NULL,
    versions bigint[] NOT NULL,
    bindings text[] NOT NULL,
    declared_by text NOT NULL,
    declared_at timestamp with time zone NOT NULL
);

ALTER TABLE pgtopic_frozen.binding_log_1 ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME pgtopic_frozen.binding_log_1_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE pgtopic_frozen.binding_log_2 (
    id bigint NOT NULL,
    group_id bigint NOT NULL,
    versions bigint[] NOT NULL,
    bindings text[] NOT NULL,
    declared_by text NOT NULL,
    declared_at timestamp with time zone NOT NULL
);

ALTER TABLE pgtopic_frozen.binding_log_2 ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME pgtopic_frozen.binding_log_2_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE pgtopic_frozen.binding_log_3 (
    id bigint NOT NULL,
    group_id bigint NOT NULL,
    versions bigint[] NOT NULL,
    bindings text[] NOT NULL,
    declared_by text NOT NULL,
    declared_at timestamp with time zone NOT NULL
);

ALTER TABLE pgtopic_frozen.binding_log_3 ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME pgtopic_frozen.binding_log_3_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE pgtopic_frozen.compaction_head_1 (
    schema_version bigint DEFAULT 0 NOT NULL,
    compaction_rank bigint DEFAULT 0 NOT NULL,
    head_id bigint DEFAULT 0 NOT NULL,
    tombstone boolean DEFAULT true NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C"
)
WITH (fillfactor='80');

CREATE TABLE pgtopic_frozen.compaction_head_2 (
    schema_version bigint DEFAULT 0 NOT NULL,
    compaction_rank bigint DEFAULT 0 NOT NULL,
    head_id bigint DEFAULT 0 NOT NULL,
    tombstone boolean DEFAULT true NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C"
)
WITH (fillfactor='80');

CREATE TABLE pgtopic_frozen.compaction_head_3 (
    schema_version bigint DEFAULT 0 NOT NULL,
    compaction_rank bigint DEFAULT 0 NOT NULL,
    head_id bigint DEFAULT 0 NOT NULL,
    tombstone boolean DEFAULT true NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C"
)
WITH (fillfactor='80');

CREATE TABLE pgtopic_frozen.consumer_group (
    id bigint NOT NULL,
    topic_id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL
);

ALTER TABLE pgtopic_frozen.consumer_group ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME pgtopic_frozen.consumer_group_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE pgtopic_frozen.cron_job (
    name text NOT NULL COLLATE pg_catalog."C",
    topic_id bigint NOT NULL,
    cron text NOT NULL,
    timezone text NOT NULL,
    schema_version bigint NOT NULL,
    payload json NOT NULL,
    options json NOT NULL,
    paused boolean DEFAULT false NOT NULL,
    next_run_at timestamp with time zone,
    last_run_at timestamp with time zone,
    error text,
    retry_at timestamp with time zone
);

CREATE TABLE pgtopic_frozen.cursor_1 (
    group_id bigint NOT NULL,
    claimed bigint NOT NULL,
    committed bigint NOT NULL,
    skipped bigint DEFAULT 0 NOT NULL,
    final_id bigint DEFAULT 0 NOT NULL,
    gap_id bigint,
    gap_since timestamp with time zone,
    gap_holders text[],
    paused boolean DEFAULT false NOT NULL,
    versions bigint[] NOT NULL,
    declaration text NOT NULL
)
WITH (fillfactor='20');

CREATE TABLE pgtopic_frozen.cursor_2 (
    group_id bigint NOT NULL,
    claimed bigint NOT NULL,
    committed bigint NOT NULL,
    skipped bigint DEFAULT 0 NOT NULL,
    final_id bigint DEFAULT 0 NOT NULL,
    gap_id bigint,
    gap_since timestamp with time zone,
    gap_holders text[],
    paused boolean DEFAULT false NOT NULL,
    versions bigint[] NOT NULL,
    declaration text NOT NULL
)
WITH (fillfactor='20');

CREATE TABLE pgtopic_frozen.cursor_3 (
    group_id bigint NOT NULL,
    claimed bigint NOT NULL,
    committed bigint NOT NULL,
    skipped bigint DEFAULT 0 NOT NULL,
    final_id bigint DEFAULT 0 NOT NULL,
    gap_id bigint,
    gap_since timestamp with time zone,
    gap_holders text[],
    paused boolean DEFAULT false NOT NULL,
    versions bigint[] NOT NULL,
    declaration text NOT NULL
)
WITH (fillfactor='20');

CREATE TABLE pgtopic_frozen.delivery_1 (
    group_id bigint NOT NULL,
    message_id bigint NOT NULL,
    schema_version bigint NOT NULL,
    due_at timestamp with time zone NOT NULL,
    failed_at timestamp with time zone,
    bytes integer NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    expiries integer DEFAULT 0 NOT NULL,
    state text NOT NULL,
    key text COLLATE pg_catalog."C",
    error text
);

CREATE TABLE pgtopic_frozen.delivery_2 (
    group_id bigint NOT NULL,
    message_id bigint NOT NULL,
    schema_version bigint NOT NULL,
    due_at timestamp with time zone NOT NULL,
    failed_at timestamp with time zone,
    bytes integer NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    expiries integer DEFAULT 0 NOT NULL,
    state text NOT NULL,
    key text COLLATE pg_catalog."C",
    error text
);

CREATE TABLE pgtopic_frozen.delivery_3 (
    group_id bigint NOT NULL,
    message_id bigint NOT NULL,
    schema_version bigint NOT NULL,
    due_at timestamp with time zone NOT NULL,
    failed_at timestamp with time zone,
    bytes integer NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    expiries integer DEFAULT 0 NOT NULL,
    state text NOT NULL,
    key text COLLATE pg_catalog."C",
    error text
);

CREATE TABLE pgtopic_frozen.delivery_log_1 (
    group_id bigint NOT NULL,
    message_id bigint NOT NULL,
    schema_version bigint NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    attempt integer NOT NULL,
    outcome text NOT NULL,
    error text
);

CREATE TABLE pgtopic_frozen.delivery_log_2 (
    group_id bigint NOT NULL,
    message_id bigint NOT NULL,
    schema_version bigint NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    attempt integer NOT NULL,
    outcome text NOT NULL,
    error text
);

CREATE TABLE pgtopic_frozen.delivery_log_3 (
    group_id bigint NOT NULL,
    message_id bigint NOT NULL,
    schema_version bigint NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    attempt integer NOT NULL,
    outcome text NOT NULL,
    error text
);

CREATE TABLE pgtopic_frozen.idempotency_key_1 (
    message_id bigint,
    expires_at timestamp with time zone NOT NULL,
    key_hash bytea NOT NULL,
    reply text
);

CREATE TABLE pgtopic_frozen.idempotency_key_2 (
    message_id bigint,
    expires_at timestamp with time zone NOT NULL,
    key_hash bytea NOT NULL,
    reply text
);

CREATE TABLE pgtopic_frozen.idempotency_key_3 (
    message_id bigint,
    expires_at timestamp with time zone NOT NULL,
    key_hash bytea NOT NULL,
    reply text
);

CREATE TABLE pgtopic_frozen.key_lease_1 (
    group_id bigint NOT NULL,
    token uuid NOT NULL,
    keys text[] NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY pgtopic_frozen.key_lease_1 ALTER COLUMN keys SET STORAGE EXTERNAL;

CREATE TABLE pgtopic_frozen.key_lease_2 (
    group_id bigint NOT NULL,
    token uuid NOT NULL,
    keys text[] NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY pgtopic_frozen.key_lease_2 ALTER COLUMN keys SET STORAGE EXTERNAL;

CREATE TABLE pgtopic_frozen.key_lease_3 (
    group_id bigint NOT NULL,
    token uuid NOT NULL,
    keys text[] NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY pgtopic_frozen.key_lease_3 ALTER COLUMN keys SET STORAGE EXTERNAL;

CREATE TABLE pgtopic_frozen.lease_1 (
    group_id bigint NOT NULL,
    token uuid NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    duration_ms bigint NOT NULL,
    max_attempts bigint NOT NULL,
    backoff_ms bigint NOT NULL,
    max_backoff_ms bigint NOT NULL,
    ordered boolean NOT NULL,
    solo boolean NOT NULL,
    ids int8multirange NOT NULL,
    done int8multirange DEFAULT '{}'::int8multirange NOT NULL
)
WITH (fillfactor='50');

CREATE TABLE pgtopic_frozen.lease_2 (
    group_id bigint NOT NULL,
    token uuid NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    duration_ms bigint NOT NULL,
    max_attempts bigint NOT NULL,
    backoff_ms bigint NOT NULL,
    max_backoff_ms bigint NOT NULL,
    ordered boolean NOT NULL,
    solo boolean NOT NULL,
    ids int8multirange NOT NULL,
    done int8multirange DEFAULT '{}'::int8multirange NOT NULL
)
WITH (fillfactor='50');

CREATE TABLE pgtopic_frozen.lease_3 (
    group_id bigint NOT NULL,
    token uuid NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    duration_ms bigint NOT NULL,
    max_attempts bigint NOT NULL,
    backoff_ms bigint NOT NULL,
    max_backoff_ms bigint NOT NULL,
    ordered boolean NOT NULL,
    solo boolean NOT NULL,
    ids int8multirange NOT NULL,
    done int8multirange DEFAULT '{}'::int8multirange NOT NULL
)
WITH (fillfactor='50');

CREATE SEQUENCE pgtopic_frozen.message_id_1
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    MAXVALUE 9007199254740991
    CACHE 1;

CREATE SEQUENCE pgtopic_frozen.message_id_2
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    MAXVALUE 9007199254740991
    CACHE 1;

CREATE SEQUENCE pgtopic_frozen.message_id_3
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    MAXVALUE 9007199254740991
    CACHE 1;

CREATE TABLE pgtopic_frozen.message_log_1 (
    id bigint NOT NULL,
    schema_version bigint NOT NULL,
    compaction_rank bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    deliver_at timestamp with time zone,
    bytes integer NOT NULL,
    key text COLLATE pg_catalog."C",
    routing_key text COLLATE pg_catalog."C",
    headers json,
    payload json NOT NULL
)
PARTITION BY RANGE (id);

CREATE TABLE pgtopic_frozen.message_log_1_p0 (
    id bigint NOT NULL,
    schema_version bigint NOT NULL,
    compaction_rank bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    deliver_at timestamp with time zone,
    bytes integer NOT NULL,
    key text COLLATE pg_catalog."C",
    routing_key text COLLATE pg_catalog."C",
    headers json,
    payload json NOT NULL
);

CREATE TABLE pgtopic_frozen.message_log_1_p1 (
    id bigint NOT NULL,
    schema_version bigint NOT NULL,
    compaction_rank bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    deliver_at timestamp with time zone,
    bytes integer NOT NULL,
    key text COLLATE pg_catalog."C",
    routing_key text COLLATE pg_catalog."C",
    headers json,
    payload json NOT NULL
);

CREATE TABLE pgtopic_frozen.message_log_1_p2 (
    id bigint NOT NULL,
    schema_version bigint NOT NULL,
    compaction_rank bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    deliver_at timestamp with time zone,
    bytes integer NOT NULL,
    key text COLLATE pg_catalog."C",
    routing_key text COLLATE pg_catalog."C",
    headers json,
    payload json NOT NULL
);

CREATE TABLE pgtopic_frozen.message_log_1_p3 (
    id bigint NOT NULL,
    schema_version bigint NOT NULL,
    compaction_rank bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    deliver_at timestamp with time zone,
    bytes integer NOT NULL,
    key text COLLATE pg_catalog."C",
    routing_key text COLLATE pg_catalog."C",
    headers json,
    payload json NOT NULL
);

CREATE TABLE pgtopic_frozen.message_log_2 (
    id bigint NOT NULL,
    schema_version bigint NOT NULL,
    compaction_rank bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    deliver_at timestamp with time zone,
    bytes integer NOT NULL,
    key text COLLATE pg_catalog."C",
    routing_key text COLLATE pg_catalog."C",
    headers json,
    payload json NOT NULL
)
PARTITION BY RANGE (id);

CREATE TABLE pgtopic_frozen.message_log_2_p0 (
    id bigint NOT NULL,
    schema_version bigint NOT NULL,
    compaction_rank bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    deliver_at timestamp with time zone,
    bytes integer NOT NULL,
    key text COLLATE pg_catalog."C",
    routing_key text COLLATE pg_catalog."C",
    headers json,
    payload json NOT NULL
);

CREATE TABLE pgtopic_frozen.message_log_3 (
    id bigint NOT NULL,
    schema_version bigint NOT NULL,
    compaction_rank bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    deliver_at timestamp with time zone,
    bytes integer NOT NULL,
    key text COLLATE pg_catalog."C",
    routing_key text COLLATE pg_catalog."C",
    headers json,
    payload json NOT NULL
)
PARTITION BY RANGE (id);

CREATE TABLE pgtopic_frozen.message_log_3_p0 (
    id bigint NOT NULL,
    schema_version bigint NOT NULL,
    compaction_rank bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    deliver_at timestamp with time zone,
    bytes integer NOT NULL,
    key text COLLATE pg_catalog."C",
    routing_key text COLLATE pg_catalog."C",
    headers json,
    payload json NOT NULL
);

CREATE TABLE pgtopic_frozen.migration_log (
    topic_id bigint,
    step integer NOT NULL,
    name text NOT NULL,
    min_library text NOT NULL,
    error text,
    run_by text NOT NULL,
    run_at timestamp with time zone NOT NULL
);

CREATE TABLE pgtopic_frozen.system (
    id smallint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    CONSTRAINT system_id_check CHECK ((id = 1))
);

CREATE TABLE pgtopic_frozen.topic (
    id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    partition_size bigint NOT NULL,
    compacted boolean NOT NULL,
    retention_ms bigint,
    drop_unsettled boolean NOT NULL,
    idempotency_key_ttl_ms bigint NOT NULL,
    delivery_log text NOT NULL,
    destroying boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone NOT NULL
);

ALTER TABLE pgtopic_frozen.topic ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME pgtopic_frozen.topic_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE pgtopic_frozen.topic_log (
    topic_id bigint NOT NULL,
    id bigint NOT NULL,
    change text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    partition_size bigint NOT NULL,
    compacted boolean NOT NULL,
    retention_ms bigint,
    drop_unsettled boolean NOT NULL,
    idempotency_key_ttl_ms bigint NOT NULL,
    delivery_log text NOT NULL,
    declared_by text NOT NULL,
    declared_at timestamp with time zone NOT NULL
);

ALTER TABLE pgtopic_frozen.topic_log ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME pgtopic_frozen.topic_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE pgtopic_frozen.worker (
    id bigint NOT NULL,
    kind text NOT NULL,
    system_id smallint,
    topic_id bigint,
    group_id bigint,
    due_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    planned_for text,
    rest_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    progress json,
    last_run_at timestamp with time zone,
    error text,
    failures integer DEFAULT 0 NOT NULL,
    CONSTRAINT worker_check CHECK ((num_nonnulls(system_id, topic_id, group_id) = 1))
);

ALTER TABLE pgtopic_frozen.worker ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME pgtopic_frozen.worker_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE pgtopic_frozen.worker_instance (
    id uuid NOT NULL,
    worker_id bigint NOT NULL,
    identity text NOT NULL,
    waiting_for text,
    sole boolean DEFAULT false NOT NULL,
    started_at timestamp with time zone NOT NULL,
    heartbeat_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL
);

ALTER TABLE ONLY pgtopic_frozen.message_log_1 ATTACH PARTITION pgtopic_frozen.message_log_1_p0 FOR VALUES FROM ('1') TO ('5');

ALTER TABLE ONLY pgtopic_frozen.message_log_1 ATTACH PARTITION pgtopic_frozen.message_log_1_p1 FOR VALUES FROM ('5') TO ('9');

ALTER TABLE ONLY pgtopic_frozen.message_log_1 ATTACH PARTITION pgtopic_frozen.message_log_1_p2 FOR VALUES FROM ('9') TO ('13');

ALTER TABLE ONLY pgtopic_frozen.message_log_1 ATTACH PARTITION pgtopic_frozen.message_log_1_p3 FOR VALUES FROM ('13') TO ('17');

ALTER TABLE ONLY pgtopic_frozen.message_log_2 ATTACH PARTITION pgtopic_frozen.message_log_2_p0 FOR VALUES FROM ('1') TO ('1000001');

ALTER TABLE ONLY pgtopic_frozen.message_log_3 ATTACH PARTITION pgtopic_frozen.message_log_3_p0 FOR VALUES FROM ('1') TO ('1000001');

INSERT INTO pgtopic_frozen.app_lease (lease) VALUES ('2d9c3ec5-428a-47b8-8996-4082812330ac');

INSERT INTO pgtopic_frozen.app_ledger (id) VALUES (1);
INSERT INTO pgtopic_frozen.app_ledger (id) VALUES (2);

INSERT INTO pgtopic_frozen.binding_1 (group_id, pattern, regex) VALUES (4, '*.refunded', '\.[^.]*\.refunded');
INSERT INTO pgtopic_frozen.binding_1 (group_id, pattern, regex) VALUES (4, 'eu.#', '\.eu(?:\..*)?');

INSERT INTO pgtopic_frozen.binding_log_1 (id, group_id, versions, bindings, declared_by, declared_at) OVERRIDING SYSTEM VALUE VALUES (1, 2, '{1}', '{}', 'before', '2026-03-02 12:00:00+00');
INSERT INTO pgtopic_frozen.binding_log_1 (id, group_id, versions, bindings, declared_by, declared_at) OVERRIDING SYSTEM VALUE VALUES (2, 3, '{1,2}', '{}', 'before', '2026-03-02 12:00:00+00');
INSERT INTO pgtopic_frozen.binding_log_1 (id, group_id, versions, bindings, declared_by, declared_at) OVERRIDING SYSTEM VALUE VALUES (3, 4, '{1,2}', '{*.refunded,eu.#}', 'before', '2026-03-02 12:00:00+00');

INSERT INTO pgtopic_frozen.binding_log_2 (id, group_id, versions, bindings, declared_by, declared_at) OVERRIDING SYSTEM VALUE VALUES (1, 1, '{1}', '{}', 'before', '2026-03-02 10:00:00+00');

INSERT INTO pgtopic_frozen.binding_log_3 (id, group_id, versions, bindings, declared_by, declared_at) OVERRIDING SYSTEM VALUE VALUES (1, 5, '{1}', '{}', 'frozen', '2026-03-02 12:00:00+00');
INSERT INTO pgtopic_frozen.binding_log_3 (id, group_id, versions, bindings, declared_by, declared_at) OVERRIDING SYSTEM VALUE VALUES (2, 6, '{1,2}', '{}', 'before', '2026-03-02 12:00:00+00');

INSERT INTO pgtopic_frozen.compaction_head_2 (schema_version, compaction_rank, head_id, tombstone, key) VALUES (1, 0, 2, false, 'apple');
INSERT INTO pgtopic_frozen.compaction_head_2 (schema_version, compaction_rank, head_id, tombstone, key) VALUES (1, 5, 4, false, 'plum');
INSERT INTO pgtopic_frozen.compaction_head_2 (schema_version, compaction_rank, head_id, tombstone, key) VALUES (1, 0, 5, true, 'pear');
INSERT INTO pgtopic_frozen.compaction_head_2 (schema_version, compaction_rank, head_id, tombstone, key) VALUES (1, 0, 7, false, 'fig');

INSERT INTO pgtopic_frozen.consumer_group (id, topic_id, name, created_at) OVERRIDING SYSTEM VALUE VALUES (1, 2, 'cache', '2026-03-02 10:00:00+00');
INSERT INTO pgtopic_frozen.consumer_group (id, topic_id, name, created_at) OVERRIDING SYSTEM VALUE VALUES (2, 1, 'billing', '2026-03-02 12:00:00+00');
INSERT INTO pgtopic_frozen.consumer_group (id, topic_id, name, created_at) OVERRIDING SYSTEM VALUE VALUES (3, 1, 'archive', '2026-03-02 12:00:00+00');
INSERT INTO pgtopic_frozen.consumer_group (id, topic_id, name, created_at) OVERRIDING SYSTEM VALUE VALUES (4, 1, 'europe', '2026-03-02 12:00:00+00');
INSERT INTO pgtopic_frozen.consumer_group (id, topic_id, name, created_at) OVERRIDING SYSTEM VALUE VALUES (5, 3, 'ledger', '2026-03-02 12:00:00+00');
INSERT INTO pgtopic_frozen.consumer_group (id, topic_id, name, created_at) OVERRIDING SYSTEM VALUE VALUES (6, 3, 'receipts', '2026-03-02 12:00:00+00');

INSERT INTO pgtopic_frozen.cron_job (name, topic_id, cron, timezone, schema_version, payload, options, paused, next_run_at, last_run_at, error, retry_at) VALUES ('hourly', 3, '0 * * * *', 'Europe/Berlin', 2, '"tick"', '{"key":"clock","headers":{"from":"schedule"}}', false, '2026-03-02 13:00:00+00', NULL, NULL, NULL);
INSERT INTO pgtopic_frozen.cron_job (name, topic_id, cron, timezone, schema_version, payload, options, paused, next_run_at, last_run_at, error, retry_at) VALUES ('nightly', 3, '@daily', 'UTC', 2, '"night"', '{}', true, NULL, NULL, NULL, NULL);

INSERT INTO pgtopic_frozen.cursor_1 (group_id, claimed, committed, skipped, final_id, gap_id, gap_since, gap_holders, paused, versions, declaration) VALUES (4, 11, 10, 9, 0, NULL, NULL, NULL, false, '{1,2}', '{"versions":[1,2],"bindings":["*.refunded","eu.#"]}');
INSERT INTO pgtopic_frozen.cursor_1 (group_id, claimed, committed, skipped, final_id, gap_id, gap_since, gap_holders, paused, versions, declaration) VALUES (3, 1, 1, 0, 0, NULL, NULL, NULL, true, '{1,2}', '{"versions":[1,2],"bindings":[]}');
INSERT INTO pgtopic_frozen.cursor_1 (group_id, claimed, committed, skipped, final_id, gap_id, gap_since, gap_holders, paused, versions, declaration) VALUES (2, 9, 1, 0, 0, NULL, NULL, NULL, false, '{1}', '{"versions":[1],"bindings":[]}');

INSERT INTO pgtopic_frozen.cursor_2 (group_id, claimed, committed, skipped, final_id, gap_id, gap_since, gap_holders, paused, versions, declaration) VALUES (1, 4, 4, 1, 0, NULL, NULL, NULL, false, '{1}', '{"versions":[1],"bindings":[]}');

INSERT INTO pgtopic_frozen.cursor_3 (group_id, claimed, committed, skipped, final_id, gap_id, gap_since, gap_holders, paused, versions, declaration) VALUES (5, 3, 0, 0, 0, NULL, NULL, NULL, false, '{1}', '{"versions":[1],"bindings":[]}');
INSERT INTO pgtopic_frozen.cursor_3 (group_id, claimed, committed, skipped, final_id, gap_id, gap_since, gap_holders, paused, versions, declaration) VALUES (6, 3, 3, 0, 0, 5, '2026-03-02 12:00:00+00', '{3/93}', false, '{1,2}', '{"versions":[1,2],"bindings":[]}');

INSERT INTO pgtopic_frozen.delivery_1 (group_id, message_id, schema_version, due_at, failed_at, bytes, attempts, expiries, state, key, error) VALUES (2, 5, 1, '2026-03-02 12:30:00+00', NULL, 9, 0, 0, 'delayed', NULL, NULL);
INSERT INTO pgtopic_frozen.delivery_1 (group_id, message_id, schema_version, due_at, failed_at, bytes, attempts, expiries, state, key, error) VALUES (2, 3, 1, '2026-03-02 12:00:00+00', NULL, 18, 0, 0, 'waiting', 'b', NULL);
INSERT INTO pgtopic_frozen.delivery_1 (group_id, message_id, schema_version, due_at, failed_at, bytes, attempts, expiries, state, key, error) VALUES (2, 4, 1, '2026-03-02 12:00:00+00', '2026-03-02 12:00:00+00', 8, 1, 0, 'dead', NULL, 'No such account');
INSERT INTO pgtopic_frozen.delivery_1 (group_id, message_id, schema_version, due_at, failed_at, bytes, attempts, expiries, state, key, error) VALUES (2, 2, 1, '2026-03-02 12:09:23.965+00', '2026-03-02 12:00:00+00', 12, 1, 0, 'ready', 'b', 'The bank is down');
INSERT INTO pgtopic_frozen.delivery_1 (group_id, message_id, schema_version, due_at, failed_at, bytes, attempts, expiries, state, key, error) VALUES (2, 8, 1, '2026-03-02 12:00:00+00', NULL, 18, 0, 0, 'waiting', 'c', NULL);

INSERT INTO pgtopic_frozen.delivery_log_1 (group_id, message_id, schema_version, recorded_at, attempt, outcome, error) VALUES (2, 2, 1, '2026-03-02 12:00:00+00', 1, 'retry', 'The bank is down');
INSERT INTO pgtopic_frozen.delivery_log_1 (group_id, message_id, schema_version, recorded_at, attempt, outcome, error) VALUES (2, 4, 1, '2026-03-02 12:00:00+00', 1, 'dead', 'No such account');

INSERT INTO pgtopic_frozen.delivery_log_3 (group_id, message_id, schema_version, recorded_at, attempt, outcome, error) VALUES (6, 1, 1, '2026-03-02 12:00:00+00', 1, 'done', NULL);
INSERT INTO pgtopic_frozen.delivery_log_3 (group_id, message_id, schema_version, recorded_at, attempt, outcome, error) VALUES (6, 2, 1, '2026-03-02 12:00:00+00', 1, 'done', NULL);
INSERT INTO pgtopic_frozen.delivery_log_3 (group_id, message_id, schema_version, recorded_at, attempt, outcome, error) VALUES (6, 3, 1, '2026-03-02 12:00:00+00', 1, 'done', NULL);

INSERT INTO pgtopic_frozen.idempotency_key_1 (message_id, expires_at, key_hash, reply) VALUES (1, '2026-03-03 12:00:00+00', '\x4b08242598e89818f98b9cf7ec0d8ee9033be2c56e579847b0d60b6db516f746', NULL);
INSERT INTO pgtopic_frozen.idempotency_key_1 (message_id, expires_at, key_hash, reply) VALUES (NULL, '2026-03-02 13:00:00+00', '\x01a2acfca0c45fbafba332d04172a5653ea78807f4b7', '[1,2,3,4,5]');
INSERT INTO pgtopic_frozen.idempotency_key_1 (message_id, expires_at, key_hash, reply) VALUES (NULL, '2026-03-02 13:00:00+00', '\x01a2acfca156c826d3819dad43e8bb835a95e6c87bb3', '6');
INSERT INTO pgtopic_frozen.idempotency_key_1 (message_id, expires_at, key_hash, reply) VALUES (NULL, '2026-03-02 13:00:00+00', '\x01a2acfca17feaa40abcc2284138a1ff6999a2de6b62', '8');
INSERT INTO pgtopic_frozen.idempotency_key_1 (message_id, expires_at, key_hash, reply) VALUES (NULL, '2026-03-02 13:00:00+00', '\x01a2acfca1e5902562df33264866aa59f3af5e4e12fe', '10');
INSERT INTO pgtopic_frozen.idempotency_key_1 (message_id, expires_at, key_hash, reply) VALUES (NULL, '2026-03-02 13:00:00+00', '\x01a2acfca1f2af80f35d97054202a7392a00564f6123', '11');

INSERT INTO pgtopic_frozen.idempotency_key_2 (message_id, expires_at, key_hash, reply) VALUES (NULL, '2026-03-02 13:00:00+00', '\x01a2acfca0af51a07fb1b2d04af2be9e1bebb31b8766', '5');
INSERT INTO pgtopic_frozen.idempotency_key_2 (message_id, expires_at, key_hash, reply) VALUES (NULL, '2026-03-02 13:00:00+00', '\x01a2acfca0b325d63f89b39b4bb9acaf18dd2a6f3966', '6');
INSERT INTO pgtopic_frozen.idempotency_key_2 (message_id, expires_at, key_hash, reply) VALUES (NULL, '2026-03-02 13:00:00+00', '\x01a2acfca0b8fafcb5e4ea2140e580678c17520f3b79', '7');

INSERT INTO pgtopic_frozen.idempotency_key_3 (message_id, expires_at, key_hash, reply) VALUES (NULL, '2026-03-02 13:00:00+00', '\x01a2acfca21637abd329d1c5430b863fca0244ad395e', '1');
INSERT INTO pgtopic_frozen.idempotency_key_3 (message_id, expires_at, key_hash, reply) VALUES (NULL, '2026-03-02 13:00:00+00', '\x01a2acfca252c080a83fbc8643d18de7d7b91b13b1bc', '5');

INSERT INTO pgtopic_frozen.key_lease_1 (group_id, token, keys) VALUES (2, '2d9c3ec5-428a-47b8-8996-4082812330ac', '{c}');
INSERT INTO pgtopic_frozen.key_lease_1 (group_id, token, keys) VALUES (2, '03c0ca8f-0ece-4145-9107-d4b30b2abfae', '{d}');

INSERT INTO pgtopic_frozen.lease_1 (group_id, token, expires_at, duration_ms, max_attempts, backoff_ms, max_backoff_ms, ordered, solo, ids, done) VALUES (2, '2d9c3ec5-428a-47b8-8996-4082812330ac', '2026-03-02 12:05:00+00', 300000, 3, 600000, 3600000, true, false, '{[6,8)}', '{}');
INSERT INTO pgtopic_frozen.lease_1 (group_id, token, expires_at, duration_ms, max_attempts, backoff_ms, max_backoff_ms, ordered, solo, ids, done) VALUES (2, '03c0ca8f-0ece-4145-9107-d4b30b2abfae', '2026-03-02 12:01:00+00', 60000, 3, 600000, 3600000, true, false, '{[9,10)}', '{}');
INSERT INTO pgtopic_frozen.lease_1 (group_id, token, expires_at, duration_ms, max_attempts, backoff_ms, max_backoff_ms, ordered, solo, ids, done) VALUES (4, '41c7e90c-1139-4649-adc1-758d5ebd0623', '2026-03-02 12:00:30+00', 30000, 5, 1000, 3600000, true, false, '{[11,12)}', '{}');

INSERT INTO pgtopic_frozen.lease_3 (group_id, token, expires_at, duration_ms, max_attempts, backoff_ms, max_backoff_ms, ordered, solo, ids, done) VALUES (5, '266791dc-5b3a-4f8b-9d98-72b490039514', '2026-03-02 12:00:30+00', 30000, 5, 1000, 3600000, true, false, '{[1,4)}', '{[1,3)}');

INSERT INTO pgtopic_frozen.message_log_1_p0 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (1, 1, 0, '2026-03-02 12:00:00+00', NULL, 81, 'a', 'eu.placed', '{"trace":"t1"}', '{"text":"é 注文 ''\"\\\n\u0000","amount":9.5,"items":[null,true]}');
INSERT INTO pgtopic_frozen.message_log_1_p0 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (2, 1, 0, '2026-03-02 12:00:00+00', NULL, 12, 'b', NULL, NULL, '"fails once"');
INSERT INTO pgtopic_frozen.message_log_1_p0 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (3, 1, 0, '2026-03-02 12:00:00+00', NULL, 18, 'b', NULL, NULL, '"behind the retry"');
INSERT INTO pgtopic_frozen.message_log_1_p0 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (4, 1, 0, '2026-03-02 12:00:00+00', NULL, 8, NULL, NULL, NULL, '"poison"');

INSERT INTO pgtopic_frozen.message_log_1_p1 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (5, 1, 0, '2026-03-02 12:00:00+00', '2026-03-02 12:30:00+00', 9, NULL, NULL, NULL, '"delayed"');
INSERT INTO pgtopic_frozen.message_log_1_p1 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (6, 1, 0, '2026-03-02 12:00:00+00', NULL, 8, 'c', NULL, NULL, '"leased"');
INSERT INTO pgtopic_frozen.message_log_1_p1 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (7, 1, 0, '2026-03-02 12:00:00+00', NULL, 12, NULL, NULL, NULL, '"leased too"');
INSERT INTO pgtopic_frozen.message_log_1_p1 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (8, 1, 0, '2026-03-02 12:00:00+00', NULL, 18, 'c', NULL, NULL, '"behind the lease"');

INSERT INTO pgtopic_frozen.message_log_1_p2 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (9, 1, 0, '2026-03-02 12:00:00+00', NULL, 11, 'd', NULL, NULL, '"abandoned"');
INSERT INTO pgtopic_frozen.message_log_1_p2 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (10, 1, 0, '2026-03-02 12:00:00+00', NULL, 8, 'd', 'us.placed', NULL, '"unread"');
INSERT INTO pgtopic_frozen.message_log_1_p2 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (11, 2, 0, '2026-03-02 12:00:00+00', NULL, 17, NULL, 'us.refunded', NULL, '"a newer version"');

INSERT INTO pgtopic_frozen.message_log_2_p0 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (2, 1, 0, '2026-03-02 10:00:00+00', NULL, 1, 'apple', NULL, NULL, '2');
INSERT INTO pgtopic_frozen.message_log_2_p0 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (3, 1, 0, '2026-03-02 10:00:00+00', NULL, 1, 'pear', NULL, NULL, '3');
INSERT INTO pgtopic_frozen.message_log_2_p0 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (4, 1, 5, '2026-03-02 10:00:00+00', NULL, 1, 'plum', NULL, NULL, '4');
INSERT INTO pgtopic_frozen.message_log_2_p0 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (5, 1, 0, '2026-03-02 12:00:00+00', NULL, 4, 'pear', NULL, NULL, 'null');
INSERT INTO pgtopic_frozen.message_log_2_p0 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (6, 1, 0, '2026-03-02 12:00:00+00', NULL, 1, 'fig', NULL, NULL, '6');
INSERT INTO pgtopic_frozen.message_log_2_p0 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (7, 1, 0, '2026-03-02 12:00:00+00', NULL, 1, 'fig', NULL, NULL, '7');

INSERT INTO pgtopic_frozen.message_log_3_p0 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (1, 1, 0, '2026-03-02 12:00:00+00', NULL, 1, NULL, NULL, NULL, '1');
INSERT INTO pgtopic_frozen.message_log_3_p0 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (2, 1, 0, '2026-03-02 12:00:00+00', NULL, 1, NULL, NULL, NULL, '2');
INSERT INTO pgtopic_frozen.message_log_3_p0 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (3, 1, 0, '2026-03-02 12:00:00+00', NULL, 1, NULL, NULL, NULL, '3');
INSERT INTO pgtopic_frozen.message_log_3_p0 (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload) VALUES (5, 1, 0, '2026-03-02 12:00:00+00', NULL, 1, NULL, NULL, NULL, '5');

INSERT INTO pgtopic_frozen.migration_log (topic_id, step, name, min_library, error, run_by, run_at) VALUES (NULL, 1, 'baseline', '0.1.0', NULL, 'before', '2026-12-25 11:36:06.507+00');
INSERT INTO pgtopic_frozen.migration_log (topic_id, step, name, min_library, error, run_by, run_at) VALUES (1, 1, 'baseline', '0.1.0', NULL, 'before', '2026-03-02 10:00:00+00');
INSERT INTO pgtopic_frozen.migration_log (topic_id, step, name, min_library, error, run_by, run_at) VALUES (2, 1, 'baseline', '0.1.0', NULL, 'before', '2026-03-02 10:00:00+00');
INSERT INTO pgtopic_frozen.migration_log (topic_id, step, name, min_library, error, run_by, run_at) VALUES (3, 1, 'baseline', '0.1.0', NULL, 'before', '2026-03-02 10:00:00+00');

INSERT INTO pgtopic_frozen.system (id, created_at) VALUES (1, '2026-12-25 11:36:06.462+00');

INSERT INTO pgtopic_frozen.topic (id, name, partition_size, compacted, retention_ms, drop_unsettled, idempotency_key_ttl_ms, delivery_log, destroying, created_at) OVERRIDING SYSTEM VALUE VALUES (1, 'orders', 4, false, 604800000, false, 86400000, 'failures', false, '2026-03-02 10:00:00+00');
INSERT INTO pgtopic_frozen.topic (id, name, partition_size, compacted, retention_ms, drop_unsettled, idempotency_key_ttl_ms, delivery_log, destroying, created_at) OVERRIDING SYSTEM VALUE VALUES (2, 'prices', 1000000, true, 3600000, false, 86400000, 'failures', false, '2026-03-02 10:00:00+00');
INSERT INTO pgtopic_frozen.topic (id, name, partition_size, compacted, retention_ms, drop_unsettled, idempotency_key_ttl_ms, delivery_log, destroying, created_at) OVERRIDING SYSTEM VALUE VALUES (3, 'payments', 1000000, false, NULL, false, 86400000, 'all', false, '2026-03-02 10:00:00+00');

INSERT INTO pgtopic_frozen.topic_log (topic_id, id, change, name, partition_size, compacted, retention_ms, drop_unsettled, idempotency_key_ttl_ms, delivery_log, declared_by, declared_at) OVERRIDING SYSTEM VALUE VALUES (1, 1, 'create', 'purchases', 4, false, 604800000, false, 86400000, 'failures', 'before', '2026-03-02 10:00:00+00');
INSERT INTO pgtopic_frozen.topic_log (topic_id, id, change, name, partition_size, compacted, retention_ms, drop_unsettled, idempotency_key_ttl_ms, delivery_log, declared_by, declared_at) OVERRIDING SYSTEM VALUE VALUES (1, 2, 'rename', 'orders', 4, false, 604800000, false, 86400000, 'failures', 'before', '2026-03-02 10:00:00+00');
INSERT INTO pgtopic_frozen.topic_log (topic_id, id, change, name, partition_size, compacted, retention_ms, drop_unsettled, idempotency_key_ttl_ms, delivery_log, declared_by, declared_at) OVERRIDING SYSTEM VALUE VALUES (2, 3, 'create', 'prices', 1000000, true, 3600000, false, 86400000, 'failures', 'before', '2026-03-02 10:00:00+00');
INSERT INTO pgtopic_frozen.topic_log (topic_id, id, change, name, partition_size, compacted, retention_ms, drop_unsettled, idempotency_key_ttl_ms, delivery_log, declared_by, declared_at) OVERRIDING SYSTEM VALUE VALUES (3, 4, 'create', 'payments', 1000000, false, NULL, false, 86400000, 'all', 'before', '2026-03-02 10:00:00+00');

INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (1, 'consume', NULL, NULL, 1, '-infinity', NULL, '-infinity', NULL, NULL, NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (9, 'cleanup', 1, NULL, NULL, '-infinity', NULL, '-infinity', NULL, NULL, NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (10, 'schedules', 1, NULL, NULL, '-infinity', NULL, '-infinity', NULL, NULL, NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (11, 'upkeep', 1, NULL, NULL, '-infinity', NULL, '-infinity', NULL, '2026-03-02 12:00:00+00', NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (2, 'expiry', NULL, 1, NULL, '2026-03-02 13:00:00+00', '604800000 86400000', '2026-03-02 12:03:00+00', NULL, NULL, NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (3, 'retention', NULL, 1, NULL, '2026-03-02 13:00:00+00', '604800000 false', '2026-03-02 13:00:00+00', NULL, NULL, NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (6, 'expiry', NULL, 3, NULL, '2026-03-02 13:00:00+00', ' 86400000', '2026-03-02 12:03:00+00', NULL, NULL, NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (7, 'retention', NULL, 3, NULL, 'infinity', 'none', '2026-03-02 13:00:00+00', NULL, NULL, NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (4, 'expiry', NULL, 2, NULL, '2026-03-02 12:00:00+00', '3600000 86400000', '2026-03-02 12:03:00+00', NULL, '2026-03-02 12:00:00+00', NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (5, 'retention', NULL, 2, NULL, '2026-03-02 12:00:00+00', '3600000 false', '2026-03-02 12:03:00+00', '{"position":4,"spared":3,"startedAt":1772452800000,"partition":0,"left":null,"blockers":[],"dropUnsettled":false}', '2026-03-02 12:00:00+00', NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (8, 'binding_log', 1, NULL, NULL, '2026-03-02 13:00:00+00', NULL, '2026-03-02 12:00:00+00', '0', '2026-03-02 12:00:00+00', NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (12, 'consume', NULL, NULL, 2, '-infinity', NULL, '-infinity', NULL, NULL, NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (13, 'consume', NULL, NULL, 3, '-infinity', NULL, '-infinity', NULL, NULL, NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (14, 'consume', NULL, NULL, 4, '-infinity', NULL, '-infinity', NULL, NULL, NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (15, 'consume', NULL, NULL, 5, '-infinity', NULL, '-infinity', NULL, NULL, NULL, 0);
INSERT INTO pgtopic_frozen.worker (id, kind, system_id, topic_id, group_id, due_at, planned_for, rest_until, progress, last_run_at, error, failures) OVERRIDING SYSTEM VALUE VALUES (16, 'consume', NULL, NULL, 6, '-infinity', NULL, '-infinity', NULL, NULL, NULL, 0);

INSERT INTO pgtopic_frozen.worker_instance (id, worker_id, identity, waiting_for, sole, started_at, heartbeat_at, expires_at) VALUES ('d18a0d52-82fb-46ac-a718-1d55f7c04d2f', 14, 'before', NULL, false, '2026-03-02 12:00:00+00', '2026-03-02 12:00:00+00', '2026-03-02 12:00:32+00');

SELECT pg_catalog.setval('pgtopic_frozen.binding_log_1_id_seq', 3, true);

SELECT pg_catalog.setval('pgtopic_frozen.binding_log_2_id_seq', 1, true);

SELECT pg_catalog.setval('pgtopic_frozen.binding_log_3_id_seq', 2, true);

SELECT pg_catalog.setval('pgtopic_frozen.consumer_group_id_seq', 6, true);

SELECT pg_catalog.setval('pgtopic_frozen.message_id_1', 11, true);

SELECT pg_catalog.setval('pgtopic_frozen.message_id_2', 7, true);

SELECT pg_catalog.setval('pgtopic_frozen.message_id_3', 5, true);

SELECT pg_catalog.setval('pgtopic_frozen.topic_id_seq', 3, true);

SELECT pg_catalog.setval('pgtopic_frozen.topic_log_id_seq', 4, true);

SELECT pg_catalog.setval('pgtopic_frozen.worker_id_seq', 16, true);

ALTER TABLE ONLY pgtopic_frozen.binding_1
    ADD CONSTRAINT binding_1_pkey PRIMARY KEY (group_id, pattern);

ALTER TABLE ONLY pgtopic_frozen.binding_2
    ADD CONSTRAINT binding_2_pkey PRIMARY KEY (group_id, pattern);

ALTER TABLE ONLY pgtopic_frozen.binding_3
    ADD CONSTRAINT binding_3_pkey PRIMARY KEY (group_id, pattern);

ALTER TABLE ONLY pgtopic_frozen.binding_log_1
    ADD CONSTRAINT binding_log_1_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.binding_log_2
    ADD CONSTRAINT binding_log_2_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.binding_log_3
    ADD CONSTRAINT binding_log_3_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.compaction_head_1
    ADD CONSTRAINT compaction_head_1_pkey PRIMARY KEY (key);

ALTER TABLE ONLY pgtopic_frozen.compaction_head_2
    ADD CONSTRAINT compaction_head_2_pkey PRIMARY KEY (key);

ALTER TABLE ONLY pgtopic_frozen.compaction_head_3
    ADD CONSTRAINT compaction_head_3_pkey PRIMARY KEY (key);

ALTER TABLE ONLY pgtopic_frozen.consumer_group
    ADD CONSTRAINT consumer_group_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.consumer_group
    ADD CONSTRAINT consumer_group_topic_id_name_key UNIQUE (topic_id, name);

ALTER TABLE ONLY pgtopic_frozen.cron_job
    ADD CONSTRAINT cron_job_pkey PRIMARY KEY (name);

ALTER TABLE ONLY pgtopic_frozen.cursor_1
    ADD CONSTRAINT cursor_1_pkey PRIMARY KEY (group_id);

ALTER TABLE ONLY pgtopic_frozen.cursor_2
    ADD CONSTRAINT cursor_2_pkey PRIMARY KEY (group_id);

ALTER TABLE ONLY pgtopic_frozen.cursor_3
    ADD CONSTRAINT cursor_3_pkey PRIMARY KEY (group_id);

ALTER TABLE ONLY pgtopic_frozen.delivery_1
    ADD CONSTRAINT delivery_1_pkey PRIMARY KEY (group_id, message_id);

ALTER TABLE ONLY pgtopic_frozen.delivery_2
    ADD CONSTRAINT delivery_2_pkey PRIMARY KEY (group_id, message_id);

ALTER TABLE ONLY pgtopic_frozen.delivery_3
    ADD CONSTRAINT delivery_3_pkey PRIMARY KEY (group_id, message_id);

ALTER TABLE ONLY pgtopic_frozen.idempotency_key_1
    ADD CONSTRAINT idempotency_key_1_pkey PRIMARY KEY (key_hash);

ALTER TABLE ONLY pgtopic_frozen.idempotency_key_2
    ADD CONSTRAINT idempotency_key_2_pkey PRIMARY KEY (key_hash);

ALTER TABLE ONLY pgtopic_frozen.idempotency_key_3
    ADD CONSTRAINT idempotency_key_3_pkey PRIMARY KEY (key_hash);

ALTER TABLE ONLY pgtopic_frozen.key_lease_1
    ADD CONSTRAINT key_lease_1_pkey PRIMARY KEY (group_id, token);

ALTER TABLE ONLY pgtopic_frozen.key_lease_2
    ADD CONSTRAINT key_lease_2_pkey PRIMARY KEY (group_id, token);

ALTER TABLE ONLY pgtopic_frozen.key_lease_3
    ADD CONSTRAINT key_lease_3_pkey PRIMARY KEY (group_id, token);

ALTER TABLE ONLY pgtopic_frozen.lease_1
    ADD CONSTRAINT lease_1_pkey PRIMARY KEY (group_id, token);

ALTER TABLE ONLY pgtopic_frozen.lease_2
    ADD CONSTRAINT lease_2_pkey PRIMARY KEY (group_id, token);

ALTER TABLE ONLY pgtopic_frozen.lease_3
    ADD CONSTRAINT lease_3_pkey PRIMARY KEY (group_id, token);

ALTER TABLE ONLY pgtopic_frozen.message_log_1
    ADD CONSTRAINT message_log_1_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.message_log_1_p0
    ADD CONSTRAINT message_log_1_p0_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.message_log_1_p1
    ADD CONSTRAINT message_log_1_p1_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.message_log_1_p2
    ADD CONSTRAINT message_log_1_p2_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.message_log_1_p3
    ADD CONSTRAINT message_log_1_p3_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.message_log_2
    ADD CONSTRAINT message_log_2_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.message_log_2_p0
    ADD CONSTRAINT message_log_2_p0_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.message_log_3
    ADD CONSTRAINT message_log_3_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.message_log_3_p0
    ADD CONSTRAINT message_log_3_p0_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.migration_log
    ADD CONSTRAINT migration_log_topic_id_step_key UNIQUE NULLS NOT DISTINCT (topic_id, step);

ALTER TABLE ONLY pgtopic_frozen.system
    ADD CONSTRAINT system_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.topic_log
    ADD CONSTRAINT topic_log_pkey PRIMARY KEY (topic_id, id);

ALTER TABLE ONLY pgtopic_frozen.topic
    ADD CONSTRAINT topic_name_key UNIQUE (name);

ALTER TABLE ONLY pgtopic_frozen.topic
    ADD CONSTRAINT topic_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.worker
    ADD CONSTRAINT worker_group_id_topic_id_kind_key UNIQUE NULLS NOT DISTINCT (group_id, topic_id, kind);

ALTER TABLE ONLY pgtopic_frozen.worker_instance
    ADD CONSTRAINT worker_instance_pkey PRIMARY KEY (id);

ALTER TABLE ONLY pgtopic_frozen.worker
    ADD CONSTRAINT worker_pkey PRIMARY KEY (id);

CREATE INDEX cron_job_next_run_at_idx ON pgtopic_frozen.cron_job USING btree (next_run_at);

CREATE INDEX delivery_1_expr_key_message_id_idx ON pgtopic_frozen.delivery_1 USING btree (((group_id + 0)), key, message_id) WHERE ((key IS NOT NULL) AND (state = ANY (ARRAY['ready'::text, 'waiting'::text])));

CREATE INDEX delivery_1_group_id_state_due_at_message_id_idx ON pgtopic_frozen.delivery_1 USING btree (group_id, state, due_at, message_id) WHERE (state = ANY (ARRAY['ready'::text, 'delayed'::text]));

CREATE INDEX delivery_2_expr_key_message_id_idx ON pgtopic_frozen.delivery_2 USING btree (((group_id + 0)), key, message_id) WHERE ((key IS NOT NULL) AND (state = ANY (ARRAY['ready'::text, 'waiting'::text])));

CREATE INDEX delivery_2_group_id_state_due_at_message_id_idx ON pgtopic_frozen.delivery_2 USING btree (group_id, state, due_at, message_id) WHERE (state = ANY (ARRAY['ready'::text, 'delayed'::text]));

CREATE INDEX delivery_3_expr_key_message_id_idx ON pgtopic_frozen.delivery_3 USING btree (((group_id + 0)), key, message_id) WHERE ((key IS NOT NULL) AND (state = ANY (ARRAY['ready'::text, 'waiting'::text])));

CREATE INDEX delivery_3_group_id_state_due_at_message_id_idx ON pgtopic_frozen.delivery_3 USING btree (group_id, state, due_at, message_id) WHERE (state = ANY (ARRAY['ready'::text, 'delayed'::text]));

CREATE INDEX delivery_log_1_recorded_at_idx ON pgtopic_frozen.delivery_log_1 USING btree (recorded_at);

CREATE INDEX delivery_log_2_recorded_at_idx ON pgtopic_frozen.delivery_log_2 USING btree (recorded_at);

CREATE INDEX delivery_log_3_recorded_at_idx ON pgtopic_frozen.delivery_log_3 USING btree (recorded_at);

CREATE INDEX idempotency_key_1_expires_at_idx ON pgtopic_frozen.idempotency_key_1 USING btree (expires_at);

CREATE INDEX idempotency_key_2_expires_at_idx ON pgtopic_frozen.idempotency_key_2 USING btree (expires_at);

CREATE INDEX idempotency_key_3_expires_at_idx ON pgtopic_frozen.idempotency_key_3 USING btree (expires_at);

CREATE INDEX message_log_2_key_schema_version_idx ON ONLY pgtopic_frozen.message_log_2 USING btree (key, schema_version);

CREATE INDEX message_log_2_p0_key_schema_version_idx ON pgtopic_frozen.message_log_2_p0 USING btree (key, schema_version);

CREATE UNIQUE INDEX worker_instance_worker_id_idx ON pgtopic_frozen.worker_instance USING btree (worker_id) WHERE sole;

ALTER INDEX pgtopic_frozen.message_log_1_pkey ATTACH PARTITION pgtopic_frozen.message_log_1_p0_pkey;

ALTER INDEX pgtopic_frozen.message_log_1_pkey ATTACH PARTITION pgtopic_frozen.message_log_1_p1_pkey;

ALTER INDEX pgtopic_frozen.message_log_1_pkey ATTACH PARTITION pgtopic_frozen.message_log_1_p2_pkey;

ALTER INDEX pgtopic_frozen.message_log_1_pkey ATTACH PARTITION pgtopic_frozen.message_log_1_p3_pkey;

ALTER INDEX pgtopic_frozen.message_log_2_key_schema_version_idx ATTACH PARTITION pgtopic_frozen.message_log_2_p0_key_schema_version_idx;

ALTER INDEX pgtopic_frozen.message_log_2_pkey ATTACH PARTITION pgtopic_frozen.message_log_2_p0_pkey;

ALTER INDEX pgtopic_frozen.message_log_3_pkey ATTACH PARTITION pgtopic_frozen.message_log_3_p0_pkey;

ALTER TABLE ONLY pgtopic_frozen.binding_1
    ADD CONSTRAINT binding_1_group_id_fkey FOREIGN KEY (group_id) REFERENCES pgtopic_frozen.consumer_group(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.binding_2
    ADD CONSTRAINT binding_2_group_id_fkey FOREIGN KEY (group_id) REFERENCES pgtopic_frozen.consumer_group(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.binding_3
    ADD CONSTRAINT binding_3_group_id_fkey FOREIGN KEY (group_id) REFERENCES pgtopic_frozen.consumer_group(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.binding_log_1
    ADD CONSTRAINT binding_log_1_group_id_fkey FOREIGN KEY (group_id) REFERENCES pgtopic_frozen.consumer_group(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.binding_log_2
    ADD CONSTRAINT binding_log_2_group_id_fkey FOREIGN KEY (group_id) REFERENCES pgtopic_frozen.consumer_group(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.binding_log_3
    ADD CONSTRAINT binding_log_3_group_id_fkey FOREIGN KEY (group_id) REFERENCES pgtopic_frozen.consumer_group(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.consumer_group
    ADD CONSTRAINT consumer_group_topic_id_fkey FOREIGN KEY (topic_id) REFERENCES pgtopic_frozen.topic(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.cron_job
    ADD CONSTRAINT cron_job_topic_id_fkey FOREIGN KEY (topic_id) REFERENCES pgtopic_frozen.topic(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.cursor_1
    ADD CONSTRAINT cursor_1_group_id_fkey FOREIGN KEY (group_id) REFERENCES pgtopic_frozen.consumer_group(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.cursor_2
    ADD CONSTRAINT cursor_2_group_id_fkey FOREIGN KEY (group_id) REFERENCES pgtopic_frozen.consumer_group(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.cursor_3
    ADD CONSTRAINT cursor_3_group_id_fkey FOREIGN KEY (group_id) REFERENCES pgtopic_frozen.consumer_group(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.migration_log
    ADD CONSTRAINT migration_log_topic_id_fkey FOREIGN KEY (topic_id) REFERENCES pgtopic_frozen.topic(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.topic_log
    ADD CONSTRAINT topic_log_topic_id_fkey FOREIGN KEY (topic_id) REFERENCES pgtopic_frozen.topic(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.worker
    ADD CONSTRAINT worker_group_id_fkey FOREIGN KEY (group_id) REFERENCES pgtopic_frozen.consumer_group(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.worker_instance
    ADD CONSTRAINT worker_instance_worker_id_fkey FOREIGN KEY (worker_id) REFERENCES pgtopic_frozen.worker(id) ON DELETE CASCADE;

ALTER TABLE ONLY pgtopic_frozen.worker
    ADD CONSTRAINT worker_system_id_fkey FOREIGN KEY (system_id) REFERENCES pgtopic_frozen.system(id);

ALTER TABLE ONLY pgtopic_frozen.worker
    ADD CONSTRAINT worker_topic_id_fkey FOREIGN KEY (topic_id) REFERENCES pgtopic_frozen.topic(id) ON DELETE CASCADE;

REVOKE ALL ON FUNCTION pgtopic_frozen.claim_r1_1(p_group text, p_declaration text, p_max integer, p_lease_ms bigint, p_ordered boolean, p_max_attempts bigint, p_backoff_ms bigint, p_max_backoff_ms bigint, p_held uuid[], p_instance uuid, p_instance_ms bigint, p_identity text) FROM PUBLIC;

REVOKE ALL ON FUNCTION pgtopic_frozen.claim_r1_2(p_group text, p_declaration text, p_max integer, p_lease_ms bigint, p_ordered boolean, p_max_attempts bigint, p_backoff_ms bigint, p_max_backoff_ms bigint, p_held uuid[], p_instance uuid, p_instance_ms bigint, p_identity text) FROM PUBLIC;

REVOKE ALL ON FUNCTION pgtopic_frozen.claim_r1_3(p_group text, p_declaration text, p_max integer, p_lease_ms bigint, p_ordered boolean, p_max_attempts bigint, p_backoff_ms bigint, p_max_backoff_ms bigint, p_held uuid[], p_instance uuid, p_instance_ms bigint, p_identity text) FROM PUBLIC;

REVOKE ALL ON FUNCTION pgtopic_frozen.hold_r1_1(p_group_id bigint, p_token uuid, p_row tid, p_done int8multirange) FROM PUBLIC;

REVOKE ALL ON FUNCTION pgtopic_frozen.hold_r1_2(p_group_id bigint, p_token uuid, p_row tid, p_done int8multirange) FROM PUBLIC;

REVOKE ALL ON FUNCTION pgtopic_frozen.hold_r1_3(p_group_id bigint, p_token uuid, p_row tid, p_done int8multirange) FROM PUBLIC;

REVOKE ALL ON FUNCTION pgtopic_frozen.produce_r1_1(p_batch_key bytea, p_version bigint, p_count integer, p_payloads text, p_keys text[], p_routing_keys text[], p_headers text[], p_ranks bigint[], p_delays_ms bigint[], p_deliver_at timestamp with time zone[], p_idempotency_keys text[], p_notify boolean) FROM PUBLIC;

REVOKE ALL ON FUNCTION pgtopic_frozen.produce_r1_2(p_batch_key bytea, p_version bigint, p_count integer, p_payloads text, p_keys text[], p_routing_keys text[], p_headers text[], p_ranks bigint[], p_delays_ms bigint[], p_deliver_at timestamp with time zone[], p_idempotency_keys text[], p_notify boolean) FROM PUBLIC;

REVOKE ALL ON FUNCTION pgtopic_frozen.produce_r1_3(p_batch_key bytea, p_version bigint, p_count integer, p_payloads text, p_keys text[], p_routing_keys text[], p_headers text[], p_ranks bigint[], p_delays_ms bigint[], p_deliver_at timestamp with time zone[], p_idempotency_keys text[], p_notify boolean) FROM PUBLIC;

REVOKE ALL ON FUNCTION pgtopic_frozen.settle_r1_1(p_group text, p_token uuid, p_done int8multirange, p_failed jsonb, p_keep int8multirange, p_mode text, p_notify boolean) FROM PUBLIC;

REVOKE ALL ON FUNCTION pgtopic_frozen.settle_r1_2(p_group text, p_token uuid, p_done int8multirange, p_failed jsonb, p_keep int8multirange, p_mode text, p_notify boolean) FROM PUBLIC;

REVOKE ALL ON FUNCTION pgtopic_frozen.settle_r1_3(p_group text, p_token uuid, p_done int8multirange, p_failed jsonb, p_keep int8multirange, p_mode text, p_notify boolean) FROM PUBLIC;

