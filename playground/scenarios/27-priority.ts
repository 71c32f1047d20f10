import { defineMessage } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Priority";
export const summary = "A password reset goes ahead of the backlog, and a newsletter takes only the room that is left.";

const Mail = defineMessage({ version: 1, schema: v.string() });

export default async function ({ client, step, check }: Stage): Promise<void> {
  await client.topics.register("mail");
  const mail = client.producer("mail", Mail);
  const sender = client.consumer("mail", Mail, { group: "sender" });
  async function send(max: number): Promise<string[]> {
    const { lease, messages } = await sender.pull({ max });
    if (lease) await sender.settle(lease, { done: messages.map(({ id }) => id) });
    return messages.map(({ payload }) => payload);
  }

  await step("A newsletter is queued at low priority, and then two receipts.");
  await mail.produceBatch(["news 1", "news 2", "news 3"].map((payload) => ({ payload, priority: "low" })));
  await mail.produceBatch([{ payload: "receipt 1" }, { payload: "receipt 2" }]);
  check("A receipt goes first", await send(1), ["receipt 1"]);

  await step("Someone asks for a password reset, at high priority.");
  await mail.produce("reset", { priority: "high" });
  check("It overtakes the other receipt", await send(1), ["reset"]);

  await step("The newsletter fills what the receipts leave.");
  check("The next two", await send(2), ["receipt 2", "news 1"]);
  check("The lag counts the rest", (await client.groups.list("mail"))[0]?.lag, 2);
  check("Each is sent once", await send(10), ["news 2", "news 3"]);

  await step("A key promises an order, so it takes no priority.");
  const refusal = await mail.produce("both", { key: "ada", priority: "high" }).catch(({ code }) => code);
  check("The produce is refused", refusal, "INVALID_ARGUMENT");
}
