/** Generated JSON with long numbers goes through every way in and out. The dashboard's turn is in its browser test. */
import assert from "node:assert/strict";
import fc from "fast-check";
import { z } from "zod";
import { defineMessage, PermanentError } from "pgtopic";
import { createRouter } from "pgtopic/hono";
import { createRemoteClient } from "pgtopic/remote";
import { webhook } from "pgtopic/webhook";
import { decode } from "../../src/nats/envelope.ts";
import { pack, unpack } from "../../src/nats/pack.ts";
import { openShell } from "../support/cli.ts";
import { type Fixture, onEach, onServer, V1 } from "../support/fixture.ts";
import { runs } from "../support/fuzz.ts";
import { newSecret } from "../webhook/receiver.ts";

/** JSON text without white space, and what a handler should get for it. */
type Sample = { text: string; value: unknown };

const digits = (min: number, max: number) => fc.stringMatching(new RegExp(`^[1-9][0-9]{${min - 2},${max - 2}}[1-9]$`));
const signed = (texts: fc.Arbitrary<string>) =>
  fc.tuple(fc.constantFrom("", "-"), texts).map((parts) => parts.join(""));
const plain = (value: unknown) => ({ text: JSON.stringify(value), value: JSON.parse(JSON.stringify(value)) });
const longDecimal = fc.tuple(digits(18, 45), fc.nat(16), fc.constantFrom("", "e5", "E-30", "e+500")).map((
  [all, point, exponent],
) => `${all.slice(0, point) || "0"}.${all.slice(point)}${exponent}`);

const scalar: fc.Arbitrary<Sample> = fc.oneof(
  signed(digits(16, 40)).map((text) => ({ text, value: String(Number(text)) === text ? Number(text) : text })),
  signed(fc.oneof(longDecimal, fc.constantFrom("1e309", "7E-999"))).map((text) => ({ text, value: text })),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(plain),
  fc.double({ min: 0.001, max: 0.999, noNaN: true }).map((value) => ({ text: value.toPrecision(17), value })),
  fc.tuple(fc.constantFrom("", '":', "\\", '\\",', "[ "), digits(16, 20)).map((parts) => plain(parts.join(""))),
  fc.constantFrom(null, true, 0, "", "\\").map(plain),
);
const { sample } = fc.letrec<{ sample: Sample }>((tie) => ({
  sample: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.array(tie("sample"), { maxLength: 4 }).map((items) => ({
      text: `[${items.map(({ text }) => text)}]`,
      value: items.map(({ value }) => value),
    })),
    fc.uniqueArray(fc.tuple(fc.constantFrom("a", "payload", "toJSON", "__proto__", "", '"'), tie("sample")), {
      selector: ([name]) => name,
    }).map((fields) => ({
      text: `{${fields.map(([name, { text }]) => `${JSON.stringify(name)}:${text}`)}}`,
      value: Object.fromEntries(fields.map(([name, { value }]) => [name, value])),
    })),
  ),
}));

const samples = fc.sample(sample, runs(300)).slice(0, 10_000);
const texts = samples.map(({ text }) => text);
const values = samples.map(({ value }) => value);
const envelopes = texts.map((text) => `{"version":1,"payload":${text}}`);
const limit = samples.length;
const payloads = (messages: { payload: unknown }[]) => messages.map(({ payload }) => payload);

function assertWritten(output: string, field = "payload") {
  let at = 0;
  for (const text of texts) assert.ok((at = output.indexOf(`"${field}":${text},`, at) + 1) > 0, text);
}

async function assertStored({ client, rows }: Fixture, name: string, expected = texts) {
  const { id } = await client.topics.register(name);
  const stored = await rows(`SELECT payload::text FROM $.message_log_${id} ORDER BY id`);
  assert.deepEqual(payloads(stored), expected);
}

async function produceFromSql({ client, database, schema }: Fixture) {
  await client.topics.register("t");
  const sql = `SELECT ${schema}.produce('t', 1, each::json)::text FROM unnest(string_to_array($1, chr(10))) each`;
  await database.query(sql, [texts.join("\n")]);
}

function serve({ client }: Fixture, types = {}) {
  const router = createRouter({ client, auth: false, types });
  const fetch = async (url: string, init?: RequestInit) => await router.request(url, init);
  async function call(path: string, body?: string, headers = {}) {
    const init = { method: body ? "POST" : "GET", body, headers: { "Content-Type": "application/json", ...headers } };
    const response = await fetch(`/topics/${path}`, init);
    const text = await response.text();
    assert.ok(response.ok, text);
    return text;
  }
  return { fetch, call, remote: createRemoteClient({ url: "http://localhost", fetch }) };
}

onEach("digits never change", (test) => {
  test("from SQL to the library and the remote client, and on to another topic", async (fixture) => {
    await produceFromSql(fixture);
    const { remote } = serve(fixture);
    for (const [group, client] of Object.entries({ near: fixture.client as never as typeof remote, remote })) {
      assert.deepEqual(payloads(await client.topics.read("t", { limit })), values);
      const tailed = [];
      for await (const message of await client.topics.tail("t", { from: "earliest" })) {
        if (tailed.push(message) === limit) break;
      }
      assert.deepEqual(payloads(tailed), values);
      const handled: { payload: unknown }[] = [];
      await client.consumer("t", V1, { group, concurrency: 1 }).drain((message) => void handled.push(message));
      assert.deepEqual(payloads(handled), values);

      await fixture.client.topics.register(group);
      await client.producer(group, V1).produceBatch(handled.map(({ payload }) => ({ payload })));
      assert.deepEqual(payloads(await client.topics.read(group, { limit })), values);
    }
    await remote.close();
  });

  test("into and out of the router", async (fixture) => {
    const { client } = fixture;
    const wrapped = defineMessage({ version: 1, schema: z.object({ a: z.unknown() }) });
    const { call, fetch } = serve(fixture, { typed: [wrapped] });
    for (const name of ["t", "lines", "typed"]) await client.topics.register(name);
    await call("t/messages", `[${envelopes}]`, { "Idempotency-Key": "k" });
    await assertStored(fixture, "t");
    await call("lines/messages", envelopes.join("\n"));
    await assertStored(fixture, "lines");
    await call("typed/messages", texts.map((text) => `{"version":1,"payload":{"a":${text},"hash":"s"}}`).join("\n"));
    await assertStored(fixture, "typed", texts.map((text) => `{"a":${text}}`));

    assertWritten(await call(`t/messages?limit=${limit}`));
    const quoted = await call(`t/messages?limit=${limit}`, undefined, { Accept: "application/json; numbers=text" });
    assert.deepEqual(payloads(JSON.parse(quoted)), values);
    assertWritten(await call("t/groups/http/pull", `{"versions":[1],"max":${limit}}`));

    await client.consumer("t", V1, { group: "dying" }).drain(() => Promise.reject(new PermanentError("no")));
    assertWritten(await call(`t/groups/dying/dead?limit=${limit}`));
    assert.deepEqual(payloads(await client.deadLetters.list("t", "dying", { limit })), values);

    let events = "";
    const stream = (await fetch("/topics/t/stream?from=earliest")).body!.pipeThrough(new TextDecoderStream());
    for await (const chunk of stream) {
      if ((events += chunk).includes(`id: ${limit}\n`) && events.endsWith("\n\n")) break;
    }
    assertWritten(events);
  });

  test("through a webhook, and in the relay's envelope", async (fixture) => {
    await produceFromSql(fixture);
    let bodies = "";
    const fetch = (_: string, { body }: RequestInit) => (bodies += body, new Response());
    const send = webhook({ url: "http://localhost", secret: newSecret(), fetch });
    const relayed: string[] = [];
    await fixture.client.consumer("t", V1, { group: "g", concurrency: 1 }).drain(async (message, context) => {
      const { body } = pack([message, message], 0, (id) => ["s", "e", 1, id, 1], Infinity);
      relayed.push(decode(unpack(body)[1].envelope).payload);
      await send(message, context);
    });
    assertWritten(bodies, "data");
    assert.deepEqual(relayed, texts);
  });
});

onServer("digits never change", (test) => {
  test("into and out of the command line", async (fixture) => {
    const { ok } = openShell(fixture.schema);
    for (const name of ["t", "bare"]) await fixture.client.topics.register(name);
    await ok(["produce", "t"], envelopes.join("\n"));
    await assertStored(fixture, "t");
    const records = texts.map((text) => `{"amount":${text}}`);
    await ok(["produce", "bare", "--payloads", "--message-version", "1"], `[${records}]`);
    await assertStored(fixture, "bare", records);
    assertWritten(await ok(["tail", "t", "--no-follow"]));
    assertWritten(await ok(["consume", "t", "--group", "g", "--drain"]));
  });
});
