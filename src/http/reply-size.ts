/** Keeps replies that list messages below the 4.5 MB at which some hosts cut them off. */
import type { GroupStore } from "../model/store.ts";

const MIB = 1024 * 1024;
export const REPLY_BYTES = 4 * MIB;
/** The store counts only payloads and headers, and includes the message that passes its bound. */
const CLAIM_BYTES = 2 * MIB;

/** Anything but ASCII that JSON writes as it is. */
const NOT_PLAIN = /[^ !#-[\]-~]/;
const DATE_BYTES = 29;

/** As many as fit, from the start, and at least one. */
export function firstThatFit<Item>(items: Item[]): Item[] {
  let bytes = 1;
  const over = items.findIndex((item) => (bytes += jsonBytes(item) + 1) > REPLY_BYTES);
  return over < 0 ? items : items.slice(0, Math.max(over, 1));
}

/** The size of its JSON, or a little more. Writing it would take four times as long. */
function jsonBytes(value: unknown): number {
  if (typeof value === "string") return 2 + (NOT_PLAIN.test(value) ? escapedBytes(value) : value.length);
  if (typeof value !== "object" || value === null) return String(value).length;
  if (value instanceof Date) return DATE_BYTES;
  if (Array.isArray(value)) return value.reduce((sum, each) => sum + jsonBytes(each) + 1, 2);
  let bytes = 2;
  for (const name in value) bytes += jsonBytes(name) + jsonBytes((value as never)[name]) + 2;
  return bytes;
}

function escapedBytes(text: string): number {
  let bytes = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.codePointAt(at)!;
    if (code > 0xffff) at++;
    if (code === 0x22 || code === 0x5c || code === 0x0a) bytes += 2;
    else if (code < 0x20 || (code >= 0xd800 && code <= 0xdfff)) bytes += 6;
    else bytes += code < 0x80 ? 1 : code < 0x800 ? 2 : code <= 0xffff ? 3 : 4;
  }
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
      return {
        ...claimed,
        count: messages.length,
        more: claimed.more || isCut,
        takeMessages: () => messages.splice(0),
      };
    },
  };
}
