-- produce for triggers and for programs in other languages. Its name and arguments are public.

-- Raises the error for a name that produce cannot use.
CREATE FUNCTION pgtopic.refuse_topic(p_topic text) RETURNS void LANGUAGE plpgsql AS $fn$
DECLARE
  v_quoted CONSTANT text := coalesce(to_json(left(p_topic, 255))::text, 'NULL');
BEGIN
  IF EXISTS (SELECT FROM pgtopic.topic WHERE name = p_topic AND NOT destroying) THEN
    RAISE 'Topic % has not been migrated for producing from SQL', v_quoted
    USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'Run pgtopic migrate, as the role that owns the schema.';
  END IF;
  RAISE 'There is no topic %', v_quoted USING ERRCODE = 'undefined_object', HINT = coalesce(
    'It was renamed to ' || to_json(pgtopic.renamed_to(p_topic)) || '. Use the new name.',
    'Register it with pgtopic topic register, or check the spelling.');
END $fn$;

-- Checks a payload, and returns it on one line with no space around it.
CREATE FUNCTION pgtopic.payload_line(p_text text, p_type regtype) RETURNS text LANGUAGE plpgsql AS $fn$
DECLARE
  v_brackets text;
BEGIN
  IF p_text IS NULL THEN
    RAISE 'The payload is SQL NULL' USING ERRCODE = 'null_value_not_allowed',
      HINT = 'Give a JSON value. A tombstone is the JSON value ''null''.';
  ELSIF p_type <> ALL ('{json,jsonb,text,varchar}'::regtype[]) THEN
    RAISE 'The payload is of type %, and must be json, jsonb or JSON text', p_type
    USING ERRCODE = 'invalid_parameter_value', HINT = 'Convert it with to_jsonb().';
  ELSIF octet_length(p_text) > 1048576 THEN
    RAISE 'The payload takes more than 1048576 bytes as JSON' USING ERRCODE = 'program_limit_exceeded',
      HINT = 'Store the data elsewhere and send a reference to it.';
  END IF;
  IF octet_length(p_text) - octet_length(replace(replace(p_text, '[', ''), '{', '')) > 256 THEN
    v_brackets := regexp_replace(
      replace(replace(p_text, repeat(chr(92), 2), ''), chr(92) || '"', ''), '"[^"]*"|[^][{}"]+', '', 'g');
    IF 256 < ANY (
      SELECT sum(CASE WHEN bracket IN ('[', '{') THEN 1 ELSE -1 END) OVER (ROWS UNBOUNDED PRECEDING)
      FROM string_to_table(v_brackets, NULL) bracket
    ) THEN
      RAISE 'The payload is nested more than 256 deep' USING ERRCODE = 'program_limit_exceeded';
    END IF;
  END IF;
  -- It is parsed first: only in valid JSON is every line break outside the strings.
  RETURN btrim(replace(replace(p_text::json::text, chr(10), ' '), chr(13), ' '), ' ' || chr(9));
END $fn$;

-- Checks headers, and returns them with no spaces, as the library stores and measures them.
CREATE FUNCTION pgtopic.headers_line(p_headers jsonb) RETURNS text LANGUAGE plpgsql AS $fn$
DECLARE
  v_line text;
BEGIN
  IF jsonb_typeof(p_headers) <> 'object' OR p_headers @? 'strict $.* ? (@.type() != "string")' THEN
    RAISE 'Invalid message: headers must be a JSON object whose values are text' USING ERRCODE = 'invalid_parameter_value';
  END IF;
  SELECT concat('{', string_agg(to_json(key) || ':' || value::text, ','), '}') INTO v_line FROM jsonb_each(p_headers);
  IF octet_length(v_line) > 16384 THEN
    RAISE 'Invalid message: headers take more than 16384 bytes as JSON' USING ERRCODE = 'program_limit_exceeded',
      HINT = 'Move large values into the payload.';
  END IF;
  RETURN v_line;
END $fn$;

-- Appends one message in the caller's transaction. Returns its id, or for a duplicate that of the original.
--
-- It runs as its owner, so that the caller needs no other right. The payload is therefore never cast, which could
-- run a function of the caller's: concat uses its type's output function. Text is compared in "C", because the
-- arguments bring their columns' collations.
--
-- Users name the shorter signatures below in their grants. So topic is bpchar here: Postgres prefers text, and chooses
-- this one only for a call that gives priority or expires_at. concat keeps the spaces that a cast would trim.
CREATE FUNCTION pgtopic.produce(
  topic bpchar, version bigint, payload anycompatible, key text DEFAULT NULL,
  name text DEFAULT NULL, routing_key text DEFAULT NULL, tenant text DEFAULT NULL,
  headers jsonb DEFAULT NULL, idempotency_key text DEFAULT NULL, deliver_at timestamptz DEFAULT NULL,
  rank bigint DEFAULT NULL, priority text DEFAULT NULL, expires_at timestamptz DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $fn$
DECLARE
  v_name CONSTANT text COLLATE "C" := CASE WHEN topic IS NOT NULL THEN concat(topic) END;
  v_priority CONSTANT smallint := CASE priority COLLATE "C" WHEN 'high' THEN 1 WHEN 'low' THEN -1 END;
  v_is_plain CONSTANT boolean := v_priority IS NULL AND expires_at IS NULL;
  v_line text COLLATE "C" := CASE WHEN num_nulls(payload) = 0 THEN concat(payload) END;
  v_topic record;
  v_problem text;
  v_reply text COLLATE "C";
BEGIN
  SELECT t.id, t.compacted, 'pgtopic.produce_one_' || t.id AS produce INTO v_topic
  FROM pgtopic.topic t WHERE t.name = v_name AND NOT t.destroying;
  IF to_regproc(v_topic.produce) IS NULL OR (NOT v_is_plain AND to_regclass('pgtopic.job_options_' || v_topic.id) IS NULL) THEN
    PERFORM pgtopic.refuse_topic(v_name);
  END IF;

  v_problem := CASE
    WHEN (version BETWEEN 1 AND 9007199254740991) IS NOT TRUE THEN 'version must be a whole number from 1 to 9007199254740991'
    WHEN length(name) NOT BETWEEN 1 AND 255 OR name COLLATE "C" ~ '[[:cntrl:]]'
      THEN 'name must be text of 1 to 255 characters, with no control characters'
    WHEN length(tenant) NOT BETWEEN 1 AND 255 OR tenant COLLATE "C" ~ '[[:cntrl:]]'
      THEN 'tenant must be text of 1 to 255 characters, with no control characters'
    WHEN octet_length(key) > 1024 THEN 'key must be text of at most 1024 bytes'
    WHEN octet_length(routing_key) > 1024 THEN 'routing_key must be text of at most 1024 bytes'
    WHEN rank NOT BETWEEN -9007199254740991 AND 9007199254740991
      THEN 'rank must be a whole number from -9007199254740991 to 9007199254740991'
    WHEN deliver_at < '0001-01-01T00:00:00Z' OR deliver_at >= '10000-01-01T00:00:00Z'
      THEN 'deliver_at must be a time in the years 1 to 9999'
    WHEN v_priority IS NULL AND priority COLLATE "C" <> 'normal' THEN 'priority must be ''high'', ''normal'' or ''low'''
    WHEN v_priority IS NOT NULL AND key IS NOT NULL
      THEN 'a message with a key keeps its place in that key''s order, so it takes no priority'
    WHEN expires_at < '0001-01-01T00:00:00Z' OR expires_at >= '10000-01-01T00:00:00Z'
      THEN 'expires_at must be a time in the years 1 to 9999'
    WHEN expires_at <= deliver_at THEN 'expires_at must be later than deliver_at'
    WHEN v_topic.compacted AND key IS NULL THEN 'topic ' || to_json(v_name) || ' is compacted, so it needs a key'
    WHEN v_topic.compacted AND deliver_at IS NOT NULL THEN 'topic ' || to_json(v_name) || ' is compacted, so it takes no deliver_at'
    WHEN v_topic.compacted AND expires_at IS NOT NULL THEN 'topic ' || to_json(v_name) || ' is compacted, so it takes no expires_at'
  END;
  IF v_problem IS NOT NULL THEN RAISE 'Invalid message: %', v_problem USING ERRCODE = 'invalid_parameter_value'; END IF;
  -- jsonb prints as one line, and 512 bytes cannot nest too deep.
  IF (pg_typeof(payload) = 'jsonb'::regtype AND octet_length(v_line) <= 512) IS NOT TRUE THEN
    v_line := pgtopic.payload_line(v_line, pg_typeof(payload));
  END IF;

  -- The library hashes an idempotency key as JSON, and keeps times in whole milliseconds.
  EXECUTE CASE WHEN v_is_plain THEN 'SELECT ' || v_topic.produce || '(NULL, true, $1, $2, $3, $4, $5, $6, $7, $8, NULL, $9, $10)'
    ELSE pgtopic.for_topic(v_topic.id, $$
      SELECT pgtopic.produce_$topic(NULL, true, $1, $2, $3, ARRAY[$4], ARRAY[$5], ARRAY[$6], ARRAY[$7], ARRAY[$8], NULL, ARRAY[$9],
        nullif(ARRAY[$10], '{NULL}'), p_priorities => ARRAY[$11], p_expires_at => ARRAY[$12])
    $$) END
  INTO v_reply USING name, version, v_line, key, routing_key, tenant,
    CASE WHEN headers IS NOT NULL THEN pgtopic.headers_line(headers) END, rank, date_trunc('milliseconds', deliver_at),
    to_json(idempotency_key)::text, v_priority, date_trunc('milliseconds', expires_at);
  IF v_reply = 'null' THEN
    RAISE 'Topic % needs a new partition, and its log is locked by %', to_json(v_name), pgtopic.partition_blockers(v_topic.id)
    USING ERRCODE = 'lock_not_available', HINT = 'Try again when that transaction has ended. A larger partitionSize makes this rarer.';
  END IF;
  RETURN CASE WHEN starts_with(v_reply, '{') THEN v_reply::json #>> '{originals,0}' ELSE v_reply END::bigint;
END $fn$;

-- For a key of another type, such as an integer or a uuid. It casts with the caller's rights, and is inlined.
CREATE FUNCTION pgtopic.produce(
  topic bpchar, version bigint, payload anycompatible, key anyelement,
  name text DEFAULT NULL, routing_key text DEFAULT NULL, tenant text DEFAULT NULL,
  headers jsonb DEFAULT NULL, idempotency_key text DEFAULT NULL, deliver_at timestamptz DEFAULT NULL,
  rank bigint DEFAULT NULL, priority text DEFAULT NULL, expires_at timestamptz DEFAULT NULL
) RETURNS bigint LANGUAGE sql AS $fn$
  SELECT pgtopic.produce(topic, version, payload, key::pg_catalog.text, name, routing_key, tenant, headers,
    idempotency_key, deliver_at, rank, priority, expires_at)
$fn$;

-- The same two, for a call that gives neither priority nor expires_at.
CREATE FUNCTION pgtopic.produce(
  topic text, version bigint, payload anycompatible, key text DEFAULT NULL,
  name text DEFAULT NULL, routing_key text DEFAULT NULL, tenant text DEFAULT NULL,
  headers jsonb DEFAULT NULL, idempotency_key text DEFAULT NULL, deliver_at timestamptz DEFAULT NULL,
  rank bigint DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $fn$
BEGIN
  RETURN pgtopic.produce(topic::bpchar, version, payload, key, name, routing_key, tenant, headers, idempotency_key, deliver_at, rank,
    NULL, NULL);
END $fn$;

CREATE FUNCTION pgtopic.produce(
  topic text, version bigint, payload anycompatible, key anyelement,
  name text DEFAULT NULL, routing_key text DEFAULT NULL, tenant text DEFAULT NULL,
  headers jsonb DEFAULT NULL, idempotency_key text DEFAULT NULL, deliver_at timestamptz DEFAULT NULL,
  rank bigint DEFAULT NULL
) RETURNS bigint LANGUAGE sql AS $fn$
  SELECT pgtopic.produce(topic, version, payload, key::pg_catalog.text, name, routing_key, tenant, headers,
    idempotency_key, deliver_at, rank)
$fn$;
