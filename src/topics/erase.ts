/** Erases messages from every table, in batches that each commit by themselves. */
import * as v from "valibot";
import { check, keyText, messageIds, nameText } from "../model/check.ts";
import type { Queryable } from "../model/database.ts";
import { invalidArgument } from "../model/errors.ts";
import type { Context } from "../postgres/context.ts";
import { ownTransactionIfAny, roundTrip, withRetry } from "../postgres/retry.ts";
import { execute, select } from "../postgres/sql.ts";
import { topicDestroyed, withTopic } from "../postgres/topic-handle.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { flag, options } from "../util/checks.ts";
import { nextTurn } from "../util/timers.ts";
import { countMessages, findLeftovers, findMessages, type Selection } from "./erase-search.ts";

export type EraseTarget = { key: string } | { tenant: string } | { ids: readonly number[] };

export interface EraseOptions {
  /** Changes nothing, and resolves to how many messages would be erased. */
  dryRun?: boolean | undefined;
  /** Who asked, for the topic's history. Default: the client's `identity`. */
  requestedBy?: string | undefined;
}

/** Claims and settles wait while a batch is erased, and each group may have a delivery row for each of its messages. */
const BATCH = { messages: 1000, deliveries: 4000 };

export async function eraseMessages(
  context: Context,
  topicName: string,
  givenTarget: EraseTarget,
  given: EraseOptions = {},
): Promise<number> {
  const target = checkTarget(givenTarget);
  const { dryRun, requestedBy } = check(
    options({ dryRun: v.optional(flag()), requestedBy: v.optional(nameText()) }),
    given,
    "erase options",
  );
  // A customer who asks for their own erasure must not stay behind as the one who asked.
  const by = [target.key, target.tenant, undefined].includes(requestedBy) ? context.identity : requestedBy!;
  return await withTopic(
    context,
    topicName,
    (topic) => dryRun ? countMessages(context, topic, target) : erase(context, topic, target, by),
  );
}

function checkTarget(given: unknown): Selection {
  const fields = { key: v.optional(keyText()), tenant: v.optional(nameText()), ids: v.optional(messageIds()) };
  const target = check(options(fields), given, "erase target");
  if (Object.values(target).filter((value) => value !== undefined).length === 1) return target;
  throw invalidArgument("Say which messages to erase", "Give one of { key }, { tenant } and { ids }.");
}

/** Each batch adds to the count in the history as it commits. So one whose reply is lost can be sent again. */
async function erase(context: Context, topic: ResolvedTopic, target: Selection, by: string): Promise<number> {
  const { id, names: n } = topic;
  const [entry] = await roundTrip(context, (db) =>
    select<{ id: number; groups: number }>(
      db,
      `SELECT ${n.schema}.log_topic(${id}, 'erase', $1) AS id,
         (SELECT count(*) FROM ${n.consumerGroup} WHERE topic_id = ${id}) AS groups`,
      [by],
    ));
  const change = (work: (db: Queryable) => Promise<unknown>): Promise<unknown> =>
    withRetry(context, () => ownTransactionIfAny(context, work));

  if (!target.ids) await change((db) => deleteSchedules(db, topic, target));
  const size = Math.min(BATCH.messages, Math.ceil(BATCH.deliveries / entry!.groups));
  for (const find of [findMessages, findLeftovers]) {
    for await (const ids of find(context, topic, target, size)) {
      await context.before?.("erase");
      await change((db) =>
        execute(db, `SELECT ${n.schema}.erase_messages(${id}, $1::bigint, $2::bigint[], $3, $4, $5::boolean)::text`, [
          entry!.id,
          ids,
          target.key,
          target.tenant,
          context.notify,
        ])
      );
      await nextTurn();
    }
  }
  const [total] = await roundTrip(
    context,
    (db) =>
      select<{ erased: number }>(db, `SELECT erased FROM ${n.topicLog} WHERE topic_id = ${id} AND id = $1::bigint`, [
        entry!.id,
      ]),
  );
  if (!total) throw topicDestroyed(topic.name);
  return total.erased;
}

/** A schedule has a copy of its message, and would produce it again. SQL cannot parse options whose headers have a NUL. */
async function deleteSchedules(db: Queryable, { id, names: n }: ResolvedTopic, target: Selection): Promise<void> {
  const field = target.key === undefined ? "tenant" : "key";
  const candidates = await select<{ name: string; options: Selection }>(
    db,
    `SELECT name, options FROM ${n.cronJob} WHERE topic_id = ${id} AND strpos(options::text, $1) > 0 FOR UPDATE`,
    [`"${field}":${JSON.stringify(target[field])}`],
  );
  const names = candidates.filter(({ options }) => options[field] === target[field]).map(({ name }) => name);
  if (names.length > 0) await execute(db, `DELETE FROM ${n.cronJob} WHERE name = ANY ($1::text[])`, [names]);
}
