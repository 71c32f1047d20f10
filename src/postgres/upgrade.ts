/** A topic that an older process registers after the migration lacks the newer steps, and gets them on first use. */
import type { TransactionLike } from "../model/database.ts";
import { describeError } from "../model/describe-error.ts";
import { PgTopicError } from "../model/errors.ts";
import { quote } from "../util/text.ts";
import { after } from "../util/timers.ts";
import type { Context } from "./context.ts";
import { applyMissingSteps, topicScope } from "./install/apply.ts";
import { migrateScopes } from "./install/migrate.ts";
import type { ResolvedTopic } from "./topic-shape.ts";

/** How long a call waits for the upgrade's locks. */
const LOCK_WAIT_MS = 3000;
/** How long a call inside a transaction waits for work on a second connection, which a full pool may never give. */
const SECOND_CONNECTION_MS = 5000;

/** Whether a caller's open transaction leaves the client no other connection to use. */
export function hasOneConnection({ capabilities }: Context): boolean {
  return capabilities.embedded || capabilities.inTransaction;
}

/** The result of `work`, or `fallback` if it takes too long. The work then goes on unobserved. */
export function onSecondConnection<Result>(work: Promise<Result>, fallback: Result): Promise<Result> {
  return new Promise((resolve, reject) => {
    const cancel = after(SECOND_CONNECTION_MS, () => resolve(fallback));
    work.then(resolve, reject).finally(cancel);
  });
}

/** `tx` is the caller's transaction. It is used only if there is no other way, since it would prolong the DDL's locks. */
export async function upgradeTopic(context: Context, topic: ResolvedTopic, tx?: TransactionLike): Promise<void> {
  const scope = topicScope(context, topic);
  const onItsOwn = async (): Promise<{ cause: unknown } | undefined> =>
    (await migrateScopes(context, [scope], LOCK_WAIT_MS))[0];
  const failure = !tx
    ? await onItsOwn()
    : hasOneConnection(context)
    ? await applyMissingSteps(context, tx, scope)
    : await onSecondConnection(onItsOwn(), { cause: new Error("it is still waiting for a connection or a lock") });
  if (failure) throw topicNotMigrated(context, topic, failure.cause);
}

export function topicNotMigrated(context: Context, topic: ResolvedTopic, cause: unknown): PgTopicError {
  return new PgTopicError(
    "NOT_MIGRATED",
    `Topic ${quote(topic.name)} has not been migrated for pgtopic ${context.release.version}: ${describeError(cause)}`,
    { hint: "Call client.migrate() as the role that owns the schema, and try again.", retryable: true, cause },
  );
}
