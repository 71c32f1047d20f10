/** Gives PGlite's one connection to a harness's statements and transactions, one after another. */
import { after } from "../../util/timers.ts";

/** Less than the five seconds after which Vitest and Bun give a test up. */
const STALL_MS = 2000;

export class Turns {
  readonly #inTransaction: () => boolean;
  #last: Promise<unknown> = Promise.resolve();
  #unfinished = 0;
  #cancelWatch: (() => void) | undefined;

  constructor(inTransaction: () => boolean) {
    this.#inTransaction = inTransaction;
  }

  take<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#unfinished++;
    this.#watch();
    const result = this.#last.then(work).finally(() => {
      this.#unfinished--;
      this.#cancelWatch?.();
      this.#cancelWatch = undefined;
      this.#watch();
    });
    this.#last = result.catch(() => {});
    return result;
  }

  #watch(): void {
    if (this.#unfinished < 2) return;
    this.#cancelWatch ??= after(STALL_MS, () => {
      if (!this.#inTransaction()) return;
      console.warn(
        `pgtopic/testing: a statement has waited ${STALL_MS} ms for an open transaction. PGlite has one connection, ` +
          "so inside a transaction every query must go through its tx, and produce must be given { tx }.",
      );
    });
  }
}
