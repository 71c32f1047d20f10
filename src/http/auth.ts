/** Authentication: who the caller is, and what it was granted. */
import type { Context, Env } from "hono";
import * as v from "valibot";
import { check, nameText } from "../model/check.ts";
import { invalidArgument } from "../model/errors.ts";
import { oneOf, options } from "../util/checks.ts";
import { RouterError } from "./errors.ts";

export const SCOPES = ["read", "produce", "consume", "admin"] as const;

/** No scope includes another. */
export type Scope = "read" | "produce" | "consume" | "admin";

export interface Access {
  scopes: readonly Scope[];
  /** Exact names. Default: every topic. */
  topics?: readonly string[] | undefined;
  /** It consumes as, sees and operates these groups alone, and cannot change a topic or cancel. Default: every group. */
  groups?: readonly string[] | undefined;
  /** It produces, reads, streams and waits for these tenants' messages alone, and can do nothing else. */
  tenants?: readonly string[] | undefined;
  /** Its idempotency keys are shared only with callers that have the same id. */
  id?: string | undefined;
}

export interface Token extends Access {
  token: string;
}

/** Bearer tokens, a function that gives `undefined` to reject the caller, or `false` to let anyone do anything. */
export type Auth<E extends Env = Env> =
  | { tokens: readonly Token[] }
  | ((c: Context<E>) => Access | undefined | Promise<Access | undefined>)
  | false;

export type Authenticate = (c: Context) => Promise<Access>;

export function createAuthenticate(auth: unknown): Authenticate {
  const identify = accessResolver(auth);
  return async (c) => {
    const access = await identify(c);
    if (!access) {
      throw new RouterError(
        "UNAUTHORIZED",
        "The request has no valid credentials",
        typeof auth === "function" ? "Sign in, and try again." : "Send the header `Authorization: Bearer <token>`.",
      );
    }
    rejectCsrf(c.req.raw);
    return access;
  };
}

function accessResolver(auth: unknown): (c: Context) => Access | undefined | Promise<Access | undefined> {
  if (auth === false) return () => ({ scopes: SCOPES });
  const entries = {
    scopes: v.array(oneOf(SCOPES), "must be an array of scopes"),
    topics: v.optional(v.array(nameText(), "must be an array of topic names")),
    groups: v.optional(v.array(nameText(), "must be an array of group names")),
    tenants: v.optional(v.array(nameText(), "must be an array of tenants")),
    id: v.optional(nameText()),
  };

  if (typeof auth === "function") {
    const schema = options(entries);
    return async (c) => {
      const access: unknown = await auth(c);
      if (!access) return undefined;
      try {
        return check(schema, access, "result of the auth function");
      } catch (cause) {
        // The fault is the server's, and must not reach the caller as a 400.
        throw new Error("The auth function must give { scopes, topics?, groups?, tenants?, id? } or undefined", {
          cause,
        });
      }
    };
  }

  if (typeof auth !== "object" || auth === null) {
    throw invalidArgument(
      "Invalid router options: auth is required",
      "Give { tokens: [{ token, scopes }] }, a function of the request, or false to let anyone do anything.",
    );
  }
  const token = v.custom<string>(
    (text) => typeof text === "string" && /^[\x21-\x7e]+$/.test(text),
    "must be printable ASCII text without spaces",
  );
  const { tokens } = check(
    options({ tokens: v.array(options({ token, ...entries }), "must be an array") }),
    auth,
    "auth",
  );
  if (new Set(tokens.map((each) => each.token)).size < tokens.length) {
    throw invalidArgument("Invalid auth: a token is listed twice", "List each token once, with all its scopes.");
  }
  const grants = tokens.map(({ token, ...access }) => ({ token, access }));
  return (c) => {
    const given = /^Bearer +(\S+)$/i.exec(c.req.header("Authorization") ?? "")?.[1] ?? "";
    // `find` would stop early, and leak by its timing which token matched.
    const [match] = grants.filter((each) => timingSafeEqual(given, each.token));
    return match?.access;
  };
}

/** Constant time, apart from the length of `given`, which the caller knows already. */
function timingSafeEqual(given: string, secret: string): boolean {
  let difference = given.length ^ secret.length;
  for (let at = 0; at < given.length; at++) difference |= given.charCodeAt(at) ^ secret.charCodeAt(at % secret.length);
  return difference === 0;
}

/**
 * Bodies need no content type, so a form on any site could post one, with the visitor's cookies or to a server with no
 * auth. A bearer token or a JSON content type proves that the request passed a CORS preflight.
 */
function rejectCsrf({ method, headers, url }: Request): void {
  if (method !== "POST" || /^Bearer /i.test(headers.get("Authorization") ?? "")) return;
  if (/^application\/[\w.+-]*json/i.test(headers.get("Content-Type") ?? "")) return;
  const [site, origin] = [headers.get("Sec-Fetch-Site"), headers.get("Origin")];
  const foreign = site ? site.endsWith("-site") : origin !== null && origin.split("//")[1] !== new URL(url).host;
  if (!foreign) return;
  throw new RouterError(
    "FORBIDDEN",
    "A page of another origin may not post this without a content type",
    "Send the header `Content-Type: application/json`.",
  );
}
