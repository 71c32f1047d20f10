// Upgrades of schemas and topics that the previous release made.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { type Client, createClient, type Database } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { RELEASE } from "../../../src/postgres/install/release.ts";
import { previous } from "../../release/previous/library.ts";
import { breakpoint } from "../../support/breakpoint.ts";
import { backends, openPostgres, skipWithoutServer, uniqueSchema } from "../../support/databases.ts";
import { onEach, onServer, rejectsWith, until, V1 } from "../../support/fixture.ts";
import { openTransaction } from "../../support/transactions.ts";

const OLD_V1 = previous.defineMessage({ version: 1 });
const TOPICS = ["a", "b", "c"];

/** A schema of the previous release, with one message in each topic. */
async function oldSchema(database: Database, schema = uniqueSchema()) {
  const old = previous.createClient(database, { schema, logger: {} });
  await old.migrate();
  for (const topic of TOPICS) {
    await old.topics.register(topic);
    await old.producer(topic, OLD_V1).produce(topic);
  }
  const upgraded = async () =>
    (await database.query<{ name: string }>(`SELECT name FROM ${schema}.topic t WHERE EXISTS (
      SELECT FROM ${schema}.migration_log WHERE topic_id = t.id AND step = ${RELEASE.topicSteps.length} AND error IS NULL
    ) ORDER BY name`)).rows.map(({ name }) => name);
  return { schema, old, upgraded, client: createClient(database, { schema, logger: {} }) };
}

async function drained(client: Client, topic: string) {
  const payloads: unknown[] = [];
  await client.consumer(topic, V1, { group: "g" }).drain(({ payload }) => void payloads.push(payload));
  return payloads;
}

for (const backend of backends) {
  it(`a broken topic stops no other, and the error lists it, on ${backend.name}`, async () => {
    const database = await backend.open();
    const { schema, old, client, upgraded } = await oldSchema(database);
    await database.query(`ALTER TABLE ${schema}.delivery_log_2 RENAME TO moved`);

    const error = await rejectsWith(client.migrate(), "MIGRATION_FAILED", /topic "b".*delivery_log_2.*other topics/);
    assert.deepEqual([error.details?.topics, await upgraded()], [["b"], ["a", "c"]]);
    assert.deepEqual(await drained(client, "c"), ["c"]);
    assert.ok((await rejectsWith(drained(client, "b"), "NOT_MIGRATED", /"b".*migrate/)).retryable);
    await old.producer("b", OLD_V1).produce("still taken");

    await database.query(`ALTER TABLE ${schema}.moved RENAME TO delivery_log_2`);
    await client.migrate();
    assert.deepEqual(await drained(client, "b"), ["b", "still taken"]);
  });
}

describe("a migration", { skip: skipWithoutServer }, () => {
  const open = () => backends.find(({ server }) => server)!.open();

  for (const operation of ["migration-step", "migration-record"] as const) {
    it(`that is killed at each ${operation} finishes when run again`, async () => {
      const database = await open();
      // Once for the system, and once for each topic.
      for (let killAt = 1; killAt <= 1 + TOPICS.length; killAt++) {
        const { schema, old, client, upgraded } = await oldSchema(database);
        const sql = openPostgres({ max: 1 });
        const kill = breakpoint(operation, (hit) => hit === killAt && sql.end({ timeout: 0 }));
        await assert.rejects(kill.client(postgresAdapter(sql), { schema, retryFor: 0, logger: {} }).migrate());
        assert.deepEqual(await upgraded(), TOPICS.slice(0, Math.max(0, killAt - 2)));

        for (const topic of TOPICS) await old.producer(topic, OLD_V1).produce("between");
        await client.migrate();
        assert.deepEqual(await upgraded(), TOPICS);
        for (const topic of TOPICS) assert.deepEqual(await drained(client, topic), [topic, "between"]);
      }
    });
  }

  it("whose system steps are lost in a failover starts over", async () => {
    const database = await open();
    const { schema, upgraded } = await oldSchema(database);
    let failedOver = false;
    const failing: Database = {
      ...database,
      async transaction(fn) {
        const result = await database.transaction(fn);
        if (!failedOver) await database.query(`DROP SCHEMA ${schema} CASCADE`).then(() => oldSchema(database, schema));
        failedOver = true;
        return result;
      },
    };
    await createClient(failing, { schema, logger: {} }).migrate();
    assert.deepEqual(await upgraded(), TOPICS);
  });

  it("that meets a long transaction goes on to other topics, lets traffic pass, and finishes after it", async () => {
    const database = await open();
    const { schema, old, client, upgraded } = await oldSchema(database);
    const long = await openTransaction(database);
    await long.tx.query(`SELECT FROM ${schema}.delivery_log_1`);

    const migrating = client.migrate();
    await until(async () => (await upgraded()).length === 2);
    const { handled } = await old.consumer("a", OLD_V1, { group: "old" }).drain(() => {});
    assert.deepEqual([handled, await upgraded()], [1, ["b", "c"]]);
    await long.commit();
    await migrating;
    assert.deepEqual(await upgraded(), TOPICS);
  });

  it("by several processes at once applies each step once", async () => {
    const database = await open();
    const { schema, upgraded } = await oldSchema(database);
    const counter = breakpoint("migration-step");
    await Promise.all([1, 2, 3, 4].map(() => counter.client(database, { schema }).migrate()));
    assert.deepEqual([counter.hits(), await upgraded()], [1 + TOPICS.length, TOPICS]);
  });
});

onEach("a topic that the previous release registers after the migration", (test) => {
  const registerLate = ({ database, schema }: { database: Database; schema: string }) =>
    previous.createClient(database, { schema, logger: {} }).topics.register("t");

  const FIRST_USES: Record<string, (client: Client) => Promise<unknown>> = {
    produce: (client) => client.producer("t", V1).produce(0),
    pull: (client) => client.consumer("t", V1, { group: "other" }).pull(),
    read: (client) => client.topics.read("t"),
    health: (client) => client.topics.health("t"),
    migrate: (client) => client.migrate(),
  };
  for (const [name, use] of Object.entries(FIRST_USES)) {
    test(`is upgraded by ${name}`, async (f) => {
      await registerLate(f);
      await Promise.all([use(f.client), use(f.newClient())]);
      const steps = await f.rows("SELECT step FROM $.migration_log WHERE topic_id = 1 AND error IS NULL");
      assert.equal(steps.length, RELEASE.topicSteps.length);
    });
  }

  test("takes a produce in a transaction, also after one that rolled back", async (f) => {
    await registerLate(f);
    const producer = f.client.producer("t", V1);
    const undone = await openTransaction(f.database);
    await producer.produce("undone", { tx: undone.tx });
    await undone.rollback();
    await f.database.transaction((tx) => producer.produce("kept", { tx }));
    assert.deepEqual(await drained(f.client, "t"), ["kept"]);
  });
});

onEach("a missing function", (test) => {
  const dropProduce = "DROP FUNCTION $.produce_r2_1";

  test("of a topic that is there is not reported as a destroyed topic", async (f) => {
    await f.client.topics.register("t");
    const producer = f.client.producer("t", V1);
    await producer.produce(1);
    await f.run(dropProduce);
    await rejectsWith(producer.produce(2), "DATABASE_ERROR", /produce_r2_1/);
  });

  test("that a later release has removed is reported as a library that is too old", async (f) => {
    await f.client.topics.register("t");
    const producer = f.client.producer("t", V1);
    await producer.produce(1);
    await f.run(dropProduce);
    await f.run(`INSERT INTO $.migration_log (topic_id, step, name, min_library, run_by, run_at)
      VALUES (1, 99, 'later', '9.0.0', 'later', now())`);
    await rejectsWith(producer.produce(2), "LIBRARY_TOO_OLD", /9\.0\.0/);
  });
});

onServer("a first use", (test) => {
  test("that cannot get its locks gives a retryable error, and succeeds later", async (f) => {
    await previous.createClient(f.database, { schema: f.schema }).topics.register("t");
    const long = await openTransaction(f.database);
    await long.tx.query(`SELECT FROM ${f.schema}.delivery_log_1`);
    const producer = f.client.producer("t", V1);
    assert.ok((await rejectsWith(producer.produce(1), "NOT_MIGRATED", /lock/)).retryable);
    await long.commit();
    await producer.produce(2);
    assert.deepEqual(await drained(f.client, "t"), [2]);
  });
});
