/** The stage's concurrent transactions. Those that a scenario leaves open are rolled back when it ends. */
import type { Transaction } from "pgtopic";
import type { OpenTransaction } from "pgtopic/testing";
import { endingOnce } from "../src/testing/open-transaction.ts";
import type { Backend } from "./backend/backend.ts";
import { LockNames } from "./lock-names.ts";
import type { Connection, NameLock } from "./stage.ts";

export class Connections {
  readonly #backend: Backend;
  readonly #lockNames: LockNames;
  /** Each rolls back a transaction that is still open. */
  readonly #rollbacks = new Set<() => Promise<unknown>>();

  constructor(backend: Backend, schema: string) {
    this.#backend = backend;
    this.#lockNames = new LockNames(backend, schema);
  }

  connect(name: string): Connection {
    let onLock: ((resume: () => void) => void) | undefined;
    const countLocks = async (): Promise<number> =>
      (await this.#backend.locks()).filter(({ connection }) => connection === name).length;

    const lockNames = this.#lockNames;
    const pausing = (tx: Transaction): Transaction => ({
      native: tx.native,
      async query<Row>(text: string, params?: unknown[]): Promise<{ rows: Row[] }> {
        lockNames.hear(text, params);
        const before = onLock ? await countLocks() : Infinity;
        const result = await tx.query<Row>(text, params);
        const paused = onLock;
        if (paused && await countLocks() > before) {
          onLock = undefined;
          await new Promise<void>(paused);
        }
        return result;
      },
    });
    const transaction: Connection["transaction"] = (work) => this.#transaction(name, (tx) => work(pausing(tx)));
    return {
      ...this.#backend.database,
      query: <Row>(text: string, params?: unknown[]) => transaction((tx) => tx.query<Row>(text, params)),
      transaction,
      pauseAtNextLock: () => new Promise((resolve) => onLock = resolve),
    };
  }

  async openTransaction<Result>(work: (tx: Transaction) => Promise<Result>): Promise<OpenTransaction<Result>> {
    const open = endingOnce(await this.#backend.openTransaction(work));
    this.#rollbacks.add(open.rollback);
    return open;
  }

  async close(): Promise<void> {
    // Rolling back one that has committed is refused, and does nothing.
    await Promise.allSettled([...this.#rollbacks].map((rollback) => rollback()));
  }

  #transaction<Result>(name: string, work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    let abort!: (error: Error) => void;
    const aborted = new Promise<never>((_, reject) => abort = reject);
    aborted.catch(() => {});
    const ended = this.#backend.concurrently(name, (tx) => Promise.race([work(tx), aborted]));
    const rollback = (): Promise<unknown> => {
      abort(new Error(`The scenario ended with a transaction open on "${name}"`));
      return ended;
    };
    this.#rollbacks.add(rollback);
    return ended.finally(() => this.#rollbacks.delete(rollback));
  }

  async locks(): Promise<NameLock[]> {
    return (await this.#lockNames.locks()).map(({ connection, name, granted }) => ({ connection, name, granted }));
  }
}
