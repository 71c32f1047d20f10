/** Reads a request's body as JSON values, whatever its content type says. */
import type { Context, HonoRequest } from "hono";
import { LIMITS } from "../model/limits.ts";
import { lazily } from "../util/checks.ts";
import { JsonError } from "../util/json-reader/error.ts";
import { parseJson } from "../util/json-reader/parse.ts";
import { readJson, type ReadOptions } from "../util/json-reader/read.ts";
import { quote } from "../util/text.ts";
import { within } from "../util/timers.ts";
import { RouterError } from "./errors.ts";

export interface BodyValue {
  value: unknown;
  /** Where it starts, from 1. */
  line: number;
}

const READ_OPTIONS: ReadOptions = {
  encodingHint: "Save or send it as UTF-8.",
  // A payload may stand in a message in an array.
  envelopeDepth: 2,
  elements: { max: LIMITS.batchMessages, error: tooManyMessages },
};

/** A body is parsed in slices, so that a fault near its start ends the work early. */
const SLICE_BYTES = 64 * 1024;
const utf8 = /* @__PURE__ */ lazily(() => new TextDecoder("utf-8", { fatal: true }));
const DISCARD_MS = 1000;
const SIZE_HINT = "Send fewer messages in each request, or raise the router's maxBodyBytes.";

/** None for an empty body, and several for NDJSON. */
export async function readValues({ req: request, env }: Context, maxBytes: number): Promise<BodyValue[]> {
  const encoding = request.header("Content-Encoding") ?? "identity";
  if (encoding.toLowerCase() !== "identity") {
    throw new RouterError("UNSUPPORTED_ENCODING", `The body is encoded as ${quote(encoding)}`, "Send it uncompressed.");
  }
  // Hono's Node server gives Node's own request. What a parser has made of the body may have lost digits.
  const incoming = Object(env?.incoming);
  const isTaken = request.raw.bodyUsed
    ? Object.keys(request.bodyCache).length === 0
    : incoming.readableDidRead && !incoming.rawBody;
  if (isTaken) {
    throw new RouterError(
      "BODY_ALREADY_READ",
      "A middleware has read the request's body before the router",
      "Mount the router before body parsers such as express.json(). Nothing was changed.",
    );
  }
  const bytes = await readBytes(request, maxBytes);
  return parseSimple(bytes) ?? await parseValues(bytes, maxBytes);
}

async function readBytes(request: HonoRequest, maxBytes: number): Promise<Uint8Array> {
  const tooLarge = (): RouterError =>
    new RouterError(
      "BODY_TOO_LARGE",
      `The body takes more than ${maxBytes} bytes`,
      SIZE_HINT,
    );
  const cutShort = (): never => {
    throw new RouterError("INVALID_BODY", "The body was cut short", "Nothing was changed. Send it again.");
  };
  const length = Number(request.header("Transfer-Encoding") ? NaN : request.header("Content-Length"));
  if (length > maxBytes) throw tooLarge();

  // The host keeps a body to its stated length, and reads it much faster without a stream. If a middleware has read
  // the body, Hono has kept it. In Firefox, a request has no `body` stream.
  if (length >= 0 || request.raw.bodyUsed || request.raw.body === undefined) {
    const whole = new Uint8Array(await request.arrayBuffer().catch(cutShort));
    if (whole.length > maxBytes) throw tooLarge();
    return whole;
  }
  const reader = request.raw.body?.getReader();
  // One buffer, because a chunk that is kept costs some hundred bytes, however small it is.
  let bytes = new Uint8Array();
  let size = 0;
  while (reader) {
    const { done, value } = await reader.read().catch(cutShort);
    if (done) break;
    if (size + value.length > maxBytes) {
      // Cancelling would close the connection on some runtimes. `discardBody` takes over.
      reader.releaseLock();
      throw tooLarge();
    }
    if (size + value.length > bytes.length) {
      const larger = new Uint8Array(Math.min(2 * size + value.length, maxBytes));
      larger.set(bytes);
      bytes = larger;
    }
    bytes.set(value, size);
    size += value.length;
  }
  return bytes.subarray(0, size);
}

/**
 * A host may close a connection whose body was left unread, and a caller that is still writing then sees a broken pipe
 * instead of the reply. So the rest is drained, within a limit of size and time.
 */
export async function discardBody(request: Request, maxBytes: number): Promise<void> {
  let left = 4 * maxBytes;
  if (request.method === "GET" || Number(request.headers.get("Content-Length")) > left) return;
  async function read(): Promise<void> {
    const reader = request.body?.getReader();
    while (reader && left > 0) left -= (await reader.read()).value?.length ?? Infinity;
  }
  // It fails for a body that has been read already, or whose sender has gone.
  await within<unknown>(DISCARD_MS, read().catch(() => {}), () => left = 0);
}

/**
 * The fast path: one array or object, in UTF-8, with too little punctuation to pass any limit. `parseValues` explains
 * the rest.
 */
function parseSimple(bytes: Uint8Array): BodyValue[] | undefined {
  try {
    const text = utf8().decode(bytes);
    const isNested = count(text, "[") + count(text, "{") > LIMITS.payloadDepth;
    if (!/^[[{]/.test(text) || isNested || count(text, ",") >= LIMITS.batchMessages) return undefined;
    return [{ value: parseJson({ text, line: 1, punctuation: 0, names: 0 }, { uniqueNames: false }), line: 1 }];
  } catch {
    return undefined;
  }
}

/** It stops at the higher of the two limits. */
function count(text: string, char: string): number {
  let found = 0;
  for (let at = 0; found < LIMITS.batchMessages && (at = text.indexOf(char, at) + 1) > 0;) found++;
  return found;
}

async function parseValues(bytes: Uint8Array, maxBytes: number): Promise<BodyValue[]> {
  // Only a body of mostly tiny objects or arrays exceeds it. Parsed, that would take 30 times its size.
  const maxPunctuation = Math.max(LIMITS.payloadBytes + LIMITS.headerBytes, Math.ceil(maxBytes / 2));
  const values: BodyValue[] = [];
  let punctuation = 0;
  try {
    for await (const sources of readJson(slices(bytes), READ_OPTIONS)) {
      for (const source of sources) {
        if (values.length === LIMITS.batchMessages) throw tooManyMessages();
        if ((punctuation += source.punctuation) > maxPunctuation) {
          const problem = `The body has more than ${maxPunctuation} brackets, commas and colons`;
          throw new RouterError("BODY_TOO_LARGE", problem, SIZE_HINT);
        }
        values.push({ value: parseJson(source, { uniqueNames: false }), line: source.line });
      }
    }
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    const hint = error.hint ?? "Send one JSON value, or one message on each line.";
    throw new RouterError(
      "INVALID_BODY",
      `Line ${error.line} of the body: ${error.message}`,
      `${hint} Nothing was changed.`,
    );
  }
  return values;
}

function* slices(bytes: Uint8Array): Generator<Uint8Array> {
  for (let at = 0; at < bytes.length; at += SLICE_BYTES) yield bytes.subarray(at, at + SLICE_BYTES);
}

function tooManyMessages(): RouterError {
  return new RouterError("BODY_TOO_LARGE", `The body has more than ${LIMITS.batchMessages} messages`, "Split it.");
}
