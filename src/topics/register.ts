/** Declaring a topic's settings, and altering them until the next declaration. */
import { checkName } from "../model/check.ts";
import type { Queryable } from "../model/database.ts";
import { PgTopicError } from "../model/errors.ts";
import type { Context } from "../postgres/context.ts";
import { installTopic } from "../postgres/install/apply.ts";
import { lookUp, requireTopic, resolved } from "../postgres/lookup.ts";
import { ownTransaction, roundTrip } from "../postgres/retry.ts";
import { execute, select } from "../postgres/sql.ts";
import {
  checkSettings,
  DEFAULT_SETTINGS,
  type Settings,
  SNAPSHOT_COLUMNS,
  SNAPSHOT_VALUES,
  snapshotParams,
  type Topic,
  type TopicSettings,
} from "../postgres/topic-settings.ts";
import { quote } from "../util/text.ts";
import { finishDestroying } from "./destroy.ts";
import { logSnapshot, type TopicChange } from "./history.ts";
import { lockNames } from "./name-lock.ts";

export async function registerTopic(context: Context, name: string, settings: TopicSettings = {}): Promise<Topic> {
  checkName(name, "topic");
  const stated = checkSettings(settings);
  const declared = (topic: Topic): Topic => withSettings(topic, stated, DEFAULT_SETTINGS);

  for (;;) {
    // Every process declares its topics as it starts, and nearly always changes nothing: that takes no lock.
    const seen = await roundTrip(context, (db) => lookUp(context, db, name));
    if (seen.topic && isSame(seen.topic, declared(seen.topic))) return seen.topic;
    if (seen.destroyingId !== undefined) await finishDestroying(context, seen.destroyingId);

    const registered = await ownTransaction(context, async (tx) => {
      await lockNames(context, tx, name);
      const { topic, destroyingId, renamedTo } = await lookUp(context, tx, name);
      if (destroyingId !== undefined) return undefined;
      if (topic) return await update(context, tx, topic, declared(topic), "register");
      if (renamedTo !== undefined) {
        context.log("warn", "Registering a new topic under the old name of a renamed one", { topic: name, renamedTo });
      }
      return await create(context, tx, { name, ...DEFAULT_SETTINGS, ...stated });
    });
    if (registered) return registered;
  }
}

export async function alterTopic(context: Context, name: string, patch: TopicSettings): Promise<Topic> {
  checkName(name, "topic");
  const stated = checkSettings(patch);
  return await ownTransaction(context, async (tx) => {
    await lockNames(context, tx, name);
    const topic = await requireTopic(context, tx, name);
    return await update(context, tx, topic, withSettings(topic, stated, topic), "alter");
  });
}

/** A mutable setting that is not stated comes from `fallback`. A fixed one may be left out, but not changed. */
function withSettings(topic: Topic, stated: Partial<Settings>, fallback: Settings): Topic {
  const { partitionSize, compacted } = topic;
  for (const fixed of ["partitionSize", "compacted"] as const) {
    if (stated[fixed] === undefined || stated[fixed] === topic[fixed]) continue;
    throw new PgTopicError(
      "TOPIC_CONFIG_MISMATCH",
      `Topic ${quote(topic.name)} was created with ${fixed}: ${topic[fixed]}, which cannot become ${stated[fixed]}`,
      { hint: `Leave ${fixed} out, or register a topic with another name and move the messages to it.` },
    );
  }
  return { ...topic, ...fallback, ...stated, partitionSize, compacted };
}

function isSame(a: Topic, b: Topic): boolean {
  return JSON.stringify(snapshotParams(a)) === JSON.stringify(snapshotParams(b));
}

async function create(context: Context, tx: Queryable, wanted: Omit<Topic, "id">): Promise<Topic> {
  const { names: n } = context;
  const [row] = await select<{ id: number }>(
    tx,
    `INSERT INTO ${n.topic} (${SNAPSHOT_COLUMNS}, created_at) VALUES (${SNAPSHOT_VALUES}, ${n.now}) RETURNING id`,
    snapshotParams(wanted),
  );
  const topic = { id: row!.id, ...wanted };
  await installTopic(context, tx, resolved(context, topic));
  await logSnapshot(context, tx, topic.id, "create");
  return topic;
}

async function update(context: Context, tx: Queryable, old: Topic, topic: Topic, change: TopicChange): Promise<Topic> {
  if (isSame(old, topic)) return old;
  await execute(
    tx,
    `UPDATE ${context.names.topic} SET (${SNAPSHOT_COLUMNS}) = (${SNAPSHOT_VALUES}) WHERE id = $8::bigint`,
    [...snapshotParams(topic), topic.id],
  );
  await logSnapshot(context, tx, topic.id, change);
  return topic;
}
