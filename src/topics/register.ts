/** Declaring a topic's settings, and altering them until the declaration changes. */
import * as v from "valibot";
import { check, checkName } from "../model/check.ts";
import type { Queryable } from "../model/database.ts";
import { describeError } from "../model/describe-error.ts";
import { PgTopicError } from "../model/errors.ts";
import type { Context } from "../postgres/context.ts";
import { driverCode, isDuplicateObject } from "../postgres/database-errors.ts";
import { NAME_TAKEN_HINT } from "../postgres/install/apply.ts";
import { lookUp, requireTopic } from "../postgres/lookup.ts";
import { ownTransaction, roundTrip } from "../postgres/retry.ts";
import { type Param, select } from "../postgres/sql.ts";
import {
  checkSettings,
  DEFAULT_SETTINGS,
  type Settings,
  SNAPSHOT_FIELDS,
  type Topic,
  type TopicSettings,
} from "../postgres/topic-settings.ts";
import { flag, options } from "../util/checks.ts";
import { quote } from "../util/text.ts";
import { finishDestroying } from "./destroy.ts";
import { lockNames } from "./name-lock.ts";

const BEING_DESTROYED = "TQ007";
const RENAMED = "TQ010";

export interface RegisterOptions {
  /** Creates a topic under a name that another was renamed from. Without it, that is `TOPIC_NAME_TAKEN`. */
  reuseName?: boolean | undefined;
}

export async function registerTopic(
  context: Context,
  name: string,
  settings: TopicSettings = {},
  given: RegisterOptions = {},
): Promise<Topic> {
  checkName(name, "topic");
  const stated = checkSettings(settings);
  const { reuseName } = check(options({ reuseName: v.optional(flag(), false) }), given, "register options");
  const { partitionSize: _size, compacted: _compacted, indexKeys: _indexKeys, ...mutable } = DEFAULT_SETTINGS;
  const wanted = Object.entries({ ...mutable, ...stated }) as [keyof Settings, unknown][];

  for (;;) {
    // Every process declares its topics as it starts, and nearly always changes nothing: that takes no lock.
    const { topic, declared, destroyingId, renamedTo } = await roundTrip(
      context,
      (db) => lookUp(context, db, name, true),
    );
    if (topic && wanted.every(([setting, value]) => declared?.[setting] === value)) return topic;
    if (destroyingId !== undefined) await finishDestroying(context, destroyingId);
    if (renamedTo !== undefined && !reuseName) {
      throw new PgTopicError("TOPIC_NAME_TAKEN", `Topic ${quote(name)} was renamed to ${quote(renamedTo)}`, {
        hint: "Use the new name. To create another topic under the old one, register it with { reuseName: true }.",
        details: { renamedTo },
      });
    }

    const params = [
      name,
      JSON.stringify(stated),
      JSON.stringify(DEFAULT_SETTINGS),
      context.identity,
      context.release.version,
      reuseName,
    ];
    try {
      return await roundTrip(
        context,
        (db) => call(context, db, "register_topic($1, $2::jsonb, $3::jsonb, $4, $5, $6::boolean)", params),
      );
    } catch (cause) {
      if (driverCode(cause) === BEING_DESTROYED && !context.capabilities.inTransaction) continue;
      // The rename came after the look-up, which will now report it.
      if (driverCode(cause) === RENAMED && !context.capabilities.inTransaction) continue;
      if (!isDuplicateObject(cause)) throw cause;
      const message = `Topic ${quote(name)} cannot be created: ${describeError((cause as Error).cause)}`;
      throw new PgTopicError("MIGRATION_FAILED", message, { hint: NAME_TAKEN_HINT, cause });
    }
  }
}

export async function alterTopic(context: Context, name: string, patch: TopicSettings): Promise<Topic> {
  checkName(name, "topic");
  const stated = JSON.stringify(checkSettings(patch));
  return await ownTransaction(context, async (tx) => {
    await lockNames(context, tx, name);
    const { id } = await requireTopic(context, tx, name);
    return await call(context, tx, "change_topic($1::bigint, $2::jsonb, 'alter', $3)", [id, stated, context.identity]);
  });
}

/** For a function that returns the topic's row. */
async function call({ names: n }: Context, db: Queryable, fn: string, params: Param[]): Promise<Topic> {
  return (await select<Topic>(db, `SELECT id, ${SNAPSHOT_FIELDS} FROM ${n.schema}.${fn}`, params))[0]!;
}
