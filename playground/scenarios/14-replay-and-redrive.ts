import { defineMessage, PermanentError } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Replay and redrive";
export const summary = "After a bug is fixed, redrive the messages that it killed, or move the cursor back.";

const Page = defineMessage({ version: 1, schema: v.string() });

export default async function ({ client, step, check }: Stage): Promise<void> {
  await client.topics.register("pages");
  const indexer = client.consumer("pages", Page, { group: "search" });
  async function index(fails: (title: string) => boolean = () => false): Promise<string[]> {
    const indexed: string[] = [];
    await indexer.drain(({ payload }) => {
      if (fails(payload)) throw new PermanentError(`Cannot index ${payload}`);
      indexed.push(payload);
    });
    return indexed;
  }

  await step("A bug in the indexer kills every title that is not plain letters.");
  const titles = ["tea", "café", "jam", "crêpe", "<b>spam</b>"];
  await client.producer("pages", Page).produceBatch(titles.map((payload) => ({ payload })));
  check("Indexed", await index((title) => /[^a-z]/.test(title)), ["tea", "jam"]);
  const dead = await client.deadLetters.list("pages", "search");
  check("Dead", dead.map(({ id }) => id), [2, 4, 5]);

  await step("The bug is fixed. Redrive two of them, and discard the spam.");
  check("Redriven", await client.deadLetters.redrive("pages", "search", { ids: [2, 4] }), 2);
  check("Discarded", await client.deadLetters.discard("pages", "search", { ids: [5] }), 1);

  await step("The group gets those two again, and no others.");
  check("Indexed", await index(), ["café", "crêpe"]);

  await step("The index is lost. Pause the group, and move its cursor back.");
  await client.groups.pause("pages", "search");
  await client.groups.seek("pages", "search", "earliest");
  check("Its lag", (await client.groups.list("pages"))[0]?.lag, 5);
  check("A paused group receives nothing", await index(), []);

  await step("Resume it.");
  await client.groups.resume("pages", "search");
  check("The whole log is replayed, discarded messages too", await index(), titles);
}
