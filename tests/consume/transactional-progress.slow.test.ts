import assert from "node:assert/strict";
import { describe, it } from "node:test";
import type { Database, ErrorListener } from "pgtopic";
import { pgAdapter } from "pgtopic/pg";
import { postgresAdapter } from "pgtopic/postgres";
import { openPg, openPostgres, serverUrl, skipWithoutServer } from "../support/databases.ts";
import { withEffects } from "../support/effects.ts";
import { type Fixture, gate, openFixture, range, sleep, until, V1 } from "../support/fixture.ts";
import { startProxy } from "../support/proxy.ts";

interface PoolOptions {
  max?: number;
  idleLimit?: string;
  isolation?: string;
  url?: string;
}

/** Each gives a function that adapts one pool anew. */
const drivers: Record<string, (options?: PoolOptions) => Promise<() => Database>> = {
  "postgres.js"({ max = 10, idleLimit = "0", isolation = "read committed", url } = {}) {
    const sql = openPostgres({
      max,
      connection: {
        idle_in_transaction_session_timeout: idleLimit as never,
        default_transaction_isolation: isolation as never,
      },
    }, url);
    return Promise.resolve(() => postgresAdapter(sql) as Database);
  },
  async "node-postgres"({ max = 10, idleLimit = "0", isolation = "read committed", url } = {}) {
    const pool = await openPg({
      max,
      options: `-c idle_in_transaction_session_timeout=${idleLimit} -c default_transaction_isolation=${
        isolation.replace(" ", "\\ ")
      }`,
    }, url);
    return () => pgAdapter(pool) as Database;
  },
};

const options = { group: "g", transactional: true, upkeep: false, retry: { attempts: 2, backoff: 0 } } as const;

for (const [driver, openPool] of Object.entries(drivers)) {
  describe(`a transactional consumer, with ${driver}`, { skip: skipWithoutServer, concurrency: 3 }, () => {
    function test(name: string, body: (fixture: Fixture) => Promise<void>) {
      it(name, async () => {
        const fixture = await openFixture((await openPool({ max: 5 }))());
        await body(fixture).finally(fixture.close);
      });
    }

    test("leaves a connection free, also with other consumers and clients on its pool", async (fixture) => {
      const { write, effects } = await withEffects(fixture, 60);
      const adapt = await openPool({ max: 4 });
      let [open, most] = [0, 0];
      const results = await Promise.all(
        range(3).map((n) =>
          fixture.newClient({}, adapt()).consumer("t", V1, { ...options, group: `g${n}`, timeout: "10s" })
            .drain(async ({ id }, { tx }) => {
              most = Math.max(most, ++open);
              await until(() => most >= 3);
              await adapt().query("SELECT 1").finally(() => open--);
              await write(tx, n * 60 + id);
            })
        ),
      );
      assert.deepEqual([most, results.map(({ failed }) => failed), await effects()], [3, [0, 0, 0], range(180, 1)]);
    });

    test("that waits for a connection says so, holds no message, and is served in turn", async (fixture) => {
      await withEffects(fixture, 20);
      const client = fixture.newClient({}, (await openPool({ max: 2 }))());
      const [started, finish] = [gate(), gate()];
      const order: string[] = [];
      const busy = client.consumer("t", V1, { ...options, group: "busy", batchSize: 1 }).drain(async () => {
        order.push("busy");
        started.open();
        await finish.opened;
      });
      await started.opened;
      const waiting = client.consumer("t", V1, options).drain(() => void order.push("waiting"));
      try {
        await until(() =>
          fixture.logs.some(({ level, message, fields }) =>
            level === "warn" && /waits for a connection/.test(message) && fields.group === "g" && fields.poolSize === 2
          )
        );
        await until(async () => (await fixture.rows("SELECT FROM $.lease_1")).length === 1);
      } finally {
        finish.open();
      }
      assert.deepEqual((await Promise.all([busy, waiting])).map(({ handled }) => handled), [20, 20]);
      assert.ok(order.indexOf("waiting") < order.lastIndexOf("busy"), order.join());
    });

    test("on a pool of one explains why a query outside the transaction hangs", async (fixture) => {
      await withEffects(fixture, 1);
      const database = (await openPool({ max: 1 }))();
      await fixture.newClient({}, database).consumer("t", V1, { ...options, timeout: 900, retry: { attempts: 1 } })
        .drain(() => database.query("SELECT 1"));
      assert.match((await fixture.client.deadLetters.list("t", "g"))[0].error, /The pool has one connection/);
      assert.ok(fixture.logs.some(({ message }) => /only connection/.test(message)));
    });

    for (const isolation of ["read committed", "repeatable read"]) {
      test(`runs no handler twice for a slow one, under ${isolation}`, async (fixture) => {
        const { write, effects } = await withEffects(fixture, 0);
        await fixture.client.producer("t", V1)
          .produceBatch(range(60, 1).map((id) => ({ payload: id, key: id % 10 < 3 ? "shared" : `k${id}` })));
        const client = fixture.newClient({}, (await openPool({ isolation }))());
        const finish = gate();
        const runs: number[] = [];
        const transactions = new Map<unknown, number[]>();
        let slow: number[] | undefined;
        const draining = client.consumer("t", V1, { ...options, concurrency: 1 }).drain(async ({ id, key }, { tx }) => {
          runs.push(id);
          assert.ok(tx.native);
          await write(tx, id);
          const shared = [...transactions.get(tx) ?? [], id];
          transactions.set(tx, shared);
          if (slow || key !== "shared" || shared.length === 1) return;
          slow = shared;
          await finish.opened;
        });
        try {
          await until(() => slow);
          if (isolation === "read committed") {
            const other = fixture.client.consumer("t", V1, options);
            const free = range(60, 1).filter((id) => id < slow![0] || (id > slow!.at(-1)! && id % 10 >= 3));
            await until(async () => {
              await other.drain(({ id }, { tx }) => (runs.push(id), write(tx, id)));
              return (await effects()).length >= free.length;
            }, 20_000);
            assert.deepEqual(await effects(), free);
          } else await sleep(1200);
        } finally {
          finish.open();
        }
        assert.equal((await draining).failed, 0);
        assert.deepEqual([await effects(), runs.length], [range(60, 1), 60]);
        const ofOneKey = runs.filter((id) => id % 10 < 3);
        assert.deepEqual(ofOneKey, ofOneKey.toSorted((a, b) => a - b));
      });
    }

    test("counts a transaction that the server ends against the message that idled", async (fixture) => {
      const { write, effects } = await withEffects(fixture, 12);
      const client = fixture.newClient({}, (await openPool({ idleLimit: "500" }))());
      const attempts: number[] = [];
      const willRetry: boolean[] = [];
      const onError: ErrorListener = (_, failed) => failed.message.id === 3 && willRetry.push(failed.willRetry);
      await client.consumer("t", V1, { ...options, concurrency: 1, onError })
        .drain(async ({ id, attempt }, { tx, signal }) => {
          await write(tx, id);
          if (id !== 3) return;
          attempts.push(attempt);
          await until(() => signal.aborted);
        });
      const [dead] = await client.deadLetters.list("t", "g");
      assert.deepEqual([attempts, willRetry, dead.id], [[1, 2], [true, false], 3]);
      assert.match(dead.error, /server ended.*idle-in-transaction timeout/);
      assert.deepEqual(await effects(), range(12, 1).filter((id) => id !== 3));
    });

    test("counts a lost connection only against a message that keeps losing it", async (fixture) => {
      const { write, effects, dead } = await withEffects(fixture, 2);
      const proxy = await startProxy(serverUrl!);
      const client = fixture.newClient({}, (await openPool({ url: proxy.url }))());
      const runs = [0, 0, 0];
      const running = client.consumer("t", V1, { ...options, concurrency: 1, retry: { attempts: 1 } }).consume(
        async ({ id }, { tx }) => {
          await write(tx, id);
          if (++runs[id] > 1 && id === 1) return;
          void proxy.trap("doomed", (link) => link.cut());
          await tx.query("SELECT 'doomed'");
        },
      );
      try {
        await until(async () => (await fixture.client.groups.list("t"))[0]?.dead === 1);
        assert.deepEqual([await effects(), await dead(), runs[2]], [[1], [2], 3]);
      } finally {
        await client.close();
        await running;
        proxy.close();
      }
    });

    test("runs under the lower of the server's idle limit and its own", async (fixture) => {
      await withEffects(fixture, 1);
      const limits: unknown[] = [];
      for (const idleLimit of ["1d", "20s", "0"]) {
        await fixture.newClient({}, (await openPool({ idleLimit }))())
          .consumer("t", V1, { ...options, group: idleLimit, timeout: "10s", lease: "30s" })
          .drain(async (_, { tx }) => {
            const { rows } = await tx.query("SELECT current_setting('idle_in_transaction_session_timeout') AS limit");
            limits.push(rows[0].limit);
          });
      }
      assert.deepEqual(limits, ["40s", "20s", "40s"]);
    });

    test("assumes a pool of ten where the adapter declares none, unless concurrency is stated", async (fixture) => {
      await withEffects(fixture, 12);
      for (const [concurrency, expected] of [[undefined, 9], [11, 11]]) {
        const database = { ...(await openPool({ max: 12 }))(), pool: undefined };
        let [open, most] = [0, 0];
        await fixture.newClient({}, database)
          .consumer("t", V1, { ...options, group: `g${expected}`, batchSize: 1, concurrency })
          .drain(async () => {
            most = Math.max(most, ++open);
            await until(() => most >= expected!);
            await sleep(50);
            open--;
          });
        assert.equal(most, expected);
      }
    });
  });
}
