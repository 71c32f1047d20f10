import assert from "node:assert/strict";
import { type Client, PermanentError } from "pgtopic";
import { gate, onEach, onServer, rejectsWith, V1, V2 } from "../support/fixture.ts";

async function statusOf(client: Client, id: number, group: string) {
  const [{ groups }] = await client.topics.inspect("t", { id });
  return groups.find((status) => status.group === group)!;
}

/** For each id, its state with the group, and the reason if there is one. */
async function statesOf(client: Client, group: string, ...ids: number[]) {
  const found = await Promise.all(ids.map((id) => statusOf(client, id, group)));
  return found.map(({ state, reason }) => reason ? `${state} ${reason}` : state);
}

onEach("inspecting a message", (test) => {
  test("follows it through leases, retries and death, and says what it waits for", async ({ client, advance }) => {
    await client.topics.register("t");
    await client.producer("t", V1).produceBatch([
      { payload: "fails", key: "a" },
      { payload: "behind", key: "a" },
      { payload: "delayed", delay: "1d" },
      { payload: "cancelled", delay: "1d" },
    ]);
    await client.topics.cancel("t", { id: 4 });
    const consumer = client.consumer("t", V1, { group: "g", onDead: "hold", retry: { backoff: "1m" } });
    const { lease } = await consumer.pull({ max: 1 });
    assert.deepEqual(await statesOf(client, "g", 1, 2, 3, 4), ["leased", "unread", "unread delay", "cancelled"]);

    await consumer.settle(lease!, { failed: [{ id: 1, error: "First" }] });
    await consumer.pull();
    assert.deepEqual(await statesOf(client, "g", 1, 2, 3), ["retrying delay", "waiting key", "waiting delay"]);
    assert.deepEqual((await statusOf(client, 1, "g")).until, (await client.retries.list("t", "g"))[0].dueAt);
    assert.match((await statusOf(client, 2, "g")).description, /behind message 1/);
    const pending = await Promise.all([1, 3, 4].map((id) => client.topics.inspect("t", { id })));
    assert.deepEqual(pending.map(([message]) => message.pending), [false, true, false]);

    await advance(3_600_000);
    await consumer.drain(() => Promise.reject(new PermanentError("Second")));
    assert.deepEqual(await statesOf(client, "g", 1, 2), ["dead", "waiting heldKey"]);
    const { attempts, error, stack } = await statusOf(client, 1, "g");
    assert.deepEqual(attempts.map((each) => [each.attempt, each.outcome, each.error]), [
      [1, "retry", "First"],
      [2, "dead", "Second"],
    ]);
    assert.deepEqual([error, /inspect\.test\.ts/.test(stack!)], ["Second", true]);

    await client.deadLetters.discard("t", "g", { all: true });
    await client.groups.pause("t", "g");
    assert.deepEqual(await statesOf(client, "g", 1, 2), ["passed discarded", "waiting paused"]);
    assert.match((await statusOf(client, 1, "g")).description, /died, and has since been discarded/);

    const idsOf = async (target) => (await client.topics.inspect("t", target)).map(({ id }) => id);
    const targets = [{ key: "a" }, { key: "a", limit: 1 }, { key: "a", before: 2 }, { key: "b" }, { id: 9 }];
    assert.deepEqual(await Promise.all(targets.map(idsOf)), [[2, 1], [2], [1], [], []]);
    for (const target of [{}, { id: 1, key: "a" }, { id: 1, limit: 2 }]) {
      await rejectsWith(idsOf(target), "INVALID_ARGUMENT", /which messages/);
    }
  });

  test("calls it handled or skipped only where the tables show that", async ({ client }) => {
    await client.topics.register("t");
    const consumer = client.consumer("t", V1, { group: "g", bindings: ["eu.#"] });
    const produce = (routingKey: string, type: typeof V1 | typeof V2 = V1) =>
      client.producer("t", type).produce(0, { routingKey });
    await consumer.pull();
    await produce("eu");
    await produce("eu", V2);
    await produce("us");
    assert.deepEqual(await statesOf(client, "g", 1, 2, 3), ["unread", "unread type", "unread binding"]);
    await consumer.drain(() => {});
    assert.deepEqual(await statesOf(client, "g", 1, 2, 3), ["passed", "skipped type", "skipped binding"]);
    assert.match((await statusOf(client, 1, "g")).description, /was handled/);

    await client.topics.alter("t", { deliveryLog: "all" });
    await produce("eu");
    await consumer.drain(() => {});
    await produce("eu");
    await client.groups.seek("t", "g", "latest");
    assert.deepEqual(await statesOf(client, "g", 4, 5), ["handled", "passed seek"]);

    // Message 1 was handled under the old declaration, which the new one must not turn into a skip.
    const redeclared = client.consumer("t", V2, { group: "g", bindings: ["eu.#"] });
    await redeclared.pull();
    assert.deepEqual(await statesOf(client, "g", 1, 2), ["passed type", "skipped type"]);
    assert.equal(await client.groups.replaySkipped("t", "g", { dryRun: true }), 1);
    assert.equal(await client.groups.replaySkipped("t", "g"), 1);
    assert.deepEqual(await statesOf(client, "g", 2), ["waiting"]);
  });
});

onServer("inspecting a message", (test) => {
  test("names the gap that it waits behind", async ({ client, database }) => {
    await client.topics.register("t");
    const [producer, produced, finish] = [client.producer("t", V1), gate(), gate()];
    const slow = database.transaction(async (tx) => {
      await producer.produce("slow", { tx });
      produced.open();
      await finish.opened;
    });
    await produced.opened;
    try {
      await producer.produce("quick");
      await client.consumer("t", V1, { group: "g" }).pull();
      assert.deepEqual(await statesOf(client, "g", 2), ["unread gap"]);
    } finally {
      finish.open();
      await slow;
    }
  });
});
