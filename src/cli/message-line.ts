import process from "node:process";
import type { StoredMessage } from "pgtopic";
import { cellText, toJson } from "./format.ts";

/** A message on one line: JSON, which `produce` reads back, unless a person is watching. */
export function messageLine(message: StoredMessage<unknown>, json: boolean): string {
  if (json || !process.stdout.isTTY) return toJson(message);
  const { id, createdAt, version, key, routingKey, headers, payload } = message;
  const labels = Object.entries({ key, routingKey, headers: Object.keys(headers).length > 0 ? headers : null })
    .flatMap(([name, value]) => value === null ? [] : [`${name}=${toJson(value)}`]);
  return [String(id).padStart(6), cellText(createdAt), `v${version}`, ...labels, toJson(payload)].join("  ");
}
