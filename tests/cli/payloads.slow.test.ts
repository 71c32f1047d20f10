import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { describe, it } from "node:test";
import { readMessages } from "../../src/cli/input/messages.ts";
import { payloadFormat } from "../../src/cli/input/payloads.ts";
import { jsonLines, openShell } from "../support/cli.ts";
import { onServer } from "../support/fixture.ts";

const EVENTS = [
  { type: "push", repo: { id: 7 }, version: "0", payload: { size: 1 } },
  { type: "fork", repo: { id: "Zoë" }, key: "not the key" },
  { type: "ping", repo: null },
];

async function read(text: string, keyField?: string) {
  async function* chunks() {
    yield Buffer.from(text);
  }
  const messages = [];
  for await (const some of readMessages(chunks(), { format: payloadFormat({ version: 1, keyField }) })) {
    messages.push(...some);
  }
  return messages.map(({ fields }) => fields);
}

describe("bare payloads", () => {
  it("are the same in every form of file", async () => {
    const indented = JSON.stringify(EVENTS, null, 2);
    const forms = [
      jsonLines(EVENTS),
      `\ufeff${jsonLines(EVENTS).replaceAll("\n", "\r\n\r\n")}`,
      `\ufeff${indented.replaceAll("\n", "\r\n")}`,
      EVENTS.map((event) => JSON.stringify([event])).join(""),
    ];
    for (const text of forms) assert.deepEqual((await read(text)).map(({ payload }) => payload), EVENTS);
  });

  it("take their key from a path, however it is written", async () => {
    const event = JSON.stringify({ a: { b: 0, list: [{ id: 1.5 }] }, "a.c": "flat", $id: "own" });
    const keys = { "a.b": "0", ".a.b": "0", "$.a.list[0].id": "1.5", "a.list.0.id": "1.5", "a.c": "flat", $id: "own" };
    for (const [path, key] of Object.entries(keys)) assert.equal((await read(event, path))[0].key, key, path);
  });

  it("may have a 64-bit id as their key", async () => {
    assert.match(JSON.stringify(await read('{"repo":{"id":9007199254740993}}', "repo.id")), /"key":"9007199254740993"/);
  });

  it("are refused by their place", async () => {
    const faults = [
      ['{"repo":{"name":"x"}}', /no key field "repo.id"/],
      ['{"repo":"x"}', /no key field "repo.id"/],
      ['{"repo":{"id":[1]}}', /"repo.id" is an array/],
      ['"text"', /expected a JSON object/],
    ] as const;
    for (const [bad, cause] of faults) {
      const error = await read(`[\n\n{"repo":{"id":1}},\n${bad}]`, "repo.id").catch((error) => error);
      assert.match(error.message, /^Line 4 \(message 2\): /);
      assert.match(error.message, cause);
    }
    for (const path of ["constructor.name", "list.length"]) await assert.rejects(read('{"list":[]}', path), /no key/);
  });
});

onServer("pgtopic produce --payloads", (test) => {
  test("is named by a hint, and stores the events whole", async ({ schema, client }) => {
    await client.topics.register("events");
    const produce = (...options: string[]) =>
      openShell(schema).run(["produce", "events", ...options], jsonLines(EVENTS));

    assert.match((await produce()).stderr, /no field "type".*\nhint: .*--payloads/);
    for (const options of [["--payloads"], ["--message-version", "1"], ["--key-field", "repo.id"]]) {
      const { code, stderr } = await produce(...options);
      assert.match(`${code} ${stderr}`, /^2 error: --.* needs? --/);
    }
    const options = ["--payloads", "--message-version", "2", "--name", "Event", "--key-field", "repo.id"];
    assert.equal((await produce(...options)).code, 0);
    assert.deepEqual(
      (await client.topics.read("events", { name: "Event" })).map((
        { version, key, payload },
      ) => [version, key, payload]),
      [[2, "7", EVENTS[0]], [2, "Zoë", EVENTS[1]], [2, null, EVENTS[2]]],
    );
  });
});
