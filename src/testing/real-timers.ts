/**
 * Keeps the library on real time where capturing the globals at load is not enough: a set-up file may have faked them
 * earlier, Deno's fakes reach captured timers, and Bun's freeze every clock. No runner fakes `Atomics.waitAsync`.
 */
import { replaceTimers } from "../util/timers.ts";
import { builtin, hasBuiltins } from "./builtins.ts";

/** The real time in epoch milliseconds. */
export type WallClock = () => number;

type WaitAsync = (cell: Int32Array, index: number, value: number, ms: number) => { value: Promise<string> };

/** A wait of 0 would end synchronously. */
const SHORTEST_MS = 0.01;

let installed: Promise<WallClock> | undefined;
let turn: Promise<void> = Promise.resolve();

/** Resolves once the latest yield to the event loop has ended. */
export function lastTurn(): Promise<void> {
  return turn;
}

export function useRealTimers(): Promise<WallClock> {
  return installed ??= hasBuiltins() ? install() : Promise.resolve(Date.now);
}

async function install(): Promise<WallClock> {
  const [{ performance: clock }, { MessageChannel }] = await Promise.all([
    builtin("perf_hooks"),
    builtin("worker_threads"),
  ]);
  const { waitAsync } = Atomics as unknown as { waitAsync: WaitAsync };
  const readClock = clock.now.bind(clock);
  let nowMs = 0;
  const now = (): number => nowMs = Math.max(nowMs, readClock());

  // A pending wait does not keep the process alive, and a port with a listener does.
  const pending = new Set<Int32Array>();
  let keepAlive: InstanceType<typeof MessageChannel> | undefined;
  function end(cell: Int32Array): boolean {
    if (!pending.delete(cell)) return false;
    Atomics.notify(cell, 0);
    if (pending.size > 0) return true;
    keepAlive!.port1.close();
    keepAlive!.port2.close();
    return true;
  }

  function start(ms: number, fn: () => void): () => void {
    if (pending.size === 0) (keepAlive = new MessageChannel()).port1.on("message", () => {});
    const cell = new Int32Array(new SharedArrayBuffer(4));
    const dueMs = now() + ms;
    pending.add(cell);
    void waitAsync(cell, 0, 0, Math.max(ms, SHORTEST_MS)).value.then(() => {
      if (!end(cell)) return;
      // This moves a frozen clock on.
      nowMs = Math.max(nowMs, dueMs);
      fn();
    });
    return () => void end(cell);
  }

  replaceTimers({ now, start, defer: (fn) => void (turn = new Promise<void>((taken) => start(0, taken)).then(fn)) });
  const { timeOrigin } = clock;
  return () => timeOrigin + now();
}
