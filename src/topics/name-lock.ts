import type { Queryable } from "../model/database.ts";
import { advisoryLock } from "../postgres/advisory-lock.ts";
import type { Context } from "../postgres/context.ts";

/**
 * Whoever creates, changes, renames or destroys a topic holds its name's lock, and looks the name up after taking
 * it. A row lock would not do, because a name that is free has no row. `register_topic` takes the same lock in SQL.
 */
export function lockNames(context: Context, tx: Queryable, ...names: string[]): Promise<void> {
  return advisoryLock(context, tx, ...names.map((name) => `topic:${name}`));
}
