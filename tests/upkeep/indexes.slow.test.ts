// A migration builds no index on a large log. Upkeep does, afterwards.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { type Client, createClient } from "pgtopic";
import { restore } from "../release/format/restore.ts";
import { type Backend, backends, skipWithoutServer } from "../support/databases.ts";
import { until, V1 } from "../support/fixture.ts";
import { openTransaction } from "../support/transactions.ts";
import { runOnce } from "../support/upkeep.ts";

const TOPIC = "payments";
const ALL = ["delivery_log_3", "message_log_3_p0", "message_log_3_p0", "message_log_3_p0"];

/** The dump of 0.1.0, which had none of them, migrated after one topic's logs have grown beyond 1 MiB. */
async function openLargeTopic(backend: Backend) {
  const [database, schema] = [await backend.open(), await restore(backend, "0.1.0")];
  const column = async (sql: string) =>
    (await database.query<Record<string, string>>(sql.replaceAll("$.", `${schema}.`))).rows
      .map((row) => Object.values(row)[0]!);
  await column(`INSERT INTO $.message_log_3 (id, schema_version, compaction_rank, created_at, bytes, payload)
    SELECT nextval('$.message_id_3'), 1, 0, now(), 1, '0' FROM generate_series(1, 30000)`);
  await column(`INSERT INTO $.delivery_log_3 (group_id, message_id, schema_version, recorded_at, attempt, outcome)
    SELECT 0, id, 1, now(), 1, 'done' FROM generate_series(1, 30000) id`);
  const client = createClient(database, { schema, logger: {} });
  await client.migrate();
  // Only this topic is left with work for the chore.
  for (const other of ["orders", "prices"]) await client.topics.destroy(other, { force: true });

  return {
    database,
    schema,
    client,
    column,
    /** The table of each index that upkeep has built, or has begun. */
    indexed: (state: "valid" | "invalid") =>
      // Filtered first, because pg_get_indexdef fails on an index that another test is dropping.
      column(`WITH own AS MATERIALIZED (
          SELECT relname::text, indexrelid FROM pg_index JOIN pg_class t ON t.oid = indrelid
          WHERE relnamespace = '${schema}'::regnamespace AND indisvalid = ${state === "valid"})
        SELECT relname FROM own
        WHERE pg_get_indexdef(indexrelid) ~ '_log_3.*\\((message_id|key, id, deliver_at|deliver_at, id|priority, id)\\)' ORDER BY 1`),
    isPlanned: async () => (await client.upkeep.workers()).some(({ kind }) => kind === "indexes"),
  };
}

/** Does what the indexes serve: it cancels by key, delivers a delayed message, and reads a message's attempts. */
async function assertRightResults(client: Client, group: string) {
  const producer = client.producer(TOPIC, V1);
  const consumer = client.consumer(TOPIC, V1, { group, start: "latest", retry: { backoff: 0 }, onError() {} });
  await consumer.drain(() => {});
  await producer.produce("later", { key: group, delay: "1h" });
  assert.equal(await client.topics.cancel(TOPIC, { key: group }), 1);
  const { id } = await producer.produce("fails once", { delay: 1 });
  await until(async () => (await consumer.drain(({ attempt }) => assert.equal(attempt, 2))).handled === 1);
  const [inspected] = await client.topics.inspect(TOPIC, { id });
  assert.equal(inspected!.groups.find((status) => status.group === group)!.attempts.length, 2);
}

for (const backend of backends) {
  it(`upkeep builds the indexes that a large topic lacks, once, on ${backend.name}`, async () => {
    const { client, indexed, isPlanned } = await openLargeTopic(backend);
    assert.deepEqual([await indexed("valid"), await isPlanned()], [[], true]);
    await assertRightResults(client, "before");

    assert.equal(await runOnce({ client }, "indexes"), ALL.length);
    assert.deepEqual([await indexed("valid"), await isPlanned()], [ALL, false]);
    await assertRightResults(client, "after");
  });
}

describe("the build of an index", { skip: skipWithoutServer }, () => {
  it("holds up neither traffic nor upkeep, and is done again after an interruption", async () => {
    const { database, schema, client, column, indexed, isPlanned } = await openLargeTopic(backends.at(-1)!);
    const builders = () =>
      column(`SELECT pid::text FROM pg_stat_activity
        WHERE query ~ '^CREATE INDEX.*${schema}' AND wait_event_type = 'Lock'`);
    // A build waits for the transactions that write to its table.
    const writer = await openTransaction(database);
    const interrupted = createClient(database, { schema, logger: {} });
    try {
      await writer.tx.query(`LOCK ${schema}.message_log_3, ${schema}.delivery_log_3 IN ROW EXCLUSIVE MODE`);
      await until(async () => (await interrupted.upkeep.runOnce({ timeout: 200 }), (await builders()).length > 0));
      await assertRightResults(client, "meanwhile");
      assert.deepEqual([await indexed("valid"), (await indexed("invalid")).length], [[], 1]);

      await column(`SELECT pg_cancel_backend(${(await builders())[0]})`);
      await until(async () => (await builders()).length === 0);
    } finally {
      await writer.commit();
      await interrupted.close();
    }
    assert.deepEqual([await indexed("valid"), (await indexed("invalid")).length], [[], 1]);
    await assertRightResults(client, "interrupted");

    await until(async () => (await runOnce({ client }), !await isPlanned()));
    assert.deepEqual([await indexed("valid"), await indexed("invalid")], [ALL, []]);
  });
});
