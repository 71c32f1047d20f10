// The race that stale-partitions.slow.test.ts stages. It takes many partitions, so that building their list takes a while.
import assert from "node:assert/strict";
import { createClient } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { openPostgres } from "../../support/databases.ts";
import { onServer, range, sleep, V1 } from "../../support/fixture.ts";
import { openTransaction } from "../../support/transactions.ts";

const ROUNDS = 40;
const CONNECTIONS = 5;

onServer("new connections whose first read meets the commit of a partition", (test) => {
  test("see every value, and overwrite none", async ({ client, database, schema }) => {
    await client.topics.register("t", { partitionSize: 10, compacted: true });
    const producer = client.producer("t", V1);
    const counting = (from: number, count: number) => range(count, from).map((payload) => ({ payload, key: "k" }));
    let value = 1200;
    await producer.produceBatch(counting(1, value));

    for (const round of range(ROUNDS)) {
      const connections = range(CONNECTIONS).map(() => openPostgres({ max: 1 }));
      await Promise.all(connections.map((sql) => sql`SELECT 1`));
      const open = await openTransaction(database);
      await producer.produceBatch(counting(value + 1, 20), { tx: open.tx });
      value += 20;
      await Promise.all([
        ...connections.map((sql) => sql.unsafe(`SELECT FROM ${schema}.message_log_1 WHERE id = 1`)),
        sleep(round % 4).then(open.commit),
      ]);

      const clients = connections.map((sql) => createClient(postgresAdapter(sql), { schema }));
      const seen = await Promise.all(clients.slice(1).map((each) => each.kv("t", V1).get("k")));
      assert.deepEqual(seen, Array(CONNECTIONS - 1).fill(value));
      await clients[0].kv("t", V1).update("k", (last = 0) => Number(last) + 1);
      assert.equal(await client.kv("t", V1).get("k"), ++value);
      await Promise.all(clients.map((each) => each.close()));
      await Promise.all(connections.map((sql) => sql.end()));
    }
  });
});
