import assert from "node:assert/strict";
import { Hono } from "hono";
import { hc } from "hono/client";
import { etag } from "hono/etag";
import { Hono as Hono4 } from "hono4";
import { createClient, createLeanClient, type Database, defineMessage } from "pgtopic";
import { createApiRouter, type Router } from "pgtopic/hono";
import * as v from "valibot";
import { onEach, range, rejectsWith, sleep, until, V1 } from "../support/fixture.ts";
import { createCaller, ids, message } from "./caller.ts";
import { serving } from "./serving.ts";

/** The real database, with a call each time that a statement brings back the payload "marked". */
function watched(database: Database, onMarked: () => unknown): Database {
  return {
    ...database,
    async query(text, params) {
      const result = await database.query(text, params);
      if (JSON.stringify(result.rows).includes("marked")) await onMarked();
      return result as never;
    },
  };
}

onEach("the router in an application", (test) => {
  test("mounts in Hono 4 and 5, and leaves their own routes alone", async ({ client }) => {
    const router = createApiRouter({ client, auth: { tokens: [{ token: "t", scopes: ["admin"], topics: ["a/b"] }] } });
    for (const App of [Hono, Hono4 as never as typeof Hono]) {
      const app = new App().use("/v1/*", async (c, next) => {
        await c.req.json();
        await next();
      });
      app.route("/v1/:tenant/log", router).route("/", router).on(
        ["GET", "POST"],
        ["/own", "/metrics"],
        (c) => c.text("own"),
      );
      const { ok, fails } = createCaller(app.request, "t");
      assert.equal((await ok("PUT /v1/acme/log/topics/a%2Fb", { retention: "1s" })).retention, 1000);
      await fails("403 FORBIDDEN", /"c"/, "PUT /topics/c");
      assert.equal(await (await app.request("/own")).text(), "own");
      assert.equal((await app.request("/dashboard")).status, 404);
      assert.equal(await (await app.request("/metrics", { method: "POST" })).text(), "own");
      const { headers } = await fails("405 METHOD_NOT_ALLOWED", /takes GET/, "POST /v1/acme/log/topics/t", {});
      assert.equal(headers.get("Allow"), "GET, HEAD, PUT, PATCH, DELETE");
      assert.match(headers.get("Content-Type"), /^application\/json/);
    }
    const { as } = serving(client);
    assert.match(await (await as().send("GET /dashboard")).text(), /^<!doctype html>/);
    await as().fails("404 ROUTE_NOT_FOUND", /openapi/, "GET /topic");
    await as().fails("405 METHOD_NOT_ALLOWED", /takes POST\.$/, "GET /topics/t/groups/g/pull");
  });

  test("streams behind etag(), and gives a server's URL to which a path can be added", async ({ client }) => {
    await client.topics.register("t");
    const { router } = serving(client, { auth: false });
    const app = new Hono().use(etag()).route("/pgtopic", router).route("/", router);
    const { ok, stream } = createCaller(app.request);
    const events = await stream("/pgtopic/topics/t/stream");
    assert.equal((await events.block())!.id, "0");
    await events.close();
    for (const prefix of ["/pgtopic", ""]) {
      const [{ url }] = (await ok(`GET ${prefix}/openapi.json`)).servers;
      assert.equal(
        new URL(`${url}/topics`, `http://localhost${prefix}/openapi.json`).href,
        `http://localhost${prefix}/topics`,
      );
    }
  });

  test("keeps an EventSource reconnecting through an outage", async ({ client, newClient, database }) => {
    await client.topics.register("t");
    let down = false;
    const refused = Object.assign(new Error("connect ECONNREFUSED"), { code: "ECONNREFUSED" });
    const flaky: Database = {
      ...database,
      query: (...call) => down ? Promise.reject(refused) : database.query(...call),
    };
    const { stream, fails } = serving(newClient({ retryFor: 0 }, flaky));
    const connect = (headers = {}) => stream("/topics/t/stream", { Accept: "text/event-stream", ...headers });
    const first = await connect();
    const resume = { "Last-Event-ID": (await first.block())!.id };
    down = true;
    await client.producer("t", V1).produce("during");
    for (const events of [first, await connect(resume), await connect()]) {
      assert.equal(JSON.parse((await events.block())!.data).error.code, "DATABASE_UNAVAILABLE");
      assert.equal(await events.block(), undefined);
    }
    await fails("503 DATABASE_UNAVAILABLE", /Try again/, "GET /topics/t/stream");
    down = false;
    const resumed = await connect(resume);
    assert.deepEqual(ids(await resumed.take(1)), [1]);
    await resumed.close();
  });

  test("runs on a lean client, which refuses what it has left out", async ({ database, schema }) => {
    const lean = createLeanClient(database, { schema });
    await rejectsWith(lean.migrate(), "INVALID_ARGUMENT", /lean client cannot migrate/);
    const transactional = () => lean.consumer("t", defineMessage({ version: 1 }), { group: "g", transactional: true });
    for (const call of [transactional, () => lean.topic({} as never), () => lean.worker([])]) {
      await rejectsWith(call, "INVALID_ARGUMENT", /lean client cannot.*createClient/);
    }
    const { ok } = serving(lean);
    await ok("PUT /topics/t");
    assert.equal((await ok("POST /topics/t/messages", message(1))).id, 1);
  });

  test("says what is wrong with its own set-up", async ({ client }) => {
    await rejectsWith(() => serving(client, { types: { t: [V1, V1] } }), "INVALID_ARGUMENT", /same version/);
    const { fails, logs } = serving(client, { client: (() => client) as never });
    await fails("500 INTERNAL_ERROR", /server's log/, "GET /topics");
    assert.match(logs.join(), /must give { client, dispose }/);
  });

  test("answers Hono's typed client", async ({ client }) => {
    const { router } = serving(client, { auth: false });
    const topic = hc<Router>("http://localhost", { fetch: router.request }).topics[":topic"];
    const param = { topic: "t" };
    await topic.$put({ param, json: {} });
    await topic.messages.$post({ param, json: [message("a"), message("b")] });
    assert.deepEqual(ids(await (await topic.messages.$get({ param, query: { from: "2" } })).json()), [2]);
  });

  test("enforces types, and applies no transform", async ({ client }) => {
    const Cents = defineMessage({ version: 1, schema: v.pipe(v.number(), v.transform((n) => BigInt(n * 100))) });
    const Text = defineMessage({ version: 2, schema: v.pipeAsync(v.string(), v.transformAsync(async (s) => await s)) });
    const { ok, fails } = serving(client, { types: { t: [Cents, Text] } });
    for (const name of ["t", "constructor"]) await client.topics.register(name);
    const post = "POST /topics/t/messages";
    await fails(
      "422 INVALID_PAYLOAD",
      /^Line 2: .*version 2/,
      post,
      '{"version":1,"payload":1}\n{"version":2,"payload":2}',
    );
    await fails("400 INVALID_ARGUMENT", /versions are: 1, 2/, post, { version: 3, payload: 1 });
    await fails("400 INVALID_ARGUMENT", /version 3/, "POST /topics/t/groups/g/pull", { versions: [3] });
    await ok("POST /topics/constructor/messages", { version: 3, payload: "unchecked" });

    await ok(post, [message(5), { version: 2, payload: "five" }]);
    const unfit = await client.producer("t", V1).produce("no number");
    const { messages } = await ok("POST /topics/t/groups/g/pull", { versions: [1, 2] });
    assert.deepEqual(messages.map(({ payload }) => payload), [5, "five"]);
    assert.deepEqual(ids(await ok("GET /topics/t/groups/g/dead")), [unfit.id]);
    assert.equal((await client.consumer("t", Cents, { group: "native" }).pull()).messages[0].payload, 500n);
  });

  test("checks each name against its own type", async ({ client }) => {
    await client.topics.register("t");
    const Paid = defineMessage({ name: "Paid", version: 1, schema: v.number() });
    const Noted = defineMessage({ name: "Noted", version: 1, schema: v.string() });
    const { ok, fails } = serving(client, { types: { t: [Paid, Noted] } }).as("all");
    const post = "POST /topics/t/messages";
    await ok(post, [message(5, { name: "Paid" }), message("five", { name: "Noted" })]);
    await fails("422 INVALID_PAYLOAD", /"Noted" version 1/, post, message(5, { name: "Noted" }));
    await fails("400 INVALID_ARGUMENT", /types are: "Paid" version 1, "Noted" version 1/, post, message(5));
    await fails("400 INVALID_ARGUMENT", /"Payed"/, "POST /topics/t/groups/g/pull", {
      types: [{ name: "Payed", version: 1 }],
    });
  });

  test("gives a value with its own version, when that rises during the read", async ({ client, newClient, database }) => {
    await client.topics.register("t", { compacted: true });
    const set = (version: number, value: string) => client.kv("t", defineMessage({ version })).set("k", value);
    await set(2, "marked");
    const { send } = serving(newClient({}, watched(database, () => set(3, "newer"))));
    const response = await send("GET /topics/t/keys/k");
    assert.deepEqual([await response.json(), response.headers.get("Message-Version")], ["marked", "2"]);
  });

  test("disposes of a request's client once, and of a stream's when it ends", async ({ client, newClient }) => {
    await client.topics.register("t");
    let open = 0;
    const { ok, fails, send, stream } = serving(client, {
      client() {
        open++;
        const own = newClient();
        return { client: own, dispose: () => own.close().then(() => open--) };
      },
    });
    await ok("GET /topics/t");
    await fails("404 TOPIC_NOT_FOUND", /none/, "GET /topics/none/stream");
    await send("HEAD /topics/t/stream");
    assert.equal(open, 0);

    const events = await stream("/topics/t/stream");
    await ok("POST /topics/t/messages", message(1));
    assert.deepEqual([ids(await events.take(1)), open], [[1], 1]);
    await events.close();
    await until(() => open === 0);

    const hangUp = new AbortController();
    await send("GET /topics/t/stream", undefined, { signal: hangUp.signal });
    hangUp.abort();
    await until(() => open === 0);

    const doomed = await stream("/topics/t/stream");
    await doomed.block();
    await client.topics.destroy("t", { force: true });
    assert.equal(JSON.parse((await doomed.block())!.data).error.code, "TOPIC_NOT_FOUND");
    assert.deepEqual([await doomed.block(), open], [undefined, 0]);
  });

  test("frees what a pull claimed as its caller left", async ({ client, newClient, database }) => {
    await client.topics.register("t");
    const consumer = client.consumer("t", V1, { group: "g" });
    await consumer.pull();
    await client.producer("t", V1).produce("marked");
    const hangUp = new AbortController();
    const leaving = watched(database, () => hangUp.abort());
    const { send } = serving(newClient({}, leaving));
    await send("POST /topics/t/groups/g/pull", { versions: [1], lease: "1h" }, { signal: hangUp.signal });
    assert.ok(hangUp.signal.aborted);
    assert.deepEqual((await consumer.pull()).messages.map(({ id, attempt }) => [id, attempt]), [[1, 1]]);
  });

  test("reads nothing more for a reader that has stopped", async ({ client, newClient, database }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch(range(2000).map(() => ({ payload: "marked" })));
    let pages = 0;
    const { stream } = serving(newClient({}, watched(database, () => pages++)));
    const events = await stream("/topics/t/stream?from=earliest");
    await events.take(1);
    await sleep(200);
    assert.equal(pages, 1);
    assert.deepEqual(ids(await events.take(1999)), range(1999, 2));
    await events.close();
  });

  test("keeps the database's own words for the log", async ({ client, database, schema, run, advance }) => {
    const { id } = await client.topics.register("t");
    await run(`ALTER TABLE $.message_log_${id} ADD CONSTRAINT hidden_rule CHECK (false)`);
    const { fails, send, logs } = serving(client);
    for (const body of [message("private"), [message("private"), { version: 2, payload: 1 }]]) {
      const error = await fails("500 DATABASE_ERROR", /server's log/, "POST /topics/t/messages", body);
      assert.doesNotMatch(error.message + error.hint, new RegExp(`hidden|${schema}`));
      assert.match(logs.at(-1)!, /hidden_rule/);
    }
    assert.doesNotMatch(logs.join(), /private/);

    await client.schedules.register("tick", { cron: "@hourly", topic: "t", type: V1, payload: 1 });
    await advance(3_600_000);
    await client.upkeep.runOnce();
    await run(`UPDATE $.worker SET error = 'error: relation "hidden_table" does not exist'`);
    assert.match((await client.schedules.list())[0].error!, /hidden_rule/);
    for (const path of ["/workers", "/schedules", "/topics/t/warnings", "/topics/t/health"]) {
      const text = await (await send(`GET ${path}`)).text();
      assert.match(text, /not sent over HTTP/, path);
      assert.doesNotMatch(text, /hidden/, path);
    }

    assert.match(await (await send("GET /topics/t/warnings")).text(), /Schedule \\"tick\\" is failing/);

    const unmigrated = serving(createClient(database, { schema: `${schema}_none` }));
    await unmigrated.fails("503 NOT_MIGRATED", /migrate/, "GET /topics");
  });
});
