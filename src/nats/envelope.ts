/** An envelope is a message in the stream: one JSON object, with the fields that `pgtopic produce` reads, and its origin. */
import * as v from "valibot";
import { check, nameText } from "../model/check.ts";
import { assertCoherent, type Entry } from "../model/entry.ts";
import type { Message } from "../model/message.ts";
import { optionSchemas } from "../produce/entry.ts";
import { integer, lazily, time } from "../util/checks.ts";
import { exactPayload, stringifyExact } from "../util/json-digits.ts";

/**
 * Copies of a message differ only in `horizon`: the epoch's batches below it were all in the stream before this copy was
 * published.
 */
export type Origin = [sender: string, epoch: string, batch: number, id: number, horizon: number];

export function encode(message: Message, origin: Origin | number): string {
  const { name, version, key, routingKey, tenant, headers, rank, priority, expiresAt } = message;
  return stringifyExact({
    name: name ?? undefined,
    version,
    key: key ?? undefined,
    routingKey: routingKey ?? undefined,
    tenant: tenant ?? undefined,
    headers: Object.keys(headers).length > 0 ? headers : undefined,
    rank: rank || undefined,
    priority,
    expiresAt: expiresAt?.toISOString(),
    payload: exactPayload(message),
    origin,
  });
}

const envelopeSchema = lazily(() => {
  const { key, routingKey, tenant, headers, rank, priority } = optionSchemas();
  return v.object({
    name: v.optional(nameText()),
    version: integer(1),
    key,
    routingKey,
    tenant,
    headers,
    rank,
    priority,
    expiresAt: v.optional(
      v.pipe(
        v.string("must be text"),
        v.isoTimestamp("must be a time with its zone"),
        v.transform((text) => new Date(text)),
        time(),
      ),
    ),
    payload: v.nonOptional(v.unknown()),
  }, "must be an object");
});

/** Throws what is wrong, without quoting the text. The sender's payload limit has applied, so the receiver's does not. */
export function decode(envelope: unknown): Entry {
  const { name = null, version, payload: _payload, ...options } = check(envelopeSchema(), envelope, "message");
  const payload = stringifyExact(exactPayload(envelope as Message));
  const headers = options.headers && JSON.stringify(options.headers);
  assertCoherent(options, undefined);
  const size = payload.length + (headers?.length ?? 0);
  return { type: { name, version }, payload, headers, options, size, refusedNull: undefined };
}
