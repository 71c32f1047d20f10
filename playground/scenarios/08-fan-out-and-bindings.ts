import { defineMessage } from "pgtopic";
import type { Stage } from "../stage.ts";

export const title = "Fan-out and bindings";
export const summary = "A message is stored once. Each group has its own cursor, and chooses by routing key.";

const Event = defineMessage({ version: 1 });

export default async function ({ client, step, check }: Stage): Promise<void> {
  async function receivedBy(group: string, bindings?: string[]): Promise<number[]> {
    const ids: number[] = [];
    await client.consumer("events", Event, { group, bindings }).drain(({ id }) => ids.push(id));
    return ids;
  }

  await step("Produce five events, each with a routing key.");
  await client.topics.register("events");
  await client.producer("events", Event).produceBatch([
    { payload: "tea", routingKey: "order.eu" },
    { payload: "jam", routingKey: "order.us" },
    { payload: "ada", routingKey: "user.eu" },
    { payload: "tea", routingKey: "order.eu.paid" },
    { payload: "bob", routingKey: "user.us" },
  ]);

  await step("A group without bindings receives everything.");
  check("audit", await receivedBy("audit"), [1, 2, 3, 4, 5]);

  await step("# stands for any number of words.");
  check("billing, bound to order.#", await receivedBy("billing", ["order.#"]), [1, 2, 4]);

  await step("* stands for exactly one word.");
  check("europe, bound to *.eu", await receivedBy("europe", ["*.eu"]), [1, 3]);

  await step("Three groups have read the log.");
  check("It still has one row for each event", (await client.topics.read("events")).length, 5);
  const groups = await client.groups.list("events");
  check("Rows that each group skipped", groups.map((group) => group.skipped), [0, 2, 3]);
}
