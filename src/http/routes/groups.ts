import * as v from "valibot";
import { flag, list, options } from "../../util/checks.ts";
import { limits, nullish, position, queryIds, queryNumber, text, time, wholeNumber } from "../fields.ts";
import { mayUseGroup } from "../grants.ts";
import { replies } from "../replies.ts";
import { firstThatFit } from "../reply-size.ts";
import { done, type Route, route } from "../route.ts";

const FAILURES = [
  { path: "dead", api: "deadLetters", id: "DeadLetters", noun: "dead letters" },
  { path: "retries", api: "retries", id: "Retries", noun: "retries" },
] as const;

export function groupRoutes(): Route[] {
  const { DeadLetter, Done, ErrorCount, Group, Retry, SeekPreview, WaitingTenant } = replies();
  const filter = options({
    ids: v.optional(queryIds()),
    error: v.optional(text()),
    exactError: v.optional(text()),
    since: v.optional(time()),
    until: v.optional(time()),
    after: v.optional(queryNumber()),
    limit: v.optional(queryNumber()),
  });
  const selection = options({
    ids: v.optional(list(wholeNumber(1))),
    error: nullish(text()),
    exactError: nullish(text()),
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
      id: "listGroups",
      summary: "List a topic's groups, with their positions and lag",
      scope: "read",
      reply: v.array(Group),
      handle: async ({ client, access, params }) =>
        (await (await client()).groups.list(params.topic)).filter(({ name }) => mayUseGroup(access, name)),
    }),
    route({
      name: "DELETE /topics/:topic/groups/:group",
      id: "deleteGroup",
      summary: "Delete a group, with its retries and dead letters",
      scope: "admin",
      reply: Done,
      handle: async ({ client, params }) => done((await client()).groups.delete(params.topic, params.group)),
    }),
    route({
      name: "POST /topics/:topic/groups/:group/seek",
      id: "seekGroup",
      summary:
        "Move a group to a position, voiding its leases, and count what that replays and abandons; or with dryRun, only count",
      scope: "admin",
      body: options({ position: position(), dryRun: nullish(flag()) }),
      reply: SeekPreview,
      handle: async ({ client, params, body: { position, dryRun } }) =>
        await (await client()).groups.seek(params.topic, params.group, position, { dryRun }),
    }),
    route({
      name: "POST /topics/:topic/groups/:group/replay-skipped",
      id: "replaySkipped",
      summary: "Deliver the messages that a group skipped and whose type it now lists, and count them",
      scope: "admin",
      body: options({ dryRun: nullish(flag()) }),
      reply: wholeNumber(0),
      handle: async ({ client, params, body }) =>
        (await client()).groups.replaySkipped(params.topic, params.group, body),
    }),
    route({
      name: "GET /topics/:topic/groups/:group/tenants",
      id: "listWaitingTenants",
      summary: "List the tenants with the most messages waiting",
      scope: "read",
      query: options({ limit: v.optional(queryNumber()) }),
      reply: v.array(WaitingTenant),
      handle: async ({ client, params, query }) => (await client()).groups.tenants(params.topic, params.group, query),
    }),
    route({
      name: "POST /topics/:topic/groups/:group/limit",
      id: "limitGroup",
      summary: "Replace a group's limits; an empty object clears them",
      scope: "admin",
      body: options({ limits: limits() }),
      reply: Done,
      handle: async ({ client, params, body }) =>
        done((await client()).groups.limit(params.topic, params.group, body.limits)),
    }),
    ...(["pause", "resume"] as const).map((action) =>
      route({
        name: `POST /topics/:topic/groups/:group/${action}`,
        id: `${action}Group`,
        summary: action === "pause" ? "Stop delivering to a group" : "Deliver to a paused group again",
        scope: "admin",
        reply: Done,
        handle: async ({ client, params }) => done((await client()).groups[action](params.topic, params.group)),
      })
    ),
    route({
      name: "GET /topics/:topic/groups/:group/dead",
      id: "listDeadLetters",
      summary: "List a group's dead letters, in id order",
      scope: "read",
      query: filter,
      reply: v.array(DeadLetter),
      handle: async ({ client, params, query }) =>
        firstThatFit(await (await client()).deadLetters.list(params.topic, params.group, query)),
    }),
    ...FAILURES.flatMap(({ path, api, id, noun }) => [
      route({
        name: `GET /topics/:topic/groups/:group/${path}/summary`,
        id: `summarize${id}`,
        summary: `Count a group's ${noun} by error, commonest first`,
        scope: "read",
        query: filter,
        reply: v.array(ErrorCount),
        handle: async ({ client, params, query }) => (await client())[api].summary(params.topic, params.group, query),
      }),
      route({
        name: `GET /topics/:topic/groups/:group/${path}/count`,
        id: `count${id}`,
        summary: `Count the ${noun} that a filter matches`,
        scope: "read",
        query: filter,
        reply: wholeNumber(0),
        handle: async ({ client, params, query }) => (await client())[api].count(params.topic, params.group, query),
      }),
    ]),
    ...(["redrive", "discard"] as const).map((action) =>
      route({
        name: `POST /topics/:topic/groups/:group/dead/${action}`,
        id: `${action}DeadLetters`,
        summary: `${action === "redrive" ? "Deliver dead letters again" : "Forget dead letters"}, and count them`,
        scope: "admin",
        body: selection,
        reply: wholeNumber(0),
        handle: async ({ client, params, body }) =>
          (await client()).deadLetters[action](params.topic, params.group, body),
      })
    ),
    route({
      name: "GET /topics/:topic/groups/:group/retries",
      id: "listRetries",
      summary: "List the messages that wait for a retry, in id order",
      scope: "read",
      query: filter,
      reply: v.array(Retry),
      handle: async ({ client, params, query }) =>
        firstThatFit(await (await client()).retries.list(params.topic, params.group, query)),
    }),
    route({
      name: "POST /topics/:topic/groups/:group/retries/run",
      id: "runRetries",
      summary: "Make retries due now, and count them",
      scope: "admin",
      body: selection,
      reply: wholeNumber(0),
      handle: async ({ client, params, body }) => (await client()).retries.runNow(params.topic, params.group, body),
    }),
  ];
}
