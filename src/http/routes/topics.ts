import * as v from "valibot";
import type { HealthWarning } from "../../observe/warning.ts";
import { topicNotFound } from "../../postgres/lookup.ts";
import { flag, oneOf, options } from "../../util/checks.ts";
import type { Access } from "../auth.ts";
import { duration, nullish, queryFlag, text, wholeNumber } from "../fields.ts";
import { mayUse, mayUseGroup, requireTopic } from "../grants.ts";
import { maskedWarning } from "../masking.ts";
import { replies } from "../replies.ts";
import { done, type Route, route } from "../route.ts";

export function topicRoutes(): Route[] {
  const { Done, Health, Topic, TopicSnapshot, Warning } = replies();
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
      id: "listTopics",
      summary: "List the topics that the caller may use",
      scope: "read",
      reply: v.array(Topic),
      handle: async ({ client, access }) =>
        (await (await client()).topics.list()).filter((topic) => mayUse(access, topic.name)),
    }),
    route({
      name: "GET /topics/:topic",
      id: "getTopic",
      summary: "Get a topic's settings",
      scope: "read",
      reply: Topic,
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
      id: "registerTopic",
      summary: "Create a topic or declare its settings; a mutable one that is left out returns to its default",
      scope: "admin",
      body: options({ ...settings.entries, reuseName: nullish(flag()) }),
      reply: Topic,
      handle: async ({ client, params, body: { reuseName, ...stated } }) =>
        (await client()).topics.register(params.topic, stated, { reuseName }),
    }),
    route({
      name: "PATCH /topics/:topic",
      id: "alterTopic",
      summary: "Change only the settings given",
      scope: "admin",
      body: settings,
      reply: Topic,
      handle: async ({ client, params, body }) => (await client()).topics.alter(params.topic, body),
    }),
    route({
      name: "DELETE /topics/:topic",
      id: "destroyTopic",
      summary: "Destroy a topic; one that holds messages needs force",
      scope: "admin",
      query: options({ force: v.optional(queryFlag()) }),
      reply: Done,
      handle: async ({ client, params, query }) => done((await client()).topics.destroy(params.topic, query)),
    }),
    route({
      name: "POST /topics/:topic/rename",
      id: "renameTopic",
      summary: "Rename a topic; the caller needs access to both names",
      scope: "admin",
      body: options({ name: text() }),
      reply: Topic,
      async handle({ client, access, params, body }) {
        requireTopic(access, body.name);
        return await (await client()).topics.rename(params.topic, body.name);
      },
    }),
    route({
      name: "GET /topics/:topic/history",
      id: "getTopicHistory",
      summary: "List a topic's past names and settings, oldest first",
      scope: "read",
      reply: v.array(TopicSnapshot),
      handle: async ({ client, params }) => (await client()).topics.history(params.topic),
    }),
    route({
      name: "GET /topics/:topic/health",
      id: "getTopicHealth",
      summary: "Count each version's rows and backlog, by scanning the log",
      scope: "read",
      reply: Health,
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
      id: "getTopicWarnings",
      summary: "List what needs attention, without scanning the log",
      scope: "read",
      reply: v.array(Warning),
      handle: async ({ client, access, params }) =>
        shownWarnings(access, await (await client()).topics.warnings(params.topic)),
    }),
  ];
}

function shownWarnings(access: Access, warnings: HealthWarning[]): HealthWarning[] {
  return warnings.filter(({ group }) => mayUseGroup(access, group)).map(maskedWarning);
}
