/** The functions that 0.1.0 calls, also in processes that are running during the migration. */
export function wrappers({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    CREATE OR REPLACE FUNCTION ${schema}.produce_r1_${topic}(
      p_batch_key bytea, p_version bigint, p_count integer, p_payloads text, p_keys text[], p_routing_keys text[],
      p_headers text[], p_ranks bigint[], p_delays_ms bigint[], p_deliver_at timestamptz[], p_idempotency_keys text[],
      p_notify boolean
    ) RETURNS text LANGUAGE plpgsql AS $function$
    DECLARE
      v_options json;
    BEGIN
      -- The upkeep of 0.1.0 may produce the tick of a schedule that has a name or a tenant.
      IF p_batch_key IS NULL AND p_count = 1 AND p_headers[1] LIKE '%"pgtopic-schedule":%' THEN
        SELECT options INTO v_options FROM ${schema}.cron_job
        WHERE topic_id = ${topic} AND position('"pgtopic-schedule":' || to_json(name) IN p_headers[1]) > 0;
        -- Reading a field fails on a Unicode escape that text cannot hold, which a header may have and a name may not.
        -- Escaped backslashes are set aside first, as a character that JSON never has.
        v_options := replace(replace(replace(v_options::text, repeat(chr(92), 2), chr(1)),
          chr(92) || 'u', chr(92) || '/'), chr(1), repeat(chr(92), 2));
      END IF;
      RETURN ${schema}.produce_r2_${topic}(p_batch_key, p_version, p_count, p_payloads, p_keys, p_routing_keys,
        p_headers, p_ranks, p_delays_ms, p_deliver_at, p_idempotency_keys, p_notify,
        v_options ->> 'messageName', ARRAY[v_options ->> 'tenant'], NULL);
    END $function$;

    CREATE OR REPLACE FUNCTION ${schema}.claim_r1_${topic}(
      p_group text, p_declaration text, p_max integer, p_lease_ms bigint, p_ordered boolean, p_max_attempts bigint,
      p_backoff_ms bigint, p_max_backoff_ms bigint, p_held uuid[], p_instance uuid, p_instance_ms bigint,
      p_identity text
    ) RETURNS SETOF text LANGUAGE plpgsql AS $function$
    BEGIN
      RETURN QUERY SELECT * FROM ${schema}.claim_r2_${topic}(p_group, p_declaration, p_max, p_lease_ms, p_ordered,
        p_max_attempts, p_backoff_ms, p_max_backoff_ms, p_held, p_instance, p_instance_ms, p_identity, NULL, false);
    END $function$;

    -- 0.1.0 has another name for one status. The reply holds no text of a user's, so nothing else can match.
    CREATE OR REPLACE FUNCTION ${schema}.settle_r1_${topic}(
      p_group text, p_token uuid, p_done int8multirange, p_failed jsonb, p_keep int8multirange, p_mode text,
      p_notify boolean
    ) RETURNS text LANGUAGE plpgsql AS $function$
    BEGIN
      RETURN pg_catalog.replace(
        ${schema}.settle_r2_${topic}(p_group, p_token, p_done, p_failed, p_keep, p_mode, p_notify),
        '"not_held"', '"stranger"');
    END $function$;`;
}
