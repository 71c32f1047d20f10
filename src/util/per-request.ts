/**
 * On Cloudflare Workers, I/O and timers end with the request that started them, and a request that waits for another's
 * is cancelled. So whatever holds running work must exist once for each request there.
 */

type Socket = { readonly readyState: number };

/** Only a cancelled request leaves a busy value behind for good. */
const MAX_KEPT = 256;

/** Gives the calling request's value on Workers, where an idle one is forgotten. Elsewhere there is only one. */
export function perRequest<Value>(create: () => Value, isBusy: (value: Value) => unknown): () => Value {
  const { WebSocketPair } = globalThis as { WebSocketPair?: new () => { 0: Socket } };
  if (!WebSocketPair) {
    const only = create();
    return () => only;
  }
  // A request has no identity that a library can read. But a socket throws in any request but the one that made it,
  // and one of a local pair costs no I/O.
  const sockets = new Map<Value, Socket>();
  return () => {
    for (const [value, socket] of sockets) {
      try {
        if (!isBusy(value) || sockets.size > MAX_KEPT) sockets.delete(value);
        else if (socket.readyState >= 0) return value;
      } catch {
        // It is another request's.
      }
    }
    const own = create();
    sockets.set(own, new WebSocketPair()[0]);
    return own;
  };
}
