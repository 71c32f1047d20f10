import assert from "node:assert/strict";
import type { ChoreKind, Database, Queryable } from "pgtopic";
import type { Fixture } from "./fixture.ts";

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

/** Runs upkeep, in which no chore may fail. Gives the count of the chores of one kind. */
export async function runOnce({ client }: Pick<Fixture, "client">, kind?: ChoreKind) {
  const { ran, more } = await client.upkeep.runOnce({ timeout: "5m" });
  assert.deepEqual([ran.filter(({ error }) => error !== null), more], [[], false]);
  return ran.filter((run) => run.kind === kind).reduce((sum, { count }) => sum + count, 0);
}

/** Runs upkeep, and gives the chores that had work. When PGlite's catalog needs a vacuum depends on earlier tests. */
export async function dueChores({ client }: Fixture) {
  return (await client.upkeep.runOnce()).ran.filter(({ kind }) => kind !== "vacuum");
}

/** The ids in the first topic's log. */
export async function ids({ rows }: Fixture): Promise<number[]> {
  return (await rows("SELECT id FROM $.message_log_1 ORDER BY id")).map(({ id }) => id);
}

/** The numbers of the first topic's partitions. One that is packed has the last that it spans. */
export async function partitions({ rows }: Fixture): Promise<number[]> {
  const found = await rows(`SELECT substring(inhrelid::regclass::text FROM '[0-9]+$')::integer AS number
    FROM pg_inherits WHERE inhparent = '$.message_log_1'::regclass ORDER BY 1`);
  return found.map(({ number }) => number);
}

/** The same database, with its statements listed. */
export function spied(real: Database) {
  const statements: string[] = [];
  const watch = (db: Queryable): Queryable["query"] => async (text, params) => {
    statements.push(text);
    return await db.query(text, params);
  };
  const database: Database = {
    ...real,
    query: watch(real),
    transaction(work) {
      statements.push("BEGIN", "COMMIT");
      return real.transaction((tx) => work({ native: tx.native, query: watch(tx) }));
    },
  };
  return { database, statements };
}

/** Stops the database's clock at a time. */
export function setClock({ run }: Fixture, time: string) {
  return run(`CREATE OR REPLACE FUNCTION $.now() RETURNS timestamptz LANGUAGE sql VOLATILE
    AS 'SELECT ''${time}''::timestamptz'`);
}
