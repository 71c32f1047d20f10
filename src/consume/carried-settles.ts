/** Finished leases that wait for the next claim to settle them. A settle of their own would wait for its lock anyway. */
import type { Reports } from "../model/lease.ts";
import { after } from "../util/timers.ts";
import type { OpenLease } from "./lease/open-lease.ts";

/** A claim that takes longer may be stuck, and the leases that wait for it must not expire. */
const MAX_WAIT_MS = 100;

export interface Carried {
  lease: OpenLease;
  reports: Reports | undefined;
  resolve(isSettled: boolean): void;
}

export class CarriedSettles {
  readonly #waitMs: number;
  readonly #waiting: Carried[] = [];
  #cancelTimer: (() => void) | undefined;

  constructor(leaseMs: number) {
    this.#waitMs = Math.min(MAX_WAIT_MS, leaseMs / 6);
  }

  get size(): number {
    return this.#waiting.length;
  }

  /** Resolves to whether a claim has settled the lease. A claim has room for one lease's reports, which comes first. */
  add(lease: OpenLease, reports: Reports | undefined, isBehindClaim: boolean): Promise<boolean> {
    return new Promise((resolve) => {
      if (reports && this.#waiting[0]?.reports) return resolve(false);
      this.#waiting[reports ? "unshift" : "push"]({ lease, reports, resolve });
      if (isBehindClaim) this.#cancelTimer ??= after(this.#waitMs, () => this.dismiss());
    });
  }

  /** The caller has to resolve each. */
  take(): Carried[] {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    return this.#waiting.splice(0);
  }

  /** Leaves them to settle by themselves. */
  dismiss(): void {
    for (const { resolve } of this.take()) resolve(false);
  }
}
