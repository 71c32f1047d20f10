/** The part of the story that dumps have from 0.3.0 on: priorities, outcomes, histories, runs and a packed partition. */
import assert from "node:assert/strict";
import { type Client, defineMessage, defineTopic, PermanentError } from "pgtopic";
import { createWorkflows, defineWorkflow } from "pgtopic/workflow";
import { range } from "../../support/fixture.ts";
import type { Application } from "./story.ts";

const Note = defineMessage({ name: "Note", version: 1 });
const Renders = defineTopic("renders", { types: [Note] });
const Carts = defineTopic("carts", { types: [Note], indexKeys: true });
const Reminders = defineTopic("reminders", { types: [Note], partitionSize: 100, retention: "1h" });

/** Without the steps that it has recorded, a run would give a result that names the wrong side of the dump. */
function openFlows(client: Client, side: "before" | "after") {
  const Pack = defineWorkflow({ name: "pack", version: 1 }, async (_, run) => {
    const box = await run.step("box", () => `boxed ${side}`);
    await run.sleep("dry", "5s");
    return box;
  });
  const Ship = defineWorkflow({ name: "ship", version: 1 }, async (_, run) => [
    await run.child("parcel", Pack, null),
    await run.waitFor("approved", { timeout: "3d" }),
    await run.step("send", () => `sent ${side}`),
  ]);
  const Charge = defineWorkflow({ name: "charge", version: 1 }, async (_, run) => [
    await run.step("reserve", () => `reserved ${side}`),
    await run.step("pay", () => {
      if (side === "before") throw new PermanentError("The bank is down");
      return "paid";
    }),
  ]);
  const flows = createWorkflows(client, [Pack, Ship, Charge]);
  return { flows, Ship, Charge, worker: client.worker([flows.group()]) };
}

/** It ends with the clock at noon. */
export async function fillEntities({ client, setClock }: Application): Promise<void> {
  const [renders, carts, reminders] = [client.topic(Renders), client.topic(Carts), client.topic(Reminders)];
  for (const topic of [renders, carts, reminders]) await topic.register();

  await setClock("2026-03-02T09:00:00Z");
  await reminders.produce(Note, "later", { deliverAt: new Date("2026-03-02T12:00:05Z") });
  await reminders.produceBatch(range(200).map((payload) => ({ type: Note, payload })));
  await client.worker([reminders.group("mailer", {}, () => {})]).drain();
  await setClock("2026-03-02T11:00:00Z");
  await renders.produce(Note, "stale", { expiresIn: "1m" });
  await setClock("2026-03-02T12:00:00Z");

  await renders.produceBatch(["done", "discarded"].map((payload) => ({ type: Note, payload })));
  const pdf = renders.group("pdf", { results: true, limits: { inFlight: 5 } }, ({ payload }) => {
    if (payload === "discarded") throw new PermanentError("No such font");
    return { url: "/2.pdf" };
  });
  await client.worker([pdf]).drain();
  await client.deadLetters.discard("renders", "pdf", { all: true });
  await client.groups.limit("renders", "pdf", { inFlight: 9 });
  await renders.produceBatch([
    { type: Note, payload: "low", priority: "low" },
    { type: Note, payload: "normal" },
    { type: Note, payload: "cancelled" },
    { type: Note, payload: "expires", expiresIn: "5s" },
    { type: Note, payload: "high", priority: "high" },
    { type: Note, payload: "handled early", priority: "high" },
  ]);
  await pdf.cancel({ id: 6 });
  const { lease } = await pdf.consumer.pull({ max: 2 });
  await pdf.consumer.settle(lease!, { done: [9] });

  for (const key of ["kept", "erased", "kept"]) await carts.append(key, [{ type: Note, payload: key }]);
  await client.topics.erase("carts", { key: "erased" });

  const { flows, Ship, Charge, worker } = openFlows(client, "before");
  await flows.register();
  await flows.start(Ship, null, { id: "1" });
  await flows.signal(Ship, "1", "approved", "early");
  await flows.start(Charge, null, { id: "2" });
  await worker.drain();
  await client.upkeep.runOnce();
}

/** It destroys the topics, which the rest of the story does not know. */
export async function finishEntities({ client }: Application): Promise<void> {
  const [renders, carts, reminders] = [client.topic(Renders), client.topic(Carts), client.topic(Reminders)];
  const seen: unknown[] = [];
  const note = ({ payload }: { payload: unknown }) => void seen.push(payload);

  await client.worker([reminders.group("mailer", {}, note)]).drain();
  const pdf = renders.group("pdf", { results: true, limits: { inFlight: 5 }, concurrency: 1 }, note);
  await client.worker([pdf]).drain();
  assert.deepEqual(seen, ["later", "high", "normal", "low"]);
  const outcomes = await Promise.all([1, 2, 3, 6, 7].map((id) => pdf.waitFor(id)));
  assert.deepEqual(outcomes.map(({ state }) => state), ["expired", "done", "dead", "cancelled", "expired"]);
  assert.deepEqual(outcomes[1]!.result, { url: "/2.pdf" });
  assert.equal((await client.groups.list("renders"))[0]!.limits!.inFlight, 9);

  const { messages, lastId } = await carts.load("kept");
  assert.deepEqual([messages.map(({ id }) => id), lastId], [[1, 3], 3]);
  await assert.rejects(carts.append("kept", [{ type: Note, payload: 0 }], { expect: 1 }), { code: "KEY_CONFLICT" });
  await carts.append("erased", [{ type: Note, payload: 0 }], { expect: null });
  assert.equal((await client.topics.history("carts")).at(-1)!.change, "erase");

  const { flows, Ship, Charge, worker } = openFlows(client, "after");
  assert.equal(await flows.retry(Charge, "2"), true);
  await worker.drain();
  assert.deepEqual((await flows.waitFor(Ship, "1")).result, ["boxed before", "early", "sent after"]);
  assert.deepEqual((await flows.waitFor(Charge, "2")).result, ["reserved before", "paid"]);

  for (const topic of ["renders", "carts", "reminders", "workflows"]) {
    await client.topics.destroy(topic, { force: true });
  }
}
