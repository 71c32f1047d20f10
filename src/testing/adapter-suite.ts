import { capabilitiesOf } from "../model/capabilities.ts";
import type { Database, Queryable, Transaction } from "../model/database.ts";
import { performance, sleep } from "../util/timers.ts";

/** One requirement on an adapter. `run` rejects, saying what it found, when the adapter does not meet it. */
export interface AdapterCheck {
  readonly name: string;
  run(database: Database): Promise<void>;
}

const NOTIFICATION_TIMEOUT_MS = 10_000;

/**
 * What pgtopic relies on in an adapter over a pool, for any test framework. A check that writes does so in a schema
 * of its own, which it drops again.
 *
 * ```ts ignore
 * for (const check of adapterSuite) test(check.name, () => check.run(myAdapter(pool)));
 * ```
 */
export const adapterSuite: readonly AdapterCheck[] = [
  {
    name: "returns rows as objects, with column names unchanged",
    async run(database) {
      const { rows } = await database.query(`SELECT n::text AS a_b, NULL::text AS "cD" FROM generate_series(1, 2) n`);
      expectEqual(rows, [{ a_b: "1", cD: null }, { a_b: "2", cD: null }], "the rows");
      expectEqual((await database.query("SELECT 'x' WHERE false", [])).rows, [], "an empty result");
    },
  },
  {
    name: "passes text and null through unchanged",
    async run(database) {
      const json = String.raw`{"a_b": ["\u0000", "\ud83d"], "__proto__": 1}`;
      for (const value of [null, "", "NULL", 'it\'s \\ $1 "é" 😀\n\t\x1f', json, "x".repeat(1 << 20)]) {
        expectEqual((await database.query("SELECT $1::text AS value", [value])).rows, [{ value }], "a parameter");
      }
      const { rows } = await database.query("SELECT $1::text::json::text AS json, $2::text::bigint::text AS id", [
        json,
        "9007199254740991",
      ]);
      expectEqual(rows, [{ json, id: "9007199254740991" }], "parameters cast in SQL");
    },
  },
  {
    name: "gives each of many concurrent statements its own result",
    async run(database) {
      const values = Array.from({ length: 50 }, (_, index) => String(index));
      const results = await Promise.all(values.map((value) => database.query("SELECT $1::text AS value", [value])));
      expectEqual(results.map(({ rows }) => rows[0]?.value), values, "the results");
    },
  },
  {
    name: "rejects with the SQLSTATE in code, and without the parameters",
    async run(database) {
      const secret = crypto.randomUUID();
      const divide = (on: Queryable): Promise<unknown> => on.query("SELECT 1 / (length($1::text) * 0)", [secret]);
      for (const attempt of [() => divide(database), () => database.transaction(divide)]) {
        const error = await rejectionOf(attempt(), "a division by zero");
        expectEqual(error.code, "22012", "the error's code");
        const logged = `${error.message} ${error.stack} ${JSON.stringify({ ...error })}`;
        expectEqual(logged.includes(secret), false, "whether the error shows a parameter");
      }
    },
  },
  {
    name: "has native on a transaction, and not on the pool",
    async run(database) {
      expectEqual("native" in database, false, "whether the pool has `native`");
      const hasNative = await database.transaction((tx) => Promise.resolve(tx.native !== undefined));
      expectEqual(hasNative, true, "whether a transaction has `native`");
    },
  },
  {
    name: "has the capabilities that it declares",
    async run(database) {
      const { listen, embedded, inTransaction } = capabilitiesOf(database);
      expectEqual(listen, database.capabilities?.listen ?? listen, "whether it has the `listen` that it declares");
      expectEqual(inTransaction, false, "a pool's `capabilities.inTransaction`");
      if (!embedded) return;
      // A server has background processes, such as the checkpointer. An in-process database has none.
      const { rows } = await database.query("SELECT 'x' AS x FROM pg_catalog.pg_stat_activity WHERE datid IS NULL");
      expectEqual(rows.length > 0, false, "whether a database that is declared embedded is a server");
    },
  },
  withTable("commits when the function resolves, and returns its result", async (database, table) => {
    const value = ["result"];
    const result = await database.transaction((tx) => table.insert(tx, "a").then(() => value));
    expectEqual(result === value, true, "whether the result is the function's own");
    await table.expect(["a"]);
  }),
  withTable("rolls back when the function rejects, and passes on its error", async (database, table) => {
    const thrown = new Error("stop");
    const attempt = database.transaction((tx) => table.insert(tx, "a").then(() => Promise.reject(thrown)));
    expectEqual(await rejectionOf(attempt, "the transaction") === thrown, true, "whether the error is the one thrown");
    await table.expect([]);
  }),
  withTable("works as usual when it is given a signal that does not abort", async (database, table) => {
    const { signal } = new AbortController();
    await table.insert({ query: (text, params) => database.query(text, params, { signal }) }, "a");
    await database.transaction((tx) => table.insert(tx, "b"), { signal });
    await table.expect(["a", "b"]);
  }),
  withTable("keeps concurrent transactions apart", async (database, table) => {
    await Promise.allSettled(["a", "b", "c", "d"].map((value, index) =>
      database.transaction(async (tx) => {
        await table.insert(tx, value);
        await table.insert(tx, value + value);
        if (index % 2 === 1) throw new Error("stop");
      })
    ));
    await table.expect(["a", "aa", "c", "cc"]);
  }),
  withTable("rejects when Postgres turns the commit into a rollback", async (database, table) => {
    for (const afterRecovery of [false, true]) {
      const attempt = database.transaction(async (tx) => {
        await table.insert(tx, "a");
        if (afterRecovery) await failAndRecover(tx);
        await tx.query("SELECT 1 / 0").catch(() => {});
      });
      await rejectionOf(attempt, "a transaction with a failed statement");
    }
    await table.expect([]);
  }),
  withTable("rejects when the commit itself fails", async (database, table) => {
    for (const afterRecovery of [false, true]) {
      const attempt = database.transaction(async (tx) => {
        if (afterRecovery) await failAndRecover(tx);
        await table.insert(tx, "a");
        await table.insert(tx, "a");
      });
      expectEqual((await rejectionOf(attempt, "breaking a deferred constraint")).code, "23505", "the error's code");
    }
    await table.expect([]);
  }),
  withTable("commits after a failed statement was undone by ROLLBACK TO", async (database, table) => {
    await database.transaction(async (tx) => {
      await table.insert(tx, "a");
      await failAndRecover(tx);
      await table.insert(tx, "b");
    });
    await table.expect(["a", "b"]);
  }),
  withTable("refuses statements once a transaction has ended", async (database, table) => {
    const ended: Transaction[] = [];
    await database.transaction((tx) => Promise.resolve(ended.push(tx)));
    await database.transaction((tx) => Promise.reject(ended.push(tx))).catch(() => {});
    for (const tx of ended) {
      await rejectionOf(table.insert(tx, "late"), "a statement after the end");
      await database.transaction(() => rejectionOf(table.insert(tx, "late"), "a statement during the next one"));
    }
    await table.expect([]);
  }),
  withTable("keeps nothing from a function that goes on writing through the rollback", async (database, table) => {
    let writer: Promise<unknown> = Promise.resolve();
    await database.transaction(async (tx) => {
      const write = async (): Promise<void> => {
        for (let count = 0; count < 1000; count++) await table.insert(tx, String(count));
      };
      writer = rejectionOf(write(), "writing on after the rollback");
      await tx.query("SELECT 1");
      throw new Error("timed out");
    }).catch(() => {});
    await writer;
    await table.expect([]);
  }),
  {
    name: "delivers notifications until unlisten, if it has listen",
    async run(database) {
      if (!capabilitiesOf(database).listen) return;
      const channel = `${uniqueName()}-a.b`;
      const first: string[] = [];
      const second: string[] = [];
      const notify = (payload: string): Promise<unknown> =>
        database.query("SELECT pg_notify($1::text, $2::text)::text", [channel, payload]);
      const stopFirst = await database.listen!(channel, (payload) => first.push(payload));
      const stopSecond = await database.listen!(channel, (payload) => second.push(payload));
      try {
        await notify("");
        await waitFor(() => first.length > 0, "the first notification");
        await stopFirst();
        await notify("Two");
        await waitFor(() => second.length > 1, "the second notification");
        expectEqual({ first, second }, { first: [""], second: ["", "Two"] }, "the notifications");
      } finally {
        await stopFirst();
        await stopSecond();
      }
    },
  },
];

interface Table {
  insert(on: Queryable, value: string): Promise<unknown>;
  expect(values: string[]): Promise<void>;
}

function withTable(name: string, check: (database: Database, table: Table) => Promise<void>): AdapterCheck {
  return {
    name,
    async run(database) {
      const schema = uniqueName();
      await database.query(`CREATE SCHEMA ${schema} CREATE TABLE item (value text UNIQUE INITIALLY DEFERRED)`);
      try {
        await check(database, {
          insert: (on, value) => on.query(`INSERT INTO ${schema}.item VALUES ($1::text)`, [value]),
          async expect(values) {
            const { rows } = await database.query<{ value: string }>(`SELECT value FROM ${schema}.item`);
            expectEqual(rows.map(({ value }) => value).sort(), values, "the committed rows");
          },
        });
      } finally {
        await database.query(`DROP TABLE ${schema}.item`);
        await database.query(`DROP SCHEMA ${schema}`);
      }
    },
  };
}

async function failAndRecover(tx: Queryable): Promise<void> {
  await tx.query("SAVEPOINT attempt");
  await rejectionOf(tx.query("SELECT 1 / 0"), "a division by zero");
  await tx.query("ROLLBACK TO SAVEPOINT attempt");
}

function uniqueName(): string {
  return `pgtopic_check_${crypto.randomUUID().slice(0, 8)}`;
}

function expectEqual(actual: unknown, expected: unknown, what: string): void {
  const [found, wanted] = [actual, expected].map((value) => String(JSON.stringify(value)));
  if (found !== wanted) throw new Error(`Expected ${what} to be ${wanted?.slice(0, 200)}, not ${found?.slice(0, 200)}`);
}

function rejectionOf(attempt: Promise<unknown>, what: string): Promise<Error & { code?: unknown }> {
  return attempt.then(() => Promise.reject(new Error(`Expected ${what} to reject, but it resolved`)), (error) => error);
}

async function waitFor(isDone: () => boolean, what: string): Promise<void> {
  const deadline = performance.now() + NOTIFICATION_TIMEOUT_MS;
  while (!isDone()) {
    if (performance.now() > deadline) throw new Error(`Expected ${what} to arrive, but it did not`);
    await sleep(5);
  }
}
