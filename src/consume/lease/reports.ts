import type { Reports } from "../../model/lease.ts";

/** What a report takes beside its text. */
const ENTRY_CHARS = 16;

/** The results and progress that one call of the store carries. */
export class ReportBatch {
  reports: Reports | undefined;
  /** Something did not fit. */
  isFull = false;
  readonly #keepFor: number;
  #roomChars: number;

  constructor(keepFor: number, maxChars: number) {
    this.#keepFor = keepFor;
    this.#roomChars = maxChars;
  }

  /** Returns false if the report has to wait for another call. The first always fits. */
  add(kind: "results" | "progress", id: number, json: string | undefined): boolean {
    if (json === undefined) return true;
    this.#roomChars -= json.length + ENTRY_CHARS;
    this.isFull = this.reports !== undefined && this.#roomChars < 0;
    if (this.isFull) return false;
    ((this.reports ??= { keepFor: this.#keepFor })[kind] ??= {})[id] = json;
    return true;
  }
}
