/** The rows that a group passed without listing their type, by docs/versions.md. */
import type { Row } from "./log.ts";
import { type Type, typeOf } from "./types.ts";

export class Skipped {
  #rows: Row[] = [];
  /**
   * The types whose stretch of the log is open, with the rows that a binding has left out since its end. They become
   * part of it if it goes on.
   */
  readonly #open = new Map<Type, Row[]>();

  /** `eligible` says that the group would have received the row, had it listed its type. */
  pass(row: Row, eligible: boolean): void {
    const type = typeOf(row);
    if (!eligible) return void this.#open.get(type)?.push(row);
    this.#rows.push(...this.#open.get(type) ?? [], row);
    this.#open.set(type, []);
  }

  /** After a seek or a new declaration. The cursor will pass the rows beyond it again. */
  endStretches(claimed: number): void {
    this.#open.clear();
    this.take(({ id }) => id > claimed);
  }

  has(row: Row): boolean {
    return this.#rows.includes(row);
  }

  /** Forgets these rows, and returns them. */
  take(chosen: (row: Row) => boolean): Row[] {
    const taken = this.#rows.filter(chosen);
    this.#rows = this.#rows.filter((row) => !chosen(row));
    return taken;
  }
}
