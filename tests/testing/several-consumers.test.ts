import assert from "node:assert/strict";
import { rejectsWith, V1 } from "../support/fixture.ts";
import { onEachHarness, type Open } from "../support/harnesses.ts";

/** Billing produces a mail for each order. `seen` has each delivery's payload and minute. */
async function openShop(open: Open) {
  const harness = await open({ now: 0 });
  const { client, clock } = harness;
  for (const topic of ["orders", "mail"]) await client.topics.register(topic);
  const [orders, mail] = [client.producer("orders", V1), client.producer("mail", V1)];
  const minute = () => clock.now().getTime() / 60_000;
  const seen: string[] = [];
  const note = ({ payload }: { payload: unknown }) => void seen.push(`${payload}@${minute()}`);
  const mailer = { consumer: client.consumer("mail", V1, { group: "mailer" }), handler: note };
  const billing = {
    consumer: client.consumer("orders", V1, { group: "billing" }),
    handler: (message: { payload: unknown }) => (note(message), mail.produce(`${message.payload} billed`)),
  };
  return { harness, orders, mail, minute, seen, mailer, billing };
}

onEachHarness("runUntilIdle over several consumers", (test) => {
  for (const how of ["one call", "Promise.all"]) {
    test(`runs their messages in order of time, in ${how}`, async (open) => {
      const { harness, orders, mail, seen, mailer, billing } = await openShop(open);
      for (const delay of ["20m", "60m"]) await orders.produce("order", { delay });
      for (const delay of ["10m", "90m"]) await mail.produce("mail", { delay });
      const results = how === "one call"
        ? [await harness.runUntilIdle([mailer, billing])]
        : await Promise.all([mailer, billing].map(({ consumer, handler }) => harness.runUntilIdle(consumer, handler)));
      assert.deepEqual(seen, ["mail@10", "order@20", "order billed@20", "order@60", "order billed@60", "mail@90"]);
      assert.deepEqual(results.map(({ handled }) => handled), how === "one call" ? [6] : [4, 2]);
    });
  }

  test("keeps results, also when it delivers twice", async (open) => {
    const { harness, orders } = await openShop(open);
    const { id } = await orders.produce("order");
    const consumer = (group: string) => harness.client.consumer("orders", V1, { group, results: true });
    await harness.runUntilIdle([
      { consumer: consumer("one"), handler: () => 1 },
      { consumer: consumer("batch"), handler: { batch: () => [2] } },
    ], { twice: true });
    const outcomes = await Promise.all(
      ["one", "batch"].map((group) => harness.client.groups.waitFor("orders", group, id)),
    );
    assert.deepEqual(outcomes.map(({ result }) => result), [1, 2]);
  });

  test("ends at until, and handles each schedule tick at its time", async (open) => {
    const { harness, orders, minute, seen, mailer, billing } = await openShop(open);
    await harness.client.schedules.register("s", { cron: "30 * * * *", topic: "mail", type: V1, payload: "tick" });
    for (const delay of ["2h", "121m"]) await orders.produce("order", { delay });
    await harness.runUntilIdle([mailer, billing], { until: "2h" });
    assert.deepEqual(seen.splice(0), ["tick@30", "tick@90", "order@120", "order billed@120"]);
    await harness.runUntilIdle(mailer.consumer, mailer.handler, { until: new Date(160 * 60_000) });
    assert.deepEqual([seen, minute()], [["tick@150"], 160]);
  });

  test("keeps apart messages with one id, and a run that fails lets the other go on", async (open) => {
    const { harness, orders, mail, seen, mailer, billing } = await openShop(open);
    await orders.produce("order");
    await harness.runUntilIdle([mailer, billing], { twice: true });
    assert.equal(seen.splice(0).length, 2 + 4);

    await orders.produce("order");
    await mail.produce("mail", { delay: "1d" });
    await Promise.all([
      assert.rejects(harness.runUntilIdle(billing.consumer, () => assert.fail(), { maxDeliveries: 2 }), /gave up/),
      harness.runUntilIdle(mailer.consumer, mailer.handler),
    ]);
    assert.deepEqual(seen, ["mail@1440"]);
  });

  test("refuses bad arguments", async (open) => {
    const { harness, mailer } = await openShop(open);
    await harness.clock.advance("1h");
    await rejectsWith(harness.runUntilIdle([mailer.consumer]), "INVALID_ARGUMENT");
    await rejectsWith(harness.runUntilIdle([{ consumer: mailer.consumer }]), "INVALID_ARGUMENT", /handler/);
    await rejectsWith(harness.runUntilIdle([mailer], { until: "soon" }), "INVALID_ARGUMENT", /until/);
    await rejectsWith(harness.runUntilIdle([mailer], { until: new Date(0) }), "INVALID_ARGUMENT", /before the clock/);
  });
});
