/** The stages of a claim that take delivery rows: retries, and messages that were delayed or waited for their key. */
export function claimDue({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- While both retries and other messages wait, each kind gets half of the room, so neither can starve the other.
    -- They take turns at an odd place, which is the only one in a claim of one message.
    CREATE FUNCTION ${schema}.takeDue_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_batch ${schema}.batch_r2, p_now timestamptz, p_caller_is_idle boolean
    ) RETURNS ${schema}.batch_r2 LANGUAGE plpgsql AS $function$
    DECLARE
      v_due record;
      v_share integer := p_batch.room;
      v_kept_bytes bigint := 0;
    BEGIN
      p_batch := ${schema}.admitDelayed_r2_${topic}(p_cursor.group_id, p_batch, p_now);
      SELECT
        (SELECT true FROM ${schema}.readyRows_r2_${topic}(p_cursor.group_id, p_now, true) ORDER BY due_at LIMIT 1) AS retries,
        (SELECT true FROM ${schema}.readyRows_r2_${topic}(p_cursor.group_id, p_now, false) ORDER BY due_at LIMIT 1) AS others
      INTO v_due;

      IF v_due.retries THEN
        IF v_due.others OR (SELECT max(id) FROM ${schema}.message_log_${topic}) > p_batch.claimed THEN
          v_share := (p_batch.room + p_cursor.retries_turn::integer) / 2;
          v_kept_bytes := p_batch.room_bytes / 2;
          UPDATE ${schema}.cursor_${topic} SET retries_turn = NOT retries_turn
          WHERE group_id = p_cursor.group_id AND p_batch.room % 2 = 1;
        END IF;
        p_batch.room_bytes := p_batch.room_bytes - v_kept_bytes;
        p_batch := ${schema}.takeReady_r2_${topic}(p_cursor, p_batch, p_now, true, v_share, p_caller_is_idle);
        p_batch.room_bytes := p_batch.room_bytes + v_kept_bytes;
        IF p_batch.solo OR p_batch.wants_solo THEN RETURN p_batch; END IF;
        p_batch.retries_wait := v_kept_bytes > 0;
      END IF;
      IF v_due.others THEN
        p_batch := ${schema}.takeReady_r2_${topic}(p_cursor, p_batch, p_now, false, p_batch.room, p_caller_is_idle);
      END IF;
      RETURN p_batch;
    END $function$;

    -- Adds up to p_max messages of one kind. A key's ready row stands for its whole queue, which shares the room with
    -- other keys' and is taken in id order.
    -- What is taken is a prefix by id, cut at the byte limit or at a suspect, so no key's order has a hole.
    --
    -- A suspect was in two leases in a row that expired, and may be killing its process. It is leased alone, to a
    -- caller that holds no other lease. The suspects of a large lease first go 32 at a time, or thousands of healthy
    -- messages would each need a claim, with the whole group waiting behind them.
    CREATE FUNCTION ${schema}.takeReady_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_batch ${schema}.batch_r2, p_now timestamptz, p_retries boolean,
      p_max integer, p_caller_is_idle boolean
    ) RETURNS ${schema}.batch_r2 LANGUAGE plpgsql AS $function$
    DECLARE
      v_is_first CONSTANT boolean := isempty(p_batch.due + p_batch.new);
    BEGIN
      WITH ready AS MATERIALIZED (
        SELECT * FROM ${schema}.readyRows_r2_${topic}(p_cursor.group_id, p_now, p_retries)
        ORDER BY due_at, message_id LIMIT p_max),
      candidate AS (
        SELECT message_id, key, bytes, expiries, bulk_expiry FROM ready WHERE key IS NULL
        UNION ALL
        SELECT next.message_id, ready.key, next.bytes, next.expiries, next.bulk_expiry FROM ready, LATERAL (
          SELECT message_id, bytes, expiries, bulk_expiry,
            max(due_at) OVER (ORDER BY message_id ROWS UNBOUNDED PRECEDING) AS due_at
          FROM ${schema}.keyQueue_r2_${topic}(p_cursor.group_id, ready.key)
          ORDER BY message_id LIMIT CASE WHEN p_batch.one_per_key THEN 1 ELSE p_max / (SELECT count(*) FROM ready) END) next
        WHERE ready.key IS NOT NULL AND next.due_at <= p_now),
      ranked AS (
        SELECT *, row_number() OVER upto AS place, sum(bytes) OVER upto - bytes AS bytes_before,
          max(expiries) OVER upto >= 2 AS suspect, first_value(expiries) OVER upto >= 2 AS suspect_leads,
          CASE WHEN bool_or(expiries >= 2 AND bulk_expiry IS NULL) OVER upto THEN 1 ELSE 32 END AS most_suspects
        FROM candidate WINDOW upto AS (ORDER BY message_id ROWS UNBOUNDED PRECEDING)),
      taken AS (
        SELECT * FROM ranked
        WHERE bytes_before < p_batch.room_bytes
          AND (NOT suspect OR (suspect_leads AND place <= most_suspects AND v_is_first AND p_caller_is_idle))),
      marked AS (
        UPDATE ${schema}.delivery_${topic} SET state = CASE WHEN key IS NULL THEN 'leased' ELSE 'waiting' END
        WHERE ctid = ANY (ARRAY(
          SELECT row_id FROM ready WHERE message_id IN (SELECT message_id FROM taken) OR key IN (SELECT key FROM taken))))
      SELECT p_batch.due + coalesce(range_agg(int8range(message_id, message_id + 1)), '{}'),
        p_batch.keys || array_agg(DISTINCT key) FILTER (WHERE key IS NOT NULL),
        p_batch.room - count(*), p_batch.room_bytes - coalesce(sum(bytes), 0),
        bool_or(suspect) IS TRUE, v_is_first AND count(*) = 0 AND EXISTS (SELECT FROM ranked WHERE suspect)
      INTO p_batch.due, p_batch.keys, p_batch.room, p_batch.room_bytes, p_batch.solo, p_batch.wants_solo FROM taken;
      RETURN p_batch;
    END $function$;

    -- Since its delivery row was written, a message may have been superseded, cancelled or removed, or its type
    -- unlisted.
    CREATE FUNCTION ${schema}.dropUnwanted_r2_${topic}(
      p_cursor ${schema}.cursor_${topic}, p_batch ${schema}.batch_r2, p_now timestamptz, p_ids int8multirange
    ) RETURNS ${schema}.batch_r2 LANGUAGE plpgsql AS $function$
    DECLARE
      v_unwanted int8multirange;
      v_keys text[];
    BEGIN
      PERFORM ${schema}.refreshLog_r2_${topic}(upper(p_ids) - 1);
      SELECT p_ids - coalesce(range_agg(int8range(m.id, m.id + 1)), '{}') INTO v_unwanted
      FROM unnest(p_ids) span, LATERAL (
        SELECT id FROM ${schema}.groupLog_r2_${topic}(p_cursor.versions, p_cursor.types, NULL)
        WHERE id >= lower(span) AND id < upper(span) AND id >= lower(p_ids) AND id < upper(p_ids) AND wanted OFFSET 0) m;
      IF isempty(v_unwanted) THEN RETURN p_batch; END IF;
      -- They were counted as in flight, so their tenants have room again.
      p_batch.more := p_batch.more OR p_cursor.by_tenant;

      -- 0.1.0 redrives by version alone. A dead letter of a name that the group no longer lists stays dead.
      WITH kept AS (
        UPDATE ${schema}.delivery_${topic} d SET state = 'dead', attempts = greatest(attempts, 1)
        WHERE ctid = ANY (ARRAY(SELECT row_id FROM ${schema}.deliveryRows_r2_${topic}(p_cursor.group_id, v_unwanted)))
          AND name IS NOT NULL AND failed_at IS NOT NULL
          AND (SELECT wanted FROM ${schema}.groupLog_r2_${topic}(NULL, '"any"', NULL) m WHERE m.id = d.message_id)
        RETURNING key)
      SELECT array_agg(key) INTO v_keys FROM kept;

      WITH dropped AS (
        DELETE FROM ${schema}.delivery_${topic}
        WHERE ctid = ANY (ARRAY(SELECT row_id FROM ${schema}.deliveryRows_r2_${topic}(p_cursor.group_id, v_unwanted)))
          AND state <> 'dead'
        RETURNING key)
      SELECT v_keys || array_agg(key), p_batch.skipped + count(*) INTO v_keys, p_batch.skipped FROM dropped;

      -- A key with no message left in this lease must not wait for the lease to end.
      SELECT array_agg(DISTINCT key COLLATE "C") FILTER (WHERE key IS NOT NULL) INTO p_batch.keys
      FROM ${schema}.deliveryRows_r2_${topic}(p_cursor.group_id, p_batch.due - v_unwanted);
      PERFORM ${schema}.freeKeys_r2_${topic}(p_cursor.group_id, ARRAY(SELECT unnest(v_keys) EXCEPT SELECT unnest(p_batch.keys)));
      IF v_unwanted <> p_batch.due THEN
        p_batch.due := p_batch.due - v_unwanted;
        RETURN p_batch;
      END IF;

      -- Nothing was wanted. Look further, or a caller with small claims would clear a long run a few rows at a time.
      p_batch.due := '{}';
      RETURN ${schema}.dropUnwanted_r2_${topic}(p_cursor, p_batch, p_now, (
        SELECT coalesce(range_agg(int8range(message_id, message_id + 1)), '{}') FROM (
          SELECT * FROM ${schema}.delivery_${topic}
          WHERE group_id = p_cursor.group_id AND message_id > lower(v_unwanted) ORDER BY message_id LIMIT 2500) next
        WHERE state IN ('ready', 'waiting') AND due_at <= p_now AND (key IS NULL
          OR key NOT IN (SELECT unnest(keys) FROM ${schema}.key_lease_${topic} WHERE group_id = p_cursor.group_id))));
    END $function$;`;
}
