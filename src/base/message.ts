/** A message as it is read back, and the JSON form in which SQL sends it. */
import type { Json } from "./json.ts";

export interface StoredMessage<Payload = Json, Version extends number = number> {
  id: number;
  version: Version;
  payload: Payload;
  key: string | null;
  routingKey: string | null;
  headers: Record<string, string>;
  rank: number;
  createdAt: Date;
}

/** A message as a group receives it. */
export interface Message<Payload = unknown, Version extends number = number> extends StoredMessage<Payload, Version> {
  /** Counts from 1. */
  attempt: number;
}

export type MessageTuple = [
  id: number,
  version: number,
  createdAtMs: number,
  rank: number,
  attempt: number,
  key: string | null,
  routingKey: string | null,
  headers: Record<string, string> | null,
  payload: Json,
];

/** SQL for the `MessageTuple` of the log row `m`. The payload is joined in as text, and never parsed. */
export function messageTupleSql(attempt = "0"): string {
  return `concat('[', m.id, ',', m.schema_version, ',', (date_part('epoch', m.created_at) * 1000)::bigint, ',',
    m.compaction_rank, ',', ${attempt}, ',', coalesce(to_json(m.key), 'null'), ',',
    coalesce(to_json(m.routing_key), 'null'), ',', coalesce(m.headers, 'null'), ',', m.payload, ']')`;
}

export function toMessage(tuple: MessageTuple): Message<Json> {
  return {
    id: tuple[0],
    version: tuple[1],
    payload: tuple[8],
    key: tuple[5],
    routingKey: tuple[6],
    headers: tuple[7] ?? {},
    rank: tuple[3],
    createdAt: new Date(tuple[2]),
    attempt: tuple[4],
  };
}

export function toStoredMessage(tuple: MessageTuple): StoredMessage {
  const { attempt: _attempt, ...stored } = toMessage(tuple);
  return stored;
}
