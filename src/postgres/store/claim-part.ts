/** Reads one row of a claim's messages. */
import { type Message, type MessageTuple, toMessage } from "../../model/message.ts";
import type { Json } from "../../util/json.ts";
import { holdsLongNumber, parseExact, withPayloadDigits } from "../../util/json-digits.ts";

/** A value for each message, or one for all. */
type Column<Value> = Value | Value[];

type Part = [
  /** A single id is the first of consecutive ones. */
  ids: Column<number>,
  versions: Column<number>,
  createdAtMs: Column<number>,
  keys: Column<string | null>,
  names: Column<string | null>,
  /** By id, a `MessageTuple` from `attempt` on, unless all of that has default values. Its name is left null. */
  rare: Record<number, unknown[]>,
  payloads: Json[],
];

function at<Value>(column: Column<Value>, index: number): Value {
  return Array.isArray(column) ? column[index]! : column;
}

export function parsePart(text: string): Message[] {
  const [ids, versions, times, keys, names, rare, payloads] = parseExact(text) as Part;
  const hasDigits = holdsLongNumber(payloads);
  return payloads.map((payload, index) => {
    const id = Array.isArray(ids) ? ids[index]! : ids + index;
    const tuple: unknown[] = [id, at(versions, index), at(times, index), payload, at(keys, index)];
    if (rare[id]) tuple.push(...rare[id]);
    const message = toMessage(tuple as MessageTuple);
    message.name = at(names, index);
    return hasDigits ? withPayloadDigits(message, payloads, `${index}`) : message;
  });
}
