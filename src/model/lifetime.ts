import { onAbort } from "../util/timers.ts";
import { PgTopicError } from "./errors.ts";

/** Tracks a client's running work, so that `close` can shut it down gracefully. */
export class Lifetime {
  readonly #loops = new Map<AbortController, Promise<unknown>>();
  readonly #work = new Set<Promise<unknown>>();
  readonly #watchers = new Set<() => void>();
  #closing: Promise<void> | undefined;
  #closed = false;

  /** Runs a loop until it ends, or until `signal` or `close` aborts the signal that it is given. */
  async run<Result>(signal: AbortSignal | undefined, loop: (stop: AbortSignal) => Promise<Result>): Promise<Result> {
    if (this.#closing) throw closedError();
    const controller = new AbortController();
    const forget = onAbort(signal, () => controller.abort());
    try {
      const running = loop(controller.signal);
      this.#loops.set(controller, running);
      return await running;
    } finally {
      this.#loops.delete(controller);
      forget();
    }
  }

  /** Calls `watcher` when `close` is or has been called, unless the returned function is called first. */
  onClose(watcher: () => void): () => void {
    if (this.#closing) watcher();
    else this.#watchers.add(watcher);
    return () => void this.#watchers.delete(watcher);
  }

  /** Makes `close` wait for the work. */
  track<Result>(work: Promise<Result>): Promise<Result> {
    const forget = (): void => void this.#work.delete(work);
    this.#work.add(work);
    work.then(forget, forget);
    return work;
  }

  /** Handlers may still produce during a shutdown, so this throws only once they have all finished. */
  assertOpen(): void {
    if (this.#closed) throw closedError();
  }

  close(): Promise<void> {
    return this.#closing ??= (async (): Promise<void> => {
      for (const watcher of this.#watchers) watcher();
      for (const controller of this.#loops.keys()) controller.abort();
      await Promise.allSettled(this.#loops.values());
      this.#closed = true;
      while (this.#work.size > 0) await Promise.allSettled(this.#work);
    })();
  }
}

function closedError(): PgTopicError {
  return new PgTopicError("CLIENT_CLOSED", "The client is closed", { hint: "Make a new one with createClient." });
}
