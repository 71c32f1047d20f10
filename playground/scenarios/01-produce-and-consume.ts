import { defineMessage } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Produce and consume";
export const summary = "Messages are appended to a log, and a group remembers how far it has read.";

const OrderPlaced = defineMessage({
  version: 1,
  schema: v.object({ item: v.string(), cents: v.pipe(v.number(), v.minValue(0)) }),
});

export default async function ({ client, step, say, check, refused }: Stage): Promise<void> {
  await step("Register a topic, and produce three orders.");
  await client.topics.register("orders");
  const orders = client.producer("orders", OrderPlaced);
  await orders.produce({ item: "tea", cents: 450 });
  await orders.produceBatch([
    { payload: { item: "scone", cents: 300 } },
    { payload: { item: "jam", cents: 200 } },
  ]);
  await refused("A bad payload is refused", orders.produce({ item: "gift", cents: -1 }), "INVALID_PAYLOAD");

  await step("The group billing handles them, and its cursor moves.");
  const billing = client.consumer("orders", OrderPlaced, { group: "billing" });
  let total = 0;
  await billing.drain(({ id, payload }) => {
    say(`billing handles #${id}: ${payload.item}`);
    total += payload.cents;
  });
  check("The total", total, 950);

  await step("Produce one more, twice, with the same idempotency key.");
  const cake = { item: "cake", cents: 500 };
  await orders.produce(cake, { idempotencyKey: "checkout-17" });
  const again = await orders.produce(cake, { idempotencyKey: "checkout-17" });
  check("The second call stores nothing", again, { id: 4, duplicate: true });

  await step("billing goes on from its cursor.");
  const { handled } = await billing.drain(({ id, payload }) => say(`billing handles #${id}: ${payload.item}`));
  check("It gets only the new order", handled, 1);
  check("Reading removed nothing from the log", (await client.topics.read("orders")).length, 4);
}
