/** The OpenAPI 3.1 document, made from the route table. */
import { type ConversionConfig, type JsonSchema, toJsonSchema, toJsonSchemaDefs } from "@valibot/to-json-schema";
import type { Context } from "hono";
import * as v from "valibot";
import type { Schema } from "../util/checks.ts";
import { operations } from "./operations.ts";
import { replies } from "./replies.ts";
import { methodAndPath, type Route } from "./route.ts";

const CONVERSION: ConversionConfig = {
  target: "draft-2020-12",
  typeMode: "input",
  overrideSchema: ({ valibotSchema }) => (valibotSchema as { jsonSchema?: JsonSchema }).jsonSchema,
  overrideRef: ({ referenceId }) => `#/components/schemas/${referenceId}`,
};

export function openApiDocument(routes: readonly Route[]): Record<string, unknown> {
  const paths: Record<string, Record<string, unknown>> = {};
  for (const route of routes) {
    const [method, path] = methodAndPath(route);
    (paths[path.replace(/:(\w+)/g, "{$1}")] ??= {})[method.toLowerCase()] = operation(route);
  }
  return {
    openapi: "3.1.0",
    info: { title: "pgtopic", version: "1", description: "A message log in Postgres." },
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: { bearer: { type: "http", scheme: "bearer" } },
      schemas: toJsonSchemaDefs(replies(), CONVERSION),
    },
  };
}

/** What goes before each path, with no slash at its end. At the root that cannot be relative. */
export function serverUrl(c: Context): string {
  const url = new URL(c.req.url);
  if (c.req.header("X-Forwarded-Proto") === "https") url.protocol = "https:";
  return url.pathname.slice(0, url.pathname.lastIndexOf("/")) || url.origin;
}

function operation(route: Route): object {
  const { scope, query, body, headers = {} } = route;
  const { id, summary, reply } = operations()[route.name];
  const text = { type: "string" };
  return {
    operationId: id,
    summary,
    security: [{ bearer: scope === "any" ? [] : [scope] }],
    parameters: [
      ...Array.from(route.name.matchAll(/:(\w+)/g), ([, name]) => ({ name, in: "path", required: true, schema: text })),
      ...Object.entries(query ? convert(query).properties! : {}).map(([name, schema]) => ({
        name,
        in: "query",
        schema,
      })),
      ...Object.entries(headers).map(([name, description]) => ({ name, in: "header", description, schema: text })),
    ],
    requestBody: body && {
      required: !v.is(body, {}),
      content: content({ "application/json": body, ...(route.parse && { "application/x-ndjson": v.string() }) }),
    },
    responses: {
      200: { description: "Success", content: content("kind" in reply ? { "application/json": reply } : reply) },
      default: { description: "Failure", content: content({ "application/json": replies().Error }) },
    },
  };
}

function content(schemas: Record<string, Schema<unknown>>): object {
  return Object.fromEntries(Object.entries(schemas).map(([type, schema]) => [type, { schema: convert(schema) }]));
}

function convert(schema: Schema<unknown>): JsonSchema {
  const { $schema: _draft, $defs: _shared, ...converted } = toJsonSchema(schema, {
    ...CONVERSION,
    definitions: replies(),
  });
  return converted;
}
