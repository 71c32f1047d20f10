/** One entry of the route table. The router, the OpenAPI document and the checks of access are all made from it. */
import type { Context } from "hono";
import type { Client } from "../client.ts";
import type { Schema } from "../util/checks.ts";
import type { Api } from "./api.ts";
import type { Access, Scope } from "./auth.ts";
import type { BodyValue } from "./body.ts";
import type { ErrorBody } from "./errors.ts";
import type { Shared } from "./shared/shared.ts";
import type { TopicTypes } from "./topic-types.ts";

export interface Call<Query = unknown, Body = unknown> {
  c: Context;
  /** Made on first use, so that a request that is refused opens no connection. */
  client(): Promise<Client>;
  /** What this request shares with the others that have its client. */
  shared(): Promise<Shared>;
  access: Access;
  types: TopicTypes;
  maxBodyBytes: number;
  /** The path's parameters. The caller is known to have access to `topic` and `group`. */
  params: Record<"topic" | "group" | "key" | "schedule", string>;
  query: Query;
  body: Body;
  /** Keeps the client beyond the reply, until the returned function disposes of it. */
  holdClient(): () => Promise<void>;
  /** For an error that comes after the status has been sent. */
  toPublicError(error: unknown): ErrorBody;
}

type Part<Name extends keyof Api, Key extends string> = Api[Name] extends Record<Key, infer Value> ? Value : never;

export interface Route<Name extends keyof Api = keyof Api, Query = unknown, Body = unknown> {
  name: Name;
  /** With `"any"`, valid credentials are enough. */
  scope: Scope | "any";
  /** Its handler keeps to the caller's `tenants`. Without this, a caller that has such a list is refused. */
  keepsToTenants?: true;
  /** A caller that has a list of groups is refused. That goes without saying for an admin route that names no group. */
  affectsEveryGroup?: true;
  query?: Schema<Part<Name, "query">, Query>;
  body?: Schema<Part<Name, "json">, Body>;
  /** Optional request headers, and what each is for. */
  headers?: Record<string, string>;
  /** In place of checking one value against `body`: for a route that takes NDJSON. */
  parse?(values: BodyValue[], c: Context): Body;
  /** It replies with server-sent events. */
  sendsEvents?: true;
  handle(call: Call<Query, Body>): Promise<Part<Name, "reply"> | Response>;
}

/** Has the compiler check an entry against `Api`. */
export function route<Name extends keyof Api, Query = undefined, Body = undefined>(
  entry: Route<Name, Query, Body>,
): Route {
  return entry as unknown as Route;
}

export function methodAndPath({ name }: Route): [method: string, path: string] {
  return name.split(" ") as [string, string];
}

/** The reply of a call that has no result. It is an object so that every reply can be parsed as JSON. */
export async function done(work: Promise<void>): Promise<Record<string, never>> {
  await work;
  return {};
}
