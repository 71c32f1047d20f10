-- A claim while it runs. Each of its stages takes one and returns it with its own part added.
CREATE TYPE pgtopic.claim_state AS (
  -- The request. room is how many more messages the claim may take, and own_leases are the caller's open leases.
  room integer,
  own_leases uuid[],
  lease_ms bigint,
  ordered boolean,
  holds_keys boolean,
  max_attempts bigint,
  backoff_ms bigint,
  max_backoff_ms bigint,
  -- A running consumer, whose heartbeat this is.
  instance uuid,
  instance_ms bigint,
  identity text,
  -- Unless null, they become the group's.
  new_limits jsonb,
  -- For apply_limits.
  free integer,
  ahead integer,
  -- Unless null, how long to show the caller's breaker as open.
  breaker_ms bigint,
  -- Unless null, the claim is a probe of that breaker, and this many came before it.
  probe integer,
  -- For find_blocking_lease.
  back_off integer,

  -- The topic, and the group's cursor.
  topic_id bigint,
  partition_size bigint,
  group_name text,
  group_id bigint,
  versions bigint[],
  types jsonb,
  regex text,
  paused boolean,
  -- Skipped rows after this id have yet to be remembered.
  claimed_before bigint,
  committed bigint,
  final_id bigint,
  gap_id bigint,
  gap_since timestamptz,
  gap_holders text[],
  clock_at timestamptz,
  clock_peak timestamptz,
  limits jsonb,
  rate_window bigint[],
  by_tenant boolean,
  retries_turn boolean,
  delay_at timestamptz,
  delay_id bigint,
  delay_floor bigint,
  next_due_at timestamptz,
  shift bigint,
  leases uuid[],
  ready_from timestamptz,
  cancelled_span int8range,
  high_passed int8multirange,
  high_gap_id bigint,
  high_gap_holders text[],
  low_from bigint,
  -- Whether the cursor has to be written. proven_id is the next claim's final_id.
  has_changed boolean,
  proven_id bigint,

  -- What waits for the group. due_at is the earliest of its rows' times, and next_expiry is of other callers' leases.
  now timestamptz,
  needs_heartbeat boolean,
  has_fresh boolean,
  retry_at timestamptz,
  high_at timestamptz,
  low_at timestamptz,
  delayed_at timestamptz,
  due_at timestamptz,
  first_ready_at timestamptz,
  next_expiry timestamptz,
  in_flight bigint,
  has_large_lease boolean,
  -- The lowest id that may have a priority or an expiry. Unless it is null: whether the high lane has work in the log,
  -- and whether a delivery row has expired.
  options_from bigint,
  has_high boolean,
  has_expired boolean,
  -- All the high lane's unread messages, if they are few and can run now.
  high_ids int8multirange,
  high_bytes bigint,

  -- The lease's messages: those of delivery rows and lanes, those that the cursor has passed, and the keys of both.
  due int8multirange,
  new int8multirange,
  keys text[],
  -- The order of due, and of new if delayed messages are among it. last_order follows both, and ends with the low
  -- messages. is_reordered is whether all that may not be by id.
  due_order bigint[],
  merged_ids bigint[],
  last_order bigint[],
  place_base bigint,
  is_reordered boolean,
  -- Those among due that the group may no longer receive.
  unwanted int8multirange,
  max_bytes bigint,
  room_bytes bigint,
  -- Where the cursor goes, and how many rows it skips on the way.
  claimed bigint,
  skipped bigint,
  -- The messages that it has found expired, or null.
  expired int8multirange,
  -- A scan of the log has stopped short of rows that it could have passed. low_waits is whether, for that or another
  -- reason, messages that go before low ones may be left.
  is_behind boolean,
  low_waits boolean,
  -- Whether the log has rows beyond claimed. Null if no stage has looked.
  has_unread boolean,
  takes_new boolean,
  -- Some new message has a key or a delay, and may have to be parked.
  may_wait boolean,
  -- Retries were kept to their share, and may have any room that other messages leave.
  retries_wait boolean,
  -- A message that is due is locked by a transaction that may cancel it.
  awaits_cancel boolean,
  -- A key may have one message in the lease, because the caller could not start a second one now.
  one_per_key boolean,
  -- Every new message gets a delivery row, and lease_room is then filled from the rows: for tenants, or for a probe.
  parks_all boolean,
  lease_room integer,
  probe_id bigint,
  -- The rows that join tenants' queues, whether any tenant still waits, and when the next can be served.
  queued int8multirange,
  tenants_wait boolean,
  tenant_due_at timestamptz,

  -- The rest is for the reply.
  count integer,
  parked integer,
  blocked_by integer,
  isolated boolean,
  wants_isolation boolean,
  more boolean,
  at_gap boolean,
  overdue boolean,
  limited_by text,
  failures jsonb
);

-- A settle in which some message is not done.
CREATE TYPE pgtopic.settle_state AS (
  topic_id bigint,
  group_id bigint,
  now timestamptz,
  -- The lease. committed_ids are those that a transactional handler or an earlier holder has done.
  token uuid,
  message_ids int8multirange,
  committed_ids int8multirange,
  cancelled_ids int8multirange,
  max_attempts bigint,
  backoff_ms bigint,
  max_backoff_ms bigint,
  ordered boolean,
  isolated boolean,
  place_base bigint,
  merged_ids bigint[],
  -- Null if the lease has no keys.
  holds_keys boolean,
  -- The topic's delivery_log setting.
  logging text,
  expired boolean,
  notify boolean,
  done int8multirange,
  keep int8multirange,
  -- The results: the keys of the kept messages, and the failures by version.
  kept_keys text[],
  failures json
);
