/** Run by tools/test-edge.mjs. */
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { after, before, describe, it } from "node:test";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { createClient } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import postgres from "postgres";
import { root } from "../../../tools/bootstrap.mjs";
import { startPostgres } from "../../../tools/postgres.mjs";
import { createCaller, ids, message } from "../caller.ts";
import { httpSuite } from "../suite.ts";
import { range, sleep, until, V1 } from "../../support/fixture.ts";
import { clientsOn } from "./clients.ts";
import { bundleWorker, runtimes, startPgBouncer } from "./programs.ts";
import { type Relay, startRelay } from "./relay.ts";

const LIMIT = { timeout: 90_000 };
const BIG = { messages: 8000, bytes: 8000 };
const fragments = process.argv.slice(2);
const token = crypto.randomUUID();

const server = await startPostgres({ durable: false });
const bouncer = await startPgBouncer(server.url);
const sql = postgres(server.url, { onnotice() {} });
const client = createClient(postgresAdapter(sql));
await client.migrate();
await client.topics.register("big");
await client.producer("big", V1).produceBatch(range(BIG.messages).map(() => ({ payload: "x".repeat(BIG.bytes) })));

function suite(title: string, define: () => void) {
  if (fragments.every((fragment) => title.toLowerCase().includes(fragment))) describe(title, define);
}

function onHost(runtime: keyof typeof runtimes, pooled: boolean) {
  let relay: Relay;
  let host: Awaited<ReturnType<typeof runtimes.workerd>>;
  const base = () => `http://127.0.0.1:${host.port}/pgtopic`;
  const target = { token, client, fetch: (path: string, init?: RequestInit) => fetch(base() + path, init) };
  const { ok, fails, stream } = createCaller(target.fetch, token);

  before(async () => {
    relay = await startRelay(pooled ? bouncer.url : server.url);
    // One of the passes has Hono 4 in place of Hono 5.
    const bundling = { alias: pooled ? { hono: "hono4" } : {} };
    host = await runtimes[runtime]({ databaseUrl: relay.url, token, pooled }, bundling) as typeof host;
  });
  after(async () => {
    await host?.stop();
    await relay.close();
  });

  function test(title: string, body: (note: (text: string) => void) => Promise<void>) {
    it(title, LIMIT, (t) =>
      body((text) => t.diagnostic(text)).catch((error) => {
        t.diagnostic(`The host's output ends with:\n${host.output().slice(-2000)}`);
        throw error;
      }));
  }

  httpSuite((title, body) => test(title, () => body(target)), { server: true, lean: runtime === "workerd" });

  if (runtime === "workerd") {
    test("drains when its cron, a produce or a due message wakes it, and leaves the database alone between", async () => {
      const billed = (id: number) => until(() => host.output().includes(`Billing order ${id}\n`));
      await client.topics.register("orders");
      const first = await client.producer("orders", V1).produce("tea");
      assert.equal((await host.triggerCron()).outcome, "ok");
      await billed(first.id);
      const [now, later] = await ok("POST /topics/orders/messages", [
        message("cake"),
        message("bill", { delay: "3s" }),
      ]);
      await billed(now.id);
      await billed(later.id);
      await until(async () => (await client.groups.list("orders"))[0].committed === later.id);
      await until(() => relay.connections() === 0, 20_000);
      const { roundTrips } = relay.counts;
      await sleep(3000);
      assert.equal(relay.counts.roundTrips, roundTrips);
    });

    test("has closed the connection of every request and stream", () => until(() => relay.connections() === 0, 20_000));
  }
  if (pooled) return;

  if (runtime === "workerd" || runtime === "deno") {
    test("makes few round trips to the database", async (note) => {
      const topic = `/topics/trips-${runtime}`;
      await ok(`PUT ${topic}`);
      const trips: Record<string, number> = {};
      async function counted(name: string, path: string, body: unknown) {
        const { roundTrips } = relay.counts;
        const reply = await ok(`POST ${topic}/${path}`, body);
        trips[name] = Math.min(trips[name] ?? Infinity, relay.counts.roundTrips - roundTrips);
        return reply;
      }
      // The first passes create the group, and prepare the statements on each pooled connection.
      for (const _ of range(8)) {
        await counted("produce", "messages", range(100).map((n) => message(n)));
        const { lease, messages } = await counted("pull", "groups/g/pull", { versions: [1] });
        await counted("extend", "groups/g/extend", { lease });
        await counted("settle", "groups/g/settle", { lease, done: ids(messages) });
      }
      note(`Round trips on the wire: ${JSON.stringify(trips)}`);
      assert.deepEqual(Object.values(trips), Array(4).fill(runtime === "deno" ? 1 : 3));
    });
  }

  test("reads no further ahead than a slow reader's socket holds", async (note) => {
    const start = relay.counts.bytesRead;
    const events = await stream("/topics/big/stream?from=earliest");
    await events.take(1);
    for (let seen = 0; relay.counts.bytesRead - seen > 100_000; await sleep(600)) seen = relay.counts.bytesRead;
    const ahead = relay.counts.bytesRead - start;
    note(`Read ${(ahead / 1e6).toFixed(1)} of ${BIG.messages * BIG.bytes / 1e6} MB`);
    assert.ok(ahead < BIG.messages * BIG.bytes / 2);
    assert.deepEqual(ids(await events.take(BIG.messages / 2)), range(BIG.messages / 2, 2));
    await events.close();
  });

  test("answers 503 during an outage, and recovers", async () => {
    relay.cut();
    const refusal = fails("503 DATABASE_UNAVAILABLE", /Try again/, "POST /topics/big/messages", message(1));
    const { headers, message: text } = await refusal.finally(relay.mend);
    assert.equal(headers.get("Retry-After"), "2");
    assert.equal(text, "The database is unavailable");
    await until(() => ok("GET /topics/big").catch(() => false));
  });

  if (runtime === "node") {
    test("serves the Python worker of docs/http.md", async () => {
      const [, code] = /```python\n(.*?)```/s.exec(readFileSync(join(root, "docs/http.md"), "utf8"))!;
      await client.topics.register("invoices");
      await ok("POST /topics/invoices/messages", [message({ cents: 950 }), message({}), message({ cents: 5 })]);
      const env = { PATH: process.env.PATH, PGTOPIC_URL: base(), PGTOPIC_TOKEN: token };
      // Without site packages, so that only the standard library can be imported.
      const worker = promisify(execFile)("python3", ["-I", "-S", "-u", "-c", code], { env });
      const ended = worker.catch((error) => error);
      await until(async () => worker.child.exitCode !== null || (await client.groups.list("invoices"))[0]?.retrying)
        .finally(() => worker.child.kill());
      const { stdout, stderr } = await ended;
      assert.equal(stdout, "Billed 950 cents\nBilled 5 cents\n", stderr);
      const [{ committed, lag }] = await client.groups.list("invoices");
      assert.deepEqual({ committed, lag }, { committed: 1, lag: 1 });
    });

    test("ends its streams and exits on SIGTERM", async () => {
      const events = await stream("/topics/big/stream");
      await events.block();
      const stopping = host.stop("SIGTERM");
      assert.equal(await events.block(), undefined);
      assert.equal(await stopping, 0);
    });
  }
}

describe("the entry files", () => {
  after(async () => {
    await client.close();
    await sql.end();
    await bouncer.stop();
    await server.destroy();
  });

  suite("the Worker's bundle", () => {
    const hasDashboard = ({ sources }: { sources: string[] }) => sources.some((path) => path.includes("/dashboard/"));
    const size = ({ code }: { code: string }) =>
      `${Math.round(Buffer.byteLength(code) / 1024)} KiB, ${Math.round(gzipSync(code).length / 1024)} KiB gzipped`;

    it("has the dashboard only with createRouter", async (t) => {
      const resolveDir = join(root, "playground/edge");
      const entry = readFileSync(join(resolveDir, "cloudflare.ts"), "utf8");
      const contents = entry.replaceAll("createLeanRouter", "createRouter");
      const [lean, full] = [
        await bundleWorker(),
        await bundleWorker({ stdin: { contents, resolveDir, loader: "ts" } }),
      ];
      t.diagnostic(`createLeanRouter: ${size(lean)}. createRouter: ${size(full)}`);
      assert.deepEqual([hasDashboard(lean), hasDashboard(full)], [false, true]);
      assert.ok(gzipSync(lean.code).length < 160 * 1024, "The Worker's bundle has outgrown its budget");
    });

    it("needs no module of Node's for the router, so that a browser can run it", async () => {
      const stdin = { contents: 'export * from "pgtopic/hono";', resolveDir: root };
      const { code } = await bundleWorker({ stdin, platform: "browser", conditions: [], external: [] });
      assert.match(code, /createRouter/);
    });
  });

  it("produce in SQL works through PgBouncer", async () => {
    await client.topics.register("pooled");
    const pooled = postgres(bouncer.url, { prepare: false });
    const produce = (n: number) =>
      pooled`SELECT pgtopic.produce('pooled', 1, to_json(${n}::integer), key => ${n}::integer)`;
    await Promise.all(range(40).map(produce)).finally(() => pooled.end());
    assert.equal((await client.consumer("pooled", V1, { group: "g" }).drain(() => {})).handled, 40);
  });

  for (const runtime of ["workerd", "deno", "bun"] as const) {
    suite(`clients on ${runtime}`, () => clientsOn(runtime, client, server.url));
  }

  for (const pooled of [false, true]) {
    for (const runtime of Object.keys(runtimes) as (keyof typeof runtimes)[]) {
      suite(`${runtime}, ${pooled ? "through PgBouncer" : "direct"}`, () => onHost(runtime, pooled));
    }
  }
});
