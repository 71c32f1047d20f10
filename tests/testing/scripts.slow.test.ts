import assert from "node:assert/strict";
import { it } from "node:test";
import { migrateSql, registerTopicSql } from "pgtopic";
import { createHarness } from "pgtopic/testing";
import { range, V1 } from "../support/fixture.ts";
import { type AnyHarness, onEachHarness } from "../support/harnesses.ts";

async function assertDelivers({ client }: AnyHarness, topic: string, expected: number) {
  await client.producer(topic, V1).produceBatch(range(3).map((payload) => ({ payload, key: "k" })));
  assert.equal((await client.consumer(topic, V1, { group: "g" }).drain(() => {})).handled, expected);
}

/** On PGlite, this leaves three topics' tables for the next harness to reuse. */
async function leaveTopics(harness: AnyHarness) {
  for (const name of ["a", "b", "c"]) await harness.client.topics.register(name);
  await harness.close();
}

onEachHarness("a harness", (test) => {
  test("runs the scripts in every test's setup", async (open) => {
    await leaveTopics(await open());
    for (const compacted of [false, true, false]) {
      const harness = await open({
        async setup(database, { schema }) {
          await database.query(migrateSql({ schema }));
          await database.query(registerTopicSql("orders", { compacted }, { schema }));
        },
      });
      await assertDelivers(harness, "orders", compacted ? 1 : 3);
      await harness.close();
    }
  });

  test("takes topics from a script and from its client in any order", async (open) => {
    await leaveTopics(await open());
    const harness = await open();
    const { client, database, schema } = harness;
    await client.topics.register("before");
    await client.producer("before", V1).produce("kept");
    for (const name of ["before", "scripted"]) await database.query(registerTopicSql(name, {}, { schema }));
    await client.topics.register("after");
    await assertDelivers(harness, "before", 4);
    await assertDelivers(harness, "scripted", 3);
    await assertDelivers(harness, "after", 3);
  });
});

it("a harness takes the scripts as the text of its setup", async () => {
  await leaveTopics(await createHarness());
  for (const _test of range(2)) {
    await using harness = await createHarness({ setup: migrateSql() + registerTopicSql("a") + registerTopicSql("b") });
    await assertDelivers(harness, "a", 3);
    await assertDelivers(harness, "b", 3);
  }
});

it("a harness's clock moves when its table is published", async () => {
  await using harness = await createHarness({ now: 0, setup: "CREATE PUBLICATION p FOR TABLES IN SCHEMA pgtopic" });
  await harness.client.topics.register("orders");
  await harness.clock.advance("1h");
  await harness.client.producer("orders", V1).produce(1);
  await harness.expectProduced("orders", { createdAt: new Date(3_600_000) });
  await harness.database.query("DROP PUBLICATION p");
});
