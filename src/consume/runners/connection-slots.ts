/** Bounds how many of a pool's connections transactional handlers hold, over all the consumers that share the pool. */
import type { Pool } from "../../model/database.ts";
import { after } from "../../util/timers.ts";

/** How long a slot is kept for a consumer that has waited for it, and has to claim again. */
const RESERVE_MS = 1000;

interface Semaphore {
  taken: number;
  /** First in, first out, so a busy consumer cannot starve another. */
  waiters: { owner: ConnectionSlots; grant(): void }[];
}

const semaphores = new WeakMap<Pool, Semaphore>();

/** One consumer's access to the pool's semaphore. */
export class ConnectionSlots {
  readonly #semaphore: Semaphore;
  readonly #limit: number;
  #cancelReserve: (() => void) | undefined;
  #closed = false;

  constructor(pool: Pool, limit: number) {
    this.#semaphore = semaphores.get(pool) ?? { taken: 0, waiters: [] };
    semaphores.set(pool, this.#semaphore);
    this.#limit = limit;
  }

  get waiting(): boolean {
    return this.#semaphore.waiters.some(({ owner }) => owner === this);
  }

  /** Whether `take` would not have to wait. */
  get available(): boolean {
    return this.#cancelReserve !== undefined || this.#semaphore.taken < this.#limit;
  }

  /** Must be followed by `release` or `reserve`. It never resolves once `close` has been called. */
  async take(): Promise<void> {
    const semaphore = this.#semaphore;
    if (this.#unreserve()) return;
    if (semaphore.taken < this.#limit) semaphore.taken++;
    else await new Promise<void>((grant) => semaphore.waiters.push({ owner: this, grant }));
  }

  release(): void {
    const semaphore = this.#semaphore;
    const index = semaphore.waiters.findIndex(({ owner }) => semaphore.taken <= owner.#limit);
    if (index < 0) semaphore.taken--;
    else semaphore.waiters.splice(index, 1)[0]!.grant();
  }

  /** Keeps the slot for this consumer's next `take`, which would otherwise go to the back of the queue. */
  reserve(): void {
    const { waiters } = this.#semaphore;
    const own = waiters.findIndex(({ owner }) => owner === this);
    if (own >= 0) waiters.splice(own, 1)[0]!.grant();
    else if (this.#closed || this.#cancelReserve) this.release();
    else this.#cancelReserve = after(RESERVE_MS, () => this.releaseReserved());
  }

  releaseReserved(): void {
    if (this.#unreserve()) this.release();
  }

  close(): void {
    this.#closed = true;
    this.#semaphore.waiters = this.#semaphore.waiters.filter(({ owner }) => owner !== this);
    this.releaseReserved();
  }

  /** Returns whether a slot was reserved. */
  #unreserve(): boolean {
    const cancel = this.#cancelReserve;
    this.#cancelReserve = undefined;
    cancel?.();
    return cancel !== undefined;
  }
}
