/** One pull request to a JetStream consumer. The client's own `fetch` bounds either the count or the bytes, not both. */
import type { Msg } from "@nats-io/nats-core";
import { after, onAbort } from "../util/timers.ts";
import type { StreamHandle } from "./config.ts";
import type { Mark } from "./marks.ts";

export interface Delivery extends Mark {
  /** Counts the consumer's deliveries, from 1. */
  number: number;
  /** How many more messages the stream had for the consumer. */
  pending: number;
  subject: string;
  data: Uint8Array;
}

export interface FetchSize {
  messages: number;
  /** 0 for no bound. */
  bytes: number;
}

/** Why a fetch ended: it got all that it asked for, the next message did not fit, or no more came in time. */
export type FetchEnd = "full" | "overflow" | "dry";

const EXPIRES_MS = 2000;
/** A server answers by the expiry at the latest, unless it has lost the consumer or the connection. */
const SILENCE_MS = 2 * EXPIRES_MS;

export async function fetchFrom(
  { name, connection }: StreamHandle,
  consumer: string,
  size: FetchSize,
  stop: AbortSignal,
  onDelivery: (delivery: Delivery) => Promise<void> | void,
): Promise<FetchEnd> {
  // An account may allow its users only replies under a prefix of their own.
  const { inboxPrefix = "_INBOX" } = (connection as { options?: { inboxPrefix?: string } }).options ?? {};
  const inbox = `${inboxPrefix}.${crypto.randomUUID()}`;
  const replies = connection.subscribe(inbox);
  const end = (): void => replies.unsubscribe();
  let cancel = (): void => {};
  function watch(seen: number): void {
    cancel = after(SILENCE_MS, () => replies.getReceived() > seen ? watch(replies.getReceived()) : end());
  }
  watch(0);
  const forget = onAbort(stop, end);
  try {
    const request = { batch: size.messages, max_bytes: size.bytes, expires: EXPIRES_MS * 1e6 };
    connection.publish(`$JS.API.CONSUMER.MSG.NEXT.${name}.${consumer}`, JSON.stringify(request), { reply: inbox });
    let { messages, bytes } = size;
    for await (const reply of replies) {
      if (reply.subject === inbox) return endOf(reply);
      await onDelivery(toDelivery(reply));
      // The server sends no status when either bound is met exactly.
      bytes -= reply.subject.length + reply.reply!.length + reply.data.length;
      if (--messages === 0 || bytes === 0) return "full";
    }
    throw new Error("its consumer does not answer");
  } finally {
    cancel();
    forget();
    end();
  }
}

function endOf({ headers }: Msg): FetchEnd {
  const { code, description = "" } = headers ?? {};
  if (code === 408) return "dry";
  if (code === 409 && /^message size exceeds/i.test(description)) return "overflow";
  throw new Error(`its consumer answered ${code} ${description}`);
}

/** The reply subject says where the message is. Its longer form has two more tokens before the stream's name. */
function toDelivery({ subject, data, reply }: Msg): Delivery {
  const tokens = reply!.split(".");
  const [sequence, number, nanos, pending] = tokens.slice(tokens.length === 9 ? 5 : 7);
  const stamp = Number(nanos!.slice(0, -3));
  return { subject, data, sequence: Number(sequence), stamp, number: Number(number), pending: Number(pending) };
}
