import assert from "node:assert/strict";
import { defineTopic } from "pgtopic";
import { systemNames } from "../../src/postgres/names.ts";
import { serving } from "../http/serving.ts";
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

  test("is announced, unless all the appends of a statement ask for no notification", async (fixture) => {
    const [carts, heard] = [fixture.client.topic(Carts), []];
    const { id } = await carts.register();
    const { channel } = systemNames(fixture.schema);
    const unlisten = await fixture.database.listen(channel, (payload) => heard.push(payload), () => {});
    await carts.append("a", adds(1), { notify: false });
    await Promise.all([carts.append("a", adds(2), { notify: false }), carts.append("b", adds(3))]);
    await fixture.run(`SELECT pg_notify('${channel}', 'end')`);
    await until(() => heard.includes("end"));
    await unlisten();
    assert.deepEqual(heard, [`${id}`, "end"]);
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
      if (hasLost || !/\.produce(_one)?_1\(/.test(text)) return result;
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

onServer("A load", (test) => {
  test("reads only its key's rows, where another key has nearly all", async ({ client, run }) => {
    const carts = client.topic(defineTopic("carts", { types: [Added], indexKeys: true, partitionSize: 2000 }));
    await carts.register();
    for (const key of ["rare", "common", "rare", "common", "rare"]) {
      await carts.append(key, adds(...range(key === "rare" ? 1 : 1900)));
    }
    await run("ANALYZE $.message_log_1");
    const read = await client.transaction(async (tx) => {
      const sql =
        `SELECT sum(pg_stat_get_xact_tuples_returned(oid))::text AS n FROM pg_class WHERE relname ^@ 'message_log_1_p'`;
      const soFar = async () => Number((await tx.query<{ n: string }>(sql)).rows[0].n);
      const before = await soFar();
      assert.equal((await carts.load("rare", { tx })).messages.length, 3);
      return await soFar() - before;
    });
    assert.ok(read >= 3 && read < 50, `It read ${read} rows`);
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

onServer("Beside another key's open transaction", (test) => {
  test("a tail of one key goes on, and that key's own tail misses nothing", async ({ client, database }) => {
    const carts = client.topic(Carts);
    await carts.register();
    await carts.append("a", adds(1));
    const [a, b] = await Promise.all(["a", "b"].map((key) => client.topics.tail("carts", { key, from: "earliest" })));
    const next = async (tail) => (await tail.next()).value.payload;
    const open = await openTransaction(database);
    let late;
    try {
      await carts.append("b", adds(2), { tx: open.tx });
      await carts.append("c", adds(...range(6000)));
      late = next(b);
      assert.equal(await next(a), 1);
      assert.equal((await Promise.all([next(a), carts.append("a", adds(3))]))[0], 3);
    } finally {
      await open.commit();
    }
    assert.equal(await late, 2);
    await Promise.all([a.return(), b.return()]);
  });

  test("the event streams of other keys go on, and all get each message once", async ({ client, database }) => {
    const carts = client.topic(Carts);
    await carts.register();
    const { stream } = serving(client);
    const [a, b, all] = await Promise.all(
      ["?key=a", "?key=b", ""].map((query) => stream(`/topics/carts/stream${query}`)),
    );
    const take = async (events, count) => (await events.take(count)).map(({ payload }) => payload);
    const [ofB, ofAll] = [take(b, 1), take(all, 4)];
    const open = await openTransaction(database);
    try {
      await carts.append("b", adds(1), { tx: open.tx });
      for (const n of [2, 3]) assert.deepEqual((await Promise.all([take(a, 1), carts.append("a", adds(n))]))[0], [n]);
    } finally {
      await open.commit();
    }
    await carts.append("a", adds(4));
    assert.deepEqual([await take(a, 1), await ofB, await ofAll], [[4], [1], [1, 2, 3, 4]]);
    await Promise.all([a, b, all].map((events) => events.close()));
  });
});
