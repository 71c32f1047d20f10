import assert from "node:assert/strict";
import type { Client, Queryable } from "pgtopic";
import type { Operation } from "../../src/postgres/context.ts";
import { breakpoint } from "../support/breakpoint.ts";
import { type Fixture, gate, onServer, range, until, V1 } from "../support/fixture.ts";
import { HOUR, ids, partitions, runOnce } from "../support/upkeep.ts";

async function expiredLog(f: Fixture, count: number) {
  await f.client.topics.register("t", { retention: "1h", partitionSize: 10 });
  await f.client.producer("t", V1).produceBatch(range(count, 1).map((payload) => ({ payload })));
  await f.advance(HOUR);
}

/** Runs upkeep, and `action` just before it first runs the operation. */
async function upkeepWith(f: Fixture, operation: Operation, action: () => Promise<unknown>) {
  const stop = breakpoint(operation, (hit) => hit === 1 && action());
  await runOnce({ client: f.newClient({}, f.database, stop) });
  assert.ok(stop.hits() > 0, `upkeep never reached ${operation}`);
}

/** Does `work` in a transaction, which stays open until the returned function is called. */
async function leftOpen({ client }: Fixture, work: (tx: Queryable) => Promise<unknown>) {
  const [begun, end] = [gate(), gate()];
  const committed = client.transaction(async (tx) => {
    await work(tx).finally(begun.open);
    await end.opened;
  });
  await begun.opened;
  return () => (end.open(), committed);
}

const NEWLY_NEEDED: Record<string, (client: Client) => Promise<unknown>> = {
  "a seek back": (client) => client.groups.seek("t", "old", "earliest"),
  "a new group": (client) => client.consumer("t", V1, { group: "new" }).pull({ max: 1 }),
  "a longer retention": (client) => client.topics.alter("t", { retention: "7d" }),
};

const REMOVALS = [["drop", 25, "retention-lock-log"], ["sweep", 4, "retention-lock-groups"]] as const;

onServer("retention's races", (test) => {
  for (const [name, need] of Object.entries(NEWLY_NEEDED)) {
    for (const [removal, count, operation] of REMOVALS) {
      test(`${name} just before a ${removal} has its locks saves every row`, async (f) => {
        await expiredLog(f, count);
        await f.client.consumer("t", V1, { group: "old" }).drain(() => {});
        await upkeepWith(f, operation, () => need(f.client));
        assert.deepEqual(await ids(f), range(count, 1));
      });
    }

    test(`${name} during a sweep waits for it`, async (f) => {
      await expiredLog(f, 4);
      await f.client.consumer("t", V1, { group: "old" }).drain(() => {});
      let needed: Promise<unknown> | undefined;
      await upkeepWith(f, "retention-delete", async () => {
        let ended = false;
        needed = need(f.client).finally(() => ended = true);
        const waiting = `SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%${f.schema}%'`;
        await until(async () => ended || (await f.rows(waiting)).length > 0);
        assert.equal(ended, false);
      });
      await needed;
    });
  }

  test("a drop gives way to a slow reader, queues for it only once, and happens when it has gone", async (f) => {
    await expiredLog(f, 25);
    const end = await leftOpen(f, (tx) => tx.query(`SELECT FROM ${f.schema}.message_log_1`));
    const locking = breakpoint("retention-lock-log");
    try {
      for (const _ of range(3)) await runOnce({ client: f.newClient({}, f.database, locking) });
      assert.equal(locking.hits(), 1);
      assert.deepEqual([await ids(f), await partitions(f)], [[], [0, 1, 2]]);
      assert.equal((await f.client.producer("t", V1).produce("traffic goes on")).id, 26);
    } finally {
      await end();
    }
    await runOnce(f);
    assert.deepEqual([await ids(f), await partitions(f)], [[26], [2, 3]]);
  });

  test("a row that commits late, into a partition that looks empty, is delivered and only then removed", async (f) => {
    await expiredLog(f, 1);
    const producer = f.client.producer("t", V1);
    const consumer = f.client.consumer("t", V1, { group: "g" });
    await consumer.drain(() => {});
    await runOnce(f);
    const commit = await leftOpen(f, (tx) => producer.produce("late", { tx }));
    try {
      await producer.produceBatch(range(20).map((payload) => ({ payload })));
      await f.run("DELETE FROM $.message_log_1 WHERE id <= 10");
      await f.client.groups.seek("t", "g", "latest");
      await f.advance(HOUR);
      await upkeepWith(f, "retention-lock-log", async () => {
        await f.client.groups.seek("t", "g", { id: 2 });
        await commit();
      });
    } finally {
      await commit();
    }
    const seen: number[] = [];
    await consumer.drain(({ id }) => seen.push(id));
    assert.deepEqual(seen, [2, ...range(12, 11)]);
    await runOnce(f);
    assert.deepEqual(await ids(f), []);
  });

  test("a row that commits after the sweep has passed its id is removed too", async (f) => {
    await expiredLog(f, 1);
    const producer = f.client.producer("t", V1);
    const commit = await leftOpen(f, (tx) => producer.produce("late", { tx }));
    await producer.produce("early");
    await f.advance(HOUR);
    await runOnce(f).finally(commit);
    assert.deepEqual(await ids(f), [2]);
    await f.advance(HOUR);
    await runOnce(f);
    assert.deepEqual(await ids(f), []);
  });

  test("a key that is written again while its tombstone is removed keeps the new value", async (f) => {
    await f.client.topics.register("t", { retention: "1h", compacted: true });
    const kv = f.client.kv("t", V1);
    await kv.delete("k");
    await f.advance(HOUR);
    const commit = await leftOpen(f, (tx) => kv.set("k", "back", { tx }));
    await runOnce(f).finally(commit);
    await runOnce(f);
    assert.deepEqual([await kv.get("k"), await ids(f)], ["back", [2]]);
  });
});
