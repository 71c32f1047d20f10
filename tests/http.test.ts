// One file loads all of tests/http/, so that PGlite boots once.
import "./http/access.ts";
import "./http/hosting.ts";
import { assertDeclared } from "./http/openapi.ts";
import { serving } from "./http/serving.ts";
import { httpSuite } from "./http/suite.ts";
import { onEach } from "./support/fixture.ts";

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
