/** Reads a request's body as JSON values, whatever its content type says. */
import type { HonoRequest } from "hono";
import { quote } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { within } from "../base/timers.ts";
import { Refusal } from "./errors.ts";

export interface BodyValue {
  value: unknown;
  /** Where it starts, from 1. */
  line: number;
}

/** A payload may stand in a message in an array. */
const MAX_DEPTH = LIMITS.payloadDepth + 2;

const DISCARD_MS = 1000;

/** None for an empty body, and several for NDJSON. */
export async function readValues(request: HonoRequest, maxBytes: number): Promise<BodyValue[]> {
  const encoding = request.header("Content-Encoding") ?? "identity";
  if (encoding.toLowerCase() !== "identity") {
    throw new Refusal("UNSUPPORTED_ENCODING", `The body is encoded as ${quote(encoding)}`, "Send it uncompressed.");
  }
  return parseValues(decode(await readBytes(request, maxBytes)));
}

async function readBytes(request: HonoRequest, maxBytes: number): Promise<Uint8Array> {
  const tooLarge = (): Refusal =>
    new Refusal(
      "BODY_TOO_LARGE",
      `The body takes more than ${maxBytes} bytes`,
      "Send fewer messages in each request, or raise the router's maxBodyBytes.",
    );
  if (Number(request.header("Content-Length")) > maxBytes) throw tooLarge();

  // If a middleware has read the body, Hono has kept it.
  const reader = (request.raw.bodyUsed ? new Response(await request.arrayBuffer()) : request.raw).body?.getReader();
  // One buffer, because a chunk that is kept costs some hundred bytes, however small it is.
  let bytes = new Uint8Array();
  let size = 0;
  while (reader) {
    const { done, value } = await reader.read().catch(() => {
      throw new Refusal("INVALID_BODY", "The body was cut short", "Nothing was changed. Send it again.");
    });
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
 * instead of the reply. So the rest is read and dropped, if that is soon done.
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

/** Windows PowerShell saves text as UTF-16, with a byte order mark. */
function decode(bytes: Uint8Array): string {
  const mark = (bytes[0]! << 8) | bytes[1]!;
  const encoding = mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const [before] = new TextDecoder(encoding).decode(bytes).split("\ufffd", 1);
    throw invalid(before!.split("\n").length, `is not valid ${encoding.toUpperCase()}`, "Save or send it as UTF-8.");
  }
}

/**
 * Splits the text where a top-level value ends, not at line breaks: `curl -d @file` drops those, and `jq` adds more.
 * On the way it refuses what `JSON.parse` would be slow on, or would change without a word.
 */
function parseValues(text: string): BodyValue[] {
  const values: BodyValue[] = [];
  let [line, depth, commas] = [1, 0, 0];
  let start: { at: number; line: number } | undefined;

  function finish(end: number): void {
    if (values.length === LIMITS.batchMessages) throw tooManyMessages();
    try {
      values.push({ value: JSON.parse(text.slice(start!.at, end)), line: start!.line });
    } catch (error) {
      throw invalid(
        start!.line,
        `starts a value that is not JSON: ${(error as Error).message.slice(0, 200)}`,
        "Send one JSON value, or one message on each line. Nothing was changed.",
      );
    }
    start = undefined;
  }

  // A byte order mark counts as space, because files that were joined have one each.
  const tokens = /\r\n?|[\n"[\]{}]|[^\s"[\]{},:]+|[,:]/g;
  for (let match; (match = tokens.exec(text));) {
    const [token] = match;
    if (token[0] === "\n" || token[0] === "\r") {
      line++;
      continue;
    }
    start ??= { at: match.index, line };
    if (token === '"') tokens.lastIndex = endOfString(text, tokens.lastIndex);
    else if (token === "[" || token === "{") depth++;
    else if (token === "]" || token === "}") depth--;
    else if (token === "," && depth === 1 && text[start.at] === "[") commas++;
    else if (token.length > 15 && /^-?[1-9]\d+$/.test(token) && String(Number(token)) !== token) {
      throw invalid(line, `has the number ${token.slice(0, 40)}, which would lose digits`, "Send it as text.");
    }
    if (commas === LIMITS.batchMessages) throw tooManyMessages();
    if (depth > MAX_DEPTH) throw invalid(line, `is nested more than ${LIMITS.payloadDepth} deep`, "Flatten it.");
    if (depth <= 0) finish(tokens.lastIndex);
  }
  if (start) finish(text.length);
  return values;
}

/** Just after the closing quote. A string that is left open ends with its line. */
function endOfString(text: string, from: number): number {
  for (let at = from; at < text.length; at++) {
    const char = text[at];
    if (char === '"') return at + 1;
    if (char === "\n") return at;
    if (char === "\\") at++;
  }
  return text.length;
}

function tooManyMessages(): Refusal {
  return new Refusal("BODY_TOO_LARGE", `The body has more than ${LIMITS.batchMessages} messages`, "Split it.");
}

function invalid(line: number, problem: string, hint: string): Refusal {
  return new Refusal("INVALID_BODY", `Line ${line} of the body ${problem}`, hint);
}
