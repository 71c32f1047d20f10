/** A message as it is read back, and the JSON form in which SQL sends it. */
import type { Json } from "../util/json.ts";
import { parseExact, withPayloadDigits } from "../util/json-digits.ts";

export type Priority = "high" | "normal" | "low";

/** Each priority as SQL has it. */
export const LANES: Record<Priority, number> = { high: 1, normal: 0, low: -1 };

export interface StoredMessage<
  Payload = Json,
  Version extends number = number,
  Name extends string | null = string | null,
> {
  id: number;
  /** Its type's name, or `null` for a type that has none. */
  name: Name;
  version: Version;
  payload: Payload;
  key: string | null;
  routingKey: string | null;
  tenant: string | null;
  headers: Record<string, string>;
  rank: number;
  createdAt: Date;
  /** Absent for a normal one. */
  priority?: "high" | "low";
  /** No group starts the message from this time on. Absent if it never expires. */
  expiresAt?: Date;
  /** Given by `read` and `tail`. No group receives a message that is cancelled. */
  cancelled?: boolean;
  /** Given by `read` and `tail` while the message is not due yet. */
  deliverAt?: Date | null;
}

/** A message as a group receives it. */
export interface Message<Payload = unknown, Version extends number = number, Name extends string | null = string | null>
  extends StoredMessage<Payload, Version, Name> {
  /** Counts from 1. */
  attempt: number;
}

/** Trailing fields with default values may be omitted. */
export type MessageTuple = [
  id: number,
  version: number,
  createdAtMs: number,
  payload: Json,
  key?: string | null,
  attempt?: number,
  rank?: number,
  routingKey?: string | null,
  headers?: Record<string, string> | null,
  name?: string | null,
  tenant?: string | null,
  cancelled?: boolean,
  deliverAtMs?: number | null,
  lane?: number,
  expiresAtMs?: number,
];

export function toMessage(tuple: MessageTuple): Message<Json> {
  const message: Message<Json> = {
    id: tuple[0],
    name: tuple[9] ?? null,
    version: tuple[1],
    payload: tuple[3],
    key: tuple[4] ?? null,
    routingKey: tuple[7] ?? null,
    tenant: tuple[10] ?? null,
    headers: tuple[8] ?? {},
    rank: tuple[6] ?? 0,
    createdAt: new Date(tuple[2]),
    attempt: tuple[5] ?? 1,
  };
  if (tuple[13]) message.priority = tuple[13] > 0 ? "high" : "low";
  if (tuple[14] !== undefined) message.expiresAt = new Date(tuple[14]);
  return withPayloadDigits(message, tuple, "3");
}

export function parseTuple(text: string): MessageTuple {
  return parseExact(text) as MessageTuple;
}

export function toStoredMessage(tuple: MessageTuple): StoredMessage {
  const { attempt: _attempt, ...stored } = toMessage(tuple);
  const delay = typeof tuple[12] === "number" && { deliverAt: new Date(tuple[12]) };
  return withPayloadDigits({ ...stored, cancelled: tuple[11] ?? false, ...delay }, tuple, "3");
}
