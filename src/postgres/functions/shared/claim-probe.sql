-- The claim of an open circuit breaker, which leases one message. Those that always fail come in runs, so it does not
-- take the next one. It gives the unread messages delivery rows, and chooses among all that are ready.

-- Rows cost disk, and are slower to deliver than the log, so a long outage parks no more than this.
CREATE FUNCTION pgtopic.most_probe_choices() RETURNS integer LANGUAGE sql IMMUTABLE AS $fn$ SELECT 100000 $fn$;

-- How many unread messages the probe parks. That grows from one probe to the next, so a short outage costs few rows.
CREATE FUNCTION pgtopic.probe_reach(claim pgtopic.claim_state) RETURNS integer LANGUAGE plpgsql AS $fn$
DECLARE
  v_ready integer;
BEGIN
  EXECUTE pgtopic.for_topic(claim.topic_id, $$
    SELECT count(*) FROM (
      SELECT FROM pgtopic.delivery_$topic WHERE group_id = $1 AND message_id > $2 AND state = 'ready' LIMIT pgtopic.most_probe_choices()) ready
  $$) INTO v_ready USING claim.group_id, claim.committed;
  RETURN least(1000 * 4 ^ least(claim.probe, 3), 25000, pgtopic.most_probe_choices() - v_ready);
END $fn$;

-- Every other probe is the newest message that has not failed. Between those, steps of the golden ratio spread evenly.
CREATE FUNCTION pgtopic.choose_probe(claim pgtopic.claim_state, OUT id bigint) LANGUAGE plpgsql AS $fn$
BEGIN
  EXECUTE pgtopic.for_topic(claim.topic_id, $$
    SELECT coalesce(max(message_id) FILTER (WHERE failed_at IS NULL AND $5 % 2 = 0),
      (array_agg(message_id))[1 + floor(($5 + 1) * 0.309 % 1 * count(*))])
    FROM (
      SELECT message_id, failed_at FROM pgtopic.delivery_$topic
      WHERE group_id = $1 AND message_id > $2 AND state = 'ready' AND (due_at BETWEEN $3 AND $4) IS TRUE
      ORDER BY message_id DESC LIMIT pgtopic.most_probe_choices()) ready
  $$) INTO id USING claim.group_id, claim.committed, claim.ready_from, claim.now, claim.probe::bigint;
END $fn$;

-- Leases the chosen message. If the group takes tenants in turn, the message's tenant goes to the front of the line
-- instead, and serve_tenants takes it within that tenant's limits.
CREATE FUNCTION pgtopic.take_probe(INOUT claim pgtopic.claim_state) LANGUAGE plpgsql AS $fn$
DECLARE
  v_result record;
BEGIN
  claim.probe_id := pgtopic.choose_probe(claim);
  IF claim.probe_id IS NULL THEN RETURN; END IF;
  IF claim.by_tenant THEN
    EXECUTE pgtopic.for_topic(claim.topic_id, $$
      UPDATE pgtopic.tenant_$topic SET turn = 0, revision = revision + 1,
        next_at = (SELECT min(next_at) FROM pgtopic.tenant_$topic WHERE group_id + 0 = $1 AND waiting AND next_at >= $3)
      WHERE group_id = $1 AND waiting AND next_at BETWEEN $3 AND $4
        AND name = (SELECT coalesce(tenant, '') FROM pgtopic.delivery_$topic WHERE group_id = $1 AND message_id = $2)
    $$) USING claim.group_id, claim.probe_id, claim.ready_from, claim.now;
    RETURN;
  END IF;
  EXECUTE pgtopic.for_topic(claim.topic_id, $$ SELECT pgtopic.take_ready_$topic($1, 1, NULL, $2) AS claim $$)
  INTO v_result USING claim, int8multirange(int8range(claim.probe_id, claim.probe_id + 1));
  claim := v_result.claim;
END $fn$;
