import { defineMessage, type Message } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Order per key";
export const summary = "Messages with one key run in order, across consumers and retries. Other keys never wait.";

const Change = defineMessage({ version: 1, schema: v.string() });

export default async function ({ client, newClient, step, say, check, advance }: Stage): Promise<void> {
  const applied: Record<string, string[]> = { ada: [], bob: [] };
  function apply({ key, payload }: Message<string>): void {
    say(`${key}: ${payload}`);
    applied[key!]!.push(payload);
  }

  await step("Two accounts are opened, paid into and closed.");
  await client.topics.register("accounts");
  await client.producer("accounts", Change).produceBatch(
    ["open", "pay", "close"].flatMap((payload) => [{ key: "ada", payload }, { key: "bob", payload }]),
  );

  await step("One consumer takes ada's first message, and is slow with it.");
  const options = { group: "bank", retry: { backoff: "1m" } } as const;
  const first = client.consumer("accounts", Change, options);
  const { lease, messages } = await first.pull({ max: 1 });
  check("It holds", messages.map(({ key, payload }) => `${key}: ${payload}`), ["ada: open"]);

  await step("A second consumer of the same group takes what it can.");
  const second = newClient().consumer("accounts", Change, options);
  await second.drain(apply);
  check("bob is done, and ada's later messages wait", applied, { ada: [], bob: ["open", "pay", "close"] });

  await step("The first consumer fails.");
  await first.settle(lease!, { failed: [{ id: messages[0]!.id, error: "Timed out" }] });
  check("They still wait, now behind the retry", (await second.drain(apply)).handled, 0);

  await step("The retry falls due.");
  await advance("2m");
  await second.drain(apply);
  check("ada's messages ran in order", applied.ada, ["open", "pay", "close"]);
}
