/** Withdraws messages that are not due yet, from every group. */
import * as v from "valibot";
import { check, keyText, nameText } from "../model/check.ts";
import type { TransactionLike } from "../model/database.ts";
import { cannotCancel } from "../model/entry.ts";
import { invalidArgument } from "../model/errors.ts";
import type { Context } from "../postgres/context.ts";
import { ownTransactionIfAny } from "../postgres/retry.ts";
import { select } from "../postgres/sql.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { checkTx } from "../postgres/tx-option.ts";
import { integer, options } from "../util/checks.ts";

/** With a key and no `name`, its messages of every name. `name: null` means those that have none. */
export type CancelTarget = { id: number } | { key: string; name?: string | null };

export interface CancelOptions {
  /** Cancel inside this transaction. A message that falls due meanwhile waits until it has ended. */
  tx?: TransactionLike;
}

export async function cancelMessages(
  context: Context,
  topicName: string,
  givenTarget: CancelTarget,
  given: CancelOptions = {},
): Promise<number> {
  const fields = { id: v.optional(integer(1)), key: v.optional(keyText()), name: v.nullish(nameText()) };
  const { id, key, name } = check(options(fields), givenTarget, "cancel target");
  if (id === undefined ? key === undefined : key !== undefined || name !== undefined) {
    throw invalidArgument("Say which messages to cancel", "Give { id }, { key }, or { key, name }.");
  }
  const tx = checkTx(check(options({ tx: v.optional(v.unknown()) }), given, "cancel options").tx);

  async function cancel(db: TransactionLike, { id: topicId, names: n }: ResolvedTopic): Promise<number> {
    const [row] = await select<{ count: number }>(
      db,
      `SELECT ${n.schema}.cancel_messages(${topicId}, CASE WHEN $1 IS NOT NULL THEN ARRAY[$1::bigint] ELSE ARRAY(
         SELECT id FROM ${n.schema}.pending_messages(${topicId}, ARRAY[$2], ${n.now})
         WHERE $3::boolean OR name IS NOT DISTINCT FROM $4) END) AS count`,
      [id, key, name === undefined, name],
    );
    return row!.count;
  }

  return await withTopic(context, topicName, (topic) => {
    if (topic.compacted) throw cannotCancel(topic);
    // It is not sent again after a lost reply, because the second count would be wrong.
    return tx ? cancel(tx, topic) : ownTransactionIfAny(context, (own) => cancel(own, topic));
  }, tx);
}
