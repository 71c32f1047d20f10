import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pgAdapter } from "pgtopic/pg";
import { postgresAdapter } from "pgtopic/postgres";
import { findPostgres, startPostgres } from "../../tools/postgres.mjs";
import { openPg, openPostgres } from "../support/databases.ts";

const ADAPTERS = {
  postgres: (url) => postgresAdapter(openPostgres({ connect_timeout: 1 }, url)),
  pg: async (url) => pgAdapter(await openPg({}, url)),
};

async function until(condition, what) {
  for (let attempt = 0; attempt < 1500; attempt++) {
    if (await condition()) return;
    await sleep(20);
  }
  assert.fail(`Gave up waiting for ${what}`);
}

describe("when the server goes away", { skip: !findPostgres() && "needs the Postgres binaries" }, () => {
  let server;
  before(async () => server = await startPostgres({ durable: false }));
  after(() => server.destroy());

  for (const [name, open] of Object.entries(ADAPTERS)) {
    for (const outage of ["stop", "crash"]) {
      it(`${name} queries and listens again after a ${outage}`, async () => {
        const database = await open(server.url);
        const heard = [];
        const unlisten = await database.listen("wake", (payload) => heard.push(payload));
        try {
          await database.query("SELECT 1");
          await server[outage]();
          await assert.rejects(database.query("SELECT 1"), {
            code: /^(57P0[12]|08006|CONNECTION_CLOSED|CONNECT_TIMEOUT|ECONNREFUSED|ECONNRESET|EPIPE)$/,
          });
          await server.start();
          await until(() => database.query("NOTIFY wake, 'back'").then(() => heard.length, () => 0), "a notification");
          assert.equal(heard[0], "back");
        } finally {
          await unlisten();
        }
      });
    }
  }

  it("pg leaves no connection after unlisten, a failed listen, or an unlisten while reconnecting", async () => {
    const pool = await openPg({}, server.url);
    const connections = new Set();
    pool.Client = class extends pool.Client {
      constructor(options) {
        super(options);
        connections.add(this);
        this.on("end", () => connections.delete(this));
      }
    };
    const database = pgAdapter(pool);
    const { listen } = database;

    await (await listen("wake", () => {}))();
    await until(() => connections.size === 0, "the connection to close");

    const unlisten = await listen("wake", () => {});
    await server.stop();
    await assert.rejects(listen("wake", () => {}), { code: "ECONNREFUSED" });
    await unlisten();
    await server.start();
    await until(() => connections.size === 0, "the connections to close");
    const { rows } = await database.query(`SELECT pid FROM pg_stat_activity WHERE query = 'LISTEN "wake"'`);
    assert.deepEqual(rows, []);
  });
});
