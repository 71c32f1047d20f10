import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { inspect } from "node:util";
import { AnyMessage, defineMessage, type Message, PermanentError, RetryLater } from "pgtopic";
import { webhook, type WebhookOptions } from "pgtopic/webhook";
import { fill, onEach, range, rejectsWith, until, V1 } from "../support/fixture.ts";
import { setClock } from "../support/upkeep.ts";
import { newSecret, withReceiver } from "./receiver.ts";

const about = { name: null, version: 1, key: null, routingKey: null, tenant: null, headers: {}, rank: 0 };
const message = (payload: unknown) => ({ ...about, id: 1, attempt: 1, createdAt: new Date(0), payload }) as Message;
const failureOf = (options: WebhookOptions, payload: unknown = 0) =>
  webhook(options)(message(payload)).then(() => undefined, (error) => error);

describe("a webhook", () => {
  it("maps each reply to done, a retry, a later retry or dead, and follows no redirect", () =>
    withReceiver(({ body }, response) => {
      const [status, retryAfter] = body.data as [number, string?];
      response.writeHead(status, { Location: "/moved", ...retryAfter && { "Retry-After": retryAfter } }).end();
    }, async ({ url, secret, deliveries }) => {
      async function outcome(...reply: [number, string?]) {
        const error = await failureOf({ url, secret }, reply);
        return !error
          ? "done"
          : error instanceof RetryLater
          ? error.afterMs
          : error instanceof PermanentError
          ? "dead"
          : "retry";
      }
      const table = {
        done: [200, 202, 204],
        retry: [301, 307, 400, 401, 403, 404, 406, 408, 410, 415, 431, 451, 500, 503],
        dead: [413, 422],
      };
      for (const [expected, statuses] of Object.entries(table)) {
        for (const status of statuses) assert.equal(await outcome(status), expected, String(status));
      }
      const waits = { "120": 120_000, "0": 1000, "99999999999": 86_400_000, "-5": 5000, soon: 5000 };
      for (const [header, expected] of Object.entries(waits)) {
        assert.equal(await outcome(429, header), expected, header);
      }
      const untilDate = await outcome(503, new Date(Date.now() + 3_600_000).toUTCString()) as number;
      assert.ok(untilDate > 3_500_000 && untilDate <= 3_600_000);
      assert.equal(await outcome(422, "5"), "dead");
      assert.deepEqual(new Set(deliveries.map(({ path }) => path)), new Set(["/hook"]));
    }));

  it("reads only the start of an endless reply, and hangs up on a silent or aborted request", () => {
    let hangUps = 0;
    return withReceiver(({ body }, response) => {
      response.on("close", () => hangUps++);
      if (body.data === "silent") return;
      const flood = () => response.write("no\n".repeat(20_000), (error) => error || flood());
      response.statusCode = body.data as number;
      flood();
    }, async ({ url, secret, deliveries }) => {
      assert.match((await failureOf({ url, secret }, 500)).message, /^127.0.0.1:\d+ answered 500: (no ){341}n$/);
      assert.equal(await failureOf({ url, secret }, 200), undefined);
      const stop = new AbortController();
      const aborted = webhook({ url, secret })(message("silent"), { signal: stop.signal });
      await until(() => deliveries.length === 3);
      stop.abort(new Error("Stopping"));
      await assert.rejects(aborted, /^Error: Stopping/);
      assert.match((await failureOf({ url, secret, timeout: 200 }, "silent")).message, /no reply within 200 ms/);
      await until(() => hangUps === deliveries.length);
    });
  });

  it("signs with each secret, so that one can be replaced", () =>
    withReceiver(undefined, async ({ url, secret }) => {
      assert.match((await failureOf({ url, secret: newSecret() })).message, /answered 401: No matching signature/);
      assert.equal(await failureOf({ url, secret: [newSecret(), secret] }), undefined);
      assert.equal(await failureOf({ url, secret: `${secret.slice("whsec_".length)}\n` }), undefined);
    }));

  it("shows neither the secret nor the URL's path in an error", async () => {
    const [url, secret] = ["http://127.0.0.1/hidden?hidden", newSecret()];
    const errors = [await failureOf({ url, secret, fetch: (to) => Promise.reject(new Error(`Cannot fetch ${to}`)) })];
    const sized = (bytes: number) => `whsec_${btoa("x".repeat(bytes))}`;
    webhook({ url, secret: [sized(24), sized(64)] });
    const secrets = ["hidden!", "", [], undefined, [secret, 7], sized(1), sized(23), [secret, sized(65)]].map((
      secret,
    ) => ({ secret }));
    const urls = ["hidden", "ftp://127.0.0.1/hidden", "http://a:hidden@127.0.0.1", undefined].map((url) => ({ url }));
    for (const bad of [...secrets, ...urls, { timeout: 0 }, { secrets: secret }]) {
      errors.push(await rejectsWith(() => webhook({ url, secret, ...bad as object }), "INVALID_ARGUMENT"));
    }
    assert.match(errors[0].message, /The request to 127.0.0.1 failed: Cannot fetch/);
    for (const shown of errors.map((error) => inspect(error))) {
      assert.ok(!shown.includes("hidden") && !shown.includes(secret.slice(6)), shown);
    }
  });
});

onEach("a webhook in a consumer", (test) => {
  test("sends the whole message, with an id that is the same on a retry and differs between topics", (fixture) =>
    withReceiver(
      ({ path }, response) => response.writeHead(path.endsWith("?fail") ? 500 : 200).end(),
      async ({ url, secret, deliveries }) => {
        const { client } = fixture;
        await setClock(fixture, "2030-01-01T00:00:00Z");
        const [data, options] = [{ note: "café 注文 \u2028" }, {
          key: "k",
          routingKey: "eu",
          tenant: "a",
          headers: { h: "1" },
        }];
        for (const topic of ["a", "b"]) {
          await client.topics.register(topic);
          await client.producer(topic, defineMessage({ name: "Paid", version: 2 })).produce(data, options);
        }
        const consumer = (topic: string) => client.consumer(topic, AnyMessage, { group: "g", retry: { backoff: 0 } });
        await consumer("a").drain(webhook({ url: `${url}?fail`, secret }), { max: 1 });
        for (const topic of ["a", "b"]) {
          assert.equal((await consumer(topic).drain(webhook({ url, secret }))).handled, 1);
        }
        const body = { type: "Paid", timestamp: "2030-01-01T00:00:00.000Z", data, id: 1, version: 2, ...options };
        assert.deepEqual(deliveries.map((each) => each.body), [body, body, body]);
        assert.deepEqual(deliveries.map(({ id }) => id === deliveries[0].id), [true, true, false]);
      },
    ));

  test("keeps to the group's limits, and an outage under the breaker leaves nothing dead", (fixture) => {
    let [isDown, open, mostOpen] = [true, 0, 0];
    return withReceiver((_, response) => {
      mostOpen = Math.max(mostOpen, ++open);
      setTimeout(() => (open--, response.writeHead(isDown ? 503 : 200).end()), 5);
    }, async ({ url, secret, deliveries }) => {
      const { client, logs } = fixture;
      await fill(fixture, 12);
      const running = client.consumer("t", V1, {
        group: "g",
        limits: { inFlight: 2 },
        breaker: { failures: 2, probeEvery: 10 },
        retry: { attempts: 3, backoff: 50 },
        pollInterval: 20,
      }).consume(webhook({ url, secret }));
      await until(() => deliveries.length > 40);
      isDown = false;
      await until(async () => (await client.groups.list("t"))[0].lag === 0);
      assert.deepEqual(await client.deadLetters.list("t", "g"), []);
      await client.close();
      await running;
      assert.deepEqual(new Set(deliveries.map(({ body }) => body.data)), new Set(range(12)));
      assert.ok(mostOpen <= 2);
      assert.match(JSON.stringify(logs), /answered 503.*The breaker has opened|The breaker has opened.*answered 503/);
      assert.ok(!JSON.stringify(logs).includes(secret.slice(6)));
    });
  });
});
