// The router in this process. Callers that need sockets are in a second one, in http-callers.mjs.

import { fork } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { createClient } from "#pgtopic";
import { createApiRouter } from "#pgtopic/hono";
import { Order } from "../contenders/pgtopic.mjs";
import { payload } from "../payload.mjs";
import { openRig } from "../rig.mjs";
import { closedLoop, HEADERS, TOKEN } from "./http-callers.mjs";

const MIB = 2 ** 20;

/** A topic, and a router on a client whose statements are counted. */
async function openRouter(trial) {
  const rig = await openRig(trial);
  const queue = await rig.queue();
  const { database } = rig.contender;
  const counter = { statements: 0 };
  const counted = (call) => (...given) => (counter.statements++, call(...given));
  const router = createApiRouter({
    client: createClient({
      ...database,
      query: counted(database.query),
      transaction: (work, ...rest) => database.transaction((tx) => work({ ...tx, query: counted(tx.query) }), ...rest),
      listen: counted(async (...given) => counted(await database.listen(...given))),
    }),
    auth: { tokens: [{ token: TOKEN, scopes: ["read", "produce", "consume"] }] },
    types: { [queue.name]: Order },
  });
  return { rig, queue, router, counter, path: `/topics/${queue.name}` };
}

async function listen(app, ...address) {
  const server = createServer(getRequestListener(app.fetch));
  await once(server.listen(...address), "listening");
  return server.address();
}

/** Starts a function of http-callers.mjs. `ask` sends it a message, and resolves to its answer. */
async function secondProcess(name, params) {
  const child = fork(new URL("../trial.mjs", import.meta.url));
  child.on("exit", (code) => code && process.exit(1));
  const ask = async (message) => (child.send(message), (await once(child, "message"))[0]);
  await ask({ workload: `http-callers#${name}`, params });
  return ask;
}

async function post(app, path, body) {
  const response = await app.request(path, { method: "POST", headers: HEADERS, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return await response.json();
}

/** Answers as the router would, and stores nothing. */
function parseOnly() {
  const result = { id: 1, duplicate: false };
  return new Hono()
    .post("/topics/:topic/messages", async (c) => {
      const body = await c.req.json();
      return c.json(Array.isArray(body) ? body.map(() => result) : result);
    })
    .get("/limits", (c) => c.json({ maxBodyBytes: 4 * MIB }));
}

export async function callers(trial) {
  const { via, bare, durationMs } = trial.params;
  const { rig, queue, router, counter, path } = await openRouter(trial);
  const app = bare ? parseOnly() : router;

  let run;
  if (via === "library") {
    run = (ms) => closedLoop(ms, (n) => queue.produce(payload(n)));
  } else if (via === "direct") {
    run = (ms) => closedLoop(ms, (n) => post(app, `${path}/messages`, { version: 1, payload: payload(n) }));
  } else {
    const { port } = await listen(app, 0, "127.0.0.1");
    run = await secondProcess(via, { port, topic: queue.name });
  }

  const warmUp = await run(durationMs);
  counter.statements = 0;
  let sent;
  const ms = await rig.time(via, async () => void (sent = await run(durationMs)));
  const stored = await queue.stored();
  if (!bare && stored !== warmUp + sent) {
    throw new Error(`${warmUp + sent} messages were acknowledged, but ${stored} are stored`);
  }
  return { rate: 1000 * sent / ms, statements: counter.statements / sent };
}

export async function waiters(trial) {
  const { kind, count, idleMs } = trial.params;
  const { queue, router, counter, path } = await openRouter(trial);
  let received = 0;

  async function stream() {
    const { body } = await router.request(`${path}/stream`, { headers: HEADERS });
    for await (const text of body.pipeThrough(new TextDecoderStream())) {
      if (text.includes("data: ")) received++;
    }
  }
  async function poll(index) {
    const group = `${path}/groups/group-0`;
    for (let wait = 1000 + Math.round(20_000 * index / count);; wait = 20_000) {
      const { lease, messages } = await post(router, `${group}/pull`, { versions: [1], wait });
      if (lease === null) continue;
      await post(router, `${group}/settle`, { lease, done: messages.map(({ id }) => id) });
      received++;
    }
  }
  for (let index = 0; index < count; index++) {
    void (kind === "streams" ? stream() : poll(index));
  }
  do {
    counter.statements = 0;
    await sleep(400);
  } while (counter.statements > 1);

  counter.statements = 0;
  await sleep(idleMs);
  const idle = 1000 * counter.statements / idleMs;

  counter.statements = 0;
  await post(router, `${path}/messages`, { version: 1, payload: payload(0) });
  const expected = kind === "streams" ? count : 1;
  do await sleep(500); while (received < expected);
  if (received !== expected || await queue.stored() !== 1) {
    throw new Error(`The message arrived ${received} times`);
  }
  return { idle, message: counter.statements };
}

export async function stalledStreams(trial) {
  const { streams, stalled, messages } = trial.params;
  const { queue, router, path } = await openRouter(trial);
  const keys = streams - stalled;
  const produce = (from, to, key) =>
    queue.produceBatch(
      Array.from(
        { length: to - from },
        (_, index) => ({ payload: payload(from + index, 16_384), key: key(from + index) }),
      ),
    );
  function memory() {
    // The second collection waits for the first to free its buffers.
    globalThis.gc();
    globalThis.gc();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return (heapUsed + arrayBuffers) / MIB;
  }
  // Half of the stalled streams start in this backlog, and so read for themselves.
  await produce(0, 64, () => "backlog");

  // The kernel buffers far less for a local socket than for TCP, so the stall reaches the server.
  const socketPath = join(process.platform === "win32" ? "\\\\.\\pipe" : tmpdir(), `pgtopic-bench-${process.pid}`);
  await listen(router, socketPath);
  const before = memory();
  const ask = await secondProcess("streams", { socketPath, path, keys, stalled, messages });
  const open = memory();
  await ask("stall");
  if (process.platform !== "win32") rmSync(socketPath);

  const withStalled = memory();
  let peak = withStalled;
  for (let from = 0; from < messages; from += 256) {
    await produce(from, Math.min(from + 256, messages), (n) => `key-${n % keys}`);
    if (from % 2048 === 0) peak = Math.max(peak, memory());
  }
  await ask("finish");
  return { open: open - before, stalled: withStalled - open, growth: Math.max(peak, memory()) - withStalled };
}
