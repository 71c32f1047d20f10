/** The shop's tests. The files beside this one run them under each test framework. */
import assert from "node:assert/strict";
import { citext } from "@electric-sql/pglite/contrib/citext";
import { drizzle } from "drizzle-orm/pglite";
import { createHarness } from "pgtopic/testing";
import { OrderPlaced, OrderPlacedV1, Orders } from "./shop/events.ts";
import { MIGRATIONS } from "./shop/migrations.ts";
import { openShop } from "./shop/shop.ts";
import { accounts, orders, reports } from "./shop/tables.ts";

const ADA = "ada@example.com";
const ORDER = { id: "a1", email: ADA, cents: 950 };

async function setUp() {
  const harness = await createHarness({ setup: MIGRATIONS, now: "2030-03-01T12:00:00Z" });
  const db = drizzle({ client: harness.pglite });
  const post = { outages: 0, sent: new Map<string, { subject: string; at: string }>() };
  const shop = await openShop(db, {
    send({ reference, to, subject }) {
      if (post.outages-- > 0) return Promise.reject(new Error("The mail service is down"));
      if (!to.includes("@")) return Promise.resolve("no such address");
      post.sent.set(reference, { subject, at: harness.clock.now().toISOString().slice(11, 19) });
      return Promise.resolve("sent");
    },
  });
  return {
    harness,
    db,
    shop,
    post,
    sent: () => [...post.sent.values()],
    /** As the payment service does. */
    pay: (cents: number) => harness.pglite.query("INSERT INTO payments VALUES ($1, $2, $3)", [ORDER.id, ADA, cents]),
    [Symbol.asyncDispose]: () => shop.close().finally(harness.close),
  };
}

/** `fakeTimers` fakes all that the framework can, and returns what undoes that. */
export function shopTests(test: (name: string, body: () => Promise<void>) => unknown, fakeTimers: () => () => unknown) {
  test("an order's row and its event commit together, or not at all", async () => {
    await using world = await setUp();
    const { harness, db, shop } = world;

    await shop.placeOrder(ORDER);
    await assert.rejects(shop.placeOrder({ ...ORDER, id: "a2", cents: -1 }));

    await harness.expectProduced("orders", { name: "OrderPlaced", payload: { id: "a1" } }, { count: 1 });
    await harness.expectNotProduced("orders", { payload: { id: "a2" } });
    assert.deepEqual(await db.select().from(orders), [ORDER]);
  });

  test("a payment is billed once and has one receipt, through a crash and repeated deliveries", async () => {
    await using world = await setUp();
    const { harness, db, shop, pay, sent } = world;
    await shop.placeOrder(ORDER);
    await pay(900);

    await harness.crash(shop.billing.consumer);
    await harness.runUntilIdle(shop.worker, { twice: true });

    assert.deepEqual(await db.select().from(accounts), [{ email: ADA, cents: 50 }]);
    assert.deepEqual(sent().map(({ subject }) => subject), ["Your receipt for order a1"]);
    assert.equal((await shop.checkoutOf(ORDER.id)).result, "paid");
  });

  test("an order that is not paid has a reminder after a day, and is voided after three", async () => {
    await using world = await setUp();
    const { harness, db, shop, sent } = world;
    await shop.placeOrder(ORDER);

    await harness.runUntilIdle(shop.worker, { until: "71h" });
    assert.deepEqual(sent().map(({ subject }) => subject), ["Order a1 has not been paid"]);
    assert.equal((await shop.checkoutOf(ORDER.id)).state, "waiting");

    await harness.runUntilIdle(shop.worker, { twice: true });
    assert.equal((await shop.checkoutOf(ORDER.id)).result, "voided");
    assert.deepEqual(await db.select().from(accounts), [{ email: ADA, cents: 0 }]);
  });

  test("orders of the last release are billed beside new ones, until their version is drained", async () => {
    await using world = await setUp();
    const { harness, db, shop } = world;
    await harness.client.topic(Orders).produce(OrderPlacedV1, { id: "a0", email: ADA, dollars: 19.99 });
    await shop.placeOrder(ORDER);

    await harness.runUntilIdle(shop.worker, { until: "1h" });

    assert.deepEqual(await db.select().from(accounts), [{ email: ADA, cents: 2949 }]);
    const { versions } = await harness.client.topics.health("orders");
    assert.equal(versions.find(({ name, version }) => name === "OrderPlaced" && version === 1)?.status, "drained");
  });

  test("a cart has one reminder, an hour after its last change", async () => {
    await using world = await setUp();
    const { harness, shop, sent } = world;
    await shop.changeCart(ADA, 1);
    await harness.clock.advance("40m");
    await shop.changeCart(ADA, 2);

    await harness.runUntilIdle(shop.worker);

    assert.deepEqual(sent(), [{ subject: "Items in your cart: 2", at: "13:40:00" }]);
  });

  test("an order cancels its cart's reminder, unless it fails", async () => {
    await using world = await setUp();
    const { harness, shop, sent } = world;
    await shop.changeCart(ADA, 1);
    await shop.changeCart("bob@example.com", 7);
    await shop.placeOrder(ORDER);
    await assert.rejects(shop.placeOrder({ id: "b1", email: "bob@example.com", cents: -1 }));

    await harness.runUntilIdle(shop.worker, { until: "2h" });

    assert.deepEqual(sent().map(({ subject }) => subject), ["Items in your cart: 7"]);
  });

  test("mail goes out at ten a second", async () => {
    await using world = await setUp();
    const { harness, shop, sent } = world;
    for (let number = 0; number < 25; number++) await shop.changeCart(`customer-${number}@example.com`, 1);

    await harness.runUntilIdle(shop.worker);

    const seconds = ["13:00:00", "13:00:01", "13:00:02"];
    assert.deepEqual(seconds.map((second) => sent().filter(({ at }) => at === second).length), [10, 10, 5]);
  });

  test("a mail is retried until the service is back, but not if its address is wrong", async () => {
    await using world = await setUp();
    const { harness, shop, post, sent } = world;
    await shop.changeCart(ADA, 1);
    post.outages = 2;
    const { handled, failed } = await harness.runUntilIdle(shop.worker);
    assert.deepEqual({ handled, failed, sent: sent().length }, { handled: 1, failed: 2, sent: 1 });

    await shop.changeCart("nobody", 1);
    await harness.runUntilIdle(shop.worker);
    await harness.expectDeadLettered("mail", "mailer", { key: "nobody", error: "No such address", attempt: 1 });
  });

  test("each night has one report", async () => {
    await using world = await setUp();
    const { harness, db, shop } = world;
    await shop.placeOrder(ORDER);

    await harness.runUntilIdle(shop.worker, { until: "2d", twice: true });

    assert.deepEqual(await db.select().from(reports).orderBy(reports.day), [
      { day: "2030-03-02", cents: 950 },
      { day: "2030-03-03", cents: 950 },
    ]);
    await harness.expectNotDeadLettered("reports", "reporting");
  });

  test("dates, bytes and JSON come back as they were stored", async () => {
    await using harness = await createHarness({ extensions: { citext }, setup: "CREATE EXTENSION citext" });
    const row = { at: new Date(0), bytes: new Uint8Array([7]), json: { tags: ["new"] }, email: "Ada@example.com" };
    const { rows } = await harness.pglite.query(
      "SELECT $1::timestamptz AS at, $2::bytea AS bytes, $3::jsonb AS json, $4::citext AS email",
      Object.values(row),
    );
    assert.deepEqual(rows, [row]);
  });

  test("fake timers stop no consumer, timeout or wait", async () => {
    const restore = fakeTimers();
    try {
      await using world = await setUp();
      const { harness, shop, post } = world;
      await shop.changeCart(ADA, 1);
      post.outages = 1;
      assert.equal((await harness.runUntilIdle(shop.worker)).handled, 1);

      // Only a notification can wake it, and only its timeout can end its handler.
      const audit = harness.client.consumer("orders", OrderPlaced, {
        group: "audit",
        pollInterval: "1h",
        timeout: "50ms",
      });
      await audit.drain(() => {});
      const stop = new AbortController();
      const consuming = audit.consume(async (_, { signal }) => {
        await new Promise((resolve) => signal.addEventListener("abort", resolve));
        stop.abort();
      }, { signal: stop.signal });
      assert.deepEqual((await audit.pull({ wait: "200ms" })).messages, []);
      await shop.placeOrder(ORDER);
      await consuming;
    } finally {
      restore();
    }
  });
}
