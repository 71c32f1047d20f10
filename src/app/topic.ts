import type { Consumer } from "../consume/consumer.ts";
import type { HandlerContext, TransactionalContext } from "../consume/handler.ts";
import type { Member } from "../consume/member.ts";
import type { ConsumerOptions } from "../consume/options.ts";
import { checkName } from "../model/check.ts";
import type { ProduceResult } from "../model/entry.ts";
import { invalidArgument } from "../model/errors.ts";
import type { Log } from "../model/logger.ts";
import { checkMessageType, describeType, type MessageType, typeKey } from "../model/message-type.ts";
import type { TopicStore } from "../model/store.ts";
import type { Topic, TopicSettings } from "../postgres/topic-settings.ts";
import { toEntry } from "../produce/entry.ts";
import {
  type BatchMessage,
  type BatchOptions,
  type ProduceOptions,
  type ProducerHost,
  producerOf,
} from "../produce/producer.ts";
import type { RegisterOptions } from "../topics/register.ts";
import { kindOf } from "../util/kinds.ts";
import { quote } from "../util/text.ts";
import { checkDefinition, type TopicDefinition } from "./definition.ts";
import type { RunnableGroup, TypedGroup } from "./group.ts";
import { type Handlers, type ReceivedBy, routeHandlers } from "./handlers.ts";
import type { PayloadOf, TypedMessage } from "./payload.ts";

export type GroupOptions = Omit<ConsumerOptions, "group">;

/** Reuse it: it resolves its name once, and only its own calls share statements. */
export interface TypedTopic<
  Type extends MessageType = MessageType,
  Compacted extends boolean = false,
  Native = unknown,
> {
  readonly name: string;
  /** Creates the topic, or gives it the definition's settings. A worker does this for its groups' topics. */
  register(options?: RegisterOptions): Promise<Topic>;
  /**
   * Resolves after the commit. Concurrent calls, of any types, share a statement and get ids in call order. On a
   * compacted topic, `null` is a tombstone: it deletes the key.
   */
  produce<Chosen extends Type>(
    type: Chosen,
    payload: NoInfer<PayloadOf<Chosen> | (true extends Compacted ? null : never)>,
    options?: ProduceOptions,
  ): Promise<ProduceResult>;
  /** Stores all the messages, in order, or none. */
  produceBatch(messages: readonly TypedMessage<Type, Compacted>[], options?: BatchOptions): Promise<ProduceResult[]>;
  /** Does no I/O: a worker runs the group. */
  group<Transactional extends boolean = false, Tombstones extends boolean = false>(
    name: string,
    options: GroupOptions & { transactional?: Transactional; tombstones?: Tombstones },
    handlers: Handlers<
      ReceivedBy<Type, NoInfer<Tombstones>>,
      [Transactional] extends [true] ? TransactionalContext<Native> : HandlerContext
    >,
  ): TypedGroup<ReceivedBy<Type, Tombstones>>;
}

/** What typed topics and workers need of their client. */
export interface AppHost extends ProducerHost {
  readonly log: Log;
  /** The groups of each worker that runs. */
  readonly running: Set<readonly TypedGroup[]>;
  topic(name: string): TopicStore;
  register(name: string, settings?: TopicSettings, options?: RegisterOptions): Promise<Topic>;
  join(topic: string, types: readonly MessageType[], options: unknown): { member: Member; consumer: Consumer };
}

/** The producer's payload, so that one queue serves all the types. */
interface Tagged {
  type: unknown;
  payload: unknown;
}

export function createTopic(host: AppHost, given: TopicDefinition): TypedTopic {
  const definition = checkDefinition(given);
  const { name, types, settings } = definition;
  const byKey = new Map(types.map((type) => [typeKey(type), type]));

  /** The definition's own schema decides, also for another object with the same name and version. */
  function listed(type: unknown): MessageType {
    if (types.includes(type as MessageType)) return type as MessageType;
    const other = checkMessageType(type);
    const own = byKey.get(typeKey(other));
    if (own) return own;
    throw invalidArgument(
      `Topic ${quote(name)} does not list ${describeType(other)}`,
      `Add it to the types in defineTopic, or produce one of these: ${types.map(describeType).join(", ")}.`,
    );
  }

  const producer = producerOf(host, host.topic(name), (tagged, options) => {
    const { type, payload } = tagged as Tagged;
    return toEntry(listed(type), payload, options, host);
  });

  return {
    name,
    register: (options) => host.register(name, settings, options),
    produce: (type, payload, options) => producer.produce({ type, payload }, options),
    produceBatch: (messages, options) =>
      producer.produceBatch(Array.isArray(messages) ? messages.map(tag) : messages, options),
    group(group, options, handlers): RunnableGroup {
      checkName(group, "group");
      if (kindOf(options) !== "Object" || "group" in options || handlers === undefined) {
        throw invalidArgument(
          `Invalid arguments for group ${quote(group)}`,
          "Write group(name, options, handlers). The options are a consumer's, without group, and may be {}.",
        );
      }
      const { types, handler } = routeHandlers(definition, handlers);
      const { member, consumer } = host.join(name, types, { ...options, group });
      return { topic: name, name: group, consumer, handler, origin: () => ({ definition, member, host }) };
    },
  } as TypedTopic;
}

/** What is no message passes through unchanged, for the producer to refuse. */
function tag(message: Tagged): BatchMessage<unknown> {
  if (typeof message !== "object" || message === null) return message;
  const { type, payload, ...options } = message;
  return { ...options, payload: { type, payload } };
}
