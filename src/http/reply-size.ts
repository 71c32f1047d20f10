/** Keeps replies that list messages below the 4.5 MB at which some hosts cut them off. */
import type { GroupStore } from "../model/store.ts";

const MIB = 1024 * 1024;
export const REPLY_BYTES = 4 * MIB;
/** The store counts only payloads and headers, and includes the message that passes its bound. */
const CLAIM_BYTES = 2 * MIB;

/** As many as fit, from the start, and at least one. */
export function firstThatFit<Item>(items: Item[]): Item[] {
  if (sizeBound(items) <= REPLY_BYTES) return items;
  const encoder = new TextEncoder();
  let bytes = 1;
  const over = items.findIndex((item) => (bytes += encoder.encode(JSON.stringify(item)).length + 1) > REPLY_BYTES);
  return over < 0 ? items : items.slice(0, Math.max(over, 1));
}

/** No less than the bytes of its JSON, at a fraction of the cost. An escape takes 6, and a number or a date under 32. */
function sizeBound(value: unknown): number {
  let bytes = 32;
  if (typeof value === "string") return bytes + 6 * value.length;
  if (Array.isArray(value)) return value.reduce((sum, each) => sum + sizeBound(each), bytes);
  for (const name in value as object) bytes += 6 * name.length + 4 + sizeBound((value as never)[name]);
  return bytes;
}

/** Its claims are smaller. If long keys or many small messages still make one too large, it releases the rest. */
export function withFittingClaims(group: GroupStore): GroupStore {
  return {
    ...group,
    async claim(request) {
      const claimed = await group.claim({ ...request, maxBytes: Math.min(request.maxBytes ?? Infinity, CLAIM_BYTES) });
      const messages = firstThatFit(claimed.takeMessages());
      const isCut = messages.length < claimed.count;
      if (isCut) await group.settle(claimed.token!, { keep: messages.map(({ id }) => id) }, "lenient");
      return { ...claimed, count: messages.length, more: claimed.more || isCut, takeMessages: () => messages };
    },
  };
}
