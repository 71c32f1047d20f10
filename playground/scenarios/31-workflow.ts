import { createWorkflows, defineWorkflow } from "pgtopic/workflow";
import type { Stage } from "../stage.ts";

export const title = "A workflow is a key";
export const summary = "A run's steps, waits and signals are its key's messages, so any worker can pick it up again.";

export default async function ({ client, step, say, check, advance }: Stage): Promise<void> {
  const calls: string[] = [];
  const call = (what: string, id: string): void => {
    say(`Calling the service: ${what} ${id}`);
    calls.push(`${what} ${id}`);
  };
  const Checkout = defineWorkflow({ name: "checkout", version: 1 }, async (_, run) => {
    await run.step("reserve", () => call("reserve", run.id));
    const next = await run.waitFor("approved", { timeout: "3d" }) ? "ship" : "release";
    await run.step(next, () => call(next, run.id));
    return next;
  });
  const flows = createWorkflows(client, [Checkout]);
  await flows.register();
  const work = (): Promise<unknown> => client.worker([flows.group()]).drain();
  const status = (id: string): Promise<{ state: string; result: unknown }> =>
    flows.waitFor(Checkout, id, { timeout: 0 });
  const messages = async (id: string): Promise<string> =>
    (await client.topics.read("workflows", { key: `checkout/${id}` })).map(({ name }) => name).join(" ");

  await step("Two orders start a checkout each. Starting one again stores nothing.");
  for (const id of ["ada", "bob"]) await flows.start(Checkout, null, { id });
  check("It is a duplicate", (await flows.start(Checkout, null, { id: "ada" })).duplicate, true);

  await step(
    "A worker reserves the goods, and both runs wait for approval. A wait is a delayed message, with no lease.",
  );
  await work();
  check("Ada's messages", await messages("ada"), "started running step began waiting timer");
  check("Her state", (await status("ada")).state, "waiting");

  await step(
    "Ada's order is approved. A new worker runs the function from its start, and finds the reservation recorded.",
  );
  await flows.signal(Checkout, "ada", "approved", true);
  await work();
  check("Her result", (await status("ada")).result, "ship");

  await step("Nobody approves Bob's. After three days its timer falls due.");
  await advance("73h");
  await work();
  check("His result", (await status("bob")).result, "release");
  check("Each step ran once", calls.sort(), ["release bob", "reserve ada", "reserve bob", "ship ada"]);
}
