-- Released in 0.2.0, and frozen: names, tenants, limits and cancels.

-- For each type that a group passed without listing it, the stretches of the log in which it did. While the row is
-- open, its last stretch is extended. A type with no name has ''.
CREATE TABLE pgtopic.skipped_$topic (
  group_id bigint NOT NULL,
  schema_version bigint NOT NULL,
  open boolean NOT NULL,
  name text COLLATE "C" NOT NULL,
  ids int8multirange NOT NULL,
  PRIMARY KEY (group_id, name, schema_version)
) WITH (fillfactor = 50);

-- In a group that takes tenants in turn, each tenant that has messages waiting or a rate window to remember.
-- Messages with no tenant count as ''.
CREATE TABLE pgtopic.tenant_$topic (
  group_id bigint NOT NULL,
  -- When it may be served, or, if nothing waits, when the row may go. turn orders those with the same time.
  next_at timestamptz NOT NULL,
  turn bigint NOT NULL,
  waiting boolean NOT NULL DEFAULT true,
  retries_turn boolean NOT NULL DEFAULT true,
  name text COLLATE "C" NOT NULL,
  rate_window bigint[] NOT NULL DEFAULT '{}',
  PRIMARY KEY (group_id, name)
);
CREATE INDEX ON pgtopic.tenant_$topic ((group_id + 0), waiting, next_at, turn);

ALTER TABLE pgtopic.cursor_$topic
  -- The named types that the group lists.
  ADD types jsonb,
  -- Set once the group has skipped a type: claimed and the declaration's hash, as of its last claim.
  ADD passed bigint, ADD passed_as bigint,
  -- Whether retries get the odd place in the next claim that they share with other messages.
  ADD retries_turn boolean NOT NULL DEFAULT true,
  -- The time of the group's last write, and the latest time from which the clock stepped back.
  ADD clock_at timestamptz, ADD clock_peak timestamptz,
  -- The group's limits or null, and what it has used of its rate.
  ADD limits jsonb, ADD rate_window bigint[] NOT NULL DEFAULT '{}',
  -- Its messages go through their tenants' queues. That outlasts the limits, until the queues are empty.
  ADD by_tenant boolean NOT NULL DEFAULT false,
  -- Until when a consumer's breaker is shown as open. That consumer's claims renew it.
  ADD breaker_until timestamptz;

ALTER TABLE pgtopic.message_log_$topic ADD name text COLLATE "C", ADD tenant text COLLATE "C", ADD cancelled boolean;
-- Finds a key's messages that can be cancelled. Each later partition gets this index when it is created. A log that
-- is already large does without, because building it would stop traffic.
IF NOT $compacted AND pg_relation_size(to_regclass('pgtopic.message_log_$topic_p0')) <= 1048576 THEN
  CREATE INDEX ON pgtopic.message_log_$topic_p0 (key, deliver_at)
  WHERE key IS NOT NULL AND deliver_at IS NOT NULL AND cancelled IS NULL;
END IF;

ALTER TABLE pgtopic.delivery_$topic
  -- The stack of the row's error. Whatever sets the error sets this too.
  ADD stack text,
  ADD name text COLLATE "C", ADD tenant text COLLATE "C",
  -- True for a dead letter that keeps its key, until it is deleted or has joined the key's order again.
  ADD held boolean,
  -- True if the last lease that expired with this message was too large to run its messages one by one.
  ADD bulk_expiry boolean;
-- Each tenant's queue: the ready rows that wait for its turn, which are due at infinity. Those that never failed
-- come first.
CREATE INDEX ON pgtopic.delivery_$topic ((group_id + 0), coalesce(tenant, ''), coalesce(failed_at, '-infinity'), message_id)
WHERE state = 'ready' AND due_at = 'infinity';
CREATE INDEX ON pgtopic.delivery_$topic ((group_id + 0), key) WHERE held;

-- Whether a message of the lease that dies keeps its key.
ALTER TABLE pgtopic.key_lease_$topic ADD holds boolean NOT NULL DEFAULT false;
ALTER TABLE pgtopic.compaction_head_$topic ADD name text COLLATE "C";
ALTER TABLE pgtopic.binding_log_$topic ADD types jsonb;
ALTER TABLE pgtopic.skipped_$topic ADD FOREIGN KEY (group_id) REFERENCES pgtopic.consumer_group ON DELETE CASCADE;
ALTER TABLE pgtopic.tenant_$topic ADD FOREIGN KEY (group_id) REFERENCES pgtopic.consumer_group ON DELETE CASCADE;

-- A published table without a replica identity refuses UPDATE and DELETE. All others have a primary key.
ALTER TABLE pgtopic.delivery_log_$topic REPLICA IDENTITY FULL;
-- Finds a message's attempts. A table that is already large does without, because building it would stop traffic.
IF pg_relation_size('pgtopic.delivery_log_$topic') <= 1048576 THEN
  CREATE INDEX ON pgtopic.delivery_log_$topic (message_id);
END IF;
