import * as v from "valibot";
import type { DeadLetterFilter } from "../../groups/failed-messages.ts";
import { flag, list, options, type Schema } from "../../util/checks.ts";
import { limits, nullish, position, queryIds, queryNumber, text, time, wholeNumber } from "../fields.ts";
import { mayUseGroup } from "../grants.ts";
import { firstThatFit } from "../reply-size.ts";
import { done, type Route, route } from "../route.ts";

const FAILURES = [
  { path: "dead", api: "deadLetters" },
  { path: "retries", api: "retries" },
] as const;

type FilterQuery = Partial<Record<keyof DeadLetterFilter, string>>;

export function failureFilter(): Schema<FilterQuery, DeadLetterFilter> {
  return options({
    ids: v.optional(queryIds()),
    error: v.optional(text()),
    exactError: v.optional(text()),
    errorKind: v.optional(text()),
    since: v.optional(time()),
    until: v.optional(time()),
    after: v.optional(queryNumber()),
    limit: v.optional(queryNumber()),
  });
}

export function groupRoutes(): Route[] {
  const filter = failureFilter();
  const selection = options({
    ids: v.optional(list(wholeNumber(1))),
    error: nullish(text()),
    exactError: nullish(text()),
    errorKind: nullish(text()),
    since: nullish(time()),
    until: nullish(time()),
    after: nullish(wholeNumber(0)),
    limit: nullish(wholeNumber(1)),
    all: nullish(flag()),
    dryRun: nullish(flag()),
  });
  return [
    route({
      name: "GET /topics/:topic/groups",
      scope: "read",
      handle: async ({ client, access, params }) =>
        (await (await client()).groups.list(params.topic)).filter(({ name }) => mayUseGroup(access, name)),
    }),
    route({
      name: "DELETE /topics/:topic/groups/:group",
      scope: "admin",
      handle: async ({ client, params }) => done((await client()).groups.delete(params.topic, params.group)),
    }),
    route({
      name: "POST /topics/:topic/groups/:group/seek",
      scope: "admin",
      body: options({ position: position(), dryRun: nullish(flag()) }),
      handle: async ({ client, params, body: { position, dryRun } }) =>
        await (await client()).groups.seek(params.topic, params.group, position, { dryRun }),
    }),
    route({
      name: "POST /topics/:topic/groups/:group/replay-skipped",
      scope: "admin",
      body: options({ dryRun: nullish(flag()) }),
      handle: async ({ client, params, body }) =>
        (await client()).groups.replaySkipped(params.topic, params.group, body),
    }),
    route({
      name: "GET /topics/:topic/groups/:group/tenants",
      scope: "read",
      query: options({ limit: v.optional(queryNumber()) }),
      handle: async ({ client, params, query }) => (await client()).groups.tenants(params.topic, params.group, query),
    }),
    route({
      name: "POST /topics/:topic/groups/:group/limit",
      scope: "admin",
      body: options({ limits: limits() }),
      handle: async ({ client, params, body }) =>
        done((await client()).groups.limit(params.topic, params.group, body.limits)),
    }),
    ...(["pause", "resume"] as const).map((action) =>
      route({
        name: `POST /topics/:topic/groups/:group/${action}`,
        scope: "admin",
        handle: async ({ client, params }) => done((await client()).groups[action](params.topic, params.group)),
      })
    ),
    route({
      name: "GET /topics/:topic/groups/:group/dead",
      scope: "read",
      query: filter,
      handle: async ({ client, params, query }) =>
        firstThatFit(await (await client()).deadLetters.list(params.topic, params.group, query)),
    }),
    ...FAILURES.flatMap(({ path, api }) => [
      route({
        name: `GET /topics/:topic/groups/:group/${path}/summary`,
        scope: "read",
        query: filter,
        handle: async ({ client, params, query }) => (await client())[api].summary(params.topic, params.group, query),
      }),
      route({
        name: `GET /topics/:topic/groups/:group/${path}/count`,
        scope: "read",
        query: filter,
        handle: async ({ client, params, query }) => (await client())[api].count(params.topic, params.group, query),
      }),
    ]),
    ...(["redrive", "discard"] as const).map((action) =>
      route({
        name: `POST /topics/:topic/groups/:group/dead/${action}`,
        scope: "admin",
        body: selection,
        handle: async ({ client, params, body }) =>
          (await client()).deadLetters[action](params.topic, params.group, body),
      })
    ),
    route({
      name: "GET /topics/:topic/groups/:group/retries",
      scope: "read",
      query: filter,
      handle: async ({ client, params, query }) =>
        firstThatFit(await (await client()).retries.list(params.topic, params.group, query)),
    }),
    route({
      name: "POST /topics/:topic/groups/:group/retries/run",
      scope: "admin",
      body: selection,
      handle: async ({ client, params, body }) => (await client()).retries.runNow(params.topic, params.group, body),
    }),
  ];
}
