/** Validates and serializes a message. Every check that does not depend on the topic happens here, before any I/O. */
import * as v from "valibot";
import { keyText, nameText } from "../model/check.ts";
import { describeError } from "../model/describe-error.ts";
import { assertCoherent, type CheckedOptions, type Entry, type MessageOptions } from "../model/entry.ts";
import { PgTopicError } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import { describeType, type MessageType, typeId, validateThen } from "../model/message-type.ts";
import { anyText, duration, flag, integer, lazily, oneOf, orNone, type Schema, time } from "../util/checks.ts";
import { inspectJson, NotJson, payloadPath } from "../util/json.ts";
import { EXACT_JSON, type JsonCodec } from "../util/json-digits.ts";
import { kindOf } from "../util/kinds.ts";
import { exceedsBytes } from "../util/text.ts";
import { lacksFields, withoutStripped } from "./stripped.ts";

type OptionSchemas = { [Name in keyof MessageOptions]-?: Schema<MessageOptions[Name], CheckedOptions[Name]> };

export const optionSchemas: () => OptionSchemas = lazily(() => ({
  key: orNone(keyText()),
  routingKey: orNone(keyText()),
  tenant: orNone(nameText()),
  // valibot's own record accepts arrays, and drops a header called "constructor".
  headers: v.optional(v.custom<Record<string, string>>(
    (headers) =>
      kindOf(headers) === "Object" &&
      Object.values(headers as object).every((value) => typeof value === "string"),
    "must be a plain object whose values are text",
  )),
  idempotencyKey: v.optional(anyText()),
  rank: v.optional(integer(-Number.MAX_SAFE_INTEGER)),
  delay: v.optional(duration()),
  deliverAt: v.optional(time()),
  replace: v.optional(flag()),
  maxDelay: v.optional(duration(1)),
  priority: v.optional(oneOf(["high", "normal", "low"])),
  expiresIn: v.optional(duration(1)),
  expiresAt: v.optional(time()),
}));

/**
 * A call's own options win. Headers are merged, `delay` and `deliverAt` override each other, as do the two
 * expiries, and `replace: false` takes `maxDelay` with it.
 */
export function withDefaults(defaults: CheckedOptions | undefined, own: CheckedOptions): CheckedOptions {
  if (!defaults) return own;
  const merged: Record<string, unknown> = { ...defaults };
  if ((own.delay ?? own.deliverAt) !== undefined) merged.delay = merged.deliverAt = undefined;
  if ((own.expiresIn ?? own.expiresAt) !== undefined) merged.expiresIn = merged.expiresAt = undefined;
  if (own.replace === false) merged.maxDelay = undefined;
  for (const name in own) merged[name] = own[name as keyof CheckedOptions] ?? merged[name];
  if (own.headers) merged.headers = { ...defaults.headers, ...own.headers };
  return merged;
}

/** The remote client has less here, and leaves the rest to the router. */
export interface PayloadHost {
  readonly json: JsonCodec;
  checkEntry?(entry: Entry): void;
  /** Takes the size of a batch so far. */
  checkBatch?(size: number): void;
}

export function payloadHost({ maxPayloadBytes }: { maxPayloadBytes: number }): PayloadHost {
  return {
    json: EXACT_JSON,
    checkEntry({ options, headers, payload }): void {
      assertCoherent(options, headers);
      if (!exceedsBytes(payload, maxPayloadBytes)) return;
      throw new PgTopicError("PAYLOAD_TOO_LARGE", `The payload takes more than ${maxPayloadBytes} bytes as JSON`, {
        hint: "Send a reference to the data, or raise the client's maxPayloadBytes.",
      });
    },
    checkBatch(size): void {
      if (size <= LIMITS.batchBytes) return;
      throw new PgTopicError("PAYLOAD_TOO_LARGE", `The batch passes ${LIMITS.batchBytes} characters of JSON here`, {
        hint: "Split the batch. To keep it all or nothing, send its parts in one transaction.",
      });
    },
  };
}

/** Returns a promise only if the schema does. */
export function toEntry(
  type: MessageType,
  value: unknown,
  options: CheckedOptions,
  { json, checkEntry }: PayloadHost,
): Entry | Promise<Entry> {
  const headers = options.headers && JSON.stringify(options.headers);
  const { payload, unchanged } = toJson(value, json);
  const size = payload.length + (headers?.length ?? 0) + (options.idempotencyKey?.length ?? 0);
  const entry: Entry = { type: typeId(type), payload, headers, options, size, refusedNull: undefined };
  checkEntry?.(entry);
  if (!type.schema) return entry;
  const input = unchanged ? value : json.parse(payload);
  return validateThen(type, input, (result) => {
    if (result.problem !== undefined) return refuse(type, entry, result.problem);
    // A schema that returns its input may have deleted fields from it.
    if (!lacksFields(result.value === input ? json.parse(payload) : input, result.value)) return entry;
    const store = (kept: unknown): Entry => ({ ...entry, payload: json.stringify(kept) });
    return withoutStripped(type, () => json.parse(payload), result.value, store);
  });
}

function toJson(value: unknown, json: JsonCodec): { payload: string; unchanged: boolean } {
  try {
    const unchanged = inspectJson(value);
    return { payload: (unchanged ? JSON : json).stringify(value), unchanged };
  } catch (error) {
    const problem = error instanceof NotJson ? `${payloadPath(error.path)}: ${error.message}` : describeError(error);
    throw new PgTopicError("INVALID_PAYLOAD", `The payload is not JSON: ${problem}`, {
      hint: "Use plain objects, arrays, text, numbers, booleans and null, and base64 for bytes.",
    });
  }
}

function refuse(type: MessageType, entry: Entry, problem: string): Entry {
  const error = new PgTopicError("INVALID_PAYLOAD", `The payload does not fit ${describeType(type)}: ${problem}`, {
    hint: "The schema checks the payload as JSON, where a Date or a long number is text.",
  });
  // Whether the topic is compacted may not be known yet.
  if (entry.payload === "null" && entry.options.key !== undefined) return { ...entry, refusedNull: error };
  throw error;
}
