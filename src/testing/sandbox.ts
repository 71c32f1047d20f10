import type { PGlite } from "@electric-sql/pglite";
import type { Database, Transaction } from "../model/database.ts";
import type { OpenTransaction } from "./open-transaction.ts";

/** A migrated part of a database, with a clock table, that only one harness sees. */
export interface Sandbox<Native = unknown> {
  /** The library's schema. */
  readonly schema: string;
  /** For the test. Plain table names are the sandbox's own. */
  readonly database: Database<Native>;
  /** For the harness's client, which names every table in full. Its transactions are as those of `database`. */
  readonly clientDatabase: Database<Native>;
  readonly pglite: PGlite | undefined;
  /** Runs the test's `setup`. */
  setUp(work: () => unknown): Promise<void>;
  /** Runs any number of statements. */
  runScript(sql: string): Promise<unknown>;
  openTransaction<Result>(fn: (tx: Transaction<Native>) => Result | Promise<Result>): Promise<OpenTransaction<Result>>;
  /** Rolls back the transactions that are still open, and removes all that the test made. */
  close(): Promise<void>;
}

/** Ends a sandbox's use, so that what a test left running can neither write nor keep its locks. */
export class Closer {
  closed = false;
  readonly #aborts = new Set<(error: Error) => void>();
  readonly #message: string;

  constructor(message: string) {
    this.#message = message;
  }

  assertOpen(): void {
    if (this.closed) throw new Error(this.#message);
  }

  /** Settles as `work` does, or rejects at `close`. */
  race<Result>(work: () => Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.assertOpen();
      this.#aborts.add(reject);
      Promise.resolve().then(work).then(resolve, reject).finally(() => this.#aborts.delete(reject));
    });
  }

  close(): void {
    this.closed = true;
    for (const abort of this.#aborts) abort(new Error(this.#message));
  }
}
