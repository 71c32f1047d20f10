import assert from "node:assert/strict";
import { type Capabilities, createClient, type Database } from "pgtopic";
import { adapterSuite } from "pgtopic/testing";
import { fill, type Fixture, onEach, rejectsWith, until, V1 } from "../support/fixture.ts";

/** Runs a consumer on the adapter until it has handled a message, and gives how often it called `listen`. */
async function listensOf(fixture: Fixture, declaration: Partial<Database>) {
  const { query, transaction, listen } = fixture.database;
  let [listens, handled] = [0, 0];
  const client = fixture.newClient({}, {
    query,
    transaction,
    listen: (channel, onNotify) => (listens++, listen!(channel, onNotify)),
    ...declaration,
  });
  const consuming = client.consumer("t", V1, { group: crypto.randomUUID(), upkeep: false }).consume(() => handled++);
  await until(() => handled === 1);
  await client.close();
  await consuming;
  return listens;
}

onEach("an adapter's capabilities", (test, { server }) => {
  const pool: Capabilities = { listen: true, embedded: !server, inTransaction: false };

  test("decide whether a consumer listens, and have defaults", async (fixture) => {
    await fill(fixture, 1);
    assert.equal(await listensOf(fixture, { capabilities: pool }), 1);
    assert.equal(await listensOf(fixture, { capabilities: { ...pool, listen: false } }), 0);
    if (server) assert.equal(await listensOf(fixture, {}), 1);
  });

  test("decide whether upkeep vacuums", async (fixture) => {
    const { query, transaction, listen } = fixture.database;
    const client = fixture.newClient({}, { query, transaction, listen, capabilities: pool });
    await client.upkeep.runOnce();
    assert.equal((await client.upkeep.workers()).some(({ kind }) => kind === "vacuum"), !server);
  });

  test("let a wrapper take listen away", async (fixture) => {
    await fill(fixture, 1);
    const client = fixture.newClient({}, { ...fixture.database, listen: undefined });
    const consumer = client.consumer("t", V1, { group: "g" });
    assert.equal((await consumer.pull()).messages.length, 1);
    assert.equal((await consumer.pull({ wait: 20 })).lease, null);
    assert.deepEqual(fixture.logs, []);
  });

  test("are refused if incomplete or contradicted, by the client and by the suite", async ({ database }) => {
    const suiteCheck = adapterSuite.find(({ name }) => name.includes("capabilities"))!;
    const cases: [object, RegExp][] = [
      [{ capabilities: undefined, embedded: true }, /capabilities\.embedded is not true, but it has an embedded/],
      [{ capabilities: pool, native: {} }, /capabilities\.inTransaction is false, but it has a native/],
      [{ capabilities: { ...pool, inTransaction: true } }, /capabilities\.inTransaction is true, but it has no native/],
      [{ capabilities: { listen: true } }, /capabilities\.embedded is not true or false/],
      [{ capabilities: null }, /capabilities\.listen is not true or false/],
    ];
    for (const [change, pattern] of cases) {
      await rejectsWith(() => createClient({ ...database, ...change }), "INVALID_ARGUMENT", pattern);
      await assert.rejects(suiteCheck.run({ ...database, ...change }), pattern);
    }
    await assert.rejects(suiteCheck.run({ ...database, listen: undefined }), /the `listen` that it declares/);
    const embedded = suiteCheck.run({ ...database, capabilities: { ...pool, embedded: true } });
    await (server ? assert.rejects(embedded, /declared embedded is a server/) : embedded);
  });
});
