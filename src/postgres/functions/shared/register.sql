-- A topic's row and its history. Settings come as JSON, under the names that users give them.

-- Call it in the transaction that changed the topic's row, or before an erasure. Returns the entry's id.
CREATE FUNCTION pgtopic.log_topic(p_topic_id bigint, p_change text, p_identity text, p_overridden jsonb DEFAULT NULL, OUT entry_id bigint)
LANGUAGE plpgsql AS $fn$
BEGIN
  INSERT INTO pgtopic.topic_log (topic_id, change, declared_by, declared_at, erased, overridden,
    name, partition_size, compacted, index_keys, retention_ms, drop_unsettled, idempotency_key_ttl_ms, delivery_log)
  SELECT id, p_change, p_identity, pgtopic.now(), CASE p_change WHEN 'erase' THEN 0 END, p_overridden,
    name, partition_size, compacted, index_keys, retention_ms, drop_unsettled, idempotency_key_ttl_ms, delivery_log
  FROM pgtopic.topic WHERE id = p_topic_id RETURNING id INTO entry_id;
END $fn$;

CREATE FUNCTION pgtopic.with_settings(p_topic pgtopic.topic, p_settings jsonb) RETURNS pgtopic.topic LANGUAGE plpgsql STABLE AS $fn$
BEGIN
  RETURN jsonb_populate_record(p_topic, (
    SELECT coalesce(jsonb_object_agg('{"partitionSize": "partition_size", "compacted": "compacted", "indexKeys": "index_keys",
      "retention": "retention_ms", "dropUnsettled": "drop_unsettled", "idempotencyKeyTtl": "idempotency_key_ttl_ms",
      "deliveryLog": "delivery_log"}'::jsonb ->> key, value), '{}') FROM jsonb_each(p_settings)));
END $fn$;

-- Gives a topic these settings, for a caller that holds its name's lock. A fixed one may be repeated, but not changed.
CREATE FUNCTION pgtopic.change_topic(p_topic_id bigint, p_settings jsonb, p_change text, p_identity text)
RETURNS pgtopic.topic LANGUAGE plpgsql AS $fn$
DECLARE
  v_old CONSTANT pgtopic.topic := (SELECT t FROM pgtopic.topic t WHERE id = p_topic_id);
  v_stated CONSTANT pgtopic.topic := pgtopic.with_settings(v_old, p_settings);
  v_changed jsonb;
  v_new pgtopic.topic;
  v_fixed record;
BEGIN
  FOR v_fixed IN
    SELECT * FROM jsonb_each(jsonb_build_object(
      'partitionSize', v_old.partition_size, 'compacted', v_old.compacted, 'indexKeys', v_old.index_keys))
    WHERE value <> p_settings -> key
  LOOP
    RAISE 'Topic % was created with %: %, which cannot become %', to_json(v_old.name), v_fixed.key, v_fixed.value, p_settings -> v_fixed.key
    USING ERRCODE = 'TQ006', HINT = 'Leave it out, or register a topic with another name and move the messages to it.';
  END LOOP;
  -- By column: the settings that the caller means to change.
  v_changed := pgtopic.changed_fields(CASE p_change WHEN 'alter' THEN to_jsonb(v_old) ELSE (
    SELECT to_jsonb(d) - 'id' - 'name' FROM pgtopic.declarations(p_topic_id) d ORDER BY id DESC LIMIT 1) END, to_jsonb(v_stated));
  IF v_changed IS NULL THEN RETURN v_old; END IF;
  v_new := jsonb_populate_record(v_old, v_changed);
  UPDATE pgtopic.topic SET retention_ms = v_new.retention_ms, drop_unsettled = v_new.drop_unsettled,
    idempotency_key_ttl_ms = v_new.idempotency_key_ttl_ms, delivery_log = v_new.delivery_log
  WHERE id = p_topic_id;
  PERFORM pgtopic.log_topic(p_topic_id, p_change, p_identity, pgtopic.changed_fields(to_jsonb(v_new), to_jsonb(v_stated)));
  RETURN v_new;
END $fn$;

-- For a name that no topic has: what the one that last had it is called now, unless it was reused since.
CREATE FUNCTION pgtopic.renamed_to(p_name text) RETURNS text LANGUAGE sql STABLE AS $fn$
  SELECT t.name FROM pgtopic.topic_log l JOIN pgtopic.topic t ON t.id = l.topic_id
  WHERE l.name = p_name AND NOT l.is_name_reused AND NOT t.destroying ORDER BY l.id DESC LIMIT 1
$fn$;

-- Creates the topic, or gives it these settings. p_defaults are for those that are left out, but a fixed setting of an
-- existing topic stays. p_library is the caller's version.
--
-- Under a snapshot that is older than the name's lock, the row locks and ON CONFLICT fail with a serialization error.
CREATE FUNCTION pgtopic.register_topic(
  p_name text, p_settings jsonb, p_defaults jsonb, p_identity text, p_library text, p_reuse_name boolean DEFAULT false
) RETURNS pgtopic.topic LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $fn$
DECLARE
  v_needed CONSTANT integer[] :=
    (SELECT max(pgtopic.version_numbers(min_library)) FROM pgtopic.migration_log WHERE topic_id IS NULL AND error IS NULL);
  v_topic pgtopic.topic;
  v_renamed_to text;
BEGIN
  IF v_needed IS NULL THEN
    RAISE 'Schema "$schema" has pgtopic''s tables, but they have been emptied' USING HINT = 'pgtopic migrate says what to do.';
  ELSIF v_needed > pgtopic.version_numbers(p_library) THEN
    RAISE 'Schema "$schema" needs a later pgtopic than %', p_library USING HINT = 'Register the topic with that release.';
  ELSIF (SELECT pgtopic.version_numbers(functions_version) FROM pgtopic.system) < pgtopic.version_numbers(p_library) THEN
    RAISE 'Schema "$schema" has not been migrated for pgtopic %', p_library USING HINT = 'Migrate it first.';
  END IF;

  PERFORM pg_advisory_xact_lock(hashtextextended('pgtopic:$schema:topic:' || p_name, 0));
  SELECT * INTO v_topic FROM pgtopic.topic WHERE name = p_name FOR NO KEY UPDATE;
  IF v_topic.destroying THEN
    RAISE 'Topic % is being destroyed', to_json(p_name)
    USING ERRCODE = 'TQ007', HINT = 'Destroy it again to finish that, and then register it.';
  ELSIF FOUND THEN
    RETURN pgtopic.change_topic(v_topic.id, (p_defaults - 'partitionSize' - 'compacted' - 'indexKeys') || p_settings, 'register', p_identity);
  END IF;

  v_renamed_to := pgtopic.renamed_to(p_name);
  IF v_renamed_to IS NOT NULL AND NOT p_reuse_name THEN
    RAISE 'Topic % was renamed to %', to_json(p_name), to_json(v_renamed_to) USING ERRCODE = 'TQ010',
      HINT = 'Use the new name. To create another topic under the old one, print the script with --reuse-name, or reuseName.';
  ELSIF v_renamed_to IS NOT NULL THEN
    UPDATE pgtopic.topic_log SET is_name_reused = true WHERE name = p_name;
  END IF;

  -- An installation of functions must either see this topic, or end before it gets its own.
  PERFORM FROM pgtopic.system FOR SHARE;
  v_topic := pgtopic.with_settings(v_topic, p_defaults || p_settings);
  INSERT INTO pgtopic.topic (name, partition_size, compacted, index_keys, retention_ms, drop_unsettled, idempotency_key_ttl_ms, delivery_log, created_at)
  VALUES (p_name, v_topic.partition_size, v_topic.compacted, v_topic.index_keys, v_topic.retention_ms, v_topic.drop_unsettled,
    v_topic.idempotency_key_ttl_ms, v_topic.delivery_log, pgtopic.now())
  ON CONFLICT (name) DO NOTHING RETURNING * INTO STRICT v_topic;
  PERFORM pgtopic.create_topic_objects(v_topic);
  PERFORM pgtopic.record_topic_steps(v_topic.id, p_identity);
  PERFORM pgtopic.log_topic(v_topic.id, 'create', p_identity);
  RETURN v_topic;
END $fn$;

-- A prerelease counts as its release.
CREATE FUNCTION pgtopic.version_numbers(p_version text) RETURNS integer[] LANGUAGE sql IMMUTABLE AS $fn$
  SELECT string_to_array(split_part(p_version, '-', 1), '.')::integer[]
$fn$;
