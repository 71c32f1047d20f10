/**
 * The body of a NATS message. A sender publishes a pack: a JSON array of envelopes, one on each line. An envelope whose
 * origin differs from the one before it only in the id has just that id. A receiver also takes a lone envelope.
 */
import * as v from "valibot";
import { check } from "../model/check.ts";
import type { Message } from "../model/message.ts";
import { integer, lazily } from "../util/checks.ts";
import { parseExact } from "../util/json-digits.ts";
import { encode, type Origin } from "./envelope.ts";

/** With the size that the sender asks for, this bounds what a receiver must store at once. */
const MAX_MESSAGES = 1000;
const [OPENING_BRACKET, LINE_FEED] = [0x5b, 0x0a];

export interface Pack {
  body: string;
  count: number;
}

export interface Unpacked {
  /** Not checked yet. */
  envelope: unknown;
  /** A message that another program has published has none. */
  origin: Origin | undefined;
}

/** Packs the messages from index `from` on: one, and as many more as fit in that many characters. */
export function pack(
  messages: readonly Message[],
  from: number,
  originOf: (id: number) => Origin,
  maxLength: number,
): Pack {
  const lines: string[] = [];
  let length = 0;
  let previous: Origin | undefined;
  for (const message of messages.slice(from, from + MAX_MESSAGES)) {
    const origin = originOf(message.id);
    const line = encode(message, previous?.[1] === origin[1] && previous[2] === origin[2] ? message.id : origin);
    length += line.length + 2;
    if (previous && length > maxLength) break;
    lines.push(line);
    previous = origin;
  }
  return { body: `[${lines.join(",\n")}]`, count: lines.length };
}

/** How many messages a body holds, without parsing it. */
export function countMessages(body: Uint8Array): number {
  let count = 1;
  if (body[0] !== OPENING_BRACKET) return count;
  for (let at = 0; (at = body.indexOf(LINE_FEED, at + 1)) > 0;) count++;
  return count;
}

const originSchema = lazily(() => {
  const token = v.pipe(v.string("must be text"), v.regex(/^[\w-]{1,64}$/, "must be a short name"));
  return v.tuple([token, token, integer(0), integer(1), integer(0)], "must be an array");
});

/** Throws what is wrong, without quoting the text. In a pack every message has an origin. */
export function unpack(body: string): Unpacked[] {
  let parsed: unknown;
  try {
    parsed = parseExact(body);
  } catch {
    throw new Error("It is not JSON");
  }
  const isPack = Array.isArray(parsed) && parsed.length > 0;
  let origin: Origin | undefined;
  return (isPack ? parsed as unknown[] : [parsed]).map((envelope) => {
    const given = (envelope as { origin?: unknown } | null)?.origin;
    if (origin && Number.isSafeInteger(given)) origin = [origin[0], origin[1], origin[2], given as number, origin[4]];
    else if (isPack || given !== undefined) origin = check(originSchema(), given, "origin");
    return { envelope, origin };
  });
}
