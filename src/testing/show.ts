/** Writes patterns and messages for a failing test's output. */
import type { StoredMessage } from "../model/message.ts";
import { isDate, kindOf } from "../util/kinds.ts";

const MAX_CHARS = 300;

/** As source code, on one line, and cut short if it is long. */
export function show(value: unknown): string {
  const text = write(value, 0);
  return text.length > MAX_CHARS ? `${text.slice(0, MAX_CHARS)}…` : text;
}

function write(value: unknown, depth: number): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return String(value).replace(/\s+/g, " ");
  if (typeof value !== "object" || value === null || kindOf(value) === "RegExp") return String(value);
  if (isDate(value)) return `new Date(${JSON.stringify(value)})`;
  if ("asymmetricMatch" in value) return String(value);
  if (depth > 8) return "…";
  if (Array.isArray(value)) return `[${value.map((item) => write(item, depth + 1)).join(", ")}]`;
  const entries = Object.entries(value)
    .map(([key, item]) => `${/^[A-Za-z_$][\w$]*$/.test(key) ? key : JSON.stringify(key)}: ${write(item, depth + 1)}`);
  return entries.length === 0 ? "{}" : `{ ${entries.join(", ")} }`;
}

/** Leaves out the fields that say nothing. */
export function showMessage(message: StoredMessage<unknown> & { error?: string }): string {
  const { id, name, version, cancelled, key, routingKey, tenant, headers, payload, error } = message;
  return [
    `#${id}`,
    name !== null && show(name),
    `v${version}`,
    cancelled && "cancelled",
    key !== null && `key ${show(key)}`,
    routingKey !== null && `routingKey ${show(routingKey)}`,
    tenant !== null && `tenant ${show(tenant)}`,
    Object.keys(headers).length > 0 && `headers ${show(headers)}`,
    show(payload),
    error !== undefined && `error ${show(error.split("\n")[0])}`,
  ].filter(Boolean).join(" ");
}
