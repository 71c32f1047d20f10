import type { Database, Transaction } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { openPostgres } from "./databases.ts";

/** The server, through connections on which every transaction keeps its first snapshot. */
export function repeatableRead() {
  return postgresAdapter(openPostgres({ connection: { default_transaction_isolation: "repeatable read" } as const }));
}

/** A transaction that stays open until the test ends it. */
export async function openTransaction(database: Database) {
  const rolledBack = new Error("rolled back by the test");
  let end!: (commit: boolean) => void;
  let ended!: Promise<void>;
  const tx = await new Promise<Transaction>((resolve, reject) => {
    ended = database.transaction(async (tx) => {
      resolve(tx);
      if (!await new Promise<boolean>((done) => end = done)) throw rolledBack;
    }).catch((error) => error === rolledBack ? undefined : Promise.reject(error));
    ended.catch(reject);
  });
  const { rows } = await tx.query<{ pid: string }>("SELECT pg_backend_pid()::text AS pid");
  return { tx, pid: Number(rows[0].pid), commit: () => (end(true), ended), rollback: () => (end(false), ended) };
}
