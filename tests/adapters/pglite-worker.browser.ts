// Two PGliteWorkers in one page stand for two tabs: they elect a leader in the same way.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { basename } from "node:path";
import { it } from "node:test";
import { build } from "esbuild";
import { pgliteSnapshot } from "../../tools/pglite-snapshot.mjs";
import { launchBrowser, withPage } from "../support/browser.ts";

const WORKER = `
  import { PGlite } from "/dist/index.js";
  import { worker } from "/dist/worker/index.js";
  worker({
    async init({ meta }) {
      const loadDataDir = meta.first ? await (await fetch("/snapshot")).blob() : undefined;
      return PGlite.create({ dataDir: "idb://test", loadDataDir });
    },
  });`;

const PAGE = `
  import { createClient, defineMessage } from "pgtopic";
  import { pgliteAdapter } from "pgtopic/pglite";
  import { PGliteWorker } from "/dist/worker/index.js";

  export async function run() {
    const open = (first) => PGliteWorker.create(new Worker("/worker.js", { type: "module" }), { meta: { first } });
    const leader = await open(true);
    await leader.query("SELECT 1");
    const client = createClient(pgliteAdapter(await open(false)), { logger: {} });
    const V1 = defineMessage({ version: 1 });
    const codeOf = (topic) => client.producer(topic, V1).produce(0).catch(({ code }) => code);
    const codes = [await codeOf("t")];
    await client.migrate();
    await client.topics.register("t");
    await client.topics.register("gone");
    await client.producer("gone", V1).produce(0);
    await client.topics.destroy("gone", { force: true });
    codes.push(await codeOf("unknown"), await codeOf("gone"));

    let arrived;
    const send = (payload) => new Promise((resolve) => (arrived = resolve, client.producer("t", V1).produce(payload)));
    const settle = () => new Promise((resolve) => setTimeout(resolve, 1500));
    client.consumer("t", V1, { group: "g", pollInterval: "1h", upkeep: false }).consume(({ payload }) => arrived(payload));
    const seen = [await send(1)];
    await settle();
    await leader.close();
    await client.topics.list();
    await settle();
    seen.push(await send(2));
    await client.close();
    return { codes, seen };
  }`;

it("a PGliteWorker gives PGlite's errors, and wakes consumers after its leader has closed", async () => {
  const { outputFiles } = await build({
    stdin: { contents: PAGE, resolveDir: "." },
    external: ["/dist/*"],
    bundle: true,
    format: "esm",
    write: false,
  });
  const files = {
    "/": "",
    "/favicon.ico": "",
    "/page.js": outputFiles[0]!.text,
    "/worker.js": WORKER,
    "/snapshot": await readFile(await pgliteSnapshot()),
  };
  const types = { js: "text/javascript", wasm: "application/wasm" };
  const server = createServer(async ({ url }, response) => {
    const body = files[url!] ?? await readFile(`node_modules/@electric-sql/pglite${url}`).catch(() => undefined);
    const type = types[basename(url!).split(".").at(-1)!] ?? "text/html";
    response.writeHead(body === undefined ? 404 : 200, { "Content-Type": type }).end(body);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const browser = await launchBrowser();
  try {
    await withPage(browser, `http://127.0.0.1:${server.address().port}/`, async (page) => {
      assert.deepEqual(await page.evaluate(`import("/page.js").then(({ run }) => run())`), {
        codes: ["NOT_MIGRATED", "TOPIC_NOT_FOUND", "TOPIC_NOT_FOUND"],
        seen: [1, 2],
      });
      // The leader logs each failed statement. Firefox gives only the error's class.
    }, { expectedErrors: [/does not exist/, /^Error$/] });
  } finally {
    await browser.close();
    server.close();
  }
});
