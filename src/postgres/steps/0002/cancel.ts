/** Withdraws messages that are not due yet. A lock on the log's row decides each race with a claim. */
export function cancel({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- Cancels those of p_ids that are not due, and counts them. The clock is read again once they are locked: a claim
    -- that had one locked first has found it due, and any later claim waits for this transaction.
    CREATE FUNCTION ${schema}.cancel_r2_${topic}(p_ids bigint[]) RETURNS bigint LANGUAGE plpgsql
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_custom_plan SET jit = off AS $function$
    DECLARE
      v_now timestamptz := ${schema}.now();
    BEGIN
      p_ids := ARRAY(
        SELECT id FROM ${schema}.message_log_${topic} WHERE id = ANY (p_ids) AND deliver_at > v_now AND cancelled IS NULL
        ORDER BY id FOR UPDATE);
      IF p_ids = '{}' THEN RETURN 0; END IF;
      v_now := ${schema}.now();
      WITH cancelled AS (
        UPDATE ${schema}.message_log_${topic} SET cancelled = true WHERE id = ANY (p_ids) AND deliver_at > v_now RETURNING id)
      SELECT coalesce(array_agg(id), '{}') INTO p_ids FROM cancelled;

      -- This only corrects the groups' lag at once. A row that it misses is dropped when it falls due.
      DELETE FROM ${schema}.delivery_${topic} WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM ${schema}.delivery_${topic} WHERE group_id = g.id AND message_id = m.id AND state = 'delayed'
          FOR UPDATE SKIP LOCKED)
        FROM ${schema}.consumer_group g, unnest(p_ids) m (id) WHERE g.topic_id = ${topic}));
      RETURN cardinality(p_ids);
    END $function$;

    -- A key's messages that could be cancelled at p_now.
    CREATE FUNCTION ${schema}.pending_r2_${topic}(p_key text, p_now timestamptz)
    RETURNS TABLE (id bigint, name text) LANGUAGE sql STABLE AS $function$
      SELECT id, name FROM ${schema}.message_log_${topic} WHERE key = p_key AND deliver_at > p_now AND cancelled IS NULL OFFSET 0
    $function$;

    -- Two replacements of one key take turns, or neither would see the other. A row that this transaction has inserted
    -- holds up the same insert until it ends, even once it is deleted, and needs no slot in the server's lock table.
    CREATE FUNCTION ${schema}.lockReplaced_r2_${topic}(p_keys text[], p_replaces boolean[]) RETURNS void LANGUAGE plpgsql AS $function$
    BEGIN
      p_keys := ARRAY(SELECT key FROM unnest(p_keys, p_replaces) batch (key, replaces) WHERE replaces);
      PERFORM ${schema}.lockHeads_r2_${topic}(p_keys);
      PERFORM ${schema}.dropPlaceholders_r2_${topic}(p_keys);
    END $function$;

    -- For each message of a batch that replaces, cancels the earlier ones of its key and name.
    CREATE FUNCTION ${schema}.replacePending_r2_${topic}(
      p_ids bigint[], p_name text, p_keys text[], p_replaces boolean[], p_now timestamptz
    ) RETURNS void LANGUAGE plpgsql AS $function$
    BEGIN
      PERFORM ${schema}.cancel_r2_${topic}(array_agg(earlier.id))
      FROM (
        SELECT key, max(id) AS id FROM unnest(p_ids, p_keys, p_replaces) batch (id, key, replaces)
        WHERE replaces AND id > 0 GROUP BY key) last, ${schema}.pending_r2_${topic}(last.key, p_now) earlier
      WHERE earlier.id < last.id AND earlier.name IS NOT DISTINCT FROM p_name HAVING count(*) > 0;
    END $function$;

    -- What a claim asks before it delivers a message that had a delay: 'cancelled', 'locked' while a transaction may
    -- yet cancel it, or null. After null, no cancel can count the message.
    CREATE FUNCTION ${schema}.cancelState_r2_${topic}(p_id bigint) RETURNS text LANGUAGE plpgsql AS $function$
    DECLARE
      v_state text;
    BEGIN
      SELECT CASE WHEN cancelled THEN 'cancelled' END INTO v_state FROM ${schema}.message_log_${topic}
      WHERE id = p_id AND deliver_at IS NOT NULL FOR SHARE SKIP LOCKED;
      IF FOUND THEN RETURN v_state; END IF;
      RETURN (SELECT 'locked' FROM ${schema}.message_log_${topic} WHERE id = p_id AND deliver_at IS NOT NULL);
    END $function$;`;
}
