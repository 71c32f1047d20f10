// What a workload is given: one contender on an empty database, and the steps that are the same for all of them.

import { openAsBlob } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import postgres from "postgres";
import { Ledger } from "./ledger.mjs";
import { payload } from "./payload.mjs";
import { profiled } from "./profile.mjs";

/** For every contender. graphile-worker needs as many connections as it runs jobs. */
export const POOL_SIZE = 24;
export const BATCH = 1000;

/** `trial.through` is a URL for the contender to use in place of the server's own. The rig always observes directly. */
export async function openRig(trial, clientOptions) {
  const pglite = trial.pgliteDump && await bootPglite(trial.pgliteDump);
  const sql = pglite ? undefined : postgres(trial.url, { max: 1, onnotice() {} });
  const query = async (text) => pglite ? (await pglite.query(text)).rows : await sql.unsafe(text);
  const { open } = await import(`./contenders/${trial.contender}.mjs`);
  const contender = await open({
    url: trial.through ?? trial.url,
    directUrl: trial.url,
    driver: trial.driver,
    poolSize: POOL_SIZE,
    pglite,
    clientOptions,
    query,
  });
  let queues = 0;

  /** Resolves to the time at which the database had recorded everything as settled. */
  async function settledAt(queue) {
    for (;; await sleep(1)) {
      const askedAt = performance.now();
      // A server answers as of the query's start, so a slow check costs nothing. On PGlite the query waits its turn.
      if (await queue.isSettled()) return pglite ? performance.now() : askedAt;
    }
  }

  /** Leaves the server with nothing to do: no dead rows of the warm-up to remove, and no dirty pages to write. */
  async function quiesce() {
    await query("VACUUM");
    await query("CHECKPOINT");
  }

  /** Resolves to milliseconds. `work` may give the time at which it ended. */
  async function time(stage, work) {
    globalThis.gc();
    return await profiled(trial.profile && `${trial.profile}-${stage}.cpuprofile`, async () => {
      const start = performance.now();
      return (await work() ?? performance.now()) - start;
    });
  }

  return {
    contender,
    query,
    time,
    settledAt,
    quiesce,

    async queue(options) {
      await quiesce();
      return await contender.queue(`bench_${++queues}`, options);
    },

    /** Gives the planner the statistics that autovacuum would have gathered on a backlog of some age. */
    analyze: () => query("ANALYZE"),

    databaseSize: async () => Number((await query("SELECT pg_database_size(current_database()) AS size"))[0].size),

    walPosition: async () => Number((await query("SELECT pg_current_wal_insert_lsn() - '0/0' AS at"))[0].at),

    /** One batch after another. `options` gives message n its key and the like. */
    produce: (queue, count, options) =>
      time("produce", async () => {
        for (let from = 0; from < count; from += BATCH) {
          const batch = [];
          for (let n = from; n < Math.min(from + BATCH, count); n++) {
            batch.push({ payload: payload(n), ...options?.(n) });
          }
          await queue.produceBatch(batch);
        }
      }),

    /** From starting the consumers until all is handled and settled. `before` runs first in each handler, and `resultOf` last. */
    async drain(queue, count, { groups = 1, keys, before, resultOf } = {}) {
      const ledgers = Array.from({ length: groups }, () => new Ledger(count, keys));
      const handlers = ledgers.map(({ record }) =>
        before || resultOf ? (given) => (before?.(given), record(given), resultOf?.(given)) : record
      );
      let stop;
      const ms = await time("drain", async () => {
        stop = await queue.consume(handlers);
        await Promise.all(ledgers.map((ledger) => ledger.complete));
        for (const ledger of ledgers) ledger.check();
        return await settledAt(queue);
      });
      await stop();
      for (const ledger of ledgers) ledger.check();
      return ms;
    },
  };
}

async function bootPglite(dump) {
  const { PGlite } = await import("@electric-sql/pglite");
  return await PGlite.create({ loadDataDir: await openAsBlob(dump) });
}
