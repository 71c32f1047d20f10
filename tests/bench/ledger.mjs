/** Counts what one group handles, so that a contender cannot gain by losing, repeating or reordering messages. */
export class Ledger {
  #seen;
  #left;
  #lastOfKey;
  #fault;
  #complete = deferred();

  /** Expects the messages 0 to `count` - 1. With `keys`, message n has the key n % keys, and order is checked too. */
  constructor(count, keys) {
    this.#seen = new Uint8Array(count);
    this.#left = count;
    if (keys) this.#lastOfKey = new Int32Array(keys).fill(-1);
  }

  /** It never throws, since a contender would take that for a failed attempt and carry on. */
  record = ({ n }) => {
    if (this.#seen[n] !== 0) return this.#fail(`Message ${n} was handled twice, or should not have been delivered`);
    this.#seen[n] = 1;
    if (this.#lastOfKey) {
      const key = n % this.#lastOfKey.length;
      if (this.#lastOfKey[key] > n) this.#fail(`Message ${n} was handled after a later one of its key`);
      this.#lastOfKey[key] = n;
    }
    if (--this.#left === 0) this.#complete.resolve();
  };

  /** For messages that were never sent. */
  excuse(count) {
    if ((this.#left -= count) === 0) this.#complete.resolve();
  }

  /** Resolves when every message has been handled, or at the first fault. */
  get complete() {
    return this.#complete.promise;
  }

  check() {
    if (this.#fault) throw new Error(this.#fault);
    if (this.#left > 0) throw new Error(`${this.#left} of ${this.#seen.length} messages were never handled`);
  }

  #fail(fault) {
    this.#fault ??= fault;
    this.#complete.resolve();
  }
}

function deferred() {
  let resolve;
  return { promise: new Promise((given) => resolve = given), resolve };
}
