import assert from "node:assert/strict";
import { defineMessage, defineTopic } from "pgtopic";
import * as v from "valibot";
import { onEach, range, rejectsWith } from "../support/fixture.ts";
import { Added, adds, Carts, Mail, Note, Removed } from "./topics.ts";

const payloads = ({ messages }) => messages.map(({ payload }) => payload);

onEach("A key's history", (test) => {
  test("is loaded whole and typed, and moves with appends and plain produces", async ({ client }) => {
    const carts = client.topic(Carts);
    assert.equal((await carts.register()).indexKeys, true);
    assert.deepEqual(await carts.load("a"), { messages: [], lastId: null });
    const first = await carts.append("a", [...adds(1), { type: Removed, payload: "2", headers: { h: "x" } }], {
      expect: null,
    });
    assert.deepEqual(first, { lastId: 2 });
    await carts.produceBatch([{ type: Added, payload: 0 }, { type: Added, payload: 0, key: "b" }]);
    const { id } = await carts.produce(Added, 3, { key: "a" });

    const lost = await rejectsWith(carts.append("a", adds(4), { expect: 2 }), "KEY_CONFLICT");
    assert.deepEqual([lost.details, lost.retryable], [{ lastId: id }, false]);
    assert.deepEqual((await rejectsWith(carts.append("c", adds(4), { expect: 2 }), "KEY_CONFLICT")).details, {
      lastId: null,
    });
    await rejectsWith(carts.append("a", adds(4), { expect: null }), "KEY_CONFLICT");
    await rejectsWith(carts.append("a", [], { expect: 2 }), "KEY_CONFLICT");
    assert.deepEqual(await carts.append("a", [], { expect: id }), { lastId: id });
    assert.deepEqual(await carts.append("a", adds(...range(300, 4))), { lastId: id + 300 });

    const history = await carts.load("a");
    assert.deepEqual([payloads(history), history.lastId], [range(303, 1), id + 300]);
    assert.deepEqual([history.messages[1].name, history.messages[1].headers], ["Removed", { h: "x" }]);
    assert.deepEqual(payloads(await carts.load("a", { after: id + 298 })), [302, 303]);
    assert.deepEqual(await carts.load("a", { after: id + 300 }), { messages: [], lastId: id + 300 });
  });

  test("takes one of the concurrent appends that expect the same, and fails no other call", async ({ client, rows }) => {
    const carts = client.topic(Carts);
    await carts.register();
    const outcomes = await Promise.allSettled([
      carts.append("a", adds(0), { expect: 77 }),
      carts.append("a", adds(1, 2), { expect: null }),
      carts.append("a", adds(3), { expect: null }),
      carts.produce(Added, 4, { key: "b" }),
      carts.append("b", adds(5), { expect: null }),
      carts.append("none", adds(6), { expect: 77 }),
      ...range(58).map((n) => carts.append(`k${n}`, adds(n), { expect: null })),
    ]);
    assert.deepEqual(
      outcomes.slice(0, 7).map(({ value, reason }) => value ?? [reason.code, reason.details.lastId]),
      [["KEY_CONFLICT", 2], { lastId: 2 }, ["KEY_CONFLICT", 2], { id: 3, duplicate: false }, ["KEY_CONFLICT", 3], [
        "KEY_CONFLICT",
        null,
      ], { lastId: 4 }],
    );
    assert.deepEqual(await rows("SELECT count(*), count(DISTINCT xmin::text) AS commits FROM $.message_log_1"), [{
      count: 61,
      commits: 1,
    }]);
    assert.deepEqual(await rows("SELECT FROM $.compaction_head_1 WHERE head_id = 0"), []);
    const loaded = await Promise.all(
      ["a", "none", ...range(58).map((n) => `k${n}`), "a"].map((key) => carts.load(key)),
    );
    assert.deepEqual(loaded.map(payloads), [[1, 2], [], ...range(58).map((n) => [n]), [1, 2]]);
  });

  test("has a delayed message from when it is produced, and keeps a cancelled one", async ({ client }) => {
    const carts = client.topic(Carts);
    await carts.register();
    const past = new Date(1000);
    const { lastId } = await carts.append("a", [{ type: Added, payload: 1, delay: "1h" }, {
      type: Added,
      payload: 2,
      deliverAt: past,
    }], { expect: null });
    await carts.append("a", [{ type: Added, payload: 3, delay: "1h", replace: true }], { expect: lastId });
    await rejectsWith(
      carts.append("a", [{ type: Added, payload: 4, delay: "1h", replace: true }], { expect: lastId }),
      "KEY_CONFLICT",
    );
    const { messages } = await carts.load("a");
    assert.deepEqual(messages.map(({ cancelled }) => cancelled), [true, false, false]);
    assert.deepEqual(messages.slice(0, 2).map(({ deliverAt }) => deliverAt), [
      new Date(+messages[0].createdAt + 3_600_000),
      past,
    ]);
    assert.equal(await client.topics.cancel("carts", { key: "a" }), 1);
    assert.equal((await carts.load("a")).lastId, 3);
  });

  test("takes a repeat with idempotency keys as a success, and keeps no key of an append that lost", async ({ client }) => {
    const carts = client.topic(Carts);
    await carts.register();
    const once = [{ type: Added, payload: 1, idempotencyKey: "i" }];
    const outcomes = await Promise.allSettled([9, null, null].map((expect) => carts.append("a", once, { expect })));
    assert.deepEqual(outcomes.map(({ value, reason }) => value ?? reason.code), ["KEY_CONFLICT", { lastId: 1 }, {
      lastId: 1,
    }]);
    assert.deepEqual(payloads(await carts.load("a")), [1]);
  });

  test("is refused if it has a type that is not listed, or a payload that does not fit", async ({ client }) => {
    const carts = client.topic(Carts);
    await carts.register();
    await client.producer("carts", defineMessage({ name: "Added", version: 2 })).produce(1, { key: "newer" });
    await client.producer("carts", defineMessage({ name: "Added", version: 1 })).produce("x", { key: "unfit" });
    const [newer, unfit, other] = ["newer", "unfit", "other"].map((key) => carts.load(key));
    const [mismatch] = await Promise.all([
      rejectsWith(newer, "VERSION_MISMATCH", /"Added" version 2/),
      rejectsWith(unfit, "INVALID_PAYLOAD", /Message 2 of key "unfit"/),
      other,
    ]);
    assert.deepEqual(mismatch.details, { name: "Added", version: 2 });

    const Slow = defineMessage({
      version: 1,
      schema: v.pipeAsync(v.number(), v.transformAsync((n) => Promise.resolve(n + 1))),
    });
    const slow = client.topic(defineTopic("carts", { types: [Slow] }));
    await slow.append("a", [{ type: Slow, payload: 1 }], { expect: null });
    await rejectsWith(slow.append("a", [{ type: Slow, payload: 1 }], { expect: null }), "KEY_CONFLICT");
    assert.deepEqual(payloads(await slow.load("a")), [2]);
  });

  test("is what an erasure has left of it", async ({ client }) => {
    const carts = client.topic(Carts);
    await carts.register();
    await carts.append("a", adds(1, 2, 3));
    await client.topics.erase("carts", { ids: [1, 3] });
    await carts.append("a", adds(4), { expect: 2 });
    assert.deepEqual(payloads(await carts.load("a")), [2, 4]);
    await client.topics.erase("carts", { key: "a" });
    await carts.append("a", adds(5), { expect: null });
    await client.topics.erase("carts", { ids: [5] });
    assert.deepEqual(await carts.load("a"), { messages: [], lastId: null });
  });

  test("needs indexKeys, which is fixed at creation, and sound arguments", async ({ client }) => {
    const [mail, carts] = [client.topic(Mail), client.topic(Carts)];
    await Promise.all([mail.register(), carts.register()]);
    await rejectsWith(mail.load("a"), "INVALID_ARGUMENT", /indexKeys/);
    await rejectsWith(mail.append("a", [{ type: Note, payload: "" }]), "INVALID_ARGUMENT", /indexKeys/);
    await rejectsWith(client.topics.alter("mail", { indexKeys: true }), "TOPIC_CONFIG_MISMATCH", /indexKeys/);
    await rejectsWith(client.topics.register("both", { indexKeys: true, compacted: true }), "INVALID_ARGUMENT", /both/);
    assert.equal((await client.topics.register("carts", { retention: "1d" })).indexKeys, true);
    for (
      const [call, pattern] of [
        [() => carts.load(7), /key/],
        [() => carts.load("a", { after: "1" }), /after/],
        [() => carts.append(undefined, adds(1)), /key/],
        [() => carts.append("a", adds(1)[0]), /array/],
        [() => carts.append("a", [null]), /messages\[0\]/],
        [() => carts.append("a", adds(1), { expect: undefined }), /expect is undefined/],
        [() => carts.append("a", adds(1), { expect: 0 }), /expect/],
        [() => carts.append("a", adds(1), { expected: 1 }), /unknown option/],
        [() => carts.append("a", [{ type: Added, payload: 1, key: "b" }]), /another key/],
      ]
    ) await rejectsWith(call, "INVALID_ARGUMENT", pattern);
  });
});
