// An ES module with a CommonJS dependency has two copies of the package, and passes each one's values to the other.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import * as core from "pgtopic";
import * as hono from "pgtopic/hono";
import * as otel from "pgtopic/otel";
import * as testing from "pgtopic/testing";
import * as workflow from "pgtopic/workflow";

const require = createRequire(import.meta.url);
const imported = { ...core, ...hono, ...otel, ...testing, ...workflow };
const required: typeof imported = Object.assign(
  {},
  ...["", "/hono", "/otel", "/testing", "/workflow"].map((name) => require(`pgtopic${name}`)),
);
assert.notEqual(imported.createClient, required.createClient);

for (const [one, other] of [[imported, required], [required, imported]] as const) {
  const harness = await one.createHarness();
  const client = one.instrument(other.createClient(harness.database));
  const Order = one.defineMessage({ version: 1 });
  await assert.rejects(client.producer("orders", Order).produce(950), one.PgTopicError);
  await client.topics.register("orders");
  await client.producer("orders", Order).produce(950);

  const thrown = [new one.RetryLater("1h"), new one.PermanentError("Declined")];
  await harness.runUntilIdle(
    client.consumer("orders", Order, { group: "billing" }),
    () => Promise.reject(thrown.shift()),
  );
  await harness.expectDeadLettered("orders", "billing", { error: "Declined", attempt: 1 });
  await assert.rejects(harness.expectNotProduced("orders"), other.HarnessError);

  const Flow = one.defineWorkflow(
    { name: "flow", version: 1 },
    (_, run) =>
      run.step("charge", () => Promise.reject(new one.PermanentError("Declined")))
        .catch((error: unknown) => error instanceof one.StepError),
  );
  const flows = other.createWorkflows(client, [Flow]);
  await flows.register();
  const { id } = await flows.start(Flow, null);
  await harness.runUntilIdle(client.worker([flows.group()]));
  assert.equal((await flows.waitFor(Flow, id)).result, true);

  const router = one.createRouter({ client, auth: false });
  assert.equal((await router.request("/topics/orders")).status, 200);
  assert.equal((await router.request("/topics/missing")).status, 404);
  await harness.close();
}
console.log("ok");
