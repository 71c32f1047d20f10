/** Lets runs act at the same moment, so that their loads and appends share statements. */
import { perRequest } from "../util/per-request.ts";
import { nextTurn, performance } from "../util/timers.ts";

const POLL_MS = 1000;

/** When to look for new messages next, by `performance.now()`. It is the same time for every caller. */
export function nextPollAt(): number {
  return (Math.floor(performance.now() / POLL_MS) + 1) * POLL_MS;
}

/** As `nextTurn`, but all who wait go on in one turn. */
export function sharedTurns(): () => Promise<void> {
  const shared = perRequest((): { turn?: Promise<void> } => ({}), ({ turn }) => turn);
  return () => {
    const own = shared();
    return own.turn ??= nextTurn().then(() => void (own.turn = undefined));
  };
}
