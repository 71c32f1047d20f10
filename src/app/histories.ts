/** A typed topic's `load` and `append`: a key's messages as the history of one entity. */
import * as v from "valibot";
import type { MessageOf } from "../consume/consumer.ts";
import { check, keyText } from "../model/check.ts";
import { type Condition, type ProduceResult, withKey } from "../model/entry.ts";
import { keyConflict, lastIdAfter } from "../model/key-conflict.ts";
import { invalidArgument, PgTopicError } from "../model/errors.ts";
import type { StoredMessage } from "../model/message.ts";
import { describeType, type MessageType, validate, type Validated } from "../model/message-type.ts";
import type { History, TopicStore } from "../model/store.ts";
import { type BatchOptions, checkTx, type ProducerHost } from "../produce/producer.ts";
import { flag, integer, lazily, options } from "../util/checks.ts";
import { isThenable } from "../util/kinds.ts";
import { quote } from "../util/text.ts";
import type { TypedMessage } from "./payload.ts";

type Without<Union, Field extends string> = Union extends unknown ? Omit<Union, Field> : never;

/** A union on `name` and `version`. A delayed message has its `deliverAt`, also once that has passed. */
export type LoadedMessage<Type> = Without<MessageOf<Type>, "attempt">;

export type AppendedMessage<Type> = Without<TypedMessage<Type>, "key">;

export interface LoadOptions {
  /** Only the messages after this id, such as the `lastId` of an earlier load. */
  after?: number | null | undefined;
}

export interface AppendOptions {
  /** The `lastId` that the key must have: `null` if it must have no message. Left out, the append has no condition. */
  expect?: number | null;
  /** With false, it wakes no consumer or follower, and they find the messages when they next look. */
  notify?: boolean;
}

/** These need a topic with `indexKeys`. */
export interface Histories<Type extends MessageType = MessageType, Options = BatchOptions> {
  /** Every message of the key, delayed and cancelled ones too, or an error. Concurrent calls share a statement. */
  load(key: string, options?: LoadOptions & Options): Promise<History<LoadedMessage<Type>>>;
  /** Stores all the messages under the key. If it has another `lastId` than `expect`, stores none: `KEY_CONFLICT`. */
  append(
    key: string,
    messages: readonly AppendedMessage<Type>[],
    options?: AppendOptions & Options,
  ): Promise<{ lastId: number | null }>;
}

interface Parts {
  host: ProducerHost;
  topic: Pick<TopicStore, "load" | "transactions">;
  name: string;
  types: readonly MessageType[];
  produceBatch(
    messages: readonly TypedMessage<MessageType>[],
    options: BatchOptions,
    condition: Condition,
  ): Promise<ProduceResult[]>;
}

const schemas = lazily(() => {
  const id = v.optional(v.nullable(integer(1)));
  const tx = v.optional(v.unknown());
  return {
    key: keyText(),
    load: options({ after: id, tx }),
    append: options({ expect: id, notify: v.optional(flag()), tx }),
  };
});

export function histories({ host: { lifetime }, topic, name, types, produceBatch }: Parts): Histories {
  const describe = (key: string | null): string => `key ${quote(key!)} in topic ${quote(name)}`;
  let appends = 0;

  function typeOf(message: StoredMessage): MessageType {
    const type = types.find((each) => each.version === message.version && (each.name ?? null) === message.name);
    if (type) return type;
    throw new PgTopicError(
      "VERSION_MISMATCH",
      `Message ${message.id} of ${describe(message.key)} is of ${describeType(message)}, which the topic does not list`,
      {
        hint: "Add that type to defineTopic. A history needs every version that is still stored.",
        details: { version: message.version, ...message.name !== null && { name: message.name } },
      },
    );
  }

  async function decode(messages: StoredMessage[]): Promise<void> {
    const started = messages.map((message) => validate(typeOf(message), message.payload));
    const results = started.some(isThenable) ? await Promise.all(started) : started as Validated[];
    results.forEach((result, index) => {
      const message: StoredMessage<unknown> = messages[index]!;
      if (result.problem === undefined) return void (message.payload = result.value);
      throw new PgTopicError(
        "INVALID_PAYLOAD",
        `Message ${message.id} of ${describe(message.key)} does not fit ${describeType(message)}: ${result.problem}`,
        {
          hint: "Make the schema take what is stored, and give a changed shape a new version.",
          ...result.thrown && { cause: result.thrown.error },
        },
      );
    });
  }

  return {
    async load(key, given = {}): Promise<History<LoadedMessage<MessageType>>> {
      lifetime.assertOpen();
      check(schemas().key, key, "key");
      const { after, tx } = check(schemas().load, given, "load options");
      const history = await lifetime.track(topic.load(key, after ?? 0, checkTx(topic, tx)));
      await decode(history.messages);
      return history;
    },

    async append(key, messages, given = {}): Promise<{ lastId: number | null }> {
      lifetime.assertOpen();
      check(schemas().key, key, "key");
      const { expect, notify, tx } = check(schemas().append, given, "append options");
      // A lastId that went missing on its way here must not turn the check off.
      if (expect === undefined && "expect" in given) {
        throw invalidArgument(
          "Invalid append options: expect is undefined",
          "Give the lastId of a load, or null for a new key. To append with no condition, leave it out.",
        );
      }
      if (Array.isArray(messages) && messages.length === 0) {
        const { lastId } = await lifetime.track(topic.load(key, Number.MAX_SAFE_INTEGER, checkTx(topic, tx)));
        if (expect !== undefined && expect !== lastId) throw keyConflict(name, key, expect, lastId);
        return { lastId };
      }
      const keyed = Array.isArray(messages) ? messages.map((message) => withKey(message, key)) : messages;
      const results = await produceBatch(keyed, { tx: given.tx }, { number: appends++, expect, notify });
      return { lastId: lastIdAfter(name, key, expect, results) };
    },
  };
}
