import assert from "node:assert/strict";
import { it } from "node:test";
import { findPostgres } from "../../tools/postgres.mjs";
import { startCluster } from "./cluster.ts";

it("the rig's queries wait out its own faults, and fail on other errors", { skip: !findPostgres() }, async () => {
  const cluster = await startCluster();
  try {
    for (const fault of [cluster.crash, cluster.failOver]) {
      let isOver = false;
      const injected = fault().finally(() => isOver = true);
      while (!isOver) await Promise.all([cluster.terminate(0), cluster.query("SELECT pg_sleep(0.05)")]);
      await injected;
      await cluster.terminate(1);
    }
    assert.deepEqual(await cluster.query("SELECT pg_is_in_recovery() AS replica"), [{ replica: false }]);
    await assert.rejects(cluster.query("SELECT FROM missing"), /The rig's query failed: .*does not exist/);
  } finally {
    await cluster.destroy();
  }
});
