// A connection that falls silent, or a process that freezes, tells the other end nothing.
import assert from "node:assert/strict";
import process from "node:process";
import { type Client, createClient, type Database } from "pgtopic";
import { pgAdapter } from "pgtopic/pg";
import { postgresAdapter } from "pgtopic/postgres";
import type { Operation } from "../../../src/postgres/context.ts";
import { breakpoint } from "../../support/breakpoint.ts";
import { openPg, openPostgres, serverUrl } from "../../support/databases.ts";
import { fill, type Fixture, gate, onServer, range, rejectsWith, until, V1 } from "../../support/fixture.ts";
import { type Proxy, startProxy } from "../../support/proxy.ts";
import { openTransaction } from "../../support/transactions.ts";

const drivers: Record<string, (url: string, max: number) => Promise<Database>> = {
  "postgres.js": (url, max) => Promise.resolve(postgresAdapter(openPostgres({ max, cancel_timeout: 0.5 }, url))),
  "node-postgres": async (url, max) => pgAdapter(await openPg({ max }, url)),
};

function stallNextRequest(proxy: Proxy) {
  void proxy.trap("", (link) => link.stall());
}

for (const [driver, open] of Object.entries(drivers)) {
  /** A client whose whole pool is one connection, so that it gets nowhere unless a silent one is replaced. */
  const throughProxy = (
    body: (fixture: Fixture, client: Client, proxy: Proxy) => Promise<void>,
    stallAt?: Operation,
  ) => {
    return async (fixture: Fixture) => {
      await fill(fixture, 1);
      const proxy = await startProxy(serverUrl!);
      const stop = stallAt && breakpoint(stallAt, () => stallNextRequest(proxy));
      const options = { queryTimeout: 1000, retryFor: "30s", notify: false };
      const client = fixture.newClient(options, await open(proxy.url, 1), stop);
      await body(fixture, client, proxy).finally(proxy.close);
    };
  };

  onServer(`a silent connection, with ${driver}`, (test) => {
    test(
      "leaves the pool, so that a produce goes on",
      throughProxy(async (_, client, proxy) => {
        void proxy.trap("unheard", (link) => link.stall());
        assert.equal((await client.producer("t", V1).produce("unheard")).id, 2);
        assert.ok(proxy.sprung());
      }),
    );

    test(
      "does not keep a transactional consumer waiting",
      throughProxy(async (fixture, client, proxy) => {
        await fixture.run("CREATE TABLE $.effect (id integer)");
        let calls = 0;
        const options = { group: "g", transactional: true, upkeep: false, lease: 500, timeout: 1000 } as const;
        const running = client.consumer("t", V1, options).consume(async ({ id }, { tx }) => {
          await tx.query(`INSERT INTO ${fixture.schema}.effect VALUES (${id})`);
          if (++calls === 1) stallNextRequest(proxy);
        });
        await until(async () => (await fixture.client.groups.list("t"))[0]?.committed === 1);
        await client.close();
        await running;
        assert.equal(calls, 2);
        assert.deepEqual(await fixture.rows("SELECT id FROM $.effect"), [{ id: 1 }]);
      }),
    );

    test(
      "does not keep the lock of an operator's call from the group",
      throughProxy(async (fixture, client) => {
        const consumer = fixture.client.consumer("t", V1, { group: "g" });
        await consumer.drain(() => {});
        await fixture.client.producer("t", V1).produce(2);
        await rejectsWith(client.groups.pause("t", "g"), "DATABASE_UNAVAILABLE", /no reply within 1000 ms/);
        assert.equal((await consumer.drain(() => {})).handled, 1);
      }, "set-paused"),
    );

    test("may be cancelled too late, so a statement that is cancelled is sent again", async (fixture) => {
      await fill(fixture, 0);
      const holder = await openTransaction(fixture.database);
      await holder.tx.query(`LOCK TABLE ${fixture.schema}.message_log_1`);
      const producing = fixture.newClient({ retryFor: "60s" }, await open(serverUrl!, 1)).producer("t", V1).produce(1);
      const cancel =
        `SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE ${holder.pid} = ANY (pg_blocking_pids(pid))`;
      await until(async () => (await fixture.rows(cancel)).length === 1);
      await holder.rollback();
      assert.deepEqual(await producing, { id: 1, duplicate: false });
    });

    test("is told from a wait for a lock only by cancelling, which leaves no backend behind", async (fixture) => {
      await fill(fixture, 0);
      const holder = await openTransaction(fixture.database);
      await holder.tx.query(`LOCK TABLE ${fixture.schema}.message_log_1`);
      try {
        const client = createClient(await open(serverUrl!, 1), {
          schema: fixture.schema,
          queryTimeout: 500,
          retryFor: 0,
        });
        await rejectsWith(client.producer("t", V1).produce(1), "DATABASE_UNAVAILABLE");
        const waiting = `SELECT FROM pg_stat_activity WHERE ${holder.pid} = ANY (pg_blocking_pids(pid))`;
        await until(async () => (await fixture.rows(waiting)).length === 0, 20_000);
      } finally {
        await holder.rollback();
      }
    });
  });
}

onServer("a process that froze", (test) => {
  test("loses the head that its kv.update had locked", async ({ client, newClient }) => {
    await client.topics.register("t", { compacted: true });
    const [entered, thaw] = [gate(), gate()];
    const frozen = newClient({ queryTimeout: 500 }).kv("t", V1).update(
      "k",
      () => (entered.open(), thaw.opened.then(() => 1)),
    );
    const refused = rejectsWith(frozen, "DATABASE_UNAVAILABLE");
    await entered.opened;
    assert.equal(await client.kv("t", V1).update("k", () => 2).finally(thaw.open), 2);
    await refused;
    assert.equal(await client.kv("t", V1).get("k"), 2);
  });

  test("loses its lease also if it stopped half-way through a handler's statement", async (fixture) => {
    await fill(fixture, 1);
    const proxy = await startProxy(serverUrl!);
    const options = { group: "g", transactional: true, lease: 300, timeout: 1000 } as const;
    // postgres.js asks for the types of a new statement's parameters, and the server then waits for the rest.
    const frozen = fixture.newClient({ retryFor: 0 }, await drivers["postgres.js"](proxy.url, 1));
    const sprung = proxy.loseReply("AS halfway", "stall");
    const draining = frozen.consumer("t", V1, options).drain((_, { tx }) => tx.query("SELECT $1::int AS halfway", [1]));
    try {
      await sprung;
      const consumer = fixture.client.consumer("t", V1, options);
      await until(async () => (await consumer.drain(() => {})).handled === 1, 20_000);
      assert.ok(fixture.logs.some(({ message }) => /fallen silent/.test(message)));
    } finally {
      proxy.close();
      await draining.catch(() => {});
    }
  });

  if (process.platform !== "linux") return;
  test("does not hold up its group by leaving a large claim unread", async (fixture) => {
    await fill(fixture, 0);
    const consumer = fixture.client.consumer("t", V1, { group: "g" });
    await consumer.pull();
    await fixture.client.producer("t", V1).produceBatch(range(9).map(() => ({ payload: "x".repeat(1_000_000) })));
    const proxy = await startProxy(serverUrl!);
    const frozen = fixture.newClient({ retryFor: 0, identity: "frozen" }, await drivers["node-postgres"](proxy.url, 1));
    void proxy.loseReply("frozen", "stall");
    const refused = rejectsWith(frozen.consumer("t", V1, { group: "g", lease: 1000 }).pull(), "DATABASE_UNAVAILABLE");
    try {
      const sending = `SELECT FROM pg_stat_activity WHERE wait_event = 'ClientWrite' AND query ~ '${fixture.schema}'`;
      await until(async () => (await fixture.rows(sending)).length === 1);
      assert.equal((await consumer.pull()).messages.length, 9);
    } finally {
      proxy.close();
    }
    await refused;
  });
});
