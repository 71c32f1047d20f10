import { defineMessage, type Message, type TransactionalContext } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Outbox, exactly once";
export const summary = "A message commits with the write that caused it, and a handler's writes with its settling.";

const OrderPlaced = defineMessage({ version: 1, schema: v.object({ cents: v.number() }) });

export default async function ({ client, schema, sql, step, say, check, advance }: Stage): Promise<void> {
  await client.topics.register("orders");
  await sql(`CREATE TABLE ${schema}.shop_order (item text PRIMARY KEY, cents integer)`);
  await sql(`CREATE TABLE ${schema}.revenue AS SELECT 0 AS cents`);
  const revenue = async (): Promise<unknown> => (await sql(`SELECT cents FROM ${schema}.revenue`))[0]?.cents;
  const orders = client.producer("orders", OrderPlaced);

  function placeOrder(item: string, cents: number): Promise<void> {
    return client.transaction(async (tx) => {
      await orders.produce({ cents }, { tx });
      await tx.query(`INSERT INTO ${schema}.shop_order VALUES ($1, $2)`, [item, cents]);
    });
  }

  await step("Place two orders. Each is a row and a message, in one transaction.");
  await placeOrder("tea", 450);
  await placeOrder("jam", 200);

  await step("A third breaks the primary key after it has produced.");
  await placeOrder("tea", 999).catch((error: Error) => say(`Rolled back: ${error.message}`));
  const log = await client.topics.read("orders");
  check("Its message went with it", log.map((row) => row.payload), [{ cents: 450 }, { cents: 200 }]);

  async function addUp(message: Message<{ cents: number }>, { tx }: TransactionalContext): Promise<void> {
    await tx.query(`UPDATE ${schema}.revenue SET cents = cents + $1`, [message.payload.cents]);
    if (message.id === 2 && message.attempt === 1) throw new Error("Failed after the write");
  }

  await step("A transactional handler adds them up. For #2 it fails after its write.");
  const projection = client.consumer("orders", OrderPlaced, { group: "revenue", transactional: true });
  await projection.drain(addUp);
  check("That write was undone", await revenue(), 450);

  await step("The retry succeeds.");
  await advance("2s");
  await projection.drain(addUp);
  check("Each order counts exactly once", await revenue(), 650);
}
