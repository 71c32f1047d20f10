/**
 * Released in 0.1.0, and frozen. A transactional handler's transaction calls it twice: without `p_done` to lock the
 * lease, so that no claim takes it over, and with it to record what the transaction has done. False if the lease is lost.
 *
 * The row is read by its ctid, `p_row`, while that is still valid. Under serializable isolation an index scan would
 * conflict with every lease that is inserted meanwhile, and a slow handler might never commit.
 */
export function hold({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    CREATE FUNCTION ${schema}.hold_r1_${topic}(p_group_id bigint, p_token uuid, p_row tid, p_done int8multirange)
    RETURNS boolean LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp
    SET plan_cache_mode = force_generic_plan
    SET enable_seqscan = off
    SET enable_bitmapscan = off
    SET jit = off AS $function$
    BEGIN
      IF NOT EXISTS (SELECT FROM ${schema}.lease_${topic} WHERE ctid = p_row AND token::text = p_token::text
          AND NOT isempty(ids)) THEN
        p_row := (SELECT ctid FROM ${schema}.lease_${topic} WHERE group_id = p_group_id AND token = p_token);
      END IF;
      IF p_done IS NULL THEN
        PERFORM FROM ${schema}.lease_${topic} WHERE ctid = p_row AND token::text = p_token::text
          AND NOT isempty(ids) FOR KEY SHARE;
      ELSE
        UPDATE ${schema}.lease_${topic} SET done = p_done WHERE ctid = p_row AND token::text = p_token::text
          AND NOT isempty(ids);
      END IF;
      RETURN FOUND;
    END $function$;
    REVOKE ALL ON FUNCTION ${schema}.hold_r1_${topic} FROM PUBLIC;`;
}
