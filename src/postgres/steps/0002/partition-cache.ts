/**
 * Each connection caches the log's list of partitions. If Postgres rebuilds that list just as an ATTACH PARTITION
 * commits, it can keep the old one until the log's next invalidation. The connection then reads a log that ends early,
 * with no error.
 */
export function partitionCache(
  { schema, topic, partitionSize }: Record<"schema" | "topic" | "partitionSize", string>,
): string {
  return `
    -- Makes every connection rebuild its list: this one at once, and the others at the commit. The statement changes
    -- nothing, under a lock that traffic does not conflict with. Returns false if that lock is taken.
    CREATE FUNCTION ${schema}.invalidateLog_r2_${topic}() RETURNS boolean LANGUAGE plpgsql AS $function$
    BEGIN
      LOCK TABLE ONLY ${schema}.message_log_${topic} IN SHARE UPDATE EXCLUSIVE MODE NOWAIT;
      ALTER TABLE ONLY ${schema}.message_log_${topic} ALTER id SET STATISTICS -1;
      RETURN true;
    EXCEPTION WHEN lock_not_available OR object_in_use THEN
      RETURN false;
    END $function$;

    -- Call it before a read that acts on the absence of rows up to p_id. If the log seems to end below that id, it reads
    -- the partitions themselves. Returns whether they had more, which the log now shows too.
    CREATE FUNCTION ${schema}.refreshLog_r2_${topic}(p_id bigint) RETURNS boolean LANGUAGE plpgsql STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $function$
    DECLARE
      v_number bigint;
      v_partition regclass;
      v_last_id bigint;
    BEGIN
      PERFORM FROM ${schema}.message_log_${topic} WHERE id >= p_id LIMIT 1;
      IF FOUND THEN RETURN false; END IF;

      v_number := (p_id - 1) / ${partitionSize};
      WHILE v_last_id IS NULL LOOP
        v_partition := to_regclass('${schema}.message_log_${topic}_p' || v_number);
        IF v_partition IS NULL THEN RETURN false; END IF;
        EXECUTE format('SELECT max(id) FROM %s', v_partition) INTO v_last_id;
        v_number := v_number - 1;
      END LOOP;
      PERFORM FROM ${schema}.message_log_${topic} WHERE id >= v_last_id LIMIT 1;
      IF FOUND THEN RETURN false; END IF;

      IF NOT ${schema}.invalidateLog_r2_${topic}() THEN
        RAISE 'This connection does not see the partition % yet', v_partition USING ERRCODE = 'serialization_failure';
      END IF;
      PERFORM FROM ${schema}.message_log_${topic} WHERE id >= v_last_id LIMIT 1;
      RETURN FOUND;
    END $function$;`;
}
