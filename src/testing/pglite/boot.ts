/** Starts a PGlite that has the slots installed and one of them ready, from the cache if it can. */
import type { Extensions } from "@electric-sql/pglite";
import { pgliteAdapter } from "../../../adapters/pglite.ts";
import { createClient } from "../../client.ts";
import { RELEASE } from "../../postgres/install/release.ts";
import { clockSql } from "../prepare.ts";
import { openCache } from "./cache.ts";
import { Connection } from "./connection.ts";
import { SETTINGS, startEngine } from "./engine.ts";
import { loadPglite } from "./load.ts";
import { SET_ASIDE_SQL } from "./set-aside.ts";
import { SCHEMA, SLOTS_SQL } from "./slots.ts";

const INITDB_PARAMS = ["--wal-segsize=1"];

/** Nothing connects to these, and they are half of the data directory. */
const DROP_TEMPLATES = ["template0", "template1"].flatMap((name) => [
  `ALTER DATABASE ${name} IS_TEMPLATE false`,
  `DROP DATABASE ${name}`,
]);

/** Spares a process with no cache a second `initdb`. */
let built: Blob | undefined;

export async function boot(extensions: Extensions): Promise<Connection> {
  const [loaded, cache] = await Promise.all([loadPglite(), openCache(recipe())]);
  const saved = built ?? await cache?.read();
  const restored = saved && await startEngine(loaded, { loadDataDir: saved, extensions }).catch(() => undefined);
  if (restored) return new Connection(restored);

  // Built without extensions, which may write to postgresql.conf, so that one cache entry serves every set of them.
  const connection = new Connection(await startEngine(loaded, { initDbStartParams: INITDB_PARAMS }));
  await furnish(connection);
  const dataDir = built = await connection.pglite.dumpDataDir("none");
  await cache?.write(dataDir);
  if (Object.keys(extensions).length === 0) return connection;
  await connection.pglite.close();
  return new Connection(await startEngine(loaded, { loadDataDir: dataDir, extensions }));
}

/** Leaves what a first test would leave: a migrated slot, and the emptied tables of one topic. */
async function furnish(connection: Connection): Promise<void> {
  const { pglite } = connection;
  for (const sql of [...DROP_TEMPLATES, SET_ASIDE_SQL, SLOTS_SQL]) await pglite.exec(sql);
  const slot = await connection.take();
  await createClient(pgliteAdapter(pglite)).topics.register("first");
  await connection.free(slot);
}

/** All that decides what the data directory holds, apart from PGlite's version. */
function recipe(): string {
  return JSON.stringify([
    RELEASE.version,
    SETTINGS,
    INITDB_PARAMS,
    SET_ASIDE_SQL,
    SLOTS_SQL,
    clockSql(SCHEMA),
    RELEASE.digest,
  ]);
}
