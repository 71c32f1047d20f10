/** What produce calls on a compacted topic. A key's head names its current message. */
export function produceCompaction({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- Versions of different names cannot be compared, so a compacted topic holds one. While it is empty, its first
    -- producers show each other their names through locks that none of them waits for.
    CREATE FUNCTION ${schema}.assertOneName_r2_${topic}(p_name text) RETURNS void LANGUAGE plpgsql AS $function$
    DECLARE
      v_log CONSTANT oid := '${schema}.message_log_${topic}'::regclass;
      v_lock CONSTANT integer := hashtext(coalesce(p_name, ''));
      v_held text;
    BEGIN
      FOR pass IN 1..2 LOOP
        SELECT coalesce(name, '') INTO v_held FROM ${schema}.compaction_head_${topic} WHERE head_id > 0 ORDER BY key LIMIT 1;
        EXIT WHEN FOUND OR pass = 2;
        PERFORM pg_advisory_xact_lock_shared(v_log::integer, v_lock);
        IF EXISTS (
          SELECT FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid = v_log AND objid <> v_lock::oid
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        ) THEN
          RAISE 'A compacted topic holds one name, and an open transaction is giving this one another' USING ERRCODE = 'TQ003';
        END IF;
      END LOOP;
      IF v_held <> coalesce(p_name, '') THEN
        RAISE 'A compacted topic holds one name. This one holds %, and the message has %',
          coalesce(to_json(nullif(v_held, ''))::text, 'messages with no name'), coalesce(to_json(p_name)::text, 'none')
        USING ERRCODE = 'TQ003';
      END IF;
    END $function$;

    -- Locks the keys' heads in key order, so that batches cannot deadlock. An absent head gets a placeholder to lock.
    CREATE FUNCTION ${schema}.lockHeads_r2_${topic}(p_keys text[]) RETURNS void LANGUAGE plpgsql AS $function$
    BEGIN
      INSERT INTO ${schema}.compaction_head_${topic} (key)
      SELECT DISTINCT key COLLATE "C" FROM unnest(p_keys) key ORDER BY 1
      ON CONFLICT (key) DO UPDATE SET head_id = 0 WHERE false;
    END $function$;

    -- The highest version wins, then the highest rank, then the highest id.
    CREATE FUNCTION ${schema}.updateHeads_r2_${topic}(
      p_ids bigint[], p_name text, p_version bigint, p_keys text[], p_ranks bigint[], p_payloads text
    ) RETURNS void LANGUAGE plpgsql AS $function$
    BEGIN
      INSERT INTO ${schema}.compaction_head_${topic} AS h (key, schema_version, compaction_rank, head_id, tombstone, name)
      SELECT DISTINCT ON (key) key, p_version, coalesce(rank, 0), id, payload = 'null', p_name
      FROM (
        SELECT unnest(p_ids) AS id, unnest(p_keys) COLLATE "C" AS key, unnest(p_ranks) AS rank,
          unnest(string_to_array(p_payloads, chr(10))) AS payload) batch
      WHERE id > 0 ORDER BY key, coalesce(rank, 0) DESC, id DESC
      ON CONFLICT (key) DO UPDATE SET schema_version = excluded.schema_version,
        compaction_rank = excluded.compaction_rank, head_id = excluded.head_id, tombstone = excluded.tombstone,
        name = excluded.name
      WHERE (excluded.schema_version, excluded.compaction_rank, excluded.head_id)
        > (h.schema_version, h.compaction_rank, h.head_id);
    END $function$;

    -- A placeholder is left over when its key's message was not stored. It must not commit.
    CREATE FUNCTION ${schema}.dropPlaceholders_r2_${topic}(p_keys text[]) RETURNS void LANGUAGE plpgsql AS $function$
    BEGIN
      DELETE FROM ${schema}.compaction_head_${topic} WHERE key = ANY (p_keys) AND head_id = 0;
    END $function$;`;
}
