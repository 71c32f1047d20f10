/** Brings what a link points at into view. */
import { after } from "../../util/timers.ts";

const SETTLING_MS = 10_000;
const INPUT_EVENTS = ["wheel", "pointerdown", "keydown"];

/** What loads later, above it or inside it, would push it out again. So it is kept there until the reader takes over. */
export function keepInView(element: Element): () => void {
  const controller = new AbortController();
  const observer = new ResizeObserver(() => element.scrollIntoView({ block: "nearest" }));
  const cancelTimer = after(SETTLING_MS, stop);
  function stop(): void {
    observer.disconnect();
    controller.abort();
    cancelTimer();
  }
  for (const name of INPUT_EVENTS) addEventListener(name, stop, { capture: true, signal: controller.signal });
  observer.observe(element);
  observer.observe(element.closest("main")!);
  return stop;
}
