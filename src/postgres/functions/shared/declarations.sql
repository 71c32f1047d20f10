-- What code declares, as against what is in force. A declaration changes only that in which it differs from the one
-- before it, so an operator's other values stay.

-- A topic's declarations, each as the entry of its history that it would be without those values.
CREATE FUNCTION pgtopic.declarations(p_topic_id bigint) RETURNS SETOF pgtopic.topic_log LANGUAGE sql STABLE AS $fn$
  SELECT d.* FROM pgtopic.topic_log l, pg_catalog.jsonb_populate_record(l, l.overridden) d
  WHERE l.topic_id = p_topic_id AND l.change IN ('create', 'register')
$fn$;

-- The fields of p_new whose values are not those of p_old.
CREATE FUNCTION pgtopic.changed_fields(p_old jsonb, p_new jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE AS $fn$
  SELECT jsonb_object_agg(key, value) FROM jsonb_each(p_new) WHERE value <> p_old -> key
$fn$;

-- A group's limits after its declaration has changed from p_old to p_new.
CREATE FUNCTION pgtopic.redeclared_limits(p_limits jsonb, p_old jsonb, p_new jsonb) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $fn$
BEGIN
  RETURN (
    SELECT coalesce(jsonb_object_agg(key, value) FILTER (WHERE value IS NOT NULL), '{}') FROM (
      SELECT key, CASE
        WHEN p_old -> key IS NOT DISTINCT FROM p_new -> key THEN p_limits -> key
        WHEN key = 'tenant' AND p_new -> key IS NOT NULL THEN pgtopic.redeclared_limits(p_limits -> key, p_old -> key, p_new -> key)
        ELSE p_new -> key END AS value
      FROM unnest('{rate,inFlight,tenant}'::text[]) key) each);
END $fn$;
