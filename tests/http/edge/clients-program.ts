/** Runs on each edge runtime. A request names a task, and the reply is what came of it. */
import { neon, neonConfig } from "@neondatabase/serverless";
import { createClient } from "pgtopic";
import { neonAdapter } from "pgtopic/neon";
import { createRemoteClient, defineMessage, type RemoteClient } from "pgtopic/remote";
import { webhook } from "pgtopic/webhook";
import { createWorkflows, defineWorkflow } from "pgtopic/workflow";

const V1 = defineMessage({ version: 1 });
const numbers = (count: number) => Array.from({ length: count }, (_, index) => index);

export type Given = Record<
  "task" | "topic" | "router" | "token" | "hook" | "secret" | "neonUrl" | "neonEndpoint",
  string
>;

const Double = defineWorkflow({ name: "double", version: 1 }, (n: number, run) => run.step("double", () => n * 2));
const Sum = defineWorkflow({ name: "sum", version: 1 }, async (n: number, run) => {
  const [doubled, one] = await Promise.all([run.child("child", Double, n), run.step("one", () => 1)]);
  return doubled + one;
});

function openWorkflows(neonUrl: string) {
  const client = createClient(neonAdapter(neon(neonUrl)));
  const flows = createWorkflows(client, [Sum, Double]);
  return { flows, worker: client.worker([flows.group()]) };
}
let workflows: ReturnType<typeof openWorkflows> | undefined;

const tasks: Record<string, (remote: RemoteClient, given: Given) => Promise<unknown>> = {
  async consume(remote, { topic }) {
    const tail = await remote.topics.tail(topic);
    const stop = new AbortController();
    const [consumed, tailed]: unknown[][] = [[], []];
    // Only a wake-up can tell it of the messages, and the second one fails once.
    const consuming = remote.consumer(topic, V1, { group: "g", pollInterval: "1h", retry: { backoff: 0 } })
      .consume(({ payload, attempt }) => {
        if (payload === 1 && attempt === 1) throw new Error("Once");
        if (consumed.push(payload) === 50) stop.abort();
      }, { signal: stop.signal });
    await new Promise((resolve) => setTimeout(resolve, 300));
    const producer = remote.producer(topic, V1, { key: "k" });
    await Promise.all(numbers(50).map((n) => producer.produce(n)));
    for await (const { payload } of tail) if (tailed.push(payload) === 50) break;
    await consuming;
    return { consumed, tailed, refused: await remote.topics.read("none").catch(({ code }) => code) };
  },

  async webhook(remote, { topic, hook, secret }) {
    await remote.producer(topic, V1).produceBatch([200, 307, 422, 429, "silent"].map((payload) => ({ payload })));
    const consumer = remote.consumer(topic, V1, { group: "g", retry: { backoff: "1h" } });
    return await consumer.drain(webhook({ url: hook, secret, timeout: "3s" }));
  },

  async neon(_remote, { topic, neonUrl, neonEndpoint }) {
    neonConfig.fetchEndpoint = neonEndpoint;
    const client = createClient(neonAdapter(neon(neonUrl)));
    await client.producer(topic, V1).produceBatch(numbers(50).map((payload) => ({ payload })));
    return await client.consumer(topic, V1, { group: "g" }).drain(() => {});
  },

  /** Overlapping requests share the worker, and may each do some of the others' work. */
  async workflow(_remote, { neonUrl, neonEndpoint }) {
    neonConfig.fetchEndpoint = neonEndpoint;
    const { flows, worker } = workflows ??= openWorkflows(neonUrl);
    const { id } = await flows.start(Sum, 20);
    for (;;) {
      await worker.drain();
      const { result, error } = await flows.waitFor(Sum, id, { timeout: 100 });
      if (result ?? error) return result ?? error;
    }
  },
};

/** Made once, and then used by every request. */
function keep(client: RemoteClient, topic: string) {
  return {
    client,
    producer: client.producer(topic, V1),
    consumer: client.consumer(topic, V1, { group: "g" }),
    guarded: client.consumer(topic, V1, {
      group: "guarded",
      lease: "1s",
      timeout: "1s",
      retry: { backoff: 0, attempts: 100 },
      breaker: { failures: 1, probeEvery: 1 },
      onError() {},
    }),
    kv: client.kv(`${topic}-values`, V1),
  };
}
const kept = new Map<string, ReturnType<typeof keep>>();
const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

const sharedTasks: Record<string, (shared: ReturnType<typeof keep>, key: string) => Promise<unknown>> = {
  async produce({ producer }, key) {
    // The first is still under way at the second call, which must not overtake it.
    const first = producer.produce("slow", { key });
    await pause(20);
    return await Promise.all([first, ...numbers(3).map((n) => producer.produce(n, { key }))]);
  },
  drain: ({ consumer }) => consumer.drain(() => pause(5)),
  get: ({ kv }) => kv.get("k"),
  /** It ends with work in flight, as a request does that is cancelled. */
  async abandon({ producer, consumer }) {
    producer.produce("slow").catch(() => {});
    consumer.pull({ wait: "1m", max: 1 }).catch(() => {});
    return await pause(20).then(() => null);
  },
  /** Opens the breaker, and ends while its probe runs. */
  async abandonProbe({ guarded }) {
    await guarded.drain(() => Promise.reject(new Error("Down")), { max: 1 });
    let isProbing = false;
    const hang = () => new Promise(() => isProbing = true);
    while (!isProbing) await Promise.race([guarded.drain(hang), pause(300)]);
    return null;
  },
  probe: ({ guarded }) => guarded.drain(() => {}),
  close: ({ client }) => client.close().then(() => null),
};

function sharedTask({ task, topic, router, token, neonUrl, neonEndpoint }: Given) {
  const [, via, name, key] = task.split(" ");
  neonConfig.fetchEndpoint = neonEndpoint;
  const connect = () =>
    via === "neon" ? createClient(neonAdapter(neon(neonUrl))) : createRemoteClient({ url: router, token });
  if (!kept.has(topic)) kept.set(topic, keep(connect(), topic));
  return sharedTasks[name](kept.get(topic)!, key);
}

export default {
  // These two are for Bun.
  hostname: "127.0.0.1",
  idleTimeout: 90,
  async fetch(request: Request) {
    const given = await request.json() as Given;
    if (given.task.startsWith("shared")) return Response.json(await sharedTask(given));
    const remote = createRemoteClient({ url: given.router, token: given.token });
    return Response.json(await tasks[given.task](remote, given).finally(remote.close));
  },
};
