/** Watches what a scenario sends to its database, and takes a frame after each statement or transaction. */
import type { Database, Queryable, Transaction } from "pgtopic";
import type { Frame, NameLocks } from "../picture/frame.ts";
import type { Entry } from "../protocol.ts";
import { readTables, readTopics, SCHEMA, selectJson, tableNames } from "./read-frame.ts";

/** Past this many statements, frames are taken only between steps, so that a long loop stays quick. */
const MAX_WATCHED_STATEMENTS = 500;
const SHOWN_RENAMES = 2;

export class Observer {
  /** The database to give the scenario. */
  readonly database: Database;

  readonly #inner: Database;
  readonly #record: (entry: Entry) => void;
  #frame: Frame = { elapsedMs: 0, topics: [], locks: [], tables: [] };
  #baseline: { tables: string[]; nowMs: number } | undefined;
  #statements = 0;
  #openTransactions = 0;

  constructor(inner: Database, record: (entry: Entry) => void) {
    this.#inner = inner;
    this.#record = record;
    this.database = {
      ...inner,
      query: <Row>(text: string, params?: unknown[]) => this.#send<Row>(inner, text, params).finally(this.#afterwards),
      transaction: (work) => this.#transaction(work).finally(this.#afterwards),
    };
  }

  /** Call it once the schema is migrated. Nothing is recorded before. */
  async start(): Promise<void> {
    this.#baseline = { tables: await tableNames(this.#inner), nowMs: await nowMs(this.#inner) };
  }

  /** A scenario or the console may have dropped what a frame is read from. The last frame then stays. */
  async takeFrame(): Promise<void> {
    const baseline = this.#baseline;
    if (!baseline) return;
    await this.#inner.transaction(async (tx) =>
      this.#show({
        elapsedMs: await nowMs(tx) - baseline.nowMs,
        topics: await readTopics(tx, this.#frame.topics),
        tables: await readTables(tx, baseline.tables),
        locks: this.#frame.locks.filter(({ names }) => names.length > 1).slice(-SHOWN_RENAMES)
          .map((locks) => ({ ...locks, released: true })),
      })
    ).catch(() => {});
  }

  /** Takes the frame that the last statements went without. Inside a transaction it would wait for ever. */
  async catchUp(): Promise<void> {
    if (this.#statements >= MAX_WATCHED_STATEMENTS && this.#openTransactions === 0) await this.takeFrame();
  }

  readonly #afterwards = async (): Promise<void> => {
    if (this.#statements < MAX_WATCHED_STATEMENTS) await this.takeFrame();
  };

  #show(frame: Frame): void {
    if (JSON.stringify(frame) === JSON.stringify(this.#frame)) return;
    this.#frame = frame;
    this.#record({ kind: "frame", frame });
  }

  #log(text: string, params: unknown[] = [], error?: string): void {
    if (!this.#baseline) return;
    this.#statements++;
    const shown = params.map((param) => param === null ? "NULL" : String(param).slice(0, 500));
    this.#record({ kind: "sql", text, params: shown, error });
  }

  async #send<Row>(db: Queryable, text: string, params?: unknown[]): Promise<{ rows: Row[] }> {
    try {
      const result = await db.query<Row>(text, params);
      this.#log(text, params);
      return result;
    } catch (error) {
      this.#log(text, params, error instanceof Error ? error.message : String(error));
      throw error;
    }
  }

  async #transaction<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    this.#openTransactions++;
    try {
      const result = await this.#inner.transaction((tx) => {
        this.#log("BEGIN");
        return work(this.#watch(tx));
      });
      this.#log("COMMIT");
      return result;
    } catch (error) {
      this.#log("ROLLBACK");
      throw error;
    } finally {
      this.#openTransactions--;
    }
  }

  /** Locks end with their transaction, and PGlite has one connection: they can be seen only from inside it. */
  #watch(tx: Transaction): Transaction {
    const earlier = this.#frame.locks.filter(({ names }) => names.length > 1).slice(1 - SHOWN_RENAMES);
    let own: NameLocks | undefined;
    return {
      native: tx.native,
      query: async <Row>(text: string, params?: unknown[]) => {
        const result = await this.#send<Row>(tx, text, params);
        if (!this.#baseline || this.#statements >= MAX_WATCHED_STATEMENTS) return result;

        if (text.includes("hashtextextended")) {
          const names = topicNamesIn(String(params?.[0]));
          if (names.length > 0) own = { names, taken: [], released: false };
        } else if (own && text.includes("pg_advisory_xact_lock")) {
          own = { ...own, taken: [...new Set([...own.taken, ...await heldNames(tx, own.names)])] };
          this.#show({ ...this.#frame, locks: [...earlier, own] });
        } else if (/\.produce_r\d/.test(text)) {
          const locked = await lockedLogs(tx);
          const topics = this.#frame.topics.map((topic) => ({ ...topic, producing: locked.includes(topic.id) }));
          this.#show({ ...this.#frame, topics });
        }
        return result;
      },
    };
  }
}

async function nowMs(db: Queryable): Promise<number> {
  const [row] = await selectJson<{ now: string }>(db, `SELECT ${SCHEMA}.now()`);
  return Date.parse(row!.now);
}

/** `pg_locks` has only hashes. The names come from the array of labels that pgtopic asks the database to hash. */
function topicNamesIn(labels: string): string[] {
  return [...labels.matchAll(new RegExp(String.raw`"pgtopic:${SCHEMA}:topic:((?:[^"\\]|\\.)*)"`, "g"))]
    .map(([, name]) => name!.replace(/\\(.)/g, "$1"));
}

async function heldNames(tx: Queryable, names: string[]): Promise<string[]> {
  const { rows } = await tx.query<{ name: string }>(
    `SELECT name FROM pg_locks, json_array_elements_text($1::text::json) name
     WHERE locktype = 'advisory' AND granted
       AND (classid::bigint << 32 | objid::bigint) = hashtextextended('pgtopic:${SCHEMA}:topic:' || name, 0)`,
    [JSON.stringify(names)],
  );
  return rows.map(({ name }) => name);
}

async function lockedLogs(tx: Queryable): Promise<number[]> {
  const rows = await selectJson<{ id: number }>(
    tx,
    `SELECT t.id FROM ${SCHEMA}.topic t JOIN pg_locks l ON l.relation = to_regclass('${SCHEMA}.message_log_' || t.id)
     WHERE l.mode = 'RowExclusiveLock' AND l.granted`,
  );
  return rows.map(({ id }) => id);
}
