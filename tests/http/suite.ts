/** What every host of the router must do. It runs in this process, and against each runtime in tests/http/edge/. */
import assert from "node:assert/strict";
import type { Client } from "pgtopic";
import { gate, range, sleep, until, V1 } from "../support/fixture.ts";
import { type Caller, createCaller, type Fetch, ids, message } from "./caller.ts";
import { namesAndFlow } from "./names-and-flow.ts";

export interface Target {
  fetch: Fetch;
  /** Has every scope. */
  token: string;
  /** On the same database, not through the router. */
  client: Client;
}

export interface Given extends Caller, Target {
  /** A new topic, and its path. */
  name: string;
  topic: string;
}

type Declare = (title: string, body: (target: Target) => Promise<void>) => void;

export function httpSuite(declare: Declare, { server, lean }: { server: boolean; lean?: boolean }) {
  function test(title: string, body: (given: Given) => Promise<void>, settings = {}) {
    declare(title, async (target) => {
      const caller = createCaller(target.fetch, target.token);
      const name = `t-${crypto.randomUUID()}`;
      await caller.ok(`PUT /topics/${name}`, settings);
      await body({ ...target, ...caller, name, topic: `/topics/${name}` });
    });
  }

  test("registers, alters, renames and destroys a topic", async ({ ok, fails, name, topic }) => {
    assert.equal((await ok(`PUT ${topic}`, { retention: "1h", deliveryLog: "all" })).retention, 3_600_000);
    const altered = await ok(`PATCH ${topic}`, { retention: null });
    assert.deepEqual([altered.retention, altered.deliveryLog], [null, "all"]);
    assert.deepEqual(await ok(`GET ${topic}`), altered);
    assert.deepEqual((await ok("GET /topics")).filter((each) => each.name === name), [altered]);
    await fails("409 TOPIC_CONFIG_MISMATCH", /compacted/, `PUT ${topic}`, { compacted: true });
    await fails("400 INVALID_ARGUMENT", /"retension"/, `PUT ${topic}`, { retension: "1h" });

    await ok(`POST ${topic}/messages`, message("before"));
    await ok(`POST ${topic}/rename`, { name: `${name}-new` });
    await fails("404 TOPIC_NOT_FOUND", /renamed to .*-new/, `GET ${topic}`);
    await fails("404 TOPIC_NOT_FOUND", /renamed to .*-new/, `POST ${topic}/messages`, message("after"));
    const history = await ok(`GET ${topic}-new/history`);
    assert.deepEqual(history.map(({ change }) => change), ["create", "register", "alter", "rename"]);
    assert.equal((await ok(`GET ${topic}-new/health`)).versions[0].rows, 1);

    await fails("409 TOPIC_NOT_EMPTY", /\?force=true/, `DELETE ${topic}-new`);
    await ok(`DELETE ${topic}-new?force=true`);
    await fails("404 TOPIC_NOT_FOUND", /PUT \/topics/, `GET ${topic}-new/messages`);
  });

  test("takes names and keys with any characters", async ({ ok, fails, send, client, name }) => {
    const odd = `a/b 100%25 "é'?#.:+\\ ${name}`.padEnd(200, "ü");
    const [topic, part] = [`/topics/${encodeURIComponent(odd)}`, encodeURIComponent(odd)];
    assert.equal((await ok(`PUT ${topic}`, { compacted: true })).name, odd);
    await ok(`POST ${topic}/messages`, [message("old", { key: odd }), { version: 3, payload: 0, key: odd }]);
    const value = await send(`GET ${topic}/keys/${part}`);
    assert.deepEqual([await value.json(), value.headers.get("Message-Version")], [0, "3"]);
    await fails("409 VERSION_MISMATCH", /version 3/, `GET ${topic}/keys/${part}?version=1`);
    await fails("404 KEY_NOT_FOUND", /"other"/, `GET ${topic}/keys/other`);
    await ok(`POST ${topic}/messages`, '{"version":4,"key":"long","payload":1500000000000000123}');
    assert.equal(await (await send(`GET ${topic}/keys/long`)).text(), "1500000000000000123");
    assert.deepEqual(ids((await ok(`POST ${topic}/groups/${part}/pull`, { versions: [3] })).messages), [2]);
    assert.equal((await client.groups.list(odd))[0].name, odd);
  });

  test("gives back every payload and option as it was sent", async ({ ok, topic }) => {
    const payloads = String.raw`[[1],"hi",0,null,"\u0000","\ud83d",{"__proto__":1},"a\nb","]\"\\","é😀",1e300,0.1]`;
    const sent = JSON.parse(payloads);
    await ok(`POST ${topic}/messages`, sent.map((payload) => message(payload, { key: null })));
    assert.deepEqual((await ok(`GET ${topic}/messages`)).map(({ payload }) => payload), sent);

    const options = { key: "k", name: "N", tenant: "acme", routingKey: "a.b", headers: { constructor: "x" }, rank: -2 };
    assert.deepEqual(await ok(`POST ${topic}/messages`, message(1, options)), { id: 13, duplicate: false });
    const [{ createdAt, ...stored }] = await ok(`GET ${topic}/messages?key=k`);
    assert.deepEqual(stored, { id: 13, ...message(1, options), cancelled: false });
    assert.equal(ids(await ok(`GET ${topic}/messages?from=${createdAt}`)).at(-1), 13);
    assert.deepEqual(ids(await ok(`GET ${topic}/messages?from=4&limit=2`)), [4, 5]);
    assert.deepEqual(ids(await ok(`GET ${topic}/messages?reverse=true&limit=2`)), [13, 12]);
    assert.deepEqual(ids(await ok(`GET ${topic}/messages?reverse=true&from=2`)), [2, 1]);
  });

  test("reads bodies as people send them", async ({ ok, topic }) => {
    const line = JSON.stringify(message("é"));
    const bytes = (text: string) => new TextEncoder().encode(text);
    const utf16 = new Uint8Array(Uint16Array.from(`\ufeff${line}\r\n`, (char) => char.charCodeAt(0)).buffer);
    const forms: [Uint8Array, string | undefined, number | "one"][] = [
      [bytes(line), undefined, "one"],
      [bytes(line), "application/x-www-form-urlencoded", "one"],
      [bytes(`\ufeff${line}`), "application/json", "one"],
      [utf16, undefined, "one"],
      [bytes(line), "application/x-ndjson", 1],
      [bytes("\n"), "application/x-ndjson", 0],
      [bytes(`\ufeff\r\n${line}\r\n\r\n  \r\n${line}\r\n`), undefined, 2],
      [bytes(line + line), "application/x-www-form-urlencoded", 2],
      [bytes(JSON.stringify([message("é"), message("é")], null, 2)), "text/plain", 2],
    ];
    for (const [body, type, count] of forms) {
      const reply = await ok(`POST ${topic}/messages`, body, { headers: type ? { "Content-Type": type } : {} });
      assert.equal(reply.length ?? "one", count);
    }
    assert.deepEqual((await ok(`GET ${topic}/messages`)).map(({ payload }) => payload), Array(11).fill("é"));
  });

  test("refuses a bad body whole, and names the cause", async ({ ok, fails, topic }) => {
    const [route, good] = [`POST ${topic}/messages`, JSON.stringify(message(1))];
    await fails("400 INVALID_BODY", /empty/, route, "");
    await fails(
      "400 INVALID_BODY",
      /Line 3 .* invalid JSON/,
      route,
      `${good}\r\n\r\n{"version":1,"payload":"a\n${good}`,
    );
    await fails("400 INVALID_BODY", /Line 2 .* UTF-8/, route, new Uint8Array([49, 10, 34, 0xe9, 34]));
    await fails("400 INVALID_BODY", /256 deep/, route, "[".repeat(200_000));
    await fails("400 INVALID_ARGUMENT", /Line 2: .*version is required/, route, `${good}\n{"payload":1}`);
    await fails("400 INVALID_ARGUMENT", /messages\[1\]: .*payload is required/, route, [message(1), { version: 1 }]);
    await fails("400 INVALID_ARGUMENT", /deliverAt/, route, message(1, { deliverAt: "2030-02-30T00:00:00Z" }));
    await fails(
      "422 INVALID_PAYLOAD",
      /Line 3: .*deep/,
      route,
      `${good}\n\n{"version":1,"payload":${"[".repeat(257)}${"]".repeat(257)}}`,
    );
    await fails("413 PAYLOAD_TOO_LARGE", /1048576/, route, message("x".repeat(1 << 20)));
    await fails("413 BODY_TOO_LARGE", /10000 messages/, route, `${good}\n`.repeat(10_001));
    await fails("413 BODY_TOO_LARGE", /10000 messages/, route, Array(10_001).fill(message(1)));
    await fails("415 UNSUPPORTED_ENCODING", /"br"/, route, good, { headers: { "Content-Encoding": "br" } });
    await fails("400 INVALID_ARGUMENT", /limit must be a whole number/, `GET ${topic}/messages?limit=ten`);
    await fails("400 INVALID_ARGUMENT", /"form"/, `GET ${topic}/messages?form=1`);
    await fails("400 INVALID_BODY", /one JSON object/, `PUT ${topic}`, []);
    assert.deepEqual(await ok(`GET ${topic}/messages`), []);

    const huge = `${good}${" ".repeat(4 << 20)}`;
    await fails("413 BODY_TOO_LARGE", /4194304 bytes/, route, huge);
    await fails("413 BODY_TOO_LARGE", /4194304 bytes/, route, new Blob([huge]).stream());
  });

  test("stores a batch of several versions in order, or not at all", async ({ ok, fails, topic }) => {
    const batch = [1, 2, 2, 1].map((version, index) => ({ version, payload: index }));
    const route = `POST ${topic}/messages`;
    await fails("400 INVALID_ARGUMENT", /^messages\[4\]: .*delay/, route, [...batch, message(4, { delay: "soon" })]);
    assert.deepEqual(await ok(`GET ${topic}/messages`), []);
    const results = await ok(route, batch);
    const stored = await ok(`GET ${topic}/messages`);
    assert.deepEqual(stored.map(({ version, payload }) => ({ version, payload })), batch);
    assert.deepEqual(ids(results), ids(stored));
  });

  test("stores a repeated request once", async ({ ok, topic }) => {
    const post = (key: string, body: unknown) =>
      ok(`POST ${topic}/messages`, body, { headers: { "Idempotency-Key": key } });
    const replies = await Promise.all(range(4).map(() => post("one", message("a"))));
    assert.equal(new Set(ids(replies)).size, 1);
    assert.equal(replies.filter(({ duplicate }) => !duplicate).length, 1);
    const first = await post("two", [message("b"), message("b")]);
    assert.deepEqual(await post("two", [message("b"), message("b")]), first.map(({ id }) => ({ id, duplicate: true })));
    assert.deepEqual((await ok(`GET ${topic}/messages`)).map(({ payload }) => payload), ["a", "b", "b"]);
  });

  test("refuses an Idempotency-Key that comes again with other messages", async ({ ok, fails, send, topic }) => {
    const route = `POST ${topic}/messages`;
    const keyed = (key: string) => ({ headers: { "Idempotency-Key": key } });
    const [x, y] = [message({ a: 1, b: 2 }), message("y")];
    await ok(route, [x], keyed("one"));
    await ok(route, [x, y], keyed("two"));
    const reuses = [["one", [x, y]], ["one", [y]], ["one", [x, { ...y, version: 2 }]], ["two", [x]]] as const;
    for (const [key, body] of reuses) {
      await fails("422 IDEMPOTENCY_KEY_REUSED", /other messages.*Nothing was stored/, route, body, keyed(key));
    }
    const respelt = '{ "payload": { "b": 2, "a": 1 }, "key": null, "version": 1 }';
    assert.deepEqual(await ok(route, respelt, keyed("one")), { id: 1, duplicate: true });
    const racing = await Promise.all(range(3).map((n) => send(route, message(n), keyed("three"))));
    assert.deepEqual(racing.map(({ status }) => status).sort(), [200, 422, 422]);
    assert.equal((await ok(`GET ${topic}/messages`)).length, 4);
  });

  test("pulls, extends and settles, and redrives the dead", async ({ ok, fails, topic }) => {
    const group = `${topic}/groups/g`;
    const pull = (options = {}) => ok(`POST ${group}/pull`, { versions: [1], ...options });
    await ok(`POST ${topic}/messages`, [...range(4).map((n) => message(n)), { version: 2, payload: 4 }]);
    const { lease, expiresAt, messages } = await pull({ lease: "1m" });
    assert.deepEqual(ids(messages), [1, 2, 3, 4]);
    assert.ok((await ok(`POST ${group}/extend`, { lease })).expiresAt >= expiresAt);
    await fails("409 GROUP_CONFLICT", /open lease/, `POST ${group}/pull`, { versions: [1, 2] });
    await fails("400 INVALID_ARGUMENT", /not in this lease/, `POST ${group}/settle`, { lease, done: [99] });

    await ok(`POST ${topic}/groups/other/pull`, { versions: [2] });
    await fails("409 LEASE_LOST", /"other"/, `POST ${topic}/groups/other/settle`, { lease, done: [1] });
    await fails("409 LEASE_LOST", /"other"/, `POST ${topic}/groups/other/extend`, { lease });

    const failed = [2, 3].map((id) => ({ id, error: "No card", permanent: true }));
    await ok(`POST ${group}/settle`, { lease, done: [1], failed });
    await fails("409 LEASE_LOST", /It was settled/, `POST ${group}/settle`, { lease, done: [4] });
    const dead = await ok(`GET ${group}/dead`);
    assert.deepEqual(dead.map(({ id, error }) => [id, error]), [[2, "No card"], [3, "No card"]]);
    assert.deepEqual(ids(await ok(`GET ${group}/dead?ids=3,9`)), [3]);
    await fails("400 INVALID_ARGUMENT", /which dead letters/, `POST ${group}/dead/discard`);
    assert.equal(await ok(`POST ${group}/dead/redrive`, { ids: [2] }), 1);
    assert.equal(await ok(`POST ${group}/dead/discard`, { all: true }), 1);

    await ok(`POST ${group}/pause`);
    assert.deepEqual(await pull(), { lease: null, expiresAt: null, messages: [] });
    await ok(`POST ${group}/resume`);
    assert.deepEqual((await pull()).messages.map(({ id, attempt }) => [id, attempt]), [[2, 1], [4, 1]]);
    assert.deepEqual(await ok(`POST ${group}/seek`, { position: { id: 3 } }), { id: 3, replayed: 1, abandoned: 0 });
    assert.deepEqual(ids((await pull()).messages), [2, 3, 4]);
    await ok(`DELETE ${group}`);
    assert.deepEqual((await ok(`GET ${topic}/groups`)).map(({ name }) => name), ["other"]);
    await fails("404 GROUP_NOT_FOUND", /"g".*GET \/topics/, `POST ${group}/pause`);
  });

  test("shows why messages fail, runs retries, and previews a seek", async ({ ok, fails, topic }) => {
    const group = `${topic}/groups/g`;
    const pull = () => ok(`POST ${group}/pull`, { versions: [1], retry: { backoff: "1h" } });
    for (const payload of ["a", "b"]) await ok(`POST ${topic}/messages`, message(payload));
    const failed = [{ id: 1, error: "Bank is down", stack: "at pay" }, { id: 2, error: "No card", permanent: true }];
    await ok(`POST ${group}/settle`, { lease: (await pull()).lease, failed });

    const [{ id, stack, attempt }] = await ok(`GET ${group}/retries?error=is%20down`);
    assert.deepEqual([id, stack, attempt], [1, "at pay", 1]);
    assert.deepEqual(await ok(`GET ${group}/dead?error=down`), []);
    assert.deepEqual(await ok(`GET ${group}/dead/summary`), [{ error: "No card", count: 1 }]);
    const preview = await ok(`POST ${group}/seek`, { position: "latest", dryRun: true });
    assert.deepEqual(preview, { id: 3, replayed: 0, abandoned: 1 });
    await fails("400 INVALID_ARGUMENT", /which retries/, `POST ${group}/retries/run`);
    assert.equal(await ok(`POST ${group}/retries/run`, { error: "down" }), 1);
    assert.deepEqual(ids((await pull()).messages), [1]);
  });

  namesAndFlow(test, lean);

  test("answers a long poll when a message comes", async ({ ok, client, name, topic }) => {
    const pulling = ok(`POST ${topic}/groups/g/pull`, { versions: [1], wait: "50s", pollInterval: 50 });
    await until(async () => (await client.groups.list(name)).length > 0);
    await ok(`POST ${topic}/messages`, message("late"));
    assert.equal((await pulling).messages[0].payload, "late");
    assert.equal((await ok(`POST ${topic}/groups/g/pull`, { versions: [1], wait: 50 })).lease, null);
  });

  test("leases nothing to a long poll whose caller has gone", async ({ ok, client, name, topic }) => {
    const hangUp = new AbortController();
    const body = { versions: [1], wait: "50s", pollInterval: 50, lease: "1h" };
    const pulling = ok(`POST ${topic}/groups/g/pull`, body, { signal: hangUp.signal }).catch(() => {});
    await until(async () => (await client.groups.list(name)).length > 0);
    hangUp.abort();
    await ok(`GET ${topic}`);
    await ok(`POST ${topic}/messages`, message("for the living"));
    // Time for a poll that lived on to take the message.
    await sleep(250);
    const { messages } = await ok(`POST ${topic}/groups/g/pull`, { ...body, wait: "10s" });
    assert.deepEqual(messages.map(({ id, attempt }) => [id, attempt]), [[1, 1]]);
    await pulling;
  });

  test("streams, and resumes from Last-Event-ID", async ({ ok, fails, send, stream, topic }) => {
    await ok(`POST ${topic}/messages`, [message("a\n\nid: 9"), message("b")]);
    const idle = await stream(`${topic}/stream`);
    assert.equal((await idle.block())!.id, "2");
    await idle.close();

    const live = await stream(`${topic}/stream?from=earliest`);
    assert.deepEqual((await live.take(2)).map(({ payload }) => payload), ["a\n\nid: 9", "b"]);
    await ok(`POST ${topic}/messages`, [message("c"), message("d")]);
    assert.deepEqual(ids(await live.take(1)), [3]);
    await live.close();

    const resumed = await stream(`${topic}/stream?from=earliest`, { "Last-Event-ID": "2" });
    assert.deepEqual(ids(await resumed.take(2)), [3, 4]);
    await resumed.close();
    assert.equal((await send(`HEAD ${topic}/stream`)).status, 200);
    await fails("404 TOPIC_NOT_FOUND", /no topic/, `GET ${topic}-none/stream?from=1`);
    await fails("400 INVALID_ARGUMENT", /Last-Event-ID/, `GET ${topic}/stream`, undefined, {
      headers: { "Last-Event-ID": "x" },
    });
  });

  if (server) {
    test("never streams past a message that commits late", async ({ ok, stream, client, name, topic }) => {
      const [produced, commit] = [gate(), gate()];
      const late = client.transaction(async (tx) => {
        await client.producer(name, V1).produce("late", { tx });
        produced.open();
        await commit.opened;
      });
      await produced.opened;
      await ok(`POST ${topic}/messages`, message("early"));
      const events = await stream(`${topic}/stream?from=earliest`);
      const taking = events.take(1);
      // Time for a stream that ignored the gap to send id 2.
      await sleep(250);
      commit.open();
      await late;
      assert.deepEqual(ids(await taking), [1]);
      assert.deepEqual(ids(await events.take(1)), [2]);
      await events.close();
    });
  }

  test("operates schedules and upkeep, and reports metrics", async ({ ok, fails, send, client, name, topic }) => {
    await client.schedules.register(name, { cron: "0 0 1 1 *", topic: name, type: V1, payload: "tick" });
    const listed = async () => (await ok("GET /schedules")).find((schedule) => schedule.name === name);
    await ok(`POST /schedules/${name}/pause`);
    assert.equal((await listed()).paused, true);
    await ok(`POST /schedules/${name}/resume`);
    assert.equal((await listed()).paused, false);
    await fails("400 INVALID_ARGUMENT", /"payload".*takes none/, `POST /schedules/${name}/run`, { payload: "other" });
    assert.equal((await ok(`POST /schedules/${name}/run`, null)).id, 1);
    const run = () => ok(`POST /schedules/${name}/run`, null, { headers: { "Idempotency-Key": "once" } });
    assert.deepEqual([await run(), await run()], [{ id: 2, duplicate: false }, { id: 2, duplicate: true }]);
    await ok(`DELETE /schedules/${name}`);
    await fails("404 SCHEDULE_NOT_FOUND", /GET \/schedules/, `POST /schedules/${name}/run`);

    await ok(`POST ${topic}/groups/g/pull`, { versions: [1] });
    await ok("POST /upkeep", { timeout: "1s" });
    assert.ok((await ok("GET /workers")).some((worker) => worker.topic === name));
    assert.ok(Array.isArray(await ok(`GET ${topic}/warnings`)));
    const metrics = await send(`GET /metrics?topic=${name}`);
    assert.match(metrics.headers.get("Content-Type")!, /^text\/plain; version=0.0.4/);
    assert.ok((await metrics.text()).includes(`topic="${name}"`));
    assert.deepEqual((await ok(`GET /metrics?format=json&topic=${name}`)).topics.map((each) => each.name), [name]);
  });

  test("refuses a caller without the token", async ({ ok, fetch, token, topic }) => {
    for (const wrong of [undefined, "a:b!", token.slice(0, -1), token + token]) {
      const { headers } = await createCaller(fetch, wrong).fails("401 UNAUTHORIZED", /Bearer/, `DELETE ${topic}`);
      assert.match(headers.get("WWW-Authenticate"), /^Bearer/);
    }
    if (!lean) assert.equal((await ok("GET /openapi.json")).openapi, "3.1.0");
  });
}
