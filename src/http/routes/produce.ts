import type { Context } from "hono";
import * as v from "valibot";
import { check } from "../../model/check.ts";
import type { MessageOptions, ProduceResult } from "../../model/entry.ts";
import { PgTopicError } from "../../model/errors.ts";
import { type MessageType, typeKey } from "../../model/message-type.ts";
import { toPgTopicError } from "../../postgres/database-errors.ts";
import type { BatchOptions } from "../../produce/producer.ts";
import { flag, list, options } from "../../util/checks.ts";
import { exactPayload } from "../../util/json-digits.ts";
import type { BodyValue } from "../body.ts";
import { RouterError } from "../errors.ts";
import { duration, headers, isObject, nullish, text, time, typeFields, wholeNumber } from "../fields.ts";
import { requireMessage } from "../grants.ts";
import { digest, IDEMPOTENCY_HEADER, idempotencyKey } from "../idempotency.ts";
import { replies } from "../replies.ts";
import { type Call, type Route, route } from "../route.ts";
import { type Repeats, requestProducer } from "./appending.ts";

type Incoming = MessageOptions & { name?: string | undefined; version: number; payload: unknown };

interface Batch {
  messages: Incoming[];
  /** Whether the body was one message, and the reply is one result. */
  single: boolean;
  /** Puts a message's place in the body before an error about it. */
  locate(error: unknown, index: number): unknown;
}

const NDJSON = /^application\/(x-)?(ndjson|jsonl|jsonlines|json-lines)\b/i;

export function produceRoute(): Route {
  const { ProduceResult } = replies();
  const message = options({
    ...typeFields(),
    payload: v.unknown(),
    key: nullish(text()),
    routingKey: nullish(text()),
    tenant: nullish(text()),
    headers: nullish(headers()),
    idempotencyKey: nullish(text()),
    rank: nullish(wholeNumber()),
    delay: nullish(duration()),
    deliverAt: nullish(time()),
    replace: nullish(flag()),
  });
  function checkMessage(value: unknown): Incoming {
    const checked = check(message, isObject(value) ? value : null, "message");
    checked.payload = exactPayload(value as Incoming);
    return checked;
  }

  return route({
    name: "POST /topics/:topic/messages",
    id: "produce",
    summary: "Store one message, or an array or NDJSON of them: all or none, in order",
    scope: "produce",
    keepsToTenants: true,
    headers: IDEMPOTENCY_HEADER,
    body: v.union([message, list(message)]) as never,
    parse: (values, c) => toBatch(values, c, checkMessage),
    reply: v.union([ProduceResult, v.array(ProduceResult)]),
    async handle(call) {
      const results = await store(call);
      return call.body.single ? results[0]! : results;
    },
  });
}

function toBatch(values: BodyValue[], c: Context, checkMessage: (value: unknown) => Incoming): Batch {
  const saysLines = NDJSON.test(c.req.header("Content-Type") ?? "");
  if (values.length === 0 && !saysLines) {
    throw new RouterError(
      "INVALID_BODY",
      "The body is empty",
      'Send a message, such as { "version": 1, "payload": {} }.',
    );
  }
  const array = values.length === 1 && Array.isArray(values[0]!.value) ? values[0]!.value as unknown[] : undefined;
  const single = !array && values.length === 1 && !saysLines;
  const items = array ?? values.map(({ value }) => value);

  function locate(error: unknown, index: number): unknown {
    if (single || !(error instanceof PgTopicError)) return error;
    const place = array ? `messages[${index}]` : `Line ${values[index]!.line}`;
    return new PgTopicError(error.code, `${place}: ${error.message}`, { hint: `Nothing was stored. ${error.hint}` });
  }

  const messages = items.map((item, index) => {
    try {
      return checkMessage(item);
    } catch (error) {
      throw locate(error, index);
    }
  });
  return { messages, single, locate };
}

/** Gives each message that has no idempotency key one that is made from the request's. */
async function applyRequestKey(requestKey: string, messages: Incoming[]): Promise<Repeats> {
  const fingerprint = await digest(messages);
  const keys = new Set<string>();
  for (const [index, message] of messages.entries()) {
    if (message.idempotencyKey !== undefined) continue;
    // No header holds a line break, so a batch's keys cannot collide with another request's.
    keys.add(message.idempotencyKey = index === 0 ? requestKey : `${requestKey}\n${index}`);
  }
  return { request: { fingerprint, keys } };
}

async function store(call: Call<unknown, Batch>): Promise<ProduceResult[]> {
  const { c, access, types, params: { topic }, body: { messages, locate } } = call;
  for (const message of messages) requireMessage(access, message);
  const requestKey = idempotencyKey(c);
  const repeats = requestKey === undefined ? {} : await applyRequestKey(requestKey, messages);

  const runs: { type: MessageType; first: number; messages: Omit<Incoming, "name" | "version">[] }[] = [];
  for (const [index, { name, version, ...message }] of messages.entries()) {
    const [type, last] = [{ name, version }, runs.at(-1)];
    if (!last || typeKey(last.type) !== typeKey(type)) runs.push({ type, first: index, messages: [] });
    runs.at(-1)!.messages.push(message);
  }
  const [client, shared] = [await call.client(), await call.shared()];
  const producers = new Map(runs.map(({ type, first }) => {
    try {
      return [typeKey(type), requestProducer(call, client, shared, types(topic, type), repeats)];
    } catch (error) {
      throw locate(error, first);
    }
  }));

  async function send(batchOptions: BatchOptions): Promise<ProduceResult[]> {
    const results: ProduceResult[] = [];
    for (const run of runs) {
      const stored = producers.get(typeKey(run.type))!.produceBatch(run.messages, batchOptions);
      results.push(
        ...await stored.catch((error: unknown) => {
          if (!(error instanceof PgTopicError) || error.details?.index === undefined) throw error;
          throw locate(error.cause, run.first + error.details.index);
        }),
      );
    }
    return results;
  }

  if (runs.length <= 1) return await send({});
  // A statement stores one type, so it takes a transaction to make a mixed batch atomic.
  return await client.transaction((tx) => send({ tx })).catch((error: unknown) => {
    throw error instanceof RouterError ? error : toPgTopicError(error);
  });
}
