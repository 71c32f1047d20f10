import { defineMessage, defineTopic } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Cancelling a job";
export const summary =
  "One group gives up a waiting job and a running one. Their key goes on, and other groups get both.";

const Export = defineMessage({ name: "Export", version: 1, schema: v.string() });

export default async function ({ client, step, say, check }: Stage): Promise<void> {
  const jobs = client.topic(defineTopic("exports", { types: [Export] }));
  await jobs.register();
  const written: string[] = [];
  const writer = jobs.group("writer", {}, async ({ id, payload }, { signal }) => {
    if (payload === "everything") {
      say("The long export starts, and its user presses Stop.");
      const aborted = new Promise((resolve) => signal.addEventListener("abort", resolve));
      await client.groups.cancel("exports", "writer", { id });
      await aborted;
      signal.throwIfAborted();
    }
    written.push(payload);
  });

  await step("One user asks for three exports, which share a key and so run in order.");
  const all = await jobs.produceBatch(
    ["everything", "march", "april"].map((payload) => ({ type: Export, payload, key: "ada" })),
  );

  await step("March was a mistake, and is cancelled before it starts.");
  check("Cancelled", await writer.cancel({ id: all[1]!.id }), 1);

  await step("A worker starts. The first export is cancelled while it runs, which aborts its signal.");
  const { failed } = await client.worker([writer]).drain();
  check("Written, and failed attempts", [written, failed], [["april"], 0]);
  const outcomes = await Promise.all(all.map(({ id }) => writer.waitFor(id)));
  check("Their states", outcomes.map(({ state }) => state), ["cancelled", "cancelled", "done"]);
  check("What is done cannot be cancelled", await writer.cancel({ key: "ada" }), 0);

  await step("A cancel is for one group, so the audit still sees every request.");
  check("Audited", (await client.worker([jobs.group("audit", {}, () => {})]).drain()).handled, 3);
}
