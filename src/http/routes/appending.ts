/** How a request's messages reach the store: within the caller's grant, and together in one statement. */
import { appendingTo } from "../../client-internals.ts";
import type { Condition, Entry, MessageOptions, ProduceResult, TopicInfo } from "../../model/entry.ts";
import { PgTopicError } from "../../model/errors.ts";
import { describeType, typeKey } from "../../model/message-type.ts";
import type { Access } from "../auth.ts";
import { requireTenantTopic } from "../grants.ts";
import type { Call } from "../route.ts";
import type { AppendRequest } from "../shared/appends.ts";

export type Incoming = MessageOptions & {
  name?: string | undefined;
  version: number;
  payload: unknown;
  tombstone?: boolean | undefined;
  condition?: Condition | undefined;
};

export interface Batch {
  messages: Incoming[];
  /** Puts a message's place in the body before an error about it. */
  locate(error: unknown, index: number): unknown;
}

export interface Repeats extends Pick<AppendRequest, "batchKey" | "lockWaitMs"> {
  /** The digest of the request, and the idempotency keys that its Idempotency-Key header gave to its messages. */
  request?: { fingerprint: string; keys: ReadonlySet<string> } | undefined;
}

/**
 * Each type's messages are checked by a producer that the client's own method has made, so that a wrapper such as
 * `instrument` applies. They are stored when the last producer has handed them over.
 */
export async function storeBatch(call: Call<unknown, Batch>, repeats: Repeats): Promise<ProduceResult[]> {
  const { types, params: { topic }, body: { messages, locate } } = call;
  const placesByType = new Map<string, number[]>();
  for (const [place, message] of messages.entries()) {
    const key = typeKey(message);
    (placesByType.get(key) ?? placesByType.set(key, []).get(key)!).push(place);
  }
  if (messages.length === 0) return [];
  const client = await call.client();

  const entries = new Array<Entry>(messages.length);
  let missing = placesByType.size;
  let [start, abandon] = [(): void => {}, (_error: unknown): void => {}];
  const stored = new Promise<void>((resolve, reject) => [start, abandon] = [resolve, reject])
    .then(() => append(call, entries, repeats).catch((error) => Promise.reject(located(error, locate))));

  async function produce(places: number[]): Promise<void> {
    const handOver = appendingTo(async (own) => {
      own.forEach((entry, index) => entries[places[index]!] = entry);
      if (--missing === 0) start();
      const results = await stored;
      return places.map((place) => results[place]!);
    });
    const { name, version } = messages[places[0]!]!;
    let producer;
    try {
      producer = client.producer(topic, types(topic, { name, version }), handOver);
    } catch (error) {
      throw locate(error, places[0]!);
    }
    await producer.produceBatch(places.map((place) => toBatchMessage(messages[place]!))).catch((error: unknown) => {
      throw located(error, (cause, index) => locate(cause, places[index]!));
    });
  }

  // Once they have all handed over, this has no effect, and `stored` has the outcome.
  const producing = Array.from(placesByType.values(), (places) => produce(places).catch(abandon));
  const [results] = await Promise.all([stored, ...producing]);
  return results;
}

function toBatchMessage(
  { name: _name, version: _version, tombstone: _tombstone, condition: _condition, ...message }: Incoming,
): MessageOptions & { payload: unknown } {
  return message;
}

/** Words an error from `atIndex` as the body's format needs. */
function located(error: unknown, locate: Batch["locate"]): unknown {
  const index = error instanceof PgTopicError && error.cause ? error.details?.index : undefined;
  return index === undefined ? error : locate((error as Error).cause, index);
}

async function append(
  { access, params, shared, body }: Call<unknown, Batch>,
  entries: Entry[],
  { request, ...sending }: Repeats,
): Promise<ProduceResult[]> {
  for (const [place, entry] of entries.entries()) {
    const { tombstone, condition } = body.messages[place]!;
    const previous = entries[place - 1]?.condition;
    if (condition) entry.condition = previous?.number === condition.number ? previous : condition;
    if (tombstone) entry.refusedNull ??= notCompacted(entry);
    if (entry.options.idempotencyKey === undefined) continue;
    entry.keyScope = keyScope(access, entry);
    if (request?.keys.has(entry.options.idempotencyKey)) entry.fingerprint = request.fingerprint;
  }
  const { appends, topic } = await shared();
  const accept = (info: TopicInfo): void => requireTenantTopic(access, info);
  return await appends.append({ handle: topic(params.topic), entries, accept, ...sending });
}

function notCompacted({ type }: Entry): PgTopicError {
  return new PgTopicError("INVALID_PAYLOAD", `The payload does not fit ${describeType(type)}: it is a tombstone`, {
    hint: "Only a compacted topic takes null in place of a value.",
  });
}

/** With `tenants`, each has keys of its own too: a duplicate would give away the id of another tenant's message. */
function keyScope({ id, tenants }: Access, { options }: Entry): Entry["keyScope"] {
  return tenants ? ["caller", id ?? null, options.tenant!] : id === undefined ? undefined : ["caller", id];
}
