/** Released in 0.1.0, and frozen: the shared tables. */
export function system({ schema }: Record<"schema", string>): string {
  return `
    -- Every time is read through this function, which a test harness can replace. It gives whole milliseconds, so
    -- that a time survives the trip through a JavaScript Date.
    CREATE FUNCTION ${schema}.now() RETURNS timestamptz LANGUAGE sql VOLATILE
      AS 'SELECT pg_catalog.date_trunc(''milliseconds'', pg_catalog.clock_timestamp())';

    CREATE TABLE ${schema}.system (
      id smallint PRIMARY KEY CHECK (id = 1),
      created_at timestamptz NOT NULL
    );
    INSERT INTO ${schema}.system VALUES (1, (SELECT ${schema}.now()));

    CREATE TABLE ${schema}.topic (
      id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
      name text COLLATE "C" NOT NULL UNIQUE,
      partition_size bigint NOT NULL,
      compacted boolean NOT NULL,
      retention_ms bigint,
      drop_unsettled boolean NOT NULL,
      idempotency_key_ttl_ms bigint NOT NULL,
      delivery_log text NOT NULL,
      -- Set by the first of the transactions that destroy the topic, which is hidden from then on.
      destroying boolean NOT NULL DEFAULT false,
      created_at timestamptz NOT NULL
    );

    CREATE TABLE ${schema}.topic_log (
      topic_id bigint NOT NULL REFERENCES ${schema}.topic ON DELETE CASCADE,
      id bigint GENERATED ALWAYS AS IDENTITY,
      change text NOT NULL,
      name text COLLATE "C" NOT NULL,
      partition_size bigint NOT NULL,
      compacted boolean NOT NULL,
      retention_ms bigint,
      drop_unsettled boolean NOT NULL,
      idempotency_key_ttl_ms bigint NOT NULL,
      delivery_log text NOT NULL,
      declared_by text NOT NULL,
      declared_at timestamptz NOT NULL,
      PRIMARY KEY (topic_id, id)
    );

    CREATE TABLE ${schema}.consumer_group (
      id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
      topic_id bigint NOT NULL REFERENCES ${schema}.topic ON DELETE CASCADE,
      name text COLLATE "C" NOT NULL,
      created_at timestamptz NOT NULL,
      UNIQUE (topic_id, name)
    );

    -- What should run. Each group owns one of kind 'consume'.
    CREATE TABLE ${schema}.worker (
      id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
      kind text NOT NULL,
      system_id smallint REFERENCES ${schema}.system,
      topic_id bigint REFERENCES ${schema}.topic ON DELETE CASCADE,
      group_id bigint REFERENCES ${schema}.consumer_group ON DELETE CASCADE,
      -- The rest is for chores. None has work before due_at, unless its topic's settings differ from planned_for.
      due_at timestamptz NOT NULL DEFAULT '-infinity',
      planned_for text,
      -- A resident loop leaves it alone until then, so that work gathers into batches. runOnce does not.
      rest_until timestamptz NOT NULL DEFAULT '-infinity',
      -- Where the next pass goes on.
      progress json,
      last_run_at timestamptz,
      -- Why the last pass failed, and how many in a row have.
      error text,
      failures integer NOT NULL DEFAULT 0,
      CHECK (num_nonnulls(system_id, topic_id, group_id) = 1),
      UNIQUE NULLS NOT DISTINCT (group_id, topic_id, kind)
    );

    -- Who runs it now. A row counts until expires_at, which its heartbeat keeps moving.
    CREATE TABLE ${schema}.worker_instance (
      id uuid PRIMARY KEY,
      worker_id bigint NOT NULL REFERENCES ${schema}.worker ON DELETE CASCADE,
      identity text NOT NULL,
      -- The declaration that a consumer is waiting to make, or null once it runs.
      waiting_for text,
      -- A claim on a chore that only one process runs at a time.
      sole boolean NOT NULL DEFAULT false,
      started_at timestamptz NOT NULL,
      heartbeat_at timestamptz NOT NULL,
      expires_at timestamptz NOT NULL
    );
    CREATE UNIQUE INDEX ON ${schema}.worker_instance (worker_id) WHERE sole;

    CREATE TABLE ${schema}.cron_job (
      name text COLLATE "C" PRIMARY KEY,
      topic_id bigint NOT NULL REFERENCES ${schema}.topic ON DELETE CASCADE,
      cron text NOT NULL,
      timezone text NOT NULL,
      schema_version bigint NOT NULL,
      payload json NOT NULL,
      -- The message's key, routing key and headers.
      options json NOT NULL,
      paused boolean NOT NULL DEFAULT false,
      -- Null while it is paused, and once the expression has no tick left.
      next_run_at timestamptz,
      last_run_at timestamptz,
      -- Why the due tick could not be produced, and when a resident loop tries again.
      error text,
      retry_at timestamptz
    );
    CREATE INDEX ON ${schema}.cron_job (next_run_at);

    -- Runs queries that each give one time, with the caller's rights, so that upkeep can ask hundreds of topics for
    -- work in one statement. A query that fails gives -infinity. Each is rolled back, which frees its locks.
    CREATE FUNCTION ${schema}.probe_r1(p_queries text[]) RETURNS timestamptz[] LANGUAGE plpgsql VOLATILE
    SET lock_timeout = 100 SET jit = off AS $function$
    DECLARE
      v_query text;
      v_time timestamptz;
      v_times timestamptz[] := '{}';
    BEGIN
      FOREACH v_query IN ARRAY p_queries LOOP
        v_time := '-infinity';
        BEGIN
          EXECUTE v_query INTO v_time;
          RAISE EXCEPTION 'done';
        EXCEPTION WHEN OTHERS THEN
          v_times := v_times || v_time;
        END;
      END LOOP;
      RETURN v_times;
    END $function$;

    CREATE TABLE ${schema}.migration_log (
      -- Null for a step of the system's scope.
      topic_id bigint REFERENCES ${schema}.topic ON DELETE CASCADE,
      step integer NOT NULL,
      name text NOT NULL,
      min_library text NOT NULL,
      -- Null once the step is applied.
      error text,
      run_by text NOT NULL,
      run_at timestamptz NOT NULL,
      UNIQUE NULLS NOT DISTINCT (topic_id, step)
    );`;
}
