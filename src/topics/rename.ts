import { checkName } from "../model/check.ts";
import { PgTopicError } from "../model/errors.ts";
import type { Context } from "../postgres/context.ts";
import { lookUp, requireTopic } from "../postgres/lookup.ts";
import { ownTransaction } from "../postgres/retry.ts";
import { execute } from "../postgres/sql.ts";
import type { Topic } from "../postgres/topic-settings.ts";
import { quote } from "../util/text.ts";
import { lockNames } from "./name-lock.ts";

/** Changes one row. Tables are named by the topic's id, so nothing moves, and running clients carry on. */
export async function renameTopic(context: Context, from: string, to: string): Promise<Topic> {
  checkName(from, "topic");
  checkName(to, "topic");
  return await ownTransaction(context, async (tx) => {
    await lockNames(context, tx, from, to);
    const topic = await requireTopic(context, tx, from);
    if (from === to) return topic;

    const target = await lookUp(context, tx, to);
    if (target.topic || target.destroyingId !== undefined) {
      throw new PgTopicError("TOPIC_NAME_TAKEN", `Cannot rename ${quote(from)}: there is a topic ${quote(to)}`, {
        hint: target.topic
          ? "Choose another name, or rename or destroy that topic first."
          : "Destroying that topic was cut short. Destroy it again first.",
      });
    }
    await execute(tx, `UPDATE ${context.names.topic} SET name = $2 WHERE id = $1::bigint`, [topic.id, to]);
    await execute(tx, `SELECT ${context.names.schema}.log_topic($1::bigint, 'rename', $2)::text`, [
      topic.id,
      context.identity,
    ]);
    return { ...topic, name: to };
  });
}
