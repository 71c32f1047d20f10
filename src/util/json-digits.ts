/**
 * JSON whose long numbers keep their digits. A number that a double cannot hold is parsed as text. Its array or object
 * remembers how it was written, so that it is written as the same number again.
 */

/** Not enumerable. It is registered, because entry points may each have a copy of this module. */
const WRITTEN = /* @__PURE__ */ Symbol.for("pgtopic.numbers");

/** For each key that held a long number: the value that it was parsed as, and its text. */
type Holder = { [WRITTEN]?: Map<string, [value: unknown, token: string]> } & Record<string, unknown>;

/**
 * Only a number with 16 digits, or three in its exponent, can change. V8 skips through text for a class that is written
 * out 16 times, at 30 ns for 200 bytes. With `{16}`, or as one pattern, the search is slower than parsing.
 */
const SUSPECTS = [
  /[\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.eE+-]*/g,
  /\d[eE][+-]?\d\d\d+(?![\w"-])[\d.eE+-]*/g,
];

export interface JsonCodec {
  parse(text: string): unknown;
  stringify(value: unknown): string;
}

export const EXACT_JSON: JsonCodec = { parse: parseExact, stringify: stringifyExact };

/** `JSON.parse`, but for the numbers that it would change. A text that is only such a number is not remembered. */
export function parseExact(text: string): unknown {
  const parsed = JSON.parse(text);
  const found = changedNumbers(text);
  if (found.length === 0) return parsed;

  // Each is parsed as a string, with a prefix that no other string has.
  const tag = `${Math.random()}#`;
  const quotes = /\\.|"/g;
  let [tagged, copied, inString, quote] = ["", 0, false, quotes.exec(text)];
  for (const [start, token] of found) {
    for (; quote && quote.index < start; quote = quotes.exec(text)) if (quote[0] === '"') inString = !inString;
    if (inString || start < copied) continue;
    tagged += `${text.slice(copied, start)}"${tag}${token}"`;
    copied = start + token.length;
  }
  return copied === 0 ? parsed : untag([JSON.parse(tagged + text.slice(copied))], tag)[0];
}

/** The numbers that JavaScript would write otherwise, in order. Some may be inside a string, or be listed twice. */
function changedNumbers(text: string): [start: number, token: string][] {
  const found: [number, string][] = [];
  for (const suspect of SUSPECTS) {
    for (let match; (match = suspect.exec(text));) {
      let start = match.index;
      while (/[\d.-]/.test(text.charAt(start - 1))) start--;
      const token = text.slice(start, suspect.lastIndex);
      if (/[\s:,[]/.test(text[start - 1] ?? " ") && `${+token}` !== token) found.push([start, token]);
    }
  }
  return found.sort(([a], [b]) => a - b);
}

/** Several times faster than a reviver. */
function untag(root: unknown[], tag: string): unknown[] {
  const holders: object[] = [root];
  for (let holder; (holder = holders.pop() as Holder | undefined);) {
    for (const key of Object.keys(holder)) {
      const value = holder[key];
      if (typeof value === "object" && value !== null) holders.push(value);
      if (typeof value !== "string" || !value.startsWith(tag)) continue;
      const token = value.slice(tag.length);
      remember(holder, key, [holder[key] = fitsDouble(token) ? +token : token, token]);
    }
  }
  return root;
}

/** Many languages print a float with 17 digits, such as 0.10000000000000001 for 0.1. That is still a number. */
function fitsDouble(token: string): boolean {
  const digitsOf = (text: string): string => /[1-9](\d*[1-9])?|$/.exec(text.replace(/\.|e.*/gi, ""))![0];
  const [number, digits] = [+token, digitsOf(token)];
  if (digits === digitsOf(`${number}`)) return true;
  const isFloat = number % 1 !== 0 || /e/i.test(token);
  return isFloat && digits.length <= 17 && digits === digitsOf(number.toPrecision(digits.length));
}

function remember(holder: object, key: string, written: [unknown, string]): void {
  if (!holdsLongNumber(holder)) Object.defineProperty(holder, WRITTEN, { value: new Map() });
  (holder as Holder)[WRITTEN]!.set(key, written);
}

export function holdsLongNumber(holder: object): boolean {
  return (holder as Holder)[WRITTEN] !== undefined;
}

/** Undefined too if the field has been given another value. */
function writtenAs(holder: object, key: string): string | undefined {
  const written = (holder as Holder)[WRITTEN]?.get(key);
  return written && written[0] === (holder as Holder)[key] ? written[1] : undefined;
}

/** For `to`, whose `payload` was copied from that field of `from`, and may itself be a long number. */
export function withPayloadDigits<To extends { payload: unknown }>(to: To, from: object, key = "payload"): To {
  const token = writtenAs(from, key);
  if (token) remember(to, "payload", [to.payload, token]);
  return to;
}

/** A message's payload, to be written elsewhere. One that is itself a long number comes in a box that remembers it. */
export function exactPayload(message: { payload?: unknown }): unknown {
  const { payload } = message;
  return writtenAs(message, "payload") ? withPayloadDigits({ payload, toJSON: () => payload }, message) : payload;
}

/** `JSON.stringify`, which writes the numbers from `parseExact` as they were. */
export function stringifyExact(value: unknown, indent?: number): string {
  const text = JSON.stringify(value, null, indent);
  if (!hasLongNumbers(value)) return text;

  const tag = `${Math.random()}#`;
  function replacer(this: Holder, key: string, each: unknown): unknown {
    // A box is the only object whose JSON is its own payload.
    const given = this[key] as Holder;
    const token = typeof each !== "object" && (writtenAs(this, key) ?? (given && writtenAs(given, "payload")));
    return token ? tag + token : each;
  }
  return JSON.stringify(value, replacer, indent).replace(new RegExp(`"${tag}(.+?)"`, "g"), "$1");
}

export function hasLongNumbers(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  // What lies behind a `toJSON` may contain itself.
  return holdsLongNumber(value) ||
    typeof (value as Holder).toJSON !== "function" && Object.values(value).some(hasLongNumbers);
}
