import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { show } from "../../playground/show.ts";

class Point {
  constructor(readonly x: number) {}
}
class Secret {
  readonly kind = "secret";
  #value;
  constructor(value: number) {
    this.#value = value;
  }
  reveal() {
    return this.#value;
  }
}
class Rows extends Array {}

function equal(a: unknown, b: unknown) {
  const identities = new Map();
  return show(a, identities) === show(b, identities);
}

function loop(n: number) {
  const outer = { inner: { back: {} } };
  outer.inner.back = n === 1 ? outer : outer.inner;
  return outer;
}

const readable: Record<string, (n: number) => unknown> = {
  URL: (n) => new URL(`http://a/?n=${n}`),
  URLSearchParams: (n) => new URLSearchParams({ n: `${n}` }),
  Headers: (n) => new Headers({ n: `${n}` }),
  pattern: (n) => new RegExp(`${n}`),
  flags: (n) => new RegExp("a", n === 1 ? "g" : "i"),
  Date: (n) => new Date(n),
  Map: (n) => new Map([["a", { n }]]),
  bytes: (n) => Uint8Array.of(n),
  ArrayBuffer: (n) => Uint8Array.of(n).buffer,
  "an error's cause": (n) => new Error("failed", { cause: n }),
  "an error's code": (n) => Object.assign(new TypeError("failed"), { code: n }),
  "an array's field": (n) => Object.assign([], { n }),
  "an array's holes": (n) => new Array(n - 1),
  "a hidden field": (n) => Object.defineProperty({}, "n", { value: n }),
  "a symbol's field": (n) => ({ [Symbol.iterator]: n }),
  instance: (n) => new Point(n),
  loop,
};

const opaque: Record<string, (n: number) => unknown> = {
  Response: (n) => new Response(`${n}`),
  Request: (n) => new Request(`http://a/${n}`),
  Blob: (n) => new Blob([`${n}`]),
  DataView: (n) => new DataView(Uint8Array.of(n).buffer),
  WeakRef: (n) => new WeakRef({ n }),
  iterator: (n) => [n].values(),
  closure: (n) => () => n,
  Symbol: () => Symbol("same"),
  "a boxed number": (n) => Object(n),
  "a private field": (n) => new Secret(n),
  "an inherited field": (n) => Object.assign(Object.create({ n }), { own: true }),
};

describe("a check", () => {
  for (const [name, make] of Object.entries(readable)) {
    it(`compares ${name} by value`, () => {
      assert.ok(equal([make(1)], [make(1)]), show(make(1)));
      assert.ok(!equal([make(1)], [make(2)]), show(make(1)));
    });
  }

  for (const [name, make] of Object.entries(opaque)) {
    it(`takes ${name} as equal only to itself`, () => {
      const value = make(1);
      assert.ok(equal({ value }, { value }));
      assert.ok(!equal({ value }, { value: make(2) }), show(value));
    });
  }

  it("ignores the order of fields and members, and the class of a driver's rows", () => {
    assert.ok(equal({ a: new Set([1, 2]), b: Rows.from([2]) }, { b: [2], a: new Set([2, 1]) }));
  });

  it("tells apart what JSON would not", () => {
    const values = [0, -0, "0", 0n, null, undefined, NaN, [], {}, { a: undefined }, new Set(), new Map(), new Date(0)];
    assert.equal(new Set(values.map((value) => show(value))).size, values.length);
  });
});
