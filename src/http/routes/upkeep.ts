import * as v from "valibot";
import { toPrometheus } from "../../observe/prometheus.ts";
import { oneOf, options } from "../../util/checks.ts";
import { RouterError } from "../errors.ts";
import { duration, nullish, text } from "../fields.ts";
import { mayUse, mayUseGroup, requireTopic } from "../grants.ts";
import { masked } from "../masking.ts";
import { type Route, route } from "../route.ts";

export function upkeepRoutes(): Route[] {
  return [
    route({
      name: "GET /workers",
      scope: "read",
      handle: async ({ client, access }) =>
        (await (await client()).upkeep.workers()).filter(({ topic, group }) =>
          mayUse(access, topic) && mayUseGroup(access, group)
        ).map(masked),
    }),
    route({
      name: "GET /metrics",
      scope: "read",
      query: options({ format: v.optional(oneOf(["json", "prometheus"])), topic: v.optional(text()) }),
      async handle({ c, client, access, query: { format, topic } }) {
        if (topic !== undefined) requireTopic(access, topic);
        const filter = { topics: topic === undefined ? access.topics : [topic] };
        const snapshot = await (await client()).metrics.get(filter);
        for (const each of snapshot.topics) each.groups = each.groups.filter(({ name }) => mayUseGroup(access, name));
        format ??= c.req.header("Accept")?.startsWith("application/json") ? "json" : "prometheus";
        if (format === "json") return snapshot;
        return c.body(toPrometheus(snapshot), 200, {
          "Content-Type": "text/plain; version=0.0.4; charset=utf-8",
        });
      },
    }),
    route({
      name: "POST /upkeep",
      scope: "admin",
      body: options({ timeout: nullish(duration()) }),
      async handle({ client, access, body }) {
        if (access.topics) {
          throw new RouterError(
            "FORBIDDEN",
            "Upkeep works on every topic",
            "Use credentials without a list of topics.",
          );
        }
        const result = await (await client()).upkeep.runOnce(body);
        return { ...result, ran: result.ran.map(masked) };
      },
    }),
  ];
}
