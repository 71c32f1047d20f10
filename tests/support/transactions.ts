import type { Database, Transaction } from "pgtopic";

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
