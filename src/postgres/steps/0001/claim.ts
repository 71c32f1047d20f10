/** Released in 0.1.0, and frozen. Step 2 replaces the body. */
export function claim(
  { schema, topic, partitionSize, compacted }: Record<"schema" | "topic" | "partitionSize" | "compacted", string>,
): string {
  const maxScan = Math.min(50_000, Number(partitionSize) * 64);
  const isWinner = compacted === "true"
    ? `m.id = (SELECT h.head_id FROM ${schema}.compaction_head_${topic} h WHERE h.key = m.key)`
    : "true";
  return `
    CREATE FUNCTION ${schema}.claim_r1_${topic}(
      p_group text, p_declaration text, p_max integer, p_lease_ms bigint, p_ordered boolean, p_max_attempts bigint,
      p_backoff_ms bigint, p_max_backoff_ms bigint, p_held uuid[], p_instance uuid, p_instance_ms bigint,
      p_identity text
    ) RETURNS SETOF text LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp
    SET plan_cache_mode = force_generic_plan
    SET enable_seqscan = off
    SET enable_bitmapscan = off
    SET jit = off AS $function$
    DECLARE
      v_now timestamptz;
      v_before ${schema}.cursor_${topic};
      v_cursor ${schema}.cursor_${topic};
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
      v_many_partitions boolean := EXISTS (SELECT FROM pg_inherits
        WHERE inhparent = '${schema}.message_log_${topic}'::regclass OFFSET 16);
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
      SELECT * INTO v_cursor FROM ${schema}.cursor_${topic} WHERE group_id = (SELECT id FROM ${schema}.consumer_group
        WHERE topic_id = ${topic} AND name = p_group) FOR UPDATE;
      IF v_cursor.declaration IS DISTINCT FROM p_declaration THEN
        RETURN NEXT json_build_object('status', CASE WHEN FOUND THEN 'differs' ELSE 'absent' END);
        RETURN;
      END IF;
      v_before := v_cursor;
      v_group := v_cursor.group_id;
      v_versions := v_cursor.versions;
      v_now := ${schema}.now();
      IF p_instance IS NOT NULL AND NOT EXISTS (
        SELECT FROM ${schema}.worker_instance WHERE id = p_instance AND waiting_for IS NULL
          AND heartbeat_at > v_now - ((p_instance_ms / 3) * interval '1 millisecond') ) THEN
        INSERT INTO ${schema}.worker_instance (id, worker_id, identity, started_at, heartbeat_at, expires_at)
        SELECT p_instance, id, p_identity, v_now, v_now, v_now + ((p_instance_ms) * interval '1 millisecond')
        FROM ${schema}.worker WHERE group_id = v_group AND kind = 'consume'
        ON CONFLICT (id) DO UPDATE SET waiting_for = NULL, heartbeat_at = v_now, expires_at = excluded.expires_at;
      END IF;
      IF NOT v_cursor.paused THEN
        IF EXISTS (SELECT FROM ${schema}.lease_${topic} WHERE group_id = v_group AND expires_at <= v_now
            AND token <> ALL (p_held)) THEN
          v_rows := 0;
          FOR v_token IN SELECT token FROM ${schema}.lease_${topic} WHERE group_id = v_group AND expires_at <= v_now
            AND token <> ALL (p_held) ORDER BY expires_at LIMIT 8 FOR UPDATE SKIP LOCKED LOOP
            v_failures := v_failures || coalesce(${schema}.settle_r1_${topic}(p_group, v_token, '{}', '{}', '{}',
                  'expired', false)::jsonb -> 'failures', '[]');
            v_rows := v_rows + 1;
            v_now := ${schema}.now();
          END LOOP;
          v_token := NULL;
          v_more := v_rows = 8;
          v_overdue := v_rows = 0;
        END IF;
        IF least((SELECT d.due_at FROM ${schema}.delivery_${topic} d WHERE d.group_id = v_group AND d.state = 'ready'
            ORDER BY d.due_at LIMIT 1), (SELECT d.due_at FROM ${schema}.delivery_${topic} d WHERE d.group_id = v_group
              AND d.state = 'delayed' ORDER BY d.due_at LIMIT 1)) <= v_now THEN
          WITH due AS MATERIALIZED (
            SELECT ctid, message_id, key FROM ${schema}.delivery_${topic}
            WHERE group_id = v_group AND state = 'delayed' AND due_at <= v_now ORDER BY due_at, message_id LIMIT 2000),
          free AS MATERIALIZED (
            SELECT min(message_id) AS message_id, (SELECT k.message_id FROM ${schema}.delivery_${topic} k
              WHERE k.group_id + 0 = v_group AND k.key = due.key AND k.state IN ('ready', 'waiting')
              ORDER BY k.message_id LIMIT 1) AS ready_id FROM due
            WHERE key IS NOT NULL AND key NOT IN (SELECT unnest(keys) FROM ${schema}.key_lease_${topic}
              WHERE group_id = v_group) GROUP BY key),
          first AS (SELECT * FROM free WHERE ready_id IS NULL OR message_id < ready_id),
          overtaken AS (
            UPDATE ${schema}.delivery_${topic} SET state = 'waiting' WHERE ctid = ANY (ARRAY(
                SELECT (SELECT ctid FROM ${schema}.delivery_${topic}
                  WHERE group_id = v_group AND message_id = chosen.id) FROM (SELECT ready_id FROM first) chosen (id)
                WHERE chosen.id IS NOT NULL)))
          UPDATE ${schema}.delivery_${topic} SET state = CASE WHEN key IS NULL OR message_id IN (SELECT message_id
            FROM first) THEN 'ready' ELSE 'waiting' END WHERE ctid = ANY (ARRAY(SELECT ctid FROM due));
          WITH ready AS MATERIALIZED (
            SELECT ctid, message_id, key, bytes, expiries FROM ${schema}.delivery_${topic}
            WHERE group_id = v_group AND state = 'ready' AND due_at <= v_now ORDER BY due_at, message_id LIMIT p_max),
          candidate AS (
            SELECT message_id, key, bytes, expiries FROM ready WHERE key IS NULL UNION ALL
            SELECT next.message_id, ready.key, next.bytes, next.expiries FROM ready, LATERAL (
              SELECT k.message_id, k.bytes, k.expiries,
                max(k.due_at) OVER (ORDER BY k.message_id ROWS UNBOUNDED PRECEDING) AS due_at
              FROM ${schema}.delivery_${topic} k WHERE k.group_id + 0 = v_group AND k.key = ready.key
                AND k.state IN ('ready', 'waiting') ORDER BY k.message_id LIMIT p_max / (SELECT count(*)
                FROM ready)) next WHERE ready.key IS NOT NULL AND next.due_at <= v_now),
          ranked AS (
            SELECT *, row_number() OVER upto AS place, sum(bytes) OVER upto - bytes AS bytes_before,
              max(expiries) OVER upto >= 2 AS suspect
            FROM candidate WINDOW upto AS (ORDER BY message_id ROWS UNBOUNDED PRECEDING)),
          taken AS (
            SELECT * FROM ranked WHERE bytes_before < v_room_bytes AND (NOT suspect OR (place = 1 AND p_held = '{}'))),
          marked AS (
            UPDATE ${schema}.delivery_${topic} SET state = CASE WHEN key IS NULL THEN 'leased' ELSE 'waiting' END
            WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM ready WHERE message_id IN (SELECT message_id FROM taken) OR key IN (SELECT key
                  FROM taken))))
          SELECT coalesce(range_agg(int8range(message_id, message_id + 1)), '{}'),
            array_agg(DISTINCT key) FILTER (WHERE key IS NOT NULL), v_room - count(*),
            v_room_bytes - coalesce(sum(bytes), 0), coalesce(bool_or(suspect), false), count(*) = 0
            AND EXISTS (SELECT FROM ranked WHERE suspect) INTO v_due, v_keys, v_room, v_room_bytes, v_solo,
            v_wants_solo FROM taken;
          -- A message may have been superseded or removed since its row was written.
          IF NOT isempty(v_due) THEN
            IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
            SELECT coalesce(range_agg(int8range(m.id, m.id + 1)), '{}') INTO v_ids
            FROM unnest(v_due) span CROSS JOIN LATERAL (
              SELECT * FROM ${schema}.message_log_${topic} WHERE id >= lower(span) AND id < upper(span)
                AND id >= lower(v_due) AND id < upper(v_due) ORDER BY id) m WHERE m.schema_version = ANY (v_versions)
              AND (NULL::text IS NULL OR coalesce('.' || m.routing_key, '') ~ NULL::text) AND ${isWinner};
            IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
            IF v_ids <> v_due THEN
              DELETE FROM ${schema}.delivery_${topic} WHERE ctid = ANY (ARRAY(
                  SELECT (SELECT ctid FROM ${schema}.delivery_${topic}
                    WHERE group_id = v_group AND message_id = chosen.id)
                  FROM (SELECT unnest(ARRAY(SELECT generate_series(lower(span), upper(span) - 1)
                      FROM unnest(v_due - v_ids) span))) chosen (id) WHERE chosen.id IS NOT NULL));
              v_cursor.skipped := v_cursor.skipped + (SELECT coalesce(sum(upper(span) - lower(span)), 0)
                FROM unnest(v_due - v_ids) span);
              v_due := v_ids;
              -- A key with no message left in this lease must not wait for the lease to end.
              v_taken_keys := v_keys;
              SELECT array_agg(DISTINCT key) FILTER (WHERE key IS NOT NULL) INTO v_keys
              FROM ${schema}.delivery_${topic} WHERE ctid = ANY (ARRAY(
                  SELECT (SELECT ctid FROM ${schema}.delivery_${topic}
                    WHERE group_id = v_group AND message_id = chosen.id)
                  FROM (SELECT unnest(ARRAY(SELECT generate_series(lower(span), upper(span) - 1)
                      FROM unnest(v_due) span))) chosen (id) WHERE chosen.id IS NOT NULL));
              UPDATE ${schema}.delivery_${topic} SET state = 'ready' WHERE ctid = ANY (ARRAY(
                  SELECT (SELECT ctid FROM ${schema}.delivery_${topic}
                    WHERE group_id = v_group AND message_id = chosen.id)
                  FROM (SELECT (SELECT k.message_id FROM ${schema}.delivery_${topic} k WHERE k.group_id + 0 = v_group
                        AND k.key = freed.key AND k.state IN ('ready', 'waiting') ORDER BY k.message_id LIMIT 1)
                    FROM unnest(ARRAY(SELECT unnest(v_taken_keys) EXCEPT SELECT unnest(v_keys))) freed (key) OFFSET 0)
                    chosen (id) WHERE chosen.id IS NOT NULL));
            END IF;
          END IF;
        END IF;
        IF v_solo OR v_wants_solo THEN
          v_more := true;
        ELSE
          v_regex := (SELECT '^(?:' || string_agg(b.regex, '|') || ')$' FROM ${schema}.binding_${topic} b
            WHERE b.group_id = v_group);
          v_end := v_cursor.claimed + v_room;
          v_last := NULL;
          IF v_regex IS NULL THEN
            IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
            SELECT count(*) FILTER (WHERE m.schema_version = ANY (v_versions) AND (NULL::text IS NULL
                  OR coalesce('.' || m.routing_key, '') ~ NULL::text) AND ${isWinner}), max(m.id), sum(m.bytes),
              bool_or((p_ordered AND m.key IS NOT NULL) OR m.deliver_at > v_now) IS TRUE INTO v_rows, v_last, v_bytes,
              v_any_special FROM ${schema}.message_log_${topic} m WHERE m.id > v_cursor.claimed AND m.id <= v_end;
            IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
          END IF;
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
                IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
                SELECT count(*), max(id) INTO v_rows, v_last FROM ${schema}.message_log_${topic} m
                WHERE m.id > v_safe AND m.id <= v_end;
                IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
                IF v_last > v_safe + v_rows THEN
                  IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
                  SELECT count(*) INTO v_rows FROM (SELECT id, row_number() OVER (ORDER BY id) AS place
                    FROM ${schema}.message_log_${topic} m WHERE m.id > v_safe AND m.id <= v_end) m
                  WHERE id = v_safe + place;
                  IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
                END IF;
                v_safe := v_safe + v_rows;
              END IF;
              EXIT WHEN v_safe = v_cursor.claimed OR v_room = 0 OR v_room_bytes <= 0;
              IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
              SELECT coalesce(array_agg(id), '{}'), coalesce(sum(bytes), 0), bool_or(special)
              INTO v_found, v_bytes, v_any_special FROM (
                SELECT m.id, m.bytes, (p_ordered AND m.key IS NOT NULL) OR m.deliver_at > v_now AS special
                FROM ${schema}.message_log_${topic} m WHERE m.id > v_cursor.claimed AND m.id <= v_safe
                  AND m.schema_version = ANY (v_versions) AND (v_regex IS NULL OR coalesce('.' || m.routing_key,
                      '') ~ v_regex) AND ${isWinner} ORDER BY m.id LIMIT v_room) wanted;
              IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
              v_ids := CASE WHEN v_found[cardinality(v_found)] - v_found[1] = cardinality(v_found) - 1
                THEN int8multirange(int8range(v_found[1], v_found[cardinality(v_found)] + 1))
                ELSE (SELECT coalesce(range_agg(int8range(one, one + 1)), '{}') FROM unnest(v_found) one) END;
              IF v_bytes > v_room_bytes THEN
                IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
                SELECT array_agg(id ORDER BY id) INTO v_found
                FROM (SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS before
                  FROM unnest(v_ids) span CROSS JOIN LATERAL (
                    SELECT * FROM ${schema}.message_log_${topic} WHERE id >= lower(span) AND id < upper(span)
                      AND id >= lower(v_ids) AND id < upper(v_ids) ORDER BY id) m) m WHERE before < v_room_bytes;
                IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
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
              IF v_rows > cardinality(v_found) AND v_cursor.claimed < v_cursor.final_id THEN
                IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
                SELECT count(*) INTO v_rows FROM ${schema}.message_log_${topic} m WHERE m.id > v_cursor.claimed
                  AND m.id <= v_last;
                IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
              END IF;
              v_cursor.skipped := v_cursor.skipped + v_rows - cardinality(v_found);
              v_cursor.claimed := v_last;
              EXIT WHEN v_full OR v_safe < v_end;
              -- Retention leaves holes of any size.
              IF v_rows = 0 THEN
                IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
                SELECT coalesce(min(id) - 1, v_cursor.final_id) INTO v_last FROM ${schema}.message_log_${topic} m
                WHERE m.id > v_cursor.claimed AND m.id <= v_cursor.final_id;
                IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
                v_cursor.claimed := greatest(v_cursor.claimed, v_last);
              END IF;
              v_width := v_width * 4;
              EXIT WHEN v_width > ${maxScan};
            END LOOP;
          END IF;
          IF v_cursor.gap_id <= v_cursor.claimed THEN
            SELECT NULL, NULL, NULL INTO v_cursor.gap_id, v_cursor.gap_since, v_cursor.gap_holders;
          END IF;
          IF v_safe = v_end OR v_safe > v_cursor.claimed THEN
            v_more := true;
          ELSE
            IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
            SELECT min(id), max(id) INTO v_first, v_last FROM ${schema}.message_log_${topic}
            WHERE id > v_cursor.claimed;
            IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
            IF v_first = v_cursor.claimed + 1 THEN
              v_more := true;
            ELSIF v_first IS NOT NULL THEN
              IF v_cursor.gap_id IS NULL THEN
                v_cursor.gap_id := v_last;
                v_cursor.gap_since := v_now;
                v_cursor.gap_holders := ARRAY(SELECT held.virtualtransaction FROM pg_catalog.pg_locks held
                  WHERE held.locktype = 'relation' AND held.mode = 'RowExclusiveLock' AND held.granted
                    AND held.relation = '${schema}.message_log_${topic}'::regclass AND held.database = (SELECT oid
                    FROM pg_catalog.pg_database WHERE datname = current_database()));
              END IF;
              v_at_gap := EXISTS (SELECT FROM pg_catalog.pg_locks held WHERE held.locktype = 'relation'
                  AND held.mode = 'RowExclusiveLock' AND held.granted
                  AND held.relation = '${schema}.message_log_${topic}'::regclass AND held.database = (SELECT oid
                  FROM pg_catalog.pg_database WHERE datname = current_database()) AND (held.pid IS NULL
                    OR held.virtualtransaction = ANY (v_cursor.gap_holders)));
              IF NOT v_at_gap THEN
                v_cursor.final_id := v_cursor.gap_id;
                SELECT NULL, NULL, NULL INTO v_cursor.gap_id, v_cursor.gap_since, v_cursor.gap_holders;
                v_more := true;
              END IF;
            END IF;
          END IF;
          IF v_special THEN
            v_has_rows := (SELECT d.message_id FROM ${schema}.delivery_${topic} d WHERE d.group_id = v_group
                AND d.message_id > v_cursor.committed AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1) IS NOT NULL;
            IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
            WITH message AS MATERIALIZED (
              SELECT id, schema_version, bytes, deliver_at, CASE WHEN p_ordered THEN key END AS key
              FROM unnest(v_new) span CROSS JOIN LATERAL (
                SELECT * FROM ${schema}.message_log_${topic} WHERE id >= lower(span) AND id < upper(span)
                  AND id >= lower(v_new) AND id < upper(v_new) ORDER BY id) m),
            busy AS (
              SELECT unnest(keys) AS key FROM ${schema}.key_lease_${topic} WHERE group_id = v_group UNION ALL
              SELECT key FROM (SELECT DISTINCT key FROM message WHERE v_has_rows OFFSET 0) fresh
              WHERE (SELECT true FROM ${schema}.delivery_${topic} k WHERE k.group_id + 0 = v_group
                  AND k.key = fresh.key AND k.state IN ('ready', 'waiting') AND NOT k.message_id <@ v_due LIMIT 1)),
            judged AS (
              SELECT *, CASE WHEN deliver_at > v_now THEN 'delayed' WHEN key IN (SELECT key FROM busy)
                THEN 'waiting' END AS state FROM message),
            parked AS (
              INSERT INTO ${schema}.delivery_${topic} (group_id, message_id, schema_version, bytes, key, state, due_at)
              SELECT v_group, id, schema_version, bytes, key, state, greatest(deliver_at, v_now) FROM judged
              WHERE state IS NOT NULL RETURNING message_id, state)
            SELECT v_new - coalesce(range_agg(int8range(message_id, message_id + 1)), '{}'), nullif(ARRAY(SELECT key
                FROM judged WHERE state IS NULL AND key IS NOT NULL UNION SELECT unnest(v_keys)), '{}'),
              count(*) FILTER (WHERE state = 'waiting') INTO v_new, v_keys, v_parked FROM parked;
            IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
          END IF;
        END IF;
        v_ids := v_due + v_new;
        IF NOT isempty(v_ids) THEN
          v_token := gen_random_uuid();
          v_last_due := upper(v_due) - 1;
          INSERT INTO ${schema}.lease_${topic} (token, group_id, expires_at, duration_ms, max_attempts, backoff_ms,
              max_backoff_ms, ordered, solo, ids)
          VALUES (v_token, v_group, v_now + ((p_lease_ms) * interval '1 millisecond'), p_lease_ms, p_max_attempts,
              p_backoff_ms, p_max_backoff_ms, p_ordered, v_solo, v_ids)
          RETURNING (SELECT coalesce(sum(upper(span) - lower(span)), 0) FROM unnest(ids) span), ctid
          INTO v_count, v_row;
          IF v_keys IS NOT NULL THEN INSERT INTO ${schema}.key_lease_${topic} VALUES (v_group, v_token, v_keys);
            END IF;
          IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
          RETURN QUERY SELECT part.tuples FROM unnest(v_ids) span, generate_series(lower(span), upper(span) - 1,
              64) start, LATERAL (
            SELECT string_agg(concat('[', m.id, ',', m.schema_version, ',',
                  (date_part('epoch', m.created_at) * 1000)::bigint, ',', m.payload, CASE WHEN m.compaction_rank <> 0
                  OR m.routing_key IS NOT NULL OR m.headers IS NOT NULL OR m.attempt <> 1
                  THEN concat(',', coalesce(to_json(m.key), 'null'), ',', m.attempt, ',', m.compaction_rank, ',',
                    coalesce(to_json(m.routing_key), 'null'), ',', coalesce(m.headers, 'null'), ']')
                  WHEN m.key IS NOT NULL THEN concat(',', to_json(m.key), ']') ELSE ']' END), ',') AS tuples FROM (
              SELECT *, CASE WHEN id <= v_last_due THEN (SELECT d.attempts + 1 FROM ${schema}.delivery_${topic} d
                WHERE d.group_id = v_group AND d.message_id = id) ELSE 1 END AS attempt
              FROM ${schema}.message_log_${topic} WHERE id >= start AND id < least(start + 64, upper(span))
                AND id >= lower(v_ids) AND id < upper(v_ids) ORDER BY id) m) part WHERE part.tuples IS NOT NULL;
          IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_generic_plan', true); END IF;
          -- The reply is sent before the commit frees the cursor, so a reader that froze would hold up the whole group.
          IF 8388608 - v_room_bytes + v_count * 64 > 16384 THEN
            PERFORM CASE WHEN current_setting('tcp_user_timeout') = '0' AND inet_client_addr() IS NOT NULL
              AND version() LIKE '%linux%' THEN set_config('tcp_user_timeout', least(greatest(p_lease_ms, 2000),
                  2147483647)::text, true) END;
          END IF;
        END IF;
        v_next_due := least(least((SELECT d.due_at FROM ${schema}.delivery_${topic} d
              WHERE d.group_id = v_group AND d.state = 'ready' ORDER BY d.due_at LIMIT 1), (SELECT d.due_at
              FROM ${schema}.delivery_${topic} d WHERE d.group_id = v_group AND d.state = 'delayed'
              ORDER BY d.due_at LIMIT 1)), (
            SELECT min(expires_at) FROM ${schema}.lease_${topic} WHERE group_id = v_group AND expires_at > v_now
              AND token <> ALL (p_held) AND token IS DISTINCT FROM v_token));
      END IF;
      IF v_cursor IS DISTINCT FROM v_before OR v_next_due IS NOT NULL OR v_count > 0 THEN
        UPDATE ${schema}.cursor_${topic} SET claimed = v_cursor.claimed, skipped = v_cursor.skipped,
          final_id = v_cursor.final_id, gap_id = v_cursor.gap_id, gap_since = v_cursor.gap_since,
          gap_holders = v_cursor.gap_holders, committed = least(v_cursor.claimed, (SELECT d.message_id
            FROM ${schema}.delivery_${topic} d WHERE d.group_id = v_group AND d.message_id > committed
              AND d.state <> 'dead' ORDER BY d.message_id LIMIT 1) - 1, (SELECT min(lower(l.ids)) - 1
            FROM ${schema}.lease_${topic} l WHERE l.group_id = v_group)) WHERE group_id = v_group;
      END IF;
      RETURN NEXT json_build_object('status', 'claimed', 'now', v_now, 'groupId', v_group, 'token', v_token, 'row',
          v_row, 'count', v_count, 'keyed', v_keys IS NOT NULL, 'solo', v_solo, 'wantsSolo', v_wants_solo, 'parked',
          v_parked, 'more', v_more OR coalesce(v_next_due <= v_now, false), 'atGap', v_at_gap, 'nextDueAt', v_next_due,
          'overdue', v_overdue, 'failures', v_failures);
    END $function$;
    REVOKE ALL ON FUNCTION ${schema}.claim_r1_${topic} FROM PUBLIC;`;
}
