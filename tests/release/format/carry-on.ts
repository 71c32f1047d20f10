/** What an application must find in a restored and migrated dump of mid-work.ts, and what must happen from there. */
import assert from "node:assert/strict";
import type { Consumer, Database, Message } from "pgtopic";
import { runOnce } from "../../support/upkeep.ts";
import { finishEntities } from "./entities.ts";
import { finishJobs } from "./jobs.ts";
import { HOURLY, openApplication, SETTINGS, V1 } from "./story.ts";

type Application = ReturnType<typeof openApplication> & {
  /** The first column of a query's rows. `$.` stands for the schema. */
  column(sql: string): Promise<string[]>;
  schema: string;
  /** How many topics the dump has. */
  topics: number;
};

const NOON = new Date("2026-03-02T12:00:00Z");

export async function carryOn(database: Database, schema: string, version: string): Promise<void> {
  const column = async (sql: string) =>
    (await database.query<Record<string, string>>(sql.replaceAll("$.", `${schema}.`))).rows
      .map((row) => Object.values(row)[0]!);
  const topics = { "0.1.0": 3, "0.2.0": 4 }[version] ?? 8;
  const app = { ...openApplication(database, schema, "after"), column, schema, topics };
  await app.setClock("2026-03-02T12:00:10Z");
  if (topics > 3) await finishJobs(app.client);
  if (topics > 4) await finishEntities(app);
  for (const part of [findCatalog, finishOrders, finishPayments, finishPrices, keepUp]) await part(app);
  await app.client.close();
}

/** What a drain delivers, as "id/attempt" in the order of ids. */
async function drained(consumer: Consumer<Message<unknown>>): Promise<string[]> {
  const seen: Message<unknown>[] = [];
  assert.equal((await consumer.drain((message) => void seen.push(message))).more, false);
  return seen.sort((a, b) => a.id - b.id).map(({ id, attempt }) => `${id}/${attempt}`);
}

/** A later release may add fields, so only those that are expected are compared. */
function assertRows(actual: object[], expected: object[]): void {
  const pick = (row: object, like = row) => Object.fromEntries(Object.entries(row).filter(([key]) => key in like));
  assert.deepEqual(actual.map((row, index) => pick(row, expected[index])), expected);
}

async function findCatalog({ client }: Application): Promise<void> {
  for (const [name, settings] of Object.entries(SETTINGS)) await client.topics.register(name, settings);
  assertRows(await client.topics.list(), [
    { id: 1, name: "orders", partitionSize: 4, retention: 7 * 86_400_000, compacted: false },
    { id: 3, name: "payments", retention: null, deliveryLog: "all" },
    { id: 2, name: "prices", retention: 3_600_000, compacted: true },
  ]);
  assertRows(await client.topics.history("orders"), [
    { change: "create", name: "purchases", declaredBy: "before" },
    { change: "rename", name: "orders", declaredBy: "before" },
  ]);
  assertRows(await client.groups.list("orders"), [
    { name: "archive", versions: [1, 2], claimed: 1, committed: 1, lag: 9, delayed: 1, paused: true },
    {
      name: "billing",
      versions: [1],
      bindings: ["#"],
      claimed: 9,
      committed: 1,
      lag: 8,
      delayed: 1,
      retrying: 1,
      dead: 1,
    },
    { name: "europe", bindings: ["*.refunded", "eu.#"], claimed: 11, committed: 10, skipped: 9 },
  ]);
  assertRows(await client.topics.read("orders", { limit: 1 }), [{
    id: 1,
    version: 1,
    payload: { text: "é 注文 '\"\\\n\u0000", amount: 9.5, items: [null, true] },
    key: "a",
    routingKey: "eu.placed",
    headers: { trace: "t1" },
    createdAt: NOON,
  }]);
  const europe = (await client.upkeep.workers()).find(({ group }) => group === "europe")!;
  assertRows(europe.instances, [{ identity: "before", startedAt: NOON }]);
}

async function finishOrders(
  { client, billing, europe, archive, column, setClock, topics }: Application,
): Promise<void> {
  const orders = client.producer("orders", V1);
  assert.deepEqual(await orders.produce("again", { idempotencyKey: "order-1" }), { id: 1, duplicate: true });

  // Everything is leased, waits for its key or is not yet due, until a lease from before the dump is settled.
  assert.deepEqual(await drained(billing("5m")), []);
  const [lease] = await column("SELECT lease FROM $.app_lease");
  await billing("5m").settle(lease!, { done: [6, 7] });
  assert.deepEqual(await drained(billing("5m")), ["8/1"]);
  assert.deepEqual(await drained(europe), []);

  await setClock("2026-03-02T12:02:00Z");
  assert.deepEqual(await drained(billing("5m")), ["9/1", "10/1"]);
  await setClock("2026-03-02T12:11:00Z");
  assert.deepEqual(await drained(billing("5m")), ["2/2", "3/1"]);
  await setClock("2026-03-02T12:30:00Z");
  assert.deepEqual(await drained(billing("5m")), ["5/1"]);

  const outcome = (id: number) =>
    client.groups.waitFor("orders", "billing", id).then(({ state }) => state, ({ code }) => code);
  assert.deepEqual(await Promise.all([1, 2, 4, 5, 6, 10].map(outcome)), [
    // Before 0.3.0, nothing told a message that was handled from one that a seek had passed.
    topics > 4 ? "done" : "OUTCOME_NOT_FOUND",
    "done",
    "dead",
    "done",
    "done",
    "done",
  ]);

  const dead = await client.deadLetters.list("orders", "billing");
  assertRows(dead, [{ id: 4, payload: "poison", attempt: 1, failedAt: NOON }]);
  assert.match(dead[0]!.error, /No such account/);
  assert.equal(await client.deadLetters.redrive("orders", "billing", { all: true }), 1);
  assert.deepEqual(await drained(billing("5m")), ["4/1"]);

  // These fill the last partition of the dump, and go on into a new one.
  const routingKeys = ["eu", "us.placed", "eu.west.placed", "us.east.refunded", "uk.refunded", "europe"];
  const results = await orders.produceBatch(routingKeys.map((routingKey) => ({ payload: "new", routingKey })));
  assert.deepEqual(results.map(({ id }) => id), [12, 13, 14, 15, 16, 17]);
  assert.deepEqual(await drained(europe), ["11/1", "12/1", "14/1", "16/1"]);
  assert.deepEqual(await drained(billing("5m")), results.map(({ id }) => `${id}/1`));

  assert.deepEqual(await drained(archive), []);
  await client.groups.resume("orders", "archive");
  assert.deepEqual(await drained(archive), Array.from({ length: 16 }, (_, index) => `${index + 2}/1`));
  assertRows(
    await client.groups.list("orders"),
    [0, 1, 12].map((skipped) => ({ committed: 17, lag: 0, retrying: 0, dead: 0, skipped })),
  );
}

async function finishPayments({ client, ledger, receipts, column, schema, setClock }: Application): Promise<void> {
  // Id 4 belonged to a transaction on the other server.
  assert.deepEqual(await drained(receipts), ["5/1"]);
  // Messages 1 and 2 were committed with their effects, and their lease was never settled.
  await ledger.drain(({ id }, { tx }) => tx.query(`INSERT INTO ${schema}.app_ledger VALUES (${id})`));
  assert.deepEqual(await column("SELECT id::text FROM $.app_ledger ORDER BY 1"), ["1", "2", "3", "5"]);

  await setClock("2026-03-02T13:00:05Z");
  await client.schedules.register("hourly", HOURLY);
  assertRows(await client.schedules.list(), [
    { name: "hourly", paused: false, nextRunAt: new Date("2026-03-02T13:00:00Z") },
    { name: "nightly", cron: "@daily", payload: "night", paused: true, nextRunAt: null },
  ]);
  assert.equal(await runOnce({ client }, "schedules"), 1);
  assertRows(await client.topics.read("payments", { version: 2 }), [{
    id: 6,
    payload: "tick",
    key: "clock",
    headers: { from: "schedule", "pgtopic-schedule": "hourly", "pgtopic-scheduled-at": "2026-03-02T13:00:00.000Z" },
  }]);
}

async function finishPrices({ client, cache }: Application): Promise<void> {
  const prices = client.kv("prices", V1);
  await prices.set("plum", 8, { rank: 4 });
  await prices.update("apple", (price) => Number(price) * 10);
  assert.deepEqual(await prices.list(), [
    { key: "apple", value: 20 },
    { key: "fig", value: 7 },
    { key: "plum", value: 4 },
  ]);
  const { lease, messages } = await cache.pull();
  assertRows(messages, [{ key: "pear", payload: null }, { key: "fig", payload: 7 }, { key: "apple", payload: 20 }]);
  await cache.settle(lease!, { done: messages.map(({ id }) => id) });
}

async function keepUp({ client, setClock, topics }: Application): Promise<void> {
  await setClock("2026-03-09T12:15:00Z");
  await runOnce({ client });
  const ids = async (topic: string) => (await client.topics.read(topic)).map(({ id }) => id);
  // Retention of the delayed message counts from 12:30.
  assert.deepEqual(await ids("orders"), [5, 12, 13, 14, 15, 16, 17]);
  assert.deepEqual(await ids("prices"), [4, 7, 9]);
  assert.deepEqual((await client.upkeep.workers()).flatMap(({ instances }) => instances), []);
  const again = await client.producer("orders", V1).produce("again", { idempotencyKey: "order-1" });
  assert.deepEqual(again, { id: 18, duplicate: false });

  assert.equal((await client.topics.register("new")).id, topics + 1);
  for (const { name } of await client.topics.list()) await client.topics.destroy(name, { force: true });
  assert.deepEqual([await client.topics.list(), await client.schedules.list()], [[], []]);
}
