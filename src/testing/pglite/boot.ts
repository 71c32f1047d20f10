/** Starts a PGlite that is migrated and can be reset, from the cache if it can. */
import type { Extensions, PGlite } from "@electric-sql/pglite";
import { pgliteAdapter } from "../../../adapters/pglite.ts";
import { createClient } from "../../client.ts";
import { RELEASE } from "../../postgres/install/release.ts";
import { clockSql, prepareSchema } from "../prepare.ts";
import { openCache } from "./cache.ts";
import { type Engine, SETTINGS, startEngine } from "./engine.ts";
import { loadPglite } from "./load.ts";
import { RESET_SQL, SCHEMA } from "./reset.ts";
import { SET_ASIDE_SQL } from "./set-aside.ts";

const INITDB_PARAMS = ["--wal-segsize=1"];

/** Nothing connects to these, and they are half of the data directory. */
const DROP_TEMPLATES = ["template0", "template1"].flatMap((name) => [
  `ALTER DATABASE ${name} IS_TEMPLATE false`,
  `DROP DATABASE ${name}`,
]);

/** Spares a process with no cache a second `initdb`. */
let built: Blob | undefined;

export async function boot(extensions: Extensions): Promise<Engine> {
  const [loaded, cache] = await Promise.all([loadPglite(), openCache(recipe())]);
  const saved = built ?? await cache?.read();
  const restored = saved && await startEngine(loaded, { loadDataDir: saved, extensions }).catch(() => undefined);
  if (restored) return restored;

  // Built without extensions, which may write to postgresql.conf, so that one cache entry serves every set of them.
  const engine = await startEngine(loaded, { initDbStartParams: INITDB_PARAMS });
  await furnish(engine.pglite);
  const dataDir = built = await engine.pglite.dumpDataDir("none");
  await cache?.write(dataDir);
  if (Object.keys(extensions).length === 0) return engine;
  await engine.pglite.close();
  return await startEngine(loaded, { loadDataDir: dataDir, extensions });
}

/** Leaves what a first test would leave: a migrated schema, and the emptied tables of one topic. */
async function furnish(pglite: PGlite): Promise<void> {
  for (const sql of [...DROP_TEMPLATES, SET_ASIDE_SQL]) await pglite.exec(sql);
  await prepareSchema(pgliteAdapter(pglite), SCHEMA);
  await pglite.exec(RESET_SQL);
  await createClient(pgliteAdapter(pglite)).topics.register("first");
  await pglite.exec("SELECT pgtopic_harness.reset()");
}

/** All that decides what the data directory holds, apart from PGlite's version. */
function recipe(): string {
  return JSON.stringify([
    RELEASE.version,
    SETTINGS,
    INITDB_PARAMS,
    SET_ASIDE_SQL,
    RESET_SQL,
    clockSql(SCHEMA),
    RELEASE.digest,
  ]);
}
