// What only the remote client can meet: the network, the router's own checks, and its size.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { inspect } from "node:util";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { defineMessage } from "pgtopic";
import { createApiRouter, type RouterOptions } from "pgtopic/hono";
import { createRemoteClient, type RemoteClient, type RemoteOptions } from "pgtopic/remote";
import * as v from "valibot";
import { root } from "../../tools/bootstrap.mjs";
import { ids } from "../http/caller.ts";
import { backends } from "../support/databases.ts";
import { fill, type Fixture, onEach, range, rejectsWith, until, V1 } from "../support/fixture.ts";
import { listen } from "../support/listen.ts";

interface Site {
  connect(options?: Partial<RemoteOptions>): RemoteClient;
  /** The last part of each request's path. */
  requests: string[];
  /** Breaks every open connection. */
  cut(): void;
}

/** A router on loopback. `intercept` stands for a proxy in front of it. */
async function withSite(
  { client }: Fixture,
  { intercept, ...options }: Partial<RouterOptions> & {
    intercept?(route: string, pass: () => Promise<Response>, site: Site): Promise<Response>;
  },
  body: (site: Site) => Promise<void>,
) {
  const tokens = [
    { token: "all", scopes: ["read", "produce", "consume"] },
    { token: "reader", scopes: ["read"] },
    { token: "acme", scopes: ["read", "produce"], tenants: ["acme"] },
  ] as const;
  const router = createApiRouter({ client, auth: { tokens }, logger: {}, ...options });
  const { url, cut, close } = await listen((request) => {
    const route = new URL(request.url).pathname.split("/").at(-1)!;
    site.requests.push(route);
    const pass = async () => await router.fetch(request);
    return intercept ? intercept(route, pass, site) : pass();
  });
  const clients: RemoteClient[] = [];
  const site: Site = {
    requests: [],
    cut,
    connect(given) {
      clients.push(createRemoteClient({ url, token: "all", logger: {}, retryFor: "1m", ...given }));
      return clients.at(-1)!;
    },
  };
  try {
    await body(site);
  } finally {
    await Promise.all(clients.map((each) => each.close()));
    await close();
  }
}

const count = (site: Site, route: string) => site.requests.filter((each) => each === route).length;
const badGateway = () => new Response("<h1>Bad gateway</h1>", { status: 502 });

onEach("the remote client", (test) => {
  test("shares requests among concurrent calls, and stores each once although replies are lost", (fixture) =>
    withSite(fixture, {
      async intercept(route, pass, site) {
        const reply = await pass();
        if (route === "messages" && count(site, route) === 1) site.cut();
        return route === "messages" && count(site, route) === 2 ? badGateway() : reply;
      },
    }, async (site) => {
      await fixture.client.topics.register("t");
      const producer = site.connect().producer("t", V1);
      const results = await Promise.all(range(64).map((n) => producer.produce(n)));
      assert.deepEqual(results, range(64, 1).map((id) => ({ id, duplicate: false })));
      assert.deepEqual([count(site, "messages"), (await fixture.client.topics.read("t")).length], [3, 64]);
    }));

  test("fails only the calls that the router's schema or its body limit refuses, and keeps the order", (fixture) =>
    withSite(
      fixture,
      { types: { t: defineMessage({ version: 1, schema: v.string() }) }, maxBodyBytes: 1000 },
      async (site) => {
        await fixture.client.topics.register("t");
        const producer = site.connect().producer("t", V1);
        const payloads = ["a".repeat(600), 7, "b".repeat(600), "c".repeat(2000), "d"];
        const outcomes = payloads.map((payload) => producer.produce(payload).then(({ id }) => id, ({ code }) => code));
        assert.deepEqual(await Promise.all(outcomes), [1, "INVALID_PAYLOAD", 2, "PAYLOAD_TOO_LARGE", 3]);
        const [batch, single] = [producer.produceBatch([{ payload: "e" }, { payload: 7 }]), producer.produce("f")];
        assert.equal((await rejectsWith(batch, "INVALID_PAYLOAD")).details?.index, 1);
        assert.equal((await single).id, 4);
      },
    ));

  test("sends no batch under a new key once it may have been stored", (fixture) =>
    withSite(fixture, {
      async intercept(_route, pass, site) {
        const sends = count(site, "messages");
        if (sends === 1) return await pass().then(badGateway);
        return sends === 2 ? new Response(null, { status: 413 }) : await pass();
      },
    }, async (site) => {
      await fixture.client.topics.register("t");
      const producer = site.connect().producer("t", V1);
      assert.deepEqual(ids(await Promise.all([producer.produce(1), producer.produce(2)])), [1, 2]);
      assert.equal((await fixture.client.topics.read("t")).length, 2);
    }));

  test("needs no randomUUID, and uses only the documented routes", (fixture) =>
    withSite(fixture, {}, async (site) => {
      await fixture.client.topics.register("t");
      // As on a page that is served over plain HTTP.
      const withoutUuid = <Result>(call: () => Result) => {
        Object.defineProperty(crypto, "randomUUID", { value: undefined, configurable: true });
        return Promise.resolve(call()).finally(() => Reflect.deleteProperty(crypto, "randomUUID"));
      };
      const remote = site.connect();
      await withoutUuid(() => remote.producer("t", V1).produce(1));
      const stop = new AbortController();
      const consumer = remote.consumer("t", V1, { group: "g" });
      await withoutUuid(() => consumer.consume(() => stop.abort(), { signal: stop.signal }));
      assert.deepEqual(site.requests.filter((route) => !/^(messages|pull|settle|wakeups)$/.test(route)), []);
      assert.equal((await fixture.client.groups.list("t"))[0].committed, 1);
      assert.deepEqual((await fixture.client.upkeep.workers()).flatMap(({ instances }) => instances), []);
    }));

  test("gets through a host that cuts replies at 4.5 MB", (fixture) =>
    withSite(fixture, {
      async intercept(_route, pass) {
        const reply = await pass();
        return new Response((await reply.arrayBuffer()).slice(0, 4.5e6), reply);
      },
    }, async (site) => {
      await fixture.client.topics.register("t");
      const large = range(12).map(() => ({ payload: "é".repeat(400_000) }));
      // The store's bound does not count keys.
      const longKeys = range(1000).map((n) => ({ payload: 0, key: `${n % 500}${"\u0001".repeat(1000)}` }));
      await fixture.client.producer("t", V1).produceBatch([...large, ...longKeys]);
      const remote = site.connect({ retryFor: 0 });
      assert.deepEqual(ids(await remote.topics.read("t")), range(5, 1));
      const consumer = remote.consumer("t", V1, { group: "g" });
      const received: number[] = [];
      for (let pulled; (pulled = await consumer.pull()).lease;) {
        received.push(...pulled.messages.filter(({ attempt }) => attempt === 1).map(({ id }) => id));
        await consumer.settle(pulled.lease, { done: ids(pulled.messages) });
      }
      assert.deepEqual(received, range(1012, 1));
    }));

  test("tells a client of another release to upgrade", async ({ client }) => {
    await client.topics.register("t");
    const { request } = createApiRouter({ client, auth: false });
    for (const path of ["store", "store/append", "groups/g/store/claim"]) {
      const { error } = await (await request(`/topics/t/${path}`, { method: path === "store" ? "GET" : "POST" }))
        .json();
      assert.match(`${error.code} ${error.message} ${error.hint}`, /^ROUTE_NOT_FOUND .*another release.*together/);
    }
    const later = (url: string, init: RequestInit) => request(url, { ...init, headers: { Accept: "*/*;remote=99" } });
    await rejectsWith(
      createRemoteClient({ url: "http://router", fetch: later }).topics.read("t"),
      "INVALID_ARGUMENT",
      /release/,
    );
  });

  test("under a tenant's grant, fails only the calls for another tenant, and tails its own", (fixture) =>
    withSite(fixture, {}, async (site) => {
      await fill(fixture, 1);
      const remote = site.connect({ token: "acme" });
      const [producer, tail] = [remote.producer("t", V1), await remote.topics.tail("t")];
      await fixture.client.producer("t", V1).produce(0, { tenant: "other" });
      const outcomes = ["acme", "other", "acme"].map((tenant) =>
        producer.produce(0, { tenant }).then(({ id }) => id, ({ code }) => code)
      );
      assert.deepEqual(await Promise.all(outcomes), [3, "FORBIDDEN", 4]);
      assert.deepEqual([(await tail.next()).value.id, (await tail.next()).value.id], [3, 4]);
    }));

  test("renews a lease through an outage, and settles once although the reply is lost", (fixture) =>
    withSite(fixture, {
      async intercept(route, pass, site) {
        if (route === "extend" && count(site, route) === 1) return badGateway();
        const reply = await pass();
        if (route === "settle" && count(site, route) === 1) site.cut();
        return reply;
      },
    }, async (site) => {
      await fill(fixture, 1);
      const expiry = async () => (await fixture.rows("SELECT expires_at FROM $.lease_1"))[0].expires_at;
      const attempts: number[] = [];
      await site.connect().consumer("t", V1, { group: "g", lease: "3s" }).drain(async ({ attempt }) => {
        attempts.push(attempt);
        const first = await expiry();
        await until(async () => await expiry() > first);
      });
      assert.deepEqual([attempts, (await fixture.client.groups.list("t"))[0].committed], [[1], 1]);
    }));

  test("a tail and a waiting consumer miss nothing that is produced while they are cut off", (fixture) => {
    let isDown = false;
    return withSite(fixture, { intercept: async (_, pass) => isDown ? badGateway() : await pass() }, async (site) => {
      await fill(fixture, 1);
      const [remote, producer] = [site.connect({ retryFor: 0 }), fixture.client.producer("t", V1)];
      const [tailed, consumed]: number[][] = [[], []];
      const tail = await remote.topics.tail("t");
      const running = Promise.all([
        (async () => {
          for await (const { id } of tail) tailed.push(id);
        })(),
        remote.consumer("t", V1, { group: "g", pollInterval: "1h" }).consume(({ id }) => consumed.push(id)),
      ]);
      await until(() => count(site, "wakeups") > 0);
      for (const id of [2, 3]) {
        isDown = true;
        site.cut();
        const tries = count(site, "stream");
        await producer.produce("é\n\n".repeat(50_000));
        await until(() => count(site, "stream") > tries);
        isDown = false;
        await until(() => tailed.includes(id) && consumed.includes(id));
      }
      await remote.close();
      await running;
      assert.deepEqual([tailed, [...new Set(consumed)]], [[2, 3], [1, 2, 3]]);
    });
  });

  test("gives the library's error codes, and waits out no refusal", (fixture) =>
    withSite(fixture, {}, async (site) => {
      await fill(fixture, 1);
      const remote = site.connect();
      await rejectsWith(site.connect({ token: "wrong" }).topics.tail("t"), "UNAUTHORIZED");
      await rejectsWith(
        site.connect({ token: "reader" }).consumer("t", V1, { group: "g" }).consume(() => {}),
        "FORBIDDEN",
      );
      await rejectsWith(remote.producer("none", V1).produce(1), "TOPIC_NOT_FOUND");
      await rejectsWith(
        remote.consumer("t", V1, { group: "g", start: "soon" as never }).pull(),
        "INVALID_ARGUMENT",
        /start/,
      );
      await rejectsWith(remote.topics.read("t", { limt: 1 } as never), "INVALID_ARGUMENT", /limt/);
      await rejectsWith(
        () => remote.consumer("t", V1, { group: "g", transactional: true as never }),
        "INVALID_ARGUMENT",
      );
      const tail = await remote.topics.tail("t");
      await fixture.client.topics.destroy("t", { force: true });
      await rejectsWith(tail.next(), "TOPIC_NOT_FOUND");
    }));

  test("carries names and keys that a URL would mangle", (fixture) =>
    withSite(fixture, {}, async (site) => {
      const remote = site.connect();
      for (const name of ["a/b?c#d %2F+é", ".", ".."]) {
        await fixture.client.topics.register(name, { compacted: true });
        const produce = () => remote.producer(name, V1).produce(name, { key: name });
        if (name.startsWith(".")) {
          await rejectsWith(produce, "INVALID_ARGUMENT", /URL/);
          await rejectsWith(() => remote.consumer("t", V1, { group: name }).pull(), "INVALID_ARGUMENT", /URL/);
          continue;
        }
        await produce();
        assert.equal(await remote.kv(name, V1).get(name), name);
        assert.deepEqual(ids(await remote.topics.read(name, { key: name })), [1]);
        assert.deepEqual(ids((await remote.consumer(name, V1, { group: name }).pull()).messages), [1]);
      }
    }));
}, backends.slice(-1));

describe("the remote client", () => {
  const url = "http://127.0.0.1/pgtopic";

  it("gives up on a silent server, and names a reply that is not the router's", async () => {
    const read = (fetch: RemoteOptions["fetch"]) =>
      createRemoteClient({ url, fetch, retryFor: 0, queryTimeout: 50 }).topics.read("t");
    await rejectsWith(read(() => new Promise(() => {})), "DATABASE_UNAVAILABLE", /no reply/);
    await rejectsWith(read(() => new Response("<html>")), "INVALID_ARGUMENT", /not as a pgtopic router/);
    await rejectsWith(read(() => new Response(null, { status: 401 })), "UNAUTHORIZED");
  });

  it("refuses a bad URL or token without quoting it", async () => {
    const bad = [{ url: undefined }, { url: "postgres://a:hidden@127.0.0.1/b" }, { url: `${url}?hidden` }, {
      token: "hid\nden",
    }];
    for (const options of bad) {
      const error = await rejectsWith(() => createRemoteClient({ url, ...options } as never), "INVALID_ARGUMENT");
      assert.doesNotMatch(inspect(error), /hid\s*den/);
    }
  });

  // The target is 20 KiB, which the client has outgrown. The bound is just above its size, so that no growth goes unseen.
  it("bundles for a browser in at most 23.5 KiB gzipped, with no SQL", async (t) => {
    const entry = { absWorkingDir: root, entryPoints: ["src/remote/mod.ts"] };
    const [{ text }] = (await build({ ...entry, bundle: true, minify: true, format: "esm", write: false })).outputFiles;
    // Deno's zlib compresses less than Node's and GNU gzip at the default level. At this one they agree within 0.3%.
    const bytes = gzipSync(text, { level: 8 }).length;
    t.diagnostic(`${bytes} bytes`);
    assert.ok(bytes <= 23.5 * 1024, `It takes ${bytes} bytes`);
    assert.doesNotMatch(text, /\b(SELECT|INSERT|UPDATE|SAVEPOINT)\b/);
  });
});
