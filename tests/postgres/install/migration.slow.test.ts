// Upgrades of schemas and topics that the previous release made.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { type Client, createClient, type Database, type Queryable } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { RELEASE } from "../../../src/postgres/install/release.ts";
import { frozenVersions } from "../../release/format/frozen.ts";
import { restore } from "../../release/format/restore.ts";
import { previous } from "../../release/previous/library.ts";
import { breakpoint } from "../../support/breakpoint.ts";
import { backends, openPostgres, skipWithoutServer, uniqueSchema } from "../../support/databases.ts";
import { onEach, rejectsWith, until, V1 } from "../../support/fixture.ts";
import { openTransaction } from "../../support/transactions.ts";
import { MIGRATIONS } from "./releases.ts";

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
  const produceInSql = (topic: string, text: string) =>
    database.query(`SELECT ${schema}.produce($1, 1, to_jsonb($2::text))`, [topic, text]);
  return { schema, old, upgraded, produceInSql, client: createClient(database, { schema, logger: {} }) };
}

async function drained(client: Client, topic: string) {
  const payloads: unknown[] = [];
  await client.consumer(topic, V1, { group: "g" }).drain(({ payload }) => void payloads.push(payload));
  return payloads;
}

for (const backend of backends) {
  it(`a broken topic stops no other, and the error lists it, on ${backend.name}`, async () => {
    const database = await backend.open();
    const { schema, client, upgraded, produceInSql } = await oldSchema(database);
    await database.query(`ALTER TABLE ${schema}.lease_2 RENAME TO moved`);

    const error = await rejectsWith(client.migrate(), "MIGRATION_FAILED", /topic "b".*lease_2.*other topics/);
    assert.deepEqual([error.details?.topics, await upgraded()], [["b"], ["a", "c"]]);
    assert.deepEqual(await drained(client, "c"), ["c"]);
    assert.ok((await rejectsWith(drained(client, "b"), "NOT_MIGRATED", /"b".*migrate/)).retryable);
    await produceInSql("b", "still taken");

    await database.query(`ALTER TABLE ${schema}.moved RENAME TO lease_2`);
    await client.migrate();
    assert.deepEqual(await drained(client, "b"), ["b", "still taken"]);
  });

  for (const version of frozenVersions()) {
    for (const [way, migrate] of Object.entries(MIGRATIONS)) {
      it(`${way} neither rewrites nor reads a large log of ${version}, on ${backend.name}`, async () => {
        const [database, schema] = [await backend.open(), await restore(backend, version)];
        // An index is built at once on a table of up to 1 MiB.
        await database.query(
          `INSERT INTO ${schema}.message_log_3 (id, schema_version, compaction_rank, created_at, bytes, payload)
          SELECT id, 1, 0, now(), 1, '0' FROM generate_series(100, 30000) id`,
        );
        await database.query(
          `INSERT INTO ${schema}.delivery_log_3 (group_id, message_id, schema_version, recorded_at, attempt, outcome)
          SELECT 1, id, 1, now(), 1, 'done' FROM generate_series(100, 30000) id`,
        );

        const readUse = async (db: Queryable) =>
          (await db.query(`SELECT relname::text, relfilenode::text, (seq_scan + idx_scan)::text AS scans
            FROM pg_stat_xact_user_tables JOIN pg_class USING (relname) WHERE oid = relid AND schemaname = '${schema}'
              AND relname IN ('message_log_3_p0', 'delivery_log_3') ORDER BY 1`)).rows;
        const uses: [before: unknown[], after: unknown[]][] = [];
        const watched: Database = {
          ...database,
          query: (text, params) => watched.transaction((tx) => tx.query(text, params)),
          transaction: (work) =>
            database.transaction(async (tx) => {
              const [before, result] = [await readUse(tx), await work(tx)];
              uses.push([before, await readUse(tx)]);
              return result;
            }),
        };
        await migrate(watched, schema);
        assert.equal(uses[0]![0].length, 2);
        for (const [before, after] of uses) assert.deepEqual(after, before);
      });
    }
  }
}

describe("a migration", { skip: skipWithoutServer }, () => {
  const open = () => backends.find(({ server }) => server)!.open();

  for (const operation of ["migration", "migration-commit"] as const) {
    it(`that is killed at each "${operation}" finishes when run again`, async () => {
      const database = await open();
      // Once for the system, and once for each topic.
      for (let killAt = 1; killAt <= 1 + TOPICS.length; killAt++) {
        const { schema, client, upgraded, produceInSql } = await oldSchema(database);
        const sql = openPostgres({ max: 1 });
        const kill = breakpoint(operation, (hit) => hit === killAt && sql.end({ timeout: 0 }));
        await assert.rejects(kill.client(postgresAdapter(sql), { schema, retryFor: 0, logger: {} }).migrate());
        assert.deepEqual(await upgraded(), TOPICS.slice(0, Math.max(0, killAt - 2)));

        for (const topic of TOPICS) await produceInSql(topic, "between");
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
    const { schema, client, upgraded, produceInSql } = await oldSchema(database);
    const long = await openTransaction(database);
    await long.tx.query(`SELECT FROM ${schema}.lease_1`);

    const migrating = client.migrate();
    await until(async () => (await upgraded()).length === 2);
    await produceInSql("a", "meanwhile");
    assert.deepEqual([await drained(client, "b"), await upgraded()], [["b"], ["b", "c"]]);
    await long.commit();
    await migrating;
    assert.deepEqual([await drained(client, "a"), await upgraded()], [["a", "meanwhile"], TOPICS]);
  });

  it("by several processes at once applies each step once", async () => {
    const database = await open();
    const { schema, client, upgraded } = await oldSchema(database);
    // A step that ran twice would fail, at a table or a column that is there.
    await Promise.all([1, 2, 3, 4].map(() => createClient(database, { schema }).migrate()));
    assert.deepEqual(await upgraded(), TOPICS);
    for (const topic of TOPICS) assert.deepEqual(await drained(client, topic), [topic]);
  });

  it("keeps the previous release from registering a topic", async () => {
    const { old, client } = await oldSchema(await open());
    await client.migrate();
    await assert.rejects(old.topics.register("late"), { code: "LIBRARY_TOO_OLD" });
    assert.deepEqual((await client.topics.list()).map(({ name }) => name), TOPICS);
  });
});

onEach("a missing function", (test) => {
  const dropProduce = "DROP FUNCTION $.produce_1, $.produce_one_1";

  test("of a topic that is there is not reported as a destroyed topic", async (f) => {
    await f.client.topics.register("t");
    const producer = f.client.producer("t", V1);
    await producer.produce(1);
    await f.run(dropProduce);
    await rejectsWith(producer.produce(2), "DATABASE_ERROR", /produce(_one)?_1/);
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
