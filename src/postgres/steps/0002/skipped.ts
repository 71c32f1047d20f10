/** How a group remembers the rows that it passed because it did not list their type. */
export function skipped({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- A group passes every row of a type that it does not list, so a stretch of ids is enough to find them again. The
    -- space is bounded: 1,000 types for a group, and the newest 100 stretches for a type.
    CREATE FUNCTION ${schema}.rememberSkipped_r2_${topic}(p_cursor ${schema}.cursor_${topic}, p_claimed bigint, p_regex text)
    RETURNS void LANGUAGE plpgsql AS $function$
    DECLARE
      v_type record;
    BEGIN
      FOR v_type IN
        SELECT coalesce(name, '') AS name, schema_version, min(id) AS first_id, max(id) AS last_id
        FROM ${schema}.groupLog_r2_${topic}(NULL, '"any"', p_regex)
        WHERE id > p_cursor.claimed AND id <= p_claimed AND CASE
          WHEN NOT ${schema}.lists_r2(p_cursor.versions, p_cursor.types, name, schema_version) THEN wanted END
        GROUP BY 1, 2 ORDER BY 3
      LOOP
        UPDATE ${schema}.skipped_${topic} SET open = true, ids = int8multirange(
            int8range(CASE WHEN open THEN upper(ids) ELSE v_type.first_id END, v_type.last_id + 1))
          + CASE WHEN open THEN ids ELSE (SELECT range_agg(span) FROM (
            SELECT span FROM unnest(ids) span ORDER BY span DESC LIMIT 99) newest) END
        WHERE group_id = p_cursor.group_id AND name = v_type.name AND schema_version = v_type.schema_version;
        CONTINUE WHEN FOUND;

        INSERT INTO ${schema}.skipped_${topic} (group_id, name, schema_version, open, ids)
        SELECT p_cursor.group_id, v_type.name, v_type.schema_version, true,
          int8multirange(int8range(v_type.first_id, v_type.last_id + 1))
        WHERE NOT EXISTS (SELECT FROM ${schema}.skipped_${topic} WHERE group_id = p_cursor.group_id OFFSET 999);
        UPDATE ${schema}.cursor_${topic} SET passed = claimed, passed_as = hashtextextended(declaration, 0)
        WHERE group_id = p_cursor.group_id AND passed IS NULL;
      END LOOP;
    END $function$;

    -- The group has been declared anew or has had a seek, by either release. Its stretches end here, and those that
    -- the cursor will pass again are forgotten.
    CREATE FUNCTION ${schema}.closeSkipped_r2_${topic}(p_cursor ${schema}.cursor_${topic}) RETURNS void LANGUAGE plpgsql AS $function$
    BEGIN
      DELETE FROM ${schema}.skipped_${topic} WHERE group_id = p_cursor.group_id AND lower(ids) > p_cursor.claimed;
      UPDATE ${schema}.skipped_${topic} SET open = false, ids = ids * int8multirange(int8range(0, p_cursor.claimed + 1))
      WHERE group_id = p_cursor.group_id;
      UPDATE ${schema}.cursor_${topic} SET passed = claimed, passed_as = hashtextextended(declaration, 0)
      WHERE group_id = p_cursor.group_id;
    END $function$;

    -- 0.1.0 has declared a group that listed names. It cannot see whether that strands messages, so this does.
    CREATE FUNCTION ${schema}.dropNames_r2_${topic}(INOUT p_cursor ${schema}.cursor_${topic}, p_group text) LANGUAGE plpgsql AS $function$
    BEGIN
      IF EXISTS (
        SELECT FROM ${schema}.groupLog_r2_${topic}(p_cursor.versions, p_cursor.types, (SELECT * FROM ${schema}.bindings_r2_${topic}(p_cursor.group_id))) m
        WHERE id > p_cursor.committed AND wanted AND NOT ${schema}.lists_r2(p_cursor.versions, NULL, name, schema_version)
          AND (id > p_cursor.claimed
            OR id <@ (SELECT range_agg(ids) FROM ${schema}.lease_${topic} WHERE group_id = p_cursor.group_id)
            OR (SELECT state <> 'dead' FROM ${schema}.delivery_${topic} WHERE group_id = p_cursor.group_id AND message_id = m.id))
      ) THEN
        RAISE 'Group % has named messages left, which a consumer that lists no names would strand', to_json(p_group)
        USING ERRCODE = 'TQ004';
      END IF;
      UPDATE ${schema}.cursor_${topic} SET types = NULL WHERE group_id = p_cursor.group_id RETURNING * INTO p_cursor;
    END $function$;`;
}
