import process from "node:process";
import type { StoredMessage } from "pgtopic";
import { exactPayload } from "../util/json-digits.ts";
import { cellText, toJson } from "./format.ts";

/** A message on one line: JSON, which `produce` reads back, unless a person is watching. */
export function messageLine(message: StoredMessage<unknown>, json: boolean): string {
  if (json || !process.stdout.isTTY) return toJson(message);
  const { id, createdAt, name, version, key, routingKey, tenant, headers } = message;
  const labels = Object.entries({
    name,
    key,
    routingKey,
    tenant,
    priority: message.priority ?? null,
    expiresAt: message.expiresAt ?? null,
    deliverAt: message.deliverAt ?? null,
    headers: Object.keys(headers).length > 0 ? headers : null,
  })
    .flatMap(([label, value]) => value === null ? [] : [`${label}=${toJson(value)}`]);
  if (message.cancelled) labels.unshift("cancelled");
  return [String(id).padStart(6), cellText(createdAt), `v${version}`, ...labels, toJson(exactPayload(message))].join(
    "  ",
  );
}
