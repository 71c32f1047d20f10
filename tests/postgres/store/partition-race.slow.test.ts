// The race that stale-partitions.slow.test.ts stages. It takes many partitions, so that building their list takes a while.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { it } from "node:test";
import { createClient } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { openPostgres } from "../../support/databases.ts";
import { onServer, range, sleep, until, V1 } from "../../support/fixture.ts";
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

onServer("a claim that is being planned while a partition commits", (test) => {
  test("does not keep a plan without that partition", async ({ client, database, schema, rows, newClient }) => {
    await client.topics.register("t", { partitionSize: 10 });
    await client.consumer("t", V1, { group: "g" }).pull();
    const consumer = newClient({}, postgresAdapter(openPostgres({ max: 1 }))).consumer("t", V1, { group: "g" });
    const pull = async () => (await consumer.pull({ max: 100 })).messages.map(({ id }) => id);

    // The planner locks the partitions after it has listed them.
    const open = await openTransaction(database);
    await open.tx.query(`LOCK TABLE ${schema}.message_log_1_p0`);
    const first = pull();
    await until(async () =>
      (await rows("SELECT FROM pg_locks WHERE relation = '$.message_log_1_p0'::regclass AND NOT granted")).length > 0
    );
    await client.producer("t", V1).produceBatch(range(12).map((payload) => ({ payload })), { tx: open.tx });
    await open.commit();
    assert.deepEqual([...await first, ...await pull()], range(12, 1));
  });
});

it("each of a topic's statements names the log that it reads through group_log", () => {
  const folder = "src/postgres/functions/topic";
  const calls = readdirSync(folder).flatMap((file) =>
    readFileSync(`${folder}/${file}`, "utf8").match(/(?<!FUNCTION )pgtopic\.group_log_\$topic\([^)]*\)/g) ?? []
  );
  assert.ok(calls.length > 0);
  assert.deepEqual(calls.filter((call) => !call.includes("p_log =>")), []);
});
