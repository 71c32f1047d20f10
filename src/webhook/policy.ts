/** How a consumer sends webhooks, unless it says otherwise. It follows the Standard Webhooks specification's advice. */
import type { HandlerPolicy } from "../consume/handler.ts";
import { EndpointBusy, EndpointGone } from "./reply.ts";

/** An endpoint that has gone is asked this seldom, in case it said so by mistake. */
const GONE_MS = 86_400_000;

export const POLICY: HandlerPolicy = {
  // Over three days from a backoff of 1 second, even if the jitter takes a quarter off every wait.
  retry: { attempts: 40, maxBackoff: 4 * 3_600_000 },
  breaker: { failures: 20, probeEvery: 5000 },
  // A reason leaves out the reply's body, which may quote the payload.
  pauseFor(error) {
    if (error instanceof EndpointBusy) return { ms: error.afterMs, reason: error.answer };
    if (!(error instanceof EndpointGone)) return undefined;
    const reason = `${error.answer}, which asks for no more webhooks. The messages stay, and a restart sends them`;
    return { ms: GONE_MS, reason };
  },
};
