import assert from "node:assert/strict";
import type { Client, Database } from "pgtopic";
import { internalsOf } from "../../src/client-internals.ts";
import { PageCache } from "../../src/http/sse/page-cache.ts";
import { Streams } from "../../src/http/sse/streams.ts";
import { type Fixture, gate, onEach, onServer, range, sleep, until, V1 } from "../support/fixture.ts";
import { ids, message } from "./caller.ts";
import { serving } from "./serving.ts";

const POST = "POST /topics/t/messages";
const PULL = "POST /topics/t/groups/g/pull";

/** Topic "t", and a router whose statements are counted. */
async function counting({ client, database, newClient }: Fixture, { perRequest = false } = {}) {
  await client.topics.register("t");
  const sent: string[] = [];
  const counted: Database = { ...database, query: (text, ...rest) => (sent.push(text), database.query(text, ...rest)) };
  const own = newClient({}, counted);
  return { sent, own, ...serving(own, perRequest ? { client: () => ({ client: newClient({}, counted) }) } : {}) };
}

function payloadsIn(events: string) {
  return Array.from(events.matchAll(/^data: (.*)$/gm), ([, data]) => JSON.parse(data).payload);
}

async function recreate(client: Client, settings = {}) {
  await client.topics.destroy("t", { force: true });
  await client.topics.register("t", settings);
}

onEach("requests that produce together", (test) => {
  test("share a statement, and each gets its own ids", async (fixture) => {
    const { ok, sent } = await counting(fixture);
    const replies = await Promise.all(range(40).map((n) => ok(POST, message(n))));
    assert.ok(sent.length <= 4, `${sent.length} statements`);
    const stored = await ok("GET /topics/t/messages");
    assert.deepEqual(replies.map(({ id }) => stored[id - 1].payload), range(40));
  });

  test("each pass through a wrapper of the client, as for tracing", async (fixture) => {
    const { own, sent } = await counting(fixture);
    let spans = 0;
    const producer: Client["producer"] = (...given) => {
      const inner = own.producer(...given);
      const traced = (each) => ({ ...each, headers: { span: `${++spans}` } });
      return { ...inner, produceBatch: (messages, options) => inner.produceBatch(messages.map(traced), options) };
    };
    const { ok } = serving({ ...own, producer });
    await Promise.all(range(3).map((n) => ok(POST, message(n))));
    assert.equal(sent.length, 2);
    assert.deepEqual((await own.topics.read("t")).map(({ headers }) => headers.span).sort(), ["1", "2", "3"]);
  });

  test("store a batch of several types in one statement, each message as its own type", async (fixture) => {
    const { ok, fails, sent } = await counting(fixture);
    const later = { key: "k", delay: "1h", replace: true };
    await ok(POST, [message(1, { ...later, name: "A" }), message(2, later), message(3, { ...later, name: "C" })]);
    sent.length = 0;
    await ok(POST, [message(4, { ...later, name: "A", version: 2 }), message(5, later), message(6, { name: "A" })]);
    assert.equal(sent.length, 1);
    const stored = (await ok("GET /topics/t/messages")).map((m) =>
      `${m.payload} ${m.name} ${m.version} ${m.cancelled}`
    );
    const expected = ["1 A 1 true", "2 null 1 true", "3 C 1 false", "4 A 2 false", "5 null 1 false", "6 A 1 false"];
    assert.deepEqual(stored, expected);

    await recreate(fixture.client, { compacted: true });
    await ok(POST, [message("newer", { key: "k", version: 2 }), message("older", { key: "k" })]);
    assert.equal(await ok("GET /topics/t/keys/k"), "newer");
    const names = [message(1, { key: "a" }), message(1, { key: "b", name: "B" })];
    await fails("400 INVALID_ARGUMENT", /^messages\[1\]: .*one name/, POST, names);
  });

  test("store nothing twice if a reply is lost and the resend is refused", async ({ client, newClient, database }) => {
    await client.topics.register("t");
    const faults = ["08006", "53200"];
    const flaky: Database = {
      ...database,
      async query(text, params) {
        const code = text.includes("produce") ? faults.shift() : undefined;
        const result = code === "53200" || await database.query(text, params);
        if (code) throw Object.assign(new Error("It failed"), { code });
        return result as never;
      },
    };
    assert.equal((await serving(newClient({ retryFor: "1m" }, flaky)).ok(POST, message(1))).id, 1);
    assert.deepEqual([faults, ids(await client.topics.read("t"))], [[], [1]]);
  });

  test("do not fail for another's message, whoever refuses it", async (fixture) => {
    const { send, ok } = await counting(fixture);
    const { id } = (await fixture.client.topics.get("t"))!;
    await fixture.run(`ALTER TABLE $.message_log_${id} ADD CHECK (key <> 'bad')`);
    const keyed = { headers: { "Idempotency-Key": "k" } };
    await ok(POST, message("first"), keyed);
    const replies = await Promise.all([
      send(POST, message("a")),
      send(POST, message("refused by the database", { key: "bad" })),
      send(POST, message("refused by the library", { replace: true })),
      send(POST, message("second"), keyed),
      send(POST, message("b")),
    ]);
    assert.deepEqual(replies.map(({ status }) => status), [200, 500, 400, 422, 200]);
    assert.deepEqual((await ok("GET /topics/t/messages")).map(({ payload }) => payload).sort(), ["a", "b", "first"]);
  });
});

onEach("a router that has seen a topic", (test) => {
  test("sends one statement for a request that has a client of its own", async (fixture) => {
    const { ok, sent } = await counting(fixture, { perRequest: true });
    await ok(PULL, { versions: [1] });
    sent.length = 0;
    await ok(POST, message(1), { headers: { "Idempotency-Key": "k" } });
    const { lease } = await ok(PULL, { versions: [1], wait: "20s" });
    await ok("POST /topics/t/groups/g/extend", { lease });
    await ok("POST /topics/t/groups/g/settle", { lease, done: [1] });
    assert.equal(sent.length, 4, sent.join("\n"));
  });

  test("follows another process's rename or destroy at once", async (fixture) => {
    const { client } = fixture;
    const { ok, fails } = await counting(fixture);
    await ok(POST, [message("old"), message("old")]);
    const { lease } = await ok(PULL, { versions: [1], max: 1 });
    const calls = [
      [POST, message("lost")],
      [PULL, { versions: [1] }],
      ["POST /topics/t/groups/g/extend", { lease }],
      ["POST /topics/t/groups/g/settle", { lease, done: [1] }],
    ] as const;
    for (const [route, body] of calls) {
      await ok("POST /topics/t/groups/warm/pull", { versions: [2] });
      await client.topics.rename("t", "u");
      await fails("404 TOPIC_NOT_FOUND", /renamed to "u"/, route, body);
      await client.topics.rename("u", "t");
    }
    await ok("POST /topics/t/groups/g/settle", { lease, done: [1] });

    await client.topics.rename("t", "u");
    await client.topics.register("t", { compacted: true }, { reuseName: true });
    assert.equal((await ok(POST, message("new", { key: "k" }))).id, 1);
    assert.equal((await client.topics.read("u")).length, 2);
    await recreate(client);
    assert.equal((await ok(POST, message("needs no key now"))).id, 1);
    await recreate(client);
    assert.equal((await ok(PULL, { versions: [1] })).lease, null);
  });
});

onEach("long polls of one group", (test) => {
  const poll = { versions: [1], wait: "50s", pollInterval: "1h", max: 1 };

  test("share one wait, which outlives any of them, and share out a backlog", async (fixture) => {
    const { ok, sent, own } = await counting(fixture);
    await ok(PULL, { versions: [1] });
    sent.length = 0;
    const hangUp = new AbortController();
    const leaving = ok(PULL, poll, { signal: hangUp.signal });
    await until(() => sent.length > 0);
    const received: number[] = [];
    const polls = range(60).map(async () => received.push(...ids((await ok(PULL, poll)).messages)));
    await sleep(50);
    hangUp.abort();
    await leaving;
    await ok(POST, message(0));
    await until(() => received.length === 1);
    await sleep(50);
    assert.ok(sent.length < 20, `${sent.length} statements`);

    await ok(POST, range(30).map((n) => message(n)));
    await until(() => received.length === 31);
    assert.deepEqual(received.sort((a, b) => a - b), range(31, 1));
    await own.close();
    await Promise.all(polls);
  });

  for (
    const [what, id, outcome] of [
      ["a key's next message", 2, { done: [1] }],
      ["a retry", 1, { failed: [{ id: 1, error: "Later", retryAfter: 100 }] }],
    ] as const
  ) {
    test(`get ${what} after a settle through another server`, async (fixture) => {
      const { ok, own, sent } = await counting(fixture);
      await ok(POST, range(2).map((n) => message(n, { key: "k" })));
      const { lease } = await ok(PULL, poll);
      sent.length = 0;
      const waiting = ok(PULL, poll);
      await until(() => sent.length >= 2);
      await sleep(50);
      await fixture.client.consumer("t", V1, { group: "g" }).settle(lease, outcome);
      const first = await Promise.race([waiting, ok(PULL, { ...poll, wait: "10s" })]);
      assert.deepEqual(ids(first.messages), [id]);
      await own.close();
    });
  }
});

onEach("streams of one topic", (test) => {
  test("share one reader, each with its own filter and position", async (fixture) => {
    const { ok, stream, sent } = await counting(fixture);
    await ok(POST, message("before", { key: "k" }));
    const all = await Promise.all(range(50).map(() => stream("/topics/t/stream")));
    const filters = ["key=k&from=earliest", "name=N", "name=", "version=2", "tenant=a"];
    const filtered = await Promise.all(filters.map((query) => stream(`/topics/t/stream?${query}`)));
    const taking = Promise.all(all.map((events) => events.take(1)));
    await ok(POST, message(2));
    assert.deepEqual((await taking).map(ids), Array(50).fill([2]));
    assert.ok(sent.length < 25, `${sent.length} statements`);

    await ok(POST, [{ key: "k", name: "N" }, { version: 2 }, { tenant: "a" }].map((fields) => message(0, fields)));
    const expected = [[1, 3], [3], [2, 4, 5], [4], [5]];
    for (const [index, events] of filtered.entries()) {
      assert.deepEqual(ids(await events.take(expected[index].length)), expected[index], filters[index]);
    }
    await Promise.all([...all, ...filtered].map((events) => events.close()));
  });

  test("leave behind one that stalls in the middle of a message, which then misses nothing", async (fixture) => {
    const { ok, send, stream } = await counting(fixture);
    const stalled = (await send("GET /topics/t/stream")).body!.getReader();
    const fast = await stream("/topics/t/stream");
    const payload = "é".repeat(20_000);
    await ok(POST, message(payload));
    const chunks = [(await stalled.read()).value!, (await stalled.read()).value!];
    await fast.take(1);
    // Each is a page, and the feed keeps 256.
    const producer = fixture.client.producer("t", V1);
    for (const n of range(257)) {
      await producer.produce(n);
      await fast.take(1);
    }
    const text = () => new Blob(chunks as BlobPart[]).text();
    while (!(await text()).includes("id: 258\n")) chunks.push((await stalled.read()).value!);
    assert.deepEqual(payloadsIn(await text()), [payload, ...range(257)]);
    await Promise.all([stalled.cancel(), fast.close()]);
  });
});

onServer("streams of one topic", (test) => {
  test("read an old page again, and so leave out what has been erased", async ({ client }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch(["x".repeat(16_200), "erased", "last"].map((payload) => ({ payload })));
    const cache = new PageCache();
    const pages: { readAt: number }[] = [];
    const add = cache.add.bind(cache);
    cache.add = (...given) => pages[pages.length] = add(...given);
    const streams = new Streams(internalsOf(client), cache);
    const stop = new AbortController();
    const reader = streams.open(await streams.locate("t", "earliest", {}), false, stop.signal);
    const next = async () => new TextDecoder().decode(await reader.next());
    let text = await next();
    await client.topics.erase("t", { ids: [2] });
    pages[0].readAt -= 60_000;
    while (!text.includes('"last"')) text += await next();
    stop.abort();
    await reader.close();
    assert.deepEqual(payloadsIn(text).slice(1), ["last"]);
  });

  test("give up a stalled reader's page to newer ones, and read it again", async ({ client }) => {
    await client.topics.register("t");
    const payload = "x".repeat(40_000);
    await client.producer("t", V1).produceBatch([{ payload }, { payload: "last" }]);
    const cache = new PageCache();
    const streams = new Streams(internalsOf(client), cache);
    const stop = new AbortController();
    const reader = streams.open(await streams.locate("t", "earliest", {}), false, stop.signal);
    const next = async () => new TextDecoder().decode(await reader.next());
    let text = await next();

    const [stored] = await client.topics.read("t");
    const large = { messages: [{ ...stored, payload: "x".repeat(1_000_000) }], upTo: 1 };
    const pages = range(70).map(() => cache.add(0, large));
    assert.deepEqual(pages.map(({ events }) => Boolean(events)), range(70).map((index) => index >= 3));
    while (!text.includes("last")) text += await next();
    assert.deepEqual(payloadsIn(text), [payload, "last"]);
    stop.abort();
    await reader.close();
  });

  test("wait together for a message that commits late", async (fixture) => {
    const { client } = fixture;
    const { ok, stream } = await counting(fixture);
    const streams = await Promise.all(range(3).map(() => stream("/topics/t/stream")));
    const [produced, commit] = [gate(), gate()];
    const late = client.transaction(async (tx) => {
      await client.producer("t", V1).produce("late", { tx });
      produced.open();
      await commit.opened;
    });
    await produced.opened;
    await ok(POST, message("early"));
    streams.push(await stream("/topics/t/stream?from=earliest"));
    const taking = Promise.all(streams.map((events) => events.take(2)));
    // Time for a stream that ignored the gap to send id 2.
    await sleep(150);
    commit.open();
    await late;
    assert.deepEqual((await taking).map(ids), Array(4).fill([1, 2]));
    await Promise.all(streams.map((events) => events.close()));
  });
});
