// The same calls through each interface. `open` binds them to a topic that has the group "g".

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import process from "node:process";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { getRequestListener } from "@hono/node-server";
import { createApiRouter } from "#pgtopic/hono";
import { createRemoteClient } from "#pgtopic/remote";
import { Order } from "../contenders/pgtopic.mjs";
import { HEADERS, TOKEN } from "./http-callers.mjs";

/** As many as a router takes in one body. */
async function inBatches(messages, send) {
  const size = Math.min(1000, Math.floor(3e6 / JSON.stringify(messages[0].payload).length));
  for (let from = 0; from < messages.length; from += size) await send(messages.slice(from, from + size));
}

async function readPages(page) {
  let count = 0;
  for (let messages, id = 1; (messages = await page(id)).length > 0; id = messages.at(-1).id + 1) {
    count += messages.length;
  }
  return count;
}

async function serve(client, names) {
  const router = createApiRouter({
    client,
    auth: { tokens: [{ token: TOKEN, scopes: ["read", "produce", "consume", "admin"] }] },
    types: Object.fromEntries(names.map((name) => [name, Order])),
  });
  const server = createServer(getRequestListener(router.fetch));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

export function library({ client }) {
  return (definition) => {
    const { name } = definition;
    const [producer, typed] = [client.producer(name, Order), client.topic(definition)];
    const consumer = (options) => client.consumer(name, Order, { group: "g", ...options });
    const drain = async (handler = () => {}, options) => (await consumer(options).drain(handler)).handled;
    return {
      produce: (payload, options) => producer.produce(payload, options),
      send: (messages) => inBatches(messages, (batch) => producer.produceBatch(batch)),
      sendTyped: (messages) =>
        inBatches(messages, (batch) => typed.produceBatch(batch.map((each) => ({ type: Order, ...each })))),
      drain,
      drainTyped: async () =>
        client.worker ? (await client.worker([typed.group("g", {}, () => {})]).drain()).handled : await drain(),
      drainWithResults: () => drain(({ payload }) => payload, { results: true }),
      consumer,
      read: () => readPages((id) => client.topics.read(name, { from: { id }, limit: 1000 })),
      waitFor: (id) => client.groups.waitFor(name, "g", id),
      cancel: (id) => client.groups.cancel(name, "g", { id }),
      append: (key, payload, expect) => typed.append(key, [{ type: Order, payload }], { expect }),
      load: (key) => typed.load(key),
      erase: (key) => client.topics.erase(name, { key }),
    };
  };
}

export async function remote({ client, names }) {
  return library({ client: createRemoteClient({ url: await serve(client, names), token: TOKEN }) });
}

export async function http({ client, names }) {
  const url = await serve(client, names);
  return ({ name }) => {
    async function call(path, body) {
      const init = { method: body ? "POST" : "GET", headers: HEADERS, body: JSON.stringify(body) };
      const response = await fetch(`${url}/topics/${name}${path}`, init);
      if (!response.ok) throw new Error(await response.text());
      return await response.json();
    }
    async function drain(settlement) {
      for (let count = 0;;) {
        const { lease, messages } = await call("/groups/g/pull", { versions: [1], max: 1000 });
        if (!lease) return count;
        await call("/groups/g/settle", { lease, done: messages.map(({ id }) => id), ...settlement?.(messages) });
        count += messages.length;
      }
    }
    return {
      produce: (payload) => call("/messages", { version: 1, payload }),
      send: (messages) =>
        inBatches(messages, (batch) => call("/messages", batch.map((each) => ({ version: 1, ...each })))),
      drain,
      drainWithResults: () =>
        drain((messages) => ({ results: Object.fromEntries(messages.map(({ id, payload }) => [id, payload])) })),
      read: () => readPages((id) => call(`/messages?from=${id}&limit=1000`)),
      waitFor: (id) => call(`/groups/g/wait?id=${id}`),
      cancel: (id) => call("/groups/g/cancel", { id }),
      append: (key, payload, expect) => call(`/keys/${key}/history`, { expect, messages: [{ version: 1, payload }] }),
      load: (key) => call(`/keys/${key}/history`),
      erase: (key) => call("/erase", { key }),
    };
  };
}

export function cli({ url }) {
  const main = fileURLToPath(import.meta.resolve("#pgtopic/dist/cli/main"));
  async function run(command, messages = []) {
    const args = [main, "--database-url", url, "--json", ...command.split(" ")];
    const child = spawn(process.execPath, args, { stdio: ["pipe", "pipe", 2] });
    child.stdin.end(messages.map((each) => `${JSON.stringify({ version: 1, ...each })}\n`).join(""));
    const [output, [code]] = await Promise.all([text(child.stdout), once(child, "close")]);
    if (code !== 0) throw new Error(`pgtopic ${command} ended with ${code}`);
    return output;
  }
  const lines = async (command) => (await run(command)).split("\n").length - 1;
  return ({ name }) => ({
    produce: (payload) => run(`produce ${name}`, [{ payload }]),
    send: (messages) => run(`produce ${name}`, messages),
    drain: () => lines(`consume ${name} --group g --drain`),
    read: () => lines(`tail ${name} --no-follow`),
    waitFor: async (id) => JSON.parse(await run(`group wait ${name} g ${id}`)),
    cancel: async (id) => JSON.parse(await run(`group cancel ${name} g --id ${id}`)).cancelled,
    erase: async (key) => JSON.parse(await run(`topic erase ${name} --key ${key} --yes`)).erased,
  });
}
