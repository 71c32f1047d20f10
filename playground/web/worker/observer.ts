/** Watches what a scenario sends to its database, and takes a frame after each statement or transaction. */
import type { Queryable, Transaction } from "pgtopic";
import type { Backend } from "../../backend/backend.ts";
import { nameLocks } from "../../connections.ts";
import type { Frame } from "../picture/frame.ts";
import type { Entry } from "../protocol.ts";
import { Lockers } from "./lockers.ts";
import { readTopics, SCHEMA, selectJson, topicsBeingWritten } from "./read-frame.ts";
import { readTables, tableNames } from "./read-tables.ts";

/** Past this many statements, frames are taken only between steps, so that a long loop stays quick. */
const MAX_WATCHED_STATEMENTS = 500;

type Work<Result> = (tx: Transaction) => Promise<Result>;

export class Observer {
  /** The backend to give the scenario. */
  readonly backend: Backend;

  readonly #inner: Backend;
  readonly #record: (entry: Entry) => void;
  readonly #lockers = new Lockers();
  #frame: Frame = { elapsedMs: 0, topics: [], lockers: [], tables: [] };
  #baseline: { tables: string[]; nowMs: number } | undefined;
  #statements = 0;
  /** How many transactions have PGlite's connection, or wait for it. */
  #exclusive = 0;

  constructor(inner: Backend, record: (entry: Entry) => void) {
    this.#inner = inner;
    this.#record = record;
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
    this.#baseline = { tables: await tableNames(database), nowMs: await nowMs(database) };
  }

  /** A scenario or the console may have dropped or locked what a frame is read from. The last frame then stays. */
  async takeFrame(): Promise<void> {
    const baseline = this.#baseline;
    if (!baseline) return;
    try {
      if (this.#lockers.anyOpen) this.#lockers.see(await nameLocks(this.#inner, SCHEMA));
      const lockers = this.#lockers.list();
      await this.#inner.database.transaction(async (tx) =>
        this.#show({
          elapsedMs: await nowMs(tx) - baseline.nowMs,
          topics: await readTopics(tx, this.#frame.topics),
          tables: await readTables(tx, baseline.tables),
          lockers,
        })
      );
    } catch {
      // See above.
    }
  }

  /** Takes the frame that the last statements went without. Inside a transaction it would have to wait. */
  async catchUp(): Promise<void> {
    if (this.#statements >= MAX_WATCHED_STATEMENTS && this.#exclusive === 0) await this.takeFrame();
  }

  readonly afterStatement = async (): Promise<void> => {
    if (this.#statements < MAX_WATCHED_STATEMENTS) await this.takeFrame();
  };

  #show(frame: Frame): void {
    if (JSON.stringify(frame) === JSON.stringify(this.#frame)) return;
    this.#frame = frame;
    this.#record({ kind: "frame", frame });
  }

  #log(text: string, details: { params?: unknown[]; error?: string; connection?: string } = {}): void {
    if (!this.#baseline) return;
    this.#statements++;
    const params = (details.params ?? []).map((param) => param === null ? "NULL" : String(param).slice(0, 500));
    this.#record({ kind: "sql", text, ...details, params });
  }

  async #send<Row>(db: Queryable, text: string, params?: unknown[], connection?: string): Promise<{ rows: Row[] }> {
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
        if (this.#statements < MAX_WATCHED_STATEMENTS && /\.produce_(one_)?\d/.test(text) && this.#baseline) {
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

async function nowMs(db: Queryable): Promise<number> {
  const [row] = await selectJson<{ now: string }>(db, `SELECT ${SCHEMA}.now()`);
  return Date.parse(row!.now);
}
