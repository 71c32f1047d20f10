/** How a request's messages reach the store: within the caller's grant, and in statements that requests share. */
import type { Client } from "../../client.ts";
import type { Entry, TopicInfo } from "../../model/entry.ts";
import { type MessageType, typeId } from "../../model/message-type.ts";
import { appendIn } from "../../postgres/store/append.ts";
import { TopicHandle } from "../../postgres/topic-handle.ts";
import type { Append, Producer } from "../../produce/producer.ts";
import type { Access } from "../auth.ts";
import { requireTenantTopic } from "../grants.ts";
import type { Call } from "../route.ts";
import type { Shared } from "../shared/shared.ts";

export interface Repeats {
  /** The digest of the request, and the idempotency keys that its Idempotency-Key header gave to its messages. */
  request?: { fingerprint: string; keys: ReadonlySet<string> } | undefined;
  batchKey?: string;
}

/** It is made by the client's own method, so that a wrapper such as `instrument` applies. */
export function requestProducer(
  { access, params }: Call,
  client: Client,
  shared: Shared,
  type: MessageType,
  { request, batchKey }: Repeats,
): Producer {
  const handle = shared.topic(params.topic);
  const id = typeId(type);
  const accept = (topic: TopicInfo): void => requireTenantTopic(access, topic);
  let inTransaction: TopicHandle | undefined;

  const append: Append = (entries, tx) => {
    for (const entry of entries) {
      if (entry.options.idempotencyKey === undefined) continue;
      entry.keyScope = keyScope(access, entry);
      if (request?.keys.has(entry.options.idempotencyKey)) entry.fingerprint = request.fingerprint;
    }
    if (!tx) return shared.appends.append({ handle, type: id, entries, accept, batchKey });
    inTransaction ??= new TopicHandle(shared.context, params.topic);
    return inTransaction.use((topic) => (accept(topic), appendIn(shared.context, tx, topic, id, entries)), tx);
  };
  return shared.substitute({ append }, () => client.producer(params.topic, type));
}

/** With `tenants`, each has keys of its own too: a duplicate would give away the id of another tenant's message. */
function keyScope({ id, tenants }: Access, { options }: Entry): Entry["keyScope"] {
  return tenants ? ["caller", id ?? null, options.tenant!] : id === undefined ? undefined : ["caller", id];
}
