import type { Client } from "pgtopic";
import type { RemoteClient } from "pgtopic/remote";
import { createWorkflows, defineWorkflow } from "pgtopic/workflow";
import * as v from "valibot";

declare const client: Client<{ native: true }>;
declare const remote: RemoteClient;

const Invoice = defineWorkflow({ name: "invoice", version: 1 }, (input: { pages: number[] }) => input.pages.length);
const Checkout = defineWorkflow({
  name: "checkout",
  version: 1,
  input: v.pipe(v.string(), v.transform(Number)),
  signals: { approved: v.object({ by: v.string() }), poked: undefined },
}, async (count, run) => {
  const hold = await run.step("reserve", () => Promise.resolve({ at: new Date(), all: [new Date()], count }));
  const texts: string[] = [hold.at, ...hold.all];
  // @ts-expect-error JSON gives text for a Date.
  hold.at.getTime();
  const approval = await run.waitFor("approved", { timeout: "3d" });
  // @ts-expect-error It may have timed out.
  texts.push(approval.by);
  // @ts-expect-error There is no such signal.
  await run.waitFor("aproved", { timeout: "3d" });
  // @ts-expect-error The timeout is required.
  await run.waitFor("poked");
  // @ts-expect-error The child takes another input.
  await run.child("wrong", Invoice, { pages: texts });
  return { at: new Date(), pages: await run.child("invoice", Invoice, { pages: [hold.count] }) };
});

const flows = createWorkflows(client, [Checkout, Invoice]);
await flows.start(Checkout, "7");
// @ts-expect-error It takes the schema's input.
await flows.start(Checkout, 7);
await flows.signal(Checkout, "id", "approved", { by: "Ada" });
await flows.signal(Checkout, "id", "poked");
await flows.signal(Invoice, "id", "any", 1);
// @ts-expect-error The payload does not fit.
await flows.signal(Checkout, "id", "approved", { by: 1 });
export const result: { at: string; pages: number } | undefined = (await flows.waitFor(Checkout, "id")).result;
await createWorkflows(remote, [Checkout]).cancel(Checkout, "id");
client.worker([flows.group({ concurrency: 64, retry: { attempts: 3 } })]);
