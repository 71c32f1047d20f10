import { defineMessage } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Expiry";
export const summary = "A stale one-time code is never sent, and uses none of the rate that a fresh one needs.";

const Code = defineMessage({ version: 1, schema: v.string() });

export default async function ({ client, step, check, advance }: Stage): Promise<void> {
  await client.topics.register("codes");
  const codes = client.producer("codes", Code, { expiresIn: "5m" });
  const texts = client.consumer("codes", Code, { group: "texts", limits: { rate: { max: 1, per: "10m" } } });
  async function send(): Promise<string[]> {
    const { lease, messages } = await texts.pull();
    if (lease) await texts.settle(lease, { done: messages.map(({ id }) => id) });
    return messages.map(({ payload }) => payload);
  }

  await step("Four codes are asked for, each good for five minutes. The provider takes one text every ten.");
  await codes.produceBatch(["1111", "2222", "3333", "4444"].map((payload) => ({ payload })));
  check("One is sent", await send(), ["1111"]);

  await step("Eleven minutes later, someone asks for another.");
  await advance("11m");
  await codes.produce("5555");

  await step("The group passes the stale codes.");
  check("The fresh one gets the rate", await send(), ["5555"]);
  check("Expired", (await client.groups.list("codes"))[0]?.expired, 3);
  const stateOf = async (id: number): Promise<string> => (await client.groups.waitFor("codes", "texts", id)).state;
  check("A caller can tell them from the one that was sent", [await stateOf(1), await stateOf(2)], ["done", "expired"]);
}
