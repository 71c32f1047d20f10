-- Released in 0.1.0, and frozen: the shared tables.

CREATE TABLE pgtopic.system (
  id smallint PRIMARY KEY CHECK (id = 1),
  created_at timestamptz NOT NULL
);
INSERT INTO pgtopic.system VALUES (1, date_trunc('milliseconds', clock_timestamp()));

CREATE TABLE pgtopic.topic (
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

CREATE TABLE pgtopic.topic_log (
  topic_id bigint NOT NULL REFERENCES pgtopic.topic ON DELETE CASCADE,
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

CREATE TABLE pgtopic.consumer_group (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  topic_id bigint NOT NULL REFERENCES pgtopic.topic ON DELETE CASCADE,
  name text COLLATE "C" NOT NULL,
  created_at timestamptz NOT NULL,
  UNIQUE (topic_id, name)
);

-- What should run. Each group owns one of kind 'consume'.
CREATE TABLE pgtopic.worker (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  kind text NOT NULL,
  system_id smallint REFERENCES pgtopic.system,
  topic_id bigint REFERENCES pgtopic.topic ON DELETE CASCADE,
  group_id bigint REFERENCES pgtopic.consumer_group ON DELETE CASCADE,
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
CREATE TABLE pgtopic.worker_instance (
  id uuid PRIMARY KEY,
  worker_id bigint NOT NULL REFERENCES pgtopic.worker ON DELETE CASCADE,
  identity text NOT NULL,
  -- The declaration that a consumer is waiting to make, or null once it runs.
  waiting_for text,
  -- A claim on a chore that only one process runs at a time.
  sole boolean NOT NULL DEFAULT false,
  started_at timestamptz NOT NULL,
  heartbeat_at timestamptz NOT NULL,
  expires_at timestamptz NOT NULL
);
CREATE UNIQUE INDEX ON pgtopic.worker_instance (worker_id) WHERE sole;

CREATE TABLE pgtopic.cron_job (
  name text COLLATE "C" PRIMARY KEY,
  topic_id bigint NOT NULL REFERENCES pgtopic.topic ON DELETE CASCADE,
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
CREATE INDEX ON pgtopic.cron_job (next_run_at);

CREATE TABLE pgtopic.migration_log (
  -- Null for a step of the system's scope.
  topic_id bigint REFERENCES pgtopic.topic ON DELETE CASCADE,
  step integer NOT NULL,
  name text NOT NULL,
  min_library text NOT NULL,
  -- Null once the step is applied.
  error text,
  run_by text NOT NULL,
  run_at timestamptz NOT NULL,
  UNIQUE NULLS NOT DISTINCT (topic_id, step)
);
