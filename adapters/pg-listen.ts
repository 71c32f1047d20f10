import type { Unlisten } from "../src/model/database.ts";
import { after } from "../src/util/timers.ts";
import { type PgQueryable, rethrowWithCode } from "./pg-client.ts";

export interface PgListeningClient extends PgQueryable {
  connect(): Promise<unknown>;
  end(): Promise<void>;
  on(event: "error" | "end", listener: () => void): unknown;
  on(event: "notification", listener: (notification: { payload?: string }) => void): unknown;
}

const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 10_000;

/**
 * Listens on a connection outside the pool, so that a pool of one stays usable. It rejects if the first attempt
 * fails; after that it reconnects with backoff until it is told to stop.
 */
export async function listenOnOwnConnection(
  newClient: () => PgListeningClient,
  channel: string,
  onNotify: (payload: string) => void,
  onResume?: () => void,
): Promise<Unlisten> {
  let current: PgListeningClient | undefined;
  let cancelRetry: (() => void) | undefined;
  let backoffMs = FIRST_BACKOFF_MS;

  async function subscribe(): Promise<void> {
    const client = current = newClient();
    client.on("error", () => replace(client));
    client.on("end", () => replace(client));
    client.on("notification", ({ payload = "" }) => client === current && onNotify(payload));
    try {
      await client.connect();
      await client.query(`LISTEN "${channel.replaceAll('"', '""')}"`);
      backoffMs = FIRST_BACKOFF_MS;
    } catch (error) {
      replace(client);
      rethrowWithCode(error);
    }
  }

  /** One lost connection is reported up to three times: only the first counts. */
  function replace(client: PgListeningClient): void {
    if (client !== current) return;
    current = undefined;
    client.end().catch(() => {});
    cancelRetry = after(backoffMs * (0.5 + Math.random() / 2), () => subscribe().then(onResume, () => {}));
    backoffMs = Math.min(backoffMs * 2, MAX_BACKOFF_MS);
  }

  async function unlisten(): Promise<void> {
    const client = current;
    current = undefined;
    cancelRetry?.();
    await client?.end();
  }

  try {
    await subscribe();
  } catch (error) {
    await unlisten();
    throw error;
  }
  return unlisten;
}
