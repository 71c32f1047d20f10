import type { TopicShape } from "../../base/context.ts";
import { LIMITS } from "../../base/limits.ts";
import { messageTupleSql } from "../../base/message.ts";
import { millis } from "../../base/sql.ts";
import {
  bindingRegex,
  committedId,
  firstUnresolved,
  freeKeys,
  gapLocks,
  isWanted,
  nextDueAt,
  producerLocks,
  rowsOfKey,
} from "../fragments.ts";
import { FUNCTION_SETTINGS } from "./settings.ts";

const MAX_RECLAIMS = 8;
const MAX_FALLING_DUE = 2000;
/** A claim that finds too little widens its search, until it has looked this far. */
const MAX_SCAN_IDS = 50_000;
/** After this many expiries in a row, a message is suspected of killing its process, and runs alone. */
const SUSPECT_EXPIRIES = 2;

/**
 * Leases up to `p_max` messages to the caller: due retries first, then new rows.
 *
 * `p_held` are the caller's open leases. `p_instance` names a running consumer, whose heartbeat this is. `reply` is
 * the JSON of a `ClaimReply`, and `messages` a JSON array of `MessageTuple`s in id order.
 */
export function claimFunction(topic: TopicShape): string {
  const { names: n } = topic;
  return `
    CREATE FUNCTION ${n.claim}(
      p_group text, p_declaration text, p_max integer, p_lease_ms bigint, p_ordered boolean, p_max_attempts bigint,
      p_backoff_ms bigint, p_max_backoff_ms bigint, p_held uuid[], p_instance uuid, p_instance_ms bigint,
      p_identity text, OUT reply text, OUT messages text
    ) LANGUAGE plpgsql VOLATILE ${FUNCTION_SETTINGS} AS $function$
    DECLARE
      v_now timestamptz;
      v_before ${n.cursor};
      v_cursor ${n.cursor};
      v_group bigint;
      v_token uuid;
      v_failures jsonb := '[]';
      v_room integer := p_max;
      v_room_bytes bigint := ${LIMITS.claimBytes};
      -- What goes into the lease.
      v_due bigint[] := '{}';
      v_new bigint[] := '{}';
      v_keys text[];
      v_ids bigint[];
      v_count integer := 0;
      v_dense boolean;
      v_solo boolean := false;
      -- The scan of the log.
      v_regex text;
      v_width bigint;
      v_end bigint;
      v_safe bigint;
      v_found bigint[];
      v_bytes bigint;
      v_full boolean;
      v_special boolean := false;
      v_any_special boolean;
      v_rows bigint;
      v_first bigint;
      v_last bigint;
      -- What the caller should do next.
      v_more boolean := false;
      v_at_gap boolean := false;
      v_wants_solo boolean := false;
      v_parked integer := 0;
      v_next_due timestamptz;
    BEGIN
      -- The cursor's lock puts the group's claims, settles, seeks and redrives in one order. All else is read in
      -- later statements, which see what the previous holder of the lock did.
      SELECT * INTO v_cursor FROM ${n.cursor}
      WHERE group_id = (SELECT id FROM ${n.consumerGroup} WHERE topic_id = ${topic.id} AND name = p_group) FOR UPDATE;
      IF v_cursor.declaration IS DISTINCT FROM p_declaration THEN
        reply := json_build_object('status', CASE WHEN FOUND THEN 'differs' ELSE 'absent' END);
        RETURN;
      END IF;
      v_before := v_cursor;
      v_group := v_cursor.group_id;
      v_now := ${n.schema}.now();
      ${heartbeat(topic)}

      IF NOT v_cursor.paused THEN
        ${reclaimExpired(topic)}
        IF ${nextDueAt(n, "v_group")} <= v_now THEN
          ${admitDelayed(topic)}
          ${takeDue(topic)}
        END IF;
        IF v_solo OR v_wants_solo THEN
          v_more := true;
        ELSE
          ${scanLog(topic)}
          ${proveGap(topic)}
          ${parkNew(topic)}
        END IF;
        ${createLease(topic)}
        v_next_due := least(${nextDueAt(n, "v_group")}, (
          SELECT min(expires_at) FROM ${n.lease} WHERE group_id = v_group AND expires_at > v_now
            AND token <> ALL (p_held) AND token IS DISTINCT FROM v_token));
      END IF;

      IF v_cursor IS DISTINCT FROM v_before OR v_next_due IS NOT NULL OR v_keys IS NOT NULL OR v_count > 0 THEN
        UPDATE ${n.cursor} SET claimed = v_cursor.claimed, skipped = v_cursor.skipped, final_id = v_cursor.final_id,
          gap_id = v_cursor.gap_id, gap_since = v_cursor.gap_since, gap_holders = v_cursor.gap_holders,
          committed = ${committedId(n, "v_group", "v_cursor.claimed", firstUnresolved(n, "v_group", "committed"))}
        WHERE group_id = v_group;
      END IF;

      reply := json_build_object('status', 'claimed', 'now', v_now, 'token', v_token, 'count', v_count,
        'keyed', v_keys IS NOT NULL, 'solo', v_solo, 'wantsSolo', v_wants_solo, 'parked', v_parked,
        'more', v_more OR coalesce(v_next_due <= v_now, false), 'atGap', v_at_gap, 'nextDueAt', v_next_due,
        'failures', v_failures);
    END $function$;
    REVOKE ALL ON FUNCTION ${n.claim} FROM PUBLIC;`;
}

/** Written under the cursor's lock, so that a change of declaration sees every running consumer. */
function heartbeat({ names: n }: TopicShape): string {
  return `
    IF p_instance IS NOT NULL AND NOT EXISTS (
      SELECT FROM ${n.workerInstance}
      WHERE id = p_instance AND waiting_for IS NULL AND heartbeat_at > v_now - ${millis("p_instance_ms / 3")}
    ) THEN
      INSERT INTO ${n.workerInstance} (id, worker_id, identity, started_at, heartbeat_at, expires_at)
      SELECT p_instance, id, p_identity, v_now, v_now, v_now + ${millis("p_instance_ms")}
      FROM ${n.worker} WHERE group_id = v_group AND kind = 'consume'
      ON CONFLICT (id) DO UPDATE SET waiting_for = NULL, heartbeat_at = v_now, expires_at = excluded.expires_at;
    END IF;`;
}

/** An expired lease's messages become due rows. An open transactional handler locks its lease, which is skipped. */
function reclaimExpired({ names: n }: TopicShape): string {
  return `
    v_rows := 0;
    FOR v_token IN
      SELECT token FROM ${n.lease} WHERE group_id = v_group AND expires_at <= v_now AND token <> ALL (p_held)
      ORDER BY expires_at LIMIT ${MAX_RECLAIMS} FOR UPDATE SKIP LOCKED
    LOOP
      v_failures := v_failures
        || coalesce(${n.settle}(p_group, v_token, '{}', '{}', '{}', 'expired', false)::jsonb -> 'failures', '[]');
      v_rows := v_rows + 1;
      v_now := ${n.schema}.now();
    END LOOP;
    v_token := NULL;
    v_more := v_rows = ${MAX_RECLAIMS};`;
}

function heldKeys({ names: n }: TopicShape): string {
  return `SELECT unnest(keys) FROM ${n.keyLease} WHERE group_id = v_group`;
}

/** A delayed or redriven message joins its key's order when it falls due. */
function admitDelayed(topic: TopicShape): string {
  const { names: n } = topic;
  return `
    WITH due AS MATERIALIZED (
      SELECT message_id, key FROM ${n.delivery} WHERE group_id = v_group AND state = 'delayed' AND due_at <= v_now
      ORDER BY due_at, message_id LIMIT ${MAX_FALLING_DUE}),
    free AS (
      SELECT min(message_id) AS message_id FROM due WHERE key NOT IN (${heldKeys(topic)}) GROUP BY key
      HAVING (SELECT true FROM ${rowsOfKey(n, "v_group", "due.key")} LIMIT 1) IS NULL)
    UPDATE ${n.delivery}
    SET state = CASE WHEN key IS NULL OR message_id IN (SELECT message_id FROM free) THEN 'ready' ELSE 'waiting' END
    WHERE group_id = v_group AND message_id = ANY (ARRAY(SELECT message_id FROM due));`;
}

/**
 * A key's ready row stands for all its rows, which share the room with other keys' and are taken in id order. What
 * is taken is a prefix by id, cut at the byte bound or at a suspect, so no key's order has a hole.
 */
function takeDue(topic: TopicShape): string {
  const { names: n } = topic;
  return `
    WITH ready AS MATERIALIZED (
      SELECT message_id, key, bytes, expiries FROM ${n.delivery}
      WHERE group_id = v_group AND state = 'ready' AND due_at <= v_now ORDER BY due_at, message_id LIMIT p_max),
    candidate AS (
      SELECT * FROM ready WHERE key IS NULL
      UNION ALL
      SELECT next.message_id, ready.key, next.bytes, next.expiries FROM ready, LATERAL (
        SELECT k.message_id, k.bytes, k.expiries, max(k.due_at) OVER (ORDER BY k.message_id ROWS UNBOUNDED PRECEDING) AS due_at
        FROM ${rowsOfKey(n, "v_group", "ready.key")}
        ORDER BY k.message_id LIMIT p_max / (SELECT count(*) FROM ready)) next
      WHERE ready.key IS NOT NULL AND next.due_at <= v_now),
    ranked AS (
      SELECT *, row_number() OVER upto AS place, sum(bytes) OVER upto - bytes AS bytes_before,
        max(expiries) OVER upto >= ${SUSPECT_EXPIRIES} AS suspect
      FROM candidate WINDOW upto AS (ORDER BY message_id ROWS UNBOUNDED PRECEDING)),
    taken AS (
      SELECT * FROM ranked WHERE bytes_before < v_room_bytes AND (NOT suspect OR (place = 1 AND p_held = '{}'))),
    marked AS (
      UPDATE ${n.delivery} SET state = CASE WHEN key IS NULL THEN 'leased' ELSE 'waiting' END
      WHERE group_id = v_group AND message_id = ANY (ARRAY(
        SELECT message_id FROM ready WHERE message_id IN (SELECT message_id FROM taken) OR key IN (SELECT key FROM taken))))
    SELECT coalesce(array_agg(message_id ORDER BY message_id), '{}'), array_agg(DISTINCT key) FILTER (WHERE key IS NOT NULL),
      v_room - count(*), v_room_bytes - coalesce(sum(bytes), 0), coalesce(bool_or(suspect), false),
      count(*) = 0 AND EXISTS (SELECT FROM ranked WHERE suspect)
    INTO v_due, v_keys, v_room, v_room_bytes, v_solo, v_wants_solo FROM taken;

    -- A message may have been superseded or removed since its row was written.
    IF v_due <> '{}' THEN
      EXECUTE $query$
        SELECT ARRAY(SELECT m.id FROM ${n.messageLog} m WHERE m.id = ANY ($1) AND ${
    isWanted(topic, "$2", "NULL::text")
  } ORDER BY m.id)
      $query$ INTO v_found USING v_due, v_cursor.versions;
      IF v_found <> v_due THEN
        DELETE FROM ${n.delivery}
        WHERE group_id = v_group AND message_id = ANY (ARRAY(SELECT unnest(v_due) EXCEPT SELECT unnest(v_found)));
        v_cursor.skipped := v_cursor.skipped + cardinality(v_due) - cardinality(v_found);
        v_due := v_found;
      END IF;
    END IF;`;
}

/**
 * Moves `claimed` over rows that are safe to pass, and collects the wanted ones. Ids commit in any order, so a row is
 * safe only if it follows the cursor without a gap, or lies at or below `final_id`. That is settled before the rows
 * are read: the other way round, a row that committed in between would be passed unread.
 */
function scanLog(topic: TopicShape): string {
  const { names: n } = topic;
  return `
    v_regex := ${bindingRegex(n, "v_group")};
    v_width := greatest(v_room + 1, 64);
    LOOP
      v_end := v_cursor.claimed + v_width;
      v_safe := least(v_end, greatest(v_cursor.claimed, v_cursor.final_id));
      IF v_safe < v_end THEN
        EXECUTE 'SELECT count(*), max(id) FROM ${n.messageLog} WHERE id > $1 AND id <= $2'
        INTO v_rows, v_last USING v_safe, v_end;
        IF v_last > v_safe + v_rows THEN
          EXECUTE $query$
            SELECT count(*) FROM (
              SELECT id, row_number() OVER (ORDER BY id) AS place FROM ${n.messageLog} WHERE id > $1 AND id <= $2) m
            WHERE id = $1 + place
          $query$ INTO v_rows USING v_safe, v_end;
        END IF;
        v_safe := v_safe + v_rows;
      END IF;
      EXIT WHEN v_safe = v_cursor.claimed OR v_room = 0 OR v_room_bytes <= 0;

      EXECUTE $query$
        SELECT coalesce(array_agg(id), '{}'), coalesce(sum(bytes), 0), bool_or(special) FROM (
          SELECT m.id, m.bytes, ($6 AND m.key IS NOT NULL) OR m.deliver_at > $7 AS special FROM ${n.messageLog} m
          WHERE m.id > $1 AND m.id <= $2 AND ${isWanted(topic, "$3", "$4")} ORDER BY m.id LIMIT $5) wanted
      $query$ INTO v_found, v_bytes, v_any_special
      USING v_cursor.claimed, v_safe, v_cursor.versions, v_regex, v_room, p_ordered, v_now;
      IF v_bytes > v_room_bytes THEN
        EXECUTE $query$
          SELECT array_agg(id ORDER BY id) FROM (
            SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS before FROM ${n.messageLog} WHERE id = ANY ($1)) m
          WHERE before < $2
        $query$ INTO v_found USING v_found, v_room_bytes;
      END IF;
      v_new := v_new || v_found;
      v_special := v_special OR v_any_special IS TRUE;
      v_room := v_room - cardinality(v_found);
      v_room_bytes := v_room_bytes - v_bytes;
      v_full := v_room = 0 OR v_room_bytes <= 0;
      v_last := CASE WHEN v_full THEN v_found[cardinality(v_found)] ELSE v_safe END;

      v_rows := v_last - v_cursor.claimed;
      IF v_rows > cardinality(v_found) AND v_cursor.claimed < v_cursor.final_id THEN
        EXECUTE 'SELECT count(*) FROM ${n.messageLog} WHERE id > $1 AND id <= $2' INTO v_rows USING v_cursor.claimed, v_last;
      END IF;
      v_cursor.skipped := v_cursor.skipped + v_rows - cardinality(v_found);
      v_cursor.claimed := v_last;
      EXIT WHEN v_full OR v_safe < v_end;

      -- Retention leaves holes of any size.
      IF v_rows = 0 THEN
        EXECUTE 'SELECT coalesce(min(id) - 1, $2) FROM ${n.messageLog} WHERE id > $1 AND id <= $2'
        INTO v_last USING v_cursor.claimed, v_cursor.final_id;
        v_cursor.claimed := greatest(v_cursor.claimed, v_last);
      END IF;
      v_width := v_width * 4;
      EXIT WHEN v_width > least(${MAX_SCAN_IDS}, ${topic.partitionSize} * 64::bigint);
    END LOOP;`;
}

/**
 * At a gap, notes the highest visible id and then the transactions that could fill it. Once they have all ended,
 * every id up to that one is final. Only the next claim uses the proof: under repeatable read, this one's snapshot
 * may be older than their commits.
 */
function proveGap({ names: n }: TopicShape): string {
  return `
    IF v_cursor.gap_id <= v_cursor.claimed THEN
      SELECT NULL, NULL, NULL INTO v_cursor.gap_id, v_cursor.gap_since, v_cursor.gap_holders;
    END IF;
    IF v_safe = v_end OR v_safe > v_cursor.claimed THEN
      v_more := true;
    ELSE
      EXECUTE 'SELECT min(id), max(id) FROM ${n.messageLog} WHERE id > $1' INTO v_first, v_last USING v_cursor.claimed;
      IF v_first = v_cursor.claimed + 1 THEN
        v_more := true;
      ELSIF v_first IS NOT NULL THEN
        IF v_cursor.gap_id IS NULL THEN
          v_cursor.gap_id := v_last;
          v_cursor.gap_since := v_now;
          v_cursor.gap_holders := ARRAY(SELECT held.virtualtransaction FROM ${producerLocks(n)});
        END IF;
        v_at_gap := EXISTS (SELECT FROM ${gapLocks(n, "v_cursor.gap_holders")});
        IF NOT v_at_gap THEN
          v_cursor.final_id := v_cursor.gap_id;
          SELECT NULL, NULL, NULL INTO v_cursor.gap_id, v_cursor.gap_since, v_cursor.gap_holders;
          v_more := true;
        END IF;
      END IF;
    END IF;`;
}

/** A new message becomes a delivery row if it is delayed, or if its key is held or has rows outside this lease. */
function parkNew(topic: TopicShape): string {
  const { names: n } = topic;
  return `
    IF v_special THEN
      EXECUTE $query$
        WITH message AS MATERIALIZED (
          SELECT id, schema_version, bytes, deliver_at, CASE WHEN $3 THEN key END AS key FROM ${n.messageLog}
          WHERE ${hasId("$1", "$6")}),
        busy AS (
          SELECT unnest(keys) AS key FROM ${n.keyLease} WHERE group_id = $2
          UNION ALL
          SELECT key FROM (SELECT DISTINCT key FROM message WHERE $7) new
          WHERE (SELECT true FROM ${rowsOfKey(n, "$2", "new.key")} AND k.message_id <> ALL ($5) LIMIT 1)),
        judged AS (
          SELECT *, CASE WHEN deliver_at > $4 THEN 'delayed' WHEN key IN (SELECT key FROM busy) THEN 'waiting' END AS state
          FROM message),
        parked AS (
          INSERT INTO ${n.delivery} (group_id, message_id, schema_version, bytes, key, state, due_at)
          SELECT $2, id, schema_version, bytes, key, state, greatest(deliver_at, $4) FROM judged WHERE state IS NOT NULL)
        SELECT ARRAY(SELECT id FROM judged WHERE state IS NULL ORDER BY id),
          nullif(ARRAY(SELECT key FROM judged WHERE state IS NULL AND key IS NOT NULL UNION SELECT unnest($8)), '{}'),
          (SELECT count(*) FROM judged WHERE state = 'waiting')
      $query$ INTO v_new, v_keys, v_parked
      USING v_new, v_group, p_ordered, v_now, v_due, ${isDense("v_new")},
        ${firstUnresolved(n, "v_group", "v_cursor.committed")} IS NOT NULL, v_keys;
    END IF;`;
}

function createLease({ names: n }: TopicShape): string {
  const attempt = `CASE WHEN m.id <= $3
    THEN (SELECT d.attempts + 1 FROM ${n.delivery} d WHERE d.group_id = $4 AND d.message_id = m.id) ELSE 1 END`;
  return `
    v_ids := v_due || v_new;
    v_count := cardinality(v_ids);
    IF v_count = 0 THEN
      -- Keys without messages are left when every due row turned out to be stale.
      IF v_keys IS NOT NULL THEN ${freeKeys(n, "v_group", "v_keys")}; END IF;
    ELSE
      v_token := gen_random_uuid();
      v_dense := ${isDense("v_ids")};
      INSERT INTO ${n.lease}
        (token, group_id, expires_at, duration_ms, max_attempts, backoff_ms, max_backoff_ms, ordered, solo, ids)
      VALUES (v_token, v_group, v_now + ${millis("p_lease_ms")}, p_lease_ms, p_max_attempts, p_backoff_ms,
        p_max_backoff_ms, p_ordered, v_solo,
        CASE WHEN v_dense THEN int8multirange(int8range(v_ids[1], v_ids[v_count] + 1))
          ELSE (SELECT range_agg(int8range(id, id + 1)) FROM unnest(v_ids) id) END);
      IF v_keys IS NOT NULL THEN INSERT INTO ${n.keyLease} VALUES (v_token, v_group, v_keys); END IF;
      EXECUTE $query$
        SELECT concat('[', string_agg(${messageTupleSql(attempt)}, ','), ']')
        FROM (SELECT * FROM ${n.messageLog} WHERE ${hasId("$1", "$2")} ORDER BY id) m
      $query$ INTO messages USING v_ids, v_dense, v_due[cardinality(v_due)], v_group;
    END IF;`;
}

/** Whether a sorted array of ids has no hole. */
function isDense(ids: string): string {
  return `${ids}[cardinality(${ids})] - ${ids}[1] = cardinality(${ids}) - 1`;
}

/** The planner picks a branch: one range scan is much cheaper than a look-up for each id. */
function hasId(ids: string, dense: string): string {
  return `CASE WHEN ${dense} THEN id BETWEEN ${ids}[1] AND ${ids}[cardinality(${ids})] ELSE id = ANY (${ids}) END`;
}
