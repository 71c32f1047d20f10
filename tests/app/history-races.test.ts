import assert from "node:assert/strict";
import { onEach, onServer, range, rejectsWith, until } from "../support/fixture.ts";
import { openTransaction } from "../support/transactions.ts";
import { Added, adds, Carts } from "./topics.ts";

const payloads = ({ messages }) => messages.map(({ payload }) => payload);

onEach("A key's history in SQL", (test) => {
  test("is read and written in the caller's transaction, which a conflict leaves usable", async ({ client }) => {
    await client.topic(Carts).register();
    const carts = client.topic(Carts);
    await assert.rejects(
      client.transaction(async (tx) => {
        assert.equal((await carts.load("a", { tx })).lastId, null);
        const { lastId } = await carts.append("a", adds(1), { expect: null, tx });
        await rejectsWith(carts.append("a", adds(2), { expect: null, tx }), "KEY_CONFLICT");
        await carts.append("a", adds(3), { expect: lastId, tx });
        assert.deepEqual(payloads(await carts.load("a", { tx })), [1, 3]);
        throw new Error("undone");
      }),
      /undone/,
    );
    assert.deepEqual(await carts.load("a"), { messages: [], lastId: null });
  });

  test("moves with pgtopic.produce", async ({ client, run }) => {
    const carts = client.topic(Carts);
    await carts.register();
    await run("SELECT $.produce('carts', 1, '5'::jsonb, 'a', name => 'Added')");
    await rejectsWith(carts.append("a", adds(1), { expect: null }), "KEY_CONFLICT");
    assert.deepEqual(payloads(await carts.load("a")), [5]);
  });

  test("is given whole or refused for its size, whatever shares its statement", async ({ client, run }) => {
    const carts = client.topic(Carts);
    await carts.register();
    for (const key of ["small", "large", "huge"]) await carts.append(key, adds(1, 2));
    await run("UPDATE $.message_log_1 SET bytes = CASE key WHEN 'large' THEN 20e6 WHEN 'huge' THEN 40e6 ELSE 1 END");
    const [small, large, huge] = ["small", "large", "huge"].map((key) => carts.load(key));
    await rejectsWith(huge, "PAYLOAD_TOO_LARGE", /after/);
    assert.deepEqual([await small, await large, await carts.load("huge", { after: 5 })].map(payloads), [
      [1, 2],
      [1, 2],
      [2],
    ]);
  });

  test("takes an append whose reply was lost as a success, also after a later one", async ({ client, newClient, database }) => {
    const carts = client.topic(Carts);
    await carts.register();
    let hasLost = false;
    async function query(text: string, params: unknown[]) {
      const result = await database.query(text, params);
      if (hasLost || !text.includes(".produce_1(")) return result;
      hasLost = true;
      await carts.append("a", adds(2), { expect: 1 });
      throw Object.assign(new Error("reset"), { code: "ECONNRESET" });
    }
    assert.deepEqual(await newClient({}, { ...database, query }).topic(Carts).append("a", adds(1), { expect: null }), {
      lastId: 1,
    });
    assert.deepEqual(payloads(await carts.load("a")), [1, 2]);
  });
});

onServer("Appends that race", (test) => {
  test("have exactly one winner for each lastId", async ({ client }) => {
    await client.topic(Carts).register();
    await Promise.all(
      range(6).map(async () => {
        const carts = client.topic(Carts);
        for (let length = 0; length < 40;) {
          const { messages, lastId } = await carts.load("a");
          length = messages.length;
          if (length < 40) {
            await carts.append("a", adds(length, length + 1), { expect: lastId }).catch((error) =>
              assert.equal(error.code, "KEY_CONFLICT")
            );
          }
        }
      }),
    );
    assert.deepEqual(payloads(await client.topic(Carts).load("a")), range(40));
  });

  for (const end of ["commit", "rollback"] as const) {
    test(`wait for an open transaction's ${end} on their own key only`, async ({ client, database, rows }) => {
      const carts = client.topic(Carts);
      await carts.register();
      const open = await openTransaction(database);
      let waiting;
      try {
        await carts.produce(Added, 1, { key: "a", tx: open.tx });
        waiting = carts.append("a", adds(2), { expect: null }).then(() => "won", ({ code }) => code);
        await Promise.all(range(5).map((n) => carts.append(`k${n}`, adds(n), { expect: null })));
        assert.equal((await carts.load("a")).lastId, null);
        await until(async () =>
          (await rows(`SELECT FROM pg_stat_activity WHERE ${open.pid} = ANY (pg_blocking_pids(pid))`)).length
        );
      } finally {
        await open[end]();
      }
      assert.deepEqual(
        [await waiting, payloads(await carts.load("a"))],
        end === "commit" ? ["KEY_CONFLICT", [1]] : ["won", [2]],
      );
    });
  }
});
