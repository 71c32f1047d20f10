/** The producing half of a typed topic, which the remote client has too. */
import type { Condition, Entry, MessageOptions, ProduceResult } from "../model/entry.ts";
import { invalidArgument } from "../model/errors.ts";
import { checkMessageType, describeType, type MessageType, typeKey } from "../model/message-type.ts";
import type { TopicStore } from "../model/store.ts";
import { toEntry } from "../produce/entry.ts";
import { type BatchOptions, type ProducerHost, producerOf } from "../produce/producer.ts";
import { quote } from "../util/text.ts";
import { type Histories, histories } from "./histories.ts";
import type { PayloadOf, TypedMessage } from "./payload.ts";

/** Reuse it: it resolves its name once, and only its own calls share statements. */
export interface TypedProducer<
  Type extends MessageType = MessageType,
  Compacted extends boolean = false,
  Options = BatchOptions,
> extends Histories<Type, Options> {
  readonly name: string;
  /**
   * Resolves after the commit. Concurrent calls, of any types, share a statement and get ids in call order. On a
   * compacted topic, `null` is a tombstone: it deletes the key.
   */
  produce<Chosen extends Type>(
    type: Chosen,
    payload: NoInfer<PayloadOf<Chosen> | (true extends Compacted ? null : never)>,
    options?: MessageOptions & Options,
  ): Promise<ProduceResult>;
  /** Stores all the messages, in order, or none. */
  produceBatch(messages: readonly TypedMessage<Type, Compacted>[], options?: Options): Promise<ProduceResult[]>;
}

/** It stands in for the payload, so that one queue serves all the types. */
interface Tagged {
  type: MessageType;
  payload: unknown;
  condition?: Condition | undefined;
}

export type ProducerTarget = Parameters<typeof producerOf>[1] & Pick<TopicStore, "load">;

export function typedProducer(
  host: ProducerHost,
  topic: ProducerTarget,
  name: string,
  types: readonly MessageType[],
): TypedProducer {
  /** The definition's own schema decides, also for another object with the same name and version. */
  function listed(type: MessageType): MessageType {
    const own = types.includes(type) ? type : types.find((each) => typeKey(each) === typeKey(checkMessageType(type)));
    if (own) return own;
    throw invalidArgument(
      `Topic ${quote(name)} does not list ${describeType(type)}`,
      `Add it to the types in defineTopic, or produce one of these: ${types.map(describeType).join(", ")}.`,
    );
  }

  const producer = producerOf(host, topic, (tagged, options) => {
    const { type, payload, condition } = tagged as Tagged;
    const entry = toEntry(listed(type), payload, options, host);
    if (!condition) return entry;
    const conditional = (checked: Entry): Entry => Object.assign(checked, { condition });
    return entry instanceof Promise ? entry.then(conditional) : conditional(entry);
  });
  const produceBatch = (
    messages: readonly Tagged[],
    options?: BatchOptions,
    condition?: Condition,
  ): Promise<ProduceResult[]> =>
    producer.produceBatch(Array.isArray(messages) ? messages.map((each) => tag(each, condition)) : messages, options);
  return {
    name,
    produce: (type, payload, options) => producer.produce({ type, payload }, options),
    produceBatch: (messages, options) => produceBatch(messages, options),
    ...histories({ host, topic, name, types, produceBatch }),
  };
}

function tag(message: Tagged, condition: Condition | undefined): { payload: Tagged } {
  const { type, payload, ...options } = { ...message };
  return { ...options, payload: { type, payload, condition } };
}
