import * as v from "valibot";
import { check } from "../model/check.ts";
import type { TransactionLike } from "../model/database.ts";
import { atIndex, type CheckedOptions, type Entry, type MessageOptions, type ProduceResult } from "../model/entry.ts";
import { invalidArgument, noTransactions } from "../model/errors.ts";
import type { Lifetime } from "../model/lifetime.ts";
import { CLIENT_LIMITS as LIMITS } from "../model/limits.ts";
import { checkMessageType, type MessageType } from "../model/message-type.ts";
import type { TopicStore } from "../model/store.ts";
import { lazily, options } from "../util/checks.ts";
import { perRequest } from "../util/per-request.ts";
import { type AppendTarget, Coalescer } from "./coalescer.ts";
import { optionSchemas, type PayloadHost, toEntry, withDefaults } from "./entry.ts";

export interface BatchOptions {
  /** Produce inside this transaction, so that the message commits with your own writes or not at all. */
  tx?: TransactionLike | undefined;
}

export interface ProduceOptions extends MessageOptions, BatchOptions {}

export type ProducerDefaults = Omit<MessageOptions, "idempotencyKey">;

/** On a compacted topic, a `null` payload is a tombstone: it deletes the key. */
export type BatchMessage<Payload> = MessageOptions & ({ payload: Payload } | { payload: null; key: string });

/** Reuse a producer: it resolves its topic once, and only its own calls share statements. */
export interface Producer<Payload = unknown> {
  /** Resolves after the commit. Concurrent calls share a statement, and get ids in call order. */
  produce(payload: Payload, options?: ProduceOptions): Promise<ProduceResult>;
  /** On a compacted topic, `null` is a tombstone: it deletes the key. */
  produce(payload: Payload | null, options: ProduceOptions & { key: string }): Promise<ProduceResult>;
  /** Stores all the messages, in order, or none. */
  produceBatch(messages: readonly BatchMessage<Payload>[], options?: BatchOptions): Promise<ProduceResult[]>;
}

const schemas = lazily(() => {
  const { idempotencyKey: _idempotencyKey, ...defaults } = optionSchemas();
  const tx = v.optional(v.unknown());
  return {
    defaults: v.optional(options(defaults)),
    produce: options({ ...optionSchemas(), tx }),
    message: options({ ...optionSchemas(), payload: v.optional(v.unknown()) }),
    batch: options({ tx }),
  };
});

const NO_OPTIONS: CheckedOptions = {};

/** Most calls and messages have no option to check. */
function hasOnly<Name extends string>(given: unknown, only: Name): given is Record<Name, unknown> {
  if ((given as object | undefined)?.constructor !== Object) return false;
  for (const name in given as object) if (name !== only) return false;
  return true;
}

/** What the producers of one client share. */
export interface ProducerHost extends PayloadHost {
  readonly lifetime: Lifetime;
}

/** Takes a call's checked messages in place of the producer's own queue. */
export type Append = (entries: Entry[]) => Promise<ProduceResult[]>;

export function createProducer(
  host: ProducerHost,
  topic: AppendTarget & Pick<TopicStore, "transactions">,
  messageType: MessageType,
  givenDefaults?: ProducerDefaults,
  ownAppend?: Append,
): Producer {
  const type = checkMessageType(messageType);
  const defaults = check(schemas().defaults, givenDefaults, "producer defaults");
  return producerOf(
    host,
    topic,
    (payload, own) => toEntry(type, payload, withDefaults(defaults, own), host),
    ownAppend,
  );
}

export function checkTx({ transactions }: Pick<TopicStore, "transactions">, tx: unknown): TransactionLike | undefined {
  if (tx === undefined) return undefined;
  if (!transactions) throw noTransactions("The tx option", "Leave it out, and give an idempotencyKey.");
  return transactions.check(tx);
}

/** One queue, for the entries that `prepare` makes. */
export function producerOf(
  host: ProducerHost,
  topic: AppendTarget & Pick<TopicStore, "transactions">,
  prepare: (payload: unknown, own: CheckedOptions) => Entry | Promise<Entry>,
  ownAppend?: Append,
): Producer {
  const { lifetime } = host;
  const coalescer = perRequest(() => new Coalescer(lifetime, topic), (each) => each.isBusy);

  function append(tx: TransactionLike | undefined, entries: Entry[] | Promise<Entry[]>): Promise<ProduceResult[]> {
    if (!tx && !ownAppend) return coalescer().add(entries);
    return lifetime.track(
      Promise.resolve(entries).then((checked) => tx ? topic.transactions!.append(tx, checked) : ownAppend!(checked)),
    );
  }

  return {
    async produce(payload: unknown, given?: ProduceOptions): Promise<ProduceResult> {
      lifetime.assertOpen();
      const own = given === undefined || hasOnly(given, "tx")
        ? NO_OPTIONS
        : check(schemas().produce, given, "produce options");
      const tx = checkTx(topic, given?.tx);
      const entry = prepare(payload, own);
      return (await append(tx, entry instanceof Promise ? Promise.all([entry]) : [entry]))[0]!;
    },

    async produceBatch(messages, given = {}): Promise<ProduceResult[]> {
      lifetime.assertOpen();
      const tx = checkTx(topic, check(schemas().batch, given, "produceBatch options").tx);
      const entries = prepareBatch(host, messages, (message) => {
        if (hasOnly(message, "payload")) return prepare(message.payload, NO_OPTIONS);
        const own = check(schemas().message, message, "message");
        return prepare(own.payload, own);
      });
      return messages.length === 0 ? [] : await append(tx, entries);
    },
  };
}

/** An error gives the index of the message that caused it. */
function prepareBatch(
  { checkBatch }: PayloadHost,
  messages: readonly unknown[],
  prepare: (message: unknown) => Entry | Promise<Entry>,
): Entry[] | Promise<Entry[]> {
  if (!Array.isArray(messages) || messages.length > LIMITS.batchMessages) {
    throw invalidArgument(
      `Invalid batch: it must be an array of at most ${LIMITS.batchMessages} messages`,
      "Split the batch. To keep it all or nothing, send its parts in one transaction.",
    );
  }
  let size = 0;
  let pending = false;
  const count = (entry: Entry): Entry => (checkBatch?.(size += entry.size), entry);
  // Unlike `map` alone, the copy visits the holes of a sparse array.
  const entries = [...messages].map((message, index) => {
    try {
      const entry = prepare(message);
      if (!(entry instanceof Promise)) return count(entry);
      pending = true;
      const checked = entry.then(count).catch((error: unknown) => Promise.reject(atIndex(error, index)));
      // If a later message throws synchronously, this would be an unhandled rejection.
      checked.catch(() => {});
      return checked;
    } catch (error) {
      throw atIndex(error, index);
    }
  });
  return pending ? Promise.all(entries) : entries as Entry[];
}
