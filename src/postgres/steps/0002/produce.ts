export function produce(
  { schema, channel, topic, partitionSize, compacted }: Record<
    "schema" | "channel" | "topic" | "partitionSize" | "compacted",
    string
  >,
): string {
  return `
    -- Appends a batch. Payloads come as JSON texts, one a line, and each array is null when no message uses it.
    -- p_may_repeat is false the first time that p_batch_key is sent.
    --
    -- The reply is JSON: the first id if all are new and consecutive; else each message's id, negated for a duplicate;
    -- or null if a partition could not be created. That is no exception, so the caller's transaction stays usable.
    --
    -- It runs as its owner, so that a role which does not own the tables can create partitions. The planner settings
    -- hold for all that it calls: the small tables swing between empty and large faster than statistics follow, so
    -- each statement keeps one generic plan, which uses indexes.
    CREATE FUNCTION ${schema}.produce_r2_${topic}(
      p_batch_key bytea, p_version bigint, p_count integer, p_payloads text, p_keys text[], p_routing_keys text[],
      p_headers text[], p_ranks bigint[], p_delays_ms bigint[], p_deliver_at timestamptz[], p_idempotency_keys text[],
      p_notify boolean, p_name text, p_tenants text[], p_replaces boolean[], p_may_repeat boolean DEFAULT true
    ) RETURNS text LANGUAGE plpgsql SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
    SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $function$
    DECLARE
      v_now timestamptz;
      v_reply text;
      v_hashes bytea[];
      -- One for each message. A duplicate has the negated id of its original.
      v_ids bigint[];
      v_last_id bigint;
    BEGIN
      -- This lock tells consumers who may still fill a gap. It is taken before any id is drawn, and outside any
      -- exception block, which could release it.
      LOCK TABLE ONLY ${schema}.message_log_${topic} IN ROW EXCLUSIVE MODE;

      -- An interrupted earlier attempt can be visible here before a synchronous replica has it. Locking its row is a
      -- write, so this commit waits for the replica, which then has that attempt too.
      IF p_batch_key IS NOT NULL AND p_may_repeat THEN
        SELECT reply INTO v_reply FROM ${schema}.idempotency_key_${topic} WHERE key_hash = p_batch_key FOR KEY SHARE;
        IF FOUND THEN RETURN v_reply; END IF;
      END IF;

      -- The cheap signs of a sequence that is behind. An id that falls among the log's rows fails the insert instead.
      -- Reading the cursors would make a serializable transaction conflict with claims.
      PERFORM FROM (SELECT pg_sequence_last_value('${schema}.message_id_${topic}') AS drawn) ids WHERE drawn IS NULL
        OR CASE WHEN current_setting('transaction_isolation') <> 'serializable'
          THEN EXISTS (SELECT FROM ${schema}.cursor_${topic} WHERE greatest(claimed, final_id, gap_id) > drawn) END
        OR (/* compacted */ ${compacted}
          AND EXISTS (SELECT FROM ${schema}.compaction_head_${topic} WHERE key = ANY (p_keys) AND head_id + 0 > drawn));
      IF FOUND OR /* compacted */ ${compacted} OR p_replaces IS NOT NULL THEN
        IF FOUND THEN PERFORM ${schema}.assertSequence_r2_${topic}(); END IF;
        IF /* compacted */ ${compacted} THEN
          PERFORM ${schema}.assertOneName_r2_${topic}(p_name);
          PERFORM ${schema}.lockHeads_r2_${topic}(p_keys);
        ELSIF p_replaces IS NOT NULL THEN
          PERFORM ${schema}.lockReplaced_r2_${topic}(p_keys, p_replaces);
        END IF;
      END IF;

      IF p_idempotency_keys IS NOT NULL THEN
        SELECT * INTO v_hashes, v_ids, v_last_id FROM ${schema}.drawIdsUnlessKnown_r2_${topic}(p_idempotency_keys);
      ELSIF p_count = 1 THEN
        v_last_id := nextval('${schema}.message_id_${topic}');
        v_ids := ARRAY[v_last_id];
      ELSE
        v_ids := ARRAY(SELECT nextval('${schema}.message_id_${topic}') FROM generate_series(1, p_count));
        v_last_id := v_ids[p_count];
      END IF;

      -- The next partition is created when the current one is half full.
      IF v_last_id > 0 AND to_regclass('${schema}.message_log_${topic}_p'
        || (v_last_id - 1 + (${partitionSize}::bigint + 1) / 2) / ${partitionSize}) IS NULL
      THEN
        IF NOT ${schema}.createPartitions_r2_${topic}(v_ids, v_last_id) THEN
          IF /* compacted */ ${compacted} THEN PERFORM ${schema}.dropPlaceholders_r2_${topic}(p_keys); END IF;
          RETURN 'null';
        END IF;
      -- A connection may have missed the next partition, so it is announced again when the current one is 6/8 and 7/8 full.
      ELSIF v_last_id * 8 / ${partitionSize} % 8 >= 6 AND v_last_id * 8 / ${partitionSize}
        > (CASE WHEN v_ids[1] > 0 THEN v_ids[1] - 1 ELSE v_last_id - p_count END) * 8 / ${partitionSize}
      THEN
        -- Where upkeep creates partitions ahead, each announces the earlier ones, and producers need not take the lock.
        IF to_regclass('${schema}.message_log_${topic}_p' || v_last_id / ${partitionSize} + 2) IS NULL THEN
          PERFORM ${schema}.invalidateLog_r2_${topic}();
        END IF;
      END IF;

      v_now := ${schema}.now();
      IF v_last_id > 0 THEN
        -- Locking the partition refreshes this backend's catalog cache, which may not know yet that it is attached.
        EXECUTE format('LOCK TABLE ${schema}.message_log_${topic}_p%s IN ROW EXCLUSIVE MODE',
          (v_last_id - 1) / ${partitionSize});
        IF v_hashes IS NOT NULL THEN
          v_ids := ${schema}.storeIdempotencyKeys_r2_${topic}(p_idempotency_keys, v_hashes, v_ids, v_now);
        END IF;

        IF p_count > 1 THEN
          INSERT INTO ${schema}.message_log_${topic}
            (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload,
             name, tenant)
          SELECT id, p_version, coalesce(rank, 0), v_now, coalesce(deliver_at, v_now + delay_ms * interval '1 ms'),
            octet_length(payload) + coalesce(octet_length(headers), 0), key, routing_key, headers::json, payload::json,
            p_name, tenant
          FROM (
            SELECT unnest(v_ids) AS id, unnest(string_to_array(p_payloads, chr(10))) AS payload, unnest(p_keys) AS key,
              unnest(p_routing_keys) AS routing_key, unnest(p_headers) AS headers, unnest(p_ranks) AS rank,
              unnest(p_delays_ms) AS delay_ms, unnest(p_deliver_at) AS deliver_at, unnest(p_tenants) AS tenant) batch
          WHERE id > 0;
        ELSIF v_ids[1] > 0 THEN
          -- The same for one message, without the cost of unnesting.
          INSERT INTO ${schema}.message_log_${topic}
            (id, schema_version, compaction_rank, created_at, deliver_at, bytes, key, routing_key, headers, payload,
             name, tenant)
          VALUES (v_ids[1], p_version, coalesce(p_ranks[1], 0), v_now,
            coalesce(p_deliver_at[1], v_now + p_delays_ms[1] * interval '1 ms'),
            octet_length(p_payloads) + coalesce(octet_length(p_headers[1]), 0), p_keys[1], p_routing_keys[1],
            p_headers[1]::json, p_payloads::json, p_name, p_tenants[1]);
        END IF;

        IF /* compacted */ ${compacted} OR p_replaces IS NOT NULL THEN
          IF /* compacted */ ${compacted} THEN
            PERFORM ${schema}.updateHeads_r2_${topic}(v_ids, p_name, p_version, p_keys, p_ranks, p_payloads);
          ELSE
            PERFORM ${schema}.replacePending_r2_${topic}(v_ids, p_name, p_keys, p_replaces, v_now);
          END IF;
        END IF;
        -- Unlike PERFORM, an assignment starts no executor.
        v_reply := CASE WHEN NOT p_notify THEN NULL
          WHEN pg_try_advisory_xact_lock('${schema}.message_id_${topic}'::regclass::oid::integer, 1)
          THEN pg_notify('${channel}', '${topic}')::text ELSE ${schema}.notifyUnlessQuiet_r2_${topic}()::text END;
      ELSIF p_batch_key IS NULL THEN
        -- All are duplicates, in the caller's transaction. It has to wait for the replica too.
        PERFORM FROM ${schema}.idempotency_key_${topic} WHERE key_hash = v_hashes[1] FOR KEY SHARE;
      END IF;
      IF 0 > ANY (v_ids) THEN PERFORM ${schema}.assertSameRequest_r2_${topic}(p_idempotency_keys, v_hashes); END IF;
      IF /* compacted */ ${compacted} AND v_hashes IS NOT NULL THEN
        PERFORM ${schema}.dropPlaceholders_r2_${topic}(p_keys);
      END IF;

      v_reply := CASE WHEN v_hashes IS NULL AND v_last_id - v_ids[1] = p_count - 1
        THEN v_ids[1]::text ELSE to_json(v_ids)::text END;
      -- If a retry and the call that it repeats both get here, the primary key rolls back the later one.
      IF p_batch_key IS NOT NULL THEN
        INSERT INTO ${schema}.idempotency_key_${topic} (key_hash, reply, expires_at)
        VALUES (p_batch_key, v_reply, v_now + interval '1 hour');
      END IF;
      RETURN v_reply;
    END $function$;`;
}
