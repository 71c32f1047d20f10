import { lazily } from "../../util/checks.ts";
import { openApiDocument, serverUrl } from "../openapi.ts";
import { type Route, route } from "../route.ts";
import { cancelRoute } from "./cancel.ts";
import { consumeRoutes } from "./consume.ts";
import { countRoutes } from "./counts.ts";
import { eraseRoute } from "./erase.ts";
import { groupRoutes } from "./groups.ts";
import { historyRoutes } from "./histories.ts";
import { inspectRoute } from "./inspect.ts";
import { outcomeRoutes } from "./outcomes.ts";
import { pendingRoute } from "./pending.ts";
import { produceRoute } from "./produce.ts";
import { readRoutes } from "./read.ts";
import { scheduleRoutes } from "./schedules.ts";
import { streamRoute } from "./stream.ts";
import { topicRoutes } from "./topics.ts";
import { upkeepRoutes } from "./upkeep.ts";
import { wakeupsRoute } from "./wakeups.ts";

/** All but what a small bundle does without: the OpenAPI document with its converter, and the dashboard's queries. */
export const leanRoutes: () => readonly Route[] = /* @__PURE__ */ lazily(() => {
  return [
    ...topicRoutes(),
    produceRoute(),
    cancelRoute(),
    eraseRoute(),
    ...readRoutes(),
    ...historyRoutes(),
    inspectRoute(),
    streamRoute(),
    ...consumeRoutes(),
    wakeupsRoute(),
    ...groupRoutes(),
    ...outcomeRoutes(),
    ...scheduleRoutes(),
    ...upkeepRoutes(),
    route({
      name: "GET /access",
      scope: "any",
      handle: ({ access }) => Promise.resolve(access),
    }),
    route({
      name: "GET /limits",
      scope: "any",
      handle: ({ maxBodyBytes }) => Promise.resolve({ maxBodyBytes }),
    }),
  ];
});

export const routeTable: () => readonly Route[] = /* @__PURE__ */ lazily(() => {
  const document = lazily(() => openApiDocument(routeTable()));
  return [
    ...leanRoutes(),
    pendingRoute(),
    ...countRoutes(),
    route({
      name: "GET /openapi.json",
      scope: "any",
      handle: ({ c }) => Promise.resolve({ ...document(), servers: [{ url: serverUrl(c) }] }),
    }),
  ];
});
