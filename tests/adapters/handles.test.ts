import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { sql } from "drizzle-orm";
import { CompiledQuery } from "kysely";
import { drizzleAdapter } from "pgtopic/drizzle";
import { kyselyAdapter } from "pgtopic/kysely";
import { pgliteAdapter } from "pgtopic/pglite";
import { postgresAdapter } from "pgtopic/postgres";
import { prismaAdapter } from "pgtopic/prisma";
import { driverCode } from "../../src/postgres/database-errors.ts";
import { allAdapters, uniqueSchema } from "../support/databases.ts";

const DRIVERS = {
  pglite: { send: (native, text) => native.query(text), adapt: pgliteAdapter },
  postgres: { send: (native, text) => native.unsafe(text), adapt: postgresAdapter },
  pg: { send: (native, text) => native.query(text) },
  drizzle: { send: (native, text) => native.execute(sql.raw(text)), adapt: drizzleAdapter },
  kysely: { send: (native, text) => native.executeQuery(CompiledQuery.raw(text)), adapt: kyselyAdapter, hidden: true },
  prisma: { send: (native, text) => native.$executeRawUnsafe(text), adapt: prismaAdapter, hidden: true },
};

for (const adapter of allAdapters) {
  // `hidden` marks an ORM that hides its driver.
  const { send, adapt, hidden } = DRIVERS[adapter.name.split(" ")[0]];

  const setUp = async () => {
    const database = await adapter.open();
    const schema = uniqueSchema();
    await database.query(`CREATE SCHEMA ${schema} CREATE TABLE item (value text)`);
    const insert = (value) => `INSERT INTO ${schema}.item VALUES ('${value}')`;
    return {
      database,
      insert,
      insertNatively: async (tx, value) => await send(tx.native, insert(value)),
      committed: async () =>
        (await database.query(`SELECT value FROM ${schema}.item ORDER BY 1`)).rows.map((r) => r.value),
    };
  };

  describe(`transaction handles on ${adapter.name}`, () => {
    it("is embedded only on PGlite, and can listen if it knows the driver", async () => {
      const database = await adapter.open();
      const listen = !hidden || !adapter.server;
      assert.equal(typeof database.listen === "function", listen);
      assert.deepEqual(database.capabilities, { listen, embedded: !adapter.server, inTransaction: false });
    });

    if (adapt) {
      it("declares that an adapted transaction is one", async () => {
        const declared = await (await adapter.open()).transaction(({ native }) =>
          Promise.resolve(adapt(native).capabilities)
        );
        assert.deepEqual(declared, { listen: false, embedded: !adapter.server && !hidden, inTransaction: true });
      });
    }

    it("commits and rolls back native statements, and refuses them afterwards", async () => {
      const { database, insertNatively, committed } = await setUp();
      const ended = [];
      await database.transaction((tx) => (ended.push(tx), insertNatively(tx, "kept")));
      const undone = database.transaction(async (tx) => {
        ended.push(tx);
        await insertNatively(tx, "undone");
        throw new Error("stop");
      });
      await assert.rejects(undone, /stop/);
      for (const tx of ended) {
        await assert.rejects(insertNatively(tx, "late"));
        await database.transaction(() => assert.rejects(insertNatively(tx, "late")));
      }
      assert.deepEqual(await committed(), ["kept"]);
    });

    it("commits after ROLLBACK TO has undone a failed native statement", async () => {
      const { database, insertNatively, committed } = await setUp();
      await database.transaction(async (tx) => {
        await tx.query("SAVEPOINT handler");
        await insertNatively(tx, "undone");
        await assert.rejects(
          async () => await send(tx.native, "SELECT 1 / 0"),
          (error) => driverCode(error) === "22012",
        );
        await tx.query("ROLLBACK TO handler");
        await insertNatively(tx, "kept");
      });
      assert.deepEqual(await committed(), ["kept"]);
    });

    if (adapter.name !== "pg") {
      it("rejects when the function rolled back through native", async () => {
        const { database, insertNatively, committed } = await setUp();
        await assert.rejects(database.transaction(async (tx) => {
          await insertNatively(tx, "undone");
          await tx.native.rollback();
        }));
        assert.deepEqual(await committed(), []);
      });

      it("nests as a savepoint when given a transaction", async () => {
        const { database, insert, insertNatively, committed } = await setUp();
        await database.transaction(async (tx) => {
          const nested = adapt(tx.native);
          assert.equal(nested.native, tx.native);
          assert.equal(nested.listen, undefined);
          await nested.query(insert("a"));
          await nested.transaction((inner) => insertNatively(inner, "b"));

          let ended;
          await assert.rejects(nested.transaction(async (inner) => {
            ended = inner;
            await inner.query(insert("undone"));
            await inner.query("SELECT 1 / 0").catch(() => {});
          }));
          await assert.rejects(ended.query(insert("late")));
          if (!hidden) await assert.rejects(insertNatively(ended, "late"));
          await nested.query(insert("c"));
        });
        assert.deepEqual(await committed(), ["a", "b", "c"]);
      });
    }

    if (adapter.server) {
      const kill = (database, pid) => database.query("SELECT pg_terminate_backend($1::text::int, 10000)::text", [pid]);
      const pidOf = async (tx) => (await tx.query("SELECT pg_backend_pid()::text AS pid")).rows[0].pid;
      const lost = { code: /^(57P01|08006|CONNECTION_CLOSED|ECONNRESET|EPIPE)$/ };

      it("refuses statements after its connection was killed, while the pool carries on", async () => {
        const { database, insert, insertNatively, committed } = await setUp();
        let body;
        const attempt = database.transaction((tx) =>
          body = (async () => {
            await tx.query(insert("undone"));
            await kill(database, await pidOf(tx));
            await assert.rejects(tx.query(insert("late")), lost);
            await Promise.all(Array.from({ length: 12 }, () => database.transaction(pidOf)));
            await assert.rejects(tx.query(insert("late")));
            await assert.rejects(insertNatively(tx, "late"));
          })()
        );
        await assert.rejects(attempt, lost);
        await body;
        assert.deepEqual(await committed(), []);
      });

      it("rejects a statement whose connection dies under it", async () => {
        const database = await adapter.open();
        const die = (on) => on.query("SELECT pg_terminate_backend(pg_backend_pid())::text, pg_sleep(10)::text");
        await assert.rejects(die(database), lost);
        await assert.rejects(database.transaction(die), lost);
        assert.deepEqual((await database.query("SELECT 'up' AS state")).rows, [{ state: "up" }]);
      });
    }
  });
}
