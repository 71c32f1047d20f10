import type { Client, Logger } from "pgtopic";
import { createApiRouter } from "pgtopic/hono";
import { createRemoteClient, type RemoteClient } from "pgtopic/remote";
import { listen } from "../support/listen.ts";
import { openLedger } from "./ledger.ts";
import { QUERY_TIMEOUT_MS } from "./plan.ts";

const CUT_EVERY_MS = 2000;

/** A remote client of a router in this process. Its connections keep breaking, on top of the run's other faults. */
export async function connectRemote(client: Client, directory: string, logger: Logger): Promise<RemoteClient> {
  const router = createApiRouter({ client, auth: false, logger });
  const record = openLedger(directory, "remote");
  const { url, cut } = await listen(async (request) => {
    const reply = await router.fetch(request);
    if (reply.ok && request.url.endsWith("/settle")) record("settled");
    return reply;
  });
  setInterval(cut, CUT_EVERY_MS);
  return createRemoteClient({ url, logger, queryTimeout: QUERY_TIMEOUT_MS });
}
