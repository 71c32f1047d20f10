/** How a claim's messages reach the caller. */
export function claimReply({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- Each message is a JSON array, which ends early when the rest has default values:
    --   [id, version, created at, payload, key, attempt, rank, routing key, headers, name, tenant]
    -- A row holds up to 64. One string for the whole claim would be copied several times, each into fresh memory.
    -- Only ids up to p_last_due have a delivery row, with earlier attempts.
    CREATE FUNCTION ${schema}.readMessages_r2_${topic}(p_group_id bigint, p_ids int8multirange, p_last_due bigint)
    RETURNS SETOF text LANGUAGE sql STABLE AS $function$
      SELECT part.messages
      FROM unnest(p_ids) span, generate_series(lower(span), upper(span) - 1, 64) start, LATERAL (
        SELECT string_agg(concat(
          '[', id, ',', schema_version, ',', (date_part('epoch', created_at) * 1000)::bigint, ',', payload,
          CASE
            WHEN compaction_rank <> 0 OR routing_key IS NOT NULL OR headers IS NOT NULL OR attempt <> 1
              OR name IS NOT NULL OR tenant IS NOT NULL THEN concat(
              ',', coalesce(to_json(key), 'null'), ',', attempt, ',', compaction_rank,
              ',', coalesce(to_json(routing_key), 'null'), ',', coalesce(headers, 'null'),
              ',', coalesce(to_json(name), 'null'), ',' || to_json(tenant), ']')
            WHEN key IS NOT NULL THEN concat(',', to_json(key), ']')
            ELSE ']'
          END), ',') AS messages
        FROM (
          SELECT *, CASE WHEN id <= p_last_due
            THEN (SELECT attempts + 1 FROM ${schema}.delivery_${topic} WHERE group_id = p_group_id AND message_id = id)
            ELSE 1 END AS attempt
          FROM ${schema}.message_log_${topic}
          WHERE id >= start AND id < least(start + 64, upper(span)) AND id >= lower(p_ids) AND id < upper(p_ids)
          ORDER BY id) m) part
      WHERE part.messages IS NOT NULL
    $function$;

    -- The reply is sent before the commit releases the cursor's lock, so a frozen client would block the whole group.
    -- Two seconds leave TCP time to retransmit, however short the lease. The setting works on Linux alone, and a value
    -- that the operator chose stays.
    CREATE FUNCTION ${schema}.limitSendTime_r2_${topic}(p_lease_ms bigint) RETURNS void LANGUAGE plpgsql AS $function$
    BEGIN
      IF current_setting('tcp_user_timeout') = '0' AND inet_client_addr() IS NOT NULL AND version() LIKE '%linux%' THEN
        PERFORM set_config('tcp_user_timeout', least(greatest(p_lease_ms, 2000), 2147483647)::text, true);
      END IF;
    END $function$;`;
}
