import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { it } from "node:test";
import { Validator } from "@seriousme/openapi-schema-validator";
import * as v from "valibot";
import { openApiDocument } from "../../src/http/openapi.ts";
import { operations } from "../../src/http/operations.ts";
import { routeTable } from "../../src/http/routes/table.ts";

/** Fails unless a reply has just the fields that its route declares. */
export async function assertDeclared(method: string, path: string, response: Response) {
  if (!response.ok || !response.headers.get("Content-Type")?.startsWith("application/json")) return;
  const called = `${method} ${path.split("?")[0]}`;
  const { name } = routeTable().find(({ name }) => new RegExp(`^${name.replace(/:\w+/g, "[^/]+")}$`).test(called))!;
  const { reply } = operations()[name];
  const body = await response.clone().json();
  assert.deepEqual(v.parse("kind" in reply ? reply : reply["application/json"], body), body, called);
}

it("the OpenAPI document is valid, and has the schemas that check requests", async () => {
  const document = JSON.parse(JSON.stringify(openApiDocument(routeTable())));
  const validator = new Validator();
  assert.deepEqual(await validator.validate(structuredClone(document)), { valid: true });
  assert.equal(validator.version, "3.1");
  validator.resolveRefs();

  const operations = Object.values(document.paths).flatMap((path) => Object.values(path));
  assert.equal(new Set(operations.map(({ operationId }) => operationId)).size, routeTable().length);
  const { schema } = document.paths["/topics/{topic}/groups/{group}/pull"].post.requestBody.content["application/json"];
  assert.deepEqual([schema.required, schema.additionalProperties], [[], false]);
  assert.deepEqual(schema.properties.versions.anyOf[0], {
    type: "array",
    items: { type: "integer", minimum: 1 },
    minItems: 1,
  });
});

it("docs/http.md lists every route with its scope", () => {
  const page = readFileSync(new URL("../../docs/http.md", import.meta.url), "utf8");
  const listed = Array.from(page.matchAll(/^\| `([A-Z]+ \/\S*)` +\| (\w+)/gm), ([, name, scope]) => `${name} ${scope}`);
  const served = [...routeTable().map(({ name, scope }) => `${name} ${scope}`), "GET /dashboard none"];
  assert.deepEqual(listed.sort(), served.sort());
});
