import assert from "node:assert/strict";
import { postgresAdapter } from "pgtopic/postgres";
import { openPostgres, serverUrl } from "../../support/databases.ts";
import { onServer, range, sleep, until, V1 } from "../../support/fixture.ts";
import { openTransaction } from "../../support/transactions.ts";

onServer("ids that commit out of order", (test) => {
  for (const [end, expected] of [["commit", [4, 5]], ["rollback", [5]]] as const) {
    test(`id 5 waits for id 4's ${end}`, async ({ client, database }) => {
      await client.topics.register("t");
      const producer = client.producer("t", V1);
      await producer.produceBatch(range(3).map((payload) => ({ payload })));
      const open = await openTransaction(database);
      await producer.produce(4, { tx: open.tx });
      await producer.produce(5);

      const seen: number[] = [];
      const consumer = client.consumer("t", V1, { group: "g" });
      const drain = () => consumer.drain(({ id }) => void seen.push(id));
      const tail = await client.topics.tail("t", { from: { id: 4 } });
      const next = tail.next();
      assert.deepEqual(await drain(), { handled: 3, failed: 0, more: true, nextDueAt: null });
      assert.equal((await drain()).handled, 0);
      await until(async () =>
        (await client.topics.health("t")).warnings.some(({ message }) => message.includes(`pid ${open.pid}`))
      );

      await open[end]();
      assert.equal((await drain()).more, false);
      assert.deepEqual(seen.slice(3), expected);
      assert.equal((await next).value.id, expected[0]);
      await tail.return!();
    });
  }

  test("a proof covers only the ids that were visible when it began", async ({ client, database }) => {
    await client.topics.register("t");
    const producer = client.producer("t", V1);
    const consumer = client.consumer("t", V1, { group: "g" });
    const pull = async () => (await consumer.pull()).messages.map(({ id }) => id);
    const first = await openTransaction(database);
    await producer.produce(1, { tx: first.tx });
    await producer.produce(2);
    assert.deepEqual(await pull(), []);
    const second = await openTransaction(database);
    await producer.produce(3, { tx: second.tx });
    await producer.produce(4);
    await first.rollback();
    assert.deepEqual(await pull(), [2]);
    assert.deepEqual(await pull(), []);
    await second.commit();
    assert.deepEqual(await pull(), [3, 4]);
  });

  test("unrelated open transactions hold nothing back, also across rolled-back ids", async (fixture) => {
    const { client, database } = fixture;
    await client.topics.register("t");
    await client.topics.register("other");
    const here = await openTransaction(database);
    await client.producer("other", V1).produce(1, { tx: here.tx });
    const elsewhere = new URL(serverUrl!);
    elsewhere.pathname = "/template1";
    const there = await openTransaction(postgresAdapter(openPostgres({}, elsewhere.href)));
    await there.tx.query("SELECT pg_current_xact_id()::text");

    const producer = client.producer("t", V1);
    for (const _ of range(3)) {
      const undone = await openTransaction(database);
      await producer.produce("undone", { tx: undone.tx });
      await undone.rollback();
      await producer.produce("kept");
      const { handled, more } = await client.consumer("t", V1, { group: "g" }).drain(() => {});
      assert.deepEqual([handled, more], [1, false]);
    }
    await Promise.all([here.rollback(), there.rollback()]);
  });

  for (const isolation of ["read committed", "repeatable read", "serializable"] as const) {
    test(`nothing is lost or doubled under ${isolation}`, async ({ newClient, run, rows, schema }) => {
      const connection = { default_transaction_isolation: isolation };
      const client = newClient({}, postgresAdapter(openPostgres({ connection })));
      await Promise.all(range(3).map(() => client.topics.register("t", { partitionSize: 500 })));
      const seen: number[] = [];
      await run("CREATE TABLE $.seen (id integer)");
      const running = range(2).flatMap(() => [
        client.consumer("t", V1, { group: "plain", batchSize: 20 }).consume(({ id }) => void seen.push(id)),
        client.consumer("t", V1, { group: "transactional", transactional: true, concurrency: 2 })
          .consume(({ id }, { tx }) => tx.query(`INSERT INTO ${schema}.seen VALUES (${id})`)),
      ]);
      const stored: number[] = [];
      await Promise.all(
        range(6).map(async (worker) => {
          const producer = client.producer("t", V1);
          for (const n of range(30)) {
            const batch = range(5).map((payload) => ({ payload, key: `k${(n + payload) % 11}` }));
            const results = worker < 3 ? await producer.produceBatch(batch) : await client.transaction(async (tx) => {
              const results = await producer.produceBatch(batch, { tx });
              await sleep((n * worker) % 7);
              if (n % 5 === 0) throw new Error("undone");
              return results;
            }).catch(() => []);
            stored.push(...results.map(({ id }) => id));
          }
        }),
      );
      await until(async () =>
        (await client.groups.list("t")).every(({ committed }) => committed >= Math.max(...stored))
      );
      await client.close();
      await Promise.all(running);
      assert.ok(stored.length > 450);
      assert.deepEqual(seen.sort(), stored.sort());
      assert.deepEqual((await rows("SELECT id FROM $.seen")).map(({ id }) => id).sort(), stored);
    });
  }
});
