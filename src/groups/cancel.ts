/** Cancels messages for one group, whether they are unread, waiting, retrying or running. */
import * as v from "valibot";
import { check, checkName, keyText } from "../model/check.ts";
import type { Queryable } from "../model/database.ts";
import { invalidArgument } from "../model/errors.ts";
import { type GroupCancelTarget, isFinal } from "../model/outcome.ts";
import { toDeliveryStatus } from "./delivery-status.ts";
import { selectEvidence } from "./evidence.ts";
import { stateOf } from "./outcome.ts";
import type { Context } from "../postgres/context.ts";
import { cursors } from "../postgres/fragments.ts";
import { selectLog } from "../postgres/read-log.ts";
import { ownTransaction, withRetry } from "../postgres/retry.ts";
import { execute, idRanges, select } from "../postgres/sql.ts";
import { requireCursor } from "../postgres/store/cursor.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { integer, options } from "../util/checks.ts";
import { wakeConsumers } from "./operate.ts";

/** The group's claims and settles wait while one batch is cancelled. */
const BATCH = 1000;

export async function cancelForGroup(
  context: Context,
  topicName: string,
  group: string,
  target: GroupCancelTarget,
): Promise<number> {
  checkName(group, "group");
  const { id, key } = check(
    options({ id: v.optional(integer(1)), key: v.optional(keyText()) }),
    target,
    "cancel target",
  );
  if ((id === undefined) === (key === undefined)) {
    throw invalidArgument("Say which messages to cancel", "Give { id } or { key }.");
  }
  return await withTopic(context, topicName, async (topic) => {
    const ids = id ? [id] : await withRetry(context, (db) => candidates(db, topic, group, key!));
    let count = 0;
    // Newest first, so that a key which goes on has nothing left that should not run.
    while (ids.length > 0) {
      const batch = ids.splice(-BATCH);
      count += await ownTransaction(context, (tx) => cancel(context, tx, topic, group, batch));
    }
    return count;
  });
}

/** The key's messages that the group may have yet to finish. It takes no lock, since it may read the whole backlog. */
async function candidates(db: Queryable, topic: ResolvedTopic, group: string, key: string): Promise<number[]> {
  const { groupId } = await requireCursor(db, topic, group, { lock: false });
  const { messageLog } = topic.names;
  const rows = await selectLog<{ id: number }>(
    db,
    topic,
    `SELECT m.id FROM ${cursors(topic)} c, LATERAL (
       SELECT id FROM ${messageLog} WHERE key = $2 AND id > c.committed
       UNION SELECT id FROM ${messageLog} WHERE key = $2 AND deliver_at >= c.next_due_at AND cancelled IS NULL) m
     WHERE c.group_id = $1::bigint ORDER BY m.id`,
    [groupId, key],
  );
  return rows.map(({ id }) => id);
}

async function cancel(
  context: Context,
  tx: Queryable,
  topic: ResolvedTopic,
  group: string,
  ids: number[],
): Promise<number> {
  const { groupId } = await requireCursor(tx, topic, group, { lock: true });
  await execute(tx, "SET LOCAL jit = off");
  const unfinished = (await selectEvidence(tx, topic, ids, group)).filter(({ id, groups: [evidence] }) =>
    !isFinal({ state: stateOf(toDeliveryStatus(id, evidence!), evidence!) }) &&
    (evidence!.reached || !evidence!.unwanted)
  );
  if (unfinished.length === 0) return 0;
  const [row] = await select<{ count: number }>(
    tx,
    `SELECT ${topic.names.schema}.cancel_for_group(${topic.id}, $1::bigint, $2::int8multirange, $3::boolean) AS count`,
    [groupId, idRanges(unfinished.map(({ id }) => id)), context.notify],
  );
  await wakeConsumers(context, tx, topic);
  return row!.count;
}
