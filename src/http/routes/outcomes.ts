import * as v from "valibot";
import { internalsOf } from "../../client-internals.ts";
import { check } from "../../model/check.ts";
import { closedError } from "../../model/lifetime.ts";
import type { GroupCancelTarget } from "../../model/outcome.ts";
import { duration, options } from "../../util/checks.ts";
import { nullish, queryNumber, text, wholeNumber } from "../fields.ts";
import { type Route, route } from "../route.ts";
import { MAX_WAIT_MS } from "./consume.ts";

export function outcomeRoutes(): Route[] {
  return [
    route({
      name: "GET /topics/:topic/groups/:group/wait",
      scope: "read",
      keepsToTenants: true,
      query: options({ id: queryNumber(), timeout: v.optional(text()) }),
      async handle({ c, client, access: { tenants }, params, query: { id, timeout: given = "30s" } }) {
        const timeout = Math.min(
          check(duration(), /^\d+$/.test(given) ? Number(given) : given, "timeout"),
          MAX_WAIT_MS,
        );
        const { signal } = c.req.raw;
        const outcome = await internalsOf(await client()).waitFor(params.topic, params.group, id, { timeout, signal }, {
          tenants,
        })
          // A caller that has left is no fault to log.
          .catch((error) => Promise.reject(signal.aborted ? closedError() : error));
        // A handler's error may quote another tenant's message, or the application's internals.
        return tenants ? { ...outcome, error: undefined } : outcome;
      },
    }),
    route({
      name: "POST /topics/:topic/groups/:group/cancel",
      scope: "admin",
      body: options({ id: nullish(wholeNumber(1)), key: nullish(text()) }),
      handle: async ({ client, params, body }) =>
        (await client()).groups.cancel(params.topic, params.group, body as GroupCancelTarget),
    }),
  ];
}
