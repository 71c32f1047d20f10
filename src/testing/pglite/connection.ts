/** Shares PGlite's one connection among the open harnesses. Each statement or transaction takes a turn. */
import type { PGlite } from "@electric-sql/pglite";
import { pgliteAdapter } from "../../../adapters/pglite.ts";
import { after } from "../../util/timers.ts";
import { prepareSchema } from "../prepare.ts";
import type { Engine } from "./engine.ts";
import { SCHEMA, type Slot } from "./slots.ts";

/** Less than the five seconds after which Vitest and Bun give a test up. */
const STALL_MS = 2000;
/** PGlite runs no autovacuum and no checkpoints, and keeps its files in memory. */
const VACUUM_EVERY = 50;

const SESSION_SETTINGS = `SELECT name, setting FROM pg_catalog.pg_settings
  WHERE source = 'session' AND NOT starts_with(name, 'transaction_')
  UNION ALL SELECT 'role', current_setting('role') WHERE current_setting('role') <> 'none'`;

/** With `clear_session`, this is `DISCARD ALL` but for the cached plans and the library's prepared statements. */
const RESET_SESSION = `CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL; UNLISTEN *;
  DISCARD TEMP; DISCARD SEQUENCES`;

/**
 * Postgres never frees the plans of a dropped PL/pgSQL function or foreign key, and walks all cached plans on each
 * catalog change. Dropping a migrated schema leaks about 90, and at 4,000 a test takes twice as long. Only a new
 * backend is rid of them.
 */
const HAS_LEAKED_PLANS = `SELECT count(*) > 1000 + 500 * (SELECT count(*) FROM pgtopic_harness.slot) AS leaked
  FROM pg_catalog.pg_backend_memory_contexts WHERE name = 'CachedPlanSource'`;
/** Counting the plans takes a few milliseconds, so it is done after only one in this many tests that ran DDL. */
const COUNT_PLANS_EVERY = 5;

type Settings = { name: string; setting: string }[];

/** The connection takes no more slots: it is retired, or a transaction has kept others waiting for too long. */
export class Unavailable extends Error {}

export class Connection {
  readonly pglite: PGlite;
  readonly engine: Engine;
  /** The slot whose schemas have their real names. */
  active: Slot | undefined;

  /** The open slots, each with what it had `SET` when its last turn ended. */
  readonly #open = new Map<Slot, Settings>();
  readonly #waiting: { slot: Slot | undefined; start(): void; refuse(error: Unavailable): void }[] = [];
  readonly #withSetAside = new Set<Slot>();
  #stalled = false;
  /** It closes when its last slot is freed. */
  #retired = false;
  #busy = false;
  #cancelWatch: (() => void) | undefined;
  #freed = 0;
  #freedAfterDdl = 0;

  constructor(engine: Engine) {
    this.engine = engine;
    this.pglite = engine.pglite;
  }

  /** Rejects with `Unavailable` rather than wait for ever. */
  take(): Promise<Slot> {
    if (this.#stalled || this.#retired) return Promise.reject(new Unavailable());
    return this.#turn(undefined, async () => {
      if (this.#retired) throw new Unavailable();
      await this.#leave();
      const { rows } = await this.engine.prepared.run<{ slot: Slot }>("SELECT pgtopic_harness.take() AS slot");
      const { slot } = rows[0]!;
      if (!slot.prepared) {
        await prepareSchema(pgliteAdapter(this.pglite), SCHEMA);
        await this.pglite.exec("SELECT pgtopic_harness.record_baseline()");
      }
      this.#open.set(slot, []);
      return this.active = slot;
    });
  }

  /** Runs `work` with the slot active and the connection to itself. */
  use<Result>(slot: Slot, work: () => Promise<Result>): Promise<Result> {
    return this.#turn(slot, async () => {
      if (this.active !== slot) await this.#enter(slot);
      return await work();
    });
  }

  free(slot: Slot): Promise<void> {
    return this.use(slot, async () => {
      const { pglite } = this;
      if (pglite.isInTransaction()) await pglite.exec("ROLLBACK");
      if (this.#withSetAside.delete(slot)) await this.#rollBackSetAside(slot);
      this.#open.delete(slot);
      if (this.#open.size === 0) await pglite.exec(RESET_SESSION);
      else await this.#leave();
      this.active = undefined;
      const { rows } = await this.engine.prepared.run<{ ddl: boolean }>("SELECT pgtopic_harness.free($1) AS ddl", [
        String(this.#open.size === 0),
      ]);
      await this.#maintain(rows[0]!.ddl);
    });
  }

  async #maintain(ranDdl: boolean): Promise<void> {
    const { pglite } = this;
    if (ranDdl && ++this.#freedAfterDdl % COUNT_PLANS_EVERY === 0) {
      this.#retired ||= (await pglite.query<{ leaked: boolean }>(HAS_LEAKED_PLANS)).rows[0]!.leaked;
    }
    if (this.#retired && this.#open.size === 0) return await pglite.close();
    if (++this.#freed % VACUUM_EVERY !== 0) return;
    await pglite.exec("VACUUM (SKIP_LOCKED)");
    await pglite.exec("CHECKPOINT");
  }

  /** An id for a transaction that the slot sets aside, by which `free` finds it. */
  newTransactionId(slot: Slot): string {
    this.#withSetAside.add(slot);
    return `${slot.id}_${crypto.randomUUID()}`;
  }

  async #rollBackSetAside(slot: Slot): Promise<void> {
    const { rows } = await this.pglite.query<{ gid: string }>(
      "SELECT gid FROM pg_catalog.pg_prepared_xacts WHERE starts_with(gid, $1)",
      [`${slot.id}_`],
    );
    await this.pglite.exec("RESET ROLE");
    for (const { gid } of rows) await this.pglite.exec(`ROLLBACK PREPARED '${gid}'`);
  }

  async #enter(slot: Slot): Promise<void> {
    await this.#leave();
    await this.pglite.query("SELECT pgtopic_harness.activate($1)", [slot.id]);
    for (const { name, setting } of this.#open.get(slot)!) {
      await this.pglite.query("SELECT pg_catalog.set_config($1, $2, false)", [name, setting]);
    }
    this.active = slot;
  }

  async #leave(): Promise<void> {
    if (!this.active) return;
    const { rows } = await this.pglite.query<Settings[number]>(SESSION_SETTINGS);
    if (this.#open.has(this.active)) this.#open.set(this.active, rows);
    if (rows.length > 0) await this.pglite.exec(`RESET ROLE; ${rows.map(({ name }) => `RESET ${name};`).join("")}`);
    this.active = undefined;
  }

  async #turn<Result>(slot: Slot | undefined, work: () => Promise<Result>): Promise<Result> {
    await new Promise<void>((start, refuse) => {
      this.#waiting.push({ slot, start, refuse });
      this.#next();
    });
    try {
      return await work();
    } finally {
      this.#busy = this.#stalled = false;
      this.#cancelWatch?.();
      this.#cancelWatch = undefined;
      this.#next();
    }
  }

  #next(): void {
    if (!this.#busy) {
      // A plain BEGIN outlasts its turn, and no other slot may join that transaction.
      const pinned = this.#inTransaction();
      const index = this.#waiting.findIndex(({ slot }) => !pinned || slot === this.active);
      this.#busy = index >= 0;
      if (this.#busy) this.#waiting.splice(index, 1)[0]!.start();
    }
    if (this.#waiting.length > 0) this.#cancelWatch ??= after(STALL_MS, () => this.#stall());
  }

  #inTransaction(): boolean {
    return !this.pglite.closed && this.pglite.isInTransaction();
  }

  #stall(): void {
    if (!this.#inTransaction()) return;
    this.#stalled = true;
    for (const waiter of this.#waiting.splice(0)) {
      if (waiter.slot) this.#waiting.push(waiter);
      else waiter.refuse(new Unavailable());
    }
    console.warn(
      `pgtopic/testing: a statement has waited ${STALL_MS} ms for an open transaction. PGlite has one connection, ` +
        "so inside a transaction every query must go through its tx, and produce must be given { tx }.",
    );
  }
}
