/** Stands in for the notifications that producers leave out. functions/shared/notify.sql has their side. */
import type { WakeReason } from "../../model/store.ts";
import { backoffMs, performance, sleep } from "../../util/timers.ts";
import type { Context } from "../context.ts";
import { watchedDatabase } from "../deadline.ts";
import { execute } from "../sql.ts";

const TICK_MS = 10;
/** The longest between checks on a silent producer whose transaction outlasts the period. */
const MAX_PAUSE_MS = 250;

/** For one topic that a client listens to. */
export class QuietPeriod {
  readonly #context: Context;
  readonly #topicId: number;
  readonly #wake: (reason: WakeReason) => void;
  /** Aborts to end a pause. Undefined while nothing is followed. */
  #pause: AbortController | undefined;
  #reason: WakeReason = "message";
  #closed = false;

  constructor(context: Context, topicId: number, wake: (reason: WakeReason) => void) {
    this.#context = context;
    this.#topicId = topicId;
    this.#wake = wake;
  }

  /** Wakes once for `reason`, and then for as long as a producer may commit without notifying. */
  follow(reason: WakeReason): void {
    if (this.#context.capabilities.embedded) return this.#wake(reason);
    if (reason !== "message") this.#reason = reason;
    if (this.#pause) this.#pause.abort();
    else void this.#run();
  }

  close(): void {
    this.#closed = true;
    this.#pause?.abort();
  }

  async #run(): Promise<void> {
    for (let tries = 0; !this.#closed;) {
      const { signal } = this.#pause = new AbortController();
      const leftMs = await this.#silentMs();
      // After the check, so that it covers every producer that the check saw as ended.
      this.#wake(this.#reason);
      this.#reason = "message";
      if (leftMs === null && !signal.aborted) break;
      tries = leftMs === 0 && !signal.aborted ? tries + 1 : 0;
      if (leftMs === 0) await sleep(backoffMs(tries, TICK_MS / 2, MAX_PAUSE_MS), signal);
      else if (leftMs) await this.#tickFor(leftMs);
    }
    this.#pause = undefined;
  }

  async #tickFor(ms: number): Promise<void> {
    for (const end = performance.now() + ms; !this.#closed && performance.now() < end;) {
      await sleep(TICK_MS);
      this.#wake("message");
    }
  }

  /** An error ends the following. The callers also poll, and their own statements report it. */
  async #silentMs(): Promise<number | null> {
    const [row] = await execute<{ ms: string | null }>(
      watchedDatabase(this.#context),
      `SELECT ${this.#context.names.schema}.silent_ms($1::bigint)::text AS ms`,
      [this.#topicId],
    )
      .catch(() => []);
    return row?.ms ? Number(row.ms) : null;
  }
}
