import type { Context } from "hono";
import * as v from "valibot";
import { check } from "../../model/check.ts";
import { PgTopicError } from "../../model/errors.ts";
import { flag, lazily, list, oneOf, options, type Schema } from "../../util/checks.ts";
import { exactPayload } from "../../util/json-digits.ts";
import type { BodyValue } from "../body.ts";
import { RouterError } from "../errors.ts";
import {
  duration,
  forRemote,
  headers,
  isObject,
  nullish,
  queryNumber,
  text,
  time,
  typeFields,
  wholeNumber,
} from "../fields.ts";
import { requireMessage } from "../grants.ts";
import { digest, IDEMPOTENCY_HEADER, idempotencyKey, toHex } from "../idempotency.ts";
import { type Call, type Route, route } from "../route.ts";
import { type Batch, type Incoming, type Repeats, storeBatch } from "./appending.ts";

interface Body extends Batch {
  /** Whether the body was one message, and the reply is one result. */
  single: boolean;
}

/** The time comes first, as in the store's own batch keys, so that new ones land on one index page. */
const BATCH_KEY = /^\d{1,14}-[\w-]{16,64}$/;
const MAX_LOCK_WAIT_MS = 10_000;
const NDJSON = /^application\/(x-)?(ndjson|jsonl|jsonlines|json-lines)\b/i;

export const messageSchema: () => Schema<unknown, Incoming> = /* @__PURE__ */ lazily(() =>
  options({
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
    maxDelay: nullish(duration()),
    priority: nullish(oneOf(["high", "normal", "low"])),
    expiresIn: nullish(duration()),
    expiresAt: nullish(time()),
    tombstone: nullish(v.pipe(flag(), forRemote())),
    condition: nullish(
      v.pipe(
        options({ number: wholeNumber(), expect: v.nullish(wholeNumber(1)), notify: v.optional(flag()) }),
        forRemote(),
      ),
    ),
  })
);

export function checkMessage(value: unknown): Incoming {
  const checked = check(messageSchema(), isObject(value) ? value : null, "message");
  checked.payload = exactPayload(value as Incoming);
  return checked;
}

export function produceRoute(): Route {
  const message = messageSchema();
  return route({
    name: "POST /topics/:topic/messages",
    scope: "produce",
    keepsToTenants: true,
    headers: IDEMPOTENCY_HEADER,
    query: options({
      batch: v.optional(
        v.pipe(text(), v.regex(BATCH_KEY, "must be the time in milliseconds, a hyphen, and a random id"), forRemote()),
      ),
      lockWait: v.optional(v.pipe(queryNumber(), forRemote())),
    }),
    body: v.union([message, list(message)]) as never,
    parse: toBatch,
    async handle(call) {
      const { c, access, body: { messages }, query: { batch, lockWait } } = call;
      for (const message of messages) requireMessage(access, message);
      const requestKey = idempotencyKey(c);
      const results = await storeBatch(call, {
        ...requestKey !== undefined && await applyRequestKey(requestKey, messages),
        ...batch && { batchKey: toBatchKey(batch, call), lockWaitMs: lockWait && Math.min(lockWait, MAX_LOCK_WAIT_MS) },
      });
      return call.body.single ? results[0]! : results;
    },
  });
}

function toBatch(values: BodyValue[], c: Context): Body {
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
    return new PgTopicError(error.code, `${place}: ${error.message}`, {
      hint: `Nothing was stored. ${error.hint}`,
      details: { index },
    });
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
export async function applyRequestKey(requestKey: string, messages: Incoming[]): Promise<Repeats> {
  const fingerprint = await digest(messages);
  const keys = new Set<string>();
  for (const [index, message] of messages.entries()) {
    if (message.idempotencyKey !== undefined) continue;
    // No header holds a line break, so a batch's keys cannot collide with another request's.
    keys.add(message.idempotencyKey = index === 0 ? requestKey : `${requestKey}\n${index}`);
  }
  return { request: { fingerprint, keys } };
}

/** With the rest, a key cannot name another caller's or tenant's batch. Together they fit an index entry. */
function toBatchKey(given: string, { access, body: { messages } }: Call<unknown, Batch>): string {
  const time = parseInt(given).toString(16).padStart(12, "0");
  const key = JSON.stringify([given, messages.length, access.id, access.tenants && messages[0]?.tenant]);
  return `\\x${time}${toHex(new TextEncoder().encode(key))}`;
}
