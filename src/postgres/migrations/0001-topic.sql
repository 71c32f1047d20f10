-- Released in 0.1.0, and frozen: the tables of one topic.

-- Uncached, so that ids are drawn in order across connections: the gap rule depends on it.
CREATE SEQUENCE pgtopic.message_id_$topic AS bigint MAXVALUE 9007199254740991 CACHE 1;

CREATE TABLE pgtopic.message_log_$topic (
  id bigint PRIMARY KEY,
  schema_version bigint NOT NULL,
  compaction_rank bigint NOT NULL,
  created_at timestamptz NOT NULL,
  deliver_at timestamptz,
  -- The size of the payload and headers, so that a claim is bounded without reading them.
  bytes integer NOT NULL,
  key text COLLATE "C",
  routing_key text COLLATE "C",
  headers json,
  payload json NOT NULL
) PARTITION BY RANGE (id);
IF $compacted THEN CREATE INDEX ON pgtopic.message_log_$topic (key, schema_version); END IF;
CREATE TABLE pgtopic.message_log_$topic_p0 PARTITION OF pgtopic.message_log_$topic FOR VALUES FROM (1) TO ($partition_size + 1);

-- A user's key, hashed, with its message's id; or the library's key for a whole batch, with the reply it got.
CREATE TABLE pgtopic.idempotency_key_$topic (
  message_id bigint,
  expires_at timestamptz NOT NULL,
  key_hash bytea PRIMARY KEY,
  reply text
);
CREATE INDEX ON pgtopic.idempotency_key_$topic (expires_at);

CREATE TABLE pgtopic.cursor_$topic (
  group_id bigint PRIMARY KEY REFERENCES pgtopic.consumer_group ON DELETE CASCADE,
  -- Every id up to claimed has been leased, parked or skipped. Every id up to committed is also settled.
  claimed bigint NOT NULL,
  committed bigint NOT NULL,
  skipped bigint NOT NULL DEFAULT 0,
  -- No id up to final_id can still appear. It moves to gap_id once the transactions in gap_holders have ended.
  final_id bigint NOT NULL DEFAULT 0,
  gap_id bigint,
  gap_since timestamptz,
  gap_holders text[],
  paused boolean NOT NULL DEFAULT false,
  versions bigint[] NOT NULL,
  -- The versions and bindings in one canonical text, which a claim compares with its caller's.
  declaration text NOT NULL
) WITH (fillfactor = 20);

CREATE TABLE pgtopic.lease_$topic (
  group_id bigint NOT NULL,
  token uuid NOT NULL,
  expires_at timestamptz NOT NULL,
  duration_ms bigint NOT NULL,
  -- The claimer's settings, which settling and reclaiming apply without it.
  max_attempts bigint NOT NULL,
  backoff_ms bigint NOT NULL,
  max_backoff_ms bigint NOT NULL,
  ordered boolean NOT NULL,
  -- It holds one message that ran with no other in its process, so an expiry is that message's fault.
  solo boolean NOT NULL,
  -- Empty when a seek has voided the lease.
  ids int8multirange NOT NULL,
  -- The ids that a transactional handler has committed, together with its own writes.
  done int8multirange NOT NULL DEFAULT '{}',
  -- Between vacuums the table is mostly dead rows, which the index lets a claim step over.
  PRIMARY KEY (group_id, token)
) WITH (fillfactor = 50);

CREATE TABLE pgtopic.key_lease_$topic (
  group_id bigint NOT NULL,
  token uuid NOT NULL,
  keys text[] COLLATE "C" NOT NULL,
  PRIMARY KEY (group_id, token)
);

-- The keys live for one lease, which is too short to be worth compressing them.
ALTER TABLE pgtopic.key_lease_$topic ALTER keys SET STORAGE EXTERNAL;

-- Only a message that needs attention has a row here.
--   delayed  not yet due, and not yet in its key's order
--   ready    can be claimed at due_at; a key that no lease holds has exactly one such row, if it has any waiting
--   waiting  in its key's order: behind the ready row or a lease, or in the lease that holds the key
--   leased   in a lease, and without a key
--   dead     given up on
CREATE TABLE pgtopic.delivery_$topic (
  group_id bigint NOT NULL,
  message_id bigint NOT NULL,
  schema_version bigint NOT NULL,
  due_at timestamptz NOT NULL,
  failed_at timestamptz,
  bytes integer NOT NULL,
  attempts integer NOT NULL DEFAULT 0,
  -- How many leases in a row have expired with this message in them.
  expiries integer NOT NULL DEFAULT 0,
  state text NOT NULL,
  key text COLLATE "C",
  error text,
  PRIMARY KEY (group_id, message_id)
);
CREATE INDEX ON pgtopic.delivery_$topic (group_id, state, due_at, message_id) WHERE state IN ('ready', 'delayed');
-- Look-ups by key say "group_id + 0", which only this index serves. With the plain column, a plan cached while
-- the table was empty may read the group's every row through the primary key, once for each key.
CREATE INDEX ON pgtopic.delivery_$topic ((group_id + 0), key, message_id)
  WHERE key IS NOT NULL AND state IN ('ready', 'waiting');

CREATE TABLE pgtopic.delivery_log_$topic (
  group_id bigint NOT NULL,
  message_id bigint NOT NULL,
  schema_version bigint NOT NULL,
  recorded_at timestamptz NOT NULL,
  attempt integer NOT NULL,
  outcome text NOT NULL,
  error text
);
CREATE INDEX ON pgtopic.delivery_log_$topic (recorded_at);

-- Each key's winner. A head_id of 0 is a placeholder that a writer locks, and that never commits.
CREATE TABLE pgtopic.compaction_head_$topic (
  schema_version bigint NOT NULL DEFAULT 0,
  compaction_rank bigint NOT NULL DEFAULT 0,
  head_id bigint NOT NULL DEFAULT 0,
  tombstone boolean NOT NULL DEFAULT true,
  key text COLLATE "C" PRIMARY KEY
) WITH (fillfactor = 80);

-- A group with no row here receives every routing key.
CREATE TABLE pgtopic.binding_$topic (
  group_id bigint NOT NULL REFERENCES pgtopic.consumer_group ON DELETE CASCADE,
  pattern text COLLATE "C" NOT NULL,
  regex text NOT NULL,
  PRIMARY KEY (group_id, pattern)
);

CREATE TABLE pgtopic.binding_log_$topic (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  group_id bigint NOT NULL REFERENCES pgtopic.consumer_group ON DELETE CASCADE,
  versions bigint[] NOT NULL,
  bindings text[] NOT NULL,
  declared_by text NOT NULL,
  declared_at timestamptz NOT NULL
);
