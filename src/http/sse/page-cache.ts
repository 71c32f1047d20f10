/** Holds the messages that a router's streams have read and not sent yet, within one bound for them all. */
import type { StoredMessage } from "../../model/message.ts";
import type { LogPage } from "../../topics/follower.ts";
import { hasLongNumbers, stringifyExact } from "../../util/json-digits.ts";
import { performance } from "../../util/timers.ts";

/** A message as a server-sent event, with the fields that streams filter by. */
export interface MessageEvent extends Pick<StoredMessage, "id" | "key" | "name" | "version" | "tenant"> {
  bytes: Uint8Array;
  /** With its long numbers as text, if it has any. */
  quoted: Uint8Array | undefined;
}

/** The log from the id after `after` up to `upTo`. */
export interface Page {
  readonly after: number;
  readonly upTo: number;
  readonly size: number;
  readonly readAt: number;
  /** Gone once the page is evicted. A stream that still needs them reads them again. */
  events: MessageEvent[] | undefined;
}

const MAX_BYTES = 64 * 1024 * 1024;
/** About what the objects around an event's bytes take. */
const OVERHEAD_BYTES = 400;

/** Evicts the least recently used page first, which is that of a reader who has stalled. */
export class PageCache {
  readonly #pages = new Set<Page>();
  #size = 0;

  add(after: number, { messages, upTo }: LogPage): Page {
    const encoder = new TextEncoder();
    const events = messages.map((message) => {
      const { id, key, name, version, tenant } = message;
      const encode = (json: string): Uint8Array => encoder.encode(`id: ${id}\ndata: ${json}\n\n`);
      return {
        id,
        key,
        name,
        version,
        tenant,
        bytes: encode(stringifyExact(message)),
        quoted: hasLongNumbers(message) ? encode(JSON.stringify(message)) : undefined,
      };
    });
    const size = events.reduce(
      (sum, { bytes, quoted }) => sum + bytes.length + (quoted?.length ?? 0) + OVERHEAD_BYTES,
      0,
    );
    for (const oldest of this.#pages) {
      if (this.#size + size <= MAX_BYTES) break;
      this.evict(oldest);
    }
    const page = { after, upTo, size, events, readAt: performance.now() };
    this.#pages.add(page);
    this.#size += size;
    return page;
  }

  touch(page: Page): void {
    if (this.#pages.delete(page)) this.#pages.add(page);
  }

  evict(page: Page): void {
    if (this.#pages.delete(page)) this.#size -= page.size;
    page.events = undefined;
  }
}
