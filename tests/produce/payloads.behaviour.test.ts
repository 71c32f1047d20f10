import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { allAdapters } from "../support/databases.ts";
import { onEach, V1 } from "../support/fixture.ts";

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
