import { constants } from "node:os";
import process from "node:process";
import { note } from "./terminal.ts";

/** Under npx one Ctrl-C arrives twice: from the terminal, and passed on by npm. */
const ECHO_MS = 500;
const SLOW_STOP_MS = 1500;

/** Aborts at the first SIGINT or SIGTERM. A second one ends the process at once. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  let firstAt: number | undefined;
  for (const name of ["SIGINT", "SIGTERM"] as const) {
    process.on(name, () => {
      if (firstAt === undefined) {
        firstAt = performance.now();
        controller.abort();
        setTimeout(note, SLOW_STOP_MS, "Stopping. Press Ctrl-C again to quit at once.");
      } else if (performance.now() - firstAt > ECHO_MS) {
        process.exit(128 + constants.signals[name]);
      }
    });
  }
  return controller.signal;
}

/** Settles as `work` does, or rejects as soon as the signal aborts. */
export function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
