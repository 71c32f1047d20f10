import { type Context, type Env, Hono } from "hono";
import { Hono as TinyHono } from "hono/tiny";
import * as v from "valibot";
import type { Client } from "../client.ts";
import { check } from "../model/check.ts";
import { LIMITS } from "../model/limits.ts";
import { createLog, type Logger } from "../model/logger.ts";
import type { MessageType } from "../model/message-type.ts";
import { integer, options } from "../util/checks.ts";
import type { ApiSchema } from "./api.ts";
import { type Auth, createAuthenticate } from "./auth.ts";
import { forRemoteClient, RouterError, toPublicError } from "./errors.ts";
import { isObject } from "./fields.ts";
import { isRemote, OLD_REMOTE_PATHS, otherRelease } from "./remote-callers.ts";
import { methodAndPath, type Route } from "./route.ts";
import { leanRoutes, routeTable } from "./routes/table.ts";
import { errorReply, type RequestClient, routeHandler, type Settings } from "./serve.ts";
import { createSharing } from "./shared/shared.ts";
import { createTopicTypes } from "./topic-types.ts";

export interface RouterOptions<E extends Env = Env> {
  /** One client, or a function that makes one for each request that needs the database. */
  client: Client | ((c: Context<E>) => RequestClient | Promise<RequestClient>);
  auth: Auth<E>;
  /** By topic name. Such a topic takes only these names and versions, and only payloads that fit their schemas. */
  types?: Readonly<Record<string, MessageType | readonly MessageType[]>>;
  /** Default 4 MiB. */
  maxBodyBytes?: number;
  /** Gets the causes of 5xx replies. Default: the console. */
  logger?: Logger;
}

/** Give `typeof router` to Hono's `hc` for a typed client. */
export type Router<E extends Env = Env> = Hono<E, ApiSchema>;

const BODY_BYTES = 4 * 1024 * 1024;

/** The routes without the dashboard, which then stays out of a bundle. It does no I/O. */
export function createApiRouter<E extends Env = Env>(given: RouterOptions<E>): Router<E> {
  return routerOf(new Hono(), routeTable(), given);
}

/** As `createApiRouter`, without `GET /openapi.json` and the queries that serve the dashboard, and on `hono/tiny`. */
export function createLeanRouter<E extends Env = Env>(given: RouterOptions<E>): Router<E> {
  return routerOf(new TinyHono(), leanRoutes(), given);
}

function routerOf<E extends Env>(app: Hono, routes: readonly Route[], given: RouterOptions<E>): Router<E> {
  const settings = checkOptions(given);
  // No middleware and no error handler: mounted at the root, they would apply to the application's own routes too.
  for (const route of routes) app.on(...methodAndPath(route), routeHandler(settings, route));
  const refuse = (c: Context, refusal: RouterError): Response => {
    const explained = toPublicError(refusal, settings.log, {});
    return errorReply(c, isRemote(c) ? forRemoteClient(explained, refusal) : explained);
  };
  for (const [path, methods] of methodsByPath(routes)) {
    app.all(path, async (c, next) => {
      // The application's own route for this path, or its CORS middleware, may come later.
      await next();
      if (c.res.status !== 404) return;
      const hint = `This path takes ${methods.join(", ")}.`;
      c.res = refuse(c, new RouterError("METHOD_NOT_ALLOWED", "This path has no such method", hint));
      c.header("Allow", methods.join(", "));
    });
  }
  for (const path of OLD_REMOTE_PATHS) app.all(path, (c) => refuse(c, otherRelease()));
  app.notFound((c) =>
    refuse(c, new RouterError("ROUTE_NOT_FOUND", "There is no such route", "GET /openapi.json lists the routes."))
  );
  return app as unknown as Router<E>;
}

function methodsByPath(routes: readonly Route[]): Map<string, string[]> {
  const byPath = new Map<string, string[]>();
  for (const [method, path] of routes.map(methodAndPath)) {
    byPath.set(path, [...byPath.get(path) ?? [], ...method === "GET" ? ["GET", "HEAD"] : [method]]);
  }
  return byPath;
}

function checkOptions(given: unknown): Settings {
  const { client, auth, types, maxBodyBytes, logger } = check(
    options({
      client: v.custom<Client | Settings["openClient"]>(
        (value) => typeof value === "function" || (isObject(value) && typeof value.producer === "function"),
        "must be what createClient returns, or a function that gives { client, dispose }",
      ),
      auth: v.optional(v.unknown()),
      types: v.optional(v.unknown()),
      maxBodyBytes: v.optional(integer(1, LIMITS.batchBytes), BODY_BYTES),
      logger: v.optional(v.custom<Logger>(isObject, "must be an object with the methods warn and error")),
    }),
    given,
    "router options",
  );
  return {
    openClient: typeof client === "function" ? client : () => ({ client }),
    clientPerRequest: typeof client === "function",
    sharedBy: createSharing(),
    authenticate: createAuthenticate(auth),
    types: createTopicTypes(types),
    maxBodyBytes,
    log: createLog(logger),
  };
}
