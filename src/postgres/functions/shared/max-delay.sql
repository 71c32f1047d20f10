-- Brings replacing messages forward, so that each is due at most its limit after the first of the messages that it
-- has replaced, directly or through others. A message that has replaced none counts from its own time.
CREATE FUNCTION pgtopic.limit_delays(p_topic_id bigint, p_ids bigint[], p_limits_ms bigint[], p_replaced bigint[])
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $fn$
BEGIN
  EXECUTE pgtopic.for_topic(p_topic_id, $$
    WITH first AS (
      SELECT key, min(coalesce(replacing_since, created_at)) AS since FROM pgtopic.message_log_$topic
      WHERE id = ANY ($3) AND cancelled GROUP BY key),
    bound AS MATERIALIZED (
      SELECT id, since, greatest(created_at, coalesce(since, created_at) + limit_ms * interval '1 ms') AS latest
      FROM unnest($1, $2) batch (id, limit_ms) JOIN pgtopic.message_log_$topic USING (id) LEFT JOIN first USING (key)
      WHERE id = ANY ($1) AND limit_ms IS NOT NULL)
    UPDATE pgtopic.message_log_$topic m SET replacing_since = since, deliver_at = least(deliver_at, latest)
    FROM bound WHERE m.id = bound.id AND m.id = ANY ($1) AND (since IS NOT NULL OR latest < deliver_at)
  $$) USING p_ids, p_limits_ms, p_replaced;
END $fn$;
