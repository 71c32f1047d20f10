// One file loads all of tests/http/, so that PGlite boots once.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as v from "valibot";
import { check } from "../../src/model/check.ts";
import { list } from "../../src/util/checks.ts";
import { time } from "../../src/http/fields.ts";
import "./access.ts";
import "./counts.ts";
import "./grants.ts";
import "./hosting.ts";
import "./histories.ts";
import "./middleware.ts";
import { assertDeclared } from "./openapi.ts";
import { serving } from "./serving.ts";
import "./sharing.ts";
import { httpSuite } from "./suite.ts";
import { onEach } from "../support/fixture.ts";

onEach("the HTTP suite", (test, backend) => {
  httpSuite((title, body) =>
    test(title, async ({ client }) => {
      const { router } = serving(client);
      async function fetch(path: string, init: RequestInit = {}) {
        const response = await router.request(path, init);
        if (init.method !== "HEAD") await assertDeclared(init.method!, path, response);
        return response;
      }
      await body({ fetch, token: "all", client });
    }), backend);
});

it("reads a time in any usual form that states its zone", () => {
  for (
    const clock of ["T09:00:00Z", "T09:00Z", " 10:00:00.000000+01:00", "T14:30:00+0530", " 04:00:00-05", "T10:00 01:00"]
  ) {
    assert.equal(v.parse(time(), `2030-01-31${clock}`).toISOString(), "2030-01-31T09:00:00.000Z");
  }
  for (const unclear of ["2030-01-31", "2030-01-31T09:00:00", "2030-01-31T25:00:00Z", "01/02/2030"]) {
    assert.equal(v.safeParse(time(), unclear).success, false);
  }
});

it("looks no further than a list's first bad item", () => {
  const seen: unknown[] = [];
  const positive = v.custom<number>((item) => (seen.push(item), (item as number) > 0), "must be positive");
  assert.throws(() => check(list(positive), [1, 0, -1, 2], "list"), /1 must be positive/);
  assert.deepEqual(seen, [1, 0]);
});
