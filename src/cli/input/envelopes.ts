/** Records that are whole messages: a payload, its version and its options. */
import { exactPayload } from "../../util/json-digits.ts";
import { shorten, toJson } from "../format.ts";
import { isoTime } from "../values.ts";
import { BadInput, type Place } from "./bad-input.ts";
import type { InputMessage, RecordFormat } from "./record-format.ts";

const OPTIONS = [
  "key",
  "routingKey",
  "tenant",
  "headers",
  "idempotencyKey",
  "rank",
  "delay",
  "deliverAt",
  "replace",
  "maxDelay",
  "priority",
  "expiresIn",
  "expiresAt",
];
/** What `tail`, `consume` and the lists of failures also print. Ignored, so that their output can be produced again. */
const ASSIGNED = ["id", "createdAt", "attempt", "error", "stack", "failedAt", "dueAt"];

const HINT =
  `A message is a JSON object such as {"version":1,"payload":{"id":"a1"}}, and may also have name, ${
    OPTIONS.join(", ")
  }. ` +
  "If each record is a bare event, add --payloads --message-version 1.";

/** With a `name`, every message gets it. */
export function messageFormat(name?: string): RecordFormat {
  return { hint: HINT, toMessage: (place, record) => withName(toMessage(place, record), name) };
}

function withName(message: InputMessage, name: string | undefined): InputMessage {
  if (name === undefined) return message;
  if ((message.name ?? name) === name) return { ...message, name };
  const problem = `the message has the name ${shorten(toJson(message.name), 40)}, and --name gives another`;
  throw new BadInput(message.place, problem, "Leave out --name, and give each message its own.");
}

function toMessage(place: Place, record: Record<string, unknown>): InputMessage {
  const { name, version, payload, cancelled, ...others } = record;
  const unknown = Object.keys(others).find((field) => !OPTIONS.includes(field) && !ASSIGNED.includes(field));
  if (unknown !== undefined) {
    throw new BadInput(place, `a message has no field ${toJson(shorten(unknown, 40))}`, HINT);
  }
  if (version === undefined) throw new BadInput(place, 'the message has no "version"', HINT);
  if (typeof version !== "number" || !Number.isSafeInteger(version) || version < 1) {
    const problem = `"version" must be a whole number of 1 or more, without quotes, and is ${
      shorten(toJson(version), 40)
    }`;
    throw new BadInput(place, problem, HINT);
  }
  if (payload === undefined) throw new BadInput(place, 'the message has no "payload"', HINT);
  if (name !== undefined && name !== null && typeof name !== "string") {
    throw new BadInput(place, `"name" must be text, and is ${shorten(toJson(name), 40)}`, HINT);
  }
  if (typeof (cancelled ?? false) !== "boolean") {
    throw new BadInput(place, `"cancelled" must be true or false, and is ${shorten(toJson(cancelled), 40)}`, HINT);
  }

  const options: Record<string, unknown> = {};
  for (const field in others) if (others[field] !== null && OPTIONS.includes(field)) options[field] = others[field];
  for (const field of ["deliverAt", "expiresAt"]) {
    const given = options[field];
    if (given === undefined) continue;
    options[field] = typeof given === "string" && isoTime(given);
    if (!options[field]) {
      const problem = `"${field}" is ${shorten(toJson(given), 40)}, which is not a time with its zone`;
      throw new BadInput(place, problem, 'Write it as "2030-01-31T09:00:00Z" or "2030-01-31T10:00:00+01:00".');
    }
  }
  return {
    place,
    name: name ?? undefined,
    version,
    cancelled: cancelled === true,
    fields: { ...options, payload: exactPayload(record) },
  };
}
