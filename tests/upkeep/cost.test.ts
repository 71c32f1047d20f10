import assert from "node:assert/strict";
import { postgresAdapter } from "pgtopic/postgres";
import { type Fixture, onServer, range, V1 } from "../support/fixture.ts";
import { openTransaction, repeatableRead } from "../support/transactions.ts";
import { HOUR, ids, runOnce } from "../support/upkeep.ts";

/** Runs upkeep in one transaction, and counts the rows and index entries of the topic that it reads. */
function rowsRead(f: Fixture) {
  const sql = `SELECT sum(pg_stat_get_xact_tuples_returned(oid))::text AS rows FROM pg_class
    WHERE relnamespace = '${f.schema}'::regnamespace AND relname ~ '_1(_|$)'`;
  return f.database.transaction(async (tx) => {
    const read = async () => Number((await tx.query<{ rows: string }>(sql)).rows[0].rows);
    const before = await read();
    await runOnce({ client: f.newClient({}, postgresAdapter(tx.native as never)) });
    return await read() - before;
  });
}

onServer("the cost of upkeep", (test) => {
  test("stays flat beside a held snapshot", async (f) => {
    await f.client.topics.register("t", { retention: "1m", idempotencyKeyTtl: "1m" });
    const consumer = f.client.consumer("t", V1, { group: "g" });
    const snapshot = await openTransaction(repeatableRead());
    const costs: number[] = [];
    for (const round of range(20)) {
      const messages = range(200).map((payload) => ({ payload, idempotencyKey: `${round} ${payload}` }));
      await f.client.producer("t", V1).produceBatch(messages);
      await consumer.drain(() => {});
      await f.advance(60_000);
      costs.push(await rowsRead(f));
    }
    await snapshot.rollback();
    assert.deepEqual([await ids(f), await f.rows("SELECT FROM $.idempotency_key_1")], [[], []]);
    assert.ok(costs.at(-1)! < 1.5 * costs[2], `rows read: ${costs}`);
  });

  test("does not grow with the pending reminders", async (f) => {
    await f.client.topics.register("t", { retention: "1h", partitionSize: 10_000 });
    const producer = f.client.producer("t", V1);
    for (const _ of range(3)) await producer.produceBatch(range(10_000).map((payload) => ({ payload, delay: "90d" })));
    await f.advance(HOUR);
    await runOnce(f);
    await producer.produce("plain");
    await f.advance(HOUR);
    await runOnce(f);
    const idle = await rowsRead(f);
    assert.ok(idle < 1000, `rows read: ${idle}`);
    assert.equal((await ids(f)).length, 30_000);
  });
});
