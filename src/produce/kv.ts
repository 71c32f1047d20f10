/** A compacted topic, seen as a map from each key to its current value. */
import * as v from "valibot";
import { check, keyText } from "../model/check.ts";
import type { ProduceResult } from "../model/entry.ts";
import { invalidArgument, noTransactions, PgTopicError } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import { describeType, type MessageType, typeId, validate } from "../model/message-type.ts";
import type { Head, Store, TopicStore } from "../model/store.ts";
import { callback, integer, options } from "../util/checks.ts";
import { quote } from "../util/text.ts";
import { toEntry } from "./entry.ts";
import { createProducer, type ProduceOptions, type ProducerHost } from "./producer.ts";

export interface KvListOptions {
  prefix?: string;
  /** Start after this key: the last one of the previous page. */
  after?: string;
  /** Default 100. A page of large values may be shorter: only an empty one means the end. */
  limit?: number;
}

export type KvWriteOptions = Omit<ProduceOptions, "key">;

export interface Kv<Input = unknown, Output = unknown> {
  /** `VERSION_MISMATCH` if the value has another version. */
  get(key: string): Promise<Output | undefined>;
  /** In the byte order of the keys. */
  list(options?: KvListOptions): Promise<{ key: string; value: Output }[]>;
  /** Produces the value. Like any message, it loses to a value of a newer version or a higher rank. */
  set(key: string, value: Input, options?: KvWriteOptions): Promise<ProduceResult>;
  delete(key: string, options?: KvWriteOptions): Promise<ProduceResult>;
  /**
   * Replaces the value with what `change` returns, or deletes it for `null`, with no other write in between. The key
   * is locked while `change` runs, and it may run again after a deadlock. Resolves to the new value.
   */
  update(
    key: string,
    change: (current: Output | undefined) => Input | null | Promise<Input | null>,
  ): Promise<Output | undefined>;
}

export function compactedTopic(store: Store, name: string): TopicStore {
  return store.topic(name, ({ compacted }) => {
    if (compacted) return;
    throw invalidArgument(
      `Topic ${quote(name)} is not compacted, so it has no current values`,
      "Use a topic that was registered with { compacted: true }.",
    );
  });
}

export function createKv(host: ProducerHost, store: Store, topicName: string, type: MessageType): Kv {
  const { lifetime } = host;
  const topic = compactedTopic(store, topicName);
  const producer = createProducer(host, topic, type);

  async function write(key: string, value: unknown, given?: KvWriteOptions): Promise<ProduceResult> {
    return await producer.produce(value, { ...given, key: check(keyText(), key, "key") });
  }

  async function update(key: string, change: (current: unknown) => unknown): Promise<unknown> {
    if (!topic.transactions) throw noTransactions("kv.update", "Use get and set, which take no lock.");
    // What `change` throws bypasses the store's error handling, and reaches the caller unchanged.
    let thrown: { error: unknown } | undefined;
    return await topic.transactions.withKeyLock(key, async (head, append) => {
      if (head && head.version > type.version) throw versionMismatch(type, head);
      const next = await Promise.resolve(await valueOf(type, head)).then(change).catch((error: unknown) => {
        thrown = { error };
        throw new Error("The update is rolled back");
      });
      const rank = head?.version === type.version ? Math.max(head.rank, 0) : 0;
      const entry = await toEntry(type, next, { key, rank }, host);
      await append([entry]);
      return await valueOf(type, {
        key,
        ...typeId(type),
        rank,
        payload: host.json.parse(entry.payload) as Head["payload"],
      });
    }).catch((error: unknown) => Promise.reject(thrown ? thrown.error : error));
  }

  return {
    get: async (key) => await valueOf(type, await topic.getHead(check(keyText(), key, "key"))),

    async list(given = {}): Promise<{ key: string; value: unknown }[]> {
      const page = check(
        options({
          prefix: v.optional(keyText(), ""),
          after: v.optional(keyText()),
          limit: v.optional(integer(1, LIMITS.batchMessages), 100),
        }),
        given,
        "list options",
      );
      const heads = await topic.listHeads(page);
      return await Promise.all(heads.map(async (head) => ({ key: head.key, value: await valueOf(type, head) })));
    },

    set: write,
    delete: (key, given) => write(key, null, given),

    async update(key, change): Promise<unknown> {
      lifetime.assertOpen();
      check(keyText(), key, "key");
      check(callback(), change, "update function");
      return await lifetime.track(update(key, change));
    },
  };
}

async function valueOf(type: MessageType, head: Head | undefined): Promise<unknown> {
  if (!head || head.payload === null) return undefined;
  assertType(type, head);
  return await decodeHead(type, head);
}

export function assertType(type: MessageType, head: Head): void {
  if (head.version !== type.version || head.name !== typeId(type).name) throw versionMismatch(type, head);
}

export async function decodeHead(type: MessageType, head: Pick<Head, "key" | "payload">): Promise<unknown> {
  const validated = await validate(type, head.payload);
  if (validated.problem === undefined) return validated.value;
  throw new PgTopicError(
    "INVALID_PAYLOAD",
    `The value of key ${quote(head.key)} does not fit ${describeType(type)}: ${validated.problem}`,
    { hint: "Set a value that fits, and give a changed schema a new version." },
  );
}

function versionMismatch(type: MessageType, head: Head): PgTopicError {
  return new PgTopicError(
    "VERSION_MISMATCH",
    `Key ${quote(head.key)} has a value of ${describeType(head)}, and this kv has ${describeType(type)}`,
    {
      hint: `Use the type of ${describeType(head)} for it, or bridge the topic to one version.`,
      details: { version: head.version, ...head.name !== null && { name: head.name } },
    },
  );
}
