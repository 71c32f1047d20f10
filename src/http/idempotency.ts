/** The Idempotency-Key header. */
import type { Context } from "hono";
import { invalidArgument } from "../model/errors.ts";
import { isObject } from "./fields.ts";

export const IDEMPOTENCY_HEADER = {
  "Idempotency-Key": "Repeating the request with the same key stores nothing twice.",
};

export function idempotencyKey(c: Context): string | undefined {
  const key = c.req.header("Idempotency-Key");
  if (key === "") throw invalidArgument("The Idempotency-Key header is empty", "Give it a value, or leave it out.");
  return key;
}

/** 32 hex digits of a hash of the value's JSON. The order of an object's fields does not count. */
export async function digest(value: unknown): Promise<string> {
  const text = JSON.stringify(
    value,
    (_, each) => isObject(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => a < b ? -1 : 1)) : each,
  );
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return toHex(new Uint8Array(hash, 0, 16));
}

export function toHex(bytes: Uint8Array): string {
  return bytes.reduce((hex, byte) => hex + byte.toString(16).padStart(2, "0"), "");
}
