/** Watches what a scenario sends to its database, and takes a frame after each statement or transaction. */
import type { Queryable, Transaction } from "pgtopic";
import { select } from "../../../src/postgres/sql.ts";
import type { Backend } from "../../backend/backend.ts";
import { LockNames } from "../../lock-names.ts";
import type { Frame } from "../picture/frame.ts";
import type { Entry } from "../protocol.ts";
import { Lockers } from "./lockers.ts";
import { NAMES, readSchedules, readTopics, SCHEMA, topicsBeingWritten } from "./read-frame.ts";
import { readTables, tableNames } from "./read-tables.ts";

/** Past either of these, the next frame is taken when the step ends, so that a long loop stays quick. */
const WATCHED_PER_STEP = { changes: 80, statements: 500 };
/** Past this many, the next is taken when the run ends. It leaves room for that below a run's limit on entries. */
const MAX_FRAMES = 600;

type Contents = Omit<Frame, "lockers" | "outdated">;

type Work<Result> = (tx: Transaction) => Promise<Result>;

export class Observer {
  /** The backend to give the scenario. */
  readonly backend: Backend;

  readonly #inner: Backend;
  readonly #record: (entry: Entry) => void;
  readonly #lockers = new Lockers();
  readonly #lockNames: LockNames;
  #read: { version?: string; contents: Contents } = {
    contents: { elapsedMs: 0, topics: [], schedules: [], tables: [] },
  };
  #frame: Frame = { ...this.#read.contents, lockers: [], outdated: false };
  #baseline: { tables: string[]; nowMs: number } | undefined;
  #frames = 0;
  /** These two count within a step. */
  #reads = 0;
  #statements = 0;
  /** How many statements and transactions have ended since the last frame. */
  #unseen = 0;
  /** How many transactions have PGlite's connection, or wait for it. */
  #exclusive = 0;

  constructor(inner: Backend, record: (entry: Entry) => void) {
    this.#inner = inner;
    this.#record = record;
    this.#lockNames = new LockNames(inner, SCHEMA);
    const { database } = inner;
    this.backend = {
      database: {
        ...database,
        query: <Row>(text: string, params?: unknown[]) =>
          this.#send<Row>(database, text, params).finally(this.afterStatement),
        transaction: (work) => this.#transaction(database.transaction, work, "COMMIT"),
      },
      openTransaction: async (work) => {
        const open = await this.#transaction(inner.openTransaction, work, "PREPARE TRANSACTION");
        const end = (how: () => Promise<void>, text: string) => () =>
          how().then(() => this.#log(text)).finally(this.afterStatement);
        return {
          result: open.result,
          commit: end(open.commit, "COMMIT PREPARED"),
          rollback: end(open.rollback, "ROLLBACK PREPARED"),
        };
      },
      concurrently: (name, work) => this.#concurrently(name, work),
      locks: inner.locks,
    };
  }

  /** Call it once the schema is migrated. Nothing is recorded before. */
  async start(): Promise<void> {
    const { database } = this.#inner;
    this.#baseline = { tables: await tableNames(database), nowMs: (await readMoment(database)).nowMs };
  }

  async takeFrame(): Promise<void> {
    const baseline = this.#baseline;
    if (!baseline) return;
    try {
      await this.#seeLocks();
      const lockers = this.#lockers.list();
      await this.#inner.database.transaction(async (tx) => {
        const { nowMs, version } = await readMoment(tx);
        const adjacent = this.#unseen <= 1;
        if (version !== this.#read.version) {
          this.#reads++;
          const before = { topics: this.#read.contents.topics, adjacent };
          const contents = {
            elapsedMs: nowMs - baseline.nowMs,
            topics: await readTopics(tx, nowMs, before),
            schedules: await readSchedules(tx),
            tables: await readTables(tx, baseline.tables),
          };
          this.#read = { version, contents };
        }
        this.#unseen = 0;
        this.#show({ ...this.#read.contents, lockers, outdated: false });
      });
    } catch {
      // A scenario or the console may have dropped or locked what a frame is read from.
      this.#show({ ...this.#frame, outdated: true });
    }
  }

  /** Takes the frame that the last statements went without. Inside a transaction it would have to wait. */
  async catchUp(): Promise<void> {
    if (this.#unseen > 0 && this.#exclusive === 0 && this.#frames < MAX_FRAMES) await this.takeFrame();
    this.#reads = this.#statements = 0;
  }

  readonly afterStatement = async (): Promise<void> => {
    this.#unseen++;
    if (this.#isWatching) return await this.takeFrame();
    await this.#seeLocks().catch(() => {});
  };

  get #isWatching(): boolean {
    return this.#reads < WATCHED_PER_STEP.changes && this.#statements < WATCHED_PER_STEP.statements &&
      this.#frames < MAX_FRAMES;
  }

  async #seeLocks(): Promise<void> {
    if (this.#lockers.anyOpen) this.#lockers.see(await this.#lockNames.locks());
  }

  #show(frame: Frame): void {
    if (JSON.stringify(frame) === JSON.stringify(this.#frame)) return;
    this.#frame = frame;
    this.#frames++;
    this.#record({ kind: "frame", frame });
  }

  #log(text: string, details: { params?: unknown[]; error?: string; connection?: string } = {}): void {
    if (!this.#baseline) return;
    this.#statements++;
    const params = (details.params ?? []).map((param) => param === null ? "NULL" : String(param).slice(0, 500));
    this.#record({ kind: "sql", text, ...details, params });
  }

  async #send<Row>(db: Queryable, text: string, params?: unknown[], connection?: string): Promise<{ rows: Row[] }> {
    if (connection !== undefined) this.#lockNames.hear(text, params);
    try {
      const result = await db.query<Row>(text, params);
      this.#log(text, { params, connection });
      return result;
    } catch (error) {
      this.#log(text, { params, connection, error: error instanceof Error ? error.message : String(error) });
      throw error;
    }
  }

  async #transaction<Result, Ended>(
    begin: (work: Work<Result>) => Promise<Ended>,
    work: Work<Result>,
    ending: string,
  ): Promise<Ended> {
    this.#exclusive++;
    try {
      const ended = await begin((tx) => {
        this.#log("BEGIN");
        return work(this.#watchProduces(tx));
      });
      this.#log(ending);
      return ended;
    } catch (error) {
      this.#log("ROLLBACK");
      throw error;
    } finally {
      this.#exclusive--;
      await this.afterStatement();
    }
  }

  /** While a transaction has the connection, its locks can be seen only from inside it. */
  #watchProduces(tx: Transaction): Transaction {
    return {
      native: tx.native,
      query: async <Row>(text: string, params?: unknown[]) => {
        const result = await this.#send<Row>(tx, text, params);
        if (this.#isWatching && /\.produce_(one_)?\d/.test(text) && this.#baseline) {
          const written = await topicsBeingWritten(tx);
          const topics = this.#frame.topics.map((topic) => ({ ...topic, producing: written.includes(topic.id) }));
          this.#show({ ...this.#frame, topics });
        }
        return result;
      },
    };
  }

  async #concurrently<Result>(connection: string, work: Work<Result>): Promise<Result> {
    const end = this.#lockers.begin(connection);
    this.#log("BEGIN", { connection });
    try {
      const result = await this.#inner.concurrently(connection, (tx) =>
        work({
          native: tx.native,
          query: <Row>(text: string, params?: unknown[]) =>
            this.#send<Row>(tx, text, params, connection).then(async (reply) => (await this.afterStatement(), reply)),
        }));
      end("committed");
      this.#log("COMMIT", { connection });
      return result;
    } catch (error) {
      end(Object(error).code === "40P01" ? "deadlocked" : "rolled back");
      this.#log("ROLLBACK", { connection });
      throw error;
    } finally {
      await this.afterStatement();
    }
  }
}

/** `version` changes whenever a transaction that has written is prepared or ends. Moving the clock is one. */
async function readMoment(db: Queryable): Promise<{ nowMs: number; version: string }> {
  const [row] = await select<{ now: string; version: string }>(
    db,
    `SELECT ${NAMES.now} AS now, concat(pg_current_snapshot(), ARRAY(SELECT gid FROM pg_prepared_xacts ORDER BY 1)) AS version`,
  );
  return { nowMs: Date.parse(row!.now), version: row!.version };
}
