import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { describe, it } from "node:test";
import { firstThatFit, REPLY_BYTES } from "../../src/http/reply-size.ts";

const PARTS = {
  "plain text": "abc",
  "escapes": '"\\\n\0',
  "wide characters": "é€😀",
  "half a surrogate pair": "\ud800",
  "other values": [1e21, -0.5, null, true, [], { "é\n": new Date(0) }],
};

describe("a list in a reply", () => {
  for (const [name, part] of Object.entries(PARTS)) {
    it(`nearly fills its limit with ${name}`, () => {
      const item = { id: 1, payload: Array(1000).fill(part) };
      const bytes = Buffer.byteLength(JSON.stringify(firstThatFit(Array(1000).fill(item))));
      assert.ok(bytes <= REPLY_BYTES && bytes > 0.85 * REPLY_BYTES, `It takes ${bytes} bytes`);
    });
  }
});
