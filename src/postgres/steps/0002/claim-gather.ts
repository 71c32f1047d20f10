/** Chooses a claim's messages. */
export function claimGather({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- Those that are due come first, then new rows. It may leave the plan mode changed, for its caller to read the log.
    CREATE FUNCTION ${schema}.gather_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_batch ${schema}.batch_r2, p_now timestamptz, p_has_due boolean, p_has_many_partitions boolean,
      p_regex text, p_ordered boolean, p_caller_is_idle boolean, p_yields integer
    ) RETURNS ${schema}.batch_r2 LANGUAGE plpgsql AS $function$
    BEGIN
      IF p_cursor.by_tenant THEN
        p_batch := ${schema}.takeByTenant_r2_${topic}(p_cursor, p_batch, p_now, p_regex, p_ordered, p_caller_is_idle);
      ELSIF p_has_due THEN
        p_batch := ${schema}.takeDue_r2_${topic}(p_cursor, p_batch, p_now, p_caller_is_idle);
      END IF;

      IF p_has_many_partitions THEN PERFORM set_config('plan_cache_mode', 'force_custom_plan', true); END IF;
      IF p_yields IS NOT NULL AND p_batch.room > 0 THEN
        SELECT * INTO p_batch.blocked_by
        FROM ${schema}.blockingLease_r2_${topic}(p_cursor.group_id, p_batch.claimed, greatest(p_batch.room, 64), p_yields);
      END IF;
      IF p_batch.solo OR p_batch.wants_solo OR p_batch.blocked_by IS NOT NULL THEN
        p_batch.more := true;
      ELSIF NOT p_cursor.by_tenant THEN
        p_batch := ${schema}.takeNew_r2_${topic}(p_cursor, p_batch, p_now, p_regex, p_ordered);
      END IF;
      IF p_batch.retries_wait THEN
        p_batch := ${schema}.takeReady_r2_${topic}(p_cursor, p_batch, p_now, true, p_batch.room, p_caller_is_idle);
      END IF;
      IF NOT isempty(p_batch.due) THEN p_batch := ${schema}.dropUnwanted_r2_${topic}(p_cursor, p_batch, p_now, p_batch.due); END IF;
      RETURN p_batch;
    END $function$;

    -- Parks the new messages that cannot run yet, and remembers those that were skipped.
    CREATE FUNCTION ${schema}.setAside_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_batch ${schema}.batch_r2, p_now timestamptz, p_regex text, p_ordered boolean
    ) RETURNS ${schema}.batch_r2 LANGUAGE plpgsql AS $function$
    BEGIN
      IF p_batch.may_wait THEN
        p_batch := ${schema}.parkNew_r2_${topic}(p_cursor, p_batch, p_now, p_ordered, 'needed');
        IF p_batch.room = 0 AND isempty(p_batch.due + p_batch.new) THEN
          p_batch := ${schema}.parkAhead_r2_${topic}(p_cursor, p_batch, p_now, p_regex, p_ordered);
        END IF;
      END IF;
      IF p_batch.skipped > p_cursor.skipped THEN PERFORM ${schema}.rememberSkipped_r2_${topic}(p_cursor, p_batch.claimed, p_regex); END IF;
      RETURN p_batch;
    END $function$;

    -- A large lease has fast handlers, and ends sooner than the next messages of its keys could be parked. If such leases
    -- hold a quarter of a sample of the next p_width rows, this returns a mark for the one that holds most, and the claim
    -- takes no new rows. A caller that has waited long enough gives that mark as p_yields, and else 0: while the marked
    -- lease lasts, its claims park.
    CREATE FUNCTION ${schema}.blockingLease_r2_${topic}(p_group_id bigint, p_after bigint, p_width integer, p_yields integer)
    RETURNS SETOF integer LANGUAGE sql STABLE AS $function$
      WITH large AS MATERIALIZED (
        SELECT (hashtext(token::text) & 2147483647) | 1 AS mark, keys FROM ${schema}.key_lease_${topic} k
        WHERE group_id = p_group_id AND (
          SELECT sum(upper(span) - lower(span)) FROM ${schema}.lease_${topic} l, unnest(ids) span
          WHERE l.group_id = p_group_id AND l.token = k.token) >= 256),
      sample AS MATERIALIZED (
        SELECT (SELECT key FROM ${schema}.message_log_${topic}
          WHERE id = p_after + 1 + n * p_width / 64 AND id > p_after AND id <= p_after + p_width)
        FROM generate_series(0, 63) n),
      judged AS MATERIALIZED (
        SELECT mark, (SELECT count(*) FILTER (WHERE key IN (SELECT unnest(large.keys))) FROM sample) AS held FROM large)
      SELECT mark FROM judged WHERE (SELECT sum(held) >= 16 AND bool_and(mark <> p_yields) FROM judged)
      ORDER BY held DESC, mark LIMIT 1
    $function$;`;
}
