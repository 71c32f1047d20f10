/** Brings a database into the states that a dump can catch it in. carry-on.ts has the rest of the story. */
import assert from "node:assert/strict";
import { type Database, PermanentError } from "pgtopic";
import { breakpoint } from "../../support/breakpoint.ts";
import { openTransaction } from "../../support/transactions.ts";
import { fillEntities } from "./entities.ts";
import { fillJobs } from "./jobs.ts";
import { type Application, HOURLY, openApplication, SETTINGS, V1, V2 } from "./story.ts";

/** For each state, the rows that show it. */
const STATES = {
  "three open leases": "lease_1 HAVING count(*) = 3",
  "leased keys": "key_lease_1",
  "a retry": "delivery_1 WHERE state = 'ready' AND attempts = 1",
  "two messages that wait for their keys": "delivery_1 WHERE state = 'waiting' HAVING count(*) = 2",
  "a delayed message": "cursor_1 WHERE next_due_at IS NOT NULL",
  "a dead letter": "delivery_1 WHERE state = 'dead'",
  "a tombstone": "compaction_head_2 WHERE tombstone",
  "a sweep that has passed pinned rows": "worker WHERE (progress ->> 'pinned')::integer > 0",
  "a running consumer": "worker_instance",
  "a transactional handler's done ids": "lease_3 WHERE done = '{[1,3)}' AND message_ids = '{[1,4)}'",
  "a pending gap": "cursor_3 WHERE gap_id = 5 AND cardinality(gap_holders) = 1",
  "a held key": "delivery_4 WHERE held",
  "a tenant's queue": "delivery_4 WHERE queue = 'tenant'",
  "a tenant's spent rate": "tenant_4 WHERE cardinality(rate_window) > 0",
  "a skipped name": "skipped_4",
  "a cancelled message": "message_log_4 WHERE cancelled",
  "an expired message": "expired_5",
  "a high message that ran ahead": "cursor_5 WHERE high_passed IS NOT NULL",
  "a result, a cancel and a discard": "outcome_5 HAVING count(DISTINCT kind) = 3",
  "a key's head": "compaction_head_6",
  "a packed partition": "message_log_7 WHERE tableoid::regclass::text ~ '_v[0-9]+_p'",
  "a run's timer": "message_log_8 WHERE name = 'timer'",
};

/** It leaves a transaction open and two consumers running, so the caller has to end its process. */
export async function leaveInMidWork(database: Database, schema: string): Promise<void> {
  const app = openApplication(database, schema, "before");
  await app.client.migrate();
  const { rows: [clock] } = await database.query<{ sql: string }>(
    `SELECT pg_get_functiondef('${schema}.now'::regproc) AS sql`,
  );
  await database.query(`CREATE TABLE ${schema}.app_lease (lease text)`);
  await database.query(`CREATE TABLE ${schema}.app_ledger (id integer)`);

  await app.setClock("2026-03-02T10:00:00Z");
  await app.client.topics.register("purchases", SETTINGS.orders);
  await app.client.topics.rename("purchases", "orders");
  await app.client.topics.register("prices", SETTINGS.prices);
  await app.client.topics.register("payments", SETTINGS.payments);
  await fillPrices(app);
  await database.query(`INSERT INTO ${schema}.app_lease VALUES ($1)`, [await fillOrders(app)]);
  await fillPayments(app, database, schema);
  await fillJobs(app.client);
  await fillEntities(app);

  await database.query(clock!.sql);
  for (const [state, rows] of Object.entries(STATES)) {
    assert.ok((await database.query(`SELECT FROM ${schema}.${rows}`)).rows.length > 0, `The dump would lack ${state}`);
  }
}

/** It moves the clock to noon, which is when the dump is taken. */
async function fillPrices({ client, cache, setClock }: Application): Promise<void> {
  const prices = client.kv("prices", V1);
  await prices.set("apple", 1);
  await prices.set("apple", 2);
  await prices.set("pear", 3);
  await prices.set("plum", 4, { rank: 5 });
  await cache.drain(() => {});
  await setClock("2026-03-02T12:00:00Z");
  await client.upkeep.runOnce();
  await prices.delete("pear");
  await prices.set("fig", 6);
  await prices.set("fig", 7);
}

/** Resolves to the lease whose holder survives. */
async function fillOrders({ client, billing, europe, archive }: Application): Promise<string> {
  const orders = client.producer("orders", V1);
  const payload = { text: "é 注文 '\"\\\n\u0000", amount: 9.5, items: [null, true] };
  await orders.produceBatch([
    { payload, key: "a", routingKey: "eu.placed", headers: { trace: "t1" }, idempotencyKey: "order-1" },
    { payload: "fails once", key: "b" },
    { payload: "behind the retry", key: "b" },
    { payload: "poison" },
    { payload: "delayed", delay: "30m" },
  ]);
  await billing("5m").drain(({ payload }) => {
    if (payload === "fails once") throw new Error("The bank is down");
    if (payload === "poison") throw new PermanentError("No such account");
  });
  await archive.drain(() => {}, { max: 1 });
  await client.groups.pause("orders", "archive");

  await orders.produceBatch([{ payload: "leased", key: "c" }, { payload: "leased too" }]);
  const { lease } = await billing("5m").pull();
  await orders.produceBatch([{ payload: "behind the lease", key: "c" }, { payload: "abandoned", key: "d" }]);
  await billing("1m").pull();

  await europe.drain(() => {});
  await orders.produce("unread", { key: "d", routingKey: "us.placed" });
  await client.producer("orders", V2).produce("a newer version", { routingKey: "us.refunded" });
  // Still at work on the last message when the dump is taken.
  await new Promise<void>((started) => void europe.consume(() => new Promise(() => started())));
  return lease!;
}

async function fillPayments({ client, receipts }: Application, database: Database, schema: string): Promise<void> {
  const payments = client.producer("payments", V1);
  await payments.produceBatch([{ payload: 1 }, { payload: 2 }, { payload: 3 }]);

  // This process freezes between its handler's commit and the settling of the lease.
  await new Promise<void>((frozen) => {
    const freezing = breakpoint("settle", () => new Promise(() => frozen()));
    void openApplication(database, schema, "frozen", freezing.client).ledger.drain({
      async batch(messages, context) {
        for (const message of messages) {
          if (message.id === 3) context.fail(message, new Error("Not yet"));
          else await context.tx.query(`INSERT INTO ${schema}.app_ledger VALUES (${message.id})`);
        }
      },
    });
  });

  await payments.produce("never committed", { tx: (await openTransaction(database)).tx });
  await payments.produce(5);
  await receipts.drain(() => {});

  await client.schedules.register("hourly", HOURLY);
  await client.schedules.register("nightly", { cron: "@daily", topic: "payments", type: V2, payload: "night" });
  await client.schedules.pause("nightly");
}
