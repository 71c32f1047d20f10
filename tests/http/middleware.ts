import assert from "node:assert/strict";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import compression from "compression";
import express from "express";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { compress } from "hono/compress";
import { cors } from "hono/cors";
import { etag } from "hono/etag";
import { logger } from "hono/logger";
import { prettyJSON } from "hono/pretty-json";
import { requestId } from "hono/request-id";
import { secureHeaders } from "hono/secure-headers";
import { timeout } from "hono/timeout";
import type { Client } from "pgtopic";
import { createRemoteClient } from "pgtopic/remote";
import { backends } from "../support/databases.ts";
import { onEach, rejectsWith, V1 } from "../support/fixture.ts";
import { listen } from "../support/listen.ts";
import { createCaller, ids, message } from "./caller.ts";
import { serving } from "./serving.ts";

const AS_JSON = { headers: { "Content-Type": "application/json" } };
const callerAt = (url: string) => createCaller((path, init) => fetch(url + path, init), "all");

async function inExpress(client: Client, middleware: unknown[], body: (url: string) => Promise<void>) {
  const listener = getRequestListener(serving(client).router.fetch, { overrideGlobalObjects: false });
  const server = express().use(compression({ threshold: 0 }), ...middleware).use("/pgtopic", listener)
    .listen(0, "127.0.0.1");
  await once(server, "listening");
  await body(`http://127.0.0.1:${(server.address() as AddressInfo).port}/pgtopic`)
    .finally(() => server.close().closeAllConnections());
}

async function producesStreamsAndConsumes(url: string) {
  const { ok, stream } = callerAt(url);
  await ok("PUT /topics/t", {}, AS_JSON);
  const events = await stream("/topics/t/stream", { "Accept-Encoding": "gzip" });
  await ok("POST /topics/t/messages", [message(1), message(2)], AS_JSON);
  assert.deepEqual(ids(await events.take(2)), [1, 2]);
  await events.close();
  const remote = createRemoteClient({ url, token: "all" });
  await remote.producer("t", V1).produce(3);
  assert.equal((await remote.consumer("t", V1, { group: "g" }).drain(() => {})).handled, 3);
}

onEach("the router behind middleware", (test) => {
  test("works behind Express's compression()", ({ client }) => inExpress(client, [], producesStreamsAndConsumes));

  test("says that express.json() has read the body", ({ client }) =>
    inExpress(client, [express.json()], async (url) => {
      const { ok, fails } = callerAt(url);
      await ok("PUT /topics/t", undefined, AS_JSON);
      await fails("500 BODY_ALREADY_READ", /middleware has read/, "POST /topics/t/messages", message(1), AS_JSON);
      const producer = createRemoteClient({ url, token: "all" }).producer("t", V1);
      await rejectsWith(producer.produce(1), "INVALID_ARGUMENT", /middleware has read/);
    }));

  test("works behind an express.json() that keeps rawBody", ({ client }) => {
    const verify = (request: { rawBody: unknown }, _response: unknown, bytes: unknown) => request.rawBody = bytes;
    return inExpress(client, [express.json({ verify })], producesStreamsAndConsumes);
  });

  test("works behind Hono's usual middleware, and names one that takes the raw body", async ({ client }) => {
    const { router } = serving(client);
    const app = new Hono()
      .use(logger(() => {}), requestId(), cors(), secureHeaders(), compress(), etag(), prettyJSON(), timeout(60_000))
      .use(bodyLimit({ maxSize: 1e6 })).use("/taken/*", (c, next) => c.req.raw.text().then(next))
      .route("/pgtopic", router).route("/taken", router);
    const { url, close } = await listen(app.fetch);
    try {
      await producesStreamsAndConsumes(`${url}/pgtopic`);
      await callerAt(`${url}/taken`).fails("500 BODY_ALREADY_READ", /middleware/, "PUT /topics/t", {});
    } finally {
      await close();
    }
  });
}, backends.slice(-1));
