import { checkName } from "../model/check.ts";
import type { TransactionLike } from "../model/database.ts";
import { PgTopicError } from "../model/errors.ts";
import { quote } from "../util/text.ts";
import { within } from "../util/timers.ts";
import type { Context } from "./context.ts";
import { isMissingObject } from "./database-errors.ts";
import { topicNotMigrated } from "./install/gate.ts";
import { lookUp, resolved, stateOf, topicNotFound } from "./lookup.ts";
import { roundTrip } from "./retry.ts";
import { assertVisible } from "./row-security.ts";
import type { Topic } from "./topic-settings.ts";
import type { ResolvedTopic } from "./topic-shape.ts";

/** How long a call inside a transaction waits for an answer on a second connection, which a full pool may never give. */
const SECOND_CONNECTION_MS = 5000;

/** Resolves a topic's name once, on first use. From then on it follows the id, so a rename does not disturb it. */
export class TopicHandle {
  readonly #context: Context;
  readonly name: string;
  readonly #accept: ((topic: Topic) => void) | undefined;
  #topic: ResolvedTopic | undefined;
  #rowSecurity = false;

  /** `accept` throws if the topic will not do. */
  constructor(context: Context, name: string, accept?: (topic: Topic) => void) {
    this.#accept = accept;
    this.#context = context;
    this.name = checkName(name, "topic");
  }

  /** With `tx`, the look-up runs there: on a single connection, any other way would wait for that transaction. */
  async use<Result>(work: (topic: ResolvedTopic) => Promise<Result>, tx?: TransactionLike): Promise<Result> {
    const topic = this.#topic ?? await this.#resolve(tx);
    try {
      return await work(topic);
    } catch (cause) {
      throw isMissingObject(cause) ? await this.#explainMissing(topic, cause, tx) : cause;
    }
  }

  /** As `use`, for work that queries the topic's tables itself, and so must be able to see their rows. */
  read<Result>(work: (topic: ResolvedTopic) => Promise<Result>, tx?: TransactionLike): Promise<Result> {
    return this.use(async (topic) => {
      if (this.#rowSecurity) {
        await (tx ? assertVisible(tx, topic) : roundTrip(this.#context, (db) => assertVisible(db, topic)));
      }
      return await work(topic);
    }, tx);
  }

  async #resolve(tx: TransactionLike | undefined): Promise<ResolvedTopic> {
    const context = this.#context;
    const found =
      await (tx ? lookUp(context, tx, this.name) : roundTrip(context, (db) => lookUp(context, db, this.name)));
    if (!found.topic) throw topicNotFound(this.name, found.renamedTo);
    this.#accept?.(found.topic);
    this.#rowSecurity = found.rowSecurity === true;
    if (found.behind) throw topicNotMigrated(context, this.name);
    return this.#topic = resolved(context, found.topic);
  }

  /**
   * A table or function is missing when the topic is destroyed, but also when its format is older or newer than this
   * library's. The error has aborted the caller's transaction, so where there is no other connection to ask on, the
   * usual cause is assumed.
   */
  async #explainMissing(topic: ResolvedTopic, cause: unknown, tx: TransactionLike | undefined): Promise<unknown> {
    const context = this.#context;
    const ask = (): ReturnType<typeof stateOf> => roundTrip(context, (db) => stateOf(context, db, topic.id));
    const state = context.capabilities.inTransaction || (tx && context.capabilities.embedded)
      ? "destroyed"
      : await (tx ? within(SECOND_CONNECTION_MS, ask(), () => "destroyed" as const) : ask());
    if (state === "current") return cause;
    this.#topic = undefined;
    if (state === "behind") return topicNotMigrated(context, this.name, cause);
    return topicDestroyed(this.name, cause);
  }
}

export function topicDestroyed(name: string, cause?: unknown): PgTopicError {
  return new PgTopicError("TOPIC_NOT_FOUND", `Topic ${quote(name)} has been destroyed`, {
    hint: "Register it again to go on with an empty topic.",
    cause,
  });
}

/** For a call that uses a topic once. */
export async function withTopic<Result>(
  context: Context,
  name: string,
  work: (topic: ResolvedTopic) => Promise<Result>,
  tx?: TransactionLike,
): Promise<Result> {
  const handle = new TopicHandle(context, name);
  return await (tx ? handle.use(work, tx) : handle.read(work));
}
