/** The remote client, the webhook and Neon's driver, run inside an edge runtime against servers in this process. */
import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import { neonConfig } from "@neondatabase/serverless";
import type { Client } from "pgtopic";
import { startEndpoint } from "../../neon/endpoint.ts";
import { range, sleep, until, V1 } from "../../support/fixture.ts";
import { listen } from "../../support/listen.ts";
import { startReceiver } from "../../webhook/receiver.ts";
import { serving } from "../serving.ts";
import type { Given } from "./clients-program.ts";
import { bundleWorker, serveBundle } from "./programs.ts";

const LIMIT = { timeout: 90_000 };
/** How long a request with the payload "slow" is held up. */
const SLOW_MS = 300;
let bundle: Promise<{ code: string }> | undefined;

async function start(runtime: Parameters<typeof serveBundle>[0], client: Client, databaseUrl: string) {
  // For a browser, so that a module of Node's would fail the build.
  bundle ??= bundleWorker({ entryPoints: ["tests/http/edge/clients-program.ts"], platform: "browser" });
  const host = await serveBundle(runtime, (await bundle).code);
  const app = serving(client).router;
  const router = await listen(async (request) => {
    if ((await request.clone().text()).includes("slow")) await sleep(SLOW_MS);
    return await app.fetch(request);
  });
  const endpoint = await startEndpoint(databaseUrl, (params) => `${params}`.includes("slow") && sleep(SLOW_MS));
  const receiver = await startReceiver(({ body: { data } }, response) =>
    data === "silent" || response.writeHead(data as number, { Location: "/moved", "Retry-After": "600" }).end()
  );
  return {
    receiver,
    async run(task: string, topic = `${task}-on-${runtime}`) {
      await client.topics.register(topic);
      const neon = { neonUrl: endpoint.url, neonEndpoint: neonConfig.fetchEndpoint as string };
      const given: Given = {
        task,
        topic,
        router: router.url,
        token: "all",
        hook: receiver.url,
        secret: receiver.secret,
        ...neon,
      };
      const reply = await fetch(`http://127.0.0.1:${host.port}`, { method: "POST", body: JSON.stringify(given) });
      assert.ok(reply.ok, host.output());
      return { topic, result: await reply.json(), group: (await client.groups.list(topic))[0] };
    },
    stop: () => Promise.all([host.stop(), router.close(), endpoint.close(), receiver.close()]),
  };
}

export function clientsOn(...args: Parameters<typeof start>) {
  const [runtime, client] = args;
  let rig: Awaited<ReturnType<typeof start>>;
  before(async () => void (rig = await start(...args)));
  after(() => rig?.stop());

  it("the remote client produces, consumes in order and tails", LIMIT, async () => {
    const { result, group } = await rig.run("consume");
    assert.deepEqual(result, { consumed: range(50), tailed: range(50), refused: "TOPIC_NOT_FOUND" });
    assert.equal(group.committed, 50);
  });

  it("a webhook is verified, and its replies are told apart", LIMIT, async () => {
    const { topic, result } = await rig.run("webhook");
    assert.equal(result.handled, 1);
    assert.deepEqual(rig.receiver.deliveries.map(({ path }) => path), Array(5).fill("/hook"));
    const errors = (failed: { id: number; error: string | null }[]) =>
      failed.sort((a, b) => a.id - b.id).map(({ error }) => error).join("\n");
    assert.match(errors(await client.deadLetters.list(topic, "g")), /^.* answered 422$/);
    assert.match(errors(await client.retries.list(topic, "g")), /redirect.*\n.*600000 ms.*\n.*no reply within/);
  });

  for (const via of runtime === "workerd" ? ["remote", "neon"] : []) {
    it(`a ${via} client at module level serves requests that overlap or end early`, LIMIT, async () => {
      const topic = `shared-${via}`;
      await client.topics.register(`${topic}-values`, { compacted: true });
      await client.kv(`${topic}-values`, V1).set("k", 7);
      const run = async (task: string) => (await rig.run(`shared ${via} ${task}`, topic)).result;
      const overlapping = (task: string) => Promise.all(range(4).map((n) => run(`${task} k${n}`)));

      await overlapping("produce");
      const drains = await overlapping("drain");
      assert.equal(drains.reduce((sum, { handled }) => sum + handled, 0), 16);
      await overlapping("abandon");
      await overlapping("produce");
      assert.deepEqual(await overlapping("get"), [7, 7, 7, 7]);
      for (const n of range(4)) {
        const stored = await client.topics.read(topic, { key: `k${n}` });
        assert.deepEqual(stored.map(({ payload }) => payload), ["slow", 0, 1, 2, "slow", 0, 1, 2]);
      }
      await run("abandonProbe");
      await until(async () => (await run("probe")).handled > 0);
      await run("close");
    });
  }

  it("workflows run under drain, in requests that overlap", LIMIT, async () => {
    await client.topics.register("workflows", { indexKeys: true });
    const runs = await Promise.all(range(3).map((n) => rig.run("workflow", `workflow-${n}`)));
    assert.deepEqual(runs.map(({ result }) => result), [41, 41, 41]);
  });

  it("Neon's driver produces and drains", LIMIT, async () => {
    const { result, group } = await rig.run("neon");
    assert.deepEqual([result.handled, group.committed], [50, 50]);
  });
}
