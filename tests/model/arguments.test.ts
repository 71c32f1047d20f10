import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as v from "valibot";
import { createClient, defineMessage, RetryLater } from "pgtopic";
import { range, rejectsWith, V1 } from "../support/fixture.ts";

describe("bad input is refused before any SQL is sent", () => {
  const sent = () => assert.fail("A statement was sent");
  const database = { query: sent, transaction: sent };
  // deno-lint-ignore no-explicit-any
  const client: any = createClient(database, { maxPayloadBytes: 100 });
  const producer = client.producer("t", V1);
  const consumer = client.consumer("t", V1, { group: "g" });
  const cycle: Record<string, unknown> = {};
  cycle.self = [cycle];
  const lease = crypto.randomUUID();
  const bind = (bindings: string[]) => client.consumer("t", V1, { group: "g", bindings });

  const invalidArguments: [string, () => unknown, RegExp][] = [
    ["an unknown client option", () => createClient(database, { shema: "x" } as never), /unknown option "shema"/],
    ["a schema name with a quote", () => createClient(database, { schema: 'a"b' }), /schema/],
    ["a driver without an adapter", () => createClient({ query: sent } as never), /pgliteAdapter/],
    ["a type without a version", () => defineMessage({} as never), /version is required/],
    ["version 0", () => defineMessage({ version: 0 }), /version/],
    ["a schema that is none", () => defineMessage({ version: 1, schema: {} as never }), /Standard Schema/],
    ["an empty name", () => client.topics.register(""), /topic name/],
    ["a long name", () => client.topics.register("x".repeat(256)), /255/],
    ["a name with NUL", () => client.topics.get("a\0"), /control/],
    ["an unknown setting", () => client.topics.register("t", { retension: "1d" }), /"retension"/],
    [
      "a setting by another name",
      () => client.topics.register("t", { ttl: "1d" }),
      /takes: partitionSize, .*retention/,
    ],
    ["settings that were not awaited", () => client.topics.register("t", Promise.resolve({})), /not this Promise/],
    ["ids in place of a settlement", () => consumer.settle(lease, new Set([1])), /not this Set.*done, failed/],
    ["a time in place of a filter", () => client.deadLetters.list("t", "g", new Date()), /not this Date.*since/],
    ["a schema in place of a type", () => client.producer("t", v.string()), /defineMessage/],
    ["a duration without a unit", () => client.topics.register("t", { retention: "7" }), /retention must be/],
    ["a negative duration", () => new RetryLater(-1), /delay/],
    ["a version as an option", () => producer.produce(1, { version: 2 }), /"version"/],
    ["a long key", () => producer.produce(1, { key: "é".repeat(513) }), /1024 bytes/],
    ["half a surrogate pair in a key", () => producer.produce(1, { key: "\ud83d" }), /well-formed/],
    ["a header that is not text", () => producer.produce(1, { headers: { a: 1 } }), /headers/],
    ["large headers", () => producer.produce(1, { headers: { a: "x".repeat(16_384) } }), /16384/],
    ["two times", () => producer.produce(1, { delay: 1, deliverAt: new Date() }), /only one/],
    ["an invalid Date", () => producer.produce(1, { deliverAt: new Date(NaN) }), /deliverAt/],
    ["a database as tx", () => producer.produce(1, { tx: database }), /pool/],
    ["null as tx", () => producer.produce(1, { tx: null }), /tx/],
    ["a long batch", () => producer.produceBatch(range(10_001).map((payload) => ({ payload }))), /10000/],
    ["a bare payload in a batch", () => producer.produceBatch([{ payload: 1 }, { id: 1 }]), /messages\[1\].*"id"/],
    ["no group", () => client.consumer("t", V1, {}), /group is required/],
    ["a misspelt group", () => client.consumer("t", V1, { groupId: "g" }), /"groupId"/],
    [
      "a nested unknown option",
      () => client.consumer("t", V1, { group: "g", retry: { max: 1 } }),
      /"retry.max".*takes: attempts/,
    ],
    ["one version twice", () => client.consumer("t", [V1, V1], { group: "g" }), /version of its own/],
    ["a wildcard inside a word", () => client.consumer("t", V1, { group: "g", bindings: ["ord*"] }), /whole words/],
    ["many stars", () => bind(range(64).map((n) => `${n}${".*".repeat(5)}`)), /at most 256 times/],
    [
      "a star and a large alphabet",
      () => bind(["*", "a", String.fromCharCode(...range(255, 0x4e00))]),
      /256 different/,
    ],
    ["no bindings", () => client.consumer("t", V1, { group: "g", bindings: [] }), /leave it out/],
    ["no handler", () => consumer.drain({}), /handler/],
    ["a made-up lease", () => consumer.settle("1; DROP"), /lease/],
    ["done and failed", () => consumer.settle(lease, { done: [1], failed: [{ id: 1, error: "x" }] }), /both/],
    ["a position that is none", () => client.groups.seek("t", "g", "first"), /earliest/],
    ["a redrive of nothing named", () => client.deadLetters.redrive("t", "g", {}), /all: true/],
    ["a discard of an undefined filter", () => client.deadLetters.discard("t", "g", { ids: undefined }), /all: true/],
  ];
  for (const [name, call, pattern] of invalidArguments) {
    it(name, async () => void await rejectsWith(call, "INVALID_ARGUMENT", pattern));
  }

  const invalidPayloads: [string, unknown, RegExp][] = [
    ["undefined", undefined, /payload: undefined/],
    ["NaN", { a: [1, NaN] }, /payload\.a\[1\]: NaN/],
    ["a bigint", { "a b": 1n }, /payload\["a b"\]: a bigint/],
    ["a cycle", cycle, /payload\.self\[0\]: it contains itself/],
    ["a Map", { m: new Map() }, /payload\.m: Map/],
    ["a function", { f() {} }, /payload\.f: a function/],
    ["a hole in an array", new Array(1), /payload\[0\]/],
    ["deep nesting", range(300).reduce<unknown>((inner) => [inner], 1), /256 deep/],
  ];
  for (const [name, payload, pattern] of invalidPayloads) {
    it(`a payload with ${name}`, async () =>
      void await rejectsWith(producer.produce(payload), "INVALID_PAYLOAD", pattern));
  }

  it("a Date where the schema wants one", async () => {
    const type = defineMessage({ version: 1, schema: v.object({ at: v.date() }) });
    await rejectsWith(client.producer("t", type).produce({ at: new Date() }), "INVALID_PAYLOAD", /payload\.at/);
  });

  it("a payload over the limit, counted in bytes", async () => {
    await rejectsWith(producer.produce("é".repeat(50)), "PAYLOAD_TOO_LARGE", /100 bytes/);
    await rejectsWith(createClient(database).producer("t", V1).produce("x".repeat(2 ** 20)), "PAYLOAD_TOO_LARGE");
  });
});
