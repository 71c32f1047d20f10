import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { describe, it } from "node:test";
import fc from "fast-check";
import { Context } from "hono";
import { createApiRouter } from "pgtopic/hono";
import { readValues } from "../../src/http/body.ts";
import { RouterError } from "../../src/http/errors.ts";
import { parseExact } from "../../src/util/json-digits.ts";
import { createCaller } from "./caller.ts";
import * as fuzz from "../support/fuzz.ts";

const { chunkSizes, inChunks, runs } = fuzz;

function streamOf(chunks: AsyncIterable<Uint8Array>) {
  const iterator = chunks[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await iterator.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
  }, { highWaterMark: 0 });
}

async function read(bytes: Uint8Array, sizes = [Infinity]) {
  const init = { method: "POST", body: streamOf(inChunks(bytes, sizes)), duplex: "half" };
  try {
    const values = await readValues(new Context(new Request("http://localhost/", init)), 1_000_000);
    return { values: values.map(({ value }) => value), problem: undefined };
  } catch (error) {
    if (!(error instanceof RouterError)) throw error;
    return { values: undefined, problem: error.message };
  }
}

describe("a request's body", () => {
  it("gives its payloads in any form, encoding and chunking", async () => {
    await fc.assert(
      fc.asyncProperty(fuzz.documents, fuzz.encodings, chunkSizes, async ({ text, payloads }, encoding, sizes) => {
        const { values, problem } = await read(fuzz.encode(text, encoding), sizes);
        assert.equal(problem, undefined);
        assert.deepEqual(values.flat().map(({ payload }) => payload), payloads);
      }),
      runs(150),
    );
  });

  it("gives the same values or the same fault in any chunking, when it is damaged", async () => {
    await fc.assert(
      fc.asyncProperty(fuzz.damagedBytes, chunkSizes, async (bytes, sizes) => {
        assert.deepEqual(await read(bytes, sizes), await read(bytes));
      }),
      runs(150),
    );
  });

  it("may repeat a name, of which the last counts, and may be any JSON value", async () => {
    const { values } = await read(Buffer.from('{"a":1,"a":2,"b":9007199254740992} "x"[1]null\n-5'));
    assert.deepEqual(values, [{ a: 2, b: 2 ** 53 }, "x", [1], null, -5]);
  });

  it("is one value just when it is JSON", async () => {
    const texts = fuzz.damaged(fuzz.payloads.map((payload) => JSON.stringify([payload], null, 1)), fuzz.JSON_PIECES);
    await fc.assert(
      fc.asyncProperty(texts, async (text) => {
        const bytes = Buffer.from(text);
        const { values } = await read(bytes);
        let expected;
        try {
          expected = parseExact(bytes.toString().trim());
        } catch {
          return assert.notEqual(values?.length, 1);
        }
        assert.deepEqual(values, [expected]);
      }),
      runs(400),
    );
  });
});

describe("a request past a limit sends no statement", () => {
  const PRODUCE = "POST /topics/t/messages";
  const MESSAGE = '{"version":1,"payload":1}';

  function open(maxBodyBytes?: number) {
    const { client, sent } = fuzz.withoutDatabase();
    return { sent, caller: createCaller(createApiRouter({ client, auth: false, maxBodyBytes, logger: {} }).request) };
  }

  const endless = { messages: ["", `${MESSAGE}\n`], text: ['{"payload":"', "a"], nesting: ["", "["], space: ["", " "] };
  for (const [name, [start, rest]] of Object.entries(endless)) {
    it(`and is read no further than five times maxBodyBytes: endless ${name}`, async () => {
      const { caller, sent } = open(200_000);
      const source = fuzz.endless(start, rest);
      await caller.fails("413 BODY_TOO_LARGE", /200000 bytes/, PRODUCE, streamOf(source));
      assert.ok(source.bytesRead <= 1_000_000 + 2 * fuzz.CHUNK_BYTES, `${source.bytesRead} bytes were read`);
      assert.equal(sent.count, 0);
    });
  }

  it("and is not read at all if it announces its length", async () => {
    const { caller, sent } = open();
    const source = fuzz.endless("", " ");
    await caller.fails("413 BODY_TOO_LARGE", /bytes/, PRODUCE, streamOf(source), {
      headers: { "Content-Length": "1000000000" },
    });
    assert.deepEqual([source.bytesRead, sent.count], [0, 0]);
  });

  // Each of the first four ends in a fault that only a reader which went on would find.
  const bodies = [
    ["many lines", PRODUCE, `${MESSAGE}\n`.repeat(10_001) + "?", "413 BODY_TOO_LARGE", /10000 messages/],
    ["a long array", PRODUCE, `[${"{},".repeat(10_001)}?`, "413 BODY_TOO_LARGE", /10000 messages/],
    ["deep arrays", PRODUCE, "[".repeat(100_000), "400 INVALID_BODY", /256 deep/],
    ["deep objects", PRODUCE, '{"a":'.repeat(100_000), "400 INVALID_BODY", /256 deep/],
    ["a large payload", PRODUCE, { version: 1, payload: "é".repeat(2 ** 19) }, "413 PAYLOAD_TOO_LARGE", /1048576/],
    ["a long key", PRODUCE, { version: 1, payload: 1, key: "k".repeat(1025) }, "400 INVALID_ARGUMENT", /1024/],
    ["a long delay", PRODUCE, { version: 1, payload: 1, delay: "36501d" }, "400 INVALID_ARGUMENT", /100 years/],
    ["a large max", "POST /topics/t/groups/g/pull", { versions: [1], max: 10_001 }, "400 INVALID_ARGUMENT", /10000/],
    [
      "many bindings",
      "POST /topics/t/groups/g/pull",
      { versions: [1], bindings: Array(65).fill("a*") },
      "400 INVALID_ARGUMENT",
      /at most 64/,
    ],
    ["a long lease", "POST /topics/t/groups/g/extend", { lease: "0".repeat(100_000) }, "400 INVALID_ARGUMENT", /lease/],
  ] as const;
  for (const [name, route, body, status, pattern] of bodies) {
    it(name, async () => {
      const { caller, sent } = open();
      await caller.fails(status, pattern, route, body);
      assert.equal(sent.count, 0);
    });
  }
});
