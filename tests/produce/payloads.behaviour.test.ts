import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { z } from "zod";
import { defineMessage, type MessageType } from "pgtopic";
import { allAdapters } from "../support/databases.ts";
import { onEach, rejectsWith, V1 } from "../support/fixture.ts";

const AWKWARD = [
  [1],
  "hi",
  "",
  0,
  null,
  false,
  "\u0000",
  "\ud83d",
  "😀\u2028",
  JSON.parse('{"__proto__":1}'),
  { a_b: 1, camelCase: { c_d: [] } },
  "two\nlines\r\n",
  '{"looks":"like JSON"}',
  "back\\slash",
  1e308,
  Number.MAX_SAFE_INTEGER,
];

onEach("a message comes back as it went in", (test) => {
  test("whatever its payload, key and headers", async ({ client }) => {
    await client.topics.register("t");
    const texts = ["", "NULL", "a,b", '"{}"', "\\", " spaced\t", "line\nbreak", "é😀"];
    const sent = AWKWARD.map((payload, index) => ({
      payload,
      key: texts[index % texts.length],
      routingKey: texts[(index + 1) % texts.length],
      headers: JSON.parse(`{"snake_case":"\\u0000","constructor":"\\ud83d","__proto__":"${index}"}`),
      rank: index - 3,
    }));
    const producer = client.producer("t", V1);
    await producer.produceBatch(sent);
    await client.transaction((tx) => producer.produceBatch(sent, { tx }));
    const content = (messages: typeof sent | { [Field in keyof typeof sent[0]]: unknown }[]) =>
      messages.map(({ payload, key, routingKey, headers, rank }) => ({ payload, key, routingKey, headers, rank }));

    const consumer = client.consumer("t", V1, { group: "g" });
    const { lease, expiresAt, messages } = await consumer.pull();
    assert.deepEqual(content(messages), [...sent, ...sent]);
    assert.deepEqual(content(await client.topics.read("t")), [...sent, ...sent]);
    assert.ok(expiresAt! > messages[0].createdAt && messages[0].createdAt instanceof Date);
    assert.equal(messages[0].id, 1);

    await consumer.settle(lease!, { failed: messages.map(({ id }) => ({ id, error: "no", permanent: true })) });
    assert.deepEqual(content(await client.deadLetters.list("t", "g")), [...sent, ...sent]);
  });
}, allAdapters);

onEach("a payload arrives as it was meant", (test) => {
  test("with a number that JavaScript would change as text", async ({ client, run }) => {
    await client.topics.register("t");
    const asText = [
      "1500000000000000123",
      "-9007199254740993",
      "1152921504606846976",
      "12345678901234567.89",
      "0.33333333333333333333",
      "99999999999999.99",
      "9007199254740993.0",
      "1e400",
      "-1.5E-400",
    ];
    const asNumbers = [
      "9007199254740992",
      "1500000000000000000",
      "0.30000000000000004",
      "0.10000000000000001",
      "6.0221407599999999e+23",
      "1.50000000000000000000",
      "0.00000000000000000000",
      "602000000000000000000000",
      "5e-324",
    ];
    await run(
      `SELECT $.produce('t', 1, '{"a": [ ${[...asText, ...asNumbers]} ], "b": "\\\\\\",1500000000000000123"}'::json)`,
    );
    await run(`SELECT $.produce('t', 1, to_jsonb(1500000000000000123))`);
    const expected = [{ a: [...asText, ...asNumbers.map(Number)], b: '\\",1500000000000000123' }, asText[0]];
    const handled: unknown[] = [];
    await client.consumer("t", V1, { group: "g" }).drain(({ payload }) => void handled.push(payload));
    assert.deepEqual(handled, expected);
    assert.deepEqual((await client.topics.read("t")).map(({ payload }) => payload), expected);
  });

  test("without the fields that its schema strips", async ({ client }) => {
    await client.topics.register("t");
    class Money {
      #text: string;
      constructor(text: string) {
        this.#text = text;
      }
      toString() {
        return this.#text;
      }
    }
    let serial = 0;
    const hash = "s";
    const a = z.object({ a: z.string() });
    const cases: [MessageType["schema"], given: unknown, stored: unknown][] = [
      [a, { a: "x", hash }, { a: "x" }],
      [v.object({ a: v.string() }), { a: "x", hash, constructor: hash }, { a: "x" }],
      [v.objectAsync({ a: v.string() }), JSON.parse('{"a":"x","__proto__":{"b":1}}'), { a: "x" }],
      [z.object({ in: z.array(a) }), { in: [{ a: "x" }, { a: "y", hash }] }, { in: [{ a: "x" }, { a: "y" }] }],
      [z.record(z.string(), a), { k: { a: "x", hash } }, { k: { a: "x" } }],
      [z.union([z.object({ hash: z.number() }), a]), { a: "x", hash }, { a: "x" }],
      [z.looseObject({}), { a: "x", b: 1 }, { a: "x", b: 1 }],
      [z.object({ n: z.string().transform(Number), d: z.number().default(1) }), { n: "7", hash }, { n: "7" }],
      [z.object({ at: z.coerce.date() }), { at: new Date(0), hash }, { at: new Date(0).toJSON() }],
      [a.transform(({ a }) => ({ b: a })), { a: "x", hash }, { a: "x" }],
      [a.transform(async ({ a }) => await a), { a: "x", hash }, { a: "x" }],
      [a.partial().transform(({ a }) => ({ b: a })), { a: "x", hash }, { a: "x" }],
      [a.partial().transform(({ a }) => new Money(`${a}`)), { a: "x", hash }, { a: "x" }],
      [a.partial().transform(({ a }) => ({ id: `${a} ${serial++}` })), { a: "x", hash }, { a: "x" }],
      [z.array(a).transform((all) => all.slice(1)), [{ a: "x", hash }, { a: "y" }], [{ a: "x" }, { a: "y" }]],
      // Parts that the schema passes on whole.
      [z.any().transform((all) => new Money(all)), { a: "x" }, { a: "x" }],
      [z.any().refine((all) => all.a).transform((all) => new Map([[1, all]])), { a: 1, b: 2 }, { a: 1, b: 2 }],
      [z.object({ a: z.any() }).transform(({ a }) => ({ b: a })), { a: { c: 1 }, hash }, { a: { c: 1 } }],
      [z.any().transform((all) => (all.b = all.a, delete all.a, { ...all })), { a: 1 }, { a: 1 }],
    ];
    for (const [schema, given] of cases) {
      await client.producer("t", defineMessage({ version: 1, schema: schema! })).produce(given);
    }
    assert.deepEqual((await client.topics.read("t")).map(({ payload }) => payload), cases.map((each) => each[2]));
  });

  test("stripped in a batch, a transaction, a kv and a schedule too", async ({ client }) => {
    await client.topics.register("t", { compacted: true });
    const type = defineMessage({ version: 1, schema: z.object({ a: z.string() }) });
    const user = { a: "x", passwordHash: "s" };
    await client.producer("t", type).produceBatch([{ key: "batch", payload: user }]);
    await client.transaction((tx) => client.producer("t", type).produce(user, { key: "tx", tx }));
    await client.kv("t", type).update("kv", () => user);
    await client.schedules.register("s", { cron: "@daily", topic: "t", type, key: "tick", payload: user });
    await client.schedules.runNow("s");
    const stored = [...await client.topics.read("t"), ...await client.schedules.list()];
    assert.deepEqual(stored.map(({ payload }) => payload), Array(5).fill({ a: "x" }));
    assert.equal(user.passwordHash, "s");
  });

  test("with its time, while it is not due", async ({ client, advance }) => {
    await client.topics.register("t");
    const messages = [{ payload: 1, delay: "1h" }, { payload: 2, delay: "3h" }, { payload: 3 }];
    await client.producer("t", V1).produceBatch(messages);
    await advance(7_200_000);
    const waits = (await client.topics.read("t")).map(({ createdAt, deliverAt }) =>
      deliverAt && +deliverAt - +createdAt
    );
    assert.deepEqual(waits, [undefined, 10_800_000, undefined]);
  });

  test("or is refused, if it holds bytes", async ({ client }) => {
    await client.topics.register("t");
    for (const bytes of [Buffer.from("hi"), new Uint8Array(2)]) {
      const produce = client.producer("t", V1).produce({ files: [bytes] });
      await rejectsWith(produce, "INVALID_PAYLOAD", /payload\.files\[0\]: Uint8Array.*base64/);
    }
  });
});

function manifestsIn(directory: string): string[] {
  return readdirSync(directory, { withFileTypes: true }).flatMap((entry) => {
    const path = join(directory, entry.name);
    return entry.isDirectory() ? manifestsIn(path) : entry.name === "package.json" ? [path] : [];
  });
}

onEach("real input", (test) => {
  test("every package.json under node_modules reaches two groups unchanged", async ({ client }) => {
    const sent = new Map(manifestsIn("node_modules").map((path) => [path, JSON.parse(readFileSync(path, "utf8"))]));
    assert.ok(sent.size > 100);
    await client.topics.register("manifests");
    const producer = client.producer("manifests", V1);
    await Promise.all([...sent].map(([key, manifest]) => producer.produce(manifest, { key })));
    for (const group of ["first", "second"]) {
      const received = new Map();
      await client.consumer("manifests", V1, { group }).drain(({ key, payload }) => void received.set(key, payload));
      assert.deepEqual(received, sent);
    }
  });
});

onEach("a schema that deletes fields from its input", (test) => {
  test("keeps them out of the log", async ({ client }) => {
    await client.topics.register("t");
    const validate = (value) => (delete value.passwordHash, { value });
    const type = defineMessage({ version: 1, schema: { "~standard": { version: 1, vendor: "test", validate } } });
    await client.producer("t", type).produce({ a: "x", passwordHash: "s" });
    assert.deepEqual((await client.topics.read("t")).map(({ payload }) => payload), [{ a: "x" }]);
  });
});
