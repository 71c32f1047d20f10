/** Reads the messages that `produce` is given. */
import type { BatchMessage } from "pgtopic";
import { shorten, toJson } from "../format.ts";
import { isoTime } from "../values.ts";
import { decode, Undecodable } from "./decode.ts";
import { parseObject } from "./parse.ts";
import { BadInput, MESSAGE_FORM, type ObjectText, type Place, Splitter } from "./split.ts";

export interface InputMessage {
  place: Place;
  version: number;
  /** The library checks their values. */
  fields: BatchMessage<unknown>;
}

const OPTIONS = ["key", "routingKey", "headers", "idempotencyKey", "rank", "delay", "deliverAt"];
/** What `tail`, `consume` and `dead list` print besides, so that their output can be produced again. */
const ASSIGNED = ["id", "createdAt", "attempt", "error", "failedAt"];

/** Yields the messages of each chunk as it arrives. It throws at a bad one only after yielding all before it. */
export async function* readMessages(
  chunks: AsyncIterable<Uint8Array>,
  { skip = 0, encoding, maxPayloadBytes }: { skip?: number; encoding?: string; maxPayloadBytes?: number } = {},
): AsyncGenerator<InputMessage[]> {
  const splitter = new Splitter(maxPayloadBytes);
  let messages: InputMessage[] = [];
  try {
    for await (const text of decode(chunks, encoding)) {
      for (const object of splitter.split(text)) if (object.ordinal > skip) messages.push(toMessage(object));
      yield messages;
      messages = [];
    }
    splitter.end();
  } catch (error) {
    yield messages;
    if (!(error instanceof Undecodable)) throw error;
    const hint = "Give plain UTF-8 text, or name its encoding, as in --encoding windows-1252.";
    throw new BadInput(splitter.place, error.message, hint);
  }
}

function toMessage(object: ObjectText): InputMessage {
  const place = { line: object.line, ordinal: object.ordinal };
  const { version, payload, ...others } = parseObject(object);
  const unknown = Object.keys(others).find((name) => !OPTIONS.includes(name) && !ASSIGNED.includes(name));
  if (unknown !== undefined) {
    const hint = `${MESSAGE_FORM} It may also have ${OPTIONS.join(", ")}.`;
    throw new BadInput(place, `a message has no field ${toJson(shorten(unknown, 40))}`, hint);
  }
  if (version === undefined) throw new BadInput(place, 'the message has no "version"');
  if (typeof version !== "number" || !Number.isSafeInteger(version) || version < 1) {
    const problem = `"version" must be a whole number of 1 or more, without quotes, and is ${
      shorten(toJson(version), 40)
    }`;
    throw new BadInput(place, problem);
  }
  if (payload === undefined) throw new BadInput(place, 'the message has no "payload"');

  const options = Object.fromEntries(OPTIONS.map((name) => [name, others[name] ?? undefined]));
  if (options.deliverAt !== undefined) {
    options.deliverAt = typeof options.deliverAt === "string" && isoTime(options.deliverAt);
    if (!options.deliverAt) {
      const problem = `"deliverAt" is ${shorten(toJson(others.deliverAt), 40)}, which is not a time with its zone`;
      throw new BadInput(place, problem, 'Write it as "2030-01-31T09:00:00Z" or "2030-01-31T10:00:00+01:00".');
    }
  }
  return { place, version, fields: { ...options, payload } };
}
