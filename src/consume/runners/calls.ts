/** Runs handlers: gives each its signal, and abandons one that times out. */
import { PgTopicError } from "../../model/errors.ts";
import { formatDuration } from "../../util/duration.ts";
import { isThenable } from "../../util/kinds.ts";
import { after, performance } from "../../util/timers.ts";
import type { OpenLease } from "../lease/open-lease.ts";

/** How a handler failed. */
export interface Thrown {
  error: unknown;
  /** It was aborted for a reason that is not the message's fault, so no attempt is used. */
  interrupted: boolean;
  /** It may still be running. */
  abandoned: boolean;
}

/** One run of a handler, which gets this as its context. */
export class Call {
  /** Set by `Calls.run`, as is `now`. */
  topic = "";
  now!: () => Date;
  #controller: AbortController | undefined;

  /** Created lazily: most handlers never read it, and a signal costs more than the rest of a delivery. */
  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  static abort(call: Call, reason: Error): void {
    (call.#controller ??= new AbortController()).abort(reason);
  }
}

interface Running {
  call: Call;
  lease: OpenLease;
  startedAt: number;
  interrupted: boolean;
  onEnd(thrown?: Thrown): void;
}

const RESOLVED = Promise.resolve();

export class Calls {
  readonly #topic: string;
  readonly #timeoutMs: number;
  /**
   * In start order, so the first one times out first, and one timer serves them all. A `Set` would be slower: it
   * reallocates its table when entries keep coming and going.
   */
  readonly #running: Running[] = [];
  #cancelTimer: (() => void) | undefined;

  constructor(topic: string, timeoutMs: number) {
    this.#topic = topic;
    this.#timeoutMs = timeoutMs;
  }

  get size(): number {
    return this.#running.length;
  }

  /**
   * Resolves once the handler has returned. Calls `onEnd` exactly once: by then, if the handler returned no promise.
   *
   * The handler gets a microtask of its own. If it calls `enterWith` on an `AsyncLocalStorage`, everything else in that
   * microtask inherits the store, and that would be the next message's handler.
   */
  async run(
    lease: OpenLease,
    call: Call,
    startedAt: number,
    invoke: () => unknown,
    onEnd: (thrown?: Thrown) => void,
  ): Promise<void> {
    call.topic = this.#topic;
    const { claim } = lease;
    call.now = claim.clock ?? ((): Date => new Date(Date.parse(claim.now) + performance.now() - claim.receivedAt));
    const running: Running = { call, lease, startedAt, interrupted: false, onEnd };
    this.#running.push(running);
    this.#cancelTimer ??= after(this.#timeoutMs, () => this.#expire());
    let result: unknown;
    let thrown: Thrown | undefined;
    void RESOLVED.then(() => {
      try {
        result = invoke();
      } catch (error) {
        thrown = { error, interrupted: false, abandoned: false };
      }
    });
    await RESOLVED;
    if (!isThenable(result)) return this.#end(running, thrown);
    Promise.resolve(result).then(
      () => this.#end(running),
      (error: unknown) => this.#end(running, { error, interrupted: running.interrupted, abandoned: false }),
    );
  }

  /** Aborts the signals of one lease's handlers, or of all. */
  interrupt(reason: Error, lease?: OpenLease): void {
    for (const running of [...this.#running]) {
      if (lease && running.lease !== lease) continue;
      running.interrupted = true;
      Call.abort(running.call, reason);
    }
  }

  /** Stops waiting for the handlers that have ignored their signals. */
  abandonAll(error: Error): void {
    for (const running of [...this.#running]) this.#end(running, { error, interrupted: true, abandoned: true });
  }

  close(): void {
    this.#cancelTimer?.();
  }

  #end(running: Running, thrown?: Thrown): void {
    const index = this.#running.indexOf(running);
    if (index < 0) return;
    if (index === this.#running.length - 1) this.#running.pop();
    else this.#running.splice(index, 1);
    running.onEnd(thrown);
  }

  #expire(): void {
    for (let running; (running = this.#running[0]);) {
      const leftMs = running.startedAt + this.#timeoutMs - performance.now();
      if (leftMs > 0) {
        this.#cancelTimer = after(leftMs, () => this.#expire());
        return;
      }
      const error = new PgTopicError(
        "HANDLER_TIMEOUT",
        `The handler timed out after ${formatDuration(this.#timeoutMs)}`,
        {
          hint: "Pass context.signal to what the handler waits for, or raise the consumer's timeout.",
        },
      );
      Call.abort(running.call, error);
      this.#end(running, { error, interrupted: running.interrupted, abandoned: true });
    }
    this.#cancelTimer = undefined;
  }
}
