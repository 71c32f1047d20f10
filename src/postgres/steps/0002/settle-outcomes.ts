/** What settle calls when some message is not done, or when the topic logs every delivery. */
export function settleOutcomes({ schema, channel, topic }: Record<"schema" | "channel" | "topic", string>): string {
  return `
    -- Gives each of p_ids its outcome: done, kept (in the lease), returned (with no attempt used), later (at the
    -- handler's request), retry or dead.
    CREATE FUNCTION ${schema}.outcomes_r2_${topic}(
      p_lease ${schema}.lease_${topic}, p_ids int8multirange, p_done int8multirange, p_keep int8multirange,
      p_failed jsonb, p_expired boolean, p_holds boolean
    ) RETURNS TABLE (
      id bigint, schema_version bigint, bytes integer, attempts integer, expiries integer, queued boolean, key text,
      name text, tenant text, has_failed boolean, failure jsonb, outcome text
    ) LANGUAGE sql STABLE AS $function$
      WITH message AS MATERIALIZED (
        SELECT m.id, m.schema_version, m.name, m.tenant, m.bytes,
          coalesce(d.attempts, 0) AS attempts, coalesce(d.expiries, 0) AS expiries,
          d.key IS NOT NULL AS queued, (d.failed_at IS NOT NULL OR d.expiries > 0) IS TRUE AS has_failed,
          CASE WHEN d.attempts IS NOT NULL THEN d.key WHEN p_lease.ordered THEN m.key END AS key,
          CASE WHEN p_expired AND p_lease.solo
            THEN '{"error": "Its lease expired while it ran alone: the process died or hung"}'
            ELSE p_failed -> m.id::text END AS failure
        FROM ${schema}.logRows_r2_${topic}(p_ids) m LEFT JOIN LATERAL (
          SELECT * FROM ${schema}.delivery_${topic} WHERE group_id = p_lease.group_id AND message_id = m.id LIMIT 1
        ) d ON true),
      reported AS (
        SELECT *, CASE
          WHEN id <@ p_done THEN 'done'
          WHEN failure IS NULL THEN CASE WHEN id <@ p_keep THEN 'kept' ELSE 'returned' END
          WHEN (failure ->> 'permanent')::boolean THEN 'dead'
          WHEN failure ->> 'retryAfterMs' IS NOT NULL THEN 'later'
          WHEN attempts + 1 >= p_lease.max_attempts THEN 'dead'
          ELSE 'retry' END AS report
        FROM message)
      SELECT id, schema_version, bytes, attempts, expiries, queued, key, name, tenant, has_failed, failure,
        -- Behind a message that will run again or keeps its key, the rest of its key goes back too, whatever was reported.
        CASE WHEN key IS NOT NULL AND NOT id <@ p_lease.done
          AND id > min(id) FILTER (WHERE report IN ('retry', 'later', 'returned') OR (p_holds AND report = 'dead'))
            OVER (PARTITION BY key)
          THEN 'returned' ELSE report END
      FROM reported
    $function$;

    -- Writes a delivery row for each message that is neither done nor kept. It returns what is really done and kept,
    -- the keys of the kept messages, and the failures by version. p_holds is null for a lease with no keys. The SET
    -- clause ends the change of plan mode.
    CREATE FUNCTION ${schema}.recordOutcomes_r2_${topic}(
      p_lease ${schema}.lease_${topic}, INOUT p_done int8multirange, INOUT p_keep int8multirange, p_failed jsonb,
      p_now timestamptz, p_expired boolean, p_holds boolean, p_logging text, p_notify boolean,
      OUT kept_keys text[], OUT failures json
    ) LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $function$
    DECLARE
      v_ids CONSTANT int8multirange :=
        CASE WHEN p_holds IS NOT NULL OR p_logging = 'all' THEN p_lease.ids ELSE p_lease.ids - p_done - p_keep END;
      v_undone int8multirange;
      v_any_returned boolean;
    BEGIN
      IF (SELECT * FROM ${schema}.hasManyPartitions_r2_${topic}()) THEN
        PERFORM set_config('plan_cache_mode', 'force_custom_plan', true);
      END IF;
      PERFORM ${schema}.refreshLog_r2_${topic}(upper(v_ids) - 1);

      WITH judged AS (
        SELECT * FROM ${schema}.outcomes_r2_${topic}(p_lease, v_ids, p_done, p_keep, p_failed, p_expired, p_holds)),
      stored AS (
        INSERT INTO ${schema}.delivery_${topic} AS d
          (group_id, message_id, schema_version, bytes, key, name, tenant, held,
           state, due_at, attempts, expiries, bulk_expiry, error, stack, failed_at)
        SELECT p_lease.group_id, id, schema_version, bytes, key, name, tenant,
          nullif(p_holds AND outcome = 'dead' AND key IS NOT NULL, false),
          CASE WHEN outcome = 'dead' THEN 'dead' WHEN key IS NULL THEN 'ready' ELSE 'waiting' END,
          -- A first expiry is no failure: one message may have crashed the process, but the others did not.
          CASE WHEN outcome = 'returned' AND NOT has_failed
            THEN ${schema}.backdated_r2_${topic}(p_now) ELSE p_now END + interval '1 ms' * CASE
            WHEN outcome = 'later' THEN (failure ->> 'retryAfterMs')::bigint
            -- Exponential backoff. The jitter of up to 25% is a hash, so a test sees the same times on every run.
            WHEN outcome = 'retry' AND NOT p_expired THEN ceil(
              least(p_lease.max_backoff_ms, p_lease.backoff_ms * 2 ^ least(attempts, 60))
              * (1 - (hashint8extended(id, attempts) & 1023) / 4096.0))
            ELSE 0 END,
          attempts + (outcome IN ('retry', 'dead'))::integer,
          CASE WHEN p_expired THEN expiries + 1 WHEN outcome = 'returned' THEN expiries ELSE 0 END,
          nullif(p_expired AND count(*) OVER () > 64, false),
          CASE WHEN outcome <> 'returned' THEN failure ->> 'error' END,
          CASE WHEN outcome <> 'returned' THEN failure ->> 'stack' END,
          CASE WHEN outcome <> 'returned' THEN p_now END
        -- A row in its key's queue is left as it is while leased, so it needs no write to go back.
        FROM judged WHERE outcome NOT IN ('done', 'kept') AND NOT (outcome = 'returned' AND queued AND NOT p_expired)
        ON CONFLICT (group_id, message_id) DO UPDATE SET state = excluded.state, due_at = excluded.due_at, held = excluded.held,
          attempts = excluded.attempts, expiries = excluded.expiries, error = coalesce(excluded.error, d.error),
          bulk_expiry = CASE WHEN p_expired THEN excluded.bulk_expiry ELSE d.bulk_expiry END,
          stack = CASE WHEN excluded.error IS NULL THEN d.stack ELSE excluded.stack END,
          failed_at = coalesce(excluded.failed_at, d.failed_at)),
      logged AS (
        INSERT INTO ${schema}.delivery_log_${topic}
          (group_id, message_id, schema_version, recorded_at, attempt, outcome, error)
        SELECT p_lease.group_id, id, schema_version, p_now, attempts + 1, outcome,
          CASE WHEN outcome <> 'done' THEN failure ->> 'error' END
        FROM judged
        WHERE (p_logging <> 'off' AND outcome IN ('retry', 'dead')) OR (p_logging = 'all' AND outcome IN ('done', 'later')))
      SELECT coalesce(range_agg(int8range(id, id + 1)) FILTER (WHERE outcome NOT IN ('done', 'kept')), '{}'),
        array_agg(DISTINCT key COLLATE "C") FILTER (WHERE outcome = 'kept' AND key IS NOT NULL),
        (SELECT json_agg(failed) FROM (
          SELECT schema_version AS version, outcome, array_agg(id ORDER BY id) AS ids FROM judged
          WHERE outcome IN ('retry', 'dead') GROUP BY 1, 2) failed),
        bool_or(outcome = 'returned')
      INTO v_undone, kept_keys, failures, v_any_returned FROM judged;

      p_done := p_done - v_undone;
      p_keep := p_keep - v_undone;
      IF p_notify AND v_any_returned THEN PERFORM pg_notify('${channel}', '${topic}'); END IF;
    END $function$;`;
}
