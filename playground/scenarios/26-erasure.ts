import { defineMessage } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Erasing a customer";
export const summary =
  "An erasure deletes a key's messages with their errors, and a running handler cannot write them back.";

const Order = defineMessage({ version: 1, schema: v.object({ email: v.string() }) });

export default async function ({ client, step, check, sql, schema }: Stage): Promise<void> {
  const { id } = await client.topics.register("orders");
  const orders = client.producer("orders", Order);
  const billing = client.consumer("orders", Order, { group: "billing", retry: { attempts: 1 }, onDead: "hold" });
  const shipping = client.consumer("orders", Order, { group: "shipping" });
  async function tablesWithAda(): Promise<string[]> {
    const found: string[] = [];
    for (const table of ["message_log", "delivery", "delivery_log", "key_lease"]) {
      const rows = await sql(`SELECT 1 FROM ${schema}.${table}_${id} t WHERE t::text LIKE '%ada%'`);
      if (rows.length > 0) found.push(table);
    }
    return found;
  }

  await step("Ada orders twice, and Bob once.");
  for (const key of ["ada", "bob", "ada"]) await orders.produce({ email: `${key}@example.com` }, { key });

  await step(
    "Billing gives up on Ada's first order, which holds up her second. Shipping is still at work on all three.",
  );
  await billing.drain(({ key, payload }) => {
    if (key === "ada") throw new Error(`No card for ${payload.email}`);
  });
  const { lease } = await shipping.pull();
  check("Tables that have her name", await tablesWithAda(), ["message_log", "delivery", "delivery_log", "key_lease"]);

  await step("Ada asks to be forgotten. A dry run counts her messages, and the erasure deletes them.");
  check("It would erase", await client.topics.erase("orders", { key: "ada" }, { dryRun: true }), 2);
  check("It has erased", await client.topics.erase("orders", { key: "ada" }, { requestedBy: "support" }), 2);
  check("Tables that have her name", await tablesWithAda(), []);

  await step("Shipping now fails on her order, with her address in its error.");
  await shipping.settle(lease!, { done: [2], failed: [{ id: 1, error: "No street for ada@example.com" }] });
  check("Tables that have her name", await tablesWithAda(), []);
  check("Neither group waits for anything", (await client.groups.list("orders")).map(({ lag }) => lag), [0, 0]);

  await step("The topic's history has the count and who asked, and not the key.");
  const { change, erased, declaredBy } = (await client.topics.history("orders")).at(-1)!;
  check("Its last entry", [change, erased, declaredBy], ["erase", 2, "support"]);
}
