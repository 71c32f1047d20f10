/** Makes a transaction that an ORM or a driver begins and ends keep the contract of `Database.transaction`. */
import type { CallOptions, Queryable, Transaction } from "../src/model/database.ts";
import { sleep } from "../src/util/timers.ts";
import { notCommitted, transactionEnded } from "./fence.ts";

export const ROLLBACK_TO_SAVEPOINT = /^\s*rollback\s+(?:work\s+|transaction\s+)?to\b/i;

/** The time in which one transaction or savepoint takes statements. */
export class Scope {
  readonly #parent: Scope | undefined;
  readonly #pending = new Set<Promise<unknown>>();
  #closed = false;
  #lost: unknown;

  constructor(parent?: Scope) {
    this.#parent = parent;
  }

  get isOpen(): boolean {
    return !this.#closed && (this.#parent?.isOpen ?? true);
  }

  send<Result>(statement: () => PromiseLike<Result>): Promise<Result> {
    if (!this.isOpen) return Promise.reject(this.#lost ?? transactionEnded());
    const result = Promise.resolve(this.#parent ? this.#parent.send(statement) : statement());
    this.#pending.add(result);
    return result.finally(() => this.#pending.delete(result));
  }

  /** The transaction has ended under its callback, whose further statements get the same error. */
  lose(error: unknown): void {
    if (!this.#closed) this.#lost = error;
    this.#closed = true;
  }

  /** Waits for what was sent, since an ORM passes a statement on later, and it could land behind the ROLLBACK. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#pending);
  }
}

export interface Transactor<Handle, Native> {
  /** Commits when `body` resolves, and rolls back when it rejects. */
  begin(body: (handle: Handle) => Promise<void>): PromiseLike<unknown>;
  /** `native` has to refuse statements once `scope` has closed. */
  adapt(handle: Handle, scope: Scope): Transaction<Native>;
  /** Present for a savepoint. A transaction that the caller began has no scope. */
  within?: { scope: Scope | undefined } | undefined;
  /**
   * postgres.js rolls back if any statement failed, even one that ROLLBACK TO has undone. And version 3 tells `begin` of
   * a lost connection only after the statement, and ends the process if a rollback is sent in between.
   */
  isPostgresJs?: boolean;
}

export async function inScope<Handle, Native, Result>(
  { begin, adapt, within, isPostgresJs }: Transactor<Handle, Native>,
  fn: (tx: Transaction<Native>) => Promise<Result>,
  options?: CallOptions,
): Promise<Result> {
  const parent = within?.scope;
  const scope = new Scope(parent);
  let ended = false;
  let result!: Result;
  let failure: { error: unknown } | undefined;
  let ownCommit: Promise<unknown> | undefined;

  async function work({ native, query, script }: Transaction<Native>): Promise<boolean> {
    let recovered = false;
    try {
      options?.signal?.throwIfAborted();
      result = await fn({
        native,
        async query<Row>(text: string, params?: unknown[]): Promise<{ rows: Row[] }> {
          if (isPostgresJs && ROLLBACK_TO_SAVEPOINT.test(text)) {
            recovered = true;
            await sleep(0);
          }
          return await scope.send(() => query<Row>(text, params));
        },
        ...script && { script: (text: string) => scope.send(() => script(text)) },
      });
    } finally {
      await scope.close();
    }
    if (!within && !isStale()) await assertCanCommit({ query });
    return recovered;
  }

  const isStale = (): boolean => ended || parent?.isOpen === false;

  // After a lost connection, or the end of the enclosing transaction, the connection may serve someone else. If the body
  // settled then, its COMMIT or ROLLBACK would end their transaction.
  const ending = new Promise((resolve, reject) => {
    begin(async (handle) => {
      const tx = adapt(handle, scope);
      const recovered = await work(tx).catch((error: unknown) => void (failure = { error }));
      if (failure && isPostgresJs) await sleep(0);
      if (isStale()) return new Promise(() => reject(transactionEnded()));
      if (failure) throw failure.error;
      if (!recovered || within) return;
      // This leaves `begin` an empty transaction to roll back. It is not awaited, so that nothing gets between the two.
      ownCommit = tx.query("COMMIT AND CHAIN");
      ownCommit.catch(() => {});
      throw notCommitted();
    }).then(resolve, (error: unknown) => {
      ended = true;
      scope.lose(error);
      reject(error);
    });
  });

  try {
    await ending;
  } catch (error) {
    // A failed ROLLBACK would hide the error that caused it.
    await (ownCommit ?? Promise.reject(failure ? failure.error : error));
  }
  return result;
}

/** Some ORMs report success when a failed statement turns COMMIT into a rollback, or a deferred constraint fails it. */
async function assertCanCommit(tx: Queryable): Promise<void> {
  await tx.query("SET CONSTRAINTS ALL IMMEDIATE").catch((error: unknown) => {
    throw Object(error).code === "25P02" ? notCommitted() : error;
  });
}
