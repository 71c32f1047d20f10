/** Moves sequences past the ids that are in use. A truncation, a restore or a logical copy can leave them behind. */
import type { Context } from "../postgres/context.ts";
import { listTopics } from "../postgres/lookup.ts";
import { limitLockWait, ownTransaction, withoutQueryTimeout } from "../postgres/retry.ts";
import { execute, select } from "../postgres/sql.ts";
import { withTopic } from "../postgres/topic-handle.ts";

export interface RepairedSequence {
  sequence: string;
  /** The last id that it had given, and the last that it counts as given now. */
  from: number;
  to: number;
}

export async function repairSequences(context: Context): Promise<RepairedSequence[]> {
  const { names: shared } = context;
  const topics = await listTopics(context);
  const repaired: RepairedSequence[] = [];
  for (const table of [shared.topic, shared.topicLog, shared.consumerGroup, shared.worker]) {
    repaired.push(...await repairIdentity(context, table));
  }
  for (const { name } of topics) {
    await withTopic(context, name, async ({ id, names: n }) => {
      // The usual check for a stale list of partitions goes by the sequence, which is in doubt here.
      const refresh = `SELECT ${n.schema}.invalidate_log(${id})::text`;
      repaired.push(...await repair(context, n.messageLog, n.messageIds, `${n.schema}.id_state(${id})`, refresh));
      for (const table of [n.bindingLog, n.passed]) repaired.push(...await repairIdentity(context, table));
    });
  }
  return repaired;
}

function repairIdentity(context: Context, table: string): Promise<RepairedSequence[]> {
  const sequence = `${table}_id_seq`;
  const state = `(SELECT last_value - (NOT is_called)::integer AS drawn, (SELECT max(id) FROM ${table}) AS seen
    FROM ${sequence}) ids`;
  return repair(context, table, sequence, state);
}

/** `state` gives the row `drawn, seen`, after the statement `first`. A sound sequence costs its table no lock. */
function repair(
  context: Context,
  table: string,
  sequence: string,
  state: string,
  first?: string,
): Promise<RepairedSequence[]> {
  const behind = `FROM ${state} WHERE drawn < seen`;
  return ownTransaction(withoutQueryTimeout(context), async (tx) => {
    if (first) await execute(tx, first);
    if ((await select(tx, `SELECT ${behind}`)).length === 0) return [];
    // Otherwise a writer could draw an id past `seen` just before the sequence is set to it.
    await limitLockWait(tx);
    await execute(tx, `LOCK TABLE ONLY ${table} IN SHARE ROW EXCLUSIVE MODE`);
    return await select<RepairedSequence>(
      tx,
      `SELECT $1 AS sequence, drawn AS from, setval($1::regclass, seen) AS to ${behind}`,
      [sequence],
    );
  });
}
