/** Lends each open harness a PGlite of its own, which is reset for a later one. */
import type { Extensions } from "@electric-sql/pglite";
import { within } from "../../util/timers.ts";
import { boot } from "./boot.ts";
import type { Engine } from "./engine.ts";

/**
 * A further PGlite takes about this long to boot, and 85 MB. So a harness first waits as long for one to be given back,
 * and a hundred concurrent tests share a few.
 */
const PATIENCE_MS = 250;
const MAX_IDLE = 8;

/** PGlite runs no autovacuum and no checkpoints, and keeps its files in memory. */
const VACUUM_EVERY = 50;

/** With `reset()`, this is `DISCARD ALL` but for the cached plans and the statements in `Prepared`. */
const RESET_SESSION = `CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL; UNLISTEN *;
  DISCARD TEMP; DISCARD SEQUENCES`;
const ROLLBACKS = "SELECT format('ROLLBACK PREPARED %L', gid) AS sql FROM pg_catalog.pg_prepared_xact()";
const RESET = "SELECT pgtopic_harness.reset() AS outcome";

/**
 * Postgres never frees the plans of a dropped PL/pgSQL function or foreign key, and walks all cached plans on each
 * catalog change. At 4,000 a test takes twice as long, and only a new backend is rid of them. A topic has up to 100.
 */
const HAS_LEAKED_PLANS = `SELECT count(*) > 1500 + 100 * (SELECT count(*) FROM pgtopic_harness.part) AS leaked
  FROM pg_catalog.pg_backend_memory_contexts WHERE name = 'CachedPlanSource'`;
/** Counting the plans takes a few milliseconds, so it is done after only one in this many tests that ran DDL. */
const COUNT_PLANS_EVERY = 10;

interface Lent {
  readonly engine: Engine;
  tests: number;
  testsWithDdl: number;
}

/** It holds nothing of a PGlite that is lent, so a harness that is never closed can be garbage collected. */
class Pool {
  readonly #extensions: Extensions;
  readonly #idle: Lent[] = [];
  #out = 0;
  #queue: Promise<unknown> = Promise.resolve();
  #onReturn: (() => void) | undefined;

  constructor(extensions: Extensions) {
    this.#extensions = extensions;
  }

  take(): Promise<Lent> {
    const taken = this.#queue.then(async () => {
      if (this.#idle.length === 0 && this.#out > 0) {
        await within(PATIENCE_MS, new Promise<void>((resolve) => this.#onReturn = resolve), () => {});
      }
      const lent = this.#idle.pop() ?? { engine: await boot(this.#extensions), tests: 0, testsWithDdl: 0 };
      this.#out++;
      return lent;
    });
    this.#queue = taken.then(() => {}, () => {});
    return taken;
  }

  async giveBack(lent: Lent): Promise<void> {
    // A test can break the reset itself, for example by dropping its schema.
    const reusable = this.#idle.length < MAX_IDLE && await reset(lent).catch(() => false);
    if (reusable) this.#idle.push(lent);
    this.#out--;
    this.#onReturn?.();
    if (!reusable) await lent.engine.pglite.close();
  }
}

/** One for each set of extensions, because PGlite loads them only as it boots. */
const pools = new Map<string, Pool>();

export function poolFor(extensions: Extensions): Pool {
  const key = Object.entries(extensions).map(([name, each]) => [name, "name" in each ? each.name : each]).sort().join();
  if (!pools.has(key)) pools.set(key, new Pool(extensions));
  return pools.get(key)!;
}

/** Says whether the PGlite is fit for another test. */
async function reset(lent: Lent): Promise<boolean> {
  const { pglite, prepared } = lent.engine;
  if (pglite.isInTransaction()) await pglite.exec("ROLLBACK");
  await pglite.exec(RESET_SESSION);
  const { rows: setAside } = await prepared.query<{ sql: string }>(pglite, ROLLBACKS, []);
  for (const { sql } of setAside) await pglite.exec(sql);

  const { outcome } = (await prepared.query<{ outcome: string }>(pglite, RESET, [])).rows[0]!;
  if (outcome === "spoiled") return false;
  if (outcome === "undone" && ++lent.testsWithDdl % COUNT_PLANS_EVERY === 0) {
    if ((await pglite.query<{ leaked: boolean }>(HAS_LEAKED_PLANS)).rows[0]!.leaked) return false;
  }
  if (++lent.tests % VACUUM_EVERY === 0) {
    await pglite.exec("VACUUM");
    await pglite.exec("CHECKPOINT");
  }
  await prepared.prepareCandidates();
  return true;
}
