// Runs the recipe as docs/recipes.md has it, in a page whose PGlite lives in IndexedDB.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { it } from "node:test";
import { build } from "esbuild";
import { Hono } from "hono";
import { createApiRouter } from "pgtopic/hono";
import { createHarness } from "pgtopic/testing";
import { root } from "../../tools/bootstrap.mjs";
import { fencedBlocks } from "../../tools/fences.mjs";
import { launchBrowser, withPage } from "../support/browser.ts";
import { until } from "../support/fixture.ts";
import { listen } from "../support/listen.ts";

const PGLITE = "/pglite/index.js";

it("edits made offline all arrive, once and in order, through a reload and a lost reply", async () => {
  const { code } = fencedBlocks("docs/recipes.md").find(({ code }) => code.includes("idb://"))!;
  const { outputFiles } = await build({
    stdin: { contents: `${code}\nexport { client };`, loader: "ts", resolveDir: root },
    alias: { "@electric-sql/pglite": PGLITE },
    external: [PGLITE],
    bundle: true,
    format: "esm",
    write: false,
  });
  await using harness = await createHarness();
  await harness.client.topics.register("edits");
  const stored = async () => (await harness.client.topics.read("edits")).map(({ payload }) => payload.text);

  let losesReplies = false;
  const app = new Hono()
    .use("/pgtopic/*", async (c, next) => {
      await next();
      if (losesReplies) c.res = new Response(null, { status: 502 });
    })
    .route("/pgtopic", createApiRouter({ client: harness.client, auth: () => ({ scopes: ["produce"] }) }))
    .get("/page.js", (c) => c.body(outputFiles[0]!.text, 200, { "Content-Type": "text/javascript" }))
    .get("/pglite/:file{[\\w.-]+}", async (c) => {
      const file = c.req.param("file");
      const body = await readFile(join(root, "node_modules/@electric-sql/pglite/dist", file));
      return c.body(body, 200, { "Content-Type": file.endsWith(".wasm") ? "application/wasm" : "text/javascript" });
    })
    .get("*", (c) => c.html("<!doctype html><title>Edits</title>"));
  const site = await listen(app.fetch);
  const browser = await launchBrowser();
  try {
    await withPage(browser, site.url, async (page) => {
      const inPage = (body: string) => page.evaluate(`import("/page.js").then(async ({ client, save }) => ${body})`);
      await inPage(`save("doc", "online")`);
      await until(async () => (await stored()).length === 1);

      await page.context().setOffline(true);
      for (const text of ["first", "second", "third"]) await inPage(`save("doc", "${text}")`);
      // One more than the default number of attempts.
      await until(() => inPage(`(await client.retries.list("edits", "relay"))[0]?.attempt > 5`), 180_000);
      assert.deepEqual(await stored(), ["online"]);

      losesReplies = true;
      await page.context().setOffline(false);
      await page.reload();
      await inPage(`save("doc", "after the reload")`);
      await until(async () => (await stored()).length === 2, 180_000);
      losesReplies = false;
      await until(async () => (await stored()).length >= 5, 180_000);
      assert.deepEqual(await stored(), ["online", "first", "second", "third", "after the reload"]);
      assert.equal(await inPage(`client.deadLetters.count("edits", "relay")`), 0);
    }, { expectedErrors: [/Failed to load resource/] });
  } finally {
    await browser.close();
    await site.close();
  }
});
