/** The workflow runs among a topic's keys, as `flows.waitFor` would report them. */
import type { Queryable } from "pgtopic";
import { selectLog } from "../../../src/postgres/read-log.ts";
import type { TopicShape } from "../../../src/postgres/topic-shape.ts";
import { History } from "../../../src/workflow/history.ts";
import { type Entry, TYPES } from "../../../src/workflow/messages.ts";
import type { RunFrame } from "../picture/frame.ts";

/** A longer run is drawn as any other key. */
const MAX_MESSAGES = 1000;

export async function readRuns(db: Queryable, topic: TopicShape, keys: string[]): Promise<RunFrame[]> {
  const { names: n } = topic;
  const histories = await selectLog<{ key: string; messages: (Entry & { id: number; at: string })[] }>(
    db,
    topic,
    `SELECT key, ARRAY(SELECT m FROM (
       SELECT id, name, payload, created_at AS at FROM ${n.messageLog}
       WHERE key = h.key AND id BETWEEN h.first_id AND h.head_id ORDER BY id LIMIT ${MAX_MESSAGES + 1}) m) AS messages
     FROM ${n.compactionHead} h WHERE key = ANY ($1::text[]) ORDER BY first_id`,
    [keys.filter((key) => key.includes("/"))],
  );
  return histories.flatMap(({ key, messages }) => {
    const isRun = messages.every(({ name, payload }) => Object.hasOwn(TYPES, name) && payload) &&
      messages.some(({ name, payload }) => name === "started" && key.startsWith(`${payload.workflow}/`));
    if (!isRun || messages.length > MAX_MESSAGES) return [];
    const history = new History();
    for (const message of messages) history.apply(message, message.id, Date.parse(message.at));
    const { state, steps } = history.status();
    return [{ key, state, steps: steps.map(({ name, state }) => ({ name, state })) }];
  });
}
