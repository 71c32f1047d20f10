import assert from "node:assert/strict";
import { it } from "node:test";
import { createClient } from "pgtopic";
import { pgAdapter } from "pgtopic/pg";
import { postgresAdapter } from "pgtopic/postgres";
import { findPostgres, startPostgres } from "../../../tools/postgres.mjs";
import { openPg, openPostgres, serverUrl } from "../../support/databases.ts";
import { fill, onServer, rejectsWith, until, V1 } from "../../support/fixture.ts";
import { startProxy } from "../../support/proxy.ts";

const drivers = {
  "postgres.js": (url: string) => Promise.resolve(postgresAdapter(openPostgres({}, url))),
  "node-postgres": async (url: string) => pgAdapter(await openPg({}, url)),
};

for (const [driver, open] of Object.entries(drivers)) {
  onServer(`a lost reply, with ${driver}`, (test) => {
    for (const how of ["cut", "stall"] as const) {
      test(`a produce whose connection is ${how === "cut" ? "cut" : "silent"} is stored once`, async (fixture) => {
        await fill(fixture, 0);
        const proxy = await startProxy(serverUrl!);
        try {
          const producer = fixture.newClient({ queryTimeout: 1000 }, await open(proxy.url)).producer("t", V1);
          proxy.loseReply("unacknowledged", how);
          const results = await producer.produceBatch([{ payload: "unacknowledged" }, {
            payload: 2,
            idempotencyKey: "k",
          }]);
          assert.ok(proxy.sprung());
          assert.deepEqual(results, [{ id: 1, duplicate: false }, { id: 2, duplicate: false }]);
          assert.equal((await fixture.client.topics.read("t")).length, 2);
        } finally {
          proxy.close();
        }
      });
    }

    test("a transactional handler whose commit is not acknowledged has its effect once", async (fixture) => {
      await fill(fixture, 1);
      await fixture.run("CREATE TABLE $.effect (id integer)");
      const proxy = await startProxy(serverUrl!);
      try {
        const client = fixture.newClient({}, await open(proxy.url));
        const running = client.consumer("t", V1, { group: "g", transactional: true, upkeep: false }).consume(
          async ({ id }, { tx }) => {
            await tx.query(`INSERT INTO ${fixture.schema}.effect VALUES (${id})`);
            proxy.loseReply(driver === "postgres.js" ? "commit" : "COMMIT", "cut");
          },
        );
        await until(async () => (await fixture.client.groups.list("t"))[0]?.committed === 1);
        await client.close();
        await running;
        assert.ok(proxy.sprung());
        assert.deepEqual(await fixture.rows("SELECT id FROM $.effect"), [{ id: 1 }]);
      } finally {
        proxy.close();
      }
    });
  });

  it(`with ${driver}, a consumer outlives a cut LISTEN and a server's crash`, { skip: !findPostgres() }, async () => {
    const server = await startPostgres({ durable: true });
    const warnings: string[] = [];
    const database = await open(server.url);
    const client = createClient(database, { retryFor: 200, logger: { warn: (line) => void warnings.push(line) } });
    try {
      await client.migrate();
      await client.topics.register("t");
      const producer = client.producer("t", V1);
      const seen = new Set<unknown>();
      const running = client.consumer("t", V1, { group: "g", pollInterval: 100, lease: 2000, upkeep: false })
        .consume(({ payload }) => void seen.add(payload));
      const deliver = async (payload: string) => {
        await until(() =>
          producer.produce(payload, { idempotencyKey: payload }).catch((error) => assert.ok(error.retryable))
        );
        await until(() => seen.has(payload));
      };

      await deliver("at first");
      const cut = "SELECT pg_terminate_backend(pid)::text FROM pg_stat_activity WHERE query ILIKE 'listen%'";
      await until(async () => (await database.query(cut)).rows.length > 0);
      await deliver("after the cut");

      await server.crash();
      assert.ok((await rejectsWith(producer.produce("refused"), "DATABASE_UNAVAILABLE")).retryable);
      await until(() => warnings.length > 0);
      await server.start();
      await deliver("after the crash");
      await client.close();
      await running;
      assert.ok(warnings.length <= 3, warnings.join("\n"));
    } finally {
      await client.close();
      await server.destroy();
    }
  });
}

it("a prepared transaction holds its gap, also when a restart has renamed it", { skip: !findPostgres() }, async () => {
  const server = await startPostgres();
  try {
    const client = createClient(postgresAdapter(openPostgres({}, server.url)), { notify: false });
    await client.migrate();
    await client.topics.register("t");
    const [producer, consumer] = [client.producer("t", V1), client.consumer("t", V1, { group: "g" })];
    const { query } = postgresAdapter(openPostgres({ max: 1 }, server.url));
    await query("BEGIN");
    await producer.produce(1, { tx: { query } });
    await producer.produce(2);
    assert.equal((await consumer.pull()).lease, null);
    await query("PREPARE TRANSACTION 'late'");
    await server.restart();
    assert.equal((await consumer.pull()).lease, null);
    await query("COMMIT PREPARED 'late'");
    assert.deepEqual((await consumer.pull()).messages.map(({ id }) => id), [1, 2]);
  } finally {
    await server.destroy();
  }
});
