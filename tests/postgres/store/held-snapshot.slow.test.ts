import assert from "node:assert/strict";
import { postgresAdapter } from "pgtopic/postgres";
import { openPostgres } from "../../support/databases.ts";
import { onServer, V1 } from "../../support/fixture.ts";
import { openTransaction } from "../../support/transactions.ts";

const limits = { inFlight: 10, rate: { max: 1_000_000, per: "1s" } };
const WORK = {
  "keyed, limited, debounced and retried": { limits, isFull: true },
  "with tenant limits": { limits: { tenant: limits }, isFull: false },
};

onServer("beside a held snapshot", (test) => {
  for (const [name, { limits, isFull }] of Object.entries(WORK)) {
    test(`a round touches no more pages as dead rows pile up: ${name}`, async (fixture) => {
      await fixture.client.topics.register("t");
      const database = postgresAdapter(openPostgres({ max: 1, idle_timeout: 0 }));
      const client = fixture.newClient({}, database);
      const producer = client.producer("t", V1);
      const consumer = client.consumer("t", V1, { group: "g", limits, retry: { backoff: 0 }, onError() {} });

      async function pagesSoFar() {
        await database.query("SELECT pg_stat_force_next_flush()");
        const { rows } = await database.query(`SELECT sum(pg_stat_get_blocks_fetched(oid))::float8 AS pages
          FROM pg_class WHERE relnamespace = '${fixture.schema}'::regnamespace`);
        return rows[0].pages;
      }
      async function pagesOf(rounds: number) {
        const before = await pagesSoFar();
        for (let round = 0; round < rounds; round++) {
          if (isFull) await producer.produce(0, { key: "reminder", delay: "1h", replace: true });
          const { id } = await producer.produce(round, { key: "k", tenant: "a" });
          if (isFull) await consumer.settle((await consumer.pull()).lease!, { failed: [{ id, error: "Once" }] });
          await consumer.settle((await consumer.pull()).lease!, { done: [id] });
        }
        return await pagesSoFar() - before;
      }

      await pagesOf(5);
      const holder = await openTransaction(fixture.database);
      await holder.tx.query("SELECT pg_current_xact_id()");
      const [first, , last] = [await pagesOf(200), await pagesOf(800), await pagesOf(200)];
      await holder.rollback();
      assert.ok(last < 2 * first, `200 rounds touched ${first} pages at first, and ${last} at last`);
    });
  }
});
