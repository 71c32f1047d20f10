/** A message on its way into a store, and the checks on it that depend on the topic. */
import type { Duration } from "../util/duration.ts";
import { exceedsBytes, quote } from "../util/text.ts";
import { invalidArgument, PgTopicError } from "./errors.ts";
import { LIMITS } from "./limits.ts";
import type { Priority } from "./message.ts";
import type { TypeId } from "./message-type.ts";

/** `null` is the same as leaving an option out, so that a message's own `key`, `routingKey` and `tenant` fit. */
export interface MessageOptions {
  /** Messages with one key are handled one at a time, in order. On a compacted topic it names the value. */
  key?: string | null | undefined;
  /** Dot-separated words, which groups choose from with bindings. */
  routingKey?: string | null | undefined;
  /** Whose message it is. A group can limit each tenant, and then takes them in turn. */
  tenant?: string | null | undefined;
  headers?: Record<string, string> | undefined;
  /** A second message with the same idempotency key is not stored, for as long as the topic keeps the key. */
  idempotencyKey?: string | undefined;
  /** On a compacted topic, a higher rank wins among values of one version. It changes no order: `priority` does. */
  rank?: number | undefined;
  /** How long after it is stored the message falls due, by the database's clock. */
  delay?: Duration | undefined;
  deliverAt?: Date | undefined;
  /** Cancels the messages of this key and name that are not due yet, in the same commit. It needs a key and a delay. */
  replace?: boolean | undefined;
  /** With `replace`, the message is due at most this long after the first in its run of replacements was stored. */
  maxDelay?: Duration | undefined;
  /** A group takes higher priorities first. A message with a key keeps its key's order, and must be `"normal"`. */
  priority?: Priority | undefined;
  /** No group starts or retries the message once it has been due for this long. */
  expiresIn?: Duration | undefined;
  expiresAt?: Date | undefined;
}

export type CheckedOptions = {
  [Name in keyof MessageOptions]: Name extends "delay" | "maxDelay" | "expiresIn" ? number | undefined
    : Exclude<MessageOptions[Name], null>;
};

export interface Entry {
  type: TypeId;
  /** JSON text, which never holds a line break. */
  payload: string;
  headers: string | undefined;
  options: CheckedOptions;
  /** Roughly the bytes that it adds to a statement. */
  size: number;
  /** Why the schema rejects this `null`, which is then valid only as a tombstone. */
  refusedNull: PgTopicError | undefined;
  /** Its idempotency key matches only those with the same scope. */
  keyScope?: readonly (string | null)[] | undefined;
  /** Hex digits for the request that it came in. Its idempotency key is then refused with any others. */
  fingerprint?: string;
  /** The entries of one `append` share this object. */
  condition?: Condition;
}

export interface Condition {
  /** Tells one producer's appends apart in a request to the router. */
  number: number;
  /** The id of the key's newest message, or `null` for none. Any will do if it is left out. */
  expect?: number | null | undefined;
  /** A statement leaves out its notification if this is false for all its entries. */
  notify?: boolean | undefined;
}

/** What a store gives for each entry whose condition failed. Its `id` is the key's newest, or 0. */
export interface Conflict extends ProduceResult {
  conflict: true;
}

export interface ProduceResult {
  /** For a duplicate, the id of the message that was stored first. */
  id: number;
  duplicate: boolean;
}

/** The settings of a topic that decide what it accepts. */
export interface TopicInfo {
  readonly name: string;
  readonly partitionSize: number;
  readonly compacted: boolean;
  readonly indexKeys: boolean;
}

/** What no single option's schema can check. A remote client leaves it to the router, and so stays small. */
export function assertCoherent(options: CheckedOptions, headers: string | undefined): void {
  if (options.delay !== undefined && options.deliverAt !== undefined) {
    throw invalidArgument("Invalid message options: both delay and deliverAt are given", "Give only one of them.");
  }
  if (options.replace && (options.key === undefined || !(options.delay || options.deliverAt))) {
    throw invalidArgument(
      `Invalid message options: replace needs a ${options.key === undefined ? "key" : "delay or deliverAt"}`,
      "It cancels the messages of its key that are not due yet, and takes their place.",
    );
  }
  if (options.maxDelay !== undefined && !options.replace) {
    throw invalidArgument(
      "Invalid message options: maxDelay needs replace",
      "It limits how long replacements can put a message off. Add replace: true, or leave it out.",
    );
  }
  if (options.key !== undefined && (options.priority ?? "normal") !== "normal") {
    throw invalidArgument(
      "Invalid message options: a message with a key keeps its place in that key's order, so it takes no priority",
      "Leave out the key or the priority. Urgent messages that need an order can have a topic of their own.",
    );
  }
  if (options.expiresIn !== undefined && options.expiresAt !== undefined) {
    throw invalidArgument("Invalid message options: both expiresIn and expiresAt are given", "Give only one of them.");
  }
  if (options.expiresAt && options.deliverAt && options.expiresAt <= options.deliverAt) {
    throw invalidArgument(
      "Invalid message options: expiresAt is not later than deliverAt",
      "No group would receive the message. expiresIn counts from when it falls due.",
    );
  }
  if (headers && exceedsBytes(headers, LIMITS.headerBytes)) {
    throw invalidArgument(
      `Invalid message options: headers take more than ${LIMITS.headerBytes} bytes as JSON`,
      "Move large values into the payload.",
    );
  }
}

/** The most messages that one statement may add to the topic. */
export function maxBatch(topic: TopicInfo): number {
  return topic.partitionSize * LIMITS.batchPartitions;
}

export function assertFits(topic: TopicInfo, entries: readonly Entry[]): void {
  if (entries.length > maxBatch(topic)) {
    throw new PgTopicError(
      "INVALID_ARGUMENT",
      `A batch of ${entries.length} messages would fill more than ${LIMITS.batchPartitions} partitions`,
      {
        hint: `Send topic ${quote(topic.name)} at most ${maxBatch(topic)} at a time, or use a larger partitionSize.`,
        details: { index: maxBatch(topic) },
      },
    );
  }
  for (let index = 0; index < entries.length; index++) {
    const error = refusal(topic, entries[index]!) ?? otherName(topic, entries[0]!, entries[index]!);
    if (error) throw entries.length > 1 ? atIndex(error, index) : error;
  }
}

function refusal(topic: TopicInfo, { options, refusedNull, condition }: Entry): PgTopicError | undefined {
  if (condition && !topic.indexKeys) return notIndexed(topic);
  if (!topic.compacted) return refusedNull;
  if (options.replace) return cannotCancel(topic);
  if (options.delay || options.deliverAt) {
    return invalidArgument(
      `Topic ${quote(topic.name)} is compacted, so it takes no ${options.delay ? "delay" : "deliverAt"}`,
      "A key's value is current once it is stored. Delay a message on an ordinary topic, and set the value in its handler.",
    );
  }
  if (options.expiresIn || options.expiresAt) {
    return invalidArgument(
      `Topic ${quote(topic.name)} is compacted, so it takes no ${options.expiresIn ? "expiresIn" : "expiresAt"}`,
      "Every group receives each key's current value. To withdraw one, produce a tombstone.",
    );
  }
  if (options.key !== undefined) return undefined;
  return invalidArgument(
    `Topic ${quote(topic.name)} is compacted, and a message has no key`,
    "Give every message a key.",
  );
}

function otherName(topic: TopicInfo, first: Entry, entry: Entry): PgTopicError | undefined {
  if (!topic.compacted || entry.type.name === first.type.name) return undefined;
  return invalidArgument("A compacted topic holds one name, and this batch has several", "Use a topic for each name.");
}

export function notIndexed({ name }: TopicInfo): PgTopicError {
  return invalidArgument(
    `Topic ${quote(name)} does not index its keys, so it has no load or append`,
    "Use a topic that was created with { indexKeys: true }.",
  );
}

/** A message of an append to that key. */
export function withKey<Message extends MessageOptions>(message: Message, key: string): Message {
  if ((message?.key ?? key) === key) return { ...message, key };
  throw invalidArgument("A message has another key than its append", "Leave the messages' keys out.");
}

export function cannotCancel(topic: TopicInfo): PgTopicError {
  return invalidArgument(
    `Topic ${quote(topic.name)} is compacted, so its messages cannot be cancelled or replaced`,
    "A key's next value supersedes the last. To withdraw it, produce a tombstone.",
  );
}

/** Adds to an error the index, in its batch, of the message that caused it. */
export function atIndex(error: unknown, index: number): unknown {
  if (!(error instanceof PgTopicError)) return error;
  const { code, message, hint } = error;
  return new PgTopicError(code, `messages[${index}]: ${message}`, { hint, cause: error, details: { index } });
}
