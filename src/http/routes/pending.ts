import * as v from "valibot";
import { listPending } from "../../topics/pending.ts";
import { options } from "../../util/checks.ts";
import { queryFilter, queryNumber } from "../fields.ts";
import { firstThatFit, REPLY_BYTES } from "../reply-size.ts";
import { type Route, route } from "../route.ts";

export function pendingRoute(): Route {
  return route({
    name: "GET /topics/:topic/pending",
    scope: "read",
    query: options({ after: v.optional(queryNumber()), limit: v.optional(queryNumber()), ...queryFilter() }),
    handle: async ({ shared, params, query }) =>
      firstThatFit(await listPending((await shared()).context, params.topic, query, REPLY_BYTES)),
  });
}
