/**
 * A long poll for workerd, which learns that a caller has closed its connection only by writing to it. Until the reply
 * is ready this writes spaces, which JSON allows before a value.
 */
import type { Consumer } from "../../consume/consumer.ts";
import type { Pulled } from "../../consume/pull.ts";
import { onAbort, sleep, within } from "../../util/timers.ts";
import { replyJson } from "../numbers.ts";
import type { Call } from "../route.ts";
import { NOTHING } from "../shared/long-polls.ts";

const PADDING_MS = 1000;
/** Time for the last write to fail, if a nearby caller or proxy has disconnected. */
const DISCONNECT_MS = 10;

export async function paddedPoll(
  { c, holdClient, toPublicError }: Call,
  consumer: Consumer,
  { max, wait }: { max: number | undefined; wait: number },
): Promise<Pulled | Response> {
  const gone = new AbortController();
  const { signal } = gone;
  onAbort(c.req.raw.signal, () => gone.abort());
  // The status is sent with the first space, so this first pull raises any error that needs a status.
  const first = await consumer.pull({ max, signal });
  if (first.lease !== null) return first;

  async function poll(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    const write = (text: string): unknown => signal.aborted || controller.enqueue(new TextEncoder().encode(text));
    // A failure from here on is logged. If it lasts, the caller's next pull reports it.
    const pulling = consumer.pull({ max, wait, signal }).catch((error: unknown) => (toPublicError(error), NOTHING));
    let pulled: Pulled | undefined;
    while (!pulled) {
      pulled = await within<Pulled | undefined>(PADDING_MS, pulling, () => undefined);
      write(" ");
    }
    if (pulled.lease !== null) {
      await sleep(DISCONNECT_MS);
      if (signal.aborted) return await consumer.settle(pulled.lease);
    }
    write(replyJson(c, pulled));
    if (!signal.aborted) controller.close();
  }

  const release = holdClient();
  const body = new ReadableStream<Uint8Array>({
    start: (controller) => void poll(controller).catch(toPublicError).finally(release),
    cancel: () => gone.abort(),
  });
  return c.body(body, 200, { "Content-Type": "application/json", "Cache-Control": "no-store, no-transform" });
}
