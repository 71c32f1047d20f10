/** Remembers the order in which each connection's locks appeared, and keeps them in view after it has ended. */
import type { AdvisoryLock } from "../../backend/backend.ts";
import type { Locker } from "../picture/frame.ts";

export class Lockers {
  readonly #latest = new Map<string, Locker>();

  get anyOpen(): boolean {
    return [...this.#latest.values()].some(({ outcome }) => !outcome);
  }

  /** Replaces the connection's last transaction. Returns the function that ends the new one. */
  begin(connection: string): (outcome: Locker["outcome"]) => void {
    const locker: Locker = { connection, locks: [] };
    this.#latest.set(connection, locker);
    return (outcome) => locker.outcome = outcome;
  }

  see(present: readonly (AdvisoryLock & { name: string })[]): void {
    for (const { connection, key, name, granted } of present) {
      const { locks } = this.#latest.get(connection)!;
      let lock = locks.find((each) => each.key === key);
      if (!lock) locks.push(lock = { key, name, granted });
      Object.assign(lock, { name, granted });
      if (!granted) {
        lock.blocker = present.find((each) => each.granted && each.key === key)?.connection ?? lock.blocker;
      }
    }
  }

  list(): Locker[] {
    return structuredClone([...this.#latest.values()].filter(({ locks }) => locks.length > 0));
  }
}
