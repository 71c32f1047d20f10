import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { describe, it } from "node:test";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { table, toJson } from "../../src/cli/format.ts";
import { readMessages } from "../../src/cli/input/messages.ts";
import { duration, position } from "../../src/cli/values.ts";

const PAYLOADS = [{ name: "Zoë “€”", text: 'a "}" \\', list: [{ a: 1 }, { a: 2 }] }, "// not a comment", null];
const MESSAGES = PAYLOADS.map((payload) => ({ version: 1, payload }));
const LINES = MESSAGES.map((message) => JSON.stringify(message));
const GOOD = '{"version":1,"payload":1}\n';

async function read(input: string | Uint8Array, chunkBytes = Infinity, options = {}) {
  const bytes = Buffer.from(input);
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += chunkBytes) yield bytes.subarray(at, at + chunkBytes);
  }
  const messages = [];
  let error;
  try {
    for await (const some of readMessages(chunks(), options)) messages.push(...some);
  } catch (thrown) {
    error = thrown;
  }
  return { messages, payloads: messages.map(({ fields }) => fields.payload), error };
}

describe("the input of produce", () => {
  const forms = {
    "JSON Lines": `${LINES.join("\n")}\n`,
    "CRLF, blank lines and no last line break": `\r\n${LINES.join("\r\n \r\n")}`,
    "files with a BOM, joined": LINES.map((line) => `\ufeff${line}\n`).join(""),
    "an array on one line": JSON.stringify(MESSAGES),
    "an indented array with a last comma": JSON.stringify(MESSAGES, null, "\t").replace(/\n]$/, ",\n]"),
    "indented objects, as jq prints them": MESSAGES.map((message) => JSON.stringify(message, null, 2)).join("\n"),
    "comments and a Markdown fence": `\`\`\`json\n# {one}\n${LINES.join(" // {two}\n")}\n\`\`\`\n`,
    "UTF-16 from PowerShell": Buffer.from(`\ufeff${LINES.join("\r\n")}\r\n`, "utf16le"),
    "big-endian UTF-16 without a BOM": Buffer.from(LINES.join("\n"), "utf16le").swap16(),
  };
  for (const [name, input] of Object.entries(forms)) {
    it(`may be ${name}`, async () => {
      for (const chunkBytes of [1, 7, Infinity]) {
        const { payloads, error } = await read(input, chunkBytes);
        assert.ifError(error);
        assert.deepEqual(payloads, PAYLOADS);
      }
    });
  }

  it("gives any payload as JSON.parse does, wherever the chunks end", async () => {
    const awkward = fc.constantFrom("\0", "\ud83d", "\ufeffa", "a\nb", JSON.parse('{"__proto__":1}'), 2 ** 60);
    const payloads = fc.array(fc.oneof(awkward, fc.jsonValue({ stringUnit: "binary" })));
    await fc.assert(fc.asyncProperty(payloads, fc.integer({ min: 1, max: 200 }), async (given, chunkBytes) => {
      const text = JSON.stringify(given.map((payload) => ({ version: 1, payload })), null, chunkBytes % 3);
      const { payloads, error } = await read(text, chunkBytes);
      assert.ifError(error);
      assert.deepEqual(payloads, JSON.parse(JSON.stringify(given)));
    }));
  });

  const faults: [string | Uint8Array, RegExp][] = [
    [`{"version":1,"payload":{"a":1}\n${GOOD}`, /a } or a comma is missing/],
    [`{"version":1,"payload":"cut\n${GOOD}`, /string is still open/],
    ['{"version":1,"payload":', /ends before this object does/],
    ['{"version":1,"payload":[1,]}', /trailing comma/],
    ["{'version':1}", /the quote '/],
    ['{"version":1,"payload":NaN}', /bare word NaN/],
    ['{"version":1 "payload":1}', /invalid JSON/],
    ["version,payload", /expected a JSON object, and found "v/],
    ['{"payload":1}', /no "version"/],
    ['{"version":"1","payload":1}', /without quotes/],
    ['{"version":1,"payload":1,"name":7}', /"name" must be text/],
    ['{"version":1,"payload":1,"cancelled":"no"}', /"cancelled" must be true or false/],
    ['{"version":1}', /no "payload"/],
    ['{"version":1,"payload":1,"routing_key":"a"}', /no field "routing_key"/],
    ['{"version":1,"payload":{"a":1,"\\u0061":2}}', /"a" occurs twice/],
    ['{"version":1,"payload":1,"deliverAt":"2030-01-31 09:00"}', /not a time with its zone/],
    [Buffer.from('{"version":1,"payload":"Zoë"}', "latin1"), /not valid UTF-8/],
  ];
  for (const [bad, cause] of faults) {
    it(`names the line and yields those before it: ${cause.source}`, async () => {
      for (const chunkBytes of [1, Infinity]) {
        const input = Buffer.concat([Buffer.from(`${GOOD}\r\n${GOOD}`), Buffer.from(bad)]);
        const { payloads, error } = await read(input, chunkBytes);
        assert.match(error.message, /^Line 4 \(message 3\): /);
        assert.match(error.message, cause);
        assert.deepEqual(payloads, [1, 1]);
      }
    });
  }

  it("refuses an array that was cut short between two messages", async () => {
    assert.match((await read(`[${GOOD},`)).error.message, /without the array's closing/);
  });

  it("yields the messages before a bad byte on the same line", async () => {
    const input = Buffer.from(`[${GOOD.trim()},${GOOD.trim()},{"version":1,"payload":"Zo\xeb"}]`, "latin1");
    const { payloads, error } = await read(input);
    assert.deepEqual(payloads, [1, 1]);
    assert.match(error.message, /^Line 1 \(message 3\): it is not valid UTF-8/);
  });

  it("refuses a message that cannot fit, but none for its escapes or its indentation", async () => {
    const message = (payload: string) => `{"version":1,"payload":${payload}}`;
    const options = { maxPayloadBytes: 200_000 };
    const fitting = message(`${" ".repeat(1_200_000)}"${"\\u0061".repeat(199_998)}"`);
    assert.deepEqual((await read(fitting, Infinity, options)).payloads, ["a".repeat(199_998)]);
    assert.match((await read(message(`"${"a".repeat(2_300_000)}"`), Infinity, options)).error.message, /too large/);

    const nested = (depth: number) => message("[".repeat(depth) + "]".repeat(depth));
    assert.ifError((await read(nested(256))).error);
    assert.match((await read(nested(257))).error.message, /nested more than 256/);
  });

  it("may be indented without limit, but not padded", async () => {
    const padded = (space: string) =>
      read(`{"version":1,"payload":${space.repeat(2500)}1}`, 65_536, { maxPayloadBytes: 1 });
    assert.deepEqual((await padded("\n".padEnd(1000))).payloads, [1]);
    assert.match((await padded(" ".repeat(1000))).error.message, /too large/);
  });

  it("may be what the lists of dead letters and retries print", async () => {
    const failure = { id: 1, attempt: 2, error: "e", stack: null, createdAt: "", failedAt: "", dueAt: "" };
    assert.deepEqual((await read(JSON.stringify([{ ...MESSAGES[1], ...failure }]))).payloads, [PAYLOADS[1]]);
  });

  it("may have a text with millions of escapes", async () => {
    const payload = "\n".repeat(4_000_000);
    const { payloads, error } = await read(JSON.stringify({ version: 1, payload }), Infinity, {
      maxPayloadBytes: 2 ** 26,
    });
    assert.ifError(error);
    assert.ok(payloads[0] === payload);
  });

  it("may have bad messages among those that are skipped", async () => {
    const bad = ['{"a":[1}', '{"a":1,"a":2}', '{"a":9007199254740993}', "{'a':NaN,}"];
    const { payloads, error } = await read(bad.join("\n") + GOOD, Infinity, { skip: bad.length });
    assert.deepEqual([payloads, error], [[1], undefined]);
  });

  it("is refused with a hint if it is compressed or UTF-32", async () => {
    const utf32 = new Uint8Array(Uint32Array.from(`\ufeff${GOOD}`, (char) => char.charCodeAt(0)).buffer);
    for (const input of [gzipSync(GOOD), utf32]) {
      const { error } = await read(input);
      assert.match(`${error.message} ${error.hint}`, /^Line 1: .*binary data.*uncompressed.*not UTF-32/);
    }
  });

  it("is read in the encoding that is named", async () => {
    const input = Buffer.from('{"version":1,"payload":"Zo\xeb \x80"}', "latin1");
    assert.deepEqual((await read(input, Infinity, { encoding: "windows-1252" })).payloads, ["Zoë €"]);
  });
});

describe("the command line's text", () => {
  it("aligns wide characters, and shows control characters as escapes", () => {
    assert.deepEqual(table(["注文", "e\u0301", "\x1b[2J"], { name: (name) => name, n: () => 1 }), [
      "NAME       N",
      "注文       1",
      "e\u0301          1",
      "\\u001b[2J  1",
    ]);
  });

  it("keeps JSON equal, and free of the controls that JSON.stringify lets through", () => {
    const text = "\x7f\x9b\u202e\u2028\n";
    assert.match(toJson(text), /^[ -~]+$/);
    assert.equal(JSON.parse(toJson(text)), text);
  });

  it("guesses neither a unit, a zone nor a day", () => {
    assert.equal(duration("1.5h"), 5_400_000);
    assert.deepEqual(position("42"), { id: 42 });
    assert.deepEqual(position("2030-01-31 10:00+01"), { time: new Date("2030-01-31T09:00:00Z") });
    assert.throws(() => duration("7"), /with its unit/);
    for (const text of ["2030-01-31T09:00", "2030-02-30", "01/02/2030", ""]) {
      assert.throws(() => position(text), /zone/);
    }
  });
});
