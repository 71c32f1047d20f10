import assert from "node:assert/strict";
import { it } from "node:test";
import { createClient } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { findPostgres, startPostgres } from "../../../tools/postgres.mjs";
import { openPostgres } from "../../support/databases.ts";
import { until, V1 } from "../../support/fixture.ts";

// Ending a backend that waits for the replica makes its commit visible, though a failover would lose it.
it("a repeated produce is acknowledged only once the replica has the first", { skip: !findPostgres() }, async () => {
  const settings = { synchronous_standby_names: "*" };
  const primary = await startPostgres({ durable: false, settings });
  const replica = await startPostgres({ durable: false, replicaOf: primary });
  try {
    const sql = openPostgres({}, primary.url);
    const client = createClient(postgresAdapter(sql), { retryFor: "60s" });
    await client.migrate();
    await client.topics.register("t");
    const producer = client.producer("t", V1);
    await replica.stop();

    const waiting = () => sql`SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'`;
    let acknowledged = 0;
    const own = producer.produce("once", { idempotencyKey: "k" }).finally(() => acknowledged++);
    await until(async () => (await waiting()).length === 1);
    await sql`SELECT pg_terminate_backend(${(await waiting())[0].pid}, 60000)`;
    const callers = client.transaction((tx) => producer.produce("once", { idempotencyKey: "k", tx }))
      .finally(() => acknowledged++);
    await until(async () => (await waiting()).length + acknowledged === 2);
    assert.equal(acknowledged, 0);

    await replica.start();
    assert.deepEqual([await own, await callers], [{ id: 1, duplicate: false }, { id: 1, duplicate: true }]);
  } finally {
    await Promise.all([primary.destroy(), replica.destroy()]);
  }
});
