/** A topic's part of the store interface, for pgtopic/remote. */
import * as v from "valibot";
import { internalsOf } from "../../../client-internals.ts";
import { check, keyText } from "../../../model/check.ts";
import type { ProduceResult } from "../../../model/entry.ts";
import { PgTopicError } from "../../../model/errors.ts";
import { compactedTopic, currentHead } from "../../../produce/kv.ts";
import type { BatchMessage } from "../../../produce/producer.ts";
import { list, options } from "../../../util/checks.ts";
import type { BodyValue } from "../../body.ts";
import { RouterError } from "../../errors.ts";
import { isObject, queryName, queryNumber, text, wholeNumber } from "../../fields.ts";
import { requireMessage } from "../../grants.ts";
import { toHex } from "../../idempotency.ts";
import { replies } from "../../replies.ts";
import { type Call, type Route, route } from "../../route.ts";
import { requestProducer } from "../appending.ts";

/** The time comes first, as in the store's own batch keys, so that new ones land on one index page. */
const BATCH_KEY = /^(\d{1,14})-[\w-]{16,64}$/;

export function topicStoreRoutes(): Route[] {
  return [
    route({
      name: "GET /topics/:topic/store",
      id: "storeDescribe",
      summary: "For pgtopic/remote: get what decides which batches a topic accepts",
      scope: "produce",
      keepsToTenants: true,
      detailedErrors: true,
      reply: v.object({ name: text(), partitionSize: wholeNumber(), compacted: v.boolean(), maxBodyBytes: v.number() }),
      async handle({ client, params, maxBodyBytes }) {
        const { store } = internalsOf(await client());
        const { partitionSize, compacted } = await store.topic(params.topic).describe();
        return { name: params.topic, partitionSize, compacted, maxBodyBytes };
      },
    }),
    route({
      name: "POST /topics/:topic/store/append",
      id: "storeAppend",
      summary: "For pgtopic/remote: store [payload, options] pairs of one type; a repeat of the batch gets its result",
      scope: "produce",
      keepsToTenants: true,
      detailedErrors: true,
      query: options({
        name: v.optional(queryName()),
        version: queryNumber(),
        batch: v.pipe(text(), v.regex(BATCH_KEY, "must be the time in milliseconds, a hyphen, and a UUID")),
      }),
      body: list(v.array(v.unknown())) as never,
      parse: toMessages,
      reply: v.array(replies().ProduceResult),
      handle: appendBatch,
    }),
    route({
      name: "GET /topics/:topic/store/head",
      id: "storeHead",
      summary: "For pgtopic/remote: get a key's current message in a compacted topic, or null",
      scope: "read",
      detailedErrors: true,
      query: options({ key: text(), name: v.optional(queryName()), version: queryNumber() }),
      reply: v.nullable(v.omit(replies().StoredMessage as v.ObjectSchema<v.ObjectEntries, undefined>, ["cancelled"])),
      async handle({ client, params, query }) {
        const key = check(keyText(), query.key, "key");
        const head = await compactedTopic(internalsOf(await client()).store, params.topic).getHead(key);
        return currentHead(query, head) && { ...head!, attempt: undefined };
      },
    }),
  ];
}

/** Checks only the body's shape. The producer checks the rest, as it would for any caller. */
function toMessages(values: BodyValue[]): BatchMessage<unknown>[] {
  const pairs = values.length === 1 ? values[0]!.value : undefined;
  const isPair = (pair: unknown): pair is [unknown, Record<string, unknown>] =>
    Array.isArray(pair) && pair.length === 2 && isObject(pair[1]);
  if (!Array.isArray(pairs) || !pairs.every(isPair)) {
    const hint = "Other clients than pgtopic/remote should use POST /topics/:topic/messages.";
    throw new RouterError("INVALID_BODY", "The body must be an array of [payload, options] pairs", hint);
  }
  return pairs.map(([payload, given]) => {
    const { deliverAt } = given;
    return { ...given, payload, ...typeof deliverAt === "string" && { deliverAt: new Date(deliverAt) } };
  });
}

async function appendBatch(
  call: Call<
    { name?: string | null | undefined; version: number; batch: string },
    BatchMessage<unknown>[]
  >,
): Promise<ProduceResult[]> {
  const { access, body, params, query, types } = call;
  for (const message of body) requireMessage(access, message);
  const type = types(params.topic, query);
  const time = parseInt(query.batch).toString(16).padStart(12, "0");
  // With these, a key cannot name another caller's or tenant's batch. Together they fit an index entry.
  const key = JSON.stringify([query.batch, body.length, access.id, access.tenants && body[0]?.tenant]);
  const batchKey = `\\x${time}${toHex(new TextEncoder().encode(key))}`;
  const producer = requestProducer(call, await call.client(), await call.shared(), type, { batchKey });
  return await producer.produceBatch(body).catch((error: unknown) => {
    // One message alone probably comes from `produce`, whose errors give no index.
    throw body.length === 1 && error instanceof PgTopicError && error.details?.index === 0 ? error.cause : error;
  });
}
