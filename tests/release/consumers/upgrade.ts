// Restores a dump of 0.1.0, upgrades it and drains it. tests/release/format/mid-work.ts made the data.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import process from "node:process";
import { type Consumer, createClient, defineMessage, type Message } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import postgres from "postgres";

const schema = `upgrade${process.pid}`;
// The dump changes session settings, so it gets a connection of its own.
const restorer = postgres(process.env.DATABASE_URL!, { max: 1 });
await restorer.unsafe(readFileSync(process.env.OLD_DUMP!, "utf8").replaceAll("pgtopic_frozen", schema)).simple();
await restorer.end();

const sql = postgres(process.env.DATABASE_URL!, { onnotice() {} });
const client = createClient(postgresAdapter(sql), { schema, logger: {} });
await client.migrate();
const upgraded = await sql.unsafe(`SELECT topic_id::integer AS id FROM ${schema}.migration_log
  WHERE topic_id IS NOT NULL AND step = 3 AND error IS NULL ORDER BY 1`);
assert.deepEqual(upgraded.map(({ id }) => id), [1, 2, 3]);

// An hour after the dump, its leases have expired, and its retry and its delayed message are due.
await sql.unsafe(`CREATE OR REPLACE FUNCTION ${schema}.now() RETURNS timestamptz LANGUAGE sql VOLATILE
  AS 'SELECT ''2026-03-02T13:00:00Z''::timestamptz'`);

const [V1, V2] = [defineMessage({ version: 1 }), defineMessage({ version: 2 })];

/** An expired lease is retried after a backoff, which the stopped clock would never pass. */
const retry = { attempts: 3, backoff: 0 };

/** The payloads that a drain delivers, by key, in delivery order. Those with no key are in id order. */
async function drain(consumer: Consumer<Message<unknown>>) {
  const messages: Message<unknown>[] = [];
  assert.equal((await consumer.drain((message) => void messages.push(message))).more, false);
  const unkeyed = messages.filter(({ key }) => !key).sort((a, b) => a.id - b.id);
  const byKey: Record<string, unknown[]> = {};
  for (const { key, payload } of [...messages.filter(({ key }) => key), ...unkeyed]) {
    (byKey[key ?? "none"] ??= []).push(payload);
  }
  return byKey;
}

const keyed = { b: ["fails once", "behind the retry"], c: ["leased", "behind the lease"], d: ["abandoned", "unread"] };
const billing = client.consumer("orders", V1, { group: "billing", retry });
assert.deepEqual(await drain(billing), { ...keyed, none: ["delayed", "leased too"] });
assert.equal(await client.deadLetters.redrive("orders", "billing", { all: true }), 1);
assert.deepEqual(await drain(billing), { none: ["poison"] });

const europe = client.consumer("orders", [V1, V2], { group: "europe", bindings: ["eu.#", "*.refunded"], retry });
assert.deepEqual(await drain(europe), { none: ["a newer version"] });

await client.groups.resume("orders", "archive");
assert.deepEqual(await drain(client.consumer("orders", [V1, V2], { group: "archive" })), {
  ...keyed,
  none: ["poison", "delayed", "leased too", "a newer version"],
});

const cache = client.consumer("prices", V1, { group: "cache", tombstones: true });
assert.deepEqual(await drain(cache), { pear: [null], fig: [7] });
assert.deepEqual(await drain(client.consumer("payments", [V1, V2], { group: "receipts" })), { none: [5] });

// The effects of payments 1 and 2 were committed before the dump, under a lease that was never settled.
await client.consumer("payments", V1, { group: "ledger", transactional: true, concurrency: 1, retry })
  .drain(({ id }, { tx }) => tx.query(`INSERT INTO ${schema}.app_ledger VALUES (${id})`));
const effects = await sql.unsafe(`SELECT id FROM ${schema}.app_ledger ORDER BY id`);
assert.deepEqual(effects.map(({ id }) => id), [1, 2, 3, 5]);

for (const topic of ["orders", "prices", "payments"]) {
  for (const { name, lag, retrying, dead } of await client.groups.list(topic)) {
    assert.deepEqual({ name, lag, retrying, dead }, { name, lag: 0, retrying: 0, dead: 0 });
  }
}
await client.close();
await sql.end();
console.log("ok");
