/** Carries a `fetch` from the page to the worker over a port. The body streams, as the live tail needs. */
import type { FetchReply } from "./protocol.ts";

/** The worker's end. */
export async function sendResponse(
  port: MessagePort,
  respond: (signal: AbortSignal) => Response | Promise<Response>,
): Promise<void> {
  const send = (reply: FetchReply): void => port.postMessage(reply);
  const abort = new AbortController();
  port.onmessage = () => abort.abort();
  try {
    const { status, headers, body } = await respond(abort.signal);
    send({ type: "head", status, headers: [...headers], hasBody: body !== null });
    await body?.pipeTo(new WritableStream({ write: (bytes) => send({ type: "chunk", bytes }) }), abort);
    send({ type: "end" });
  } catch (error) {
    send({ type: "error", text: String(error) });
  }
  port.close();
}

/** The page's end. Any body but an event stream arrives whole, because Firefox reports an aborted read as uncaught. */
export function receiveResponse(port: MessagePort, signal: AbortSignal | null | undefined): Promise<Response> {
  return new Promise((resolve, reject) => {
    let chunks: ReadableStreamDefaultController<Uint8Array>;
    let response: Response;
    const body = new ReadableStream<Uint8Array>({ start: (controller) => void (chunks = controller), cancel: hangUp });
    const onAbort = (): void => fail(signal!.reason);

    function hangUp(): void {
      signal?.removeEventListener("abort", onAbort);
      port.onmessage = null;
      port.postMessage("abort");
      port.close();
    }
    function fail(reason: unknown): void {
      hangUp();
      chunks.error(reason);
      reject(reason);
    }

    port.onmessage = ({ data: reply }: MessageEvent<FetchReply>) => {
      if (reply.type === "head") {
        response = new Response(reply.hasBody ? body : null, reply);
        if (response.headers.get("Content-Type")?.startsWith("text/event-stream")) resolve(response);
      } else if (reply.type === "chunk") chunks.enqueue(reply.bytes);
      else if (reply.type === "error") fail(new TypeError(reply.text));
      else {
        hangUp();
        chunks.close();
        resolve(response);
      }
    };
    if (signal?.aborted) onAbort();
    else signal?.addEventListener("abort", onAbort);
  });
}
