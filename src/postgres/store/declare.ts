/** A group's declaration says which messages it receives. All its consumers must agree on it. */
import type { Queryable } from "../../model/database.ts";
import { PgTopicError } from "../../model/errors.ts";
import type { Declaration, GroupSettings } from "../../model/lease.ts";
import { describeType, type TypeId } from "../../model/message-type.ts";
import { quote } from "../../util/text.ts";
import type { Context } from "../context.ts";
import { cursorAt } from "../position.ts";
import { selectLog } from "../read-log.ts";
import { ownTransactionIfAny } from "../retry.ts";
import { execute, type Param, select } from "../sql.ts";
import type { ResolvedTopic } from "../topic-shape.ts";
import { backlogSql } from "./backlog.ts";
import { bindingsRegex } from "./bindings.ts";
import { type Cursor, findCursor } from "./cursor.ts";
import { declarationText, fromStoredTypes, lists, toStoredTypes } from "./declaration.ts";

type GroupRequest = Pick<GroupSettings, "group" | "start" | keyof Declaration>;

/**
 * Creates the group or changes its declaration. While the old one is in use, it changes nothing and returns a
 * retryable `GROUP_CONFLICT`, which a caller can wait out. It throws one if the change would strand messages.
 *
 * Each write is one statement. Without a transaction to hold the cursor's lock, the checks are optimistic: the change
 * applies only if the cursor is as they saw it.
 */
export function declareGroup(
  context: Context,
  topic: ResolvedTopic,
  request: GroupRequest,
): Promise<PgTopicError | undefined> {
  return ownTransactionIfAny(context, async (tx) => {
    for (;;) {
      const cursor = await findCursor(tx, topic, request.group, { lock: true });
      if (!cursor) {
        if (await createGroup(context, tx, topic, request)) return undefined;
        continue;
      }
      if (cursor.declaration === declarationText(request)) return undefined;

      const conflict = await findConflict(tx, topic, cursor, request);
      if (conflict) return conflict;
      await assertNothingStranded(tx, topic, cursor, request);
      if (await changeGroup(context, tx, topic, cursor, request)) return undefined;
    }
  });
}

/** Returns false if another process has just created it. */
async function createGroup(
  context: Context,
  tx: Queryable,
  topic: ResolvedTopic,
  request: GroupRequest,
): Promise<boolean> {
  const { names: n } = topic;
  const sql = `declared AS (
      INSERT INTO ${n.consumerGroup} (topic_id, name, created_at) VALUES (${topic.id}, $7, ${n.now})
      ON CONFLICT (topic_id, name) DO NOTHING RETURNING id),
    worker AS (INSERT INTO ${n.worker} (kind, group_id) SELECT 'consume', id FROM declared),
    passed AS (
      INSERT INTO ${n.passed} (group_id, reason, ids)
      SELECT id, 'start', int8multirange(int8range(0, $8::bigint, '(]')) FROM declared WHERE $8::bigint > 0),
    cursor AS (
      INSERT INTO ${n.cursor} (group_id, claimed, committed, delay_floor, versions, types, declaration, regex)
      SELECT id, $8::bigint, $8::bigint, $8::bigint, $1::bigint[], $2::jsonb, $3, $5 FROM declared)`;
  return await write(context, tx, topic, request, sql, [request.group, await cursorAt(tx, topic, request.start)]);
}

/** Returns false if the cursor has changed since it was read. */
function changeGroup(
  context: Context,
  tx: Queryable,
  topic: ResolvedTopic,
  cursor: Cursor,
  request: GroupRequest,
): Promise<boolean> {
  const { names: n } = topic;
  const sql = `declared AS (
      UPDATE ${n.cursor} SET versions = $1::bigint[], types = $2::jsonb, declaration = $3, regex = $5,
        (delay_at, delay_id, next_due_at) = (
          SELECT greatest(delay_at, at), CASE WHEN at > delay_at THEN ${Number.MAX_SAFE_INTEGER} ELSE delay_id END, greatest(delay_at, at)
          FROM ${n.schema}.delays_decided_until(${topic.id}, claimed, next_due_at)),
        (high_passed, high_taken) = (
          SELECT * FROM ${n.schema}.redeclare_high(${topic.id}, versions, types, regex, $1::bigint[], $2::jsonb, $5, high_passed, high_taken))
      WHERE group_id = $7::bigint AND declaration = $8 AND claimed = $9::bigint
      RETURNING group_id AS id, delay_at, delay_id, ${n.schema}.close_skipped(${topic.id}, group_id, claimed)),
    passed AS (
      INSERT INTO ${n.passed} (group_id, reason, ids, low_ids, delay_at, delay_id, versions, types, regex)
      SELECT id, 'declared', int8multirange(int8range(0, claimed, '(]')),
        CASE WHEN low_from IS NOT NULL THEN int8multirange(int8range(0, low_from)) END,
        declared.delay_at, declared.delay_id, versions, types, regex
      FROM declared JOIN ${n.cursor} ON group_id = id WHERE claimed > 0),
    unbound AS (DELETE FROM ${n.binding} WHERE group_id = (SELECT id FROM declared) AND pattern <> ALL ($4::text[]))`;
  return write(context, tx, topic, request, sql, [cursor.groupId, cursor.declaration, cursor.claimed]);
}

/**
 * Runs the common table expressions of `sql`, and stores the bindings and the history of the group whose id `declared`
 * gives. Returns whether it gave one. `params` start at `$7`.
 */
async function write(
  context: Context,
  tx: Queryable,
  { names: n }: ResolvedTopic,
  declaration: Declaration,
  sql: string,
  params: Param[],
): Promise<boolean> {
  const { bindings } = declaration;
  const { versions, types } = toStoredTypes(declaration.types);
  const stored = [versions, types && JSON.stringify(types), declarationText(declaration)];
  const rows = await execute(
    tx,
    `WITH ${sql},
     bound AS (INSERT INTO ${n.binding} (group_id, pattern) SELECT id, unnest($4::text[]) FROM declared ON CONFLICT DO NOTHING)
     INSERT INTO ${n.bindingLog} (group_id, versions, types, bindings, declared_by, declared_at)
     SELECT id, $1::bigint[], $2::jsonb, $4::text[], $6, ${n.now} FROM declared RETURNING group_id::text`,
    [...stored, bindings, bindingsRegex(bindings), context.identity, ...params],
  );
  return rows.length > 0;
}

async function findConflict(
  tx: Queryable,
  { names: n, name }: ResolvedTopic,
  cursor: Cursor,
  request: GroupRequest,
): Promise<PgTopicError | undefined> {
  // A lease that has expired but is locked belongs to a transactional handler that is still running.
  const [holders] = await select<{ consumers: string[]; leases: number }>(
    tx,
    `SELECT ARRAY(
       SELECT DISTINCT i.identity FROM ${n.workerInstance} i JOIN ${n.worker} w ON w.id = i.worker_id
       WHERE w.group_id = $1::bigint AND i.waiting_for IS NULL AND i.expires_at > ${n.now}) AS consumers,
     (SELECT count(*) FROM ${n.lease} WHERE group_id = $1::bigint AND token NOT IN (
       SELECT token FROM ${n.lease} WHERE group_id = $1::bigint AND expires_at <= ${n.now} FOR UPDATE SKIP LOCKED)
     ) AS leases`,
    [cursor.groupId],
  );
  const { consumers, leases } = holders!;
  if (consumers.length === 0 && leases === 0) return undefined;
  const by = consumers.length > 0 ? `a running consumer (${consumers.map(quote).join(", ")})` : "an open lease";
  return new PgTopicError(
    "GROUP_CONFLICT",
    `Group ${quote(request.group)} of topic ${quote(name)} cannot be declared as ${declarationText(request)}: ` +
      `${by} holds it as ${cursor.declaration}`,
    {
      hint: "Stop the old consumers and let their leases end, or use their versions and bindings, or another group.",
      retryable: true,
    },
  );
}

async function assertNothingStranded(
  tx: Queryable,
  topic: ResolvedTopic,
  cursor: Cursor,
  request: GroupRequest,
): Promise<void> {
  const [listed, next] = [fromStoredTypes(cursor), toStoredTypes(request.types)];
  if (listed !== "any" && listed.every((type) => lists(next, type))) return;
  // The planner overestimates this query's cost, and JIT would spend seconds compiling it under the cursor's lock.
  await execute(tx, "SET LOCAL jit = off");
  const backlog = await selectLog<TypeId & { unread: number; unresolved: number }>(
    tx,
    topic,
    `SELECT backlog.* FROM ${topic.names.cursor} c, LATERAL (${backlogSql(topic)}) backlog
     WHERE c.group_id = $1::bigint AND unread + unresolved > 0 ORDER BY name NULLS FIRST, version`,
    [cursor.groupId],
  );
  const stranded = backlog.find((type) => lists(cursor, type) && !lists(next, type));
  if (!stranded) return;
  const type = describeType(stranded);
  throw new PgTopicError(
    "GROUP_CONFLICT",
    `Group ${quote(request.group)} of topic ${quote(topic.name)} cannot drop ${type}: ` +
      `it has ${stranded.unread} unread and ${stranded.unresolved} unresolved messages of that version`,
    {
      hint: `Keep ${type} in the consumer's list of types until its producers have stopped and ` +
        "topics.health shows none left for this group. To give those messages up, seek past them.",
    },
  );
}
