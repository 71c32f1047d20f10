/** Every request's pipeline: credentials, grant, input, and only then the database. */
import type { Context } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Client } from "../client.ts";
import { check } from "../model/check.ts";
import { describeError } from "../model/describe-error.ts";
import { invalidArgument } from "../model/errors.ts";
import type { Log } from "../model/logger.ts";
import { lazily, options } from "../util/checks.ts";
import { quote } from "../util/text.ts";
import type { Access, Authenticate } from "./auth.ts";
import { discardBody, readValues } from "./body.ts";
import { errorHeaders, forRemoteClient, type PublicError, RouterError, toPublicError } from "./errors.ts";
import { authorize } from "./grants.ts";
import { withHttpHint } from "./hints.ts";
import { replyJson } from "./numbers.ts";
import { isRemote, requireSameRelease } from "./remote-callers.ts";
import type { Call, Route } from "./route.ts";
import type { Shared } from "./shared/shared.ts";
import { errorEvent, eventsReply, isEventSource, RETRY_FIELD } from "./sse/events.ts";
import type { TopicTypes } from "./topic-types.ts";

export interface RequestClient {
  client: Client;
  /** Called once, when the request or its stream has ended. */
  dispose?(): unknown;
}

export interface Settings {
  openClient(c: Context): RequestClient | Promise<RequestClient>;
  clientPerRequest: boolean;
  sharedBy(client: Client): Shared;
  authenticate: Authenticate;
  types: TopicTypes;
  maxBodyBytes: number;
  log: Log;
}

const noFields = /* @__PURE__ */ lazily(() => options({}));

export function routeHandler(settings: Settings, route: Route): (c: Context) => Promise<Response> {
  // Taken by name, because the path that the router is mounted under may have parameters too.
  const paramNames = Array.from(route.name.matchAll(/:(\w+)/g), (match) => match[1]!);
  return (c) => {
    const params: Record<string, string | undefined> = {};
    for (const name of paramNames) params[name] = c.req.param(name);
    return serve(settings, route, params as Call["params"], c);
  };
}

function serve(settings: Settings, route: Route, params: Call["params"], c: Context): Promise<Response> {
  const fields = { route: route.name };
  let opened: Promise<RequestClient> | undefined;
  let kept: Promise<void> | undefined;
  let access: Access | undefined;
  const client = async (): Promise<Client> => clientOf(await (opened ??= Promise.resolve(settings.openClient(c))));

  function explain(error: unknown): PublicError {
    const explained = toPublicError(error, settings.log, fields);
    return isRemote(c) ? forRemoteClient(explained, error) : explained;
  }

  async function answer(): Promise<Response> {
    access = await settings.authenticate(c);
    authorize(access, route, params);
    requireSameRelease(c);

    const reply = await route.handle({
      c,
      access,
      params,
      types: settings.types,
      maxBodyBytes: settings.maxBodyBytes,
      query: readQuery(route, c),
      body: await readBody(route, c, settings.maxBodyBytes),
      client,
      shared: async () => settings.sharedBy(await client()),
      holdClient() {
        let release!: () => void;
        kept = new Promise((resolve) => release = resolve);
        return async () => {
          release();
          await disposed;
        };
      },
      toPublicError: (error) => ({ error: explain(error).error }),
    });
    return isResponse(reply) ? reply : c.body(replyJson(c, reply), 200, { "Content-Type": "application/json" });
  }

  async function dispose(): Promise<void> {
    await kept;
    try {
      await (await opened?.catch(() => undefined))?.dispose?.();
    } catch (error) {
      settings.log("warn", "Disposing of a request's client failed", { ...fields, error: describeError(error) });
    }
  }

  c.header("Cache-Control", "no-store");
  c.header("X-Content-Type-Options", "nosniff");
  const reply = answer().catch(async (error: unknown) => {
    await discardBody(c.req.raw, settings.maxBodyBytes);
    // Hono's HTTPException, from an auth or client function that wants a reply of its own.
    if (error instanceof Error && "getResponse" in error) throw error;
    const explained = explain(withHttpHint(error, access));
    if (explained.status === 503 && route.sendsEvents && isEventSource(c)) {
      return eventsReply(c, RETRY_FIELD + errorEvent(explained));
    }
    return errorReply(c, explained);
  });
  // Otherwise nothing is left to do after the reply, or after a disconnect.
  const needsCleanup = settings.clientPerRequest || route.scope === "consume";
  const disposed: Promise<void> | undefined = needsCleanup ? reply.then(dispose, dispose) : undefined;
  if (!disposed) return reply;
  return waitUntil(c, disposed) ? reply : reply.finally(() => kept ? undefined : disposed);
}

function clientOf(opened: RequestClient | undefined): Client {
  if (typeof opened?.client?.producer === "function") return opened.client;
  // The fault is the server's, and must not reach the caller as a 400.
  throw new Error("The router's client function must give { client, dispose }");
}

/** Cloudflare Workers cancel a request when its caller disconnects, which would leave its claimed messages leased. */
function waitUntil(c: Context, work: Promise<void>): boolean {
  try {
    c.executionCtx.waitUntil(work);
    return true;
  } catch {
    // Hono throws where the runtime has no execution context.
    return false;
  }
}

/** Not `instanceof`: Hono's Node server replaces the global class. */
function isResponse(reply: unknown): reply is Response {
  return typeof (reply as Response | null)?.arrayBuffer === "function";
}

export function errorReply(c: Context, explained: PublicError): Response {
  return c.json({ error: explained.error }, explained.status as ContentfulStatusCode, errorHeaders(explained));
}

function readQuery(route: Route, c: Context): unknown {
  if (!c.req.url.includes("?")) return route.query && check(route.query, {}, "query");
  const entries = Object.entries(c.req.queries()) as [string, string[]][];
  const repeated = entries.find(([, values]) => values.length > 1);
  if (repeated) throw invalidArgument(`Invalid query: ${quote(repeated[0])} is given twice`, "Give it once.");
  return check(
    route.query ?? noFields(),
    Object.fromEntries(entries.map(([name, [value]]) => [name, value])),
    "query",
  );
}

async function readBody(route: Route, c: Context, maxBytes: number): Promise<unknown> {
  if (route.name.startsWith("GET ")) return undefined;
  const values = await readValues(c, maxBytes);
  if (route.parse) return route.parse(values, c);
  if (values.length > 1 || Array.isArray(values[0]?.value)) {
    throw new RouterError("INVALID_BODY", "The body must be one JSON object", "Send one request for each.");
  }
  // Some languages write `null` for no body.
  return check(route.body ?? noFields(), values[0]?.value ?? {}, "body");
}
