/** The store interface on HTTP. It uses the documented routes, with hints that src/http/routes/hinted.ts reads. */
import type { Pulled } from "../consume/pull.ts";
import type { ProduceResult } from "../model/entry.ts";
import { hasCode, PgTopicError } from "../model/errors.ts";
import type { Claim, ClaimHint, GroupSettings, Settled } from "../model/lease.ts";
import type { GroupStore, History, TopicStore } from "../model/store.ts";
import type { AppendTarget } from "../produce/coalescer.ts";
import { randomId } from "../util/random.ts";
import { exceedsBytes } from "../util/text.ts";
import { performance } from "../util/timers.ts";
import { follow, pathOf, query, request, revive, type Transport } from "./transport.ts";

/** What is left of an error when a lease's failures together are too large for one request. */
const SHORT_ERROR_CHARS = 80;

/** A server takes in a body of this size, even if it then refuses it. */
const SMALL_BODY_CHARS = 16_384;

/** The topic goes by its name in each request, as grants do, so this store does not follow a rename. */
export function remoteTopic(
  transport: Transport,
  name: string,
): AppendTarget & Pick<TopicStore, "group" | "load" | "transactions"> {
  const path = pathOf("topic", name);
  let limits: { maxBodyBytes: number } | undefined;
  return {
    retryForMs: transport.retryFor,
    async append(entries, { retryForMs, lockWaitMs: lockWait } = {}) {
      // A payload is JSON text already. The options of a batch's message may hold it too.
      const messages = entries.map(({ type, options, payload, refusedNull, condition }) => {
        const fields = JSON.stringify({
          ...type,
          ...options,
          condition,
          payload: undefined,
          tombstone: refusedNull && true,
        });
        return `{"payload":${payload},${fields.slice(1)}`;
      });
      // Alone, a message probably comes from `produce`, whose errors give no index.
      const body = messages[1] ? `[${messages}]` : messages[0]!;
      // A server may close the connection on a body that is far too large, which would look like an outage.
      if (body.length > SMALL_BODY_CHARS) limits ??= await request(transport, "/limits", undefined, retryForMs);
      if (limits && exceedsBytes(body, limits.maxBodyBytes)) {
        throw new PgTopicError("PAYLOAD_TOO_LARGE", `The request takes more than ${limits.maxBodyBytes} bytes`, {
          hint: "Split the batch, or raise the router's maxBodyBytes.",
        });
      }
      const url = `${path}/messages${query({ batch: `${Date.now()}-${randomId()}`, lockWait })}`;
      return [await request<ProduceResult>(transport, url, body, retryForMs, true)].flat();
    },
    async load(key, after) {
      const history = await request<History>(transport, `${path}/keys/-/history${query({ key, after })}`);
      history.messages.forEach(revive);
      return history;
    },
    group: (settings) => remoteGroup(transport, path + pathOf("group", settings.group), settings),
    transactions: null,
  };
}

function remoteGroup(
  transport: Transport,
  path: string,
  settings: GroupSettings & { tombstones?: boolean },
): GroupStore<Claim & ClaimHint> {
  const post = <Reply>(route: string, body: object, retryForMs?: number): Promise<Reply> =>
    request(transport, path + route, JSON.stringify(body), retryForMs);
  let hasStatedLimits = false;
  return {
    async claim(claim) {
      const sentAt = performance.now();
      const { types, bindings, start, ordering, retry, lease, limits, onDead, tombstones } = settings;
      const reply = await post<Pulled & { hint: ClaimHint }>("/pull", {
        types,
        bindings,
        start,
        ordering,
        retry,
        lease,
        limits,
        onDead,
        tombstones,
        hint: { ...claim, hasStatedLimits },
      });
      hasStatedLimits = true;
      const { messages } = reply;
      const takeMessages = () => messages.splice(0).map(revive);
      return {
        ...reply.hint,
        token: reply.lease,
        count: messages.length,
        takeMessages,
        sentAt,
        receivedAt: performance.now(),
      };
    },
    async settle(lease, { done, failed = [], ...rest }, mode) {
      const send = (short?: boolean): Promise<{ hint: Settled }> =>
        post("/settle", {
          lease,
          done,
          failed: failed.map(({ retryAfterMs, ...failure }) => ({
            ...failure,
            retryAfter: retryAfterMs,
            ...short && { error: failure.error.slice(0, SHORT_ERROR_CHARS), stack: undefined },
          })),
          hint: { ...rest, mode },
        });
      return (await send().catch((error) => hasCode(error, "PAYLOAD_TOO_LARGE") ? send(true) : Promise.reject(error)))
        .hint;
    },
    extend: async (token) => new Date((await post<{ expiresAt: string }>("/extend", { lease: token })).expiresAt),
    checkIn: async (checkIn, reports) =>
      (await post<{ hint: number[] }>("/pull", { types: "any", hint: { checkIn, reports } }, 0)).hint,
    subscribe({ hasWakeups }, wake) {
      const stop = new AbortController();
      const listening = (async (): Promise<void> => {
        if (!hasWakeups) return;
        for await (const { data } of follow(transport, () => `${path}/wakeups`, stop.signal)) {
          if (data) wake(JSON.parse(data));
        }
        // The caller also polls, and its claims report what is wrong.
      })().catch(() => {});
      return () => (stop.abort(), listening);
    },
    leave: (leave) => post<void>("/pull", { types: "any", hint: { leave } }, 0).catch(() => {}),
    transactions: null,
  };
}
