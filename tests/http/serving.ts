import type { Client } from "pgtopic";
import { createRouter, type RouterOptions } from "pgtopic/hono";
import { ALL_SCOPES, createCaller } from "./caller.ts";

/** A router in this process. The caller has the token "all", and `as` makes one with another. */
export function serving(client: Client, options: Partial<RouterOptions> = {}) {
  const logs: string[] = [];
  const log = (text: string, fields: object) => void logs.push(`${text} ${JSON.stringify(fields)}`);
  const auth = { tokens: [{ token: "all", scopes: ALL_SCOPES }] };
  const router = createRouter({ client, auth, logger: { warn: log, error: log }, ...options });
  const as = (token?: string) => createCaller(router.request, token);
  return { router, logs, as, ...as("all") };
}
