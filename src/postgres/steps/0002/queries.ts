/**
 * Queries that several functions share. The planner inlines a set-returning SQL function that is STABLE and has no SET
 * clause, so each is a view with parameters, and a call costs nothing.
 */
export function queries({ schema, topic, compacted }: Record<"schema" | "topic" | "compacted", string>): string {
  return `
    -- The log rows with these ids, in id order. Each run of ids is one index scan, and the outer bounds let the
    -- planner prune partitions.
    CREATE FUNCTION ${schema}.logRows_r2_${topic}(p_ids int8multirange)
    RETURNS SETOF ${schema}.message_log_${topic} LANGUAGE sql STABLE AS $function$
      SELECT m.* FROM unnest(p_ids) span, LATERAL (
        SELECT * FROM ${schema}.message_log_${topic}
        WHERE id >= lower(span) AND id < upper(span) AND id >= lower(p_ids) AND id < upper(p_ids) ORDER BY id) m
    $function$;

    -- The log as a group sees it. This is the one place that decides whether the group receives a row.
    CREATE FUNCTION ${schema}.groupLog_r2_${topic}(p_versions bigint[], p_types jsonb, p_regex text) RETURNS TABLE (
      id bigint, name text, schema_version bigint, bytes integer, has_key boolean, has_delay boolean, wanted boolean
    ) LANGUAGE sql STABLE AS $function$
      SELECT m.id, m.name, m.schema_version, m.bytes, m.key IS NOT NULL, m.deliver_at IS NOT NULL,
        ${schema}.lists_r2(p_versions, p_types, m.name, m.schema_version) AND m.cancelled IS NULL
          -- A binding's regex expects a dot before each word.
          AND (p_regex IS NULL OR coalesce('.' || m.routing_key, '') ~ p_regex)
          AND (NOT /* compacted */ ${compacted}
            OR m.id = (SELECT h.head_id FROM ${schema}.compaction_head_${topic} h WHERE h.key = m.key))
      FROM ${schema}.message_log_${topic} m
    $function$;

    -- The group's bindings as one regular expression, or null when it has none.
    CREATE FUNCTION ${schema}.bindings_r2_${topic}(p_group_id bigint) RETURNS SETOF text LANGUAGE sql STABLE AS $function$
      SELECT '^(' || string_agg(b.regex, '|') || ')$' FROM ${schema}.binding_${topic} b WHERE b.group_id = p_group_id
    $function$;

    -- A key's queue: its delivery rows that are ready or waiting. Only the index on keys serves "group_id + 0".
    CREATE FUNCTION ${schema}.keyQueue_r2_${topic}(p_group_id bigint, p_key text)
    RETURNS TABLE (row_id tid, message_id bigint, bytes integer, expiries integer, bulk_expiry boolean, due_at timestamptz)
    LANGUAGE sql STABLE AS $function$
      SELECT ctid, message_id, bytes, expiries, bulk_expiry, due_at FROM ${schema}.delivery_${topic}
      WHERE group_id + 0 = p_group_id AND key = p_key AND state IN ('ready', 'waiting')
    $function$;

    -- The group's dead letters that keep their keys.
    CREATE FUNCTION ${schema}.heldKeys_r2_${topic}(p_group_id bigint)
    RETURNS TABLE (message_id bigint, key text) LANGUAGE sql STABLE AS $function$
      SELECT message_id, key FROM ${schema}.delivery_${topic} WHERE group_id + 0 = p_group_id AND held
    $function$;

    -- The group's delivery rows with these ids. Each run of ids is one scan of the primary key: given a list, a
    -- planner with stale statistics may read the group's every row and compare it with the list.
    CREATE FUNCTION ${schema}.deliveryRows_r2_${topic}(p_group_id bigint, p_ids int8multirange)
    RETURNS TABLE (row_id tid, key text) LANGUAGE sql STABLE AS $function$
      SELECT d.ctid, d.key FROM unnest(p_ids) span, LATERAL (
        SELECT ctid, key FROM ${schema}.delivery_${topic}
        WHERE group_id = p_group_id AND message_id >= lower(span) AND message_id < upper(span) OFFSET 0) d
    $function$;

    -- The lowest id with a delivery row that is not dead, if there is one. All of them lie above committed.
    CREATE FUNCTION ${schema}.firstUnresolved_r2_${topic}(p_group_id bigint, p_committed bigint)
    RETURNS SETOF bigint LANGUAGE sql STABLE AS $function$
      SELECT message_id FROM ${schema}.delivery_${topic}
      WHERE group_id = p_group_id AND message_id > p_committed AND state <> 'dead' ORDER BY message_id LIMIT 1
    $function$;

    -- The due_at of a row that has not failed and has no time to wait for. Backdating by a thousand years keeps such
    -- rows in order among themselves, in a range of the index apart from retries, and due whatever the clock does.
    CREATE FUNCTION ${schema}.backdated_r2_${topic}(p_time timestamptz)
    RETURNS timestamptz LANGUAGE sql STABLE AS $function$
      SELECT p_time - interval '8766000 hours'
    $function$;

    -- The group's ready rows that are due: either its retries, or the backdated rows.
    CREATE FUNCTION ${schema}.readyRows_r2_${topic}(p_group_id bigint, p_now timestamptz, p_retries boolean)
    RETURNS TABLE (
      row_id tid, message_id bigint, key text, bytes integer, expiries integer, bulk_expiry boolean, due_at timestamptz
    ) LANGUAGE sql STABLE AS $function$
      SELECT ctid, message_id, key, bytes, expiries, bulk_expiry, due_at FROM ${schema}.delivery_${topic}
      WHERE group_id = p_group_id AND state = 'ready'
        AND due_at >= CASE WHEN p_retries THEN p_now - interval '4383000 hours' ELSE '-infinity' END
        AND due_at <= CASE WHEN p_retries THEN p_now ELSE p_now - interval '4383000 hours' END
    $function$;

    -- When the group's next retry or delayed message falls due: p_now if one is due already, and null if it has none.
    -- With p_awaits_cancel, delayed messages that are due do not count.
    CREATE FUNCTION ${schema}.nextDueAt_r2_${topic}(p_group_id bigint, p_now timestamptz, p_awaits_cancel boolean DEFAULT false)
    RETURNS SETOF timestamptz LANGUAGE sql STABLE AS $function$
      SELECT least(
        (SELECT greatest(due_at, p_now) FROM ${schema}.delivery_${topic}
         WHERE group_id = p_group_id AND state = 'ready' AND due_at < 'infinity' ORDER BY due_at LIMIT 1),
        (SELECT greatest(due_at, p_now) FROM ${schema}.delivery_${topic}
         WHERE group_id = p_group_id AND state = 'delayed'
           AND due_at > CASE WHEN p_awaits_cancel THEN p_now ELSE '-infinity' END ORDER BY due_at LIMIT 1))
    $function$;

    -- A generic plan locks every partition. Past this many, it is cheaper to plan each read of the log anew.
    CREATE FUNCTION ${schema}.hasManyPartitions_r2_${topic}()
    RETURNS SETOF boolean LANGUAGE sql STABLE AS $function$
      SELECT EXISTS (SELECT FROM pg_inherits WHERE inhparent = '${schema}.message_log_${topic}'::regclass OFFSET 16)
    $function$;`;
}
