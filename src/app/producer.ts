/** The producing half of a typed topic, which the remote client has too. */
import type { MessageOptions, ProduceResult } from "../model/entry.ts";
import { invalidArgument } from "../model/errors.ts";
import { checkMessageType, describeType, type MessageType, typeKey } from "../model/message-type.ts";
import { toEntry } from "../produce/entry.ts";
import { type BatchOptions, type ProducerHost, producerOf } from "../produce/producer.ts";
import { quote } from "../util/text.ts";
import type { PayloadOf, TypedMessage } from "./payload.ts";

/** Reuse it: it resolves its name once, and only its own calls share statements. */
export interface TypedProducer<
  Type extends MessageType = MessageType,
  Compacted extends boolean = false,
  Options = BatchOptions,
> {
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
}

export type ProducerTarget = Parameters<typeof producerOf>[1];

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

  const producer = producerOf(
    host,
    topic,
    (tagged, options) => toEntry(listed((tagged as Tagged).type), (tagged as Tagged).payload, options, host),
  );
  return {
    name,
    produce: (type, payload, options) => producer.produce({ type, payload }, options),
    produceBatch: (messages, options) =>
      producer.produceBatch(Array.isArray(messages) ? messages.map(tag) : messages, options),
  };
}

function tag(message: Tagged): { payload: Tagged } {
  const { type, payload, ...options } = { ...message };
  return { ...options, payload: { type, payload } };
}
