import { defineMessage } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "The bridge";
export const summary = "A group copies v1 values to v2 at rank -1: a copy beats its source, but never a real v2 write.";

const PriceV1 = defineMessage({ version: 1, schema: v.object({ usd: v.number() }) });
const PriceV2 = defineMessage({ version: 2, schema: v.object({ cents: v.number() }) });

export default async function ({ client, step, check, advance }: Stage): Promise<void> {
  const statusOfV1 = async (): Promise<string | undefined> =>
    (await client.topics.health("prices")).versions.find(({ version }) => version === 1)?.status;

  await step("A compacted topic holds three v1 values. Its v1 producers have stopped.");
  await client.topics.register("prices", { compacted: true, retention: "1h" });
  const oldPrices = client.kv("prices", PriceV1);
  await oldPrices.set("tea", { usd: 4 });
  await oldPrices.set("jam", { usd: 2 });
  await oldPrices.set("cake", { usd: 5 });
  check("v1 is", await statusOfV1(), "live");

  await step("The bridge, an ordinary v1 group, takes them.");
  const bridge = client.consumer("prices", PriceV1, { group: "bridge", lease: "5m" });
  const { lease, messages } = await bridge.pull();

  await step("Meanwhile the new application writes a v2 price for jam.");
  const prices = client.kv("prices", PriceV2);
  await prices.set("jam", { cents: 250 });

  await step("The bridge writes its copies at rank -1. The one for jam is already stale.");
  for (const { id, key, payload } of messages) {
    // With this idempotency key, a bridge that is restarted copies nothing twice.
    const options = { rank: -1, idempotencyKey: `bridge:${id}`, headers: { "copy-of": String(id) } };
    await prices.set(key!, { cents: payload.usd * 100 }, options);
  }
  await bridge.settle(lease!, { done: messages.map(({ id }) => id) });
  check("A copy beats its v1 source", await prices.get("tea"), { cents: 400 });
  check("but loses to a real write that came before it", await prices.get("jam"), { cents: 250 });

  await step("The application writes a v2 price for cake.");
  await prices.set("cake", { cents: 550 });
  check("A copy also loses to a write that comes after it", await prices.get("cake"), { cents: 550 });

  await step("The bridge skips the v2 rows, its own copies too, and has nothing left to do.");
  check("Rows that it receives", (await bridge.pull()).messages.length, 0);
  check("No key and no group needs v1 any more", await statusOfV1(), "drained");

  await step("Retention removes the superseded rows, and v1 is retired.");
  await advance("2h");
  await client.upkeep.runOnce();
  check("v1 is", await statusOfV1(), "retired");
  check("Every key keeps its value", (await prices.list()).map(({ value }) => value.cents), [550, 250, 400]);
}
