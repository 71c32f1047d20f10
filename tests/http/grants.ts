import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { it } from "node:test";
import { createRemoteClient } from "pgtopic/remote";
import { onEach, rejectsWith, V1 } from "../support/fixture.ts";
import { ALL_SCOPES, ids, message } from "./caller.ts";
import { serving } from "./serving.ts";

/**
 * Every route, with its scope and the narrow grants that it refuses: "topics" and "groups" when they list other names
 * than the request's, or the request names none, and "tenants" always.
 * It is stated apart from the route table, so that a mistake there fails here.
 */
const ROUTES = {
  "GET /topics": "read tenants",
  "GET /topics/:topic": "read topics tenants",
  "PUT /topics/:topic": "admin topics groups tenants",
  "PATCH /topics/:topic": "admin topics groups tenants",
  "DELETE /topics/:topic": "admin topics groups tenants",
  "POST /topics/:topic/rename": "admin topics groups tenants",
  "GET /topics/:topic/history": "read topics tenants",
  "GET /topics/:topic/health": "read topics tenants",
  "GET /topics/:topic/warnings": "read topics tenants",

  "POST /topics/:topic/messages": "produce topics",
  "GET /topics/:topic/messages": "read topics",
  "GET /topics/:topic/pending": "read topics tenants",
  "GET /topics/:topic/stream": "read topics",
  "GET /topics/:topic/keys/:key": "read topics tenants",
  "GET /topics/:topic/keys/:key/history": "read topics tenants",
  "POST /topics/:topic/keys/:key/history": "produce topics tenants",
  "GET /topics/:topic/inspect": "read topics tenants",
  "POST /topics/:topic/cancel": "produce topics groups tenants",
  "POST /topics/:topic/erase": "admin topics groups tenants",
  "GET /topics/:topic/removable": "admin topics groups tenants",

  "POST /topics/:topic/groups/:group/pull": "consume topics groups tenants",
  "POST /topics/:topic/groups/:group/settle": "consume topics groups tenants",
  "POST /topics/:topic/groups/:group/extend": "consume topics groups tenants",

  "GET /topics/:topic/groups/:group/wakeups": "consume topics groups tenants",

  "GET /topics/:topic/groups": "read topics tenants",
  "DELETE /topics/:topic/groups/:group": "admin topics groups tenants",
  "POST /topics/:topic/groups/:group/seek": "admin topics groups tenants",
  "POST /topics/:topic/groups/:group/replay-skipped": "admin topics groups tenants",
  "POST /topics/:topic/groups/:group/limit": "admin topics groups tenants",
  "GET /topics/:topic/groups/:group/wait": "read topics groups",
  "POST /topics/:topic/groups/:group/cancel": "admin topics groups tenants",
  "POST /topics/:topic/groups/:group/pause": "admin topics groups tenants",
  "POST /topics/:topic/groups/:group/resume": "admin topics groups tenants",
  "GET /topics/:topic/groups/:group/dead": "read topics groups tenants",
  "GET /topics/:topic/groups/:group/dead/summary": "read topics groups tenants",
  "POST /topics/:topic/groups/:group/dead/redrive": "admin topics groups tenants",
  "POST /topics/:topic/groups/:group/dead/discard": "admin topics groups tenants",
  "GET /topics/:topic/groups/:group/dead/kinds": "read topics groups tenants",
  "GET /topics/:topic/groups/:group/dead/count": "read topics groups tenants",
  "GET /topics/:topic/groups/:group/tenants": "read topics groups tenants",
  "GET /topics/:topic/groups/:group/skipped": "read topics groups tenants",
  "GET /topics/:topic/groups/:group/retries/summary": "read topics groups tenants",
  "GET /topics/:topic/groups/:group/retries/kinds": "read topics groups tenants",
  "GET /topics/:topic/groups/:group/retries/count": "read topics groups tenants",
  "GET /topics/:topic/groups/:group/retries": "read topics groups tenants",
  "POST /topics/:topic/groups/:group/retries/run": "admin topics groups tenants",

  "GET /schedules": "read tenants",
  "DELETE /schedules/:schedule": "admin topics groups tenants",
  "POST /schedules/:schedule/pause": "admin topics groups tenants",
  "POST /schedules/:schedule/resume": "admin topics groups tenants",
  "POST /schedules/:schedule/run": "admin topics groups tenants",
  "GET /workers": "read tenants",
  "GET /metrics": "read tenants",
  "POST /upkeep": "admin topics groups tenants",

  "GET /access": "any",
  "GET /limits": "any",
  "GET /openapi.json": "any",
};

/** Each differs from a grant for everything in one way. A request names "x" for each of its path's parameters. */
const GRANTS = {
  ...Object.fromEntries(ALL_SCOPES.flatMap((scope) => [
    [`only-${scope}`, { scopes: [scope] }],
    [`not-${scope}`, { scopes: ALL_SCOPES.filter((each) => each !== scope) }],
  ])),
  "topics-own": { topics: ["x"] },
  "topics-other": { topics: ["x-other", "X"] },
  "topics-none": { topics: [] },
  "groups-own": { groups: ["x"] },
  "groups-other": { groups: ["x-other", "X"] },
  "groups-none": { groups: [] },
  "tenants-own": { tenants: ["x"] },
  "tenants-none": { tenants: [] },
  "id-own": { id: "x" },
};

function isRefused(route: string, token: string) {
  const [scope, ...refuses] = ROUTES[route].split(" ");
  const [kind, value] = token.split("-");
  if (scope === "any") return false;
  if (kind === "only" || kind === "not") return (value === scope) === (kind === "not");
  // Upkeep works on every topic, and there is no schedule "x".
  const hasNoTopic = kind === "topics" && !route.includes(":topic");
  const affectsOtherGroups = kind === "groups" && !route.includes(":group");
  return refuses.includes(kind) && (value !== "own" || kind === "tenants" || hasNoTopic || affectsOtherGroups);
}

onEach("grants", (test) => {
  test("every route answers every kind of grant as the table says, and refuses before it connects", async (fixture) => {
    const { client } = fixture;
    const tokens = Object.entries(GRANTS).map(([token, grant]) => ({ token, scopes: ALL_SCOPES, ...grant }));
    let opened = 0;
    const { router, as } = serving(client, { auth: { tokens }, client: () => (opened++, { client }) });
    const served = router.routes.filter(({ method, path }) => method !== "ALL" && !/^\/dashboard\/?$/.test(path));
    assert.deepEqual(served.map(({ method, path }) => `${method} ${path}`).sort(), Object.keys(ROUTES).sort());

    for (const route of Object.keys(ROUTES)) {
      // The unknown parameter stops an admitted request at the next step, with a 400.
      const call = `${route.replace(/:\w+/g, "x")}${/^\w+ \/(schedules\/|upkeep)/.test(route) ? "" : "?unknown"}`;
      for (const token of [undefined, "wrong", ...Object.keys(GRANTS)]) {
        opened = 0;
        const { status } = await as(token).send(call);
        const expected = !token || token === "wrong" ? [401] : isRefused(route, token) ? [403] : [200, 400, 404];
        assert.ok(expected.includes(status), `${route} with ${token}: ${status}`);
        // Only the database knows a schedule's topic.
        const mayConnect = ![401, 403].includes(status) || (route.includes(":schedule") && token?.startsWith("topics"));
        assert.ok(mayConnect || opened === 0, `${route} with ${token} opened a client`);
      }
    }
  });

  test("a caller with groups consumes as those, and learns nothing of the others", async ({ client }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produce("for both");
    const secret = client.consumer("t", V1, { group: "secret" });
    await secret.settle((await secret.pull()).lease!, { failed: [{ id: 1, error: "No", permanent: true }] });
    const access = { scopes: ALL_SCOPES, groups: ["mine"] };
    const { ok, fails, send } = serving(client, { auth: () => access });
    assert.deepEqual(await ok("GET /access"), access);
    await fails("403 FORBIDDEN", /group "secret"/, "POST /topics/t/groups/secret/pull", { versions: [1] });
    const replacing = message(1, { key: "k", delay: "1h", replace: true });
    await fails("403 FORBIDDEN", /replace.*other groups/, "POST /topics/t/messages", replacing);
    const { lease } = await ok("POST /topics/t/groups/mine/pull", { versions: [1] });
    await ok("POST /topics/t/groups/mine/settle", { lease, failed: [{ id: 1, error: "No", permanent: true }] });

    const shown: string[] = [];
    for (const route of Object.keys(ROUTES).filter((route) => /^GET (?!.*(stream|wakeups|openapi))/.test(route))) {
      const path = route.replace(":topic", "t").replace(":group", "mine").replace(/:\w+/g, "1");
      const text = await (await send(path.replace("inspect", "inspect?id=1"))).text();
      assert.doesNotMatch(text, /secret/, route);
      if (text.includes("mine")) shown.push(route.split("/").at(-1)!);
    }
    for (const last of ["inspect", "health", "warnings", "groups", "workers", "metrics"]) {
      assert.ok(shown.includes(last), last);
    }
  });

  test("a caller with tenants produces, reads and streams theirs alone", async ({ client }) => {
    await client.topics.register("t");
    await client.topics.register("values", { compacted: true });
    const producer = client.producer("t", V1);
    const others = () => producer.produceBatch([{ payload: 0, tenant: "c", idempotencyKey: "k" }, { payload: 0 }]);
    const { ok, fails, stream, router } = serving(client, {
      auth: () => ({ scopes: ALL_SCOPES, tenants: ["a", "b"] }),
    });
    const post = "POST /topics/t/messages";
    await ok(post, message(1, { tenant: "a" }));
    await others();
    const [live, beside] = [await stream("/topics/t/stream"), await stream("/topics/t/stream")];
    assert.equal((await live.block())!.id, "1");
    const results = await ok(post, ["a", "b"].map((tenant) => message(1, { tenant, idempotencyKey: "k" })));
    assert.deepEqual(results, [{ id: 4, duplicate: false }, { id: 5, duplicate: false }]);
    await others();
    const remote = createRemoteClient({ url: "http://localhost", fetch: router.request });
    await remote.producer("t", V1).produce(1, { tenant: "b" });

    const own = message(1, { tenant: "a", key: "k" });
    const refused = [[/tenant "c"/, { tenant: "c" }], [/no tenant/, {}], [/replace/, {
      tenant: "a",
      key: "k",
      replace: true,
      delay: 9,
    }]] as const;
    for (const [why, options] of refused) {
      await fails("403 FORBIDDEN", why, post, [own, message(1, options)]);
      await rejectsWith(remote.producer("t", V1).produce(1, options), "FORBIDDEN", why);
    }
    for (const body of [own, [own, { ...own, version: 2 }]]) {
      await fails("403 FORBIDDEN", /compacted/, "POST /topics/values/messages", body);
    }
    for (const path of ["messages", "stream"]) await fails("403 FORBIDDEN", /"c"/, `GET /topics/t/${path}?tenant=c`);

    assert.deepEqual(ids(await ok("GET /topics/t/messages")), [1, 4, 5, 7]);
    assert.deepEqual(ids(await ok("GET /topics/t/messages?tenant=b&reverse=true")), [7, 5]);
    const replayed = await stream("/topics/t/stream?from=earliest");
    assert.deepEqual([ids(await live.take(3)), ids(await replayed.take(4))], [[4, 5, 7], [1, 4, 5, 7]]);
    await Promise.all([live.close(), beside.close(), replayed.close()]);
  });

  test("a caller with an id shares its idempotency keys only with that id", async ({ client }) => {
    await client.topics.register("t");
    await client.schedules.register("s", { cron: "@yearly", topic: "t", type: V1, payload: 0 });
    const callers = { a: "a", rotated: "a", b: "b", plain: undefined };
    const tokens = Object.entries(callers).map(([token, id]) => ({ token, id, scopes: ALL_SCOPES }));
    const { as } = serving(client, { auth: { tokens } });
    const headers = { "Idempotency-Key": "k" };
    const calls = [
      ["POST /topics/t/messages", message(1), { headers }],
      ["POST /topics/t/messages", message(1, { idempotencyKey: "own" }), {}],
      ["POST /schedules/s/run", {}, { headers }],
    ] as const;
    for (const [route, body, init] of calls) {
      const replies = await Promise.all(Object.keys(callers).map((token) => as(token).ok(route, body, init)));
      const [a, rotated] = ids(replies);
      assert.deepEqual([a, new Set(ids(replies)).size], [rotated, 3], route);
    }
  });
});

it("docs/http.md says of each route whether a grant with groups is refused", () => {
  const page = readFileSync(new URL("../../docs/http.md", import.meta.url), "utf8");
  const refused = Array.from(page.matchAll(/^\| `([A-Z]+ \/\S*)`.*\| no +\|$/gm), ([, name]) => name);
  assert.deepEqual(refused.sort(), Object.keys(ROUTES).filter((route) => isRefused(route, "groups-own")).sort());
});
