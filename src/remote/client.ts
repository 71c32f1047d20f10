/** Wires the library's producer and consumer to the store on HTTP. */
import * as v from "valibot";
import type { FullDefinition, TopicDefinition } from "../app/definition.ts";
import type { TypedProducer } from "../app/producer.ts";
import { type Consumer, createConsumer, type MessageOf } from "../consume/consumer.ts";
import { checkConsumerWith, type ConsumerOptions } from "../consume/options.ts";
import { check, keyText } from "../model/check.ts";
import type { MessageOptions, ProduceResult } from "../model/entry.ts";
import { invalidArgument } from "../model/errors.ts";
import type { ErrorListener } from "../model/handler-errors.ts";
import { Lifetime } from "../model/lifetime.ts";
import { createLog, type Logger } from "../model/logger.ts";
import type { StoredMessage } from "../model/message.ts";
import { type AnyMessageType, checkMessageType, type MessageType, typeId } from "../model/message-type.ts";
import type { GroupCancelTarget, Outcome, WaitOptions } from "../model/outcome.ts";
import { REMOTE_PROTOCOL } from "../model/remote-protocol.ts";
import { decodeHead, type Kv } from "../produce/kv.ts";
import { type BatchMessage, createProducer, type ProducerDefaults } from "../produce/producer.ts";
import type { EraseOptions, EraseTarget } from "../topics/erase.ts";
import type { ReadOptions } from "../topics/read.ts";
import type { TailOptions } from "../topics/tail.ts";
import { anyText, callback, duration, options, type Schema } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import { erase, read, tail } from "./log.ts";
import { remoteTopic } from "./store.ts";
import { type Fetch, pathOf, query, request, type Transport } from "./transport.ts";
import { waitFor } from "./wait-for.ts";

export interface RemoteOptions {
  /** Where the router is mounted. In a browser it may be relative. */
  url: string | URL;
  /** Sent as a bearer token. */
  token?: string | undefined;
  /** Sent with every request. */
  headers?: RequestInit["headers"];
  /** Default: the global one. */
  fetch?: Fetch | undefined;
  /** Default: warnings and errors on the console. */
  logger?: Logger;
  /** The `onError` of each consumer that has none of its own. */
  onError?: ErrorListener;
  /** How long a call keeps trying when the router or its database cannot be reached. Default 5 seconds. */
  retryFor?: Duration;
  /** How long one request waits for its reply. Default 30 seconds. */
  queryTimeout?: Duration;
}

/** A `Producer` without `tx`. */
export interface RemoteProducer<Payload = unknown> {
  /** Resolves after the commit. Concurrent calls share a request, and get ids in call order. */
  produce(payload: Payload, options?: MessageOptions): Promise<ProduceResult>;
  /** On a compacted topic, `null` is a tombstone: it deletes the key. */
  produce(payload: Payload | null, options: MessageOptions & { key: string }): Promise<ProduceResult>;
  /** Stores all the messages, in order, or none. */
  produceBatch(messages: readonly BatchMessage<Payload>[]): Promise<ProduceResult[]>;
}

export interface RemoteClient {
  /** Stops consumers and tails gracefully, and flushes producers. */
  close(): Promise<void>;
  readonly topics: {
    read(name: string, options?: ReadOptions): Promise<StoredMessage[]>;
    /** Resolves once `from` is fixed. After a lost connection it resumes, and misses nothing. */
    tail(name: string, options?: TailOptions): Promise<AsyncIterableIterator<StoredMessage>>;
    /** It is not sent again after a lost reply, because the second count would be wrong. */
    erase(name: string, target: EraseTarget, options?: Pick<EraseOptions, "dryRun">): Promise<number>;
  };
  readonly groups: {
    waitFor(topic: string, group: string, id: number, options?: WaitOptions): Promise<Outcome>;
    /** Needs the scope `admin`. It is not sent again after a lost reply, because the count would be wrong. */
    cancel(topic: string, group: string, target: GroupCancelTarget): Promise<number>;
  };
  /** It has no groups. To consume, give `consumer` the definition's `name` and `types`. */
  topic<Type extends MessageType, Compacted extends boolean>(
    definition: TopicDefinition<Type, Compacted>,
  ): TypedProducer<Type, Compacted, { tx?: never }>;
  producer<Input>(
    topic: string,
    type: MessageType<number, Input, unknown>,
    defaults?: ProducerDefaults,
  ): RemoteProducer<Input>;
  /** It runs no upkeep. */
  consumer<
    const Types extends AnyMessageType | MessageType | readonly MessageType[],
    Tombstones extends boolean = false,
  >(
    topic: string,
    types: Types,
    options: ConsumerOptions & { transactional?: false; tombstones?: Tombstones },
  ): Consumer<MessageOf<Types, true extends Tombstones ? null : never>>;
  kv<Input, Output>(topic: string, type: MessageType<number, Input, Output>): Pick<Kv<Input, Output>, "get">;
}

/** Does no I/O and starts no timer. */
export function createRemoteClient(given: RemoteOptions): RemoteClient {
  const unchecked = v.unknown() as Schema<unknown, never>;
  const any = v.optional(unchecked);
  const checked = check(
    options({
      url: any,
      token: v.optional(anyText()),
      headers: any,
      fetch: v.optional(callback<Fetch>()),
      logger: any,
      onError: v.optional(callback<ErrorListener>()),
      retryFor: v.optional(duration(), "5s"),
      queryTimeout: v.optional(duration(1), "30s"),
    }),
    given,
    "remote options",
  );
  const transport: Transport = { ...checked, ...endpoint(given), fetch: checked.fetch ?? fetch };
  const lifetime = new Lifetime();
  const log = createLog(given.logger);
  // The router has the limits on a message, and sends long numbers as text.
  const host = { lifetime, json: JSON };

  const groupPath = (topic: string, group: string): string => pathOf("topic", topic) + pathOf("group", group);

  function consumer(topic: string, types: unknown, options: unknown): Consumer {
    const forRouter = {
      bindings: unchecked,
      start: unchecked,
      limits: unchecked,
      ordering: unchecked,
      onDead: unchecked,
    };
    const settings = checkConsumerWith(forRouter, types, options);
    settings.onError ??= checked.onError;
    const group = remoteTopic(transport, topic).group(settings);
    const store = { embedded: false, isClosed: () => false };
    return createConsumer({ store, group, topic, settings, log }, lifetime, (work) => work());
  }

  return {
    close: () => lifetime.close(),
    topics: {
      read: (name, options) => read(transport, name, options),
      tail: (name, options) => tail(transport, lifetime, name, options),
      erase: (name, target, options) => erase(transport, name, target, options),
    },
    groups: {
      waitFor: async (topic, group, id, options) =>
        await waitFor(transport, lifetime, groupPath(topic, group), id, options),
      cancel: async (topic, group, target) =>
        await request(transport, `${groupPath(topic, group)}/cancel`, JSON.stringify({ ...target }), 0),
    },
    topic: (definition) =>
      (definition as TopicDefinition as FullDefinition).producer(
        host,
        remoteTopic(transport, definition.name),
      ) as never,
    producer: (topic, type, defaults) => createProducer(host, remoteTopic(transport, topic), type, defaults),
    consumer: consumer as RemoteClient["consumer"],
    kv(name, type) {
      const [path, id] = [pathOf("topic", name), typeId(checkMessageType(type))];
      return {
        async get(key) {
          // The query can hold any key, and the path cannot.
          const url = `${path}/keys/-${query({ ...id, key: check(keyText(), key, "key") })}`;
          return await request(transport, url).then(
            (payload) => decodeHead(type, { key, payload }),
            (error) => error.code === "KEY_NOT_FOUND" ? undefined : Promise.reject(error),
          ) as never;
        },
      };
    },
  };
}

/** `Request` resolves a relative URL where there is a page, and checks the headers. Its errors would quote secrets. */
function endpoint({ url: givenUrl, token, headers: givenHeaders }: RemoteOptions): Pick<Transport, "url" | "headers"> {
  try {
    const { url, headers } = new Request(givenUrl, { headers: givenHeaders });
    if (token !== undefined) headers.set("Authorization", `Bearer ${token}`);
    headers.set("Content-Type", "application/json");
    headers.set("Accept", `*/*;numbers=text;remote=${REMOTE_PROTOCOL}`);
    if (givenUrl && /^https?:\/\/[^@/]+\/[^?#]*$/.test(url)) return { url: url.replace(/\/$/, ""), headers };
  } catch {
    // Reported below.
  }
  throw invalidArgument(
    "Invalid remote options: url, token or headers",
    "Give the router's http(s) URL, with no query or password, and valid headers.",
  );
}
