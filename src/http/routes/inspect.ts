import * as v from "valibot";
import type { InspectTarget } from "../../observe/inspect.ts";
import { options } from "../../util/checks.ts";
import { queryIds, queryNumber, text } from "../fields.ts";
import { mayUseGroup } from "../grants.ts";
import { firstThatFit } from "../reply-size.ts";
import { type Route, route } from "../route.ts";

export function inspectRoute(): Route {
  const number = v.optional(queryNumber());
  return route({
    name: "GET /topics/:topic/inspect",
    scope: "read",
    query: options({ id: number, ids: v.optional(queryIds()), key: v.optional(text()), limit: number, before: number }),
    async handle({ client, access, params, query }) {
      const messages = await (await client()).topics.inspect(params.topic, query as InspectTarget);
      for (const message of messages) message.groups = message.groups.filter(({ group }) => mayUseGroup(access, group));
      return firstThatFit(messages);
    },
  });
}
