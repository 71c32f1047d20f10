/** The store interface on HTTP. src/http/routes/store is its other end. */
import { atIndex, type TopicInfo } from "../model/entry.ts";
import { hasCode, PgTopicError } from "../model/errors.ts";
import type { Claim, GroupSettings, Outcomes, Settled, WireClaim } from "../model/lease.ts";
import type { GroupStore, TopicStore } from "../model/store.ts";
import { exceedsBytes } from "../util/text.ts";
import { performance } from "../util/timers.ts";
import { follow, pathOf, query, request, revive, type Transport } from "./transport.ts";

type Described = TopicInfo & { maxBodyBytes: number };

/** What is left of an error when a lease's failures together are too large for one request. */
const SHORT_ERROR_CHARS = 80;

/** The topic goes by its name in each request, as grants do, so this store does not follow a rename. */
export function remoteTopic(transport: Transport, name: string): Omit<TopicStore, "getHead" | "listHeads"> {
  const path = pathOf("topic", name);
  let topic: Described | undefined;
  return {
    name,
    retryForMs: transport.retryFor,
    describe: async () => topic ??= await request<Described>(transport, `${path}/store`),
    // The router checks the rest. It may not have the schema that refused a null, which is no tombstone here.
    assertFits({ compacted }, entries) {
      entries.forEach(({ refusedNull }, index) => {
        if (refusedNull && !compacted) throw entries[1] ? atIndex(refusedNull, index) : refusedNull;
      });
    },
    async append(type, entries, retryForMs) {
      // A payload is JSON text already. The options of a batch's message may hold it too.
      const pairs = entries.map((entry) =>
        `[${entry.payload},${JSON.stringify({ ...entry.options, payload: undefined })}]`
      );
      const body = `[${pairs}]`;
      // A server may close the connection on a body that is far too large, which would look like an outage.
      if (topic && exceedsBytes(body, topic.maxBodyBytes)) {
        throw new PgTopicError("PAYLOAD_TOO_LARGE", `The request takes more than ${topic.maxBodyBytes} bytes`, {
          hint: "Split the batch, or raise the router's maxBodyBytes.",
        });
      }
      const batch = `${Date.now()}-${crypto.randomUUID()}`;
      return await request(transport, `${path}/store/append${query({ ...type, batch })}`, body, retryForMs);
    },
    group: (settings) => remoteGroup(transport, path + pathOf("group", settings.group), settings),
    transactions: null,
  };
}

function remoteGroup(transport: Transport, path: string, settings: GroupSettings): GroupStore<Claim & WireClaim> {
  const post = <Reply>(route: string, body: object, retryForMs?: number): Promise<Reply> =>
    request(transport, path + route, JSON.stringify(body), retryForMs);
  let hasStatedLimits = false;
  return {
    async claim(claim) {
      const sentAt = performance.now();
      const reply = await post<WireClaim>("/store/claim", { ...claim, settings, hasStatedLimits });
      hasStatedLimits = true;
      const takeMessages = () => reply.messages.splice(0).map(revive);
      return { ...reply, takeMessages, sentAt, receivedAt: performance.now() };
    },
    settle(token, outcomes, mode) {
      const send = (sent: Outcomes): Promise<Settled> => post("/store/settle", { ...sent, token, mode });
      return send(outcomes).catch((error: unknown) => {
        if (!hasCode(error, "PAYLOAD_TOO_LARGE")) throw error;
        const failed = outcomes.failed?.map((failure) => ({
          ...failure,
          error: failure.error.slice(0, SHORT_ERROR_CHARS),
          stack: undefined,
        }));
        return send({ ...outcomes, failed });
      });
    },
    extend: async (token) => new Date((await post<{ expiresAt: string }>("/extend", { lease: token })).expiresAt),
    subscribe({ hasWakeups }, wake) {
      const stop = new AbortController();
      const listening = (async (): Promise<void> => {
        if (!hasWakeups) return;
        for await (const { data } of follow(transport, () => `${path}/store/wakeups`, stop.signal)) {
          if (data) wake(JSON.parse(data));
        }
        // The caller also polls, and its claims report what is wrong.
      })().catch(() => {});
      return () => (stop.abort(), listening);
    },
    leave: (id) => post<void>("/store/leave", { id }, 0).catch(() => {}),
    transactions: null,
  };
}
