/** How a reply writes the long numbers in payloads. */
import type { Context } from "hono";
import { stringifyExact } from "../util/json-digits.ts";

/** A caller in JavaScript would round a long number as it parses, and so can ask for it as text. */
export function wantsNumbersAsText(c: Context): boolean {
  return /;\s*numbers=text\b/i.test(c.req.header("Accept") ?? "");
}

export function replyJson(c: Context, reply: unknown): string {
  return wantsNumbersAsText(c) ? JSON.stringify(reply) : stringifyExact(reply);
}
