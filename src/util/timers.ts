/** Every wait and every measurement of time in the library goes through here, so that fake timers cannot stop it. */

export interface Timers {
  /** Monotonic milliseconds. */
  now(): number;
  /** Calls `fn` after `ms`, unless the returned function is called first. */
  start(ms: number, fn: () => void): () => void;
  /** Calls `fn` in the next turn of the event loop. */
  defer(fn: () => void): void;
}

function captureGlobalTimers(): Timers {
  const { setTimeout, clearTimeout, performance } = globalThis;
  const { setImmediate = setTimeout } = globalThis as { setImmediate?: (fn: () => void) => unknown };
  return {
    now: performance.now.bind(performance),
    start(ms, fn): () => void {
      const timer = setTimeout(fn, ms);
      return () => clearTimeout(timer);
    },
    defer: (fn) => void setImmediate(fn),
  };
}

let timers: Timers = /* @__PURE__ */ captureGlobalTimers();

/** For the test harness: the globals may have been fake already when this module loaded. */
export function replaceTimers(real: Timers): void {
  timers = real;
}

/** Import this in place of the global. */
export const performance: Pick<Timers, "now"> = { now: () => timers.now() };

/** Timers overflow beyond this, and then fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Calls `fn` after `ms`, however long that is, unless the returned function is called first. */
export function after(ms: number, fn: () => void): () => void {
  let cancel: () => void;
  const arm = (leftMs: number): void => {
    cancel = leftMs > MAX_TIMER_MS
      ? timers.start(MAX_TIMER_MS, () => arm(leftMs - MAX_TIMER_MS))
      : timers.start(Math.max(0, Math.ceil(leftMs)), fn);
  };
  arm(ms);
  return () => cancel();
}

/** Calls `fn` every `ms`, until the returned function is called. */
export function every(ms: number, fn: () => void): () => void {
  const tick = (): void => {
    cancel = after(ms, tick);
    fn();
  };
  let cancel = after(ms, tick);
  return () => cancel();
}

/** Node warns of a leak at a signal's eleventh listener, so all that wait for one signal share a listener. */
const listeners = new WeakMap<AbortSignal, { waiters: Set<() => void>; listener(): void }>();

/** Calls `fn` once, when the signal is or becomes aborted, unless the returned function is called first. */
export function onAbort(signal: AbortSignal | undefined, fn: () => void): () => void {
  if (signal?.aborted) fn();
  if (!signal || signal.aborted) return () => {};
  if (!listeners.has(signal)) {
    const waiters = new Set<() => void>();
    listeners.set(signal, { waiters, listener: () => waiters.forEach((waiter) => waiter()) });
  }
  const { waiters, listener } = listeners.get(signal)!;
  if (waiters.size === 0) signal.addEventListener("abort", listener, { once: true });
  waiters.add(fn);
  return () => {
    if (waiters.delete(fn) && waiters.size === 0) signal.removeEventListener("abort", listener);
  };
}

/** Gives `work` a signal that aborts with `signal`, or after `ms`. Unlike `AbortSignal.timeout`, it leaves no timer. */
export async function withTimeout<Result>(
  signal: AbortSignal,
  ms: number | undefined,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  if (ms === undefined) return await work(signal);
  const controller = new AbortController();
  const cleanups = [onAbort(signal, () => controller.abort()), after(ms, () => controller.abort())];
  try {
    return await work(controller.signal);
  } finally {
    for (const cleanup of cleanups) cleanup();
  }
}

/** Resolves after `ms`, or as soon as the signal aborts. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  const alarm = new Alarm();
  const forget = onAbort(signal, alarm.ring);
  await alarm.wait(ms);
  forget();
}

/** Settles as `work` does, or with the result of `onTimeout` if that takes more than `ms`. */
export function within<Result>(ms: number, work: Promise<Result>, onTimeout: () => Result): Promise<Result> {
  return new Promise((resolve, reject) => {
    const cancel = after(ms, () => Promise.resolve().then(onTimeout).then(resolve, reject));
    work.then(resolve, reject).finally(cancel);
  });
}

/** Yields to the event loop. Awaiting a promise does not, and on PGlite neither does awaiting a query. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => timers.defer(resolve));
}

/** Exponential backoff, from `firstMs` up to `maxMs`, with jitter. */
export function backoffMs(tries: number, firstMs: number, maxMs: number): number {
  return Math.min(maxMs, firstMs * 2 ** Math.min(tries, 30)) * (0.5 + Math.random() / 2);
}

/**
 * The backoff at a gap in the ids. Most gaps close within one commit's latency, and a rollback sends no notification.
 */
export function gapPollMs(tries: number, pollIntervalMs: number): number {
  return backoffMs(tries, 4, pollIntervalMs);
}

/** An auto-reset event for one waiter. A ring while nobody waits ends the next wait at once, so no wakeup is lost. */
export class Alarm {
  #rung = false;
  #wake: (() => void) | undefined;

  readonly ring = (): void => {
    this.#rung = true;
    this.#wake?.();
  };

  async wait(ms: number = Infinity): Promise<void> {
    if (!this.#rung) {
      const cancel = ms === Infinity ? undefined : after(ms, this.ring);
      await new Promise<void>((resolve) => this.#wake = resolve);
      cancel?.();
    }
    this.#rung = false;
    this.#wake = undefined;
  }
}
