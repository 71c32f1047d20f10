import * as v from "valibot";
import type { HealthWarning } from "../../observe/warning.ts";
import { topicNotFound } from "../../postgres/lookup.ts";
import { flag, oneOf, options } from "../../util/checks.ts";
import type { Access } from "../auth.ts";
import { duration, nullish, queryFlag, text, wholeNumber } from "../fields.ts";
import { mayUse, mayUseGroup, requireTopic } from "../grants.ts";
import { maskedWarning } from "../masking.ts";
import { done, type Route, route } from "../route.ts";

export function topicRoutes(): Route[] {
  const settings = options({
    partitionSize: nullish(wholeNumber(1)),
    compacted: nullish(flag()),
    indexKeys: nullish(flag()),
    retention: v.nullish(duration()),
    dropUnsettled: nullish(flag()),
    idempotencyKeyTtl: nullish(duration()),
    deliveryLog: nullish(oneOf(["off", "failures", "all"])),
  });
  return [
    route({
      name: "GET /topics",
      scope: "read",
      handle: async ({ client, access }) =>
        (await (await client()).topics.list()).filter((topic) => mayUse(access, topic.name)),
    }),
    route({
      name: "GET /topics/:topic",
      scope: "read",
      async handle({ client, params }) {
        const { topics } = await client();
        const topic = await topics.get(params.topic);
        if (topic) return topic;
        // Unlike `get`, this throws, with the new name of a topic that was renamed.
        await topics.history(params.topic);
        throw topicNotFound(params.topic);
      },
    }),
    route({
      name: "PUT /topics/:topic",
      scope: "admin",
      body: options({ ...settings.entries, reuseName: nullish(flag()) }),
      handle: async ({ client, params, body: { reuseName, ...stated } }) =>
        (await client()).topics.register(params.topic, stated, { reuseName }),
    }),
    route({
      name: "PATCH /topics/:topic",
      scope: "admin",
      body: settings,
      handle: async ({ client, params, body }) => (await client()).topics.alter(params.topic, body),
    }),
    route({
      name: "DELETE /topics/:topic",
      scope: "admin",
      query: options({ force: v.optional(queryFlag()) }),
      handle: async ({ client, params, query }) => done((await client()).topics.destroy(params.topic, query)),
    }),
    route({
      name: "POST /topics/:topic/rename",
      scope: "admin",
      body: options({ name: text() }),
      async handle({ client, access, params, body }) {
        requireTopic(access, body.name);
        return await (await client()).topics.rename(params.topic, body.name);
      },
    }),
    route({
      name: "GET /topics/:topic/history",
      scope: "read",
      handle: async ({ client, params }) => (await client()).topics.history(params.topic),
    }),
    route({
      name: "GET /topics/:topic/health",
      scope: "read",
      async handle({ client, access, params }) {
        const health = await (await client()).topics.health(params.topic);
        const versions = health.versions.map((version) => ({
          ...version,
          groups: version.groups.filter(({ name }) => mayUseGroup(access, name)),
          // They name other groups.
          reasons: access.groups ? [] : version.reasons,
        }));
        return { ...health, versions, warnings: shownWarnings(access, health.warnings) };
      },
    }),
    route({
      name: "GET /topics/:topic/warnings",
      scope: "read",
      handle: async ({ client, access, params }) =>
        shownWarnings(access, await (await client()).topics.warnings(params.topic)),
    }),
  ];
}

function shownWarnings(access: Access, warnings: HealthWarning[]): HealthWarning[] {
  return warnings.filter(({ group }) => mayUseGroup(access, group)).map(maskedWarning);
}
