-- The tables of a new topic. The migrations bring an older topic to the same columns, in the same order.
-- The small, much-updated tables leave room for HOT updates.

-- Uncached, so that ids are drawn in order across connections: the gap rule depends on it.
CREATE SEQUENCE pgtopic.message_id_$topic AS bigint MAXVALUE 9007199254740991 CACHE 1;

-- Partition n holds the ids from n * size + 1 to (n + 1) * size. Retention may pack several into one.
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
  payload json NOT NULL,
  name text COLLATE "C",
  tenant text COLLATE "C",
  cancelled boolean,
  -- With maxDelay: when the first of the messages that it has replaced, directly or through others, was produced.
  replacing_since timestamptz,
  -- 1 is high and -1 is low. A message that has one has no key.
  priority smallint,
  expires_at timestamptz
) PARTITION BY RANGE (id);
CREATE TABLE pgtopic.message_log_$topic_p0 PARTITION OF pgtopic.message_log_$topic
FOR VALUES FROM (1) TO ($partition_size + 1);
IF $compacted THEN CREATE INDEX ON pgtopic.message_log_$topic (key, schema_version); END IF;
IF $index_keys THEN
  CREATE INDEX ON pgtopic.message_log_$topic (key, id) WHERE key IS NOT NULL;
  PERFORM pgtopic.assume_rare_keys('pgtopic.message_log_$topic_p0');
END IF;
PERFORM pgtopic.index_partition('pgtopic.message_log_$topic_p0', $compacted);

-- No message below the lowest first_id has a priority or an expiry. While there is no row, a claim looks for neither.
CREATE TABLE pgtopic.job_options_$topic (first_id bigint PRIMARY KEY);

-- A user's idempotency key, hashed, with its message.
CREATE TABLE pgtopic.idempotency_key_$topic (
  message_id bigint,
  expires_at timestamptz NOT NULL,
  key_hash bytea PRIMARY KEY,
  -- Of the HTTP request that the key came in.
  fingerprint text
);
CREATE INDEX ON pgtopic.idempotency_key_$topic (expires_at);

-- The reply to each produce that the library may send again, under the key that it gave the batch.
CREATE TABLE pgtopic.batch_$topic (
  expires_at timestamptz NOT NULL,
  key bytea PRIMARY KEY,
  reply text NOT NULL
);
CREATE INDEX ON pgtopic.batch_$topic (expires_at);

-- Until ends_at, producers leave out their notifications. pid keeps two announcements from waiting for each other.
CREATE TABLE pgtopic.quiet_period_$topic (
  ends_at timestamptz NOT NULL,
  pid integer NOT NULL,
  PRIMARY KEY (ends_at, pid)
);

CREATE TABLE pgtopic.cursor_$topic (
  group_id bigint NOT NULL REFERENCES pgtopic.consumer_group ON DELETE CASCADE,
  -- Every id up to claimed has been leased, parked, skipped, or left until it is due. No id up to committed is in a
  -- lease or has an unresolved delivery row.
  claimed bigint NOT NULL,
  committed bigint NOT NULL,
  skipped bigint NOT NULL DEFAULT 0,
  -- No id up to final_id can still appear. It moves to gap_id once the transactions in gap_holders have ended.
  final_id bigint NOT NULL DEFAULT 0,
  gap_id bigint,
  gap_since timestamptz,
  gap_holders text[],
  paused boolean NOT NULL DEFAULT false,
  -- The versions that the group lists without a name.
  versions bigint[] NOT NULL,
  -- Its types and bindings in one canonical text, which a claim compares with its caller's.
  declaration text NOT NULL,
  -- Each name that it lists, with its versions, or "any".
  types jsonb,
  -- Whether retries get the odd place in the next claim that they share with other messages.
  retries_turn boolean NOT NULL DEFAULT true,
  -- The time of the group's last write, and the latest time from which the clock stepped back.
  clock_at timestamptz,
  clock_peak timestamptz,
  -- The group's limits or null, and what it has used of its rate.
  limits jsonb,
  rate_window bigint[] NOT NULL DEFAULT '{}',
  -- Its messages go through their tenants' queues. That outlasts the limits, until the queues are empty.
  by_tenant boolean NOT NULL DEFAULT false,
  -- Until when a consumer's breaker is shown as open. That consumer's claims renew it.
  breaker_until timestamptz,
  -- Its bindings as one regular expression, or null if it receives every routing key.
  regex text,

  -- The second position, among delayed messages in the order of (deliver_at, id). Those up to the id delay_floor lie
  -- before the group's start, or a seek has abandoned them.
  delay_at timestamptz NOT NULL DEFAULT '-infinity',
  delay_id bigint NOT NULL DEFAULT 0,
  delay_floor bigint NOT NULL DEFAULT 0,
  -- No delayed message that the group has left in the log falls due earlier. Null if it has left none.
  next_due_at timestamptz,
  -- A new message's place in the group's order is its id plus shift, which grows as delayed ones come between.
  shift bigint NOT NULL DEFAULT 0,

  -- While a snapshot holds vacuum back, these keep a look-up from walking over dead rows. Leases are found by their
  -- tokens, and ready or delayed delivery rows and tenants from ready_from on.
  -- The group's one live cursor is the first from the
  -- highest epoch down. That rises with every 32nd revision, so the other updates stay HOT.
  leases uuid[] NOT NULL DEFAULT '{}',
  ready_from timestamptz NOT NULL DEFAULT '-infinity',
  revision bigint NOT NULL DEFAULT 0,
  epoch bigint NOT NULL DEFAULT 0,

  -- The lanes' positions: see claim-lanes.sql. The ids beyond claimed that the high lane has passed, the high messages
  -- that it took but a later declaration left out, and the lane's own gap_id and gap_holders.
  high_passed int8multirange,
  high_taken int8multirange,
  high_gap_id bigint,
  high_gap_holders text[],
  -- The low messages from this id up to claimed are unread. Null if there are none.
  low_from bigint,
  -- How many messages have expired, or null for none.
  expired bigint,
  -- Until then some process waits for a message of the group, and wants to be notified.
  awaited_until timestamptz,
  -- Every id that was cancelled for this group lies in this range.
  cancelled_span int8range,
  PRIMARY KEY (group_id, epoch)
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
  -- It has one message that ran with no other in its process, so an expiry is that message's fault.
  isolated boolean NOT NULL,
  -- Empty when a seek has voided the lease.
  message_ids int8multirange NOT NULL,
  -- The ids that a transactional handler has committed, together with its own writes, and earlier holders' late successes.
  done int8multirange NOT NULL DEFAULT '{}',
  -- A message that has no delivery row has the place place_base plus its id, or else plus its index in merged_ids.
  place_base bigint NOT NULL DEFAULT 0,
  merged_ids bigint[],
  -- However these end, they are neither done nor retried.
  cancelled_ids int8multirange,
  PRIMARY KEY (token, group_id)
) WITH (fillfactor = 50);

CREATE TABLE pgtopic.key_lease_$topic (
  group_id bigint NOT NULL,
  token uuid NOT NULL,
  keys text[] COLLATE "C" NOT NULL,
  -- Whether a message of the lease that dies holds its key.
  holds boolean NOT NULL DEFAULT false,
  PRIMARY KEY (token, group_id)
);
-- The keys live for one lease, which is too short to be worth compressing them.
ALTER TABLE pgtopic.key_lease_$topic ALTER keys SET STORAGE EXTERNAL;

-- Only a message that needs attention has a row here.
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
  -- delayed  about to join its key's order: redriven, replayed, or locked by a cancel when it fell due
  -- ready    can be claimed from its queue; a free key has exactly one such row, if it has any waiting
  -- waiting  in its key's order: behind the ready row or a lease, or in the lease that has the key
  -- leased   in a lease, and without a key
  -- dead     given up on
  state text NOT NULL,
  key text COLLATE "C",
  error text,
  stack text,
  name text COLLATE "C",
  tenant text COLLATE "C",
  -- True for a dead letter that holds its key, until it is deleted or has joined the key's order again.
  held boolean,
  -- True if the last lease that expired with this message was too large to run its messages one by one.
  bulk_expiry boolean,
  -- Where the row waits once it is ready.
  -- fresh    it has not failed, and is due whatever the clock does; due_at only orders these
  -- retry    it is due at due_at
  -- high     as retry, for any message of that priority
  -- low      likewise
  -- tenant   it is due, and waits for its tenant's turn
  queue text COLLATE "C" NOT NULL,
  -- A key's messages run in the order of their places, message_id + shift.
  shift bigint NOT NULL DEFAULT 0,
  -- The tokens of the last leases that expired with this message. Their holders may yet report it done.
  expired_leases uuid[],
  priority smallint NOT NULL DEFAULT 0,
  -- The message's, or when the row was written if that is later, so that it never lies before the cursor's ready_from.
  expires_at timestamptz,
  PRIMARY KEY (group_id, message_id)
);
CREATE INDEX delivery_$topic_ready ON pgtopic.delivery_$topic (group_id, queue, due_at, message_id) WHERE state = 'ready';
CREATE INDEX delivery_$topic_delayed ON pgtopic.delivery_$topic (group_id, due_at, message_id) WHERE state = 'delayed';
-- Look-ups by key or tenant say "group_id + 0", which only these indexes serve. With the plain column, a plan cached
-- while the table was empty may read the group's every row through the primary key, once for each key.
CREATE INDEX delivery_$topic_keys ON pgtopic.delivery_$topic ((group_id + 0), key, (message_id + shift))
  WHERE key IS NOT NULL AND state IN ('ready', 'waiting');
CREATE INDEX ON pgtopic.delivery_$topic ((group_id + 0), key) WHERE held;
CREATE INDEX delivery_$topic_tenants ON pgtopic.delivery_$topic
  ((group_id + 0), coalesce(tenant, ''), priority, (failed_at IS NOT NULL), due_at, message_id)
  WHERE state = 'ready' AND queue = 'tenant';
CREATE INDEX delivery_$topic_expiring ON pgtopic.delivery_$topic ((group_id + 0), expires_at) WHERE expires_at IS NOT NULL AND state <> 'dead';

-- The messages that expired before a group started them, in a row for each block of ids.
CREATE TABLE pgtopic.expired_$topic (
  group_id bigint NOT NULL REFERENCES pgtopic.consumer_group ON DELETE CASCADE,
  block bigint NOT NULL,
  ids int8multirange NOT NULL,
  PRIMARY KEY (group_id, block)
) WITH (fillfactor = 50);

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
CREATE INDEX ON pgtopic.delivery_log_$topic (message_id);
-- A published table without a replica identity refuses UPDATE and DELETE. All others have a primary key.
ALTER TABLE pgtopic.delivery_log_$topic REPLICA IDENTITY FULL;

-- Each key's current value, or with indexKeys its newest message. A row whose head_id is 0 is only there to be locked,
-- and commits only on a topic of neither kind.
CREATE TABLE pgtopic.compaction_head_$topic (
  schema_version bigint NOT NULL DEFAULT 0,
  compaction_rank bigint NOT NULL DEFAULT 0,
  head_id bigint NOT NULL DEFAULT 0,
  tombstone boolean NOT NULL DEFAULT true,
  key text COLLATE "C" PRIMARY KEY,
  name text COLLATE "C",
  -- No message of the key with a lower id can be cancelled any more.
  pending_from bigint,
  -- With indexKeys, where the key's history starts. Retention has yet to delete any row of the key before that.
  first_id bigint
) WITH (fillfactor = 80);

CREATE TABLE pgtopic.binding_$topic (
  group_id bigint NOT NULL REFERENCES pgtopic.consumer_group ON DELETE CASCADE,
  pattern text COLLATE "C" NOT NULL,
  PRIMARY KEY (group_id, pattern)
);

CREATE TABLE pgtopic.binding_log_$topic (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  group_id bigint NOT NULL REFERENCES pgtopic.consumer_group ON DELETE CASCADE,
  versions bigint[] NOT NULL,
  bindings text[] NOT NULL,
  declared_by text NOT NULL,
  declared_at timestamptz NOT NULL,
  types jsonb
);

-- For each type that a group passed without listing it, the ranges of the log in which it did. While the row is open,
-- its last range is extended. A type with no name has ''.
CREATE TABLE pgtopic.skipped_$topic (
  group_id bigint NOT NULL REFERENCES pgtopic.consumer_group ON DELETE CASCADE,
  schema_version bigint NOT NULL,
  open boolean NOT NULL,
  name text COLLATE "C" NOT NULL,
  ids int8multirange NOT NULL,
  PRIMARY KEY (group_id, name, schema_version)
) WITH (fillfactor = 50);

-- In a group that takes tenants in turn, each tenant that has messages waiting or a rate window to remember. Messages
-- with no tenant count as ''.
CREATE TABLE pgtopic.tenant_$topic (
  group_id bigint NOT NULL REFERENCES pgtopic.consumer_group ON DELETE CASCADE,
  -- When it may be served, or, if nothing waits, when the row may go. turn orders those with the same time.
  next_at timestamptz NOT NULL,
  turn bigint NOT NULL,
  waiting boolean NOT NULL DEFAULT true,
  retries_turn boolean NOT NULL DEFAULT true,
  name text COLLATE "C" NOT NULL,
  rate_window bigint[] NOT NULL DEFAULT '{}',
  -- It rises with each update, so the tenant's one live row is the first from the highest down.
  revision bigint NOT NULL DEFAULT 0,
  -- The highest in its queue, or 0 if nothing waits. Each priority has a line of its own.
  priority smallint NOT NULL DEFAULT 0,
  PRIMARY KEY (group_id, name, revision)
);
CREATE INDEX tenant_$topic_line ON pgtopic.tenant_$topic ((group_id + 0), waiting, priority, next_at, turn);

-- What is kept of a group's work on a message, until expires_at or for as long as the log has the message.
CREATE TABLE pgtopic.outcome_$topic (
  message_id bigint NOT NULL,
  group_id bigint NOT NULL,
  expires_at timestamptz,
  -- result     what its handler returned, as JSON, or '' for nothing
  -- progress   what its handler last reported, as JSON
  -- cancelled  the group must not receive it
  -- discarded  it was a dead letter, with this error
  kind text COLLATE "C" NOT NULL,
  value text,
  PRIMARY KEY (message_id, group_id, kind)
);
CREATE INDEX ON pgtopic.outcome_$topic (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX ON pgtopic.outcome_$topic (group_id, message_id) WHERE expires_at IS NULL;

-- A success leaves no row. These are the ranges in which having no row means something else.
CREATE TABLE pgtopic.passed_$topic (
  id bigint GENERATED ALWAYS AS IDENTITY,
  group_id bigint NOT NULL REFERENCES pgtopic.consumer_group ON DELETE CASCADE,
  -- start     they lie before the group's start
  -- seek      a seek abandoned them
  -- upgrade   an earlier release passed them, and did not record how
  -- declared  the group had these versions, types and regex, unless an earlier row says otherwise
  -- replay    they were skipped, and then replayed
  reason text NOT NULL,
  ids int8multirange NOT NULL,
  -- The cursor's position among delayed messages. Of delayed_ids, a seek abandoned the delayed ones beyond it.
  delayed_ids int8multirange NOT NULL DEFAULT '{}',
  delay_at timestamptz,
  delay_id bigint,
  versions bigint[],
  types jsonb,
  regex text,
  -- Unless null, it stands in for ids where low messages are concerned.
  low_ids int8multirange,
  PRIMARY KEY (group_id, id)
);
