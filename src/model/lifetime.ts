import { perRequest } from "../util/per-request.ts";
import { onAbort } from "../util/timers.ts";
import { PgTopicError } from "./errors.ts";

/** Tracks a client's running work, so that `close` can shut it down gracefully. */
export class Lifetime {
  readonly #running = perRequest(
    () => ({ loops: new Set<Promise<unknown>>(), work: new Set<Promise<unknown>>(), stops: new Set<() => void>() }),
    ({ loops, work, stops }) => loops.size + work.size + stops.size,
  );
  #closing: Promise<void> | undefined;
  #closed = false;

  /** Runs a loop until it ends, or until `signal` or `close` aborts the signal that it is given. */
  async run<Result>(signal: AbortSignal | undefined, loop: (stop: AbortSignal) => Promise<Result>): Promise<Result> {
    if (this.#closing) throw closedError();
    const controller = new AbortController();
    const cleanups = [onAbort(signal, () => controller.abort()), this.onClose(() => controller.abort())];
    try {
      return await keepIn(this.#running().loops, loop(controller.signal));
    } finally {
      for (const cleanup of cleanups) cleanup();
    }
  }

  /** Calls `watcher` when `close` is or has been called, unless the returned function is called first. */
  onClose(watcher: () => void): () => void {
    const { stops } = this.#running();
    if (this.#closing) watcher();
    else stops.add(watcher);
    return () => void stops.delete(watcher);
  }

  /** Makes `close` wait for the work. */
  track<Result>(work: Promise<Result>): Promise<Result> {
    return keepIn(this.#running().work, work);
  }

  /** Handlers may still produce during a shutdown, so this throws only once they have all finished. */
  assertOpen(): void {
    if (this.#closed) throw closedError();
  }

  close(): Promise<void> {
    return this.#closing ??= (async (): Promise<void> => {
      const { loops, stops } = this.#running();
      for (const stop of stops) stop();
      await Promise.allSettled(loops);
      this.#closed = true;
      const { work } = this.#running();
      while (work.size > 0) await Promise.allSettled(work);
    })();
  }
}

function keepIn<Result>(running: Set<Promise<unknown>>, work: Promise<Result>): Promise<Result> {
  const forget = (): void => void running.delete(work);
  running.add(work);
  work.then(forget, forget);
  return work;
}

export function closedError(): PgTopicError {
  return new PgTopicError("CLIENT_CLOSED", "The client is closed", { hint: "Make a new one with createClient." });
}
