import postgres from "postgres";
import { startPostgres } from "../../tools/postgres.mjs";
import { startProxy } from "../support/proxy.ts";
import { sleep } from "./plan.ts";

const settings = {
  synchronous_standby_names: "*",
  wal_keep_size: "256MB",
  wal_retrieve_retry_interval: 100,
  // The server never hears that a client behind a silent connection has gone.
  max_connections: 300,
  deadlock_timeout: 200,
};

/** A primary, its synchronous replica, and a proxy that leads to whichever is the primary. */
export async function startCluster() {
  const start = (replicaOf?: Awaited<ReturnType<typeof startPostgres>>) =>
    startPostgres({ durable: false, settings, replicaOf });
  const connect = () => postgres(primary.url, { max: 2, backoff: () => 0.1, onnotice() {} });
  let primary = await start();
  let replica = await start(primary);
  let sql = connect();
  let pastLogs = "";
  const proxy = await startProxy(primary.url);

  /** Ends that share of the processes' backends. */
  async function terminate(share: number) {
    await sql`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE backend_type = 'client backend' AND pid <> pg_backend_pid() AND random() < ${share}`;
  }

  return {
    proxy,
    terminate,
    /** Goes straight to the primary, past the proxy. */
    sql: () => sql,
    log: () => pastLogs + primary.log(),

    async crash() {
      await primary.crash();
      await primary.start();
    },

    /** The worst case: the primary dies with commits that are visible there, and that the replica never got. */
    async failOver() {
      await replica.stop();
      await sleep(300);
      await terminate(1);
      await sleep(700);
      await sql.end({ timeout: 0 });
      pastLogs += primary.log();
      await primary.destroy();
      primary = replica;
      await primary.start();
      await primary.promote();
      proxy.retarget(primary.url);
      sql = connect();
      replica = await start(primary);
    },

    async destroy() {
      proxy.close();
      await sql.end({ timeout: 0 });
      await Promise.all([primary.destroy(), replica.destroy()]);
    },
  };
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>;
