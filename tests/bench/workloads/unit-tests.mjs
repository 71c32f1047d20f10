// An isolated unit test that makes a topic or a queue, produces one message and handles it. Everything is imported
// late, because loading it is part of the wait for the first test.

import assert from "node:assert/strict";
import { payload } from "../payload.mjs";
import { profiled } from "../profile.mjs";

const TRIGGER = `CREATE TABLE orders (body jsonb);
  CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN PERFORM pgtopic.produce(topic => 'orders', version => 1, payload => NEW.body); RETURN NULL; END $$;
  CREATE TRIGGER announce AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION announce()`;

/** Each resolves to a test, which resolves to its clean-up once it has passed. */
const SUITES = {
  async pgtopic({ topics = 1, trigger = false } = {}) {
    const { createHarness } = await import("#pgtopic/testing");
    const { Order } = await import("../contenders/pgtopic.mjs");
    return async (sent) => {
      const harness = await createHarness({ setup: trigger ? TRIGGER : undefined });
      const { client } = harness;
      await client.topics.register("orders");
      for (let n = 1; n < topics; n++) await client.topics.register(`topic-${n}`);
      if (trigger) await harness.pglite.query("INSERT INTO orders VALUES ($1)", [sent]);
      else await client.producer("orders", Order).produce(sent);
      const handled = [];
      await client.consumer("orders", Order, { group: "billing" }).drain(({ payload }) => void handled.push(payload));
      assert.deepEqual(handled, [sent]);
      return () => harness.close();
    };
  },

  // One PGlite for all tests and a schema for each, with no background work, and no worker to wait for.
  async "pg-boss"() {
    const { PGlite } = await import("@electric-sql/pglite");
    const { fromPglite, PgBoss } = await import("pg-boss");
    const pglite = await PGlite.create();
    return async (sent) => {
      const schema = `test_${sent.n}`;
      const boss = new PgBoss({ db: fromPglite(pglite), backend: "pglite", schema, supervise: false, schedule: false });
      await boss.start();
      await boss.createQueue("orders");
      await boss.send("orders", sent);
      const jobs = await boss.fetch("orders");
      await boss.complete("orders", jobs.map(({ id }) => id));
      assert.deepEqual(jobs.map(({ data }) => data), [sent]);
      return async () => {
        await boss.stop({ graceful: false });
        await pglite.exec(`DROP SCHEMA ${schema} CASCADE`);
      };
    };
  },
};

export async function unitTests({ contender, profile, params: { tests } }) {
  let test;
  const first = await profiled(profile && `${profile}-first.cpuprofile`, async () => {
    const start = performance.now();
    test = await SUITES[contender]();
    const cleanUp = await test(payload(0));
    const ms = performance.now() - start;
    await cleanUp();
    return ms;
  });
  const further = await profiled(profile && `${profile}-further.cpuprofile`, () => meanMs(test, tests));
  return { first, further };
}

export async function furtherTests({ profile, params: { tests, after = 1, ...application } }) {
  const test = await SUITES.pgtopic(application);
  await meanMs(test, after);
  return { further: await profiled(profile && `${profile}.cpuprofile`, () => meanMs(test, tests)) };
}

async function meanMs(test, count) {
  const start = performance.now();
  for (let n = 1; n <= count; n++) {
    const cleanUp = await test(payload(n));
    await cleanUp();
  }
  return (performance.now() - start) / count;
}
