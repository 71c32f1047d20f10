/** Decides what an endpoint's reply says: about the message, or about the endpoint. */
import { PermanentError, RetryLater } from "../model/handler-errors.ts";
import { within } from "../util/timers.ts";

/** The status has decided already, so the body gets little room and little time. */
const BODY_BYTES = 1024;
const BODY_MS = 1000;
/** `Retry-After` uses no attempt, so 0 would be a tight loop, and a mistaken date would hold a key for years. */
const RETRY_AFTER_MS = { min: 1000, max: 86_400_000 };

/** After a 429 that names no time. */
const THROTTLE_MS = 5000;

/** Too large, and unprocessable. Any other status can be the same for every message: a wrong secret often gets 400. */
const BLAME_THE_MESSAGE = [413, 422];

/** The endpoint has asked for a wait. */
export class EndpointBusy extends RetryLater {
  /** Its host and status. */
  readonly answer: string;

  constructor(afterMs: number, answer: string, message: string) {
    super(afterMs, { cause: new Error(message) });
    this.answer = answer;
  }
}

/** The endpoint wants no more webhooks. */
export class EndpointGone extends Error {
  /** Its host and status. */
  readonly answer: string;

  constructor(answer: string, message: string) {
    super(message);
    this.answer = answer;
  }
}

/** The error for a handler to throw, or `undefined` for a delivery. */
export async function failureOf(response: Response, host: string): Promise<Error | undefined> {
  const { ok, status, headers, type } = response;
  // Also for a success: a connection is reused only once its reply has been read.
  const text = await excerpt(response);
  if (ok) return undefined;
  if (type === "opaqueredirect" || (status >= 300 && status < 400)) {
    return new Error(`${host} answered with a redirect (${status}), which is not followed. Use the final URL.`);
  }
  const answer = `${host} answered ${status}`;
  const message = `${answer}${text && `: ${text}`}`;
  if (BLAME_THE_MESSAGE.includes(status)) return new PermanentError(message);
  if (status === 410) return new EndpointGone(answer, message);
  const afterMs = retryAfterMs(headers.get("Retry-After")) ?? (status === 429 ? THROTTLE_MS : undefined);
  return afterMs === undefined ? new Error(message) : new EndpointBusy(afterMs, answer, message);
}

/** Seconds, or an HTTP date. */
function retryAfterMs(header: string | null): number | undefined {
  if (header === null) return undefined;
  const isDate = /^[A-Za-z]{3,9},? /.test(header);
  // The oldest of the three date formats names no zone.
  const at = isDate ? Date.parse(header.endsWith("GMT") ? header : `${header} GMT`) : NaN;
  const ms = /^\d+(\.\d+)?$/.test(header) ? 1000 * Number(header) : at - Date.now();
  return Number.isNaN(ms) ? undefined : Math.min(Math.max(ms, RETRY_AFTER_MS.min), RETRY_AFTER_MS.max);
}

/** The start of the body, as one line. It never rejects. */
async function excerpt({ body }: Response): Promise<string> {
  const reader = body?.getReader();
  if (!reader) return "";
  const decoder = new TextDecoder();
  let text = "";
  async function read(): Promise<void> {
    for (let left = BODY_BYTES; left > 0;) {
      const { done, value } = await reader!.read();
      if (done) return;
      text += decoder.decode(value.subarray(0, left), { stream: true });
      left -= value.length || 1;
    }
  }
  await within(BODY_MS, read().catch(() => {}), () => {});
  reader.cancel().catch(() => {});
  return text.replace(/[\s\p{Cc}]+/gu, " ").trim();
}
