import assert from "node:assert/strict";
import { it } from "node:test";
import { redact } from "../../src/consume/redact.ts";

const small = Array.from({ length: 1000 }, (_, n) => n);

it("leaves addresses, versions, dates and times readable beside payloads that are small numbers", () => {
  for (
    const text of [
      "connect ECONNREFUSED 127.0.0.1:5432",
      "connect ECONNREFUSED ::1:5432",
      "http://[::1]:8080 and 10.20.30.40.",
      "needs v2.10.11",
      "at 2027-01-12T10:20:30.400Z",
    ]
  ) {
    assert.equal(redact(text, small), text);
    assert.equal(redact(text, small.map((n) => ({ n, text: String(n) }))), text);
  }
});

it("removes a small number that stands alone, and a numeral that a payload has", () => {
  const cases: [string, unknown[], string][] = [
    ["order 1 to 127.0.0.1:80", [1, 80], "order [payload] to 127.0.0.1:[payload]"],
    ["ids 1,2 and 3-4 cost 5.00", [1, 2, 3, 4, 5], "ids [payload],[payload] and [payload]-[payload] cost [payload].00"],
    ["from 10.0.0.7", [{ ip: "10.0.0.7" }], "from [payload]"],
    ["from 10.0.0.7", [{ net: "10.0" }], "from [payload].0.7"],
    ["from 10.0.0.7", [[10, 0, 0, 7]], "from [payload].[payload].[payload].[payload]"],
    ["born 1990-11-12", [{ y: 1990, m: 11, d: 12 }], "born [payload]-[payload]-[payload]"],
    ["born 1990-01-01", [{ y: 1990 }], "born [payload]-01-01"],
  ];
  for (const [text, payloads, expected] of cases) assert.equal(redact(text, payloads), expected);
});
