/** The stage of a claim that finds delayed messages due. */
export function claimDelayed({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- A delayed, redriven or replayed message joins its key's queue when it falls due. If it comes first there, it
    -- becomes the ready row, and does not wait for the retry of a later one.
    CREATE FUNCTION ${schema}.admitDelayed_r2_${topic}(p_group_id bigint, p_batch ${schema}.batch_r2, p_now timestamptz)
    RETURNS ${schema}.batch_r2 LANGUAGE plpgsql AS $function$
    DECLARE
      v_rows tid[];
    BEGIN
      -- A statement of its own, so that the next one sees which rows a cancel has just deleted.
      SELECT array_agg(ctid) FILTER (WHERE NOT locked), bool_or(locked) IS TRUE,
        p_batch.more OR (count(*) = 2000 AND NOT bool_and(locked))
      INTO v_rows, p_batch.awaits_cancel, p_batch.more FROM (
        SELECT ctid, (${schema}.cancelState_r2_${topic}(message_id) = 'locked') IS TRUE AS locked FROM ${schema}.delivery_${topic}
        WHERE group_id = p_group_id AND state = 'delayed' AND due_at <= p_now ORDER BY due_at, message_id LIMIT 2000) due;
      IF v_rows IS NULL THEN RETURN p_batch; END IF;

      WITH due AS MATERIALIZED (SELECT message_id, key FROM ${schema}.delivery_${topic} WHERE ctid = ANY (v_rows)),
      free AS MATERIALIZED (
        SELECT key, min(message_id) AS message_id FROM due
        WHERE key IS NOT NULL
          AND key NOT IN (SELECT unnest(keys) FROM ${schema}.key_lease_${topic} WHERE group_id = p_group_id)
          AND (SELECT true FROM ${schema}.heldKeys_r2_${topic}(p_group_id) held
               WHERE held.key = due.key AND held.message_id NOT IN (SELECT message_id FROM due) LIMIT 1) IS NULL
        GROUP BY key),
      head AS MATERIALIZED (
        SELECT free.message_id, queued.row_id, (queued.message_id < free.message_id) IS TRUE AS stays FROM free LEFT JOIN LATERAL (
          SELECT * FROM ${schema}.keyQueue_r2_${topic}(p_group_id, free.key) ORDER BY message_id LIMIT 1) queued ON true),
      first AS (SELECT message_id, row_id AS overtakes FROM head WHERE NOT stays),
      -- A key that a redriven dead letter held has no ready row, and an earlier message may have fallen due meanwhile.
      resumed AS (
        UPDATE ${schema}.delivery_${topic} SET state = 'ready'
        WHERE ctid = ANY (ARRAY(SELECT row_id FROM head WHERE stays)) AND state = 'waiting'),
      overtaken AS (
        UPDATE ${schema}.delivery_${topic} SET state = 'waiting', due_at = CASE due_at WHEN 'infinity' THEN p_now ELSE due_at END
        WHERE ctid = ANY (ARRAY(SELECT overtakes FROM first)))
      UPDATE ${schema}.delivery_${topic}
      SET state = CASE WHEN key IS NULL OR message_id IN (SELECT message_id FROM first) THEN 'ready' ELSE 'waiting' END,
        due_at = CASE WHEN failed_at IS NULL THEN ${schema}.backdated_r2_${topic}(due_at) ELSE due_at END, held = NULL
      WHERE ctid = ANY (v_rows);
      RETURN p_batch;
    END $function$;`;
}
