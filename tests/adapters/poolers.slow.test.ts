// What hosts send and set, from their documentation, played by a loopback proxy and by session settings.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { neonConfig, Pool as NeonPool } from "@neondatabase/serverless";
import { createClient } from "pgtopic";
import { createRouter } from "pgtopic/hono";
import { pgAdapter } from "pgtopic/pg";
import { postgresAdapter } from "pgtopic/postgres";
import { WebSocket } from "ws";
import { toPgTopicError } from "../../src/postgres/database-errors.ts";
import { openPg, openPostgres, serverUrl, uniqueSchema } from "../support/databases.ts";
import { fill, gate, onServer, rejectsWith, sleep, until, V1 } from "../support/fixture.ts";
import { startProxy } from "../support/proxy.ts";
import { runOnce } from "../support/upkeep.ts";

const PASSING = [
  ["08P01", "no more connections allowed (max_client_conn)"],
  ["08P01", "query_wait_timeout"],
  ["58000", "Failed to acquire a connection from the pool."],
  ["58000", "Internal error."],
  ["XX000", "Max client connections reached"],
  ["XX000", "(ECHECKOUTTIMEOUT) unable to check out connection from the pool after 15000ms"],
  ["XX000", "Couldn't connect to compute node"],
] as const;

const PERMANENT = [
  ["08P01", "no such database: shop"],
  ["08P01", "SASL authentication failed"],
  ["08P01", "unsupported startup parameter: options"],
  ["XX000", "Tenant or user not found"],
  ["XX000", "Your account or project has exceeded the compute time quota. Upgrade your plan to increase limits."],
  ["28P01", "password authentication failed for user 'app'"],
] as const;

const DRIVERS = {
  "postgres.js": (url: string, settings = {}) =>
    Promise.resolve(postgresAdapter(openPostgres({ connection: settings, backoff: () => 0 }, url))),
  "node-postgres": async (url: string, settings = {}) =>
    pgAdapter(await openPg({ options: Object.entries(settings).map((pair) => `-c ${pair.join("=")}`).join(" ") }, url)),
};

for (const [driver, open] of Object.entries(DRIVERS)) {
  onServer(`a host, with ${driver}`, (test) => {
    test("a pooler's refusal is retried if it passes, and is final if it does not", async (fixture) => {
      await fill(fixture, 0);
      const proxy = await startProxy(serverUrl!);
      try {
        const database = await open(proxy.url);
        const impatient = fixture.newClient({ retryFor: 0 }, database);
        const router = createRouter({ client: impatient, auth: false, logger: {} });
        for (const [code, message] of PASSING) {
          proxy.refuse(code, message);
          const error = await rejectsWith(impatient.producer("t", V1).produce(0), "DATABASE_UNAVAILABLE");
          assert.ok(error.message.includes(message));
          assert.equal((await router.request("/topics")).status, 503);
        }

        const client = fixture.newClient({ retryFor: "1h" }, database);
        for (const [code, message] of PERMANENT) {
          proxy.refuse(code, message);
          const error = await rejectsWith(client.producer("t", V1).produce(0), "DATABASE_ERROR", /the connection/);
          assert.ok(error.message.includes(message) && !error.retryable);
        }

        setTimeout(proxy.refuse(...PASSING[2]), 200);
        await Promise.all([client.producer("t", V1).produce(1), client.migrate(), client.topics.register("u")]);
        assert.equal((await client.topics.read("t")).length, 1);
      } finally {
        proxy.close();
      }
    });

    test("migrate outlasts a lost connection", async (fixture) => {
      const proxy = await startProxy(serverUrl!);
      try {
        const client = fixture.newClient({ schema: uniqueSchema() }, await open(proxy.url));
        void proxy.loseReply("CREATE SCHEMA", "cut");
        await client.migrate();
        assert.ok(proxy.sprung());
        assert.deepEqual(await client.topics.list(), []);
      } finally {
        proxy.close();
      }
    });

    for (const setting of ["statement_timeout", "lock_timeout"]) {
      test(`calls wait for a lock that outlasts ${setting}`, async (fixture) => {
        await fill(fixture, 1);
        const client = fixture.newClient({}, await open(serverUrl!, { [setting]: 400 }));
        const locked = gate();
        const holding = fixture.database.transaction(async (tx) => {
          await tx.query(`LOCK TABLE ${fixture.schema}.message_log_1`);
          await fixture.newClient({}, postgresAdapter(tx.native as never)).topics.alter("t", { retention: "1d" });
          locked.open();
          await sleep(700);
        });
        await locked.opened;
        await Promise.all([
          holding,
          client.producer("t", V1).produce(2),
          client.consumer("t", V1, { group: "g" }).drain(() => {}),
          client.topics.alter("t", { retention: "2d" }),
          runOnce({ client }),
        ]);
        assert.equal((await client.topics.read("t")).length, 2);
        assert.equal((await client.topics.get("t"))!.retention, 2 * 86_400_000);
      });
    }

    test("wake-ups go on when idle_session_timeout ends the listening session", async (fixture) => {
      await fill(fixture, 0);
      const settings = { idle_session_timeout: 150, application_name: fixture.schema };
      const client = fixture.newClient({}, await open(serverUrl!, settings));
      const seen: unknown[] = [];
      const consuming = client.consumer("t", V1, { group: "g", pollInterval: "1h", upkeep: false })
        .consume(({ payload }) => void seen.push(payload));
      const listeners = async () =>
        (await fixture.rows(
          `SELECT FROM pg_stat_activity WHERE application_name = '${fixture.schema}' AND query ~* '^listen'`,
        )).length;
      for (const payload of [1, 2]) {
        await until(listeners);
        await until(async () => await listeners() === 0);
        await fixture.client.producer("t", V1).produce(payload);
        await until(() => seen.includes(payload));
      }
      await client.close();
      await consuming;
    });
  });
}

onServer("a server's own internal error", (test) => {
  test("is not taken for a pooler's", async ({ database }) => {
    const thrown = await database.query("DO 'BEGIN RAISE internal_error; END'").catch((error) => error);
    assert.deepEqual([thrown.code, toPgTopicError(thrown).code], ["XX000", "DATABASE_ERROR"]);
  });
});

describe("drivers whose connection errors have no code", () => {
  it("Neon's refused WebSocket is an outage", async () => {
    const proxy = await startProxy("postgres://127.0.0.1");
    proxy.close();
    neonConfig.webSocketConstructor = WebSocket;
    neonConfig.useSecureWebSocket = false;
    neonConfig.wsProxy = () => new URL(proxy.url).host;
    const pool = new NeonPool({ connectionString: "postgres://app:secret@127.0.0.1/app" });
    const client = createClient(pgAdapter(pool), { retryFor: 0 });
    await rejectsWith(client.producer("t", V1).produce(1), "DATABASE_UNAVAILABLE", /ECONNREFUSED/);
    await pool.end();
  });

  it("libpq's texts tell an outage from a wrong password", () => {
    const failed = 'connection to server at "127.0.0.1", port 5432 failed:';
    for (
      const [text, code] of [
        ["server closed the connection unexpectedly\n\tThis probably means", "DATABASE_UNAVAILABLE"],
        ["SSL SYSCALL error: EOF detected\n", "DATABASE_UNAVAILABLE"],
        [`${failed} FATAL:  the database system is starting up\n`, "DATABASE_UNAVAILABLE"],
        [`${failed} FATAL:  password authentication failed for user "app"\n`, "DATABASE_ERROR"],
      ]
    ) assert.equal(toPgTopicError(new Error(text)).code, code, text);
  });
});
