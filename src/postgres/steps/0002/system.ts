export function system({ schema }: Record<"schema", string>): string {
  return `
    -- What a claim has gathered so far. Each of its stages takes one and returns it with its own part added.
    CREATE TYPE ${schema}.batch_r2 AS (
      -- The lease's messages: those that have a delivery row, those fresh from the log, and the keys of both.
      due int8multirange,
      new int8multirange,
      keys text[],
      -- How many more messages and bytes it may take.
      room integer,
      room_bytes bigint,
      -- The cursor's next values.
      claimed bigint,
      skipped bigint,
      -- Some new message has a key or a delay, and may have to be parked.
      may_wait boolean,
      -- Retries were held to their share, and may have any room that other messages leave.
      retries_wait boolean,
      -- A message that is due is locked by a transaction that may cancel it.
      awaits_cancel boolean,
      -- When the first tenant that is over its rate may go on.
      tenant_due_at timestamptz,
      -- A key may have one message in the lease, because the caller could not start a second one now.
      one_per_key boolean,
      -- The rest is for the reply.
      parked integer,
      blocked_by integer,
      solo boolean,
      wants_solo boolean,
      more boolean,
      at_gap boolean,
      overdue boolean,
      failures jsonb
    );

    -- Whether a group lists a type. p_versions are those without a name. p_types maps each name to its versions, or is
    -- "any" for a group that receives every row.
    CREATE FUNCTION ${schema}.lists_r2(p_versions bigint[], p_types jsonb, p_name text, p_version bigint)
    RETURNS boolean LANGUAGE sql STABLE AS $function$
      SELECT (CASE WHEN p_name IS NULL THEN p_version = ANY (p_versions) ELSE p_types -> p_name @> to_jsonb(p_version) END
        OR p_types = '"any"') IS TRUE
    $function$;

    -- 0.1.0 destroys a topic by a fixed list of tables, so those that it does not know go with the topic's row.
    CREATE FUNCTION ${schema}.dropTables_r2() RETURNS trigger LANGUAGE plpgsql SET client_min_messages = warning AS $function$
    BEGIN
      EXECUTE format('DROP TABLE IF EXISTS ${schema}.skipped_%1$s, ${schema}.tenant_%1$s', OLD.id);
      RETURN OLD;
    END $function$;
    CREATE TRIGGER drop_tables BEFORE DELETE ON ${schema}.topic
    FOR EACH ROW WHEN (OLD.destroying) EXECUTE FUNCTION ${schema}.dropTables_r2();

    -- Frees the key of a dead letter that held it, whichever release deletes the row. Its argument is the topic's id.
    CREATE FUNCTION ${schema}.freeHeldKey_r2() RETURNS trigger LANGUAGE plpgsql AS $function$
    BEGIN
      EXECUTE format('SELECT ${schema}.freeKeys_r2_%s($1, $2)', TG_ARGV[0]) USING OLD.group_id, ARRAY[OLD.key];
      RETURN NULL;
    END $function$;

    -- A published table without a replica identity refuses UPDATE and DELETE. All others have a primary key.
    ALTER TABLE ${schema}.migration_log REPLICA IDENTITY FULL;`;
}
