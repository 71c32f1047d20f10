/** What produce calls when the log needs another partition. */
export function producePartitions(
  { schema, topic, partitionSize, compacted }: Record<"schema" | "topic" | "partitionSize" | "compacted", string>,
): string {
  return `
    -- Creates partitions in ascending order, up to the one that the ids need, and a spare once that is half full.
    -- Returns false if the one that they need could not be created within two seconds.
    --
    -- ATTACH PARTITION takes a lock that traffic does not conflict with. It is polled for, because waiting in its queue
    -- could deadlock with another producer's transaction, and Postgres would then abort the caller's.
    CREATE FUNCTION ${schema}.createPartitions_r2_${topic}(p_ids bigint[], p_last_id bigint)
    RETURNS boolean LANGUAGE plpgsql AS $function$
    DECLARE
      v_size CONSTANT bigint := ${partitionSize};
      v_prefix CONSTANT text := '${schema}.message_log_${topic}_p';
      v_needed CONSTANT bigint := (p_last_id - 1) / v_size;
      v_spare CONSTANT bigint := (p_last_id - 1 + (v_size + 1) / 2) / v_size;
      v_next bigint;
    BEGIN
      -- A sequence that was set back would bring back the partitions that retention has dropped.
      IF to_regclass(v_prefix || v_needed) IS NULL THEN PERFORM ${schema}.assertSequence_r2_${topic}(); END IF;
      FOR poll IN 0..100 LOOP
        IF poll > 0 THEN PERFORM pg_sleep(0.02); END IF;
        IF to_regclass(v_prefix || v_spare) IS NOT NULL THEN RETURN true; END IF;
        BEGIN
          LOCK TABLE ONLY ${schema}.message_log_${topic} IN SHARE UPDATE EXCLUSIVE MODE NOWAIT;
          -- Retention keeps the newest partition, so the search ends there, unless the sequence was moved far ahead.
          v_next := v_spare + 1;
          WHILE v_next > 0 AND to_regclass(v_prefix || (v_next - 1)) IS NULL LOOP
            v_next := v_next - 1;
            IF v_next < v_needed - 2000 THEN
              v_next := (SELECT (min(id) - 1) / v_size FROM unnest(p_ids) id WHERE id > 0);
              EXIT;
            END IF;
          END LOOP;
          WHILE v_next <= v_spare LOOP
            EXECUTE format('CREATE TABLE %s (LIKE ${schema}.message_log_${topic})', v_prefix || v_next);
            IF NOT /* compacted */ ${compacted} THEN
              EXECUTE format('CREATE INDEX ON %s (key, deliver_at) '
                'WHERE key IS NOT NULL AND deliver_at IS NOT NULL AND cancelled IS NULL', v_prefix || v_next);
            END IF;
            EXECUTE format('ALTER TABLE ${schema}.message_log_${topic} ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s)',
              v_prefix || v_next, v_next * v_size + 1, (v_next + 1) * v_size + 1);
            v_next := v_next + 1;
          END LOOP;
          RETURN true;
        EXCEPTION WHEN lock_not_available THEN
          NULL;
        END;
        IF to_regclass(v_prefix || v_needed) IS NOT NULL THEN RETURN true; END IF;
      END LOOP;
      RETURN false;
    END $function$;

    -- Creates the partitions for the next p_ahead ids. Upkeep calls it, which spares producers a lock that they
    -- would keep until their transactions end.
    CREATE FUNCTION ${schema}.extendLog_r2_${topic}(p_ahead bigint)
    RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $function$
    DECLARE
      v_drawn CONSTANT bigint := (${schema}.idState_r2_${topic}()).drawn;
    BEGIN
      RETURN ${schema}.createPartitions_r2_${topic}(
        ARRAY[v_drawn + 1], v_drawn + least(p_ahead, ${partitionSize}::bigint * 256));
    END $function$;`;
}
