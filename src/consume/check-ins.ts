/** While handlers run, this sends their progress and finds out which of their messages have been cancelled. */
import { after, performance } from "../util/timers.ts";
import type { Job, OpenLease } from "./lease/open-lease.ts";
import { ReportBatch } from "./lease/reports.ts";
import type { Member } from "./member.ts";

/** The least time between two check-ins. A lease that ends within its poll interval causes none. */
const PAUSE_MS = 200;

export class CheckIns {
  readonly #member: Member;
  readonly #leases: ReadonlySet<OpenLease>;
  readonly #intervalMs: number;
  readonly #onCancel: (job: Job) => void;
  /** On a single connection, a call would only wait for the handler's transaction. */
  readonly #canSend: boolean;
  /** The jobs whose latest progress has not been sent. */
  readonly #progressed = new Set<Job>();
  /** A lease that was last checked before `at` may have a cancelled message, and is checked `waitMs` later. */
  #doubt = { at: -Infinity, waitMs: 0 };
  #notBefore = 0;
  #timer: { at: number; cancel(): void } | undefined;
  #isSending = false;

  constructor(member: Member, leases: ReadonlySet<OpenLease>, intervalMs: number, onCancel: (job: Job) => void) {
    this.#member = member;
    this.#leases = leases;
    this.#intervalMs = intervalMs;
    this.#onCancel = onCancel;
    this.#canSend = !member.settings.transactional || member.group.transactions!.pool.size > 1;
  }

  onProgress(job: Job): void {
    if (this.#canSend && !this.#progressed.has(job) && this.#progressed.add(job).size === 1) this.plan();
  }

  /** A message has been cancelled, or a notification of that may have been missed. */
  doubt(isSure: boolean): void {
    this.#doubt = { at: performance.now(), waitMs: isSure ? 0 : PAUSE_MS };
    this.plan();
  }

  /** Call it when a lease starts to run. */
  plan(): void {
    if (this.#isSending || !this.#canSend) return;
    const at = this.#dueAt();
    if (at >= (this.#timer?.at ?? Infinity)) return;
    this.close();
    this.#timer = { at, cancel: after(at - performance.now(), () => void this.#send()) };
  }

  close(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }

  #running(): OpenLease[] {
    return [...this.#leases].filter((lease) => lease.isRunning && !lease.outcomes.finished);
  }

  #dueAt(): number {
    const { at, waitMs } = this.#doubt;
    const times = this.#running().map(({ checkedAt }) =>
      this.#progressed.size > 0 ? 0 : Math.min(checkedAt + this.#intervalMs, checkedAt < at ? at + waitMs : Infinity)
    );
    return Math.max(this.#notBefore, Math.min(...times));
  }

  async #send(): Promise<void> {
    this.#timer = undefined;
    for (const job of this.#progressed) if (!job.message) this.#progressed.delete(job);
    const now = performance.now();
    if (this.#dueAt() > now) return this.plan();
    const leases = this.#running();
    const batch = new ReportBatch(this.#member.settings.keepFor, leases[0]!.claim.maxReportBytes);
    const sent = [...this.#progressed].filter((job) => batch.add("progress", job.id, job.progress));
    for (const job of sent) this.#progressed.delete(job);
    for (const lease of leases) lease.checkedAt = now;
    this.#isSending = true;
    try {
      const cancelled = new Set(
        await this.#member.group.checkIn(leases.map(({ claim }) => claim.token!), batch.reports),
      );
      for (const { outcomes } of cancelled.size > 0 ? leases : []) {
        for (const job of outcomes.jobs) if (cancelled.has(job.id)) this.#onCancel(job);
      }
    } catch {
      // The leases' renewals report an outage.
      for (const job of sent) this.#progressed.add(job);
      this.doubt(false);
    }
    this.#isSending = false;
    this.#notBefore = now + PAUSE_MS;
    this.plan();
  }
}
