/** The counts that the dashboard shows. A lean router does without them. */
import { countByKind } from "../../groups/error-kinds.ts";
import { countRemovable } from "../../observe/removable.ts";
import { countSkipped } from "../../observe/skipped.ts";
import { options } from "../../util/checks.ts";
import { queryNumber } from "../fields.ts";
import { type Route, route } from "../route.ts";
import { failureFilter } from "./groups.ts";

export function countRoutes(): Route[] {
  return [
    route({
      name: "GET /topics/:topic/removable",
      scope: "admin",
      query: options({ retention: queryNumber() }),
      handle: async ({ shared, params, query }) =>
        countRemovable((await shared()).context, params.topic, query.retention),
    }),
    route({
      name: "GET /topics/:topic/groups/:group/skipped",
      scope: "read",
      handle: async ({ shared, params }) => countSkipped((await shared()).context, params.topic, params.group),
    }),
    ...([["dead", "dead-letter"], ["retries", "retry"]] as const).map(([path, kind]) =>
      route({
        name: `GET /topics/:topic/groups/:group/${path}/kinds`,
        scope: "read",
        query: failureFilter(),
        handle: async ({ shared, params: { topic, group }, query }) =>
          countByKind((await shared()).context, { kind, topic, group }, query),
      })
    ),
  ];
}
