/** Gives other consumers the messages of a lease that this one will not start soon. */
import { after, every } from "../../util/timers.ts";
import type { OutcomeRecord } from "./outcomes.ts";
import type { Renewer } from "./renewer.ts";

/** Messages that will not start within about twice this long are released. */
const PACE_WINDOW_MS = 1000;
/** A rate counts a message when it is leased. If it started much later, it could exceed the rate of that time. */
const LIMITED_START_MS = 100;

/** Under limits, `free` is how many of the messages need not start at once. The returned function ends the pacing. */
export function pace(outcomes: OutcomeRecord, renewer: Renewer, free: number): () => void {
  let startedBefore = 0;
  const cancelWindow = every(PACE_WINDOW_MS, () => {
    const started = outcomes.started - startedBefore;
    startedBefore = outcomes.started;
    // A transaction sets its own pace.
    if (outcomes.unstarted > 2 * started && !renewer.isPaused) outcomes.releaseUnstarted(started);
  });
  if (outcomes.unstarted <= free) return cancelWindow;
  const cancelLate = after(LIMITED_START_MS, () => outcomes.releaseUnstarted(free - outcomes.started));
  return () => {
    cancelWindow();
    cancelLate();
  };
}
