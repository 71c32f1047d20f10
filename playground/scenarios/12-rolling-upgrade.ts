import { defineMessage, type MessageOf } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "A rolling upgrade";
export const summary = "A group goes from v1 to both versions to v2, while producers keep writing. No message is lost.";

const OrderV1 = defineMessage({ version: 1, schema: v.object({ usd: v.number() }) });
const OrderV2 = defineMessage({ version: 2, schema: v.object({ cents: v.number() }) });

export default async function ({ client, step, check, refused }: Stage): Promise<void> {
  await client.topics.register("orders");
  const oldShop = client.producer("orders", OrderV1);
  const newShop = client.producer("orders", OrderV2);
  const group = { group: "billing" };
  const billed: number[] = [];
  function bill(message: MessageOf<[typeof OrderV1, typeof OrderV2]>): void {
    billed.push(message.version === 1 ? message.payload.usd * 100 : message.payload.cents);
  }

  await step("Everything runs on v1.");
  await oldShop.produce({ usd: 1 });
  await client.consumer("orders", OrderV1, group).drain(bill);

  await step("First deploy consumers that take both versions.");
  const both = client.consumer("orders", [OrderV1, OrderV2], group);
  await oldShop.produce({ usd: 2 });
  await both.drain(bill);

  await step("Then roll out the producers. For a while, old and new write side by side.");
  await newShop.produce({ cents: 300 });
  await oldShop.produce({ usd: 4 });
  await newShop.produce({ cents: 500 });

  await step("Dropping v1 now would strand an unread v1 order.");
  const onlyV2 = client.consumer("orders", OrderV2, group);
  await refused("So it is refused", onlyV2.drain(bill), "GROUP_CONFLICT");

  await step("The last v1 producer has stopped, and the group catches up.");
  await both.drain(bill);
  check("Health calls v1", (await client.topics.health("orders")).versions[0]?.status, "drained");

  await step("Now v1 can go.");
  await newShop.produce({ cents: 600 });
  await onlyV2.drain(bill);
  check("Every order was billed", billed, [100, 200, 300, 400, 500, 600]);
  check("Rows skipped on the way", (await client.groups.list("orders"))[0]?.skipped, 0);
}
