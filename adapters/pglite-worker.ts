/** Makes up for what a `PGliteWorker` loses between tabs. */
import type { Database, Transaction } from "../src/model/database.ts";
import { fence } from "./fence.ts";

export interface LeaderElection {
  readonly waitReady: Promise<void>;
  onLeaderChange(callback: () => void): () => void;
}

/** The leader passes on an error's message alone. These are the errors on which pgtopic acts. PGlite speaks English. */
const SQLSTATES: [RegExp, string][] = [
  [/^schema ".*" does not exist$/, "3F000"],
  [/^(relation|table|sequence) ".*" does not exist$/, "42P01"],
  [/^function .* does not exist$/, "42883"],
  [/^column .* does not exist$/, "42703"],
  [/^relation ".*" already exists$/, "42P07"],
  [/^function ".*" already exists/, "42723"],
  [/^duplicate key value violates/, "23505"],
  [/^current transaction is aborted/, "25P02"],
  [/^Leader changed/, "08006"],
];

export function restoreCode(error: Error): void {
  const code = "code" in error ? undefined : SQLSTATES.find(([text]) => text.test(error.message))?.[1];
  if (code) Object.assign(error, { code });
}

/**
 * A new leader is a new database session, so a change of leader is treated as a lost connection. Left alone, a call that
 * is under way never settles, the rest of an open transaction commits statement by statement, and `LISTEN` is forgotten.
 */
export function acrossLeaders<Native extends object>(
  worker: LeaderElection,
  database: Database<Native>,
  adapt: (native: Native) => Transaction<Native>,
): Database<Native> {
  async function underOneLeader<Result>(work: (isCurrent: () => boolean) => Promise<Result>): Promise<Result> {
    await worker.waitReady;
    return new Promise((resolve, reject) => {
      let current = true;
      const forget = worker.onLeaderChange(() => {
        current = false;
        forget();
        reject(Object.assign(new Error("PGlite's leader tab changed"), { code: "08006" }));
      });
      work(() => current).then(resolve, reject).finally(forget);
    });
  }

  return {
    query: (text, params) => underOneLeader(() => database.query(text, params)),

    transaction: (fn) =>
      underOneLeader((isCurrent) => {
        // If the callback settled, PGlite would end whichever transaction the new leader has open.
        const holdIfStale = (): Promise<never> | undefined => isCurrent() ? undefined : new Promise(() => {});
        return database.transaction(async ({ native }) => {
          try {
            return await fn(adapt(fence(native, isCurrent)));
          } finally {
            await holdIfStale();
          }
        });
      }),

    async listen(channel, onNotify, onResume) {
      const unlisten = await underOneLeader(() => database.listen!(channel, onNotify));
      const forget = worker.onLeaderChange(() => {
        // If this fails, the leader has changed again, and that repeats it.
        underOneLeader(() => database.query(`LISTEN "${channel.replaceAll('"', '""')}"`)).then(onResume, () => {});
      });
      return () => {
        forget();
        return unlisten();
      };
    },
  };
}
